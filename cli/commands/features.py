from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ... import workflow
from ...core.text import count
from .. import output
from ..options import JsonOption, StudyArgument

if TYPE_CHECKING:
    from ...workflow.inspecting import FeaturesResult


def _describe(result: "FeaturesResult") -> None:
    output.say(
        f"Wrote {result.file}: {count(result.cycles, 'cycle')}, {count(len(result.columns), 'column')}."
    )


def command(
    study: StudyArgument,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV file to write.")],
    as_json: JsonOption = False,
) -> None:
    """Write a study's features as a table, with each cycle's label, run and fold.

    \b
    Examples:
      rigwatch features study.toml --out features.csv
    """
    output.show(workflow.features(study, out), as_json, _describe)
