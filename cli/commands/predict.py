from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ... import workflow
from ...core.text import csv_text
from .. import output
from ..options import JsonOption, WorkspaceArgument

if TYPE_CHECKING:
    from ...workflow.predicting import Predictions


def command(
    workspace: WorkspaceArgument,
    table: Annotated[Path, typer.Argument(metavar="TABLE", help="A table with the monitor's features.")],
    as_json: JsonOption = False,
) -> None:
    """Print the monitor's score and alarm for each row, as CSV.

    \b
    Examples:
      rigwatch predict work new_cycles.csv > alarms.csv
    """
    output.show(workflow.predict(workspace, table), as_json, describe)


def describe(predictions: "Predictions") -> None:
    rows = zip(predictions.score, map(int, predictions.alarm), strict=True)
    output.say(csv_text([("score", "alarm"), *rows]).rstrip("\n"))
