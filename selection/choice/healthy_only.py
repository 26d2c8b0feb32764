"""The design of a study without faulty cycles: a distance, at the lowest threshold that keeps `max_fpr`.

Nothing in such recordings says which sensor would show a fault, so all that are allowed are used.
"""

from dataclasses import replace

import numpy as np

from ...core.arrays import Singles
from ...core.errors import InputError, NoDesignError
from ...core.models.distance import SCORE_BITS, times_typical
from ...core.models.tree import singles
from ...core.requirement import Requirement
from ...core.spelling import option
from ...core.text import amount
from ...core.validation.offers import Assurance, Offer, none_assured
from ..growing import grown
from ..prediction.forecast import Forecast, Forecaster
from ..sets.problem import Problem
from .deciding_points import decides
from .design import Design
from .picking import Detection, Picked

USUAL_FPR = 0.05
THRESHOLDS = 25
NEARLY = 0.85
"""With few runs the doubt is of a bad run, which alarms at any threshold. The last points of chance would put
the threshold beyond the wildest healthy cycle, where it notices next to nothing."""
CLEAR_GAIN = 0.95
"""Compensation wins if it leaves the alarm's reach at most this share, on the features' geometric mean."""
_OF_FAULTS = ("min_tpr", "cost_fp", "cost_fn", "prevalence")


def for_healthy_only(stated: Requirement) -> tuple[Requirement, tuple[str, ...]]:
    """What healthy recordings can answer of the `stated` requirement, and notes on the difference."""
    notes, changes = [], dict[str, float | None].fromkeys(_OF_FAULTS)
    if unused := [key for key in _OF_FAULTS if getattr(stated, key) is not None]:
        notes.append(f"Without faulty cycles, nothing can be said of {', '.join(unused)}. It is left aside.")
    if stated.max_fpr is None:
        notes.append(f"No max_fpr is stated, so the threshold keeps an FPR of {USUAL_FPR:g}.")
        changes["max_fpr"] = USUAL_FPR
    return stated.model_copy(update=changes), tuple(notes)


def pick_healthy_only(detection: Detection, threshold: float | None = None) -> Picked:
    """The assured threshold, or else a likely one. A `threshold` that is given stands in for that.

    Raises `NoDesignError` if a stated assurance cannot be had.
    """
    source, required = detection.forecaster, detection.choice.requirement
    problem, (mask, variant) = source.problem, _set_and_variant(source)
    model, unit = grown(problem, mask, variant), problem.catalog.cost.unit
    tried = source.at(mask, variant, _thresholds(source, mask, variant))
    best = _lowest(tried, required.level)
    assured, likeliest = best.chance >= required.level, max(tried, key=lambda one: one.chance)
    short = None if assured else likeliest if required.assurance else best

    def offer(one: Forecast) -> Offer:
        return Offer(
            sensors=problem.catalog.names(mask), cost=problem.catalog.cost_of(mask), threshold=one.threshold,
            trees=0, tpr=None, fpr=float(one.false_alarms.estimate), chance_of_meeting=one.chance,
        )  # fmt: skip

    compared = Assurance(
        level=required.level,
        on_new_units="units" in source.factors,
        marginal=offer(tried[0]),
        assured=offer(best) if assured else None,
        nearest=short and offer(likeliest),
        more_runs=short and short.more_runs(required.level, detection.held_out),
        cause=short and short.cause,
    )
    if threshold is not None:
        if not decides(model, singles(threshold)):
            raise InputError(f"At a threshold of {threshold:g}, a distance would never or always alarm.")
        (best,) = source.at(mask, variant, singles([threshold]))
    elif required.assurance == 0:
        best = tried[0]
    elif required.assurance and not assured:
        said = [none_assured(required, unit), *compared.likeliest(unit), compared.way_on(unit)]
        raise NoDesignError(" ".join(said), takes={"assurance": int(likeliest.chance * 100) / 100 or 0})
    design = Design(
        mask, variant, best.threshold, model, None, "healthy_only", threshold_given=threshold is not None
    )
    picked = Picked(detection.choice, design, best)
    return picked if picked.chance is None else replace(picked, assurance=compared)


def _lowest(tried: list[Forecast], level: float) -> Forecast:
    """Of thresholds in rising order: the first that is assured, or else that is nearly as likely as any.

    One that keeps the limit on false alarm events too comes first.
    """
    if tried[0].source.may_show_alarm_limit and (
        quiet := next((one for one in tried if one.chance_with_alarms >= level), None)
    ):
        return quiet
    best = max(one.chance for one in tried)
    return next(one for one in tried if one.chance >= (level if best >= level else NEARLY * best))


def _thresholds(source: Forecaster, mask: int, variant: int) -> Singles:
    """Rising, from the one that just keeps `max_fpr` on cycles that were left out to one beyond them all."""
    shares = 1 - np.linspace(source.requirement.max_fpr or 0, 0, THRESHOLDS)
    scores = source.unseen_scores(mask, variant)
    edges = np.max([np.quantile(one, shares, method="higher") for one in scores], axis=0) + 2.0**-SCORE_BITS
    return singles(np.unique(np.minimum(edges, grown(source.problem, mask, variant).score_range()[1])))


def _set_and_variant(source: Forecaster) -> tuple[int, int]:
    """A condition's sensor is bought only if compensating wins, unless it is required."""
    problem = source.problem
    whole = _all_allowed(problem)
    plain = whole & ~problem.condition_sensors | problem.limits.required or whole
    _require_within_limits(problem, source.requirement, plain)
    if not (
        problem.can_compensate(np.array([whole], np.uint64))[0] and _fits(problem, source.requirement, whole)
    ):
        return plain, 0
    gain = _reach(source, whole, 1) - _reach(source, plain, 0)
    return (whole, 1) if gain < np.log(CLEAR_GAIN) else (plain, 0)


def _reach(source: Forecaster, mask: int, variant: int) -> float:
    """The mean logarithm of how far a feature, other than a condition's, can move alone without an alarm."""
    problem, distance = source.problem, grown(source.problem, mask, variant).distance
    assert distance is not None
    share = 1 - (source.requirement.max_fpr or 0)
    score = max(float(np.quantile(one, share)) for one in source.unseen_scores(mask, variant))
    own = np.isin(distance.feature, problem.catalog.columns(~problem.condition_sensors))
    steps = np.ldexp(np.sqrt(len(own)) / np.linalg.norm(distance.matrix(), axis=0), distance.shift)
    return float(
        np.log(times_typical(max(score, 2.0**-SCORE_BITS)) * np.ldexp(steps, distance.exponent))[own].mean()
    )


def _all_allowed(problem: Problem) -> int:
    """Of the parts for one place, the required one, or else the first: a sensor before its grades."""
    limits = problem.limits
    mask = problem.catalog.everything & ~limits.forbidden
    for parts in limits.rivals:
        own = parts & limits.required or parts & mask
        mask = mask & ~parts | own & -own
    return mask


def _fits(problem: Problem, required: Requirement, mask: int) -> bool:
    cost = problem.catalog.cost
    in_budget = required.budget is None or cost.total(mask) <= cost.steps_within(required.budget)
    return in_budget and bool(problem.limits.allow(np.array([mask], np.uint64))[0])


def _require_within_limits(problem: Problem, required: Requirement, mask: int) -> None:
    if not _fits(problem, required, mask):
        catalog = problem.catalog
        raise NoDesignError(
            f"{catalog.name(mask)} ({amount(catalog.cost_of(mask), catalog.cost.unit)}) is beyond the budget "
            "or the search's limits, and without faulty cycles nothing says which sensor to leave out. Name "
            f"those to use with {option('sensors')}."
        )
