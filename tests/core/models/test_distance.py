import numpy as np
import pytest
from pydantic import ValidationError
from scipy.spatial.distance import cdist

from rigwatch.core.models.compensation import compensated, fit_effects
from rigwatch.core.models.detector import Detector, new_detector
from rigwatch.core.models.distance import LEAST_SHRINKAGE, Cloud, Distance
from rigwatch.core.models.model import Model


def correlated(seed, cycles=4000, features=12):
    """Columns of very different sizes, far from zero."""
    rng = np.random.default_rng(seed)
    mixed = rng.normal(size=(cycles, features)) @ rng.normal(size=(features, features))
    return ((mixed + rng.normal(0, 300, features)) * 10.0 ** rng.integers(-12, 12, features)).astype(
        np.float32
    )


def fitted(values):
    return Cloud.of(values).distance(np.arange(values.shape[1]))


@pytest.mark.parametrize("seed", range(4))
def test_whole_numbers_follow_scipys_distance_with_shrinkage(seed):
    values = correlated(seed)
    standard = (values - values.mean(axis=0, dtype=float)) / values.std(axis=0, dtype=float)
    shrunk = (1 - LEAST_SHRINKAGE) * np.corrcoef(standard.T) + LEAST_SHRINKAGE * np.eye(12)
    exact = cdist(standard, np.zeros((1, 12)), "mahalanobis", VI=np.linalg.inv(shrunk))[:, 0]
    score = Distance(**dict(fitted(values))).scores(values)
    assert np.sqrt(12 * score / (1 - score)) == pytest.approx(exact, abs=0.12)


def test_a_broken_correlation_is_far_out_though_each_feature_is_usual():
    rng = np.random.default_rng(0)
    values = (rng.normal(size=(500, 1)) + rng.normal(0, 0.05, (500, 2))).astype(np.float32)
    along, across = fitted(values).scores([[1, 1], [1, -1]])
    assert along < 0.5 < fitted(values).scores(values).max() < across


def test_what_was_never_missing_or_never_moved_is_far_out_when_it_is():
    values = np.random.default_rng(0).normal(size=(200, 3)).astype(np.float32)
    values[:20, 0], values[:, 2] = np.nan, 0
    rows = [[np.nan, 0, 0], [0, np.nan, 0], [0, 0, 1e-6], [np.inf, -3e38, 0]]
    gap, *others = fitted(values).scores(rows)
    assert gap < 0.1
    assert 0.99 < min(others) <= max(others) <= fitted(values).highest_score < 1


def test_fewer_cycles_than_features_still_give_a_distance():
    values = correlated(1, cycles=40, features=60)
    assert (
        Distance(**dict(fitted(values[:5]))).scores(values[5:]).min()
        > fitted(values[:5]).scores(values[:5]).max()
    )


def test_weights_that_could_overflow_on_a_device_are_refused():
    stored = dict(fitted(correlated(0, features=3)))
    with pytest.raises(ValidationError, match="32 bits"):
        Distance(**stored | {"weights": (32767,) * 6})


def test_the_features_that_moved_most_are_named_with_their_direction():
    values = np.random.default_rng(0).normal([0, 50, 0, 0], [1, 10, 1, 1], (2000, 4)).astype(np.float32)
    detector = new_detector(Model(distance=fitted(values)), "abcd", 0.75)
    (moves,) = Detector.model_validate_json(detector.to_json()).moved([[0, 10, 6, 1]])
    assert [(one.feature, round(one.deviations)) for one in moves] == [("c", 6), ("b", -4), ("d", 1)]


def test_a_line_and_regimes_are_told_apart_and_taken_off_together():
    rng = np.random.default_rng(0)
    heat, gear = rng.uniform(20, 60, 900), rng.choice([1, 2, 5], 900) + rng.normal(0, 0.01, 900)
    reading = (
        100 + 0.7 * heat + np.choose(np.searchsorted([1.5, 3], gear), [0, 30, 4]) + rng.normal(0, 0.1, 900)
    )
    values = np.column_stack([heat, gear, reading]).astype(np.float32)
    line, regimes = effects = fit_effects(values, [0, 1], [2])
    assert (line.edges, line.sizes[0][0]) == ((), pytest.approx(0.7, abs=0.01))
    assert regimes.edges == pytest.approx([1.5, 3.5], abs=0.02)
    left = compensated(values, effects)
    assert (left[:, 2].mean(), left[:, 2].std()) == pytest.approx((reading.mean(), 0.1), abs=0.01)
    assert np.array_equal(left[:, :2], values[:, :2])
    assert np.isnan(compensated([[np.nan, 1, 5], [30, np.nan, 5]], effects)[:, 2]).all()
