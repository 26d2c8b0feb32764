"""Cuts recordings into cycles, holding no more than a chunk and an unfinished cycle."""

import re
from collections import Counter, deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import zip_longest
from pathlib import Path

import numpy as np

from ...core.arrays import Floats
from ...core.errors import InputError
from ...core.features.trigger import CycleFinder, Trigger
from ..readers.reading import read_chunks
from ..readers.table import ReadRequest, Table
from ..values.cells import folded, number_text, shown
from ..values.times import Step, measure_steps
from .channels import Channel
from .resampling import LONGEST_GAP, resampled
from .sources import Reading, Source
from .statements import ROWS, FileNotes
from .stretches import Stretch, changes, read_stretches, steady_spans, whole

_PROBLEMS = {
    "back": "time goes back within a cycle{}, whose rows were kept in the file's order; if a new cycle "
    "starts there, cut it with data.cycle",
    "shuffled": "time goes back again and again within a cycle{}; sort the rows, or cut cycles where it "
    "starts afresh",
    "gap": "samples are missing within a cycle{}, by its times; set data.resample to fill short gaps",
    "uneven": "samples are unevenly spaced{}, which biases every feature; set data.rate and data.resample",
}
_MOST_LOST, _MOST_LOST_IF_TIMED, _FEW_LOST = 0.2, 0.05, 10
"""The share of a file's samples that may be lost without resampling; the same where a slope or a frequency
band moves by that share; and a number that always may be lost."""
_CUT_OFF = "left out a last cycle that is cut off"


@dataclass(frozen=True, eq=False)
class RawCycle:
    line: int
    """Where it starts in its file."""
    line_word: str
    samples: Mapping[str, Floats]
    """By channel, as recorded."""
    fields: Mapping[str, str]
    rows: int = 1
    """Of its files, that it was made from."""
    filled: Mapping[str, int] = field(default_factory=dict)
    """By channel, the samples that resampling has made up."""


def _channel_part(stretch: Stretch, reading: Reading, channel: Channel, start: int, stop: int) -> Floats:
    uncut, exactly = reading.plan.cycle == "file", reading.trigger is not None
    values, rows, due = stretch.samples[channel.name], len(stretch.lines), (stop - start) * channel.pace
    if len(values) == rows:
        part = values[start:stop]
        if channel.pace == 1:
            return part
        present = part[~np.isnan(part)]  # a slower channel leaves cells empty between its samples
        if len(present) < due - 1 and channel.pace < 1:
            return np.append(present, np.nan)
        if abs(len(present) - due) <= 1:
            return present
    elif abs(len(values) - rows * channel.pace) <= max(1, channel.pace):
        pace = Fraction(channel.pace).limit_denominator(1000) if exactly else channel.pace  # as devices count
        return values[round(start * pace) : round(stop * pace)]
    elif uncut and channel.rate is None and not (channel.slice or channel.idle):
        return values
    raise InputError(
        f"{stretch.place(start, channel.name)}: has {np.count_nonzero(~np.isnan(values)):,} samples where "
        f"the study's rates give {round(rows * channel.pace):,}. State data.rate and this sensor's own rate."
    )


def _field(stretch: Stretch, reading: Reading, name: str, start: int, stop: int) -> str:
    values = stretch.fields[name] if reading.plan.cycle == "file" else stretch.fields[name][start:stop]
    if values.dtype.kind == "f":
        known = values[~np.isnan(values)]
        steady = name in (*reading.plan.order, *reading.plan.day) or (known == known[:1]).all()
        return number_text(known[0] if steady else known.mean()) if len(known) else ""
    if reading.trigger and name in reading.names:  # the samples from before may belong to another run
        values = values[: reading.trigger.before + 1]
        return str(values[values != ""][-1]) if (values != "").any() else ""
    filled = np.flatnonzero(values != "")
    if not len(filled):
        return ""
    if name in reading.names and (changed := changes(values[filled])):
        row = filled[changed[0]]
        raise InputError(
            f"{stretch.place(start + row, name)}: changes from {shown(values[filled[0]])} to "
            f"{shown(values[row])} within a cycle. Correct it, or cut cycles there with data.cycle. "
            'A label of 0 and 1, or false and true, can be judged by its mean, as in healthy = "< 0.5".'
        )
    return str(values[filled[0]])


def _cycle(stretch: Stretch, reading: Reading, start: int, stop: int) -> RawCycle:
    samples = {c.name: _channel_part(stretch, reading, c, start, stop) for c in reading.channels}
    if reading.trigger:
        samples[reading.trigger.channel] = stretch.samples[reading.trigger.channel][start:stop]
    return RawCycle(
        int(stretch.lines[start]),
        stretch.line_word,
        samples,
        {name: _field(stretch, reading, name, start, stop) for name in stretch.fields},
        stretch.file_rows(start, stop),
        {
            c.name: int(stretch.filled[c.name][round(start * c.pace) : round(stop * c.pace)].sum())
            for c in reading.channels
            if stretch.filled
        },
    )


def _spans(stretch: Stretch, reading: Reading, final: bool, remarks: list[str]) -> list[tuple[int, int]]:
    """The cycles that are complete. Windows start afresh where a label, run or unit changes."""
    cut, rows = reading.plan.cut, len(stretch.lines)
    if cut is None:
        return [(0, rows)] if final and rows else []
    for name in cut.column:
        if (empty := stretch.fields[name] == "").any():
            raise InputError(
                f"{stretch.place(int(empty.argmax()), name)}: is empty. Give every row its cycle."
            )
    spans = steady_spans(stretch, cut.column or reading.names)
    if not cut.window:
        return spans if final else spans[:-1]
    if any((stop - start) % cut.window for start, stop in (spans if final else spans[:-1])):
        remarks.append(f"left out samples that do not fill a window of {cut.window:,}")
    return [(at, at + cut.window) for a, b in spans for at in range(a, b - cut.window + 1, cut.window)]


Span = tuple[Stretch, int, int]
"""A cycle: its stretch, first row and the row after its last."""


def _cut(stretches: Iterator[Stretch], reading: Reading, remarks: list[str]) -> Iterator[Span]:
    if reading.plan.cycle == "file":
        stretches = iter([whole(stretches)])
    pending = next(stretches)
    for stretch in stretches:
        spans = _spans(pending, reading, False, remarks)
        yield from ((pending, *span) for span in spans)
        pending = whole(iter([pending.rows(slice(spans[-1][1] if spans else 0, None)), stretch]))
    yield from ((pending, *span) for span in _spans(pending, reading, True, remarks))


def _triggered(stretches: Iterator[Stretch], trigger: Trigger, remarks: list[str]) -> Iterator[Span]:
    finder, starts, dropped = CycleFinder(trigger), deque[int](), 0
    pending: Stretch | None = None
    for stretch in stretches:
        if pending is not None:
            done = starts[0] - dropped if starts else max(len(pending.lines) - trigger.before, 0)
            pending, dropped = pending.rows(slice(done, None)), dropped + done
        starts += finder.feed(stretch.samples[trigger.channel])
        pending = stretch if pending is None else pending.then(stretch)
        while starts and starts[0] - dropped + trigger.samples <= len(pending.lines):
            start = starts.popleft() - dropped
            yield pending, start, start + trigger.samples
    if starts:
        remarks.append(_CUT_OFF)
    if finder.ignored:
        remarks.append("the trigger passed its level too early to start a cycle at times, which was ignored")


class _Timing:
    """Notes the step of one file's cycles, and where it is not even, as every feature takes it to be."""

    def __init__(self, notes: FileNotes) -> None:
        self._notes = notes
        self._steps: list[Step] = []
        self._problems: set[str] = set()
        self._stated: Stretch | None = None
        self._present, self._lost = 0, 0.0

    def _measure(self, times: Floats, in_seconds: bool, place: str) -> Step | None:
        step, problem = measure_steps(times, in_seconds)
        self._present += len(times)
        if step and problem:  # a pause counts as a short gap, as it biases only its own cycle
            lengths = np.diff(times) / step.size
            self._lost += float((lengths[lengths > 1.5].clip(max=LONGEST_GAP) - 1).sum())
        if problem and problem not in self._problems:
            self._problems.add(problem)
            self._notes.remarks.append(_PROBLEMS[problem].format(f" (first: {place})"))
        return step

    def add(self, stretch: Stretch, start: int, stop: int) -> None:
        """One cycle. Between cycles, time may jump or start afresh."""
        self._stated = stretch
        if stretch.times is not None:
            place = f"the cycle at {stretch.line_word} {stretch.lines[start]}"
            if step := self._measure(stretch.times[start:stop], stretch.in_seconds, place):
                self._steps.append(step)

    def close(self, channels: Sequence[Channel]) -> None:
        """After the last cycle."""
        is_timed = any(one.frequency_bands or "slope" in one.statistics for one in channels)
        share = _MOST_LOST_IF_TIMED if is_timed else _MOST_LOST
        stretch, steps = self._stated, self._notes.steps
        if self._steps:
            least, *_, most = sorted(self._steps * 2)
            steps[ROWS] = sorted(self._steps)[len(self._steps) // 2]
            if not least.agrees(most.size, most.slack) and not self._problems:
                self._notes.remarks.append("its rate changes between cycles; set data.rate and data.resample")
        for name in stretch.samples if stretch else ():
            assert stretch
            own = stretch.own_times.get(name)
            step = stretch.steps.get(name) if own is None else self._measure(own, True, f'"{name}"')
            if step and not (ROWS in steps and (steps[ROWS].in_seconds or not step.in_seconds)):
                steps[name if stretch.line_word == "sample" else ROWS] = step
        if stretch and self._lost > max(share * (due := self._present + self._lost), _FEW_LOST):
            raise InputError(
                f"{stretch.path}: lacks {self._lost / due:.0%} or more of the samples that even steps would "
                'give, which biases the features. Under [data], add the rate and resample = "linear", or '
                '"hold" for a log of changes. If only the times are uneven, add time = false.'
            )


def _cycles_in_file(path: Path, reading: Reading, notes: FileNotes) -> Iterator[RawCycle]:
    stretches, timing, trigger = read_stretches(path, reading, notes), _Timing(notes), reading.trigger
    parts = (
        [iter([one]) for one in resampled(whole(stretches), reading, notes)]
        if reading.plan.resample
        else [stretches]
    )
    sizes, used, remarks = list[int](), 0, notes.remarks

    def counted(part: Iterator[Stretch]) -> Iterator[Stretch]:
        for stretch in part:
            sizes.append(stretch.file_rows())
            yield stretch

    for part in map(counted, parts):
        for stretch, start, stop in (
            _triggered(part, trigger, remarks) if trigger else _cut(part, reading, remarks)
        ):
            timing.add(stretch, start, stop)
            yield (cycle := _cycle(stretch, reading, start, stop))
            used += cycle.rows
    if trigger and not used:
        problem = (
            "ends within its first cycle"
            if _CUT_OFF in remarks
            else f'"{trigger.channel}" never fires the trigger'
        )
        raise InputError(f"{path}: {problem}. Correct data.cycle, or leave the file out.")
    notes.passed["lie outside the trigger's cycles" if trigger else "do not fill a window"] += (
        sum(sizes) - used
    )
    timing.close(reading.channels)


def _require_only_samples(table: Table) -> None:
    if "" in table.columns:
        raise InputError(f"{table.path}: a column has no heading, as an index would. Keep only samples here.")
    stems = [re.sub(r"[\d.,+-]+", "", folded(name)) for name in table.columns]
    usual, times = Counter(stems).most_common(1)[0]
    if len(stems) / 2 < times < len(stems):
        odd = next(name for name, stem in zip(table.columns, stems, strict=True) if stem != usual)
        raise InputError(
            f'{table.path}: column "{odd}": is not headed like the samples. Keep only samples here.'
        )


def _without_padding(rows: Sequence[Floats], channels: Sequence[Channel]) -> list[Floats]:
    """A shorter cycle leaves the end of its row empty. A channel that ends before its like has a gap."""
    kinds = [(len(row), channel.pace) for row, channel in zip(rows, channels, strict=True)]
    ends = dict.fromkeys(kinds, 0)
    for kind, row in zip(kinds, rows, strict=True):
        ends[kind] = max(ends[kind], int(np.flatnonzero(~np.isnan(row)).max(initial=-1)) + 1)
    return [row[: ends[kind] or None] for kind, row in zip(kinds, rows, strict=True)]


def _matrix_rows(path: Path, reading: Reading, notes: FileNotes) -> Iterator[tuple[int, str, Floats]]:
    for table in read_chunks(path, ReadRequest(reading.plan, headless=True, passed=notes.passed)):
        notes.remarks += table.remarks
        _require_only_samples(table)
        matrix = np.column_stack(table.numbers_at(range(len(table.columns))))
        for line, row in zip(table.lines, matrix, strict=True):
            yield line, table.line_word, row


def _cycles_across_files(source: Source, reading: Reading, notes: FileNotes) -> Iterator[RawCycle]:
    names = [channel.name for channel in reading.channels]
    paths = {file.captures["channel"].casefold(): file.path for file in source.files}
    if lacking := [name for name in names if name.casefold() not in paths]:
        raise InputError(f'{source.files[0].path}: has no file for channel "{lacking[0]}" beside it. Add it.')
    files = [paths[name.casefold()] for name in names]
    for count, rows in enumerate(zip_longest(*(_matrix_rows(file, reading, notes) for file in files))):
        if None in rows:
            longer = next(file for file, row in zip(files, rows, strict=True) if row)
            raise InputError(
                f"{files[rows.index(None)]}: ends after row {count:,}, but {longer} goes on. "
                "Every channel's file needs a row for each cycle."
            )
        line, word, _ = rows[0]
        samples = _without_padding([row[2] for row in rows], reading.channels)
        yield RawCycle(line, word, dict(zip(names, samples, strict=True)), {}, len(files))


def cut_cycles(source: Source, reading: Reading, notes: FileNotes) -> Iterator[RawCycle]:
    """Adds to `notes` what the files state, and whatever it passes over."""
    if reading.plan.cycle == "row":
        return _cycles_across_files(source, reading, notes)
    return _cycles_in_file(source.files[0].path, reading, notes)
