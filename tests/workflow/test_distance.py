"""Healthy-only studies, few faults, compensation and forests, through the commands. All data is made up."""

import re

import numpy as np
import pandas as pd
import pytest

from rigwatch import workflow
from rigwatch.core.errors import InputError, NoDesignError
from support.studies import raw_study, write_study

LABEL = '[label]\nfield = "state"\nhealthy = ["ok"]\n'


def machine(healthy, faulty=0, seed=0, cycles=10, heat=0.0, units=0.0, fault=(6, 0, 0)):
    """Sensor A has the features 0 and 1, and B has 2. T reads the temperature, which moves A by `heat`."""
    rng, frames = np.random.default_rng(seed), []
    offsets = rng.normal(0, units, (12, 3))
    for run in range(healthy + faulty):
        temperature = rng.uniform(-1, 1) + rng.normal(0, 0.1, cycles)
        values = rng.normal(0, 0.3, 3) + rng.normal(size=(cycles, 3)) + offsets[run % 12]
        values += np.outer(temperature, [heat, heat, 0]) + np.multiply(run >= healthy, fault)
        frame = pd.DataFrame(values, columns=["A_x", "A_y", "B"])
        state = "ok" if run < healthy else "leak"
        frames.append(frame.assign(T=temperature, run=run, unit=run % 12, state=state))
    return pd.concat(frames, ignore_index=True)


def selected(folder, frame, rest=LABEL, data=""):
    folder.mkdir(exist_ok=True)
    frame.to_csv(folder / "cycles.csv", index=False)
    sensors = '[sensors]\nA = { price = 10, features = ["A_*"] }\nB = { price = 40 }\nT = { price = 5 }\n'
    text = (
        f'[data]\nfiles = "cycles.csv"\nrun = "run"\n{data}\n{sensors}[validation]\nholdout = 0\nfolds = 5\n'
    )
    workflow.select(write_study(folder, text + rest), folder / "work")
    return folder / "work"


def alarms(monitor, frame):
    return monitor.alarms(frame[list(monitor.features)]).mean()


@pytest.fixture(scope="module")
def healthy_only(tmp_path_factory):
    return selected(tmp_path_factory.mktemp("healthy"), machine(80), rest="")


def test_a_study_without_faults_gets_a_distance_that_keeps_its_fpr_and_promises_no_tpr(
    healthy_only, rigwatch
):
    done = rigwatch("choose", healthy_only, "--max-fpr", 0.05, "--min-tpr", 0.9, "--json")
    stored = done.json
    assert (done.status, stored["advice"], stored["sensors"]) == (0, "try", ["A", "B", "T"])
    assert stored["predicted"]["tpr"] is stored["bands"]["tpr"] is stored["tree"] is None
    assert "nothing can be said of min_tpr" in done.err
    assert 0.9 <= stored["chance_of_meeting"] < 0.97
    monitor = workflow.choose(healthy_only, max_fpr=0.05)
    assert 0.005 < alarms(monitor, machine(1000, seed=1)) < 0.05
    assert alarms(monitor, machine(0, 50, seed=2)) > 0.95
    said = " ".join(rigwatch("choose", healthy_only, "--sensors", "B").out.split())
    assert "B for 40" in said
    assert "No fault was recorded" in said
    assert "Nine cycles in ten alarm if B shifts by" in said


def test_the_change_that_it_says_it_would_notice_is_noticed_and_half_of_it_is_not(healthy_only):
    monitor, new = workflow.choose(healthy_only, sensors=["A", "B"]), machine(300, seed=3)
    assert [one.signal for one in monitor.noticeable] == ["A_x", "A_y", "B"]
    shift = monitor.noticeable[2].shift
    assert 0.85 < alarms(monitor, new.assign(B=new.B + shift)) < 0.95
    assert alarms(monitor, new.assign(B=new.B + shift / 2)) < 0.4


def test_a_budget_or_an_assurance_that_cannot_be_kept_is_refused(healthy_only):
    with pytest.raises(NoDesignError, match=r"nothing says which sensor to leave out.*--sensors"):
        workflow.choose(healthy_only, budget=20)
    with pytest.raises(NoDesignError, match=r"chance of 90%.*more healthy runs.*--assurance 0\."):
        workflow.choose(healthy_only, max_fpr=0.002, assurance=0.9)
    with pytest.raises(InputError, match="is a distance"):
        workflow.choose(healthy_only, trees=8)


def test_the_threshold_allows_for_units_that_were_not_recorded(tmp_path):
    frame = machine(96, units=2.0)
    by_run = workflow.choose(selected(tmp_path / "a", frame), max_fpr=0.1)
    by_unit = workflow.choose(selected(tmp_path / "b", frame, data='unit = "unit"'), max_fpr=0.1)
    new = pd.concat(machine(12, seed=seed, units=2.0) for seed in range(1, 40))
    assert by_unit.predicted.on_new_units
    assert alarms(by_unit, new) < 0.1 < alarms(by_run, new)


def test_a_vote_is_chosen_and_a_page_written_from_healthy_recordings(tmp_path):
    study = raw_study(tmp_path, runs=24, cycles=6, data='keep = { state = ["ok"] }')
    workflow.select(study, tmp_path / "work")
    monitor = workflow.choose(tmp_path / "work", sensors=["A"], cycles_per_day=100, assurance=0)
    assert 1 < monitor.runtime.votes <= np.ceil(0.75 * monitor.runtime.window)
    assert monitor.alarm_events.delay is None
    (change,) = monitor.noticeable
    assert change.signal == "A"
    assert change.shift > 0 < change.swing
    page = workflow.report(tmp_path / "work").page.read_text(encoding="utf-8")
    assert "No fault was recorded, so none can be promised" in page
    assert change.in_words() in page
    assert "Explorer" not in page.split("<main>")[0].split("<nav>")[1]


def test_one_faulty_run_ranks_the_sensors(tmp_path):
    monitor = workflow.choose(selected(tmp_path, machine(30, 1, fault=(0, 0, 7))), max_fpr=0.05)
    assert (monitor.sensors, monitor.model.noun) == (("B",), "distance")
    assert monitor.advice == "try"
    assert not any("leaves" in note for note in monitor.notes)


def test_three_faulty_runs_give_a_distance_which_catches_faults_that_the_tree_misses(tmp_path):
    work, other_way = selected(tmp_path, machine(30, 3)), machine(0, 20, seed=1, fault=(-6, 0, 0))
    monitor = workflow.choose(work, max_fpr=0.1, min_tpr=0.9)
    assert monitor.distance
    assert any("--trees 1" in note for note in monitor.notes)
    assert "a distance from the healthy" in workflow.report(work).page.read_text(encoding="utf-8")
    assert workflow.choose(work, sensors=["A"], threshold=0.8).distance
    tree = workflow.choose(work, max_fpr=0.1, min_tpr=0.9, trees=1)
    assert workflow.choose(work, sensors=["A"], threshold=0.5).tree
    assert alarms(tree, other_way) < 0.1 < 0.9 < alarms(monitor, other_way)


def test_a_tree_stays_with_enough_faulty_runs_or_when_it_is_asked_for(tmp_path):
    assert workflow.choose(selected(tmp_path / "a", machine(30, 10))).tree
    assert workflow.choose(selected(tmp_path / "b", machine(30, 3), LABEL + '[model]\nkind = "tree"')).tree


@pytest.mark.parametrize("faulty", [0, 30])
@pytest.mark.parametrize(("heat", "sensors"), [(20.0, ("A", "T")), (0.0, ("A",))])
def test_a_condition_joins_the_bom_only_where_compensating_wins(faulty, heat, sensors, tmp_path):
    changes = {"heat": heat, "fault": (5, 5, 0)}
    work = selected(tmp_path, machine(40, faulty, **changes), LABEL + '[model]\ncompensate = ["T"]')
    monitor = workflow.choose(work, sensors=["A"], max_fpr=0.1, min_tpr=0.85)
    assert (monitor.sensors, monitor.cost, bool(monitor.compensation)) == (
        sensors,
        10 + 5 * (heat > 0),
        heat > 0,
    )
    assert alarms(monitor, machine(100, seed=1, **changes)) < 0.15
    assert alarms(monitor, machine(0, 100, seed=2, **changes)) > 0.85


@pytest.mark.parametrize(
    ("name", "message"), [("unit", r"is no sensor.*Add it to \[sensors\]"), ("A", 'no one mean.*"A_x"')]
)
def test_a_condition_must_be_something_that_a_device_reads(name, message, tmp_path):
    with pytest.raises(InputError, match=message):
        selected(tmp_path, machine(10), f'[model]\ncompensate = ["{name}"]')
    if name == "unit":
        with pytest.raises(InputError, match=message):
            workflow.check(tmp_path / "study.toml")


def test_the_flag_sees_what_the_tree_does_not_read_and_leaves_known_faults_alone(tmp_path):
    monitor = workflow.choose(selected(tmp_path, machine(30, 30, fault=(9, 0, 0))))
    flag, known = monitor.unfamiliar, machine(200, 200, seed=1, fault=(9, 0, 0))
    assert (monitor.features, flag.features) == (("A_x",), ("A_x", "A_y"))
    assert alarms(flag, known) < 0.03
    assert alarms(flag, known.assign(A_y=known.A_y + 7)) > 0.99


@pytest.mark.slow
def test_a_forest_is_shown_with_its_price_and_taken_with_no_new_search(tmp_path, rigwatch):
    """The cheap sensor has many weak features, and the dear one a single strong one."""
    rng, fault = np.random.default_rng(0), np.arange(600) % 2 == 0
    values = rng.normal(size=(600, 13)) + fault[:, None] * ([1.2] * 12 + [6])
    frame = pd.DataFrame(values, columns=[*(f"A_{k}" for k in range(12)), "B"])
    frame = frame.assign(T=0, run=np.arange(600), state=np.where(fault, "leak", "ok"))
    work = selected(tmp_path, frame, LABEL + "[requirement]\nmin_tpr = 0.88\nmax_fpr = 0.07")
    searched, tree = (work / "selection.json").read_bytes(), workflow.choose(work)
    offer = tree.assurance.forest
    assert (tree.sensors, tree.model.noun, offer.sensors, offer.cost) == (("B",), "tree", ("A",), 10)
    assert "A forest on A (10) has a chance" in " ".join(rigwatch("choose", work).out.split())
    forest = workflow.choose(work, trees=offer.trees)
    assert (forest.sensors, len(forest.forest), forest.threshold) == (("A",), 32, offer.threshold)
    assert forest.chance_of_meeting == offer.chance_of_meeting >= 0.9
    assert (work / "selection.json").read_bytes() == searched
    assert "32 trees of" in workflow.report(work).page.read_text(encoding="utf-8")
    with pytest.raises(NoDesignError, match=r"A forest on A .*--trees 32"):
        workflow.choose(work, budget=20)
    assert workflow.choose(work, min_tpr=0.99, max_fpr=0.01).assurance.forest is None


def test_gaps_in_one_run_do_not_blind_the_monitor_or_its_flag(tmp_path):
    frame = machine(40)
    frame.loc[:8, "B"] = np.nan
    monitor, faults = workflow.choose(selected(tmp_path, frame)), machine(0, 50, seed=1, fault=(7, 0, 0))
    assert min(alarms(monitor, faults), alarms(monitor.unfamiliar, faults)) > 0.95


def test_a_condition_with_gaps_is_refused_and_one_that_fails_later_is_never_taken_for_health(tmp_path):
    frame, model = machine(40, heat=20), '[model]\ncompensate = ["T"]'
    monitor = workflow.choose(selected(tmp_path, frame, model))
    assert alarms(monitor, frame.assign(T=np.nan)) == alarms(monitor.unfamiliar, frame.assign(T=np.nan)) == 1
    frame.loc[3, "T"] = np.nan
    with pytest.raises(InputError, match=r'"T" is missing in 1 cycle \(first: cycles.csv:5\)'):
        selected(tmp_path, frame, model)


def test_a_monitor_that_one_odd_run_has_blinded_is_not_to_be_bought(tmp_path):
    frame = machine(20)
    frame.loc[frame.run == 7, "B"] += 500
    advice = workflow.choose(selected(tmp_path, frame)).advice_details
    assert advice.decision == "do_not_buy"
    assert "run 7, whose B" in advice.doubt


def test_a_table_for_a_study_without_a_label_is_said_to_count_as_healthy(healthy_only, rigwatch, tmp_path):
    workflow.choose(healthy_only)
    machine(10, 10, seed=1).to_csv(tmp_path / "later.csv", index=False)
    assert (
        "every row counts as healthy"
        in rigwatch("evaluate", healthy_only, "--data", tmp_path / "later.csv").err
    )


def test_a_refusal_names_the_highest_assurance_that_can_be_had(healthy_only):
    with pytest.raises(NoDesignError) as refusal:
        workflow.choose(healthy_only, max_fpr=0.005, assurance=0.999)
    best = float(re.search(r"--assurance ([\d.]+)", str(refusal.value))[1])
    assert workflow.choose(healthy_only, max_fpr=0.005, assurance=best).chance_of_meeting >= best
    with pytest.raises(NoDesignError):
        workflow.choose(healthy_only, max_fpr=0.005, assurance=best + 0.011)


def test_a_threshold_is_for_the_forest_that_was_taken_and_a_forest_that_gains_nothing_is_not_offered(
    tmp_path,
):
    work = selected(tmp_path, machine(12, 12, fault=(9, 9, 0)))
    assert workflow.choose(work, sensors=["A"], trees=4).forest
    assert len(workflow.choose(work, threshold=0.5).forest) == 4
    tree = workflow.choose(work, max_fpr=0.05, min_tpr=0.95)
    assert (tree.model.noun, tree.assurance.assured, tree.assurance.forest) == ("tree", None, None)


def test_each_of_several_faults_says_why_it_has_a_distance(tmp_path):
    frame = machine(30, 3).assign(other=lambda table: np.where(table.run % 2, "worn", "ok"))
    frame.loc[frame.other == "worn", "B"] += 6
    faults = LABEL.replace("label", "faults.leak") + '[faults.wear]\nfield = "other"\nhealthy = ["ok"]\n'
    leak, wear = workflow.choose(selected(tmp_path, frame, faults)).faults.values()
    assert (leak.model.noun, wear.model.noun) == ("distance", "tree")
    assert any("With only 3 faulty runs" in note for note in leak.notes)
