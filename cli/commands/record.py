from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ... import workflow
from ...core.text import count
from .. import output
from ..options import JsonOption

if TYPE_CHECKING:
    from ...workflow.recording import Recording


def command(
    port: Annotated[str, typer.Option(metavar="URL", help="The capture firmware's serial port or URL.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to add the cycles to.")],
    label: Annotated[str, typer.Option(metavar="NAME", help='The state of the rig: "healthy", or a fault.')],
    unit: Annotated[str, typer.Option(metavar="NAME", help="The physical machine.")] = "unit1",
    run: Annotated[str | None, typer.Option(metavar="NAME", help="The run; default: date and time.")] = None,
    cycles: Annotated[int | None, typer.Option(metavar="N", help="Stop after so many cycles.")] = None,
    seconds: Annotated[float | None, typer.Option(metavar="S", help="Stop after so long.")] = None,
    baud: Annotated[int, typer.Option(metavar="N", help="The port's baud rate.")] = 115200,
    as_json: JsonOption = False,
) -> None:
    """Record labelled cycles from a capture firmware, until a limit or Ctrl-C.

    \b
    Examples:
      rigwatch record --port /dev/ttyACM0 --out rig --label healthy --cycles 50
      rigwatch record --port COM3 --out rig --label leak --unit actuator2
    """
    recording = workflow.record(
        port, out, label=label, unit=unit, run=run, cycles=cycles, seconds=seconds, baud=baud
    )
    output.show(recording, as_json, describe)


def describe(recording: "Recording") -> None:
    source = "a test pattern on " if recording.test_pattern else ""
    channels = ", ".join(channel.name for channel in recording.channels)
    output.say(
        f'Recorded {count(recording.cycles, "cycle")} of {source}{channels} as "{recording.label}" '
        f"(unit {recording.unit}, run {recording.run})."
    )
    if recording.left_out:
        output.say(
            "Left out: " + ", ".join(f"{n:,} ({flaw})" for flaw, n in recording.left_out.items()) + "."
        )
    if recording.lost_frames:
        output.say(f"The link lost {count(recording.lost_frames, 'frame')}.")
    output.say(f"Once every label has several runs, give the sensors' prices in {recording.study}.")
    output.next_command("check", recording.study)
