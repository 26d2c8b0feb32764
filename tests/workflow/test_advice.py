"""The advice on made-up studies that once got a confident wrong answer, as the terminal and JSON give it."""

import json
import re
import shlex
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from advice_studies import LIMITS, Campaign

from rigwatch import workflow
from support.studies import write_study

SEED = 20_001
SOUND = Campaign(faults=((2.0, 5.0),), cycles_per_run=10)


@pytest.fixture
def selected(tmp_path):
    """The workspace of a campaign, after a change to its table and some to its study's text."""

    def run(campaign=SOUND, change=None, edits=(), extra=""):
        study, table = campaign.write(SEED, tmp_path), tmp_path / "cycles.csv"
        if change:
            change(pd.read_csv(table)).to_csv(table, index=False)
        text = study.read_text()
        for old, new in edits:
            assert old in text
            text = text.replace(old, new)
        study.write_text(text + extra)
        workflow.select(study, tmp_path / "work")
        return tmp_path / "work"

    return run


def words(text):
    return " ".join(text.split())


def advised(rigwatch, work, *options):
    """The decision, once the screen, the JSON, the stored monitor and the exit status are seen to agree."""
    screen, printed = rigwatch("choose", work, *options), rigwatch("choose", work, *options, "--json")
    decision, details = printed.json["advice"], printed.json["advice_details"]
    shown = words(screen.out).removeprefix("SIMULATED DATA: no real rig was measured. ")
    assert shown.lower().startswith(decision.replace("_", " "))
    assert screen.status == printed.status == (4 if decision == "do_not_buy" else 0)
    assert all(details[key] is None or details[key] in shown for key in ("doubt", "next_step"))
    assert (details["doubt"] is None) == (decision == "buy")
    if "faults" not in printed.json:
        assert json.loads((work / "monitor.json").read_text())["advice"] == decision
    return decision, details, shown


def test_a_sound_study_gets_the_assured_design_and_buy_with_no_option(rigwatch, selected):
    work = selected()
    decision, details, _ = advised(rigwatch, work)
    assert (decision, details["chance"] >= 0.9) == ("buy", True)
    assert rigwatch("evaluate", work, "--json").json["advice"] == "buy"
    assert "Advice on the design: buy." in rigwatch("hil", work, "--board", "onnx").out


def test_with_no_limits_nothing_is_buy(rigwatch, selected):
    decision, details, _ = advised(rigwatch, selected(), "--ignore-requirement")
    assert (decision, "No limit" in details["doubt"]) == ("try", True)


def test_a_low_stated_assurance_makes_no_design_a_buy(rigwatch, selected):
    work = selected(replace(SOUND, faults=((3.1, 5.0),)))
    decision, details, _ = advised(rigwatch, work, "--assurance", 0.1)
    assert (decision, 0.1 <= details["chance"] < 0.9) == ("try", True)


def test_with_no_runs_no_chance_is_given(rigwatch, selected):
    work = selected(edits=[('run = "run"\n', "")])
    decision, details, shown = advised(rigwatch, work)
    monitor = workflow.choose(work)
    assert (decision, details["chance"], monitor.chance_of_meeting, monitor.assurance) == (
        "try",
        None,
        None,
        None,
    )
    assert (not re.search("The chance|likely", shown), "data.run" in shown) == (True, True)
    refusal = rigwatch("choose", work, "--assurance", 0.9)
    assert (refusal.status, "names no runs" in refusal.out) == (1, True)


def test_the_gravest_check_leads_and_no_high_figure_stands_beside_it(rigwatch, selected):
    """The study also has too few units, which is checked first."""

    def sign_follows_load(table):
        table = table.assign(
            load=np.where(table.load == "high", "high", "low"), unit=table.unit.str[-1].astype(int) % 4
        )
        shift = 30 * (table.load == "high")
        return table.assign(**{name: table[name] + shift for name in table.filter(regex="^S")})

    decision, details, shown = advised(rigwatch, selected(change=sign_follows_load))
    assert (decision, "held out in turn, the design is near chance" in details["doubt"]) == ("try", True)
    assert not re.search(r"9\d(\.\d)?%", shown)


@pytest.mark.parametrize(
    "options",
    [
        ("--min-tpr", 0.999, "--max-fpr", 0.001, "--sensors", "S1"),
        ("--budget", 40),
        ("--budget", 40, "--threshold", 0.5),
        ("--assurance", 0.9999, "--cycles-per-day", 5, "--keep-vote"),
    ],
)
def test_a_refusal_gives_a_command_that_takes_the_best_there_is(rigwatch, selected, options):
    refusal = rigwatch("choose", selected(), *options)
    assert refusal.status == 1
    command = re.search(r"best that can be had: `rigwatch ([^`]*)`", refusal.out)[1]
    assert rigwatch(*shlex.split(command)).status in (0, 4)
    assert all(flag in command for flag in options if str(flag).startswith("--"))


def comes_and_goes(table):
    """A fault shows in nine cycles of ten."""
    hidden = (table.state0 != "ok") & (np.random.default_rng(0).random(len(table)) < 0.1)
    return table.assign(S2_0_0=table.S2_0_0 - 5 * hidden, S2_0_1=table.S2_0_1 - 2.5 * hidden)


@pytest.mark.slow
def test_min_tpr_must_hold_after_the_vote(rigwatch, selected):
    campaign = replace(
        SOUND,
        runs=480,
        cycles_per_run=24,
        faults=((0.0, 5.0),),
        requirement={"min_tpr": 0.8, "max_fpr": 0.05},
    )
    work = selected(campaign, comes_and_goes, extra="[runtime]\nvotes = 14\nwindow = 14\n")
    decision, details, _ = advised(rigwatch, work)
    single, voted, _ = details["limits"]
    assert (decision, single["chance"] > 0.99, voted["key"], voted["missed"]) == (
        "do_not_buy",
        True,
        "min_tpr_voted",
        True,
    )
    test = workflow.evaluate(work)
    assert test.tpr.proves("tpr", 0.8)
    assert (test.verdict, test.requirement, test.voted.value < 0.6) == ("FAIL", "violated", True)
    assert "Its vote loses faults" in rigwatch("choose", work, "--assurance", 0.9).out


@pytest.mark.parametrize("edits", [[], [('order = "time"\n', "")]], ids=["ordered", "unordered"])
def test_a_monitor_that_never_raises_its_alarm_is_no_buy_and_no_pass(rigwatch, selected, edits):
    campaign = replace(SOUND, requirement={"max_fpr": 0.05})
    work = selected(campaign, edits=edits, extra="[runtime]\nvotes = 20\nwindow = 20\n")
    assert advised(rigwatch, work)[0] == ("try" if edits else "do_not_buy")
    result = workflow.hil(work, board="onnx")
    assert (result.verdict, "not one of the test's" in result.reasons[0]) == ("INCONCLUSIVE", True)


def test_a_limit_on_alarms_that_is_not_shown_is_no_buy(rigwatch, selected):
    work, pace = selected(), ("--cycles-per-day", 200, "--max-alarms-per-month")
    decision, details, _ = advised(rigwatch, work, *pace, 1)
    assert (decision, "healthy days" in details["next_step"]) == ("try", True)
    assert details["chance"] < 0.9 <= workflow.choose(work, cycles_per_day=200).chance_of_meeting
    assert advised(rigwatch, work, *pace, 100)[0] == "buy"


def test_a_vote_is_chosen_where_the_pace_is_known_unless_one_is_stated(selected):
    work = selected()
    assert workflow.choose(work).runtime.window == 1
    assert workflow.choose(work, cycles_per_day=200).runtime.votes > 1
    assert workflow.choose(work, cycles_per_day=200, choose_vote=False).runtime.window == 1
    assert workflow.choose(selected(extra="[runtime]\nvotes = 1\n"), cycles_per_day=200).runtime.window == 1


def test_windows_have_a_pace_and_so_get_a_vote(tmp_path):
    rng = np.random.default_rng(0)
    for run in range(24):
        samples = rng.normal(1.2 * (run % 2), 1, 600)
        (tmp_path / f"{('ok', 'bad')[run % 2]}_{run}.csv").write_text("A\n" + "\n".join(map(str, samples)))
    head = '[data]\nfiles = "{state}_{run}.csv"\ncycle = { window = 10 }\nrate = 100\nrun = "run"\n'
    study = write_study(tmp_path, head + '[label]\nfield = "state"\nhealthy = ["ok"]\n[sensors.A]\nprice = 1')
    workflow.select(study, tmp_path / "work")
    single, voted = (workflow.choose(tmp_path / "work", choose_vote=one) for one in (False, None))
    assert voted.requirement.cycles_per_day == 864_000
    assert (single.alarm_events.events > 5, voted.alarm_events.events) == (True, 0)
    assert (voted.runtime.votes > 1, voted.alarm_events.delay.caught.value) == (True, 1)


TWO = replace(SOUND, runs=240, faults=((0.0, 5.0), (5.0, 0.0)))


@pytest.mark.parametrize("alone", [False, True])
@pytest.mark.parametrize("together", [0.85, 1.0])
def test_a_fault_that_no_sensor_sees_does_not_pass_by_its_companion(rigwatch, selected, together, alone):
    def companion(table):
        apart = np.random.default_rng(0).random(240)[table.run.str[5:].astype(int)] > together
        state = np.where((table.state0 != "ok") != apart, "faulty", "ok")
        return table.assign(state1=state, **dict.fromkeys(table.filter(regex=r"_1_\d"), 0))

    work = selected(
        replace(TWO, requirement={"min_tpr": 0.7, "max_fpr": 0.3}, model={"max_depth": 2}), companion
    )
    decision, details, _ = advised(rigwatch, work / "faults/fault1" if alone else work)
    assert (decision, '"fault' in details["doubt"]) == ("do_not_buy", True)


def test_faults_that_exclude_each_other_are_not_taken_for_companions(rigwatch, selected):
    def exclusive(table):
        return table[(table.state0 == "ok") | (table.state1 == "ok")]

    assert advised(rigwatch, selected(replace(TWO, runs=320), exclusive))[0] == "buy"


@pytest.mark.slow
def test_the_false_alarms_of_several_faults_add_up(rigwatch, selected):
    work = selected(replace(TWO, requirement=LIMITS | {"cycles_per_day": 20, "max_alarms_per_month": 5}))
    _, details, shown = advised(rigwatch, work)
    *each, total = (one for one in details["limits"] if one["key"] == "max_alarms_per_month")
    assert [one["fault"] for one in (*each, total)] == ["fault0", "fault1", None]
    assert total["expected"]["value"] == pytest.approx(
        sum(one["expected"]["value"] for one in each), rel=0.01
    )
    assert "Together, expect about" in shown
    tight = 1.1 * max(one["expected"]["high"] for one in each)
    bom = workflow.choose(work, max_alarms_per_month=tight)
    assert all(one.alarm_events.limit_shown for one in bom.faults.values())
    assert (bom.advice, "together" in bom.advice_details.doubt) == ("try", True)
    assert {one.advice for one in bom.faults.values()} == {"try"}


@pytest.mark.slow
def test_a_broken_limit_on_the_sum_of_alarms_is_do_not_buy_whatever_the_paces(selected):
    extra = "[faults.fault1.requirement]\ncycles_per_day = 21\n"
    work = selected(replace(TWO, runs=1200, requirement=LIMITS | {"cycles_per_day": 20}), extra=extra)
    each = [one.alarm_events.per_month for one in workflow.choose(work, choose_vote=False).faults.values()]
    bom = workflow.choose(
        work, choose_vote=False, max_alarms_per_month=max(one.value for one in each), assurance=0
    )
    assert bom.advice_details.limits[-1].fault is None
    assert (bom.advice, bom.advice_details.limits[-1].missed) == ("do_not_buy", True)


def test_faults_that_show_later_than_max_delay_are_no_buy(rigwatch, selected):
    def late(table):
        """Every run begins alike."""
        early, noise = (
            table.groupby("run").cumcount() < 2,
            np.random.default_rng(0).normal(10, 0.1, len(table)),
        )
        return table.assign(**{name: table[name].mask(early, noise) for name in table.filter(regex="^S")})

    work = selected(replace(SOUND, cycles_per_run=24, requirement={"max_fpr": 0.05}), late)
    decision, details, shown = advised(rigwatch, work, "--max-delay", 2)
    assert "How sure" not in shown
    assert (decision, "--max-delay" in details["next_step"]) == ("do_not_buy", True)


def test_max_fpr_must_hold_after_a_vote_that_prolongs_false_alarms(rigwatch, selected):
    work = selected(replace(SOUND, faults=((4.0,),)), extra="[runtime]\nvotes = 1\nwindow = 32\n")
    decision, details, _ = advised(rigwatch, work)
    chances = {one["key"]: one["chance"] for one in details["limits"]}
    assert decision != "buy"
    assert chances["max_fpr_voted"] < 0.5 < chances["max_fpr"]
    assert "prolongs false alarms" in details["next_step"]


def test_a_limit_on_alarms_that_the_cheapest_design_shows_buys_nothing_dearer(selected):
    work = selected(replace(SOUND, runs=600, faults=((0.0, 6.0, 6.0),)))
    assert workflow.choose(work, cycles_per_day=4, max_alarms_per_month=1).sensors == ("S2",)


def test_a_slow_machine_spends_no_delay_on_alarms_that_are_rare_already(selected):
    assert workflow.choose(selected(), cycles_per_day=0.1).runtime.window == 1


def test_a_stated_vote_outlasts_the_study_file(selected):
    work = selected(extra="[runtime]\nvotes = 1\n")
    (work.parent / "study.toml").unlink()
    assert workflow.choose(work, cycles_per_day=200).runtime.window == 1


@pytest.mark.parametrize("options", [{}, {"assurance": 0}, {"ignore_requirement": True}])
def test_a_forest_on_classes_far_apart_alarms_from_the_middle_of_the_gap(selected, options):
    monitor = workflow.choose(selected(Campaign(runs=54, faults=((14.0,),), model={"trees": 32})), **options)
    assert (0.2 < monitor.threshold < 0.8, monitor.predicted.tpr > 0.95) == (True, True)


def test_a_design_that_mostly_errs_where_no_limit_is_stated_is_no_buy(rigwatch, selected):
    work = selected(
        replace(SOUND, runs=600, faults=((1.0,),), requirement={"min_tpr": 0.85}, model={"trees": 8})
    )
    decision, details, _ = advised(rigwatch, work)
    assert (decision, details["chance"] > 0.9, details["next_step"]) == ("try", True, "State --max-fpr.")
