from ... import workflow
from .. import output
from ..options import JsonOption, WorkspaceArgument


def command(workspace: WorkspaceArgument, as_json: JsonOption = False) -> None:
    """Write report.html: the decision, an explorer, the figures and the HIL results.

    \b
    Examples:
      rigwatch report work
    """
    output.show(workflow.report(workspace), as_json, lambda result: output.say(f"Report: {result.page}"))
