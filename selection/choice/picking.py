"""The design that a requirement picks: the assured one, or else the likeliest, unless it asks otherwise."""

import contextlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from math import floor, prod
from operator import or_

from ...core.errors import NoDesignError
from ...core.models.tree import singles
from ...core.requirement import USUAL_ASSURANCE
from ...core.text import chance_in_words, percent, stated_percent
from ...core.validation.advice import chance_of_rates
from ...core.validation.offers import Assurance, Offer, none_assured
from ..prediction.forecast import Forecast, Forecaster
from .assurance import MARGINAL, Bar, Vetter, is_a_coin
from .decision import Choice, at_threshold, decide
from .design import Design
from .nearest import no_design
from .rules import ONE_LIMIT
from .shared_bom import share_bom

AS_LIKELY = 0.03
"""Chances closer than this cannot be told apart, so the rule decides between them."""


@dataclass(frozen=True, eq=False)
class Detection:
    """One fault's `choice`, the `forecaster` for its sets, and the share of its runs that is `held_out`."""

    choice: Choice
    forecaster: Forecaster
    held_out: float = 0.0


@dataclass(frozen=True, eq=False)
class Picked:
    """One fault's design, and its `choice` as a shared BOM has narrowed it."""

    choice: Choice
    design: Design
    forecast: Forecast
    assurance: Assurance | None = None

    @cached_property
    def chance(self) -> float | None:
        """Of meeting the limits on TPR and FPR; None without any, and in a study without runs."""
        return chance_of_rates(one for one in self.forecast.limits() if one.expected)


Picks = dict[str, Picked]
Choices = Mapping[str, Choice]


def pick(faults: Mapping[str, Detection], threshold: float | None = None) -> Picks:
    """A design for each of the `faults`, on one BOM. A lone fault may be given its `threshold`.

    Raises `NoDesignError` if no design meets the limits, or none with the assurance that is stated.
    """
    choices = {name: replace(one.choice, vetter=Vetter(one.forecaster)) for name, one in faults.items()}
    marginal = _picks(choices) if threshold is None else _if_any(choices)
    if not marginal or not _levels(choices):
        return marginal if threshold is None else _picks(choices, threshold)
    assured, likeliest = _assured(choices, marginal)
    compared = _compared(faults, choices, marginal, assured, likeliest)
    best = assured or likeliest
    if threshold is None:
        _refuse_coins(choices, best)
        _require_stated_assurance(choices, best, compared)
    if waived := [name for name in _levels(choices) if choices[name].requirement.assurance == 0]:
        bars = {name: MARGINAL if name in waived else one.choice.bar for name, one in best.items()}
        best = _if_any(_asking(choices, bars)) or marginal
    if threshold is not None:
        best = _picks(_asking(choices, {name: one.choice.bar for name, one in best.items()}), threshold)
    return {name: replace(one, assurance=compared.get(name)) for name, one in best.items()}


def _levels(choices: Choices) -> dict[str, float]:
    """The chance that assures each fault that has a rate limit."""
    return {name: one.requirement.level for name, one in choices.items() if one.requirement.limits_rates}


def _asking(choices: Choices, bars: Mapping[str, Bar]) -> Choices:
    return {name: replace(choice, bar=bars.get(name, MARGINAL)) for name, choice in choices.items()}


def _forecaster(choice: Choice) -> Forecaster:
    assert choice.vetter is not None
    return choice.vetter.forecaster


def _picks(choices: Choices, threshold: float | None = None) -> Picks:
    picks = {}
    for name, choice in (share_bom(choices) if len(choices) > 1 else choices).items():
        design = decide(choice) if threshold is None else at_threshold(choice, threshold)
        (forecast,) = _forecaster(choice).at(design.mask, design.variant, singles([design.threshold]))
        picks[name] = Picked(choice, design, forecast)
    return picks


def _if_any(choices: Choices) -> Picks:
    with contextlib.suppress(NoDesignError):
        return _picks(choices)
    return {}


def _chances(picks: Picks) -> dict[str, float]:
    """With the vote that ships. A study without runs is chosen for as if its cycles were independent."""
    limited = {name: one for name, one in picks.items() if one.choice.requirement.limits_rates}
    return {name: one.forecast.chance if one.chance is None else one.chance for name, one in limited.items()}


def _is_assured(picks: Picks, levels: Mapping[str, float]) -> bool:
    """Each fault at its own level, and all together at the lowest of those."""
    chances = _chances(picks)
    return (
        bool(picks)
        and all(chances[name] >= level for name, level in levels.items())
        and prod(chances.values()) >= min(levels.values())
    )


def _bars(choices: Choices) -> Iterator[dict[str, Bar]]:
    """First those that keep the limit on alarms too. For several faults each rises, until all may hold."""
    levels = _levels(choices)
    on_alarms = {name: _forecaster(choices[name]).may_show_alarm_limit for name in levels}
    for with_alarms in (True, False) if any(on_alarms.values()) else (False,):
        for root in dict.fromkeys((1, (1 + len(levels)) / 2, len(levels))):
            share = min(levels.values()) ** (1 / root)
            yield {
                name: Bar(max(own, share), with_alarms and on_alarms[name]) for name, own in levels.items()
            }


def _coins(picks: Picks) -> list[str]:
    """The faults whose one limit is met by a design that does little but guess."""
    return [name for name, one in picks.items() if one.design.rule in ONE_LIMIT and is_a_coin(one.forecast)]


def _assured(choices: Choices, marginal: Picks) -> tuple[Picks, Picks]:
    """The assured designs, or else none and the likeliest."""
    levels = _levels(choices)
    for bars in _bars(choices):
        if _is_assured(picks := _if_any(_asking(choices, bars)), levels):
            return picks, {}
    best = {name: choices[name].shortlist().best_chance() for name in levels}
    bars = {name: Bar(chance * (1 - AS_LIKELY / len(levels))) for name, chance in best.items()}
    found = [marginal, _if_any(_asking(choices, bars))]
    if not found[-1] and len(levels) > 1:  # no BOM within the budget serves each fault at its best
        lower = {name: Bar(min(bar.chance, levels[name])) for name, bar in bars.items()}
        found.append(_if_any(_asking(choices, lower)))

    def merit(picks: Picks) -> tuple[float, ...]:
        uncured = sum(one.forecast.uncured for one in picks.values())
        return not _coins(picks), -uncured, prod(_chances(picks).values())

    likeliest = max(filter(None, found), key=merit)
    return (likeliest, {}) if _is_assured(likeliest, levels) else ({}, likeliest)


def _compared(
    faults: Mapping[str, Detection], choices: Choices, marginal: Picks, assured: Picks, likeliest: Picks
) -> dict[str, Assurance]:
    """Nothing for a study without runs, of which no chance can be given."""
    levels, dearer, compared = _levels(choices), Picks(), {}
    if any(marginal[name].chance is None for name in levels):
        return {}
    if not assured and any(choice.requirement.budget is not None for choice in choices.values()):
        dearer = _assured({name: one.asking(budget=None) for name, one in choices.items()}, marginal)[0]
    for name, level in levels.items():
        best, together = (assured or likeliest)[name], max(min(levels.values()), USUAL_ASSURANCE)
        needed = max(level, together ** (1 / len(levels)))
        bought = bool(assured) and prod(_chances(assured).values()) >= together
        short = None if bought or (best.chance or 0) >= needed else best.forecast
        compared[name] = Assurance(
            level=level,
            on_new_units="units" in faults[name].forecaster.factors,
            marginal=offer_of(marginal, name),
            assured=offer_of(assured, name),
            above_budget=offer_of(dearer, name),
            nearest=offer_of(likeliest, name),
            more_runs=short and short.more_runs(needed, faults[name].held_out),
            cause=short and short.cause,
        )
    return compared


def offer_of(picks: Picks, name: str) -> Offer | None:
    """The design of the fault `name`, on the BOM of all `picks`."""
    if not picks:
        return None
    own, bom = picks[name], reduce(or_, (one.design.mask for one in picks.values()))
    catalog = _forecaster(own.choice).problem.catalog
    return Offer(
        sensors=catalog.names(bom),
        cost=catalog.cost_of(bom),
        threshold=own.design.threshold,
        trees=len(own.design.model.trees),
        **dict(own.design.cross_validated or {}),
        chance_of_meeting=own.chance or 0.0,
    )


def _refuse_coins(choices: Choices, best: Picks) -> None:
    for name in _coins(best):
        if (choice := choices[name]).requirement.assurance != 0:
            forecast, new = best[name].forecast, " and ".join(_forecaster(choice).factors) or "runs"
            assert forecast.misses
            tpr, fpr = 1 - float(forecast.misses.estimate), float(forecast.false_alarms.estimate)
            why = (
                f"No design reaches {choice.requirement.limits_in_words()} and does much better than "
                f"guessing on {new} that were not recorded. There, the likeliest would catch {percent(tpr)} "
                f"of faulty cycles and alarm on {percent(fpr)} of healthy ones; the rates below are of the "
                f"recordings alone. Record more {new}, or add a sensor that is closer to the fault."
            )
            error = no_design(choice.frontier, choice.problem.catalog, choice.requirement, why)
            raise error.reworded(f"{name}: {error}") if len(choices) > 1 else error


def _require_stated_assurance(choices: Choices, best: Picks, compared: Mapping[str, Assurance]) -> None:
    """A stated assurance is a hard limit. The refusal names the cause, and what takes the `best` there is."""
    stated = {name: level for name, level in _levels(choices).items() if choices[name].requirement.assurance}
    if not stated:
        return
    if not compared:
        raise NoDesignError(
            "No design can be assured, as the study names no runs, and nothing says how many independent "
            "recordings it holds. Name the field that tells runs apart in data.run.",
            takes={"assurance": 0},
        )
    if _is_assured({name: best[name] for name in stated}, stated):
        return
    chances, said, nearest = _chances(best), [], []
    joint = prod(chances.values())
    short = [name for name, level in stated.items() if chances[name] < level]
    if not short:
        said.append(
            f"No BOM has a chance of {stated_percent(min(stated.values()))} of meeting the limits of all "
            f"faults together; the best has {chance_in_words(joint)}."
        )
    for name in short or [min(stated, key=chances.__getitem__)]:
        one, fault, unit = (
            compared[name],
            f"{name}: " * (len(choices) > 1),
            choices[name].problem.catalog.cost.unit,
        )
        said += [f"{fault}{none_assured(choices[name].requirement, unit)}"] * bool(short)
        said += [*one.likeliest(unit), one.way_on(unit)]
        for role, offer, more in (
            ("likeliest", one.nearest, {"more_runs": one.more_runs and one.more_runs.model_dump()}),
            ("marginal", one.marginal, {}),
            ("assured above the budget", one.above_budget, {}),
        ):
            if offer and (role == "likeliest" or offer != one.nearest):
                why = f"{fault}{role}, chance {chance_in_words(offer.chance_of_meeting)}"
                nearest.append({**offer.model_dump(), "cost_unit": unit, "why": why, **more})
    raise NoDesignError(" ".join(said), nearest, {"assurance": floor(joint * 100) / 100 or 0})
