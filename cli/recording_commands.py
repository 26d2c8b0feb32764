"""The terminal's part of `plan` and `record`."""

from functools import partial
from typing import TYPE_CHECKING

from .. import workflow
from ..core.text import count
from . import output
from .command import JsonOption, command

if TYPE_CHECKING:
    from ..core.validation.planning import Need
    from ..workflow.planning import FaultPlans, Plan
    from ..workflow.results import Recording

_RUNS_OF = {"TPR": "faulty", "FPR": "healthy"}


@command(workflow.plan)
def plan(call: "partial[Plan | FaultPlans]", as_json: JsonOption = False) -> None:
    """Say how many healthy and faulty runs a test needs.

    \b
    Examples:
      rigwatch plan work --drop 0.15
      rigwatch plan work --min-tpr 0.8 --confidence 0.9
      rigwatch plan --tpr 0.97 --fpr 0.01 --min-tpr 0.9 --max-fpr 0.05
    """
    output.show(call(), as_json, _describe_plan)


def _describe_plan(result: "Plan | FaultPlans") -> None:
    from ..workflow.planning import FaultPlans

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
