"""The serial ports and USB drives of this computer, and which of them are a board's."""

import glob
import os
import string
import sys
import time
from pathlib import Path

from serial.tools import list_ports

from ...core.errors import InputError
from ...core.spelling import option
from ...core.workspace.records import Record
from ..firmware.boards import Board, Drive, board_names, find_board

_FAILURE_FILE = "FAIL.TXT"
_LOOK_SECONDS = 0.1
_MOUNTS = ("media/*", "media/*/*", "run/media/*/*", "mnt/*", "Volumes/*")


class SerialPort(Record):
    name: str
    description: str
    usb_id: str | None
    serial_number: str | None


def serial_ports() -> list[SerialPort]:
    return [
        SerialPort(
            name=port.device,
            description="" if port.description == "n/a" else port.description,
            usb_id=None if port.vid is None else f"{port.vid:04x}:{port.pid:04x}",
            serial_number=port.serial_number,
        )
        for port in sorted(list_ports.comports())
    ]


def boards_on(port: SerialPort) -> list[Board]:
    """Those of rigwatch's boards that the port's USB id and serial number stand for."""
    return [
        board
        for board in map(find_board, board_names())
        if port.usb_id in board.usb_ids and (not board.usb_serials or _has_serial_of(board, port))
    ]


def serial_number_on(port: str, board: Board) -> str | None:
    """That of the board itself. An adapter's would stay the same when the board behind it is changed."""
    own = (one for one in serial_ports() if os.path.realpath(one.name) == os.path.realpath(port))
    return next((one.serial_number for one in own if one.usb_id in board.usb_ids), None)


def find_attached(board: Board, port: str | None, probe: str | None) -> tuple[str | None, str | None]:
    """The port to confirm on and the probe to write through, each as given or else as USB shows them.

    A board with a probe built in gives both the same serial number. That number also tells a micro:bit v1
    from a v2, which have one USB id, and neither of which can run the other's image.
    """
    alike = [
        one
        for one in serial_ports()
        if one.usb_id in board.usb_ids and (probe or "").casefold() in (one.serial_number or "").casefold()
    ]
    meant = [one for one in alike if port is None or os.path.realpath(one.name) == os.path.realpath(port)]
    others = {one.name: other for one in alike if (other := _other_board_on(one, board))}
    own = [one for one in meant if one.name not in others]
    if meant and not own:
        found = others[meant[0].name].name
        raise InputError(
            f"{meant[0].name}: its serial number is that of a {found}, which cannot run an image for "
            f"{board.name}. Build and flash with {option('board')} {found}."
        )
    if len(own) > 1:
        names = " and ".join(one.name for one in own)
        raise InputError(f"{option('port')}: {names} could each be the {board.name}. Name one.")
    if not own:
        return port, probe
    return port or own[0].name, probe or (own[0].serial_number if others else None)


def _other_board_on(port: SerialPort, board: Board) -> Board | None:
    if not board.usb_serials or _has_serial_of(board, port):
        return None
    return next((other for other in boards_on(port) if other.usb_serials), None)


def _has_serial_of(board: Board, port: SerialPort) -> bool:
    return (port.serial_number or "").startswith(board.usb_serials)


def mounted_drives() -> list[Path]:
    """The places where desktops put a USB drive."""
    if sys.platform == "win32":
        return [Path(f"{letter}:/") for letter in string.ascii_uppercase[3:]]
    return [Path(path) for pattern in _MOUNTS for path in sorted(glob.glob(f"/{pattern}"))]  # noqa: PTH207


def drives_of(board: Board) -> list[Path]:
    """Every mounted drive that is such a board's."""
    settings = board.flashers.drive
    return [path for path in mounted_drives() if _is_its(path, settings)] if settings else []


def drive_of(board: Board, named: Path | None) -> Path | None:
    """The board's drive, if it is there. One that is `named` must be the board's too."""
    assert board.flashers.drive
    settings = board.flashers.drive
    if named is not None and not _is_its(named, settings):
        raise InputError(
            f"{option('drive')}: {named} is not the drive of a {board.name}, whose {settings.info} says "
            f'"{settings.says[0]}" or the like. Check the path and {option("board")}.'
        )
    found = [named] if named else drives_of(board)
    if len(found) > 1:
        raise InputError(
            f"{option('drive')}: {' and '.join(map(str, found))} could each be the {board.name}. Name one."
        )
    return found[0] if found else None


def copy_to(drive: Path, image: Path) -> None:
    """Returns once the board has all of it, and not when the computer has merely cached it."""
    content, sent = image.read_bytes(), False
    try:
        with (drive / image.name).open("wb") as copy:
            copy.write(content)
            copy.flush()
            sent = True
            os.fsync(copy.fileno())
    except OSError:
        if not sent or os.path.ismount(drive):  # a board restarts, and takes its drive away, at the last byte
            raise


def failure_on(drive: Path) -> str | None:
    """What the probe behind this `drive` says of the last file that it was given, if it refused that."""
    try:
        return " ".join((drive / _FAILURE_FILE).read_text(encoding="latin-1").split()) or _FAILURE_FILE
    except OSError:
        return None


def await_outcome(drive: Path, settings: Drive, earlier: str | None, seconds: float) -> str | None:
    """The probe's refusal of the file just copied. `earlier` is what `failure_on` gave before the copy.

    DAPLink takes its drive away half a second after a transfer. It comes back 2.5 s later without the file,
    and with FAIL.TXT only if that transfer failed. Until then an earlier failure's file is still there.
    """
    deadline = time.monotonic() + seconds
    while True:
        is_back = not os.path.exists(drive / settings.file) and _is_its(drive, settings)  # noqa: PTH110
        if (failure := failure_on(drive)) and (is_back or failure != earlier):
            return failure
        if is_back or time.monotonic() >= deadline:
            return None
        time.sleep(_LOOK_SECONDS)


def _is_its(path: Path, settings: Drive) -> bool:
    try:
        text = (path / settings.info).read_text(encoding="latin-1")
    except OSError:
        return False
    return any(words in text for words in settings.says)
