"""An nRF51822 under Unicorn, with its UART on standard input and output.

    python nrf51822.py monitor.bin

Unicorn is under the GPL, so this is a program of its own, which nothing imports. It runs the bytes that would
be flashed, from the reset vector. Unicorn supplies the Cortex-M0's instructions; interrupts and the crystal,
UART0, TIMER0, watchdog, GPIO and ADC are modelled here, as far as a monitor uses them. Another peripheral
stops the emulator with a message, as does a UART that would be mute on a board.

Time is counted from the work done and never runs ahead of the wall clock. So a busy computer slows the chip
down instead of making it miss samples or its watchdog, and an idle chip uses no processor time.
"""

import math
import os
import signal
import struct
import sys
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import NoReturn

from unicorn import UC_ARCH_ARM, UC_HOOK_CODE, UC_MODE_THUMB, UC_PROT_EXEC, UC_PROT_READ, Uc, UcError
from unicorn import arm_const as arm

RESET_STATUS = 75  # see relay.py
FLASH_SIZE, RAM, RAM_SIZE = 256 * 1024, 0x2000_0000, 16 * 1024
RETURN = FLASH_SIZE  # where a handler returns to: a page of its own, after the flash
WFI = b"\x30\xbf"
SLICE = 4_000  # instructions between looks at the interrupts
MASKED_STEPS = 50  # how far to follow code that keeps a pending interrupt waiting
HANDLER_LIMIT = 10_000_000
INSTRUCTIONS_PER_MICRO = 16
MICROS_PER_CLOCK_READING = 20  # stands for the work between two readings

CLOCK, UART, ADC, TIMER, WDT = 0x4000_0000, 0x4000_2000, 0x4000_7000, 0x4000_8000, 0x4001_0000
GPIO, CORE = 0x5000_0000, 0xE000_E000
START, STARTTX, INTENSET, ENABLE = 0x000, 0x008, 0x304, 0x500
HFCLKSTARTED = CLOCK + 0x100
RXDRDY, TXDRDY, PSELTXD, PSELRXD, RXD, TXD, BAUDRATE = (
    UART + offset for offset in (0x108, 0x11C, 0x50C, 0x514, 0x518, 0x51C, 0x524)
)
ADC_END, ADC_CONFIG, ADC_RESULT = ADC + 0x100, ADC + 0x504, ADC + 0x508
CAPTURE, COMPARE, BITMODE, PRESCALER, CC = (TIMER + offset for offset in (0x040, 0x140, 0x508, 0x510, 0x540))
CRV, RR = WDT + 0x504, WDT + 0x600
ISER, AIRCR = CORE + 0x100, CORE + 0xD0C
UART_IRQ, TIMER_IRQ = 2, 8


def halt(reason: str) -> NoReturn:
    print(f"nRF51822 emulator: {reason}", file=sys.stderr, flush=True)
    os._exit(1)


class Peripherals:
    """Every register keeps what was written to it; `on_write` and `read` add what else it does."""

    def __init__(self) -> None:
        self.registers: defaultdict[int, int] = defaultdict(int)
        self.received: deque[int] = deque()
        self.sent = bytearray()
        self.micros = 0
        self.fed_at = 0
        self.on_write: dict[int, Callable[[int], None]] = {
            CLOCK + START: lambda _: self._raise(HFCLKSTARTED),
            UART + START: self._check_uart,
            TXD: self._send,
            ADC + START: self._convert,
            TIMER + START: self._check_timer,
            **{CAPTURE + 4 * n: partial(self._capture, n) for n in range(4)},
            WDT + START: self._feed,
            RR: lambda key: self._feed(key) if key == 0x6E524635 else None,
            AIRCR: self._reset,
        }

    def read(self, address: int) -> int:
        if address == RXDRDY:
            return self._byte_waits()
        if address == RXD and self._byte_waits():
            return self.received.popleft()
        return self.registers[address]

    def write(self, address: int, value: int) -> None:
        if address & 0xFFF == INTENSET or address == ISER:
            value |= self.registers[address]
        self.registers[address] = value
        if action := self.on_write.get(address):
            action(value)

    def flush(self) -> None:
        if self.sent:
            sys.stdout.buffer.write(self.sent)
            sys.stdout.buffer.flush()
            self.sent.clear()

    def pending_interrupt(self) -> int | None:
        enabled = self.registers[ISER]
        if enabled >> UART_IRQ & 1 and self.registers[UART + INTENSET] & 4 and self._byte_waits():
            return UART_IRQ
        if enabled >> TIMER_IRQ & 1 and any(self.registers[COMPARE + 4 * n] for n in self._compares()):
            return TIMER_IRQ
        return None

    def micros_to_next_event(self) -> int:
        return min([1_000_000, *map(self._micros_to_compare, self._compares())])

    def advance(self, micros: int) -> None:
        for n in self._compares():
            if self._micros_to_compare(n) <= micros:
                self._raise(COMPARE + 4 * n)
        self.micros += micros
        if self.registers[WDT + START] and self.micros - self.fed_at > self.registers[CRV] * 1e6 / 32768:
            print("nRF51822 emulator: the watchdog reset the chip", file=sys.stderr, flush=True)
            os._exit(RESET_STATUS)

    def _raise(self, event: int) -> None:
        self.registers[event] = 1

    def _byte_waits(self) -> bool:
        return bool(self.received and self.registers[UART + START])

    def _compares(self) -> list[int]:
        enabled = self.registers[TIMER + INTENSET] >> 16 if self.registers[TIMER + START] else 0
        return [n for n in range(4) if enabled >> n & 1]

    def _micros_to_compare(self, n: int) -> int:
        return (self.registers[CC + 4 * n] - self.micros - 1) % 2**32 + 1

    def _check_uart(self, _: int) -> None:
        pins = {self.registers.get(select, 32) for select in (PSELTXD, PSELRXD)}
        if (
            self.registers[UART + ENABLE] != 4
            or not self.registers[BAUDRATE]
            or len(pins & {*range(32)}) != 2
        ):
            halt("UART0 was started without ENABLE, BAUDRATE, PSELTXD and PSELRXD all set")
        if not self.registers[HFCLKSTARTED]:
            halt("UART0 was started before the crystal")

    def _check_timer(self, _: int) -> None:
        if (self.registers[BITMODE], self.registers.get(PRESCALER, 4)) != (3, 4):
            halt("TIMER0 is modelled only as 32 bits of microseconds")

    def _send(self, byte: int) -> None:
        if self.registers[UART + STARTTX]:
            self.sent.append(byte & 0xFF)
            self._raise(TXDRDY)

    def _capture(self, n: int, _: int) -> None:
        self.advance(MICROS_PER_CLOCK_READING)
        self.registers[CC + 4 * n] = self.micros % 2**32 if self.registers[TIMER + START] else 0

    def _convert(self, _: int) -> None:
        """Analog input N carries a sine of N + 1 Hz over the middle half of the ADC's range."""
        config = self.registers[ADC_CONFIG]
        if self.registers[ADC + ENABLE]:
            hertz, full_scale = (config >> 8 & 0xFF).bit_length(), 256 << (config & 3)
            level = 0.5 + 0.25 * math.sin(2 * math.pi * hertz * self.micros / 1e6)
            self.registers[ADC_RESULT] = round(level * full_scale)
            self._raise(ADC_END)

    def _feed(self, _: int) -> None:
        self.fed_at = self.micros

    def _reset(self, value: int) -> None:
        if value == 0x05FA0004:
            self.flush()
            os._exit(RESET_STATUS)


class Chip:
    def __init__(self, image: bytes) -> None:
        self.flash = image.ljust(FLASH_SIZE, b"\xff")
        self.peripherals = Peripherals()
        self.input_arrived = threading.Event()
        self.wakes_at: int | None = None  # the address after the WFI that was reached last
        self.lead = 0.0  # seconds by which the chip's time is ahead of the wall clock
        # UC_MODE_MCLASS would ignore the model, and let this Cortex-M0 divide.
        self.cpu = Uc(UC_ARCH_ARM, UC_MODE_THUMB)
        self.cpu.ctl_set_cpu_model(arm.UC_CPU_ARM_CORTEX_M0)
        self.cpu.mem_map(0, FLASH_SIZE + 0x1000, UC_PROT_READ | UC_PROT_EXEC)
        self.cpu.mem_write(0, self.flash)
        self.cpu.mem_map(RAM, RAM_SIZE)
        self.cpu.mem_write(RAM, b"\xa5" * RAM_SIZE)  # silicon does not start with zeros either
        for base in (CLOCK, UART, ADC, TIMER, WDT, GPIO, CORE):
            self.cpu.mmio_map(base, 0x1000, self._read, base, self._write, base)
        for address in range(0, len(image), 2):
            if image[address : address + 2] == WFI:
                self.cpu.hook_add(UC_HOOK_CODE, self._note_wfi, begin=address, end=address)

    def run(self) -> NoReturn:
        self.cpu.reg_write(arm.UC_ARM_REG_SP, self._vector(0))
        address = self._vector(1)
        while True:
            wall, start = time.monotonic(), self.peripherals.micros
            self.wakes_at = None
            address = self._execute(address, SLICE)
            self.peripherals.flush()
            if address == self.wakes_at:
                self._sleep()
            else:
                end = max(start + SLICE // INSTRUCTIONS_PER_MICRO, self.peripherals.micros)
                self.peripherals.advance(end - self.peripherals.micros)
                self._keep_pace((end - start) / 1e6 - (time.monotonic() - wall))
            address = self._take_interrupt(address)

    def listen(self) -> NoReturn:
        while received := os.read(0, 4096):
            self.peripherals.received.extend(received)
            self.input_arrived.set()
        os._exit(0)

    def _vector(self, number: int) -> int:
        address: int = struct.unpack_from("<I", self.flash, 4 * number)[0]
        if number and not (address & 1 and address < FLASH_SIZE):
            halt(f"vector {number} holds {address:#x}, which is no Thumb code in the flash")
        return address & ~1

    def _execute(self, address: int, instructions: int) -> int:
        try:
            self.cpu.emu_start(address | 1, RETURN, count=instructions)
        except UcError as error:
            halt(f"{error} at {self.cpu.reg_read(arm.UC_ARM_REG_PC):#x}")
        return int(self.cpu.reg_read(arm.UC_ARM_REG_PC))

    def _take_interrupt(self, address: int) -> int:
        """Run a pending interrupt's handler to its end. Returns where the interrupted code goes on."""
        if (number := self.peripherals.pending_interrupt()) is None:
            return address
        steps = 0
        while self.cpu.reg_read(arm.UC_ARM_REG_PRIMASK):
            if (steps := steps + 1) > MASKED_STEPS:
                return address
            address = self._execute(address, 1)
        interrupted = self.cpu.context_save()
        frame = self.cpu.reg_read(arm.UC_ARM_REG_SP) - 32 & ~7
        self.cpu.mem_write(frame, bytes(32))  # the registers that the core would stack
        self.cpu.reg_write(arm.UC_ARM_REG_SP, frame)
        self.cpu.reg_write(arm.UC_ARM_REG_LR, RETURN | 1)
        if self._execute(self._vector(16 + number), HANDLER_LIMIT) != RETURN:
            halt(f"the handler of interrupt {number} does not return")
        self.cpu.context_restore(interrupted)
        return address

    def _sleep(self) -> None:
        self.input_arrived.clear()
        if self.peripherals.pending_interrupt() is None:
            longest, start = self.peripherals.micros_to_next_event(), time.monotonic()
            self.input_arrived.wait(longest / 1e6)
            self.peripherals.advance(min(longest, math.ceil((time.monotonic() - start) * 1e6)))

    def _keep_pace(self, gained: float) -> None:
        self.lead = max(self.lead + gained, 0)
        if self.lead > 0.005:
            time.sleep(self.lead)
            self.lead = 0

    def _note_wfi(self, _cpu: object, address: int, _size: int, _data: object) -> None:
        self.wakes_at = address + 2

    def _read(self, _cpu: object, offset: int, _size: int, base: int) -> int:
        return self.peripherals.read(base + offset)

    def _write(self, _cpu: object, offset: int, _size: int, value: int, base: int) -> None:
        self.peripherals.write(base + offset, value)


if __name__ == "__main__":
    if sys.platform == "win32":
        import msvcrt

        msvcrt.setmode(0, os.O_BINARY)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    chip = Chip(Path(sys.argv[1]).read_bytes())
    threading.Thread(target=chip.listen, daemon=True).start()
    chip.run()
