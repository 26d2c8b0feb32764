"""The register map: the one source of the firmware's constants, the gateway's answers and the CSV."""

import struct
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ...core.monitor import Monitor
from ...core.runtime import State
from ...core.text import csv_text
from ..link.protocol import FAMILIARITIES, NO_FEATURE, SENSOR_FAULTS, STATES, Remarks, Status
from ..runtime.tables import has_remarks

MAP_VERSION = 1
CSV_FILE = "modbus.csv"

Type = Literal["bit", "uint16", "uint32", "float32", "hex32", "hex64"]
Value = int | float | bytes
_FORMATS: dict[Type, str] = {"uint16": ">H", "uint32": ">I", "float32": ">f", "hex32": "4s", "hex64": "8s"}
_BY_URGENCY: tuple[State, ...] = ("fault", "sensor_fault", "warming", "ok")


class RegisterField(NamedTuple):
    """One value, at `offset` registers or bits from the start of its block."""

    offset: int
    name: str
    type: Type
    meaning: str

    @property
    def size(self) -> int:
        """How many registers or bits it takes."""
        return 1 if self.type == "bit" else struct.calcsize(_FORMATS[self.type]) // 2


_STATE_CODES = ", ".join(f"{code} {name}" for code, name in enumerate(STATES))
_FAULT_CODES = ", ".join(f"{1 << bit} {name}" for bit, name in enumerate(SENSOR_FAULTS))

DEVICE_BLOCK, DETECTOR_BLOCK, REMARKS_BLOCK = 10, 20, 12
DEVICE = (
    RegisterField(0, "worst_state", "uint16", f"The most urgent state of any detector: {_STATE_CODES}"),
    RegisterField(1, "alarm", "uint16", "1 while the alarm output is raised"),
    RegisterField(
        2, "under_test", "uint16", "1 while the state comes from a test's cycles and not from the sensors"
    ),
    RegisterField(3, "detectors", "uint16", "How many detectors there are"),
    RegisterField(4, "uptime", "uint32", "Seconds since the last restart"),
    RegisterField(6, "bus_frames", "uint16", "Intact frames heard for any address; wraps"),
    RegisterField(7, "bus_errors", "uint16", "Damaged frames heard; wraps"),
    RegisterField(8, "bus_exceptions", "uint16", "Exception replies sent; wraps"),
    RegisterField(9, "map_version", "uint16", f"{MAP_VERSION} for this map"),
)
DETECTOR = (
    RegisterField(0, "state", "uint16", _STATE_CODES),
    RegisterField(1, "latched", "uint16", "1 while a fault waits to be acknowledged"),
    RegisterField(2, "last_alarm", "uint16", "1 if the last cycle's score reached the threshold"),
    RegisterField(3, "votes", "uint16", "Cycles in the window that reached the threshold"),
    RegisterField(4, "sensor_faults", "uint16", f"0 for none or the sum of: {_FAULT_CODES}"),
    RegisterField(
        5, "suspect", "uint16", "With a sensor fault: the channel or feature that failed; 65535 for none"
    ),
    RegisterField(6, "score_per_mille", "uint16", "The last cycle's score times 1000"),
    RegisterField(7, "familiarity", "uint16", "Of the last cycle: 0 not known, 1 familiar, 2 unfamiliar"),
    RegisterField(8, "score", "float32", "The last cycle's score from 0 to 1"),
    RegisterField(10, "cycles", "uint32", "Cycles decided"),
    RegisterField(12, "alarms", "uint32", "How often the vote has raised a fault"),
    RegisterField(14, "monitor_id", "hex64", "The monitor's id when read as hexadecimal"),
    RegisterField(18, "config_id", "hex32", "The id of its runtime settings when read as hexadecimal"),
)
_RANKS = ("most", "second most", "third most")
REMARKS = (
    RegisterField(0, "unfamiliar_cycles", "uint32", "Unfamiliar cycles since the last restart"),
    *(
        RegisterField(
            2 + rank,
            f"moved_{rank + 1}",
            "uint16",
            f"The feature that moved {words} when a distance last raised a fault; {NO_FEATURE} for none",
        )
        for rank, words in enumerate(_RANKS)
    ),
    RegisterField(5, "own_normal", "uint16", "1 if it goes by a normal that was learned on this machine"),
    *(
        RegisterField(
            6 + 2 * rank,
            f"deviations_{rank + 1}",
            "float32",
            f"The standard deviations by which moved_{rank + 1} lay above normal",
        )
        for rank in range(len(_RANKS))
    ),
)
"""A block for each detector after all the others, on a device with the `unfamiliar` flag or a distance."""
INPUTS = (
    RegisterField(0, "alarm", "bit", "The alarm output is raised"),
    RegisterField(1, "healthy", "bit", "Every detector is ok"),
    RegisterField(2, "fault", "bit", "A detector is in the state fault"),
    RegisterField(3, "sensor_fault", "bit", "A detector has a sensor fault"),
    RegisterField(4, "under_test", "bit", "The state comes from a test's cycles and not from the sensors"),
    RegisterField(5, "storage_failed", "bit", "The monitor could not store its state for a power cut"),
)
ACKNOWLEDGE_ALL = RegisterField(
    0, "acknowledge_all", "bit", "Write 1 to acknowledge every detector's fault; reads 0"
)
ACKNOWLEDGE = RegisterField(1, "acknowledge", "bit", "Write 1 to acknowledge this detector's fault; reads 0")
"""Detector 0's; each further detector has the next coil."""


@dataclass
class Traffic:
    """What a server has heard and said."""

    frames: int = 0
    errors: int = 0
    exceptions: int = 0


@dataclass(frozen=True)
class DeviceReading:
    """A device at one moment. All but `uptime` have an entry for each detector."""

    statuses: Sequence[Status]
    alarms: Sequence[int]
    ids: Sequence[str]
    config_ids: Sequence[str]
    uptime: int = 0

    @property
    def has_remarks(self) -> bool:
        return self.statuses[0].remarks is not None

    def inputs(self) -> list[bool]:
        """The discrete inputs, from address 0."""
        values = {
            "alarm": self.statuses[0].pin,
            "healthy": all(status.state == "ok" for status in self.statuses),
            "fault": any(status.state == "fault" for status in self.statuses),
            "sensor_fault": any(status.sensor_faults for status in self.statuses),
            "under_test": self.statuses[0].fed_by_host,
            "storage_failed": self.statuses[0].storage_failed,
        }
        return [values[field.name] for field in INPUTS]

    def registers(self, traffic: Traffic) -> list[int]:
        """All registers, from address 0, with the server's own `traffic`."""
        device = {
            "worst_state": STATES.index(min((one.state for one in self.statuses), key=_BY_URGENCY.index)),
            "alarm": self.statuses[0].pin,
            "under_test": self.statuses[0].fed_by_host,
            "detectors": len(self.statuses),
            "uptime": self.uptime,
            "bus_frames": traffic.frames & 0xFFFF,
            "bus_errors": traffic.errors & 0xFFFF,
            "bus_exceptions": traffic.exceptions & 0xFFFF,
            "map_version": MAP_VERSION,
        }
        words = _block(DEVICE, DEVICE_BLOCK, device)
        for number, status in enumerate(self.statuses):
            detector: dict[str, Value] = {
                "state": STATES.index(status.state),
                "latched": status.latched,
                "last_alarm": status.alarm,
                "votes": status.votes,
                "sensor_faults": sum(1 << SENSOR_FAULTS.index(fault) for fault in status.sensor_faults),
                "suspect": status.suspect,
                "score_per_mille": int(1000 * status.score + 0.5),
                "familiarity": FAMILIARITIES.index(status.remarks.unfamiliar if status.remarks else None),
                "score": status.score,
                "cycles": status.cycles,
                "alarms": self.alarms[number],
                "monitor_id": bytes.fromhex(self.ids[number]),
                "config_id": bytes.fromhex(self.config_ids[number]),
            }
            words += _block(DETECTOR, DETECTOR_BLOCK, detector)
        for status in self.statuses:
            if status.remarks:
                values = _by_name(status.remarks) | {"own_normal": status.own_normal}
                words += _block(REMARKS, REMARKS_BLOCK, values)
        return words


def _by_name(remarks: Remarks) -> dict[str, Value]:
    values: dict[str, Value] = {"unfamiliar_cycles": remarks.unfamiliar_cycles}
    for rank, (feature, deviations) in enumerate(remarks.ranks(), 1):
        values |= {f"moved_{rank}": feature, f"deviations_{rank}": deviations}
    return values


def _block(fields: Sequence[RegisterField], size: int, values: Mapping[str, Value]) -> list[int]:
    data = bytearray(2 * size)
    for field in fields:
        struct.pack_into(_FORMATS[field.type], data, 2 * field.offset, values[field.name])
    return list(struct.unpack(f">{size}H", data))


def register_count(detectors: int, remarks: bool = False) -> int:
    """How many registers a device with so many `detectors` has."""
    return DEVICE_BLOCK + (DETECTOR_BLOCK + REMARKS_BLOCK * remarks) * detectors


class Place(NamedTuple):
    """Where a field lies on a device. `detector` is None for what concerns the whole device."""

    table: Literal["input register", "discrete input", "coil"]
    address: int
    detector: int | None
    field: RegisterField

    @property
    def reference(self) -> str:
        """The address as PLC programs write it: the table's digit, and a number that counts from 1."""
        digit = {"coil": 0, "discrete input": 1, "input register": 3}[self.table]
        return f"{digit}{self.address + 1:04}"


def places(detectors: int, remarks: bool = False) -> Iterator[Place]:
    """Every field of a device with so many `detectors`, by table and address."""
    yield from (Place("input register", field.offset, None, field) for field in DEVICE)
    for number in range(detectors):
        start = register_count(number)
        yield from (Place("input register", start + field.offset, number, field) for field in DETECTOR)
    for number in range(detectors * remarks):
        start = register_count(detectors) + REMARKS_BLOCK * number
        yield from (Place("input register", start + field.offset, number, field) for field in REMARKS)
    yield from (Place("discrete input", field.offset, None, field) for field in INPUTS)
    yield Place("coil", ACKNOWLEDGE_ALL.offset, None, ACKNOWLEDGE_ALL)
    yield from (Place("coil", ACKNOWLEDGE.offset + one, one, ACKNOWLEDGE) for one in range(detectors))


def map_csv(monitors: Sequence[Monitor]) -> str:
    """The map of a device that holds these `monitors`, as a tag list for a PLC."""
    rows: list[Sequence[object]] = [
        ("name", "table", "address", "reference", "size", "type", "access", "detector", "fault", "meaning")
    ]
    for place in places(len(monitors), has_remarks(monitors)):
        field, number = place.field, place.detector
        name = field.name if number is None else f"detector{number}_{field.name}"
        name += "_bit" if place.table == "discrete input" else ""
        access = "read/write" if place.table == "coil" else "read"
        whose = ("", "") if number is None else (number, monitors[number].fault or "")
        where = place.table, place.address, place.reference, field.size
        meaning = field.meaning
        if field.name == "moved_1" and number is not None and monitors[number].distance:
            meaning += "".join(f"; {at} {feature}" for at, feature in enumerate(monitors[number].features))
        rows.append((name, *where, field.type, access, *whose, meaning))
    return csv_text(rows)
