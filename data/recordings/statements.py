"""Takes the study's signals from a table, with the units and sample steps that its file states.

What the files state must agree, with each other and with the study.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ...core.arrays import Floats
from ...core.errors import InputError
from ..readers.table import Table
from ..values.cells import number_text
from ..values.patterns import matching_names
from ..values.times import SECONDS, Step
from ..values.units import conversion, looks_like_unit, same_unit, why_no_conversion, without_unit
from .sources import Reading

ROWS = ""
"""Stands for all channels where the rows have one time column."""
_COUNT = re.compile(r"999|-?(3276[78]|65535|214748364[78]|4294967295)")
"""Codes that a converter's own counts may equal."""
_CODE = re.compile(rf"-?9{{3,}}(\.(9+|25))?|{_COUNT.pattern}")
_SCPI_CODES = (9.9e37, 9.91e37)
"""For infinity, with either sign, and for no number. Nothing that is measured comes near them."""
_FAR = 10
"""A code lies this many times the range of the readings away from them."""


@dataclass
class FileNotes:
    """What reading one source has found besides its samples."""

    remarks: list[str] = field(default_factory=list)
    """What was passed over or looks wrong, for the user to be told."""
    units: dict[str, str] = field(default_factory=dict)
    steps: dict[str, Step] = field(default_factory=dict)
    """These two are by channel."""
    passed: Counter[str] = field(default_factory=Counter)
    """The rows that are in no cycle, by what is true of them."""
    scales: dict[str, str] = field(default_factory=dict)
    """By channel, as in `Table`."""


def _column_for(table: Table, name: str, pattern: str) -> str:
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


def overload_code(values: Floats) -> float | None:
    """An extreme that instruments write in place of a reading, if it lies far from the other samples."""
    for extreme in (np.fmin.reduce(values, initial=0), np.fmax.reduce(values, initial=0)):
        if abs(extreme) >= 9e37:
            return float(extreme)
        if _CODE.fullmatch(number_text(round(extreme, 2))):
            others = values[np.abs(values) < abs(extreme) * 0.999]
            if len(others) > 1 and np.abs(others - extreme).min() > _FAR * np.ptp(others) > 0:
                return float(extreme)
    return None


def is_no_count(code: float) -> bool:
    return not _COUNT.fullmatch(number_text(code))


def converted(values: Floats, table: Table, column: str, unit: str) -> Floats:
    """The `values` of a `column` in the study's `unit`. A file that states none is taken to be in it."""
    if (scale := conversion(table.unit(column) or unit, unit)) is None:
        raise InputError(
            f'{table.path}: "{column}" {why_no_conversion(table.unit(column), unit)}. '
            "Correct the sensor's unit, or the file."
        )
    return values if scale == (1, 0) else scale[0] * values + scale[1]


def take_signals(table: Table, names: Sequence[str], reading: Reading, notes: FileNotes) -> dict[str, Floats]:
    """By the column that each of the `names` has in this table, in their order and the study's units."""
    columns = [_column_for(table, name, reading.patterns.get(name, name)) for name in names]
    if len(set(columns)) < len(columns):
        table.numbers_of(names)  # names the one that it lacks
    taken = {}
    for name, column, values in zip(names, columns, table.numbers_of(columns), strict=True):
        if (code := overload_code(values)) and abs(code) >= 9e37:
            rows = np.asarray(np.isclose(np.abs(values)[:, None], _SCPI_CODES, rtol=1e-6).any(axis=1))
            values = np.where(rows, np.nan, values)
            table.bad = {**table.bad, column: rows | table.bad.get(column, False)}  # so never filled in
            notes.remarks += [f'took the code for overload in "{name}" for missing'] * bool(rows.any())
            code = overload_code(values)
        if code and is_no_count(code) and "missing" not in table.options.model_fields_set:
            raise InputError(
                f"{table.place(int(np.argmax(values == code)), column)}: {code:g} looks like a code for "
                f"overload or no reading. If it is, add missing = [{number_text(code)}] under [data]; if it "
                "was measured, missing = []."
            )
        if (scale := table.scales.get(column)) is not None:
            notes.scales[name] = scale
        if scale:
            notes.remarks.append(
                f'"{name}" has the attribute {scale}, which was not applied; if it should be, set data.scale'
            )
        if code is not None:
            notes.remarks.append(
                f'"{name}" holds {number_text(code)}, which looks like a code for overload or no reading; '
                "if it is one, list it in data.missing"
            )
        spellings = (without_unit(column), reading.patterns.get(name, "").strip("*_ "))
        if re.sub(r"\d+", "0", without_unit(name)) not in (
            re.sub(r"\d+", "0", one) for one in spellings
        ) and not table.find(name):
            notes.remarks.append(f'has no column "{name}", so "{column}" was read for it')
        if unit := reading.units.get(name) or notes.units.get(name):
            values = converted(values, table, column, unit)
        if unit := unit or table.unit(column):
            notes.units[name] = unit
        taken[column] = values
    return taken


def _as_rate(step: Step) -> str:
    return f"{1 / step.size:.6g} samples a second" if step.in_seconds else f"a step of {step.size:.6g}"


def require_same_units(ours: Mapping[str, str], theirs: Mapping[str, str], path: Path, other: object) -> None:
    """`ours` are those of the file at `path`, and `theirs` those of `other`."""
    for name in ours.keys() & theirs.keys():
        if not same_unit(ours[name], theirs[name]):
            raise InputError(
                f'{path}: "{name}" is in {ours[name]}, but in {theirs[name]} in {other}. To convert it, give '
                f'its sensor unit = "{theirs[name]}" in the study.'
            )


class Agreement:
    """Refuses a file whose units, scale or rate differ, which would pass for a difference of classes."""

    def __init__(self, reading: Reading) -> None:
        self._rates = {ROWS: reading.plan.rate} | {channel.name: channel.rate for channel in reading.channels}
        self._units: dict[str, tuple[str, Path]] = {}
        self._scales: dict[str, tuple[str, Path]] = {}
        self._steps: dict[tuple[str, bool], tuple[Step, Path]] = {}

    @property
    def units(self) -> dict[str, str]:
        """By channel, as far as any file has stated them."""
        return {name: unit for name, (unit, _) in self._units.items()}

    def add(self, path: Path, notes: FileNotes) -> None:
        """Compare one more file. A doubt that is no proof goes to its remarks."""
        for name, unit in notes.units.items():
            first, origin = self._units.setdefault(name, (unit, path))
            require_same_units({name: unit}, {name: first}, path, origin)
        for name, scale in notes.scales.items():
            first, origin = self._scales.setdefault(name, (scale, path))
            if scale != first:
                raise InputError(
                    f'{path}: "{name}" has {scale or "no scale"}, but {first or "none"} in {origin}. To '
                    'multiply by an attribute, name it under [data], as in scale = "gain". An offset is '
                    "added only if the files call it add_offset. If the samples are scaled already, set "
                    "scale = false."
                )
        for name, step in notes.steps.items():
            subject = f'"{name}" has' if name else "its times show"
            rate = self._rates.get(name)
            if rate and step.in_seconds and not step.agrees(1 / rate):
                raise InputError(
                    f"{path}: {subject} {_as_rate(step)}, but the study says {rate:g}. Correct data.rate or "
                    "the sensor's own rate, or set data.resample. If the file is wrong, set data.time = "
                    "false."
                )
            if rate and not step.in_seconds and not self._may_be(step, rate):
                notes.remarks.append(
                    f"{subject} {_as_rate(step)}, which is the study's rate in no usual unit; check data.rate"
                )
            usual, origin = self._steps.setdefault((name, step.in_seconds), (step, path))
            if not step.agrees(usual.size, usual.slack):
                raise InputError(
                    f"{path}: {subject} {_as_rate(step)}, against {_as_rate(usual)} in {origin}. Set "
                    "data.rate and data.resample to even them. If the files are wrong, set data.time = false."
                )

    @staticmethod
    def _may_be(step: Step, rate: float) -> bool:
        """A step of 1 may just count the samples."""
        return step.size == 1 or any(step.agrees(1 / rate / unit) for unit in SECONDS.values())
