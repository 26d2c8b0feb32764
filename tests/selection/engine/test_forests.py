"""Forests and compact trees, for many sets at once, against the plain version."""

from dataclasses import replace
from functools import cache, partial

import numpy as np
import pytest

from rigwatch.core.models.settings import PRESETS, TreeSettings
from rigwatch.core.models.votes import MOST_TREES, VoteGrid
from rigwatch.selection.engine import curves, evaluate_sets, evaluator, fit, grow, held_out_scores, state
from rigwatch.selection.engine.forest import tree_samples
from rigwatch.selection.rocchc.hull import roc_points
from rigwatch.selection.searches import pools
from rigwatch.selection.searches.exhaustive import exhaustive
from support import reference_tree
from support.problems import all_sets, awkward_problem, noisy_problem, plain_frontier, rows_of


def as_forests(problem, trees=(3, 2)):
    pairs = zip(problem.variants, trees, strict=False)
    return replace(problem, variants=tuple(one.model_copy(update={"trees": size}) for one, size in pairs))


def grown_alone(problem, mask):
    scores = np.empty(len(problem.fault), np.float32)
    for test in (problem.fold == fold for fold in np.unique(problem.fold)):
        scores[test] = fit(problem, mask, 0, ~test).scores(problem.values[test])
    return scores


@pytest.mark.parametrize("seed", range(15))
def test_equals_the_reference_grown_for_each_set_alone(seed):
    problem = as_forests(awkward_problem(seed, most_rows=50))
    masks, plain = all_sets(problem), cache(partial(reference_tree.held_out_scores, problem))
    assert all(np.array_equal(held_out_scores(problem, mask), plain(mask, 0)) for mask in masks.tolist())
    assert rows_of(evaluate_sets(problem, masks)) == plain_frontier(problem, masks, plain)


@pytest.mark.parametrize("seed", range(10))
def test_the_forest_that_ships_is_grown_like_those_that_were_validated(seed, monkeypatch):
    problem = as_forests(awkward_problem(seed, most_rows=700, most_sensors=9))
    problem = replace(problem, run=problem.run // 12 * 4 + problem.fold)
    masks = np.random.default_rng(seed).integers(1, problem.catalog.everything + 1, 6).tolist()
    expected = [roc_points(grown_alone(problem, mask), problem.fault) for mask in masks]
    monkeypatch.setattr(state, "PACKING_FROM", 0)
    monkeypatch.setattr(state, "PACKED_SHARE", 3)
    for curve, alone in zip(curves(problem, masks), expected, strict=True):
        assert all(map(np.array_equal, curve, alone))


def test_threads_and_blocks_change_nothing(monkeypatch):
    problem = noisy_problem(rows=200, sensors=5, variants=(TreeSettings(trees=5),))
    expected = plain_frontier(problem, all_sets(problem), partial(held_out_scores, problem))
    monkeypatch.setattr(pools, "WORTH_THREADS", 0)
    monkeypatch.setattr(evaluator, "MOST_SETS", 8)
    assert rows_of(exhaustive(problem, jobs=3).frontier) == expected


@pytest.mark.parametrize("trees", [2, 3, 33, MOST_TREES])
def test_the_order_of_the_trees_does_not_change_a_bit(trees):
    problem = noisy_problem(variants=(TreeSettings(trees=trees, laplace=False),))
    model = fit(problem, problem.catalog.everything, 0)
    assert all(VoteGrid.of(trees).holds(score) for tree in model.trees for score in tree.score)
    each = np.array([tree.scores(problem.values) for tree in model.trees])
    assert np.array_equal(sum(each[::-1]), each.sum(axis=0, dtype=np.float64))
    assert model.score_range()[1] <= 1


def test_a_tree_gets_whole_runs_of_both_classes_and_part_of_every_sensor():
    problem = noisy_problem(rows=500, sensors=3, width=5)
    problem = replace(problem, run=np.arange(500) // 5, fault=np.arange(500) >= 50)
    samples = tree_samples(problem, 8)
    for rows, columns in samples:
        by_run = rows.reshape(100, 5)
        assert (by_run == by_run[:, :1]).all()
        assert (by_run[:10, 0].sum(), by_run[10:, 0].sum()) == (8, 24)
        assert columns.reshape(3, 5).sum(axis=1).tolist() == [3, 3, 3]
    assert len({rows.tobytes() for rows, _ in samples}) == 8
    assert np.any([columns for _, columns in samples], axis=0).all()


def test_a_forest_beats_a_tree_where_every_feature_says_a_little():
    problem = noisy_problem(rows=600, sensors=2, width=6, variants=(TreeSettings(), TreeSettings(trees=32)))
    tree, forest = (
        max(tp / problem.fault.sum() - fp / (~problem.fault).sum())
        for _, tp, fp in (curves(problem, [3], variant)[0] for variant in (0, 1))
    )
    assert forest > tree + 0.1


def test_a_compact_tree_stays_small_on_noisy_labels_and_does_as_well_as_the_best_depth():
    rng = np.random.default_rng(0)
    truth = rng.random(40_000) < 0.5
    values = (rng.normal(size=(40_000, 6)) + truth[:, None] * [2, 1.5, 1.5, 1, 0, 0]).astype(np.float32)
    fault = truth ^ (rng.random(40_000) < 0.2)

    def merit(settings):
        tree = grow(values[:20_000], fault[:20_000], settings)
        alarm, test = tree.scores(values[20_000:]) >= 0.5, fault[20_000:]
        return alarm[test].mean() - alarm[~test].mean(), len(tree.feature)

    compact, nodes = merit(PRESETS["compact"])
    assert nodes <= 63
    assert compact >= max(merit(TreeSettings(max_depth=depth))[0] for depth in range(1, 9)) - 0.03


def test_a_compact_tree_keeps_a_rare_but_clear_fault():
    values = np.arange(20_000, dtype=np.float32)[:, None]
    fault = (values[:, 0] >= 15_000) | (values[:, 0] < 20)
    assert np.array_equal(grow(values, fault, PRESETS["compact"]).scores(values) > 0.5, fault)


@pytest.mark.parametrize("seed", range(4))
def test_compact_trees_of_many_sets_equal_the_reference(seed):
    problem = noisy_problem(rows=200, sensors=3, width=1, folds=2, seed=seed, variants=(PRESETS["compact"],))
    masks, plain = all_sets(problem), partial(reference_tree.held_out_scores, problem)
    assert rows_of(evaluate_sets(problem, masks)) == plain_frontier(problem, masks, plain)
