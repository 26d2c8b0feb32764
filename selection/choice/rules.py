"""The rules by which a requirement picks one operating point.

All have one shape. A rule gives each point a merit, and says how far below the best merit is
still as good. The cheapest point that is as good wins.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product
from math import floor, inf, sqrt
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Bools, Floats, Ints
from ...core.requirement import Requirement
from ..rocchc.frontier import Frontier

RuleName = Literal[
    "both_limits", "max_fpr", "min_tpr", "tpr_minus_fpr", "expected_cost", "worst_regret", "healthy_only"
]

ONE_LIMIT: tuple[RuleName, ...] = ("max_fpr", "min_tpr")
"""The rules that a coin could satisfy."""
NEAR_CHANCE, AT_CHANCE = 0.25, 0.1
"""Of TPR - FPR."""

_BELOW_EVERY_MERIT = -1000.0
_TIE = 1e-12
"""Merits closer than this are equal; it is far below one cycle's share of any rate."""


@dataclass(frozen=True)
class Criterion:
    name: RuleName
    requirement: Requirement
    value: Callable[[Floats, Floats], Floats]
    """Of TPR and FPR; higher is better."""
    slack: float | tuple[int, int]
    """A margin of merit, or the weights of TPR and FPR in the rate whose standard error is the margin."""

    def merit(self, tpr: Floats, fpr: Floats) -> Floats:
        """Minus infinity where a point breaks a rate limit or does no better than chance."""
        useful = ~near_guessing(tpr, fpr) if self.name in ONE_LIMIT else tpr > fpr
        return np.where(within_limits(self.requirement, tpr, fpr) & useful, self.value(tpr, fpr), -inf)


def near_guessing(tpr: ArrayLike, fpr: ArrayLike) -> Bools:
    """Whether the rates are very close; or close, with neither answer twice as likely in one class."""
    tpr, fpr = np.asarray(tpr), np.asarray(fpr)
    tells = (tpr > 2 * fpr) | (1 - fpr > 2 * (1 - tpr))
    return np.asarray(tpr - fpr < np.where(tells, AT_CHANCE, NEAR_CHANCE))


def rates(frontier: Frontier) -> tuple[Floats, Floats]:
    return frontier.tp / frontier.positives, frontier.fp / frontier.negatives


def within_limits(requirement: Requirement, tpr: Floats, fpr: Floats) -> Bools:
    max_fpr = 1.0 if requirement.max_fpr is None else requirement.max_fpr
    return (fpr <= max_fpr) & (tpr >= (requirement.min_tpr or 0.0))


def criterion_for(requirement: Requirement, frontier: Frontier) -> Criterion:
    """`frontier` holds the points in budget; regret is measured against the best of them."""
    if requirement.cost_fp is not None:
        return _by_error_costs(requirement, frontier)
    if requirement.min_tpr is not None and requirement.max_fpr is not None:
        return Criterion(
            "both_limits", requirement, _margin(requirement.min_tpr, requirement.max_fpr, frontier), inf
        )
    name: RuleName
    if requirement.max_fpr is not None:
        name, weights = "max_fpr", (1, 0)
    elif requirement.min_tpr is not None:
        name, weights = "min_tpr", (0, -1)
    else:
        name, weights = "tpr_minus_fpr", (1, -1)
    return Criterion(name, requirement, lambda tpr, fpr: weights[0] * tpr + weights[1] * fpr, weights)


def rule_in_words(name: RuleName, requirement: Requirement, unit: str, level: float = 0.0) -> str:
    """`level` is the chance that a design had to reach."""
    limits = requirement.limits_in_words()
    if name == "healthy_only":
        return f"The lowest threshold that is assured to keep {limits}, or else nearly as likely to as any."
    among = f" among designs with {limits}" if limits else ""
    near = "The cheapest set within one run-level standard error of"
    text = {
        "both_limits": f"The cheapest set that reaches {limits}",
        "max_fpr": f"{near} the best TPR at {limits}",
        "min_tpr": f"{near} the lowest FPR at {limits}",
        "tpr_minus_fpr": f"{near} the best TPR - FPR",
        "expected_cost": f"The least expected cost of errors{among}",
        "worst_regret": f"The least worst regret over the ranges of error costs and prevalence{among}",
    }[name]
    text += requirement.budget_clause(unit)
    if level:
        least = floor(level * 100 + 1e-9) / 100
        return f"{text}, of those with a chance of {least:g} or more of meeting the limits on TPR and FPR."
    return f"{text}."


def _margin(min_tpr: float, max_fpr: float, frontier: Frontier) -> Callable[[Floats, Floats], Floats]:
    """The room to the nearer limit, in binomial standard errors at that limit."""
    tpr_error, fpr_error = (
        sqrt(max(limit * (1 - limit), 1 / cycles) / cycles)
        for limit, cycles in ((min_tpr, frontier.positives), (max_fpr, frontier.negatives))
    )
    return lambda tpr, fpr: np.minimum((tpr - min_tpr) / tpr_error, (max_fpr - fpr) / fpr_error)


def _by_error_costs(requirement: Requirement, frontier: Frontier) -> Criterion:
    """Least worst regret; with single numbers in place of ranges, that is least expected cost.

    The difference between two points' costs is linear in each of the three numbers, so the worst
    regret over the ranges is met at one of their corners.
    """
    spans = (requirement.cost_fp or (), requirement.cost_fn or (), requirement.prevalence or ())
    corners = np.array([(fn * share, fp * (1 - share)) for fp, fn, share in set(product(*spans))])
    corners /= corners.sum(axis=1).max()

    def expected(tpr: Floats, fpr: Floats) -> Floats:
        return np.asarray(np.outer(1 - tpr, corners[:, 0]) + np.outer(fpr, corners[:, 1]))

    tpr, fpr = (np.append(rate, [0.0, 1.0]) for rate in rates(frontier))
    least = expected(tpr, fpr)[within_limits(requirement, tpr, fpr)].min(axis=0, initial=1.0)
    name: RuleName = "expected_cost" if len(corners) == 1 else "worst_regret"
    return Criterion(name, requirement, lambda tpr, fpr: (least - expected(tpr, fpr)).min(axis=1), 0.0)


def better_without_monitor(criterion: Criterion, merit: float) -> str | None:
    """`never` or `always`, if the error costs favour that way of alarming over a design of this merit."""
    if criterion.requirement.cost_fp is None:
        return None
    corners = np.array([0.0, 1.0])
    allowed = within_limits(criterion.requirement, corners, corners)
    values = np.where(allowed, criterion.value(corners, corners), -inf)
    return ("never", "always")[values.argmax()] if allowed.any() and values.max() >= merit - _TIE else None


def standing(criterion: Criterion, tpr: Floats, fpr: Floats) -> Floats:
    """The rule's merit, carried on to points that break a limit: they come last, by how far they miss."""
    required = criterion.requirement
    max_fpr = 1.0 if required.max_fpr is None else required.max_fpr
    missed = np.maximum((required.min_tpr or 0) - tpr, 0) + np.maximum(fpr - max_fpr, 0)
    return np.where((missed > 0) & (tpr > fpr), _BELOW_EVERY_MERIT - missed, criterion.merit(tpr, fpr))


def as_good(merit: Floats, goal: float) -> Bools:
    return np.isfinite(merit) & (merit >= goal - _TIE)


def cheapest_as_good(frontier: Frontier, merit: Floats, goal: float) -> int:
    """The winning row. Equal costs go by merit, then TPR - FPR, fewer sensors, and the frontier's order."""
    rows = np.flatnonzero(as_good(merit, goal))
    rows = rows[frontier.cost[rows] == frontier.cost[rows].min()]
    rows = rows[as_good(merit[rows], merit[rows].max())]
    lead = frontier.tp[rows] * frontier.negatives - frontier.fp[rows] * frontier.positives
    return int(rows[np.lexsort((np.bitwise_count(frontier.mask[rows]), -lead))[0]])


def run_level_error(alarm: Bools | Floats, fault: Bools, run: Ints, weights: tuple[int, int]) -> float:
    """The standard error of `weights[0] * TPR + weights[1] * FPR`, with runs as the independent draws."""
    influence = np.zeros(len(alarm))
    counted = np.zeros(len(alarm), bool)
    for weight, rows in zip(weights, (fault, ~fault), strict=True):
        influence[rows] = weight * (alarm[rows] - alarm[rows].mean()) / rows.sum()
        counted |= rows & (weight != 0)
    runs = len(np.unique(run[counted]))
    return sqrt((np.bincount(run, influence) ** 2).sum() * runs / max(runs - 1, 1))
