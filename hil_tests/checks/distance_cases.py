"""Generated cases for a distance, as it reads them: after any compensation.

Its sums are cut to a few digits, which would hide a weight that is slightly off on most cycles. So cases are
searched for in which every sum lies at the edge of a rounding.
"""

from collections.abc import Iterator

import numpy as np

from ...core.arrays import Floats, Singles
from ...core.models.distance import MOST_DEVIATION, MOST_STEPS, PART_BITS, Distance
from ...core.models.tree import singles

_EDGE_CASES, _FAR_CASES, _DIRECTIONS, _HALVINGS = 48, 8, 256, 24
_NEARBY = np.arange(-256, 256)
_INSIDE = 1 / 64
"""A value lies this near one end of its step or the other, so that a wrong rounding or effect shows."""
_BEYOND = {"16 bits": 2.0**16, "32 bits": 2.0**32}
"""Steps that would wrap round to the centre, if they were not held at their limit."""


def distance_cases(
    distance: Distance, threshold: float, names: tuple[str, ...], extremes: dict[str, int]
) -> Iterator[tuple[Singles, str]]:
    """Rows over the features of these `names`, with their purposes. `extremes` are the bits of odd floats.

    The first rows are those that are most sensitive to every feature.
    """
    rng, size = np.random.default_rng(0), len(distance.feature)

    def rows(deviations: Floats) -> Singles:
        steps, table = deviations + distance.centre, np.zeros((len(deviations), len(names)), np.float32)
        steps += np.sign(steps) * np.where(steps % 2, _INSIDE, 1 - _INSIDE)
        table[:, distance.feature] = singles(np.ldexp(steps, distance.exponent))
        return table

    usual = _on_edges(distance, rng)
    yield from ((row, "sums at the edge of a rounding") for row in rows(usual))
    yield rows(np.zeros((1, size)))[0], "the centre"
    low, high = np.zeros((_DIRECTIONS, size)), np.resize(usual, (_DIRECTIONS, size))
    high = (high + rng.normal(size=high.shape)) * 1000
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        alarms = (distance.scores(rows(middle.round())) >= threshold)[:, None]
        low, high = np.where(alarms, low, middle), np.where(alarms, middle, high)
    below, above = rows(low.round()), rows(high.round())
    yield below[distance.scores(below).argmax()], "just below the threshold"
    yield above[distance.scores(above).argmin()], "on the threshold"
    worst = np.sign(distance.matrix()[np.argsort(-np.abs(distance.matrix()).sum(axis=1))[:_FAR_CASES]])
    for reach in (MOST_DEVIATION // 8, MOST_DEVIATION, -MOST_STEPS):
        yield from ((row, "all far out, for the largest sums") for row in rows(worst * reach))
    wrapping = np.ceil(2.0 ** (16 + distance.shift) / (distance.weights[-1] or 1))
    yield rows(np.eye(1, size, size - 1) * wrapping)[0], "a part whose square is beyond 32 bits"
    first_gap = np.argmax(distance.gaps)
    for at, column in enumerate(distance.feature):
        alone, sign = np.eye(1, size, at), (-1) ** at
        yield rows(alone * sign * 5 * distance.spread[at])[0], f"{names[column]} alone, 5 sd out"
        for bits, steps in _BEYOND.items():
            for side in (sign, -sign)[: 1 if at else 2]:
                yield rows(alone * side * steps)[0], f"{names[column]} alone, beyond {bits} of steps"
        for purpose, odd in list(extremes.items())[: None if at in (0, first_gap) else 1]:
            row = rows(0 * alone)[0]
            row.view(np.uint32)[column] = odd
            yield row, f"{names[column]} is {purpose}"


def _on_edges(distance: Distance, rng: np.random.Generator) -> Floats:
    """Deviations of about twice the usual. One after another, each is set to put its row's sum on an edge."""
    matrix, unit = distance.matrix(), 2.0**distance.shift
    deviations = np.zeros((_EDGE_CASES, len(matrix)))
    for at, row in enumerate(matrix):
        so_far = deviations @ row
        wanted = rng.normal(0, 2 * 2**PART_BITS * unit, _EDGE_CASES)
        nearby = np.rint((wanted - so_far) / (row[at] or 1))[:, None] + _NEARBY
        beyond_edge = np.abs(so_far[:, None] + nearby * row[at]) % unit
        best = (beyond_edge * rng.choice([-1, 1], (_EDGE_CASES, 1))).argmin(axis=1)
        deviations[:, at] = nearby[np.arange(_EDGE_CASES), best]
    return deviations
