"""The least shift and swing of each signal that a distance notices, tried on its healthy cycles."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ..core.arrays import Singles
from ..core.models.tree import singles
from ..core.validation.noticeable import ALARMING, Noticeable
from ..data.cycles.snapshot import Snapshot
from .choice.design import Design
from .sets.tolerances import Statistics

MOST_CYCLES = 500
_OCTAVES, _HALVINGS = 24, 10
"""Sizes are sought within so many octaves of a guess, to about 3%."""


def noticeable_changes(snapshot: Snapshot, design: Design, in_service: Singles) -> tuple[Noticeable, ...]:
    """For each signal that the `design`'s distance reads, on the design cycles' values `in_service`."""
    catalog, distance = snapshot.catalog, design.model.distance
    if distance is None:
        return ()
    statistics, healthy = Statistics.of(catalog, snapshot.recipes), in_service[~snapshot.design.fault]
    healthy = healthy[:: -(-len(healthy) // MOST_CYCLES)]
    signals: dict[str, list[int]] = {}
    for column in distance.feature:
        signals.setdefault(_signal(snapshot, statistics, column), []).append(column)

    def notices(columns: list[int], offset: float, gain: float) -> bool:
        values = healthy.copy()
        for column in columns:
            values[:, column] = statistics.moved(healthy, column, offset, gain)
        return bool((design.model.scores(values) >= singles(design.threshold)).mean() >= ALARMING)

    def shifted(columns: list[int], size: float) -> bool:
        return notices(columns, size, 1) and notices(columns, -size, 1)

    def swung(columns: list[int], level: float, size: float) -> bool:
        return notices(columns, -size * level, 1 + size)

    found, spread = [], dict(zip(distance.feature, np.ldexp(distance.spread, distance.exponent), strict=True))
    for name, columns in signals.items():
        levels = [column for column in columns if statistics.is_level(column)]
        means = np.ma.masked_invalid(healthy[:, [at for at in columns if statistics.kinds[at] == "mean"]])
        level = float(means.mean()) if means.count() else 0.0
        swings = any(statistics.kinds[column] not in (None, "mean") for column in columns)
        found.append(
            Noticeable(
                signal=name,
                unit=_unit(snapshot, columns[0]),
                shift=_least(partial(shifted, columns), spread[levels[0]]) if levels else None,
                swing=_least(partial(swung, columns, level), 2.0**-14) if swings else None,
            )
        )
    return tuple(found)


def _least(noticed: Callable[[float], bool], guess: float) -> float | None:
    low, high = guess * 2.0**-_OCTAVES, guess * 2.0**_OCTAVES
    if not noticed(high):
        return None
    for _ in range(_HALVINGS):
        middle = float(np.sqrt(low * high))
        low, high = (low, middle) if noticed(middle) else (middle, high)
    return high


def _signal(snapshot: Snapshot, statistics: Statistics, column: int) -> str:
    """A ready table's columns go together as far as their names say that they are of one signal."""
    feature, signal = snapshot.catalog.features[column], statistics.signals[column]
    if snapshot.recipes:
        return snapshot.recipes[feature].channel
    return (
        str(signal[1] or snapshot.catalog.sensors[signal[0]].name) if isinstance(signal, tuple) else feature
    )


def _unit(snapshot: Snapshot, column: int) -> str:
    """The files' unit is that of the values before any calibration."""
    feature = snapshot.catalog.features[column]
    if recipe := snapshot.recipes.get(feature):
        return snapshot.units.get(recipe.channel, "") if recipe.calibration.gain == 1 else ""
    return snapshot.units.get(feature, "")
