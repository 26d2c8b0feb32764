"""From what a trial measured to verdicts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar, get_args

import numpy as np

from ...core.text import count
from ...core.validation.advice import HEADLINES
from ...core.validation.evidence import WEAKEST_FIRST
from ...core.verdict import EXIT_STATUS, Judgement, judge
from ..checks.harness import Findings, Trial
from ..result import (
    Check,
    CheckName,
    DetectorResult,
    DeviceRecord,
    HilResult,
    Latency,
    flat_settings,
    verdict_of,
)
from .regression import Baseline, Paired, baseline_check, compare, voted_alarms
from .wear import wear_held_out_runs

Result = TypeVar("Result", bound=DetectorResult)
_UNTIMED_EMULATORS = ("unicorn", "qemu")
"""These do not count the processor's cycles."""


@dataclass(frozen=True)
class Criteria:
    one_sided: bool = False
    strict: bool = False
    max_latency: float | None = None
    baseline: Baseline | None = None
    saved: Sequence[Paired] = ()
    """The baseline's part for each detector."""


def summarise(trial: Trial, criteria: Criteria, **run: Any) -> HilResult:
    """`run` holds the result's fields that are the same for every device."""
    saved: Sequence[Paired | None] = criteria.saved or [None] * len(trial.findings)
    results = [_detector(trial, one, criteria, own) for one, own in zip(trial.findings, saved, strict=True)]
    faults = {result.fault or "": result for result in results} if len(results) > 1 else {}
    top = dict(results[0]) | (_worst_of(faults) if faults else {})
    return HilResult(
        **top, **run, emulated=trial.record.kind != "hardware", device=trial.record, faults=faults
    )


def combine(devices: Mapping[str, HilResult]) -> HilResult:
    """The result of a rig. It counts as emulated unless every device is hardware."""
    emulated = any(result.emulated for result in devices.values())
    return HilResult(**_worst_of(devices) | {"devices": devices, "emulated": emulated})


def _worst_of(parts: Mapping[str, Result]) -> dict[str, Any]:
    def first(order: Sequence[str], key: str) -> str:
        return min((getattr(part, key) for part in parts.values()), key=order.index)  # type: ignore[no-any-return]

    verdict = first(list(EXIT_STATUS), "verdict")
    return dict(next(part for part in parts.values() if part.verdict == verdict)) | {
        "mismatches": sum(part.mismatches for part in parts.values()),
        "holdout_reused": any(part.holdout_reused for part in parts.values()),
        "healthy_only": any(part.healthy_only for part in parts.values()),
        "requirement": first(["violated", "not_shown", "shown"], "requirement"),
        "evidence": first(WEAKEST_FIRST, "evidence"),
        "advice": first(list(HEADLINES), "advice"),
    }


def _detector(trial: Trial, findings: Findings, criteria: Criteria, saved: Paired | None) -> DetectorResult:
    subject, labelled, generated = findings.subject, findings.labelled, findings.generated
    tested = subject.held_out_runs if labelled.answered else ()
    reused = wear_held_out_runs(subject.layout, subject.monitor, tested)
    judgement, latency = _judge(findings, criteria, reused), _latency(findings, criteria.max_latency)
    comparison = None
    if criteria.baseline and saved and labelled.finished and findings.identity:
        sizes = resources(trial.record, latency)
        comparison = compare(criteria.baseline.run, saved, subject, labelled.alarms, trial.record, sizes)
    bands = _bands(judgement, labelled.finished)
    notes = list(judgement.notes)
    gates = criteria.strict or judgement.requirement == "violated"
    if comparison and comparison.firmware_only and not gates and bands.status != "PASS":
        notes.append(
            f"Only the firmware changed, so the bands do not gate. They say {bands.status}: {bands.detail}"
        )
        bands = Check(name="bands", status="SKIPPED", detail=notes[-1])
    checks = _in_order(
        _link(trial),
        findings.identity,
        *([labelled.check(), generated.check(), bands] if _was_streamed(findings) else []),
        _latency_check(latency, trial.record) if latency else None,
        baseline_check(comparison, judgement.healthy_only) if comparison else None,
        *findings.behaviour,
    )
    failed = sorted((check for check in checks if EXIT_STATUS.get(check.status)), key=_severity)  # type: ignore[arg-type]
    verdicts = {
        "verdict": verdict_of(checks),
        "reasons": tuple(check.detail for check in failed),
        "notes": tuple(notes),
    }
    voted = voted_alarms(subject.monitor.runtime, labelled.alarms, subject.cases.run)
    return DetectorResult(
        **dict(judgement) | verdicts,
        id=subject.monitor.id,
        config_id=subject.monitor.config_id,
        fault=subject.monitor.fault,
        mismatches=len(labelled.mismatches()) + len(generated.mismatches()),
        generated=generated.answered,
        holdout_reused=reused,
        data=None if subject.data is None else str(subject.data),
        cases_id=subject.cases_id,
        data_sha256=subject.data_sha256,
        monitor_sha256=subject.monitor.sha256,
        checks=checks,
        differences=(*labelled.differences(), *generated.differences()),
        latency=latency,
        pins=findings.pins,
        baseline=comparison,
        runtime=flat_settings("runtime", subject.monitor.runtime),
        voted_alarms="".join("01"[flag] for flag in voted.tolist()),
    )


def _was_streamed(findings: Findings) -> bool:
    """Another monitor with other inputs is not asked at all."""
    wrong = findings.identity is not None and findings.identity.status == "FAIL"
    return not wrong or findings.labelled.answered + findings.generated.answered > 0


def _in_order(*checks: Check | None) -> tuple[Check, ...]:
    return tuple(sorted(filter(None, checks), key=lambda check: get_args(CheckName).index(check.name)))


def _severity(check: Check) -> int:
    return [*EXIT_STATUS, "SKIPPED"].index(check.status)


def _judge(findings: Findings, criteria: Criteria, worn: bool) -> Judgement:
    """The rates alone, from the device's alarms on the labelled cases that it answered."""
    answers = findings.labelled
    cases = findings.subject.cases.take(np.arange(answers.answered))
    return judge(
        findings.subject.monitor, cases.fault, answers.alarms, cases.run, cases.unit, day=cases.day,
        label=cases.label, dependence=findings.subject.dependence, worn=worn,
        finished=answers.finished, one_sided=criteria.one_sided, strict=criteria.strict,
    )  # fmt: skip


def _bands(judgement: Judgement, finished: bool) -> Check:
    if not finished:
        return Check(name="bands", status="SKIPPED", detail="Not every case was answered.")
    accepted = (
        "The band accepts FPR. No TPR is promised."
        if judgement.healthy_only
        else "The bands accept TPR and FPR."
    )
    detail = " ".join(judgement.reasons) or accepted
    return Check(name="bands", status=judgement.verdict, detail=detail)


def _link(trial: Trial) -> Check:
    if trial.error:
        return Check(name="link", status="ERROR", detail=trial.error)
    link = trial.record.link
    detail = (
        f"{count(link['requests'], 'request')}, {link['retries']:,} sent again; "
        f"{count(link['corrupt_frames'], 'corrupt frame')}; {count(link['reboots'], 'unasked restart')}."
    )
    return Check(name="link", status="PASS", detail=detail)


def _latency(findings: Findings, budget: float | None) -> Latency | None:
    micros = np.concatenate([findings.labelled.micros, findings.generated.micros])
    return (
        Latency(median=int(np.median(micros)), worst=int(micros.max()), budget=budget)
        if len(micros)
        else None
    )


def _latency_check(latency: Latency, device: DeviceRecord) -> Check:
    untimed = device.emulator in _UNTIMED_EMULATORS
    clock = f"{device.emulator}'s clock, which is no guide to a board" if untimed else "the device's clock"
    measured = f"By {clock}, a decision takes {latency.median:,} us, at worst {latency.worst:,} us"
    if latency.budget is None:
        return Check(name="latency", status="SKIPPED", detail=f"{measured}. No budget was given.")
    if latency.worst == 0:
        detail = "The device's clock never advanced during a decision, so it cannot show the budget."
        return Check(name="latency", status="INCONCLUSIVE", detail=detail)
    detail = f"{measured}; the budget is {latency.budget:,g} us."
    return Check(name="latency", status="PASS" if latency.worst <= latency.budget else "FAIL", detail=detail)


def resources(device: DeviceRecord, latency: Latency | None) -> dict[str, float]:
    sizes = (
        device.image.model_dump(include={"flash", "ram", "stack"}, exclude_none=True) if device.image else {}
    )
    return sizes | ({"latency": latency.worst} if latency else {})
