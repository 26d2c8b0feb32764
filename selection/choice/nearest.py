"""When no design meets a requirement: the ones that come closest, and why each is of interest."""

from math import inf

import numpy as np

from ...core.arrays import Bools, Floats
from ...core.errors import NoDesignError
from ...core.requirement import Requirement
from ...data.study.catalog import Catalog
from ..rocchc.frontier import Frontier
from .rules import cheapest_as_good, rates, within_limits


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
    views: list[tuple[str, Bools, Floats]] = [
        (
            "cheapest above the budget",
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
        views.append(("misses by least", affordable & (missed > 0), -missed))
    else:
        views.append(("best TPR - FPR", affordable, tpr - fpr))

    nearest: dict[int, dict[str, object]] = {}
    for view, rows, value in views:
        merit = np.where(rows & (tpr > fpr), value, -inf)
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
    limits = requirement.limits_in_words()
    why = why or (
        f"No design {f'reaches {limits}' if limits else 'does better than chance'}"
        f"{requirement.budget_clause(catalog.cost.unit)} in cross-validation. Loosen the requirement, or add "
        "sensors or data."
    )
    return NoDesignError(why, list(nearest.values()))
