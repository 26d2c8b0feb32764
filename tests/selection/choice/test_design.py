import re
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rigwatch.core import NoDesignError
from rigwatch.core.models.model import Model
from rigwatch.core.models.settings import PRESETS
from rigwatch.core.models.tree import Tree
from rigwatch.core.requirement import Requirement
from rigwatch.data.study.catalog import Catalog, Ledger, Sensor
from rigwatch.selection.choice import deciding_points, shared_bom
from rigwatch.selection.choice.decision import Choice
from rigwatch.selection.choice.design import Design, first_that_can_decide, settle, spare_sensors
from rigwatch.selection.choice.rules import run_level_error
from rigwatch.selection.choice.shared_bom import share_bom
from rigwatch.selection.engine import Evaluator, grow, held_out_scores
from rigwatch.selection.sets.problem import Problem, SetLimits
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
    tpr, fpr = rates_of(held_out_scores(problem, design.mask), design.threshold)
    assert (tpr >= min_tpr, fpr <= max_fpr, design.rule) == (True, True, "both_limits")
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
    regret = (costs(*rates_of(held_out_scores(problem, design.mask), design.threshold)) - least).max()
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


def shallow(seed):
    """Weak signals and merged leaves, so that final trees differ from the validated ones."""
    settings = PRESETS["thesis"].model_copy(update={"max_depth": 2})
    return replace(graded(seed, shifts=(0.4, 0.4, 1.0)), variants=(settings,))


def usable_points(problem):
    """(cost, TPR, FPR) for each set and threshold that its final tree has leaves on both sides of."""
    for mask in range(1, problem.catalog.everything + 1):
        scores = Evaluator(problem).held_out_scores(mask)
        leaves = grow(problem.values, FAULT, problem.variants[0], problem.catalog.columns(mask)).leaf_scores()
        for threshold in np.unique(scores[(leaves.min() < scores) & (scores <= leaves.max())]):
            yield problem.catalog.cost.total(mask), *rates_of(scores, threshold)


def test_a_design_whose_final_tree_cannot_alarm_never_ships():
    with pytest.raises(NoDesignError, match=r"^No design reaches .* would never alarm there"):
        settled(shallow(93), min_tpr=0.1, max_fpr=0.05, budget=200)


@pytest.mark.parametrize(("seed", "min_tpr", "max_fpr"), [(83, 0.9, 0.8), (108, 0.2, 0.1), (122, 0.1, 0.05)])
def test_a_design_that_is_passed_over_hides_none_that_it_beat(seed, min_tpr, max_fpr):
    problem = shallow(seed)
    design = first_that_can_decide(
        problem, frontier_of(problem), Requirement(min_tpr=min_tpr, max_fpr=max_fpr)
    )
    assert "was passed over" in design.notes[0]
    assert problem.catalog.cost.total(design.mask) == min(
        cost for cost, tpr, fpr in usable_points(problem) if tpr >= min_tpr and fpr <= max_fpr
    )


def test_a_large_search_says_that_not_all_sets_stood_in_for_one_passed_over(monkeypatch):
    monkeypatch.setattr(deciding_points, "MOST_SETS", 6)
    assert (
        "only the sets with an unbeaten point" in (settled(shallow(108), min_tpr=0.2, max_fpr=0.1).notes[0])
    )


def test_a_refusal_over_ranges_does_not_claim_that_no_design_ever_pays():
    problem = graded(shifts=(0.5,), prices=(1,))
    settled(problem, cost_fp=1, cost_fn=1, prevalence=0.5)
    with pytest.raises(NoDesignError, match="always alarming has no more worst regret"):
        settled(problem, cost_fp=1, cost_fn=(1, 1e6), prevalence=0.5)


def test_an_unread_sensor_is_dropped_unless_it_was_named():
    problem = problem_of([FAULT + np.linspace(0, 0.5, CYCLES), np.zeros(CYCLES)], (10, 500))
    both = Evaluator(problem).evaluate_sets([0b11])
    lean = settled(problem, both, min_tpr=0.9, max_fpr=0.1)
    named = settled(replace(problem, limits=SetLimits(required=0b11)), both)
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


def test_a_large_catalog_is_tried_in_full_where_the_budget_leaves_few_boms():
    assert two_faults((10, 10, 15, *[9] * 17), min_tpr=0.9, max_fpr=0.1, budget=15) == [4, 4]


def test_a_refusal_says_if_not_every_bom_was_tried():
    with pytest.raises(NoDesignError, match=r"No one BOM that was tried .* drawn from A, B\."):
        two_faults((10, 10, 15, *[0] * 17), min_tpr=0.9, max_fpr=0.1, budget=15)


def shared(problem, **requirement):
    """The choice and the design of either of two faults that are alike."""
    choice = Choice(problem, frontier_of(problem), Requirement(**requirement))
    one = share_bom({"first": choice, "second": choice})["first"]
    return one, settle(one.problem, one.frontier, one.requirement)


@pytest.mark.parametrize(("shifts", "mask"), [((2, 5), 0b10), ((5, 2), 0b01)])
def test_of_shared_boms_at_one_price_the_better_is_taken(shifts, mask, monkeypatch):
    monkeypatch.setattr(shared_bom, "BATCH", 1)
    assert shared(graded(shifts=shifts, prices=(10, 10)), min_tpr=0.6, max_fpr=0.3)[1].mask == mask


@pytest.mark.parametrize("seed", [93, 100, 122])
def test_a_shared_bom_does_not_rest_on_a_tree_that_cannot_decide(seed):
    design = shared(shallow(seed), min_tpr=0.1, max_fpr=0.05)[1]
    assert design.mask == settled(shallow(seed), min_tpr=0.1, max_fpr=0.05).mask


def test_a_shared_bom_is_worth_more_than_no_monitor_to_every_fault():
    """B is perfect for the second fault, but for the first its false alarms cost what it saves."""
    second, step = RUN // 2 % 2 == 1, np.arange(CYCLES) % 10
    choices = {}
    for name, fault, columns in [
        ("first", FAULT, [step < 3 * FAULT, step < 1 + 2 * FAULT]),
        ("second", second, [step < 4 * second, second]),
    ]:
        problem = problem_of(columns, (10, 10), fault)
        requirement = Requirement(budget=10, cost_fp=3, cost_fn=1, prevalence=0.5)
        choices[name] = Choice(problem, frontier_of(problem), requirement)
    assert [settle(c.problem, c.frontier, c.requirement).mask for c in share_bom(choices).values()] == [1, 1]


def test_the_rule_says_which_sensors_of_a_shared_bom_no_tree_read():
    choice, design = shared(shallow(67), max_fpr=0.2)
    (unread,) = re.findall(r"No final tree read (\w+), so that was left out", choice.reason)
    assert unread in choice.problem.catalog.names(choice.problem.catalog.everything & ~design.mask)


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
    design = Design(0b11, 0, threshold, Model((tree,)), cross_validated=None, rule=None)
    found = spare_sensors(catalog_of([1, 1], [1, 2]), design)
    assert [note.startswith("No alarm depends on S1,") for note in found] == [True] * notes
