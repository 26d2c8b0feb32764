"""When no design meets a requirement: the ones that come closest, and why each is of interest."""

from math import ceil, floor, inf

import numpy as np

from ...core.arrays import Bools, Floats
from ...core.errors import NoDesignError
from ...core.requirement import Requirement
from ...data.study.catalog import Catalog
from ..rocchc.frontier import Frontier
from .rules import cheapest_as_good, near_guessing, rates, within_limits

_ABOVE_BUDGET, _LEAST_MISS = "cheapest above the budget", "misses by least"


def in_budget(frontier: Frontier, catalog: Catalog, requirement: Requirement) -> Bools:
    if requirement.budget is None:
        return np.ones(len(frontier), bool)
    return frontier.cost <= catalog.cost.steps_within(requirement.budget)


def no_design(
    frontier: Frontier, catalog: Catalog, requirement: Requirement, why: str | None = None
) -> NoDesignError:
    tpr, fpr = rates(frontier)
    affordable = in_budget(frontier, catalog, requirement)
    min_tpr, max_fpr = requirement.min_tpr, requirement.max_fpr
    useful = tpr > fpr if near_guessing(tpr, fpr).all() else ~near_guessing(tpr, fpr)
    views: list[tuple[str, Bools, Floats]] = [
        (
            _ABOVE_BUDGET,
            within_limits(requirement, tpr, fpr) & ~affordable,
            -frontier.cost.astype(np.float64),
        )
    ]
    if max_fpr is not None:
        views.append((f"best TPR at FPR <= {max_fpr:g}", affordable & (fpr <= max_fpr), tpr))
    if min_tpr is not None:
        views.append((f"lowest FPR at TPR >= {min_tpr:g}", affordable & (tpr >= min_tpr), -fpr))
    if (min_tpr, max_fpr) != (None, None):
        missed = np.maximum((min_tpr or 0) - tpr, 0) + np.maximum(
            fpr - (1 if max_fpr is None else max_fpr), 0
        )
        views.append((_LEAST_MISS, affordable & (missed > 0), -missed))
    else:
        views.append(("best TPR - FPR", affordable, tpr - fpr))

    nearest: dict[int, dict[str, object]] = {}
    takes: dict[str, float] = {}
    for view, rows, value in views:
        merit = np.where(rows & useful, value, -inf)
        if np.isfinite(merit).any():
            row = cheapest_as_good(frontier, merit, merit.max())
            mask = int(frontier.mask[row])
            design = {
                "sensors": catalog.names(mask),
                "cost": catalog.cost_of(mask),
                "cost_unit": catalog.cost.unit,
                "tpr": float(tpr[row]),
                "fpr": float(fpr[row]),
                "why": view,
            }
            nearest.setdefault(row, design)
            if view in (_ABOVE_BUDGET, _LEAST_MISS) and not (takes or why):
                takes = _options_for(requirement, catalog.cost_of(mask), float(tpr[row]), float(fpr[row]))
    limits = requirement.limits_in_words()
    goal = f"reaches {limits}" if limits else "does better than chance"
    if limits and None in (min_tpr, max_fpr):
        goal += " and does much better than guessing"
    cause = (
        "The budget is too low."
        if "budget" in takes
        else "These sensors do not show the fault that well. Loosen the requirement, or add sensors or data."
    )
    why = (
        why or f"No design {goal}{requirement.budget_clause(catalog.cost.unit)} in cross-validation. {cause}"
    )
    return NoDesignError(why, list(nearest.values()), takes)


def _options_for(requirement: Requirement, cost: float, tpr: float, fpr: float) -> dict[str, float]:
    """Those limits of the `requirement` that a design breaks, each loosened just enough."""
    options = {}
    if requirement.budget is not None and cost > requirement.budget:
        options["budget"] = cost
    if tpr < (requirement.min_tpr or 0):
        options["min_tpr"] = floor(tpr * 1000) / 1000
    if requirement.max_fpr is not None and fpr > requirement.max_fpr:
        options["max_fpr"] = ceil(fpr * 1000) / 1000
    return options | ({"assurance": 0} if options and requirement.assurance else {})
