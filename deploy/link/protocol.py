"""The bytes of the serial protocol, as the runtime's rw_link.h specifies them. No I/O happens here."""

import struct
import zlib
from dataclasses import dataclass, replace
from enum import IntEnum, IntFlag
from typing import NamedTuple, Self, get_args

from cobs import cobs

from ...core.runtime import RestartCause, SensorFault, State

VERSION = 1
REPLY = 0x80
HEADER = struct.Struct("<BBBBHH")
CRC = struct.Struct("<I")
WORD = struct.Struct("<H")
NO_SUSPECT = 0xFFFF
"""In a status whose sensor fault lies with no one channel."""
NO_FEATURE = 0xFFFF
OF_THE_FLAG = 0x8000
"""Added to the first feature of FEATURES, it asks for those of the `unfamiliar` flag."""
FAMILIARITIES = (None, False, True)
"""Whether a cycle is unfamiliar, by its code on the link and the bus. None is for not known."""
LONGEST_FRAME = 1 << 17
"""Anything longer between two zero bytes is noise, and is not kept."""

STATES: tuple[State, ...] = get_args(State)
SENSOR_FAULTS: tuple[SensorFault, ...] = get_args(SensorFault)
RESTART_CAUSES: tuple[RestartCause, ...] = get_args(RestartCause)


class Kind(IntEnum):
    OPEN = 0x01
    IDENTIFY = 0x02
    CLOSE = 0x03
    RESET = 0x04
    DECIDE = 0x10
    STATUS = 0x11
    FEATURES = 0x12
    RECIPE = 0x13
    TRIMS = 0x14
    IMAGE = 0x15
    NORMAL = 0x16
    NAMEPLATE = 0x17
    SURVEY = 0x18
    DESCRIBE = 0x20
    STREAM = 0x21
    DATA = 0x22
    KEPT = 0x23
    BUS = 0x30
    CLEAR = 0x40
    FEED = 0x41
    CYCLE_START = 0x42
    SAMPLES = 0x43
    CYCLE_END = 0x44
    ACKNOWLEDGE = 0x45
    TRIM = 0x46
    LATCH = 0x47
    LEARN = 0x48
    NAME = 0x49


def is_step(kind: int) -> bool:
    """Steps change a device's state, so each carries a number and is taken once, in order."""
    return bool(kind & 0x40)


class Result(IntEnum):
    DONE = 0
    UNSUPPORTED = 1
    MALFORMED = 2
    NO_SESSION = 3
    TOO_EARLY = 4
    OTHER_VERSION = 5


class Capability(IntFlag):
    DECIDE = 1
    STATE = 2
    """STATUS, CLEAR, FEED and ACKNOWLEDGE."""
    SAMPLES = 4
    """Computes features from replayed samples."""
    CAPTURE = 8
    SENSORS = 16
    """Reads sensors of its own."""
    TEST_PATTERN = 32
    """What it captures is generated, not measured."""
    STORAGE = 0x80
    """Keeps its latches, counters and trims through a power cut."""
    MODBUS = 0x100
    SURVEY = 0x400
    """Reports on its sensors' cycles, for commissioning."""
    REMARKS = 0x800
    """Its status goes on with the `unfamiliar` flag, and with what moved most."""
    NORMAL = 0x1000
    """Can keep its machine's own normal."""
    STREAM = 0x4000
    """A monitor that streams its samples while it decides."""
    KEPT = 0x8000
    """Keeps the cycles that raised each detector's latest alarm."""


class Encoding(IntEnum):
    FLOAT32 = 0
    INT16 = 1

    @property
    def dtype(self) -> str:
        return "<i2" if self is Encoding.INT16 else "<f4"

    @property
    def size(self) -> int:
        return 2 if self is Encoding.INT16 else 4


class Mark(IntEnum):
    """A record in a DATA frame is one of these, or a channel's number and its sample."""

    CANCEL = 0xF9
    """The open cycle was a gate's bounce."""
    REJECTED = 0xFA
    """It ends, and the monitor left it out or found a sensor fault."""
    NUMBERED = 0xFB
    """A monitor's START. The cycle's number follows."""
    UNFIT = 0xFC
    OVERRUN = 0xFD
    START = 0xFE
    END = 0xFF


class Frame(NamedTuple):
    kind: int
    """With `REPLY` set in what a device sends."""
    detector: int
    session: int
    sequence: int
    payload: bytes = b""
    result: int = Result.DONE
    version: int = VERSION

    def encode(self) -> bytes:
        """The frame on the wire, with the zero byte that ends it."""
        head = HEADER.pack(self.version, self.kind, self.detector, self.result, self.session, self.sequence)
        body = head + self.payload
        return bytes(cobs.encode(body + CRC.pack(zlib.crc32(body)))) + b"\0"

    @classmethod
    def decode(cls, chunk: bytes) -> Self | None:
        """The frame in the bytes between two zeros, or None if they are not an intact one."""
        try:
            raw = cobs.decode(chunk)
        except cobs.DecodeError:
            return None
        body = raw[: -CRC.size]
        if len(body) < HEADER.size or raw[-CRC.size :] != CRC.pack(zlib.crc32(body)):
            return None
        version, kind, detector, result, session, sequence = HEADER.unpack_from(body)
        return cls(kind, detector, session, sequence, body[HEADER.size :], result, version)


def wire_bytes(payload: int) -> int:
    """The most bytes that a request with so long a payload takes on the wire."""
    return int(cobs.max_encoded_length(HEADER.size + payload + CRC.size)) + 1


class Splitter:
    """Cuts a byte stream at its zeros."""

    def __init__(self) -> None:
        self._rest = b""

    def feed(self, data: bytes) -> list[bytes]:
        *chunks, rest = (self._rest + data).split(b"\0")
        self._rest = rest[-LONGEST_FRAME:]
        return [chunk for chunk in chunks if chunk]


# Payloads of replies. A later device may append fields, so none is checked for ending where it does today.

_IDENTITY = struct.Struct("<8s4sHHHHBB")
_HASH = struct.Struct("<8s")
_DECISION = struct.Struct("<IBI")
_STATUS = struct.Struct("<BBBBHIfIB")
_RESTARTS = struct.Struct("<BH")
_REMARKS = struct.Struct("<?BI")
_MOVE = struct.Struct("<Hf")
_MOVES = 3
_FLAG = struct.Struct("<8sH")
_SINGLE = struct.Struct("<f")


def text_field(data: bytes) -> str:
    return data.partition(b"\0")[0].decode("utf-8", "replace")


@dataclass(frozen=True)
class Identity:
    """The reply to IDENTIFY: three facts of one detector, then those of the device."""

    id: str
    config_id: str
    features: int
    buffer: int
    max_payload: int
    capabilities: Capability
    detectors: int
    channels: int
    board: str

    @classmethod
    def unpack(cls, payload: bytes) -> Self:
        name, config, features, buffer, longest, bits, detectors, channels = _IDENTITY.unpack_from(payload)
        board = text_field(payload[_IDENTITY.size :])
        return cls(
            name.hex(), config.hex(), features, buffer, longest, Capability(bits), detectors, channels, board
        )

    def pack(self) -> bytes:
        names = bytes.fromhex(self.id), bytes.fromhex(self.config_id)
        sizes = self.features, self.buffer, self.max_payload, self.capabilities, self.detectors, self.channels
        return _IDENTITY.pack(*names, *sizes) + self.board.encode() + b"\0"


def unpack_hash(payload: bytes) -> str:
    """The hash in the `payload` of a reply to RECIPE or IMAGE."""
    return str(_HASH.unpack_from(payload)[0].hex())


class FlagIdentity(NamedTuple):
    """A detector's `unfamiliar` flag, as it follows the hash in a reply to RECIPE."""

    id: str
    features: int

    @classmethod
    def unpack(cls, payload: bytes) -> Self | None:
        """None if the detector has no flag."""
        if len(payload) < _HASH.size + _FLAG.size:
            return None
        name, features = _FLAG.unpack_from(payload, _HASH.size)
        return cls(name.hex(), features) if features else None

    def pack(self) -> bytes:
        return _FLAG.pack(bytes.fromhex(self.id), self.features)


def unpack_trims_id(payload: bytes) -> str | None:
    """From a reply to IMAGE, the hash of what a device with storage measures its trims on."""
    return payload[_HASH.size :][:4].hex() or None


class Decision(NamedTuple):
    """The stateless decision on one case."""

    bits: int
    """The score as the device sent it, for comparing bit for bit."""
    alarm: bool
    micros: int
    """How long the decision took by the device's own clock."""

    @property
    def score(self) -> float:
        return float(_SINGLE.unpack(self.bits.to_bytes(4, "little"))[0])

    @classmethod
    def unpack(cls, payload: bytes) -> Self:
        bits, alarm, micros = _DECISION.unpack_from(payload)
        return cls(bits, bool(alarm), micros)

    def pack(self) -> bytes:
        return _DECISION.pack(*self)


class Remarks(NamedTuple):
    """What is only said of cycles, and changes no state."""

    unfamiliar: bool | None = None
    """Whether the last was unlike any of the design; None if that is not known."""
    unfamiliar_cycles: int = 0
    moved: tuple[tuple[int, float], ...] = ()
    """In the cycle that last raised `fault`: features by number, with their deviations from normal."""

    @classmethod
    def unpack(cls, payload: bytes) -> Self:
        _, code, cycles = _REMARKS.unpack_from(payload)
        moves = (_MOVE.unpack_from(payload, _REMARKS.size + rank * _MOVE.size) for rank in range(_MOVES))
        unfamiliar = FAMILIARITIES[code] if code < len(FAMILIARITIES) else None
        return cls(unfamiliar, cycles, tuple(move for move in moves if move[0] != NO_FEATURE))

    def ranks(self) -> list[tuple[int, float]]:
        """`moved`, filled up as a device gives it."""
        return [*self.moved, *[(NO_FEATURE, 0.0)] * (_MOVES - len(self.moved))]

    def pack(self) -> bytes:
        """For a device without storage."""
        head = _REMARKS.pack(False, FAMILIARITIES.index(self.unfamiliar), self.unfamiliar_cycles)
        return head + b"".join(_MOVE.pack(*move) for move in self.ranks())


@dataclass(frozen=True)
class Status:
    """A detector's state, and the cycle that led to it."""

    state: State
    alarm: bool
    """The stateless decision on the last cycle."""
    latched: bool
    pin: bool
    """Whether any detector raises the alarm, however `runtime.output` has the pin show that."""
    fed_by_host: bool
    votes: int
    sensor_faults: tuple[SensorFault, ...]
    suspect: int
    """With a sensor fault: the first channel, or feature of a ready table, that failed."""
    cycles: int
    score: float
    micros: int
    """From the end of the last cycle to its decision, by the device's own clock."""
    overruns: int
    """Bytes that found the receive buffer full since the reset, up to 255."""
    sampling: bool = True
    """False if it claims sensors, and they have passed on nothing since the reset."""
    storage_failed: bool = False
    """The last write to its storage could not be read back."""
    restart_cause: RestartCause = "unknown"
    """Why it last started."""
    restarts: int | None = None
    """How often it has started since its first time with these monitors; None if it has no storage."""
    own_normal: bool = False
    """Its sensors' cycles are judged by a normal that was learned on its machine, and not by the design."""
    remarks: Remarks | None = None
    """None from a device that has neither the `unfamiliar` flag nor a distance."""

    def without_sensors(self) -> Self:
        """As the pin, the bus and `watch` show a device that has none: a host's cycles prove no health."""
        return replace(
            self,
            state="fault" if self.state == "fault" else "sensor_fault",
            pin=True,
            sensor_faults=(*self.sensor_faults, "no_sensors"),
            suspect=self.suspect if self.sensor_faults else NO_SUSPECT,
        )

    @property
    def timed_out(self) -> bool:
        """Whether its sensor fault is only that no cycle has come."""
        return self.sensor_faults == ("no_cycles",)

    @classmethod
    def unpack(cls, payload: bytes) -> Self:
        state, flags, votes, faults, suspect, cycles, score, micros, overruns = _STATUS.unpack_from(payload)
        if state >= len(STATES):
            raise struct.error(f"unknown state {state}")
        alarm, latched, pin, fed_by_host, idle, storage_failed = (bool(flags >> bit & 1) for bit in range(6))
        named = tuple(name for bit, name in enumerate(SENSOR_FAULTS) if faults >> bit & 1)
        cause, restarts = payload[_STATUS.size :][:1], payload[_STATUS.size + 1 :][: WORD.size]
        further = payload[_STATUS.size + _RESTARTS.size :]
        counts_restarts = len(restarts) == WORD.size and further[:1] != b"\0"
        return cls(
            STATES[state],
            alarm,
            latched,
            pin,
            fed_by_host,
            votes,
            named,
            suspect,
            cycles,
            score,
            micros,
            overruns,
            not idle,
            storage_failed,
            RESTART_CAUSES[cause[0]] if cause and cause[0] < len(RESTART_CAUSES) else "unknown",
            WORD.unpack(restarts)[0] if counts_restarts else None,
            own_normal=bool(flags >> 7),
            remarks=Remarks.unpack(further) if further else None,
        )

    def pack(self) -> bytes:
        flags = self.alarm | self.latched << 1 | self.pin << 2 | self.fed_by_host << 3
        flags |= (not self.sampling) << 4 | self.storage_failed << 5 | self.own_normal << 7
        faults = sum(1 << SENSOR_FAULTS.index(name) for name in self.sensor_faults)
        last_cycle = self.suspect, self.cycles, self.score, self.micros
        head = _STATUS.pack(STATES.index(self.state), flags, self.votes, faults, *last_cycle, self.overruns)
        return head + (bytes(_RESTARTS.size) + self.remarks.pack() if self.remarks else b"")
