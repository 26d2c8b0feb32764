"""The signal chain: what a device's timer and converter make of a signal that was recorded without them.

Training, the forecast, `build` and the test through the pins all take their errors from here.

- Each cycle gets a start and a clock of its own, and is read again between its samples. A fifth of the
  training cycles keep the recorder's timing, as sensor code that starts its timer with the stroke has that.
- Training draws gain and offset for each cycle, as one draw for a run would stamp it with a level of its own.
  The forecast draws them for each run, since a device keeps its errors and no vote averages them out.
"""

from functools import cache

import numpy as np
from pydantic import Field

from ..arrays import Floats
from ..errors import InputError
from ..workspace.records import Record

USUAL_REFERENCE = 0.01
"""The error of gain that is allowed for where nothing says what reads a sensor."""
_REACH = 5
"""The samples on either side from which a value between two is made."""
_POWERS = 3
_EXACT_UP_TO = 0.4
"""The share of the highest frequency below which a shift is exact."""
_MOST_BEYOND = 0.5
"""A wiring that cannot carry this share of the recorded cycles is not that of the recorded sensor."""


class Conversion(Record):
    """One channel's input, in calibrated units. The defaults change nothing."""

    reference: float = 0.0
    """The share by which its full scale may be off."""
    zero: float = 0.0
    """What it reads at no signal. A wrong reference scales about this, as it does a loop's whole current."""
    step: float | None = None
    """Of one count; null if the wiring is not known."""
    counts: tuple[int, int] | None = None
    """The least and the greatest that a working sensor gives."""
    noise: float = 0.0
    """The standard deviation that it adds."""

    def misread(self, share: Floats | float, sensor_gain: float = 0) -> tuple[Floats | float, Floats | float]:
        """The gain and the offset at this `share` of the worst error, with that of its sensor's gain."""
        return 1 + share * (sensor_gain + self.reference), -share * self.reference * self.zero

    @property
    def range(self) -> tuple[float, float]:
        """What it can carry."""
        low, high = sorted(self.zero + (self.step or 1) * end for end in self.counts or (-np.inf, np.inf))
        return low, high

    def beyond(self, lows: Floats, highs: Floats, where: str) -> float:
        """The share of cycles, with these least and greatest samples, that do not fit. Refuses most."""
        (low, high), slack = self.range, abs(self.step or 0) / 2
        share = float(np.mean((lows < low - slack) | (highs > high + slack)))
        if share > _MOST_BEYOND:
            raise InputError(
                f"{where}: as wired it reads {low:.4g} to {high:.4g}, but the recordings go from "
                f"{np.nanmin(lows):.4g} to {np.nanmax(highs):.4g}, and {share:.0%} of their cycles would not "
                "fit. Give the sensor's scale in calibrated units, as in volts = [0, 3.3] and "
                "reads = [0, 160]."
            )
        return share

    def converted(self, signals: Floats, rng: np.random.Generator) -> Floats:
        """With its noise, which `rng` draws, and in its steps."""
        noisy = signals + rng.normal(0, self.noise, signals.shape) if self.noise else signals
        return quantised(noisy, self.zero, self.step, self.counts) if self.step and self.counts else noisy


class Chain(Record):
    """The worst errors of whatever samples the sensors. The defaults are none."""

    start: float = 0.0
    """The samples by which a cycle may have begun before its first reading."""
    centred: bool = False
    """Whether the recordings were cut at any phase too, so that a device is as often earlier as later."""
    clock: float = 0.0
    """The share by which the timer may run fast or slow."""
    converters: dict[str, Conversion] = Field(default_factory=dict)
    """By channel, where something is known or assumed."""

    def moments(self, samples: int, late: Floats, slow: Floats) -> Floats:
        """When a device takes so many `samples`, counted in recorded ones, with a row for each cycle.

        `late` is each cycle's share of the start's error, from 0 to 1, and `slow` the clock's, from -1 to 1.
        """
        first = self.start * (late - self.centred / 2)
        return np.asarray(first[:, None] + np.arange(samples) * (1 + self.clock * slow[:, None]))

    def timed(self, signals: Floats, late: Floats, slow: Floats, span: slice = slice(None)) -> Floats:
        """A `span` of whole cycles of one length, a row each, as read at the `moments`."""
        if not ((self.start or self.clock) and signals[:, span].size):
            return signals[:, span]
        return read_at(signals, self.moments(signals.shape[1], late, slow)[:, span])


def quantised(signal: Floats, zero: float, step: float, counts: tuple[int, int]) -> Floats:
    """Rounded to whole `counts` of this `step` from `zero`, and clipped to them."""
    return np.asarray(zero + step * np.clip(np.round((signal - zero) / step), *counts))


@cache
def _filters() -> Floats:
    """The taps of an all-pass filter that shifts by up to half a sample, with a row for each power of that.

    No short filter can shift the highest frequencies, so those keep their size and lose their shift.
    """
    frequency, taps = np.linspace(0, 1, 129), np.arange(-_REACH, _REACH + 1)
    fading = np.cos(np.pi / 2 * np.maximum(frequency - _EXACT_UP_TO, 0) / (1 - _EXACT_UP_TO)) ** 2
    shifts = np.linspace(-0.5, 0.5, 33)[:, None]
    weights = np.fft.irfft(np.exp(-1j * np.pi * frequency * shifts * fading))[:, taps]
    # Cut short, it must still shift a level and a ramp exactly.
    weights += (1 - weights.sum(axis=1, keepdims=True)) / len(taps)
    weights += (shifts - weights @ taps[:, None]) * taps / (taps @ taps)
    return np.asarray(np.linalg.lstsq(shifts ** np.arange(1, _POWERS + 1), weights - (taps == 0))[0])


def read_at(samples: Floats, moments: Floats) -> Floats:
    """The signal of these `samples`, along their last axis, at `moments` that count samples from the first.

    The noise keeps its size at every frequency, which a straight line between two samples would shrink. A
    signal that mostly stands still, as a switch's does, has no curve between its samples, and gives the
    nearest; so does one beside a gap. Beyond its ends, a signal is mirrored.
    """
    rows, nearest = samples.reshape(-1, samples.shape[-1]), np.rint(moments).astype(np.int64)
    before, after = _REACH - min(nearest.min(), 0), _REACH + max(nearest.max() + 1 - rows.shape[1], 0)
    padded = np.pad(rows, [(0, 0), (before, after)], "reflect")
    moves = 2 * np.count_nonzero(rows[:, 1:] != rows[:, :-1], axis=1) >= rows.shape[1]
    places = nearest + (before + padded.shape[1] * np.arange(len(rows)))[:, None]
    shift, change = (moments - nearest) * moves[:, None], np.zeros(places.shape)
    for taps in _filters()[::-1]:  # Farrow's structure
        change += np.correlate(padded.ravel(), taps, "same").take(places)
        change *= shift
    change[np.isnan(change)] = 0
    return np.asarray(padded.take(places) + change).reshape(*samples.shape[:-1], -1)
