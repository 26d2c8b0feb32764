"""The requirement's rule, applied only to designs that are likely to meet the limits in service.

The search's own cross-validation nominates sets. Each is then vetted: its final model is grown, and tried
at several thresholds on cycles that were left out.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from math import inf

import numpy as np

from ...core.arrays import Floats
from ...core.monitor import Rates
from ...core.requirement import Requirement
from ..engine import curves
from ..growing import grown
from ..prediction.forecast import Forecast, Forecaster
from ..rocchc.frontier import Frontier
from ..sets.problem import Problem
from .deciding_points import decides, shipped_thresholds
from .design import Design, goal_of, unread_sensors
from .nearest import in_budget
from .rules import (
    ONE_LIMIT,
    Criterion,
    as_good,
    better_without_monitor,
    criterion_for,
    near_guessing,
    rates,
    within_limits,
)

MOST_THRESHOLDS = 12
CHEAPEST_VETTED = 16
BEST_VETTED = 6
"""Of more nominees than these two together, only the cheapest and the best are vetted."""
_FOR_A_CURE = 0.05
"""The chance that is given up to end false alarms which monitors have recorded."""


@dataclass(frozen=True)
class Bar:
    """What a design's forecast must reach."""

    chance: float = 0.0
    """Of meeting the limits on TPR and FPR."""
    on_alarms: bool = False
    """Whether it must keep the limit on false alarm events too."""


MARGINAL = Bar()


@dataclass(frozen=True)
class Vetted:
    """An operating point that meets the limits in cross-validation, with its forecast."""

    mask: int
    variant: int
    threshold: float
    cross_validated: Rates
    forecast: Forecast

    def clears(self, bar: Bar) -> bool:
        return self.forecast.chance >= bar.chance and (
            not bar.on_alarms or self.forecast.chance_with_alarms >= bar.chance
        )


@dataclass(frozen=True, eq=False)
class Vetter:
    """Vets the sets that a `forecaster` speaks of against its rate limits, each set once."""

    forecaster: Forecaster
    known: dict[tuple[int, int], list[Vetted]] = field(default_factory=dict)

    @property
    def problem(self) -> Problem:
        return self.forecaster.problem

    def points(self, mask: int, variant: int) -> list[Vetted]:
        """Those of the set `mask`, or of the smaller set that its final model reads."""
        if (mask, variant) not in self.known:
            read = self.problem.catalog.owning(grown(self.problem, mask, variant).features_read())
            lean = read | mask & self.problem.limits.required
            if read and lean != mask:
                return self.points(lean, variant)
            self.known[mask, variant] = _curing(self._vet(mask, variant), self.forecaster.requirement.level)
        return self.known[mask, variant]

    def assured(self, mask: int, variant: int, bar: Bar) -> list[Vetted]:
        """The `points` that clear the `bar`."""
        return [point for point in self.points(mask, variant) if point.clears(bar)]

    def _vet(self, mask: int, variant: int) -> list[Vetted]:
        problem, required = self.problem, self.forecaster.requirement
        model, ((thresholds, tp, fp),) = grown(problem, mask, variant), curves(problem, [mask], variant)
        thresholds = shipped_thresholds(model, thresholds)
        tpr, fpr = tp / problem.fault.sum(), fp / (~problem.fault).sum()
        rows = np.flatnonzero(within_limits(required, tpr, fpr) & (tpr > fpr) & decides(model, thresholds))
        if model.is_tree:  # thresholds between the same two leaves ship the same detector
            detector = np.searchsorted(np.unique(model.trees[0].leaf_scores()), thresholds[rows])
            order = np.lexsort((fpr[rows] - tpr[rows], detector))
            rows = rows[order][np.unique(detector[order], return_index=True)[1]]
        if len(rows) > MOST_THRESHOLDS:
            rows = rows[_spread((fpr[rows] + tpr[rows]) * (-1 if required.max_fpr is None else 1))]
        forecasts = self.forecaster.at(mask, variant, thresholds[rows]) if len(rows) else []
        return [
            Vetted(mask, variant, float(thresholds[row]), Rates(tpr=tpr[row], fpr=fpr[row]), one)
            for row, one in zip(rows, forecasts, strict=True)
        ]


def _curing(points: list[Vetted], level: float) -> list[Vetted]:
    """Without those that go on with a monitor's false alarms, if one that is nearly as likely ends them.

    The forecast gives no credit for that, as it tests each unit by a model that has not seen it.
    """
    enough = min(max((one.forecast.chance for one in points), default=0) - _FOR_A_CURE, level)
    fewest = min((one.forecast.uncured for one in points if one.forecast.chance >= enough), default=0)
    return [one for one in points if one.forecast.uncured <= fewest]


def _spread(place: Floats) -> list[int]:
    """Some of the points of a curve, by their `place` along it: closest together at its high end."""
    steps = place.max() - np.ptp(place) * np.linspace(0, 1, MOST_THRESHOLDS) ** 1.5
    return sorted({int(np.abs(place - step).argmin()) for step in steps})


def is_a_coin(forecast: Forecast) -> bool:
    """The final model can be one where the search's were not: a threshold may fall between other leaves."""
    misses = forecast.misses
    return misses is not None and bool(near_guessing(1 - misses.estimate, forecast.false_alarms.estimate))


class Shortlist:
    """The sets that a `frontier` nominates under a `requirement`. Each is vetted when it is first needed."""

    def __init__(
        self, problem: Problem, frontier: Frontier, requirement: Requirement, vetter: Vetter
    ) -> None:
        self._problem, self._vetter = problem, vetter
        self._points = frontier.take(in_budget(frontier, problem.catalog, requirement))
        self._criterion = criterion_for(requirement, self._points)
        self._merit = self._criterion.merit(*rates(self._points))
        lead = np.subtract(*rates(self._points))[np.isfinite(self._merit)].max(initial=0)
        # One limit alone is surest where the model never alarms, or always does.
        self._least_lead = lead / 2

    def winner(self, bar: Bar) -> Design | None:
        """The rule's, among the points that clear the `bar`; None if none does."""
        problem, criterion, goal, leaders = self._problem, self._criterion, -inf, []
        if criterion.slack != inf:
            best = _nominees(self._points, self._merit, cheapest_first=False)
            if leaders := list(chain.from_iterable(self._offers(best, bar))):
                goal = goal_of(problem, as_frontier(problem, leaders), criterion)

        def good(points: list[Vetted]) -> list[Vetted]:
            return [one for one in points if as_good(np.array(self._merit_of(one)), goal)]

        merit = np.where(as_good(self._merit, goal), self._merit, -inf)
        offers = map(good, self._offers(_nominees(self._points, merit, cheapest_first=True), bar))
        if not (finalists := next(filter(None, offers), []) + good(leaders)):
            return None
        rank = (lambda one: one.forecast.chance) if criterion.slack == inf else self._merit_of
        winner = min(
            finalists,
            key=lambda one: (problem.catalog.cost.total(one.mask), -rank(one), -self._merit_of(one)),
        )
        return _design(problem, winner, criterion, goal, bar.chance)

    def best_chance(self) -> float:
        offers = self._offers(_nominees(self._points, self._merit, cheapest_first=True), MARGINAL)
        return max((one.forecast.chance for one in chain.from_iterable(offers)), default=0.0)

    def _merit_of(self, point: Vetted) -> float:
        tpr, fpr = np.array([[point.cross_validated.tpr], [point.cross_validated.fpr]])
        if self._criterion.name in ONE_LIMIT and (is_a_coin(point.forecast) or tpr - fpr < self._least_lead):
            return -inf
        return float(self._criterion.merit(tpr, fpr)[0])

    def _offers(self, sets: Sequence[tuple[int, int]], bar: Bar) -> Iterator[list[Vetted]]:
        for mask, variant in sets:
            merits = ((one, self._merit_of(one)) for one in self._vetter.assured(mask, variant, bar))
            yield [
                one
                for one, merit in merits
                if merit > -inf and not better_without_monitor(self._criterion, merit)
            ]


def as_frontier(problem: Problem, points: Sequence[Vetted]) -> Frontier:
    """The vetted `points` in order of their cost in this `problem`. Those that others beat stay."""
    rows = sorted(points, key=lambda one: problem.catalog.cost.total(one.mask))
    masks = np.array([one.mask for one in rows], np.uint64)
    positives, negatives = int(problem.fault.sum()), int((~problem.fault).sum())
    return Frontier(
        mask=masks,
        variant=np.array([one.variant for one in rows], np.int64),
        cost=problem.catalog.cost.totals(masks),
        threshold=np.array([one.threshold for one in rows], np.float32),
        tp=np.array([round(one.cross_validated.tpr * positives) for one in rows], np.int64),
        fp=np.array([round(one.cross_validated.fpr * negatives) for one in rows], np.int64),
        positives=positives,
        negatives=negatives,
    )


def _nominees(points: Frontier, merit: Floats, *, cheapest_first: bool) -> list[tuple[int, int]]:
    """The sets and variants with a finite `merit` that are worth vetting: by cost, or else only the best."""

    def sets(order: Sequence[int]) -> list[tuple[int, int]]:
        rows = (row for row in order if np.isfinite(merit[row]))
        return list(dict.fromkeys((int(points.mask[row]), int(points.variant[row])) for row in rows))

    best = sets(np.lexsort((points.cost, -merit)).tolist())[:BEST_VETTED]
    by_cost = sets(np.lexsort((-merit, points.cost)).tolist())
    if not cheapest_first:
        return best
    return [one for place, one in enumerate(by_cost) if place < CHEAPEST_VETTED or one in best]


def _design(problem: Problem, winner: Vetted, criterion: Criterion, goal: float, level: float) -> Design:
    model = grown(problem, winner.mask, winner.variant)
    notes = unread_sensors(problem, winner.mask, model)
    design = Design(
        winner.mask,
        winner.variant,
        winner.threshold,
        model,
        winner.cross_validated,
        criterion.name,
        notes,
        goal,
    )
    return replace(design, aim=_aim(winner, criterion.requirement, level))


def _aim(winner: Vetted, requirement: Requirement, level: float) -> Requirement:
    """The stricter limits that a chance of `level` came to for this design."""
    forecast, scored, stricter = winner.forecast, winner.cross_validated, {}
    if requirement.min_tpr is not None and forecast.misses:
        stricter["min_tpr"] = min(
            scored.tpr, 1 - forecast.misses.most_assured(1 - requirement.min_tpr, level)
        )
    if requirement.max_fpr is not None:
        stricter["max_fpr"] = max(scored.fpr, forecast.false_alarms.most_assured(requirement.max_fpr, level))
    return requirement.model_copy(update=stricter)
