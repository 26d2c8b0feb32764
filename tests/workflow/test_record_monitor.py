"""`record` from a monitor that goes on deciding, against compiled firmware."""

import time

import numpy as np
import pytest
from link_faults import LinkFaults, faulty_link

from rigwatch import workflow
from rigwatch.core.errors import DeviceError, InputError
from rigwatch.core.features.compute import compute_feature
from rigwatch.core.features.recipe import Calibration, Segment
from rigwatch.core.features.trigger import Trigger
from rigwatch.data.recordings.monitor_runs import find_runs
from rigwatch.deploy.capture.channels import parse_channel
from rigwatch.deploy.capture.folder import Capture, CaptureFolder
from rigwatch.deploy.capture.monitored import RunWriter
from rigwatch.deploy.firmware.boards import find_board
from rigwatch.deploy.firmware.modbus import modbus_settings
from rigwatch.deploy.link.client import connect
from rigwatch.deploy.link.protocol import Kind
from rigwatch.deploy.link.requests import Request
from rigwatch.workflow.workspace import Workspace
from support.boards import eventually
from support.devices import PATIENT, recipe, sampling_monitor
from support.flags import with_flag
from support.taped import (
    BROKEN,
    COUNTS,
    LOST,
    RUSH,
    columns_of,
    cycle,
    deed,
    machine,
    planner,
    samples_in_time,
    taped_program,
)

slow = pytest.mark.slow
FAST = {"rate": 100, "slice": (2, None), "calibration": Calibration(gain=1 / 2048, offset=-4)}
RECIPES = [
    recipe("mean", **FAST),
    recipe("slope", **FAST),
    recipe("max", segment=Segment(number=2, parts=2, length=20), **FAST),
    recipe("std", "b", rate=25),
    recipe("rms", "b", rate=25),
    recipe("mean", "c", rate=100),
]
LIMITS = {"a": {"max_samples": 200, "min_span": 0.001}, "b": {"max_samples": 50}, "c": {"max_samples": 200}}
MONITOR = with_flag(
    sampling_monitor(RECIPES, limits=LIMITS), [recipe("kurtosis", **FAST), recipe("min", "b", rate=25)]
)
ALL = MONITOR.unfamiliar.recipe
ROOM = 100_000


def signals(seed, length=24):
    """Counts, floats at a quarter of the rate, and counts that end a sample sooner."""
    random = np.random.default_rng(seed)
    counts = random.integers(-9000, 9000, (2, length))
    return [counts[0], random.normal(size=length // 4).astype(np.float32), counts[1, 1:]]


CYCLES = [cycle(signals(seed, 24 + seed)) for seed in range(5)]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    taping = planner([MONITOR], short="ac").within(ROOM).model_copy(update={"queue": 512})
    return taped_program(tmp_path_factory.mktemp("monitor"), [MONITOR], taping)


@pytest.fixture
def rig(program):
    with machine(program, [MONITOR]) as running:
        yield running


@pytest.fixture
def workspace(tmp_path):
    """It has since chosen another monitor."""
    opened = Workspace(tmp_path / "work")
    MONITOR.save(opened.monitors_dir / f"{MONITOR.id}.json")
    sampling_monitor(RECIPES[:2]).save(opened.monitor_file)
    return opened


def record(rig, out, cycles, **options):
    options = {"label": "healthy", "unit": "u", "run": "r", "cycles": cycles} | options
    if "workspace" in options:
        options["workspace"] = options["workspace"].root
    return workflow.record(rig.port, out, **options)


def features_in(file, recipes):
    columns = columns_of(file)
    if recipes[0].feature in columns:
        return [columns[one.feature].item() for one in recipes]
    return [compute_feature(columns[one.channel], one) for one in recipes]


def places(run, rows, recipes=ALL):
    """For each written cycle by its number, the one of these `rows` that has its features."""
    found = {}
    for file in run.cycle_files():
        (row,) = np.flatnonzero(np.isclose(rows, features_in(file, recipes), 1e-4, 1e-5).all(axis=1))
        found[int(file.stem)] = row
    return found


def assert_numbered_as_played(found, period):
    assert len({(row - number) % period for number, row in found.items()}) == 1


def test_the_recipes_give_the_features_that_the_device_decided_on(rig, tmp_path):
    with connect(rig.port, **PATIENT) as device:
        device.set_trim(0, 12.3)
        device.set_trim(1, -0.7)
    rig.repeat(*CYCLES)
    done = record(rig, tmp_path, 7)
    (run,) = find_runs(tmp_path)
    found = places(run, rig.decided()[:5])
    assert (list(found), done.missed, done.study) == ([*range(1, 8)], 0, None)
    assert_numbered_as_played(found, 5)
    assert (run.about.ids, run.about.of_alarm, run.about.features) == ((MONITOR.id,), False, ())
    assert [one.rate for one in run.about.channels.values()] == [100, 25, 100]
    assert run.about.channels["a"].calibration.gain == pytest.approx(1 / 2048, rel=1e-6)
    with connect(rig.port, **PATIENT) as device:
        assert not device.status().fed_by_host
        assert device.status().cycles >= 7


@slow
def test_a_trigger_s_cycles_begin_before_it_and_leave_out_its_own_channel(tmp_path):
    trigger = Trigger(channel="t", kind="above", level=5, rearm=1, before=8, samples=24, rate=100)
    monitor = sampling_monitor(RECIPES[:5]).model_copy(update={"trigger": trigger}).identified()
    program = taped_program(tmp_path, [monitor], planner([monitor], short="a").within(ROOM))
    a, b, _ = signals(0, 120)
    with machine(program, [monitor]) as rig:
        rig.repeat(*samples_in_time([a, b, np.where(np.arange(120) % 40 == 12, 9, 0)]))
        record(rig, tmp_path / "out", 5)
    (run,) = find_runs(tmp_path / "out")
    found = places(run, rig.decided()[:3], monitor.recipe)
    assert_numbered_as_played(found, 3)
    for file in run.cycle_files():
        start, columns = 4 + 40 * found[int(file.stem)], columns_of(file)
        assert (list(columns), columns["a"].tolist()) == (["a", "b"], a[start : start + 24].tolist())


@pytest.mark.parametrize(
    ("spoiled", "flaw"),
    [
        (cycle(signals(9), deed(LOST)), "sensor"),
        (cycle(signals(9), deed(BROKEN, 1)), "sensor"),
        (cycle([np.zeros(24, int), *signals(9)[1:]]), "sensor"),
        (cycle([np.append(np.nan, signals(9)[0]), *signals(9)[1:]]), "type"),
        (cycle(signals(9), deed(COUNTS, 0, 40_000)), "type"),
        (cycle(signals(9, 120), deed(RUSH, value=200)), "slow"),
    ],
    ids=["lost", "broken", "stuck", "nan", "wide", "overrun"],
)
def test_a_flawed_cycle_leaves_a_gap_and_is_counted(rig, tmp_path, spoiled, flaw):
    rig.repeat(*CYCLES[:4], spoiled)
    done = record(rig, tmp_path, 6)
    (run,) = find_runs(tmp_path)
    rows = [
        [compute_feature(signals(n, 24 + n)["abc".index(one.channel)], one) for one in ALL] for n in range(4)
    ]
    found = places(run, np.array(rows))
    assert_numbered_as_played(found, 5)
    assert done.missed == max(found) - 6 > 0
    assert done.left_out[flaw] >= done.missed
    assert f"Missed {done.missed} cycle" in done.lines()[1]


def test_overruns_make_it_take_features_and_say_so(rig, workspace, tmp_path):
    rig.repeat(*(cycle(signals(seed, 120), deed(RUSH, value=200)) for seed in range(3)))
    with pytest.raises(InputError, match=r"only its features can be recorded.* Give its workspace"):
        record(rig, tmp_path / "out", 4)
    done = record(rig, tmp_path / "out", 4, workspace=workspace)
    (run,) = find_runs(tmp_path / "out")
    assert (run.about.features, run.about.channels, run.path.name) == (ALL, {}, "r")
    assert_numbered_as_played(places(run, rig.decided()[:3]), 3)
    assert done.lines()[:2] == [
        'Recorded 4 cycles of 8 features as "healthy" (unit u, run r).',
        "It took features, not samples, as the link lost too many cycles.",
    ]


@slow
def test_features_that_follow_samples_get_a_run_of_their_own(rig, workspace, tmp_path):
    rig.repeat(CYCLES[0], *(cycle(signals(seed, 120), deed(RUSH, value=200)) for seed in range(2)))
    done = record(rig, tmp_path / "out", 5, workspace=workspace)
    first, second = find_runs(tmp_path / "out")
    assert (bool(first.about.channels), second.path.name, second.about.features) == (True, "r-features", ALL)
    assert (len(first.cycle_files()), len(second.cycle_files())) == (done.with_samples, 5 - done.with_samples)


@slow
@pytest.mark.parametrize("room", [0, ROOM])
def test_an_image_without_a_stream_gives_the_features_that_it_holds(workspace, tmp_path, room):
    program = taped_program(tmp_path, [MONITOR], planner([MONITOR], baud=2400).within(room))
    with machine(program, [MONITOR]) as rig:
        rig.repeat(*CYCLES[:4], cycle(signals(9), deed(BROKEN, 1)) if room else CYCLES[4])
        done = record(rig, tmp_path / "out", 12, workspace=workspace, baud=2400)
    (run,) = find_runs(tmp_path / "out")
    recipes = ALL if room else MONITOR.recipe
    assert run.about.features == recipes
    assert_numbered_as_played(places(run, rig.decided()[: 4 if room else 5, : len(recipes)], recipes), 5)
    assert "its samples need at least 9,375 baud, and the link has 2,400" in done.lines()[1]


@slow
def test_a_line_that_modbus_shares_is_said_to_need_twice_the_rate(workspace, tmp_path):
    taping = planner([MONITOR], "abc", baud=2400, shares_bus=True).within(ROOM)
    program = taped_program(tmp_path, [MONITOR], taping, modbus_settings(find_board("host"), uart="shared"))
    with machine(program, [MONITOR]) as rig:
        rig.repeat(*CYCLES)
        done = record(rig, tmp_path / "out", 1, workspace=workspace, baud=2400)
    assert f"{taping.needs_baud:,} if Modbus shares" in done.why_features


@slow
def test_a_bad_link_and_a_restart_leave_only_whole_cycles(rig, tmp_path, monkeypatch):
    rig.repeat(*CYCLES)
    eventually(lambda: len(rig.decided()) >= 5)
    rows, add = rig.decided()[:5], RunWriter.add
    monkeypatch.setattr(
        RunWriter, "add", lambda own, *rest: (add(own, *rest), own.written == 20 and rig.reset())
    )
    with faulty_link(rig.port, LinkFaults(flip=0.0005, repeat_frame=0.1, seed=1)) as link:
        done = record(link, tmp_path, 60)
    (run,) = find_runs(tmp_path)
    found = places(run, rows)
    assert (len(found), done.missed) == (60, max(found) - 60)
    assert done.lost_frames > 0
    assert all((found[n + 1] - found[n]) % 5 == 1 for n in found if n + 1 in found)


def test_nothing_is_overwritten_and_a_capture_s_folder_takes_runs_too(rig, workspace, tmp_path):
    out = tmp_path / "out"
    CaptureFolder(out, Capture(channels=(parse_channel("x:10"),), test_pattern=False)).add(
        [np.ones(3)], "healthy", "u", "r"
    )
    rig.repeat(*CYCLES)
    record(rig, out, 2, workspace=workspace)
    before = {path: path.read_bytes() for path in out.rglob("*.*")}
    record(rig, out, 2, workspace=workspace)
    (run,) = find_runs(out)
    assert [int(file.stem) for file in run.cycle_files()] == [1, 2, 4, 5]
    assert {path: path.read_bytes() for path in before} == before
    run.about.model_copy(update={"ids": ("0" * 16,)}).save(run.path / "run.json")
    with pytest.raises(InputError, match="holds a run of another monitor"):
        record(rig, out, 2)
    (workspace.monitors_dir / f"{MONITOR.id}.json").unlink()
    with pytest.raises(DeviceError, match="has never held"):
        record(rig, out, 2, workspace=workspace)


@slow
def test_on_a_modbus_line_it_speaks_only_when_asked(tmp_path):
    settings, taping = (
        modbus_settings(find_board("host"), uart="shared"),
        planner([MONITOR], "ac").within(ROOM),
    )
    program = taped_program(tmp_path, [MONITOR], taping.model_copy(update={"queue": 2**15}), settings)
    with machine(program, [MONITOR]) as rig:
        rig.repeat(*CYCLES)
        record(rig, tmp_path / "out", 6)
        with connect(rig.port, **PATIENT) as device:
            device.ask(Request(Kind.STREAM))
            time.sleep(0.5)
            while device.link.port.read():  # the reply to a retry
                pass
            before = len(rig.decided())
            eventually(lambda: len(rig.decided()) > before + 3)
            assert device.link.port.read() == b""
    (run,) = find_runs(tmp_path / "out")
    assert_numbered_as_played(places(run, rig.decided()[:5]), 5)
