"""From a monitor's forecast and evidence to its advice.

`buy` means that every stated limit is assured and the evidence is supported. `do_not_buy` means that the
recordings speak against the design. All else is `try`.
"""

from collections.abc import Iterator, Sequence
from math import prod
from typing import NamedTuple

from .monitor import Monitor
from .requirement import USUAL_ASSURANCE
from .spelling import option
from .text import chance_in_words, count, percent, rough, stated_percent
from .validation.advice import HOPELESS, Advice, Decision, LimitOutlook, chance_of_all, worst_decision
from .validation.alarm_events import DAYS_PER_MONTH
from .validation.bands import RateModel
from .validation.evidence import EvidenceCheck, gravest_first
from .validation.offers import where_it_holds

_CLEAR_LOSS = 0.1
"""Of the share of faults that raise the alarm, against TPR."""


class _Doubt(NamedTuple):
    decision: Decision
    finding: str
    remedy: str | None


def advise(monitor: Monitor, limits: Sequence[LimitOutlook]) -> Advice:
    """On a `monitor`, whose forecast says this of its `limits`."""
    doubts, chance = list(_doubts(monitor, limits)), chance_of_all(limits)
    if not doubts:
        return Advice(decision="buy", limits=tuple(limits), chance=chance)
    first = doubts[0]
    remedies = dict.fromkeys(one.remedy for one in doubts if one.decision == first.decision and one.remedy)
    return Advice(
        decision=first.decision,
        limits=tuple(limits),
        chance=chance,
        doubt=first.finding,
        next_step=" ".join(list(remedies)[:2]) or None,
    )


def _level(monitor: Monitor) -> float:
    """A lower assurance widens the choice, but makes no design safer to buy."""
    return max(monitor.requirement.level, USUAL_ASSURANCE)


def _doubts(monitor: Monitor, limits: Sequence[LimitOutlook]) -> Iterator[_Doubt]:
    """The gravest first."""
    checks, required, events = (
        gravest_first(monitor.evidence.checks),
        monitor.requirement,
        monitor.alarm_events,
    )

    def of_checks(decision: Decision, own: Sequence[EvidenceCheck]) -> Iterator[_Doubt]:
        return (_Doubt(decision, check.finding, check.remedy) for check in own)

    yield from of_checks("do_not_buy", [one for one in checks if one.allows == "not_established"])
    if events and events.votes > 1 and not events.delay.caught.value:
        finding = (
            f"With {events.vote}, not one of {count(events.delay.faults, 'recorded fault')} raised the alarm."
        )
        yield _Doubt("do_not_buy", finding, _fewer_votes())
    for limit in limits:
        if limit.missed:
            yield _Doubt("do_not_buy", f"It misses a limit: {limit.in_words()}.", _remedy(monitor, limit))
    yield from of_checks("try", [one for one in checks if one.status == "failed"])
    if not required.limits_rates:
        remedy = f"State them under [requirement], or give {option('min_tpr')} and {option('max_fpr')}."
        yield _Doubt(
            "try", "No limit on TPR or FPR is stated, so nothing says that it is good enough.", remedy
        )
    if events and events.votes > 1 and events.delay.caught.high < monitor.predicted.tpr - _CLEAR_LOSS:
        yield _Doubt("try", f"The vote loses faults. {events.delay.in_words(required)}", _fewer_votes())
    if not events and (monitor.runtime.votes > 1 or required.max_delay or required.max_alarms_per_month):
        finding = "The study gives no order, so its alarm events and what a vote loses are unknown."
        yield _Doubt("try", finding, "Name the time of each cycle in data.order.")
    yield from _unassured(monitor, limits)
    yield from of_checks("try", [one for one in checks if one.status != "failed"])


def _unassured(monitor: Monitor, limits: Sequence[LimitOutlook]) -> Iterator[_Doubt]:
    rates = [one for one in limits if one.chance is not None and one.key != "max_alarms_per_month"]
    level, chance, events = _level(monitor), chance_of_all(rates), monitor.alarm_events
    if chance is not None and chance < level:
        weakest = min(rates, key=lambda one: one.chance or 0)
        finding = (
            f"The chance that it reaches {monitor.requirement.limits_in_words()} is only "
            f"{chance_in_words(chance)}; buying takes {stated_percent(level)}."
        )
        yield _Doubt("try", finding, _remedy(monitor, weakest))
    for limit in limits:
        if limit.key != "max_alarms_per_month" or limit.chance is None or not events:
            continue
        if not events.limit_shown or (chance or 0) >= level > (chance_of_all(limits) or 0):
            finding = (
                f"{rough(events.days or 0)} healthy days do not show that false alarm events are "
                f"{limit.asked} a month."
            )
            yield _Doubt("try", finding, _remedy(monitor, limit))


def _fewer_votes() -> str:
    return f"Ask for fewer votes, give {option('choose_vote')}, or record longer faults."


def _remedy(monitor: Monitor, limit: LimitOutlook) -> str:
    """What would assure this `limit`."""
    events, compared, unit = monitor.alarm_events, monitor.assurance, monitor.cost_unit
    if limit.key == "max_alarms_per_month" and events:
        if events.events * DAYS_PER_MONTH <= limit.limit * (events.days or 0):
            days = count(events.clean_days_needed or 0, "healthy day")
            return f"Record more healthy running: showing that limit takes {days} without an event."
        if events.vote_chosen:
            return f"Allow a longer {option('max_delay')}, or ask for a lower {option('max_fpr')}."
        return f"Give {option('choose_vote')}, or ask for a lower {option('max_fpr')}."
    if compared and compared.assured and compared.assured.chance_of_meeting >= _level(monitor):
        return (
            f"{option('assurance')} {compared.level:g} takes {compared.assured.priced(unit)}, with a "
            f"chance of {chance_in_words(compared.assured.chance_of_meeting)}."
        )
    if compared and compared.nearest:
        return " ".join(
            compared.way_on(unit, named=compared.nearest.chance_of_meeting != monitor.chance_of_meeting)
        )
    if limit.key == "min_tpr_voted":
        return _fewer_votes()
    return f"{option('assurance')} {_level(monitor):g} looks for a surer design."


def advice_on(monitors: Sequence[Monitor]) -> Advice:
    """On the device that holds these `monitors`, one for each fault.

    The limits of all faults must hold at once, and one on false alarm events holds for their sum.
    """
    if len(monitors) == 1:
        return monitors[0].advice_details
    limits = [
        limit.model_copy(update={"fault": one.fault})
        for one in monitors
        for limit in one.advice_details.limits
    ]
    total, level = _limit_on_total(monitors), min(map(_level, monitors))
    chance = chance_of_all(limits)
    if total:
        own = chance_of_all([one for one in limits if one.key != "max_alarms_per_month"])
        healthy = prod(one.chance or 0 for one in limits if one.key == "max_fpr")
        chance = None if own is None or total.chance is None else own * min(total.chance / (healthy or 1), 1)
        limits.append(total)
    decision = worst_decision(one.advice for one in monitors)
    worst = next(one for one in monitors if one.advice == decision)
    doubt, remedy = worst.advice_details.doubt, worst.advice_details.next_step
    if doubt and any(one.advice_details.doubt != doubt for one in monitors):
        doubt = f"{worst.fault}: {doubt}"
    elif decision == "buy" and total and total.expected and total.expected.high > total.limit:
        decision = "do_not_buy" if total.missed else "try"
        doubt = f"All faults together may alarm too often: {total.in_words()}."
        remedy = f"Record more healthy running, or ask for a lower {option('max_fpr')}."
    elif decision == "buy" and (chance or 0) < level:
        decision = "try"
        doubt = (
            f"The chance that the limits of all faults hold together is only {chance_in_words(chance or 0)}; "
            f"buying takes {stated_percent(level)}."
        )
        least = min(monitors, key=lambda one: one.advice_details.chance or 0)
        weakest = min(least.advice_details.limits, key=lambda one: one.chance or 0)
        remedy = f"{least.fault}: {_remedy(least, weakest)}"
    return Advice(decision=decision, limits=tuple(limits), chance=chance, doubt=doubt, next_step=remedy)


def _limit_on_total(monitors: Sequence[Monitor]) -> LimitOutlook | None:
    """A limit on false alarm events that all faults have in common is the machine's."""
    most, events = {one.requirement.max_alarms_per_month for one in monitors}, _events_together(monitors)
    if len(most) > 1 or not (limit := most.pop()) or not events:
        return None
    model, cycles = events
    chance = model.chance_below(limit / cycles)
    seen = [one.alarm_events for one in monitors if one.alarm_events]
    too_many = sum(one.events / (one.days or 1) for one in seen) * DAYS_PER_MONTH > limit
    return LimitOutlook(
        key="max_alarms_per_month",
        limit=limit,
        expected=model.true_rate(2 * monitors[0].bands.level - 1).times(cycles),
        chance=None if monitors[0].bands.run_kind == "cycles" else chance,
        missed=too_many and chance < HOPELESS,
    )


def _events_together(monitors: Sequence[Monitor]) -> tuple[RateModel, float] | None:
    """The false alarm events of all in one cycle, and the cycles in a month."""
    models = [
        one.alarm_events.per_cycle for one in monitors if one.alarm_events and one.alarm_events.per_cycle
    ]
    paces = {one.requirement.cycles_per_day for one in monitors}
    if len(models) < len(monitors) or len(paces) > 1 or not (pace := paces.pop()):
        return None
    return RateModel.of_any(models), pace * DAYS_PER_MONTH


def false_alarms_together(monitors: Sequence[Monitor]) -> str:
    """A sentence on the false alarms of a device with these `monitors`, if theirs are independent."""
    bands = monitors[0].bands
    fpr = RateModel.of_any([one.bands.in_service.fpr for one in monitors]).true_rate(bands.level)
    text = (
        f"One detector or another alarms on {percent(fpr.value)} of healthy cycles "
        f"(likely {percent(fpr.low)} to {percent(fpr.high)})."
    )
    if events := _events_together(monitors):
        total = events[0].true_rate(2 * bands.level - 1).times(events[1])
        text += f" Together, expect about {rough(total.value)} false alarm events a month, "
        text += f"and at most {rough(total.high)}."
    return text


def how_sure(monitors: Sequence[Monitor]) -> str | None:
    """A sentence on the chance of all limits. None where a failed check would belie a high one."""
    advice, bands = advice_on(monitors), monitors[0].bands
    failed = any(check.status == "failed" for one in monitors for check in one.evidence.checks)
    if advice.chance is None or (failed and advice.chance >= USUAL_ASSURANCE):
        return None
    whose = "the limits of all faults hold" if len(monitors) > 1 else "it truly meets your limits"
    text = f"The chance that {whose} on {where_it_holds(bands)} is {chance_in_words(advice.chance)}"
    rates = chance_of_all(one for one in advice.limits if one.key != "max_alarms_per_month")
    if rates is not None and not failed and chance_in_words(rates) != chance_in_words(advice.chance):
        text += f"; for TPR and FPR alone it is {chance_in_words(rates)}"
    supported = all(one.evidence.verdict == "supported" for one in monitors)
    return f"{text}." if supported else f"{text}. That takes the recordings at face value."
