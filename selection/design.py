"""From a frontier and a requirement to the one tree and threshold that ship."""

from dataclasses import dataclass, replace

import numpy as np

from ..core.arrays import Floats, Singles
from ..core.errors import NoDesignError
from ..core.monitor import Rule
from ..core.settings import Requirement
from ..core.simplify import alarm_tree, collapse
from ..core.tree import Tree
from ..data.catalog import Catalog
from .engine import Evaluator, grow
from .frontier import Frontier
from .nearest import budget_in_words, in_budget, no_design
from .problem import Problem
from .rules import Criterion, better_without_monitor, cheapest_as_good, criterion_for, rates, run_level_error


@dataclass(frozen=True, eq=False)
class Choice:
    """What one detector is chosen from."""

    problem: Problem
    frontier: Frontier
    requirement: Requirement
    rule: Rule | None = None
    """Set where an earlier step has narrowed the choice, and so has the better account of it."""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Design:
    mask: int
    variant: int
    threshold: float
    tree: Tree
    """Grown on all design cycles. Its features index the problem's columns."""
    scores: Singles
    """Out of fold, for each design cycle."""
    rule: Rule
    notes: tuple[str, ...] = ()


def settle(problem: Problem, frontier: Frontier, requirement: Requirement) -> Design:
    """Apply the requirement's rule, grow the final tree, and drop the sensors that it does not read."""
    evaluator = Evaluator(problem)
    catalog = problem.catalog
    design = _first_that_can_decide(problem, evaluator, frontier, requirement)
    while True:
        read = _owners(catalog, design.tree.features_read())
        smaller = read | design.mask & problem.limits.required
        if smaller == design.mask:
            break
        unread = ", ".join(catalog.names(design.mask & ~smaller))
        try:
            own_frontier = evaluator.evaluate_sets(np.array([smaller], np.uint64))
            lean = _first_that_can_decide(problem, evaluator, own_frontier, requirement)
        except NoDesignError as error:
            return _noting(design, _kept_although_unread(unread, error))
        note = (
            f"The rule picked {catalog.name(design.mask)}, but the final tree does not read "
            f"{unread}. The smaller set was validated, meets the requirement, and is taken."
        )
        design = replace(lean, notes=(*design.notes, note, *lean.notes))
    if design.mask != read:
        unread = ", ".join(catalog.names(design.mask & ~read))
        return _noting(
            design, f"The final tree does not read {unread}, which stays only because you named it."
        )
    return design


def spare_sensors(catalog: Catalog, design: Design) -> tuple[str, ...]:
    """A note on the sensors that the tree reads only in splits whose two sides decide alike."""
    deciding = _owners(catalog, collapse(alarm_tree(design.tree, design.threshold)).features_read())
    if not (spare := _owners(catalog, design.tree.features_read()) & ~deciding):
        return ()
    return (
        f"No alarm depends on {', '.join(catalog.names(spare))}, which the final tree reads only to grade "
        f"its score. Before buying, try `rigwatch choose --sensors` with {catalog.name(deciding)} alone.",
    )


def _owners(catalog: Catalog, columns: tuple[int, ...]) -> int:
    return sum({1 << int(sensor) for sensor in catalog.owners()[list(columns)]})


def goal_of(problem: Problem, evaluator: Evaluator, frontier: Frontier, criterion: Criterion) -> float:
    """The least merit that counts as good as the frontier's best. Some point must have a merit."""
    merit: Floats = criterion.merit(*rates(frontier))
    best = cheapest_as_good(frontier, merit, merit.max())
    if not isinstance(criterion.slack, tuple):
        return float(merit[best] - criterion.slack)
    scores = evaluator.held_out_scores(int(frontier.mask[best]), int(frontier.variant[best]))
    error = run_level_error(scores >= frontier.threshold[best], problem.fault, problem.run, criterion.slack)
    return float(merit[best] - error)


def _first_that_can_decide(
    problem: Problem, evaluator: Evaluator, frontier: Frontier, requirement: Requirement
) -> Design:
    """The rule's winner, passing over those whose final tree would never or always alarm."""
    catalog = problem.catalog
    budget = budget_in_words(catalog, requirement)
    points = frontier.take(in_budget(frontier, catalog, requirement))
    criterion = criterion_for(requirement, points)
    rule = Rule(name=criterion.rule.name, text=criterion.rule.text.removesuffix(".") + f"{budget}.")
    notes: tuple[str, ...] = ()
    while True:
        merit = criterion.merit(*rates(points))
        if not np.isfinite(merit).any():
            why = f"{notes[0]} No other design meets the requirement. Record more runs." if notes else ""
            raise no_design(frontier, catalog, requirement, why)
        if way := better_without_monitor(criterion, merit.max()):
            why = (
                f"At these error costs and this prevalence, {way} alarming costs no more than any "
                f"design{budget}, so no monitor is worth building. Check cost_fp, cost_fn and prevalence."
            )
            raise no_design(frontier, catalog, requirement, why)
        row = cheapest_as_good(points, merit, goal_of(problem, evaluator, points, criterion))
        mask, variant = int(points.mask[row]), int(points.variant[row])
        tree = grow(problem.values, problem.fault, problem.variants[variant], catalog.columns(mask))
        leaves = tree.leaf_scores()
        decides = (leaves.min() < points.threshold) & (points.threshold <= leaves.max())
        if decides[row]:
            scores = evaluator.held_out_scores(mask, variant)
            return Design(mask, variant, float(points.threshold[row]), tree, scores, rule, notes)
        way = "never" if points.threshold[row] > leaves.max() else "always"
        notes = notes or (
            f"{catalog.name(mask)} won at threshold {points.threshold[row]:.4g} but was passed "
            f"over: grown on all design cycles, its tree would {way} alarm there.",
        )
        points = points.take(decides | (points.mask != mask) | (points.variant != variant))


def _kept_although_unread(unread: str, error: NoDesignError) -> str:
    best = "".join(f" (at best TPR {near['tpr']:.3f}, FPR {near['fpr']:.3f})" for near in error.nearest[:1])
    return (
        f"The final tree does not read {unread}, but the set without it fails the requirement in "
        f"cross-validation{best}, so it stays in the BOM. The device decides as that smaller set would, "
        "so the margin to the requirement is doubtful."
    )


def _noting(design: Design, note: str) -> Design:
    return replace(design, notes=(*design.notes, note))
