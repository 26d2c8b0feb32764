"""A Modbus RTU master on an open port, for tests of a device. pymodbus makes and reads the frames."""

import time
from collections.abc import Sequence

from pymodbus import ExcCodes, FramerType, ModbusException, ModbusPdu
from pymodbus.client import ModbusFrameGenerator
from pymodbus.pdu import PDUexception

from ..link.port import Port
from .settings import ModbusSettings

_ATTEMPT_SECONDS = 1.0


class NoAnswerError(Exception):
    """No intact reply came, however often the request was sent."""


class ExceptionReplyError(Exception):
    """The device answered with an exception."""


class Master:
    """Requests over a port that another protocol may share.

    Args:
        port: The open port.
        settings: The device's, whose address every request goes to.
        timeout: Seconds after which a request is no longer repeated.
    """

    def __init__(self, port: Port, settings: ModbusSettings, timeout: float) -> None:
        self._port, self._settings, self._timeout = port, settings, timeout
        self._frames = ModbusFrameGenerator(FramerType.RTU)

    def read_input_registers(self, first: int, count: int) -> Sequence[int]:
        request, _ = self._frames.read_input_registers(first, count=count, device_id=self._settings.address)
        return self._accepted(request).registers

    def read_discrete_inputs(self, first: int, count: int) -> Sequence[bool]:
        request, _ = self._frames.read_discrete_inputs(first, count=count, device_id=self._settings.address)
        return self._accepted(request).bits

    def write_coil(self, address: int, value: bool) -> None:
        request, _ = self._frames.write_coil(address, value, device_id=self._settings.address)
        self._accepted(request)

    def is_read_only(self) -> bool:
        """Whether a write to a register is refused as an illegal function."""
        request, _ = self._frames.write_register(0, 0, device_id=self._settings.address)
        reply = self._ask(request)
        return isinstance(reply, PDUexception) and reply.exception_code == ExcCodes.ILLEGAL_FUNCTION

    def _accepted(self, request: bytes) -> ModbusPdu:
        reply = self._ask(request)
        if isinstance(reply, PDUexception):
            raise ExceptionReplyError(
                f"Function {reply.function_code & 0x7F} gets exception {reply.exception_code}."
            )
        return reply

    def _ask(self, request: bytes) -> ModbusPdu:
        deadline = time.monotonic() + self._timeout
        while True:
            self._await_silence(deadline)
            self._port.write(request)
            if (reply := self._reply(self._frames.parse_request(request))) is not None:
                self._await_silence(deadline)
                return reply
            if time.monotonic() >= deadline:
                raise NoAnswerError(f"{self._port.url}: no reply within {self._timeout:.3g} s")

    def _await_silence(self, deadline: float) -> None:
        heard = time.monotonic()
        while time.monotonic() - heard < 2e-6 * self._settings.silence:
            if self._port.read() and time.monotonic() < deadline:
                heard = time.monotonic()

    def _reply(self, request: ModbusPdu) -> ModbusPdu | None:
        # The longest reply is 256 characters of 11 bits.
        seconds = _ATTEMPT_SECONDS + 1e-6 * self._settings.silence + 256 * 11 / self._settings.baud
        received, until = b"", time.monotonic() + seconds
        while time.monotonic() < until:
            received += self._port.read()
            try:
                reply = self._frames.parse_response(received)
            except ValueError:  # no whole frame yet
                continue
            except ModbusException:
                return None
            if (reply.dev_id, reply.function_code & 0x7F) == (request.dev_id, request.function_code):
                return reply
        return None
