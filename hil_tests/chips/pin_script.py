"""Signals for an emulated chip's pins, as two files in the emulator's folder.

`pins.f32` is a table of little-endian float32, row by row. Each row is held for one period, and the table
repeats. `pins.txt` describes it, and every emulator that plays pins reads these lines:

    rate HZ            rows a second
    analog N           the next column is volts at the converter's input N
    digital N          the next column is the level of pin N, 0 or 1
    axis N             the next column is g along axis N of an ADXL345; NaN while it is unplugged
    adxl345 A B C D    the pins of its select, clock, data in and data out
    supply VOLTS       the chip's supply, and
    band_gap VOLTS     its inner reference, if they are not nominal; only the nRF51822 has these
    alarm N            the alarm pin
    send MICROS HEX    bytes that reach the UART at that time
    end MICROS         run unpaced until then, and print `MICROS alarm LEVEL` and `MICROS serial HEX`

Without `end`, the chip keeps to the wall clock and its UART stays on standard input and output. With it, a
reset prints `MICROS restart 1` and ends the run, and these may be added:

    trace_from MICROS  between then and
    trace_to MICROS    then, print `MICROS reading N` for each conversion of an input that is played
    clock MICROS       what the chip's 32-bit timer of microseconds starts from; an AVR has none
    hang MICROS        from then on, the core runs no more of the firmware
    stall MICROS       from then on, the timer that paces the samples interrupts no more
    fetch ADDRESS      of `rw_adxl345_read`, which then need not fetch the same sample twice

For a recording, the nRF51822 takes these in place of `end`:

    once 1             stop with a message where the table would repeat
    hurry MICROS       hold the first row until a host listens, and then run unpaced for so long

An emulator that cannot reach its timer or its pins prints `MICROS unmodelled timer`, or `pins`.
"""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

SCRIPT_FILE, TABLE_FILE = "pins.txt", "pins.f32"
_WHOLE_NUMBERS = "alarm", "end", "trace_from", "trace_to", "clock", "hang", "stall", "fetch", "once", "hurry"
_VOLTS = "supply", "band_gap"


@dataclass
class PinScript:
    """The contents of both files. `columns` holds the kind and number of each of the table's columns."""

    rate: float = 1.0
    columns: list[tuple[str, int]] = field(default_factory=list)
    table: bytes = b""
    adxl345: tuple[int, ...] = ()
    alarm: int | None = None
    sends: list[tuple[int, bytes]] = field(default_factory=list)
    end: int | None = None
    supply: float | None = None
    band_gap: float | None = None
    trace_from: int = 0
    trace_to: int = 0
    clock: int = 0
    hang: int | None = None
    stall: int | None = None
    fetch: int | None = None
    once: int | None = None
    hurry: int | None = None

    def __post_init__(self) -> None:
        self.begins = math.inf if self.hurry else 0
        """The chip's time at which the table starts to play."""
        self._values = memoryview(self.table).cast("f")
        self._width = max(len(self.columns), 1)
        self._rows = len(self._values) // self._width

    def value(self, column: int, micros: int) -> float:
        """What `column` holds at the chip's time `micros`."""
        row = int((micros - self.begins) * self.rate / 1e6) if micros > self.begins else 0
        return self._values[row % self._rows * self._width + column]

    @property
    def duration(self) -> int:
        """Of the table, in microseconds."""
        return int(1e6 * self._rows / self.rate)

    def numbered(self, kind: str) -> dict[int, int]:
        """The column of each input of this `kind`, by the input's number."""
        return {number: column for column, (own, number) in enumerate(self.columns) if own == kind}

    def save(self, folder: Path) -> None:
        """Write both files into `folder`."""
        single = {word: getattr(self, word) for word in (*_WHOLE_NUMBERS, *_VOLTS)}
        lines = [
            f"rate {self.rate!r}",
            *(f"{kind} {number}" for kind, number in self.columns),
            *(["adxl345 " + " ".join(map(str, self.adxl345))] if self.adxl345 else []),
            *(f"send {micros} {data.hex()}" for micros, data in self.sends),
            *(f"{word} {value}" for word, value in single.items() if value is not None),
        ]
        (folder / SCRIPT_FILE).write_text("\n".join(lines) + "\n", encoding="ascii")
        (folder / TABLE_FILE).write_bytes(self.table)

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        """The script in `folder`, if there is one."""
        if not (folder / SCRIPT_FILE).exists():
            return None
        lines = [line.split() for line in (folder / SCRIPT_FILE).read_text(encoding="ascii").splitlines()]
        said = {word: rest for word, *rest in lines}
        single: dict[str, Any] = {word: int(said[word][0]) for word in _WHOLE_NUMBERS if word in said}
        single |= {word: float(said[word][0]) for word in _VOLTS if word in said}
        return cls(
            rate=float(said["rate"][0]),
            columns=[(word, int(rest[0])) for word, *rest in lines if word in ("analog", "digital", "axis")],
            table=(folder / TABLE_FILE).read_bytes(),
            adxl345=tuple(map(int, said.get("adxl345", ()))),
            sends=[(int(rest[0]), bytes.fromhex(rest[1])) for word, *rest in lines if word == "send"],
            **single,
        )
