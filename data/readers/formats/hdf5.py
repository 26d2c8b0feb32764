"""HDF5, through h5py. A data set `/rig/acc` is the column `rig.acc`, and the file's attributes are fields."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ....core.errors import InputError
from ...values.patterns import matching_names
from ...values.times import Step
from ...values.units import plain_unit
from ..binary import TIMINGS, Unread, array_table, as_cell, library, library_errors, stated_step
from ..table import ReadRequest, Table

_NO_VALUE = ("_fillvalue", "missing_value")
_SCALES = ("scale", "scaling", "gain", "slope", "sensitivity", "offset")
"""No convention says how these apply, nor whether they have been applied."""


def hdf5_datasets(file: Any) -> Iterator[tuple[str, Any]]:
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
            yield key.replace("/", "."), item


def _attribute(item: Any, names: tuple[str, ...]) -> str | float | None:
    found = (np.ravel(item.attrs[name]) for name in item.attrs if name.lower() in names)
    return next((as_cell(values.tolist()[0]) for values in found if len(values) == 1), None)


def _unapplied_scales(item: Any, applied: str) -> str:
    found = ((key, _attribute(item, (key,))) for key in _SCALES if key != applied)
    neutral = {"offset": 0}
    return ", ".join(f"{k} = {v:g}" for k, v in found if isinstance(v, float) and v != neutral.get(k, 1))


def _values(item: Any, field: str | None, scale: str) -> NDArray[Any]:
    """Times the attribute `scale`, and with the offset and the codes for no value of the CF conventions."""
    values = np.asarray((item.fields(field) if field else item)[()])
    if values.dtype.kind in "OS":
        return np.array([as_cell(text) for text in values.flat]).reshape(values.shape)
    gain, offset = (_attribute(item, (name,)) for name in (scale, "add_offset"))
    codes = [code for name in item.attrs if name.lower() in _NO_VALUE for code in np.ravel(item.attrs[name])]
    codes += [item.fillvalue] if not field and item.fillvalue else []  # where nothing was written yet
    if values.dtype.kind not in "fiu" or (gain is None and offset is None and not codes):
        return values
    scaled = values * np.float64(1 if gain is None else gain) + np.float64(offset or 0)
    return np.where(np.isin(values, codes), np.nan, scaled)


def read(path: Path, request: ReadRequest) -> Iterator[Table]:
    h5py = library("h5py", "hdf5", path)
    units, scales, steps = dict[str, str](), dict[str, str](), dict[str, Step]()
    stated_scale = request.options.scale
    with library_errors(path, "HDF5", whole=True), h5py.File(path, "r") as file:
        if "pandas_version" in {name for group in file.values() for name in getattr(group, "attrs", ())}:
            raise ValueError("it is in pandas' own layout, which is not supported; Parquet is")
        lone = {name: np.ravel(value).tolist() for name, value in file.attrs.items() if np.size(value) == 1}
        arrays: dict[str, Any] = {name: np.array([as_cell(*value)]) for name, value in lone.items()}
        for name, item in hdf5_datasets(file):
            unit = _attribute(item, ("unit", "units"))
            stated = (_attribute(one, (key,)) for one in (item, item.parent, file) for key in TIMINGS)
            step = next(filter(None, map(stated_step, cycle(TIMINGS), stated)), None)
            is_channel = any(matching_names(one, [name]) for one in request.channels)
            scale = stated_scale.lower() if stated_scale and is_channel else "scale_factor"
            if stated_scale and is_channel and not isinstance(_attribute(item, (scale,)), float):
                raise InputError(f'{path}: "{name}" has no attribute "{stated_scale}". Correct data.scale.')
            if is_channel and stated_scale is not False:
                scales[name] = _unapplied_scales(item, scale)
            for field in item.dtype.names or [None]:
                own, kind = (f"{name}.{field}", item.dtype[field]) if field else (name, item.dtype)
                shown = np.dtype(np.str_) if h5py.check_string_dtype(kind) else kind.base
                arrays[own] = Unread(item.shape + kind.shape, shown, partial(_values, item, field, scale))
                units[own] = plain_unit(unit) if isinstance(unit, str) else ""
                steps |= {own: step} if step else {}
        table = array_table(path, request, arrays)
        origin = {name: name if name in arrays else name.rpartition("_")[0] for name in table.columns}
        yield replace(
            table,
            scales={name: scales[own] for name, own in origin.items() if own in scales},
            units={name: units[own] for name, own in origin.items() if units.get(own)},
            steps={**table.steps, **{name: steps[own] for name, own in origin.items() if own in steps}},
        )
