"""What `build` gives to the stream and the kept cycles, and that neither costs a monitor a sample."""

import re
import subprocess

import numpy as np
import pytest

from rigwatch.core.features.recipe import Segment
from rigwatch.deploy.capture.recorder import Assembler
from rigwatch.deploy.firmware.boards import board_names, find_board
from rigwatch.deploy.firmware.build import build_firmware
from rigwatch.deploy.firmware.modbus import modbus_settings
from rigwatch.deploy.firmware.taping import TapePlanner
from rigwatch.deploy.link.protocol import REPLY, WORD, Frame, Kind, Splitter, Status
from rigwatch.deploy.link.survey import Page, Shape
from rigwatch.deploy.wiring.keys import Wiring
from rigwatch.deploy.wiring.plan import plan_monitors
from rigwatch.hil_tests.chips.pin_script import PinScript
from rigwatch.hil_tests.emulators.programs import device_program
from support.boards import own_board, require
from support.devices import recipe, sampling_monitor
from support.flags import with_flag
from support.taped import planner

slow = pytest.mark.slow
SECOND = 1_000_000


def monitor_at(rate, samples=100, **settings):
    recipes = [recipe(name, rate=rate, slice=(0, samples)) for name in ("mean", "std")]
    return sampling_monitor(recipes, limits={"a": {"max_samples": samples}}, **settings)


def built(folder, monitor, board, **options):
    board, window = find_board(board), monitor.recipe[0].slice[1]
    wiring = Wiring(cycle={"window": window}, channels={"a": {"input": next(iter(board.adc.pins))}})
    acquisition = plan_monitors(wiring, folder / "wiring.toml", board.adc, [monitor], ())
    return build_firmware([monitor], board, folder, acquisition=acquisition, **options), acquisition


def test_as_ram_shrinks_it_keeps_fewer_cycles_then_features_then_nothing():
    plan = planner([monitor_at(100, 400, votes=3, window=5)], short="a")
    found = [plan.within(room) for room in range(12_000, 0, -8)]
    kinds = dict.fromkeys(one and (one.cycles, one.sample_bytes > 0) for one in found)
    assert [*kinds][:4] == [((3,), True), ((2,), True), ((1,), True), ((3,), False)]
    assert [*kinds][-2:] == [((1,), False), None]
    assert found[0].lines()[1] == "It keeps the samples of the 3 cycles that raised its latest alarm."


def test_cycles_of_no_known_length_stream_and_keep_their_features():
    taping = planner([sampling_monitor([recipe("mean", rate=100)])]).within(10**6)
    assert (taping.queue, taping.cycles, taping.sample_bytes) == (512, (1,), 0)


def test_a_link_that_is_too_slow_gets_no_stream():
    fast, slow_link, bus = (
        planner([monitor_at(200)], "a", baud, shared).within(10**4)
        for baud, shared in [(9600, False), (4800, False), (9600, True)]
    )
    assert (fast.queue, slow_link.queue, bus.queue, slow_link.cycles) == (512, 0, 0, (1,))
    assert "only features, as its samples need 8,334 baud" in slow_link.lines()[0]


@slow
@pytest.mark.parametrize("board", [name for name in board_names() if find_board(name).adc])
@pytest.mark.parametrize("votes", [1, 3])
def test_every_board_streams_and_keeps(tmp_path, board, votes):
    require(board)
    record, _ = built(tmp_path, monitor_at(100, 30, votes=votes, window=3), board)
    assert (record.taping.queue > 0, record.taping.sample_bytes > 0, record.storage) == (True, True, True)


@slow
def test_it_displaces_nothing_and_fails_no_image_that_fits_without_it(tmp_path, monkeypatch):
    parts = [Segment(number=at, parts=8, length=100) for at in range(1, 9)]
    further = [
        recipe("std", rate=100, slice=(0, 100), segment=one).model_copy(update={"feature": str(one.number)})
        for one in parts
    ]
    monitor = with_flag(monitor_at(100, votes=3, window=5), further)
    with monkeypatch.context() as patch:
        patch.setattr(TapePlanner, "within", lambda *_: None)
        plain, _ = built(tmp_path / "plain", monitor, "microbit")
    needed, kept = plain.memory.ram + plain.memory.stack, []
    for spare in (0, 600, 2200, 6000):  # a board of the user's own gives half of it
        keys = f"ram = {{ origin = 0x2000_0000, size = {needed + spare} }}"
        record, _ = built(tmp_path / "image", monitor, own_board(tmp_path / str(spare), "microbit", keys))
        assert (record.unfamiliar, record.storage) == (True, True)
        kept.append(record.taping and (record.taping.cycles, record.taping.sample_bytes > 0))
    assert (kept[0], kept[1][1], kept[2], kept[3]) == (None, False, ((1,), True), ((3,), True))


def played(folder, board, acquisition, sends, end):
    """The frames that the image sends, each with its time. Nothing reads them until the run is over."""
    board, asked = find_board(board), [(0.3, Kind.OPEN, b""), *sorted(sends)]
    PinScript(
        rate=acquisition.tick_rate,
        columns=[("analog", acquisition.inputs[0].number)],
        table=np.random.default_rng(0).uniform(1, 2, 997).astype(np.float32).tobytes(),
        alarm=board.alarm_pin,
        sends=[
            (round(at * SECOND), b"\0" + Frame(kind, 0, 7, number, payload).encode())
            for number, (at, kind, payload) in enumerate(asked)
        ],
        end=round(end * SECOND),
    ).save(folder)
    command = device_program(board, folder, require(board.name) if board.name == "uno" else None)[1]
    with subprocess.Popen(command, cwd=folder, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
        sent = re.findall(r"(\d+) serial (\w+)", run.stdout.read().decode("latin-1"))
    assert run.returncode == 0
    splitter = Splitter()
    return [
        (int(at) / SECOND, Frame.decode(chunk))
        for at, data in sent
        for chunk in splitter.feed(bytes.fromhex(data))
    ]


def looks(*times):
    read = Shape(1, (2,)).reads(0)[0]
    return [one for at in times for one in ((at, Kind.STATUS, b""), (at + 1, read.kind, read.payload))]


def of_kind(frames, kind):
    return [(at, frame) for at, frame in frames if frame.kind == kind | REPLY]


def assert_lost_nothing(frames, cycles):
    first, last = (Status.unpack(frame.payload) for _, frame in of_kind(frames, Kind.STATUS))
    assert (last.cycles - first.cycles, last.sensor_faults) == (pytest.approx(cycles, abs=1), ())
    early, late = (Page.unpack(frame.payload).losses for _, frame in of_kind(frames, Kind.SURVEY))
    assert late == early


@slow
@pytest.mark.parametrize(("board", "rate"), [("microbit", 500), ("uno", 1500)])
def test_a_host_that_reads_nothing_and_then_vanishes_costs_no_sample(tmp_path, board, rate):
    """On the Uno each byte takes its true time, and the stream fills half of the link."""
    require(board)
    record, acquisition = built(tmp_path, monitor_at(rate, storage=False), board)
    pings = [(2 + at, Kind.STREAM, b"") for at in range(2)]
    frames = played(tmp_path, board, acquisition, [*pings, *looks(0.5, 9.5)], 11)
    data, assembler = of_kind(frames, Kind.DATA), Assembler(record.taping.channels)
    for _, frame in data:
        assembler.take(frame)
    assert 7.8 < data[-1][0] < 8.1, "the stream ends five seconds after the last request"
    assert (len(assembler.complete), assembler.left_out) == (pytest.approx(6 * rate / 100, abs=2), {})
    assert_lost_nothing(frames, 9 * rate / 100)


@slow
@pytest.mark.parametrize(("baud", "rate"), [(1200, 1500), (19_200, 200)])
def test_a_slow_line_that_is_shared_with_modbus_costs_no_sample_and_is_left_free(tmp_path, baud, rate):
    require("uno")
    bus = modbus_settings(find_board("uno"), baud=baud)
    record, acquisition = built(tmp_path, monitor_at(rate, storage=False), "uno", modbus=bus)
    assert bool(record.taping.queue) == (baud > 1200)
    if record.taping.queue:
        asks = [(3 + at * 0.08, Kind.STREAM, b"") for at in range(50)]
    else:
        asks = [(3 + at, Kind.KEPT, bytes(5)) for at in range(4)]
    frames = played(tmp_path, "uno", acquisition, [*asks, *looks(1, 9)], 11)
    assert len(frames) == 1 + len(asks) + 4, "a reply to each request, and nothing else"
    assert_lost_nothing(frames, 8 * rate / 100)
    assembler = Assembler(record.taping.channels)
    for _, frame in of_kind(frames, Kind.STREAM):
        assembler.take(frame._replace(sequence=WORD.unpack_from(frame.payload)[0], payload=frame.payload[2:]))
    assert (len(assembler.complete) >= 6, assembler.left_out) == (baud > 1200, {})
