from typing import Annotated

import typer

from ... import workflow
from .. import output
from ..options import JsonOption, OutOption
from .run import describe


def command(
    out: OutOption,
    seed: Annotated[int, typer.Option(metavar="N", min=0, max=2**32 - 1, help="Of the simulation.")] = 0,
    as_json: JsonOption = False,
) -> int:
    """Do every step on a simulated actuator rig; needs no data and no hardware.

    \b
    Examples:
      rigwatch demo --out out/demo
    """
    result = workflow.demo(out, seed=seed)
    output.show(result, as_json, describe)
    return result.hil.exit_status
