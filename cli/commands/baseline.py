from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ... import workflow
from ...core.text import command_line, count
from .. import output
from ..options import JsonOption, WorkspaceArgument

if TYPE_CHECKING:
    from ...workflow.testing import SavedBaseline


def command(
    workspace: WorkspaceArgument,
    run: Annotated[
        str | None, typer.Option(metavar="NAME", help="A folder under W/hil/runs; default: the latest.")
    ] = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Default: W/hil/baseline.json.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Save a HIL run, to compare later firmware and monitors with.

    \b
    Examples:
      rigwatch baseline work
      rigwatch baseline work --out baselines/release-1.json
    """
    saved = workflow.baseline(workspace, run=run, out=out)
    output.show(saved, as_json, describe)
    if not as_json:
        output.say(f"To compare with it, add to `rigwatch hil`: {command_line('--baseline', saved.file)}")


def describe(saved: "SavedBaseline") -> None:
    output.say(
        f"Saved run {saved.run} as {saved.file}: "
        f"monitor {', '.join(saved.ids)}, {count(saved.cases, 'case')}."
    )
