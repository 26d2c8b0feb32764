"""One BOM for several faults.

The cheapest set for each fault alone is no guide: a dear sensor that serves them all is on no
single fault's frontier. So BOMs are tried in order of cost, and a BOM serves a fault when one of its
subsets is as good as that fault's rule asks.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from math import inf

import numpy as np

from ..core.arrays import Floats, Masks
from ..core.errors import NoDesignError
from ..core.monitor import Rule
from ..core.progress import task
from ..core.text import amount
from ..data.catalog import Catalog, Ledger
from .design import Choice, goal_of, settle
from .engine import Evaluator
from .nearest import in_budget
from .problem import Problem
from .rules import Criterion, as_good, criterion_for, rates
from .sensor_sets import every_set

MOST_FREE_SENSORS = 16
BATCH = 1024
_PAID = "already paid"


@dataclass
class _Fault:
    choice: Choice
    evaluator: Evaluator
    criterion: Criterion
    goal: float
    winner: int
    """The set that it would take alone."""
    best: dict[int, float] = field(default_factory=dict)
    """For each BOM tried, the best merit among its subsets."""

    def shortfall(self, boms: Masks) -> Floats:
        """How far each BOM stays below the goal; infinite if it breaks a rate limit. Subsets come first."""
        frontier = self.choice.frontier
        own = np.full(len(boms), -inf)
        for variant in range(len(self.choice.problem.variants)):
            for index, (_, tp, fp) in enumerate(self.evaluator.curves(boms, variant)):
                merit = self.criterion.merit(tp / frontier.positives, fp / frontier.negatives)
                own[index] = merit.max(initial=own[index])
        for bom, merit in zip(boms.tolist(), own.tolist(), strict=True):
            smaller = (bom & ~(1 << bit) for bit in range(bom.bit_length()))
            self.best[bom] = max([merit, *(self.best.get(subset, -inf) for subset in smaller)])
        best = np.array([self.best[bom] for bom in boms.tolist()])
        return np.where(as_good(best, self.goal), 0.0, max(self.goal, -1e9) - best)


def share_bom(choices: Mapping[str, Choice]) -> dict[str, Choice]:
    """Narrow each fault's choice to the subsets of one BOM, which then cost nothing more."""
    budget = min(
        (c.requirement.budget for c in choices.values() if c.requirement.budget is not None), default=None
    )
    faults = {name: _alone(name, choice, budget) for name, choice in choices.items()}
    problem = next(iter(choices.values())).problem
    catalog = problem.catalog
    boms, notes = _boms_by_cost(problem, list(faults.values()))
    shortfall = np.empty(0)
    most = inf if budget is None else catalog.cost.steps_within(budget)
    boms = boms[catalog.cost.totals(boms) <= most]
    with task("Sharing sensors between faults", len(boms)) as advance:
        while len(shortfall) < len(boms) and shortfall.all():
            batch = boms[len(shortfall) :][:BATCH]
            shortfall = np.append(shortfall, np.max([f.shortfall(batch) for f in faults.values()], axis=0))
            advance(len(batch))
    if not np.isfinite(shortfall).any():
        raise _no_bom(problem, faults)

    bom = int(boms[shortfall.argmin()])
    if len(boms) == 1:
        why = "is the only BOM that was allowed"
    elif shortfall.min() > 0:
        why = "comes closest, for its worst fault, to what each fault could have alone within the limits"
    else:
        why = "is the cheapest BOM that gives every fault what its own rule asks"
    notes += (
        "The bands allow for the choice of detector within the BOM, but not for the choice of the BOM.",
    )
    return {
        name: _within(fault, bom, f"{_priced(catalog, bom)} {why}.", notes) for name, fault in faults.items()
    }


def _alone(name: str, choice: Choice, budget: float | None) -> _Fault:
    problem, requirement = choice.problem, choice.requirement.model_copy(update={"budget": budget})
    try:
        winner = settle(problem, choice.frontier, requirement).mask
    except NoDesignError as error:
        raise NoDesignError(f"{name}: {error}", error.nearest) from error
    points = choice.frontier.take(in_budget(choice.frontier, problem.catalog, requirement))
    evaluator, criterion = Evaluator(problem), criterion_for(requirement, points)
    return _Fault(choice, evaluator, criterion, goal_of(problem, evaluator, points, criterion), winner)


def _boms_by_cost(problem: Problem, faults: list[_Fault]) -> tuple[Masks, tuple[str, ...]]:
    """Every allowed set, subsets first; if those are too many, every set of the most promising sensors."""
    catalog = problem.catalog
    boms = every_set(problem, 2**MOST_FREE_SENSORS)
    if boms is None:
        promising = [fault.winner for fault in faults]
        for fault in faults:
            frontier = fault.choice.frontier
            promising += frontier.mask[as_good(fault.criterion.merit(*rates(frontier)), fault.goal)].tolist()
        ranked = dict.fromkeys(
            name for mask in promising for name in catalog.names(mask & ~problem.limits.required)
        )
        pool = catalog.mask(list(ranked)[:MOST_FREE_SENSORS]) | problem.limits.required
        limits = replace(problem.limits, forbidden=catalog.everything & ~pool)
        boms, _ = _boms_by_cost(replace(problem, limits=limits), faults)
        note = f"There are too many BOMs to try all; they were drawn from {', '.join(catalog.names(pool))}."
        return boms, (note,)
    return boms[np.lexsort((boms, np.bitwise_count(boms), catalog.cost.totals(boms)))], ()


def _within(fault: _Fault, bom: int, why: str, notes: tuple[str, ...]) -> Choice:
    problem = fault.choice.problem
    free = {**problem.catalog.ledgers, _PAID: Ledger(own=(0,) * len(problem.catalog.sensors))}
    catalog = problem.catalog.model_copy(update={"ledgers": free, "objective": _PAID})
    problem = replace(
        problem, catalog=catalog, limits=replace(problem.limits, forbidden=catalog.everything & ~bom)
    )
    subsets = [mask for mask in fault.best if not mask & ~bom]
    rule = fault.criterion.rule
    text = f"{why} Within it, this fault takes its best detector. Its own rule: {rule.text}"
    return Choice(
        problem,
        Evaluator(problem).evaluate_sets(subsets),
        fault.choice.requirement,
        Rule(name=rule.name, text=text),
        notes,
    )


def _no_bom(problem: Problem, faults: Mapping[str, _Fault]) -> NoDesignError:
    catalog = problem.catalog
    alone = "; ".join(f"{name} with {_priced(catalog, fault.winner)}" for name, fault in faults.items())
    return NoDesignError(
        f"No one BOM within the budget and limits meets every fault's requirement. Each can be met alone: "
        f"{alone}. Raise the budget or the limits, or loosen a requirement."
    )


def _priced(catalog: Catalog, mask: int) -> str:
    return f"{catalog.name(mask)} ({amount(catalog.cost_of(mask), catalog.cost.unit)})"
