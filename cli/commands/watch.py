from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ... import workflow
from ...core.text import count
from .. import output
from ..options import JsonOption

if TYPE_CHECKING:
    from ...workflow.watching import Sighting, Watched


def command(
    port: Annotated[str, typer.Option(metavar="URL", help="The monitor's serial port or URL.")],
    workspace: Annotated[
        Path | None, typer.Argument(metavar="[W]", help="Its workspace, for names and a check of the id.")
    ] = None,
    seconds: Annotated[
        float | None, typer.Option(metavar="S", help="Stop after so long; 0 looks once.")
    ] = None,
    acknowledge: Annotated[bool, typer.Option("--acknowledge", help="First release latched alarms.")] = False,
    baud: Annotated[int, typer.Option(metavar="N", help="The port's baud rate.")] = 115200,
    as_json: JsonOption = False,
) -> None:
    """Show a running monitor's state, a line for each change, until Ctrl-C.

    With --json it looks once, unless --seconds is given, and prints the last state.

    \b
    Examples:
      rigwatch watch work --port /dev/ttyACM0
      rigwatch watch --port COM3 --acknowledge --seconds 0
    """
    watched = workflow.watch(
        port,
        workspace,
        seconds=0 if as_json and seconds is None else seconds,
        acknowledge=acknowledge,
        baud=baud,
        on_change=None if as_json else show_change,
    )
    output.show(watched, as_json, describe)


def show_change(seen: "Sighting") -> None:
    facts = ["no cycle yet"]
    if seen.score is not None:
        decision = "alarm" if seen.alarm else "no alarm"
        facts = [f"cycle {seen.cycles:,}", f"score {seen.score:.3g}", decision, count(seen.votes, "vote")]
    if seen.sensor_faults:
        facts.append(f"{seen.sensor}: {' and '.join(seen.sensor_faults)}")
    flags = {"latched": seen.latched, "pin high": seen.pin, "fed over the port": seen.fed_by_host}
    facts += [name for name, is_set in flags.items() if is_set]
    output.say(f"{seen.time}  {seen.detector}  {seen.state:<12}  {', '.join(facts)}")


def describe(watched: "Watched") -> None:
    if watched.reboots:
        output.say(f"The device restarted {count(watched.reboots, 'time')}, losing its votes and latches.")
    if not watched.reads_sensors:
        output.say(
            "This firmware reads no sensors of its own; only cycles sent over the port change its state."
        )
