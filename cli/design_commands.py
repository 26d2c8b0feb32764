"""The terminal's part of `select`, `compare`, `choose`, `predict` and `evaluate`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from .. import workflow
from ..core.spelling import step
from ..core.text import csv_text
from ..core.workspace.layout import Layout
from . import details, judgement, output, pareto, summary
from .command import PATH, PYTHON_ONLY, REPEATED, VERBATIM, Form, JsonOption, VerboseOption, command

if TYPE_CHECKING:
    from ..core.monitor import Monitor
    from ..selection.summary.comparison import Comparison
    from ..selection.summary.selection_file import Selection, Selections
    from ..workflow.choosing import SharedBom
    from ..workflow.results import Evaluation, FaultEvaluations, Predictions, UnfamiliarShares

_NOT_NEGATIVE = Form(int, least=0)


@command(workflow.select, board=VERBATIM, min_beta=_NOT_NEGATIVE, data=PYTHON_ONLY)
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

    Exit status: 0 buy or try, 4 do not buy, 1 no design will do.
    """
    result = call()
    describe, advice = details.describe_design if verbose else summary.describe_design, result.advice_details
    output.show(result, as_json, lambda design: describe(design, advice))
    if not as_json:
        summary.row("To settle it", advice.next_step)
        output.say(f"\nFor a page to decide on: {step('report', call.keywords['workspace'])}")
        if not advice.exit_status:
            _suggest_next(call.keywords["workspace"])
    return advice.exit_status


def _suggest_next(workspace: Path) -> None:
    """`hil` builds only a first image."""
    has_image = any(Layout(workspace).firmware_dir("").glob("*/build.json"))
    output.next_command("build" if has_image else "hil", workspace)


@command(workflow.predict, table=PATH)
def predict(call: "partial[Predictions]", as_json: JsonOption = False) -> None:
    """Print the monitor's score and alarm for each row, and whether the row is unfamiliar, as CSV.

    \b
    Examples:
      rigwatch predict work new_cycles.csv > alarms.csv
    """
    output.show(call(), as_json, _describe_predictions)


def _describe_predictions(predictions: "Predictions") -> None:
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
    """
    result = call()
    output.show(result, as_json, _describe_evaluation)
    if not as_json and result.verdict == "INCONCLUSIVE":
        output.next_command("plan", call.keywords["workspace"])
    return result.exit_status


def _describe_evaluation(result: "Evaluation | FaultEvaluations") -> None:
    from ..workflow.results import Evaluation

    if isinstance(result, Evaluation):
        judgement.describe(result)
        if result.unfamiliar:
            _describe_unfamiliar(result.unfamiliar)
        output.say(f"{result.line()}; on the host, no device")
        return
    for name, evaluation in result.faults.items():
        output.say(f"Fault {name}")
        _describe_evaluation(evaluation)
        output.say()
    output.say(f"{result.verdict}: the worst verdict of the {len(result.faults)} faults")


def _describe_unfamiliar(shares: "UnfamiliarShares") -> None:
    if shares.overall is None:
        return
    text = f"Unfamiliar, so unlike any of the design: {shares.overall:.1%} of the cycles"
    if shares.healthy is not None and shares.faulty is not None:
        text += f" ({shares.healthy:.1%} of the healthy, {shares.faulty:.1%} of the faulty)"
    output.paragraph(f"{text}.")
