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
from .validation.advice import (
    HOPELESS,
    Advice,
    Decision,
    LimitOutlook,
    chance_of_all,
    chance_of_rates,
    worst_decision,
)
from .validation.alarm_events import DAYS_PER_MONTH, AlarmEvents
from .validation.bands import RateModel
from .validation.evidence import EvidenceCheck, gravest_first
from .validation.offers import cause_in_words, where_it_holds

_CLEAR_LOSS = 0.1
"""Of the share of faults that raise the alarm, against TPR."""
_MOSTLY = 0.5
"""Of a class's cycles."""


class _Doubt(NamedTuple):
    decision: Decision
    finding: str
    remedy: str | None
    topic: str = ""
    """The name of the check that raised it, if one did."""


def advise(monitor: Monitor, limits: Sequence[LimitOutlook]) -> Advice:
    """On a `monitor`, whose forecast says this of its `limits`."""
    first = next(_doubts(monitor, limits), None)
    if first is None:
        return Advice(decision="buy", limits=tuple(limits), chance=chance_of_all(limits))
    remedies = [first.remedy]
    if first.decision == "try" and first.topic and (short := next(_unassured(monitor, limits), None)):
        # Where units or days are what the forecast lacks too, its count is the one to go by.
        compared = monitor.assurance
        if not (compared and compared.cause == first.topic.removeprefix("unseen_")):
            remedies.append(short.remedy)
        elif compared.more_runs or compared.above_budget:
            remedies = [short.remedy]
    return Advice(
        decision=first.decision,
        limits=tuple(limits),
        chance=chance_of_all(limits),
        doubt=first.finding,
        next_step=" ".join(filter(None, remedies)) or None,
    )


def _level(monitor: Monitor) -> float:
    """A lower assurance widens the choice, but makes no design safer to buy."""
    return max(monitor.requirement.level, USUAL_ASSURANCE)


def _doubts(monitor: Monitor, limits: Sequence[LimitOutlook]) -> Iterator[_Doubt]:
    """The gravest first."""
    checks, required = gravest_first(monitor.evidence.checks), monitor.requirement

    def of_checks(decision: Decision, own: Sequence[EvidenceCheck]) -> Iterator[_Doubt]:
        return (_Doubt(decision, check.finding, check.remedy, check.name) for check in own)

    of_vote = list(_doubts_of_vote(monitor))
    yield from of_checks("do_not_buy", [one for one in checks if one.allows == "not_established"])
    yield from (one for one in of_vote if one.decision == "do_not_buy")
    for limit in limits:
        if limit.missed:
            yield _Doubt("do_not_buy", f"It misses a limit: {limit.in_words()}.", _remedy(monitor, limit))
    if monitor.is_healthy_only:
        yield from of_checks("try", [one for one in checks if one.name == "detection"])
    yield from of_checks("try", [one for one in checks if one.status == "failed"])
    if not required.limits_rates:
        remedy = f"State them under [requirement], or give {option('min_tpr')} and {option('max_fpr')}."
        yield _Doubt(
            "try", "No limit on TPR or FPR is stated, so nothing says that it is good enough.", remedy
        )
    yield from of_vote
    yield from _unassured(monitor, limits)
    yield from of_checks("try", [one for one in checks if one.status != "failed"])
    unlimited = (
        ("min_tpr", "misses", 1 - (monitor.predicted.tpr or 1)),
        ("max_fpr", "alarms on", monitor.predicted.fpr),
    )
    for (key, verb, errors), state in zip(unlimited, ("faulty", "healthy"), strict=True):
        if errors > _MOSTLY and getattr(required, key) is None and not required.cost_fp:
            finding = f"It {verb} {percent(errors)} of {state} cycles, and no limit says that this will do."
            yield _Doubt("try", finding, f"State {option(key)}.")


def _doubts_of_vote(monitor: Monitor) -> Iterator[_Doubt]:
    """Whatever the limits, faults must raise the alarm about as surely as their cycles are caught."""
    events, required = monitor.alarm_events, monitor.requirement
    if not events:
        if monitor.runtime.window > 1 or required.max_delay or required.max_alarms_per_month:
            finding = "The study gives no order, so its alarm events and what a vote loses are unknown."
            yield _Doubt("try", finding, "Name the time of each cycle in data.order.")
    elif events.delay and (events.votes > 1 or required.max_delay):
        caught, finding = events.delay.caught, events.delay.in_words(required)
        remedy = cause_in_words("strict_vote" if events.votes > 1 and not events.vote_chosen else "delay")
        if not caught.value:
            yield _Doubt("do_not_buy", finding, remedy)
        elif caught.high < (monitor.predicted.tpr or 0) - _CLEAR_LOSS:
            yield _Doubt("try", finding, remedy)


def _unassured(monitor: Monitor, limits: Sequence[LimitOutlook]) -> Iterator[_Doubt]:
    known = [one for one in limits if one.chance is not None]
    level, chance, events = _level(monitor), chance_of_rates(known), monitor.alarm_events
    if chance is not None and chance < level:
        finding = (
            f"The chance that it reaches {monitor.requirement.limits_in_words()} is "
            f"{chance_in_words(chance)}; buying takes {stated_percent(level)}."
        )
        yield _Doubt("try", finding, _remedy(monitor, known[0]))
    for limit in limits:
        if limit.key != "max_alarms_per_month" or limit.chance is None or not events:
            continue
        if not events.limit_shown or (chance or 0) >= level > (chance_of_all(limits) or 0):
            finding = (
                f"{rough(events.days or 0)} healthy days do not show that false alarm events are "
                f"{limit.asked} a month."
            )
            yield _Doubt("try", finding, _remedy(monitor, limit))


def _remedy(monitor: Monitor, limit: LimitOutlook) -> str:
    """What would assure this `limit`."""
    compared, unit, required = monitor.assurance, monitor.cost_unit, monitor.requirement
    if limit.key == "max_alarms_per_month" and monitor.alarm_events:
        return _for_fewer_events(monitor.alarm_events, limit.limit, required.max_delay)
    if compared is None:
        return "Loosen that limit, or take other sensors."
    given = monitor.rule.name == "threshold"
    if (
        (sure := compared.assured)
        and sure.chance_of_meeting >= _level(monitor)
        and (given or required.assurance == 0)
    ):
        how = (
            f"Without {option('threshold')}, `choose`"
            if given
            else f"{option('assurance')} {compared.level:g}"
        )
        return f"{how} takes {sure.priced(unit)}, with a chance of {chance_in_words(sure.chance_of_meeting)}."
    said = compared.likeliest(unit) if given or required.assurance == 0 else []
    if 0 < (required.assurance or 0) < USUAL_ASSURANCE:
        said.append("With no assurance stated, a dearer design may be taken. As for this one:")
    return " ".join([*said, compared.way_on(unit)])


def _for_fewer_events(events: AlarmEvents, limit: float, max_delay: int | None) -> str:
    lower = f"ask for a lower {option('max_fpr')}"
    if not events.events:
        days = count(events.clean_days_needed or 0, "healthy day")
        return f"Record more healthy running: showing that limit takes about {days} without an event."
    if events.events * DAYS_PER_MONTH <= limit * (events.days or 0):
        return f"Record more healthy running, or {lower}."
    if not events.vote_chosen:
        return f"Give {option('choose_vote')}, or {lower}."
    if max_delay and events.window == max_delay:
        return f"Allow a longer {option('max_delay')}, or {lower}."
    return f"Record longer runs, which allow a longer vote, or {lower}."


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
        own = chance_of_rates(limits)
        healthy = prod(one.chance or 0 for one in limits if one.key == "max_fpr")
        chance = None if own is None or total.chance is None else own * min(total.chance / (healthy or 1), 1)
        limits.append(total)
    decision = worst_decision(one.advice for one in monitors)
    worst = next(one for one in monitors if one.advice == decision)
    doubt, remedy = worst.advice_details.doubt, worst.advice_details.next_step
    if doubt and any(one.advice_details.doubt != doubt for one in monitors):
        doubt = f"{worst.fault}: {doubt}"
    unshown = total and total.expected and total.expected.high > total.limit
    if total and (decision != "do_not_buy" if total.missed else decision == "buy" and unshown):
        decision = "do_not_buy" if total.missed else "try"
        doubt = f"All faults together {'' if total.missed else 'may '}alarm too often: {total.in_words()}."
        remedy = f"Record more healthy running, or ask for a lower {option('max_fpr')}."
    elif decision == "buy" and (chance or 0) < level:
        decision = "try"
        doubt = (
            f"The chance that the limits of all faults hold together is {chance_in_words(chance or 0)}; "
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
    """The false alarm events of all in one cycle of the fastest, and its cycles in a month."""
    fastest, models = max(one.requirement.cycles_per_day or 0 for one in monitors), []
    for one in monitors:
        own, pace = one.alarm_events and one.alarm_events.per_cycle, one.requirement.cycles_per_day
        if not (isinstance(own, RateModel) and pace):
            return None
        models.append(RateModel(centre=own.centre * pace / fastest, weight=own.weight * fastest / pace))
    return RateModel.of_any(models), fastest * DAYS_PER_MONTH


def false_alarms_together(monitors: Sequence[Monitor]) -> str:
    """A sentence on the false alarms of a device with these `monitors`, if theirs are independent."""
    bands = monitors[0].bands
    fpr = RateModel.of_any([one.bands.in_service.fpr for one in monitors]).true_rate(bands.level)
    likely = "" if bands.run_kind == "cycles" else f" (likely {percent(fpr.low)} to {percent(fpr.high)})"
    text = f"One detector or another alarms on {percent(fpr.value)} of healthy cycles{likely}."
    if events := _events_together(monitors):
        total = events[0].true_rate(2 * bands.level - 1).times(events[1])
        text += f" Together, expect about {rough(total.value)} false alarm events a month, "
        text += f"and at most {rough(total.high)}."
    return text


def is_in_doubt(monitors: Sequence[Monitor]) -> bool:
    """Whether something speaks against these `monitors` that a high chance would not show."""
    failed = any(check.status == "failed" for one in monitors for check in one.evidence.checks)
    advice = advice_on(monitors)
    return failed or (advice.decision == "do_not_buy" and not any(limit.missed for limit in advice.limits))


def forest_in_words(monitor: Monitor) -> str | None:
    """Sentences on the forest that was weighed against it, unless a failed check belies all chances."""
    compared = monitor.assurance
    if not (compared and compared.forest) or how_sure([monitor]) is None:
        return None
    return compared.forest.as_forest(monitor.cost_unit, compared.level)


def how_sure(monitors: Sequence[Monitor]) -> str | None:
    """A sentence on the chance of all limits. None where a failed check would belie a high one."""
    advice, bands = advice_on(monitors), monitors[0].bands
    failed = is_in_doubt(monitors)
    if advice.chance is None or (failed and advice.chance >= USUAL_ASSURANCE):
        return None
    whose = "the limits of all faults hold" if len(monitors) > 1 else "it truly meets your limits"
    if monitors[0].is_healthy_only:
        whose = "it truly keeps your limit on false alarms"
    text = f"The chance that {whose} on {where_it_holds(bands)} is {chance_in_words(advice.chance)}"
    rates = chance_of_rates(advice.limits)
    if rates is not None and not failed and chance_in_words(rates) != chance_in_words(advice.chance):
        which = "FPR" if monitors[0].is_healthy_only else "TPR and FPR"
        text += f"; for {which} alone it is {chance_in_words(rates)}"
    supported = all(one.evidence.verdict == "supported" for one in monitors)
    return f"{text}." if supported else f"{text}. That takes the recordings at face value."
