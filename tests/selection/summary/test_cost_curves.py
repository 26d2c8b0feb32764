from dataclasses import replace

import numpy as np
import pytest
from moving_threshold import pick_thresholds

from rigwatch.data.study.plan import ModelPlan
from rigwatch.selection.engine import held_out_scores
from rigwatch.selection.fold_counts import Counts
from rigwatch.selection.sets.preparation import variants
from rigwatch.selection.summary.cost_curves import design_cost_curve, pick_points
from support.problems import noisy_problem

X = (np.arange(20_000) + 0.5) / 20_000


def errors_by_brute_force(train_alarm, train_fault, test_alarm, test_fault):
    """Test misses and false alarms at each x. Alarms have a row per operating point."""
    cost = np.outer(X, 1 - train_alarm[:, train_fault].mean(axis=1))
    cost += np.outer(1 - X, train_alarm[:, ~train_fault].mean(axis=1))
    picked = cost.argmin(axis=1)
    return (~test_alarm[:, test_fault]).sum(axis=1)[picked], test_alarm[:, ~test_fault].sum(axis=1)[picked]


def integrated(fn, fp, fault):
    return np.mean(X * fn / fault.sum() + (1 - X) * fp / (~fault).sum())


@pytest.mark.parametrize("seed", range(8))
def test_closed_form_equals_numerical_integration(seed):
    rng = np.random.default_rng(seed)
    fault = rng.random((2, 80)) < rng.uniform(0.2, 0.8)
    scores = np.round(rng.normal(size=(2, 80)) + fault * rng.uniform(-0.5, 2), seed % 3)
    levels = np.unique(scores[0])
    thresholds = np.r_[-np.inf, (levels[1:] + levels[:-1]) / 2, np.inf][:, None]
    fn, fp = errors_by_brute_force(scores[0] >= thresholds, fault[0], scores[1] >= thresholds, fault[1])
    picks = pick_thresholds(scores[0], fault[0], scores[1], fault[1])
    assert picks.aec() == pytest.approx(integrated(fn, fp, fault[1]), abs=1e-4)


def test_perfect_is_0_chance_is_a_quarter_and_a_reversal_on_test_data_is_1():
    fault = np.arange(10) < 3
    right, flat = fault.astype(float), np.zeros(10)
    assert pick_thresholds(right, fault, right, fault).aec() == 0
    assert pick_thresholds(flat, fault, flat, fault).aec() == 0.25
    assert pick_thresholds(right, fault, 1 - right, fault).aec() == 1


def test_equal_test_curves_cost_more_when_their_points_do_not_match_training():
    train = Counts(np.array([6, 9]), np.array([1, 4]), 10, 10)
    swapped = Counts(train.tp[::-1], train.fp[::-1], 10, 10)
    assert pick_points(train, swapped).aec() > pick_points(train, train).aec()


@pytest.mark.parametrize("curve", ["threshold", "front"])
def test_a_design_is_picked_on_the_other_folds_and_costed_on_each(curve):
    problem = noisy_problem(rows=160, variants=variants(ModelPlan(curve=curve)))
    alarm = [np.zeros(160, bool), np.ones(160, bool)]
    for variant, settings in enumerate(problem.variants):
        scores = held_out_scores(problem, 0b101, variant)
        alarm += [scores >= t for t in (np.unique(scores) if curve == "threshold" else [settings.threshold])]
    alarm, fault = np.array(alarm), problem.fault
    fn, fp = np.sum(
        [
            errors_by_brute_force(alarm[:, ~test], fault[~test], alarm[:, test], fault[test])
            for test in problem.fold == np.arange(4)[:, None]
        ],
        axis=0,
    )
    found = design_cost_curve(problem, 0b101)
    assert found.aec == pytest.approx(integrated(fn, fp, fault), abs=1e-4)
    assert np.trapezoid(found.cost, found.x) == pytest.approx(found.aec, abs=0.01)


def test_a_fault_seen_in_one_fold_only_is_never_detected():
    problem = noisy_problem()
    fault = (problem.fold == 0) & (np.arange(120) < 60)
    values = np.tile(fault[:, None], 12).astype(np.float32)
    assert design_cost_curve(replace(problem, fault=fault, values=values), 1).aec >= 0.5
