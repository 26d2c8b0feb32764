"""The terminal's part of `hil` and `baseline`."""

from functools import partial
from typing import TYPE_CHECKING

from .. import workflow
from ..core.text import command_line, count
from . import judgement, output
from .command import VERBATIM, JsonOption, command
from .signals import termination_as_interrupt

if TYPE_CHECKING:
    from ..hil_tests.result import HilResult
    from ..workflow.results import SavedBaseline


@command(workflow.hil, board=VERBATIM)
def hil(call: "partial[HilResult]", as_json: JsonOption = False) -> int:
    """Stream cases to a device, and check its id, its agreement with the host and its rates.

    \b
    Examples:
      rigwatch hil work --board microbit
      rigwatch hil work --board microbit --pins
      rigwatch hil work --port /dev/ttyACM0 --full
      rigwatch hil work --rig bench.toml --baseline work/hil/baseline.json
    """
    from ..hil_tests.campaign import Interrupted

    try:
        with termination_as_interrupt():
            result = call()
    except Interrupted as interruption:
        result = interruption.result
    output.show(result, as_json, judgement.describe_hil)
    for device in result.device_results():
        if (link := device.check("link")).status == "ERROR":
            output.complain(f"error: {link.detail}")
    return result.exit_status


@command(workflow.baseline)
def baseline(call: "partial[SavedBaseline]", as_json: JsonOption = False) -> None:
    """Save a HIL run, to compare later firmware and monitors with.

    \b
    Examples:
      rigwatch baseline work
      rigwatch baseline work --out baselines/release-1.json
    """
    saved = call()
    output.show(saved, as_json, _describe_baseline)
    if not as_json:
        output.say(f"To compare with it, add to `rigwatch hil`: {command_line('--baseline', saved.file)}")


def _describe_baseline(saved: "SavedBaseline") -> None:
    output.say(
        f"Saved run {saved.run} as {saved.file}: "
        f"monitor {', '.join(saved.ids)}, {count(saved.cases, 'case')}."
    )
