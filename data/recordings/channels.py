"""A channel of raw recordings, and the features that a study takes of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ...core.errors import InputError
from ...core.features.filters import NARROWEST
from ...core.features.grade import Grade
from ...core.features.recipe import SEGMENT_STATISTICS, Calibration, FeatureRecipe, Segment, Slice, Statistic
from ..study.terms import Edges
from ..study.vocabulary import DataPlan, SensorPlan


@dataclass(frozen=True)
class Degrading:
    """How a grade's channel is made from a recorded one."""

    channel: str
    rate: float | None
    """That of the recorded channel."""
    grade: Grade


@dataclass(frozen=True)
class Channel:
    """One signal of a sensor."""

    name: str
    statistics: tuple[Statistic, ...]
    calibration: Calibration
    rate: float | None
    pace: float
    """Its samples for each sample at the study's rate."""
    slice: Slice | None
    idle: Slice | None
    segments: int = 0
    length: int | None = None
    """The samples that its segments divide; None until the recordings have told."""
    frequency_bands: Edges = ()
    """As shares of its rate."""
    made: Degrading | None = None
    """Set for a channel that is in no file."""

    def recipes(self) -> list[FeatureRecipe]:
        """Its features, in the order of their columns."""
        recipes = [self._recipe(statistic, statistic) for statistic in self.statistics]
        for number in range(1, self.segments + 1):
            segment = Segment(number=number, parts=self.segments, length=self.length or 0)
            recipes += [self._recipe(f"segment{number}_{s}", s, segment=segment) for s in SEGMENT_STATISTICS]
        for number, edges in enumerate(self.frequency_bands, 1):
            recipes.append(self._recipe(f"frequency_band{number}", "frequency_band", frequency_band=edges))
        return recipes

    def _recipe(self, ending: str, statistic: Statistic, **further: object) -> FeatureRecipe:
        shared = {
            "channel": self.name,
            "slice": self.slice,
            "rate": self.rate,
            "calibration": self.calibration,
        }
        own = {"feature": f"{self.name}_{ending}", "statistic": statistic}
        return FeatureRecipe.model_validate(shared | own | further)

    def divided(self, length: int) -> "Channel":
        """With segments that divide this `length`."""
        if self.segments and length < 2 * self.segments:
            raise InputError(
                f'segments: "{self.name}" has {length:,} samples in a cycle\'s slice, and {self.segments} '
                f"segments need {2 * self.segments}. Give its sensor at most `segments = {length // 2}`."
            )
        return replace(self, length=length) if self.segments else self


def channel_of(name: str, sensor: SensorPlan, data: DataPlan) -> Channel:
    """The channel `name`, by the keys of its `sensor` and, where that is silent, those of `data`."""
    rate, pace = sensor.rate or data.rate, sensor.rate / data.rate if sensor.rate and data.rate else 1.0
    stated = data.frequency_bands if sensor.frequency_bands is None else sensor.frequency_bands
    channel = Channel(
        name=name,
        statistics=tuple(dict.fromkeys(sensor.statistics or data.statistics)),
        calibration=sensor.calibration,
        rate=rate,
        pace=pace,
        slice=_scaled(data.slice, pace),
        idle=_scaled(data.idle, pace),
        segments=data.segments if sensor.segments is None else sensor.segments,
        frequency_bands=_shares(name, stated, rate, pace),
    )
    start, stop = channel.slice or (0, None)
    return channel if stop is None else channel.divided(stop - start)


def _scaled(span: Sequence[int] | None, pace: float) -> Slice | None:
    if span is None:
        return None
    return round(span[0] * pace), round(span[1] * pace) if len(span) == 2 else None


def _shares(name: str, stated: int | Edges, rate: float | None, pace: float) -> Edges:
    """A channel that is slower than the study gets the part of each frequency band that it can hear."""
    if isinstance(stated, int):
        return tuple((at / (2 * stated), (at + 1) / (2 * stated)) for at in range(stated))
    if rate is None and stated:
        raise InputError("frequency_bands: edges in Hz need data.rate. Add it, or give just their number.")
    shares = [(low / (rate or 1), high / (rate or 1)) for low, high in stated]
    for (low, high), (start, stop) in zip(stated, shares, strict=True):
        where = f'frequency_bands: {low:g} to {high:g} Hz, for "{name}" at {rate:g} samples a second,'
        if stop * min(pace, 1) > 0.5 + 1e-12:
            raise InputError(f"{where} reaches above half the rate. Lower it.")
        if stop - start < NARROWEST:
            raise InputError(f"{where} is narrower than {NARROWEST:.1%} of the rate. Widen it.")
    return tuple((start, min(stop, 0.5)) for start, stop in shares if start <= 0.5 - NARROWEST)
