"""From surveyed cycles of a healthy machine to what is wrong with the installation."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from ...core.arrays import Floats
from ...core.features.recipe import FeatureRecipe
from ...core.monitor import Monitor
from ...core.text import count
from ...core.workspace.records import Record
from ...data.cycles.cycles import Cycles
from ..link.survey import ChannelSeen, CycleSeen, Watch
from ..runtime.sensor_limits import allowed_lengths, lengths_needed
from ..runtime.streams import device_channels, recipes_of
from .causes import Cause, moved
from .reference import AT_REST, Reference
from .shifts import Shifted, shifts

_ALARM_LEVEL = 0.995
"""Of the band for the alarm rate. It is one of several tests, which together must seldom complain falsely."""
MOST_SENSOR_FAULTS = 0.1
"""The share of healthy cycles that may fail a sensor check."""
MOST_BY_OWN_NORMAL = 0.5
"""The share of a run that may alarm by a learned normal."""
_NEW_UNIT = "the unit that is commissioned"
RATE_TOLERANCE = 0.01
"""A ceramic resonator, as an Uno has, is good to half of this."""
_CATCHING_UP = 0.02
"""Seconds at a cycle's start that are not timed, as their samples may have queued during a decision."""
_BURST = 20
"""Samples that come this many times too fast were gathered first, and passed on together."""


class Complaint(Record):
    """One thing that is wrong."""

    check: Literal[
        "identity", "cycles", "rate", "samples", "lost", "sensor_faults", "features", "requirement", "alarms",
        "normal",
    ]  # fmt: skip
    channel: str | None = None
    cause: Cause | None = None
    detail: str

    @property
    def may_be_the_unit(self) -> bool:
        """Whether a sound machine that differs from the recorded ones could cause it."""
        differs = self.cause is None or self.cause.kind in ("offset", "gain", "unknown")
        return differs and self.check in ("features", "requirement", "alarms")


class FeatureSeen(Record):
    """The median over the surveyed cycles, beside the least and greatest of the design's healthy ones."""

    name: str
    value: float | None
    low: float
    high: float


class ChannelReport(Record):
    """`rate` is null if it could not be measured, and `nominal_rate` if the study gives none."""

    name: str
    rate: float | None
    nominal_rate: float | None
    samples: tuple[int, int]
    """The fewest and the most in a cycle."""
    features: tuple[FeatureSeen, ...]
    compared: bool
    """False if the design has too few healthy runs to say how far a healthy one may lie."""
    zero_error: float | None
    """How much too high it reads, in calibrated units, if a trim can be told and would be the right cure."""
    doubt: str | None = None
    """If the cycles leave open an error with which the monitor would miss its requirement."""


class DetectorReport(Record):
    """`most_alarms` is what the design's FPR allows in one run of this length."""

    fault: str | None
    alarms: int
    most_alarms: int | None
    sensor_faults: int


class SurveyAssessment(Record):
    """Of one survey."""

    channels: tuple[ChannelReport, ...] = ()
    detectors: tuple[DetectorReport, ...] = ()
    complaints: tuple[Complaint, ...] = ()


@dataclass(frozen=True, eq=False)
class Expectation:
    """The `monitors` of a device, with the `designs` behind them and the `study`'s recipes.

    `idle` and `before` count samples at `rate`: where the machine rests, and those that precede a trigger.
    `zeros` are what the wired channels read at no signal.
    """

    monitors: Sequence[Monitor]
    designs: Sequence[Cycles]
    study: Mapping[str, FeatureRecipe]
    rate: float | None = None
    idle: tuple[int, int] | None = None
    before: int = 0
    zeros: Mapping[str, float] = field(default_factory=dict)

    @cached_property
    def channels(self) -> dict[str, FeatureRecipe]:
        """A recipe of each channel, in the device's order."""
        own = {recipe.channel: recipe for recipe in recipes_of(self.monitors)}
        return {name: own[name] for name in device_channels(self.monitors)}

    @cached_property
    def watches(self) -> list[Watch]:
        """What the device is to note of each channel."""
        watches = []
        for name, recipe in self.channels.items():
            pace = recipe.rate / self.rate if recipe.rate and self.rate else 1
            before, *idle = (round(pace * sample) for sample in (self.before, *(self.idle or ())))
            queued = min(
                _CATCHING_UP * (recipe.rate or 0), (allowed_lengths(self.monitors, name)[0] - before) / 2
            )
            watches.append(Watch(before + max(int(queued), 0), *idle))
        return watches

    def assess(
        self,
        cycles: Sequence[CycleSeen],
        trims: Sequence[float] = (),
        clock: float = 1,
        learned: bool = False,
    ) -> SurveyAssessment:
        """Judge the `cycles` of a device with these `trims`, whose `clock` runs so many times too fast.

        If it goes by a `learned` normal, the design's bands do not speak for its alarms.
        """
        complaints: list[Complaint] = []
        channels = [
            self._channel(number, cycles, trims[number] if trims else 0, clock, complaints)
            for number in range(len(self.channels))
        ]
        detectors = [
            self._detector(number, cycles, learned, complaints) for number in range(len(self.monitors))
        ]
        return SurveyAssessment(
            channels=tuple(channels), detectors=tuple(detectors), complaints=tuple(complaints)
        )

    @cached_property
    def _references(self) -> dict[tuple[int, int, bool], Reference]:
        """By channel, detector, and whether the cycles reach the end of the idle part."""
        return {
            (channel, number, rests): Reference(
                monitor, name, self.study, design, watch[1:] if rests else None
            )
            for channel, (name, watch) in enumerate(zip(self.channels, self.watches, strict=True))
            for number, (monitor, design) in enumerate(zip(self.monitors, self.designs, strict=True))
            for rests in (False, True)
            if name in device_channels([monitor])
        }

    def _channel(
        self, number: int, cycles: Sequence[CycleSeen], trim: float, clock: float, complaints: list[Complaint]
    ) -> ChannelReport:
        (name, recipe), watch = list(self.channels.items())[number], self.watches[number]
        seen = [cycle.channels[number] for cycle in cycles]
        samples = min(one.length for one in seen), max(one.length for one in seen)
        rate = measured_rate(seen, watch.mark, recipe.rate)
        rate = rate and rate * clock
        if words := rate_complaint(name, rate, recipe.rate, samples[0] - watch.mark):
            complaints.append(Complaint(check="rate", channel=name, detail=words))
        if needed := lengths_needed(self.monitors, name, *samples):
            found = " to ".join(f"{length:,}" for length in dict.fromkeys(samples))
            detail = (
                f"{name} has {found} samples in a cycle, and needs {needed}. Check the rate, and what starts "
                "and ends a cycle."
            )
            complaints.append(Complaint(check="samples", channel=name, detail=detail))
        rests = watch.idle_start < watch.idle_stop <= min(samples[0], 0xFFFF)
        references, rows = list[Reference](), list[Floats]()
        for detector in range(len(self.monitors)):
            if reference := self._references.get((number, detector, rests)):
                references.append(reference)
                rows.append(
                    np.array(
                        [reference.values(c.channels[number], c.detectors[detector], trim) for c in cycles]
                    )
                )
        features, causes = dict[str, tuple[FeatureSeen, float]](), []
        for reference, own in zip(references, rows, strict=True):
            features |= _features(reference, own)
            if reference.healthy.misfit(own, reference.healthy.values) > 1:
                causes.append(reference.cause(own))
        cause, scale = min(causes, key=lambda one: one.kind == "unknown", default=None), recipe.calibration
        left = shifts(references, rows[0], self.zeros.get(name, scale.offset), scale.gain * trim)
        if cause and cause.kind not in ("offset", "gain"):
            left = []
        elif left and (cause is None or _fits(references, rows, left[0].cause)):
            cause = left[0].cause
        complaints += _channel_complaints(name, cause, bool(causes), left)
        rests_at_zero = all(reference.rests_at_one_level for reference in references)
        return ChannelReport(
            name=name, rate=rate, nominal_rate=recipe.rate, samples=samples,
            compared=all(np.isfinite(reference.healthy.limit) for reference in references),
            features=tuple(one for one, _ in features.values()), doubt=_doubt(name, left),
            zero_error=_zero_error(features[AT_REST] if rests_at_zero else None, cause),
        )  # fmt: skip

    def _detector(
        self, number: int, cycles: Sequence[CycleSeen], learned: bool, complaints: list[Complaint]
    ) -> DetectorReport:
        monitor, seen = self.monitors[number], [cycle.detectors[number] for cycle in cycles]
        whose, names = f" for {monitor.fault}" if monitor.fault else "", dict(enumerate(self.channels))
        tripped = Counter((names.get(one.suspect), one.sensor_faults) for one in seen if one.sensor_faults)
        if tripped.total() > MOST_SENSOR_FAULTS * len(seen):
            (channel, faults), _ = tripped.most_common(1)[0]
            detail = (
                f"{tripped.total()} of {count(len(seen), 'cycle')} fail the sensor checks{whose}: "
                f"{channel or 'a sensor'} is {' and '.join(faults).replace('_', ' ')}."
            )
            complaints.append(Complaint(check="sensor_faults", channel=channel, detail=detail))
        voted = [one.alarm for one in seen if not one.sensor_faults]
        bands = monitor.bands.model_copy(update={"level": _ALARM_LEVEL})
        unit = np.full(len(voted), _NEW_UNIT) if bands.new_units else None
        band = bands.limits(np.zeros(len(voted), bool), np.zeros(len(voted), str), unit).fpr
        most = None if band is None or learned else round(band.high * len(voted))
        if learned and sum(voted) > MOST_BY_OWN_NORMAL * len(voted):
            detail = (
                f"{sum(voted)} of {count(len(voted), 'cycle')} alarm{whose}, by this machine's own normal. "
                "Look for a fault, or for what has changed since that was learned."
            )
            complaints.append(Complaint(check="alarms", detail=detail))
        if most is not None and sum(voted) > most:
            detail = (
                f"{sum(voted)} of {count(len(voted), 'cycle')} alarm{whose}, and a healthy run gives at most "
                f"{most}. If the machine is healthy, this installation differs from the recorded ones."
            )
            complaints.append(Complaint(check="alarms", detail=detail))
        return DetectorReport(
            fault=monitor.fault, alarms=sum(voted), most_alarms=most, sensor_faults=tripped.total()
        )


def _fits(references: Sequence[Reference], seen: Sequence[Floats], cause: Cause) -> bool:
    return all(
        one.healthy.misfit(rows, moved(one.healthy.values, one.recipes, cause.gain, cause.offset)) <= 1
        for one, rows in zip(references, seen, strict=True)
    )


def _channel_complaints(
    name: str, cause: Cause | None, is_unlike: bool, left: Sequence[Shifted]
) -> Iterator[Complaint]:
    if cause and is_unlike:
        detail = f"{name} is unlike any healthy run of the design. {cause.describe()}"
        yield Complaint(check="features", channel=name, cause=cause, detail=detail)
    if cause and left and all(one.breaks for one in left):
        detail = f"As {name} now reads, {left[0].breaks}." + ("" if is_unlike else f" {cause.describe()}")
        yield Complaint(check="requirement", channel=name, cause=cause, detail=detail)


def _doubt(name: str, left: Sequence[Shifted]) -> str | None:
    if len(left) < 2 or not any(one.breaks for one in left):
        return None
    offset, gain = left
    which = "the gain" if gain.breaks else "the offset"
    return (
        f"{name} rests at another level than in the design, and these cycles cannot tell an offset from a "
        f"gain of {gain.cause.gain:.3f}, which no trim cures. If it is {which}, "
        f"{gain.breaks or offset.breaks}. Measure the full scale and any resistor for the wiring file, and "
        "check the sensor at two known levels."
    )


def _features(reference: Reference, rows: Floats) -> dict[str, tuple[FeatureSeen, float]]:
    """By name, each beside the design's healthy median."""
    found = {}
    for recipe, own, healthy in zip(reference.recipes, rows.T, reference.healthy.values.T, strict=True):
        name = f"{recipe.channel} {AT_REST}" if recipe is reference.at_rest else recipe.in_words()
        value = float(np.median(own[np.isfinite(own)])) if np.isfinite(own).any() else None
        seen = FeatureSeen(name=name, value=value, low=float(healthy.min()), high=float(healthy.max()))
        found[AT_REST if recipe is reference.at_rest else name] = seen, float(np.median(healthy))
    return found


def _zero_error(rest: tuple[FeatureSeen, float] | None, cause: Cause | None) -> float | None:
    """Without a steady `rest` a load looks like an offset, so only one that explains a complaint counts."""
    if cause and cause.kind != "offset":
        return None
    if rest and rest[0].value is not None:
        return rest[0].value - rest[1]
    return cause.offset if cause else None


def measured_rate(cycles: Sequence[ChannelSeen], mark: int, nominal: float | None) -> float | None:
    """Samples a second by the device's clock, from the sample `mark` on, if the `cycles` can tell."""
    rates = [
        (one.length - 1 - mark) / one.micros * 1e6 for one in cycles if one.length - 1 > mark and one.micros
    ]
    rate = float(np.median(rates)) if rates else None
    return None if rate and nominal and rate > _BURST * nominal else rate


def rate_complaint(channel: str, rate: float | None, nominal: float | None, samples: float) -> str | None:
    """If `rate` is not the `nominal` one. Over so few `samples`, half a period of jitter is allowed for."""
    if not (rate and nominal) or abs(rate / nominal - 1) <= RATE_TOLERANCE + 0.5 / max(samples, 1):
        return None
    return (
        f"{channel} is sampled {float(f'{rate:.3g}'):,g} times a second, and the recordings {nominal:,.6g} "
        f"times ({rate / nominal - 1:+.1%}). Check the timer and the board's clock."
    )
