"""The terminal's part of `plan` and `record`."""

import re
import sys
from functools import partial
from inspect import Parameter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .. import workflow
from ..core.errors import InputError
from ..core.spelling import option
from ..core.text import count, listed, rough
from . import output
from .command import PYTHON_ONLY, Form, JsonOption, command
from .fleet import describe_fleet
from .signals import termination_as_interrupt

if TYPE_CHECKING:
    from ..core.validation.planning import Need
    from ..workflow.fleet import Fleet
    from ..workflow.planning import FaultPlans, Plan
    from ..workflow.recording import Recording
    from ..workflow.sheet_planning import SheetPlan
    from ..workflow.sheet_recording import SheetProgress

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


@command(
    workflow.record,
    workspace=PYTHON_ONLY,
    out=Form(Path, default=Parameter.empty),
    confirm=PYTHON_ONLY,
)
def record(
    call: "partial[Recording | Fleet[Recording] | SheetProgress]",
    workspace: Annotated[
        Path | None, typer.Argument(metavar="[W]", help="That of a running monitor, to name its features.")
    ] = None,
    as_json: JsonOption = False,
) -> int:
    """Record labelled cycles from a capture firmware or a running monitor, or follow a run sheet.

    \b
    Examples:
      rigwatch record --port /dev/ttyACM0 --out rig --label healthy --cycles 50
      rigwatch record --rig fleet.toml --sheet sheet.csv --out rig
      rigwatch record work --rig fleet.toml --out field --label healthy --cycles 15

    Exit status: that of the worst device.
    """
    has_terminal = sys.stdin is not None and sys.stdin.isatty()
    with termination_as_interrupt():
        result = call(workspace=workspace, confirm=_ask_operator if has_terminal else None)
    output.show(result, as_json, partial(_describe_recorded, workspace=workspace, given=call.keywords))
    return getattr(result, "exit_status", 0)


def _ask_operator(instruction: str) -> bool:
    """Only a "y" that is typed after the question counts: a stray key must not label a run."""
    output.complain(instruction)
    while True:
        _discard_typed_keys()
        output.complain("Type y and Enter once that is so, or q to stop for now.")
        line = sys.stdin.readline()
        if not line or (answer := line.strip().casefold()) in ("q", "quit", "n", "no"):
            return False
        if answer in ("y", "yes"):
            return True


def _discard_typed_keys() -> None:
    if sys.platform == "win32":
        import msvcrt

        while msvcrt.kbhit():
            msvcrt.getwch()
    else:
        import termios

        termios.tcflush(sys.stdin, termios.TCIFLUSH)


def _describe_recorded(
    result: "Recording | Fleet[Recording] | SheetProgress", workspace: Path | None, given: dict[str, Any]
) -> None:
    from ..workflow.recording import Recording
    from ..workflow.sheet_recording import SheetProgress

    if isinstance(result, SheetProgress):
        _describe_progress(result, given["out"], given["sheet"])
        return
    if isinstance(result, Recording):
        recordings = [result]
        for line in result.lines():
            output.say(line)
    else:
        recordings = list(result.results.values())
        describe_fleet(result, lambda one: ("RECORDED", " ".join(one.lines()).removeprefix("Recorded ")))
    if study := next((one.study for one in recordings if one.study), None):
        output.say(f"Once every label has several runs, give the sensors' prices in {study}.")
        output.next_command("check", study)
    elif recordings:
        output.next_command("evaluate", workspace or "W", "--data", given["out"])


def _describe_progress(progress: "SheetProgress", out: Path, sheet: Path) -> None:
    done = progress.total - len(progress.remaining)
    output.say(
        f"Recorded {count(len(progress.recorded), 'simulated run' if progress.simulated else 'run')}; "
        f"{done:,} of the sheet's {progress.total:,} are done."
    )
    for unit, error in progress.errors.items():
        output.say(f"{unit}: ERROR: {' '.join(error.split())}")
    if progress.unmeasured and not progress.simulated:
        output.say(f"Write the {listed(progress.unmeasured)} of each recorded run into the sheet.")
    if progress.remaining:
        output.say(f"The same command goes on with {progress.remaining[0]}.")
    else:
        output.next_command("init", out, "--sheet", sheet)
