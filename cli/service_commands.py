"""The terminal's part of `commission` and `watch`."""

import json
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from .. import workflow
from ..core.errors import InputError
from ..core.text import count
from . import output
from .command import PYTHON_ONLY, JsonOption, command
from .signals import termination_as_interrupt

if TYPE_CHECKING:
    from ..deploy.commissioning.assessment import ChannelReport, FeatureSeen
    from ..deploy.watching.watcher import Contact, Sighting
    from ..workflow.commissioning import Commissioning
    from ..workflow.results import Watched


@command(workflow.commission)
def commission(call: "partial[Commissioning]", as_json: JsonOption = False) -> int:
    """Check a flashed monitor's sensors on a healthy machine, and name any wiring fault.

    \b
    Examples:
      rigwatch commission work --port /dev/ttyACM0
      rigwatch commission work --port COM3 --cycles 20 --trim
      rigwatch commission work --port COM3 --cycles 30 --learn
    """
    result = call()
    output.show(result, as_json, _describe_commissioning)
    return result.exit_status


def _describe_commissioning(result: "Commissioning") -> None:
    for channel in result.channels:
        _describe_channel(channel, result)
    for one in result.detectors:
        allowed = "" if one.most_alarms is None else f"; a healthy run gives at most {one.most_alarms}"
        whose = f" for {one.fault}" if one.fault else ""
        output.say(f"Alarms{whose}: {one.alarms}{allowed}. Sensor faults: {one.sensor_faults}.")
    for line in (*(f"- {complaint.detail}" for complaint in result.complaints), *result.notes):
        output.say(line)
    output.say(
        f"{result.verdict}: {count(result.cycles, 'cycle')} on {result.board}; "
        f"{count(len(result.complaints), 'complaint')}; samples lost {count(result.losses, 'time')}"
    )


def _describe_channel(channel: "ChannelReport", result: "Commissioning") -> None:
    facts = [" to ".join(f"{n:,}" for n in dict.fromkeys(channel.samples)) + " samples a cycle"]
    if channel.rate:
        facts.append(
            f"{float(f'{channel.rate:.3g}'):,g} a second"
            + (f" (design: {channel.nominal_rate:,.6g})" if channel.nominal_rate else "")
        )
    if channel.name in result.trims:
        when = "now" if channel.name in result.trimmed else "already"
        facts.append(f"{when} trimmed by {-result.trims[channel.name]:+.3g}")
    if channel.zero_error is not None:
        facts.append(f"zero error {channel.zero_error:+.3g}")
    output.say(f"{channel.name}: {', '.join(facts)}")
    output.table(["  Feature", "Median", "Healthy range", ""], map(_feature_row, channel.features), right=[1])
    output.say()


def _feature_row(feature: "FeatureSeen") -> list[str]:
    inside = feature.value is not None and feature.low <= feature.value <= feature.high
    value = "missing" if feature.value is None else f"{feature.value:.4g}"
    return [
        f"  {feature.name}",
        value,
        f"{feature.low:.4g} to {feature.high:.4g}",
        "" if inside else "outside",
    ]


@command(
    workflow.watch,
    on_change=PYTHON_ONLY,
    on_contact=PYTHON_ONLY,
)
def watch(
    call: "partial[Watched]",
    json_lines: Annotated[
        bool, typer.Option("--json-lines", help="Print each change as a line of JSON.")
    ] = False,
    as_json: JsonOption = False,
) -> int:
    """Show a running monitor's state, a line for each change, until Ctrl-C.

    A lost connection is made again. With --json it looks once, unless --seconds is given, and prints the
    last state.

    \b
    Examples:
      rigwatch watch work --port /dev/ttyACM0
      rigwatch watch --port COM3 --acknowledge --seconds 0
      rigwatch watch work --port /dev/ttyACM0 --json-lines --mqtt mqtt://localhost/plant/press1
    """
    if as_json and json_lines:
        raise InputError("--json-lines: it does not go with --json, which prints one document. Give one.")
    seconds = call.keywords["seconds"]
    with termination_as_interrupt():
        watched = call(
            seconds=0 if as_json and seconds is None else seconds,
            on_change=_show_json_line if json_lines else None if as_json else _show_change,
            on_contact=_show_json_line if json_lines else _show_contact,
        )
    if not json_lines:
        output.show(watched, as_json, _describe_watched)
    return int(call.keywords["exit_on_fault"] and watched.has_fault)


def _show_json_line(news: "Sighting | Contact") -> None:
    output.say(json.dumps({"event": "state"} | news.model_dump(mode="json")))


def _show_contact(contact: "Contact") -> None:
    output.complain(f"{contact.time}  {contact.event}  {contact.detail}")


def _show_change(seen: "Sighting") -> None:
    facts = ["no cycle yet"]
    if seen.score is not None:
        decision = "alarm" if seen.alarm else "no alarm"
        facts = [f"cycle {seen.cycles:,}", f"score {seen.score:.3g}", decision, count(seen.votes, "vote")]
    if seen.sensor_faults:
        facts.append(": ".join(filter(None, [seen.sensor, " and ".join(seen.sensor_faults)])))
    flags = {
        "latched": seen.latched,
        "alarm raised": seen.pin,
        "fed over the port": seen.fed_by_host,
        "storage failed": seen.storage_failed,
        "own normal": seen.own_normal,
        "unfamiliar": seen.unfamiliar,
    }
    facts += [name for name, is_set in flags.items() if is_set]
    if seen.unfamiliar_cycles:
        facts.append(f"{count(seen.unfamiliar_cycles, 'unfamiliar cycle')} so far")
    if seen.moved:
        facts.append(f"moved most: {'; '.join(map(str, seen.moved))}")
    output.say(f"{seen.time}  {seen.detector}  {seen.state:<12}  {', '.join(facts)}")


def _describe_watched(watched: "Watched") -> None:
    if watched.reboots:
        output.say(f"The device restarted {count(watched.reboots, 'time')}, losing its votes.")
    if not watched.reads_sensors:
        output.say(
            "This firmware reads no sensors of its own, so it never shows health. Build it with --wiring or "
            "--source, and flash it."
        )
