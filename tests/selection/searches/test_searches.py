from dataclasses import replace

import numpy as np
import pytest

from rigwatch.core.errors import InputError
from rigwatch.data.study.plan import ModelPlan
from rigwatch.selection.engine import Evaluator, evaluate_sets
from rigwatch.selection.rocchc.hull import budget_hulls, rocchc
from rigwatch.selection.searches import run_search
from rigwatch.selection.searches.heuristic import LAYERS, genetic, survivors
from rigwatch.selection.sets.preparation import variants
from rigwatch.selection.sets.problem import SetLimits
from support.problems import all_sets, catalog_of, noisy_problem, rows_of

INEXACT = ["forward", "backward", "genetic"]


def vertices(frontier):
    return {(frontier.cost[v.rows[0]], v.fp, v.tp) for hull in budget_hulls(frontier) for v in hull.vertices}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", ["forward", "backward"])
def test_sequential_searches_follow_the_thesis(name, seed):
    problem = noisy_problem(sensors=7, seed=seed)
    bits = [1 << sensor for sensor in range(7)]
    new, seen = set(bits) if name == "forward" else {127}, set()
    while new:
        seen |= new
        pareto = {one.mask for one in rocchc(evaluate_sets(problem, sorted(seen)))}
        steps = {mask | bit if name == "forward" else mask & ~bit for mask in new & pareto for bit in bits}
        new = steps - seen - {0}
    assert set(run_search(name, problem).history) == seen


@pytest.mark.parametrize("curve", ["threshold", "front"])
@pytest.mark.parametrize("name", INEXACT)
def test_the_result_describes_exactly_the_sets_in_its_history(name, curve):
    problem = noisy_problem(sensors=9, variants=variants(ModelPlan(curve=curve)))
    result = run_search(name, problem, evaluations=150)
    costs = [problem.catalog.cost.total(mask) for mask in result.history]
    assert result.evaluated == len(result.history) <= 150
    assert rows_of(result.frontier) == rows_of(evaluate_sets(problem, result.history))
    assert result.costs.tolist() == sorted(set(costs))
    assert result.cheapest == min(zip(costs, result.history, strict=True))[1]


@pytest.mark.parametrize("name", INEXACT)
def test_no_set_is_grown_twice_and_none_breaks_a_limit(name, monkeypatch):
    grown, curves = [], Evaluator.curves

    def counting(self, masks, variant=0):
        grown.extend(masks.tolist())
        return curves(self, masks, variant)

    monkeypatch.setattr(Evaluator, "curves", counting)
    problem = noisy_problem(sensors=14)
    limits = SetLimits(required=0b10, forbidden=0b1100, max_sensors=6, ceilings=((problem.catalog.cost, 70),))
    result = run_search(name, replace(problem, limits=limits), evaluations=200)
    assert len(grown) == len(set(grown)) == result.evaluated > 10
    assert limits.allow(np.array(grown, np.uint64)).all()


@pytest.mark.parametrize("name", INEXACT)
@pytest.mark.parametrize("evaluations", [1, 2, 9, 30])
def test_any_budget_is_kept(name, evaluations):
    result = run_search(name, noisy_problem(sensors=10), evaluations=evaluations)
    assert 1 <= result.evaluated <= evaluations


@pytest.mark.parametrize("name", INEXACT)
def test_one_allowed_set_is_evaluated_and_none_is_an_error(name):
    assert run_search(name, noisy_problem(sensors=2, limits=SetLimits(required=1, forbidden=2))).history == (
        1,
    )
    with pytest.raises(InputError, match="no sensor set is within the limits"):
        run_search(name, noisy_problem(sensors=2, limits=SetLimits(forbidden=3)))


def test_genetic_search_is_exact_when_the_budget_covers_every_set():
    problem = noisy_problem()
    assert rows_of(run_search("genetic", problem).frontier) == rows_of(
        evaluate_sets(problem, all_sets(problem))
    )


def test_genetic_search_beats_both_sequential_searches_and_random_sets():
    problem = noisy_problem(sensors=14, width=1, seed=3)
    truth = vertices(evaluate_sets(problem, all_sets(problem)))
    found = {name: run_search(name, problem, evaluations=1600).frontier for name in INEXACT}
    found["random"] = evaluate_sets(problem, np.random.default_rng(0).choice(all_sets(problem), 1600))
    share = {name: len(vertices(frontier) & truth) / len(truth) for name, frontier in found.items()}
    assert share.pop("genetic") > max(0.8, *share.values())


def test_genetic_search_depends_on_its_seed_and_not_on_threads():
    problem = noisy_problem(rows=40, sensors=62, width=1)
    one, again, other = (
        run_search("genetic", problem, seed=seed, jobs=jobs, evaluations=1500).history
        for seed, jobs in [(0, 1), (0, 3), (1, 1)]
    )
    assert one == again != other
    assert len(one) == 1500


@pytest.mark.parametrize("name", ["forward", "backward"])
def test_a_plateau_of_perfect_equal_priced_sensors_is_not_walked_in_full(name):
    problem = noisy_problem(rows=40, sensors=24, width=1)
    perfect = np.tile(problem.fault[:, None], 24).astype(np.float32)
    result = run_search(name, replace(problem, values=perfect, catalog=catalog_of([1] * 24, [5] * 24)))
    assert result.evaluated < 3000
    assert vertices(result.frontier) == {(5, 0, problem.fault.sum())}


@pytest.mark.parametrize("name", INEXACT)
def test_sensors_that_say_nothing_give_an_empty_frontier(name):
    problem = noisy_problem(sensors=12)
    blank = replace(problem, values=problem.values * 0, fault=np.arange(120) < 40)
    assert len(run_search(name, blank, evaluations=200).frontier) == 0


def test_survivors_are_the_first_layers_under_any_condition():
    cost = np.arange(LAYERS + 3)
    falling = -cost.astype(float)  # each set is beaten by all cheaper ones
    assert survivors(cost, falling[:, None]).tolist() == [True] * LAYERS + [False] * 3
    last_wins = np.r_[falling[:-1], 1]
    assert survivors(cost, np.column_stack([falling, last_wins])).tolist()[-3:] == [False, False, True]


def test_an_unknown_search_names_the_closest():
    with pytest.raises(InputError, match='Closest: "genetic"'):
        run_search("genetik", noisy_problem())


def test_a_scheduler_is_refused_rather_than_ignored():
    with pytest.raises(InputError, match="only the exhaustive search"):
        run_search("forward", noisy_problem(), scheduler="tcp://127.0.0.1:8786")


def test_a_genetic_search_of_days_is_refused_before_it_starts():
    with pytest.raises(InputError, match="--evaluations") as refusal:
        genetic(noisy_problem(sensors=60, width=1), 10**11, 2, seed=0)
    assert "genetic search of 100,000,000,000 sensor sets would take roughly" in str(refusal.value)
