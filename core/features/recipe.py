"""How a feature is computed from a cycle's samples, on the host and on a device."""

from typing import TYPE_CHECKING, Annotated, Literal, Self

from pydantic import Field, model_validator

from ..workspace.records import Record
from .kinds import KINDS

if TYPE_CHECKING:
    KindName = str
    Statistic = str
else:
    KindName = Literal[*KINDS]
    Statistic = Literal[*(name for name, kind in KINDS.items() if not kind.keeps.filtered)]

Slice = tuple[int, int | None]
"""Start (from 0) and stop (excluded; None for the end)."""

THESIS_STATISTICS: tuple[Statistic, ...] = ("mean", "variance", "std", "skewness", "kurtosis", "min", "max")
SEGMENT_STATISTICS: tuple[Statistic, ...] = ("mean", "std")


class Calibration(Record):
    """value = gain * sample + offset."""

    gain: float = 1.0
    offset: float = 0.0


class Segment(Record):
    """One of the equal parts of a slice.

    A device cannot know a cycle's length in advance, so the bounds are fixed. The last segment takes all that
    a longer cycle adds. In a shorter cycle a segment uses the samples that it gets, and has no features if
    it gets none.
    """

    number: Annotated[int, Field(ge=1)]
    parts: int
    length: Annotated[int, Field(ge=0)]
    """The samples that are divided into `parts`."""

    @model_validator(mode="after")
    def _is_one_of_the_parts(self) -> Self:
        if self.number > self.parts:
            raise ValueError("number must not exceed parts")
        return self

    @property
    def bounds(self) -> Slice:
        """Counted from the start of the slice."""
        start, stop = (edge * self.length // self.parts for edge in (self.number - 1, self.number))
        return start, stop if self.number < self.parts else None


class FeatureRecipe(Record):
    """One feature of one channel."""

    feature: str
    channel: str
    statistic: KindName
    slice: Slice | None = None
    """The samples of the cycle that count: start (from 0) and stop (excluded; null for the end)."""
    rate: float | None = None
    """Samples per second."""
    calibration: Calibration = Calibration()
    segment: Segment | None = None
    """The part of the slice that counts; null for all of it."""
    frequency_band: tuple[float, float] | None = None
    """Its edges as shares of the rate, from 0 to 0.5."""

    @model_validator(mode="after")
    def _suits_its_kind(self) -> Self:
        if KINDS[self.statistic].keeps.filtered != (self.frequency_band is not None):
            raise ValueError("frequency_band goes with the statistic of that name, and with no other")
        if self.frequency_band and not 0 <= self.frequency_band[0] < self.frequency_band[1] <= 0.5:
            raise ValueError("frequency_band must rise, from 0 to at most 0.5")
        return self

    @property
    def bounds(self) -> Slice:
        """The samples of the cycle that it is computed from."""
        start, stop = self.slice or (0, None)
        first, last = self.segment.bounds if self.segment else (0, None)
        ends = [end for end in (stop, None if last is None else start + last) if end is not None]
        return start + first, min(ends, default=None)

    def in_words(self) -> str:
        """As in "PG1 mean in segment 3 of 8" and "a2 RMS from 10 to 50 Hz"."""
        words = f"{self.channel} {KINDS[self.statistic].words}"
        if self.frequency_band:
            low, high = (edge * (self.rate or 1) for edge in self.frequency_band)
            words += f" from {low:.5g} to {high:.5g} {'Hz' if self.rate else 'of the sample rate'}"
        return f"{words} in segment {self.segment.number} of {self.segment.parts}" if self.segment else words
