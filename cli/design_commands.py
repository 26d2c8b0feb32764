"""The terminal's part of `select`, `compare`, `choose`, `predict` and `evaluate`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from .. import workflow
from ..core.spelling import step
from ..core.text import amount, count, csv_text, listed, percent
from ..core.workspace.layout import Layout
from . import details, judgement, output, pareto, summary
from .command import PATH, PYTHON_ONLY, REPEATED, VERBATIM, Form, JsonOption, VerboseOption, command

if TYPE_CHECKING:
    from ..core.monitor import Monitor
    from ..core.validation.changes import Replaced
    from ..selection.summary.comparison import Comparison
    from ..selection.summary.selection_file import Selection, Selections
    from ..workflow.choosing import SharedBom
    from ..workflow.evaluating import (
        Evaluation,
        FaultEvaluations,
        FaultPredictions,
        Predictions,
        UnfamiliarShares,
    )

_SHOWN = 5
"""Of the cycles in a list."""
_NOT_NEGATIVE = Form(int, least=0)


@command(workflow.select, study=PATH, board=VERBATIM, min_beta=_NOT_NEGATIVE, data=PYTHON_ONLY)
def select(
    call: "partial[Selection | Selections]", verbose: VerboseOption = False, as_json: JsonOption = False
) -> None:
    """Find the sensor sets that are worth their cost (ROCCHC).

    \b
    Examples:
      rigwatch select study.toml --out work
      rigwatch select study.toml --out work --forbid FlowOut1,FlowOut2 --limit power=0.5
      rigwatch select study.toml --out work --search genetic --evaluations 20000
    """
    output.show(call(), as_json, partial(pareto.describe_selection, verbose=verbose))
    if not as_json:
        output.next_command("choose", call.keywords["out"])


@command(workflow.compare, healthy=REPEATED, min_beta=_NOT_NEGATIVE)
def compare(call: "partial[Comparison]", verbose: VerboseOption = False, as_json: JsonOption = False) -> None:
    """Apply ROCCHC to any models, from their out-of-fold scores.

    A higher score must speak for a fault.

    \b
    Examples:
      rigwatch compare scores.csv --label state --healthy ok --costs costs.csv
    """
    output.show(call(), as_json, partial(pareto.describe_comparison, verbose=verbose))


@command(workflow.choose, choose_vote=Form(bool | None, flag="--choose-vote/--keep-vote"))
def choose(
    call: "partial[Monitor | SharedBom]", verbose: VerboseOption = False, as_json: JsonOption = False
) -> int:
    """Fix the BOM, tree and threshold, and advise: buy, try or do not buy.

    Options override the study's [requirement] key by key.

    \b
    Examples:
      rigwatch choose work --max-fpr 0.05 --min-tpr 0.9
      rigwatch choose work --budget 500 --cost-fp 200 --cost-fn 2000:8000 --prevalence 0.01:0.05
      rigwatch choose work --sensors PG1,Angle
      rigwatch choose work --restore 96af115c06eb16ca

    Exit status: 0 buy or try, 4 do not buy, 1 no design will do.
    """
    result = call()
    describe, advice = details.describe_design if verbose else summary.describe_design, result.advice_details
    output.show(result, as_json, lambda design: describe(design, advice))
    if not as_json:
        summary.row("To settle it", advice.next_step)
        if not call.keywords["restore"]:
            describe_update(result, call.keywords["workspace"], verbose)
        output.say(f"\nFor a page to decide on: {step('report', call.keywords['workspace'])}")
        if not advice.exit_status:
            _suggest_next(call.keywords["workspace"])
    return advice.exit_status


def describe_update(design: "Monitor | SharedBom", workspace: Path, verbose: bool) -> None:
    monitors = summary.monitors_of(design)
    for monitor in monitors:
        if monitor.replaces:
            _describe_replaced(monitor, monitor.replaces, verbose)
    if any(monitor.replaces for monitor in monitors):
        ids = ",".join((monitor.replaces or monitor).id for monitor in monitors)
        output.say(f"To go back: {step('choose', workspace, restore=ids)}")


def _describe_replaced(new: "Monitor", old: "Replaced", verbose: bool) -> None:
    def shares(*both: float | None) -> list[str]:
        return ["-" if share is None else percent(share) for share in both]

    parts = (f"{'+'.join(one.sensors)} ({amount(one.cost, new.cost_unit)})" for one in (old, new))
    rows: list[list[object]] = [
        ["Parts", *parts],
        ["Caught, as predicted", *shares(old.predicted_tpr, new.predicted.tpr)],
        ["False alarms, as predicted", *shares(old.predicted_fpr, new.predicted.fpr)],
    ]
    if old.runs:
        rows.append([f"On {count(old.runs, 'run')} that neither has learned from:", "", ""])
    measured = {"Caught": old.tpr, "False alarms": old.fpr, "  of monitors' runs": old.fpr_in_service}
    rows += [[f"  {name}", *shares(one.before, one.after)] for name, one in measured.items() if one]
    if old.events:
        rows.append(["  False alarm events", f"{old.events.before:g}", f"{old.events.after:g}"])
    output.say()
    sides = [f"Old: {old.id}", f"New: {new.id}"] if old.id != new.id else ["Old settings", "New settings"]
    output.table([f"Fault {new.fault}" if new.fault else "Monitor", *sides], rows)
    if old.why_no_runs:
        output.paragraph(f"Their answers are not compared, as {old.why_no_runs}.")
    if old.losses:
        output.paragraph(f"The new monitor is worse than the old in {listed(old.losses)}, beyond chance.")
    if old.changed:
        better = sum(one.better for one in (old.tpr, old.fpr) if one)
        output.say(f"The answer changed on {count(old.changed, 'cycle')}, {better:,} of them for the better:")
        judgement.describe_changed(old.cases if verbose else old.cases[:_SHOWN])
        if (more := old.changed - len(old.cases if verbose else old.cases[:_SHOWN])) > 0:
            output.say(f"And {more:,} more.")


def _suggest_next(workspace: Path) -> None:
    """`hil` builds only a first image."""
    has_image = any(Layout(workspace).firmware_dir("").glob("*/build.json"))
    output.next_command("build" if has_image else "hil", workspace)


@command(workflow.predict, table=PATH)
def predict(call: "partial[Predictions | FaultPredictions]", as_json: JsonOption = False) -> None:
    """Print the monitor's score and alarm for each row, and whether the row is unfamiliar, as CSV.

    \b
    Examples:
      rigwatch predict work new_cycles.csv > alarms.csv
    """
    output.show(call(), as_json, _describe_predictions)


def _describe_predictions(predictions: "Predictions | FaultPredictions") -> None:
    columns = predictions.columns()
    cells = ([int(cell) if isinstance(cell, bool) else cell for cell in one] for one in columns.values())
    output.say(csv_text([columns, *zip(*cells, strict=True)]).rstrip("\n"))


@command(workflow.evaluate, data=PATH)
def evaluate(call: "partial[Evaluation | FaultEvaluations]", as_json: JsonOption = False) -> int:
    """Check TPR and FPR against the prediction bands, without a device.

    \b
    Examples:
      rigwatch evaluate work
      rigwatch evaluate work --data new_runs.csv --strict
      rigwatch evaluate work --data field
    """
    result = call()
    output.show(result, as_json, _describe_evaluation)
    if not as_json and result.verdict == "INCONCLUSIVE":
        output.next_command("plan", call.keywords["workspace"])
    return result.exit_status


def _describe_evaluation(result: "Evaluation | FaultEvaluations") -> None:
    from ..workflow.evaluating import Evaluation

    if isinstance(result, Evaluation):
        judgement.describe(result)
        if result.unfamiliar:
            _describe_unfamiliar(result.unfamiliar)
        _describe_false_alarms(result)
        output.say(f"{result.line()}; on the host, no device")
        return
    for name, evaluation in result.faults.items():
        output.say(f"Fault {name}")
        _describe_evaluation(evaluation)
        output.say()
    states = [
        ["+".join(one.faults) or "healthy", one.cycles, *map(percent, (*one.alarmed.values(), one.silent))]
        for one in result.taken_for
    ]
    if states:
        header = ["State", "Cycles", *(f"Taken for {name}" for name in result.faults), "No alarm"]
        output.table(header, states, right=range(1, len(header)))
    output.say(f"{result.verdict}: the worst verdict of the {len(result.faults)} faults")


def _describe_false_alarms(result: "Evaluation") -> None:
    if not result.false_alarms:
        return
    alarmed = round((result.fpr.value or 0) * result.fpr.cycles)
    output.say(f"{count(alarmed, 'healthy cycle')} alarmed:")
    for one in result.false_alarms[:_SHOWN]:
        output.say(f"  {one.case}{', which reached the vote' * (one.voted and bool(result.events))}")
        for departure in one.why:
            output.say(f"    {departure}")
    if alarmed > _SHOWN:
        output.say(f"  --json lists {'the others' if alarmed == len(result.false_alarms) else 'more'}.")


def _describe_unfamiliar(shares: "UnfamiliarShares") -> None:
    if shares.overall is None:
        return
    text = f"Unfamiliar, so unlike any of the design: {shares.overall:.1%} of the cycles"
    if shares.healthy is not None and shares.faulty is not None:
        text += f" ({shares.healthy:.1%} of the healthy, {shares.faulty:.1%} of the faulty)"
    output.paragraph(f"{text}.")
