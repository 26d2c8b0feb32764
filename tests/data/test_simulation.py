import numpy as np
import pytest
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.tree import DecisionTreeClassifier

from rigwatch import workflow
from rigwatch.data.cycles.dataset import load_datasets
from rigwatch.data.simulation.rig import INSTRUMENTS, Conditions, run_experiment, strokes


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rig")
    workflow.dataset("simulated", folder)
    return load_datasets(folder / "study.toml")[0]


def test_it_is_the_thesis_rig_and_says_that_it_is_simulated(rig):
    assert rig.study.simulated
    assert (len(rig.cycles), len(set(rig.cycles.run)), len(set(rig.cycles.unit))) == (2340, 180, 15)
    assert rig.catalog.cost.own == (35, 35, 35, 40, 429, 429, 3245, 3245)
    for name, instrument in INSTRUMENTS.items():
        calibration = rig.recipes[f"{name}_mean"].calibration
        assert (calibration.gain, calibration.offset) == (instrument.gain, instrument.low)


def test_units_and_states_are_spread_over_its_days(rig):
    cycles = rig.cycles
    assert len(set(cycles.day)) == 15
    for day in set(cycles.day):
        own = cycles.take(cycles.day == day)
        assert (len(set(own.run)), len(set(own.unit)), len(set(own.fault))) == (12, 4, 2)
    for unit in set(cycles.unit):
        days = cycles.day[cycles.unit == unit].tolist()
        assert (len(set(days)), days) == (4, sorted(days))


def test_the_seed_alone_decides_the_data(rig):
    means = [
        run_experiment(seed).counts[:, 30:, 3].mean(axis=1) * INSTRUMENTS["Angle"].gain
        + INSTRUMENTS["Angle"].low
        for seed in (0, 1)
    ]
    assert [np.allclose(rig.cycles.columns(["Angle_mean"])[:, 0], mean) for mean in means] == [True, False]


def test_load_slows_the_stroke_and_a_leak_keeps_oil_flowing():
    supply, valve = np.full(3, 100.0), np.ones(3)
    motion = strokes(Conditions(supply, valve, load=np.array([24.0, 50, 24]), leak=np.array([0, 0, 0.03])))
    healthy, loaded, leaking = (motion.angle < 90).sum(axis=1)
    assert healthy < min(loaded, leaking)
    assert motion.angle[:, -1].tolist() == [90, 90, 90]
    assert motion.drive_flow[0, -1] == pytest.approx(0, abs=0.01)
    assert motion.drive_flow[2, -1] == pytest.approx(0.03 * motion.drive_pressure[2, -1], rel=0.01)


def test_dearer_sensors_buy_detection_and_none_is_perfect(rig):
    def accuracy(*sensors):
        values = rig.cycles.values[:, rig.catalog.columns(rig.catalog.mask(sensors))]
        tree = DecisionTreeClassifier(min_samples_leaf=10, random_state=0)
        return cross_val_score(tree, values, rig.cycles.fault, groups=rig.cycles.run, cv=GroupKFold(5)).mean()

    assert (
        0.55
        < accuracy("Accel1")
        < accuracy("Angle")
        < accuracy("PG1", "PG2")
        < accuracy(*INSTRUMENTS)
        < 0.995
    )
