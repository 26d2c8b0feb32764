"""Puts a program's standard input and output on a loopback socket, as if they were a serial line.

    python relay.py PROGRAM [ARGUMENT ...]

Prints the TCP port. A line on standard input restarts the program, like a power cycle that leaves the
cable plugged in. The end of standard input ends both, so neither outlives whoever started the relay.
Run as a script, with threads and the standard library only: it starts at once, and on Windows too.
"""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable
from subprocess import PIPE

CHUNK = 4096
RESET_STATUS = 75
"""A program that exits with this status is started again: that is how it resets."""


class Relay:
    def __init__(self, command: list[str]) -> None:
        self._command = command
        self._power = threading.RLock()
        self._client: socket.socket | None = None
        self._program: subprocess.Popen[bytes] | None = None

    def restart(self) -> None:
        with self._power:
            self.stop()
            program = subprocess.Popen(self._command, stdin=PIPE, stdout=PIPE, bufsize=0)
            self._program = program
            _in_background(lambda: self._forward_output(program))

    def stop(self) -> None:
        with self._power:
            program, self._program = self._program, None
            if program:
                program.kill()
                program.wait()

    def serve(self, listener: socket.socket) -> None:
        """One client at a time; the next waits its turn."""
        while True:
            client, _ = listener.accept()
            with client, contextlib.suppress(OSError):
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self._client = client
                while received := client.recv(CHUNK):
                    self._forward_input(received)
            self._client = None

    def _forward_input(self, received: bytes) -> None:
        if (program := self._program) and program.stdin:
            with contextlib.suppress(OSError):  # a board that is restarting hears nothing
                program.stdin.write(received)

    def _forward_output(self, program: subprocess.Popen[bytes]) -> None:
        while program.stdout and (sent := program.stdout.read(CHUNK)):
            if client := self._client:
                with contextlib.suppress(OSError):
                    client.sendall(sent)
        status = program.wait()
        with self._power:
            if program is not self._program:
                return
            if status != RESET_STATUS:
                os._exit(1)  # to the client, the cable is pulled
            self.restart()


def _in_background(work: Callable[[], None]) -> None:
    threading.Thread(target=work, daemon=True).start()


def main(command: list[str]) -> None:
    relay = Relay(command)
    listener = socket.create_server(("127.0.0.1", 0))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        relay.restart()
        _in_background(lambda: relay.serve(listener))
        print(listener.getsockname()[1], flush=True)
        for _ in sys.stdin:
            relay.restart()
            print("restarted", flush=True)
    except KeyboardInterrupt:
        pass
    except OSError as error:
        sys.exit(f"{command[0]}: {error.strerror}")
    finally:
        relay.stop()


if __name__ == "__main__":
    main(sys.argv[1:])
