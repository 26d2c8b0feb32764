"""How features move when a sensor reads `gain * x + offset` in place of x."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Self, get_args

import numpy as np

from ...core.arrays import Floats, Ints, Singles
from ...core.features.chain import Conversion
from ...core.features.kinds import KINDS, Shift, as_reading
from ...core.features.recipe import FeatureRecipe, Statistic
from ...core.models.tree import FLOAT32_MAX, singles
from ...data.cycles.dataset import Dataset
from ...data.study.catalog import Catalog, Sensor, Tolerance

Shares = tuple[Floats | float, ...]
"""Of the worst error of offset, and of the worst of gain, each from -1 to 1."""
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
        moved = np.where(np.isnan(moved), values[:, column], moved)  # a monitor may not record its siblings
        return singles(np.clip(moved, -FLOAT32_MAX, FLOAT32_MAX))


def stated_tolerance(sensor: Sensor) -> Tolerance | None:
    """No part is exact, so a tolerance of nothing counts as none stated."""
    return (
        sensor.tolerance if sensor.tolerance and (sensor.tolerance.offset or sensor.tolerance.gain) else None
    )


@dataclass(frozen=True)
class Tolerances:
    """How far the sensors of a `catalog`, and the converters that read them, may misread."""

    catalog: Catalog
    statistics: Statistics
    converters: tuple[Conversion | None, ...]
    """For each column, where one is known or assumed."""

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        catalog, recipes, known = dataset.catalog, dataset.recipes, dataset.chain.converters
        converters = (known.get(recipes[name].channel) if recipes else None for name in catalog.features)
        return cls(catalog, Statistics.of(catalog, recipes), tuple(converters))

    def can_err(self, sensor: int) -> bool:
        converters = (self.converters[column] for column in self.catalog.columns(1 << sensor))
        return bool(stated_tolerance(self.catalog.sensors[sensor])) or any(
            one and one.reference for one in converters
        )

    def misread(self, values: Singles, errors: Mapping[int, Shares]) -> Singles:
        """The `values` with these `errors`, by sensor. Features move as they would with the samples."""
        result = values.copy()
        for sensor, (of_offset, of_gain) in errors.items():
            tolerance = self.catalog.sensors[sensor].tolerance or Tolerance()
            for column in self.catalog.columns(1 << sensor):
                gain, offset = (self.converters[column] or Conversion()).misread(of_gain, tolerance.gain)
                offset = offset + of_offset * tolerance.offset
                result[:, column] = self.statistics.moved(values, column, offset, gain)
        return result

    def by_cycle(self, values: Singles, seed: int) -> Singles:
        """For training: each cycle as if another part and board, anywhere within tolerance, had read it.

        One draw for a run would stamp it with a level of its own, and with few runs a tree would learn the
        stamps.
        """
        return self._drawn(values, [seed], lambda rng: rng.uniform(-1, 1, (len(values), 2)).T)

    def by_run(self, values: Singles, run: Ints, seed: int) -> Singles:
        """For the forecast: a device keeps its errors, so no vote averages them out."""
        spread = np.linspace(-1, 1, 2 * run.max() + 3)[1::2]
        return self._drawn(values, [seed, 1], lambda rng: rng.permuted([spread, spread], axis=1)[:, run])

    def _drawn(
        self, values: Singles, seed: list[int], draw: Callable[[np.random.Generator], Floats]
    ) -> Singles:
        sensors = filter(self.can_err, range(len(self.catalog.sensors)))
        errors = {sensor: tuple(draw(np.random.default_rng([*seed, sensor]))) for sensor in sensors}
        return self.misread(values, errors) if errors else values
