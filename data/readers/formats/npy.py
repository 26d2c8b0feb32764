"""NumPy arrays: one in an `.npy` file, or several with names in an `.npz`. Pickled objects are refused."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ....core.errors import InputError
from ..binary import (
    array_table,
    check_unpacked_size,
    is_signal_or_text,
    library_errors,
    require_no_more,
    unnamed_table,
)
from ..table import ReadRequest, Table


def read(path: Path, request: ReadRequest) -> Iterator[Table]:
    with library_errors(path, "NumPy", whole=True), path.open("rb") as stream:
        loaded = np.load(stream, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            require_no_more(path, stream.tell(), loaded.itemsize)
        else:
            check_unpacked_size(path, "Split it.")
            loaded = dict(loaded)
    if isinstance(loaded, dict):
        yield array_table(path, request, loaded)
    elif loaded.dtype.names:
        yield array_table(path, request, {name: loaded[name] for name in loaded.dtype.names})
    elif not is_signal_or_text(loaded):
        raise InputError(
            f"{path}: holds {loaded.dtype} in the shape {loaded.shape}. Save a real vector or matrix."
        )
    else:
        matrix = loaded.reshape(len(np.atleast_1d(loaded)), -1)
        lies_flat = request.channels and matrix.shape[0] < matrix.shape[1]
        yield unnamed_table(path, request, matrix if lies_flat else matrix.T)
