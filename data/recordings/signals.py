"""Takes the study's channels or features from one table: finds their columns, and converts their units."""

import re
from collections.abc import Sequence

import numpy as np

from ...core.arrays import Floats
from ...core.errors import InputError
from ..readers.table import Table
from ..values.cells import number_text
from ..values.patterns import matching_names
from ..values.units import conversion, looks_like_unit, without_unit
from .sources import Reading
from .statements import FileNotes

_CODE = re.compile(r"-?(9{3,}(\.(9+|25))?|3276[78]|65535|214748364[78]|4294967295)")
_FAR = 10
"""A code lies this many times the range of the readings away from them."""


def column_for(table: Table, name: str, pattern: str) -> str:
    """The column of the channel `name`. Where a file spells it otherwise, the study's `pattern` decides."""
    if found := table.find(name):
        return found
    matches = [found for found in matching_names(pattern, table.columns) if not _units_differ(found, name)]
    alike = [column for column in matches if _unnumbered(column) == _unnumbered(name)]
    return alike[0] if len(alike) == 1 else matches[0] if len(matches) == 1 else name


def _units_differ(*names: str) -> bool:
    """True of `P_mV` and `P/V`, whose last words are units that nothing would convert."""
    endings = {re.split("[_/ ]", name)[-1] if re.search("[_/ ]", name) else "" for name in names}
    return len(endings) > 1 and all(looks_like_unit(ending) and ending.isalpha() for ending in endings)


def _unnumbered(name: str) -> str:
    return re.sub(r"\d+(?=\D)", "", without_unit(name), count=1)


def _overload_code(values: Floats) -> float | None:
    """An extreme that instruments write in place of a reading, if it lies far from the other samples."""
    for extreme in (np.fmin.reduce(values, initial=0), np.fmax.reduce(values, initial=0)):
        if abs(extreme) >= 9e37:
            return float(extreme)
        if _CODE.fullmatch(number_text(round(extreme, 2))):
            others = values[np.abs(values) < abs(extreme) * 0.999]
            if len(others) > 1 and np.abs(others - extreme).min() > _FAR * np.ptp(others) > 0:
                return float(extreme)
    return None


def converted(values: Floats, table: Table, column: str, unit: str) -> Floats:
    """The `values` of a `column` in the study's `unit`. A file that states none is taken to be in it."""
    if (scale := conversion(table.unit(column) or unit, unit)) is None:
        raise InputError(
            f'{table.path}: "{column}" is in {table.unit(column)}, which cannot be converted to {unit}. '
            "Correct the sensor's unit, or the file."
        )
    return values if scale == (1, 0) else scale[0] * values + scale[1]


def take_signals(table: Table, names: Sequence[str], reading: Reading, notes: FileNotes) -> dict[str, Floats]:
    """By the column that each of the `names` has in this table, in their order and the study's units."""
    columns = [column_for(table, name, reading.patterns.get(name, name)) for name in names]
    if len(set(columns)) < len(columns):
        table.numbers_of(names)  # names the one that it lacks
    taken = {}
    for name, column, values in zip(names, columns, table.numbers_of(columns), strict=True):
        if (code := _overload_code(values)) is not None:
            notes.remarks.append(
                f'"{name}" holds {number_text(code)}, which looks like a code for overload or no reading; '
                "if it is one, list it in data.missing"
            )
        if without_unit(name) not in (
            without_unit(column),
            reading.patterns.get(name, "").strip("*_ "),
        ) and not table.find(name):
            notes.remarks.append(f'has no column "{name}", so "{column}" was read for it')
        if unit := reading.units.get(name):
            values = converted(values, table, column, unit)
        if unit := unit or table.unit(column):
            notes.units[name] = unit
        taken[column] = values
    return taken
