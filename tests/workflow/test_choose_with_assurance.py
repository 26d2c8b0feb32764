import json
import shutil

import pytest

from rigwatch import workflow
from rigwatch.core import InputError
from rigwatch.core.monitor import Monitor
from rigwatch.data.simulation import write_simulated_study
from rigwatch.workflow.workspace import Workspace
from support.studies import table_study

LIMITS = "[requirement]\nmin_tpr = 0.8\nmax_fpr = 0.15\ncycles_per_day = 100\n"


@pytest.fixture(scope="module")
def selected(tmp_path_factory):
    folder = tmp_path_factory.mktemp("assured")
    workflow.select(table_study(folder, runs=72, extra=f"{LIMITS}assurance = 0.9"), folder / "work")
    return folder


@pytest.fixture
def work(selected, tmp_path):
    return shutil.copytree(selected, tmp_path / "copy") / "work"


def test_a_study_with_assurance_stores_its_chance_and_both_designs(rigwatch, work):
    stored = rigwatch("choose", work, "--json").json
    assert stored == json.loads((work / "monitor.json").read_text())
    assert 0.9 <= stored["chance_of_meeting"] == stored["assurance"]["assured"]["chance_of_meeting"]
    assert stored["assurance"]["marginal"]["cost"] < stored["cost"] == stored["assurance"]["assured"]["cost"]


def test_a_marginal_design_is_no_buy_and_predicts_for_new_units(work):
    monitor = workflow.choose(work, assurance=0)
    assert monitor.advice != "buy"
    assert "--assurance 0.9 takes" in monitor.advice_details.next_step
    assert monitor.predicted.fpr == monitor.bands.new_units.fpr.centre
    assert monitor.evidence.service.false_alarms_per_month.value == pytest.approx(
        monitor.predicted.fpr * 3000
    )


def test_named_sensors_that_cannot_be_assured_are_refused_with_the_nearest(rigwatch, work):
    before = workflow.choose(work)
    refusal = rigwatch("choose", work, "--sensors", ",".join(before.assurance.marginal.sensors), "--json")
    assert refusal.status == 1
    assert refusal.json["nearest"][0]["chance_of_meeting"] < 0.9
    assert Monitor.load(work / "monitor.json") == before


def test_a_given_threshold_gets_its_own_chance(work):
    monitor = workflow.choose(work)
    loose = workflow.choose(work, threshold=monitor.model.score_range()[0] + 1e-4)
    assert loose.chance_of_meeting < monitor.chance_of_meeting


def test_the_chosen_vote_ships_and_leaves_the_id_alone(work):
    plain, voted = workflow.choose(work, choose_vote=False), workflow.choose(work, max_alarms_per_month=2)
    events = voted.alarm_events
    assert (voted.runtime.votes, voted.runtime.window) == (events.votes, events.window) != (1, 1)
    assert (voted.id == plain.id, voted.config_id == plain.config_id) == (True, False)
    assert events.per_month.value < plain.alarm_events.per_month.value
    assert Workspace.open(work).monitor() == voted
    assert workflow.plan(work).clean_days == events.clean_days_needed >= 45


def test_a_vote_needs_an_order_and_a_monthly_limit_a_pace(tmp_path):
    study = table_study(tmp_path)
    study.write_text(study.read_text().replace('order = "step"', ""))
    workflow.select(study, tmp_path / "work")
    with pytest.raises(InputError, match=r"data\.order"):
        workflow.choose(tmp_path / "work", choose_vote=True)
    with pytest.raises(InputError, match="needs cycles_per_day"):
        workflow.choose(tmp_path / "work", max_alarms_per_month=1)
    with pytest.raises(InputError, match="assurance"):
        workflow.choose(tmp_path / "work", assurance=90)
    with pytest.raises(InputError, match="none is stated"):
        workflow.choose(tmp_path / "work", assurance=0.9)
    monitor = workflow.choose(tmp_path / "work")
    assert monitor.chance_of_meeting is monitor.alarm_events is None


def test_runs_too_short_for_any_vote_are_pointed_out(tmp_path):
    workflow.select(table_study(tmp_path, runs=200, cycles=1), tmp_path / "work")
    monitor = workflow.choose(tmp_path / "work", sensors=["B"], choose_vote=True)
    assert monitor.runtime.window == 1
    assert any("record longer runs" in note for note in monitor.notes)


def test_several_faults_give_the_chance_of_all_together(tmp_path):
    workflow.select(table_study(tmp_path, runs=72, several=True, extra=LIMITS), tmp_path / "work")
    bom = workflow.choose(tmp_path / "work", assurance=0.9)
    leak, wear = (monitor.chance_of_meeting for monitor in bom.faults.values())
    assert leak * wear >= 0.9
    assert bom.chance_of_meeting == pytest.approx(leak * wear)


@pytest.mark.slow
def test_a_threshold_that_means_something_else_to_the_final_tree_is_pointed_out(tmp_path):
    workflow.select(write_simulated_study(tmp_path), tmp_path / "work")
    costs = {"budget": 900, "cost_fp": 20, "cost_fn": 5000, "prevalence": 0.3}
    monitor = workflow.choose(tmp_path / "work", ignore_requirement=True, **costs)
    test = Workspace.open(tmp_path / "work").snapshot().held_out
    fpr = monitor.alarms(test.columns(monitor.features))[~test.fault].mean()
    assert abs(monitor.predicted.fpr - fpr) < 0.1 < abs(monitor.cross_validated.fpr - fpr)
    assert any("Go by the prediction" in note for note in monitor.notes)
