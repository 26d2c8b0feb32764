"""Writing an image to a board, and asking the board what it runs afterwards."""

import contextlib
import logging
import math
import re
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path

from ...core.defaults import CONFIRM_SECONDS
from ...core.errors import DeviceError, InputError, RigwatchError, closest
from ...core.progress import task
from ...core.spelling import option, step
from ...core.validation.advice import Decision
from ...core.workspace.records import Record
from ..firmware.boards import Board
from ..firmware.build_record import BuildRecord
from ..firmware.tools import MissingToolError, find_tool, locate, run_tool
from ..link.client import Device, Info, connect
from ..link.port import PLAIN_LINE, BusyPortError, Line
from ..link.protocol import Capability
from . import programmers
from .attached import await_outcome, copy_to, drive_of, failure_on, find_attached, serial_number_on
from .keeping import Keeper, OtherUnitError
from .programmers import BOARD_FLASHERS, Flasher

DRIVE = "drive"
_WRITE_SECONDS = 300
_ASKING_SECONDS = 0.5
_OLD_FIRMWARE_SECONDS = 2.0
_log = logging.getLogger(__name__)

Reach = Callable[[], AbstractContextManager[Device]]
"""Connects to a board."""


class MissingProbeError(DeviceError):
    """The tool ran, but reached no probe, bootloader or server. Nothing was written."""


class WriteError(DeviceError):
    """The tool did not write and verify the image."""


class WrongFirmwareError(RigwatchError):
    """After flashing, the device runs something else."""

    exit_status = 1


class FlashResult(Record):
    board: str
    ids: tuple[str, ...]
    tool: str
    command: tuple[str, ...]
    folder: str | None
    """Where the command runs; null for the current folder."""
    port: str | None
    written: bool
    confirmed: bool
    """Whether the device gave the image's hash afterwards."""
    image_id: str | None = None
    restored: tuple[str, ...] = ()
    """What the write had erased, and was put back."""
    advice: Decision | None = None
    """That on the design; null for a capture image."""
    unit: str | None = None
    """The name that the device has stored."""
    modbus_address: int | None = None
    """The one in force; null if the image serves no Modbus."""
    current: bool = False
    """It ran this image already, so that was not written again."""
    renamed: bool = False
    """It was given another name or address than it had."""
    replaced: tuple[str, ...] = ()
    """The ids of other firmware that it ran before."""
    replaced_earlier_monitor: bool = False
    """Whether those are of an earlier monitor of the workspace."""
    warnings: tuple[str, ...] = ()
    """Of what it held and has lost, such as a latched alarm."""

    @property
    def exit_status(self) -> int:
        return 4 if self.written and not self.confirmed else 0


def flash_firmware(
    record: BuildRecord,
    board: Board,
    firmware_dir: Path,
    keeper: Keeper,
    *,
    tool: str | None = None,
    gdb: str | None = None,
    command: str | None = None,
    port: str | None = None,
    probe: str | None = None,
    drive: Path | None = None,
    line: Line = PLAIN_LINE,
    dry_run: bool = False,
    timeout: float = CONFIRM_SECONDS,
    skip_current: bool = False,
) -> FlashResult:
    _check_options(tool, gdb, command, probe)
    if drive is not None and (tool not in (None, DRIVE) or gdb or command):
        raise InputError(f"{option('drive')} is a way to flash by itself. Leave out the other.")
    port, found_probe = find_attached(board, port, probe)
    if command is not None:
        flasher = programmers.own_command(command, firmware_dir, port)
    elif gdb is not None:
        flasher = programmers.gdb(board, firmware_dir, gdb)
    elif (tool := _tool_for(board, DRIVE if drive else tool, probe)) == DRIVE:
        assert board.flashers.drive
        drive = drive_of(board, drive)
        flasher = Flasher(DRIVE, ("copy", board.flashers.drive.file, str(drive or "DRIVE")), firmware_dir)
    else:
        flasher = BOARD_FLASHERS[tool](board, firmware_dir, port, found_probe)
    plan = planned_flash(record, flasher.name, flasher.command, flasher.folder, port, timeout=timeout)
    if dry_run:
        return plan
    write = (
        partial(_copy, board, firmware_dir, drive, timeout)
        if tool == DRIVE
        else partial(_write, flasher, board, port)
    )
    if not port:
        if keeper.has_nameplate_to_store:
            raise InputError(
                f"A name and an address are stored through the board's port. Give {option('port')}."
            )
        write()
        if record.storage:
            _log.warning(
                "Without %s, any name, trims and latched alarm that the write erased were not put back.",
                option("port"),
            )
        return plan.model_copy(update={"written": True})
    keeper.meet(port, serial_number_on(port, board))
    # The old firmware is asked on the new one's line settings, and then on the board's own.
    before = [
        partial(connect, port, baud, connect_timeout=min(timeout, _OLD_FIRMWARE_SECONDS), line=settings)
        for baud, settings in dict.fromkeys([(record.baud, line_for(record, line)), (board.baud, line)])
    ]
    if flasher.needs_port and not keeper.knows_the_unit:
        before = []  # a serial bootloader erases only what it writes, and takes a question for a command
    after = partial(connect, port, record.baud, connect_timeout=timeout, line=line_for(record, line))
    patience = timeout if tool == DRIVE else 0
    return install(plan, record, keeper, before, write, after, skip_current=skip_current, patience=patience)


def planned_flash(
    record: BuildRecord,
    tool: str,
    command: tuple[str, ...],
    folder: Path | None = None,
    port: str | None = None,
    *,
    timeout: float,
) -> FlashResult:
    """The result of a dry run."""
    if not 0 < timeout < math.inf:
        raise InputError(f"{option('timeout')}: {timeout:g} is not a time to wait. Give seconds, above 0.")
    return FlashResult(
        board=record.board, ids=record.ids, tool=tool, command=command, folder=folder and str(folder),
        port=port, written=False, confirmed=False, image_id=record.image_id,
    )  # fmt: skip


def install(
    plan: FlashResult,
    record: BuildRecord,
    keeper: Keeper,
    before: Sequence[Reach],
    write: Callable[[], None],
    after: Reach,
    *,
    skip_current: bool = False,
    patience: float = 0,
) -> FlashResult:
    """Ask the old firmware, write the image, confirm it, and put back what the board has lost.

    Args:
        plan: From `planned_flash`.
        record: Of the image.
        keeper: Of this board.
        before: The ways in which the old firmware may answer.
        write: Writes the image.
        after: Reaches the new firmware.
        skip_current: Do not write to a board that runs the image already.
        patience: For so many seconds the old firmware may answer yet, as a drive takes the file before it
            writes the chip.
    """
    with contextlib.ExitStack() as stack:
        old = _read_old(before, keeper, stack)
        current = bool(skip_current and old and old.info.image_id == record.image_id)
        if old and current:
            keeper.put_back(old)
    if not current:
        keeper.before_writing()
        try:
            write()
            _confirm_soon(record, after, keeper, patience)
        except (MissingProbeError, MissingToolError):  # nothing was written
            raise
        except RigwatchError as error:
            keeper.after_failure(error)
            raise
    unit, address = keeper.nameplate or (None, None)
    return plan.model_copy(
        update={
            "written": not current, "confirmed": True, "current": current, "unit": unit,
            "modbus_address": record.modbus and (address or record.modbus.address), "renamed": keeper.renamed,
            "restored": tuple(keeper.restored), "warnings": tuple(keeper.warnings),
            "replaced": old.info.ids if old and old.info.ids != record.ids else (),
        }
    )  # fmt: skip


def _check_options(tool: str | None, gdb: str | None, command: str | None, probe: str | None) -> None:
    if sum(choice is not None for choice in (tool, gdb, command)) > 1:
        raise InputError(
            f"{option('tool')}, {option('gdb')} and {option('command')} are three ways to flash. Give one."
        )
    if probe is not None and (gdb is not None or command is not None):
        raise InputError(
            f"{option('probe')}: a gdb server or your own command chooses its probe itself. Leave it out."
        )
    if probe is not None and not re.fullmatch(r"[\w.:-]+", probe):
        raise InputError(f'{option("probe")}: "{probe}" is no serial number. `{step("doctor")}` lists them.')


def _tool_for(board: Board, tool: str | None, probe: str | None) -> str:
    offered = board.flashers.names()
    if not offered:
        raise InputError(
            f"{board.name} has no [flashers] in its board.toml. Give {option('gdb')} or {option('command')}."
        )
    if tool is not None and tool not in offered:
        raise InputError(f'{option("tool")}: {board.name} has no "{tool}". {closest(tool, offered)}')
    usable = (name for name in offered if (probe is None if name == DRIVE else locate(name)))
    tool = tool or next(usable, next((name for name in offered if name != DRIVE), DRIVE))
    if tool == DRIVE and probe is not None:
        raise InputError(f"{option('probe')}: a copy goes through no probe. Choose with {option('drive')}.")
    return tool


def _copy(board: Board, folder: Path, drive: Path | None, timeout: float) -> None:
    assert board.flashers.drive
    if drive is None:
        raise MissingProbeError(
            f"No drive of a {board.name} was found. {board.flashers.drive.appears} and let the drive be "
            f"mounted, or name it with {option('drive')}."
        )
    settings, earlier = board.flashers.drive, failure_on(drive)
    try:
        with task(f"Copying to {drive}"):
            copy_to(drive, folder / settings.file)
            has_probe = not settings.file.endswith(".uf2")  # a chip's own bootloader leaves no report
            failure = await_outcome(drive, settings, earlier, timeout) if has_probe else None
    except OSError as error:
        raise WriteError(
            f"The write failed ({drive}: {error.strerror}), so the {board.name} may now hold no working "
            "firmware. Plug it in afresh, and flash it again."
        ) from error
    if failure:
        raise WriteError(
            f'The write failed ({drive}: FAIL.TXT says "{failure}"), so the {board.name} may now hold no '
            "working firmware. Plug it in afresh, and flash it again."
        )


def _write(flasher: Flasher, board: Board, port: str | None) -> None:
    program = find_tool(flasher.command[0], f"to flash {board.name}")
    if flasher.needs_port and port is None:
        raise MissingProbeError(
            f"No {board.name} was found on USB. Plug it in, or name its port with {option('port')}."
        )
    with task(f"Flashing with {flasher.name}"):
        done = run_tool([program, *flasher.command[1:]], folder=flasher.folder, seconds=_WRITE_SECONDS)

    def says(pattern: str | None) -> bool:
        return pattern is not None and re.search(pattern, done.output) is not None

    if done.status == 0 and says(flasher.written) and not says(flasher.failed):
        return
    if says(flasher.incomplete):
        raise MissingToolError(
            f"{flasher.name} lacks support for {board.name}. Install what it names:{done.tail()}"
        )
    if says(flasher.no_probe) and not says(flasher.began):
        raise MissingProbeError(
            f"{flasher.name} found no probe or board to write to. {flasher.no_probe_remedy}.{done.tail()}"
        )
    raise WriteError(
        f"The write failed ({Path(program).name} exited with {done.status}), so the {board.name} may now "
        f"hold no working firmware. Check its power and wiring, and flash it again.{done.tail()}"
    )


def line_for(record: BuildRecord, line: Line) -> Line:
    """Modbus on a shared UART sets its format."""
    if record.modbus and record.modbus.shared:
        return replace(line, parity=record.modbus.parity, stop_bits=record.modbus.stop_bits)
    return line


def _read_old(ways: Sequence[Reach], keeper: Keeper, stack: contextlib.ExitStack) -> Device | None:
    """The device, which stays connected in the `stack`."""
    for reach in ways:
        try:
            with contextlib.ExitStack() as trying:
                keeper.read(device := trying.enter_context(reach()))
                stack.push(trying.pop_all())
                return device
        except (BusyPortError, OtherUnitError) as error:
            error.args = (f"Nothing was written: {error}",)
            raise
        except DeviceError:
            continue  # a blank chip, or one that runs something else
    return None


def _confirm_soon(record: BuildRecord, reach: Reach, keeper: Keeper, patience: float) -> None:
    deadline = time.monotonic() + patience
    while time.monotonic() < deadline:
        with contextlib.suppress(WrongFirmwareError):
            return _confirm(record, reach, keeper)
        time.sleep(_ASKING_SECONDS)
    return _confirm(record, reach, keeper)


def _confirm(record: BuildRecord, reach: Reach, keeper: Keeper) -> None:
    with contextlib.ExitStack() as stack:
        try:
            with task("Waiting for the board"):
                device = stack.enter_context(reach())
        except DeviceError as error:
            raise DeviceError(f"The image was written, but its id could not be confirmed: {error}") from error
        if (info := device.info).image_id != record.image_id:
            raise WrongFirmwareError(
                f"{device.url}: the device runs {info.describe()}{_difference(info, record)}, which is not "
                f"the image of {', '.join(record.ids)} that was just written ({record.image_id}). Check that "
                "the probe and the port belong to the same board, and flash it again."
            )
        keeper.put_back(device)


def _difference(info: Info, record: BuildRecord) -> str:
    """What the handshake shows of it, beyond the ids."""
    if (Capability.SENSORS in info.capabilities) != record.sensors:
        return f" {'without' if record.sensors else 'with'} sensor code"
    return (
        " with another recipe hash" if info.ids == record.ids and info.recipe_ids != record.recipe_ids else ""
    )
