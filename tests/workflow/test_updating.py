"""From one monitor to the next: the split, baselines, old against new, and the way back."""

import shutil

import numpy as np
import pytest

from rigwatch import workflow
from rigwatch.core import InputError, StaleError
from rigwatch.workflow.workspace import Workspace
from support.studies import table_study

LIMITS = "[requirement]\nmin_tpr = 0.7\nmax_fpr = 0.2\nassurance = 0"


def designed(folder, **options):
    study = table_study(folder, extra=LIMITS, **options)
    workflow.select(study, folder / "work", jobs=1)
    return study, folder / "work", workflow.choose(folder / "work")


def add_runs(study, first=True, **options):
    """Sixteen new runs, before the old ones if `first`, which moves those to other lines."""
    new = table_study(study.parent / "more", runs=16, seed=5, **options).with_name("cycles.csv")
    (header, *old), added = (
        study.with_name("cycles.csv").read_text().splitlines(),
        new.read_text().splitlines(),
    )
    added = [f"n{line}" for line in added[1:]]
    study.with_name("cycles.csv").write_text(
        "\n".join([header, *(added + old if first else old + added), ""])
    )


def sides(work):
    snapshot = Workspace.open(work).detectors()[0].snapshot()
    return dict(zip(snapshot.cycles.run.tolist(), (snapshot.fold == -1).tolist(), strict=True))


@pytest.mark.parametrize("first", [True, False])
def test_earlier_runs_keep_their_side(tmp_path, first):
    study, work, _ = designed(tmp_path)
    before = sides(work)
    add_runs(study, first)
    workflow.select(study, work, jobs=1)
    after = sides(work)
    assert before.items() <= after.items()
    assert sum(after.values()) - sum(before.values()) == 4
    workflow.select(study, tmp_path / "fresh", jobs=1)
    assert not before.items() <= sides(tmp_path / "fresh").items()


def test_another_seed_splits_afresh(tmp_path):
    study, work, _ = designed(tmp_path)
    before = sides(work)
    study.write_text(study.read_text() + "[validation]\nseed = 3\n")
    for folder in (work, tmp_path / "fresh"):
        workflow.select(study, folder, jobs=1)
    assert sides(work) == sides(tmp_path / "fresh") != before


def test_a_baseline_applies_to_its_cases_after_more_were_recorded(tmp_path):
    study, work, _ = designed(tmp_path)
    workflow.hil(work, board="host", full=False)
    baseline = workflow.baseline(work)
    add_runs(study)
    workflow.select(study, work, jobs=1)
    new = workflow.choose(work, sensors=["A"], min_tpr=0.1)
    workflow.build(work, board="host")
    compared = workflow.hil(work, board="host", full=False, baseline=baseline.file).baseline
    assert compared.new_cases == 32
    assert 0 < compared.changed <= new.replaces.changed
    assert compared.tpr.after < compared.tpr.before


def test_old_against_new_is_measured_on_runs_that_neither_learned_from(tmp_path, rigwatch):
    study, work, old = designed(tmp_path)
    add_runs(study)
    workflow.select(study, work, jobs=1)
    shown = rigwatch("choose", work, "--sensors", "A", "--min-tpr", 0.1).out
    opened = Workspace.open(work)
    new, held = opened.monitor(), opened.snapshot().held_out
    before, after = (one.alarms(held.columns(one.features)) for one in (old, new))
    assert (new.replaces.id, new.replaces.runs, new.replaces.changed) == (old.id, 16, (before != after).sum())
    assert new.replaces.tpr.before == before[held.fault].mean()
    assert "worse than the old in TPR" in shown
    assert f"--restore {old.id}" in shown


def test_after_a_fresh_split_what_the_old_one_learned_is_left_out(tmp_path):
    study, work, _ = designed(tmp_path)
    workflow.evaluate(work)
    before = sides(work)
    study.write_text(study.read_text() + "[validation]\nseed = 3\n")
    workflow.select(study, work, jobs=1)
    both = sum(before[run] and held for run, held in sides(work).items())
    assert 0 < workflow.choose(work).replaces.runs == both < 12


def test_trying_designs_does_not_look_at_unused_held_out_runs(tmp_path):
    _, work, old = designed(tmp_path)
    for sensors in ("A", "B", "C"):
        replaces = workflow.choose(work, sensors=[sensors, "A"], min_tpr=0.1).replaces
        assert (replaces.runs, replaces.tpr) == (0, None)
    assert not workflow.evaluate(work).holdout_reused
    assert workflow.choose(work, restore=[old.id]).id == old.id


def test_the_old_one_is_the_one_in_the_image(tmp_path):
    _, work, old = designed(tmp_path)
    workflow.build(work, board="host")
    assert workflow.choose(work, sensors=["A"], min_tpr=0.1).replaces.id == old.id
    assert workflow.choose(work, sensors=["A", "C"]).replaces.id == old.id
    assert workflow.evaluate(work).holdout_reused


@pytest.mark.slow
@pytest.mark.parametrize("several", [False, True])
def test_an_earlier_monitor_comes_back_whole_although_the_study_has_moved_on(tmp_path, several):
    study, work, old = designed(tmp_path / "here", several=several)
    tested, ids = workflow.evaluate(work), [one.id for one in Workspace.open(work).monitors()]
    add_runs(study, several=several)
    workflow.select(study, work, jobs=1)
    new, later = workflow.choose(work), sides(work)
    new_ids = [one.id for one in Workspace.open(work).monitors()]
    moved = shutil.move(tmp_path / "here", tmp_path / "there")
    study, work = moved / "study.toml", moved / "work"
    assert workflow.choose(work, restore=[one[:6] for one in ids]) == old
    assert workflow.evaluate(work) == tested
    assert workflow.build(work, board="host").ids == tuple(ids)
    with pytest.raises(StaleError, match="select"):
        workflow.choose(work)
    assert workflow.choose(work, restore=new_ids) == new
    workflow.choose(work, restore=ids)
    workflow.select(study, work, jobs=1)
    assert sides(work) == later
    add_runs(study, several=several)
    with pytest.raises(StaleError):
        workflow.evaluate(work)


def test_a_restore_that_cannot_be_made_changes_nothing(tmp_path):
    study, work, old = designed(tmp_path)
    add_runs(study)
    workflow.select(study, work, jobs=1)
    new = workflow.choose(work)
    with pytest.raises(InputError, match=f"no one monitor.*{old.id}"):
        workflow.choose(work, restore=["feedbeef"])
    with pytest.raises(InputError, match="chooses nothing anew"):
        workflow.choose(work, restore=[old.id], budget=5)
    shutil.rmtree(work / "monitors" / "selections")
    with pytest.raises(InputError, match="missing or damaged"):
        workflow.choose(work, restore=[old.id])
    assert Workspace.open(work).monitor() == new


def test_a_change_of_runtime_takes_only_a_new_choice(tmp_path):
    study, work, old = designed(tmp_path)
    plain = study.read_text()
    study.write_text(plain + '[runtime]\nvotes = 2\nwindow = 3\nlatch = false\n[device]\nboard = "host"\n')
    with pytest.raises(StaleError, match=r"runtime.*choose"):
        workflow.build(work)
    new = workflow.choose(work)
    assert (new.id, new.runtime.window, new.runtime.latch) == (old.id, 3, False)
    assert workflow.build(work).config_ids == (new.config_id,) != (old.config_id,)
    study.write_text(plain)
    with pytest.raises(StaleError, match="runtime"):
        workflow.evaluate(work)
    assert workflow.choose(work).config_id == old.config_id


def test_several_faults_are_answered_at_once(tmp_path, rigwatch):
    study, work, design = designed(tmp_path, several=True)
    table = workflow.features(study).to_frame()
    answers = workflow.predict(work, table).to_frame()
    for fault in design.faults:
        alone = workflow.predict(work / "faults" / fault, table)
        assert answers[f"{fault}_alarm"].tolist() == list(alone.alarm)
        assert answers.faults.str.contains(fault).tolist() == list(alone.alarm)
    header = rigwatch("predict", work, tmp_path / "cycles.csv").out.partition("\n")[0]
    assert header == "leak_score,leak_alarm,wear_score,wear_alarm,faults,unfamiliar"
    states = workflow.evaluate(work).taken_for
    assert [one.faults for one in states] == [(), ("leak",), ("wear",), ("leak", "wear")]
    only_wear = answers[(table.rigwatch_fold_leak == -1) & (table.state == "ok") & (table.wear == 1)]
    assert states[2].cycles == len(only_wear)
    assert states[2].alarmed == {"leak": only_wear.leak_alarm.mean(), "wear": only_wear.wear_alarm.mean()}
    assert states[2].silent == np.mean(only_wear.faults == "")
    assert "Taken for leak" in rigwatch("evaluate", work).out


@pytest.mark.parametrize("several", [False, True])
def test_a_monitor_prints_as_its_advice(tmp_path, several):
    design = designed(tmp_path, several=several)[2]
    assert repr(design) == str(design)
    assert str(design).startswith(f"{design.advice_details.headline}: {design.sensors[0]}")
    assert len(str(design)) < 900
