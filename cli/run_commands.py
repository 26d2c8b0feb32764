"""The terminal's part of `demo`, `run` and `report`."""

from functools import partial
from typing import TYPE_CHECKING

from .. import workflow
from ..core.text import count
from . import details, judgement, output, pareto, summary
from .command import PATH, PYTHON_ONLY, Form, JsonOption, VerboseOption, command
from .design_commands import describe_update

if TYPE_CHECKING:
    from ..workflow.reporting import Report, Run


@command(workflow.demo, seed=Form(int, least=0, most=2**32 - 1))
def demo(call: "partial[Run]", verbose: VerboseOption = False, as_json: JsonOption = False) -> int:
    """Do every step on a simulated actuator rig; needs no data and no hardware.

    \b
    Examples:
      rigwatch demo --out out/demo
    """
    result = call()
    output.show(result, as_json, _describe_run if verbose else _summarise_run)
    return result.exit_status


@command(workflow.run, study=PATH, data=PYTHON_ONLY)
def run(call: "partial[Run]", verbose: VerboseOption = False, as_json: JsonOption = False) -> int:
    """Do every step: select, choose, export, build, hil on an emulator, and report.

    \b
    Examples:
      rigwatch run study.toml --out work

    Exit status: the test's unless it passes; then 4 for do not buy, and else 0.
    """
    result = call()
    output.show(result, as_json, _describe_run if verbose else _summarise_run)
    return result.exit_status


def _summarise_run(result: "Run") -> None:
    summary.describe_design(result.monitor, result.advice_details)
    summary.describe_test(result.hil)
    summary.row("Next", summary.next_step(result.advice_details, result.hil, result.report.parent))
    describe_update(result.monitor, result.report.parent, verbose=False)
    output.say(f"\nReport: {result.report}. For the details here, add --verbose.")
    output.say(result.hil.line())


def _describe_run(result: "Run") -> None:
    pareto.describe_selection(result.selection, verbose=True)
    details.describe_design(result.monitor, result.advice_details)
    describe_update(result.monitor, result.report.parent, verbose=True)
    output.say(f"Report: {result.report}\n")
    judgement.describe_hil(result.hil)


@command(workflow.report)
def report(call: "partial[Report]", as_json: JsonOption = False) -> None:
    """Write report.html: the decision, an explorer, the figures and the HIL results.

    The BOM and the Pareto set go to W/report/ as CSV.

    \b
    Examples:
      rigwatch report work
      rigwatch report work --figures png
    """
    output.show(call(), as_json, _describe_report)


def _describe_report(result: "Report") -> None:
    output.say(f"Report: {result.page}")
    output.say(f"Tables: {', '.join(map(str, result.tables))}")
    if result.figures:
        folders = dict.fromkeys(str(path.parent) for path in result.figures)
        output.say(f"Figures: {count(len(result.figures), 'file')} in {', '.join(folders)}")
