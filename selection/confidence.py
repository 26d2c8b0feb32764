"""ROCCHC at a confidence level: a sensor set stays unless its band is clearly dominated."""

from collections.abc import Iterable, Sequence
from itertools import groupby

import numpy as np

from ..core import progress
from ..core.arrays import Bools, Floats, Ints, Masks
from ..core.errors import InputError
from ..core.workspace.records import Record
from .fold_counts import counts_of_set
from .roc_bands import Boxes, height, threshold_average
from .rocchc.frontier import Frontier
from .rocchc.hull import rocchc
from .sets.allowed import every_set, one_fewer, one_more, smallest_sets
from .sets.problem import Problem

LEVELS = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
"""Enough to draw the selected share against the level."""
MOST_BANDED = 1023
"""Every set of ten sensors. Each set needs its own trees here, where a search shares them."""
_ROUNDING = 1e-9


class KeptSet(Record):
    sensors: tuple[str, ...]
    cost: float
    level: float
    """The lowest of the levels at which it stays; it stays at all higher ones."""


class LevelShare(Record):
    level: float
    selected: int
    share: float
    """Of the sets that were banded."""


class ConfidenceSelection(Record):
    banded: int
    shortlist: str | None
    """Says which sets were banded, if not every allowed one."""
    levels: tuple[LevelShare, ...]
    sets: tuple[KeptSet, ...]
    """Those that stay at the highest level, cheapest first."""

    def at(self, level: float) -> tuple[KeptSet, ...]:
        return tuple(kept for kept in self.sets if kept.level <= level)


def select_with_confidence(
    problem: Problem, frontier: Frontier, levels: Iterable[float] = LEVELS
) -> ConfidenceSelection:
    """The sets that the folds cannot rule out. Level 0 is plain ROCCHC, and higher levels only add."""
    rising = sorted(set(levels))
    for level in rising:
        if not 0 <= level < 1:
            raise InputError(f"confidence: {level:g} is not from 0 to below 1. Write 95% as 0.95.")
    pareto = _pareto(problem, frontier)
    masks, shortlist = sets_to_band(problem, frontier, pareto)
    catalog = problem.catalog
    masks = masks[np.lexsort((masks, catalog.cost.totals(masks)))]
    costs, boxes = catalog.cost.totals(masks), _boxes(problem, masks)
    stays = np.array([not_dominated(boxes, costs, level) | np.isin(masks, pareto) for level in rising])
    return ConfidenceSelection(
        banded=len(masks),
        shortlist=shortlist,
        levels=tuple(
            LevelShare(level=level, selected=int(row.sum()), share=float(row.mean()))
            for level, row in zip(rising, stays, strict=True)
        ),
        sets=tuple(
            KeptSet(
                sensors=catalog.names(int(masks[i])),
                cost=catalog.cost.amount(costs[i]),
                level=rising[stays[:, i].argmax()],
            )
            for i in np.flatnonzero(stays[-1])
        ),
    )


def _pareto(problem: Problem, frontier: Frontier) -> Masks:
    smallest = smallest_sets(problem)
    costs = problem.catalog.cost.totals(smallest)
    selected = rocchc(frontier, np.union1d(costs, frontier.cost), int(smallest[costs.argmin()]))
    return np.array([one.mask for one in selected], np.uint64)


def sets_to_band(problem: Problem, frontier: Frontier, pareto: Masks) -> tuple[Masks, str | None]:
    """Every allowed set if there are few; else a shortlist, and a sentence that says so."""
    everything = every_set(problem, MOST_BANDED)
    if everything is not None:
        return everything, None
    near = np.concatenate([one_fewer(problem, pareto), one_more(problem, pareto)])
    ranked = dict.fromkeys([*pareto, *frontier.mask, *np.random.default_rng(0).permutation(near)])
    masks = np.array(list(ranked)[: max(MOST_BANDED, len(pareto))], np.uint64)
    return masks, (
        f"Only a shortlist of {len(masks):,} sets was banded: the Pareto sets, then sets with an unbeaten "
        "operating point, then sets one sensor away from a Pareto set. Shares are of this shortlist, "
        "and sets outside it have not been ruled out."
    )


def not_dominated(boxes: Sequence[Boxes], costs: Ints, level: float) -> Bools:
    """Whether a set's optimistic side rises above the hull of the pessimistic sides at its cost or less.

    `costs` must not fall.
    """
    stays = np.zeros(len(boxes), np.bool_)
    hull = np.empty((2, 0))
    for _, group in groupby(range(len(boxes)), key=lambda i: costs[i]):
        members = list(group)
        lower = np.hstack([np.array(boxes[i].pessimistic(level)) for i in members])
        if (above := lower[1] > height(hull[0], hull[1], lower[0])).any():
            hull = _hull(np.hstack([hull, lower[:, above]]))
        upper = [np.array(boxes[i].optimistic(level)) for i in members]
        fpr, tpr = np.hstack(upper)
        owner = np.repeat(members, [one.shape[1] for one in upper])
        stays[owner[tpr > height(hull[0], hull[1], fpr) + _ROUNDING]] = True
    return stays


def _hull(points: Floats) -> Floats:
    """The upper hull of rates, which unlike the counts of `hull.upper_hull` are not whole numbers."""
    from scipy.spatial import ConvexHull

    points = np.hstack([points, [[0, 1, 2], [0, 1, -1]]])  # a point far below keeps the hull from being flat
    vertices = points[:, ConvexHull(points.T).vertices]
    vertices = vertices[:, vertices[1] > vertices[0]]
    return np.asarray(vertices[:, np.lexsort(vertices[::-1])])


def _boxes(problem: Problem, masks: Masks) -> list[Boxes]:
    """Each set's threshold-averaged boxes, over all its tree variants."""
    boxes = []
    with progress.task("Banding sensor sets", len(masks)) as advance:
        for mask in masks.tolist():
            boxes.append(threshold_average(counts_of_set(problem, mask)))
            advance(1)
    return boxes
