"""What the design's healthy cycles lead a detector to expect of each channel, and how far off a run may lie.

A cycle's distance is that to the nearest healthy cycle, in the feature that differs most, measured in that
feature's healthy standard deviation. So a rig with several loads or speeds is judged against the one that it
is at. The limit comes from the design itself: each of its runs is held against all the others.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.features.recipe import FeatureRecipe
from ...core.monitor import Monitor
from ...data.cycles.cycles import Cycles
from ..link.survey import ChannelSeen, DetectorSeen
from .causes import Cause, likely_cause, moved, spread

MARGIN = 1.5
"""The limit is this many times the distance that `QUANTILE` of the design's runs stay within."""
QUANTILE = 0.95
_MOST_CYCLES = 1500
AT_REST = "at rest"
_FEWEST_UNITS = 3
_STEADY_REST = 0.1
"""Levels at rest count as one if they lie within this share of how far the channel moves in a cycle."""


@dataclass(frozen=True, eq=False)
class Healthy:
    """`values` has a row for each healthy cycle and a column for each of the `recipes`, of one channel.

    Cycles of one of the `groups` are not independent: they are of one run, or of one unit.
    """

    recipes: Sequence[FeatureRecipe]
    values: Floats
    groups: Ints
    runs: Ints

    @cached_property
    def limit(self) -> float:
        """The distance beyond which a run is not like the design's. Infinite if the design cannot say."""
        rows = _some(len(self.values))
        points, groups, runs = (
            self._placed(self.values, self.values)[rows],
            self.groups[rows],
            self.runs[rows],
        )
        if len(np.unique(groups)) < 2:
            return np.inf
        typical = [
            np.median(_nearest(points[runs == run], points[groups != groups[runs == run][0]]))
            for run in np.unique(runs)
        ]
        return max(MARGIN * float(np.quantile(typical, QUANTILE, method="higher")), 1e-3)

    def misfit(self, seen: Floats, expected: Floats) -> float:
        """The median distance of the cycles `seen` from those `expected`, as a share of the limit."""
        reference = self._placed(expected, expected)[_some(len(expected))]
        return float(np.median(_nearest(self._placed(seen, expected), reference))) / self.limit

    def _placed(self, values: Floats, expected: Floats) -> Floats:
        """A variance is taken as its root, so that a gain moves all features of a size alike."""
        squared = np.array([recipe.statistic == "variance" for recipe in self.recipes])
        own, reference = (np.where(squared, np.sqrt(np.abs(one)), one) for one in (values, expected))
        spread = np.maximum(reference.std(axis=0), 1e-4 * np.abs(reference).max(axis=0))
        return np.asarray(np.nan_to_num(own / np.maximum(spread, 1e-30), nan=1e30))


def _some(rows: int) -> Ints:
    return np.unique(np.linspace(0, rows - 1, _MOST_CYCLES).astype(np.int64))


def _nearest(points: Floats, reference: Floats) -> Floats:
    return np.array([np.abs(reference - point).max(axis=1).min() for point in points])


def compared_recipes(monitor: Monitor, channel: str) -> list[FeatureRecipe]:
    """What a survey tells of a `channel`: the `monitor`'s features of it, and its minimum and maximum."""
    own = [recipe for recipe in monitor.recipe or () if recipe.channel == channel]
    plain = {"segment": None, "frequency_band": None}
    ends = [own[0].model_copy(update=plain | {"statistic": kind, "feature": kind}) for kind in ("min", "max")]
    return own + [end for end in ends if not any(_alike(end, recipe) for recipe in own)]


def seen_values(
    monitor: Monitor, recipes: Sequence[FeatureRecipe], channel: ChannelSeen, detector: DetectorSeen
) -> list[float]:
    """The values of `recipes` in one surveyed cycle of a `channel` and the `monitor`'s `detector`."""
    own = dict(zip(monitor.recipe or (), detector.features.tolist(), strict=True))
    return [own.get(one, channel.least if one.statistic == "min" else channel.greatest) for one in recipes]


@dataclass(frozen=True, eq=False)
class Reference:
    """One `channel` of one `monitor`. `study` has the recipes of the features in the `design`'s cycles.

    `idle` is the part of a cycle in which the machine rests, if the device's cycles hold it.
    """

    monitor: Monitor
    channel: str
    study: Mapping[str, FeatureRecipe]
    design: Cycles
    idle: tuple[int, int] | None

    @cached_property
    def surveyed(self) -> list[FeatureRecipe]:
        """Those of `compared_recipes` that the design has too."""
        return [
            one for one in compared_recipes(self.monitor, self.channel) if self._column(one, self.channel)
        ]

    @cached_property
    def at_rest(self) -> FeatureRecipe | None:
        """The mean over the idle samples, if the design has it."""
        mean = self.surveyed[0].model_copy(
            update={"statistic": "mean", "segment": None, "frequency_band": None}
        )
        if self.idle is None or self.design.idle is None or not self._column(mean, self.channel):
            return None
        return mean.model_copy(update={"feature": AT_REST, "slice": self.idle})

    @property
    def rests_at_one_level(self) -> bool:
        """Whether `at_rest` shows the sensor's zero. An actuator may rest at any angle or pressure."""
        if self.at_rest is None or self.design.idle is None:
            return False
        own = {name: one for name, one in self.study.items() if one.channel == self.channel}
        healthy, mean = self.design.take(~self.design.fault), self._column(self.at_rest, self.channel) or ""
        rest = self.design.idle[~self.design.fault, self.design.features.index(mean)]
        moves = np.abs(healthy.columns([mean])[:, 0] - rest)
        moves += np.nan_to_num(spread(list(own.values()), healthy.columns(list(own)).astype(np.float64)))
        return bool(np.ptp(np.nanquantile(rest, [0.01, 0.99])) <= _STEADY_REST * np.nanmedian(moves))

    @property
    def recipes(self) -> list[FeatureRecipe]:
        """All that is compared, a column each."""
        return [*self.surveyed, *filter(None, [self.at_rest])]

    @cached_property
    def healthy(self) -> Healthy:
        """A new installation is a new unit, so units are held against each other where there are enough."""
        values = self._values(self.channel)
        assert values is not None
        rows = ~self.design.fault & ~np.isnan(values).any(axis=1)
        cycles = self.design.take(rows)
        runs = cycles.run_codes()
        units = runs if cycles.unit is None else np.unique(cycles.unit, return_inverse=True)[1]
        return Healthy(
            self.recipes, values[rows], units if len(np.unique(units)) >= _FEWEST_UNITS else runs, runs
        )

    def values(self, channel: ChannelSeen, detector: DetectorSeen, trim: float) -> list[float]:
        """A row like those of `healthy`, from a surveyed cycle of a device that has this `trim`."""
        row = seen_values(self.monitor, self.surveyed, channel, detector)
        if self.at_rest and self.idle:
            scale, mean = self.at_rest.calibration, channel.idle_sum / (self.idle[1] - self.idle[0])
            row.append(scale.gain * (mean - trim) + scale.offset)
        return row

    def cause(self, seen: Floats) -> Cause:
        """Why the rows `seen` do not fit `healthy`."""
        own, others = self.surveyed[0].calibration, {}
        for name, theirs in {one.channel: one.calibration for one in self.study.values()}.items():
            if name != self.channel and (values := self._values(name)) is not None:
                gain, values = own.gain / theirs.gain, values[~self.design.fault]
                if len(whole := values[~np.isnan(values).any(axis=1)]):
                    others[name] = moved(whole, self.recipes, gain, own.offset - gain * theirs.offset)
        healthy = self.healthy
        return likely_cause(
            self.recipes, seen, healthy.values, others, lambda values: healthy.misfit(seen, values)
        )

    def _values(self, channel: str) -> Floats | None:
        names = [self._column(recipe, channel) for recipe in self.recipes]
        if None in names:
            return None
        columns = [self.design.features.index(name or "") for name in names]
        values = self.design.values[:, columns].astype(np.float64)
        if self.at_rest and self.design.idle is not None:
            values[:, -1] = self.design.idle[:, columns[-1]]
        return values

    def _column(self, recipe: FeatureRecipe, channel: str) -> str | None:
        own = (name for name, one in self.study.items() if one.channel == channel and _alike(one, recipe))
        return next(own, None)


def _alike(one: FeatureRecipe, other: FeatureRecipe) -> bool:
    keys = ("statistic", "segment", "frequency_band")
    return all(getattr(one, key) == getattr(other, key) for key in keys)
