"""A design in full, for `--verbose`: what it is predicted to do, and the evidence behind that."""

import textwrap
from typing import TYPE_CHECKING

from ..core.spelling import option
from ..core.text import amount, chance_in_words, count
from . import summary
from .judgement import describe_breakdown
from .output import paragraph, say, table

if TYPE_CHECKING:
    from ..core.monitor import Monitor
    from ..core.validation.advice import Advice
    from ..core.validation.bands import BandModel, Estimate
    from ..core.validation.evidence import Evidence, RatesInService
    from ..workflow.choosing import SharedBom

WIDTH = 110


def describe_design(result: "Monitor | SharedBom", advice: "Advice") -> None:
    from ..core.advising import false_alarms_together, how_sure
    from ..core.monitor import Monitor

    summary.describe_advice(result, advice)
    say()
    if isinstance(result, Monitor):
        _describe_monitor(result, "BOM")
        return
    say(f"BOM for {count(len(result.faults), 'fault')}: {summary.parts(result)}\n")
    for fault, monitor in result.faults.items():
        _describe_monitor(monitor, f"Fault {fault} reads")
    monitors = list(result.faults.values())
    summary.row("All faults", how_sure(monitors), false_alarms_together(monitors))


def _describe_monitor(monitor: "Monitor", lead: str) -> None:
    from ..core.validation.noticeable import noticeable_in_words

    say(f"{'SIMULATED DATA. ' if monitor.simulated else ''}{lead}: {summary.parts(monitor)}")
    say(f"Rule: {monitor.rule.text}")
    _wrapped(f"Monitor {monitor.id}: {monitor.model_in_words()}; alarm at score >= {monitor.threshold:.4g}.")
    if monitor.noticeable:
        _wrapped(noticeable_in_words(monitor.noticeable))
    _describe_outlook(monitor)
    _describe_bands(monitor.bands)
    describe_breakdown(monitor.evidence.breakdown)
    if monitor.evidence.service:
        _describe_service(monitor.evidence.service)
    say()
    _describe_evidence(monitor.evidence)
    for note in monitor.runtime_effect.notes:
        say(note)
    say()


def _describe_outlook(monitor: "Monitor") -> None:
    predicted, compared, chance = monitor.predicted, monitor.assurance, monitor.chance_of_meeting
    where = f"new {' and '.join(monitor.bands.held_out) if monitor.bands.new_units else 'runs'}"
    tpr = "no TPR" if predicted.tpr is None else f"TPR {predicted.tpr:.3f}"
    say(f"Predicted on {where}: {tpr}, FPR {predicted.fpr:.3f}.")
    for limit in monitor.advice_details.limits:
        say(f"  {limit.in_words()}")
    if chance is not None:
        which = "limit on FPR" if monitor.is_healthy_only else "limits on TPR and FPR"
        say(f"Chance of meeting the {which}: {chance_in_words(chance)}.")
    if compared:
        offers = {
            "marginal": compared.marginal,
            f"assured at {compared.level:g}": compared.assured,
            "nearest to assured": compared.nearest,
            "assured above the budget": compared.above_budget,
            f"with {option('trees')} {compared.forest and compared.forest.trees}": compared.forest,
        }
        rows = [
            (
                role,
                "+".join(one.sensors),
                amount(one.cost, monitor.cost_unit),
                chance_in_words(one.chance_of_meeting),
            )
            for role, one in offers.items()
            if one
        ]
        table(["Design", "Sensors", "Cost", "Chance"], rows, right=(2, 3))
    if events := monitor.alarm_events:
        paragraph(" ".join(one.in_words(monitor.requirement) for one in (events, events.delay) if one))
    say()


def _wrapped(text: str, lead: str = "") -> None:
    indent = " " * len(lead)
    say(textwrap.fill(text, WIDTH, initial_indent=lead, subsequent_indent=indent, break_on_hyphens=False))


def _describe_bands(bands: "BandModel") -> None:
    if not (test := bands.typical):
        return
    rates = (
        ("TPR", bands.tpr, test.tpr, test.faulty_runs, test.faulty_cycles),
        ("FPR", bands.fpr, test.fpr, test.healthy_runs, test.healthy_cycles),
    )
    table(
        ["Rate", "Predicted", f"{bands.level * 100:g}% band", "For a test of"],
        [
            [
                name,
                f"{model.centre:.3f}",
                f"{band.low:.3f} to {band.high:.3f}" if band else "-",
                f"{count(cycles, 'cycle')} in {count(runs, 'run')}",
            ]
            for name, model, band, runs, cycles in rates
            if model
        ],
        right=(1,),
    )
    _wrapped(f"{bands.validation} {bands.scope}")


def _spread(estimate: "Estimate", form: str) -> str:
    return f"{estimate.value:{form}} ({estimate.low:{form}} to {estimate.high:{form}})"


def _describe_service(service: "RatesInService") -> None:
    if alarms := service.false_alarms_per_month:
        spread, a_day = _spread(alarms, ",.0f" if alarms.value >= 10 else ".2f"), service.cycles_per_day
        say(f"Healthy cycles that alarm a month, before the vote, at {a_day:g} a day: {spread}")
    if service.prevalence and service.do_not_repair and service.repair:
        low, high = service.prevalence.low * 100, service.prevalence.high * 100
        silent, raised = _spread(service.do_not_repair, ".2%"), _spread(service.repair, ".1%")
        say(f'"Do not repair" is right, where {high:g}% of cycles are faulty: {silent}')
        say(f"An alarm is right, where {low:g}% of cycles are faulty: {raised}")


def _describe_evidence(evidence: "Evidence") -> None:
    say(f"Evidence: {evidence.verdict}")
    for check in evidence.checks:
        _wrapped(f"{check.title}. {check.finding}", f"  {check.status.replace('_', ' '):<13}")
    if not evidence.checks:
        for reason in evidence.reasons:
            _wrapped(reason, "  ")
    if evidence.next_experiment:
        _wrapped(evidence.next_experiment, "Next experiment: ")
