"""A monitor on its machine: `commission` and `watch`."""

import math
from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.defaults import DEFAULT_BAUD
from ...core.errors import InputError
from ...core.spelling import option
from ...core.workspace.files import AnyPath
from .ports import on_a_port

if TYPE_CHECKING:
    from ...deploy.link.client import Device
    from ...deploy.watching.watcher import Contact, Sighting
    from ...hil_tests.bench import Target
    from ..alarms import SavedAlarm
    from ..commissioning import Commissioning
    from ..fleet import Fleet
    from ..watching import Watched


@on_a_port
def commission(
    workspace: AnyPath,
    *,
    port: str | None = None,
    rig: AnyPath | None = None,
    cycles: int = 10,
    seconds: float = 120,
    trim: bool = False,
    clear_trim: bool = False,
    learn: bool = False,
    clear_normal: bool = False,
    machine: str | None = None,
    baud: int | None = None,
    dtr: bool | None = None,
    rts: bool | None = None,
) -> "Commissioning | Fleet[Commissioning]":
    """Watch cycles of a healthy machine through a flashed monitor's own sensors, and say what is wrong.

    It checks the rate, the samples in a cycle, lost samples, each feature and the alarm rate. The result is
    stored under `commissioning/`. The monitor goes on working meanwhile. With `rig`, the result is a `Fleet`
    of each device's result or error.

    Args:
        workspace (W): The workspace folder.
        port (URL): The monitor's serial port or URL.
        rig (FILE): Check all the devices of this rig file at once.
        cycles (N): How many healthy cycles to watch.
        seconds (S): How long to wait for each cycle.
        trim: Store each channel's zero error on the device, and check again.
        clear_trim: First remove the stored trims.
        learn: Add these cycles to this machine's healthy runs, and store a distance from those on the device.
        clear_normal: First forget what the device has learned, and return to the designed monitor.
        machine (ID): With `learn`, vouch that this is that machine and healthy, as after a change of board.
        baud (N): The port's baud rate; default: 115200.
    """
    from ...deploy.link.client import connect
    from ...deploy.link.port import Line
    from ...hil_tests.records.history import run_name
    from ..commissioning import FEWEST_CYCLES, Visit
    from ..fleet import devices_in_service, on_each, reached, require_port_or_rig
    from ..learning import require_distances
    from ..workspace import Workspace

    require_port_or_rig(port, rig, baud=baud, dtr=dtr, rts=rts, machine=machine)
    if cycles < FEWEST_CYCLES:
        raise InputError(f"{option('cycles')}: {cycles} is too few to judge. Give {FEWEST_CYCLES} or more.")
    if not 0 < seconds < math.inf:
        raise InputError(f"{option('seconds')}: {seconds} is not a time. Give a number above 0.")
    if machine is not None and not learn:
        raise InputError(f"{option('machine')} says whose run is learned. Give {option('learn')} with it.")
    opened, started = Workspace.open(workspace), datetime.now(UTC)
    if (monitors := opened.monitors())[0].recipe is None:
        raise InputError(
            f"{opened.root}: its study is a ready table, so its monitor reads no sensors to check."
        )
    if learn:
        require_distances(monitors)

    def visit(device: "Device", unit: str | None = None) -> "Commissioning":
        one = Visit(device, opened, run_name(started), cycles, seconds, unit)
        one.perform(trim=trim, clear_trim=clear_trim, learn=learn, clear_normal=clear_normal, machine=machine)
        result = one.result()
        result.save(opened.commissioning_dir / f"{'-'.join(filter(None, [result.run, unit]))}.json")
        return result

    def visit_at(target: "Target") -> "Commissioning":
        with reached(target) as device:
            return visit(device, target.name)

    if rig is not None:
        return on_each(devices_in_service(Path(rig), opened), visit_at, "Commissioning")
    assert port is not None
    with connect(port, _or_default(baud), line=Line(dtr, rts)) as device:
        return visit(device)


@on_a_port
def watch(
    port: str | None = None,
    workspace: AnyPath | None = None,
    *,
    rig: AnyPath | None = None,
    seconds: float | None = None,
    acknowledge: bool = False,
    baud: int | None = None,
    on_change: "Callable[[Sighting], None] | None" = None,
    on_contact: "Callable[[Contact], None] | None" = None,
    on_alarm: "Callable[[SavedAlarm], None] | None" = None,
    give_up: float | None = None,
    exit_on_fault: bool = False,
    mqtt: str | None = None,
    parity: str | None = None,
    dtr: bool | None = None,
    rts: bool | None = None,
) -> "Watched | Fleet[Watched]":
    """Follow a monitor for `seconds`, or until Ctrl-C.

    A workspace adds names and checks the firmware. The cycles that raised an alarm are saved under its
    `alarms/`, with the reasons.

    A connection that is lost is made again. No outdated state is ever returned: while the device is out of
    reach, the end of the time is a `DeviceError` and Ctrl-C is raised on. With `rig`, the result is a `Fleet`
    of each device's result or error.

    Args:
        port (URL): The monitor's serial port or URL.
        workspace (W): Its workspace, for names, a check of the id, and to save and explain alarms.
        rig (FILE): Follow all the devices of this rig file.
        seconds (S): Stop after so long; 0 looks once.
        acknowledge: First release latched alarms.
        baud (N): The port's baud rate; default: 115200.
        parity (P): The port's parity: none (the default), even or odd.
        give_up (S): Wait only so long for a lost device; default: for ever.
        exit_on_fault: Stop at a fault or a sensor fault; the command's status is then 1.
        mqtt (URL): Also publish to mqtt://[USER@]HOST[:PORT]/TOPIC; with `rig`, to TOPIC/NAME.
        on_change: Called with each change of state, and with every state after connecting.
        on_contact: Called when the device is reached, is lost or restarts.
        on_alarm: Called with each alarm that is saved, or that was saved earlier and still stands.
    """
    from ...deploy.link.client import connect
    from ...deploy.link.port import Line, parity_named
    from ...deploy.watching.mqtt import parse_broker
    from ..fleet import devices_in_service, on_each, require_port_or_rig
    from ..watching import Vigil
    from ..workspace import Workspace

    require_port_or_rig(port, rig, baud=baud, parity=parity, dtr=dtr, rts=rts)
    for name, given in {"seconds": seconds, "give_up": give_up}.items():
        if given is not None and not 0 <= given < math.inf:
            raise InputError(f"{option(name)}: {given} is not a duration. Give 0 or more, or leave it out.")
    line = Line(dtr=dtr, rts=rts, parity=parity_named("none" if parity is None else parity, "parity"))
    broker = None if mqtt is None else parse_broker(mqtt)
    opened = None if workspace is None else Workspace.open(workspace)
    if opened:
        opened.monitors()  # a workspace that is stale is no one device's error
    vigil = Vigil(
        opened, _or_for_ever(seconds), _or_for_ever(give_up), acknowledge, exit_on_fault, broker, on_change,
        on_contact, on_alarm,
    )  # fmt: skip
    if rig is not None:
        return on_each(devices_in_service(Path(rig), opened), vigil.keep_at, None)
    assert port is not None
    return vigil.keep(partial(connect, port, _or_default(baud), line=line))


def _or_for_ever(seconds: float | None) -> float:
    return math.inf if seconds is None else seconds


def _or_default(baud: int | None) -> int:
    return DEFAULT_BAUD if baud is None else baud
