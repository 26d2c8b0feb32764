import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from rigwatch.core.validation.bands import BandModel, Grouping, RateModel, RateModels, alarm_counts
from support.monitors import bands_around


def test_independent_cycles_get_the_beta_binomial_quantiles():
    band = RateModel(centre=0.9, weight=300).band(Grouping.even(200, 1), 0.0125)
    reference = stats.betabinom(200, 270, 30)
    assert (band.low, band.high) == (reference.ppf(0.0125) / 200, reference.isf(0.0125) / 200)


def test_without_extra_spread_counts_are_binomial():
    assert alarm_counts(50, 0.2, 1 / 50) == pytest.approx(stats.binom.pmf(range(51), 50, 0.2), abs=1e-9)


@pytest.mark.parametrize("cycles", [2, 50, 20_000])
@pytest.mark.parametrize("rate", [1e-6, 0.2, 0.99])
@pytest.mark.parametrize("correlation", [1e-12, 2e-8, 1e-5, 0.05, 0.999])
def test_counts_have_the_rate_and_the_spread_that_were_asked(cycles, rate, correlation):
    spread = (1 + correlation * (cycles - 1)) / cycles
    chances, shares = alarm_counts(cycles, rate, spread), np.arange(cycles + 1) / cycles
    moments = chances.sum(), chances @ shares, chances @ (shares - rate) ** 2
    assert moments == pytest.approx((1, rate, spread * rate * (1 - rate)), rel=1e-5)


def test_effective_cycles_run_from_all_cycles_to_one_per_unit():
    test = Grouping.of(np.arange(120) // 10, np.arange(120) // 40)
    assert [test.effective_cycles(*c) for c in ((0, 0), (1, 0), (1, 1))] == pytest.approx([120, 12, 3])
    assert test.effective_cycles(0.2) == pytest.approx(120 / (1 + 9 * 0.2))


def test_differences_between_units_cancel_only_in_the_usual_mix():
    run, usual = np.arange(120) // 10, dict.fromkeys("012", 1 / 3)
    assert Grouping.of(run, run % 3).effective_cycles(1, 1, usual=usual) == pytest.approx(12)
    assert Grouping.of(run, run * 0).effective_cycles(1, 1, usual=usual) == pytest.approx(1.5)


def test_one_long_run_among_short_ones_counts_for_little_more_than_itself():
    assert Grouping.of(np.array([0] * 991 + list(range(1, 10)))).effective_cycles(1.0) < 1.05


@pytest.mark.parametrize(
    ("centre", "correlation", "runs"),
    [(0.9, 0.3, 20), (0.6, 0.999, 5), (0.99, 0.5, 8), (0.03, 0.999, 30), (0.5, 0.05, 6)],
)
def test_bands_hold_where_the_model_is_true(centre, correlation, runs):
    rng = np.random.default_rng(0)
    sizes = rng.integers(10, 40, runs)
    true = rng.beta(60 * centre, 60 * (1 - centre), (20_000, 1)).clip(1e-9, 1 - 1e-9)
    scale = 1 / correlation - 1
    by_run = rng.beta(true * scale, (1 - true) * scale, (len(true), runs))
    rates = rng.binomial(sizes, by_run).sum(axis=1) / sizes.sum()
    band = RateModel(centre=centre, weight=60, run_correlation=correlation).band(Grouping(sizes), 0.0125)
    assert np.mean((rates < band.low) | (rates > band.high)) <= 0.03


@given(
    st.floats(1e-6, 1 - 1e-6), st.floats(0.1, 1e9), st.floats(0, 1), st.lists(st.integers(1, 50), min_size=1)
)
def test_limits_are_always_ordered_rates(centre, weight, correlation, sizes):
    test = Grouping(np.array(sizes))
    band = RateModel(centre=centre, weight=weight, run_correlation=correlation).band(test, 0.0125)
    assert 0 <= band.low <= band.high <= 1


def width(model, runs=20, unit=None):
    band = model.limits(np.ones(runs * 10, bool), np.arange(runs * 10) // 10, unit).tpr
    return band and band.high - band.low


def test_bands_widen_with_level_detectors_correlation_and_a_smaller_test():
    wider = [
        width(bands_around(level=0.999)),
        width(bands_around(detectors=8)),
        width(bands_around(run_correlation=0.4)),
        width(bands_around(), runs=6),
    ]
    assert min(wider) > width(bands_around())


def test_new_units_get_their_own_band_or_none():
    seen, new = np.full(200, "A"), np.full(200, "Z")
    assert width(bands_around(units=("A",)), unit=new) is None
    unsure = RateModel(centre=0.9, weight=200, run_correlation=0.2, unit_correlation=0.2)
    model = bands_around(units=("A",), new_units=RateModels(tpr=unsure))
    assert width(model, unit=new) > 2 * width(model, unit=seen)
    assert width(model, unit=np.where(np.arange(200) < 100, seen, new)) > width(model, unit=seen)


def test_a_class_without_cycles_has_no_band():
    bands = BandModel().limits(np.zeros(3, bool), np.arange(3))
    assert (bands.tpr, bands.faulty_runs, bands.healthy_runs) == (None, 0, 3)
