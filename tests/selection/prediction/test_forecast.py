"""One distribution gives every figure, and allows for what the recordings cannot have shown."""

from dataclasses import replace

import numpy as np
import pytest
from advice_studies import CAMPAIGNS, STRONG, Campaign
from evidence_verdicts import trial
from scipy import stats

from rigwatch import workflow
from rigwatch.core.validation.bands import Grouping, RateModel
from rigwatch.selection.prediction.error_rates import Cells, implied_correlation

SEED = 20_000


def chosen(campaign, folder, seed=SEED, **options):
    workflow.select(campaign.write(seed, folder), folder / "work")
    return workflow.choose(folder / "work", **options)


def true_rates(monitor, campaign, seed=SEED):
    fresh = campaign.fresh(seed)
    alarm, fault = monitor.alarms(fresh[list(monitor.features)].to_numpy()), fresh.state0 != "ok"
    return alarm[fault].mean(), alarm[~fault].mean()


def beta(model):
    return stats.beta(model.weight * model.centre, model.weight * (1 - model.centre))


def test_the_range_and_the_chance_are_of_the_stored_distribution(tmp_path):
    monitor = chosen(replace(CAMPAIGNS["many_days"], faults=((3.0, 3.5),)), tmp_path)
    model, service = monitor.bands.new_units, monitor.evidence.service
    assert (monitor.predicted.on_new_units, monitor.predicted.on_new_days) == (True, True)
    assert monitor.chance_of_meeting == pytest.approx(beta(model.tpr).sf(0.9) * beta(model.fpr).cdf(0.05))
    assert monitor.advice_details.chance == monitor.chance_of_meeting
    assert (service.fpr.low, service.fpr.high) == pytest.approx(beta(model.fpr).interval(0.95))
    assert [limit.expected for limit in monitor.advice_details.limits] == [service.tpr, service.fpr]


@pytest.mark.slow
def test_a_forest_is_forecast_at_the_threshold_that_it_ships(tmp_path):
    """It separates its own runs, so that these thresholds lie in one gap of its scores."""
    campaign, found = replace(CAMPAIGNS["forest_gap"], runs=120), {0.35: [], 0.65: []}
    for seed in range(SEED, SEED + 5):
        workflow.select(campaign.write(seed, tmp_path), tmp_path / "work")
        for threshold, rates in found.items():
            monitor = workflow.choose(tmp_path / "work", sensors=["S1"], threshold=threshold)
            rates.append(
                [(monitor.predicted.tpr, monitor.predicted.fpr), true_rates(monitor, campaign, seed)]
            )
    (low, truly_low), (high, truly_high) = (np.mean(rates, axis=0) for rates in found.values())
    assert (truly_low - truly_high > 0.1).all()
    assert [*low, *high] == pytest.approx([*truly_low, *truly_high], abs=0.05)


def test_four_days_that_differ_leave_more_open_than_the_same_runs_on_unnamed_days(tmp_path):
    campaign = replace(CAMPAIGNS["four_days"], faults=((4.0,),))
    study = campaign.write(SEED, tmp_path)
    dated = chosen(campaign, tmp_path)
    study.write_text(study.read_text().replace('order = "time"', 'order = "position"'))
    workflow.select(study, tmp_path / "work")
    undated = workflow.choose(tmp_path / "work")
    assert dated.chance_of_meeting < 0.8 < 0.9 < undated.chance_of_meeting
    assert (dated.assurance.cause, dated.assurance.more_runs.days > 0) == ("days", True)
    assert (dated.advice, undated.advice) == ("try", "try")


def test_a_test_on_other_days_gets_a_wider_band(tmp_path):
    campaign = replace(CAMPAIGNS["six_days"], faults=((3.5,),))
    chosen(campaign, tmp_path)
    table = campaign.record(SEED).astype({"time": str})
    same, later = (
        workflow.evaluate(tmp_path / "work", data=one)
        for one in (table, table.replace("2031", "2032", regex=True))
    )
    assert later.fpr.high > 1.5 * same.fpr.high
    assert any("never saw 6 days" in note for note in later.notes)


@pytest.mark.parametrize(("runs", "assured"), [(54, False), (160, True)])
def test_twenty_clean_runs_do_not_rule_out_one_bad_run_in_twelve(tmp_path, runs, assured):
    monitor = chosen(Campaign(runs=runs, run_variance=0.0, faults=((12.0,),)), tmp_path)
    assert (monitor.cross_validated.fpr, monitor.chance_of_meeting >= 0.9) == (0, assured)
    assert monitor.advice == ("buy" if assured else "try")


def test_a_band_allows_for_a_bad_run_that_the_design_did_not_see(tmp_path):
    bands = chosen(Campaign(run_variance=0.0, faults=(STRONG[-1:],)), tmp_path).bands
    assert bands.fpr.band(Grouping.even(20, 14), bands.tail).high >= 1 / 20


@pytest.mark.parametrize("crossed", [True, False])
def test_the_correlations_within_runs_units_and_days_are_found(crossed):
    rng, run = np.random.default_rng(0), np.arange(4000)
    unit, day = run % 200 if crossed else run // 20, run // 20
    shared = sum(
        rng.normal(0, share**0.5, 4000)[group] for group, share in ((run, 0.1), (unit, 0.2), (day, 0.3))
    )
    sums = 10 * shared + rng.normal(0, (10 * 0.4) ** 0.5, 4000)
    cells = Cells(np.full(4000, 10), run, unit, day, 0 * run)
    found = cells.correlations(sums[None], np.ones(1))[:, 0]
    assert found == pytest.approx([0.6, 0.2, 0.3] if crossed else [0.6, 0.5, 0.5], abs=0.07)
    # A unit that had a day to itself counts once, and not twice.
    assert 1 / cells.grouping.effective_cycles(*found) == pytest.approx(0.5 / 200 + 0.14 / 4000, rel=0.15)


@pytest.mark.parametrize(("latent", "rate"), [(0.0, 0.1), (0.4, 0.05), (0.8, 0.3)])
def test_the_correlation_of_alarms_follows_from_that_of_normal_values(latent, rate):
    pairs = np.random.default_rng(0).multivariate_normal([0, 0], [[1, latent], [latent, 1]], 200_000)
    alarms = pairs > np.quantile(pairs, 1 - rate)
    assert implied_correlation(latent, rate) == pytest.approx(np.corrcoef(alarms.T)[0, 1], abs=0.015)


def test_the_rate_of_any_detector_has_the_mean_and_the_spread_of_drawing_each():
    models = [RateModel(centre=0.02, weight=80), RateModel(centre=0.1, weight=30)]
    drawn = 1 - np.prod(
        [1 - beta(one).rvs(200_000, random_state=seed) for seed, one in enumerate(models)], axis=0
    )
    found = beta(RateModel.of_any(models))
    assert (found.mean(), found.std()) == pytest.approx((drawn.mean(), drawn.std()), rel=0.01)


def test_runs_of_one_cycle_are_forecast_whatever_the_weights_of_the_features(tmp_path):
    """Their correlation cannot be told, and counts as 1. A weighted mean of ones can round to more."""
    assert trial("row number as run", 0, tmp_path)["verdict"] != "supported"
