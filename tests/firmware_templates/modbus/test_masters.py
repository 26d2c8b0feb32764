"""mbpoll and pymodbus as masters of emulated firmware, and the HIL check that uses the latter."""

import contextlib
import random
import time

import pytest
import serial
from pymodbus.client import ModbusSerialClient

from rigwatch import workflow
from rigwatch.deploy.firmware import build
from rigwatch.deploy.firmware.boards import find_board
from rigwatch.deploy.firmware.modbus import modbus_settings
from rigwatch.deploy.link.client import connect
from rigwatch.hil_tests.emulators import emulate
from support.benches import terminal_for
from support.boards import eventually, require
from support.devices import PATIENT, rows_that
from support.impostors import chosen_workspace, statuses
from support.modbus import mbpoll, rtu
from support.monitors import make_monitor

MONITOR = make_monitor()
DEVICES = {
    "microbit": ("microbit", "unicorn", {}),
    "uno": ("uno", "simavr", {"baud": 9600, "parity": "even"}),
    "pico": ("pico", "rp2040js", {}),
    "pico shared": ("pico", "rp2040js", {"uart": "shared"}),
    "nucleo_f411re": ("nucleo_f411re", "renode", {}),
    "microbit_v2": ("microbit_v2", "renode", {}),
    "stm32f405": ("stm32f405", "qemu", {"silence": 1000}),  # its clock runs 12 times too fast
}


@contextlib.contextmanager
def latched_bus(name, folder):
    """A serial port with the device behind it, whose monitor has latched a fault."""
    board, emulator, options = DEVICES[name]
    require(board)
    settings = modbus_settings(find_board(board), address=17, **options)
    build.build_firmware([MONITOR], board, folder, modbus=settings)
    with emulate(board, folder, emulator) as running:
        with connect(running.port, **PATIENT) as device:
            device.feed(rows_that(MONITOR, True)[0])
            status = device.feed(rows_that(MONITOR, False)[0])
        with terminal_for(running.port if settings.shared else running.bus_port) as port:
            yield port, status


def polled(*words):
    """Like any master, this asks again when no reply comes."""
    return eventually(lambda: "timed out" not in (said := mbpoll(*words)) and [said])[0]


@pytest.mark.slow
@pytest.mark.parametrize("name", DEVICES)
def test_mbpoll_reads_and_acknowledges_and_can_do_no_more(name, tmp_path):
    with latched_bus(name, tmp_path) as (port, status):
        line = ["-m", "rtu", "-P", "none", "-a", 17]
        words = polled(*line, "-t", "3:hex", "-r", 0, "-c", 30, port)
        assert "".join(words[at][2:] for at in range(24, 28)).lower() == MONITOR.id
        assert [int(words[at], 16) for at in (0, 1, 10, 11, 16, 21)] == [
            2,
            1,
            2,
            1,
            round(1000 * status.score),
            2,
        ]
        score = polled(*line, "-t", "4:float", "-B", "-r", 18, port)[18]
        assert float(score) == pytest.approx(status.score, abs=1e-5)
        assert "Illegal function" in polled(*line, "-t", 4, "-r", 11, port, 0)
        assert "Illegal data address" in polled(*line, "-t", 3, "-r", 30, port)
        assert "timed out" in mbpoll(*line[:-1], 18, "-o", 0.3, "-t", 0, "-r", 0, port, 1)
        assert polled(*line, "-t", 1, "-r", 0, "-c", 3, port) == {0: "1", 1: "0", 2: "1"}
        assert polled(*line, "-t", 0, "-r", 1, port, 1) == {}
        assert polled(*line, "-t", 1, "-r", 0, "-c", 4, port) == {
            0: "1",
            1: "0",
            2: "0",
            3: "1",
        }  # no sensors


def other_talk(rng):
    """Noise, a request of ours with a bit flipped, or others' requests and replies that hold ours."""
    acknowledge = rtu(17, b"\5", 0, 0xFF00)
    return rng.choice(
        [
            rng.randbytes(rng.randrange(1, 300)),
            (int.from_bytes(acknowledge) ^ 1 << rng.randrange(64)).to_bytes(8),
            acknowledge[: rng.randrange(1, 8)],
            rtu(rng.choice([1, 16, 18, 247]), b"\5", 0, 0xFF00),
            rtu(18, b"\3\xf8" + 31 * acknowledge),
        ]
    )


@pytest.mark.slow
@pytest.mark.parametrize("name", ["microbit", "pico"])
def test_pymodbus_gets_right_answers_on_a_noisy_line_that_others_use(name, tmp_path):
    rng = random.Random(0)
    with (
        latched_bus(name, tmp_path) as (port, _),
        ModbusSerialClient(port, timeout=0.5, retries=20) as master,
        serial.Serial(port) as others,
    ):
        for _ in range(40):
            others.write(other_talk(rng))
            time.sleep(0.05)
            assert not others.in_waiting
            assert master.read_input_registers(10, count=2, device_id=17).registers == [2, 1]
        frames, errors = master.read_input_registers(6, count=2, device_id=17).registers
        assert (frames > 45, errors > 10) == (True, True)

        def released():
            master.write_coils(0, [True], device_id=0, no_response_expected=True)
            time.sleep(0.1)
            assert not others.in_waiting
            return master.read_holding_registers(10, count=2, device_id=17).registers == [3, 0]  # no sensors

        eventually(released)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("board", "kind"),
    [("microbit", "raw"), ("stm32f405", "several"), ("hifive1", "table"), ("pico", "table")],
)
def test_the_full_hil_test_checks_the_registers(rigwatch, tmp_path, board, kind):
    require(board)
    work = chosen_workspace(kind, tmp_path)
    assert "Modbus RTU address 1" in rigwatch("build", work, "--board", board, "--modbus").out
    assert "detector0_score,input register,18,30019" in (work / "firmware" / board / "modbus.csv").read_text()
    done = rigwatch("hil", work, "--board", board, "--full", "--timeout", 30)
    assert done.status == 0, done.out
    assert "modbus        ok" in done.out
    assert "in the states sensor_fault, fault" in done.out
    assert ("timing was relaxed" in done.out) == (board in ("stm32f405", "hifive1"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        (b"words[0] = (uint16_t)(value >> 16)", b"words[0] = (uint16_t)value", "(score) reads"),
        (b"= tally->latched", b"= tally->alarm", "(latched) reads"),
        (b"rw_monitor_press(detector, COIL_HELD_TENTHS);", b"", "does not release"),
        (b"frame[0] == address", b"frame[0] == address + 1", "no reply"),
    ],
    ids=["word order", "latch", "coil", "mute"],
)
def test_the_check_fails_firmware_whose_registers_are_wrong(tmp_path, monkeypatch, right, wrong, complaint):
    sources = build.modbus_sources
    monkeypatch.setattr(
        build,
        "modbus_sources",
        lambda *given: {name: text.replace(right, wrong) for name, text in sources(*given).items()},
    )
    work = chosen_workspace("table", tmp_path)
    workflow.build(work, board="host", toolchain="gcc", modbus=True)
    result = workflow.hil(work, board="host", full=True)
    assert (result.verdict, statuses(result.model_dump())["modbus"]) == ("FAIL", "FAIL")
    assert complaint in result.check("modbus").detail
