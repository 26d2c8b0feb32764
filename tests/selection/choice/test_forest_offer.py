from dataclasses import replace

import numpy as np
import pytest

from rigwatch.core.models.settings import TreeSettings
from rigwatch.core.requirement import Requirement
from rigwatch.selection.choice.design import settle
from rigwatch.selection.choice.forest_offer import forest_offer
from rigwatch.selection.engine import evaluate_sets
from rigwatch.selection.sets.problem import Problem
from support.problems import all_sets, catalog_of

LIMITS = Requirement(min_tpr=0.88, max_fpr=0.05)


@pytest.fixture(scope="module")
def problem():
    """The cheap sensor has many weak features, and the dear one a single strong one."""
    rng, fault = np.random.default_rng(0), np.arange(600) % 2 == 0
    values = (rng.normal(size=(600, 13)) + fault[:, None] * ([1.05] * 12 + [6])).astype(np.float32)
    return Problem(values, fault, np.arange(600), np.arange(600) // 2 % 5, catalog_of([12, 1], [15, 120]))


def offer(problem, requirement=LIMITS, chosen=2):
    return forest_offer(problem, evaluate_sets(problem, all_sets(problem)), requirement, chosen)


def test_the_offer_is_what_the_study_then_gets(problem):
    assert settle(problem, evaluate_sets(problem, all_sets(problem)), LIMITS).mask == 2
    (note,) = offer(problem)
    assert "with S0, for 15 in place of 120" in note
    forests = replace(problem, variants=(TreeSettings(trees=32),))
    design = settle(forests, evaluate_sets(forests, all_sets(problem)), LIMITS)
    assert design.mask == 1
    assert f"(TPR {design.cross_validated.tpr:.3f} and FPR {design.cross_validated.fpr:.3f} in" in note
    assert offer(forests) == ()


def test_a_forest_is_offered_where_no_tree_is_within_the_budget(problem):
    (note,) = offer(problem, LIMITS.model_copy(update={"budget": 100}), None)
    assert "with S0, for 15 (" in note
    assert offer(problem, LIMITS.model_copy(update={"budget": 10}), None) == ()


def test_nothing_is_offered_that_misses_the_limits_or_saves_nothing(problem):
    assert offer(problem, Requirement(min_tpr=0.99, max_fpr=0.01)) == ()
    assert offer(problem, chosen=1) == ()


def test_a_lower_price_is_no_offer_where_the_costs_of_errors_chose(problem):
    assert (
        offer(problem, Requirement(**dict(LIMITS) | {"cost_fp": 20, "cost_fn": 500, "prevalence": 0.1})) == ()
    )
