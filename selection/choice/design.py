"""From a frontier and a requirement to the one tree and threshold that ship."""

from dataclasses import dataclass, replace
from math import inf

import numpy as np

from ...core.arrays import Floats, Masks
from ...core.errors import NoDesignError
from ...core.models.model import Model
from ...core.monitor import Rates
from ...core.requirement import Requirement
from ...core.spelling import step
from ...data.study.catalog import Catalog
from ..engine import curves, evaluate_sets, held_out_scores
from ..growing import grown
from ..rocchc.frontier import Frontier
from ..sets.problem import Problem
from .deciding_points import decides, deciding_frontier, sets_in_reserve, shipped_thresholds
from .nearest import in_budget, no_design
from .rules import (
    Criterion,
    RuleName,
    better_without_monitor,
    cheapest_as_good,
    criterion_for,
    rates,
    run_level_error,
)


@dataclass(frozen=True, eq=False)
class Design:
    mask: int
    variant: int
    threshold: float
    model: Model
    """Grown on all design cycles. Its features index the problem's columns."""
    cross_validated: Rates | None
    """None without faulty cycles, where nothing is searched."""
    rule: RuleName
    """The name of the rule that chose it."""
    notes: tuple[str, ...] = ()
    goal: float = -inf
    """The least merit that the rule counted as good as the best."""
    threshold_given: bool = False
    aim: Requirement | None = None
    """For an assured design, the stricter limits that assurance came to."""


def settle(problem: Problem, frontier: Frontier, requirement: Requirement) -> Design:
    """Apply the requirement's rule, grow the final tree, and drop the sensors that it does not read."""
    catalog = problem.catalog
    design = first_that_can_decide(problem, frontier, requirement)
    while True:
        read = catalog.owning(design.model.features_read())
        smaller = read | design.mask & problem.limits.required
        if smaller == design.mask:
            break
        unread = ", ".join(catalog.names(design.mask & ~smaller))
        alone = np.array([smaller], np.uint64)
        try:
            lean = first_that_can_decide(problem, evaluate_sets(problem, alone), requirement, alone)
        except NoDesignError as error:
            best = "".join(
                f" (at best TPR {one['tpr']:.3f}, FPR {one['fpr']:.3f})" for one in error.nearest[:1]
            )
            return _noting(
                design,
                f"The final tree does not read {unread}, but the set without it fails the requirement in "
                f"cross-validation{best}, so it stays in the BOM. The device decides as that smaller set "
                "would, so the margin to the requirement is doubtful.",
            )
        note = (
            f"The rule picked {catalog.name(design.mask)}, but the final tree does not read {unread}. The "
            "smaller set was validated, meets the requirement, and is taken."
        )
        design = replace(lean, notes=(*design.notes, note, *lean.notes))
    return replace(design, notes=(*design.notes, *unread_sensors(problem, design.mask, design.model)))


def unread_sensors(problem: Problem, mask: int, model: Model) -> tuple[str, ...]:
    """A note on the sensors of `mask` that the `model` does not read, but for the `problem`'s trigger."""
    unread = mask & ~problem.catalog.owning(model.features_read()) & ~problem.limits.trigger
    names = ", ".join(problem.catalog.names(unread))
    return (
        (f"The final tree does not read {names}, which stays only because you named it.",) if unread else ()
    )


def spare_sensors(catalog: Catalog, design: Design, trigger: int = 0) -> tuple[str, ...]:
    """A note on the sensors that the tree reads only in splits whose two sides decide alike.

    The `trigger`'s sensor is never spare.
    """
    deciding = catalog.owning(design.model.features_deciding(design.threshold))
    if not (spare := catalog.owning(design.model.features_read()) & ~deciding & ~trigger):
        return ()
    return (
        f"No alarm depends on {', '.join(catalog.names(spare))}, which the final tree reads only to grade "
        f"its score. Before buying, try `{step('choose', sensors=True)}` with {catalog.name(deciding)} "
        "alone.",
    )


def goal_of(problem: Problem, frontier: Frontier, criterion: Criterion) -> float:
    """The least merit that counts as good as the frontier's best. Some point must have a merit."""
    merit: Floats = criterion.merit(*rates(frontier))
    best = cheapest_as_good(frontier, merit, merit.max())
    if not isinstance(criterion.slack, tuple):
        return float(merit[best] - criterion.slack)
    scores = held_out_scores(problem, int(frontier.mask[best]), int(frontier.variant[best]))
    error = run_level_error(scores >= frontier.threshold[best], problem.fault, problem.run, criterion.slack)
    return float(merit[best] - error)


def first_that_can_decide(
    problem: Problem, frontier: Frontier, requirement: Requirement, sets: Masks | None = None
) -> Design:
    """The rule's winner, passing over those whose final tree would never or always alarm.

    `frontier` is that of `sets`, or else of those that the problem allows.
    """
    catalog = problem.catalog
    criterion = criterion_for(requirement, frontier.take(in_budget(frontier, catalog, requirement)))
    design = _winner(problem, frontier, criterion)
    if decides(design.model, np.array(design.threshold, np.float32)):
        return design
    sets, complete = sets_in_reserve(problem, frontier) if sets is None else (sets, True)
    way = "never" if design.threshold > design.model.score_range()[1] else "always"
    note = (
        f"{catalog.name(design.mask)} won at threshold {design.threshold:.4g} but was passed over: grown on "
        f"all design cycles, its tree would {way} alarm there."
    )
    if not complete:
        note += " As the search is large, only the sets with an unbeaten point were tried in its place."
    try:
        return _noting(_winner(problem, deciding_frontier(problem, sets), criterion), note)
    except NoDesignError as error:
        raise error.reworded(f"{error} {note}") from error


def _winner(problem: Problem, frontier: Frontier, criterion: Criterion) -> Design:
    catalog, requirement = problem.catalog, criterion.requirement
    points = frontier.take(in_budget(frontier, catalog, requirement))
    merit = criterion.merit(*rates(points))
    if not np.isfinite(merit).any():
        raise no_design(frontier, catalog, requirement)
    if way := better_without_monitor(criterion, merit.max()):
        as_well = "has no more worst regret" if criterion.name == "worst_regret" else "costs no more"
        why = (
            f"At these error costs and this prevalence, {way} alarming {as_well} than any "
            f"design{requirement.budget_clause(catalog.cost.unit)}, so no monitor is worth building. Check "
            "cost_fp, cost_fn and prevalence."
        )
        raise no_design(frontier, catalog, requirement, why)
    goal = goal_of(problem, points, criterion)
    row = cheapest_as_good(points, merit, goal)
    mask, variant = int(points.mask[row]), int(points.variant[row])
    tpr, fpr = (float(rate[row]) for rate in rates(points))
    model, threshold = grown(problem, mask, variant), float(points.threshold[row])
    if not model.is_tree:
        ((scores, _, _),) = curves(problem, [mask], variant)
        threshold = float(shipped_thresholds(model, scores)[scores == points.threshold[row]][0])
    return Design(mask, variant, threshold, model, Rates(tpr=tpr, fpr=fpr), criterion.name, goal=goal)


def _noting(design: Design, note: str) -> Design:
    return replace(design, notes=(*design.notes, note))
