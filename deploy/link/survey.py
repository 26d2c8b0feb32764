"""SURVEY: a monitor's record of one cycle from its own sensors."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from ...core.arrays import Singles
from ...core.runtime import SensorFault
from .protocol import SENSOR_FAULTS, Kind
from .requests import Request

WORDS_PER_REPLY = 12
_HEAD = struct.Struct("<IHI")
_CHANNEL = struct.Struct("<IIfff")
_OUTCOME = struct.Struct("<?BH")


class Watch(NamedTuple):
    """What to note of one channel, in samples from the start of a cycle."""

    mark: int = 0
    """The sample from which to time it. Those before a trigger reach the features in one burst."""
    idle_start: int = 0
    idle_stop: int = 0


class ChannelSeen(NamedTuple):
    """One channel in one cycle."""

    length: int
    micros: int
    """From the marked sample to the last, by the device's clock."""
    idle_sum: float
    """In the recordings' units, before any trim."""
    least: float
    greatest: float
    """Within the slice, calibrated and trimmed."""


@dataclass(frozen=True, eq=False)
class DetectorSeen:
    """What one detector made of one cycle."""

    alarm: bool
    sensor_faults: tuple[SensorFault, ...]
    suspect: int
    features: Singles
    row: Singles
    """Those, and after them its flag's further ones where the record holds these."""


class Page(NamedTuple):
    """One reply."""

    micros: int
    """The device's clock."""
    losses: int
    """How often its sensors have lost samples, modulo 65,536."""
    cycle: int
    """The number of the cycle that it holds; 0 for none."""
    words: bytes

    @classmethod
    def unpack(cls, payload: bytes) -> Self:
        """From a reply's `payload`."""
        micros, losses, cycle = _HEAD.unpack_from(payload)
        return cls(micros, losses, cycle, payload[_HEAD.size :])


@dataclass(frozen=True)
class Shape:
    """Of a device's record: its number of `channels`, and each detector's number of `features`."""

    channels: int
    features: tuple[int, ...]
    further: int = 0
    """How many more features the widest flag has than the widest detector, if the record holds them."""
    has_place: bool = False

    @property
    def row(self) -> int:
        """The features that it has room for, for each detector."""
        return max(self.features) + self.further

    def reads(self, ticket: int) -> list[Request]:
        """The requests for each page. Another `ticket` than the last releases the cycle that was held."""
        words = self.channels * _CHANNEL.size // 4 + len(self.features) * (1 + self.row) + self.has_place
        firsts = range(0, words, WORDS_PER_REPLY)
        return [Request(Kind.SURVEY, 0, struct.pack("<BH", ticket % 256, first)) for first in firsts]


@dataclass(frozen=True, eq=False)
class CycleSeen:
    """The whole record."""

    number: int
    channels: tuple[ChannelSeen, ...]
    detectors: tuple[DetectorSeen, ...]
    place: int
    """Its number with the cycles that the monitor left out, where the record holds that; else `number`."""

    @classmethod
    def unpack(cls, pages: Sequence[Page], shape: Shape) -> Self:
        """From the `pages` that answer the reads of this `shape`."""
        data = b"".join(page.words for page in pages)
        channels = (_CHANNEL.unpack_from(data, _CHANNEL.size * number) for number in range(shape.channels))
        number = pages[0].cycle
        place = int.from_bytes(data[-4:], "little") if shape.has_place else number
        return cls(number, tuple(map(ChannelSeen._make, channels)), tuple(_detectors(data, shape)), place)


def setups(watches: Sequence[Watch]) -> list[Request]:
    """The requests that begin a survey, with one of the `watches` for each channel."""
    return [
        Request(Kind.SURVEY, 0, struct.pack("<B3H", channel, *(min(sample, 0xFFFF) for sample in watch)))
        for channel, watch in enumerate(watches)
    ]


def _detectors(data: bytes, shape: Shape) -> Iterator[DetectorSeen]:
    start, size = shape.channels * _CHANNEL.size, 4 * (1 + max(shape.features))
    end = start + len(shape.features) * size
    for number, features in enumerate(shape.features):
        at = start + number * size
        alarm, faults, suspect = _OUTCOME.unpack_from(data, at)
        named = tuple(name for bit, name in enumerate(SENSOR_FAULTS) if faults >> bit & 1)
        further_at = end + number * 4 * shape.further
        row = data[at + _OUTCOME.size : at + size] + data[further_at : further_at + 4 * shape.further]
        yield DetectorSeen(
            alarm, named, suspect, np.frombuffer(row, "<f4", features), np.frombuffer(row, "<f4")
        )
