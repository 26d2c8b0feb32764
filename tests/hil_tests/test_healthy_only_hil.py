"""The harness on a healthy-only monitor, and on one with compensation."""

from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from rigwatch import workflow
from rigwatch.core.errors import InputError
from rigwatch.hil_tests.checks import plant
from rigwatch.hil_tests.checks.mishaps import MISHAPS
from support.impostors import build_instead, monitor_of
from support.rigs import rig_workspace, wiring_file
from support.studies import table_study, write_study

STUDY = """
[data]
files = "healthy.csv"
run = "run_id"
order = "step"
[label]
field = "state"
healthy = ["ok"]
[sensors]
C = { price = 200, features = ["C_*"] }
T = { price = 5, features = ["ambient"] }
[model]
compensate = ["T"]
[runtime]
votes = 2
window = 3
"""


@pytest.fixture
def work(tmp_path):
    """Healthy-only and compensated. `cycles.csv` beside it has other runs, of which half are faulty."""
    for seed, name in enumerate(["healthy.csv", "cycles.csv"]):
        table_study(tmp_path, runs=96, seed=seed)
        table = pd.read_csv(tmp_path / "cycles.csv")
        table = table.assign(C_std=table.C_std + table.ambient, run_id=table.run_id + name[0])
        table[(table.state == "ok") | bool(seed)].to_csv(tmp_path / name, index=False)
    workflow.select(write_study(tmp_path, STUDY), tmp_path / "work", jobs=1)
    monitor = workflow.choose(tmp_path / "work")
    assert (monitor.is_healthy_only, len(monitor.compensation)) == (True, 1)
    return tmp_path / "work"


def test_a_healthy_only_monitor_passes_on_healthy_runs_and_a_wrong_device_fails(work, rigwatch):
    result = workflow.hil(work, board="host")
    assert (result.verdict, result.healthy_only, result.tpr.value) == ("PASS", True, None)
    assert {result.check(name).status for name in ("generated", "debouncing", "sensor_faults")} == {"PASS"}
    bands = ElementTree.parse(work / "hil" / "junit.xml").find(".//testcase[@name='bands']/system-out")
    assert "No TPR is promised" in bands.text
    assert rigwatch("report", work).status == 0
    distance = monitor_of(work).distance
    weights = (distance.weights[0] + 1, *distance.weights[1:])
    build_instead(work, distance=distance.model_copy(update={"weights": weights}))
    assert workflow.hil(work, board="host", full=False).check("generated").status == "FAIL"


@pytest.mark.slow
def test_a_baseline_shows_a_loss_of_tpr_and_judges_a_rise_of_fpr(work):
    test = {"board": "host", "full": False, "data": work.parent / "cycles.csv"}
    first = workflow.hil(work, **test)
    assert (first.verdict, first.tpr.low, first.tpr.value > 0.5) == ("PASS", None, True)
    saved, found = workflow.baseline(work).file, []
    for threshold in (0.99, 0.5):
        workflow.choose(work, threshold=threshold)
        workflow.build(work, board="host")
        found.append(workflow.hil(work, baseline=saved, **test))
    assert [one.check("baseline").status for one in found] == ["PASS", "FAIL"]
    assert found[0].baseline.tpr.p_worse < 0.01
    assert "No TPR is promised" in found[0].check("baseline").detail


def test_a_plan_asks_for_no_faulty_runs_and_the_vote_has_a_known_effect(work, rigwatch):
    plan = workflow.plan(work)
    assert (plan.tpr, plan.faulty_runs, {need.rate for need in plan.needs}) == (None, None, {"FPR"})
    assert "Expecting FPR" in rigwatch("plan", work).out
    with pytest.raises(InputError, match="no TPR to expect"):
        workflow.plan(work, min_tpr=0.9)
    vote = monitor_of(work).runtime_effect.vote
    assert (vote.tpr, vote.voted_fpr < vote.fpr) == (None, True)


@pytest.mark.slow
def test_the_latch_is_tested_through_the_pins_without_a_faulty_cycle(tmp_path, monkeypatch, rigwatch):
    work = rig_workspace(tmp_path, extra="[search]\nforbid = ['PG2']\n", leak=None)
    monkeypatch.setattr(plant, "MISHAPS", {"power_cut": MISHAPS["power_cut"]})
    built = rigwatch("build", work, "--wiring", wiring_file(tmp_path))
    assert (built.status, "expect FPR" in built.out, "TPR" in built.out) == (0, True, False)
    workflow.choose(work, threshold=float(np.float32(0.9)))  # which no recorded cycle reaches
    workflow.build(work, wiring=wiring_file(tmp_path))
    result = workflow.hil(work, board="microbit", full=False, pins=True)
    assert (result.fpr.value, result.check("power_cut").status) == (0, "PASS")
    assert result.check("pins").status == "PASS", result.reasons
