"""KEPT: the cycles that raised a detector's latest alarm."""

import struct
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ...core.arrays import Singles
from .client import Device
from .protocol import Kind
from .requests import Request

_ASKED = struct.Struct("<BI")
_SERIAL = struct.Struct("<I")
_ABOUT = struct.Struct("<IB?HfII")
_HEAD = struct.Struct("<III")
_ABOUT_RANK = 0xFF


class SupersededError(Exception):
    """The device raised a newer alarm, or restarted, while one was being read."""


class Raising(NamedTuple):
    """A detector's latest alarm."""

    serial: int
    """Counts its alarms since the reset; 0 if there has been none."""
    cycles: int
    by_own_normal: bool
    row: int
    """The features that are kept of a cycle, for each detector."""
    score: float
    """Of the cycle that raised it."""
    micros: int
    """The device's clock then."""
    tenths: int
    """Of a second, since then."""

    @classmethod
    def unpack(cls, payload: bytes) -> Self:
        return cls(*_ABOUT.unpack_from(payload))


@dataclass(frozen=True, eq=False)
class KeptCycle:
    number: int
    """Among the sensors' cycles since the reset."""
    is_sound: bool
    """No detector found a sensor fault in it. The one that it alarmed never did."""
    trims: Singles
    features: Singles
    """A row for each detector: its own, then as many of its flag's as there is room for."""
    records: bytes
    """Its samples, as in a stream; empty if they were not kept or are not whole."""


def latest_raising(device: Device, detector: int) -> Raising:
    return device.parse(Raising.unpack, device.ask(Request(Kind.KEPT, detector, _ASKED.pack(_ABOUT_RANK, 0))))


def read_cycle(device: Device, detector: int, raising: Raising, rank: int, samples: bool = True) -> KeptCycle:
    """Rank 0 raised the alarm, and the others came before it."""
    reboots = device.counters.reboots

    def read(start: int, size: int) -> bytes:
        data = b""
        while len(data) < size:
            reply = device.ask(Request(Kind.KEPT, detector, _ASKED.pack(rank, start + len(data))))
            (serial,) = device.parse(_SERIAL.unpack_from, reply)
            if (serial, device.counters.reboots) != (raising.serial, reboots) or len(reply) == _SERIAL.size:
                raise SupersededError
            data += reply[_SERIAL.size :]
        return data[:size]

    channels, detectors = device.info.channels, device.info.detectors
    head = read(0, _HEAD.size + 4 * (channels + detectors * raising.row))
    number, is_sound, size = _HEAD.unpack_from(head)
    floats = np.frombuffer(head, "<f4", offset=_HEAD.size).astype(np.float32)
    records = read(len(head), size) if samples else b""
    return KeptCycle(
        number, bool(is_sound), floats[:channels], floats[channels:].reshape(detectors, -1), records
    )
