"""Whole cycles out of a device's stream. A cycle that may lack a sample is never passed on."""

import logging
import math
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from typing import Literal

import numpy as np

from ...core.arrays import Singles
from ...data.values.limits import CYCLE_SAMPLES
from ..link.client import Device
from ..link.protocol import WORD, Capability, Frame, Kind, Mark
from ..link.requests import RefusedError, Request
from .channels import CaptureChannel

Flaw = Literal["overrun", "link", "type", "unfinished", "uneven", "sensor", "slow"]
REMEDIES: dict[Flaw, str] = {
    "overrun": "the device could not keep up, a sensor is broken, or a channel's number is wrong. Lower the "
    "rates, and check the wires and the sensor code",
    "link": "part of it was lost on the link. Check the cable",
    "type": "a sample was not a whole number of 16 bits. Declare the channel as NAME:RATE:f32",
    "unfinished": "it never ended. Check the calls of rw_cycle_end()",
    "uneven": "its channels' counts of samples do not fit the declared rates. Check the sensor code",
    "sensor": "the monitor found a sensor at fault, or lost samples. Watch it to see which",
    "slow": "the link was too slow for its samples. Raise the baud rate",
}
PING_SECONDS = 1.0
_MONITOR_PING_SECONDS = 0.25
"""It ends a stream after five seconds of silence by its own clock, which in an emulator may run fast."""
QUIET_SECONDS = 10.0
_NUMBER_BYTES = 4

_log = logging.getLogger(__name__)


class StreamedCycle(list[Singles]):
    """Its samples, by channel number."""

    session = 0
    number: int | None = None
    """Among a monitor's cycles since its reset."""


class Assembler:
    """Takes DATA frames, and collects in `complete` each cycle that is whole."""

    def __init__(self, channels: Sequence[CaptureChannel]) -> None:
        self.complete: deque[StreamedCycle] = deque()
        self.left_out: Counter[Flaw] = Counter()
        self.lost_frames = 0
        self._channels = channels
        self._encodings = [channel.encoding for channel in channels]
        self._open: list[bytearray] | None = None
        self._session = self._expected = 0
        self._number: int | None = None

    def take(self, frame: Frame) -> None:
        if frame.session != self._session:
            self._session, self._expected = frame.session, 0
            self._abandon("link")
        skipped = (frame.sequence - self._expected) & 0xFFFF
        if skipped == 0xFFFF:  # the last frame once more
            return
        if skipped:
            self.lost_frames += skipped
            self._abandon("link")
        self._expected = (frame.sequence + 1) & 0xFFFF
        self._read(frame.payload)

    def _read(self, records: bytes) -> None:
        at = 0
        while at < len(records):
            first, at = records[at], at + 1
            if first == Mark.NUMBERED:
                self._mark(Mark.START)
                self._number = int.from_bytes(records[at : (at := at + _NUMBER_BYTES)], "little")
                continue
            if first >= len(self._channels):
                self._mark(first)
                continue
            sample = records[at : (at := at + self._encodings[first].size)]
            if self._open is None:
                continue
            self._open[first] += sample
            if at > len(records):
                self._abandon("link")
            elif len(self._open[first]) > CYCLE_SAMPLES * len(sample):
                self._abandon("unfinished")

    def _mark(self, mark: int) -> None:
        if mark == Mark.START:
            self._abandon("unfinished")
            self._open = [bytearray() for _ in self._channels]
        elif mark == Mark.CANCEL:
            self._open = None
        elif mark != Mark.END:
            overrun: Flaw = "overrun" if self._number is None else "slow"  # a monitor's sensors say REJECTED
            flaws: dict[int, Flaw] = {Mark.UNFIT: "type", Mark.OVERRUN: overrun, Mark.REJECTED: "sensor"}
            self._abandon(flaws.get(mark, "link"))
        elif self._open is not None:
            cycle = StreamedCycle(
                np.frombuffer(data, encoding.dtype).astype(np.float32)
                for data, encoding in zip(self._open, self._encodings, strict=True)
            )
            cycle.session, cycle.number = self._session, self._number
            if cycle.number is None and not self._is_even(cycle):  # a monitor has checked the counts itself
                self._abandon("uneven")
            elif cycle.number is not None and not all(np.isfinite(values).all() for values in cycle):
                self._abandon("sensor")  # it lies outside the slice, but an empty cell would move the rest
            else:
                self.complete.append(cycle)
                self._open = None

    def whole(self, records: bytes) -> StreamedCycle | None:
        """From the `records` of the samples of one cycle that a monitor has kept."""
        self._read(bytes([Mark.NUMBERED, *bytes(_NUMBER_BYTES)]) + records + bytes([Mark.END]))
        return self.complete.pop() if self.complete else None

    def _is_even(self, samples: Sequence[Singles]) -> bool:
        """Whether one duration explains every channel's count, give or take a sample."""
        counts = np.array([len(values) for values in samples])
        rates = np.array([channel.rate for channel in self._channels])
        return bool(counts.min() > 0 and ((counts - 1) / rates).max() <= ((counts + 1) / rates).min())

    def _abandon(self, flaw: Flaw) -> None:
        if self._open is not None:
            self._open = None
            self.left_out[flaw] += 1
            _log.warning(f"A cycle was left out, as {REMEDIES[flaw]}.")


def describe_channels(device: Device) -> list[CaptureChannel]:
    """Those whose samples it gives. A monitor leaves out a channel that only triggers, or all of them."""
    found = []
    for number in range(device.info.channels):
        try:
            found.append(
                device.parse(CaptureChannel.unpack, device.ask(Request(Kind.DESCRIBE, 0, bytes([number]))))
            )
        except RefusedError:
            if Capability.CAPTURE in device.info.capabilities:
                raise
            break
    return found


def end_stream(device: Device) -> None:
    """Leave a monitor's link free for other questions."""
    device.link.on_data = None
    device.ask(Request(Kind.STREAM, 0, b"\0"))


def stream_cycles(
    device: Device,
    assembler: Assembler,
    seconds: float | None = None,
    is_over: Callable[[], bool] = lambda: False,
) -> Iterator[StreamedCycle]:
    """Cycles as they complete. Asking for the stream again and again finds a dead or restarted device.

    On a line that it shares with Modbus, a monitor gives a frame only as each reply.
    """
    device.link.on_data = assembler.take
    began = time.monotonic()
    pause = PING_SECONDS if Capability.CAPTURE in device.info.capabilities else _MONITOR_PING_SECONDS
    ping_at, warn_at = began, began + QUIET_SECONDS
    while (seconds is None or time.monotonic() - began < seconds) and not is_over():
        carried = b""
        if time.monotonic() >= ping_at:
            carried = device.ask(Request(Kind.STREAM))
            ping_at = time.monotonic() + (0 if carried else pause)
        if len(carried) <= WORD.size:
            device.link.listen()
        while assembler.complete:
            warn_at = math.inf
            yield assembler.complete.popleft()
        if time.monotonic() >= warn_at:
            warn_at = math.inf
            _log.warning(f"{device.url}: the device answers, but has sent no whole cycle yet.")
