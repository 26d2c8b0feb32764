"""The devices of a rig file as they stand between commands: real boards, or emulated ones that keep state."""

import contextlib
import logging
import sys
import threading
from collections.abc import Iterator
from pathlib import Path

from ..core.errors import DeviceError, InputError
from ..core.spelling import option, step
from ..core.text import listed
from ..deploy.firmware.build_record import BuildRecord, last_build
from .bench import Target, port_with_serial_number
from .chips.pin_script import SCRIPT_FILE
from .emulators.programs import PLAYS_PINS, device_program, emulator_names
from .emulators.session import serve
from .pins.machine import machine_script

STROKES = 40
"""Those that a machine repeats; and those that a recording has to spare, for cycles that the host misses."""
_holders: dict[Path, int] = {}
"""The thread that has reserved each device."""


@contextlib.contextmanager
def switched_on(target: Target, strokes: int | None = None, *, hurries: bool = True) -> Iterator[str]:
    """The port of the device. An emulated one runs for the block.

    For a recording, give the `strokes` that it takes. The machine then repeats none, and if it `hurries`, a
    capture firmware gets them as fast as it can be emulated.
    """
    if not target.is_emulated:
        yield target.port or port_with_serial_number(target.serial_number or "")
        return
    assert target.board
    assert target.home
    home = target.home.resolve()
    with reserved(target):
        if (image := last_build(home)) is None:
            raise DeviceError(
                f"{target.home}: the emulated board is blank. Run `{step('flash', rig='FILE')}`."
            )
        (home / SCRIPT_FILE).unlink(missing_ok=True)
        _wire_to_machine(target, home, image, strokes, hurries and bool(image.channels))
        with serve(*device_program(target.board, home, target.emulator), home) as running:
            yield running.port


@contextlib.contextmanager
def reserved(target: Target) -> Iterator[None]:
    """Keeps other commands from an emulated device, as an open port does from a board. It may be nested."""
    file = target.home and _beside(target.home, "lock")
    if file is None or _holders.get(file) == threading.get_ident():
        yield
        return
    with contextlib.ExitStack() as closing:
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            lock = closing.enter_context(file.open("ab"))
        except OSError as error:
            raise InputError(
                f"{file.parent}: cannot write there ({error.strerror}). Move the rig file."
            ) from error
        if not _takes_lock(lock.fileno()):
            raise DeviceError(
                f"{target.home}: another command is using this emulated board. Wait for it, or stop it."
            )
        _holders[file] = threading.get_ident()
        closing.callback(_holders.pop, file)
        yield


def _takes_lock(descriptor: int) -> bool:
    """The system frees it when the file is closed, or its process is killed."""
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def _beside(home: Path, kind: str) -> Path:
    """A file of the device that flashing leaves alone."""
    return home.resolve().with_name(f"{home.name}.{kind}")


def _wire_to_machine(
    target: Target, home: Path, image: BuildRecord, strokes: int | None, hurries: bool
) -> None:
    if target.machine is None:
        return
    assert target.board
    assert target.name
    where, offered = f"devices.{target.name}.machine", emulator_names(target.board)
    emulator = target.emulator or next(iter(offered), None)
    if emulator in offered and emulator not in PLAYS_PINS:
        able = [f'emulator = "{name}"' for name in offered if name in PLAYS_PINS]
        raise InputError(
            f"{where}: {emulator} cannot play signals on pins. Leave machine out, or take "
            f"{listed(able) if able else 'another board'}."
        )
    if image.wiring is None:
        problem = (
            f"{where}: the image reads no inputs, so the machine is not connected. Build it with "
            f"{option('wiring')}, and flash it again."
        )
        if strokes:
            raise InputError(problem)
        logging.getLogger(__name__).warning(problem)
        return
    records = bool(strokes) and emulator == "unicorn"
    script = machine_script(
        target.machine, target.name, target.board, image.wiring, Path(Path(image.wiring_file or "").name),
        (strokes or 0) + STROKES, _count_start(home), (strokes or 0) if records and hurries else 0,
    )  # fmt: skip
    script.once = 1 if records else None
    script.save(home)


def _count_start(home: Path) -> int:
    """A mark for each, so that a machine never repeats a run, and a rig as a whole is repeatable."""
    with _beside(home, "starts").open("ab") as marks:
        marks.write(b".")
        return marks.tell()
