"""One BOM for several faults.

The cheapest set for each fault alone is no guide: a dear sensor that serves them all is on no
single fault's frontier. So BOMs are tried in order of cost, and a BOM serves a fault when one of its
subsets is as good as that fault's rule asks.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import reduce
from math import inf
from operator import or_

import numpy as np

from ...core.arrays import Floats, Masks
from ...core.errors import NoDesignError
from ...core.progress import task
from ...core.text import amount
from ...data.study.catalog import Catalog, Ledger
from ..engine import Curve, curves, evaluate_sets
from ..growing import grown
from ..sets.allowed import every_set
from ..sets.problem import Problem
from .assurance import Vetted, as_frontier
from .deciding_points import decides
from .decision import Choice, decide
from .design import first_that_can_decide
from .nearest import in_budget
from .rules import Criterion, as_good, better_without_monitor, criterion_for, rates, rule_in_words

MOST_FREE_SENSORS = 16
BATCH = 1024
VETTED_BATCH = 16
"""Vetting is dear, so little of it may go to BOMs beyond the cheapest that serves."""
_PAID = "already paid"


@dataclass
class _Fault:
    choice: Choice
    criterion: Criterion
    goal: float
    winner: int
    """The set that it would take alone."""
    best: dict[int, float] = field(default_factory=dict)
    """For each BOM tried, the best merit among the usable detectors of its subsets."""
    nominal: dict[int, float] = field(default_factory=dict)
    """Under assurance: the same, but of all detectors, assured or not."""
    assured: list[Vetted] = field(default_factory=list)

    def shortfall(self, boms: Masks) -> Floats:
        """How far each BOM stays below the goal; infinite if it offers no detector. Subsets come first."""
        variants = range(len(self.choice.problem.variants))
        by_bom = zip(*(curves(self.choice.problem, boms, variant) for variant in variants), strict=True)
        for bom, own in zip(boms.tolist(), by_bom, strict=True):
            smaller = [bom & ~(1 << bit) for bit in range(bom.bit_length())]
            for merits in (self.best, self.nominal):
                merits[bom] = max(merits.get(subset, -inf) for subset in smaller)
            for variant, curve in enumerate(own):
                self._improve(bom, variant, curve)
        best = np.array([self.best[bom] for bom in boms.tolist()])
        return np.where(as_good(best, self.goal), 0.0, max(self.goal, -1e9) - best)

    def room(self, bom: int) -> float:
        """How far a BOM is above the goal. Under both limits, the merit itself is the room to them."""
        return self.best[bom] - (self.goal if self.goal > -inf else 0.0)

    def _improve(self, bom: int, variant: int, curve: Curve) -> None:
        """The final tree is grown only for a set that might do better than its subsets."""
        (thresholds, tp, fp), frontier = curve, self.choice.frontier
        merit = self.criterion.merit(tp / frontier.positives, fp / frontier.negatives)
        if self.choice.bar.chance:
            self._vet(bom, variant, merit.max(initial=-inf))
        elif merit.max(initial=-inf) > self.best[bom]:
            usable = decides(grown(self.choice.problem, bom, variant), thresholds)
            top = float(merit[usable].max(initial=self.best[bom]))
            if not better_without_monitor(self.criterion, top):
                self.best[bom] = top

    def _vet(self, bom: int, variant: int, nominal: float) -> None:
        """Only a set that beats its subsets in cross-validation is vetted, or the fault's own winner."""
        choice = self.choice
        assert choice.vetter is not None
        if self.goal == -inf < self.best[bom]:
            return  # under both limits, one assured subset is all that a fault asks
        if nominal > self.nominal[bom] or bom == self.winner:
            self.nominal[bom] = max(nominal, self.nominal[bom])
            points = choice.vetter.assured(bom, variant, choice.bar)
            top = self.criterion.merit(*rates(as_frontier(choice.problem, points))).max(
                initial=self.best[bom]
            )
            if not better_without_monitor(self.criterion, top):
                self.best[bom] = top
                self.assured += points


def share_bom(choices: Mapping[str, Choice]) -> dict[str, Choice]:
    """Narrow each fault's choice to the subsets of one BOM, which then cost nothing more."""
    budget = min(
        (c.requirement.budget for c in choices.values() if c.requirement.budget is not None), default=None
    )
    faults = {name: _alone(name, choice, budget) for name, choice in choices.items()}
    problem = next(iter(choices.values())).problem
    catalog = problem.catalog
    ceilings = problem.limits.ceilings
    if budget is not None:
        ceilings += ((catalog.cost, catalog.cost.steps_within(budget)),)
    affordable = replace(problem, limits=replace(problem.limits, ceilings=ceilings))
    boms, notes = _boms_by_cost(affordable, list(faults.values()))
    for bom, shortfall in _best_first(boms, catalog.cost, list(faults.values())):
        within = {name: _within(fault, bom) for name, fault in faults.items()}
        try:
            read = [decide(one).mask for one in within.values()]
        except NoDesignError:  # regret is now measured within the BOM, where it may favour no monitor
            continue
        if len(boms) == 1:
            standing = "the only BOM that was allowed"
        elif shortfall > 0:
            standing = "the BOM that came closest, for its worst fault, to what each could have alone"
        else:
            standing = "the cheapest BOM that gave each what its own rule asks"
        bought = reduce(or_, read)
        return {
            name: replace(
                within[name], reason=_reason(fault, standing, bom, bought), notes=fault.choice.notes + notes
            )
            for name, fault in faults.items()
        }
    raise _no_bom(catalog, faults, notes)


def _best_first(boms: Masks, cost: Ledger, faults: list[_Fault]) -> Iterator[tuple[int, float]]:
    """The BOMs that offer every fault a detector, with their worst shortfall: by that, cost, and room."""
    costs, shortfall = cost.totals(boms), np.empty(0)
    size = VETTED_BATCH if any(fault.choice.bar.chance for fault in faults) else BATCH

    def may_improve() -> bool:
        served = np.flatnonzero(shortfall == 0)
        return len(shortfall) < len(boms) and (not len(served) or costs[len(shortfall)] == costs[served[0]])

    def rank(row: int) -> tuple[int, list[float]]:
        rooms = sorted(round(fault.room(int(boms[row])), 12) for fault in faults)
        return costs[row], [-room for room in rooms]

    while True:
        with task("Sharing sensors between faults", len(boms) - len(shortfall)) as advance:
            while may_improve():
                batch = boms[len(shortfall) :][:size]
                shortfall = np.append(shortfall, np.max([f.shortfall(batch) for f in faults], axis=0))
                advance(len(batch))
        if not np.isfinite(shortfall).any():
            return
        row = min(np.flatnonzero(shortfall == shortfall.min()).tolist(), key=rank)
        yield int(boms[row]), float(shortfall[row])
        shortfall[row] = inf


def _alone(name: str, choice: Choice, budget: float | None) -> _Fault:
    problem, requirement = choice.problem, choice.requirement.model_copy(update={"budget": budget})
    try:
        if choice.bar.chance:
            winner = decide(choice.asking(budget=budget))
        else:
            winner = first_that_can_decide(problem, choice.frontier, requirement)
    except NoDesignError as error:
        raise error.reworded(f"{name}: {error}") from error
    points = choice.frontier.take(in_budget(choice.frontier, problem.catalog, requirement))
    return _Fault(choice, criterion_for(requirement, points), winner.goal, winner.mask)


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
        names = ", ".join(catalog.names(pool))
        return boms, (f"There are too many BOMs to try all; they were drawn from {names}.",)
    return boms[np.lexsort((boms, np.bitwise_count(boms), catalog.cost.totals(boms)))], ()


def _within(fault: _Fault, bom: int) -> Choice:
    problem = fault.choice.problem
    free = {**problem.catalog.ledgers, _PAID: Ledger(own=(0,) * len(problem.catalog.sensors))}
    catalog = problem.catalog.model_copy(update={"ledgers": free, "objective": _PAID})
    problem = replace(
        problem, catalog=catalog, limits=replace(problem.limits, forbidden=catalog.everything & ~bom)
    )
    if fault.choice.bar.chance:
        frontier = as_frontier(problem, [point for point in fault.assured if not point.mask & ~bom])
    else:
        frontier = evaluate_sets(problem, [mask for mask in fault.best if not mask & ~bom])
    return replace(fault.choice, problem=problem, frontier=frontier)


def _reason(fault: _Fault, standing: str, bom: int, bought: int) -> str:
    """It names no BOM, as choosing one fault again may change that."""
    catalog = fault.choice.problem.catalog
    requirement = fault.choice.requirement.model_copy(update={"budget": None})
    unread = ", ".join(catalog.names(bom & ~bought))
    own = rule_in_words(fault.criterion.name, requirement, catalog.cost.unit, fault.choice.bar.chance)
    lean = f" No final tree read {unread}, so that was left out." if unread else ""
    return (
        f"The faults were chosen together, on {standing}.{lean} Within it, this fault took its best "
        f"detector. Its own rule: {own}"
    )


def _no_bom(catalog: Catalog, faults: Mapping[str, _Fault], untried: tuple[str, ...]) -> NoDesignError:
    unit = catalog.cost.unit
    each = "; ".join(
        f"{name} with {catalog.name(fault.winner)} ({amount(catalog.cost_of(fault.winner), unit)})"
        for name, fault in faults.items()
    )
    message = (
        f"No one BOM {'that was tried' if untried else 'within the budget and limits'} meets every fault's "
        f"requirement. Each can be met alone: {each}. Raise the budget or the limits, or loosen a "
        "requirement."
    )
    return NoDesignError(" ".join([message, *untried]))
