"""Signs of a bad channel: gaps, no movement, or samples stuck at the end of its range."""

import numpy as np

from ...core.arrays import Floats
from ...core.workspace.records import Record
from .extraction import HEALTH
from .gathering import Gathered

_HELD_SAMPLES = 3
_HELD_SHARE = 0.01


class ChannelHealth(Record):
    """Of a channel within the slice, or a ready table's column. `gaps` to `saturated` count cycles."""

    sensor: str
    name: str
    samples: tuple[int, int] | None
    """The fewest and the most in a cycle; null for a ready table."""
    low: float | None
    high: float | None
    """As recorded, before calibration; null if there is no value at all."""
    gaps: int
    flat: int
    saturated: int
    """Cycles that are not flat, but stay at the lowest or highest value of the whole study."""
    filled: int = 0
    """The samples, in all cycles, that resampling made up where none had been measured within a step."""


def _extremes(low: Floats, high: Floats) -> tuple[float | None, float | None]:
    return (None, None) if np.isnan(low).all() else (float(np.nanmin(low)), float(np.nanmax(high)))


def _of_channel(sensor: str, name: str, health: Floats) -> ChannelHealth:
    noted = dict(zip(HEALTH, health.T, strict=True))
    low, high = _extremes(noted["low"], noted["high"])
    flat = noted["low"] == noted["high"]
    held = np.maximum(_HELD_SAMPLES, _HELD_SHARE * noted["samples"])
    at_bottom = (noted["low"] == low) & (noted["at_low"] >= held)
    at_top = (noted["high"] == high) & (noted["at_high"] >= held)
    return ChannelHealth(
        sensor=sensor,
        name=name,
        samples=(int(noted["samples"].min()), int(noted["samples"].max())),
        low=low,
        high=high,
        gaps=int(((noted["gaps"] > 0) | (noted["samples"] == 0)).sum()),
        flat=int(flat.sum()),
        saturated=int(((at_bottom | at_top) & ~flat).sum()),
        filled=int(noted["filled"].sum()),
    )


def _of_column(sensor: str, name: str, values: Floats) -> ChannelHealth:
    (low, high), gaps = _extremes(values, values), int(np.isnan(values).sum())
    flat = len(values) - gaps if low == high else 0
    return ChannelHealth(
        sensor=sensor, name=name, samples=None, low=low, high=high, gaps=gaps, flat=flat, saturated=0
    )


def channel_health(gathered: Gathered) -> list[ChannelHealth]:
    owner = {feature: sensor for sensor, features in gathered.sensor_features.items() for feature in features}
    if channels := gathered.reading.channels:
        return [
            _of_channel(owner[channel.recipes()[0].feature], channel.name, gathered.health[:, index])
            for index, channel in enumerate(channels)
        ]
    return [
        _of_column(owner[name], name, column.astype(np.float64))
        for name, column in zip(gathered.reading.features, gathered.values.T, strict=True)
    ]
