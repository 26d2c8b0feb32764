"""The device under test: an image in an emulator, or whatever answers on a port."""

import contextlib
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TextIO

from ..core.defaults import DEFAULT_BAUD
from ..core.errors import DeviceError, InputError
from ..core.monitor import Monitor
from ..core.workspace.layout import Layout
from ..core.workspace.records import Record
from ..deploy.firmware.boards import Board
from ..deploy.firmware.build import build_firmware
from ..deploy.firmware.build_record import RECORD_FILE, BuildRecord, current_build
from ..deploy.flashing.attached import serial_ports
from ..deploy.flashing.writing import WrongFirmwareError, flash_firmware
from ..deploy.link.client import CONNECT_SECONDS, REPLY_SECONDS, Device, connect
from ..deploy.link.port import Line, Parity
from .emulators import Emulator, emulate
from .result import DeviceRecord, ImageRecord

_RETRY_SECONDS = 0.25


class FlashMethod(Record):
    """The options of `rigwatch flash` that have these names."""

    tool: str | None = None
    probe: str | None = None
    gdb: str | None = None
    command: str | None = None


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

    @property
    def is_emulated(self) -> bool:
        return self.port is None and self.serial_number is None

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


def ensure_image(target: Target, layout: Layout, monitors: Sequence[Monitor]) -> BuildRecord | None:
    """The image to emulate or flash. A stale one is refused, as only the user knows its build options."""
    if target.board is None or not (target.is_emulated or target.flash):
        return None
    folder = layout.firmware_dir(target.board.name)
    if not (folder / RECORD_FILE).exists():
        build_firmware(monitors, target.board, folder)
    build = current_build(folder, target.board, monitors)
    if target.flash:
        try:  # a slip in one device's settings shows before any device is written
            _flash(target, layout, build, target.port or "PORT", dry_run=True)
        except InputError as error:
            raise InputError(f"devices.{target.name}.flash: {str(error).replace('--', '')}") from error
    return build


def known_beforehand(target: Target) -> DeviceRecord:
    return DeviceRecord(
        name=target.name,
        board=target.board.name if target.board else None,
        port=target.port,
        kind="emulated" if target.is_emulated else "unknown",
    )


def image_of(build: BuildRecord) -> ImageRecord:
    """The hash and the sizes of what `build` made."""
    sizes = build.memory.model_dump(include={"flash", "ram", "stack"}) if build.memory else {}
    return ImageRecord(sha256=build.sha256, **sizes)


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
        try:
            _flash(target, layout, build, port)
        except WrongFirmwareError as error:  # the write is at fault; the image is still untested
            raise DeviceError(str(error)) from error
    yield port, None


def _flash(target: Target, layout: Layout, build: BuildRecord, port: str, dry_run: bool = False) -> None:
    assert target.board
    assert target.flash
    folder, method = layout.firmware_dir(target.board.name), target.flash.model_dump()
    at_its_rate = build.model_copy(update={"baud": target.baud_rate})
    flash_firmware(at_its_rate, target.board, folder, port=port, dry_run=dry_run, line=target.line, **method)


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
