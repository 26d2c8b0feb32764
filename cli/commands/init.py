from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ... import workflow
from ...core.text import count
from .. import output
from ..options import JsonOption, names

if TYPE_CHECKING:
    from ...workflow.drafting import Draft


def _describe(draft: "Draft") -> None:
    output.say(f"Drafted {draft.study} for {count(draft.files, 'file')}. It holds guesses: read it through.")
    output.say(f"Label: {draft.label or 'not found'}; healthy: {', '.join(draft.healthy) or 'not known'}")
    output.say(f"Sensors: {', '.join(draft.sensors)}")
    if draft.left_out:
        output.say(f"Left out: {', '.join(f'{name} ({why})' for name, why in draft.left_out.items())}")
    for step in draft.to_do:
        output.say(f"To do: {step}")
    output.next_command("check", draft.study)


def command(
    path: Annotated[Path, typer.Argument(metavar="PATH", help="A table, or a folder of recordings.")],
    out: Annotated[
        Path | None, typer.Option(metavar="STUDY", help="The file to write; default: study.toml by the data.")
    ] = None,
    label: Annotated[str | None, typer.Option(metavar="COL", help="The column with the label.")] = None,
    healthy: Annotated[str | None, typer.Option(metavar="V,V", help="Its healthy values.")] = None,
    prices: Annotated[Path | None, typer.Option(metavar="TABLE", help="A price list.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Look at your files and draft a commented study: likely sensors, label, runs and units.

    \b
    Examples:
      rigwatch init recordings/
      rigwatch init cycles.csv --label state --healthy ok --prices prices.xlsx
    """
    draft = workflow.init(path, out=out, label=label, healthy=names(healthy), prices=prices)
    output.show(draft, as_json, _describe)
