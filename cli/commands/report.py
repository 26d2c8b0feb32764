from typing import TYPE_CHECKING, Annotated

import typer

from ... import workflow
from ...core.text import count
from .. import output
from ..options import JsonOption, WorkspaceArgument

if TYPE_CHECKING:
    from ...workflow.reporting import Report


def command(
    workspace: WorkspaceArgument,
    figures: Annotated[
        str | None, typer.Option(metavar="svg|png", help="Also save each figure under W/report/.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Write report.html: the decision, an explorer, the figures and the HIL results.

    The BOM and the Pareto set go to W/report/ as CSV.

    \b
    Examples:
      rigwatch report work
      rigwatch report work --figures png
    """
    output.show(workflow.report(workspace, figures=figures), as_json, describe)


def describe(result: "Report") -> None:
    output.say(f"Report: {result.page}")
    output.say(f"Tables: {', '.join(map(str, result.tables))}")
    if result.figures:
        folders = dict.fromkeys(str(path.parent) for path in result.figures)
        output.say(f"Figures: {count(len(result.figures), 'file')} in {', '.join(folders)}")
