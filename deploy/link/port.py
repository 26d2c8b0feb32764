"""A pyserial port or URL, with bounded waits, one kind of error, and a log of every byte."""

import contextlib
import errno
import socket
import sys
import threading
import time
from dataclasses import dataclass
from typing import Literal, TextIO, get_args

import serial
from serial.urlhandler import protocol_socket

from ...core.errors import DeviceError, InputError
from ...core.spelling import option, step

if sys.platform == "win32":
    PORT_ERRORS: tuple[type[Exception], ...] = (OSError, TypeError)
else:
    import termios

    # Unplugging raises SerialException (an OSError) from a read, termios.error from a change of
    # settings, and TypeError where pyserial has already dropped the descriptor.
    PORT_ERRORS = (OSError, TypeError, termios.error)

READ_SECONDS = 0.02
WRITE_SECONDS = 5.0
_RETRY_SECONDS = 0.1
_EMULATORS_URL = "socket://127.0.0.1:"
_ON_EMULATOR = "Check that the emulator, or whatever serves this port, is running."

Parity = Literal["none", "even", "odd"]


class BusyPortError(DeviceError):
    """Another program has the port."""


@dataclass(frozen=True)
class Line:
    """What there is to say of a serial line beside its port and speed."""

    dtr: bool | None = None
    rts: bool | None = None
    """Whether to assert the modem lines, which keep some boards in reset. None leaves them asserted."""
    parity: Parity = "none"
    stop_bits: int = 1
    emulated: bool = False
    """An emulator has no cable, power or baud rate that a message could blame."""


PLAIN_LINE = Line()


def parity_named(name: str, argument: str) -> Parity:
    """The parity that the user gave by `name` for this `argument`."""
    known: dict[str, Parity] = {parity: parity for parity in get_args(Parity)}
    if name not in known:
        raise InputError(f'{option(argument)}: "{name}" is not a parity. Give even, odd or none.')
    return known[name]


class Port:
    def __init__(
        self, url: str, baud: int, log: TextIO | None, deadline: float, line: Line = PLAIN_LINE
    ) -> None:
        """Open `url`, waiting until `deadline` (monotonic) for it to appear, as after flashing."""
        self.url, self.baud, self.line = url, baud, line
        self.has_cable = _has_cable(url, line)
        self._log = log
        self._serial = _open(url, baud, deadline, line)
        self._opened = time.monotonic()
        self._is_socket = isinstance(self._serial, protocol_socket.Serial)
        if self._is_socket:
            _send_at_once(self._serial.fileno())
        self.note(f"opened {url} at {baud} baud")

    def write(self, data: bytes) -> None:
        self._record(">", data.hex())
        try:
            self._serial.write(data)
        except PORT_ERRORS as error:
            raise self._lost(error) from error

    def read(self) -> bytes:
        """Whatever has arrived, after waiting a moment for the first byte."""
        try:
            data = self._serial.read(1)
            if data:
                data += self._read_waiting()
        except PORT_ERRORS as error:
            raise self._robbed(error) or self._lost(error) from error
        if data:
            self._record("<", data.hex())
        return data

    def _read_waiting(self) -> bytes:
        if not self._is_socket:
            return self._serial.read(self._serial.in_waiting)
        # A socket's `in_waiting` is never above 1. Other ports would renegotiate on a change of timeout.
        self._serial.timeout = 0
        try:
            return self._serial.read(1 << 16)
        finally:
            self._serial.timeout = READ_SECONDS

    def silence(self, garbled: bool) -> str:
        """What to do about a device that does not answer, or only with `garbled` frames."""
        if garbled:
            cable = " and the cable, and that no other program reads the port" if self.has_cable else ""
            return f"only damaged frames came. Check the baud rate ({self.baud}){cable}"
        if self.line.emulated:
            return (
                "the emulated firmware hangs, or this computer is too busy. "
                "Look for an endless loop in your own code, or allow a longer timeout"
            )
        if not self.has_cable:
            return "check the power, or that the emulator runs this firmware and serves no other program"
        lines = {"no_rts": self.line.rts, "no_dtr": self.line.dtr}
        asserted = " or ".join(option(name) for name, level in lines.items() if level is not False)
        held = f". Some boards are held in reset unless you give {asserted}"
        return (
            f"check the power, the cable and the baud rate ({self.baud}), that the firmware is flashed, and "
            f"that no other program reads the port{held if asserted and not self._is_socket else ''}"
        )

    def note(self, text: str) -> None:
        self._record("#", text)

    def close(self) -> None:
        """pyserial rests for 0.3 s after it closes a socket, to spare a gateway. An emulator needs none."""
        if self.line.emulated:
            threading.Thread(target=self._close, daemon=True).start()
        else:
            self._close()

    def _close(self) -> None:
        with contextlib.suppress(*PORT_ERRORS):
            self._serial.close()

    def _record(self, mark: str, text: str) -> None:
        if self._log is not None:
            self._log.write(f"{time.monotonic() - self._opened:.6f} {mark} {text}\n")

    def _robbed(self, error: Exception) -> BusyPortError | None:
        """Bytes that were announced and are gone mean a pulled cable, unless the port still answers."""
        if "returned no data" not in str(error):
            return None
        try:
            _ = self._serial.in_waiting
        except PORT_ERRORS:
            return None
        self.note(f"robbed: {error!r}")
        return BusyPortError(
            f"{self.url}: another program reads this port too, and takes the device's replies. Close it; it "
            "may be a serial terminal, an IDE's monitor or ModemManager."
        )

    def _lost(self, error: Exception) -> DeviceError:
        self.note(f"lost: {error!r}")
        advice = "Check the cable and the power." if self.has_cable else _ON_EMULATOR
        return DeviceError(f"{self.url}: the connection was lost ({error}). {advice}")


def _has_cable(url: str, line: Line) -> bool:
    """An emulator that the user started is known only by the kind of its port."""
    return not (line.emulated or url.lower().startswith(_EMULATORS_URL))


def _open(url: str, baud: int, deadline: float, line: Line) -> serial.Serial:
    port = _unopened(url, baud)
    port.parity, port.stopbits = line.parity[0].upper(), line.stop_bits
    port.dtr, port.rts = line.dtr is not False, line.rts is not False  # pyserial applies them as it opens
    while True:
        try:
            port.open()
        except (ValueError, OverflowError) as error:
            raise InputError(f"{url}: cannot use it at {baud} baud ({error}). Check both.") from error
        except PORT_ERRORS as error:
            if refusal := _lasting_refusal(url, error):
                raise refusal from error
            if time.monotonic() >= deadline:
                cause = error.__context__ or error
                advice = f"Check the name and the cable; `{step('doctor')}` lists the ports."
                raise DeviceError(
                    f"{url}: cannot open it ({getattr(cause, 'strerror', None) or cause}). "
                    f"{advice if _has_cable(url, line) else _ON_EMULATOR}"
                ) from error
            time.sleep(_RETRY_SECONDS)
        else:
            return port


def _unopened(url: str, baud: int) -> serial.Serial:
    if baud <= 0:
        raise InputError(f"{url}: baud: {baud} is not a rate. Give the board's, such as 115200.")
    try:
        port = serial.serial_for_url(url, baud, timeout=READ_SECONDS, exclusive=True, do_not_open=True)
        if url.lower().startswith(("socket://", "rfc2217://")):
            port.from_url(url)  # type: ignore[attr-defined]
    except (ValueError, TypeError, KeyError, serial.SerialException) as error:
        raise InputError(
            f"{url}: not a serial port or a URL that pyserial knows. Give a name such as COM3 or "
            "/dev/ttyUSB0, or socket://HOST:PORT, or rfc2217://HOST:PORT."
        ) from error
    if not url.lower().startswith("rfc2217://"):  # which has a timeout of its own, and refuses this one
        port.write_timeout = WRITE_SECONDS
    return port


def _lasting_refusal(url: str, error: Exception) -> DeviceError | None:
    """Why waiting will not help, if it will not. Windows reports a busy port as a PermissionError."""
    code = getattr(error, "errno", None)
    if code in (errno.EBUSY, errno.EAGAIN) or (sys.platform == "win32" and "PermissionError" in str(error)):
        return BusyPortError(
            f"{url}: the port is busy. Close the program that has it open, such as a serial terminal."
        )
    if code == errno.EISDIR or "Could not configure port" in str(error):
        return DeviceError(f"{url}: not a serial port. `{step('doctor')}` lists the ports.")
    return None


def _send_at_once(descriptor: int) -> None:
    """Without TCP_NODELAY, short frames wait up to 40 ms for each other."""
    borrowed = socket.socket(fileno=descriptor)
    borrowed.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    borrowed.setblocking(False)
    borrowed.detach()
