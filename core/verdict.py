"""The verdict on one test of one monitor, with or without a device."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from .monitor import Monitor
from .requirement import Requirement
from .spelling import option, step
from .text import count, listed
from .validation.advice import Decision
from .validation.alarm_events import EventCount
from .validation.bands import Bands, Grouping, Names
from .validation.evidence import EvidenceVerdict
from .validation.measuring import Answered, Rate, RateResult
from .validation.planning import MIN_RUNS, Planner
from .validation.proof import flawless_needed
from .validation.rates import Breakdown, break_down
from .validation.votes import Vote
from .workspace.records import Record

Verdict = Literal["PASS", "FAIL", "ERROR", "INCONCLUSIVE"]
RequirementStatus = Literal["shown", "not_shown", "violated"]
Reason = tuple[Verdict, str]
"""The best verdict that a finding leaves, and the finding in words."""


class _Limit(NamedTuple):
    """A rate, what the test found of it, and what the requirement asks."""

    rate: Rate
    result: RateResult
    limit: float
    voted: bool = False

    @property
    def proven(self) -> bool:
        return self.result.proves(self.rate, self.limit)

    def __str__(self) -> str:
        return (
            f"{'TPR >=' if self.rate == 'tpr' else 'FPR <='} {self.limit:g}{' after the vote' * self.voted}"
        )


EXIT_STATUS: dict[Verdict, int] = {"FAIL": 1, "ERROR": 3, "INCONCLUSIVE": 4, "PASS": 0}
"""Worst first."""
_COIN = 0.5


class Judgement(Record):
    verdict: Verdict
    cases: int
    tpr: RateResult
    fpr: RateResult
    requirement: RequirementStatus
    evidence: EvidenceVerdict
    reasons: tuple[str, ...] = ()
    """Why the verdict is not PASS, worst first."""
    notes: tuple[str, ...] = ()
    """What limits the verdict's meaning."""
    level: float = 0.95
    required: Requirement = Requirement()
    breakdown: Breakdown = Breakdown()
    simulated: bool = False
    fault_types: dict[str, RateResult] = Field(default_factory=dict)
    """The TPR of each fault type that the test or the monitor's bands have, if there are several."""
    proof: str = ""
    """What would prove the requirement, or for which units it is proven."""
    sensitivity: str = ""
    """How much worse the monitor would have had to be for this test to notice."""
    voted: RateResult | None = None
    """The share of faults that raised the alarm, under a vote or a `max_delay`."""
    advice: Decision | None = None
    """The monitor's, which a test repeats and does not change."""
    healthy_only: bool = False
    """Whether the monitor promises no TPR. Then `tpr` is shown, and only `fpr` is judged."""
    faults_untested: bool = False
    """Whether these were healthy cycles from service, so that the verdict is on false alarms alone."""
    events: EventCount | None = None
    """For cycles from service, in their order."""

    @property
    def exit_status(self) -> int:
        return EXIT_STATUS[self.verdict]

    @property
    def standing(self) -> str:
        """How far the requirement is proven, in words."""
        if self.requirement == "shown" and not (self.tpr.counted or self.fpr.counted):
            return "shown by an earlier, laxer rule (test again)"
        word = {"shown": "proven", "not_shown": "not yet proven", "violated": "violated"}[self.requirement]
        if self.requirement == "shown" and self.proof:
            word += " for these units"
        return word if self.required.limits_rates else f"{word} (no rate limit stated)"

    def line(self) -> str:
        parts = [count(self.cases, "case"), f"requirement {self.standing}", f"evidence {self.evidence}"]
        if self.healthy_only:
            parts.append("no TPR promised")
        elif self.faults_untested:
            parts.append("false alarms only")
        if self.simulated:
            parts.append("simulated data")
        return f"{self.verdict}: {'; '.join(parts)}"


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=list(EXIT_STATUS).index, default="PASS")


def judge(
    monitor: Monitor,
    fault: ArrayLike,
    alarm: ArrayLike,
    run: ArrayLike,
    unit: ArrayLike | None = None,
    *,
    day: ArrayLike | None = None,
    label: ArrayLike | None = None,
    dependence: str | None = None,
    worn: bool = False,
    finished: bool = True,
    one_sided: bool = False,
    strict: bool = False,
    in_service: bool = False,
    ordered: bool = False,
) -> Judgement:
    """Judge the alarms raised on labelled cycles. For an unfinished run, pass the cycles answered so far.

    `dependence` says why the cycles are no independent test, if they are not. They are `worn` if they have
    tested another monitor before. Neither kind can show the requirement, nor can any test of a design
    whose evidence is not established: the test may share its flaw.

    Cycles `in_service` need hold no faults, and cannot be too quiet. If they are `ordered`, their alarm
    events are judged too.
    """
    faults, alarms, runs = np.asarray(fault, bool), np.asarray(alarm, bool), np.asarray(run)
    units, days, labels = (None if names is None else np.asarray(names) for names in (unit, day, label))
    model, required = monitor.bands, monitor.requirement
    test = Answered(model, faults, alarms, runs, units, days)
    tpr, fpr, types = test.measure("tpr"), test.measure("fpr"), test.fault_types(labels)
    vote = Vote(monitor.runtime.votes, monitor.runtime.window)
    voted = test.voted(vote, required.max_delay) if vote.votes > 1 or required.max_delay else None
    limits = _limits(required, tpr, fpr, voted)
    requirement = _requirement_status(limits) if finished else "not_shown"

    untested = in_service and not faults.any()
    events = count_events(monitor, test) if in_service and ordered else None
    if events and events.above_limit:
        requirement = "violated"

    findings: list[Reason] = []
    notes = _scope(test)
    if untested and not monitor.is_healthy_only:
        notes.append("All these cycles are healthy, so this test says nothing of faults.")
    doubts = _doubts(dependence, worn)
    notes += doubts
    obstacles = _obstacles(monitor, test, labels, bool(doubts)) if finished else []
    if requirement == "shown" and obstacles:
        requirement = "not_shown"
    if requirement == "shown" and required.max_alarms_per_month:
        notes.append("The proof is of TPR and FPR, not of max_alarms_per_month.")
    if finished:
        rates = {"TPR": tpr, "FPR": fpr} | {f'TPR of "{name}"': result for name, result in types.items()}
        findings += _band_findings(rates, one_sided or untested, notes)
        findings += [("FAIL", reason) for reason in _violations(limits)]
        findings += [("FAIL", reason) for reason in (events.reasons() if events else ())]
        findings += _silence(monitor, vote, voted)
        weak = _too_weak(test.bands, monitor.is_healthy_only or untested)
        findings += [("INCONCLUSIVE", reason) for reason in weak]
        if strict:
            findings += _strict_findings(requirement, monitor.evidence.verdict)
    else:
        findings.append(("ERROR", f"The test stopped after {count(len(faults), 'case')}."))
    findings.sort(key=lambda finding: list(EXIT_STATUS).index(finding[0]))
    return Judgement(
        verdict=worst(verdict for verdict, _ in findings),
        cases=len(faults),
        tpr=tpr,
        fpr=fpr,
        requirement=requirement,
        evidence=monitor.evidence.verdict,
        reasons=tuple(reason for _, reason in findings),
        notes=(*filter(None, [model.scope]), *notes),
        level=model.level,
        required=monitor.requirement,
        breakdown=break_down(faults, alarms, runs, units, labels),
        simulated=monitor.simulated,
        fault_types=types,
        proof=_proof(test, requirement, limits, obstacles)
        if finished and (monitor.is_healthy_only or not untested)
        else "",
        sensitivity=_sensitivity(None if untested else tpr, fpr, {} if untested else types)
        if finished and len(faults)
        else "",
        voted=voted,
        advice=monitor.advice,
        healthy_only=monitor.is_healthy_only,
        faults_untested=untested,
        events=events,
    )


def count_events(monitor: Monitor, test: Answered) -> EventCount | None:
    """Of the `monitor`'s vote, on the healthy cycles of a `test` that are in their order."""
    runtime, forecast = monitor.runtime, monitor.alarm_events
    return EventCount.of(
        test,
        Vote(runtime.votes, runtime.window),
        forecast.per_cycle if forecast else None,
        monitor.requirement,
    )


def _scope(test: Answered) -> list[str]:
    model, fault, run, unit, notes = test.model, test.fault, test.run, test.unit, []
    if model.tpr is None:
        notes.append(
            "The monitor was designed without faulty cycles, so only its FPR is judged. "
            + (
                "Its TPR here is shown, and has no band."
                if fault.any()
                else "This test says nothing of faults."
            )
        )
    if unit is not None and model.speaks_for_new("units"):
        for name, seen, rows in (("faulty", model.tpr, fault), ("healthy", model.fpr, ~fault)):
            if seen and (new := seen.unseen(Grouping.of(run[rows], unit[rows]))):
                notes.append(
                    f"The design never saw {count(len(new), 'unit')} of the test {name}, so the band allows "
                    "for new units."
                )
    elif unit is None and (model.tpr or model.fpr).units and len(fault):
        notes.append("The test names no units, so it is taken to have the design's units, in the same mix.")
    if days := model.new_days(Grouping.of(run, day=test.day)):
        effect = (
            "so the bands allow for new days"
            if model.speaks_for_new("days")
            else "and had too few to predict for another, so the bands may be too narrow"
        )
        notes.append(f"The design never saw {count(len(days), 'day')} of the test, {effect}.")
    return notes


def _doubts(dependence: str | None, worn: bool) -> list[str]:
    doubts = []
    if dependence:
        doubts.append(f"{dependence}, so this is no independent test, and it cannot prove the requirement.")
    if worn:
        doubts.append(
            "These held-out runs have tested another monitor before, so they are no longer a blind test, and "
            f"cannot prove the requirement. Confirm on new runs with {option('data')}."
        )
    return doubts


def _obstacles(monitor: Monitor, test: Answered, label: Names | None, doubted: bool) -> list[str]:
    """What must be done before any rates, however good, prove the requirement."""
    steps, bands = [], monitor.bands
    if monitor.evidence.verdict == "not_established":
        steps.append("first mend what the evidence found, as the test may share that flaw")
    if monitor.misses_alarm_limits:
        steps.append("choose a design that keeps to the limits on false alarm events and delay")
    if doubted:
        steps.append(f"test on new, separately recorded runs with {option('data')}")
    if test.unit is None and len({*(bands.tpr or bands.fpr).units, *bands.fpr.units}) > 1:
        steps.append("name each cycle's unit in the test data")
    usual = {one.name: one.runs for one in monitor.evidence.breakdown.fault_types}
    if monitor.requirement.min_tpr and (scarce := test.scarce_types(label, usual)):
        lacking = listed(f'"{name}"' for name in scarce)
        steps.append(f"test more runs of {lacking}, in the design's mix of fault types")
    return steps


def _requirement_status(limits: Sequence[_Limit]) -> RequirementStatus:
    if _violations(limits):
        return "violated"
    return "shown" if limits and all(limit.proven for limit in limits) else "not_shown"


def _limits(
    required: Requirement, tpr: RateResult, fpr: RateResult, voted: RateResult | None
) -> list[_Limit]:
    limits = []
    if required.min_tpr is not None:
        limits.append(_Limit("tpr", tpr, required.min_tpr))
        limits += [_Limit("tpr", voted, required.min_tpr, voted=True)] if voted else []
    if required.max_fpr is not None:
        limits.append(_Limit("fpr", fpr, required.max_fpr))
    return limits


def _violations(limits: Sequence[_Limit]) -> list[str]:
    reasons = []
    for one in limits:
        if (bound := one.result.disproves(one.rate, one.limit)) is not None:
            rate, side = ("TPR", "most") if one.rate == "tpr" else ("FPR", "least")
            remedy = "fewer votes or a longer delay" if one.voted else "more margin or other sensors"
            reasons.append(
                f"The test proves that the monitor misses {one}: it measured {one.result.value:.3f}, and the "
                f"true {rate} is at {side} {bound:.3f}. Choose again with {remedy}."
            )
    return reasons


def _silence(monitor: Monitor, vote: Vote, voted: RateResult | None) -> list[Reason]:
    """Rates inside their bands are worth nothing if the vote never turns them into an alarm."""
    if voted is None or voted.value != 0 or monitor.is_healthy_only:
        return []
    never = f"With {vote}, not one of the test's {count(voted.runs, 'fault')} raised the alarm in time."
    if voted.cycles >= MIN_RUNS:
        remedy = "fewer votes" if vote.votes > 1 else f"a longer {option('max_delay')}"
        return [("FAIL", f"{never} Choose again with {remedy}.")]
    events, test = monitor.alarm_events, monitor.bands.typical
    in_runs = test is not None and test.faulty_cycles > test.faulty_runs
    if not events.delay.caught.value if events and events.delay else in_runs:
        return [
            ("INCONCLUSIVE", f"{never} Record faults for longer than the vote takes, or ask for fewer votes.")
        ]
    return []


def _proof(test: Answered, status: RequirementStatus, limits: list[_Limit], obstacles: Sequence[str]) -> str:
    """What would prove the requirement, or how far its proof reaches; empty if there is nothing to say."""
    if status == "not_shown" and limits:
        needs = [_need(test, limit, bool(obstacles)) for limit in limits if not limit.proven]
        return f"To prove the requirement: {'; '.join([*obstacles, *needs])}."
    known = any(one.result.counted == "runs" and test.of_usual_units(one.rate) for one in limits)
    if status == "shown" and test.unit is not None and known:
        days = "" if test.day is None else f", on days like its {len(np.unique(test.day)):,}"
        return (
            f"The proof holds for new runs of the {count(len(np.unique(test.unit)), 'unit')} tested, which "
            f"the design knew{days}. For others, test on new units with {option('data')}; each then counts "
            "once."
        )
    return ""


def _need(test: Answered, limit: _Limit, barred: bool) -> str:
    """The runs are those that `plan` gives. Where that has no count, they are the fewest that could do."""
    (counted, has), level = test.independent(limit.rate), test.model.level
    has = min(has, limit.result.runs) if limit.voted else has
    groups, tally = f"{'faulty' if limit.rate == 'tpr' else 'healthy'} {counted}", f"this test has {has:,}"
    flawless = flawless_needed(1 - limit.limit if limit.rate == "tpr" else limit.limit, level)
    if flawless is None:
        return f"no test can prove {limit}, so allow some errors"
    if counted == "runs" and not (limit.voted or barred):
        need = Planner.of(test.model)[limit.rate].to_show(limit.limit, level)
        if need.runs:
            return f"{limit} takes about {need.runs:,} {groups} ({tally})"
        return f"no test is likely to prove {limit}, as {need.why_not}"
    return f"{limit} takes {flawless:,} {groups} without an error ({tally})"


def _band_findings(rates: Mapping[str, RateResult], one_sided: bool, notes: list[str]) -> Iterator[Reason]:
    """What a one-sided test accepts goes into `notes`."""
    for name, result in rates.items():
        if result.position not in ("better", "worse"):
            continue
        text = (
            f"{name} {result.value:.3f} is outside its band, {result.low:.3f} to {result.high:.3f}: "
            f"{result.position} than predicted."
        )
        if result.position == "worse":
            yield "FAIL", text
        elif one_sided:
            notes.append(f"{text} A one-sided test accepts that.")
        else:
            advice = f"Check that the test is as hard as the design data; {option('one_sided')} accepts it."
            yield "FAIL", f"{text} {advice}"


def _sensitivity(tpr: RateResult | None, fpr: RateResult, types: Mapping[str, RateResult]) -> str:
    changes, unseen = [], []
    if tpr and tpr.noticeable is None:
        unseen.append("a fall of TPR")
    elif tpr and tpr.predicted is not None and tpr.noticeable is not None:
        changes.append(f"TPR falling from {tpr.predicted:.2f} to {tpr.predicted - tpr.noticeable:.2f}")
    if fpr.noticeable is None:
        unseen.append("a rise of FPR")
    elif fpr.predicted is not None:
        changes.append(f"FPR rising from {fpr.predicted:.2f} to {fpr.predicted + fpr.noticeable:.2f}")
    if drops := [result.noticeable for result in types.values() if result.noticeable is not None]:
        least, most = f"{min(drops):.2f}", f"{max(drops):.2f}"
        changes.append(f"one fault type's TPR falling by {least if least == most else f'{least} to {most}'}")
    if blind := [f'"{name}"' for name, result in types.items() if result.noticeable is None]:
        unseen.append(f"the loss of one fault type: {listed(blind)}")
    parts = [
        *([f"would notice, 4 times in 5, {', or '.join(changes)}"] if changes else []),
        *([f"has no band that would show {', or '.join(unseen)}"] if unseen else []),
    ]
    return f"This test {'. It '.join(parts)}."


def _too_weak(bands: Bands, healthy_only: bool) -> list[str]:
    """Why rates inside these bands would say nothing."""
    if bands.faulty_cycles + bands.healthy_cycles == 0:
        return [f"There is no test data. Set validation.holdout above 0, or give {option('data')}."]
    reasons = []
    classes = (("faulty", bands.faulty_runs, bands.tpr), ("healthy", bands.healthy_runs, bands.fpr))
    for name, runs, band in classes[healthy_only:]:
        if runs < MIN_RUNS:
            reasons.append(f"The test has {count(runs, f'{name} run')}; a verdict needs {MIN_RUNS}.")
        if runs and band is None:
            reasons.append(
                f"The {name} cycles include new units, and the design had too few units to predict for "
                "another. Add these recordings to the study."
            )
    if bands.tpr and bands.fpr and bands.tpr.low <= bands.fpr.high:
        reasons.append(
            f"TPR's low limit, {bands.tpr.low:.3f}, is not above FPR's high one, {bands.fpr.high:.3f}, so "
            f"guessing could pass. `{step('plan')}` says how many runs a test needs."
        )
    if healthy_only and bands.fpr and bands.fpr.high >= _COIN:
        reasons.append(
            f"FPR's band reaches {bands.fpr.high:.3f}, so tossing a coin could pass. `{step('plan')}` says "
            "how many runs a test needs."
        )
    return reasons


def _strict_findings(requirement: RequirementStatus, evidence: EvidenceVerdict) -> list[Reason]:
    """What speaks against the monitor fails a strict test; what is only unproven leaves it open."""
    findings: list[Reason] = []
    if requirement == "not_shown":
        findings.append(("INCONCLUSIVE", f"{option('strict')} needs the requirement proven; it is not yet."))
    if evidence != "supported":
        reason = f"{option('strict')} needs supported evidence; it is {evidence}."
        findings.append(("FAIL" if evidence == "not_established" else "INCONCLUSIVE", reason))
    return findings
