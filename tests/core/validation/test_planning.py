"""The planner's answers, against textbook sample sizes and against simulated tests."""

import numpy as np
import pytest

from rigwatch.core.validation.bands import Grouping, RateModel
from rigwatch.core.validation.planning import Planner
from rigwatch.core.validation.proof import upper_bound

TAIL, CYCLES, CORRELATION = 0.0125, 10, 0.2
MODEL = RateModel(centre=0.93, weight=120, run_correlation=CORRELATION)


def simulated_alarms(runs, drop=0.0, tests=3000):
    """By test and run. Each test has its own true rate, as the model does not know it."""
    rng, concentration = np.random.default_rng(0), 1 / CORRELATION - 1
    true = rng.beta(MODEL.centre * MODEL.weight, (1 - MODEL.centre) * MODEL.weight, (tests, 1)) - drop
    return rng.binomial(CYCLES, rng.beta(true * concentration, (1 - true) * concentration, (tests, runs)))


@pytest.mark.parametrize(("limit", "runs"), [(0.9, 29), (0.95, 59), (0.99, 299)])
def test_a_flawless_test_needs_the_success_run_sample_size(limit, runs):
    assert Planner("TPR", RateModel(centre=0.999), 1, 0.8).to_show(limit, 0.95).runs_if_flawless == runs


def test_the_planned_runs_catch_the_drop_and_far_fewer_do_not():
    def caught(runs):
        return np.mean(
            simulated_alarms(runs, 0.15).mean(axis=1) / CYCLES
            < MODEL.band(Grouping.even(runs, CYCLES), TAIL).low
        )

    runs = Planner("TPR", MODEL, CYCLES, 0.8).to_detect(0.15, TAIL).runs
    assert caught(runs * 2 // 3) < 0.77 < caught(runs) < 0.9


def test_the_planned_runs_show_the_requirement_and_far_fewer_do_not():
    def shown(runs):
        tests = CYCLES - simulated_alarms(runs, tests=300)
        return np.mean([upper_bound(errors, [CYCLES] * runs, 0.95) <= 0.15 for errors in tests])

    runs = Planner("TPR", MODEL, CYCLES, 0.8).to_show(0.85, 0.95).runs
    assert shown(runs * 2 // 3) < 0.75 < shown(runs) < 0.9


def test_goals_that_no_test_can_reach_say_why():
    planner = Planner("TPR", MODEL, CYCLES, 0.8)
    assert "does not meet it" in planner.to_show(0.95, 0.95).why_not
    assert "chance of only" in planner.to_show(0.92, 0.95).why_not
    assert "more runs in the design" in planner.to_detect(0.01, TAIL).why_not


def test_a_drop_that_only_needs_a_longer_test_is_not_blamed_on_the_design():
    need = Planner("TPR", RateModel(centre=0.9, weight=1e9), 1, 0.8).to_detect(0.005, TAIL)
    assert (need.runs, need.why_not) == (None, "the change is too small for 10,000 runs")
