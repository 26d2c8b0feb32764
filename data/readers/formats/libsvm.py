"""LIBSVM's sparse text: the label, then `index:value` for each value that is not 0."""

from collections.abc import Iterator
from pathlib import Path

from ..binary import check_size, library_errors, named_table
from ..table import Column, ReadRequest, Table


def read(path: Path, request: ReadRequest) -> Iterator[Table]:
    from sklearn.datasets import load_svmlight_file

    with library_errors(path, "LIBSVM", whole=True):
        sparse, labels = load_svmlight_file(path, zero_based=False)
    check_size(path, sparse.shape)
    values = sparse.toarray()
    columns: dict[str, Column] = {"label": labels} | {str(i): column for i, column in enumerate(values.T, 1)}
    yield named_table(path, request, list(columns), columns.__getitem__, len(labels), "row")
