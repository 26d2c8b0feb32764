"""Whether a Modbus master sees what the monitor itself reports, and can change nothing but the latch."""

import contextlib
import math
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np

from ...core.spelling import option
from ...core.text import count
from ...deploy.link.client import Device
from ...deploy.link.port import Line, Port
from ...deploy.link.protocol import Capability, Kind, Status
from ...deploy.link.requests import Request
from ...deploy.modbus.registers import ACKNOWLEDGE, INPUTS, DeviceReading, Traffic, places, register_count
from ...deploy.modbus.settings import ModbusSettings, unpack_clock
from .behaviour import DeviationError, UntestedError, sound_rows
from .remarks import rows_at_the_edge
from .subject import Subject

if TYPE_CHECKING:
    from ...deploy.modbus.master import Master

_OWN_TO_THE_BUS = {"uptime", "bus_frames", "bus_errors", "bus_exceptions"}
_LONGEST_WARMUP = 2000
_MOST_REGISTERS = 125
_MOST_STRETCH = 12
_TIMING_SECONDS = 0.2


def check_modbus(device: Device, number: int, subject: Subject, bus_url: str | None) -> str:
    """Take a detector through its states, and compare every register with its status in each.

    Args:
        device: A device that says that it speaks Modbus.
        number: The detector's number on it.
        subject: Its monitor.
        bus_url: The port of the device's second UART, if there is one at hand.
    """
    if find_spec("pymodbus") is None:
        raise UntestedError('Modbus is untested without pymodbus. Run: pip install "rigwatch[modbus]"')
    from ...deploy.modbus.master import ExceptionReplyError, Master, NoAnswerError

    settings = device.parse(ModbusSettings.unpack, device.ask(Request(Kind.BUS)))
    states: dict[str, bool] = {}
    alarms, raised = [0] * device.info.detectors, [False] * device.info.detectors
    with _bus(device, settings, bus_url) as port, _on_true_time(device) as speed:
        master = Master(port, settings, device.link.timeout)
        try:
            for when in _deeds(device, number, subject, master):
                statuses = _statuses(device)
                for each, status in enumerate(statuses):  # no deed can raise two faults
                    alarms[each] += status.state == "fault" and not raised[each]
                    raised[each] = status.state == "fault"
                reading = DeviceReading(statuses, alarms, device.info.ids, device.info.config_ids)
                try:
                    _compare(master, reading, when)
                except DeviationError:  # perhaps the timeout for missing cycles ran out meanwhile
                    _compare(master, replace(reading, statuses=_statuses(device)), when)
                states[statuses[number].state] = True
        except ExceptionReplyError as error:
            raise DeviationError(str(error)) from error
        except NoAnswerError as error:
            wiring = " Check the bus's wiring and the direction pin." if port.has_cable else ""
            raise DeviationError(f"{error} from {settings.describe()}.{wiring}") from error
    registers = count(register_count(device.info.detectors, reading.has_remarks), "register")
    timing = (
        f" Its timing was relaxed, as the emulator's clock runs {speed:.0f} times too fast." if speed else ""
    )
    return (
        f"{registers} and {len(INPUTS)} inputs agree with the monitor in the states {', '.join(states)}; the "
        f"coil acknowledges, and a write to a register is refused ({settings.describe()}).{timing}"
    )


@contextlib.contextmanager
def _bus(device: Device, settings: ModbusSettings, url: str | None) -> Iterator[Port]:
    if settings.shared:
        yield device.link.port
        return
    if url is None:
        raise UntestedError(
            f"Modbus is untested, as it is on the second UART. Give that port with {option('modbus_port')}."
        )
    line = Line(parity=settings.parity, stop_bits=settings.stop_bits, emulated=device.link.port.line.emulated)
    with contextlib.closing(
        Port(url, settings.baud, None, time.monotonic() + device.link.timeout, line)
    ) as port:
        yield port


@contextlib.contextmanager
def _on_true_time(device: Device) -> Iterator[float | None]:
    """QEMU's clocks can run so fast that every frame seems full of pauses. Gives their speed, if they do."""
    speed = 1 if device.link.port.has_cable else _clock_speed(device)
    if speed < 2:
        yield None
        return
    stretch = min(math.ceil(math.log2(speed)) + 2, _MOST_STRETCH)  # the 2 allow for a busy computer
    device.ask(Request(Kind.BUS, 0, bytes([stretch])))
    try:
        yield speed
    finally:
        device.ask(Request(Kind.BUS))


def _clock_speed(device: Device) -> float:
    began = time.monotonic()
    first = device.parse(unpack_clock, device.ask(Request(Kind.BUS)))
    time.sleep(_TIMING_SECONDS)
    last = device.parse(unpack_clock, device.ask(Request(Kind.BUS)))
    return (last - first) % 2**32 / 1e6 / (time.monotonic() - began)


def _deeds(device: Device, number: int, subject: Subject, master: "Master") -> Iterator[str]:
    """Acts on the device, and says after each deed what it was."""
    monitor, rows = subject.monitor, sound_rows(subject)
    device.clear()
    yield "After clearing"
    for alarm, cycles in (
        (False, min(monitor.runtime.warmup, _LONGEST_WARMUP) + 1),
        (True, monitor.runtime.votes),
        (False, monitor.runtime.window),
    ):
        for _ in range(cycles if alarm in rows else 0):
            device.feed(rows[alarm], number)
        yield f"After {'faulty' if alarm else 'healthy'} cycles"
    before = device.status(number)
    if not master.is_read_only():
        raise DeviationError("A write to a register is not refused as an illegal function.")
    master.write_coil(ACKNOWLEDGE.offset + number, False)
    if device.status(number).latched != before.latched:
        raise DeviationError("The latch was released, though nobody wrote 1 to a coil.")
    master.write_coil(ACKNOWLEDGE.offset + number, True)
    if device.status(number).latched:
        raise DeviationError("The acknowledge coil does not release the latch.")
    yield "After acknowledging"
    if monitor.unfamiliar and device.info.takes_all(number):
        for row in rows_at_the_edge(monitor.unfamiliar, subject)[:2]:
            device.feed(row, number)
            yield "After a cycle with the flag's features"
    if monitor.recipe is None:
        device.feed(np.full(len(monitor.features), np.nan), number)
    else:
        device.cycle([()] * device.info.channels)
    yield "After a cycle without readings"


def _statuses(device: Device) -> list[Status]:
    """As the bus should show them. Firmware that gives no image hash shows health even without sensors."""
    statuses = [device.status(number) for number in range(device.info.detectors)]
    is_blind = device.info.image_id and Capability.SENSORS not in device.info.capabilities
    return [status.without_sensors() if is_blind else status for status in statuses]


def _compare(master: "Master", reading: DeviceReading, when: str) -> None:
    detectors = len(reading.statuses)
    total = register_count(detectors, reading.has_remarks)
    found: list[int] = []
    for first in range(0, total, _MOST_REGISTERS):
        found += master.read_input_registers(first, min(_MOST_REGISTERS, total - first))
    bits = master.read_discrete_inputs(0, len(INPUTS))
    tables: dict[str, tuple[Sequence[int], Sequence[int]]] = {
        "input register": (found, reading.registers(Traffic())),
        "discrete input": (bits, reading.inputs()),
    }
    for place in places(detectors, reading.has_remarks):
        if place.table in tables and place.field.name not in _OWN_TO_THE_BUS:
            span = slice(place.address, place.address + place.field.size)
            read, expected = (
                " ".join(str(int(word)) for word in table[span]) for table in tables[place.table]
            )
            if read != expected:
                raise DeviationError(
                    f"{when}, {place.table} {place.address} ({place.field.name}) reads {read}, where the "
                    f"monitor has {expected}."
                )
