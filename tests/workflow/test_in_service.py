"""What monitors recorded, as a test of a design and as data for the next."""

import shutil

import numpy as np
import pytest

from rigwatch import workflow
from rigwatch.core import InputError, StaleError
from rigwatch.workflow.workspace import Workspace
from support.service import service_runs
from support.studies import raw_study

LIMITS = "[requirement]\nmin_tpr = 0.7\nmax_fpr = 0.2\ncycles_per_day = 10\n[runtime]\nvotes = 2\nwindow = 3"


@pytest.fixture(scope="module")
def designed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("designed")
    workflow.select(raw_study(folder, extra=LIMITS), folder / "work", jobs=1)
    workflow.choose(folder / "work", sensors=["C"], max_alarms_per_month=40, assurance=0)
    return folder


@pytest.fixture
def rig(designed, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(designed, tmp_path / "rig"))
    return tmp_path / "rig"


def learn(rig):
    study = rig / "study.toml"
    study.write_text(study.read_text().replace("[data]", '[data]\nfrom_monitors = "field"'))
    workflow.select(study, "work", jobs=1)
    return Workspace.open("work").snapshot()


def test_quiet_healthy_runs_pass_on_false_alarms_alone(rig, rigwatch):
    service_runs(rig / "field", 6, level=-2)
    result = workflow.evaluate("work", data="field")
    assert (result.verdict, result.fpr.value, result.events.events) == ("PASS", 0, 0)
    assert result.requirement == "not_shown"
    assert "false alarms only" in rigwatch("evaluate", "work", "--data", "field").out
    assert workflow.evaluate("work", data="field", strict=True).verdict == "INCONCLUSIVE"


def test_false_alarms_fail_and_are_listed_with_their_reason(rig):
    service_runs(rig / "field", 6, level=6)
    result = workflow.evaluate("work", data="field")
    assert (result.verdict, result.fpr.position, result.events.events) == ("FAIL", "worse", 6)
    assert len(result.false_alarms) == round(36 * result.fpr.value) > 30
    first = result.false_alarms[0]
    assert first.voted
    assert (rig / first.case).is_file()
    assert first.why[0].value > first.why[0].high
    assert first.why[0].deviations > 2


def test_events_above_the_limit_violate_it(rig):
    workflow.choose("work", sensors=["C"], max_alarms_per_month=40, cycles_per_day=30, assurance=0)
    result = workflow.evaluate("work", data=service_runs(rig / "field", 8, level=6))
    assert result.events.per_month.value == pytest.approx(8 / (48 / 30) * 30)
    assert any("events a month that you allow" in reason for reason in result.reasons)


def test_a_healthy_table_is_judged_too_but_not_the_held_out_runs(rig):
    table = workflow.features("study.toml").to_frame()
    healthy = table[(table.rigwatch_fold == -1) & (table.rigwatch_fault == 0)]
    assert workflow.evaluate("work", data=healthy).verdict == "PASS"
    faulty = table[(table.rigwatch_fold == -1) & (table.rigwatch_fault == 1)]
    assert workflow.evaluate("work", data=faulty).verdict == "INCONCLUSIVE"


def test_samples_and_features_of_the_same_cycles_give_the_same_answers(rig):
    recipes = Workspace.open("work").monitor().recipe
    raw = workflow.evaluate("work", data=service_runs(rig / "raw", 6, level=2))
    ready = workflow.evaluate("work", data=service_runs(rig / "ready", 6, level=2, features=recipes))
    assert 0 < raw.fpr.value < 1
    assert [one.score for one in raw.false_alarms] == [one.score for one in ready.false_alarms]


@pytest.mark.parametrize("edit", [("\n2", "\nx"), ("C", "D"), ("\n2", "\n1,2"), ("\n2", "\ninf\n2")])
def test_a_damaged_cycle_is_named(rig, edit):
    file = next(service_runs(rig / "field", 1).rglob("000002.csv"))
    file.write_text(file.read_text().replace(*edit, 1))
    with pytest.raises(InputError, match=r"000002\.csv: is not as its monitor recorded it"):
        workflow.evaluate("work", data="field")


def test_empty_cells_are_no_samples(rig):
    whole = workflow.evaluate("work", data=service_runs(rig / "field", 1, level=6, channels="BC"))
    for file in (rig / "field").rglob("*.csv"):
        file.write_text(file.read_text().replace("\n", "\n2000,\n", 3) + "2000,\n")
    assert workflow.evaluate("work", data="field").false_alarms == whole.false_alarms != ()


def test_unlabelled_runs_and_those_of_alarms_are_no_test(rig, caplog):
    service_runs(rig / "field", 5, level=-2)
    service_runs(rig / "field", 1, level=6, first=10, label="unlabelled")
    service_runs(rig / "field", 1, level=6, first=11, of_alarm=True)
    assert workflow.evaluate("work", data="field").fpr.runs == 5
    assert "nobody has said" in caplog.text
    assert "because they alarmed" in caplog.text


def test_runs_of_other_sensors_or_settings_are_refused(rig):
    with pytest.raises(InputError, match='lacks "C_'):
        workflow.evaluate("work", data=service_runs(rig / "other", 5, channels="A"))
    service_runs(rig / "field", 1)
    about = next((rig / "field").rglob("run.json"))
    about.write_text(about.read_text().replace("0.01", "0.02"))
    with pytest.raises(InputError, match="another rate or calibration"):
        workflow.evaluate("work", data="field")
    with pytest.raises(InputError, match="holds no run"):
        workflow.evaluate("work", data="recordings")


def test_the_design_learns_from_them_with_the_sensors_that_they_hold(rig):
    before = Workspace.open("work").snapshot()
    service_runs(rig / "field", 6, level=-1, channels="BC")
    snapshot = learn(rig)
    assert np.array_equal(snapshot.held_out.own.origin, before.held_out.origin)
    held = {run.rpartition("/")[2] for run in snapshot.held_out.run[snapshot.held_out.from_monitor]}
    assert held == {"run1", "run5"}
    assert Workspace.open("work").selection().evaluated == 3
    monitor = workflow.choose("work", assurance=0)
    assert {one.name: one.status for one in monitor.evidence.checks}.items() >= {
        ("gaps", "passed"),
        ("duplicates", "passed"),
    }
    with pytest.raises(InputError, match="runs lack A"):
        workflow.choose("work", sensors=["A"])
    assert workflow.evaluate("work", data="field").fpr.runs == 2


@pytest.mark.slow
def test_such_a_design_is_built_for_a_device_that_the_study_names_only_afterwards(rig):
    service_runs(rig / "field", 6, level=-1)
    learn(rig)
    monitor = workflow.choose("work", assurance=0, min_tpr=0.5, max_fpr=0.5, threshold=0.5, sensors=["C"])
    wire = 'channels.C = { input = "P0", volts = [0, 3], reads = [-20, 20] }'
    (rig / "wiring.toml").write_text(f"cycle = {{ window = 40 }}\n{wire}")
    with (rig / "study.toml").open("a") as study:
        study.write('[device]\nwiring = "wiring.toml"\nmodbus = true\n')
    image = workflow.build("work")
    assert (image.ids, bool(image.wiring_effect), bool(image.modbus)) == ((monitor.id,), True, True)


def test_features_alone_keep_the_design_to_those(rig):
    recipes = Workspace.open("work").monitor().recipe
    service_runs(rig / "field", 4, level=-1, features=recipes)
    learn(rig)
    monitor = workflow.choose("work", assurance=0)
    assert set(monitor.unfamiliar.features) <= {one.feature for one in recipes}
    assert monitor.runtime_effect.sensors.healthy_trips == 0
    assert "idle" in [one.name for one in monitor.evidence.checks if one.status == "passed"]


def test_more_runs_leave_a_workspace_current_and_relabelled_ones_do_not(rig):
    service_runs(rig / "field", 2)
    learn(rig)
    service_runs(rig / "field", 1, first=2)
    workflow.choose("work", assurance=0)
    (rig / "field" / "healthy").rename(rig / "field" / "leak")
    with pytest.raises(StaleError, match="has been removed"):
        workflow.evaluate("work")


def test_an_alarms_cycles_teach_only_if_it_was_false(rig):
    service_runs(rig / "field", 2, level=3, of_alarm=True)
    service_runs(rig / "field", 1, level=5, first=2, label="leak", of_alarm=True)
    service_runs(rig / "field", 1, level=5, first=3, label="leak")
    snapshot = learn(rig)
    taken = snapshot.design.take(snapshot.design.from_monitor)
    assert dict(zip(taken.run.tolist(), taken.fault.tolist(), strict=True)) == {
        "field/healthy/u1/run0": False,
        "field/healthy/u1/run1": False,
        "field/leak/u1/run3": True,
    }
    assert not snapshot.held_out.from_monitor.any()


def test_simulated_runs_stay_out_of_a_real_study(rig):
    service_runs(rig / "field", 1, simulated=True)
    with pytest.raises(InputError, match="simulated machine"):
        learn(rig)


def test_check_counts_monitors_runs_and_features_leaves_them_out(rig):
    checked, table = workflow.check("study.toml"), workflow.features("study.toml").to_frame()
    service_runs(rig / "field", 4, level=0)
    study = rig / "study.toml"
    study.write_text(study.read_text().replace("[data]", '[data]\nfrom_monitors = "field"'))
    grown = workflow.check(study)
    assert (grown.cycles, grown.classes[0].giveaways) == (checked.cycles + 24, ())
    own = workflow.features(study).to_frame()
    assert own.drop(columns="rigwatch_fold").equals(table.drop(columns="rigwatch_fold"))


def test_an_update_is_quiet_on_the_healthy_run_that_it_was_shown(tmp_path):
    """The run gets a small leaf of its own, which scores above the threshold that the forecast likes best."""
    limits = "[requirement]\nmin_tpr = 0.6\nmax_fpr = 0.3"
    study = raw_study(tmp_path, seed=1, data='from_monitors = "field"', extra=limits)
    service_runs(tmp_path / "field", 1, level=8, cycles=8)
    workflow.select(study, tmp_path / "work", jobs=1)
    monitor, cycles = workflow.choose(tmp_path / "work"), Workspace.open(tmp_path / "work").snapshot().cycles
    alarms = monitor.alarms(cycles.columns(monitor.features))
    assert alarms[cycles.from_monitor].mean() < 0.2
    assert alarms[cycles.fault].mean() > 0.9
