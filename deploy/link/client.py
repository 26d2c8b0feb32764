"""A device at the other end of a serial port, be it a board, an emulator or a gateway."""

import contextlib
import logging
import struct
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import chain, zip_longest
from typing import NamedTuple, Self, TextIO, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Singles
from ...core.defaults import DEFAULT_BAUD
from ...core.errors import DeviceError, InputError
from ...core.models.tree import singles
from .port import PLAIN_LINE, Line, Port
from .protocol import (
    OF_THE_FLAG,
    WORD,
    Capability,
    Decision,
    Encoding,
    FlagIdentity,
    Identity,
    Kind,
    Result,
    Status,
    text_field,
    unpack_hash,
    unpack_trims_id,
    wire_bytes,
)
from .requests import SMALLEST_BUFFER, Counters, Link, RefusedError, Request, SessionLostError

CONNECT_SECONDS = 10.0
REPLY_SECONDS = 5.0
MOST_REBOOTS = 3
"""In a row, without an answer between them."""
LONGEST_NAME = 31
_SAMPLES_AT = 4
_OF_THE_WIRES = 0x8000
_NAMEPLATE = struct.Struct(f"<B{LONGEST_NAME}s")

Answer = TypeVar("Answer")

interrupt: ContextVar[threading.Event | None] = ContextVar("interrupt", default=None)
"""Ctrl-C reaches only the main thread, which passes it on to another by setting that one's event."""


def heed_interrupt() -> None:
    """Raise the Ctrl-C that was passed on to this thread, if any. Every question to a device does."""
    if (event := interrupt.get()) and event.is_set():
        raise KeyboardInterrupt


class Nameplate(NamedTuple):
    """What a device stores of the machine that it sits on, whatever monitor it runs."""

    unit: str | None = None
    modbus_address: int | None = None

    @classmethod
    def unpack(cls, payload: bytes) -> Self:
        address, name = _NAMEPLATE.unpack_from(payload)
        return cls(text_field(name) or None, address or None)

    def pack(self) -> bytes:
        return _NAMEPLATE.pack(self.modbus_address or 0, (self.unit or "").encode())


class FirmwareChangedError(DeviceError):
    """The device restarted into other firmware than the handshake found."""


@dataclass(frozen=True)
class Info:
    """The handshake. `ids`, `config_ids` and `features` have an entry per detector, or one for a capture."""

    ids: tuple[str, ...]
    config_ids: tuple[str, ...]
    features: tuple[int, ...]
    detectors: int
    channels: int
    board: str
    buffer: int
    max_payload: int
    capabilities: Capability
    recipe_ids: tuple[str, ...] = ()
    """A hash of how each detector computes its features; empty if the firmware cannot tell."""
    image_id: str | None = None
    """A hash of all that the image was built from, as in its `build.json`; None if it cannot tell."""
    flags: tuple[FlagIdentity | None, ...] = ()
    """Each detector's `unfamiliar` flag; None where it has none. Empty like `recipe_ids`."""

    def flag(self, detector: int) -> FlagIdentity | None:
        return self.flags[detector] if detector < len(self.flags) else None

    def takes_all(self, detector: int) -> bool:
        """Whether this `detector` has a flag, and can be fed all of that one's features."""
        flag = self.flag(detector)
        return flag is not None and WORD.size + 4 * flag.features <= self.max_payload

    def recipe_problem(self, detector: int, recipe_id: str) -> str | None:
        """Why this `detector` cannot be trusted to compute its features as `recipe_id` stands for."""
        recipe = "recipe (rates, slices and calibration)"
        if not self.recipe_ids:
            return f"The firmware does not report its {recipe}. Build and flash it again."
        if (held := self.recipe_ids[detector]) != recipe_id:
            return (
                f"The device computes its features by another {recipe}: {held}, not {recipe_id}. Build and "
                "flash it again."
            )
        return None

    def describe(self) -> str:
        image = f", image {self.image_id}" if self.image_id else ""
        return f"{', '.join(self.ids)} (config {', '.join(self.config_ids)}, board {self.board}{image})"


@contextlib.contextmanager
def connect(
    url: str,
    baud: int = DEFAULT_BAUD,
    log: TextIO | None = None,
    *,
    timeout: float = REPLY_SECONDS,
    connect_timeout: float = CONNECT_SECONDS,
    line: Line = PLAIN_LINE,
) -> Iterator["Device"]:
    """Open a port and shake hands, which leaves the device's state as it is.

    The port may be absent and the board deaf for `connect_timeout` seconds together. From then on, a
    request that stays unanswered for `timeout` seconds is a DeviceError. `log` gets every byte.
    """
    heed_interrupt()
    deadline = time.monotonic() + connect_timeout
    with contextlib.closing(Port(url, baud, log, deadline, line)) as port:
        link = Link(port, timeout)
        device = Device(link, max(deadline - time.monotonic(), min(connect_timeout, 1.0)))
        try:
            yield device
        finally:
            with contextlib.suppress(DeviceError):
                link.tell(Request(Kind.CLOSE))


class Device:
    """Questions survive a restart of the same firmware, which `counters.reboots` counts.

    Steps (`clear`, `feed`, `cycle`, `acknowledge`) build on state that a restart wipes, so they raise
    SessionLostError instead. The device can be used again afterwards.
    """

    def __init__(self, link: Link, timeout: float) -> None:
        self.link = link
        self.info = self._shake_hands(timeout)
        self._in_step = True

    @property
    def url(self) -> str:
        return self.link.port.url

    @property
    def counters(self) -> Counters:
        return self.link.counters

    def decide(self, values: Iterable[ArrayLike], detector: int = 0) -> Iterator[Decision]:
        """The decision on each row of features, in order. Rows are taken as needed; no state changes."""
        requests = (Request(Kind.DECIDE, detector, self._features(row, detector)) for row in values)
        return (self.parse(Decision.unpack, reply) for reply in self._questions(requests))

    def status(self, detector: int = 0) -> Status:
        return self.parse(Status.unpack, self.ask(Request(Kind.STATUS, detector)))

    def ask(self, question: Request) -> bytes:
        (reply,) = self._questions([question])
        return reply

    def clear(self) -> Status:
        """Forget all votes, latches and warm-up, as after a reset."""
        return self._steps([Request(Kind.CLEAR)])

    def feed(self, row: ArrayLike, detector: int = 0) -> Status:
        """Pass one cycle's features through the warm-up, the vote and the latch.

        The `row` may go on with the flag's further features, where `info.takes_all`.
        """
        values, flag = singles(row), self.info.flag(detector)
        has_all = flag and self.info.takes_all(detector) and values.shape == (flag.features,)
        data = values.astype("<f4").tobytes() if has_all else self._features(values, detector)
        return self._steps([Request(Kind.FEED, detector, data)])

    def cycle(self, channels: Sequence[ArrayLike]) -> Status:
        """Replay one cycle's raw samples, by channel number, to every detector. Returns detector 0's.

        A last channel that only triggers may be left out.
        """
        if not 0 <= self.info.channels - len(channels) <= 1:
            raise InputError(
                f"{self.url}: the device reads {self.info.channels} channels, not {len(channels)}."
            )
        by_channel = [self._samples(number, singles(samples)) for number, samples in enumerate(channels)]
        in_turn = filter(None, chain.from_iterable(zip_longest(*by_channel)))
        return self._steps(chain([Request(Kind.CYCLE_START)], in_turn, [Request(Kind.CYCLE_END)]))

    def features(self, detector: int = 0) -> Singles:
        """What the device computed from the cycle just replayed."""
        with self._noticing_restarts():
            return self._floats(Kind.FEATURES, detector, self._feature_count(detector))

    def flag_features(self, detector: int = 0) -> Singles:
        """Likewise those of its `unfamiliar` flag; none if it has no flag."""
        flag = self.info.flag(detector)
        with self._noticing_restarts():
            return self._floats(Kind.FEATURES, detector, flag.features if flag else 0, OF_THE_FLAG)

    def trims(self) -> list[float]:
        """Each channel's stored offset, in the units of the recordings. The sensors' samples lose it."""
        self._require_storage()
        with self._noticing_restarts():
            return list(self._floats(Kind.TRIMS, 0, self.info.channels).tolist())

    def trims_id(self) -> str | None:
        """A hash of the channels, calibrations and wires that the trims hold for; None if it cannot tell."""
        return unpack_trims_id(self.ask(Request(Kind.IMAGE))) if self.info.image_id else None

    def wires(self) -> list[str] | None:
        """The same for each channel by itself; None if it cannot tell."""
        found: list[str] = []
        self._require_storage()
        while len(found) < self.info.channels:
            if not (part := self.ask(Request(Kind.TRIMS, 0, WORD.pack(_OF_THE_WIRES + len(found))))):
                return None
            found += part.hex(" ", 4).split()
        return found

    def nameplate(self) -> Nameplate | None:
        """None if this firmware cannot store one."""
        with self._noticing_restarts():
            replies = self._replies(Kind.NAMEPLATE, 1) if Capability.STORAGE in self.info.capabilities else []
        return self.parse(Nameplate.unpack, replies[0]) if replies else None

    def unit(self) -> str | None:
        """The stored name of its unit, if it has one."""
        return (self.nameplate() or Nameplate()).unit

    def set_nameplate(self, plate: Nameplate) -> None:
        """The address is in force at once."""
        self._steps([Request(Kind.NAME, 0, plate.pack())])
        if self.nameplate() != plate:
            raise DeviceError(
                f"{self.url}: the device could not store its name and address. Its storage is worn out or "
                "absent; use another board."
            )

    def set_trim(self, channel: int, offset: float) -> None:
        """Store the `offset` of this `channel`, in place of the one before."""
        self._require_storage()
        if self._steps([Request(Kind.TRIM, 0, struct.pack("<Bf", channel, offset))]).storage_failed:
            raise DeviceError(
                f"{self.url}: the device could not store the trim, so it holds only until the next restart. "
                "Its storage is worn out or absent; use another board."
            )

    def normal(self) -> bytes:
        """What it has learned of its machine, for `Normal.unpack`. It needs the capability NORMAL."""
        data = b""
        while part := self.ask(Request(Kind.NORMAL, 0, WORD.pack(len(data) // 4))):
            data += part
            if len(part) % 4 or len(data) > 0xFFFF:
                raise self._garbled("its normal is no whole number of words, or has no end")
        return data

    def set_normal(self, data: bytes) -> None:
        """Store these bytes of `Normal.pack`. The normal before holds until all have come."""
        size = min(self.info.max_payload, self.info.buffer - wire_bytes(0)) - 2 * WORD.size
        pieces = (WORD.pack(at) + data[at : at + size] for at in range(0, len(data), size))
        if self._steps(Request(Kind.LEARN, 0, piece) for piece in pieces).storage_failed:
            raise DeviceError(
                f"{self.url}: the device could not store the normal, so it holds only until the next "
                "restart. Its storage is worn out or absent; use another board."
            )
        if self.normal() != data:
            raise self._garbled("it holds another normal than was sent")

    def acknowledge(self, detector: int = 0) -> Status:
        """Release the latch, a vote that is reached, and any sensor fault whose cause has gone."""
        return self._steps([Request(Kind.ACKNOWLEDGE, detector)])

    def latch(self, detector: int = 0) -> Status:
        """Raise and store a latch, in firmware that has storage."""
        return self._steps([Request(Kind.LATCH, detector)])

    def reset(self) -> None:
        """Restart the device and wait for it. Only a forgotten session shows that it did restart."""
        try:
            self.link.ask(Request(Kind.RESET), max(self.link.timeout, CONNECT_SECONDS))
        except SessionLostError:
            self._rejoin()
        else:
            raise self._garbled("it answered RESET without restarting")

    def parse(self, unpack: Callable[[bytes], Answer], payload: bytes) -> Answer:
        try:
            return unpack(payload)
        except (struct.error, ValueError) as error:
            raise self._garbled(str(error)) from error

    def _require_storage(self) -> None:
        if Capability.STORAGE not in self.info.capabilities:
            raise DeviceError(
                f"{self.url}: this firmware has no storage for trims. Set runtime.storage = true in the "
                "study, and build it again."
            )

    def _floats(self, kind: Kind, detector: int, count: int, first: int = 0) -> Singles:
        data = b""
        while len(data) < 4 * count:
            part = self.link.ask(Request(kind, detector, WORD.pack(first + len(data) // 4)))
            if not part or len(part) % 4:
                raise self._garbled(f"a reply to {kind.name} holds no whole values")
            data += part
        return np.frombuffer(data, "<f4", count).astype(np.float32)

    def _garbled(self, what: str) -> DeviceError:
        return DeviceError(f"{self.url}: the device breaks the protocol ({what}). Flash it again.")

    def _shake_hands(self, timeout: float) -> Info:
        deadline = time.monotonic() + timeout
        while True:
            self.link.new_session()
            self.link.ask(Request(Kind.OPEN), timeout)
            try:
                return self._identify()
            except SessionLostError:  # opening the port can reset a board just after it has answered
                if time.monotonic() >= deadline:
                    raise

    def _identify(self) -> Info:
        first = self.parse(Identity.unpack, self.link.ask(Request(Kind.IDENTIFY)))
        if first.buffer < SMALLEST_BUFFER or first.max_payload < 2 * _SAMPLES_AT:
            raise self._garbled("its buffers are too small")
        self.link.buffer = first.buffer
        others = self.link.exchange(Request(Kind.IDENTIFY, number) for number in range(1, first.detectors))
        each = [first, *(self.parse(Identity.unpack, reply) for reply in others)]
        recipes, image = self._replies(Kind.RECIPE, first.detectors), self._replies(Kind.IMAGE, 1)
        return Info(
            ids=tuple(one.id for one in each),
            config_ids=tuple(one.config_id for one in each),
            features=tuple(one.features for one in each),
            detectors=first.detectors,
            channels=first.channels,
            board=first.board,
            buffer=first.buffer,
            max_payload=first.max_payload,
            capabilities=first.capabilities,
            recipe_ids=tuple(self.parse(unpack_hash, reply) for reply in recipes),
            image_id=self.parse(unpack_hash, image[0]) if image else None,
            flags=tuple(map(FlagIdentity.unpack, recipes)),
        )

    def _replies(self, kind: Kind, detectors: int) -> list[bytes]:
        """Each detector's; none from firmware that does not know this `kind`."""
        try:
            return [self.link.ask(Request(kind, number)) for number in range(detectors)]
        except RefusedError as refusal:
            if refusal.result != Result.UNSUPPORTED:
                raise
            return []

    def _rejoin(self) -> None:
        found = self._shake_hands(self.link.timeout)
        if found != self.info:
            self.link.new_session()  # unopened, so that the other firmware answers nothing
            raise FirmwareChangedError(
                f"{self.url}: the firmware changed midway, from {self.info.describe()} to "
                f"{found.describe()}. Let nothing else flash the device, and start again."
            )
        self._in_step = True

    @contextlib.contextmanager
    def _noticing_restarts(self) -> Iterator[None]:
        try:
            yield
        except SessionLostError:
            self.link.port.note("the device restarted")
            self._rejoin()
            self.counters.reboots += 1
            logging.getLogger(__name__).warning(f"{self.url}: the device restarted midway.")
            raise

    def _questions(self, requests: Iterable[Request]) -> Iterator[bytes]:
        heed_interrupt()
        coming = iter(requests)
        unanswered: deque[Request] = deque()

        def remembered() -> Iterator[Request]:
            for request in coming:
                unanswered.append(request)
                yield request

        reboots = 0
        while reboots < MOST_REBOOTS:
            with contextlib.suppress(SessionLostError), self._noticing_restarts():
                for reply in self.link.exchange(chain(tuple(unanswered), remembered())):
                    unanswered.popleft()
                    reboots = 0
                    yield reply
                return
            reboots += 1
        raise DeviceError(
            f"{self.url}: the device restarted {reboots} times without answering. Check its power and its "
            "watchdog, and that no other program talks to it."
        )

    def _steps(self, requests: Iterable[Request]) -> Status:
        """The status in the last reply. No later step is sent before it, so a retry cannot change it."""
        if not self._in_step:  # steps were cut short, and only a new session restarts their numbers
            self._rejoin()
        self._in_step = False
        with self._noticing_restarts():
            (last,) = deque(self.link.exchange(requests), maxlen=1)
        self._in_step = True
        return self.parse(Status.unpack, last)

    def _feature_count(self, detector: int) -> int:
        if not 0 <= detector < self.info.detectors:
            raise DeviceError(
                f"{self.url}: the firmware {self.info.describe()} has no detector {detector}. "
                "Flash this workspace's monitor."
            )
        return self.info.features[detector]

    def _features(self, row: ArrayLike, detector: int) -> bytes:
        values, expected = singles(row), self._feature_count(detector)
        if values.shape != (expected,):
            raise DeviceError(
                f"{self.url}: monitor {self.info.ids[detector]} reads {expected} features, not "
                f"{values.size}. Flash this workspace's monitor."
            )
        return values.astype("<f4").tobytes()

    def _samples(self, channel: int, samples: Singles) -> Iterator[Request]:
        """ADC counts travel as 16-bit integers, in half the time."""
        whole = np.all((samples == np.rint(samples)) & (samples >= -0x8000) & (samples < 0x8000))
        encoding = Encoding.INT16 if whole else Encoding.FLOAT32
        room = min(self.info.max_payload, self.info.buffer - wire_bytes(0)) - _SAMPLES_AT
        data, size = samples.astype(encoding.dtype).tobytes(), room - room % 4
        for start in range(0, len(data), size):
            yield Request(Kind.SAMPLES, 0, bytes([channel, encoding]) + data[start : start + size])
