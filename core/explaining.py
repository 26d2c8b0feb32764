"""Why a cycle alarmed: the features that lifted its score most, each beside its healthy values."""

import math

import numpy as np

from .arrays import Singles
from .models.detector import MOST_NAMED
from .monitor import Monitor
from .workspace.records import Record

_USUAL = (2.5, 97.5)
_MINOR = 0.1
"""A feature is not named if it lifts the score by less than this share of what the first one does."""


class Departure(Record):
    """One feature of a cycle that alarmed. In calibrated units, after any compensation."""

    feature: str
    words: str
    """Its plain name."""
    value: float | None
    """Null if it is missing."""
    low: float | None
    high: float | None
    """The range of 95% of the design's healthy cycles; null if none of them has the feature."""
    deviations: float | None
    """By how many of their standard deviations it lies above their mean; null if they do not vary."""

    def __str__(self) -> str:
        if self.value is None:
            return f"{self.words} is missing"
        text = f"{self.words} is {self.value:.4g}"
        if self.low is not None:
            text += f", where healthy is mostly {self.low:.4g} to {self.high:.4g}"
        if self.deviations is not None:
            side = "high" if self.deviations > 0 else "low"
            text += f" ({abs(self.deviations):.1f} standard deviations {side})"
        return text


def departures(monitor: Monitor, healthy: Singles, values: Singles) -> list[tuple[Departure, ...]]:
    """For each row of `values`, the weightiest first. Both tables have the `monitor`'s features."""
    model = monitor.model
    credits, inputs = model.credits(values), model.inputs(values).tolist()
    usual = [_usual(column) for column in model.inputs(healthy).T]
    words = [one.in_words() for one in monitor.recipe] if monitor.recipe else list(monitor.features)
    for column in {column for effect in monitor.compensation for column in effect.feature}:
        words[column] = f"compensated {words[column]}"

    def departure(row: int, column: int) -> Departure:
        value, (low, high, mean, spread) = inputs[row][column], usual[column]
        numbers = {"value": value, "low": low, "high": high, "deviations": (value - mean) / spread}
        known = {name: number if math.isfinite(number) else None for name, number in numbers.items()}
        return Departure(feature=monitor.features[column], words=words[column], **known)

    first = np.argsort(-credits, axis=1, kind="stable")[:, :MOST_NAMED].tolist()
    return [
        tuple(departure(row, at) for at in own if credits[row, at] > _MINOR * max(credits[row, own[0]], 0))
        for row, own in enumerate(first)
    ]


def _usual(column: Singles) -> tuple[float, float, float, float]:
    """Its low and high ends, mean and standard deviation; NaN for what it has not."""
    if not len(present := column[~np.isnan(column)].astype(np.float64)):
        return math.nan, math.nan, math.nan, math.nan
    low, high = np.percentile(present, _USUAL).tolist()
    return low, high, float(present.mean()), float(present.std()) or math.nan
