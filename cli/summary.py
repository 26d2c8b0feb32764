"""One screen: what to buy, what it catches, its false alarms, how sure that is, and what a device showed."""

import contextlib
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.defaults import DEFAULT_BOARD
from ..core.errors import InputError
from ..core.spelling import step
from ..core.text import amount, count, percent, rough, stated_percent
from . import output

if TYPE_CHECKING:
    from ..core.monitor import Monitor
    from ..core.validation.advice import Advice
    from ..core.validation.bands import Estimate
    from ..hil_tests.result import DetectorResult, HilResult
    from ..workflow.choosing import SharedBom

_LABEL_WIDTH = 14


def row(label: str, *sentences: str | None) -> None:
    if text := " ".join(filter(None, sentences)):
        output.paragraph(text, label.ljust(_LABEL_WIDTH))


def monitors_of(design: "Monitor | SharedBom") -> list["Monitor"]:
    from ..core.monitor import Monitor

    return [design] if isinstance(design, Monitor) else list(design.faults.values())


def parts(design: "Monitor | SharedBom") -> str:
    cost = amount(design.cost, design.cost_unit)
    totals = ", ".join(f"{name} {amount(total)}" for name, total in design.attributes.items())
    return f"{', '.join(design.sensors)} for {cost}" + (f" ({totals})" if len(design.attributes) > 1 else "")


def describe_design(design: "Monitor | SharedBom", advice: "Advice") -> None:
    from ..core.advising import false_alarms_together, forest_in_words, how_sure

    monitors = monitors_of(design)
    if monitors[0].simulated:
        output.say("SIMULATED DATA: no real rig was measured.\n")
    describe_advice(design, advice)
    for name, grade in design.grades.items():
        row("", f"{name} was validated at {grade.in_words()}, on degraded recordings of {grade.sensor}.")
    for monitor in monitors:
        if design is not monitor:
            output.say(f"\nFault {monitor.fault}, from {', '.join(monitor.sensors)}")
        _describe_rates(monitor)
        if design is monitor:
            row("How sure", how_sure(monitors))
            row("Or", forest_in_words(monitor))
        _describe_evidence(monitor, advice)
    if design is not monitors[0]:
        output.say()
        row("All faults", how_sure(monitors), false_alarms_together(monitors))


def describe_advice(design: "Monitor | SharedBom", advice: "Advice") -> None:
    row(advice.headline, advice.of_parts(parts(design)))


def _describe_rates(monitor: "Monitor") -> None:
    from ..core.validation.noticeable import noticeable_in_words

    if monitor.distance or monitor.compensation:
        row("Model", f"It is {monitor.model_in_words()}.")
    predicted, required, evidence = monitor.predicted, monitor.requirement, monitor.evidence
    service, events = evidence.service, monitor.alarm_events
    ranged = None if monitor.bands.run_kind == "cycles" else service
    if not monitor.is_healthy_only and any(check.found_guessing for check in evidence.checks):
        row("Rates", "They hold only on recordings just like these, so only --verbose shows them.")
        return
    if evidence.holds_at_best:
        row("At best", "On recordings just like these, and on no others:")
    if predicted.tpr is None:
        row("It catches", "No share of faults can be promised.")
    else:
        row(
            "It catches",
            _rate(predicted.tpr, "faulty", ranged.tpr if ranged else None, required.min_tpr, "ask for"),
            evidence.breakdown.hardest_fault(predicted.tpr),
        )
    row("It notices", noticeable_in_words(monitor.noticeable), _to_notice_more(monitor))
    if monitor.is_healthy_only and monitor.runtime.votes > 1:
        row(
            "Delay",
            f"A change must alarm in {monitor.runtime.votes} of {monitor.runtime.window} cycles in a row.",
        )
    if events and events.delay and (events.window > 1 or required.max_delay):
        row("Delay", events.delay.in_words(required))
    monthly = service.false_alarms_per_month if service else None
    row(
        "False alarms",
        _rate(predicted.fpr, "healthy", ranged.fpr if ranged else None, required.max_fpr, "allow"),
        events.in_words(required)
        if events and (events.per_month or events.window > 1)
        else (f"That is about {rough(monthly.value)} a month." if monthly else None),
    )


def _to_notice_more(monitor: "Monitor") -> str | None:
    if not (monitor.is_healthy_only and monitor.recipe):
        return None
    return f"Fitted to one machine by `{step('commission', learn=True)}`, it may notice far smaller changes."


def _describe_evidence(monitor: "Monitor", advice: "Advice") -> None:
    """The gravest finding, or else the cautions, unless the advice has it. A shaky BOM is always named."""
    from ..core.validation.evidence import VERDICT_WORDS

    evidence = monitor.evidence
    name, meaning = VERDICT_WORDS[evidence.verdict]
    gravest = evidence.reasons[: evidence.verdict != "supported"]
    cautions = [
        check.finding
        for check in evidence.checks
        if check.status == "caution"
        and (
            evidence.verdict == "supported" or (check.name == "stability" and advice.decision != "do_not_buy")
        )
    ]
    said = (one for one in (*gravest, *cautions) if one not in (advice.doubt or ""))
    row("Evidence", f"{name}.", meaning, *said)


def _rate(value: float, cycles: str, spread: "Estimate | None", limit: float | None, verb: str) -> str:
    likely = f" (likely {percent(spread.low)} to {percent(spread.high)})" if spread else ""
    asked = "" if limit is None else f"; you {verb} {stated_percent(limit)}"
    return f"{percent(value)} of {cycles} cycles{likely}{asked}."


def describe_test(result: "HilResult") -> None:
    for detector in result.detectors():
        about = f" for {detector.fault}" if detector.fault else ""
        row(
            "Device test",
            f"{detector.verdict}{about} on the {result.device.describe()}.",
            *_findings(detector),
        )


def _findings(detector: "DetectorResult") -> Iterable[str]:
    if detector.verdict == "PASS" and detector.fpr.value is not None:
        caught = "" if detector.tpr.value is None else f"caught {percent(detector.tpr.value)} and "
        yield (
            f"On {count(detector.cases, 'cycle')} that the design never saw, it {caught}raised "
            f"{percent(detector.fpr.value)} false alarms, as predicted."
        )
        pins = detector.pins
        if pins and pins.fpr.value is not None:
            rates = " and ".join(
                percent(rate) for rate in (pins.tpr.value, pins.fpr.value) if rate is not None
            )
            yield f"Through the sensors' wires, with a board's errors: {rates}."
            yield from [pins.at_pin.describe()] if pins.at_pin else ()
        else:
            yield "The path from the sensors' wires was not tested."
    yield from detector.reasons
    if detector.required.limits_rates:
        yield f"Your requirement is {detector.standing}."


def next_step(advice: "Advice", result: "HilResult", workspace: Path) -> str:
    if result.verdict in ("FAIL", "ERROR") and result.advice != "do_not_buy":
        return f"See which check failed with `{step('hil', workspace, board=result.device.board)}`."
    if advice.next_step:
        return advice.next_step
    if result.verdict == "INCONCLUSIVE":
        return f"Record more runs to test on; `{step('plan', workspace)}` says how many."
    if result.simulated:
        return f"Draft a study of your own recordings with `{step('init', 'FOLDER')}`."
    if _is_a_program(result.device.board):
        return f"Test it on an emulated board with `{step('hil', workspace, board=DEFAULT_BOARD)}`."
    return f"Put it on a real board with `{step('flash', workspace, board=result.device.board)}`."


def _is_a_program(board: str | None) -> bool:
    from ..deploy.firmware.boards import find_board

    with contextlib.suppress(InputError):  # a user's board folder is not found by its name
        return board is not None and not find_board(board).bare_metal
    return False
