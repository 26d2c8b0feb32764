"""Whatever bytes arrive, the runtime stays sound and answers as the protocol says.

RIGWATCH_FUZZ_RUNS lengthens the fuzzing.
"""

import os
import random
import subprocess
from pathlib import Path

import numpy as np
import pytest

from rigwatch.core.features.recipe import Segment
from rigwatch.deploy.capture.channels import parse_channel
from rigwatch.deploy.firmware.sources import capture_sources, firmware_sources
from rigwatch.deploy.gateway.files import load_gateway
from rigwatch.deploy.link.protocol import REPLY, WORD, Frame, Kind, Result, is_step
from support.devices import (
    STATISTICS,
    compile_program,
    connected,
    gateway_folder,
    host_program,
    recipe,
    replies_of,
    sampling_monitor,
    with_runtime,
)
from support.monitors import make_monitor, random_tree
from support.taped import planner

RUNS = int(os.environ.get("RIGWATCH_FUZZ_RUNS", 10_000))
FURTHER = [
    recipe("frequency_band", "b", slice=(1, 9), frequency_band=(0.25, 0.5)),
    recipe("std", "b", slice=(1, 9), segment=Segment(number=2, parts=2, length=8)),
]
MONITORS = [
    sampling_monitor([recipe(name) for name in STATISTICS], votes=2, window=3, warmup=1),
    sampling_monitor([recipe("max", "b", slice=(1, 9))], limits={"b": {"high": 9, "min_span": 1}}),
]
TABLE = with_runtime(make_monitor(), limits={"f1": {"low": 0, "min_samples": 1}})
CHANNELS = [parse_channel("a:10"), parse_channel("b:5:f32")]
FIRMWARES = {
    "samples": lambda: firmware_sources([*MONITORS, sampling_monitor(FURTHER)], "fuzz", sensors=True),
    "taped": lambda: firmware_sources(MONITORS, "fuzz", sensors=True, taping=planner(MONITORS).within(10**4)),
    "table": lambda: firmware_sources([TABLE], "fuzz", sensors=True, rx_buffer=300),
    "capture": lambda: capture_sources(CHANNELS, "fuzz", baud=115200, sensors=True),
}
OPEN = Frame(Kind.OPEN, 0, 7, 0)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return host_program(tmp_path_factory.mktemp("parser"), MONITORS)


def fuzz(folder, files):
    del files["rw_main.c"]
    files["board.c"] = Path(__file__).with_name("fuzz_board.c").read_text(encoding="utf-8")
    target = compile_program(folder, files, ["-O1", "-fsanitize=fuzzer"], "clang")
    (folder / "corpus").mkdir()
    for length in (0, 1, 2, 4, 5, 6, 16, 18, 44, 46, 64):
        pieces = (bytes([0, 2 + length, kind, 0, *[1] * length]) for kind in Kind if kind != Kind.CLOSE)
        (folder / "corpus" / str(length)).write_bytes(b"".join(pieces))
    options = ["-seed=1", f"-runs={RUNS}", "-max_len=1200", "-detect_leaks=0"]
    return subprocess.run([target, *options, "corpus"], cwd=folder, capture_output=True, text=True)


@pytest.mark.slow
@pytest.mark.parametrize("firmware", FIRMWARES)
def test_fuzzing_finds_nothing(tmp_path, firmware):
    done = fuzz(tmp_path, FIRMWARES[firmware]())
    assert done.returncode == 0, done.stderr[-4000:]
    assert f"Done {RUNS} runs" in done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "check"),
    [
        ("rw_link.c", "length < HEADER_BYTES + RW_MAX_PAYLOAD + CRC_BYTES"),
        ("rw_requests.c", "request->detector < RW_DETECTORS"),
    ],
)
def test_fuzzing_finds_a_missing_bounds_check(tmp_path, file, check):
    files = FIRMWARES["samples"]()
    files[file] = files[file].replace(check, "true")
    done = fuzz(tmp_path, files)
    assert done.returncode != 0
    assert "Sanitizer" in done.stderr


def test_no_damaged_frame_is_answered_or_harms_the_next(program):
    sound = Frame(Kind.STATUS, 0, 7, 1).encode()[:-1]
    places = range(len(sound))
    damaged = [
        sound[:at] + bytes([sound[at] ^ 1 << bit]) + sound[at + 1 :] for at in places for bit in range(8)
    ]
    damaged += [sound[:at] + sound[at + 1 :] for at in places]
    damaged += [sound[: at + 1] + sound[at:] for at in places]
    damaged += [b"\xff" * 70_000, Frame(Kind.DECIDE, 0, 7, 1, bytes(65)).encode()]
    damaged += [Frame(Kind.STATUS | REPLY, 0, 7, 1).encode()]
    replies = replies_of(program, b"".join(frame + b"\0" + OPEN.encode() for frame in damaged))
    assert replies == [OPEN._replace(kind=Kind.OPEN | REPLY)] * len(damaged)


@pytest.mark.parametrize(
    ("request_", "result"),
    [
        (Frame(0x3F, 0, 7, 1), Result.UNSUPPORTED),
        (Frame(0x7F, 0, 7, 1, bytes(2)), Result.UNSUPPORTED),
        (Frame(Kind.STREAM, 0, 7, 1), Result.UNSUPPORTED),
        (Frame(Kind.STATUS, 2, 7, 1), Result.MALFORMED),
        (Frame(Kind.DECIDE, 1, 7, 1, bytes(8)), Result.MALFORMED),
        (Frame(Kind.SAMPLES, 0, 7, 1, bytes([0, 0, 2, 0])), Result.MALFORMED),
        (Frame(Kind.STATUS, 0, 8, 1), Result.NO_SESSION),
        (Frame(Kind.CLEAR, 0, 7, 1, WORD.pack(1)), Result.TOO_EARLY),
        (Frame(Kind.STATUS, 0, 7, 1, version=2), Result.OTHER_VERSION),
    ],
)
def test_refusals_say_why(program, request_, result):
    reply = replies_of(program, OPEN.encode() + request_.encode())[1]
    assert reply == request_._replace(kind=request_.kind | REPLY, result=result, payload=b"", version=1)


def test_step_numbers_wrap_around(program):
    steps = [Frame(Kind.SAMPLES, 0, 7, 0, WORD.pack(step) + bytes(2)) for step in range(0xFFFF)]
    votes = [Frame(Kind.FEED, 1, 7, 0, WORD.pack(step) + bytes(4)) for step in (0xFFFF, 0, 0xFFFF, 0, 1)]
    replies = replies_of(program, b"".join(frame.encode() for frame in [OPEN, *steps, *votes]))
    assert [reply.payload[6] for reply in replies[-5:]] == [1, 2, 2, 2, 3]


@pytest.mark.slow
def test_a_case_longer_than_a_cobs_block_arrives_whole(tmp_path):
    monitor = make_monitor(random_tree(300, 300))
    rows = np.random.default_rng(0).normal(size=(50, 300)).astype(np.float32)
    rows[::2][rows[::2] < 0] = 0
    rows[1] = np.frombuffer(b"\x3f" * 4, np.float32)
    with connected(host_program(tmp_path, [monitor])) as device:
        assert [decision.score for decision in device.decide(rows)] == monitor.scores(rows).tolist()


def comparable(reply):
    """Without times, sizes, and the score and votes that follow from features that are only close."""
    kind = reply.kind & ~REPLY
    if kind == Kind.DECIDE:
        return reply._replace(payload=reply.payload[:5])
    if kind == Kind.STATUS or is_step(kind):
        return reply._replace(payload=reply.payload[3:10])
    return reply._replace(payload=reply.payload[:14] if kind == Kind.IDENTIFY else len(reply.payload))


@pytest.mark.slow
def test_firmware_and_gateway_answer_random_requests_alike(program, tmp_path):
    rng, gateway = random.Random(0), load_gateway(gateway_folder(tmp_path, MONITORS))
    kinds = [*set(Kind) - {Kind.RESET, Kind.CLOSE}, *[Kind.SAMPLES] * 20, 0x7E]
    requests, expected, step = [OPEN], [gateway.answer(OPEN)], 0
    for sequence in range(1, 20_000):
        kind = rng.choice(kinds)
        payload = bytes(rng.choices([0, 1, 1, 2], k=rng.choice([0, 0, 2, 3, 4, 6, 10, 44])))
        ahead = rng.choice([0, 0, 0, 0, 1, -1])
        payload = WORD.pack((step + ahead) & 0xFFFF) + payload if is_step(kind) else payload
        requests.append(Frame(kind, rng.randrange(3), 7, sequence, payload))
        expected.append(gateway.answer(requests[-1]))
        step += is_step(kind) and not ahead and expected[-1].result == Result.DONE
    replies = replies_of(program, b"".join(request.encode() for request in requests))
    assert step > 500
    assert [comparable(reply) for reply in replies] == [comparable(reply) for reply in expected]
