"""A monitor on its machine: `commission` and `watch`."""

import contextlib
import math
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING

from ...core.defaults import DEFAULT_BAUD
from ...core.errors import InputError
from ...core.spelling import option
from ...core.workspace.files import AnyPath
from .ports import on_a_port

if TYPE_CHECKING:
    from ...core.monitor import Monitor
    from ...deploy.watching.watcher import Contact, Sighting
    from ..commissioning import Commissioning
    from ..results import Watched


@on_a_port
def commission(
    workspace: AnyPath,
    *,
    port: str,
    cycles: int = 10,
    seconds: float = 120,
    trim: bool = False,
    clear_trim: bool = False,
    learn: bool = False,
    clear_normal: bool = False,
    machine: str | None = None,
    baud: int = DEFAULT_BAUD,
    dtr: bool | None = None,
    rts: bool | None = None,
) -> "Commissioning":
    """Watch cycles of a healthy machine through a flashed monitor's own sensors, and say what is wrong.

    It checks the rate, the samples in a cycle, lost samples, each feature and the alarm rate. The result is
    stored under `commissioning/`. The monitor goes on working meanwhile.

    Args:
        workspace (W): The workspace folder.
        port (URL): The monitor's serial port or URL.
        cycles (N): How many healthy cycles to watch.
        seconds (S): How long to wait for each cycle.
        trim: Store each channel's zero error on the device, and check again.
        clear_trim: First remove the stored trims.
        learn: Add these cycles to this machine's healthy runs, and store a distance from those on the device.
        clear_normal: First forget what the device has learned, and return to the designed monitor.
        machine (ID): With `learn`, vouch that this is that machine and healthy, as after a change of board.
        baud (N): The port's baud rate.
    """
    from ...deploy.link.client import connect
    from ...deploy.link.port import Line
    from ...hil_tests.records.history import run_name
    from ..commissioning import FEWEST_CYCLES, Visit
    from ..learning import require_distances
    from ..workspace import Workspace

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
    with connect(port, baud, line=Line(dtr, rts)) as device:
        visit = Visit(device, opened, run_name(started), cycles, seconds)
        visit.perform(
            trim=trim, clear_trim=clear_trim, learn=learn, clear_normal=clear_normal, machine=machine
        )
        result = visit.result()
    result.save(opened.commissioning_dir / f"{result.run}.json")
    return result


@on_a_port
def watch(
    port: str,
    workspace: AnyPath | None = None,
    *,
    seconds: float | None = None,
    acknowledge: bool = False,
    baud: int = DEFAULT_BAUD,
    on_change: "Callable[[Sighting], None] | None" = None,
    on_contact: "Callable[[Contact], None] | None" = None,
    give_up: float | None = None,
    exit_on_fault: bool = False,
    mqtt: str | None = None,
    parity: str = "none",
    dtr: bool | None = None,
    rts: bool | None = None,
) -> "Watched":
    """Follow a monitor for `seconds`, or until Ctrl-C. A workspace adds names, and checks the firmware.

    A connection that is lost is made again. No outdated state is ever returned: while the device is out of
    reach, the end of the time is a `DeviceError` and Ctrl-C is raised on.

    Args:
        port (URL): The monitor's serial port or URL.
        workspace (W): Its workspace, for names and a check of the id.
        seconds (S): Stop after so long; 0 looks once.
        acknowledge: First release latched alarms.
        baud (N): The port's baud rate.
        parity (P): The port's parity: none, even or odd.
        give_up (S): Wait only so long for a lost device; default: for ever.
        exit_on_fault: Stop at a fault or a sensor fault; the command's status is then 1.
        mqtt (URL): Also publish to mqtt://[USER@]HOST[:PORT]/TOPIC.
        on_change: Called with each change of state, and with every state after connecting.
        on_contact: Called when the device is reached, is lost or restarts.
    """
    from ...deploy.link.client import connect
    from ...deploy.link.port import Line, parity_named
    from ...deploy.link.protocol import Capability
    from ...deploy.watching.mqtt import Publisher, parse_broker
    from ...deploy.watching.watcher import Contact, Watcher
    from ..results import Watched, any_fault

    for name, given in {"seconds": seconds, "give_up": give_up}.items():
        if given is not None and not 0 <= given < math.inf:
            raise InputError(f"{option(name)}: {given} is not a duration. Give 0 or more, or leave it out.")
    line = Line(dtr=dtr, rts=rts, parity=parity_named(parity, "parity"))
    publisher = None if mqtt is None else Publisher(parse_broker(mqtt))
    watcher = Watcher(partial(connect, port, baud, line=line), _monitors(workspace))
    following = watcher.follow(_or_for_ever(seconds), _or_for_ever(give_up), acknowledge)
    try:
        with publisher.connected() if publisher else contextlib.nullcontext(), contextlib.closing(following):
            for news in following:
                if publisher:
                    publisher.tell(news)
                if isinstance(news, Contact):
                    if on_contact:
                        on_contact(news)
                    continue
                if on_change:
                    for sighting in news.values():
                        on_change(sighting)
                if exit_on_fault and any_fault(news.values()):
                    break
    except KeyboardInterrupt:
        if watcher.info is None or watcher.lost:
            raise
    assert watcher.info
    return Watched(
        board=watcher.info.board,
        ids=watcher.info.ids,
        config_ids=watcher.info.config_ids,
        reads_sensors=Capability.SENSORS in watcher.info.capabilities,
        reboots=watcher.reboots,
        detectors=tuple(watcher.seen.values()),
        reconnections=watcher.reconnections,
    )


def _or_for_ever(seconds: float | None) -> float:
    return math.inf if seconds is None else seconds


def _monitors(workspace: AnyPath | None) -> Sequence["Monitor"]:
    if workspace is None:
        return ()
    from ..workspace import Workspace

    return Workspace.open(workspace).monitors()
