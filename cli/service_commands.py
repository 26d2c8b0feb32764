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
from .fleet import describe_fleet
from .signals import termination_as_interrupt

if TYPE_CHECKING:
    from ..deploy.commissioning.assessment import ChannelReport, FeatureSeen
    from ..deploy.watching.watcher import Contact, Sighting
    from ..workflow.alarms import SavedAlarm
    from ..workflow.commissioning import Commissioning
    from ..workflow.fleet import Fleet
    from ..workflow.watching import Watched

_WORST_STATE_FIRST = ("fault", "sensor_fault", "warming", "ok")


@command(workflow.commission)
def commission(call: "partial[Commissioning | Fleet[Commissioning]]", as_json: JsonOption = False) -> int:
    """Check a flashed monitor's sensors on a healthy machine, and name any wiring fault.

    \b
    Examples:
      rigwatch commission work --port /dev/ttyACM0
      rigwatch commission work --port COM3 --cycles 20 --trim
      rigwatch commission work --port COM3 --cycles 30 --learn
      rigwatch commission work --rig rigs.toml --trim
    """
    from ..workflow.fleet import Fleet

    result = call()
    if isinstance(result, Fleet):
        output.show(result, as_json, _describe_commissioned_fleet)
    else:
        output.show(result, as_json, _describe_commissioning)
    return result.exit_status


def _describe_commissioned_fleet(fleet: "Fleet[Commissioning]") -> None:
    """A remark that several devices share is made once, before their lines."""
    units: dict[str, list[str]] = {}
    for name, one in fleet.results.items():
        for remark in (*(complaint.detail for complaint in one.complaints), *one.notes):
            units.setdefault(remark, []).append(name)
    for remark, names in units.items():
        output.paragraph(
            f"{'All' if 1 < len(names) == len(fleet.devices) else ', '.join(names)}: {remark}", "- "
        )
    describe_fleet(fleet, _commissioning_line)


def _commissioning_line(result: "Commissioning") -> tuple[str, str]:
    facts = [_tally(result), count(sum(one.alarms for one in result.detectors), "alarm")]
    facts += [f"{name} {_trim_of(name, result)}" for name in result.trims]
    return result.verdict, "; ".join(facts)


def _tally(result: "Commissioning") -> str:
    return (
        f"{count(result.cycles, 'cycle')} on {result.board}; "
        f"{count(len(result.complaints), 'complaint')}; samples lost {count(result.losses, 'time')}"
    )


def _trim_of(channel: str, result: "Commissioning") -> str:
    return f"{'now' if channel in result.trimmed else 'already'} trimmed by {-result.trims[channel]:+.3g}"


def _describe_commissioning(result: "Commissioning") -> None:
    for channel in result.channels:
        _describe_channel(channel, result)
    for one in result.detectors:
        allowed = "" if one.most_alarms is None else f"; a healthy run gives at most {one.most_alarms}"
        whose = f" for {one.fault}" if one.fault else ""
        output.say(f"Alarms{whose}: {one.alarms}{allowed}. Sensor faults: {one.sensor_faults}.")
    for line in (*(f"- {complaint.detail}" for complaint in result.complaints), *result.notes):
        output.say(line)
    output.say(f"{result.verdict}: {_tally(result)}")


def _describe_channel(channel: "ChannelReport", result: "Commissioning") -> None:
    facts = [" to ".join(f"{n:,}" for n in dict.fromkeys(channel.samples)) + " samples a cycle"]
    if channel.rate:
        facts.append(
            f"{float(f'{channel.rate:.3g}'):,g} a second"
            + (f" (design: {channel.nominal_rate:,.6g})" if channel.nominal_rate else "")
        )
    if channel.name in result.trims:
        facts.append(_trim_of(channel.name, result))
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
    on_alarm=PYTHON_ONLY,
)
def watch(
    call: "partial[Watched | Fleet[Watched]]",
    json_lines: Annotated[
        bool, typer.Option("--json-lines", help="Print each change as a line of JSON.")
    ] = False,
    as_json: JsonOption = False,
) -> int:
    """Show a running monitor's state, a line for each change, until Ctrl-C.

    With a workspace, it saves the cycles that raised an alarm, and says why they did. A lost connection is
    made again. With --json it looks once, unless --seconds is given, and prints the last state.

    \b
    Examples:
      rigwatch watch work --port /dev/ttyACM0
      rigwatch watch work --rig rigs.toml
      rigwatch watch --port COM3 --acknowledge --seconds 0
      rigwatch watch work --port /dev/ttyACM0 --json-lines --mqtt mqtt://localhost/plant/press1
    """
    from ..workflow.fleet import Fleet

    if as_json and json_lines:
        raise InputError("--json-lines: it does not go with --json, which prints one document. Give one.")
    seconds, of_rig = call.keywords["seconds"], call.keywords["rig"] is not None
    show_change = partial(_show_new_state, {}) if of_rig else _show_change
    with termination_as_interrupt():
        watched = call(
            seconds=0 if as_json and seconds is None else seconds,
            on_change=_show_json_line if json_lines else None if as_json else show_change,
            on_contact=_show_json_line if json_lines else _show_contact,
            on_alarm=_show_json_line if json_lines else None if as_json else _show_alarm,
        )
    if not json_lines and isinstance(watched, Fleet):
        output.show(watched, as_json, partial(describe_fleet, line=_watched_line))
    elif not json_lines and not isinstance(watched, Fleet):
        output.show(watched, as_json, _describe_watched)
    return watched.exit_status


def _show_json_line(news: "Sighting | Contact | SavedAlarm") -> None:
    output.say(json.dumps({"event": "state"} | news.model_dump(mode="json")))


def _show_contact(contact: "Contact") -> None:
    output.complain("  ".join(filter(None, [contact.time, contact.unit, contact.event, contact.detail])))


def _show_alarm(alarm: "SavedAlarm") -> None:
    output.say("\n".join(alarm.lines()))


def _show_new_state(shown: dict[object, object], seen: "Sighting") -> None:
    """A line for every cycle of every device would bury these."""
    state = seen.state, seen.latched, seen.sensor_faults, seen.sensor, seen.fed_by_host, seen.storage_failed
    if shown.get((seen.unit, seen.detector)) != state:
        shown[seen.unit, seen.detector] = state
        _show_change(seen)


def _show_change(seen: "Sighting") -> None:
    output.say(
        "  ".join(filter(None, [seen.time, seen.unit, seen.detector, f"{seen.state:<12}", _facts(seen)]))
    )


def _watched_line(watched: "Watched") -> tuple[str, str]:
    """Its state is its worst detector's."""
    several = len(watched.detectors) > 1
    facts = [f"{one.detector} {one.state}: " * several + _facts(one) for one in watched.detectors]
    facts += [f"restarted {count(watched.reboots, 'time')}"] * bool(watched.reboots)
    facts += [f"see {one.page or one.folder}" for one in watched.alarms[-1:] if one.folder]
    return min((one.state for one in watched.detectors), key=_WORST_STATE_FIRST.index), "; ".join(facts)


def _facts(seen: "Sighting") -> str:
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
    return ", ".join(facts)


def _describe_watched(watched: "Watched") -> None:
    if watched.reboots:
        output.say(f"The device restarted {count(watched.reboots, 'time')}, losing its votes.")
    if not watched.reads_sensors:
        output.say(
            "This firmware reads no sensors of its own, so it never shows health. Build it with --wiring or "
            "--source, and flash it."
        )
