"""Brings a recording to even steps at the study's rates, and tells which samples that made up."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Bools, Floats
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


def _held(grid: Floats, times: Floats, values: NDArray[Any], step: float) -> tuple[NDArray[Any], Bools]:
    before = np.searchsorted(times, grid + _ROUNDING * step, "right") - 1
    held = np.where(before < 0, np.nan if values.dtype.kind == "f" else "", values[before])
    return held, grid - times[before] > (1 - _ROUNDING) * step


def _on_a_line(grid: Floats, times: Floats, values: Floats, step: float, mean: bool) -> tuple[Floats, Bools]:
    margin, usual = _ROUNDING * step, max(_usual_step(times), step)
    starts = np.flatnonzero(np.append(True, np.diff(times) > 0))
    known, levels = times[starts], np.add.reduceat(values, starts) / np.diff(starts, append=len(times))
    before = (np.searchsorted(known, grid + margin, "right") - 1).clip(0)
    after = np.searchsorted(known, grid - margin).clip(max=len(known) - 1)
    nearest = np.minimum(np.abs(grid - known[before]), np.abs(known[after] - grid))
    good = np.isfinite(levels)
    line = np.interp(grid, known[good], levels[good]) if good.any() else np.full(len(grid), np.nan)
    silent = (known[after] - known[before] > LONGEST_GAP * usual) | ((after == before) & (nearest > usual))
    line[silent | ~good[before] | ~good[after]] = np.nan
    if mean:
        bins = np.searchsorted(grid, times + margin, "right") - 1
        inside = (bins >= 0) & (times + margin < grid[-1] + step)
        sizes, sums = (np.bincount(bins[inside], own, len(grid)) for own in (None, values[inside]))
        line = np.where(sizes > 0, sums / np.maximum(sizes, 1), line)
    return line, nearest > step - margin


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
    if (back := np.diff(times) < 0).any():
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

    def on_grid(times: Floats, values: NDArray[Any], how: str, pace: float = 1) -> tuple[NDArray[Any], Bools]:
        grid, step = np.arange(round(rows * pace)) / (rate * pace), 1 / (rate * pace)
        if not len(times) or not len(grid):
            return np.full(len(grid), np.nan if values.dtype.kind == "f" else ""), np.zeros(len(grid), bool)
        if how == "hold":
            return _held(grid, times - start, values, step)
        return _on_a_line(grid, times - start, values, step, how == "mean")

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
    if (steps > 0).sum() < _FEWEST_STEPS or measure_steps(stretch.times)[1] == "shuffled":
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
