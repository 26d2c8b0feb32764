import json
import shutil
import socket
import sys
import threading
import time
from contextlib import nullcontext
from xml.etree import ElementTree

import pytest

from rigwatch import workflow
from rigwatch.core import progress
from rigwatch.core.text import command_line
from rigwatch.deploy.firmware.boards import find_board
from rigwatch.deploy.firmware.build import build_firmware
from rigwatch.deploy.link.port import Port
from rigwatch.hil_tests import bench
from rigwatch.hil_tests.emulators import emulate
from rigwatch.hil_tests.emulators.programs import qemu_machine
from rigwatch.hil_tests.emulators.session import serve
from support import needs
from support.benches import rfc2217_for
from support.devices import PATIENCE
from support.impostors import built_workspace, monitor_of, statuses
from support.rigs import plant_workspace, wiring_file


@pytest.fixture
def work(tmp_path):
    return built_workspace("table", tmp_path)


def rig_file(work, text):
    (work / "rig.toml").write_text(text, encoding="utf-8")
    return work / "rig.toml"


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::DeprecationWarning:serial")
def test_each_device_has_its_own_result_and_the_worst_is_the_verdict(rigwatch, work, tmp_path, monkeypatch):
    monkeypatch.setattr(bench, "CONNECT_SECONDS", 0)
    build_firmware([monitor_of(work)], "host", tmp_path / "good")
    build_firmware([monitor_of(work).model_copy(update={"threshold": 1.0})], "host", tmp_path / "bad")
    with (
        emulate("host", tmp_path / "good") as good,
        emulate("host", tmp_path / "good") as third,
        emulate("host", tmp_path / "bad") as bad,
        rfc2217_for(good.port) as (remote, settings),
    ):
        rig = rig_file(
            work,
            f'[devices]\nremote = {{port = "{remote}", baud = 57600, hardware = true}}\n'
            f'bad.port = "{bad.port}"\nlost.serial_number = "no such"\n'
            f'swapped = {{port = "{third.port}", board = "uno"}}\n',
        )
        outcome = rigwatch("hil", work, "--rig", rig, "--json")
    devices = outcome.json["devices"]
    verdicts = {name: device["verdict"] for name, device in devices.items()}
    assert verdicts == {"remote": "PASS", "bad": "FAIL", "lost": "ERROR", "swapped": "FAIL"}
    assert (outcome.status, outcome.json["verdict"], settings.baudrate) == (1, "FAIL", 57600)
    assert devices["remote"]["emulated"] is True  # a host program, whatever the rig file claims
    assert statuses(devices["swapped"])["identity"] == "FAIL"
    for name, device in devices.items():
        assert json.loads((work / "hil/runs" / device["run"] / name / "result.json").read_bytes()) == device
    assert len(ElementTree.parse(work / "hil/junit.xml").getroot()) == 4


@pytest.mark.slow
def test_devices_are_tested_at_the_same_time_and_share_a_baseline(work):
    rig = rig_file(work, 'devices = {a.board = "host", b.board = "microbit"}')
    both, arrived = threading.Barrier(2, timeout=120), set()

    def advance(_steps):
        if threading.get_ident() not in arrived:
            arrived.add(threading.get_ident())
            both.wait()

    with progress.showing(
        lambda title, _total: nullcontext(advance if title == "Testing" else progress.ignore)
    ):
        assert workflow.hil(work, rig=rig).verdict == "PASS"
    again = workflow.hil(work, rig=rig, baseline=workflow.baseline(work).file)
    assert [set(device.baseline.resources) for device in again.devices.values()] == [
        {"latency"},
        {"flash", "ram", "stack", "latency"},
    ]


@pytest.mark.slow
def test_a_blank_board_is_flashed_through_gdb_and_then_tested(rigwatch, work, tmp_path):
    needs.tool("gdb-multiarch")
    needs.tool("qemu-system-arm")
    with socket.create_server(("127.0.0.1", 0)) as free:
        server = f"127.0.0.1:{free.getsockname()[1]}"
    with serve(
        "qemu", [*qemu_machine(find_board("stm32f405")), "-S", "-gdb", f"tcp:{server}"], tmp_path
    ) as blank:
        Port(f"socket://{server}", 9600, None, time.monotonic() + PATIENCE).close()  # waits until it listens
        rig = rig_file(
            work, f'[devices.a]\nboard = "stm32f405"\nport = "{blank.port}"\nflash.gdb = "{server}"'
        )
        result = rigwatch("hil", work, "--rig", rig, "--json").json
    assert result["verdict"] == "PASS", result["reasons"]
    assert result["device"]["image"]["flash"] > 0


@pytest.mark.slow
def test_a_rig_file_does_not_blind_a_wired_device_unasked(rigwatch, tmp_path):
    work, written = plant_workspace(tmp_path), tmp_path / "written"
    workflow.build(work, wiring=wiring_file(tmp_path))
    command = json.dumps(command_line(sys.executable, "-c", f"open({str(written)!r}, 'w'); exit(7)"))
    with workflow.emulate(work) as wired:
        shutil.rmtree(work / "firmware")
        keys = f'[devices.a]\nboard = "microbit"\nport = "{wired.port}"\nflash.command = {command}\n'
        refused = rigwatch("hil", work, "--rig", rig_file(work, keys))
        assert (refused.status, "this image reads none" in refused.err, written.exists()) == (2, True, False)
        rigwatch("hil", work, "--rig", rig_file(work, f"{keys}flash.no_sensors = true"))
    assert written.exists()


@pytest.mark.slow
def test_a_failed_write_is_an_error_and_claims_no_image(rigwatch, work):
    command = json.dumps(command_line(sys.executable, "-c", "exit(7)"))
    rig = rig_file(work, f'[devices.a]\nboard = "microbit"\nport = "loop://"\nflash.command = {command}')
    outcome = rigwatch("hil", work, "--rig", rig, "--json")
    assert (outcome.status, outcome.json["device"]["image"]) == (3, None)
    assert "exited with 7" in outcome.err


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[devices", "not valid TOML"),
        ("[devices]", "devices"),
        ('devices.a.prot = "COM3"', "devices.a.prot"),
        ("devices.a.baud = 9600", "give port or serial_number"),
        ('devices.a = {port = "loop://", serial_number = "1"}', "not both"),
        ('devices = {a.port = "loop://", b.port = "loop://"}', "has the port of a"),
        ('devices = {a.serial_number = "AB1", b.serial_number = "ab1"}', "has the serial_number of a"),
        ('devices = {a.board = "host", A.board = "host"}', "has the name of a"),
        ('devices."../a".board = "host"', "becomes a folder"),
        ('devices.a.board = "micorbit"', "devices.a.board"),
        ('devices.a = {port = "loop://", flash.tool = "pyocd"}', "flash needs board"),
        (
            'devices.a = {port = "loop://", board = "microbit", flash.tool = "avrdude"}',
            "devices.a.flash: tool",
        ),
        (
            'devices = {a = {port = "loop://", board = "microbit", flash = {}}, b.serial_number = "1"}',
            "probe: missing",
        ),
    ],
)
def test_a_bad_rig_file_is_named_with_its_place(rigwatch, work, text, message):
    outcome = rigwatch("hil", work, "--rig", rig_file(work, text))
    assert outcome.status == 2
    assert message in outcome.err
    assert not (work / "hil").exists()
