"""The channels that a device streams, and whether a serial link can carry them."""

import math
import struct
from collections.abc import Sequence
from typing import Literal, Self

from ...core.errors import InputError
from ...core.workspace.files import digest
from ...core.workspace.records import Record
from ...data.values.cells import folded
from ..link.protocol import Encoding, text_field, wire_bytes

CAPTURE_PAYLOAD, MONITOR_PAYLOAD = 120, 64
"""The bytes in a frame of a capture firmware, and the fewest in a monitor's."""
LINK_SHARE = 0.9
"""The rest is left for cycle marks, replies, and clocks that run a little fast."""
MOST_CHANNELS = 240
LONGEST_NAME = 64
_CHANNEL = struct.Struct("<fB")
_SCALE = struct.Struct("<ff")
_RATES = (0.01, 1e6)


class CaptureChannel(Record):
    name: str
    rate: float
    """Samples per second; 0 from a monitor whose study gives none."""
    type: Literal["i16", "f32"] = "i16"
    gain: float = 1.0
    offset: float = 0.0
    """From its samples to calibrated units, by a wiring file's scale or a monitor's design."""

    @property
    def is_scaled(self) -> bool:
        """Whether it has a calibration to pass on to the study."""
        return (self.gain, self.offset) != (1, 0)

    @property
    def encoding(self) -> Encoding:
        return Encoding.INT16 if self.type == "i16" else Encoding.FLOAT32

    @classmethod
    def unpack(cls, payload: bytes) -> Self:
        rate, encoding = _CHANNEL.unpack_from(payload)
        scale = payload[_CHANNEL.size :].partition(b"\0")[2]
        gain, offset = _SCALE.unpack_from(scale) if scale else (1.0, 0.0)
        return cls(
            name=text_field(payload[_CHANNEL.size :]),
            rate=float(f"{rate:.7g}"),
            type="i16" if Encoding(encoding) is Encoding.INT16 else "f32",
            gain=float(f"{gain:.7g}"),
            offset=float(f"{offset:.7g}"),
        )


def capture_id(channels: Sequence[CaptureChannel]) -> str:
    """What a capture firmware gives in place of a monitor's id."""
    return digest(channels)[:16]


def parse_channel(text: str) -> CaptureChannel:
    """`NAME:RATE`, or `NAME:RATE:f32` for samples that are not whole numbers of 16 bits."""
    name, _, rest = text.partition(":")
    rate_text, _, type_name = rest.partition(":")
    try:
        rate = float(rate_text)
    except ValueError:
        rate = math.nan
    if not name or not _RATES[0] <= rate <= _RATES[1] or type_name not in ("", "i16", "f32"):
        raise InputError(
            f'channel "{text}": not NAME:RATE or NAME:RATE:f32, with a rate of 0.01 to 1,000,000 samples a '
            'second. Write it as in "PG1:500".'
        )
    check_name(name, f'channel "{text}"')
    return CaptureChannel(name=name, rate=rate, type="f32" if type_name == "f32" else "i16")


def check_name(name: str, where: str) -> None:
    """Refuse a `name` that cannot head a column; `where` is where the user gave it."""
    if len(name.encode()) > LONGEST_NAME or not name.isprintable() or name != name.strip() or "," in name:
        raise InputError(
            f"{where}: the name cannot head a column. Use up to {LONGEST_NAME} printable characters, and no "
            "comma."
        )


def needed_baud(channels: Sequence[CaptureChannel], payload: int = CAPTURE_PAYLOAD) -> float:
    """A sample takes a byte for its channel too, a frame two zero bytes, and a byte ten bits."""
    per_second = sum(channel.rate * (1 + channel.encoding.size) for channel in channels)
    least_filled = payload - Encoding.FLOAT32.size
    return 10 * per_second * (wire_bytes(least_filled) + 1) / least_filled / LINK_SHARE


def check_link(channels: Sequence[CaptureChannel], baud: int) -> None:
    names = [channel.name for channel in channels]
    if not 1 <= len(names) <= MOST_CHANNELS:
        raise InputError(f"channel: a capture has 1 to {MOST_CHANNELS} channels. Declare each as NAME:RATE.")
    alike = [folded(name) for name in names]  # as a study tells its sensors apart
    if twice := [name for name in names if alike.count(folded(name)) > 1]:
        raise InputError(f'channel "{twice[0]}": declared twice. Give each channel its own name.')
    if (needed := needed_baud(channels)) > baud:
        raise InputError(
            f"channel: these rates need {math.ceil(needed):,} baud, and the board's link has {baud:,}. Lower "
            f"them to {math.floor(100 * baud / needed)}%, leave channels out, or raise the baud rate."
        )
