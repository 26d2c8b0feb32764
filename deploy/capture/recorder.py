"""Whole cycles out of a capture firmware's stream. A cycle that may lack a sample is never passed on."""

import logging
import math
import time
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from ...core.arrays import Singles
from ...core.errors import DeviceError
from ...core.spelling import step
from ...data.values.limits import CYCLE_SAMPLES
from ..link.client import Device
from ..link.protocol import Capability, Frame, Kind, Mark
from ..link.requests import Request
from .channels import CaptureChannel

Flaw = Literal["overrun", "link", "type", "unfinished", "uneven"]
REMEDIES: dict[Flaw, str] = {
    "overrun": "the device could not keep up, a sensor is broken, or a channel's number is wrong. Lower the "
    "rates, and check the wires and the sensor code",
    "link": "part of it was lost on the link. Check the cable",
    "type": "a sample was not a whole number of 16 bits. Declare the channel as NAME:RATE:f32",
    "unfinished": "it never ended. Check the calls of rw_cycle_end()",
    "uneven": "its channels' counts of samples do not fit the declared rates. Check the sensor code",
}
PING_SECONDS = 1.0
QUIET_SECONDS = 10.0

_log = logging.getLogger(__name__)


class Assembler:
    """Takes DATA frames, and collects in `complete` each cycle's samples by channel number."""

    def __init__(self, channels: Sequence[CaptureChannel]) -> None:
        self.complete: deque[list[Singles]] = deque()
        self.left_out: Counter[Flaw] = Counter()
        self.lost_frames = 0
        self._channels = channels
        self._encodings = [channel.encoding for channel in channels]
        self._open: list[bytearray] | None = None
        self._session = self._expected = 0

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
        elif mark != Mark.END:
            self._abandon("type" if mark == Mark.UNFIT else "overrun" if mark == Mark.OVERRUN else "link")
        elif self._open is not None:
            samples = [
                np.frombuffer(data, encoding.dtype).astype(np.float32)
                for data, encoding in zip(self._open, self._encodings, strict=True)
            ]
            if not self._is_even(samples):
                self._abandon("uneven")
                return
            self.complete.append(samples)
            self._open = None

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
    if Capability.CAPTURE not in device.info.capabilities:
        raise DeviceError(
            f"{device.url}: runs monitor {device.info.describe()}, which does not stream samples. "
            f"Flash an image from `{step('build', capture=True)}`."
        )
    questions = (Request(Kind.DESCRIBE, 0, bytes([number])) for number in range(device.info.channels))
    return [device.parse(CaptureChannel.unpack, device.ask(question)) for question in questions]


def stream_cycles(
    device: Device, assembler: Assembler, seconds: float | None = None
) -> Iterator[list[Singles]]:
    """Cycles as they complete. Asking for the stream again every second finds a dead or restarted device."""
    device.link.on_data = assembler.take
    began = time.monotonic()
    ping_at, warn_at = began, began + QUIET_SECONDS
    while seconds is None or time.monotonic() - began < seconds:
        if time.monotonic() >= ping_at:
            device.ask(Request(Kind.STREAM))
            ping_at = time.monotonic() + PING_SECONDS
        device.link.listen()
        while assembler.complete:
            warn_at = math.inf
            yield assembler.complete.popleft()
        if time.monotonic() >= warn_at:
            warn_at = math.inf
            _log.warning(f"{device.url}: the device answers, but has sent no whole cycle yet.")
