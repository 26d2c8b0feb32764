"""Looks at the start of one file."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, Self

import numpy as np

from ...core.arrays import Floats, Ints, Texts
from ...core.errors import InputError
from ..readers.clocks import Clock, find_clock
from ..readers.qualifiers import like_quality, likely_good, quality_columns, subject_of, unit_columns
from ..readers.reading import read_chunks
from ..readers.table import ReadRequest, Table
from ..recordings.resampling import LONGEST_GAP
from ..recordings.stretches import appended
from ..values.cells import as_texts
from ..values.patterns import Found
from ..values.times import Step, epoch_scale, measure_steps

_REQUEST = ReadRequest(headless=True, long=None)
MARKS_OR_LABEL = "marks of good and bad"
_SIGNAL_VALUES = 400_000
"""How many samples of a file are kept in their order, over all its columns; at least 20,000 of each."""


@dataclass(frozen=True, eq=False)
class Peek:
    """The start of one file."""

    file: Found
    columns: tuple[str, ...]
    headless: bool
    """If so, the columns below are called `column1`, `column2` and so on."""
    rows: int
    is_signal: bool
    """Whether its format is one for sampled signals."""
    texts: dict[str, Texts] = field(default_factory=dict)
    """Rows from all over it; numbers are spelt as Python does."""
    stretches: dict[str, float] = field(default_factory=dict)
    """For how many rows each column keeps its value, on average."""
    steps: dict[str, float] = field(default_factory=dict)
    """For each column of numbers that nearly always rises, its usual step."""
    signals: dict[str, Floats] = field(default_factory=dict)
    """The first samples of each column of numbers, if they were asked for."""
    edges: dict[str, Ints] = field(default_factory=dict)
    """The rows at which a column changes, for those that seldom do."""
    units: dict[str, str] = field(default_factory=dict)
    paces: dict[str, Step] = field(default_factory=dict)
    """The time between each column's samples, where the file tells it."""
    clock: str | None = None
    restarts: Ints = field(default_factory=lambda: np.zeros(0, np.int64))
    """The rows at which that column's time starts afresh."""
    uneven: bool = False
    """Whether its samples need resampling."""
    dated: bool = False
    """Whether its clock tells the date as well."""
    keys: dict[str, dict[str, Any]] = field(default_factory=dict)
    """`long` and `quality`, as the study would state them."""
    qualifiers: dict[str, str] = field(default_factory=dict)
    """The columns that only qualify others, each with what it gives."""

    def renamed(self, rename: Callable[[str], str]) -> Self:
        """With other names for its columns."""
        tables: dict[str, Any] = {
            key: {rename(name): value for name, value in table.items()}
            for key, table in vars(self).items()
            if isinstance(table, dict) and key != "keys"
        }
        columns, clock = tuple(map(rename, self.columns)), self.clock and rename(self.clock)
        return replace(self, columns=columns, clock=clock, **tables)


def spelt(values: Floats | Texts) -> Texts:
    """Numbers as Python spells them, and words as they are."""
    return np.array(as_texts(values), np.str_)


def _columns_of(table: Table) -> dict[str, Floats | Texts]:
    wide = table.columns[0] == "1" and len(table.columns) > 200
    indices = [index for index, name in enumerate(table.columns[: 1 if wide else None]) if name]
    names = [table.columns[index] for index in indices]
    try:
        return dict(zip(names, table.numbers_at(indices, switches=False), strict=True))
    except InputError:
        return {name: table.measured(name) for name in names}


def _clock_of(table: Table, columns: dict[str, Floats | Texts]) -> Clock | None:
    """The reader's; or else a column that counts on from 1970, whatever its name."""
    rising = (
        name
        for name, values in columns.items()
        if values.dtype.kind == "f" and len(values) > 8 and values[-1] > values[0]
        if (np.diff(values) >= 0).all() and epoch_scale(np.asarray(values, np.float64))
    )
    return find_clock(table, _REQUEST) or find_clock(table, replace(_REQUEST, time=next(rising, False)))


def _timed(peek: Peek, table: Table, columns: dict[str, Floats | Texts]) -> Peek:
    """With what the first chunk, `table`, tells of time and units."""
    clock, rows, problems = _clock_of(table, columns), None, []
    if clock:
        times = clock.values[::-1] if (np.diff(clock.values) < 0).mean() > 0.5 else clock.values
        restarts = np.flatnonzero(np.diff(times) < 0) + 1
        rows, problem = measure_steps(np.split(times, restarts[:1])[0], clock.in_seconds)
        if rows and problem == "gap":  # but for pauses, which nothing fills
            lengths = np.diff(times) / rows.size
            problems.append(bool(((lengths > 1.5) & (lengths <= LONGEST_GAP)).any()))
        problems.append(problem == "uneven" or any("data.resample" in remark for remark in table.remarks))
        dated = clock.in_seconds and epoch_scale(clock.values) == 1
        peek = replace(peek, clock=clock.column, restarts=restarts, dated=dated)
        peek.qualifiers.update({clock.fraction: "parts of a second"} if clock.fraction else {})
    for name, values in columns.items():
        step = rows if rows and (rows.in_seconds or not table.step(name)) else table.step(name)
        if (own := table.times(name)) is not None:
            step, problem = measure_steps(own)
            problems.append(problem == "uneven")
        elif clock and values.dtype.kind == "f" and len(values) >= len(clock.values):
            filled = ~np.isnan(values[: len(clock.values)])
            if 2 < filled.sum() < 0.6 * len(filled):  # a slower channel leaves cells empty
                slower, problem = measure_steps(clock.values[filled], clock.in_seconds)
                step = slower if filled[len(filled) // 2 :].any() and not problem else step
        peek.paces.update({name: step} if step else {})
        peek.units.update({name: table.unit(name)} if table.unit(name) else {})
    return replace(peek, uneven=any(problems))


def _note_qualifiers(peek: Peek, table: Table) -> None:
    peek.keys.update({"long": table.long.model_dump()} if table.long else {})
    peek.qualifiers.update(
        dict.fromkeys(unit_columns(table, request := replace(_REQUEST, quality=None)), "units")
    )
    alike = like_quality(table, request, long=bool(table.long))
    for name in (*alike, *quality_columns(table, request, long=bool(table.long))):
        if len(marks := table.texts(name)) == len(table) and (good := likely_good(marks, name)):
            peek.qualifiers[name] = MARKS_OR_LABEL if name in alike else "marks of quality"
            peek.keys.update({} if subject_of(name, table) else {"quality": {"column": name, "good": good}})


def _describe(peek: Peek, name: str, values: Floats | Texts, shares: Floats) -> None:
    peek.texts[name] = spelt(values[np.rint(shares * (len(values) - 1)).astype(int)])
    changes = np.flatnonzero(values[1:] != values[:-1]) + 1
    peek.stretches[name] = len(values) / (1 + len(changes)) if len(changes) else peek.rows
    if 0 < len(changes) < len(values) / 4:
        peek.edges[name] = changes
    if values.dtype.kind == "f" and len(values) > 3:
        rises = np.diff(values)
        is_even = len(values) > 8 and (rises > 0).mean() > 0.9
        if np.allclose(rises, abs(rises[0]) or 1, rtol=1e-6, atol=0) or (
            is_even and np.isclose(rises, np.nanmedian(rises), rtol=0.1, atol=0).mean() > 0.8
        ):
            peek.steps[name] = float(np.nanmedian(rises))


def peek_at(file: Found, keep: int, most_chunks: int, *, signals: bool) -> Peek:
    """`keep` rows from all over its first `most_chunks` chunks; and if asked, its first `signals`."""
    parts, peek = [], None
    with closing(read_chunks(file.path, _REQUEST)) as chunks:
        for table in islice(chunks, most_chunks):
            parts.append(_columns_of(table))
            if peek is None:
                headless = table.columns == tuple(map(str, range(1, len(table.columns) + 1)))
                peek = _timed(
                    Peek(file, table.columns, headless, 0, table.line_word == "sample"), table, parts[0]
                )
                _note_qualifiers(peek, table)
            peek = replace(peek, rows=peek.rows + len(table))
    assert peek, "a file without rows is refused"
    shares, most = np.linspace(0, 1, min(keep, peek.rows)), max(_SIGNAL_VALUES // len(parts[0]), 20_000)
    for name in parts[0]:
        if len(values := appended(*(part[name] for part in parts))):
            _describe(peek, name, values, shares)
            if signals and values.dtype.kind == "f":
                peek.signals[name] = values[:most].copy()
    if not peek.headless:
        return peek
    return replace(peek.renamed("column{}".format), columns=peek.columns)
