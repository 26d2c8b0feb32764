"""A monitor's tree as a reader follows it: only the splits that bear on the alarm, with sensors named."""

from dataclasses import dataclass
from math import inf

from ..core.detector import Detector
from ..core.tree import LEAF
from ..data.catalog import Catalog

Ranges = dict[int, tuple[float, float]]
"""By feature: above the first number, and at most the second."""


@dataclass(frozen=True)
class Outcome:
    """A branch of the tree in which every cycle gets the same answer."""

    alarm: bool
    cycles: int
    conditions: tuple[str, ...]


def feature_labels(detector: Detector, catalog: Catalog) -> list[str]:
    """`PG1 mean` for the feature `PG1_mean`; `PG1: p_avg` where its name does not give the sensor."""
    owner = {feature: sensor.name for sensor in catalog.sensors for feature in sensor.features}
    labels = []
    for feature in detector.features:
        sensor = owner[feature]
        if feature.startswith(f"{sensor}_"):
            labels.append(f"{sensor} {feature.removeprefix(f'{sensor}_')}")
        else:
            labels.append(feature if feature == sensor else f"{sensor}: {feature}")
    return labels


def settled_answers(detector: Detector) -> list[bool | None]:
    """For each node, the alarm that all leaves below it give; None where they differ."""
    tree = detector.tree
    answers: list[bool | None] = [score >= detector.threshold for score in tree.score]
    for node in reversed(range(len(answers))):
        if tree.feature[node] != LEAF:
            left, right = answers[tree.left[node]], answers[tree.right[node]]
            answers[node] = left if left == right else None
    return answers


def outcomes(detector: Detector, catalog: Catalog) -> list[Outcome]:
    """Those that most design cycles reach come first."""
    tree, answers, labels = detector.tree, settled_answers(detector), feature_labels(detector, catalog)
    found = []
    pending: list[tuple[int, Ranges, frozenset[int]]] = [(0, {}, frozenset())]
    while pending:
        node, ranges, present = pending.pop()
        if (alarm := answers[node]) is not None:
            conditions = (_condition(labels[f], *span, f not in present) for f, span in ranges.items())
            found.append(Outcome(alarm, tree.cycles[node], tuple(conditions)))
            continue
        feature, cut = tree.feature[node], tree.threshold[node]
        low, high = ranges.get(feature, (-inf, inf))
        sides = ((tree.left, (low, min(high, cut)), True), (tree.right, (max(low, cut), high), False))
        for children, span, is_left in sides:
            needed = present if tree.missing_left[node] == is_left else present | {feature}
            pending.append((children[node], ranges | {feature: span}, needed))
    return sorted(found, key=lambda outcome: -outcome.cycles)


def reading(value: float) -> str:
    return f"{value:.6g}"


def _condition(label: str, low: float, high: float, takes_missing: bool) -> str:
    if low == -inf:
        return f"{label} is at most {reading(high)}"
    if high == inf:
        return f"{label} is above {reading(low)}"
    return f"{label} is between {reading(low)} and {reading(high)}"
