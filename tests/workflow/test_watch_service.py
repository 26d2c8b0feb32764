"""`watch` left running: through pulled cables and restarts, as JSON lines, and to a real MQTT broker."""

import contextlib
import json
import queue
import socket
import subprocess
import sys
import threading
import time

import pytest

from rigwatch import workflow
from rigwatch.core import DeviceError
from rigwatch.deploy.link.client import connect
from rigwatch.deploy.watching.mqtt import PASSWORD_VARIABLE
from support.benches import terminal_for
from support.boards import eventually
from support.brokers import broker, retained_under
from support.devices import PATIENCE, PATIENT, host_program, rows_that, running
from support.flags import as_distance, with_flag
from support.monitors import make_monitor
from support.needs import tool

MONITOR = make_monitor()
SENSORS = """
#include <stdio.h>
#include "rw_sensors.h"
void rw_sensors_init(void) {}
void rw_sensors_poll(void)
{
    static const float alarming[] = {%s}, quiet[] = {%s};
    if (remove("latch") == 0) rw_feed(0, alarming), rw_feed(0, quiet);
}
"""


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    """Its sensors see an alarming cycle and a quiet one whenever there is a file called `latch`."""
    rows = (", ".join(map(str, rows_that(MONITOR, alarm)[0])) for alarm in (True, False))
    return host_program(tmp_path_factory.mktemp("monitor"), [MONITOR], SENSORS % tuple(rows))


@pytest.fixture
def board(program):
    with running(program) as emulator:
        yield emulator


def latch(program):
    (file := program.with_name("latch")).touch()
    eventually(lambda: not file.exists())


@contextlib.contextmanager
def plugged(board, name):
    """As udev names a USB port, which keeps the name only while it is there."""
    with terminal_for(board.port) as node:
        name.symlink_to(node)
        try:
            yield
        finally:
            name.unlink()


@contextlib.contextmanager
def service(port, *options):
    """The process, and a function that gives its next line."""
    command = [sys.executable, "-m", "rigwatch.cli", "watch", "--port", port, "--json-lines", *options]
    lines = queue.Queue()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        threading.Thread(target=lambda: [lines.put(line) for line in process.stdout], daemon=True).start()
        try:
            yield process, lambda: json.loads(lines.get(timeout=PATIENCE))
        finally:
            process.kill()


def retained(port, *login):
    """Of a monitor with one detector."""
    messages = retained_under(port, "-C", "2", *login)
    state = json.loads(messages.get("plant/press_1/detectors/0", "{}"))
    return messages.get("plant/press_1/status"), state.get("state")


@pytest.mark.slow
def test_it_outlasts_a_pulled_cable_and_a_restart_and_acknowledges_only_once(program, board, tmp_path):
    port = tmp_path / "ttyACM0"
    with contextlib.ExitStack() as cable:
        cable.enter_context(plugged(board, port))
        with service(port, "--acknowledge") as (process, line):
            assert (line()["event"], line()["state"]) == ("connected", "warming")
            cable.close()
            assert line()["event"] == "lost"
            latch(program)
            cable.enter_context(plugged(board, port))
            assert (line()["event"], line()["latched"]) == ("connected", True)
            board.reset()
            assert (line()["event"], line()["state"]) == ("restarted", "warming")
            process.terminate()
            assert process.wait(PATIENCE) == 0


@pytest.mark.parametrize("limit", [{"give_up": 0}, {"seconds": 1}])
def test_a_device_that_stays_away_is_an_error_and_not_its_last_state(board, limit, tmp_path):
    with contextlib.ExitStack() as cable:
        port = tmp_path / "port"  # a terminal's own name may go to another test once it is free
        cable.enter_context(plugged(board, port))

        def unplug(_):
            cable.close()
            time.sleep(limit.get("seconds", 0))  # the time runs out before the next look

        with pytest.raises(DeviceError, match=r"lost|cannot open"):
            workflow.watch(str(port), on_change=unplug, **limit)


def test_a_fault_gives_status_1_only_on_request(rigwatch, program, board):
    assert rigwatch("watch", "--port", board.port, "--seconds", 0, "--exit-on-fault").status == 0
    latch(program)
    assert rigwatch("watch", "--port", board.port, "--seconds", 0).status == 0
    done = rigwatch("watch", "--port", board.port, "--exit-on-fault")
    assert (done.status, " fault " in done.out) == (1, True)


@pytest.mark.slow
def test_mqtt_never_shows_an_outdated_state_as_online(program, board, tmp_path):
    port = tmp_path / "ttyACM0"
    with contextlib.ExitStack() as cable, contextlib.ExitStack() as server:
        cable.enter_context(plugged(board, port))
        number = server.enter_context(broker(tmp_path))
        with service(port, "--mqtt", f"mqtt://127.0.0.1:{number}/plant/press_1") as (process, _):
            eventually(lambda: retained(number) == ("online", "warming"))
            cable.close()
            eventually(lambda: retained(number) == ("offline", "warming"))
            server.close()
            latch(program)
            cable.enter_context(plugged(board, port))
            server.enter_context(broker(tmp_path, number))
            eventually(lambda: retained(number) == ("online", "fault"))
            process.kill()
            eventually(lambda: retained(number) == ("offline", "fault"))


@pytest.mark.slow
def test_the_terminal_and_mqtt_show_the_flag_and_what_moved(rigwatch, tmp_path):
    sensors = SENSORS % ("0, 0, 30, 0", "0, 40, 0, 0")
    program = host_program(tmp_path / "program", [with_flag(as_distance(MONITOR))], sensors)
    with running(program) as board, broker(tmp_path) as number:
        latch(program)
        url = f"mqtt://127.0.0.1:{number}/plant/press_1"
        out = rigwatch("watch", "--port", board.port, "--seconds", 0, "--mqtt", url).out
        words = [
            "-h",
            "127.0.0.1",
            "-p",
            str(number),
            "-C",
            "1",
            "-W",
            "30",
            "-t",
            "plant/press_1/detectors/0",
        ]
        state = json.loads(subprocess.check_output([tool("mosquitto_sub"), *words]))
    assert "unfamiliar, 2 unfamiliar cycles so far, moved most: feature 2 +" in out
    assert (state["unfamiliar"], state["unfamiliar_cycles"]) == (True, 2)
    assert state["moved"][0] == {"feature": "feature 2", "deviations": pytest.approx(30, abs=3)}


@contextlib.contextmanager
def router(number, refusing=0):
    """A way to the broker, and each connection's near end. The first `refusing` are denied MQTT 5."""
    with socket.create_server(("127.0.0.1", 0)) as door, contextlib.ExitStack() as stack:
        ends = []

        def carry(source, sink):
            with contextlib.suppress(OSError):
                while data := source.recv(4096):
                    sink.sendall(data)

        def accept():
            with contextlib.suppress(OSError):
                while True:
                    ends.append(near := stack.enter_context(door.accept()[0]))
                    if len(ends) <= refusing:
                        near.recv(4096)
                        near.sendall(bytes([0x20, 2, 0, 1]))
                        continue
                    far = stack.enter_context(socket.create_connection(("127.0.0.1", number)))
                    for pair in ((near, far), (far, near)):
                        threading.Thread(target=carry, args=pair, daemon=True).start()

        threading.Thread(target=accept, daemon=True).start()
        yield f"mqtt://127.0.0.1:{door.getsockname()[1]}/plant/press_1", ends


@pytest.mark.slow
def test_mqtt_stays_online_when_the_broker_gives_up_an_old_connection_late(board, tmp_path):
    with broker(tmp_path) as number, router(number) as (url, ends), service(board.port, "--mqtt", url):
        eventually(lambda: retained(number) == ("online", "warming"))
        ends[0].shutdown(socket.SHUT_RDWR)
        eventually(lambda: len(ends) == 2 and retained(number) == ("online", "warming"))
        words = ["-h", "127.0.0.1", "-p", str(number), "-r", "-q", "1", "-t", "plant/press_1/status"]
        subprocess.run([tool("mosquitto_pub"), *words, "-m", "offline"], check=True)  # as a will does
        eventually(lambda: retained(number) == ("online", "warming"))


def test_mqtt_falls_back_for_a_broker_without_version_5(rigwatch, board, tmp_path):
    with broker(tmp_path) as number, router(number, refusing=1) as (url, _):
        assert rigwatch("watch", "--port", board.port, "--seconds", 0, "--mqtt", url).status == 0
        eventually(lambda: retained(number) == ("offline", "warming"))


@pytest.mark.parametrize(
    ("rule", "status"), [("read plant/#", 3), ("write plant/press_1/status", 3), ("write plant/#", 0)]
)
def test_mqtt_says_when_it_may_not_publish(rigwatch, board, tmp_path, rule, status):
    (tmp_path / "rules").write_text(f"topic {rule}\n")
    with broker(tmp_path, settings=f"allow_anonymous true\nacl_file {tmp_path / 'rules'}") as number:
        url = f"mqtt://127.0.0.1:{number}/plant/press_1"
        done = rigwatch("watch", "--port", board.port, "--seconds", 0, "--mqtt", url)
    assert (done.status, "detectors/0: Not authorized" in done.err) == (status, status == 3)


def test_firmware_without_sensors_never_shows_health_whatever_a_host_has_fed_it(rigwatch, tmp_path):
    with running(host_program(tmp_path, [MONITOR])) as blind, broker(tmp_path) as number:
        with connect(blind.port, **PATIENT) as device:
            assert device.feed(rows_that(MONITOR, False)[0]).state == "ok"
        url = f"mqtt://127.0.0.1:{number}/plant/press_1"
        done = rigwatch("watch", "--port", blind.port, "--exit-on-fault", "--mqtt", url)
        assert (done.status, "no_sensors" in done.out) == (1, True)
        eventually(lambda: retained(number) == ("offline", "sensor_fault"))


def test_a_second_reader_of_the_port_is_named_and_not_the_cable(rigwatch, board):
    reading = "import os, sys; port = os.open(sys.argv[1], 0); print(flush=True)\nwhile 1: os.read(port, 1)"
    with (
        terminal_for(board.port) as port,
        subprocess.Popen([sys.executable, "-c", reading, port], stdout=subprocess.PIPE) as other,
    ):
        try:
            other.stdout.readline()
            with pytest.raises(DeviceError, match="other program reads"), connect(port) as device:
                list(iter(device.status, None))
        finally:
            other.kill()


@pytest.mark.slow
def test_mqtt_deletes_the_state_of_a_detector_that_an_earlier_firmware_had(board, tmp_path):
    with broker(tmp_path) as number:
        where = ["-h", "127.0.0.1", "-p", str(number)]

        def topics():
            words = [tool("mosquitto_sub"), *where, "-t", "#", "-F", "%t", "--retained-only", "-W", "1"]
            return set(subprocess.run(words, capture_output=True, text=True).stdout.split())

        for name in ("1", "notes"):
            words = [tool("mosquitto_pub"), *where, "-r", "-t", f"a/detectors/{name}", "-m", "ok"]
            subprocess.run(words, check=True)
        with service(board.port, "--mqtt", f"mqtt://127.0.0.1:{number}/a"):
            eventually(lambda: topics() == {"a/status", "a/detectors/0", "a/detectors/notes"})


def test_mqtt_logs_in_and_says_when_it_cannot(rigwatch, board, tmp_path, monkeypatch):
    subprocess.run([tool("mosquitto_passwd"), "-b", "-c", tmp_path / "users", "ann", "s3cret"], check=True)
    with broker(tmp_path, settings=f"password_file {tmp_path / 'users'}") as number:
        words = ["watch", "--port", board.port, "--seconds", 0, "--mqtt"]
        url = f"mqtt://ann@127.0.0.1:{number}/plant/press_1"
        refused = rigwatch(*words, url.replace("ann", "ann:wr0ng"))
        assert (refused.status, "Not authorized" in refused.err, "wr0ng" in refused.err) == (3, True, False)
        monkeypatch.setenv(PASSWORD_VARIABLE, "s3cret")
        assert rigwatch(*words, url).status == 0
        assert retained(number, "-u", "ann", "-P", "s3cret") == ("offline", "warming")
    assert "cannot be reached" in rigwatch(*words, url).err


def test_mqtts_trusts_only_a_known_certificate(rigwatch, board, tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    subject = ["-subj", "/CN=broker", "-addext", "subjectAltName=IP:127.0.0.1"]
    make = [tool("openssl"), "req", "-x509", "-newkey", "rsa:2048", "-nodes", *subject]
    subprocess.run([*make, "-keyout", key, "-out", certificate], check=True, capture_output=True)
    with broker(tmp_path, settings=f"certfile {certificate}\nkeyfile {key}\nallow_anonymous true") as number:
        words = ["watch", "--port", board.port, "--seconds", 0, "--mqtt", f"mqtts://127.0.0.1:{number}/a"]
        assert "certificate verify failed" in rigwatch(*words).err
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert rigwatch(*words).status == 0


@pytest.mark.parametrize(
    "options",
    [
        ["--mqtt", "127.0.0.1/a"],
        ["--mqtt", "mqtt://127.0.0.1"],
        ["--mqtt", "mqtt://127.0.0.1:x/a"],
        ["--mqtt", "mqtt://127.0.0.1/a/#"],
        ["--give-up", -1],
        ["--parity", "E"],
        ["--json-lines", "--json"],
    ],
)
def test_bad_options_are_refused_before_anything_is_opened(rigwatch, tmp_path, options):
    done = rigwatch("watch", "--port", tmp_path / "none", *options)
    assert (done.status, options[0] in done.err) == (2, True)
