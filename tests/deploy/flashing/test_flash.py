"""Flashing with the real tools: avrdude into a bootloader in simavr, and gdb into QEMU.

Every call names a port on loopback or a probe that does not exist, so no board on this computer is touched.
"""

import contextlib
import json
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path

import pytest
import serial

from rigwatch import workflow
from rigwatch.core.text import command_line
from rigwatch.deploy.firmware import tools
from rigwatch.deploy.firmware.boards import find_board
from rigwatch.deploy.firmware.image import Image
from rigwatch.deploy.flashing import attached
from rigwatch.deploy.flashing.attached import SerialPort
from rigwatch.deploy.link.client import connect
from rigwatch.deploy.link.port import Port
from rigwatch.hil_tests.emulators import emulate
from rigwatch.hil_tests.emulators.programs import qemu_machine, simavr_machine
from rigwatch.hil_tests.emulators.session import serve
from support.benches import pseudo_terminal
from support.boards import ARDUINO, agrees, image_of, own_board, require
from support.devices import PATIENCE, PATIENT
from support.impostors import chosen_workspace, monitor_of
from support.needs import lacking, posix, tool
from support.rigs import rig_workspace, wiring_file

NO_PROBE = ["--probe", "no-such-probe"]
BOOTLOADER_AT = 0x7E00


@pytest.fixture(autouse=True)
def plugged_in(monkeypatch):
    """The serial ports that `flash` sees."""
    found = []
    monkeypatch.setattr(attached, "serial_ports", lambda: found)
    monkeypatch.setattr(attached, "mounted_drives", list)
    return found


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    work = chosen_workspace("raw", tmp_path_factory.mktemp("flash"))
    workflow.build(work)
    return work


def built_for(board, work):
    require(board)
    workflow.build(work, board=board)
    return [work, "--board", board, "--timeout", PATIENCE]


def python(code, *words):
    return ["--command", " ".join([command_line(sys.executable, "-c", code), *words])]


def stand_in(folder, monkeypatch, name, says, status):
    """A tool that only talks, for failures that take a probe to bring about."""
    posix("shell scripts")
    (folder / name).write_text(f"#!/bin/sh\necho '{says}'\nexit {status}\n", encoding="utf-8")
    (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))


@contextlib.contextmanager
def blank_machine(board, folder):
    """QEMU with nothing in its flash, halted, and the address of its gdb server."""
    tool("gdb-multiarch")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    server = f"127.0.0.1:{address[1]}"
    command = [*qemu_machine(find_board(board)), "-S", "-gdb", f"tcp:{server}"]
    with serve("qemu", command, folder) as machine:
        Port(f"socket://{server}", 9600, None, time.monotonic() + PATIENCE).close()  # waits until it listens
        yield machine.port, server


def uno_with_bootloader(folder):
    """Optiboot, built again because Debian's own file overruns the flash."""
    source = ARDUINO / "hardware/arduino/avr/bootloaders/optiboot/optiboot.c"
    if not source.exists():
        lacking("arduino-core-avr is not installed")
    settings = ["-DF_CPU=16000000L", "-DBAUD_RATE=115200", "-DLED_START_FLASHES=0", "-mmcu=atmega328p"]
    linking = ["-nostartfiles", "-nostdlib", f"-Wl,--section-start=.text={BOOTLOADER_AT:#x}"]
    linking.append("-Wl,--section-start=.version=0x7ffe")
    command = [tool("avr-gcc"), "-Os", "-mrelax", *settings, *linking, source, "-o", folder / "boot.elf"]
    subprocess.run(command, check=True)
    (folder / "boot.bin").write_bytes(Image((folder / "boot.elf").read_bytes()).binary)
    machine = simavr_machine(find_board("uno"), folder)
    return serve("simavr", [*machine, "boot.bin", str(BOOTLOADER_AT)], folder)


def assert_runs(port, work):
    with connect(port, **PATIENT) as device:
        assert agrees(device, monitor_of(work))


@pytest.mark.slow
def test_avrdude_writes_through_the_unos_bootloader(rigwatch, work, tmp_path):
    tool("avrdude")
    words = built_for("uno", work)
    with uno_with_bootloader(tmp_path) as uno:
        outcome = rigwatch("flash", *words, "--port", uno.port)
        assert outcome.status == 0, outcome.err
        assert f"Flashed {monitor_of(work).id} to uno" in outcome.out
        assert_runs(uno.port, work)


@pytest.mark.slow
@pytest.mark.parametrize("board", ["microbit", "stm32f405", "hifive1"])
def test_gdb_writes_and_starts_a_blank_chip_and_then_a_running_one(rigwatch, board, work, tmp_path):
    work = shutil.copytree(work.parent, tmp_path / "copy") / "work"  # it gains a capture image
    words = built_for(board, work)
    with blank_machine(board, tmp_path) as (port, server):
        outcome = rigwatch("flash", *words, "--gdb", server, "--port", port, "--json")
        assert outcome.status == 0, outcome.err
        assert (outcome.json["tool"], outcome.json["confirmed"]) == ("gdb", True)
        assert_runs(port, work)
        workflow.build(work, board=board, capture=True, channels=["A:100"])
        again = rigwatch("flash", *words, "--gdb", server, "--port", port, "--capture")
        assert again.status == 0, again.err


@pytest.mark.slow
def test_gdb_into_another_chip_is_a_failed_write(rigwatch, work, tmp_path):
    words = built_for("stm32f405", work)
    with blank_machine("microbit", tmp_path) as (port, server):
        outcome = rigwatch("flash", *words, "--gdb", server, "--port", port)
    assert outcome.status == 3
    assert "The write failed" in outcome.err


def test_a_gdb_server_that_is_not_running_is_no_failed_write(rigwatch, work):
    tool("gdb-multiarch")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        outcome = rigwatch("flash", work, "--gdb", f"127.0.0.1:{closed.getsockname()[1]}")
    assert outcome.status == 3
    assert "Start the gdb server" in outcome.err


@pytest.mark.parametrize(
    ("board", "name"),
    [
        ("microbit", "pyocd"),
        ("microbit", "openocd"),
        ("stm32f405", "openocd"),
        ("hifive1", "openocd"),
        ("pico", "pyocd"),
        ("pico", "openocd"),
        ("microbit_v2", "pyocd"),
        ("microbit_v2", "openocd"),
        ("nucleo_f411re", "openocd"),
    ],
)
@pytest.mark.slow
def test_a_missing_probe(rigwatch, work, board, name):
    tools.locate(name) or lacking(f"{name} is not installed")
    outcome = rigwatch("flash", *built_for(board, work), "--tool", name, *NO_PROBE)
    assert outcome.status == 3
    assert f"{name} found no probe" in outcome.err


@pytest.mark.parametrize(
    ("script", "complaint"), [("dummy", "found no probe or board"), ("unheard-of", "lacks support for mine")]
)
def test_openocd_with_no_chip_behind_its_probe_or_no_script(rigwatch, work, tmp_path, script, complaint):
    tool("openocd")
    keys = f'flashers.openocd.scripts = ["interface/{script}.cfg", "target/stm32f4x.cfg"]'
    words = built_for(own_board(tmp_path, "stm32f405", keys), work)
    outcome = rigwatch("flash", *words, "--tool", "openocd")
    assert outcome.status == 3
    assert complaint in outcome.err


def test_an_uno_that_is_not_plugged_in(rigwatch, work, tmp_path):
    tool("avrdude")
    words = built_for("uno", work)
    assert "No uno was found on USB" in rigwatch("flash", *words).err
    assert "Check --port and the cable" in rigwatch("flash", *words, "--port", tmp_path / "ttyACM0").err


@pytest.mark.parametrize(
    ("name", "hint"), [("pyocd", "pip install pyocd"), ("openocd", "apt install openocd")]
)
def test_a_missing_tool(rigwatch, work, name, hint, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda *_, **__: None)
    outcome = rigwatch("flash", work, "--tool", name, *NO_PROBE)
    assert outcome.status == 3
    assert hint in outcome.err


@pytest.mark.parametrize(
    ("name", "says", "status"),
    [
        ("pyocd", "flash erase sector failure", 1),
        ("openocd", "** Programming Started **\nError: unable to open the flash bank", 1),
        ("openocd", "shutdown command invoked", 0),
    ],
)
def test_a_failed_write(rigwatch, work, tmp_path, monkeypatch, name, says, status):
    stand_in(tmp_path, monkeypatch, name, says, status)
    outcome = rigwatch("flash", work, "--tool", name, *NO_PROBE)
    assert outcome.status == 3
    assert "may now hold no working firmware" in outcome.err
    assert says.splitlines()[-1] in outcome.err


def test_a_dry_run_runs_nothing_and_opens_no_port(rigwatch, work, tmp_path):
    mark = tmp_path / "ran"
    words = [*python(f"open({str(mark)!r}, 'w')"), "--port", tmp_path / "no port", "--dry-run"]
    outcome = rigwatch("flash", work, *words, "--json")
    assert (outcome.status, outcome.json["written"], outcome.json["confirmed"]) == (0, False, False)
    assert not mark.exists()
    shown = rigwatch("flash", work, "--tool", "pyocd", "--dry-run").out
    assert "pyocd flash --no-wait --target nrf51" in shown


def test_the_users_command_gets_each_path_as_one_word(rigwatch, work, tmp_path):
    moved = shutil.copytree(work.parent, tmp_path / "rig $HOME; 'a' {bin}") / "work"
    code = f"import json, sys; json.dump(sys.argv[1:], open({str(tmp_path / 'words')!r}, 'w'))"
    outcome = rigwatch("flash", moved, *python(code, "{hex}", "--file={bin}", "'$HOME' *"))
    assert outcome.status == 4
    assert "NOT CONFIRMED" in outcome.out
    image = moved / "firmware" / "microbit" / "monitor"
    words = json.loads((tmp_path / "words").read_text(encoding="utf-8"))
    assert words == [f"{image}.hex", f"--file={image}.bin", "$HOME", "*"]


def test_a_command_that_writes_nothing_is_found_out(rigwatch, work):
    with emulate("microbit", image_of("microbit")[0]) as old:
        outcome = rigwatch("flash", work, *python("pass"), "--port", old.port, "--timeout", PATIENCE)
    assert outcome.status == 1
    assert f"not the image of {monitor_of(work).id}" in outcome.err


@pytest.mark.slow
def test_an_old_image_that_differs_only_in_reading_no_sensors_is_named_so(rigwatch, work, tmp_path):
    work, sensors = shutil.copytree(work.parent, tmp_path / "copy") / "work", tmp_path / "sensors.c"
    sensors.write_text("void rw_sensors_init(void) {}\nvoid rw_sensors_poll(void) {}\n", encoding="utf-8")
    with emulate("microbit", work / "firmware" / "microbit") as old:
        workflow.build(work, sources=[sensors])
        outcome = rigwatch("flash", work, *python("pass"), "--port", old.port, "--timeout", PATIENCE)
    assert outcome.status == 1
    assert "without sensor code, which is not the image" in outcome.err


@pytest.mark.slow
@pytest.mark.parametrize(
    "other", [{"changes": {'"P8"': '"P12"'}}, {"modbus_address": 9}], ids=["wiring", "bus"]
)
def test_an_image_of_the_same_monitor_is_told_by_its_hash(rigwatch, tmp_path, other):
    work, other = rig_workspace(tmp_path), dict(other)
    first = workflow.build(work, wiring=wiring_file(tmp_path), modbus=True)
    with emulate("microbit", shutil.copytree(work / "firmware/microbit", tmp_path / "old")) as old:
        words = ["flash", work, *python("pass"), "--port", old.port, "--timeout", PATIENCE]
        assert workflow.build(work, wiring=wiring_file(tmp_path), modbus=True) == first
        assert rigwatch(*words).status == 0
        workflow.build(work, wiring=wiring_file(tmp_path, other.pop("changes", {})), modbus=True, **other)
        outcome = rigwatch(*words)
    assert (outcome.status, first.image_id in outcome.err) == (1, True)


def test_nothing_is_written_while_another_program_has_the_port(rigwatch, work, tmp_path):
    with pseudo_terminal() as (_, port), serial.Serial(port, exclusive=True):
        outcome = rigwatch(
            "flash", work, *python(f"open({str(tmp_path / 'written')!r}, 'w')"), "--port", port
        )
    assert (outcome.status, "busy" in outcome.err, (tmp_path / "written").exists()) == (3, True, False)


def test_a_port_that_never_comes_back_is_an_error(rigwatch, work, tmp_path):
    outcome = rigwatch("flash", work, *python("pass"), "--port", tmp_path / "gone", "--timeout", 0.2)
    assert outcome.status == 3
    assert "written, but its id could not be confirmed" in outcome.err


def test_the_port_is_found_by_usb_id_and_never_guessed(rigwatch, work, plugged_in):
    def plug(name, usb_id, serial_number):
        plugged_in.append(SerialPort(name=name, description="", usb_id=usb_id, serial_number=serial_number))

    plug("adapter", "0403:6001", "A1")
    plug("first", "0d28:0204", "9900AA")
    assert rigwatch("flash", work, "--dry-run", "--json").json["port"] == "first"
    plug("second", "0d28:0204", "9900BB")
    assert "first and second could each be" in rigwatch("flash", work, "--dry-run").err
    assert rigwatch("flash", work, "--dry-run", "--probe", "9900bb", "--json").json["port"] == "second"


@pytest.mark.slow
def test_one_microbit_is_not_taken_for_the_other(rigwatch, work, plugged_in):
    def flash(board, *words):
        return rigwatch("flash", work, "--board", board, "--tool", "pyocd", "--dry-run", "--json", *words)

    workflow.build(work, board="microbit_v2")
    plugged_in.append(SerialPort(name="new", description="", usb_id="0d28:0204", serial_number="9904BB"))
    for words in ([], ["--port", "new"], ["--probe", "9904BB"]):
        refused = flash("microbit", *words)
        assert (refused.status, "--board microbit_v2" in refused.err) == (2, True)
    assert flash("microbit_v2").json["port"] == "new"

    plugged_in.append(SerialPort(name="old", description="", usb_id="0d28:0204", serial_number="9901AA"))
    for board, port, number in (("microbit", "old", "9901AA"), ("microbit_v2", "new", "9904BB")):
        planned = flash(board).json
        assert (planned["port"], f"--uid={number}" in planned["command"]) == (port, True)
    assert flash("microbit_v2", "--port", "old").status == 2


@pytest.mark.slow
def test_the_default_tool_is_the_first_in_board_toml(rigwatch, work, tmp_path):
    tool("openocd")
    tools.locate("pyocd") or lacking("pyocd is not installed")
    mine = own_board(tmp_path, "stm32f405", 'flashers.pyocd.target = "stm32f405rgtx"')
    for board, first in (("stm32f405", "openocd"), (mine, "pyocd"), ("microbit", "pyocd")):
        assert rigwatch("flash", *built_for(board, work), "--dry-run", "--json").json["tool"] == first


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--tool", "pyocd", "--gdb", "localhost:1"], "Give one"),
        (["--tool", "opencd"], 'Closest: "openocd"'),
        (["--gdb", "localhost"], "not HOST:PORT"),
        (["--gdb", "| true"], "not HOST:PORT"),
        (["--probe", "1; shutdown"], "no serial number"),
        (["--command", "cp 'a"], "Check its quotes"),
        (["--drive", ".", "--tool", "pyocd"], "a way to flash by itself"),
        (["--tool", "drive", "--probe", "9900AA"], "goes through no probe"),
        (["--command", " "], "it is empty"),
        (["--command", "load {port}"], "Give --port"),
        (["--timeout", "nan"], "not a time to wait"),
        (["--board", "host"], "no flash to write"),
        (["--capture"], "no image for microbit yet"),
    ],
)
def test_bad_input(rigwatch, work, words, message):
    outcome = rigwatch("flash", work, *words, "--dry-run")
    assert outcome.status == 2
    assert message in outcome.err


def test_a_damaged_image_is_not_written(rigwatch, work, tmp_path):
    copy = Path(shutil.copytree(work.parent, tmp_path / "copy"), "work")
    (copy / "firmware" / "microbit" / "monitor.hex").write_text(":00000001FF\n", encoding="utf-8")
    outcome = rigwatch("flash", copy, *python("pass"))
    assert outcome.status == 2
    assert "monitor.hex is not the file that was built" in outcome.err
