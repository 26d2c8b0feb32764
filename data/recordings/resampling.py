"""Brings a recording to even steps at the study's rates, through pandas."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats
from ...core.errors import InputError
from ..values import limits
from .sources import Reading
from .stretches import Stretch, steady_spans

LONGEST_GAP = 5
"""In a channel's usual steps, or the study's if those are longer. A line across more would be invention."""
_NANOSECONDS = 10**9


def _ticks(seconds: Floats) -> NDArray[np.int64]:
    """To a microsecond at best for a date, whose rounding must not move a sample across a step."""
    return np.rint(seconds * _NANOSECONDS).astype(np.int64)


def _at(grid: Floats, times: Floats, values: NDArray[Any], method: str, step: float) -> NDArray[Any]:
    import pandas as pd

    series, points = pd.Series(values, _ticks(times)), pd.Index(_ticks(grid))
    margin = round(step * _NANOSECONDS / 100)  # times are rounded where they are written
    if method == "hold":
        held = series.groupby(level=0).last().reindex(points + margin, method="ffill")
        return held.to_numpy(np.float64) if values.dtype.kind == "f" else held.fillna("").to_numpy(np.str_)
    means = series.groupby(level=0).mean()
    line = means.reindex(means.index.union(points)).interpolate("index", limit_direction="both")
    result = line.reindex(points).to_numpy(np.float64, copy=True)
    known = means.index.to_numpy()
    if len(known) > 1:
        after = np.searchsorted(known, points).clip(1, len(known) - 1)
        silent = np.diff(known) > LONGEST_GAP * max(np.median(np.diff(known)), step * _NANOSECONDS)
        result[
            silent[after - 1] & (points > known[after - 1] + margin) & (points < known[after] - margin)
        ] = np.nan
    if method == "mean":
        binned = series.groupby(np.searchsorted(points, series.index + margin, "right") - 1).mean()
        averages = binned.reindex(range(len(grid))).to_numpy(np.float64)
        result = np.where(np.isnan(averages), result, averages)
    return result


def _timed(stretch: Stretch, name: str, values: NDArray[Any]) -> tuple[Floats, NDArray[Any]]:
    """A column's filled cells, with their times."""
    times = stretch.own_times.get(name)
    if times is None and stretch.times is not None and len(stretch.times) == len(values):
        times = stretch.times
    if times is None and name in stretch.steps:
        times = np.arange(len(values), dtype=np.float64) * stretch.steps[name].size
    if times is None:
        raise InputError(
            f'{stretch.path}: does not say when "{name}" was sampled, so it cannot be resampled. '
            "Name the time column in data.time."
        )
    if (back := np.diff(times) < 0).any():
        raise InputError(
            f"{stretch.place(int(back.argmax()) + 1, name)}: time goes back, so it cannot be resampled. "
            "Sort the rows, or cut cycles there with data.cycle."
        )
    filled = ~np.isnan(times) & (~np.isnan(values) if values.dtype.kind == "f" else values != "")
    return times[filled], values[filled]


def _resampled(stretch: Stretch, reading: Reading) -> Stretch:
    rate, method = reading.plan.rate or 1, reading.plan.resample or "linear"
    timed = {name: _timed(stretch, name, values) for name, values in stretch.samples.items()}
    spans = np.array([times[[0, -1]] for times, _ in timed.values() if len(times)] or [np.zeros(2)])
    start, stop = spans[:, 0].max(), spans[:, 1].max() if method == "hold" else spans[:, 1].min()
    if not 0 <= (stop - start) * rate * max(c.pace for c in reading.channels) <= limits.CYCLE_SAMPLES:
        raise InputError(
            f"{stretch.path}: its channels share {stop - start:g} seconds, which at data.rate is no "
            f"recording of 1 to {limits.CYCLE_SAMPLES:,} samples. Check data.rate and data.time_unit, or "
            "split the file."
        )
    rows, paces = int((stop - start) * rate + 1.01), {c.name: c.pace for c in reading.channels}

    def on_grid(times: Floats, values: NDArray[Any], how: str, pace: float = 1) -> NDArray[Any]:
        grid = np.arange(round(rows * pace)) / (rate * pace)
        if not len(times):
            return np.full(len(grid), np.nan if values.dtype.kind == "f" else "")
        return _at(grid, times - start, values, how, 1 / (rate * pace))

    pin = reading.trigger.channel if reading.trigger and reading.trigger.digital else None
    samples = {n: on_grid(*timed[n], "hold" if n == pin else method, paces.get(n, 1)) for n in timed}
    fields = {
        name: np.repeat(values, rows) if len(values) == 1 else on_grid(*_timed(stretch, name, values), "hold")
        for name, values in stretch.fields.items()
    }
    return Stretch(stretch.path, "sample", np.arange(1, rows + 1), samples, fields)


def resampled(stretch: Stretch, reading: Reading, remarks: list[str]) -> list[Stretch]:
    """A whole recording, in parts: where its cycle, run or label changes, time may jump or start afresh."""
    if not stretch.in_seconds:
        remarks.append("its times have no unit, so they were resampled as seconds; state data.time_unit")
    if stretch.times is None or stretch.line_word == "sample" or reading.plan.cycle == "file":
        return [_resampled(stretch, reading)]
    columns = () if reading.trigger else (reading.plan.cut and reading.plan.cut.column) or reading.names
    parts, done = [], 0
    for start, stop in steady_spans(stretch, columns):
        parts.append(part := _resampled(stretch.rows(slice(start, stop)), reading))
        part.lines[:] += done
        done += len(part.lines)
    return parts
