"""The gateway as a process, with mbpoll and pymodbus as its masters."""

import contextlib
import csv
import socket
import struct
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest
from pymodbus.client import ModbusTcpClient

from rigwatch.deploy.gateway import modbus_tcp
from rigwatch.deploy.gateway.files import load_gateway
from rigwatch.deploy.link.client import connect
from rigwatch.deploy.onnx_monitor import main
from support.devices import PATIENCE, PATIENT, gateway_folder, rows_that
from support.modbus import mbpoll
from support.monitors import make_monitor, random_tree

MONITORS = [make_monitor(fault="leak"), make_monitor(random_tree(seed=1), fault="=wear, 2")]
READ_VERSION = struct.pack(">HHHBBHH", 7, 0, 6, 255, 4, 9, 1)


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    folder = gateway_folder(tmp_path_factory.mktemp("gateway"), MONITORS)
    command = [sys.executable, "-m", "rigwatch.deploy.onnx_monitor", folder, "--listen", "0", "--modbus", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = process.stdout.readline().strip()
            said = next(line for line in process.stderr if line.startswith("Modbus"))
            host, port = said.split()[-1].split(":")
            yield SimpleNamespace(url=url, host=host, port=int(port), folder=folder)
        finally:
            process.kill()


def dial(gateway):
    return socket.create_connection(("127.0.0.1", gateway.port), PATIENCE)


def test_it_listens_on_loopback_unless_told_otherwise(gateway):
    assert gateway.host == "127.0.0.1"


def test_masters_find_the_monitor_where_the_csv_says(gateway):
    with (gateway.folder / "modbus.csv").open(encoding="utf-8", newline="") as stream:
        rows = {row["name"]: row for row in csv.DictReader(stream)}
    at = {name: int(row["address"]) for name, row in rows.items()}
    assert (rows["detector1_state"]["reference"], rows["detector1_state"]["fault"]) == ("30031", "'=wear, 2")
    with connect(gateway.url, **PATIENT) as device:
        for alarm in (True, False):
            status = device.feed(rows_that(MONITORS[1], alarm)[0], 1)
    tcp = ["-m", "tcp", "-p", gateway.port]
    (score,) = mbpoll(*tcp, "-t", "3:float", "-B", "-r", at["detector1_score"], "127.0.0.1").values()
    assert float(score) == pytest.approx(status.score, abs=1e-5)
    with ModbusTcpClient("127.0.0.1", port=gateway.port, timeout=PATIENCE) as master:
        words = master.read_holding_registers(0, count=50).registers
        assert struct.pack(">4H", *words[at["detector1_monitor_id"] :][:4]).hex() == MONITORS[1].id
        named = ("worst_state", "alarm", "under_test", "detector0_state", "detector1_latched")
        assert [words[at[name]] for name in named] == [2, 1, 0, 0, 1]
        assert master.write_register(at["detector1_latched"], 0).exception_code == 1
        assert master.read_input_registers(0, count=51).exception_code == 2
        master.write_coil(at["detector0_acknowledge"], True)
        assert master.read_discrete_inputs(at["fault_bit"]).bits[0]
        assert mbpoll(*tcp, "-t", 0, "-r", at["detector1_acknowledge"], "127.0.0.1", 1) == {}
        assert master.read_input_registers(at["detector1_state"]).registers == [1]


def ask(master, request):
    master.sendall(struct.pack(">HHHB", 7, 0, 1 + len(request), 255) + request)
    return master.recv(300)[7:]


def damaged_frames(master):
    return int.from_bytes(ask(master, struct.pack(">BHH", 4, 7, 1))[2:])


@pytest.mark.parametrize("header", [(1, 1, 6, 1), (1, 0, 1, 1), (1, 0, 300, 1)])
def test_a_broken_header_is_counted_and_not_answered_and_disturbs_no_other_master(gateway, header):
    with dial(gateway) as broken, dial(gateway) as sound:
        before = damaged_frames(sound)
        broken.sendall(struct.pack(">HHHB", *header) + READ_VERSION[7:])
        broken.shutdown(socket.SHUT_WR)
        assert broken.recv(99) == b""
        assert damaged_frames(sound) == before + 1
        for byte in 2 * READ_VERSION:
            sound.sendall(bytes([byte]))
        assert sound.makefile("rb").read(22) == 2 * struct.pack(">HHHBBBH", 7, 0, 5, 255, 4, 2, 1)


def test_any_other_function_is_refused_whatever_follows_it(gateway):
    with dial(gateway) as master:
        for function in set(range(128)) - {1, 2, 3, 4, 5, 15}:
            for data in (bytes(12), b"\0\1" * 6, b"\x0e\1\0\1\2\0\0\1", b"\7\6\0\1\0\0\0\1", b"\xff" * 12):
                for length in range(len(data) + 1):
                    assert ask(master, bytes([function]) + data[:length]) == bytes([function | 0x80, 1])


def test_forgotten_connections_are_closed_to_make_room_for_a_new_master(gateway, monkeypatch):
    monkeypatch.setattr(modbus_tcp, "IDLE_SECONDS", 1.0)
    with contextlib.ExitStack() as leaving:
        served = modbus_tcp.serving_modbus(load_gateway(gateway.folder), threading.Lock(), "127.0.0.1", 0)
        own = SimpleNamespace(port=leaving.enter_context(served))
        masters = []
        for _ in range(modbus_tcp.MOST_MASTERS):
            masters.append(leaving.enter_context(dial(own)))
            assert damaged_frames(masters[-1]) == 0
        assert [master.recv(99) for master in masters] == [b""] * len(masters)
        assert ask(leaving.enter_context(dial(own)), READ_VERSION[7:]) == b"\4\2\0\1"


def test_without_pymodbus_the_install_command_is_named(gateway, capsys, monkeypatch):
    monkeypatch.setitem(sys.modules, "pymodbus", None)
    with pytest.raises(SystemExit) as stop:
        main([str(gateway.folder), "--listen", "0", "--modbus", "0"])
    assert (stop.value.code, 'pip install "rigwatch[modbus]"' in capsys.readouterr().err) == (2, True)


def test_a_busy_port_or_a_misspelt_one_is_named(gateway, capsys):
    for where, status, words in [(gateway.port, 3, "cannot listen"), ("five", 2, "not PORT or HOST:PORT")]:
        with pytest.raises(SystemExit) as stop:
            main([str(gateway.folder), "--listen", "0", "--modbus", str(where)])
        assert (stop.value.code, words in capsys.readouterr().err) == (status, True)
