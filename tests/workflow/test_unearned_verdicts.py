"""A study that earns PASS under `strict`, and the ways of getting it without new evidence."""

import shutil

import numpy as np
import pandas as pd
import pytest

from rigwatch import workflow
from support.studies import table_study

FEATURES = [f"{sensor}_{statistic}" for sensor in "ABC" for statistic in ("mean", "std")]
OPTIONS = {"sensor": "tolerance = { offset = 0.01 }", "extra": "[requirement]\nmin_tpr = 0.7\nmax_fpr = 0.3"}


@pytest.fixture(scope="module")
def chosen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chosen")
    workflow.select(table_study(folder, runs=144, cycles=6, **OPTIONS), folder / "work")
    workflow.choose(folder / "work", sensors=["C"])
    return folder


@pytest.fixture
def work(chosen, tmp_path):
    return shutil.copytree(chosen, tmp_path / "moved") / "work"


def new_runs(work, **options):
    return pd.read_csv(table_study(work.parent / "new", seed=5, **options).with_name("cycles.csv"))


def strictly(work, table=None):
    if table is not None:
        table.to_csv(work.parent / "test.csv", index=False)
    return workflow.evaluate(work, data=None if table is None else work.parent / "test.csv", strict=True)


def jittered(table, seed=0):
    noise = np.random.default_rng(seed).normal(0, 0.01, (len(table), len(FEATURES)))
    return table.assign(run_id=table.run_id + f"-{seed}", **table[FEATURES] + noise)


def test_held_out_and_new_runs_earn_it(work):
    for result in (strictly(work), strictly(work, new_runs(work))):
        assert (result.verdict, result.requirement, result.evidence) == ("PASS", "shown", "supported")
        assert all(rate.position == "inside" for rate in result.fault_types.values())
        assert list(result.fault_types) == ["jam", "leak"]


def test_worn_held_out_runs_do_not(work):
    strictly(work)
    workflow.choose(work, sensors=["B", "C"], max_fpr=0.25)
    result = strictly(work)
    assert (result.verdict, result.requirement, result.holdout_reused) == ("INCONCLUSIVE", "not_shown", True)
    assert strictly(work, new_runs(work)).verdict == "PASS"


@pytest.mark.parametrize("renamed", [False, True])
def test_the_stored_hil_runs_outlive_a_deleted_log(work, renamed):
    data = work.parent / "renamed.csv"
    jittered(pd.read_csv(work.parent / "cycles.csv")).to_csv(data, index=False)
    workflow.hil(work, board="onnx", data=data if renamed else None)
    workflow.choose(work, sensors=["B", "C"], max_fpr=0.25)
    (work / "holdout.json").unlink()
    assert strictly(work).holdout_reused
    workflow.choose(work, sensors=["C"])
    assert not strictly(work).holdout_reused


@pytest.mark.parametrize(
    "change", [lambda table: table.round(dict.fromkeys(FEATURES, 3)), jittered], ids=["rounded", "jittered"]
)
def test_the_designs_own_cycles_do_not_however_they_were_saved(work, change):
    result = strictly(work, change(pd.read_csv(work.parent / "cycles.csv")))
    assert (result.verdict, result.requirement) == ("INCONCLUSIVE", "not_shown")
    assert "The monitor was designed on" in " ".join(result.notes)


def test_a_few_new_runs_copied_with_jitter_do_not(work):
    few = new_runs(work, runs=24)
    result = strictly(work, pd.concat(jittered(few, seed) for seed in range(10)))
    assert result.requirement == "not_shown"
    assert "repeat an earlier one" in " ".join(result.notes)


def test_a_row_number_given_as_the_run_does_not(work):
    table = new_runs(work, runs=24, cycles=80)
    means = table.groupby("run_id")[FEATURES].transform("mean")
    table[FEATURES] = means + 0.1 * (table[FEATURES] - means)
    result = strictly(work, table.assign(run_id=table.index, step=table.index))
    assert result.requirement == "not_shown"
    assert "no independent test" in " ".join(result.notes)


def test_a_violation_fails_even_where_only_the_firmware_changed(work):
    workflow.choose(work, sensors=["A"], threshold=0.5, max_fpr=0.01)
    first = workflow.hil(work, board="onnx")
    again = workflow.hil(work, board="onnx", baseline=workflow.baseline(work).file)
    assert again.baseline.firmware_only
    assert (first.requirement, first.verdict, again.verdict) == ("violated", "FAIL", "FAIL")


def test_a_row_number_does_not_even_where_no_feature_betrays_the_runs(work):
    table = new_runs(work, runs=24, cycles=40)
    table[FEATURES] += table.groupby("state")[FEATURES].transform("mean") - table.groupby("run_id")[
        FEATURES
    ].transform("mean")
    result = strictly(work, table.assign(run_id=table.index, step=table.index))
    assert result.requirement == "not_shown"
    assert "for about 40 cycles on end" in " ".join(result.notes)


def test_single_cycles_in_random_order_do(work):
    table = new_runs(work, runs=144, cycles=1).sample(frac=1, random_state=0)
    assert strictly(work, table.assign(step=range(144))).requirement == "shown"


def test_a_serial_number_given_as_the_unit_does_not(work):
    table = new_runs(work, runs=12, cycles=30)
    result = strictly(work, table.assign(unit=table.index))
    assert (result.requirement, result.fpr.counted) == ("not_shown", "runs")


def test_a_test_that_lacks_a_fault_type_does_not(work):
    result = strictly(work, new_runs(work, runs=96).query("state != 'leak'"))
    assert (result.verdict, result.requirement) == ("INCONCLUSIVE", "not_shown")
    assert 'more runs of "leak"' in result.proof


def test_a_design_that_breaks_its_limit_of_alarms_a_month_does_not(work):
    workflow.choose(work, sensors=["C"], cycles_per_day=200, max_alarms_per_month=1, choose_vote=False)
    result = strictly(work)
    assert (result.verdict, result.requirement) == ("INCONCLUSIVE", "not_shown")
    assert "false alarm events" in result.proof
    workflow.choose(work, sensors=["C"], cycles_per_day=200, max_alarms_per_month=5000)
    result = strictly(work)
    assert result.verdict == "PASS"
    assert "not of max_alarms_per_month" in " ".join(result.notes)
