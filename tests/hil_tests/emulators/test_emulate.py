"""The `emulate` command, and what the emulators do with firmware that goes wrong."""

import contextlib
import shutil
import signal
import subprocess
import sys

import pytest

from rigwatch import workflow
from rigwatch.core.errors import DeviceError
from rigwatch.deploy.firmware.boards import TEMPLATES, find_board
from rigwatch.deploy.firmware.build import build_firmware
from rigwatch.deploy.link.client import connect
from rigwatch.deploy.link.requests import SessionLostError
from rigwatch.hil_tests.emulators import emulate
from rigwatch.hil_tests.emulators.programs import qemu_machine
from support.benches import dial
from support.boards import agrees, eventually, own_board, require
from support.devices import PATIENCE, PATIENT, recipe, rows_that, sampling_monitor
from support.impostors import chosen_workspace, monitor_of
from support.monitors import make_monitor
from support.needs import posix, tool

MONITOR = make_monitor()
HANGS_ON_A_FAULT = """#include "rw_sensors.h"
void rw_sensors_init(void) {}
void rw_sensors_poll(void) { while (rw_detector_state(0) == RW_FAULT) {} }
"""


def is_listening(port):
    try:
        dial(port).close()
    except ConnectionError:
        return False
    return True


@pytest.mark.slow
@pytest.mark.parametrize(("ending", "status"), [("SIGINT", 0), ("SIGTERM", 0), ("SIGKILL", -9)])
def test_the_first_line_is_a_port_that_lasts_as_long_as_the_command(ending, status, tmp_path):
    posix("such signals")
    work = chosen_workspace("table", tmp_path)
    workflow.build(work)
    command = [sys.executable, "-m", "rigwatch.cli", "emulate", work]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            port = process.stdout.readline().strip()
            assert port.startswith("socket://127.0.0.1:")
            for _ in range(2):
                with connect(port, **PATIENT) as device:
                    assert agrees(device, monitor_of(work))
        finally:
            process.send_signal(getattr(signal, ending))
        assert process.wait(PATIENCE) == status
    eventually(lambda: not is_listening(port))


def test_ctrl_c_reaches_the_command_and_not_its_emulator():
    """A terminal sends it to the whole process group, and a device that died of it would count as failed."""
    posix("such signals")
    program = """import os, signal, sys, tempfile, pathlib
from rigwatch.hil_tests.emulators.session import serve
signal.signal(signal.SIGINT, lambda *_: None)
with tempfile.TemporaryDirectory() as folder, serve("cat", ["cat"], pathlib.Path(folder)) as running:
    os.killpg(0, signal.SIGINT)
    sys.exit(not running.is_running(0.5))
"""
    assert subprocess.run([sys.executable, "-c", program], start_new_session=True).returncode == 0


def test_bad_input(rigwatch, tmp_path):
    work = chosen_workspace("table", tmp_path)
    unbuilt = rigwatch("emulate", work)
    assert (unbuilt.status, "Run: rigwatch build" in unbuilt.err) == (2, True)
    workflow.build(work)
    misspelt = rigwatch("emulate", work, "--emulator", "qemo")
    assert (misspelt.status, 'Closest: "qemu"' in misspelt.err) == (2, True)


@pytest.mark.parametrize("board", ["microbit", pytest.param("uno", marks=pytest.mark.slow)])
def test_the_watchdog_restarts_a_firmware_that_hangs(board, tmp_path):
    if board == "uno":
        require(board)
    (tmp_path / "sensors.c").write_text(HANGS_ON_A_FAULT, encoding="utf-8")
    build_firmware([MONITOR], board, tmp_path / "image", sources=[tmp_path / "sensors.c"])
    with emulate(board, tmp_path / "image") as running, connect(running.port, **PATIENT) as device:
        with contextlib.suppress(SessionLostError):  # it may hang before its reply is out
            device.feed(rows_that(MONITOR, alarm=True)[0])
        assert (device.status().cycles, device.counters.reboots) == (0, 1)
        assert agrees(device, MONITOR)


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("UART0_ENABLE = 4;", "UART0_ENABLE = 1;", "UART0 was started without ENABLE"),
        ("WDT_TASKS_START = 1;", "RW_REGISTER(0x40003000) = 1;", "UNMAPPED"),
        ("WDT_TASKS_START = 1;", "RW_REGISTER(0x1000) = 1;", "WRITE_PROT"),
        ("WDT_TASKS_START = 1;", '__asm__ volatile("str %0, [%0]" :: "l"(0x20001002));', "EXCEPTION"),
        ("WDT_TASKS_START = 1;", "((void (*)(void))0x40007401)();", "FETCH_PROT|EXCEPTION"),
        (
            "WDT_TASKS_START = 1;",
            '__asm__ volatile(".inst.w 0xfbb0f0f1"); /* udiv */',
            "INSN_INVALID|EXCEPTION",
        ),
    ],
)
def test_the_built_in_emulator_stops_what_would_fail_on_the_chip(right, wrong, complaint, tmp_path):
    text = (TEMPLATES / "boards/microbit/board.c").read_text(encoding="utf-8")
    board = own_board(tmp_path, "microbit", files={"board.c": text.replace(right, wrong)})
    build_firmware([MONITOR], board, tmp_path / "image")
    with pytest.raises(DeviceError, match=complaint), emulate(board, tmp_path / "image") as running:
        running.wait()


def test_a_variant_on_another_uart_is_reached_by_its_serial_port(tmp_path):
    require("stm32f405")
    board = own_board(tmp_path, "stm32f405", "defines.RW_USART = 2\nemulators.qemu.serial = 1")
    build_firmware([MONITOR], board, tmp_path / "image")
    with emulate(board, tmp_path / "image") as running, connect(running.port, **PATIENT) as device:
        assert agrees(device, MONITOR)


@pytest.mark.parametrize("line", ["stdio", "tcp:127.0.0.1:{serial}"])
def test_board_toml_can_name_the_emulators_command(line, tmp_path):
    require("microbit")
    command = ["qemu-system-arm", "-M", "microbit", "-nodefaults", "-display", "none", "-kernel", "{elf}"]
    board = own_board(tmp_path, "microbit", f"emulators.command = {[*command, '-serial', line]}")
    build_firmware([MONITOR], board, tmp_path / "image")
    with emulate(board, tmp_path / "image") as running, connect(running.port, **PATIENT) as device:
        assert (running.name, running.bus_port) == ("command", None)
        assert agrees(device, MONITOR)


def test_an_emulator_that_never_takes_its_line_has_its_words_passed_on(tmp_path):
    command = [sys.executable, "-c", "print('no such machine')", "{serial}"]
    board = own_board(tmp_path, "microbit", f"emulators.command = {command}")
    (tmp_path / "image").mkdir()
    with pytest.raises(DeviceError, match="no such machine"), emulate(board, tmp_path / "image"):
        pass


def test_qemu_is_never_on_standard_input():
    """Its stdio device drops 0x0D on Windows."""
    require("microbit")
    words = qemu_machine(find_board("microbit"))
    assert words[words.index("-serial") + 1].startswith("tcp:127.0.0.1:{serial}")


@pytest.mark.parametrize(("board", "hint"), [("pico", "npm install"), ("microbit_v2", "renode-cli")])
def test_a_missing_emulator_is_named_with_its_remedy(board, hint, tmp_path, monkeypatch):
    node = tool("node")
    monkeypatch.setenv("RIGWATCH_TOOLS", str(tmp_path))
    monkeypatch.setattr(shutil, "which", lambda name, **_: node if name == "node" else None)
    with pytest.raises(DeviceError, match=hint), emulate(board, tmp_path):
        pass


@pytest.mark.slow
def test_qemu_runs_an_image_that_is_larger_than_the_boards_ram(tmp_path):
    require("hifive1")
    monitor = sampling_monitor([recipe("mean")], splits=2000)
    assert build_firmware([monitor], "hifive1", tmp_path).memory.flash > find_board("hifive1").ram.size
    with emulate("hifive1", tmp_path) as running, connect(running.port, **PATIENT) as device:
        assert agrees(device, monitor)


def test_unicorn_keeps_an_interrupt_enabled_when_others_are(tmp_path):
    text = (TEMPLATES / "boards/microbit/board.c").read_text(encoding="utf-8")
    for line in ("UART0_TASKS_STARTTX = 1;", "UART0_TXD = byte;"):
        assert line in text
        text = text.replace(line, f"UART0_INTENSET = 0; {line}")
    board = own_board(tmp_path, "microbit", files={"board.c": text})
    build_firmware([MONITOR], board, tmp_path / "image")
    with emulate(board, tmp_path / "image") as running, connect(running.port, **PATIENT) as device:
        assert agrees(device, MONITOR)


def test_unicorn_runs_code_that_lies_in_the_ram_and_changes(tmp_path):
    (tmp_path / "in_ram.c").write_text(
        '#include "rw_sensors.h"\nstatic volatile uint16_t code[] = {0, 0x4770}; /* bx lr */\n'
        "void rw_sensors_init(void) { for (int n = 0; n < 3; n++) {\n"
        "    code[0] = (uint16_t)(0x2000 + n); /* movs r0, #n */\n"
        "    if (((int (*)(void))((uintptr_t)code | 1u))() != n) { __builtin_trap(); } } }\n"
        "void rw_sensors_poll(void) {}\n"
    )
    build_firmware([MONITOR], "microbit", tmp_path / "image", sources=[tmp_path / "in_ram.c"])
    with emulate("microbit", tmp_path / "image") as running, connect(running.port, **PATIENT) as device:
        assert agrees(device, MONITOR)
