import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.metrics import normalized_mutual_info_score

from rigwatch.selection import CfsSelector
from rigwatch.selection.prototypes.cfs import best_first, cut_points, symmetrical_uncertainty


def test_symmetrical_uncertainty_is_normalised_mutual_information():
    rng = np.random.default_rng(0)
    first = rng.integers(4, size=200)
    second = (first + rng.integers(2, size=200)) % 3
    assert symmetrical_uncertainty(first, second) == pytest.approx(
        normalized_mutual_info_score(first, second)
    )
    assert symmetrical_uncertainty(first * 0, first * 0) == 0


def test_cuts_fall_where_the_class_changes_and_noise_gets_none():
    column = np.arange(300.0)
    assert cut_points(column, ((column >= 100) & (column < 200)).astype(int)).tolist() == [99, 199]
    assert len(cut_points(column, np.random.default_rng(0).integers(2, size=300))) == 0


def test_iris_keeps_the_petal_measures():
    assert CfsSelector().fit(*load_iris(return_X_y=True)).get_support().tolist() == [False, False, True, True]


def test_a_copy_and_noise_are_dropped_and_independent_evidence_is_kept():
    rng = np.random.default_rng(0)
    fault = rng.random(2000) < 0.5
    one, other, noise = rng.normal(size=(3, 2000)) + np.outer([2, 2, 0], fault)
    kept = CfsSelector().fit(np.column_stack([one, one * 3, other, noise]), fault).get_support()
    assert kept.tolist() == [True, False, True, False]


def test_everything_is_kept_when_no_feature_speaks_alone():
    values = np.tile([[0, 0], [0, 1], [1, 0], [1, 1]], (20, 1))
    selector = CfsSelector().fit(values, values[:, 0] ^ values[:, 1])
    assert (selector.merit_, selector.get_support().tolist()) == (0, [True, True])


@pytest.mark.parametrize(("size", "found"), [(6, True), (7, False)])
def test_best_first_crosses_four_expansions_without_a_gain_but_not_five(size, found):
    def merit(subset):
        if subset != tuple(range(len(subset))):
            return 0.0
        return {1: 1.0, size: 2.0}.get(len(subset), 0.5)

    assert best_first(merit, 8)[0] == (tuple(range(size)) if found else (0,))
