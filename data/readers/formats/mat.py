"""MATLAB files: through SciPy up to version 7.2, and through h5py for 7.3, which is HDF5.

A vector is a column, a matrix `M` gives the columns `M_1`, `M_2` and so on, and a structure's fields are
`S.field`. A single number or text holds for the whole file.
"""

import math
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..binary import Unread, array_table, check_size, library, library_errors
from ..table import ReadRequest, Table
from .hdf5 import hdf5_datasets

_OBJECTS = "passed over string, datetime or table objects; to use one, save it as numbers or characters"
Variables = Iterator[tuple[str, NDArray[Any]]]


def _flattened(name: str, value: NDArray[Any], remarks: list[str]) -> Variables:
    if type(value).__name__ == "MatlabOpaque":
        remarks.append(_OBJECTS)
    elif value.dtype.names and value.size == 1:
        for field in value.dtype.names:
            yield from _flattened(f"{name}.{field}", np.asanyarray(value.flat[0][field]), remarks)
    elif value.dtype.kind == "O" and all(np.asarray(cell).dtype.kind == "U" for cell in value.flat):
        yield name, np.array(["".join(cell) for cell in value.flat])
    else:
        yield name, value


def _classic(path: Path, remarks: list[str]) -> Variables:
    """A variable at a time, as SciPy cannot list a file that holds a string, datetime or table."""
    from scipy.io import matlab

    is_version_4 = matlab.matfile_version(path)[0] == 0
    with path.open("rb") as stream:
        values = 0
        parts: list[Any] = [("all", stream)] if is_version_4 else matlab.varmats_from_mat(stream)
        for _, part in (part for part in parts if part[0]):
            try:
                listed = matlab.whosmat(part)
            except TypeError:  # such an object has no shape
                remarks.append(_OBJECTS)
                continue
            check_size(path, [values := values + sum(math.prod(shape) for _, shape, _ in listed)])
            for name, value in matlab.loadmat(part).items():
                if isinstance(value, np.ndarray) and not name.startswith("__"):
                    yield from _flattened(name, value, remarks)


def _hdf5_texts(dataset: Any) -> list[str]:
    """The rows of a character matrix."""
    if dataset.attrs.get("MATLAB_empty"):
        return [""]
    return [row.astype("<u2").tobytes().decode("utf-16-le") for row in np.atleast_2d(dataset[()].T)]


def _transposed(dataset: Any) -> NDArray[Any]:
    """MATLAB stores columns first."""
    return np.asarray(dataset[()]).T


def _hdf5(path: Path, file: Any, remarks: list[str]) -> Iterator[tuple[str, NDArray[Any] | Unread]]:
    for name, item in hdf5_datasets(file):
        kind = item.attrs.get("MATLAB_class")
        if kind in (b"char", b"cell"):
            check_size(path, item.shape)
        if kind == b"char":
            yield name, np.array(_hdf5_texts(item))
        elif kind == b"cell" and item.dtype.kind == "O":
            members = [file[reference] for reference in item[()].flat]
            if all(member.attrs.get("MATLAB_class") == b"char" for member in members):
                yield name, np.array(["".join(_hdf5_texts(member)) for member in members])
        elif "MATLAB_object_decode" in item.attrs:
            remarks.append(_OBJECTS)
        elif "MATLAB_empty" not in item.attrs:
            yield name, Unread(item.shape[::-1], item.dtype, partial(_transposed, item))


def read(path: Path, request: ReadRequest) -> Iterator[Table]:
    remarks: list[str] = []
    with library_errors(path, "MATLAB", whole=True), ExitStack() as files:
        if files.enter_context(path.open("rb")).read(10) == b"MATLAB 7.3":
            variables = dict(
                _hdf5(path, files.enter_context(library("h5py", "mat", path).File(path, "r")), remarks)
            )
        else:
            variables = dict(_classic(path, remarks))
        yield replace(array_table(path, request, variables), remarks=remarks)
