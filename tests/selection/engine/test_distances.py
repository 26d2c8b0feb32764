from dataclasses import replace

import numpy as np
import pytest

from rigwatch.core.models.settings import TreeSettings
from rigwatch.selection.engine import curves, evaluate_sets, fit, held_out_scores
from rigwatch.selection.rocchc.hull import roc_points
from rigwatch.selection.searches import run_search
from support.problems import all_sets, noisy_problem

MODELS = {"tree": TreeSettings(), "forest": TreeSettings(trees=3), "distance": TreeSettings(kind="distance")}


def under_a_condition(settings):
    """Column 0 moves all others."""
    variants = (settings, settings.model_copy(update={"compensate": True}))
    problem = noisy_problem(rows=160, sensors=3, variants=variants, conditions=(0,))
    problem.values[:, 2:] += 3 * problem.values[:, :1]
    return problem


@pytest.mark.parametrize("model", MODELS)
def test_a_search_scores_each_fold_as_the_model_that_was_fitted_without_it(model):
    problem = under_a_condition(MODELS[model])
    for variant in (0, 1):
        for mask, curve in zip(range(1, 8), curves(problem, range(1, 8), variant), strict=True):
            slow = np.empty(160, np.float32)
            for fold in range(4):
                own = fit(problem, mask, variant, problem.fold != fold)
                assert bool(own.compensation) == (variant == 1 and mask in (3, 5, 7))
                slow[problem.fold == fold] = own.scores(problem.values[problem.fold == fold])
            assert np.array_equal(held_out_scores(problem, mask, variant), slow)
            assert all(map(np.array_equal, curve, roc_points(slow, problem.fault)))


def test_neither_a_distance_nor_its_compensation_learns_from_faults_or_from_cycles_left_out():
    problem = under_a_condition(MODELS["distance"])
    kept = problem.fold > 0
    spoilt = replace(
        problem, values=np.where((problem.fault | ~kept)[:, None], np.float32(99), problem.values)
    )
    assert fit(spoilt, 7, 1, kept) == fit(problem, 7, 1, kept) != fit(problem, 7, 1)


def test_threads_find_the_same_frontier_and_only_sets_with_the_condition_compensate(monkeypatch):
    monkeypatch.setattr("rigwatch.selection.searches.pools.WORTH_THREADS", 0)
    problem = under_a_condition(MODELS["distance"])
    found, plain = (
        run_search("exhaustive", problem, jobs=2).frontier,
        evaluate_sets(problem, all_sets(problem)),
    )
    assert all(
        np.array_equal(getattr(found, name), getattr(plain, name)) for name in ("mask", "variant", "tp")
    )
    assert set() < set(found.mask[found.variant == 1].tolist()) <= {3, 5, 7}
