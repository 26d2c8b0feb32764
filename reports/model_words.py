"""A monitor's model as a reader follows it.

Its features go by their plain names, each with its part in the alarms. Of a tree, only the splits that bear
on the alarm are kept.
"""

from dataclasses import dataclass
from math import inf
from typing import NamedTuple

import numpy as np

from ..core.arrays import Singles
from ..core.features.recipe import FeatureRecipe
from ..core.models.detector import Detector
from ..core.models.model import Model
from ..core.models.tree import FLOAT32_MAX, LEAF, Tree, singles
from ..core.monitor import Monitor
from ..data.study.catalog import Catalog


class Driver(NamedTuple):
    """One feature's part in the alarms."""

    feature: int
    share: float
    """Of what lifts the score of alarmed cycles above that of the others. The shares add up to 1."""
    alarmed: float
    """Its median in the cycles that alarm; NaN if it is missing in all of them."""
    quiet: float
    """Its median in the others."""


def alarm_drivers(model: Model, threshold: float, values: Singles) -> list[Driver]:
    """The features that drive the `model`'s alarms at `threshold` on these `values`, the strongest first.

    There are none unless some cycles alarm and some do not.
    """
    alarm = model.scores(values) >= singles(threshold)
    if alarm.all() or not alarm.any():
        return []
    weight = np.where(alarm, 1 / alarm.sum(), -1 / (~alarm).sum())
    lift, values = np.maximum(weight @ model.credits(values), 0), model.inputs(values)
    return [
        Driver(at, float(lift[at] / lift.sum()), _median(values[alarm, at]), _median(values[~alarm, at]))
        for at in np.argsort(-lift, kind="stable").tolist()
        if lift[at] > 0
    ]


def _median(values: Singles) -> float:
    present = values[~np.isnan(values)]
    return float(np.median(present)) if len(present) else np.nan


@dataclass(frozen=True)
class PlainFeature:
    label: str
    sensor: str
    share: float
    """Of what lifts the score of alarmed cycles above that of the others."""
    higher: bool
    """Whether its median is higher in the cycles that alarm."""
    recipe: FeatureRecipe | None


def plain_features(monitor: Monitor, catalog: Catalog, values: Singles) -> list[PlainFeature]:
    """One for each of the monitor's features, which are the columns of `values`."""
    owner = {feature: sensor.name for sensor in catalog.sensors for feature in sensor.features}
    drivers = {one.feature: one for one in alarm_drivers(monitor.model, monitor.threshold, values)}
    features = []
    for column, name in enumerate(monitor.features):
        recipe, driver = monitor.recipe[column] if monitor.recipe else None, drivers.get(column)
        share, higher = (driver.share, driver.alarmed > driver.quiet) if driver else (0.0, False)
        label = _label(name, owner[name], recipe)
        if any(column in effect.feature for effect in monitor.compensation):
            label = f"compensated {label}"
        features.append(PlainFeature(label, owner[name], share, higher, recipe))
    return features


def sensor_shares(features: list[PlainFeature]) -> list[tuple[str, float]]:
    """The weightiest first."""
    shares = dict.fromkeys((one.sensor for one in features), 0.0)
    for one in features:
        shares[one.sensor] += one.share
    return sorted(shares.items(), key=lambda pair: -pair[1])


def _label(feature: str, sensor: str, recipe: FeatureRecipe | None) -> str:
    """`PG1 mean` for `PG1_mean`; `PG1: p_avg` where the feature's name does not give its sensor."""
    if recipe:
        return recipe.in_words() if recipe.channel.startswith(sensor) else f"{sensor}: {recipe.in_words()}"
    if feature.startswith(f"{sensor}_"):
        return f"{sensor} {feature.removeprefix(f'{sensor}_')}"
    return feature if feature == sensor else f"{sensor}: {feature}"


@dataclass(frozen=True)
class Span:
    """The values of one feature that lead somewhere: above `low`, at most `high`, and perhaps none at all."""

    low: float = -inf
    high: float = inf
    missing: bool = True

    def in_words(self, recorded: Singles) -> str:
        """`recorded`: the feature's values. If none is missing, that case would only distract."""
        low, high = (_rounded(limit, recorded) for limit in (self.low, self.high))
        if self.low >= min(self.high, FLOAT32_MAX):
            return "missing"
        if self.high >= FLOAT32_MAX:
            words = "present" if self.low == -inf else f"above {low}"
        else:
            words = f"at most {high}" if self.low == -inf else f"between {low} and {high}"
        return f"{words} or missing" if self.missing and np.isnan(recorded).any() else words


def _rounded(limit: float, recorded: Singles) -> str:
    """To six digits, or as many more as leave every recorded value on its side."""
    exact = recorded.astype(np.float64)
    texts = (f"{limit:.{digits}g}" for digits in range(6, 18))
    return next(text for text in texts if np.array_equal(exact <= float(text), exact <= limit))


@dataclass(frozen=True)
class AlarmCase:
    """A branch of the tree in which every cycle alarms."""

    conditions: tuple[str, ...]
    cycles: int
    """How many design cycles it takes."""


@dataclass(frozen=True, eq=False)
class PlainTree:
    tree: Tree
    """A leaf scores 1 if it alarms, and else 0."""
    labels: list[str]
    values: Singles
    """A row per recorded cycle, and a column per feature."""

    @classmethod
    def of(cls, detector: Detector, labels: list[str], values: Singles) -> "PlainTree | None":
        """None for a distance, and for a forest, which no one can follow."""
        tree = detector.model.alarm_tree(detector.threshold)
        return None if tree is None else cls(tree, labels, detector.model.inputs(values))

    def sides(self, node: int, span: Span) -> list[tuple[int, Span]]:
        """The children of a split, and the part of `span` that goes to each."""
        cut, left = self.tree.threshold[node], self.tree.missing_left[node]
        return [
            (self.tree.left[node], Span(span.low, min(span.high, cut), span.missing and left)),
            (self.tree.right[node], Span(max(span.low, cut), span.high, span.missing and not left)),
        ]

    def alarm_cases(self) -> list[AlarmCase]:
        """Every way to an alarm, the most common first."""
        tree, cases = self.tree, []
        pending: list[tuple[int, dict[int, Span]]] = [(0, {})]
        while pending:
            node, spans = pending.pop()
            if (feature := tree.feature[node]) != LEAF:
                sides = self.sides(node, spans.get(feature, Span()))
                pending += [(child, spans | {feature: span}) for child, span in sides]
            elif tree.score[node]:
                words = (f"{self.labels[f]} is {s.in_words(self.values[:, f])}" for f, s in spans.items())
                cases.append(AlarmCase(tuple(words), tree.cycles[node]))
        return sorted(cases, key=lambda case: -case.cycles)
