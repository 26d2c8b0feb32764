"""The device under test: an image in an emulator, or whatever answers on a port."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from ..core.errors import DeviceError
from ..core.files import digest
from ..core.layout import Layout
from ..core.monitor import Monitor
from ..deploy.boards import Board
from ..deploy.build import build_firmware
from ..deploy.build_record import RECORD_FILE, BuildRecord, current_build
from ..deploy.client import DEFAULT_BAUD
from .emulators import emulate
from .result import DeviceRecord, Image


@dataclass(frozen=True)
class Target:
    """With neither `port` nor `serial_number`, the board's image is emulated."""

    board: Board | None = None
    emulator: str | None = None
    port: str | None = None
    serial_number: str | None = None
    baud: int | None = None
    flash: str | None = None
    hardware: bool = False
    """The user's word that a network port leads to a real board."""
    name: str | None = None

    @property
    def is_emulated(self) -> bool:
        return self.port is None and self.serial_number is None

    @property
    def baud_rate(self) -> int:
        return self.baud or (self.board.baud if self.board else DEFAULT_BAUD)


def ensure_image(target: Target, layout: Layout, monitors: Sequence[Monitor]) -> BuildRecord | None:
    """The image to emulate or flash. A stale one is refused, as only the user knows its build options."""
    if target.board is None or not (target.is_emulated or target.flash):
        return None
    folder = layout.firmware_dir(target.board.name)
    if not (folder / RECORD_FILE).exists():
        build_firmware(monitors, target.board, folder)
    return current_build(folder, target.board, monitors)


def known_beforehand(target: Target, build: BuildRecord | None) -> DeviceRecord:
    return DeviceRecord(
        name=target.name,
        board=target.board.name if target.board else None,
        port=target.port,
        kind="emulated" if target.is_emulated else "unknown",
        image=None if build is None else _image(build),
    )


def _image(build: BuildRecord) -> Image:
    """The hash is that of the bytes in flash, or else of the one file or all the files that run."""
    only = next(iter(build.files.values())) if len(build.files) == 1 else None
    sizes = build.memory.model_dump(include={"flash", "ram", "stack"}) if build.memory else {}
    return Image(sha256=build.files.get("monitor.bin") or only or digest(build.files), **sizes)


@contextlib.contextmanager
def powered(target: Target, layout: Layout) -> Iterator[tuple[str, str | None]]:
    """The device's port, and the name of its emulator if this starts one."""
    if target.is_emulated:
        assert target.board
        with emulate(target.board, layout.firmware_dir(target.board.name), target.emulator) as emulator:
            yield emulator.port, emulator.name
    else:
        yield target.port or port_with_serial_number(target.serial_number or ""), None


def port_with_serial_number(number: str) -> str:
    from serial.tools.list_ports import comports

    attached = [port for port in comports() if port.serial_number]
    found = sorted(
        port.device for port in attached if (port.serial_number or "").casefold() == number.casefold()
    )
    if len(found) > 1:
        raise DeviceError(f'serial_number: {" and ".join(found)} all have "{number}". Name one by its port.')
    if not found:
        others = ", ".join(f"{port.serial_number} ({port.device})" for port in attached) or "none"
        raise DeviceError(f'serial_number: no USB port has "{number}". Check the cable. Attached: {others}.')
    return found[0]


def is_usb(url: str) -> bool:
    """An emulator runs the same image as a board and answers alike, so only the port can tell them apart.

    A socket, a pseudo-terminal or a virtual COM port may lead to either.
    """
    from serial.tools.list_ports import comports

    names = {url.casefold(), str(Path(url).resolve()).casefold()}
    return "://" not in url and any(
        port.vid is not None and port.device.casefold() in names for port in comports()
    )
