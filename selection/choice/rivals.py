"""Other models than those of the search, held to the same forecast: forests, and a distance.

A forest may meet the limits on cheaper sensors. A distance learns nothing from the faults, so a few of them
cannot mislead it as they do a tree.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from ...core import progress
from ...core.arrays import Masks
from ...core.errors import InputError, NoDesignError
from ...core.models.settings import TreeSettings
from ...core.spelling import option
from ...core.text import amount, chance_in_words, count, percent
from ...core.validation.offers import Offer
from ..engine import evaluate_sets
from ..rocchc.frontier import Frontier
from ..searches import run_search
from ..sets.allowed import count_allowed
from ..sets.problem import Problem
from .decision import named_frontier
from .nearest import in_budget
from .picking import AS_LIKELY, Detection, Picked, offer_of, pick
from .rules import criterion_for, rates, standing

TREES = 32
MOST_SETS = 12
"""That forests are grown on."""
EFFORT = 400_000
"""Cycles times features, summed over the sets that forests are grown on unasked: a second or two."""
MOST_EFFORT, MOST_CYCLES = 10 * EFFORT, 20_000
"""The most promising set is tried up to this size. Beyond it, one forest takes longer than all else."""
FEW_RUNS, VERY_FEW_RUNS = 10, 5
"""Of faults. Below the first a distance is weighed against the tree, and below the second it is favoured."""
CLEARLY = 0.1
"""Between two chances, or two values of TPR - FPR."""
DISTANCE_SETS = 127
"""Of more, a forward search picks those that a distance is tried on."""


def with_model(problem: Problem, settings: TreeSettings) -> Problem:
    """The same `problem` for a model of these `settings`, with compensation and without."""
    ways = (False, True) if problem.conditions else (False,)
    return replace(problem, variants=tuple(settings.model_copy(update={"compensate": way}) for way in ways))


def _rival(detection: Detection, problem: Problem, frontier: Frontier) -> Detection:
    return replace(
        detection,
        choice=replace(detection.choice, problem=problem, frontier=frontier),
        forecaster=replace(detection.forecaster, problem=problem, known={}),
    )


def _picked(detection: Detection) -> Picked | None:
    with suppress(NoDesignError):
        return pick({"": detection})[""]
    return None


def _promising(detection: Detection) -> Masks:
    """The sets that do better than all cheaper ones, by the rule or else by their miss, cheapest first."""
    choice = detection.choice
    points = choice.frontier.take(in_budget(choice.frontier, choice.problem.catalog, choice.requirement))
    merit = standing(criterion_for(choice.requirement, points), *rates(points))
    order = np.lexsort((-merit, points.cost))
    gains = merit[order] > np.maximum.accumulate(np.append(-np.inf, merit[order]))[:-1]
    sets = points.mask[order[gains]]
    return sets[np.linspace(0, len(sets) - 1, min(len(sets), MOST_SETS)).astype(np.int64)]


def with_trees(
    detection: Detection, trees: int, sets: Masks | None = None, *, alone: bool = True
) -> Detection:
    """The same choice among models of so many `trees`, on the given `sets` or else on the promising ones.

    A fault that is chosen `alone` is held to those sets when its choice is validated too.
    """
    problem = detection.choice.problem
    if problem.variants[0].kind == "distance":
        raise InputError(
            f"{option('trees')}: this study's monitor is a distance. Trees need two faulty runs, and no "
            'kind = "distance" under [model].'
        )
    if all(one.trees == trees for one in problem.variants):
        return detection
    # With a grid or a front, the first of its settings stands for them all.
    update = {"trees": trees, "merge": False, "weights": (1, 1), "threshold": None}
    problem = with_model(problem, problem.variants[0].model_copy(update=update))
    if problem.has_named_sensors:
        return _rival(detection, problem, named_frontier(problem))
    sets = _promising(detection) if sets is None else sets
    if alone:
        problem = replace(problem, limits=replace(problem.limits, among=tuple(sorted(sets.tolist()))))
    return _rival(detection, problem, evaluate_sets(problem, sets))


def forest_beside(detection: Detection, tree: Picked | None) -> Offer | None:
    """What the same rule and assurance make of forests, on sets that are cheaper than the `tree`'s.

    If that is not assured, a likelier forest may cost the same, and anything if there is no tree. Only the
    promising sets are tried, so None does not prove that no forest would do.
    """
    problem, required = detection.choice.problem, detection.choice.requirement
    if None in (required.min_tpr, required.max_fpr) or required.cost_fp or len(problem.fault) > MOST_CYCLES:
        return None  # under other rules, a set is no better for being cheaper
    if any(one.trees > 1 or one.kind != "tree" for one in problem.variants):
        return None
    sets, cost = _promising(detection)[::-1], problem.catalog.cost
    if tree:
        assured = (tree.chance or 0) >= required.level
        sets = sets[cost.totals(sets) <= cost.total(tree.design.mask) - assured]
    effort = np.cumsum([len(problem.fault) * len(problem.catalog.columns(mask)) for mask in sets.tolist()])
    sets = sets[: max(np.count_nonzero(effort <= EFFORT), np.count_nonzero(effort[:1] <= MOST_EFFORT))]
    if not len(sets):
        return None
    with progress.task("Trying forests"):
        forest = _picked(with_trees(detection, TREES, sets))
    if forest is None or forest.chance is None:
        return None
    is_cheaper = not tree or cost.total(forest.design.mask) < cost.total(tree.design.mask)
    is_likelier = forest.chance > ((tree and tree.chance) or 0) + AS_LIKELY
    return offer_of({"": forest}, "") if is_cheaper or is_likelier else None


def faulty_runs(problem: Problem) -> int:
    return len(np.unique(problem.run[problem.fault]))


def has_few_faults(problem: Problem) -> bool:
    """Whether its trees rest on so few that a distance is weighed against them."""
    return problem.variants[0].kind == "tree" and faulty_runs(problem) < FEW_RUNS


def with_distance(detection: Detection) -> Detection:
    """The same choice among distances."""
    problem = with_model(detection.choice.problem, TreeSettings(kind="distance"))
    if problem.has_named_sensors:
        return _rival(detection, problem, named_frontier(problem))
    with progress.task("Trying a distance"), progress.showing(None):
        search = "exhaustive" if count_allowed(problem) <= DISTANCE_SETS else "forward"
        return _rival(detection, problem, run_search(search, problem).frontier)


def tree_or_distance(detection: Detection) -> Detection:
    """The choice among distances in place of that among trees, if it wins."""
    rival, runs = with_distance(detection), faulty_runs(detection.choice.problem)
    if (distance := _picked(rival)) is None:
        return detection
    tree, few = _picked(detection), f"With only {count(runs, 'faulty run')}"
    if tree is None:
        return _noting(rival, f"{few}, a distance from the healthy cycles was tried too. No tree will do.")
    lead = _worth(distance) - _worth(tree)
    if not _is_assured(tree) and (lead > -CLEARLY if runs < VERY_FEW_RUNS else lead > CLEARLY):
        return _noting(
            rival,
            f"{few}, a tree may learn just those, so a distance from the healthy cycles is taken. For the "
            f"tree on {_in_words(tree)}, give {option('trees')} 1.",
        )
    return _noting(
        detection,
        f"{few}, a distance from the healthy cycles was weighed against the tree, and not "
        f'taken: {_in_words(distance)}. For that, set kind = "distance" under [model].',
    )


def _is_assured(one: Picked) -> bool:
    required = one.choice.requirement
    return None not in (required.min_tpr, required.max_fpr) and (one.chance or 0) >= required.level


def _worth(one: Picked) -> float:
    """The chance of both limits. One limit alone says nothing of the other rate."""
    required, (tpr, fpr) = one.choice.requirement, one.forecast.centres
    return tpr - fpr if None in (required.min_tpr, required.max_fpr) else one.forecast.chance


def _in_words(one: Picked) -> str:
    catalog, (tpr, fpr) = one.choice.problem.catalog, one.forecast.centres
    chance = "" if one.chance is None else f", chance {chance_in_words(one.chance)}"
    price = amount(catalog.cost_of(one.design.mask), catalog.cost.unit)
    return f"{catalog.name(one.design.mask)} ({price}; TPR {percent(tpr)}, FPR {percent(fpr)}{chance})"


def _noting(detection: Detection, note: str) -> Detection:
    return replace(detection, choice=replace(detection.choice, notes=(*detection.choice.notes, note)))
