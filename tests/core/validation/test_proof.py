import numpy as np
import pytest
from scipy import stats

from rigwatch.core.validation.proof import expected_to_prove, flawless_needed, lower_bound, upper_bound


@pytest.mark.parametrize(("bad", "runs"), [(0, 1), (1, 2), (0, 59), (3, 60), (100, 5000), (10, 10)])
def test_runs_that_are_right_or_wrong_throughout_give_clopper_pearson(bad, runs):
    errors, sizes = 7 * (np.arange(runs) < bad), np.full(runs, 7)
    exact = stats.binomtest(bad, runs).proportion_ci(0.9)
    assert upper_bound(errors, sizes, 0.95) == pytest.approx(exact.high, abs=1e-5)
    assert lower_bound(errors, sizes, 0.95) == pytest.approx(exact.low, abs=1e-5)


@pytest.mark.parametrize("runs", [3, 40])
def test_the_bound_is_the_quantile_that_drawing_the_weights_gives(runs):
    rng = np.random.default_rng(runs)
    sizes = rng.integers(2, 30, runs)
    errors = rng.binomial(sizes, rng.beta(0.5, 4, runs))
    weights = rng.exponential(size=(40_000, runs + 1))
    drawn = weights @ np.append(errors, sizes.max()) / (weights @ np.append(sizes, sizes.max()))
    assert upper_bound(errors, sizes, 0.9) == pytest.approx(np.quantile(drawn, 0.9), rel=0.02)


def test_longer_clean_runs_prove_no_more():
    assert upper_bound([0] * 5, [6000] * 5, 0.95) == pytest.approx(upper_bound([0] * 5, [1] * 5, 0.95))


def test_what_is_said_to_be_needed_is_just_enough():
    assert (flawless_needed(0.05, 0.95), flawless_needed(0, 0.95)) == (59, None)
    assert upper_bound([0] * 59, [9] * 59, 0.95) <= 0.05 < upper_bound([0] * 58, [9] * 58, 0.95)


@pytest.mark.parametrize(("spread", "errors"), [(1.0, [20] * 3 + [0] * 57), (0.0, [1] * 60)])
def test_a_planned_test_gets_the_bound_of_one_that_turns_out_as_planned(spread, errors):
    bound = upper_bound(errors, [20] * 60, 0.95)
    assert [expected_to_prove(bound + by, 0.05, 60, spread, 0.95) for by in (-1e-4, 1e-4)] == [False, True]
