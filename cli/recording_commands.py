"""The terminal's part of `plan` and `record`."""

import re
from functools import partial
from typing import TYPE_CHECKING

from .. import workflow
from ..core.errors import InputError
from ..core.spelling import option
from ..core.text import count, listed, rough
from . import output
from .command import Form, JsonOption, command

if TYPE_CHECKING:
    from ..core.validation.planning import Need
    from ..workflow.planning import FaultPlans, Plan
    from ..workflow.results import Recording
    from ..workflow.sheet_planning import SheetPlan

_RUNS_OF = {"TPR": "faulty", "FPR": "healthy"}


def _number_or_names(_name: str, text: str) -> int | list[str]:
    return int(text) if re.fullmatch(r"-?[0-9]{1,9}", text.strip()) else _split(text)


def _values_by_name(name: str, texts: list[str]) -> dict[str, list[str]]:
    values = {key.strip(): _split(listing) for key, _, listing in (text.partition("=") for text in texts)}
    if len(values) < len(texts):
        raise InputError(
            f"{option(name)}: a name stands twice. Give all its values at once, as in load=20,40."
        )
    return values


def _split(text: str) -> list[str]:
    return [*filter(None, map(str.strip, text.split(",")))]


@command(workflow.plan, units=Form(str, _number_or_names), conditions=Form(list[str], _values_by_name))
def plan(call: "partial[Plan | FaultPlans | SheetPlan]", as_json: JsonOption = False) -> None:
    """Write a run sheet for the first recordings, or say how many runs a test needs.

    \b
    Examples:
      rigwatch plan --units 5 --faults leak,wear --conditions load=20,40 --sheet sheet.csv
      rigwatch plan work --drop 0.15
      rigwatch plan work --min-tpr 0.8 --confidence 0.9
      rigwatch plan --tpr 0.97 --fpr 0.01 --min-tpr 0.9 --max-fpr 0.05
    """
    output.show(call(), as_json, _describe_plan)


def _describe_plan(result: "Plan | FaultPlans | SheetPlan") -> None:
    from ..workflow.planning import FaultPlans, Plan

    if not isinstance(result, Plan | FaultPlans):
        _describe_sheet(result)
        return
    if isinstance(result, FaultPlans):
        for name, plan in result.faults.items():
            output.say(f"Fault {name}")
            _describe_plan(plan)
            output.say()
        return
    rates = {name: rate for name, rate in (("TPR", result.tpr), ("FPR", result.fpr)) if rate}
    expected = " and ".join(f"{name} {rate.centre:.3f}" for name, rate in rates.items())
    correlations = " and ".join(f"{rate.run_correlation:.2f}" for rate in rates.values())
    output.say(f"Expecting {expected}; within a run, alarms correlate by {correlations}.")
    rows = [
        [
            _goal(need, result),
            _RUNS_OF[need.rate],
            need.runs or "-",
            need.cycles_per_run,
            need.runs_if_flawless or "-",
        ]
        for need in result.needs
    ]
    output.table(["To", "Class", "Runs", "Cycles each", "Runs if flawless"], rows, right=(2, 3, 4))
    for need in result.needs:
        if need.why_not:
            output.say(f"No test can {_goal(need, result)}: {need.why_not}.")
    for note in result.notes:
        output.say(note)
    if result.clean_days:
        output.say(
            f"Proving that false alarm events a month are at most {result.max_alarms_per_month:g} takes "
            f"{count(result.clean_days, 'healthy day')} without one."
        )
    totals = (("faulty", result.faulty_runs), ("healthy", result.healthy_runs))
    if result.first:
        output.paragraph(f"Before any test: {result.first}")
    elif runs := [count(number, f"{name} run") for name, number in totals if number]:
        goals = "goal" if all(need.runs for need in result.needs) else "goal within reach"
        output.say(f"Record {' and '.join(runs)} for a chance of {result.power:.0%} at each {goals}.")


def _goal(need: "Need", plan: "Plan") -> str:
    if need.goal == "detect":
        return f"catch {need.rate} {'falling' if need.rate == 'TPR' else 'rising'} to {need.target:.3f}"
    sign = ">=" if need.rate == "TPR" else "<="
    return f"prove {need.rate} {sign} {need.target:g} at {plan.confidence * 100:g}% confidence"


def _describe_sheet(result: "SheetPlan") -> None:
    states = listed((f"{number:,} {state}" for state, number in result.runs.items()), len(result.runs))
    output.paragraph(
        f"Wrote {result.sheet}: {count(sum(result.runs.values()), 'run')} of "
        f"{count(result.cycles_per_run, 'cycle')} ({states}), on {count(len(result.units), 'unit')} and "
        f"{count(result.days, 'day')}. They take about {rough(result.hours)} hours."
    )
    for sentence in result.assumptions:
        output.paragraph(sentence)
    if measured := [name for name, values in result.conditions.items() if not values]:
        output.paragraph(f"Write each run's {listed(measured)} into the sheet: the evidence checks need it.")
    for sentence in result.shortfalls:
        output.paragraph(sentence)
    output.next_command("record", "--sheet", result.sheet, "--rig", "FILE", "--out", "DIR")


@command(workflow.record)
def record(call: "partial[Recording]", as_json: JsonOption = False) -> None:
    """Record labelled cycles from a capture firmware, until a limit or Ctrl-C.

    \b
    Examples:
      rigwatch record --port /dev/ttyACM0 --out rig --label healthy --cycles 50
      rigwatch record --port COM3 --out rig --label leak --unit actuator2
    """
    output.show(call(), as_json, _describe_recording)


def _describe_recording(recording: "Recording") -> None:
    source = "a test pattern on " if recording.test_pattern else ""
    channels = ", ".join(channel.name for channel in recording.channels)
    output.say(
        f'Recorded {count(recording.cycles, "cycle")} of {source}{channels} as "{recording.label}" '
        f"(unit {recording.unit}, run {recording.run})."
    )
    if recording.left_out:
        output.say(
            "Left out: " + ", ".join(f"{n:,} ({flaw})" for flaw, n in recording.left_out.items()) + "."
        )
    if recording.lost_frames:
        output.say(f"The link lost {count(recording.lost_frames, 'frame')}.")
    output.say(f"Once every label has several runs, give the sensors' prices in {recording.study}.")
    output.next_command("check", recording.study)
