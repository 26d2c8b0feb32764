"""The operating points at which a set's final tree can decide: it has leaves on both sides of the threshold.

A frontier forgets every point that another beats. If its winner then proves unusable, the right answer
may be among the forgotten ones, so they are worked out again.
"""

from dataclasses import replace

import numpy as np

from ...core.arrays import Bools, Masks, Singles
from ...core.models.model import Model
from ...core.models.tree import singles
from ..engine import curves, evaluate_sets, fit
from ..rocchc.frontier import Frontier, merge
from ..sets.allowed import every_set
from ..sets.problem import Problem

MOST_SETS = 1023
EFFORT = 1_000_000
"""Sets times cycles times variants. Each needs a final tree of its own, where a search shares its trees."""


def decides(model: Model, thresholds: Singles) -> Bools:
    lowest, highest = model.score_range()
    return np.asarray((lowest < thresholds) & (thresholds <= highest))


def shipped_thresholds(model: Model, scores: Singles) -> Singles:
    """A threshold for each of the distinct `scores` that a set had in cross-validation, in their order.

    Any but a tree's lies halfway to the next lower score. Where the classes are far apart, the score itself
    would be at the very edge of the gap between them.
    """
    if model.is_tree:
        return scores
    rising = np.sort(np.append(scores, np.float32(0)))
    return singles((scores + rising[np.maximum(np.searchsorted(rising, scores) - 1, 0)]) / 2)


def sets_in_reserve(problem: Problem, frontier: Frontier) -> tuple[Masks, bool]:
    """All allowed sets, or else those of the frontier if that would take long; and whether they are all."""
    most = min(max(EFFORT // (len(problem.fault) * len(problem.variants)), 1), MOST_SETS)
    masks = every_set(problem, most)
    return (np.unique(frontier.mask), False) if masks is None else (masks, True)


def deciding_frontier(problem: Problem, masks: Masks) -> Frontier:
    parts = [evaluate_sets(problem, [])]
    for variant in range(len(problem.variants)):
        for mask, (threshold, tp, fp) in zip(masks.tolist(), curves(problem, masks, variant), strict=True):
            curve = replace(
                parts[0],
                mask=np.full(len(tp), mask, np.uint64),
                variant=np.full(len(tp), variant),
                cost=np.full(len(tp), problem.catalog.cost.total(mask)),
                threshold=threshold,
                tp=tp,
                fp=fp,
            )
            parts.append(curve.take(decides(fit(problem, mask, variant), threshold)))
    return merge(parts)
