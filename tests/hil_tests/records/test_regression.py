import csv
import itertools
import json

import numpy as np
import pytest
from scipy.stats import binomtest

from rigwatch import workflow
from rigwatch.core.models.detector import new_detector
from rigwatch.core.models.model import Model
from rigwatch.core.validation.changes import chance_of_loss
from support.impostors import build_instead, built_workspace, monitor_of, root_moved_one_ulp, statuses
from support.monitors import bands_around
from support.rigs import plant_workspace, wiring_file


@pytest.fixture
def work(tmp_path):
    return built_workspace("table", tmp_path)


def save_baseline(work, board="host"):
    workflow.hil(work, board=board, full=False, pins=False)
    return workflow.baseline(work).file


@pytest.mark.parametrize("gains", [[], [0, 0], [-8], [-3, -1, 2, 0, -5, 1, -1], [4, 4, 1]])
def test_the_paired_test_equals_flipping_every_run_by_brute_force(gains):
    totals = [np.dot(signs, gains) for signs in itertools.product([-1, 1], repeat=len(gains))]
    assert chance_of_loss(np.array(gains, int)) == pytest.approx(np.mean(np.array(totals) <= sum(gains)))


def test_with_one_cycle_in_each_run_it_is_mcnemars():
    gains = np.array([1] * 4900 + [-1] * 5100)
    assert chance_of_loss(gains) == pytest.approx(binomtest(4900, 10000, alternative="less").pvalue)


@pytest.mark.slow
def test_a_firmware_change_shows_its_size_and_latency(rigwatch, work):
    file = save_baseline(work, "microbit")
    before = json.loads((work / "firmware/microbit/build.json").read_text("utf-8"))["memory"]["flash"]
    after = workflow.build(work, board="microbit", optimize="size").memory.flash
    outcome = rigwatch("hil", work, "--board", "microbit", "--baseline", file)
    assert outcome.status == 0
    assert f"flash {before:,} to {after:,} B ({after - before:+,})" in outcome.out
    assert "latency" in outcome.out.split("Since the baseline")[1]


def test_a_firmware_change_is_gated_on_agreement_and_the_baseline_not_the_bands(rigwatch, work):
    monitor_of(work).model_copy(update={"bands": bands_around(0.999, 0.001)}).save(work / "monitor.json")
    assert rigwatch("hil", work, "--board", "host").status == 1
    assert "bands is FAIL" in rigwatch("baseline", work).err
    compared = ["hil", work, "--board", "host", "--no-full", "--baseline", work / "hil/baseline.json"]
    outcome = rigwatch(*compared)
    assert outcome.status == 0
    assert "firmware-only change, bands not met" in outcome.out.splitlines()[-1]
    assert rigwatch(*compared, "--strict").status == 1
    build_instead(work, tree=root_moved_one_ulp(monitor_of(work).tree))
    assert rigwatch(*compared).status == 1
    build_instead(work, threshold=1.0)
    assert statuses(rigwatch(*compared, "--json").json)["baseline"] == "FAIL"


def test_other_runtime_settings_are_noticed_with_the_alarms_that_they_change(work):
    file, monitor = save_baseline(work), monitor_of(work)
    runtime = monitor.runtime.model_copy(update={"votes": 3, "window": 3, "output": "heartbeat"})
    monitor.model_copy(update={"runtime": runtime}).save(work / "monitor.json")
    workflow.build(work, board="host")
    result = workflow.hil(work, board="host", baseline=file, full=False)
    assert (result.check("baseline").status, result.baseline.changed) == ("FAIL", 0)
    assert 'runtime.output was "healthy", and is "heartbeat"' in result.check("baseline").detail
    assert result.baseline.voted_changed > 0
    assert result.baseline.voted_tpr.after < result.baseline.voted_tpr.before


@pytest.mark.slow
def test_another_wiring_is_noticed_and_so_is_a_device_that_still_holds_the_old_one(tmp_path):
    work = plant_workspace(tmp_path)
    workflow.build(work, wiring=wiring_file(tmp_path))
    file = save_baseline(work, "microbit")
    with workflow.emulate(work) as old:
        assert workflow.hil(work, port=old.port, baseline=file).verdict == "PASS"
        workflow.build(work, wiring=wiring_file(tmp_path, {"while_high": "while_low"}, name="other.toml"))
        assert "The device holds the image" in workflow.hil(work, port=old.port).check("identity").detail
    with workflow.emulate(work) as new:
        check = workflow.hil(work, port=new.port, baseline=file).check("baseline")
    assert (check.status, "wiring.cycle was while_high = Stroke, and is while_low" in check.detail) == (
        "FAIL",
        True,
    )


def test_a_worse_monitor_fails_though_it_keeps_to_its_own_bands(rigwatch, work):
    file = save_baseline(work)
    workflow.choose(work, sensors=["A"], max_fpr=0.05)
    workflow.build(work, board="host")
    result = rigwatch("hil", work, "--board", "host", "--baseline", file, "--json").json
    comparison = result["baseline"]
    assert (result["verdict"], statuses(result)["baseline"], comparison["firmware_only"]) == (
        "FAIL",
        "FAIL",
        False,
    )
    tpr = comparison["tpr"]
    assert (tpr["before"] - tpr["after"]) * 48 == pytest.approx(tpr["worse"] - tpr["better"])
    assert comparison["changed"] == sum(
        comparison[rate][way] for rate in ("tpr", "fpr") for way in ("better", "worse")
    )
    assert comparison["cases"][0]["better"] is False
    with (work / "hil/runs" / result["run"] / "cases.csv").open(encoding="utf-8") as stream:
        changed = [row["case"] for row in csv.DictReader(stream) if row["alarm"] != row["baseline_alarm"]]
    assert len(changed) == comparison["changed"]
    assert {case["case"] for case in comparison["cases"]} <= set(changed)


def test_another_monitor_with_the_same_alarms_is_still_gated_on_its_bands(rigwatch, work):
    file, monitor = save_baseline(work), monitor_of(work)
    tree = root_moved_one_ulp(monitor.tree)
    changes = {"tree": tree, "id": new_detector(Model((tree,)), monitor.features, monitor.threshold).id}
    monitor.model_copy(update=changes | {"bands": bands_around(0.999, 0.001)}).save(work / "monitor.json")
    workflow.build(work, board="host")
    result = rigwatch("hil", work, "--board", "host", "--baseline", file, "--json").json
    assert statuses(result).items() >= {"baseline": "PASS", "bands": "FAIL"}.items()


def test_each_of_several_faults_is_compared_with_its_own_answers(tmp_path):
    work = built_workspace("several", tmp_path)
    result = workflow.hil(work, board="host", baseline=save_baseline(work))
    assert [part.baseline.changed for part in result.faults.values()] == [0, 0]


def test_the_last_line_of_a_rig_keeps_what_qualifies_a_pass(work):
    monitor_of(work).model_copy(update={"bands": bands_around(0.999, 0.001)}).save(work / "monitor.json")
    (work / "rig.toml").write_text('devices.a.board = "host"', encoding="utf-8")
    line = workflow.hil(work, rig=work / "rig.toml", baseline=save_baseline(work)).line()
    assert line.startswith("PASS")
    assert "bands not met" in line


def test_refusals(rigwatch, work):
    assert "holds no run" in rigwatch("baseline", work).err
    file = save_baseline(work)
    saved = file.read_bytes()
    other_cases = rigwatch(
        "hil", work, "--board", "host", "--baseline", file, "--data", work.parent / "cycles.csv"
    )
    assert other_cases.status == 2
    assert "other cases" in other_cases.err
    build_instead(work, threshold=1.0)
    workflow.hil(work, board="host")
    assert "cannot be a baseline" in rigwatch("baseline", work).err
    assert rigwatch("baseline", work, "--run", "../..").status == 2
    assert rigwatch("baseline", work, "--run", json.loads(saved)["run"]).status == 0
    assert file.read_bytes() == saved
