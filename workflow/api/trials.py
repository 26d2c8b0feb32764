"""Talking to a running device: `hil`, `baseline`, `commission`, `record` and `watch`."""

import contextlib
import logging
import math
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.defaults import DEFAULT_BAUD
from ...core.errors import DeviceError, InputError
from ...core.progress import task
from ...core.spelling import option
from ...core.text import count
from ...core.workspace.files import AnyPath
from .devices import build
from .ports import on_a_port

if TYPE_CHECKING:
    from ...core.monitor import Monitor
    from ...deploy.capture.recorder import Assembler
    from ...deploy.watching.watcher import Contact, Sighting
    from ...hil_tests.result import HilResult
    from ..commissioning import Commissioning
    from ..results import Recording, SavedBaseline, Watched


@on_a_port
def hil(
    workspace: AnyPath,
    *,
    board: AnyPath | None = None,
    port: str | None = None,
    rig: AnyPath | None = None,
    baud: int | None = None,
    emulator: str | None = None,
    data: AnyPath | None = None,
    baseline: AnyPath | None = None,
    full: bool | None = None,
    pins: bool | None = None,
    wiring: AnyPath | None = None,
    max_latency: float | None = None,
    one_sided: bool = False,
    strict: bool = False,
    timeout: float | None = None,
    parity: str | None = None,
    modbus_port: str | None = None,
    dtr: bool | None = None,
    rts: bool | None = None,
) -> "HilResult":
    """Stream cases to an emulated `board`, the device on a `port`, or every device of a `rig` file.

    The run is stored whatever its verdict; a link or device that fails gives ERROR, not an exception. After
    Ctrl-C, what was measured is stored and `KeyboardInterrupt` is raised on. An emulator gets every check
    that applies; one that was not asked for is skipped if it cannot be made. A missing image is built as by
    `build`, from `wiring` if that is given.

    Args:
        workspace (W): The workspace folder.
        board (B): Emulate this board, building its image if there is none; default: the study's, or
            microbit.
        port (URL): Test the device on this serial port or pyserial URL.
        rig (FILE): Test all devices of a rig file at once.
        baud (N): The port's baud rate; default: that of the study's image, or 115200.
        parity (P): The port's parity: none (the default), even or odd.
        modbus_port (URL): The port of the device's second UART, for `full`.
        timeout (S): Seconds to wait for each reply; default: 5.
        emulator (NAME): Another of the board's emulators.
        data (TABLE): A table or study to test on; default: the held-out runs.
        baseline (FILE): Compare with a run saved by `rigwatch baseline`.
        full: Test replay, sensor faults, debouncing, reset and Modbus, which clears any alarm and drives the
            pin; default: on an emulator.
        pins: Play the recordings and a plant's mishaps into the emulated inputs, and judge the alarm pin;
            default: wherever that can be done.
        wiring (FILE): For `pins`, the rig's wiring; default: the image's own.
        max_latency (US): Microseconds that a decision may take on the device.
        one_sided: Accept a rate that leaves its band on the good side.
        strict: Pass only if the requirement is shown and the evidence supported.
    """
    from ...deploy.firmware.build_record import RECORD_FILE, last_build
    from ...hil_tests.campaign import run_campaign
    from ...hil_tests.rig import choose_targets
    from ..device import board_of, warn_of_other_image
    from ..workspace import Workspace

    opened = Workspace.open(workspace)
    if board is None and rig is None:
        planned = opened.device()
        own = board_of(planned)
        if port is None:
            board = own.argument
        elif baud is None and planned.board and (image := last_build(opened.firmware_dir(own.name))):
            baud = image.baud
    targets = choose_targets(
        board, port, rig, baud, emulator, timeout=timeout, parity=parity, modbus_port=modbus_port, dtr=dtr,
        rts=rts,
    )  # fmt: skip
    for target in targets:
        needed = target.board if target.is_emulated or target.flash else None
        if needed and not (opened.firmware_dir(needed.name) / RECORD_FILE).exists():
            build(
                workspace,
                board=needed.argument,
                wiring=wiring if target.is_emulated and pins is not False else None,
            )
        elif needed:
            warn_of_other_image(opened, needed)
    return run_campaign(
        opened.root,
        targets,
        pins=pins,
        wiring=None if wiring is None else Path(wiring),
        data=None if data is None else Path(data),
        baseline=None if baseline is None else Path(baseline),
        full=full,
        one_sided=one_sided,
        strict=strict,
        max_latency=max_latency,
    )


def baseline(workspace: AnyPath, *, run: str | None = None, out: AnyPath | None = None) -> "SavedBaseline":
    """Save the latest HIL run, or the one named, for `hil(..., baseline=file)` to compare with.

    Args:
        workspace (W): The workspace folder.
        run (NAME): A folder under W/hil/runs; default: the latest.
        out (FILE): Default: W/hil/baseline.json.
    """
    from ...hil_tests.records.history import baseline_from
    from ..results import SavedBaseline
    from ..workspace import Workspace

    opened = Workspace.open(workspace)
    saved = baseline_from(opened, run)
    file = opened.hil_dir / "baseline.json" if out is None else Path(out)
    if file.exists():
        try:
            saved.load(file)
        except InputError:
            raise InputError(f"{file}: exists, and is no baseline. Give another file to --out.") from None
    saved.save(file)
    ids = tuple(detector.id for detector in saved.detectors)
    return SavedBaseline(
        file=file, run=saved.run, ids=ids, cases=max(len(one.alarms) for one in saved.detectors)
    )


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
def record(
    port: str,
    out: AnyPath,
    *,
    label: str,
    unit: str = "unit1",
    run: str | None = None,
    cycles: int | None = None,
    seconds: float | None = None,
    baud: int = DEFAULT_BAUD,
    dtr: bool | None = None,
    rts: bool | None = None,
) -> "Recording":
    """Record until there are `cycles`, `seconds` have passed, or Ctrl-C. Each cycle is written as it ends.

    Args:
        port (URL): The capture firmware's serial port or URL.
        out (DIR): The folder to add the cycles to.
        label (NAME): The state of the rig: "healthy", or a fault.
        unit (NAME): The physical machine.
        run (NAME): The run; default: date and time.
        cycles (N): Stop after so many cycles.
        seconds (S): Stop after so long.
        baud (N): The port's baud rate.
    """
    from ...deploy.capture.folder import STUDY, Capture, CaptureFolder, check_folder_name
    from ...deploy.capture.recorder import Assembler, describe_channels, stream_cycles
    from ...deploy.link.client import connect
    from ...deploy.link.port import Line
    from ...deploy.link.protocol import Capability
    from ..results import Recording

    run = datetime.now().strftime("%Y%m%d-%H%M%S") if run is None else run
    for argument, name in (("label", label), ("unit", unit), ("run", run)):
        check_folder_name(argument, name)
    for argument, limit in (("cycles", cycles), ("seconds", seconds)):
        if limit is not None and not 0 < limit < math.inf:
            raise InputError(
                f"{option(argument)}: {limit} would record nothing, or never stop. Give a number above 0."
            )
    written = 0
    with (
        connect(port, baud, line=Line(dtr, rts)) as device,
        task(f"Recording {label}", cycles) as advance,
    ):
        capture = Capture(
            channels=tuple(describe_channels(device)),
            test_pattern=Capability.TEST_PATTERN in device.info.capabilities,
        )
        folder, assembler = CaptureFolder(Path(out), capture), Assembler(capture.channels)
        if capture.test_pattern:
            logging.getLogger(__name__).warning(
                f"{port}: the firmware reads no sensors and sends a test pattern. Build it with --source."
            )
        try:
            for samples in islice(stream_cycles(device, assembler, seconds), cycles):
                folder.add(samples, label, unit, run)
                written += 1
                advance(1)
        except KeyboardInterrupt:
            pass
        except DeviceError as error:
            raise DeviceError(f"{error} Kept in {out}: {count(written, 'cycle')}.") from error
    if not written:
        raise DeviceError(f"{port}: no whole cycle came. {_why_none(assembler)}.")
    return Recording(
        study=str(Path(out, STUDY)),
        label=label,
        unit=unit,
        run=run,
        channels=capture.channels,
        cycles=written,
        left_out=dict(assembler.left_out),
        lost_frames=assembler.lost_frames,
        test_pattern=capture.test_pattern,
    )


def _why_none(assembler: "Assembler") -> str:
    from ...deploy.capture.recorder import REMEDIES

    if not assembler.left_out:
        return "Record for longer, and check that the sensor code starts and ends cycles"
    ((flaw, times),) = assembler.left_out.most_common(1)
    return f"{times:,} of them began, each left out as {REMEDIES[flaw]}"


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
