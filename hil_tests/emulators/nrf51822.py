"""An nRF51822 under Unicorn, with its UART on standard input and output.

    python nrf51822.py monitor.bin

Unicorn is under the GPL, so this is a program of its own, which nothing imports. It runs the bytes that would
be flashed, from the reset vector. Unicorn supplies the Cortex-M0's instructions; interrupts are modelled
here, and the peripherals in `chips/`. Another peripheral stops the emulator with a message, as does a UART
that would be mute on a board. A pin script in the working folder drives the inputs.

Time is counted from the work done. Unless the script has an end or is in a hurry, it gains on the wall clock
only the time that the host's bytes would have spent on a wire. So a busy computer slows the chip down instead
of making it miss samples or its watchdog, and an idle chip uses no processor time.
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
from ctypes import CFUNCTYPE, byref, c_bool, c_int, c_int64, c_size_t, c_uint, c_uint32, c_uint64, c_void_p
from functools import cache, partial
from pathlib import Path
from typing import NoReturn

from unicorn import (
    UC_ARCH_ARM,
    UC_ERR_FETCH_PROT,
    UC_HOOK_MEM_WRITE_PROT,
    UC_HOOK_TLB_FILL,
    UC_MEM_FETCH,
    UC_MODE_THUMB,
    UC_PROT_ALL,
    UC_PROT_EXEC,
    UC_PROT_READ,
    UC_PROT_WRITE,
    UC_TLB_VIRTUAL,
    Uc,
    UcError,
)
from unicorn.arm_const import UC_ARM_REG_LR as LR
from unicorn.arm_const import UC_ARM_REG_PC as PC
from unicorn.arm_const import UC_ARM_REG_PRIMASK as PRIMASK
from unicorn.arm_const import UC_ARM_REG_R0 as R0
from unicorn.arm_const import UC_ARM_REG_R1 as R1
from unicorn.arm_const import UC_ARM_REG_SP as SP
from unicorn.arm_const import UC_CPU_ARM_CORTEX_M0
from unicorn.unicorn_py3.unicorn import uc_tlb_entry, uclib

from rigwatch.hil_tests.chips import nrf51_flash
from rigwatch.hil_tests.chips.nrf51 import ADDRESSES, ISPR, SET_ONLY, UART, UART_IRQ, Peripherals, halt
from rigwatch.hil_tests.chips.pin_script import PinScript

FLASH_SIZE, RAM, RAM_SIZE = 256 * 1024, 0x2000_0000, 16 * 1024
WFI, CPSIE = b"\x30\xbf", b"\x62\xb6"
RETURN = FLASH_SIZE  # where a handler returns to: a WFI on a page of its own, which stops Unicorn cheaply
DISPLACED = RETURN + 0x10
BLOCK = 0x400  # the least memory that Unicorn maps
STACKED = bytes(32)  # stands for the registers that the core stacks at an interrupt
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
MICROS_PER_BYTE = 80  # that a line of 115,200 baud takes, at least
LATENCY_MICROS = 3_000  # for which a busy chip's bytes are gathered, as by a USB adapter
HURRIED_BATCH = 1024  # bytes
COUNTS_PER_G, AXES_BYTES = 256, 6

# Callbacks as unicorn.h declares them, but for a last argument that is not used.
_LOAD = CFUNCTYPE(c_uint64, c_void_p, c_uint64, c_uint, c_size_t)
_STORE = CFUNCTYPE(None, c_void_p, c_uint64, c_uint, c_uint64, c_size_t)
_REFUSED_STORE = CFUNCTYPE(c_bool, c_void_p, c_int, c_uint64, c_int, c_int64)
_FILL = CFUNCTYPE(c_bool, c_void_p, c_uint64, c_int, c_void_p)


class Core:
    """Unicorn's Cortex-M0. What happens at each sample or byte goes straight to its C functions.

    Their Python wrappers would take longer than the firmware does.
    """

    def __init__(self) -> None:
        # UC_MODE_MCLASS would ignore the model, and let this Cortex-M0 divide.
        self.unicorn = Uc(UC_ARCH_ARM, UC_MODE_THUMB)
        self.unicorn.ctl_set_cpu_model(UC_CPU_ARM_CORTEX_M0)
        self.unicorn.ctl_set_tlb_mode(UC_TLB_VIRTUAL)
        self.unicorn.ctl_exits_enabled(True)  # and there are none, so a run ends only by its count or a WFI
        self._engine, self._word, self._ram_runs = self.unicorn._uch, c_uint32(), False
        self._pointer, self._begin, self._count = byref(self._word), c_uint64(), c_size_t()
        self._kept: list[object] = [context := self.unicorn.context_save()]
        self._hook(UC_HOOK_TLB_FILL, _FILL(self._permit), 1, 0)
        # Indexing gives a function that converts no argument.
        self.save = partial(uclib["uc_context_save"], self._engine, context.context)
        self.restore = partial(uclib["uc_context_restore"], self._engine, context.context)
        self._read, self._write = uclib["uc_reg_read"], uclib["uc_reg_write"]
        unused = c_uint64()
        self._start = partial(uclib["uc_emu_start"], self._engine, self._begin, unused, unused, self._count)

    def get(self, register: int) -> int:
        self._read(self._engine, register, self._pointer)
        return self._word.value

    def set(self, register: int, value: int) -> None:
        self._word.value = value
        self._write(self._engine, register, self._pointer)

    def run(self, address: int, instructions: int) -> int:
        """Up to a WFI, or for so many `instructions`. Returns where the code goes on."""
        self._begin.value, self._count.value = address | 1, instructions
        error = self._start()
        self._read(self._engine, PC, self._pointer)
        address = self._word.value
        if not error:
            return address
        if error != UC_ERR_FETCH_PROT or not 0 <= address - RAM < RAM_SIZE:
            halt(f"{UcError(error)} at {address:#x}")
        self._ram_runs = True
        self.unicorn.mem_protect(RAM, RAM_SIZE, UC_PROT_ALL)
        return self.run(address, instructions)

    def share(self, address: int, memory: mmap.mmap, offset: int, size: int, rights: int) -> None:
        """Put `size` bytes of `memory`, from `offset`, at `address`."""
        pointer = ctypes.addressof(ctypes.c_char.from_buffer(memory, offset))
        self.unicorn.mem_map_ptr(address, size, rights, pointer)
        self.unicorn.mem_protect(address, size, rights)  # or a store that a hook has handled is made too

    def connect(self, peripherals: Peripherals) -> None:
        """A block of registers calls back at a load or a store only if one of its registers must know."""
        read, write = (
            _LOAD(peripherals.read),
            _STORE(
                lambda cpu, offset, size, value, base: peripherals.write(
                    cpu, None, base + offset, size, value
                )
            ),
        )
        self._kept += read, write
        words = BLOCK // 4
        loads = {register // words for register in peripherals.on_read}
        stores = {register // words for register in (*peripherals.on_write, *SET_ONLY)}
        for block, address in enumerate(ADDRESSES[::words]):
            if block in loads:
                self._check(uclib.uc_mmio_map(self._engine, address, BLOCK, read, address, write, address))
            else:
                rights = UC_PROT_READ if block in stores else UC_PROT_READ | UC_PROT_WRITE
                self.share(address, peripherals.memory, block * BLOCK, BLOCK, rights)
        self._hook(UC_HOOK_MEM_WRITE_PROT, _REFUSED_STORE(peripherals.write), ADDRESSES[0], ADDRESSES[-1] + 3)

    def _hook(self, kind: int, callback: object, first: int, last: int) -> None:
        self._kept.append(callback)
        self._check(uclib.uc_hook_add(self._engine, byref(c_size_t()), kind, callback, None, first, last))

    def _permit(self, _cpu: object, page: int, access: int, entry: int) -> bool:
        """Unicorn looks for translated code at each store to a page that may run, so most may not."""
        runs = access == UC_MEM_FETCH or page < RAM or (self._ram_runs and page < RAM + RAM_SIZE)
        found = uc_tlb_entry.from_address(entry)
        found.paddr, found.perms = page, UC_PROT_ALL if runs else UC_PROT_READ | UC_PROT_WRITE
        return True

    @staticmethod
    def _check(error: int) -> None:
        if error:
            raise UcError(error)


class Fetches:
    """The calls of `rw_adxl345_read`, at `entry`, on this `cpu`, whose sensor feels this `acceleration`.

    The driver moves every bit with four accesses to the pins, each of which calls into Python. So what it has
    once made of a sample is remembered, and handed to its caller when the sensor holds that sample again.
    A WFI takes the place of its first instruction, which stops Unicorn at `stop`. That instruction
    saves registers, and so can run at `DISPLACED` instead.
    """

    def __init__(self, cpu: Core, entry: int, acceleration: Callable[[], Sequence[float]]) -> None:
        self._cpu, self._acceleration = cpu, acceleration
        self.stop = entry + len(WFI)
        self._known: dict[tuple[int, ...], bytes] = {}
        self._answered = False
        cpu.unicorn.mem_write(DISPLACED, bytes(cpu.unicorn.mem_read(entry, len(WFI))) + WFI)
        cpu.unicorn.mem_write(entry, WFI)

    def serve(self, call: Callable[[int], None], store: Callable[[int, bytes], None]) -> int:
        """Complete the call that has stopped, and return where its caller goes on.

        `call` runs the function at an address to its end, and `store` writes to the RAM.
        """
        cpu, axes = self._cpu, self._acceleration()
        out, caller = cpu.get(R1), cpu.get(LR)
        sample = None if math.isnan(sum(axes)) else tuple(round(g * COUNTS_PER_G) for g in axes)
        if self._answered and sample in self._known:
            store(out, self._known[sample])
            cpu.set(R0, 1)
            return caller & ~1
        cpu.set(LR, RETURN | 1)
        cpu.run(DISPLACED, SHORT_SLICE)
        call(self.stop)
        # A sensor that has just been found again may still be setting itself up.
        was_steady, self._answered = self._answered, bool(sample and cpu.get(R0))
        if sample and was_steady and self._answered:
            self._known[sample] = bytes(cpu.unicorn.mem_read(out, AXES_BYTES))
        return caller & ~1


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
        self._heard = self._spent = 0  # the host's bytes, and the microseconds that they have paid for
        self._pass_at, self._latency = 0, LATENCY_MICROS if self.script.end is None else 0
        self.lead = 0.0  # seconds by which the chip's time is ahead of the wall clock
        self.cpu = Core()
        for start, stop in ((0, nrf51_flash.ORIGIN), (RETURN, RETURN + BLOCK)):
            self.cpu.unicorn.mem_map(start, stop - start, UC_PROT_READ | UC_PROT_EXEC)
            self.cpu.unicorn.mem_write(start, self.flash[start:stop])
        storage = self.peripherals.recall, None, self.peripherals.program, None
        self.cpu.unicorn.mmio_map(nrf51_flash.ORIGIN, nrf51_flash.SIZE, *storage)
        # Unicorn looks for translated code in each mem_write.
        self._ram = mmap.mmap(-1, RAM_SIZE)
        self._ram.write(b"\xa5" * RAM_SIZE)  # silicon does not start with zeros either
        self.cpu.share(RAM, self._ram, 0, RAM_SIZE, UC_PROT_READ | UC_PROT_WRITE)
        self.cpu.connect(self.peripherals)
        self.cpu.set(SP, self._vector(0))
        self._handler = cache(lambda interrupt: self._vector(16 + interrupt))
        self._watches_uart = True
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
        self._keep_pace(self.peripherals.micros - start, time.monotonic() - wall, sleeps)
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
            self._heard += len(received)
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
        micros = instructions // INSTRUCTIONS_PER_MICRO
        if (left := peripherals.next_compare - start) < micros:
            micros = left if left > 0 else 1
        address = self._execute(address, micros * INSTRUCTIONS_PER_MICRO)
        sleeps = self.flash[address - 2 : address] == WFI
        if peripherals.sent and (sleeps or peripherals.idle_rounds >= IDLE_ROUNDS or start >= self._pass_at):
            self._pass_at = start + self._latency
            peripherals.flush()
        if not sleeps:
            peripherals.advance(max(start + micros - peripherals.micros, 0))
        return address, sleeps

    def _execute(self, address: int, instructions: int) -> int:
        address = self.cpu.run(address, instructions)
        if self.fetches and address == self.fetches.stop:
            return self._execute(self.fetches.serve(self._call, self._store), instructions)
        return address

    def _store(self, address: int, data: bytes) -> None:
        if not 0 <= (at := address - RAM) <= RAM_SIZE - len(data):
            halt(f"the stack has left the RAM, at {address:#x}")
        self._ram[at : at + len(data)] = data

    def _call(self, function: int) -> None:
        self.cpu.set(LR, RETURN | 1)
        if self._execute(function, HANDLER_LIMIT) != RETURN + len(WFI):
            halt(f"the code at {function:#x} does not return")

    def _take_interrupts(self, address: int) -> int:
        """Run each pending interrupt's handler to its end. Returns where the interrupted code goes on."""
        cpu, peripherals, steps = self.cpu, self.peripherals, 0
        if (number := peripherals.pending_interrupt()) is None:
            return address
        # Handlers may as well run just before a CPSIE as just after it, which saves a step on every wake-up.
        while self.flash[address : address + 2] != CPSIE and cpu.get(PRIMASK):
            if (steps := steps + 1) > MASKED_STEPS:
                return address
            address = self._execute(address, 1)
        if number == UART_IRQ and self._watches_uart:
            # The UART is set up for good, and its events need no callback: reading RXD renews RXDRDY.
            self._watches_uart = False
            cpu.unicorn.mem_protect(ADDRESSES[UART], BLOCK, UC_PROT_READ | UC_PROT_WRITE)
        cpu.save()
        frame = cpu.get(SP) - len(STACKED) & ~7
        self._store(frame, STACKED)
        cpu.set(SP, frame)
        for _ in range(MOST_HANDLERS):
            peripherals.registers[ISPR] &= ~(1 << number)
            self._call(self._handler(number))
            if (number := peripherals.pending_interrupt()) is None:
                break
        cpu.restore()
        return address

    def _sleep(self) -> None:
        self.input_arrived.clear()
        if self.peripherals.pending_interrupt() is None:
            longest, start = self.peripherals.micros_to_next_event(), time.monotonic()
            self.input_arrived.wait(longest / 1e6)
            self.peripherals.advance(min(longest, math.ceil((time.monotonic() - start) * 1e6)))

    def _keep_pace(self, micros: int, seconds: float, sleeps: bool) -> None:
        """It has worked for `micros` in these `seconds`. Until it rests, the host's bytes pay for that."""
        heard = self._heard
        paid = min(micros, MICROS_PER_BYTE * heard - self._spent)
        rests = sleeps or self.peripherals.idle_rounds >= IDLE_ROUNDS
        self._spent = (
            MICROS_PER_BYTE * heard if rests and not self.peripherals.received else self._spent + paid
        )
        self.lead = max(self.lead + (micros - paid) / 1e6 - seconds, 0)
        if self.lead > 0.005:
            time.sleep(self.lead)
            self.lead = 0


if __name__ == "__main__":
    if sys.platform == "win32":
        import msvcrt

        msvcrt.setmode(0, os.O_BINARY)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.unraisablehook = lambda failure: halt(
        repr(failure.exc_value)
    )  # ctypes would go on after a callback's
    pins = PinScript.load(Path())
    chip = Chip(Path(sys.argv[1]).read_bytes(), pins)
    if pins and pins.end is not None:
        chip.play(pins)
    else:
        threading.Thread(target=chip.listen, daemon=True).start()
        chip.run()
