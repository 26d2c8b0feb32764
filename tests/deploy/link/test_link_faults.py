"""The client against a Cortex-M0 image in its emulator, with faults injected on the line between them."""

import contextlib
import io
import threading

import numpy as np
import pytest
from link_faults import LinkFaults, faulty_link

from rigwatch.core.errors import DeviceError, InputError
from rigwatch.core.runtime import VoteCounter
from rigwatch.deploy.firmware.build import build_firmware
from rigwatch.deploy.firmware.sources import firmware_sources
from rigwatch.deploy.link.client import FirmwareChangedError, connect
from rigwatch.deploy.link.protocol import REPLY, Frame, Kind
from rigwatch.deploy.link.requests import RefusedError, Request, SessionLostError
from rigwatch.hil_tests.checks.replay import replay
from rigwatch.hil_tests.emulators import emulate
from support.benches import rfc2217_for, terminal_for
from support.devices import (
    PATIENT,
    connected,
    host_program,
    on_host_board,
    recipe,
    running,
    sampling_monitor,
    with_runtime,
)

RECIPES = [recipe("mean"), recipe("variance"), recipe("max", "b"), recipe("slope", "b")]
MONITOR = sampling_monitor(RECIPES, splits=20, votes=3, window=7, latch=False)
ROWS = np.random.default_rng(0).normal(size=(300, 4)).astype(np.float32)
SCORES = MONITOR.scores(ROWS).tolist()
NOISE = {
    "flipped": LinkFaults(flip=0.004),
    "dropped": LinkFaults(drop=0.004),
    "repeated": LinkFaults(repeat=0.004),
    "whole frames": LinkFaults(drop_frame=0.08, repeat_frame=0.2),
}


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    folder = tmp_path_factory.mktemp("microbit")
    build_firmware([MONITOR], "microbit", folder)
    with emulate("microbit", folder) as emulator:
        with connect(emulator.port, **PATIENT):
            pass
        yield emulator


@contextlib.contextmanager
def through(board, faults=None):
    with faulty_link(board.port, faults) as link, connect(link.port, **PATIENT) as device:
        yield link, device


def scores(device, midway=None):
    found = []
    for decision in device.decide(ROWS):
        found.append(decision.score)
        if midway and len(found) == 20:
            midway()
    return found


def cycles(count):
    rng = np.random.default_rng(1)
    return [{"a": rng.normal(size=90), "b": rng.integers(-3, 3, 45)} for _ in range(count)]


@pytest.mark.parametrize("noise", NOISE)
def test_noise_changes_no_decision(board, noise):
    with through(board, NOISE[noise]) as (link, device):
        assert scores(device) == SCORES
        assert min(link.damaged, device.counters.retries) > 10


@pytest.mark.parametrize("noise", NOISE)
def test_a_retry_never_feeds_a_vote_or_a_sample_twice(board, noise):
    with through(board, NOISE[noise]) as (link, device):
        result = replay(device, [MONITOR], cycles(6))
        assert (result.problems, result.cycles) == ((), 6)
        device.clear()
        tally = VoteCounter(MONITOR.runtime)
        for count, (row, alarm) in enumerate(zip(ROWS[:30], MONITOR.alarms(ROWS), strict=False), 1):
            status = device.feed(row)
            assert (status.cycles, status.state, status.votes) == (count, tally.add(alarm), tally.votes)
        assert link.damaged > 10


@pytest.mark.slow
def test_slow_replies_are_waited_for_and_counted_once(board):
    with through(board) as (link, device):
        assert scores(device, lambda: link.stall(1.5)) == SCORES
        device.clear()
        link.stall(1.5)
        assert device.feed(ROWS[0]).cycles == device.status().cycles == 1
        assert device.counters.retries > 0


def test_streaming_fills_the_devices_buffer_and_no_more(board):
    """A retry after a silence may exceed it, so those are discounted; a busy machine can cause one."""
    board.reset()
    with through(board, LinkFaults(latency=0.016, buffer=10_000)) as (link, device):
        assert scores(device) == SCORES
        assert 0 <= link.buffer.fullest - device.info.buffer <= 64 * device.counters.retries
        assert device.status().overruns <= 64 * device.counters.retries


def test_bytes_lost_to_a_smaller_buffer_than_promised_are_sent_again(board):
    with through(board, LinkFaults(buffer=100)) as (link, device):
        assert [decision.score for decision in device.decide(ROWS[:40])] == SCORES[:40]
        assert link.buffer.overflowed > 0


@pytest.mark.slow
def test_the_handshake_outlasts_a_board_that_resets_and_is_deaf_for_two_seconds(board):
    with faulty_link(board.port) as link:
        board.reset()
        link.deafen(2)
        with connect(link.port, **PATIENT) as device:
            assert device.info.ids == (MONITOR.id,)
            assert device.counters.retries > 1


def test_boot_noise_and_a_stale_reply_are_logged_and_skipped(board):
    log, stale = io.StringIO(), Frame(Kind.DECIDE | REPLY, 0, 0, 2, bytes(9)).encode()
    with faulty_link(board.port) as link:
        link.inject(b"\xff\xfe boot \x80\r\n\0" + stale + b"no end")
        with connect(link.port, log=log, **PATIENT) as device:
            assert scores(device) == SCORES
            assert (device.counters.corrupt_frames, device.counters.stale_frames) == (2, 1)
    assert "< fffe20" in log.getvalue()
    assert log.getvalue().count("# skipped") == 3


def test_a_reboot_midway_is_survived_and_reported(board, caplog):
    with through(board) as (_, device):
        assert scores(device, board.reset) == SCORES
        assert device.counters.reboots == 1
    assert "restarted midway" in caplog.text


def test_a_reboot_is_never_mistaken_for_a_quiet_vote(board):
    with through(board) as (_, device):
        device.feed(ROWS[0])
        board.reset()
        with pytest.raises(SessionLostError, match="its state is lost"):
            device.feed(ROWS[1])
        assert device.feed(ROWS[1]).cycles == 1


def test_replay_starts_afresh_after_a_reboot(board):
    def interrupted():
        yield from cycles(2)
        board.reset()
        yield from cycles(2)

    with through(board) as (_, device):
        result = replay(device, [MONITOR], interrupted())
        assert (result.problems, result.cycles, device.counters.reboots) == ((), 4, 1)


def test_a_device_that_keeps_rebooting_is_given_up(tmp_path):
    files = firmware_sources([MONITOR], "host")
    crash = "void rw_board_reset(void);\nbool rw_decide(uint8_t d, const float *f, float *s)"
    files["rw_config.c"] = files["rw_config.c"].replace("bool rw_decide", "bool unused_decide")
    files["rw_config.c"] += crash + "{ (void)d; (void)f; (void)s; rw_board_reset(); return false; }"
    with connected(on_host_board(tmp_path, files), **PATIENT) as device:
        with pytest.raises(DeviceError, match="restarted 3 times without answering"):
            scores(device)
        assert device.counters.reboots == 3


@pytest.mark.parametrize("change", ["model", "settings"])
def test_other_firmware_midway_answers_no_case(board, tmp_path, change):
    other = sampling_monitor(RECIPES, seed=5) if change == "model" else with_runtime(MONITOR, warmup=9)
    with running(host_program(tmp_path, [other])) as second, through(board) as (link, device):
        decisions = device.decide(ROWS)
        found = [next(decisions).score]
        link.switch(second.port)
        with pytest.raises(FirmwareChangedError, match=f"from {MONITOR.id} .* to {other.id}"):
            found.extend(decision.score for decision in decisions)
        assert found == SCORES[: len(found)]
        with pytest.raises(FirmwareChangedError):
            device.status()


def test_a_dead_link_is_an_error_naming_port_and_time(board):
    with through(board) as (link, device):
        device.link.timeout = 0.5
        with pytest.raises(DeviceError, match=rf"{link.port}: no reply within 0\.5 s; check the power"):
            scores(device, lambda: link.deafen(600))


@pytest.mark.slow
def test_a_wrong_baud_rate_is_suggested_when_only_garbage_comes(board):
    with faulty_link(board.port) as link:
        link.deafen(600)
        link.inject(b"\xf8\x80\0" * 9)
        with pytest.raises(DeviceError, match=r"only damaged frames came\. Check the baud rate \(9600\)"):
            connect(link.port, 9600, connect_timeout=2).__enter__()


def test_an_echo_is_not_a_device():
    with pytest.raises(DeviceError, match="no reply"):
        connect("loop://", connect_timeout=0.3).__enter__()


def test_an_abandoned_stream_and_a_refusal_leave_the_device_usable(board):
    with through(board) as (_, device):
        next(device.decide(ROWS))
        with pytest.raises(RefusedError, match="0x3e is unsupported"):
            device.ask(Request(0x3E))
        with pytest.raises(RefusedError, match="ACKNOWLEDGE as malformed"):
            device.acknowledge(9)
        assert device.clear().cycles == 0
        assert scores(device) == SCORES
        with pytest.raises(DeviceError, match="reads 4 features, not 3"):
            next(device.decide(ROWS[:, :3]))


def test_a_socket_pulled_midway_is_an_error_and_can_be_opened_again(board):
    with faulty_link(board.port) as link:
        with connect(link.port, **PATIENT) as device, pytest.raises(DeviceError, match="connection was lost"):
            scores(device, link.unplug)
        with connect(link.port, **PATIENT) as device:
            assert scores(device) == SCORES


def test_a_serial_port_unplugged_midway_is_an_error_and_is_released(board):
    with contextlib.ExitStack() as cable:
        path = cable.enter_context(terminal_for(board.port))
        with (
            connect(path, **PATIENT) as device,
            pytest.raises(DeviceError, match=f"{path}: the connection was lost"),
        ):
            scores(device, cable.close)
    assert not device.link.port._serial.is_open


def test_a_port_in_use_is_busy(board):
    with terminal_for(board.port) as path:
        with connect(path, **PATIENT) as device:
            with pytest.raises(DeviceError, match=f"{path}: the port is busy"):
                connect(path).__enter__()
            assert scores(device) == SCORES
        with connect(path, **PATIENT) as device:
            assert device.info.board == "microbit"


def test_a_port_that_is_absent_after_flashing_is_waited_for_but_not_for_ever(board, tmp_path):
    name = tmp_path / "ttyACM0"
    with pytest.raises(DeviceError, match=r"ttyACM0: cannot open it \(No such file"):
        connect(str(name), connect_timeout=0.3).__enter__()
    with terminal_for(board.port) as path:
        threading.Timer(1, name.symlink_to, [path]).start()
        with connect(str(name), **PATIENT) as device:
            assert device.info.ids == (MONITOR.id,)


@pytest.mark.filterwarnings("ignore::DeprecationWarning:serial")
def test_rfc2217_carries_every_byte_and_the_baud_rate(board):
    with rfc2217_for(board.port) as (url, settings), connect(url, 57600, **PATIENT) as device:
        assert scores(device) == SCORES
        assert settings.baudrate == 57600


@pytest.mark.parametrize("url", ["tcp://127.0.0.1:1", "socket://127.0.0.1", "socket://127.0.0.1:99999"])
def test_a_malformed_url_is_bad_input(url):
    with pytest.raises(InputError, match="not a serial port or a URL"):
        connect(url).__enter__()


def test_a_plain_file_is_not_a_port(tmp_path):
    (tmp_path / "notes").write_bytes(b"keep")
    with pytest.raises(DeviceError, match="not a serial port"):
        connect(str(tmp_path / "notes")).__enter__()
    assert (tmp_path / "notes").read_bytes() == b"keep"
