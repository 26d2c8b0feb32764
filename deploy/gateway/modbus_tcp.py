"""The gateway's registers over Modbus TCP, served by pymodbus."""

import asyncio
import contextlib
import socket
import struct
import threading
import time
from collections.abc import Iterator
from dataclasses import replace

from pymodbus import DataType, ExcCodes, ModbusPdu, SimData, SimDevice
from pymodbus.pdu import PDUexception
from pymodbus.server import ModbusTcpServer

from ..modbus.registers import ACKNOWLEDGE, ACKNOWLEDGE_ALL, INPUTS, DeviceReading, Traffic, register_count
from ..runtime.tables import has_remarks
from .device import Gateway

MOST_MASTERS = 100
IDLE_SECONDS = 600.0
"""A PLC that loses power never closes its connection, so one that stays unused for so long is closed."""

_READ_COILS, _READ_INPUTS, _READ_HOLDING, _READ_REGISTERS, _WRITE_COIL, _WRITE_COILS = 1, 2, 3, 4, 5, 15
_ANY_UNIT = 0
_COIL_HELD_SECONDS = 10.0
_HEADER = struct.Struct(">HHHBB")
"""Transaction, protocol, length, unit and function."""
_LENGTHS = range(2, 259)


class _Tables:
    """The map as a pymodbus device, and the hooks that make it answer as `rw_modbus.c` does."""

    def __init__(self, gateway: Gateway, lock: threading.Lock) -> None:
        self._gateway, self._lock = gateway, lock
        self._traffic, self._started = Traffic(), time.monotonic()
        self._held_until: dict[int, float] = {}
        detectors = len(gateway.monitors)
        self._sizes = {
            **dict.fromkeys([_READ_COILS, _WRITE_COIL, _WRITE_COILS], ACKNOWLEDGE.offset + detectors),
            _READ_INPUTS: len(INPUTS),
            **dict.fromkeys(
                [_READ_HOLDING, _READ_REGISTERS], register_count(detectors, has_remarks(gateway.monitors))
            ),
        }
        """For each function that is served, how many addresses its table has."""

    def device(self) -> SimDevice:
        coils, inputs = (
            [SimData(0, values=[False] * self._sizes[function], datatype=DataType.BITS)]
            for function in (_READ_COILS, _READ_INPUTS)
        )
        registers = [SimData(0, count=self._sizes[_READ_REGISTERS], datatype=DataType.REGISTERS)]
        return SimDevice(_ANY_UNIT, (coils, inputs, registers, registers), action=self._access)

    async def _access(
        self,
        function: int,
        _start: int,
        address: int,
        _count: int,
        words: list[int],
        written: list[int] | list[bool] | None,
    ) -> None:
        """Act on what is `written`, or fill the table's `words` for a read. Bits lie 16 to a word."""
        with self._lock:
            if written is not None:
                coils = {address + at for at, bit in enumerate(written) if bit}
                for number in range(len(self._gateway.monitors)):
                    if coils & {ACKNOWLEDGE_ALL.offset, ACKNOWLEDGE.offset + number}:
                        self._gateway.acknowledge(number, time.monotonic() < self._held_until.get(number, 0))
                        self._held_until[number] = time.monotonic() + _COIL_HELD_SECONDS
            elif function == _READ_COILS:
                words[:] = [0] * len(words)
            elif function == _READ_INPUTS:
                words[0] = sum(bit << at for at, bit in enumerate(self._reading().inputs()))
            elif function in (_READ_HOLDING, _READ_REGISTERS):
                with_this_request = replace(self._traffic, frames=self._traffic.frames + 1)
                registers = self._reading().registers(with_this_request)
                words[: len(registers)] = registers

    def _reading(self) -> DeviceReading:
        monitors = self._gateway.monitors
        return DeviceReading(
            # All of a gateway's cycles come from a host, so that is no sign of a test.
            [replace(status, fed_by_host=False) for status in self._gateway.statuses()],
            alarms=self._gateway.alarms(),
            ids=[monitor.id for monitor in monitors],
            config_ids=[monitor.config_id for monitor in monitors],
            uptime=int(time.monotonic() - self._started),
        )

    def on_packet(self, sending: bool, data: bytes) -> bytes:
        """pymodbus drops a frame with a broken header, and tells nobody."""
        if not sending and len(data) >= _HEADER.size:
            _, protocol, length, _, _ = _HEADER.unpack_from(data)
            self._traffic.errors += protocol != 0 or length not in _LENGTHS
        return data

    def on_message(self, sending: bool, message: ModbusPdu) -> ModbusPdu:
        return self._reply(message) if sending else self._request(message)

    def _request(self, request: ModbusPdu) -> ModbusPdu:
        """pymodbus would serve every function, and a table of bits up to the end of its last word."""
        if isinstance(request, PDUexception):
            return request
        if request.function_code not in self._sizes:
            return request.respondExp(ExcCodes.ILLEGAL_FUNCTION)
        if request.address + request.count > self._sizes[request.function_code]:
            return request.respondExp(ExcCodes.ILLEGAL_ADDRESS)
        return request

    def _reply(self, reply: ModbusPdu) -> ModbusPdu:
        """pymodbus refuses a malformed request by itself, and calls a wrong length an illegal function."""
        self._traffic.frames += 1
        if isinstance(reply, PDUexception):
            self._traffic.exceptions += 1
            if reply.function_code & 0x7F not in self._sizes:
                reply.exception_code = ExcCodes.ILLEGAL_FUNCTION
            elif reply.exception_code == ExcCodes.ILLEGAL_FUNCTION:
                reply.exception_code = ExcCodes.ILLEGAL_VALUE
        return reply


async def _listen(tables: _Tables, host: str, port: int) -> ModbusTcpServer:
    server = ModbusTcpServer(
        tables.device(),
        address=(host, port),
        trace_packet=tables.on_packet,
        trace_pdu=tables.on_message,
        max_connections=MOST_MASTERS,
        max_silence=IDLE_SECONDS,
    )
    await server.serve_forever(background=True)
    return server


@contextlib.contextmanager
def serving_modbus(gateway: Gateway, lock: threading.Lock, host: str, port: int) -> Iterator[int]:
    """Answer masters in the background, and give the port's number.

    Args:
        gateway: What they read.
        lock: Held by whoever uses the gateway.
        host: The address to listen on.
        port: The port to listen on; 0 takes a free one.
    """
    # pymodbus says neither why it cannot listen nor which free port it took.
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.create_server((host, port), family=family) as trial:
        host, port = trial.getsockname()[:2]
    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        server = runner.run(_listen(_Tables(gateway, lock), host, port))
        loop = runner.get_loop()
        thread = threading.Thread(target=loop.run_forever, daemon=True)
        thread.start()
        try:
            yield port
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            runner.run(server.shutdown())
