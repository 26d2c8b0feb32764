"""The cycles that a device keeps of an alarm, and what `watch` makes of them."""

import shutil
from functools import partial

import numpy as np
import pytest

from rigwatch import workflow
from rigwatch.core.features.compute import compute_feature
from rigwatch.core.models.distance import Cloud
from rigwatch.data.cycles.cases import iter_samples
from rigwatch.data.recordings.monitor_runs import find_runs
from rigwatch.deploy.link.client import connect
from rigwatch.deploy.link.kept import SupersededError, latest_raising, read_cycle
from rigwatch.deploy.link.normal import Normal, with_normal
from rigwatch.deploy.runtime.streams import device_channels
from rigwatch.deploy.watching.watcher import Watcher
from rigwatch.reports import alarm as drawing
from rigwatch.workflow.alarms import AlarmSaver
from rigwatch.workflow.workspace import Workspace
from support.devices import PATIENT
from support.studies import raw_study
from support.taped import LOST, columns_of, cycle, deed, machine, planner, taped_program

slow = pytest.mark.slow
VOTE = "[runtime]\nvotes = 3\nwindow = 5\n"
ROOM = 100_000


class Design:
    """A workspace, and cycles on which all of its monitors alarm (`bad`) or none does (`good`)."""

    def __init__(self, folder, extra="", healthy_only=False):
        study = raw_study(folder, runs=32, extra=VOTE + extra)
        for file in folder.glob("recordings/*/*.csv") if healthy_only else ():
            if not file.name.startswith("ok"):
                file.unlink()
        if "[faults" in extra:
            study.write_text(study.read_text(encoding="utf-8").replace("[label]", "[faults.leak]"), "utf-8")
        workflow.select(study, folder / "work", max_sensors=1, jobs=1)
        workflow.choose(folder / "work", sensors=["A"] if healthy_only else None)
        self.folder, self.workspace = folder, Workspace.open(folder / "work")
        self.monitors, snapshot = self.workspace.monitors(), self.workspace.detectors()[0].snapshot()
        self.channels = device_channels(self.monitors)
        recorded = [
            [one[name].astype(int) for name in self.channels]
            for one in iter_samples(snapshot, snapshot.design, self.channels)
        ]
        if healthy_only:
            recorded += [[one + 300 + at for one in samples] for at, samples in enumerate(recorded)]
        alarms = np.array(
            [one.alarms([self.features(samples, one) for samples in recorded]) for one in self.monitors]
        )
        self.bad, self.good = (
            [recorded[at] for at in np.flatnonzero(rows)] for rows in (alarms.all(0), ~alarms.any(0))
        )

    def features(self, samples, monitor):
        return [compute_feature(samples[self.channels.index(one.channel)], one) for one in monitor.recipe]

    def program(self, name, room=ROOM, samples=True, **options):
        taping = planner(self.monitors, self.channels).within(room, samples)
        return taped_program(self.folder / name, self.monitors, taping, **options)

    def watch(self, rig, unit="press 1", **options):
        saver = AlarmSaver(self.workspace, unit)
        watcher = Watcher(partial(connect, rig.port, **PATIENT), self.monitors, saver)
        list(watcher.follow(**{"seconds": 0, "patience": 0, "acknowledge": False} | options))
        return saver.alarms

    def saved(self):
        """For each run, its cycles' samples by their numbers."""
        return [
            {
                int(file.stem): [values.tolist() for values in columns_of(file).values()]
                for file in run.cycle_files()
            }
            for run in find_runs(self.workspace.alarms_dir)
        ]


def lists(samples, trim=0):
    return [(values - trim).tolist() for values in samples]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    design = Design(tmp_path_factory.mktemp("design"))
    return design, design.program("firmware")


@pytest.fixture
def design(built):
    shutil.rmtree(built[0].workspace.alarms_dir, ignore_errors=True)
    return built[0]


@pytest.fixture
def rig(built):
    with machine(built[1], built[0].monitors) as running:
        yield running


def test_an_alarm_that_no_host_saw_is_saved_once_and_explained(design, rig):
    good, bad = design.good, design.bad
    rig.play(*map(cycle, [bad[0], *good[:5], bad[1], good[0], bad[2]]), cycle(bad[3], deed(LOST)))
    assert design.watch(rig) == []
    rig.play(*map(cycle, [bad[4], *bad[5:12], *good[:7]]))
    (alarm,) = workflow.watch(rig.port, design.workspace.root, seconds=600, exit_on_fault=True).alarms
    assert design.saved() == [{7: lists(bad[1]), 9: lists(bad[2]), 11: lists(bad[4])}]
    (run,), (monitor,) = find_runs(design.workspace.alarms_dir), design.monitors
    assert (run.label, run.unit, run.about.of_alarm, str(run.path)) == (
        "unlabelled",
        "unit1",
        True,
        alarm.folder,
    )
    first, values = alarm.reasons[0], design.features(bad[4], monitor)
    assert first.value == pytest.approx(values[monitor.features.index(first.feature)], rel=1e-4)
    assert alarm.score == monitor.scores([values])[0]
    assert f"  - {first.words} is {first.value:.4g}, where healthy is" in alarm.lines()[1]
    page = (run.path / "why.html").read_text(encoding="utf-8")
    assert (str(first) in page, page.count("<svg"), "8 healthy cycles" in page) == (True, 2, True)

    shutil.rmtree(run.path)
    (again,) = design.watch(rig)
    assert (again.saved_before, again.reasons, design.saved()) == (True, alarm.reasons, [])
    assert design.watch(rig, acknowledge=True) == []


def test_only_a_newer_alarm_of_the_sensors_replaces_what_is_kept(design, rig, monkeypatch):
    monkeypatch.setattr(drawing, "render_alarm", lambda _: "")
    bad = design.bad
    with connect(rig.port, **PATIENT) as device:
        device.set_trim(0, 0.25)
        rig.play(*map(cycle, bad[:3]))
        first = latest_raising(device, 0)
        device.set_trim(0, 0)
        assert [device.cycle(samples).state for samples in bad[3:7]][-1] == "fault"
    rig.add(cycle(design.good[0]))
    design.watch(rig, seconds=0.3, acknowledge=True)
    assert design.saved() == [{at + 1: lists(bad[at], 0.25) for at in range(3)}]
    with connect(rig.port, **PATIENT) as device:
        device.acknowledge()
        rig.play(*map(cycle, bad[7:10]))
        with pytest.raises(SupersededError):
            read_cycle(device, 0, first, 1)
    design.watch(rig)
    assert {at + 5: lists(bad[at + 7]) for at in range(3)} in design.saved()


def test_a_latch_that_outlasted_its_cycles_is_explained_by_the_next_full_vote(design, rig, caplog):
    with connect(rig.port, **PATIENT) as device:
        device.latch()
    rig.reset()
    assert (design.watch(rig), "has restarted since" in caplog.text) == ([], True)
    rig.play(*map(cycle, design.bad[:5]))
    design.watch(rig)
    assert design.saved() == [{at + 1: lists(design.bad[at]) for at in range(3)}]


def test_a_failure_to_save_or_draw_stops_nothing(design, rig, monkeypatch, caplog):
    rig.play(*map(cycle, design.bad[:3]))
    design.workspace.alarms_dir.write_text("in the way")
    (alarm,) = design.watch(rig, seconds=0.3)
    assert (alarm.folder, bool(alarm.reasons), "stay on the device" in caplog.text) == (None, True, True)
    design.workspace.alarms_dir.unlink()
    monkeypatch.setattr(drawing, "render_alarm", lambda _: 1 / 0)
    (alarm,) = design.watch(rig, unit="../<b>")
    assert (alarm.page, "could not be drawn" in caplog.text) == (None, True)
    assert [len(run.cycle_files()) for run in find_runs(design.workspace.alarms_dir)] == [3]


@slow
@pytest.mark.parametrize("samples", [True, False])
def test_little_ram_keeps_the_newest_or_their_features(design, samples):
    (monitor,), plan = design.monitors, planner(design.monitors, design.channels)
    room = next(
        room
        for room in range(0, 9999, 4)
        if (one := plan.within(room, samples)) and one.cycles == (2,) and bool(one.sample_bytes) == samples
    )
    with machine(design.program(f"small {samples}", room, samples), design.monitors) as rig:
        rig.play(*map(cycle, design.bad[:9]))
        (alarm,) = design.watch(rig)
    assert f"the {'samples' if samples else 'features'} of the last 2 of its 3 cycles" in alarm.lines()[-2]
    (saved,), size = design.saved(), len(monitor.features)
    if samples:
        assert saved == {2: lists(design.bad[1]), 3: lists(design.bad[2])}
    else:
        assert np.squeeze([saved[2], saved[3]], 2)[:, :size].tolist() == rig.decided()[1:3, :size].tolist()


@slow
def test_each_fault_keeps_its_own_alarm(tmp_path):
    design = Design(tmp_path, '[faults.jam]\nfield = "state"\nhealthy = ["ok"]\n[model]\ntrees = 3\n')
    with machine(design.program("firmware"), design.monitors) as rig:
        rig.play(*map(cycle, design.bad[:3]))
        with connect(rig.port, **PATIENT) as device:
            device.acknowledge(1)
        rig.play(*map(cycle, design.bad[3:9]))
        alarms = design.watch(rig)
    assert [one.detector for one in alarms] == [one.fault for one in design.monitors]
    assert all(one.reasons and one.page for one in alarms)
    assert sorted(map(list, design.saved())) == [[1, 2, 3], [4, 5, 6]]


@slow
def test_a_machine_s_own_normal_is_not_explained_by_the_design(tmp_path):
    design = Design(tmp_path, healthy_only=True)
    (monitor,) = design.monitors
    columns = np.array(monitor.distance.feature)
    rows = np.float32([design.features(samples, monitor) for samples in design.bad])[:, columns]

    def learn(rig, rows):
        own = with_normal(monitor, Cloud.of(rows).distance(np.arange(len(columns)), 1), monitor.threshold)
        with connect(rig.port, **PATIENT) as device:
            device.set_normal(Normal("00c0ffee", "assured", (own,)).pack(len(device.normal())))

    with machine(design.program("firmware", normal_width=1), design.monitors) as rig:
        rig.play(*map(cycle, design.bad[:3]))
        (designed,) = design.watch(rig)
        assert (designed.own_normal, designed.reasons[0].deviations > 3) == (False, True)
        learn(rig, rows)
        design.watch(rig, acknowledge=True)
        rig.play(*map(cycle, design.good[:3]))
        (alarm,) = design.watch(rig)
        with connect(rig.port, **PATIENT) as device:
            feature, size = device.status().remarks.moved[0]
        first = alarm.reasons[0]
        assert (alarm.own_normal, first.low, first.feature) == (True, None, monitor.features[feature])
        assert first.deviations == pytest.approx(size, rel=1e-3)
        assert "own normal" in "".join(alarm.lines())
        design.watch(rig, acknowledge=True)
        rig.play(*map(cycle, design.good[3:6]))
        learn(rig, rows * 1.5)
        (late,) = design.watch(rig)
    assert (late.reasons, "has since replaced" in late.lines()[1], bool(late.page)) == ((), True, True)
