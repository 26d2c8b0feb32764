"""The design that a requirement picks, with the marginal and the assured one beside it."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import reduce
from math import ceil
from operator import or_

import numpy as np

from ...core.errors import NoDesignError
from ...core.models.tree import singles
from ...core.spelling import option
from ...core.text import chance_in_words
from ...core.validation.offers import USUAL_ASSURANCE, Assurance, MoreRuns, Offer, none_assured
from ..choice.assurance import Vetted, Vetter
from ..choice.decision import Choice, at_threshold, decide
from ..choice.design import Design
from ..choice.shared_bom import share_bom
from .forecast import Forecasts


@dataclass(frozen=True, eq=False)
class Detection:
    """One fault's `choice`, the `forecasts` for its sets, and the share of its runs that is `held_out`."""

    choice: Choice
    forecasts: Forecasts
    held_out: float = 0.0


@dataclass(frozen=True, eq=False)
class Picked:
    """One fault's design, and its `choice` as a shared BOM has narrowed it."""

    choice: Choice
    design: Design
    chance: float | None = None
    """Of meeting the rate limits; None without any."""
    assurance: Assurance | None = None


Picks = dict[str, Picked]


def pick(faults: Mapping[str, Detection], threshold: float | None = None) -> Picks:
    """A design for each of the `faults`, on one BOM. A lone fault may be given its `threshold`.

    Raises `NoDesignError` if no design meets the limits, or none with the assurance that is asked.
    """
    asked = {
        name: replace(one.choice, vetter=Vetter(one.choice.problem, one.choice.requirement, one.forecasts.at))
        for name, one in faults.items()
    }
    given = None if threshold is None else _picks(faults, asked, threshold)
    insists = any(choice.requirement.asks_assurance for choice in asked.values())
    sure = asked if insists else {name: one.asking(assurance=USUAL_ASSURANCE) for name, one in asked.items()}
    plain = {name: one.asking(assurance=None) if insists else one for name, one in asked.items()}
    marginal = _if_any(faults, plain) if given else _picks(faults, plain)
    if not marginal or not any(choice.requirement.asks_assurance for choice in sure.values()):
        return given or marginal
    assured = _if_any(faults, sure)
    if not (insists or assured) and all(
        one.chance is None or one.chance >= USUAL_ASSURANCE for one in marginal.values()
    ):
        assured = marginal
    compared = _compared(faults, sure, marginal, assured)
    if not (chosen := given or (assured if insists else marginal)):
        raise _refusal(faults, sure, marginal, compared)
    return {name: replace(one, assurance=compared.get(name)) for name, one in chosen.items()}


def _picks(
    faults: Mapping[str, Detection], choices: Mapping[str, Choice], threshold: float | None = None
) -> Picks:
    picks = {}
    for name, choice in (share_bom(choices) if len(choices) > 1 else choices).items():
        design = decide(choice) if threshold is None else at_threshold(choice, threshold)
        chance = None
        if choice.requirement.limits_rates:
            (forecast,) = faults[name].forecasts.at(design.mask, design.variant, singles([design.threshold]))
            chance = forecast.chance(choice.requirement)
        picks[name] = Picked(choice, design, chance)
    return picks


def _if_any(faults: Mapping[str, Detection], choices: Mapping[str, Choice]) -> Picks:
    with contextlib.suppress(NoDesignError):
        return _picks(faults, choices)
    return {}


def _compared(
    faults: Mapping[str, Detection], sure: Mapping[str, Choice], marginal: Picks, assured: Picks
) -> dict[str, Assurance]:
    nearest = {name: _nearest(choice) for name, choice in sure.items() if not assured}
    dearer: Picks = {}
    if not assured and any(choice.requirement.budget is not None for choice in sure.values()):
        dearer = _if_any(faults, {name: choice.asking(budget=None) for name, choice in sure.items()})
    compared = {}
    for name, choice in sure.items():
        if choice.requirement.asks_assurance:
            fault, near, level = faults[name], nearest.get(name), choice.requirement.assurance or 0.0
            compared[name] = Assurance(
                level=level,
                on_new_units=fault.forecasts.unit is not None,
                marginal=_bom_offer(fault, marginal, name),
                assured=_bom_offer(fault, assured, name),
                above_budget=_bom_offer(fault, dearer, name),
                nearest=near and _offer(fault, near.mask, near, near.chance),
                more_runs=near and _more_runs(fault, near, level),
            )
    return compared


def _nearest(choice: Choice) -> Vetted | None:
    """The likeliest point within the budget, of those that were vetted in search of an assured one."""
    assert choice.vetter is not None
    if choice.requirement.asks_assurance:
        with contextlib.suppress(NoDesignError):
            decide(choice)  # sharing a BOM gives up at the first fault that has no design
    catalog, budget = choice.problem.catalog, choice.requirement.budget
    points = [point for points in choice.vetter.known.values() for point in points]
    points = [point for point in points if budget is None or catalog.cost_of(point.mask) <= budget]
    return max(points, key=lambda point: point.chance, default=None)


def _offer(fault: Detection, mask: int, point: Design | Vetted, chance: float) -> Offer:
    catalog = fault.choice.problem.catalog
    return Offer(
        sensors=catalog.names(mask),
        cost=catalog.cost_of(mask),
        threshold=point.threshold,
        **dict(point.cross_validated),
        chance_of_meeting=chance,
    )


def _bom_offer(fault: Detection, picks: Picks, name: str) -> Offer | None:
    if not picks:
        return None
    bom = reduce(or_, (one.design.mask for one in picks.values()))
    return _offer(fault, bom, picks[name].design, picks[name].chance or 0.0)


def _more_runs(fault: Detection, near: Vetted, level: float) -> MoreRuns | None:
    problem, unit = fault.choice.problem, fault.forecasts.unit
    if (growth := near.forecast.growth_needed(fault.choice.requirement, level)) is None:
        return None
    classes = list(zip(growth, (problem.fault, ~problem.fault), strict=True))
    faulty, healthy = (
        ceil((times - 1) * len(np.unique(problem.run[rows])) / (1 - fault.held_out))
        for times, rows in classes
    )
    units = (
        0 if unit is None else max(ceil((times - 1) * len(np.unique(unit[rows]))) for times, rows in classes)
    )
    return MoreRuns(healthy=healthy, faulty=faulty, units=units)


def _refusal(
    faults: Mapping[str, Detection],
    sure: Mapping[str, Choice],
    marginal: Picks,
    compared: Mapping[str, Assurance],
) -> NoDesignError:
    """Speaks of the faults that cannot be assured even alone; if there are none, of all."""
    short = {
        name: one
        for name, one in compared.items()
        if not one.nearest or one.nearest.chance_of_meeting < one.level
    }
    said, nearest = [], []
    for name, one in (short or compared).items():
        requirement, unit = sure[name].requirement, sure[name].problem.catalog.cost.unit
        fault = f"{name}: " if len(faults) > 1 else ""
        if fault and one.nearest and name not in short:
            said.append(
                f"{name} can be assured alone, with {one.nearest.priced(unit)}, but on no BOM that serves "
                "all faults."
            )
        else:
            said += [f"{fault}{none_assured(requirement, unit)}", *one.way_on(unit)]
        for role, offer, more in (
            ("likeliest", one.nearest, {"more_runs": one.more_runs and one.more_runs.model_dump()}),
            ("marginal", one.marginal, {}),
            ("assured above the budget", one.above_budget, {}),
        ):
            if offer:
                why = f"{fault}{role}, chance {chance_in_words(offer.chance_of_meeting)}"
                nearest.append({**offer.model_dump(), "cost_unit": unit, "why": why, **more})
    said.append(f"To accept a lower chance, give a lower {option('assurance')}.")
    return NoDesignError(" ".join(said), nearest)
