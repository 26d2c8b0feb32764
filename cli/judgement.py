"""Prints the outcome of a test, whether the host or a device gave the answers."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..core.text import count
from .output import paragraph, say, table

if TYPE_CHECKING:
    from ..core.validation.advice import Decision
    from ..core.validation.changes import ChangedCase
    from ..core.validation.measuring import RateResult
    from ..core.validation.rates import Breakdown
    from ..core.verdict import Judgement
    from ..hil_tests.result import BaselineComparison, DetectorResult, HilResult

_MARKS = {"PASS": "ok", "SKIPPED": "-"}  # a verdict's word appears only where it decides


def describe(judgement: "Judgement") -> None:
    """Everything but the verdict line, which the caller prints last, with what it has to add."""
    if judgement.cases:
        required = judgement.required
        header = [
            "Rate",
            "Measured",
            f"{judgement.level * 100:g}% band",
            "",
            "Cycles",
            "Runs",
            "Proven",
            "Required",
        ]
        rows = [
            _row("TPR", judgement.tpr, ">=", required.min_tpr),
            _row("FPR", judgement.fpr, "<=", required.max_fpr),
        ]
        banded = any(rate.low is not None for rate in judgement.fault_types.values())
        if banded:
            rows[1:1] = (_row(f"  {name}", rate, ">=", None) for name, rate in judgement.fault_types.items())
        if judgement.voted and judgement.voted.runs:
            voted = judgement.voted.model_copy(
                update={"cycles": judgement.tpr.cycles, "runs": judgement.tpr.runs}
            )
            rows.insert(-1, _row("  after the vote", voted, ">=", required.min_tpr))
        of_faults = judgement.tpr.cycles or not (judgement.healthy_only or judgement.faults_untested)
        table(header, rows if of_faults else rows[-1:], right=(1, 4, 5))
        describe_breakdown(judgement.breakdown, fault_types=not banded)
    events = judgement.events.in_words() if judgement.events else ""
    for sentence in filter(
        None, (events, judgement.sensitivity, *judgement.notes, judgement.proof, *judgement.reasons)
    ):
        paragraph(sentence)
    repeat_advice(judgement.advice)


def repeat_advice(decision: "Decision | None") -> None:
    """A test speaks of the device, and leaves the advice on the design as it is."""
    if decision:
        say(f"Advice on the design: {decision.replace('_', ' ')}.")


def _row(name: str, rate: "RateResult", sign: str, limit: float | None) -> list[object]:
    bound = None if rate.bounds is None else rate.bounds.low if sign == ">=" else rate.bounds.high
    return [
        name,
        "-" if rate.value is None else f"{rate.value:.3f}",
        "-" if rate.low is None else f"{rate.low:.3f} to {rate.high:.3f}",
        rate.position or "",
        rate.cycles,
        rate.runs,
        "-" if bound is None else f"{sign} {bound:.3f}",
        "-" if limit is None else f"{sign} {limit:g}",
    ]


def describe_breakdown(breakdown: "Breakdown", fault_types: bool = True) -> None:
    if fault_types and len(breakdown.fault_types) > 1:
        kinds = (f"{kind.name} {kind.rate:.3f} ({count(kind.runs, 'run')})" for kind in breakdown.fault_types)
        say(f"TPR by fault type: {', '.join(kinds)}")
    units = (("TPR", breakdown.worst_unit_tpr), ("FPR", breakdown.worst_unit_fpr))
    if worst := [
        f"{rate} {unit.rate:.3f} ({unit.name}, {count(unit.runs, 'run')})" for rate, unit in units if unit
    ]:
        say(f"Worst unit: {', '.join(worst)}")


def describe_hil(result: "HilResult") -> None:
    for device in result.device_results():
        for detector in device.detectors():
            names = {"Device": device.device.name, "Fault": detector.fault}
            if heading := ", ".join(f"{kind} {name}" for kind, name in names.items() if name):
                say(heading)
            _describe_detector(detector)
            say(device.detector_line(detector))
            if result.devices or result.faults:
                say()
    if result.devices or result.faults:
        say(result.line())


def _describe_detector(result: "DetectorResult") -> None:
    describe(result.model_copy(update={"reasons": ()}))  # the checks give them
    for check in result.checks:
        first, *rest = check.detail.splitlines()
        say(f"  {check.name:14}{_MARKS.get(check.status, check.status):6} {first}")
        for line in (*rest, *result.evidence_for(check)):
            say(f"      {line}")
    if result.baseline:
        _describe_comparison(result.baseline)


def _describe_comparison(comparison: "BaselineComparison") -> None:
    if comparison.cases:
        say(f"{count(comparison.changed, 'case')} changed since the baseline:")
        describe_changed(comparison.cases)
    if comparison.new_cases:
        say(f"Recorded since the baseline, and so not compared: {count(comparison.new_cases, 'case')}.")
    changes = [
        f"{name} {change.before:,.0f} to {change.after:,.0f} {'us' if name == 'latency' else 'B'} "
        f"({change.after - change.before:+,.0f})"
        for name, change in comparison.resources.items()
    ]
    say(f"Since the baseline: {', '.join(changes) or 'no size or latency for this kind of device'}")


def describe_changed(cases: "Sequence[ChangedCase]") -> None:
    rows = [
        [case.case, case.label, "alarm" if case.alarm else "no alarm", "better" if case.better else "worse"]
        for case in cases
    ]
    table(["Case", "Label", "Now", ""], rows)
