"""A recording as stretches of rows in time order, each as long as a chunk of its file."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Bools, Floats, Ints, Texts
from ...core.errors import InputError
from ..readers.clocks import find_clock
from ..readers.reading import read_chunks
from ..readers.table import Table, as_array
from ..values import limits
from ..values.cells import as_texts, folded
from ..values.times import HOUR, Step, leaps_in
from .sources import Reading
from .statements import FileNotes, take_signals

BAD = np.inf
"""Stands for a sample that is known to be bad, until it is resampled. No other sample is infinite."""


def appended(*parts: NDArray[Any]) -> NDArray[Any]:
    """As texts, if one holds numbers and another words."""
    return np.concatenate(
        parts if len({part.dtype.kind for part in parts}) == 1 else list(map(as_texts, parts))
    )


def changes(texts: Texts) -> list[int]:
    """The rows at which a field takes another value."""
    rows = np.flatnonzero(texts[1:] != texts[:-1]) + 1
    return [row for row in rows.tolist() if folded(texts[row]) != folded(texts[row - 1])]


@dataclass(frozen=True, eq=False)
class Stretch:
    """Consecutive rows of one recording."""

    path: Path
    line_word: str
    lines: Ints
    samples: dict[str, Floats]
    fields: dict[str, NDArray[Any]]
    times: Floats | None = None
    """Of the rows, if the file has a time column."""
    in_seconds: bool = True
    own_times: dict[str, Floats] = field(default_factory=dict)
    steps: dict[str, Step] = field(default_factory=dict)
    """These two are by channel or field, in formats that time each by itself."""
    leaps: tuple[float, ...] = ()
    """Of the clock that gave its `times`."""
    weights: Ints | None = None
    """How many rows of the file each row stands for, if not one."""
    filled: dict[str, Bools] = field(default_factory=dict)
    """By channel, the samples that resampling has made up."""

    def file_rows(self, start: int = 0, stop: int | None = None) -> int:
        return len(self.lines[start:stop]) if self.weights is None else int(self.weights[start:stop].sum())

    def then(self, *later: Self) -> Self:
        """With the stretches that follow it."""
        parts, times = (self, *later), [part.times for part in (self, *later) if part.times is not None]
        return replace(
            self,
            lines=appended(*(part.lines for part in parts)),
            samples={name: appended(*(part.samples[name] for part in parts)) for name in self.samples},
            fields={name: appended(*(part.fields[name] for part in parts)) for name in self.fields},
            times=appended(*times) if len(times) == len(parts) else None,
        )

    def rows(self, part: slice) -> Self:
        """Only for channels that have a cell in every row."""
        return replace(
            self,
            lines=self.lines[part],
            samples={name: values[part] for name, values in self.samples.items()},
            fields={name: values[part] for name, values in self.fields.items()},
            times=None if self.times is None else self.times[part],
            weights=None if self.weights is None else self.weights[part],
        )

    def place(self, row: int, column: str) -> str:
        """For a message."""
        return f'{self.path}: {self.line_word} {self.lines[min(row, len(self.lines) - 1)]}, column "{column}"'


def _stretch(table: Table, reading: Reading, notes: FileNotes) -> Stretch:
    taken = take_signals(table, reading.signals, reading, notes)
    samples = dict(zip(reading.signals, taken.values(), strict=True))
    fields: dict[str, NDArray[Any]] = {name: table.texts(name) for name in reading.names}
    fields |= {name: table.measured(name, switches=name in reading.gauged) for name in reading.measures}
    columns = dict(zip(reading.signals, taken, strict=True)) | {n: n for n in fields if len(fields[n]) > 1}
    columns = columns if reading.plan.time is True else {}
    own_times = {
        name: times for name, column in columns.items() if (times := table.times(column)) is not None
    }
    steps = {name: step for name, column in columns.items() if (step := table.step(column))}
    if reading.plan.resample:
        for name, column in zip(reading.signals, taken, strict=True):
            is_timed = name in own_times or (
                name in steps and table.line_word == "sample"
            )  # so that a NaN is no empty cell
            if is_timed or column in table.bad:
                samples[name] = np.where(
                    np.isnan(samples[name]) if is_timed else table.bad[column], BAD, samples[name]
                )
    if table.line_word == "sample":  # each channel has its own length
        channel = min(reading.channels, key=lambda channel: abs(channel.pace - 1))
        lines = np.arange(1, round(len(samples[channel.name]) / channel.pace) + 1)
    else:
        lines = as_array(table.lines)
    for name, values in fields.items():
        if len(values) == 1 and not reading.plan.resample:
            fields[name] = np.repeat(values, len(lines))
        elif len(values) != len(lines) and reading.plan.cycle != "file" and not reading.plan.resample:
            raise InputError(
                f'{table.path}: "{name}" has {len(values):,} values for {len(lines):,} samples. '
                "Record it at data.rate, set data.resample, or move it to a side file."
            )
    return Stretch(
        table.path,
        table.line_word,
        lines,
        samples,
        fields,
        own_times=own_times,
        steps=steps,
        weights=table.weights,
    )


def _as_written(path: Path, reading: Reading, notes: FileNotes) -> Iterator[Stretch]:
    request, last = replace(reading.request, passed=notes.passed), None
    for table in read_chunks(path, request):
        notes.remarks += table.remarks
        stretch = _stretch(table, reading, notes)
        clock = None if stretch.own_times else find_clock(table, request)
        if clock and len(clock.values) in (len(stretch.lines), *map(len, stretch.samples.values())):
            times = clock.values.copy() if clock.period else clock.values
            if clock.period:
                known = ~np.isnan(times)
                start = times[known][0] if last is None else last
                times[known] = np.unwrap(np.append(start, times[known]), period=clock.period)[1:]
                last = times[known][-1]
            if len(times) == len(stretch.lines) or reading.plan.resample:
                stretch = replace(stretch, times=times, in_seconds=clock.in_seconds, leaps=clock.leaps)
        yield stretch


def whole(stretches: Iterator[Stretch]) -> Stretch:
    """All of them as one, if memory allows."""
    parts, rows = [], 0
    for stretch in stretches:
        if (rows := rows + len(stretch.lines)) - len(stretch.lines) > limits.CYCLE_SAMPLES:
            raise InputError(
                f"{stretch.path}: a cycle has over {limits.CYCLE_SAMPLES:,} samples, or a recording that "
                "must be reversed or resampled has. Cut it with cycle = { window = N }, or split the file."
            )
        parts.append(stretch)
    return parts[0].then(*parts[1:]) if parts[1:] else parts[0]


def steady_spans(stretch: Stretch, fields: Sequence[str]) -> list[tuple[int, int]]:
    """Its rows, parted wherever one of the `fields` changes."""
    edges = {row for name in fields for row in changes(stretch.fields[name])}
    return list(pairwise(sorted({0, len(stretch.lines), *edges})))


def runs_backwards(stretch: Stretch) -> bool:
    """Whether time falls from row to row. Where it mostly stands still, the rows' order is unknown."""
    return stretch.times is not None and 2 * int((np.diff(stretch.times) < 0).sum()) >= len(stretch.times) > 1


def _carried_on(stretches: Iterator[Stretch], remarks: list[str]) -> Iterator[Stretch]:
    """With times that go on where their clock leaps."""
    last, gained = np.nan, 0.0
    for stretch in stretches:
        if stretch.times is None:
            yield stretch
            continue
        added, last = leaps_in(np.append(last, stretch.times), stretch.leaps), stretch.times[-1]
        for row in np.flatnonzero(added)[:1].tolist():
            change = "was set by an hour" if abs(added[row]) == HOUR else "wraps round"
            remarks.append(
                f"its clock {change} at {stretch.line_word} {stretch.lines[row]}, so its time was carried on"
            )
        yield (
            replace(stretch, times=stretch.times + gained + np.cumsum(added))
            if gained or added.any()
            else stretch
        )
        gained += added.sum()


def read_stretches(path: Path, reading: Reading, notes: FileNotes) -> Iterator[Stretch]:
    """Oldest first, whichever way the file runs."""
    stretches = _as_written(path, reading, notes)
    first = next(stretches)
    if not runs_backwards(first):
        return _carried_on(chain([first], stretches), notes.remarks)
    if reading.plan.side and not reading.plan.side.key and reading.plan.cycle != "file":
        raise InputError(
            f"{path}: has its newest row first, so the side file's rows may go either way. Pair them by a "
            "field with data.side.key, or sort the file."
        )
    notes.remarks.append("has its newest row first, so it was read from the end")
    return _carried_on(iter([whole(chain([first], stretches)).rows(slice(None, None, -1))]), notes.remarks)
