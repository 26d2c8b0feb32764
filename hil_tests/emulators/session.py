"""The life of an emulator's process."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ...core.errors import DeviceError
from ...core.workspace.files import AnyPath
from ...deploy.firmware.boards import Board, find_board
from ...deploy.firmware.tools import indented
from .programs import HERE, device_program


class Emulator:
    """A running device. `port` is its pyserial URL, and stays the same across resets.

    `bus_port` is that of its second UART, or None if it has only one.
    """

    def __init__(self, name: str, relay: subprocess.Popen[str], log: Path) -> None:
        self.name = name
        self._relay = relay
        self._log = log
        self.port, *others = (f"socket://127.0.0.1:{number}" for number in self._answer().split())
        self.bus_port = others[0] if others else None

    def reset(self) -> None:
        """Switch the device off and on. An open connection stays open."""
        assert self._relay.stdin
        with contextlib.suppress(OSError):  # if it has stopped, the missing answer says so
            print(file=self._relay.stdin, flush=True)
        self._answer()

    def messages(self) -> str:
        """What the emulator has written to standard error."""
        return self._log.read_text(encoding="utf-8", errors="replace")

    def wait(self) -> None:
        """Block for as long as the device runs, then raise `DeviceError` with its last words."""
        while self.is_running(seconds=0.5):  # in steps, as Windows cannot interrupt an endless wait
            pass
        raise self.failure()

    def is_running(self, seconds: float = 0) -> bool:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._relay.wait(seconds)
        return self._relay.returncode is None

    def failure(self) -> DeviceError:
        last_words = indented(self.messages().splitlines()[-6:])
        return DeviceError(
            f"The emulator ({self.name}) stopped. Build the image again, or try another.{last_words}"
        )

    def _answer(self) -> str:
        assert self._relay.stdout
        if not (line := self._relay.stdout.readline()):
            raise self.failure()
        return line.strip()


@contextlib.contextmanager
def emulate(board: Board | AnyPath, firmware_dir: Path, emulator: str | None = None) -> Iterator[Emulator]:
    """Run the image in `firmware_dir`. The process ends with the block, or with this process."""
    board = find_board(board)
    with tempfile.TemporaryDirectory(prefix="rigwatch-", ignore_cleanup_errors=True) as scratch:
        # A copy, so that a reset restarts the same image even if the workspace has been built again since.
        folder = Path(shutil.copytree(firmware_dir, Path(scratch, "firmware")))
        name, command = device_program(board, folder, emulator)
        with serve(name, command, folder) as running:
            yield running


@contextlib.contextmanager
def serve(name: str, command: list[str], folder: Path) -> Iterator[Emulator]:
    """Run a program that has a device's serial lines, in one of the ways that relay.py knows."""
    log = folder / "emulator.log"
    with log.open("ab") as errors:
        relay = subprocess.Popen(
            [sys.executable, "-I", "-S", str(HERE / "relay.py"), *command],
            cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, encoding="utf-8",
            env=os.environ | {"TMPDIR": str(folder)},  # what a killed emulator leaves goes with the folder
            start_new_session=True,  # Ctrl-C is for the command, which then ends the emulator
        )  # fmt: skip
    try:
        running = Emulator(name, relay, log)
        try:
            yield running
        except DeviceError as error:
            if running.is_running(seconds=0.2):
                raise
            raise running.failure() from error
    finally:
        relay.communicate()  # closes its standard input, which ends it
