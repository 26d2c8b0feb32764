"""The devices of a rig file as they stand between commands: real boards, or emulated ones that keep state."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from ..core.errors import DeviceError
from ..core.spelling import step
from ..deploy.firmware.build_record import last_build
from .bench import Target, port_with_serial_number
from .chips.pin_script import SCRIPT_FILE
from .emulators.programs import device_program
from .emulators.session import serve
from .pins.machine import machine_script

STROKES = 40
_STARTS_FILE = "starts.txt"


@contextlib.contextmanager
def switched_on(target: Target, strokes: int = STROKES) -> Iterator[str]:
    """The port of the device. An emulated one runs for the block, and its machine makes fresh `strokes`."""
    if not target.is_emulated:
        yield target.port or port_with_serial_number(target.serial_number or "")
        return
    assert target.board
    assert target.home
    assert target.name
    home = target.home.resolve()
    if (image := last_build(home)) is None:
        raise DeviceError(f"{target.home}: the emulated board is blank. Run `{step('flash', rig='FILE')}`.")
    (home / SCRIPT_FILE).unlink(missing_ok=True)
    if target.machine and image.wiring:
        file, seed = Path(image.wiring_file or ""), _count_start(home)
        machine_script(target.machine, target.name, target.board, image.wiring, file, strokes, seed).save(
            home
        )
    with serve(*device_program(target.board, home, target.emulator), home) as running:
        yield running.port


def _count_start(home: Path) -> int:
    """A mark for each, so that a machine never repeats a run, and a rig as a whole is repeatable."""
    with (home / _STARTS_FILE).open("ab") as marks:
        marks.write(b".")
        return marks.tell()
