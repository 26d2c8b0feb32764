"""How features move when a sensor reads `gain * x + offset` in place of x."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self, get_args

import numpy as np

from ...core.arrays import Floats, Singles
from ...core.features.kinds import KINDS, Shift, as_reading
from ...core.features.recipe import FeatureRecipe, Statistic
from ...core.models.tree import FLOAT32_MAX, singles
from ...data.study.catalog import Catalog, Sensor, Tolerance

_SPELLINGS = {spelling: name for name in get_args(Statistic) for spelling in (name, *KINDS[name].spellings)}
_ENDING = re.compile(rf"(?:(.*?)[_.\- ])??({'|'.join(_SPELLINGS)})", re.IGNORECASE | re.DOTALL)


@dataclass(frozen=True)
class Statistics:
    """What each of a catalog's columns measures."""

    kinds: tuple[str | None, ...]
    """The statistic, or None where a ready table's column name does not tell."""
    signals: tuple[object, ...]
    """Equal for columns that were computed from the same samples."""
    guessed: bool
    """Whether all this was read from column names, as a ready table has no recipe."""

    @classmethod
    def of(cls, catalog: Catalog, recipes: Mapping[str, FeatureRecipe]) -> Self:
        if recipes:
            steps = [recipes[feature] for feature in catalog.features]
            signals = tuple((step.channel, step.bounds) for step in steps)
            return cls(tuple(step.statistic for step in steps), signals, False)
        matches = [_ENDING.fullmatch(feature) for feature in catalog.features]
        return cls(
            kinds=tuple(match and _SPELLINGS.get(match[2].lower()) for match in matches),
            signals=tuple(
                match and (owner, match[1]) for owner, match in zip(catalog.owners(), matches, strict=True)
            ),
            guessed=True,
        )

    def is_level(self, column: int) -> bool:
        """Whether an offset moves it. An unknown column is taken for a reading, which it does move."""
        return (kind := self.kinds[column]) is None or KINDS[kind].is_level

    def _siblings(self, column: int) -> dict[str, int]:
        """By kind, the first column that was computed from the same samples."""
        columns = reversed(list(enumerate(zip(self.kinds, self.signals, strict=True))))
        return {kind: at for at, (kind, signal) in columns if kind and signal == self.signals[column]}

    def can_move(self, column: int) -> bool:
        """Whether the table holds all that it takes to say how the column moves."""
        kind = self.kinds[column]
        return kind is None or set(KINDS[kind].moves_with) <= self._siblings(column).keys()

    def moved(self, values: Singles, column: int, offset: Floats | float, gain: Floats | float) -> Singles:
        """The column as a sensor with this offset and this gain (1 is exact) would have given it."""
        recorded = {kind: values[:, at].astype(np.float64) for kind, at in self._siblings(column).items()}
        move = as_reading if (kind := self.kinds[column]) is None else KINDS[kind].moved
        moved = move(values[:, column].astype(np.float64), Shift(gain, offset, recorded))
        return singles(np.clip(moved, -FLOAT32_MAX, FLOAT32_MAX))


def stated_tolerance(sensor: Sensor) -> Tolerance | None:
    """No part is exact, so a tolerance of nothing counts as none stated."""
    return (
        sensor.tolerance if sensor.tolerance and (sensor.tolerance.offset or sensor.tolerance.gain) else None
    )


def disturbed(values: Singles, catalog: Catalog, statistics: Statistics, seed: int) -> Singles:
    """Each cycle as if another part, anywhere within tolerance, had recorded it.

    The draw is per cycle. One per run would stamp each run with a level of its own, and with few runs
    a tree would learn the stamps.
    """
    result = values.copy()
    for index, sensor in enumerate(catalog.sensors):
        if tolerance := stated_tolerance(sensor):
            offset, gain = np.random.default_rng([seed, index]).uniform(-1, 1, (len(values), 2)).T
            for column in catalog.columns(1 << index):
                result[:, column] = statistics.moved(
                    values, column, offset * tolerance.offset, 1 + gain * tolerance.gain
                )
    return result
