"""Brings a recording to even steps at the study's rates, and tells which samples that made up."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Bools, Floats, Ints
from ...core.errors import InputError
from ..values import limits
from ..values.times import measure_steps
from .sources import Reading
from .statements import FileNotes
from .stretches import BAD, Stretch, steady_spans

LONGEST_GAP = 5
"""In a channel's usual steps, or the study's if those are longer. A line across more would be invention."""
STAGGER = 2
"""By so many of its steps, a channel may begin late or end early. A longer absence is a gap."""
_FEWEST_STEPS = 8
_ROUNDING = 0.01
"""Of a step, as times are rounded where they are written."""
Timed = tuple[Floats, NDArray[Any]]


def _usual_step(times: Floats) -> float:
    steps = np.diff(times)
    return float(np.median(steps[steps > 0])) if (steps > 0).any() else 0.0


class _Grid:
    """So many even steps from 0, among the `times` of one or more channels."""

    def __init__(self, size: int, rate: float, times: Floats) -> None:
        self._grid, self._step, self._times = np.arange(size) / rate, 1 / rate, times
        self._margin = _ROUNDING / rate

    def held(self, values: NDArray[Any]) -> tuple[NDArray[Any], Bools]:
        """The last value at each step, and whether it was measured before the step before."""
        before = self._before
        held = np.where(before < 0, np.nan if values.dtype.kind == "f" else "", values[before])
        return held, self._grid - self._times[before] > self._step - self._margin

    @cached_property
    def _before(self) -> Ints:
        return np.searchsorted(self._times, self._grid + self._margin, "right") - 1

    @cached_property
    def _neighbours(self) -> tuple[Ints, Ints, Bools, Bools]:
        """The samples on either side of each step; whether they lie too far apart; and if none is near."""
        grid, times, before = self._grid, self._times, self._before.clip(0)
        since = grid - times[before]
        after = (before + (since > self._margin)).clip(max=len(times) - 1)
        until = times[after] - grid
        nearest, width = np.minimum(np.abs(since), np.abs(until)), since + until
        is_far = nearest > self._step - self._margin
        usual = (
            max(_usual_step(times), self._step)
            if is_far.any() or width.max() > LONGEST_GAP * self._step
            else self._step
        )
        return before, after, (width > LONGEST_GAP * usual) | ((after == before) & (nearest > usual)), is_far

    @cached_property
    def _starts(self) -> Ints:
        """The first sample of each time."""
        return np.flatnonzero(np.append(True, np.diff(self._times) > 0))

    def on_a_line(self, values: Floats, mean: bool) -> tuple[Floats, Bools]:
        """As `held`. Samples of one time count as their mean."""
        grid, times, levels = self._grid, self._times, values
        if len(self._starts) < len(times):
            sizes = np.diff(self._starts, append=len(times))
            levels = np.repeat(np.add.reduceat(values, self._starts) / sizes, sizes)
        before, after, is_silent, is_far = self._neighbours
        if (good := np.isfinite(levels)).all():
            line = np.interp(grid, times, levels)
        else:
            line = np.interp(grid, times[good], levels[good]) if good.any() else np.full(len(grid), np.nan)
            line[~good[before] | ~good[after]] = np.nan
        line[is_silent] = np.nan
        if mean:
            bins, inside = self._bins
            sizes, sums = (np.bincount(bins, own, len(grid)) for own in (None, values[inside]))
            line = np.where(sizes > 0, sums / np.maximum(sizes, 1), line)
        return line, is_far

    @cached_property
    def _bins(self) -> tuple[Ints, Bools]:
        """The step of each sample that lies in one, and which those are."""
        bins = np.searchsorted(self._grid, self._times + self._margin, "right") - 1
        inside = (bins >= 0) & (self._times + self._margin < self._grid[-1] + self._step)
        return bins[inside], inside


def _times_of(stretch: Stretch, name: str, size: int) -> Floats:
    times = stretch.own_times.get(name)
    if times is None and stretch.times is not None and len(stretch.times) == size:
        times = stretch.times
    if times is None and name in stretch.steps:
        times = np.arange(size, dtype=np.float64) * stretch.steps[name].size
    if times is None:
        raise InputError(
            f'{stretch.path}: does not say when "{name}" was sampled, so it cannot be resampled. '
            "Name the time column in data.time."
        )
    return times


def _timed(stretch: Stretch, name: str, values: NDArray[Any]) -> Timed:
    """A column's filled cells, with their times."""
    times = _times_of(stretch, name, len(values))
    if (back := times[1:] < times[:-1]).any():
        remedy = (
            "Sort the rows" if measure_steps(times)[1] == "shuffled" else "Correct the times from there on"
        )
        raise InputError(
            f"{stretch.place(int(back.argmax()) + 1, name)}: time goes back, so it cannot be resampled. "
            f"{remedy}, or cut cycles there with data.cycle."
        )
    filled = ~np.isnan(times) & (~np.isnan(values) if values.dtype.kind == "f" else values != "")
    return (times, values) if filled.all() else (times[filled], values[filled])


def _span(channels: list[Floats], step: float, holds: bool) -> tuple[float, float]:
    """All that any of the `channels` covers, but for the ends at which they merely take turns."""
    if not channels:
        return 0, 0
    firsts, lasts = np.array([times[[0, -1]] for times in channels]).T
    if np.ptp(firsts) == np.ptp(lasts) == 0:
        return firsts[0], lasts[0]
    slack = STAGGER * np.maximum([_usual_step(times) for times in channels], step)
    start, stop = firsts[firsts - firsts.min() <= slack].max(), lasts[lasts.max() - lasts <= slack].min()
    return start, max(lasts.max() if holds else stop, start)


def _resampled(stretch: Stretch, reading: Reading) -> Stretch:
    rate, method = reading.plan.rate or 1, reading.plan.resample or "linear"
    timed = {name: _timed(stretch, name, values) for name, values in stretch.samples.items()}
    start, stop = _span([times for times, _ in timed.values() if len(times)], 1 / rate, method == "hold")
    if (stop - start) * rate * max(c.pace for c in reading.channels) > limits.CYCLE_SAMPLES:
        raise InputError(
            f"{stretch.path}: spans {stop - start:g} seconds, which at data.rate is no recording of 1 to "
            f"{limits.CYCLE_SAMPLES:,} samples. Check data.rate and data.time_unit, or split the file."
        )
    rows, paces = int((stop - start) * rate + 1 + _ROUNDING), {c.name: c.pace for c in reading.channels}

    grids: dict[float, _Grid] = {}

    def on_grid(times: Floats, values: NDArray[Any], how: str, pace: float = 1) -> tuple[NDArray[Any], Bools]:
        if not (size := round(rows * pace)) or not len(times):
            return np.full(size, np.nan if values.dtype.kind == "f" else ""), np.zeros(size, bool)
        if times is not stretch.times or not (grid := grids.get(pace)):
            grid = _Grid(size, rate * pace, times - start)
        if times is stretch.times:  # as for most channels
            grids[pace] = grid
        return grid.held(values) if how == "hold" else grid.on_a_line(values, how == "mean")

    pin, samples, filled = (
        reading.trigger.channel if reading.trigger and reading.trigger.digital else None,
        {},
        {},
    )
    for name, own in timed.items():
        values, is_made_up = on_grid(*own, "hold" if name == pin else method, paces.get(name, 1))
        samples[name] = np.where(values == BAD, np.nan, values)
        filled[name] = is_made_up & ~np.isnan(samples[name])
    fields = {
        name: np.repeat(values, rows)
        if len(values) == 1
        else on_grid(*_timed(stretch, name, values), "hold")[0]
        for name, values in stretch.fields.items()
    }
    name, values = min(stretch.samples.items(), key=lambda one: abs(len(one[1]) - len(stretch.lines)))
    places = np.floor(
        (_times_of(stretch, name, len(values))[: len(stretch.lines)] - start) * rate + _ROUNDING
    )
    inside = (places >= 0) & (places < rows)
    of_rows = None if stretch.weights is None else stretch.weights[inside]
    weights = np.bincount(places[inside].astype(np.int64), of_rows, rows).astype(np.int64)
    return Stretch(
        stretch.path, "sample", np.arange(1, rows + 1), samples, fields, weights=weights, filled=filled
    )


def _jumps(stretch: Stretch, reading: Reading) -> Bools:
    """Which steps of its time go back, or pass over too much to bridge.

    A log of changes is silent while nothing changes, so there a silence counts only among even steps, or if
    it outlasts all the rest.
    """
    assert stretch.times is not None
    steps = np.diff(stretch.times)
    is_close = ((steps >= 0) & (steps <= LONGEST_GAP / (reading.plan.rate or 1))).all()
    if is_close or (steps > 0).sum() < _FEWEST_STEPS or measure_steps(stretch.times)[1] == "shuffled":
        return np.zeros(len(steps), bool)
    low, usual, high = np.quantile(steps[steps > 0], [0.1, 0.5, 0.9], method="lower")
    longest = LONGEST_GAP * max(usual, 1 / (reading.plan.rate or 1))
    if high > 1.5 * low:
        rest = np.nansum(np.minimum(steps, LONGEST_GAP * high).clip(0))
        longest = max(longest, LONGEST_GAP * high, rest * (reading.plan.resample == "hold"))
    return np.asarray((steps < 0) | (steps > longest))


def _in_parts(stretch: Stretch, reading: Reading, remarks: list[str]) -> Iterator[Stretch]:
    """Parted at each jump, unless it is one cycle. A row with a stray time is put in line."""
    assert stretch.times is not None
    if not len(edges := np.flatnonzero(_jumps(stretch, reading)) + 1):
        yield stretch
        return
    times, step, rows = stretch.times.copy(), _usual_step(stretch.times), len(stretch.times)
    remarks.append(
        f"its time jumps by {times[edges[0]] - times[edges[0] - 1]:g} seconds at {stretch.line_word} "
        f"{stretch.lines[edges[0]]}; correct it if that is a fault of the clock"
    )
    for start, stop in pairwise([0, *edges.tolist(), rows]):
        if stop - start == 1 and (
            start == 0 or stop == rows or 0 <= times[stop] - times[start - 1] <= 3 * step
        ):
            times[start] = (
                times[1] - step if start == 0 else min([times[start - 1] + step, *times[stop : stop + 1]])
            )
    stretch, cut = replace(stretch, times=times), reading.plan.cut
    edges = np.flatnonzero(_jumps(stretch, reading)) + 1 if cut and not cut.column else edges[:0]
    yield from (stretch.rows(slice(*span)) for span in pairwise([0, *edges.tolist(), rows]))


def resampled(stretch: Stretch, reading: Reading, notes: FileNotes) -> list[Stretch]:
    """A whole recording, in parts: where its cycle, run or label changes, time may jump or start afresh."""
    if not stretch.in_seconds:
        notes.remarks.append(
            "its times have no unit, so they were resampled as seconds; state data.time_unit"
        )
    spans, cut = [stretch], reading.plan.cut
    if stretch.times is not None and stretch.line_word != "sample":
        columns = () if reading.trigger or not cut else cut.column or reading.names
        steady = (stretch.rows(slice(*span)) for span in steady_spans(stretch, columns))
        spans = [part for one in steady for part in _in_parts(one, reading, notes.remarks)]
    parts, done = [], 0
    for span in spans:
        parts.append(part := _resampled(span, reading))
        part.lines[:] += done
        if (done := done + len(part.lines)) > limits.CYCLE_SAMPLES:
            raise InputError(
                f"{stretch.path}: has over {limits.CYCLE_SAMPLES:,} samples at data.rate. Check that and "
                "data.time_unit, or split the file."
            )
    beside = stretch.file_rows() - sum(part.file_rows() for part in parts)
    notes.passed["have no time, or lie beyond the ends of another channel"] += beside
    return parts
