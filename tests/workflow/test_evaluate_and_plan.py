import re
import shutil

import pandas as pd
import pytest

from rigwatch import workflow
from support.studies import table_study


@pytest.fixture(scope="module")
def chosen(tmp_path_factory):
    folder = tmp_path_factory.mktemp("chosen")
    study = table_study(folder, runs=96, extra="[requirement]\nmin_tpr = 0.85\nmax_fpr = 0.1")
    workflow.select(study, folder / "work")
    workflow.choose(folder / "work", sensors=["C"])
    return folder


@pytest.fixture
def work(chosen, tmp_path):
    return shutil.copytree(chosen, tmp_path / "moved") / "work"


@pytest.fixture
def new_runs(tmp_path):
    """Writes a table of further runs of the same rig, after a change to it."""
    table_study(tmp_path / "new", seed=1)
    path = tmp_path / "new" / "cycles.csv"

    def write(change=lambda table: table):
        change(pd.read_csv(path)).to_csv(path, index=False)
        return path

    return write


def test_the_held_out_runs_pass_and_the_result_has_the_contracts_keys(rigwatch, work):
    done = rigwatch("evaluate", work, "--json")
    result = done.json
    assert (done.status, result["verdict"], result["cases"]) == (0, "PASS", 192)
    assert (result["evidence"], result["holdout_reused"]) == ("pilot_only", False)
    for rate in (result["tpr"], result["fpr"]):
        assert rate["low"] <= rate["value"] <= rate["high"]


def test_a_second_monitor_finds_the_held_out_runs_worn(rigwatch, work, new_runs):
    rigwatch("evaluate", work)
    rigwatch("choose", work, "--sensors", "B", "--ignore-requirement")
    for data, reused in ((None, True), (work.parent / "cycles.csv", True), (new_runs(), False)):
        assert workflow.evaluate(work, data=data).holdout_reused == reused


def test_new_runs_show_the_requirement(rigwatch, work, new_runs):
    few = rigwatch("evaluate", work, "--data", new_runs(), "--json").json
    assert (few["verdict"], few["requirement"]) == ("PASS", "not_shown")
    for need in rigwatch("plan", work, "--json").json["needs"][2:]:  # one count, whoever is asked
        state = "faulty" if need["rate"] == "TPR" else "healthy"
        assert f"about {need['runs']} {state} runs (this test has 24)" in few["proof"]
    table_study(work.parent / "more", runs=192, seed=2)
    result = rigwatch("evaluate", work, "--data", work.parent / "more" / "cycles.csv", "--json").json
    assert (result["verdict"], result["cases"], result["requirement"]) == ("PASS", 1536, "shown")


def test_a_drifted_sensor_fails(rigwatch, work, new_runs):
    done = rigwatch("evaluate", work, "--data", new_runs(lambda t: t.assign(C_mean=t.C_mean + 2)))
    assert done.status == 1
    assert "worse than predicted" in done.out
    assert "requirement violated" in done.out


def test_a_few_runs_are_inconclusive_and_point_to_plan(rigwatch, work, new_runs):
    done = rigwatch("evaluate", work, "--data", new_runs(lambda table: table.head(48)))
    assert done.status == 4
    assert "Next: rigwatch plan" in done.out


def test_test_data_without_the_run_column_is_bad_input(rigwatch, work, new_runs):
    done = rigwatch("evaluate", work, "--data", new_runs(lambda table: table.drop(columns="run_id")))
    assert done.status == 2
    assert "run_id" in done.err


def test_a_smaller_drop_takes_more_runs(rigwatch, work):
    large, small = (rigwatch("plan", work, "--drop", drop, "--json").json for drop in (0.3, 0.08))
    assert [need["goal"] for need in large["needs"]] == ["detect", "detect", "show", "show"]
    assert 5 <= large["needs"][0]["runs"] < small["needs"][0]["runs"] <= small["faulty_runs"]


def test_no_runs_are_planned_for_a_proof_that_no_test_can_give(rigwatch, work):
    workflow.choose(work, sensors=["C"], cycles_per_day=200, max_alarms_per_month=1, choose_vote=False)
    needs = rigwatch("plan", work, "--min-tpr", 0.6, "--max-fpr", 0.4, "--json").json["needs"]
    assert [need["runs"] for need in needs if need["goal"] == "show"] == [None, None]


def test_a_design_that_is_not_established_is_sent_to_its_next_experiment(rigwatch, tmp_path):
    study, table = table_study(tmp_path), tmp_path / "cycles.csv"
    table.write_text(re.sub(r",ok,0,[\d.]+,", ",ok,0,-5,", table.read_text()))  # healthy runs were cold
    workflow.select(study, tmp_path / "work")
    monitor = workflow.choose(tmp_path / "work", sensors=["C"], min_tpr=0.6)
    out = " ".join(rigwatch("plan", tmp_path / "work").out.split())
    assert "No test can prove TPR >= 0.6" in out
    assert out.endswith(monitor.evidence.next_experiment)


def test_a_test_can_be_planned_before_there_is_a_monitor(rigwatch):
    done = rigwatch("plan", "--tpr", 0.99, "--fpr", 0.01, "--min-tpr", 0.9)
    assert done.status == 0
    assert next(line for line in done.out.splitlines() if line.startswith("prove TPR")).endswith(" 29")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ((), "Give a workspace"),
        (("--tpr", 95, "--fpr", 0.1), "as 0.9"),
        (("--tpr", 0.9, "--fpr", 0.1, "--cycles-per-run", 10), "--correlation"),
    ],
)
def test_an_incomplete_question_is_refused(rigwatch, options, message):
    done = rigwatch("plan", *options)
    assert done.status == 2
    assert message in done.err


@pytest.mark.parametrize("command", [["evaluate"], ["hil", "--board", "host"]])
def test_the_design_cycles_cannot_show_the_requirement(rigwatch, work, command):
    result = rigwatch(*command, work, "--data", work.parent / "cycles.csv", "--json").json
    assert result["tpr"]["bounds"]["low"] > 0.85
    assert result["fpr"]["bounds"]["high"] < 0.1
    assert result["requirement"] == "not_shown"
    assert re.search("designed on 7[5-7]% of the test", " ".join(result["notes"]))


def test_runs_saved_twice_cannot_show_the_requirement(work, new_runs):
    twice = new_runs(lambda table: pd.concat([table, table.assign(run_id=table.run_id + " copy")]))
    result = workflow.evaluate(work, data=twice)
    assert result.requirement == "not_shown"
    assert re.search("5[0-2]% repeat an earlier one", " ".join(result.notes))


def test_a_sensor_that_is_missing_is_named(rigwatch, work, new_runs):
    table = new_runs(lambda table: table.assign(C_mean=None))
    for done in (rigwatch("predict", work, table), rigwatch("evaluate", work, "--data", table)):
        assert '"C_mean" is missing in 384 of 384 cycles' in done.err
