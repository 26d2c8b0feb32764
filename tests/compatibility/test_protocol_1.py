"""Conversations of protocol version 1, frozen. Flashed devices and installed hosts speak it for ever.

Never record these files again: if a test here fails, the change breaks them.
"""

import contextlib
import socket
import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest

from rigwatch.core.models.tree import Tree
from rigwatch.core.runtime import RuntimeSettings
from rigwatch.deploy.capture.channels import parse_channel
from rigwatch.deploy.capture.recorder import Assembler, describe_channels, stream_cycles
from rigwatch.deploy.firmware.sources import capture_sources, firmware_sources
from rigwatch.deploy.link.client import connect
from rigwatch.deploy.link.protocol import REPLY, Frame, Kind, Result, Splitter
from rigwatch.deploy.link.requests import RefusedError, Request
from support.devices import compile_program, recipe
from support.monitors import make_monitor

HERE = Path(__file__).parent
CHANNELS = [parse_channel("PG1:200"), parse_channel("Angle:100:f32")]


def stump(name, recipes, **settings):
    tree = Tree(
        feature=[0, -1, -1], threshold=[2.5, 0, 0], missing_left=[False] * 3, left=[1, -1, -1],
        right=[2, -1, -1], score=[0.5, 0.25, 0.75], cycles=[2, 1, 1],
    )  # fmt: skip
    features = [one.feature for one in recipes]
    runtime = RuntimeSettings(**settings)
    return make_monitor(tree, features, id=name, config_id="c0ffee00", recipe=recipes, runtime=runtime)


def monitor_files():
    monitors = [
        stump("0123456789abcdef", [recipe("max"), recipe("min", "b")], votes=2, window=2, warmup=1),
        stump("fedcba9876543210", [recipe("min", "b")], limits={"b": {"high": 9, "min_span": 1}}),
    ]
    return firmware_sources(monitors, "frozen", rx_buffer=256)


def talk_to_monitor(device):
    info = device.info
    assert (info.ids, info.config_ids) == (("0123456789abcdef", "fedcba9876543210"), ("c0ffee00",) * 2)
    assert (info.features, info.channels, info.board, info.buffer, info.capabilities) == (
        (2, 1),
        2,
        "frozen",
        255,
        7,
    )
    decisions = [(one.score, one.alarm) for one in device.decide([[2.5, 0], [3, 0], [np.nan, 0]])]
    assert decisions == [(0.25, False), (0.75, True), (0.75, True)]
    assert next(device.decide([[-1]], 1)).score == 0.25
    assert device.clear().state == "warming"
    fed = [device.feed([value, 0]) for value in (3, 3, 3, 0)]
    assert [(one.state, one.votes, one.latched, one.pin) for one in fed] == [
        ("warming", 0, False, False),
        ("ok", 1, False, False),
        ("fault", 2, True, True),
        ("fault", 1, True, True),
    ]
    assert device.acknowledge().state == "ok"
    last = device.cycle([[-300, 2, 1], [10.5, 10.25]])
    assert (last.cycles, last.score, last.alarm, last.fed_by_host) == (5, 0.25, False, True)
    assert device.features().tolist() == [2, 10.25]
    other = device.status(1)
    assert (other.state, other.sensor_faults, other.suspect) == ("sensor_fault", ("stuck", "out_of_range"), 1)
    for request, result in [(Request(0x3F), Result.UNSUPPORTED), (Request(Kind.STATUS, 2), Result.MALFORMED)]:
        with pytest.raises(RefusedError) as refusal:
            device.ask(request)
        assert refusal.value.result == result
    device.reset()
    assert device.status().cycles == 0


def talk_to_capture(device):
    assert describe_channels(device) == CHANNELS
    assembler = Assembler(CHANNELS)
    cycle = next(stream_cycles(device, assembler, seconds=60))
    assert [samples.tolist() for samples in cycle] == [[-2, 300], [1.5]]
    assert assembler.left_out == {"type": 1, "overrun": 1}


CONVERSATIONS = {
    "monitor": (monitor_files, talk_to_monitor),
    "capture": (lambda: capture_sources(CHANNELS, "frozen", baud=115200, sensors=True), talk_to_capture),
}


def transcript(name):
    """Each request's bytes, and those that the device sent before the next."""
    turns = []
    for line in (HERE / f"protocol_1_{name}.txt").read_text(encoding="ascii").splitlines():
        mark, _, rest = line.partition("#")[0].partition(" ")
        if mark == ">":
            turns.append([bytes.fromhex(rest), b""])
        elif mark == "<":
            turns[-1][1] += bytes.fromhex(rest)
    return turns


def frames(data):
    return [Frame.decode(chunk) for chunk in Splitter().feed(data)]


def firmware(folder, name):
    board = (HERE / "transcript_board.c").read_text(encoding="utf-8")
    return compile_program(folder, CONVERSATIONS[name][0]() | {"board.c": board})


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_todays_firmware_answers_the_recorded_requests_with_the_recorded_bytes(tmp_path, monkeypatch, name):
    monkeypatch.setattr("rigwatch.deploy.firmware.sources.capture_id", lambda _: "cf2a7089c03d8daa")
    program, boots = firmware(tmp_path, name), [[]]
    for request, answer in transcript(name):
        boots[-1].append((request, answer))
        if not answer:  # RESET
            boots.append([])
    for boot in boots:
        requests, answers = (b"".join(side) for side in zip(*boot, strict=True))
        assert subprocess.run([program], input=requests, capture_output=True).stdout.hex(" ") == answers.hex(
            " "
        )


def play_device(listener, turns):
    """Answers from the recording, changing only the session and sequence numbers that a host picks freely."""
    recorded, sessions, live_sessions = {}, {}, {}

    def key(request, known):
        return known.setdefault(request.session, len(known)), request.version, *request[:2], request.payload

    for request, answer in turns:
        recorded[key(*frames(request), sessions)] = frames(answer)
    splitter = Splitter()
    with listener.accept()[0] as host, contextlib.suppress(OSError):
        while data := host.recv(4096):
            for request in map(Frame.decode, splitter.feed(data)):
                unknown = request._replace(kind=request.kind | REPLY, result=Result.UNSUPPORTED, payload=b"")
                for frame in recorded.get(key(request, live_sessions), [unknown]):
                    sequence = frame.sequence if frame.kind == Kind.DATA | REPLY else request.sequence
                    host.sendall(b"\0" + frame._replace(session=request.session, sequence=sequence).encode())


@pytest.mark.parametrize("name", CONVERSATIONS)
def test_todays_client_understands_the_recorded_device(name):
    turns = transcript(name)
    for data in (side for turn in turns for side in turn):
        assert [frame.encode()[:-1] for frame in frames(data)] == Splitter().feed(data)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=play_device, args=(listener, turns), daemon=True).start()
        with connect(f"socket://127.0.0.1:{listener.getsockname()[1]}", timeout=30) as device:
            CONVERSATIONS[name][1](device)
