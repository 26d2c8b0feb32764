"""Finds a table's time column, and reads it as numbers."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Floats
from ...core.errors import InputError
from ..values import times
from ..values.cells import name_key
from ..values.patterns import matching_names
from ..values.units import without_unit
from .table import Cell, ReadRequest, Table

_DATE_NAME = re.compile(r"(.*_)?(date|datum|day|at|time|timestamp|utc)")
_DATE_AND_TIME = re.compile(r"\d[-./]\w+[-./]\d+[ T]+\d{1,2}:\d\d")
_SHORT_TIME = re.compile(r"\s*(\d{1,2}):([0-5]\d)([.,]\d+)?\s*")
_FRACTIONS = (1e-1, 1e-2, 1e-3, 1e-6, 1e-9)


@dataclass(frozen=True, eq=False)
class Clock:
    """The time of each row."""

    column: str
    values: Floats
    in_seconds: bool
    """If not, nothing says what it counts."""
    period: float | None = None
    """After how long it starts afresh, as a time of day does at midnight."""
    leaps: tuple[float, ...] = times.leaps_of(None)
    fraction: str | None = None
    """The column that gives the parts of a second."""


def _dated(table: Table) -> Iterator[tuple[str, Sequence[Cell]]]:
    """The columns that start with a date. Without a first row, only some names and an index are tried."""
    for index, column in enumerate(table.columns[:100]):
        if table.first_row:
            may_be = bool(times.STAMP.search("".join(table.first_row[index : index + 1])))
        else:
            may_be = bool(_DATE_NAME.fullmatch(name_key(without_unit(column)))) or not (column or index)
        if may_be:
            stamps = table.load(index)
            if not isinstance(stamps, np.ndarray) and len(stamps) and times.STAMP.search(str(stamps[0])):
                yield column, stamps


def _with_dates(table: Table, stamps: Sequence[Cell]) -> Sequence[Cell]:
    """Times of day, after their dates if there are so few to a day that their order says nothing."""
    for _, dates in _dated(table):
        if ":" not in str(dates[0]) and len(dates) < 4 * len(set(dates)) > 4:
            return [f"{date} {stamp}" for date, stamp in zip(dates, stamps, strict=False)]
    return stamps


def _read(table: Table, column: str, unit: str, request: ReadRequest) -> Clock | None:
    index = table.columns.index(column)
    if table.load_seconds and (seconds := table.load_seconds(index)) is not None:
        return Clock(column, seconds, True)
    try:
        numbers = table.numbers_at([index], switches=False)[0]
    except InputError:
        stamps = table.load(index)
        if isinstance(stamps, np.ndarray):
            return None
        if _SHORT_TIME.fullmatch(str(stamps[0])):
            return _read_short(table, column, request)
        stamps = _with_dates(table, stamps) if times.is_time_of_day(stamps[0]) else stamps
        seconds = times.stamps_as_seconds(stamps, request.date_format)
        period = times.DAY if times.is_time_of_day(stamps[0]) else None
        return None if np.isnan(seconds).mean() > 0.5 else Clock(column, seconds, True, period)
    if len(numbers) < 2 or np.isnan(numbers).all():
        return None
    scale = times.seconds_in(request.time_unit or table.unit(column)) or times.seconds_in(unit)
    scale = scale or times.epoch_scale(numbers)
    values = numbers if scale in (None, 1) else numbers * (scale or 1)
    return Clock(column, values, bool(scale), leaps=times.leaps_of(scale or 1))


def _read_short(table: Table, column: str, request: ReadRequest) -> Clock | None:
    """`08:49` may be hours and minutes or minutes and seconds, so it has no unit unless the study says.

    Only seconds have a fraction, as in `08:49.5`.
    """
    stamps = table.load(table.columns.index(column))
    if isinstance(stamps, np.ndarray):
        return None
    found = [_SHORT_TIME.fullmatch(str(stamp).replace(",", ".")) for stamp in stamps]
    ticks = np.array([60 * int(one[1]) + float(one[2] + (one[3] or "")) if one else np.nan for one in found])
    has_seconds = any(one and one[3] for one in found)
    if len(ticks) < 2 or np.isnan(ticks).mean() > 0.5:
        return None
    if not has_seconds and (dated := _with_dates(table, stamps)) is not stamps:
        seconds = times.stamps_as_seconds(dated)
        return None if np.isnan(seconds).mean() > 0.5 else Clock(column, seconds, True)
    scale = 1 if has_seconds else {"s": 1, "min": 60}.get(request.time_unit or "")
    period = 60 * 60 if scale == 1 or np.nanmax(ticks) > 24 * 60 else 24 * 60
    return Clock(column, ticks * (scale or 1), bool(scale), period * (scale or 1), ())


def _with_fraction(table: Table, clock: Clock, request: ReadRequest) -> Clock:
    """The next column gives the parts of a second, if it rises within each and falls to the next."""
    index, steps = table.columns.index(clock.column) + 1, np.diff(clock.values[:1000])
    name = "".join(table.columns[index : index + 1])
    if not name or not (steps == 0).any() or any(matching_names(one, [name]) for one in request.channels):
        return clock
    read = table.measured(name)
    if read.dtype.kind != "f" or len(read) != len(clock.values) or (clock.values % 1).any():
        return clock
    parts, is_same = np.asarray(read, np.float64), np.diff(clock.values) == 0
    scale, rises = times.seconds_in(name) or times.seconds_in(table.unit(name)), np.diff(parts)
    if scale is None and (rises * np.diff(clock.values) < 0).any():  # and, unlike tags, spans the second
        scale = next((one for one in _FRACTIONS if parts.max() * one < 1 <= 2 * np.ptp(parts) * one), None)
    if not scale or scale >= 1 or (parts % 1).any() or len(set(np.sign(rises[is_same]).tolist()) - {0}) != 1:
        return clock
    return replace(clock, values=clock.values + parts * scale, fraction=name)


def find_clock(table: Table, request: ReadRequest) -> Clock | None:
    """The column that the study names; or the first with a usual name that is no channel, or with dates."""
    clock = _time_column(table, request)
    return _with_fraction(table, clock, request) if clock and clock.in_seconds else clock


def _time_column(table: Table, request: ReadRequest) -> Clock | None:
    if isinstance(request.time, str):
        table.unit(request.time)  # names the file that lacks it
        column = table.find(request.time) or request.time
        unit = times.time_unit(column, table.unit(column)) or table.unit(column)
        clock = _read(table, column, unit, request)
        if clock is None and len(table) > 1:
            raise InputError(
                f'{table.path}: "{column}" holds no times. Correct data.time, or state date_format.'
            )
        return clock
    for column in filter(None, table.columns[:100]) if request.time else ():
        own = times.time_unit(column, table.unit(column))
        is_time = own is not None and not any(matching_names(name, [column]) for name in request.channels)
        if is_time and (clock := _read(table, column, own or "", request)):
            return clock
    for column, stamps in _dated(table) if request.time else ():
        if _DATE_AND_TIME.search(str(stamps[0])):
            return _read(table, column, "", request)
    return None
