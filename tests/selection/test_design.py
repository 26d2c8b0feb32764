from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rigwatch.core import NoDesignError
from rigwatch.core.settings import Requirement
from rigwatch.core.tree import Tree
from rigwatch.data.catalog import Catalog, Ledger, Sensor
from rigwatch.selection.design import Choice, Design, settle, spare_sensors
from rigwatch.selection.engine import Evaluator
from rigwatch.selection.problem import Limits, Problem
from rigwatch.selection.rules import run_level_error
from rigwatch.selection.shared_bom import share_bom
from support.problems import catalog_of

CYCLES = 400
RUN = np.arange(CYCLES) // 10
FAULT = RUN % 2 == 1


def problem_of(columns, prices, fault=FAULT):
    names = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"[: len(prices)]
    sensors = [Sensor(name=name, features=[name.lower()]) for name in names]
    catalog = Catalog(sensors=sensors, ledgers={"price": Ledger(own=prices)})
    return Problem(np.column_stack(columns).astype(np.float32), fault, RUN, RUN // 4 % 5, catalog)


def graded(seed=0, shifts=(0.8, 1.6, 3.0), prices=(10, 40, 200)):
    rng = np.random.default_rng(seed)
    return problem_of([rng.normal(FAULT * shift) for shift in shifts], prices)


def frontier_of(problem):
    return Evaluator(problem).evaluate_sets(range(1, problem.catalog.everything + 1))


def settled(problem, frontier=None, **requirement):
    return settle(problem, frontier or frontier_of(problem), Requirement(**requirement))


def rates_of(scores, threshold):
    return (scores[FAULT] >= threshold).mean(), (scores[~FAULT] >= threshold).mean()


def every_point(problem):
    """(cost, TPR, FPR, alarms) for each set and threshold, without the frontier."""
    for mask in range(1, problem.catalog.everything + 1):
        scores = Evaluator(problem).held_out_scores(mask)
        for threshold in np.unique(scores)[1:]:
            yield problem.catalog.cost.total(mask), *rates_of(scores, threshold), scores >= threshold


@given(st.integers(0, 999), st.sampled_from([(0.5, 0.4), (0.7, 0.25), (0.85, 0.1)]))
def test_both_limits_take_the_cheapest_set_that_meets_them(seed, limits):
    problem, (min_tpr, max_fpr) = graded(seed), limits
    design = settled(problem, min_tpr=min_tpr, max_fpr=max_fpr)
    tpr, fpr = rates_of(design.scores, design.threshold)
    assert (tpr >= min_tpr, fpr <= max_fpr, design.rule.name) == (True, True, "both_limits")
    assert problem.catalog.cost.total(design.mask) == min(
        cost for cost, tpr, fpr, _ in every_point(problem) if tpr >= min_tpr and fpr <= max_fpr
    )


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize(
    ("requirement", "weights"), [({"max_fpr": 0.1}, (1, 0)), ({"min_tpr": 0.8}, (0, -1)), ({}, (1, -1))]
)
def test_other_rules_take_the_cheapest_set_within_one_standard_error(seed, requirement, weights):
    problem = graded(seed, shifts=(1.0, 2.4, 2.4))
    points = [
        (weights[0] * tpr + weights[1] * fpr, -cost, tpr - fpr, alarm)
        for cost, tpr, fpr, alarm in every_point(problem)
        if fpr <= requirement.get("max_fpr", 1) and tpr >= requirement.get("min_tpr", 0)
    ]
    best, _, _, alarm = max(points, key=lambda point: point[:3])
    floor = best - run_level_error(alarm, FAULT, RUN, weights)
    design = settled(problem, **requirement)
    assert problem.catalog.cost.total(design.mask) == min(-p[1] for p in points if p[0] >= floor)


def test_the_standard_error_counts_runs_not_cycles():
    alarm = RUN % 4 == 1  # half of the 20 faulty runs alarm throughout
    expected = np.std([0, 1] * 10, ddof=1) / np.sqrt(20)
    assert run_level_error(alarm, FAULT, RUN, (1, 0)) == pytest.approx(expected)


@pytest.mark.parametrize(("cost_fn", "prevalence"), [((8, 8), (0.2, 0.2)), ((2, 30), (0.1, 0.4))])
def test_error_costs_take_the_least_worst_regret_in_budget(cost_fn, prevalence):
    problem = graded()
    points = [(0, 0), (1, 1), *((tpr, fpr) for cost, tpr, fpr, _ in every_point(problem) if cost <= 50)]
    grid = list(product(np.linspace(*cost_fn, 7), np.linspace(*prevalence, 7)))

    def costs(tpr, fpr):
        return np.array([share * (1 - tpr) * miss + (1 - share) * fpr for miss, share in grid])

    least = np.min([costs(*point) for point in points], axis=0)
    design = settled(problem, budget=50, cost_fp=1, cost_fn=cost_fn, prevalence=prevalence)
    regret = (costs(*rates_of(design.scores, design.threshold)) - least).max()
    assert regret == pytest.approx(min((costs(*point) - least).max() for point in points))
    assert problem.catalog.cost.total(design.mask) <= 50


@pytest.mark.parametrize(("cost_fn", "way"), [(1e-6, "never"), (1e6, "always")])
def test_costs_that_favour_no_monitor_are_said_in_words(cost_fn, way):
    with pytest.raises(NoDesignError, match=f"{way} alarming"):
        settled(graded(shifts=(0.5,), prices=(1,)), cost_fp=1, cost_fn=cost_fn, prevalence=0.5)


def test_an_unmet_requirement_names_the_nearest_designs():
    with pytest.raises(NoDesignError, match="within a budget of 50") as raised:
        settled(graded(), budget=50, min_tpr=0.9, max_fpr=0.1)
    nearest = {one["why"]: one for one in raised.value.nearest}
    assert nearest["cheapest above the budget"]["sensors"] == ("C",)
    assert nearest["best TPR at FPR <= 0.1"]["cost"] <= 50


def test_a_design_whose_final_tree_cannot_alarm_never_ships():
    problem = graded(shifts=(3,), prices=(1,))
    frontier = frontier_of(problem)
    with pytest.raises(NoDesignError, match="would never alarm"):
        settled(problem, replace(frontier, threshold=np.ones(len(frontier), np.float32)))


def test_an_unread_sensor_is_dropped_unless_it_was_named():
    problem = problem_of([FAULT + np.linspace(0, 0.5, CYCLES), np.zeros(CYCLES)], (10, 500))
    both = Evaluator(problem).evaluate_sets([0b11])
    lean = settled(problem, both, min_tpr=0.9, max_fpr=0.1)
    named = settled(replace(problem, limits=Limits(required=0b11)), both)
    assert (lean.mask, named.mask) == (0b01, 0b11)
    assert "does not read B" in lean.notes[0]
    assert "because you named it" in named.notes[0]


def two_faults(prices, **requirement):
    """A sees the first fault, B the second, and C both."""
    first, second = FAULT, RUN // 2 % 2 == 1
    noise = np.random.default_rng(0).uniform(0, 0.5, CYCLES)
    columns = [first + noise, second + noise, first + 2 * second + noise]
    columns += [np.zeros(CYCLES)] * (len(prices) - 3)
    choices = {}
    for name, fault in {"first": first, "second": second}.items():
        problem = problem_of(columns, prices, fault)
        frontier = Evaluator(problem).evaluate_sets(range(1, 8))
        choices[name] = Choice(problem, frontier, Requirement(**requirement))
    return [settle(c.problem, c.frontier, c.requirement).mask for c in share_bom(choices).values()]


@pytest.mark.parametrize(("prices", "masks"), [((10, 10, 15), [4, 4]), ((10, 10, 25), [1, 2])])
def test_a_shared_bom_may_use_a_sensor_that_is_best_for_no_single_fault(prices, masks):
    assert two_faults(prices, min_tpr=0.9, max_fpr=0.1) == masks


def test_the_budget_covers_the_whole_shared_bom():
    with pytest.raises(NoDesignError, match=r"first with A \(10\); second with B \(10\)"):
        two_faults((10, 10, 25), min_tpr=0.9, max_fpr=0.1, budget=15)


def test_a_large_catalog_shares_among_the_promising_sensors():
    assert two_faults((10, 10, 25, *[1] * 17), min_tpr=0.9, max_fpr=0.1) == [1, 2]


@pytest.mark.parametrize(("threshold", "notes"), [(0.5, 1), (0.8, 0)])
def test_a_sensor_that_only_grades_the_score_is_pointed_out(threshold, notes):
    tree = Tree(
        feature=(0, -1, 1, -1, -1),
        threshold=(0.0,) * 5,
        missing_left=(False,) * 5,
        left=(1, -1, 3, -1, -1),
        right=(2, -1, 4, -1, -1),
        score=(0.5, 0.125, 0.75, 0.625, 0.875),
        cycles=(4, 2, 2, 1, 1),
    )
    design = Design(0b11, 0, threshold, tree, scores=None, rule=None)
    found = spare_sensors(catalog_of([1, 1], [1, 2]), design)
    assert [note.startswith("No alarm depends on S1,") for note in found] == [True] * notes
