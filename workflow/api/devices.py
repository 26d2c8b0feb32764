"""From a monitor to a device: `export`, `build`, `flash`, `emulate` and `doctor`."""

import contextlib
import logging
import re
import tempfile
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.defaults import CONFIRM_SECONDS
from ...core.errors import DeviceError, InputError, StaleError, closest
from ...core.spelling import option
from ...core.workspace.files import AnyPath
from ...core.workspace.layout import Layout
from .ports import on_a_port

if TYPE_CHECKING:
    from ...core.monitor import Monitor
    from ...data.study.plan import DevicePlan
    from ...deploy.firmware.boards import Board
    from ...deploy.firmware.build_record import BuildRecord
    from ...deploy.flashing.doctor import Diagnosis
    from ...deploy.flashing.writing import FlashResult
    from ...hil_tests.emulators import Emulator
    from ..fleet import Fleet
    from ..results import Export

_OPTIONS = {
    "c": ("prefix", "optimize", "alarm_only"),
    "onnx": (),
    "arduino": ("optimize", "capture", "unfamiliar"),
    "cmake": ("optimize", "capture", "unfamiliar"),
}
"""Each format, with the options that it takes."""
_LIBRARIES = ("arduino", "cmake")
_FLAG = "_unfamiliar"


def export(
    workspace: AnyPath,
    *,
    format: str = "c",
    prefix: str | None = None,
    optimize: str | None = None,
    alarm_only: bool = False,
    capture: bool = False,
    channels: Sequence[str] = (),
    baud: int | None = None,
    unfamiliar: bool | None = None,
) -> "Export":
    """Write the model as `c` or `onnx`, or the whole monitor as an `arduino` or `cmake` library.

    For a capture library, which streams `channels` for `record`, the workspace need not exist yet.

    Args:
        workspace (W): The workspace folder.
        format (F): c or onnx for the model; arduino or cmake for the whole monitor.
        prefix (NAME): Replaces rw_model in C names and files.
        optimize (GOAL): speed (the default): if statements; size: a table.
        alarm_only: Leave out the score, for less code.
        capture: A library with no model that streams samples.
        channels (NAME:RATE): A channel to capture, with :f32 for floats.
        baud (N): The rate of the port that carries them; default: 115200.
        unfamiliar: Give a library the flag for unfamiliar cycles; default: only if the study asks.
    """
    from ...core.aside import aside
    from ...core.workspace.outputs import write_outputs
    from ...deploy.capture.channels import parse_channel
    from ...deploy.export import DEFAULT_PREFIX, c_sources, onnx_model
    from ...deploy.firmware.libraries import capture_library, is_generated, monitor_library
    from ..results import Export, ExportedModel
    from ..workspace import Workspace

    if format not in _OPTIONS:
        raise InputError(f'{option("format")}: "{format}" is not a format. {closest(format, _OPTIONS)}')
    given = {
        "prefix": prefix,
        "optimize": optimize,
        "alarm_only": alarm_only or None,
        "capture": capture or None,
        "unfamiliar": unfamiliar,
    }
    if unfit := [name for name in given if given[name] is not None and name not in _OPTIONS[format]]:
        raise InputError(
            f"{option(unfit[0])}: it does not apply to {option('format')} {format}. Leave it out."
        )
    if capture and (optimize, unfamiliar) != (None, None):
        name = option("unfamiliar" if optimize is None else "optimize")
        raise InputError(f"{name}: a capture library has no model. Leave it out.")
    if not capture and (channels or baud is not None):
        name = option("channels" if channels else "baud")
        raise InputError(f"{name}: it is for a capture library. Add {option('capture')}, or leave it out.")
    monitors = [] if capture else Workspace.open(workspace).monitors()
    named, goal = dict(zip(_suffixes(monitors), monitors, strict=True)), optimize or "speed"
    files: dict[str, str | bytes] = {}
    flag_files: list[str] = []  # an earlier monitor's must go, even if this one has no flag
    if capture:
        library = capture_library(format, [parse_channel(text) for text in channels], baud)
        inside = "arduino" if format == "arduino" else "cmake.capture"
        files = {f"{inside}/{name}": text for name, text in library.items()}
    elif format in _LIBRARIES:
        library = monitor_library(format, monitors, goal, bool(_flag_asked(workspace, unfamiliar)))
        files = {f"{format}/{name}": text for name, text in library.items()}
    elif format == "onnx":
        for suffix, monitor in named.items():
            files[f"model{suffix}.onnx"] = aside(onnx_model, monitor)
            flag_files.append(f"model{suffix}.unfamiliar.onnx")
            if monitor.unfamiliar:
                files[flag_files[-1]] = aside(onnx_model, monitor.unfamiliar)
    else:
        prefix = DEFAULT_PREFIX if prefix is None else prefix
        for suffix, monitor in named.items():
            files.update(c_sources(monitor, prefix + suffix, goal, alarm_only))
            flag_files += [f"{prefix}{suffix}{_FLAG}.{ending}" for ending in "ch"]
            if monitor.unfamiliar:
                files.update(c_sources(monitor.unfamiliar, prefix + suffix + _FLAG, alarm_only=True))
    folder = Layout(Path(workspace)).export_dir
    paths = {folder / name: content for name, content in files.items()}
    # A build that takes every file of a library's folder must not meet those of an earlier monitor.
    swept = {path.parent for path in paths if format in _LIBRARIES}
    earlier = [path for one in swept for path in one.glob("rw_*") if is_generated(path)]
    to_edit = [path for path in paths if format in _LIBRARIES and path.parent.name != "src"]
    write_outputs(folder, paths, [*earlier, *(folder / name for name in flag_files)], to_edit)
    models = (
        ExportedModel(**monitor.model_dump(include=set(ExportedModel.model_fields))) for monitor in monitors
    )
    return Export(folder=folder, files=tuple(files), models=tuple(models))


def _suffixes(monitors: Sequence["Monitor"]) -> list[str]:
    """`_leak` for the fault "leak"; the detector's number is added if C could not tell the names apart."""
    if len(monitors) == 1:
        return [""]
    names = [
        "".join(f"_{word}" for word in re.findall("[A-Za-z0-9]+", monitor.fault or ""))
        for monitor in monitors
    ]
    if all(names) and len({(name + end).upper() for name in names for end in ("", _FLAG)}) == 2 * len(names):
        return names
    return [f"{name}_{number}" for number, name in enumerate(names)]


def build(
    workspace: AnyPath,
    *,
    board: AnyPath | None = None,
    toolchain: str | None = None,
    optimize: str = "speed",
    sources: Sequence[AnyPath] = (),
    wiring: AnyPath | None = None,
    no_sensors: bool = False,
    capture: bool = False,
    channels: Sequence[str] = (),
    modbus: bool | None = None,
    modbus_address: int | None = None,
    modbus_baud: int | None = None,
    modbus_parity: str | None = None,
    modbus_uart: str | None = None,
    modbus_silence: float | None = None,
    unfamiliar: bool | None = None,
) -> "BuildRecord":
    """Compile the firmware into `firmware/BOARD/`, and refuse an image that does not fit.

    The wiring and Modbus are those of the study's `[device]` unless given, and else those of the image that
    is replaced. A capture image goes into `firmware/BOARD.capture/`, of a workspace that need not exist yet.
    It streams `channels`, or those of `wiring`. With `modbus`, the register map is written to `modbus.csv`,
    and `modbus_silence` is in milliseconds.

    Args:
        workspace (W): The workspace folder.
        board (B): microbit, microbit_v2, pico, nucleo_f411re, stm32f405, hifive1, uno, host, onnx, or a board
            folder of your own; default: the study's, or microbit.
        toolchain (NAME): zig or gcc; default: the board's first.
        optimize (GOAL): The tree's form: speed or size.
        sources (FILE): A .c or .h file to add, such as your sensor code.
        wiring (FILE): Generate the sensor code from this wiring file.
        no_sensors: Build an image for tests alone, even in place of a wired one.
        capture: Build an image with no model that streams samples.
        channels (NAME:RATE): A channel to capture, with :f32 for floats.
        modbus: Serve the state over Modbus RTU.
        modbus_address (N): Of a device that has stored none: 1 to 247; default: 1.
        modbus_baud (N): Default: 19200, or on a shared UART the board's rate if that is within 1%.
        modbus_parity (P): even, odd or none; default: even, or if shared none.
        modbus_uart (U): second or shared; default: second, if the board has one.
        modbus_silence (MS): The silence that ends a frame; default: 3.5 characters.
        unfamiliar: Include the flag for unfamiliar cycles; default: the study's, or where there is room.
    """
    from ...deploy.capture.channels import parse_channel
    from ...deploy.firmware.acquisition import converter_of
    from ...deploy.firmware.build import build_capture, build_firmware
    from ...deploy.firmware.build_record import folder_name
    from ...deploy.firmware.modbus import modbus_options, modbus_settings
    from ...deploy.wiring.keys import load_wiring
    from ...deploy.wiring.plan import plan_capture
    from ..device import board_of, plan_sampling, settle_device
    from ..workspace import Workspace

    if channels and not capture:
        raise InputError(
            "--channel: a monitor's channels come from its study. Add --capture, or leave it out."
        )
    if channels and wiring is not None:
        raise InputError("--channel: the wiring file names the channels and their rates. Leave it out.")
    if modbus and capture:
        raise InputError("--modbus: a capture image has no state to serve. Leave it or --capture out.")
    if unfamiliar and capture:
        raise InputError("--unfamiliar: a capture image has no model. Leave it or --capture out.")
    given: dict[str, Any] = {
        "address": modbus_address, "baud": modbus_baud, "parity": modbus_parity, "uart": modbus_uart,
        "silence": modbus_silence,
    }  # fmt: skip
    if capture:
        found = board_of(_device_plan(workspace, board), board)
        modbus_settings(found, False, **given)
        declared, planned = [parse_channel(text) for text in channels], None
        if wiring is not None:
            planned, declared = plan_capture(load_wiring(Path(wiring)), Path(wiring), converter_of(found))
        folder = Layout(Path(workspace)).firmware_dir(folder_name(found.name, capture))
        return build_capture(
            declared, found, folder, toolchain=toolchain, sources=sources, acquisition=planned
        )
    opened = Workspace.open(workspace)
    monitors = opened.monitors()
    device = settle_device(opened.device(), opened, board, wiring, sources, sensors=not no_sensors)
    if modbus is None and device.modbus and device.earlier_bus:
        kept = modbus_options(device.earlier_bus, device.board)
        given = {name: kept.get(f"modbus_{name}") if one is None else one for name, one in given.items()}
    bus = modbus_settings(device.board, device.modbus if modbus is None else modbus, **given)
    planned, effect = plan_sampling(opened, device.board, device.wiring) if device.wiring else (None, None)
    return build_firmware(
        monitors, device.board, opened.firmware_dir(device.board.name), toolchain=toolchain,
        optimize=optimize, sources=device.sources, modbus=bus, acquisition=planned, effect=effect,
        unfamiliar=_flag_asked(workspace, unfamiliar),
    )  # fmt: skip


def _flag_asked(workspace: AnyPath, given: bool | None) -> bool | None:
    return _device_plan(workspace, None).unfamiliar if given is None else given


def _device_plan(workspace: AnyPath, board: AnyPath | None) -> "DevicePlan":
    """The study's, if no `board` is given. A capture image may have no study yet."""
    from ...data.study.plan import DevicePlan
    from ..workspace import Workspace

    layout = Layout(Path(workspace))
    if board is None and (layout.snapshot_file.exists() or layout.faults_file.exists()):
        with contextlib.suppress(StaleError):
            return Workspace.open(workspace).device()
    return DevicePlan()


def _built_image(workspace: AnyPath, board: "Board", capture: bool) -> "tuple[Path, BuildRecord]":
    """The folder and record of an image that is up to date."""
    from ...deploy.firmware.build_record import current_build, folder_name
    from ..workspace import Workspace

    opened = Workspace.open(workspace)
    folder = opened.firmware_dir(folder_name(board.name, capture))
    return folder, current_build(folder, board, None if capture else opened.monitors())


@on_a_port
def flash(
    workspace: AnyPath,
    *,
    board: AnyPath | None = None,
    tool: str | None = None,
    gdb: str | None = None,
    command: str | None = None,
    port: str | None = None,
    probe: str | None = None,
    drive: AnyPath | None = None,
    capture: bool = False,
    dry_run: bool = False,
    timeout: float = CONFIRM_SECONDS,
    dtr: bool | None = None,
    rts: bool | None = None,
    rig: AnyPath | None = None,
    unit: str | None = None,
    modbus_address: int | None = None,
    rename: bool = False,
) -> "FlashResult | Fleet[FlashResult]":
    """Write the image, wait up to `timeout` seconds for the board on `port`, and confirm the image's hash.

    The board's name, address, trims and latch are put back. With `rig`, the result is a `Fleet` of each
    device's result or error, and a device that runs the image already is not written.

    Args:
        workspace (W): The workspace folder.
        board (B): microbit, microbit_v2, pico, nucleo_f411re, stm32f405, hifive1, uno, host, onnx, or a board
            folder of your own; default: the study's, or microbit.
        port (URL): The board's serial port; default: found by its USB id.
        rig (FILE): Flash all the devices of this rig file, each with its name and address.
        unit (NAME): Store this name of the board's machine; default: the one it has.
        modbus_address (N): Store this address, in place of the image's; default: the one it has.
        rename: Let the board of another unit become this one's, without that one's trims.
        tool (NAME): pyocd, openocd, avrdude or drive; default: the board's.
        probe (SERIAL): The probe's serial number, if there are several.
        drive (PATH): Copy the image to the board's drive, which is here.
        gdb (HOST:PORT): Write through this gdb server.
        command (TEXT): Write with this; {elf} {hex} {bin} {uf2} {port} are filled in.
        capture: The capture image instead of the monitor.
        dry_run: Show the command, and run nothing.
        timeout (SECONDS): How long to wait for the board.
    """
    from ...core.advising import advice_on
    from ...deploy.flashing.keeping import Keeper, check_nameplate, no_storage
    from ...deploy.flashing.writing import flash_firmware
    from ...deploy.link.client import Nameplate
    from ...deploy.link.port import Line
    from ...hil_tests.rig import load_rig
    from ..device import board_of, is_earlier_monitor
    from ..flashing import flash_rig
    from ..fleet import refuse_beside_rig
    from ..workspace import Workspace

    found = board_of(_device_plan(workspace, board), board)
    if rig is None and not found.bare_metal:
        raise InputError(
            f"{found.name}: it is a program, with no flash to write. Run it with `rigwatch emulate`."
        )
    if rename and rig is None and unit is None:
        raise InputError(f"{option('rename')}: it needs the new name. Give {option('unit')}.")

    def judged(result: "FlashResult") -> "FlashResult":
        advice = None if capture else advice_on(opened.monitors()).decision
        earlier = is_earlier_monitor(opened, result.replaced)
        return result.model_copy(update={"advice": advice, "replaced_earlier_monitor": earlier})

    opened = Workspace.open(workspace)
    way: dict[str, Any] = {"tool": tool, "gdb": gdb, "command": command, "port": port, "probe": probe}
    if rig is not None:
        refuse_beside_rig(**way, drive=drive, dtr=dtr, rts=rts, unit=unit, modbus_address=modbus_address)
        targets = load_rig(Path(rig), flashed_as=found)
        boards = {target.board.name: target.board for target in targets if target.board}
        images = {name: _image_to_flash(opened, one, capture) for name, one in boards.items()}
        fleet = flash_rig(opened, Path(rig), targets, images, rename=rename, dry_run=dry_run, timeout=timeout)
        return fleet.with_each(judged)
    folder, record = _image_to_flash(workspace, found, capture)
    check_nameplate(plate := Nameplate(unit, modbus_address), record)
    if unit and not capture and not record.storage:
        raise no_storage(option("unit"))
    result = flash_firmware(
        record, found, folder, Keeper(opened, plate, rename), **way, dry_run=dry_run,
        drive=None if drive is None else Path(drive), timeout=timeout, line=Line(dtr, rts),
    )  # fmt: skip
    if result.restored:
        logging.getLogger(__name__).warning(
            "The write had erased %s, now put back.", " and ".join(result.restored)
        )
    return judged(result)


def _image_to_flash(workspace: AnyPath, board: "Board", capture: bool) -> "tuple[Path, BuildRecord]":
    from ..device import warn_of_other_image
    from ..workspace import Workspace

    folder, record = _built_image(workspace, board, capture)
    if not capture:
        warn_of_other_image(Workspace.open(workspace), board)
    if not record.sensors:
        logging.getLogger(__name__).warning(
            "This image reads no sensors, so it is for tests and will not watch a rig. "
            "Build with --wiring or --source."
        )
    return folder, record


def emulate(
    workspace: AnyPath, *, board: AnyPath | None = None, emulator: str | None = None, capture: bool = False
) -> "AbstractContextManager[Emulator]":
    """`with emulate("work") as device:` runs the built image, and `device.port` is its pyserial URL.

    Args:
        workspace (W): The workspace folder.
        board (B): microbit, microbit_v2, pico, nucleo_f411re, stm32f405, hifive1, uno, host, onnx, or a board
            folder of your own; default: the study's, or microbit.
        emulator (NAME): unicorn, qemu or simavr; default: the board's first.
        capture: The capture image instead of the monitor.
    """
    from ...hil_tests import emulators
    from ..device import board_of

    found = board_of(_device_plan(workspace, board), board)
    folder, _ = _built_image(workspace, found, capture)
    return emulators.emulate(found, folder, emulator)


def doctor() -> "Diagnosis":
    """List the compilers, emulators, flashing tools, serial ports and debug probes. No port is opened."""
    from ...deploy.firmware.boards import find_board
    from ...deploy.firmware.tools import install_hint
    from ...deploy.flashing.doctor import Tool, diagnose
    from ...hil_tests.emulators.programs import rp2040js_version, simavr_machine

    with tempfile.TemporaryDirectory(prefix="rigwatch-") as scratch:
        try:
            simavr_machine(find_board("uno"), Path(scratch))
            simavr = Tool(name="simavr", found=True)
        except DeviceError:
            simavr = Tool(name="simavr", found=False, remedy=install_hint("simavr"))
    try:
        rp2040js = Tool(name="rp2040js", found=True, version=rp2040js_version())
    except DeviceError:
        rp2040js = Tool(name="rp2040js", found=False, remedy=f"with Node.js: {install_hint('rp2040js')}")
    return diagnose(simavr, rp2040js)
