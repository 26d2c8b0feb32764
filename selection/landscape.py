"""What lies around a selection and its chosen design: all that a report shows and no step has stored."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from math import inf
from typing import Literal

import numpy as np

from ..core.arrays import Bools, Floats, Masks
from ..core.errors import NoDesignError
from ..core.models.tree import singles
from ..core.monitor import Monitor
from ..core.requirement import Requirement
from ..core.validation.advice import LimitOutlook, chance_of_all, chance_of_rates
from .choice.deciding_points import decides, deciding_frontier, sets_in_reserve
from .choice.decision import Choice
from .choice.nearest import in_budget
from .choice.picking import Detection, pick
from .choice.rivals import has_few_faults, with_model
from .choice.rules import as_good, cheapest_as_good, criterion_for, rates, standing
from .confidence import MOST_BANDED, ConfidenceSelection, select_with_confidence
from .engine import curves as set_curves
from .engine import evaluate_sets
from .growing import grown
from .prediction.forecast import Forecast, Forecaster
from .roc_bands import RocBands, design_bands
from .rocchc.frontier import Frontier
from .rocchc.hull import upper_hull
from .sets.allowed import every_set, sensor_bits
from .sets.problem import Problem
from .summary.selection_file import Selection

MOST_DRAWN, FEWEST_DRAWN = 1023, 8
# Both count sets * cycles * tree variants, and not seconds, so that a report is the same on any machine.
DRAWING_EFFORT = 1_000_000
BANDING_EFFORT = 500_000

Role = Literal["cheaper", "chosen", "anew", "tie", "same_cost", "dearer"]
MOST_OF_SAME_COST = 2
_ALIKE = 0.005
"""Forecasts of a rate that are closer than this lead to the same comparison."""


@dataclass(frozen=True, eq=False)
class CurveSample:
    masks: Masks
    """Dearest first."""
    curves: list[Floats]
    complete: bool
    """Whether these are all the allowed sets."""


def sample_sets(problem: Problem) -> CurveSample:
    masks, complete = _sample(problem)
    masks = masks[np.argsort(-problem.catalog.cost.totals(masks), kind="stable")]
    return CurveSample(masks, roc_curves(problem, masks), complete)


def _sample(problem: Problem) -> tuple[Masks, bool]:
    most = min(max(_affordable(problem, DRAWING_EFFORT), FEWEST_DRAWN), MOST_DRAWN)
    if (masks := every_set(problem, most)) is not None:
        return masks, True
    # Sizes are drawn evenly: of sets drawn evenly, nearly all would hold about half the sensors.
    random, bits = np.random.default_rng(0), sensor_bits(problem)
    sizes = random.integers(1, min(len(bits), problem.limits.max_sensors or len(bits)) + 1, most)
    masks = np.full(most, problem.limits.required, np.uint64)
    for turn, added in enumerate(random.permuted(np.tile(bits, (most, 1)), axis=1).T):
        masks = np.where((turn < sizes) & problem.limits.allow(masks | added), masks | added, masks)
    return np.unique(masks[masks != 0]), False


def roc_curves(problem: Problem, masks: Masks) -> list[Floats]:
    """Rows of FPR and TPR for each set: its unbeaten points over all tree variants, corner to corner."""
    positives = int(problem.fault.sum())
    negatives = len(problem.fault) - positives
    curves = []
    for variants in zip(*(set_curves(problem, masks, v) for v in range(len(problem.variants))), strict=True):
        tp, fp = (np.concatenate([curve[column] for curve in variants]) for column in (1, 2))
        order = np.lexsort((-tp, fp))
        order = order[np.diff(np.maximum.accumulate(tp[order]), prepend=0) > 0]
        curves.append(np.c_[np.r_[0, fp[order] / negatives, 1], np.r_[0, tp[order] / positives, 1]])
    return curves


def confidence_sweep(problem: Problem, frontier: Frontier) -> ConfidenceSelection | None:
    """None unless it is quick."""
    if every_set(problem, min(_affordable(problem, BANDING_EFFORT), MOST_BANDED)) is None:
        return None
    return select_with_confidence(problem, frontier)


def _affordable(problem: Problem, effort: int) -> int:
    return effort // (len(problem.fault) * len(problem.variants))


@dataclass(frozen=True)
class Contender:
    mask: int
    variant: int
    tp: int
    fp: int
    threshold: float
    decides: bool
    smaller: int | None
    """The set that is left when the sensors that the final model does not read are dropped."""
    reserve: bool


class Contenders:
    """Every operating point that can win under some error costs and budget, with what `settle` would do next.

    `choice.design.settle` takes the point of least expected cost, turns to the points in reserve if the final
    model cannot decide at its threshold, and moves on to a smaller set if that model leaves a sensor unread.
    Only a point on a hull can be the least for any costs, so the models of those few are grown here.
    """

    def __init__(self, problem: Problem, frontier: Frontier) -> None:
        self.several_settings = len(problem.variants) > 1
        self.has_few_faults = has_few_faults(problem)
        self.masks: set[int] = set()
        self.smaller: dict[int, list[Contender]] = {}
        """The contenders of each set that is left when unread sensors are dropped."""
        self.points = self._among(problem, frontier)

    def _among(self, problem: Problem, frontier: Frontier, sets: Masks | None = None) -> list[Contender]:
        """The points that can win or be passed over, in the frontier's order; then those in reserve."""
        points = self._on_hull(problem, frontier, reserve=False)
        if all(point.decides for point in points):
            return points
        sets = sets_in_reserve(problem, frontier)[0] if sets is None else sets
        return points + self._on_hull(problem, deciding_frontier(problem, sets), reserve=True)

    def _on_hull(self, problem: Problem, frontier: Frontier, reserve: bool) -> list[Contender]:
        rows = np.flatnonzero(_on_own_hull(frontier)).tolist()
        return [self._point(problem, frontier, row, reserve) for row in rows]

    def _point(self, problem: Problem, frontier: Frontier, row: int, reserve: bool) -> Contender:
        mask = int(frontier.mask[row])
        model = grown(problem, mask, int(frontier.variant[row]))
        can_decide = bool(decides(model, frontier.threshold[row]))
        smaller = problem.catalog.owning(model.features_read()) | mask & problem.limits.required
        shrinks = can_decide and smaller != mask
        if shrinks and smaller not in self.smaller:
            alone = np.array([smaller], np.uint64)
            self.smaller[smaller] = self._among(problem, evaluate_sets(problem, alone), alone)
        self.masks |= {mask, smaller} if shrinks else {mask}
        variant, tp, fp = (int(column[row]) for column in (frontier.variant, frontier.tp, frontier.fp))
        threshold = float(frontier.threshold[row])
        return Contender(mask, variant, tp, fp, threshold, can_decide, smaller if shrinks else None, reserve)


def _on_own_hull(frontier: Frontier) -> Bools:
    """Which points touch the hull of all that costs no more. One along an edge counts, as it can tie."""
    fp, tp, negatives, positives = frontier.fp, frontier.tp, frontier.negatives, frontier.positives
    touches = np.zeros(len(frontier), bool)
    standing = np.empty(0, np.int64)
    for cost in np.unique(frontier.cost):
        arrivals = np.flatnonzero(frontier.cost == cost)
        rows = np.concatenate([standing, arrivals])
        standing = rows[upper_hull(fp[rows], tp[rows], negatives, positives)]
        x, y = np.r_[0, fp[standing], negatives], np.r_[0, tp[standing], positives]
        above = np.diff(x) * (tp[arrivals, None] - y[:-1]) - np.diff(y) * (fp[arrivals, None] - x[:-1])
        touches[arrivals] = (above >= 0).any(axis=1)
    return touches & (tp * negatives > fp * positives)


@dataclass(frozen=True)
class Alternative:
    """A set's forecast under the monitor's requirement, at the threshold that `choose` gives it."""

    role: Role
    """`anew` is the chosen design, where today's forecast is not the one that was stored with it."""
    sensors: tuple[str, ...]
    cost: float
    tpr: float
    fpr: float
    limits: tuple[LimitOutlook, ...]
    in_budget: bool

    @property
    def chance(self) -> float | None:
        return chance_of_all(self.limits)

    @property
    def chance_of_rates(self) -> float | None:
        return chance_of_rates(self.limits)


@dataclass(frozen=True)
class Alternatives:
    """The designs beside the chosen one: what less money would lose, and what more would buy."""

    shown: list[Alternative]
    more_ties: int


def alternatives(forecaster: Forecaster, frontier: Frontier, monitor: Monitor) -> Alternatives:
    """The search's scores only nominate the sets. The `forecaster` has the `monitor`'s requirement."""
    problem, budget = forecaster.problem, monitor.requirement.budget
    catalog = problem.catalog

    def describe(role: Role, forecast: Forecast) -> Alternative:
        tpr, fpr = forecast.centres
        sensors, cost = catalog.names(forecast.mask), catalog.cost_of(forecast.mask)
        affordable = budget is None or cost <= budget
        return Alternative(role, sensors, cost, tpr, fpr, forecast.limits(), affordable)

    def chosen(mask: int) -> Iterator[Alternative]:
        variant, stored = problem.variants.index(monitor.settings), monitor.advice_details.limits
        anew = describe("anew", forecaster.at(mask, variant, singles([monitor.threshold]))[0])
        tpr, fpr = monitor.predicted.tpr or 0.0, monitor.predicted.fpr
        yield replace(anew, role="chosen", tpr=tpr, fpr=fpr, limits=stored)
        if max(abs(tpr - anew.tpr), abs(fpr - anew.fpr)) > _ALIKE or (anew.limits and not stored):
            yield anew

    nominees, more_ties = _nominees(problem, frontier, monitor)
    shown: list[Alternative] = []
    for role, mask in nominees:
        if role == "chosen":
            shown += chosen(mask)
        elif forecast := _if_named(forecaster, mask):
            shown.append(describe(role, forecast))
    return Alternatives(shown, more_ties)


def _if_named(forecaster: Forecaster, mask: int) -> Forecast | None:
    """Of what `choose` makes of these sensors at any price; if it refuses, of the best that it offers."""
    problem, stated = forecaster.problem, forecaster.requirement.model_copy(update={"budget": None})
    problem = replace(problem, limits=problem.limits.only(mask, problem.catalog, "sensors"))
    points = evaluate_sets(problem, [problem.limits.required])

    def picked(required: Requirement) -> Forecast:
        own = replace(forecaster, problem=problem, requirement=required, known={})
        return pick({"": Detection(Choice(problem, points, required), own)})[""].forecast

    try:
        return picked(stated)
    except NoDesignError as error:
        with suppress(NoDesignError):
            best = picked(stated.model_copy(update=error.takes) if error.takes else Requirement())
            return forecaster.at(best.mask, best.variant, singles([best.threshold]))[0]
    return None


def _nominees(problem: Problem, frontier: Frontier, monitor: Monitor) -> tuple[list[tuple[Role, int]], int]:
    """By the monitor's rule: the best cheaper set, those of its cost, and the cheapest better one.

    Also the number of ties that are not listed.
    """
    catalog, required = problem.catalog, monitor.requirement
    chosen = catalog.mask(monitor.sensors)
    criterion = criterion_for(required, frontier.take(in_budget(frontier, catalog, required)))
    cost, scored = catalog.cost.total(chosen), monitor.cross_validated
    assert scored is not None
    own = standing(criterion, np.array([scored.tpr]), np.array([scored.fpr]))
    merits = standing(criterion, *rates(frontier))

    def best(role: Role, among: Bools) -> Iterator[tuple[Role, int]]:
        merit = np.where(among, merits, -inf)
        if np.isfinite(merit).any():
            yield role, int(frontier.mask[cheapest_as_good(frontier, merit, merit.max())])

    rivals = np.flatnonzero((frontier.cost == cost) & (frontier.mask != chosen))
    rivals = rivals[np.argsort(-merits[rivals], kind="stable")]
    equal = as_good(merits[rivals], own[0]) & as_good(-merits[rivals], -own[0])
    ties = set(frontier.mask[rivals[equal]].tolist())
    listed = list(dict.fromkeys(frontier.mask[rivals].tolist()))[:MOST_OF_SAME_COST]
    for_the_money = merits[frontier.cost <= cost].max(initial=own[0])
    better = np.isfinite(merits) & ~as_good(-merits, -for_the_money)

    found: list[tuple[Role, int]] = [*best("cheaper", frontier.cost < cost), ("chosen", chosen)]
    found += [("tie" if mask in ties else "same_cost", mask) for mask in listed]
    if better.any():
        found += best("dearer", better & (frontier.cost == frontier.cost[better].min()))
    return found, len(ties - set(listed))


@dataclass(frozen=True, eq=False)
class Landscape:
    sample: CurveSample
    pareto_curves: list[Floats]
    contenders: Contenders
    sweep: ConfidenceSelection | None
    banded: tuple[int, int] | None
    """The mask and variant of the chosen set; before a choice, of the set with the highest beta."""
    bands: RocBands | None
    alternatives: Alternatives | None


def map_landscape(
    forecaster: Forecaster, selection: Selection, monitor: Monitor | None, *, sweep: bool
) -> Landscape:
    """The effort is bounded, and depends on the size of the problem alone. A `sweep` regrows every set."""
    problem, level = forecaster.problem, forecaster.level
    frontier, mask_of = selection.frontier(), problem.catalog.mask
    if not frontier.positives:  # nothing was searched
        nothing = CurveSample(frontier.mask, [], complete=True)
        return Landscape(nothing, [], Contenders(problem, frontier), None, None, None, None)
    banded, own = None, problem
    if monitor:
        if monitor.settings not in problem.variants:  # `choose` took another model than the search's
            own = with_model(problem, monitor.settings)
        banded = mask_of(monitor.sensors), own.variants.index(monitor.settings)
    elif selection.pareto:
        best = max(selection.pareto, key=lambda design: design.beta)
        banded = mask_of(best.sensors), best.vertices[0].variant if best.vertices else 0
    return Landscape(
        sample=sample_sets(problem),
        pareto_curves=roc_curves(
            problem, np.array([mask_of(d.sensors) for d in selection.pareto], np.uint64)
        ),
        contenders=Contenders(problem, frontier),
        sweep=selection.confidence or (confidence_sweep(problem, frontier) if sweep else None),
        banded=banded,
        bands=design_bands(own, *banded, level) if banded else None,
        alternatives=alternatives(replace(forecaster, problem=own), frontier, monitor) if monitor else None,
    )
