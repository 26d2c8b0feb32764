"""The ROC convex hull with cost (Meekins 2018): a hull for each price, and the sets that hold it up.

Points are whole counts, so that no comparison rounds.
"""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from fractions import Fraction
from itertools import groupby, pairwise
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Bools, Ints
from .frontier import Frontier

Score = TypeVar("Score", np.float32, np.float64)
Point = tuple[int, int]
"""False positives and true positives."""
Slope = Fraction | None
"""Rise in TPR over rise in FPR; None is vertical."""


def roc_points(scores: NDArray[Score], fault: Bools) -> tuple[NDArray[Score], Ints, Ints]:
    """Each distinct score, highest first, with the TP and FP counts of `score >= threshold`."""
    thresholds, group = np.unique(scores, return_inverse=True)
    tp, fp = (np.bincount(group[rows], minlength=len(thresholds))[::-1].cumsum() for rows in (fault, ~fault))
    return thresholds[::-1], tp, fp


def upper_hull(fp: Ints, tp: Ints, negatives: int, positives: int) -> Ints:
    """Indices of the hull's vertices, left to right.

    The corners are left out, as are points along an edge. Of equal points, the first is named.
    """
    order = np.lexsort((-tp, fp))
    chain = [(0, 0, -1)]
    points = zip(fp[order].tolist(), tp[order].tolist(), order.tolist(), strict=True)
    for x, y, index in [*points, (negatives, positives, -1)]:
        if index >= 0 and (y <= chain[-1][1] or x == negatives):
            continue
        while len(chain) > 1:
            (x0, y0, _), (x1, y1, _) = chain[-2:]
            if (x1 - x0) * (y - y0) < (y1 - y0) * (x - x0):
                break
            chain.pop()
        chain.append((x, y, index))
    return np.array([index for _, _, index in chain[1:-1]], np.int64)


def edge_slopes(vertices: list[Point], negatives: int, positives: int) -> list[Slope]:
    """The slopes of the hull's edges, corner to corner. Vertex i wins for S between slopes i+1 and i."""
    return [
        Fraction((y1 - y0) * negatives, (x1 - x0) * positives) if x1 > x0 else None
        for (x0, y0), (x1, y1) in pairwise([(0, 0), *vertices, (negatives, positives)])
    ]


@dataclass(frozen=True)
class Vertex:
    fp: int
    tp: int
    rows: tuple[int, ...]
    """The frontier's rows at this point: the cheapest candidates that reach it."""
    slope_low: Slope
    slope_high: Slope


@dataclass(frozen=True)
class BudgetHull:
    """The hull of everything that costs `cost` or less. It stands until the next one's cost."""

    cost: int
    vertices: tuple[Vertex, ...]


@dataclass(frozen=True)
class Reign:
    """At the hull of `budget`, a set wins for every slope S from `slope_low` to `slope_high`."""

    budget: int
    slope_low: Slope
    slope_high: Slope


@dataclass(frozen=True)
class Selected:
    mask: int
    cost: int
    beta: int
    rocch: bool
    """Whether it is on the hull of all sets, which ignores cost."""
    rows: tuple[int, ...] = ()
    """The frontier's rows for the vertices that it adds at its own price."""
    reigns: tuple[Reign, ...] = ()
    ties: tuple[int, ...] = ()
    """Other sets of the same price that share one of those vertices."""


def budget_hulls(frontier: Frontier) -> list[BudgetHull]:
    """The hull at each price where it changes, cheapest first."""
    rows_at: dict[Point, list[int]] = defaultdict(list)
    for row, point in enumerate(zip(frontier.fp.tolist(), frontier.tp.tolist(), strict=True)):
        rows_at[point].append(row)
    hulls = []
    standing = np.empty(0, np.int64)
    for cost, arrivals in groupby(range(len(frontier)), key=frontier.cost.tolist().__getitem__):
        rows = np.concatenate([standing, list(arrivals)])
        rows = rows[upper_hull(frontier.fp[rows], frontier.tp[rows], frontier.negatives, frontier.positives)]
        if np.array_equal(rows, standing):
            continue
        standing = rows
        points = list(zip(frontier.fp[rows].tolist(), frontier.tp[rows].tolist(), strict=True))
        slopes = edge_slopes(points, frontier.negatives, frontier.positives)
        vertices = (Vertex(*p, tuple(rows_at[p]), slopes[i + 1], slopes[i]) for i, p in enumerate(points))
        hulls.append(BudgetHull(cost, tuple(vertices)))
    return hulls


def rocchc(
    frontier: Frontier,
    costs: Ints | None = None,
    cheapest: int | None = None,
    points_of: Callable[[int], Collection[Point]] | None = None,
) -> list[Selected]:
    """The sets that, at their own price, hold a hull vertex that nothing cheaper holds.

    The frontier alone decides which those are. The other arguments say what it has forgotten:
    `costs`, the distinct prices of all candidates in order, since beta counts a hull for each;
    `cheapest`, the set to keep if none at the lowest price beats chance; and `points_of`, a set's
    whole curve, so that beta also counts the vertices it shares with cheaper sets.
    """
    hulls = budget_hulls(frontier)
    masks = frontier.mask.tolist()
    prices = np.unique(frontier.cost) if costs is None else costs
    lifetimes = np.diff([*np.searchsorted(prices, [hull.cost for hull in hulls]), len(prices)]).tolist()
    selected = []
    for first, hull in enumerate(hulls):
        added = [vertex for vertex in hull.vertices if frontier.cost[vertex.rows[0]] == hull.cost]
        holders = [{masks[row] for row in vertex.rows} for vertex in added]
        for mask in sorted(set().union(*holders)):
            own = [vertex for vertex, sets in zip(added, holders, strict=True) if mask in sets]
            won = {(vertex.fp, vertex.tp) for vertex in own}
            held = won if points_of is None else points_of(mask)
            counts = [sum((v.fp, v.tp) in held for v in later.vertices) for later in hulls[first:]]
            selected.append(
                Selected(
                    mask=mask,
                    cost=hull.cost,
                    beta=sum(n * life for n, life in zip(counts, lifetimes[first:], strict=True)),
                    rocch=counts[-1] > 0,
                    rows=tuple(next(row for row in vertex.rows if masks[row] == mask) for vertex in own),
                    reigns=tuple(reign for later in hulls[first:] for reign in _reigns(later, won)),
                    ties=tuple(sorted(set().union(*(sets for sets in holders if mask in sets)) - {mask})),
                )
            )
    if cheapest is not None and not (hulls and hulls[0].cost == prices[0]):
        selected.insert(0, Selected(cheapest, int(prices[0]), beta=0, rocch=not hulls))
    return selected


def _reigns(hull: BudgetHull, won: Collection[Point]) -> list[Reign]:
    """Neighbouring vertices of one set make one range of slopes."""
    stretches = groupby(hull.vertices, key=lambda vertex: (vertex.fp, vertex.tp) in won)
    owned = [list(vertices) for is_won, vertices in stretches if is_won]
    return [Reign(hull.cost, vertices[-1].slope_low, vertices[0].slope_high) for vertices in owned]
