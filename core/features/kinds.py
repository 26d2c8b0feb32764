"""The feature kinds: what each states about itself, what it is given to work with, and the table of all."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..arrays import Floats
from .filters import FRACTION_BITS, BandPass, band_pass

EPSILON = float(np.finfo(np.float32).eps)


@dataclass(frozen=True, eq=False)
class Signals:
    """Calibrated signals of one length, a row each, with the steps that several kinds share."""

    values: Floats
    rate: float | None = None
    frequency_band: tuple[float, float] | None = None
    """Its edges as shares of the rate, for the kinds that filter."""

    @property
    def n(self) -> int:
        """Samples in each row."""
        return int(self.values.shape[1])

    @cached_property
    def low(self) -> Floats:
        """The least sample."""
        return np.asarray(self.values.min(axis=1))

    @cached_property
    def high(self) -> Floats:
        """The greatest sample."""
        return np.asarray(self.values.max(axis=1))

    @cached_property
    def mean(self) -> Floats:
        """The computed mean of equal numbers can be off by an ulp, which would give a flat signal a shape."""
        return np.where(self.low == self.high, self.low, self.values.sum(axis=1) / self.n)

    @cached_property
    def deviations(self) -> Floats:
        """From the mean."""
        return self.values - self.mean[:, None]

    @cached_property
    def squares(self) -> Floats:
        """Of the deviations."""
        return self.deviations * self.deviations

    @cached_property
    def m2(self) -> Floats:
        """The mean of the squares."""
        return np.asarray(self.squares.sum(axis=1) / self.n)

    @cached_property
    def variance(self) -> Floats:
        """Divided by n - 1."""
        return self.m2 * (self.n / max(self.n - 1, 1))

    @cached_property
    def rms(self) -> Floats:
        """About zero."""
        return np.sqrt(self.m2 + self.mean * self.mean)


@dataclass(frozen=True)
class Sums:
    """What a device keeps for a kind, besides a stream's first, least and greatest sample."""

    moments: int = 0
    """The highest power of the samples that is summed."""
    sloped: bool = False
    """Whether they are also summed by position."""
    filtered: bool = False
    """Whether it runs a filter, for which its recipe gives a frequency band."""


@dataclass(frozen=True)
class Rounding:
    """The sizes that bound a device's float32 error on one cycle, in calibrated units."""

    signal: Signals
    """The cycle's samples, as one row."""
    value: float
    """The host's feature."""
    share: float
    """The relative error of a running sum."""
    step: float
    """The error of calibrating one sample."""
    span: float
    """From the least sample to the greatest."""
    count: float
    """The size of one count if all samples are whole numbers, and else 0."""


@dataclass(frozen=True, eq=False)
class Shift:
    """A sensor that reads `gain * x + offset` in place of x."""

    gain: Floats | float
    offset: Floats | float
    recorded: Mapping[str, Floats]
    """By kind, the known features of the same samples, as they were recorded."""


@dataclass(frozen=True)
class FeatureKind:
    """One way to turn samples into a number. Its name is its key in `KINDS`."""

    words: str
    """Its name in a sentence."""
    compute: Callable[[Signals], Floats]
    """The host's value for each row: the reference that devices are compared with."""
    keeps: Sums
    tolerance: Callable[[Rounding], float]
    """How far a device's value may lie from the host's."""
    moved: Callable[[Floats, Shift], Floats]
    """Its values as a shifted sensor would have given them."""
    is_level: bool
    """Whether an offset moves it."""
    moves_with: tuple[str, ...] = ()
    """The kinds that must be recorded too for `moved` to tell anything."""
    spellings: tuple[str, ...] = ()
    """Other endings by which a ready table's column names it."""


def as_reading(values: Floats, shift: Shift) -> Floats:
    """`FeatureKind.moved` for `values` that follow the `shift` as a single sample does."""
    return shift.gain * values + shift.offset


def _with_gain(power: int) -> Callable[[Floats, Shift], Floats]:
    """`FeatureKind.moved` for a kind that ignores an offset, and scales with this `power` of the gain."""
    return lambda values, shift: np.asarray(values * shift.gain**power)


def _crest(signals: Signals) -> Floats:
    """The crest factor: the largest magnitude over the RMS, and 0 where the RMS is 0."""
    return np.where(signals.rms == 0, 0, np.maximum(-signals.low, signals.high) / signals.rms)


def _crest_tolerance(error: Rounding) -> float:
    below = float(error.signal.rms[0])
    return error.share * error.value + (1 + error.value) * error.step / below if below else 0.0


def _crest_moved(crest: Floats, shift: Shift) -> Floats:
    """It is a ratio: without the RMS, nothing says how large an offset is beside it."""
    known = shift.recorded
    if "rms" not in known:
        return crest
    if "min" in known and "max" in known:
        peak = np.abs([as_reading(known[end], shift) for end in ("min", "max")]).max(axis=0)
    else:
        peak = shift.gain * crest * known["rms"] + shift.offset
    below = _rms_moved(known["rms"], shift)
    return np.asarray(np.divide(peak, below, out=np.zeros(len(crest)), where=below != 0))


def _filter(signals: Signals) -> BandPass:
    if signals.frequency_band is None:
        raise ValueError("a frequency band needs its edges")
    return band_pass(*signals.frequency_band)


def _filtered_rms(signals: Signals) -> Floats:
    """The RMS behind a band-pass filter."""
    return np.asarray(np.sqrt(np.mean(_filter(signals).apply(signals.values) ** 2, axis=1)))


def _filtered_tolerance(error: Rounding) -> float:
    """Whole counts may go through the integer filter, which rounds to a fixed fraction of a count."""
    rounding = 2 * EPSILON * error.span + 2 * error.count * 2.0**-FRACTION_BITS
    return error.share * error.value + rounding * _filter(error.signal).noise_gain()


def _kurtosis(signals: Signals) -> Floats:
    """Kurtosis, uncorrected for the number of samples: 3 for a normal signal, and 0 for a flat one."""
    m2, m4 = signals.m2, (signals.squares * signals.squares).sum(axis=1) / signals.n
    return np.where(m2 == 0, 0, m4 / (m2 * m2))


def _rms_moved(rms: Floats, shift: Shift) -> Floats:
    if "mean" not in shift.recorded:
        return as_reading(rms, shift)  # the most that it can move
    gain, offset = shift.gain, shift.offset
    square = (gain * rms) ** 2 + 2 * gain * offset * shift.recorded["mean"] + offset**2
    return np.asarray(np.sqrt(np.maximum(square, 0.0)))


def _skewness(signals: Signals) -> Floats:
    """Skewness, uncorrected for the number of samples, and 0 for a flat signal."""
    m2, m3 = signals.m2, (signals.squares * signals.deviations).sum(axis=1) / signals.n
    return np.where(m2 == 0, 0, m3 / (m2 * np.sqrt(m2)))


def _slope(signals: Signals) -> Floats:
    """The slope of the least-squares line: per second where the rate is known, else per sample."""
    steps = np.arange(signals.n) - (signals.n - 1) / 2
    per_sample = (signals.deviations * steps).sum(axis=1) / ((steps * steps).sum() or 1)
    return np.asarray(per_sample * (signals.rate or 1))


KINDS = {
    "crest": FeatureKind(
        words="crest factor",
        compute=_crest,
        keeps=Sums(moments=2),
        tolerance=_crest_tolerance,
        moved=_crest_moved,
        is_level=True,
        moves_with=("rms",),
    ),
    "frequency_band": FeatureKind(
        words="RMS",
        compute=_filtered_rms,
        keeps=Sums(filtered=True),
        tolerance=_filtered_tolerance,
        moved=_with_gain(1),
        is_level=False,
    ),
    "kurtosis": FeatureKind(
        words="kurtosis",
        compute=_kurtosis,
        keeps=Sums(moments=4),
        tolerance=lambda error: error.share * max(1, abs(error.value)),
        moved=_with_gain(0),
        is_level=False,
        spellings=("kurt",),
    ),
    "max": FeatureKind(
        words="maximum",
        compute=lambda signals: signals.high,
        keeps=Sums(),
        tolerance=lambda error: error.step,
        moved=as_reading,
        is_level=True,
        spellings=("maximum",),
    ),
    "mean": FeatureKind(
        words="mean",
        compute=lambda signals: signals.mean,
        keeps=Sums(moments=1),
        tolerance=lambda error: error.share * error.span + error.step,
        moved=as_reading,
        is_level=True,
        spellings=("avg", "average", "median"),
    ),
    "min": FeatureKind(
        words="minimum",
        compute=lambda signals: signals.low,
        keeps=Sums(),
        tolerance=lambda error: error.step,
        moved=as_reading,
        is_level=True,
        spellings=("minimum",),
    ),
    "peak_to_peak": FeatureKind(
        words="peak-to-peak range",
        compute=lambda signals: signals.high - signals.low,
        keeps=Sums(),
        tolerance=lambda error: error.share * error.value,
        moved=_with_gain(1),
        is_level=False,
        spellings=("p2p", "ptp"),
    ),
    "rms": FeatureKind(
        words="RMS",
        compute=lambda signals: signals.rms,  # the level included
        keeps=Sums(moments=2),
        tolerance=lambda error: error.share * error.span + error.step,
        moved=_rms_moved,
        is_level=True,
    ),
    "skewness": FeatureKind(
        words="skewness",
        compute=_skewness,
        keeps=Sums(moments=3),
        tolerance=lambda error: error.share * max(1, abs(error.value)),
        moved=_with_gain(0),
        is_level=False,
        spellings=("skew",),
    ),
    "slope": FeatureKind(
        words="slope",
        compute=_slope,
        keeps=Sums(moments=1, sloped=True),
        tolerance=lambda error: error.share * error.span / error.signal.n * (error.signal.rate or 1),
        moved=_with_gain(1),
        is_level=False,
    ),
    "std": FeatureKind(
        words="standard deviation",
        compute=lambda signals: np.sqrt(signals.variance),
        keeps=Sums(moments=2),
        tolerance=lambda error: error.share * error.value,
        moved=_with_gain(1),
        is_level=False,
        spellings=("sd", "stdev", "stddev"),
    ),
    "variance": FeatureKind(
        words="variance",
        compute=lambda signals: signals.variance,
        keeps=Sums(moments=2),
        tolerance=lambda error: error.share * error.value,
        moved=_with_gain(2),
        is_level=False,
        spellings=("var",),
    ),
}
