from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from rigwatch.core.errors import InputError
from rigwatch.data.study.plan import ModelPlan
from rigwatch.selection import confidence
from rigwatch.selection.confidence import LEVELS, select_with_confidence
from rigwatch.selection.engine import evaluate_sets
from rigwatch.selection.fold_counts import count_by_fold
from rigwatch.selection.roc_bands import (
    Boxes,
    Mean,
    RocBands,
    bootstrap_shift,
    design_bands,
    distance,
    roc_bands,
    roc_curve,
    shifted,
    threshold_average,
)
from rigwatch.selection.rocchc.hull import rocchc
from rigwatch.selection.sets.preparation import variants
from rigwatch.selection.sets.problem import SetLimits
from support.problems import all_sets, catalog_of, noisy_problem

FAULT = np.arange(400) >= 240
FOLD = np.arange(400) % 5


def binormal(rng, run_spread=0.0):
    """Scores of unit variance, with runs of ten cycles."""
    offset = np.repeat(rng.normal(scale=run_spread, size=40), 10)
    return (1.5 * FAULT + offset + rng.normal(scale=np.sqrt(1 - run_spread**2), size=400)).astype(np.float32)


def test_threshold_averaging_is_students_interval_over_equal_folds():
    scores = binormal(np.random.default_rng(0))
    boxes = threshold_average(count_by_fold(scores, FAULT, FOLD, np.array([0.7])))
    for mean, rows in ((boxes.tpr, FAULT), (boxes.fpr, ~FAULT)):
        rates = [(scores[rows & (fold == FOLD)] >= 0.7).mean() for fold in range(5)]
        expected = stats.t.interval(0.9, 4, np.mean(rates), stats.sem(rates))
        np.testing.assert_allclose(np.ravel(mean.limits(0.9)), expected)


def test_faults_in_a_single_fold_exclude_no_tpr():
    fold = np.where(FAULT, 0, 1 + FOLD)
    bands = roc_bands(binormal(np.random.default_rng(0)), FAULT, fold, np.arange(400), 0.95)
    assert {(box.tpr[0], box.tpr[2]) for box in bands.boxes} == {(0, 1)}


def test_distance_is_the_shift_between_two_curves():
    diagonal = np.array([0.0, 1.0]), np.array([0.0, 1.0])
    bent = np.array([0, 0.5 - 0.3 / 10, 1]), np.array([0, 0.5 + 0.3 / 5, 1])
    assert distance(diagonal, bent, 100, 25) == pytest.approx(0.3)
    assert np.interp(bent[0][1], *shifted(diagonal, 0.3, 100, 25)) == pytest.approx(bent[1][1])


@pytest.mark.slow
@pytest.mark.parametrize("run_spread", [0, 0.6])
def test_fixed_width_bands_hold_the_true_curve(run_spread):
    rng = np.random.default_rng(0)
    cuts = np.linspace(8, -8, 400)
    true = stats.norm.sf(cuts), stats.norm.sf(cuts - 1.5)
    held = []
    for _ in range(100):
        scores = binormal(rng, run_spread)
        curve = roc_curve(scores, FAULT)
        shift = bootstrap_shift(scores, FAULT, np.arange(400) // 10, 0.9)
        held.append(distance(curve, true, 240, 160) <= shift)
    assert 0.82 <= np.mean(held) <= 0.98


def test_stored_bands_surround_the_curve_and_widen_with_the_level():
    narrow, wide = (design_bands(noisy_problem(), 0b11, 0, level) for level in (0.5, 0.99))
    assert RocBands.model_validate_json(wide.to_json()) == wide
    for name in ("swept", "fixed_width"):
        inner, outer = getattr(narrow, name), getattr(wide, name)
        assert (np.diff([outer.low, inner.low, wide.tpr, inner.high, outer.high], axis=0) >= -0.02).all(), (
            name
        )
        assert np.subtract(outer.high, outer.low).mean() > np.subtract(inner.high, inner.low).mean()


def test_a_set_stays_unless_its_band_is_clearly_dominated():
    def box(fpr, tpr):
        return Boxes(*(Mean(np.array([rate]), np.array([0.02]), 1000) for rate in (fpr, tpr)))

    cheap, best, overlapping, dominated = box(0.3, 0.6), box(0.1, 0.9), box(0.13, 0.87), box(0.25, 0.75)
    boxes, costs = [cheap, best, overlapping, dominated], np.array([1, 2, 2, 2])
    assert confidence.not_dominated(boxes, costs, 0.95).tolist() == [True, True, True, False]
    assert confidence.not_dominated(boxes, costs, 0.1).tolist() == [True, True, False, False]


@pytest.mark.parametrize("curve", ["threshold", "front"])
@pytest.mark.parametrize("seed", range(3))
def test_level_0_is_rocchc_and_higher_levels_only_add(seed, curve):
    problem = noisy_problem(seed=seed, variants=variants(ModelPlan(curve=curve)))
    frontier = evaluate_sets(problem, all_sets(problem))
    result = select_with_confidence(problem, frontier)
    pareto = {problem.catalog.names(one.mask) for one in rocchc(frontier)}
    assert {kept.sensors for kept in result.at(0)} == pareto
    assert [row.selected for row in result.levels] == [len(result.at(level)) for level in LEVELS]
    assert result.levels[-1].share == len(result.sets) / 63 > result.levels[0].share
    assert (result.banded, result.shortlist) == (63, None)


def test_nothing_dearer_stays_beside_a_perfect_sensor():
    problem = noisy_problem(sensors=3, width=1)
    problem.values[:, 0] = problem.fault
    problem = replace(problem, catalog=catalog_of([1, 1, 1], [1, 2, 3]))
    result = select_with_confidence(problem, evaluate_sets(problem, all_sets(problem)))
    assert [kept.sensors for kept in result.sets] == [("S0",)]


def test_too_many_sets_are_shortlisted_within_the_limits_and_it_says_so(monkeypatch):
    monkeypatch.setattr(confidence, "MOST_BANDED", 50)
    problem = noisy_problem(sensors=9, limits=SetLimits(forbidden=1))
    masks = all_sets(problem)
    frontier = evaluate_sets(problem, masks[problem.limits.allow(masks)])
    result = select_with_confidence(problem, frontier, [0, 0.95])
    assert result.banded == 50
    assert "shortlist of 50 sets" in result.shortlist
    assert len(result.at(0)) == len(rocchc(frontier))
    assert not any("S0" in kept.sensors for kept in result.sets)


@pytest.mark.parametrize("level", [95, 1, -0.1, float("nan")])
def test_a_bad_level_is_bad_input(level):
    problem = noisy_problem()
    with pytest.raises(InputError, match=r"0\.95"):
        select_with_confidence(problem, evaluate_sets(problem, [1]), [level])
