"""The device under test: an image in an emulator, or whatever answers on a port."""

import contextlib
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, TextIO

from pydantic import Field, field_validator

from ..core.defaults import CONFIRM_SECONDS, DEFAULT_BAUD
from ..core.errors import DeviceError, InputError, closest
from ..core.monitor import Monitor
from ..core.spelling import option
from ..core.workspace.layout import Layout
from ..core.workspace.records import Record
from ..data.cycles.snapshot import Snapshot
from ..data.simulation.rig import STATES, USUAL_OIL, USUAL_SUPPLY
from ..deploy.firmware.boards import Board
from ..deploy.firmware.build import build_firmware
from ..deploy.firmware.build_record import RECORD_FILE, BuildRecord, current_build, last_build, plan_for
from ..deploy.flashing.attached import serial_ports
from ..deploy.flashing.keeping import Keeper
from ..deploy.flashing.writing import FlashResult, WrongFirmwareError, flash_firmware
from ..deploy.link.client import CONNECT_SECONDS, LONGEST_NAME, REPLY_SECONDS, Device, Nameplate, connect
from ..deploy.link.port import Line, Parity
from ..deploy.link.protocol import Capability
from .emulators import Emulator, emulate
from .result import DeviceRecord, ImageRecord, flat_settings

_RETRY_SECONDS = 0.25
_PROBE_SECONDS = 3.0
"""For a board to say what it holds, though opening its port may have reset it."""


class FlashMethod(Record):
    """The options of `rigwatch flash` that have these names, and one of a rig file's own."""

    tool: str | None = None
    probe: str | None = None
    gdb: str | None = None
    command: str | None = None
    drive: Path | None = None
    no_sensors: bool = False
    """The user's word that an image without sensors may replace one that has them."""


class SimulatedMachine(Record):
    """The simulated actuator that an emulated board is wired to."""

    state: str = "healthy"
    oil_temperature: Annotated[float, Field(ge=-20, le=120)] = USUAL_OIL
    supply: Annotated[float, Field(ge=50, le=140)] = USUAL_SUPPLY
    """The pump's pressure, in bar."""

    @field_validator("state")
    @classmethod
    def _is_simulated(cls, state: str) -> str:
        if state not in STATES:
            raise ValueError(
                f'"{state}" is no state of the simulated actuator. {closest(state, set(STATES))}'
            )
        return state


@dataclass(frozen=True)
class Target:
    """With neither `port` nor `serial_number`, the board's image is emulated."""

    board: Board | None = None
    emulator: str | None = None
    port: str | None = None
    serial_number: str | None = None
    baud: int | None = None
    flash: FlashMethod | None = None
    hardware: bool = False
    """The user's word that a network port leads to a real board."""
    name: str | None = None
    timeout: float | None = None
    parity: Parity = "none"
    dtr: bool | None = None
    rts: bool | None = None
    modbus_port: str | None = None
    """Where the second UART is reached."""
    home: Path | None = None
    """Where an emulated device of a rig file keeps its image and its storage between commands."""
    machine: SimulatedMachine | None = None
    modbus_address: int | None = None
    modbus_bus: str | None = None
    """Devices on buses of different names may have the same address."""

    @property
    def is_emulated(self) -> bool:
        return self.port is None and self.serial_number is None

    @property
    def nameplate(self) -> Nameplate:
        return Nameplate(self.name, self.modbus_address)

    @property
    def baud_rate(self) -> int:
        return self.baud or (self.board.baud if self.board else DEFAULT_BAUD)

    @property
    def line(self) -> Line:
        return Line(dtr=self.dtr, rts=self.rts, parity=self.parity, emulated=self.is_emulated)

    def connect(self, url: str, log: TextIO | None) -> contextlib.AbstractContextManager[Device]:
        """The device at `url`, with this target's settings. `log` gets every byte."""
        timeout = self.timeout or REPLY_SECONDS
        return connect(url, self.baud_rate, log, timeout=timeout, connect_timeout=2 * timeout, line=self.line)


def at_its_baud(target: Target, layout: Layout) -> Target:
    """Unless it has a rate, with that of its board's image, which Modbus on a shared UART can lower."""
    build = target.board and last_build(layout.firmware_dir(target.board.name))
    return replace(target, baud=target.baud or build.baud) if build else target


def ensure_image(
    target: Target, layout: Layout, monitors: Sequence[Monitor], snapshot: Snapshot
) -> BuildRecord | None:
    """The image to emulate or flash. A stale one is refused, as only the user knows its build options.

    A missing one is built without sensors, unless the study of `snapshot` asks for more: that takes `build`.
    """
    if target.board is None or not (target.is_emulated or target.flash):
        return None
    folder = layout.firmware_dir(target.board.name)
    if not (folder / RECORD_FILE).exists():
        plan = snapshot.present_device()
        if not ((own := plan_for(target.board, plan)).wiring or own.modbus):
            build_firmware(monitors, target.board, folder, unfamiliar=plan.unfamiliar)
    build = current_build(folder, target.board, monitors)
    if target.flash:
        rehearse_flash(target, folder, build)
    return build


def known_beforehand(target: Target) -> DeviceRecord:
    return DeviceRecord(
        name=target.name,
        board=target.board.name if target.board else None,
        port=target.port,
        kind="emulated" if target.is_emulated else "unknown",
    )


def image_of(build: BuildRecord) -> ImageRecord:
    """The hash, the sizes and the options of what `build` made."""
    sizes = build.memory.model_dump(include={"flash", "ram", "stack"}) if build.memory else {}
    options = {"sensors": "a wiring file" if build.wiring else "own C" if build.sensors else "none"}
    options |= flat_settings("wiring", build.wiring) | flat_settings("modbus", build.modbus)
    return ImageRecord(sha256=build.sha256, id=build.image_id, options=options, **sizes)


@contextlib.contextmanager
def powered(
    target: Target, layout: Layout, build: BuildRecord | None
) -> Iterator[tuple[str, Emulator | None]]:
    """The port of the device, started or flashed with `build` if there is one, and its emulator."""
    if target.is_emulated:
        assert target.board
        with emulate(target.board, layout.firmware_dir(target.board.name), target.emulator) as emulator:
            yield emulator.port, emulator
        return
    port = target.port or port_with_serial_number(target.serial_number or "")
    if build is not None:
        plate = target.nameplate if len(target.name or "") <= LONGEST_NAME else None
        try:
            flash_attached(target, layout.firmware_dir(build.board), build, Keeper(layout, plate))
        except WrongFirmwareError as error:  # the write is at fault; the image is still untested
            raise DeviceError(str(error)) from error
    yield port, None


def _refuse_to_blind(target: Target, build: BuildRecord, port: str) -> None:
    assert target.flash
    if build.sensors or target.flash.no_sensors:
        return
    try:
        with connect(port, target.baud_rate, connect_timeout=_PROBE_SECONDS, line=target.line) as device:
            watches = Capability.SENSORS in device.info.capabilities and device.info.detectors
    except DeviceError:  # a blank board
        return
    if watches:
        raise InputError(
            f"devices.{target.name}.flash: the device watches its sensors, and this image reads none. Build "
            f"it with {option('wiring')}, or set flash.no_sensors = true to write it even so."
        )


def rehearse_flash(target: Target, folder: Path, build: BuildRecord) -> FlashResult:
    """A dry run, so that a slip in one device's settings shows before any device is written."""
    try:
        return _flash(target, folder, build, Keeper(Layout(folder)), port=target.port or "PORT", dry_run=True)
    except InputError as error:
        raise InputError(f"devices.{target.name}.flash: {str(error).replace('--', '')}") from error


def flash_attached(
    target: Target,
    folder: Path,
    build: BuildRecord,
    keeper: Keeper,
    *,
    skip_current: bool = False,
    timeout: float = CONFIRM_SECONDS,
) -> FlashResult:
    """Write the image in `folder` to a device that is not emulated, in the way that its rig file says."""
    port = target.port or port_with_serial_number(target.serial_number or "")
    _refuse_to_blind(target, build, port)
    return _flash(target, folder, build, keeper, port=port, skip_current=skip_current, timeout=timeout)


def _flash(target: Target, folder: Path, build: BuildRecord, keeper: Keeper, **options: Any) -> FlashResult:
    assert target.board
    assert target.flash
    method = target.flash.model_dump(exclude={"no_sensors"})
    at_its_rate = build.model_copy(update={"baud": target.baud or build.baud})
    return flash_firmware(at_its_rate, target.board, folder, keeper, line=target.line, **method, **options)


def port_with_serial_number(number: str) -> str:
    """A board that has just been flashed or switched on is waited for, as a named port is."""
    deadline = time.monotonic() + CONNECT_SECONDS
    while True:
        attached = {port.name: port.serial_number for port in serial_ports() if port.serial_number}
        found = [name for name, own in attached.items() if own.casefold() == number.casefold()]
        if found or time.monotonic() >= deadline:
            break
        time.sleep(_RETRY_SECONDS)
    if len(found) > 1:
        raise DeviceError(f'serial_number: {" and ".join(found)} all have "{number}". Name one by its port.')
    if not found:
        others = ", ".join(f"{own} ({name})" for name, own in attached.items()) or "none"
        raise DeviceError(f'serial_number: no USB port has "{number}". Check the cable. Attached: {others}.')
    return found[0]


def is_usb(url: str) -> bool:
    """An emulator runs the same image as a board and answers alike, so only the port can tell them apart.

    A socket, a pseudo-terminal or a virtual COM port may lead to either.
    """
    if "://" in url:
        return False
    names = {url.casefold(), os.path.realpath(url).casefold()}
    return any(port.usb_id and port.name.casefold() in names for port in serial_ports())
