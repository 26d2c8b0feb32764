"""A simulated press whose signal is a formula, so that it can be sampled at any moment and with any error.

A fault makes the pressure rise half a sample early, which only a recorder in step with the stroke can see. It
also lowers the plateau, which shows less clearly, but whenever the samples are taken.
"""

import numpy as np
import pytest

from rigwatch import workflow
from rigwatch.core.errors import InputError
from rigwatch.data.cycles.snapshot import take_snapshots
from rigwatch.deploy.firmware.build_record import last_build
from rigwatch.deploy.wiring.effect import features_of

STUDY = """simulated = true
[data]
files = "runs/{state}_{run}.csv"
cycle = { column = "cycle" }
rate = 100
segments = 4
statistics = ["mean", "max"]
run = "run"
DATA
[label]
field = "state"
healthy = ["ok"]
[sensors.P]
price = 10
SENSOR
[requirement]
min_tpr = 0.7
max_fpr = 0.15
"""
WIRING = """cycle = { while_high = "Stroke" }
[channels]
Stroke = { pin = "P8" }
P = { input = "P0", milliamps = [4, 20], ohms = 150, reads = [-8, 152] }
"""
EXACT = {"data": "tolerance = { start = 0, clock = 0 }", "sensor": "tolerance = { gain = 0 }"}
DEVICE = '[device]\nwiring = "wiring.toml"\n'


def strokes(rng, faulty, cycles, start=0.0, early=0.5, drop=12.0, scatter=4.0):
    time = np.arange(80) + start * rng.random((cycles, 1))
    level = 80 - drop * faulty + rng.normal(0, scatter, (cycles, 1))
    rise, settle = (1 / (1 + np.exp(edge - time / 1.5)) for edge in ((10 - early * faulty) / 1.5, 30))
    return 40 * rise + (level - 40) * settle + rng.normal(0, 0.2, time.shape)


def study(folder, data="", sensor="", rest="", **physics):
    rng = np.random.default_rng(0)
    (folder / "runs").mkdir(parents=True)
    for run in range(80):
        rows = np.column_stack([np.repeat(np.arange(5), 80), strokes(rng, run % 2, 5, **physics).ravel()])
        file = folder / f"runs/{'worn' if run % 2 else 'ok'}_{run}.csv"
        np.savetxt(file, rows, "%d,%.3f", header="cycle,P", comments="")
    (folder / "wiring.toml").write_text(WIRING)
    (folder / "study.toml").write_text(STUDY.replace("DATA", data).replace("SENSOR", sensor) + rest)
    return folder / "study.toml"


def designed(folder, **keys):
    workflow.select(study(folder, **keys), folder / "work", jobs=1)
    return workflow.choose(folder / "work")


def false_alarms_out_of_step(monitor):
    healthy = strokes(np.random.default_rng(1), 0, 2000, start=1)
    return monitor.alarms(features_of(monitor.recipe, [{"P": one} for one in healthy])).mean()


def tolerance_check(monitor):
    return next(check for check in monitor.evidence.checks if check.name == "tolerance")


def test_with_no_option_the_prediction_holds_out_of_step_with_the_timer(tmp_path):
    monitor = designed(tmp_path / "usual")
    assert false_alarms_out_of_step(monitor) == pytest.approx(monitor.predicted.fpr, abs=0.04)
    assert false_alarms_out_of_step(monitor) < 0.15
    assert workflow.evaluate(tmp_path / "usual/work").verdict == "PASS"
    assert false_alarms_out_of_step(designed(tmp_path / "exact", **EXACT)) > 0.5


def test_the_defaults_can_be_written_out(tmp_path):
    stated = {"data": "tolerance = { start = 1, clock = 0.005 }", "sensor": "tolerance = { gain = 0.01 }"}
    assert designed(tmp_path / "stated", **stated).id == designed(tmp_path / "usual").id


def test_the_bands_hold_on_recordings_that_lack_a_devices_errors(tmp_path):
    """Here only the rise tells, so the recordings are far easier than service."""
    workflow.select(study(tmp_path, early=0.6, drop=0), tmp_path / "work", jobs=1)
    monitor = workflow.choose(tmp_path / "work", min_tpr=0.3, max_fpr=0.3, assurance=0)
    result = workflow.evaluate(tmp_path / "work")
    assert (
        max(abs(result.tpr.value - monitor.predicted.tpr), abs(result.fpr.value - monitor.predicted.fpr))
        > 0.15
    )
    assert (result.tpr.position, result.fpr.position) == ("inside", "inside")


def test_features_are_of_the_recordings_as_they_are(tmp_path):
    path = study(tmp_path)
    (snapshot,), samples = (
        take_snapshots(path),
        np.loadtxt(tmp_path / "runs/ok_0.csv", delimiter=",", skiprows=1),
    )
    row = snapshot.cycles.origin.tolist().index("runs/ok_0.csv:2")
    assert snapshot.cycles.columns(["P_segment1_mean"])[row] == pytest.approx(samples[:20, 1].mean())
    assert not np.array_equal(snapshot.cycles.sampled, snapshot.cycles.values)


def test_errors_that_were_left_out_of_the_design_are_still_checked(tmp_path):
    check = tolerance_check(designed(tmp_path, rest="[model]\napply_tolerances = false\n"))
    assert (check.status, "start and clock" in check.finding) == ("failed", True)


def test_a_sensors_tight_gain_is_not_taken_for_the_boards(tmp_path):
    physics = {"early": 0, "drop": 0.6, "scatter": 0.05}
    monitor = designed(tmp_path, sensor="tolerance = { offset = 0.01, gain = 0.0005 }", **physics)
    assert (monitor.advice, "[device]" in tolerance_check(monitor).remedy) == ("try", True)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        (EXACT, "a cycle starts between two samples"),
        (
            {"sensor": "tolerance = { gain = 0.0005 }", "early": 0, "drop": 1, "scatter": 0.1},
            "may be 2.0% off",
        ),
    ],
    ids=["start", "reference"],
)
def test_build_refuses_a_board_that_breaks_the_requirement(tmp_path, keys, cause):
    designed(tmp_path, **keys)
    with pytest.raises(InputError, match=rf"would (rise|fall) from .*{cause}.*\[device\]"):
        workflow.build(tmp_path / "work", wiring=tmp_path / "wiring.toml")
    assert not (tmp_path / "work/firmware").exists()


@pytest.mark.slow
def test_a_design_for_the_named_device_allows_for_its_errors_and_is_built_for_it(tmp_path):
    monitor = designed(tmp_path, rest=DEVICE + 'board = "microbit"\nmodbus = true\n', **EXACT)
    assert false_alarms_out_of_step(monitor) < 0.15
    built = workflow.build(tmp_path / "work")
    assert (built.board, built.sensors, bool(built.modbus)) == ("microbit", True, True)
    assert built.wiring_effect.detectors[0].expected.fpr == monitor.predicted.fpr
    other = workflow.build(tmp_path / "work", board="hifive1")
    assert (other.sensors, other.modbus) == (False, None)


@pytest.mark.slow
def test_another_device_needs_no_new_selection(tmp_path):
    designed(tmp_path)
    with (tmp_path / "study.toml").open("a") as file:
        file.write('[device]\nboard = "hifive1"\n')
    assert workflow.build(tmp_path / "work").board == "hifive1"
    assert workflow.flash(tmp_path / "work", command="cp {hex} nowhere", dry_run=True).board == "hifive1"


@pytest.mark.slow
def test_an_image_from_before_a_change_of_device_is_named(rigwatch, tmp_path):
    designed(tmp_path, rest=DEVICE)
    flash = ("flash", tmp_path / "work", "--command", "cp {hex} nowhere", "--dry-run")
    workflow.build(tmp_path / "work")
    assert "device." not in rigwatch(*flash).err
    (tmp_path / "new.toml").write_text(WIRING.replace("150", "120"))
    (tmp_path / "study.toml").write_text(
        (tmp_path / "study.toml").read_text().replace("wiring.toml", "new.toml")
    )
    assert "not built with the study's device.wiring" in rigwatch(*flash).err
    assert not workflow.build(tmp_path / "work", board="onnx").sensors


def test_a_device_in_step_with_the_stroke_is_served_too(tmp_path):
    """Only the rise tells, and sharply, so the recorder's own phase lies at the very edge of the training."""
    workflow.select(study(tmp_path, early=0.6, drop=0), tmp_path / "work", jobs=1)
    workflow.choose(tmp_path / "work", ignore_requirement=True)
    result = workflow.evaluate(tmp_path / "work")
    assert result.tpr.value - result.fpr.value > 0.8


def test_a_wiring_that_cannot_carry_the_recordings_is_refused_before_the_search(tmp_path):
    path = study(tmp_path, rest=DEVICE)
    (tmp_path / "wiring.toml").write_text(WIRING.replace("[-8, 152]", "[0, 16]"))
    with pytest.raises(InputError, match=r"channels.P: as wired it reads -0.\d+ to 1\d"):
        workflow.select(path, tmp_path / "work")


@pytest.mark.slow
def test_a_wired_image_keeps_its_sensors_and_its_bus_unless_they_are_declined(rigwatch, tmp_path):
    designed(tmp_path, sensor="tolerance = { gain = 0.04 }")
    work, wiring = tmp_path / "work", tmp_path / "wiring.toml"
    first = workflow.build(work, wiring=wiring, modbus=True, modbus_address=17)
    assert workflow.build(work).files == first.files
    wiring.rename(tmp_path / "moved.toml")
    for command in (("build", work), ("run", tmp_path / "study.toml", "--out", work)):
        status, _, err = rigwatch(*command)
        assert (status, "wiring.toml is gone" in err, "--no-sensors" in err) == (2, True, True)
    assert last_build(work / "firmware/microbit").files == first.files
    bare = rigwatch("build", work, "--no-sensors", "--no-modbus", "--json").json
    assert (bare["sensors"], bare["modbus"]) == (False, None)
