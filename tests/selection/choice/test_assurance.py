"""Assurance on normal features, whose true error rates a very large fresh sample gives."""

from dataclasses import replace

import numpy as np
import pytest

from rigwatch.core import NoDesignError
from rigwatch.core.requirement import Requirement
from rigwatch.data.cycles.cycles import Cycles
from rigwatch.selection.choice.assurance import is_a_coin
from rigwatch.selection.choice.decision import Choice
from rigwatch.selection.choice.picking import Detection, pick
from rigwatch.selection.engine import evaluate_sets
from rigwatch.selection.prediction.forecast import Forecaster
from rigwatch.selection.sets.problem import Problem
from support.problems import catalog_of

LIMITS = {"min_tpr": 0.9, "max_fpr": 0.05}
SHIFTS, PRICES = (2.9, 3.1, 4.6), (10, 20, 100)
"""The first two sensors lie about on the limits, and the third far within them."""


def sample(seed, runs=100, length=10, shifts=SHIFTS, units=0, unit_variance=0.0, every=1):
    rng, run = np.random.default_rng(seed), np.repeat(np.arange(runs), length)
    fault, unit = run // every % 2 == 1, run // 4 % max(units, 1)
    shares = ((run, 0.2), (unit, unit_variance), (np.arange(len(run)), 0.8 - unit_variance))
    noise = sum(rng.normal(0, share**0.5, (group.max() + 1, len(shifts)))[group] for group, share in shares)
    values = (np.outer(fault, shifts) + noise).astype(np.float32)
    names = run.astype(str)
    return Cycles(
        (), values, fault, fault.astype(str), names, "declared", names, unit.astype(str) if units else None
    )


def detection(cycles, **requirement):
    run, sensors = cycles.run.astype(np.int64), cycles.values.shape[1]
    problem = Problem(
        cycles.values, cycles.fault, run, run // 4 % 5, catalog_of([1] * sensors, PRICES[:sensors])
    )
    frontier = evaluate_sets(problem, range(1, 2**sensors))
    stated = Requirement(**requirement)
    return Detection(Choice(problem, frontier, stated), Forecaster(problem, cycles, stated))


def picked(cycles, **requirement):
    return pick({"": detection(cycles, **requirement)})[""]


@pytest.mark.slow
def test_assured_designs_truly_meet_the_limits_and_marginal_ones_often_do_not():
    fresh = sample(999, runs=40_000, length=1)

    def meets(design):
        alarm = design.model.scores(fresh.values) >= design.threshold
        return alarm[fresh.fault].mean() >= 0.9 and alarm[~fresh.fault].mean() <= 0.05

    studies = [sample(seed) for seed in range(16)]
    marginal = [picked(cycles, **LIMITS, assurance=0) for cycles in studies]
    assured = [picked(cycles, **LIMITS) for cycles in studies]
    met = np.mean([meets(one.design) for one in marginal])
    assert met < 0.7
    assert np.mean([one.chance for one in marginal]) == pytest.approx(met, abs=0.25)
    assert sum(meets(one.design) for one in assured) >= 15
    assert min(one.chance for one in assured) >= 0.9


def test_both_designs_are_shown_alike_whichever_is_taken():
    cycles = sample(1, shifts=(3.2, 0, 4.6))
    plain, sure = picked(cycles, **LIMITS, assurance=0), picked(cycles, **LIMITS)
    assert plain.assurance == sure.assurance
    marginal, assured = plain.assurance.marginal, plain.assurance.assured
    assert (marginal.chance_of_meeting, assured.chance_of_meeting) == (plain.chance, sure.chance)
    assert marginal.cost < assured.cost


def test_more_assurance_never_costs_less():
    offers = [
        picked(sample(1, shifts=(3.2, 0, 4.6)), **LIMITS, assurance=level).assurance.assured
        for level in (0.3, 0.9, 0.99)
    ]
    assert offers[0].cost <= offers[1].cost <= offers[2].cost
    assert offers[0].cost < offers[2].cost


@pytest.mark.parametrize(
    "rule", [{"max_fpr": 0.05}, {"max_fpr": 0.05, "cost_fp": 1, "cost_fn": 500, "prevalence": 0.3}]
)
def test_one_limit_is_assured_by_a_stricter_threshold(rule):
    cycles = sample(3, runs=200, shifts=(2.0,))
    plain, sure = picked(cycles, **rule, assurance=0), picked(cycles, **rule)
    assert plain.chance < 0.9 <= sure.chance
    assert sure.design.threshold > plain.design.threshold


def test_without_rate_limits_there_is_no_chance_to_give():
    result = picked(sample(0), assurance=0.9)
    assert (result.chance, result.assurance) == (None, None)
    assert result.design.mask == picked(sample(0)).design.mask


def test_differences_between_units_lower_the_chance():
    cycles = sample(4, shifts=(3.8,), units=6, unit_variance=0.3)
    on_units, on_runs = picked(cycles, **LIMITS), picked(replace(cycles, unit=None), **LIMITS)
    assert (on_units.assurance.on_new_units, on_runs.assurance.on_new_units) == (True, False)
    assert on_units.chance < on_runs.chance - 0.05


def test_a_few_flawless_runs_assure_nothing_and_the_refusal_says_how_many_would():
    with pytest.raises(NoDesignError, match=r"About \d+ more healthy runs?") as refusal:
        picked(sample(0, runs=8, length=5, shifts=(30.0,)), **LIMITS, assurance=0.9)
    nearest = refusal.value.nearest[0]
    assert (nearest["tpr"], nearest["fpr"]) == (1, 0)
    enough = 2 * (4 + max(nearest["more_runs"].values()))
    assert picked(sample(0, runs=enough + 8, length=5, shifts=(30.0,)), **LIMITS, assurance=0.9).chance >= 0.9


def test_a_budget_that_rules_out_assurance_names_the_design_above_it():
    with pytest.raises(NoDesignError, match=r"within a budget of 10 .* Above the budget, .* is assured"):
        picked(sample(1, shifts=(3.3, 0, 5)), **LIMITS, assurance=0.97, budget=10)


def two_faults(**requirement):
    """S0 barely shows the first fault, S1 barely the second, and S2 shows both well."""
    first, second = sample(5, shifts=(3.3, 0, 7)), sample(6, shifts=(0, 3.3, 0), every=2)
    values = np.where([True, False, True], first.values, second.values) + np.outer(second.fault, [0, 0, 14])
    faults = {"first": first, "second": second}
    return pick(
        {
            name: detection(replace(one, values=values.astype("f4")), **requirement)
            for name, one in faults.items()
        }
    )


def test_a_shared_bom_is_assured_for_every_fault():
    plain, sure = two_faults(**LIMITS, assurance=0), two_faults(**LIMITS, assurance=0.95)
    assert min(one.chance for one in plain.values()) < 0.95 <= min(one.chance for one in sure.values())
    for one in sure.values():
        assert one.assurance.marginal.sensors == ("S0", "S1")
        assert "S2" in one.assurance.assured.sensors


def test_a_shared_bom_that_cannot_be_assured_names_the_fault():
    with pytest.raises(NoDesignError, match=r"(first|second): No design within a budget of 30"):
        two_faults(**LIMITS, assurance=0.95, budget=30)


def test_several_faults_are_assured_together_and_not_each_alone():
    """At a level between their product and the lower of their chances, the same designs will not do."""
    chances = [one.chance for one in two_faults(**LIMITS, assurance=0.5).values()]
    level = (np.prod(chances) + min(chances)) / 2
    assert np.prod([one.chance for one in two_faults(**LIMITS, assurance=level).values()]) >= level


def test_where_none_is_assured_the_likeliest_is_taken_unasked():
    cycles = sample(2, runs=24, shifts=(3.4, 0, 5))
    taken = picked(cycles, **LIMITS)
    compared = taken.assurance
    assert (compared.assured, compared.nearest.chance_of_meeting) == (None, taken.chance)
    assert compared.marginal.chance_of_meeting + 0.1 < taken.chance < 0.9
    assert compared.more_runs.healthy > 0


def test_only_the_class_that_is_short_needs_more_runs():
    cycles = sample(0, runs=400, length=5, shifts=(30.0,))
    more = picked(cycles.take(cycles.fault | (cycles.run.astype(int) < 24)), **LIMITS).assurance.more_runs
    assert (more.faulty, more.healthy > 0, more.units) == (0, True, 0)


def test_too_few_units_are_named_as_the_cause():
    cycles = sample(1, runs=120, shifts=(4.2,), units=3, unit_variance=0.6)
    with pytest.raises(NoDesignError, match=r"The units differ, and too few were recorded") as refusal:
        picked(cycles, **LIMITS, assurance=0.9)
    assert "add a sensor" not in str(refusal.value)


def test_one_limit_alone_is_not_met_by_a_coin():
    """S0 is noise. S1 shows the fault well, but is a switch that is on in 10% of healthy cycles."""
    cycles, rng = sample(0, shifts=(0, 0)), np.random.default_rng(0)
    cycles.values[:, 1] = cycles.fault | (rng.random(len(cycles)) < 0.1)
    cycles.values[:, 0] = np.where(
        cycles.fault, rng.random(len(cycles)) < 0.048, rng.random(len(cycles)) < 0.03
    )
    alone = replace(cycles, values=cycles.values[:, :1])
    with pytest.raises(NoDesignError, match="much better than guessing"):
        picked(alone, max_fpr=0.05)
    # The search finds a threshold between its folds' leaves, at which the final tree needs both to be on.
    assert is_a_coin(picked(cycles, max_fpr=0.05, assurance=0).forecast)
    with pytest.raises(NoDesignError, match="much better than guessing"):
        picked(cycles, max_fpr=0.05)


def test_units_within_a_run_are_not_left_out_alone():
    """The features tell the runs apart, and nothing else."""
    rng, run = np.random.default_rng(0), np.repeat(np.arange(40), 20)
    values = (rng.normal(size=(40, 3))[run] + rng.normal(0, 0.01, (800, 3))).astype("f4")
    cycles = replace(sample(0, runs=40, length=20), values=values, unit=(np.arange(800) // 2).astype(str))
    (forecast,) = detection(cycles, **LIMITS).forecaster.at(0b111, 0, np.array([0.5], "f4"))
    assert forecast.misses.estimate + forecast.false_alarms.estimate > 0.7
