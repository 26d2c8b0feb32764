from dataclasses import replace

import numpy as np
import pytest

from rigwatch.core.requirement import Requirement
from rigwatch.selection.choice.design import settle
from rigwatch.selection.prediction import nested
from rigwatch.selection.prediction.correlation import implied_correlation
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


def test_every_run_is_tested_whole_and_once_a_repeat():
    problem = noisy_problem(sensors=3)
    problem = replace(problem, run=np.unique(problem.run // 8 * 2 + problem.fault, return_inverse=True)[1])
    tested = np.array([trial.tested for trial in validated(problem)[1].trials])
    assert (tested.sum(axis=0) == nested.REPEATS).all()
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


def test_a_large_search_is_shortlisted_and_says_so(monkeypatch):
    monkeypatch.setattr(nested, "WORK", 0)
    monkeypatch.setattr(nested, "SHORTLIST", 24)
    assert validated(noisy_problem(sensors=4))[1].shortlist is None
    assert validated(noisy_problem(sensors=6))[1].shortlist == 24


@pytest.mark.parametrize(("latent", "rate"), [(0.0, 0.1), (0.4, 0.05), (0.8, 0.3)])
def test_the_correlation_of_alarms_follows_from_that_of_normal_values(latent, rate):
    pairs = np.random.default_rng(0).multivariate_normal([0, 0], [[1, latent], [latent, 1]], 200_000)
    alarms = pairs > np.quantile(pairs, 1 - rate)
    assert implied_correlation(latent, rate) == pytest.approx(np.corrcoef(alarms.T)[0, 1], abs=0.015)
