"""HDF5, through h5py. A data set `/rig/acc` is the column `rig.acc`, and the file's attributes are fields."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...values.times import Step
from ...values.units import plain_unit
from ..binary import array_table, as_cell, check_size, library, library_errors
from ..table import ReadRequest, Table

_RATES = ("sample_rate", "sampling_rate", "samplerate", "sampling_frequency", "fs")


def hdf5_datasets(path: Path, file: Any) -> Iterator[tuple[str, Any]]:
    """Each with its path, parted by dots. No link is followed, so nothing outside this file is opened."""
    keys: list[str] = []
    file.visit(keys.append)
    for key in keys:
        item = file[key]
        if (
            not key.startswith("#")
            and getattr(item, "shape", None) is not None
            and not (item.external or item.is_virtual)
        ):
            check_size(path, item.shape)
            yield key.replace("/", "."), item


def _attribute(item: Any, names: tuple[str, ...]) -> str | float | None:
    found = (np.ravel(item.attrs[name]) for name in item.attrs if name.lower() in names)
    return next((as_cell(values.tolist()[0]) for values in found if len(values) == 1), None)


def read(path: Path, request: ReadRequest) -> Iterator[Table]:
    h5py = library("h5py", "hdf5", path)
    units, steps = dict[str, str](), dict[str, Step]()
    with library_errors(path, "HDF5", whole=True), h5py.File(path, "r") as file:
        if "pandas_version" in {name for group in file.values() for name in getattr(group, "attrs", ())}:
            raise ValueError("it is in pandas' own layout, which is not supported; Parquet is")
        arrays = {name: np.asarray(value) for name, value in file.attrs.items() if np.size(value) == 1}
        for name, item in hdf5_datasets(path, file):
            values = np.asarray(item[()])
            parts = {f"{name}.{field}": values[field] for field in values.dtype.names or ()} or {name: values}
            arrays |= parts
            unit = _attribute(item, ("unit", "units"))
            rate = _attribute(item, _RATES) or _attribute(item.parent, _RATES) or _attribute(file, _RATES)
            units |= dict.fromkeys(parts, plain_unit(unit) if isinstance(unit, str) else "")
            steps |= dict.fromkeys(parts, Step(1 / rate)) if isinstance(rate, float) and rate > 0 else {}
    for name, values in arrays.items():
        if values.dtype.kind in "OS" and all(isinstance(text, bytes | str) for text in values.flat):
            arrays[name] = np.array([as_cell(text) for text in values.flat])
    table = array_table(path, request, arrays)
    origin = {name: name if name in arrays else name.rpartition("_")[0] for name in table.columns}
    yield replace(
        table,
        units={name: units[own] for name, own in origin.items() if units.get(own)},
        steps={name: steps[own] for name, own in origin.items() if own in steps},
    )
