"""An nRF51822 under Unicorn, with its UART on standard input and output.

    python nrf51822.py monitor.bin

Unicorn is under the GPL, so this is a program of its own, which nothing imports. It runs the bytes that would
be flashed, from the reset vector. Unicorn supplies the Cortex-M0's instructions; interrupts are modelled
here, and the peripherals in `chips/`. Another peripheral stops the emulator with a message, as does a UART
that would be mute on a board. A pin script in the working folder drives the inputs.

Time is counted from the work done and never runs ahead of the wall clock, unless the script has an end or
is in a hurry. So a busy computer slows the chip down instead of making it miss samples or its watchdog, and
an idle chip uses no processor time.
"""

import ctypes
import math
import mmap
import os
import signal
import struct
import sys
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NoReturn

from unicorn import (
    UC_ARCH_ARM,
    UC_ERR_FETCH_PROT,
    UC_MODE_THUMB,
    UC_PROT_ALL,
    UC_PROT_EXEC,
    UC_PROT_READ,
    UC_PROT_WRITE,
    Uc,
    UcError,
)
from unicorn import arm_const as arm

from rigwatch.hil_tests.chips import nrf51_flash
from rigwatch.hil_tests.chips.nrf51 import ISPR, PAGES, Peripherals, halt
from rigwatch.hil_tests.chips.pin_script import PinScript

FLASH_SIZE, RAM, RAM_SIZE = 256 * 1024, 0x2000_0000, 16 * 1024
WFI, CPSIE = b"\x30\xbf", b"\x62\xb6"
RETURN = FLASH_SIZE  # where a handler returns to: a WFI on a page of its own, which stops Unicorn cheaply
DISPLACED, NOWHERE = RETURN + 0x10, RETURN + 0x1000
PUSH_WITH_LR = 0xB5  # the high byte
SLICE = 4_000  # instructions between looks at the interrupts
SHORT_SLICE = 160
MASKED_STEPS = 50  # how far to follow code that keeps a pending interrupt waiting
HANDLER_LIMIT = 10_000_000
MOST_HANDLERS = 8  # in a row, before the clock is looked at again
INSTRUCTIONS_PER_MICRO = 16
LONGEST_STRIDE, HUNG_STRIDE = 2_000, 20_000  # microseconds
IDLE_ROUNDS = 3
LISTENING_SECONDS = 0.05  # a host that has been silent for so long has asked what it wanted
HURRIED_BATCH = 1024  # bytes
COUNTS_PER_G, AXES_BYTES = 256, 6


class Fetches:
    """The calls of `rw_adxl345_read`, at `entry`, on this `cpu`, whose sensor feels this `acceleration`.

    The driver moves every bit with four accesses to the pins, each of which calls into Python. So what it has
    once made of a sample is remembered, and handed to its caller when the sensor holds that sample again.
    A WFI takes the place of its first instruction, which stops Unicorn at `stop`. That instruction
    saves registers, and so can run at `DISPLACED` instead.
    """

    def __init__(self, cpu: Uc, entry: int, acceleration: Callable[[], Sequence[float]]) -> None:
        self._cpu, self._acceleration = cpu, acceleration
        self.stop = entry + len(WFI)
        self._known: dict[tuple[int, ...], bytes] = {}
        self._answered = False
        cpu.mem_write(DISPLACED, bytes(cpu.mem_read(entry, len(WFI))) + WFI)
        cpu.mem_write(entry, WFI)

    def serve(self, call: Callable[[int], None], store: Callable[[int, bytes], None]) -> int:
        """Complete the call that has stopped, and return where its caller goes on.

        `call` runs the function at an address to its end, and `store` writes to the RAM.
        """
        cpu, axes = self._cpu, self._acceleration()
        out, caller = cpu.reg_read(arm.UC_ARM_REG_R1), cpu.reg_read(arm.UC_ARM_REG_LR)
        sample = None if math.isnan(sum(axes)) else tuple(round(g * COUNTS_PER_G) for g in axes)
        if self._answered and sample in self._known:
            store(out, self._known[sample])
            cpu.reg_write(arm.UC_ARM_REG_R0, 1)
            return int(caller) & ~1
        cpu.reg_write(arm.UC_ARM_REG_LR, RETURN | 1)
        cpu.emu_start(DISPLACED | 1, NOWHERE, count=SHORT_SLICE)
        call(self.stop)
        # A sensor that has just been found again may still be setting itself up.
        was_steady, self._answered = self._answered, bool(sample and cpu.reg_read(arm.UC_ARM_REG_R0))
        if sample and was_steady and self._answered:
            self._known[sample] = bytes(cpu.mem_read(out, AXES_BYTES))
        return int(caller) & ~1


def _stride(script: PinScript) -> int:
    """A firmware that polls without sleeping is led through the table row by row, or more finely."""
    return max(min(round(1e6 / script.rate), LONGEST_STRIDE), 1)


class Chip:
    """The processor with `image` in its flash, and with `script` on its pins if there is one."""

    def __init__(self, image: bytes, script: PinScript | None) -> None:
        self.flash = image.ljust(FLASH_SIZE, b"\xff") + WFI
        self.peripherals = Peripherals(script)
        self.script = script or PinScript()
        self.input_arrived = threading.Event()
        self.last_input = math.inf  # by the wall clock
        self.lead = 0.0  # seconds by which the chip's time is ahead of the wall clock
        # UC_MODE_MCLASS would ignore the model, and let this Cortex-M0 divide.
        self.cpu = Uc(UC_ARCH_ARM, UC_MODE_THUMB)
        self.cpu.ctl_set_cpu_model(arm.UC_CPU_ARM_CORTEX_M0)
        for start, stop in ((0, nrf51_flash.ORIGIN), (RETURN, NOWHERE)):
            self.cpu.mem_map(start, stop - start, UC_PROT_READ | UC_PROT_EXEC)
            self.cpu.mem_write(start, self.flash[start:stop])
        storage = self.peripherals.recall, None, self.peripherals.program, None
        self.cpu.mmio_map(nrf51_flash.ORIGIN, nrf51_flash.SIZE, *storage)
        # Unicorn looks for translated code at each write to memory that may run, and in each mem_write.
        self._ram = mmap.mmap(-1, RAM_SIZE)
        self._ram.write(b"\xa5" * RAM_SIZE)  # silicon does not start with zeros either
        pointer = ctypes.addressof(ctypes.c_char.from_buffer(self._ram))
        self.cpu.mem_map_ptr(RAM, RAM_SIZE, UC_PROT_READ | UC_PROT_WRITE, pointer)
        for page in PAGES:
            self.cpu.mmio_map(page, 0x1000, self.peripherals.read, page, self.peripherals.write, page)
        self.cpu.reg_write(arm.UC_ARM_REG_SP, self._vector(0))
        self.interrupted = self.cpu.context_save()
        self.fetches: Fetches | None = None
        if script and script.fetch and self.flash[script.fetch + 1] == PUSH_WITH_LR:
            self.fetches = Fetches(self.cpu, script.fetch, self.peripherals.acceleration)

    def run(self) -> NoReturn:
        """Keep to the wall clock, but for the time that the script hurries through."""
        address, script, peripherals = self._vector(1), self.script, self.peripherals
        if script.hurry:
            while peripherals.received or time.monotonic() - self.last_input < LISTENING_SECONDS:
                address = self._step(address)
            script.begins, peripherals.batch = peripherals.micros, HURRIED_BATCH
            address = self._run_until(peripherals.micros + script.hurry, address, _stride(script))
            peripherals.batch = 1
        while not script.once or peripherals.micros - script.begins < script.duration:
            address = self._step(address)
        halt("the simulated machine has made all the strokes of this run. Record a number of cycles")

    def _step(self, address: int) -> int:
        """A slice of work, or a sleep, by the wall clock. Returns where the code goes on."""
        wall, start = time.monotonic(), self.peripherals.micros
        address, sleeps = self._work(address, SLICE)
        self._keep_pace((self.peripherals.micros - start) / 1e6 - (time.monotonic() - wall))
        if sleeps:
            self._sleep()
        return self._take_interrupts(address)

    def play(self, script: PinScript) -> None:
        """Run to the end of `script` without waiting."""
        assert script.end is not None
        address, stride = self._vector(1), _stride(script)
        if script.stall is not None:
            address = self._run_until(script.stall, address, stride)
            self.peripherals.silence_timer()
        self._run_until(script.hang or script.end, address, stride)
        while self.peripherals.micros < script.end:
            self.peripherals.advance(HUNG_STRIDE)

    def _run_until(self, end: int, address: int, stride: int) -> int:
        """An idle loop gains `stride` microseconds a round. Returns where the code goes on."""
        peripherals, instructions = self.peripherals, SHORT_SLICE
        while peripherals.micros < end:
            address, sleeps = self._work(address, instructions)
            if sleeps:
                instructions, peripherals.idle_rounds = SLICE, 0
                if peripherals.pending_interrupt() is None:
                    peripherals.advance(peripherals.micros_to_next_event())
            elif peripherals.idle_rounds >= IDLE_ROUNDS and peripherals.pending_interrupt() is None:
                peripherals.advance(min(stride, peripherals.micros_to_next_event()))
                peripherals.idle_rounds = IDLE_ROUNDS - 1
            address = self._take_interrupts(address)
        return address

    def listen(self) -> NoReturn:
        """Pass standard input to the UART, and end the process with it."""
        while received := os.read(0, 4096):
            self.peripherals.received.extend(received)
            self.last_input = time.monotonic()
            self.input_arrived.set()
        os._exit(0)

    def _vector(self, number: int) -> int:
        address: int = struct.unpack_from("<I", self.flash, 4 * number)[0]
        if number and not (address & 1 and address < FLASH_SIZE):
            halt(f"vector {number} holds {address:#x}, which is no Thumb code in the flash")
        return address & ~1

    def _work(self, address: int, instructions: int) -> tuple[int, bool]:
        """Run until a timer is due, at most. Returns where the code goes on, and whether it sleeps first."""
        peripherals, start = self.peripherals, self.peripherals.micros
        micros = min(instructions // INSTRUCTIONS_PER_MICRO, max(peripherals.next_compare - start, 1))
        address = self._execute(address, micros * INSTRUCTIONS_PER_MICRO)
        peripherals.flush()
        if not (sleeps := self.flash[address - 2 : address] == WFI):
            peripherals.advance(max(start + micros - peripherals.micros, 0))
        return address, sleeps

    def _execute(self, address: int, instructions: int) -> int:
        try:
            self.cpu.emu_start(address | 1, NOWHERE, count=instructions)
        except UcError as error:
            address = self.cpu.reg_read(arm.UC_ARM_REG_PC)
            if error.errno != UC_ERR_FETCH_PROT or not 0 <= address - RAM < RAM_SIZE:
                halt(f"{error} at {address:#x}")
            self.cpu.mem_protect(RAM, RAM_SIZE, UC_PROT_ALL)
            return self._execute(address, instructions)
        address = int(self.cpu.reg_read(arm.UC_ARM_REG_PC))
        if self.fetches and address == self.fetches.stop:
            return self._execute(self.fetches.serve(self._call, self._store), instructions)
        return address

    def _store(self, address: int, data: bytes) -> None:
        if not 0 <= (at := address - RAM) <= RAM_SIZE - len(data):
            halt(f"the stack has left the RAM, at {address:#x}")
        self._ram[at : at + len(data)] = data

    def _call(self, function: int) -> None:
        self.cpu.reg_write(arm.UC_ARM_REG_LR, RETURN | 1)
        if self._execute(function, HANDLER_LIMIT) != RETURN + len(WFI):
            halt(f"the code at {function:#x} does not return")

    def _take_interrupts(self, address: int) -> int:
        """Run each pending interrupt's handler to its end. Returns where the interrupted code goes on."""
        if (number := self.peripherals.pending_interrupt()) is None:
            return address
        steps = 0
        # Handlers may as well run just before a CPSIE as just after it, which saves a step on every wake-up.
        while self.flash[address : address + 2] != CPSIE and self.cpu.reg_read(arm.UC_ARM_REG_PRIMASK):
            if (steps := steps + 1) > MASKED_STEPS:
                return address
            address = self._execute(address, 1)
        self.cpu.context_update(self.interrupted)
        frame = self.cpu.reg_read(arm.UC_ARM_REG_SP) - 32 & ~7
        self._store(frame, bytes(32))  # the registers that the core would stack
        self.cpu.reg_write(arm.UC_ARM_REG_SP, frame)
        for _ in range(MOST_HANDLERS):
            self.peripherals.registers[ISPR] &= ~(1 << number)
            self._call(self._vector(16 + number))
            if (number := self.peripherals.pending_interrupt()) is None:
                break
        self.cpu.context_restore(self.interrupted)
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


if __name__ == "__main__":
    if sys.platform == "win32":
        import msvcrt

        msvcrt.setmode(0, os.O_BINARY)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    pins = PinScript.load(Path())
    chip = Chip(Path(sys.argv[1]).read_bytes(), pins)
    if pins and pins.end is not None:
        chip.play(pins)
    else:
        threading.Thread(target=chip.listen, daemon=True).start()
        chip.run()
