"""The nRF51822's crystal, reset reasons, UART0, TIMER0, watchdog, GPIO, ADC and NVMC."""

import math
import mmap
import os
import sys
from collections import deque
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import NoReturn

from . import nrf51_flash
from .adxl345 import Adxl345Chip
from .pin_script import PinScript

RESET_STATUS = 75  # see relay.py
MICROS_PER_CLOCK_READING = 20  # stands for the work between two readings
SUPPLY_VOLTS, BAND_GAP_VOLTS = 3.3, 1.2

PAGE_SIZE = 0x1000
PAGES = 0x4000_0000, 0x4000_2000, 0x4000_7000, 0x4000_8000, 0x4001_0000, 0x4001_E000, 0x5000_0000, 0xE000_E000
ADDRESSES = [address for page in PAGES for address in range(page, page + PAGE_SIZE, 4)]
"""Of each register. Everywhere else, a register goes by its place in this list."""
_PLACES = {address: place for place, address in enumerate(ADDRESSES)}


def _at(base: int, *offsets: int) -> list[int]:
    """The registers that lie so many bytes after `base`."""
    return [base + offset // 4 for offset in offsets]


CLOCK, UART, ADC, TIMER, WDT, NVMC, GPIO, CORE = (_PLACES[page] for page in PAGES)
START, STARTTX, INTENSET, INTENCLR, ENABLE = _at(0, 0x000, 0x008, 0x304, 0x308, 0x500)
HFCLKSTARTED, RESETREAS = _at(CLOCK, 0x100, 0x400)
BY_WATCHDOG, BY_REQUEST = 1 << 1, 1 << 2
_REASONS_FILE = Path("resetreas.txt")
"""Carries RESETREAS over a reset. A power cut leaves no file, and so no reason."""
RXDRDY, TXDRDY, PSELTXD, PSELRXD, RXD, TXD, BAUDRATE = _at(
    UART, 0x108, 0x11C, 0x50C, 0x514, 0x518, 0x51C, 0x524
)
ADC_END, ADC_CONFIG, ADC_RESULT = _at(ADC, 0x100, 0x504, 0x508)
CAPTURE, COMPARE, BITMODE, PRESCALER, CC = _at(TIMER, 0x040, 0x140, 0x508, 0x510, 0x540)
CRV, RR = _at(WDT, 0x504, 0x600)
OUT, OUTSET, OUTCLR, IN, DIR, DIRSET, PIN_CNF = _at(GPIO, 0x504, 0x508, 0x50C, 0x510, 0x514, 0x518, 0x700)
NVMC_READY, NVMC_CONFIG, ERASEPAGE = _at(NVMC, 0x400, 0x504, 0x508)
WRITING, ERASING = 1, 2
ISER, ISPR, AIRCR = _at(CORE, 0x100, 0x200, 0xD0C)
SET_ONLY = frozenset({ISER, ISPR, *(_PLACES[page] + INTENSET for page in PAGES)})
UART_IRQ, TIMER_IRQ = 2, 8
NEVER, _WORD = 1 << 62, 0xFFFF_FFFF
_WATCHDOG_MICROS = 20_000  # between looks at it

# By the fields of the ADC's CONFIG: RES, INPSEL and REFSEL. Nothing drives an external reference.
_CONVERSION_MICROS = 20, 36, 68, 68
_INPUT_SHARES = {0: 1, 1: 2 / 3, 2: 1 / 3, 5: 2 / 3, 6: 1 / 3}
_SUPPLY_AS_INPUT = 5, 6
_Conversion = tuple[int, int | None, float | None, float, float, int, int]
"""The input, its column or else its steady volts, its share, the reference, the steps and the time."""


def halt(reason: str) -> NoReturn:
    """Stop the emulator, giving `reason`."""
    print(f"nRF51822 emulator: {reason}", file=sys.stderr, flush=True)
    os._exit(1)


class Peripherals:
    """Every register keeps what was written to it; `on_write` and `on_read` add what else it does.

    The registers lie in `memory`, so that the processor needs no callback to use one that does nothing else.

    Without a `script`, analog input N carries a sine of N + 1 Hz over the middle half of the supply.
    """

    def __init__(self, script: PinScript | None) -> None:
        self.memory = mmap.mmap(-1, 4 * len(ADDRESSES))
        self.registers = registers = memoryview(self.memory).cast("I")
        self.received: deque[int] = deque()
        self.sent = bytearray()
        self.batch = 1
        """The fewest bytes that are worth passing on."""
        self.micros = self.fed_at = 0
        self.next_compare = NEVER
        self._next_event = 0  # until which time passes without any effect
        self.idle_rounds = 0
        """Feeds of the watchdog since the firmware last moved a byte, read its storage or took a sample."""
        self._script = script or PinScript()
        self._supply = supply = self._script.supply or SUPPLY_VOLTS
        self._references = {0: self._script.band_gap or BAND_GAP_VOLTS}
        self._references |= {2: supply / 2} if 1.7 <= supply <= 2.6 else {}
        self._references |= {3: supply / 3} if 2.5 <= supply <= 3.6 else {}
        self._reasons = int(_REASONS_FILE.read_text(encoding="ascii")) if _REASONS_FILE.exists() else 0
        _REASONS_FILE.unlink(missing_ok=True)
        self._origin = self._script.clock
        self._traced = range(self._script.trace_from, self._script.trace_to)
        self._analog = script.numbered("analog") if script else None
        self._digital, self._axes = self._script.numbered("digital"), self._script.numbered("axis")
        self._conversion = cache(self._decode)
        self._compares: dict[int, int] = {}  # when each that may interrupt next matches
        self._sends = deque([*self._script.sends, (NEVER, b"")])
        self._next_send = self._sends[0][0]
        self._accelerometer = Adxl345Chip(self.acceleration)
        self._alarm = self._connected = self._uart_interrupts = 0
        self.storage = nrf51_flash.StoragePages(Path("storage.bin"))
        registers[NVMC_READY], registers[PRESCALER], registers[RESETREAS] = 1, 4, self._reasons
        registers[PSELTXD] = registers[PSELRXD] = _WORD
        self.on_read: dict[int, Callable[[], int]] = {RXD: self._receive, IN: self._levels}
        self.on_write: dict[int, Callable[[int], None]] = {
            CLOCK + START: lambda _: self._raise(HFCLKSTARTED),
            RESETREAS: self._clear_reasons,
            UART + START: self._check_uart,
            RXDRDY: self._announce_byte,
            TXD: self._send,
            ADC + START: self._convert,
            TIMER + START: self._start_timer,
            **{CAPTURE + n: self._capture_into(CC + n) for n in range(4)},
            **{CC + n: partial(self._set_compare, n) for n in range(4)},
            TIMER + INTENSET: self._schedule,
            TIMER + INTENCLR: self._disable_compares,
            WDT + START: self._feed,
            RR: lambda key: self._feed(key) if key == 0x6E524635 else None,
            OUT: self._drive,
            OUTSET: lambda pins: self._drive(self.registers[OUT] | pins),
            OUTCLR: lambda pins: self._drive(self.registers[OUT] & ~pins),
            DIRSET: lambda pins: self._direct(self.registers[DIR] | pins),
            **{PIN_CNF + pin: partial(self._configure, pin) for pin in range(32)},
            ERASEPAGE: self._erase,
            AIRCR: self._reset,
        }

    def read(self, _cpu: object, offset: int, _size: int, base: int) -> int:
        """Unicorn's callback for a load at `offset` from the address `base`."""
        action = self.on_read.get(register := _PLACES[base + offset & ~3])
        return action() if action else self.registers[register]

    def write(self, _cpu: object, _access: object, address: int, _size: int, value: int) -> bool:
        """Unicorn's callback for a store of `value` at `address`. Returns that it may go on."""
        if (register := _PLACES[address & ~3]) in SET_ONLY:
            value |= self.registers[register]
        self.registers[register] = value
        if action := self.on_write.get(register):
            action(value)
        return True

    def recall(self, _cpu: object, offset: int, size: int, _data: object) -> int:
        """Unicorn's callback for a load of `size` bytes at `offset` within the storage."""
        self.idle_rounds = 0
        return self.storage.read(offset, size)

    def program(self, _cpu: object, offset: int, size: int, value: int, _data: object) -> None:
        """Unicorn's callback for a store of `value` at `offset` within the storage."""
        if self.registers[NVMC_CONFIG] != WRITING or size != 4 or offset % 4:
            halt("the flash takes whole words only, and only while NVMC's CONFIG allows writing")
        self.storage.program(offset, value)

    def flush(self) -> None:
        """Pass on the bytes that the UART has sent."""
        if len(self.sent) >= self.batch:
            logged = b"%d serial %s\n" % (self.micros, self.sent.hex().encode())
            sys.stdout.buffer.write(self.sent if self._script.end is None else logged)
            sys.stdout.buffer.flush()
            self.sent.clear()

    def pending_interrupt(self) -> int | None:
        """The number of an interrupt that waits to be taken."""
        registers = self.registers
        enabled = registers[ISER]
        if self.received and registers[UART + START]:
            registers[RXDRDY] = 1
            self._uart_interrupts |= registers[UART + INTENSET]
            if enabled >> UART_IRQ & 1 and self._uart_interrupts & 4:
                return UART_IRQ
        for n in self._compares:
            if registers[COMPARE + n] and enabled >> TIMER_IRQ & 1:
                return TIMER_IRQ
        pended = registers[ISPR] & enabled
        return (pended & -pended).bit_length() - 1 if pended else None

    def micros_to_next_event(self) -> int:
        """How long the chip may sleep."""
        left = (self.next_compare if self.next_compare < self._next_send else self._next_send) - self.micros
        return 0 if left < 0 else left if left < 1_000_000 else 1_000_000

    def advance(self, micros: int) -> None:
        """Let so many `micros` pass."""
        self.micros = now = self.micros + micros
        if now < self._next_event:
            return
        registers, compares, first = self.registers, self._compares, NEVER
        for n, due in compares.items():
            if now >= due:
                registers[COMPARE + n], compares[n] = 1, (due := due + 2**32)
            if due < first:
                first = due
        while self._next_send <= now:
            self.received.extend(self._sends.popleft()[1])
            self._next_send = self._sends[0][0]
            self._announce_byte()
        if (now - self.fed_at) * 32768 > registers[CRV] * 1_000_000 and registers[WDT + START]:
            print("nRF51822 emulator: the watchdog reset the chip", file=sys.stderr, flush=True)
            self._restart(BY_WATCHDOG)
        self.next_compare, self._next_event = first, min(first, self._next_send, now + _WATCHDOG_MICROS)

    def silence_timer(self) -> None:
        """Let TIMER0 interrupt no more."""
        self.registers[ISER] &= ~(1 << TIMER_IRQ)

    def _raise(self, event: int) -> None:
        self.registers[event] = 1

    def _announce_byte(self, _: int = 0) -> None:
        self.registers[RXDRDY] = 1 if self.received and self.registers[UART + START] else 0

    def _receive(self) -> int:
        self.idle_rounds = 0
        if not (self.received and self.registers[UART + START]):
            return 0
        byte = self.received.popleft()
        self.registers[RXDRDY] = 1 if self.received else 0
        return byte

    def _check_uart(self, _: int) -> None:
        pins = {self.registers[PSELTXD], self.registers[PSELRXD]}
        if (
            self.registers[UART + ENABLE] != 4
            or not self.registers[BAUDRATE]
            or len(pins & {*range(32)}) != 2
        ):
            halt("UART0 was started without ENABLE, BAUDRATE, PSELTXD and PSELRXD all set")
        if not self.registers[HFCLKSTARTED]:
            halt("UART0 was started before the crystal")
        self._announce_byte()

    def _send(self, byte: int) -> None:
        self.idle_rounds = 0
        if self.registers[UART + STARTTX]:
            self.sent.append(byte & 0xFF)
            self.registers[TXDRDY] = 1

    def _start_timer(self, _: int) -> None:
        if (self.registers[BITMODE], self.registers[PRESCALER]) != (3, 4):
            halt("TIMER0 is modelled only as 32 bits of microseconds")
        self._schedule(0)

    def _disable_compares(self, bits: int) -> None:
        self.registers[TIMER + INTENSET] &= ~bits
        self._schedule(0)

    def _schedule(self, _: int) -> None:
        registers, after = self.registers, self.micros + 1
        enabled = registers[TIMER + INTENSET] >> 16 if registers[TIMER + START] else 0
        self._compares = {
            n: after + (registers[CC + n] - self._origin - after) % 2**32
            for n in range(4)
            if enabled >> n & 1
        }
        self.next_compare = min(self._compares.values(), default=NEVER)
        self._next_event = min(self._next_event, self.next_compare)

    def _set_compare(self, n: int, value: int) -> None:
        if n in (compares := self._compares):
            after = self.micros + 1
            compares[n] = after + (value - self._origin - after & _WORD)
            self.next_compare = due = min(compares.values())
            if due < self._next_event:
                self._next_event = due

    def _capture_into(self, register: int) -> Callable[[int], None]:
        registers, origin, started = self.registers, self._origin, TIMER + START

        def capture(_: int) -> None:
            self.micros = now = self.micros + MICROS_PER_CLOCK_READING
            if now >= self._next_event:
                self.advance(0)
            registers[register] = origin + now & _WORD if registers[started] else 0

        return capture

    def _convert(self, _: int) -> None:
        registers, now = self.registers, self.micros
        if not registers[ADC + ENABLE]:
            return
        number, column, volts, share, reference, steps, micros = self._conversion(registers[ADC_CONFIG])
        if column is not None:
            volts = self._script.value(column, now)
            if now in self._traced:
                self._report(b"reading", number)
        elif volts is None:
            volts = SUPPLY_VOLTS * (0.5 + 0.25 * math.sin(2 * math.pi * (number + 1) * now / 1e6))
        counts = round(volts * share / reference * steps)
        registers[ADC_RESULT] = 0 if counts < 0 else counts if counts < steps else steps - 1
        registers[ADC_END], self.idle_rounds = 1, 0
        self.advance(micros)

    def _decode(self, config: int) -> _Conversion:
        number, source = (config >> 8 & 0xFF).bit_length() - 1, config >> 2 & 7
        share, reference = _INPUT_SHARES.get(source), self._references.get(config >> 5 & 3)
        if share is None or reference is None:
            halt(f"the ADC's CONFIG, {config:#x}, names no input, or no reference for {self._supply:g} V")
        column: int | None = None
        volts = self._supply if source in _SUPPLY_AS_INPUT else None
        if volts is None and self._analog is not None:
            column, volts = self._analog.get(number), 0.0
        return number, column, volts, share, reference, 256 << (config & 3), _CONVERSION_MICROS[config & 3]

    def acceleration(self) -> list[float]:
        """In g, along the accelerometer's three axes."""
        axes = self._axes
        return [self._script.value(axes[n], self.micros) if n in axes else 0.0 for n in range(3)]

    def _levels(self) -> int:
        """A pin whose input buffer is disconnected, as each is after a reset, reads 0."""
        script, levels = self._script, 0
        for pin, column in self._digital.items():
            levels |= (script.value(column, self.micros) > 0.5) << pin
        if script.adxl345:
            levels |= self._accelerometer.data_out << script.adxl345[3]
        return levels & self._connected

    def _configure(self, pin: int, settings: int) -> None:
        self._connected = self._connected & ~(1 << pin) | (not settings & 2) << pin
        self._direct(self.registers[DIR] & ~(1 << pin) | (settings & 1) << pin)

    def _direct(self, outputs: int) -> None:
        self.registers[DIR] = outputs
        self._drive(self.registers[OUT])

    def _drive(self, levels: int) -> None:
        self.registers[OUT] = levels
        script, driven = self._script, levels & self.registers[DIR]
        if script.adxl345 and all(self.registers[DIR] >> pin & 1 for pin in script.adxl345[:3]):
            self._accelerometer.sense(*(bool(driven >> pin & 1) for pin in script.adxl345[:3]))
            self.idle_rounds = 0
        if script.alarm is not None and script.end is not None and driven >> script.alarm & 1 != self._alarm:
            self._alarm ^= 1
            self._report(b"alarm", self._alarm)

    def _report(self, kind: bytes, value: int) -> None:
        self.flush()
        sys.stdout.buffer.write(b"%d %s %d\n" % (self.micros, kind, value))

    def _erase(self, address: int) -> None:
        offset = address - nrf51_flash.ORIGIN
        if self.registers[NVMC_CONFIG] != ERASING or offset not in range(
            0, nrf51_flash.SIZE, nrf51_flash.PAGE_SIZE
        ):
            halt("only a page of the storage may be erased, and only while NVMC's CONFIG allows erasing")
        self.storage.erase(offset)

    def _feed(self, _: int) -> None:
        self.fed_at = self.micros
        self.idle_rounds += 1

    def _reset(self, value: int) -> None:
        if value == 0x05FA0004:
            self._restart(BY_REQUEST)

    def _restart(self, reason: int) -> NoReturn:
        self.batch = 1
        self.flush()
        if self._script.end is not None:
            self._report(b"restart", 1)
            sys.stdout.buffer.flush()
        _REASONS_FILE.write_text(str(self._reasons | reason), encoding="ascii")
        os._exit(RESET_STATUS)

    def _clear_reasons(self, ones: int) -> None:
        self.registers[RESETREAS] = self._reasons = self._reasons & ~ones
