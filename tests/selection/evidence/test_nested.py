from dataclasses import replace

import numpy as np

from rigwatch.core.requirement import Requirement
from rigwatch.selection.choice.design import settle
from rigwatch.selection.evidence import nested
from rigwatch.selection.searches.exhaustive import exhaustive
from support.problems import noisy_problem


def validated(problem, cache=None):
    design = settle(problem, exhaustive(problem).frontier, Requirement())
    return design, nested.validate(problem, problem.values, Requirement(), design, 0, cache)


def lead(alarm, fault):
    return alarm[..., fault].mean() - alarm[..., ~fault].mean()


def test_the_winner_among_useless_sensors_loses_its_lead_on_runs_that_had_no_say():
    picked, unseen = [], []
    for seed in range(4):
        problem = noisy_problem(sensors=7, width=1, seed=seed)
        problem = replace(problem, fault=np.random.default_rng(seed).permutation(problem.fault))
        design, result = validated(problem)
        picked.append(design.cross_validated.tpr - design.cross_validated.fpr)
        unseen.append(lead(result.unseen_alarms(), problem.fault))
    assert np.mean(picked) > 0.15
    assert abs(np.mean(unseen)) < 0.08


def test_every_run_is_tested_whole_and_once():
    problem = noisy_problem(sensors=3)
    problem = replace(problem, run=np.unique(problem.run // 8 * 2 + problem.fault, return_inverse=True)[1])
    tested = np.array([trial.tested for trial in validated(problem)[1].trials])
    assert (tested.sum(axis=0) == 1).all()
    assert not any(set(problem.run[rows]) & set(problem.run[~rows]) for rows in tested)


def test_choosing_again_reuses_the_searches_and_a_damaged_cache_is_redone(tmp_path):
    problem = noisy_problem(sensors=3)
    first = validated(problem, tmp_path)[1].unseen_alarms()
    damaged, *others = sorted(tmp_path.glob("nested/*"))
    damaged.write_bytes(b"cut")
    written = [path.stat().st_ino for path in others]
    assert np.array_equal(validated(problem, tmp_path)[1].unseen_alarms(), first)
    assert [path.stat().st_ino for path in others] == written
    assert damaged.stat().st_size > 3


def test_only_a_large_search_is_shortlisted(monkeypatch, tmp_path):
    monkeypatch.setattr(nested, "WORK", 0)
    monkeypatch.setattr(nested, "SHORTLIST", 24)
    for sensors, searched in ((4, "all"), (6, "24")):
        validated(noisy_problem(sensors=sensors), tmp_path / searched)
        assert {path.stem.split("-")[1] for path in tmp_path.glob(f"{searched}/nested/*")} == {searched}
