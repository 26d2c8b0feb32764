"""Cheap parts and forests, from a study to a device's verdict."""

import re

import numpy as np
import pytest

from rigwatch import workflow
from rigwatch.core.errors import InputError
from rigwatch.data.cycles.cases import load_cases
from rigwatch.data.cycles.snapshot import take_snapshots
from support.studies import raw_study, write_study

GRADES = """
[sensors.C.grades.cheap]
price = 8
rate = 50
bits = 10
noise = 0.05
[sensors.C.grades.deaf]
price = 1
noise = 30
[requirement]
min_tpr = 0.9
max_fpr = 0.1
"""


def assert_passes_in_full(work):
    workflow.build(work, board="host")
    result = workflow.hil(work, board="host", full=True)
    assert (result.mismatches, result.check("replay").status, result.verdict) == (0, "PASS", "PASS")


@pytest.mark.slow
@pytest.mark.parametrize("trees", [1, 8])
def test_the_cheapest_grade_that_works_is_bought_and_sampled_at_its_rate(trees, tmp_path):
    model = f'[model]\npreset = "compact"\ntrees = {trees}\n'
    study, work = raw_study(tmp_path, runs=96, data="segments = 2", extra=GRADES + model), tmp_path / "work"
    assert workflow.select(study, work).evaluated == 15
    with pytest.raises(InputError, match="parts for the same place"):
        workflow.choose(work, sensors=["C", "C.cheap"])
    monitor = workflow.choose(work)
    assert (monitor.sensors, monitor.cost, len(monitor.model.trees)) == (("C.cheap",), 8, trees)
    assert (monitor.grades["C.cheap"].rate, monitor.grades["C.cheap"].bits) == (50, 10)
    assert_passes_in_full(work)
    workflow.export(work, format="cmake")
    (header,) = (work / "export").rglob("rw_config.h")
    assert re.search(r"RW_CHANNEL_RATES\W+50\.0f\W", header.read_text(encoding="utf-8"))
    workflow.report(work)
    assert "C.cheap" in (work / "report.html").read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_slower_grade_keeps_step_with_a_trigger(tmp_path):
    rng = np.random.default_rng(0)
    stroke = np.tile(np.r_[np.zeros(30), np.ones(45)], 6)
    for run in range(40):
        force = 500 + stroke * (200 + 150 * (run % 2)) + rng.normal(0, 20, len(stroke))
        rows = "".join(f"{100 * a:.0f},{b:.0f}\n" for a, b in zip(stroke, force, strict=True))
        (tmp_path / f"{('ok', 'jam')[run % 2]}_{run}.csv").write_text("Angle,F\n" + rows, encoding="utf-8")
    study = write_study(
        tmp_path,
        '[data]\nfiles = "{state}_{run}.csv"\nrun = "run"\nrate = 100\n'
        'cycle = { trigger = "Angle", above = 50, before = 6, samples = 41 }\n'
        '[label]\nfield = "state"\nhealthy = ["ok"]\n[sensors.Angle]\nprice = 1\n[sensors.F]\nprice = 90\n'
        "[sensors.F.grades.slow]\nprice = 9\nrate = 25\n",
    )
    workflow.select(study, tmp_path / "work")
    assert workflow.choose(tmp_path / "work").sensors == ("Angle", "F.slow")
    assert_passes_in_full(tmp_path / "work")


def test_a_grade_keeps_the_range_that_the_study_states_for_its_sensor(tmp_path):
    limits = "[runtime.limits.C]\nlow = -3\nhigh = 12\nmin_samples = 28\n"
    workflow.select(raw_study(tmp_path, runs=24, extra=GRADES + limits), tmp_path / "work")
    monitor = workflow.choose(tmp_path / "work", sensors=["C.cheap"], ignore_requirement=True)
    shipped = monitor.runtime.limits["C.cheap"]
    assert (shipped.low, shipped.high, shipped.min_samples < 15) == (-3, 12, True)


def test_a_test_on_another_grade_of_that_name_is_pointed_out(tmp_path, caplog):
    study = raw_study(tmp_path, runs=16, extra=GRADES)
    (snapshot,), better = take_snapshots(study), study.with_name("better.toml")
    better.write_text(study.read_text(encoding="utf-8").replace("noise = 0.05", ""), encoding="utf-8")
    load_cases(snapshot, ["C.cheap_mean"], study)
    load_cases(snapshot, ["A_mean"], better)
    assert "validated at" not in caplog.text
    load_cases(snapshot, ["C.cheap_mean"], better)
    assert "validated at 50 samples a second, 10 bits over -20 to 20.96, noise of 0.05" in caplog.text


def test_one_fault_cannot_take_another_grade_than_the_others_have(tmp_path):
    study, work = raw_study(tmp_path, runs=16, extra=GRADES), tmp_path / "work"
    faults = '[faults.first]\nfield = "state"\nhealthy = ["ok"]\n[faults.second]'
    study.write_text(study.read_text(encoding="utf-8").replace("[label]", faults), encoding="utf-8")
    workflow.select(study, work)
    first, second = work / "faults" / "first", work / "faults" / "second"
    workflow.choose(first, sensors=["C"], ignore_requirement=True)
    with pytest.raises(InputError, match=r"would read C\.cheap, but first reads C\b"):
        workflow.choose(second, sensors=["C.cheap"], ignore_requirement=True)
    assert not (second / "monitor.json").exists()
    workflow.choose(first, sensors=["C.cheap"], ignore_requirement=True)
    assert workflow.choose(second, sensors=["C.cheap"], ignore_requirement=True).sensors == ("C.cheap",)


@pytest.mark.parametrize(
    ("own", "status"), [("", "not_checked"), ("tolerance = { offset = 0.01 }", "passed")]
)
def test_a_grade_is_not_credited_with_its_sensors_tolerance(tmp_path, own, status):
    grade = f"[sensors.C.grades.cheap]\nprice = 8\nbits = 10\n{own}\n"
    workflow.select(
        raw_study(tmp_path, sensor="tolerance = { offset = 0.01 }", extra=grade), tmp_path / "work"
    )
    checks = workflow.choose(tmp_path / "work", sensors=["C.cheap"]).evidence.checks
    (check,) = (one for one in checks if one.name == "tolerance")
    assert (check.status, "sensors.C.grades.cheap.tolerance" in (check.remedy or "")) == (status, not own)
