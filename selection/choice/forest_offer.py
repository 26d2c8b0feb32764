"""Whether a forest would meet the requirement on a cheaper BOM than a single tree needs."""

from dataclasses import replace

import numpy as np

from ...core.arrays import Masks
from ...core.errors import NoDesignError
from ...core.requirement import Requirement
from ...core.spelling import step
from ...core.text import amount
from ..engine import evaluate_sets
from ..rocchc.frontier import Frontier
from ..sets.problem import Problem
from .design import settle
from .nearest import in_budget
from .rules import rates, within_limits

TREES = 32
EFFORT = 300_000
"""Cycles times features, summed over the sets that are tried: about a second."""
MOST_EFFORT = 10 * EFFORT
"""The most promising set is tried up to this size."""
MOST_CYCLES = 20_000
"""Beyond this, even one small forest would take longer than the rest of choosing again."""


def forest_offer(
    problem: Problem, frontier: Frontier, requirement: Requirement, chosen: int | None
) -> tuple[str, ...]:
    """A note if a forest meets both rate limits on a set that is cheaper than the `chosen` one.

    `chosen` is None if no tree met the `requirement`. `frontier` is that of the `problem`'s trees. Only a few
    sets are tried, so silence does not prove that no forest would do. Forests are not vetted for assurance:
    for an assured design, give the stricter limits of its `aim`.
    """
    if None in (requirement.min_tpr, requirement.max_fpr) or any(
        one.trees > 1 or one.kind != "tree" for one in problem.variants
    ):
        return ()
    if len(problem.fault) > MOST_CYCLES:
        return ()
    catalog = problem.catalog
    points = frontier.take(in_budget(frontier, catalog, requirement))
    if chosen is not None and requirement.cost_fp:
        return ()  # the errors' costs chose, so a set is no better for being cheaper
    if chosen is not None:
        points = points.take(points.cost < catalog.cost.total(chosen))
    elif within_limits(requirement, *rates(points)).any():
        return ()  # trees reach the limits too, and only lack the assurance
    if not len(sets := _promising(problem, points, requirement)):
        return ()
    # With a grid or a front, the first of its settings stands for them all.
    update = {"trees": TREES, "merge": False, "weights": (1, 1), "threshold": None}
    forests = replace(problem, variants=(problem.variants[0].model_copy(update=update),))
    try:
        design = settle(forests, evaluate_sets(forests, sets), requirement)
    except NoDesignError:
        return ()
    unit, scored = catalog.cost.unit, design.cross_validated
    assert scored
    saving = "" if chosen is None else f" in place of {amount(catalog.cost_of(chosen), unit)}"
    return (
        f"A forest may meet the requirement with {catalog.name(design.mask)}, for "
        f"{amount(catalog.cost_of(design.mask), unit)}{saving} (TPR {scored.tpr:.3f} and FPR "
        f"{scored.fpr:.3f} in cross-validation, which flatters a winner and assures nothing). It is harder "
        f"to read than a tree. To try it, set trees = {TREES} under [model] and run `{step('select')}` "
        "again.",
    )


def _promising(problem: Problem, points: Frontier, requirement: Requirement) -> Masks:
    """The sets whose tree comes nearer to the limits than any cheaper set's, the nearest first."""
    tpr, fpr = rates(points)
    miss = np.maximum((requirement.min_tpr or 0) - tpr, 0) + np.maximum(fpr - (requirement.max_fpr or 0), 0)
    order = np.lexsort((miss, points.cost))
    nearer = miss[order] < np.minimum.accumulate(np.append(np.inf, miss[order]))[:-1]
    sets = points.mask[order[nearer]][::-1]
    effort = np.cumsum([len(problem.fault) * len(problem.catalog.columns(mask)) for mask in sets.tolist()])
    return sets[: max(np.count_nonzero(effort <= EFFORT), np.count_nonzero(effort[:1] <= MOST_EFFORT))]
