"""The searches that try only promising sets: forward, backward and genetic."""

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from ...core.arrays import Bools, Floats, Ints, Masks
from ...core.progress import Advance, task
from ...core.spelling import option
from ..engine import Evaluator, curves
from ..rocchc.frontier import Frontier, SearchResult, merge
from ..rocchc.hull import budget_hulls
from ..sets.allowed import (
    count_allowed,
    every_set,
    largest_sets,
    one_fewer,
    one_more,
    sensor_bits,
    smallest_sets,
)
from ..sets.problem import Problem
from .duration import check_feasible
from .pools import Pool

CONDITIONS = (np.arange(16) + 0.5) / 16
"""Operating conditions x, as on a cost curve, at which sets are compared."""
SETS_AT_ONCE = 256
"""Enough to share most tree nodes; few enough for a progress bar to move and for threads to share."""
SHARING = 8
"""A set takes about as long here as in an exhaustive search's block of this many."""

MOST_TIES = 8
"""How many equal-priced sets that share a vertex are followed. Where many sensors of one price each
separate the classes perfectly, following them all would visit every set."""

EVALUATIONS_PER_SENSOR = 1_000
"""The genetic search's default budget. The forward search alone can take a third of this."""
BACKWARD_SHARE, SEEDING_SHARE = 0.1, 0.5
"""Of the budget: the most for the backward search, and for both sequential searches together."""
GENERATIONS = 50
LAYERS = 5
"""The population is the best sets and the runners-up, to this depth."""
MOST_FLIPS = 3


class SearchAccount:
    """Which sets a search has evaluated, how many it may, and their frontier."""

    def __init__(self, problem: Problem, evaluations: int | None, jobs: int | None, advance: Advance) -> None:
        self.problem = problem
        self._most = evaluations
        self.gains: dict[int, Floats] = {}
        """By set, in the order of evaluation: the best x*TPR - (1-x)*FPR at each of `CONDITIONS`."""
        self._jobs = jobs or os.cpu_count()
        self._advance = advance
        self.frontier = problem.empty_frontier()

    @property
    def spent(self) -> bool:
        return self._most is not None and len(self.gains) >= self._most

    def evaluated(self) -> Masks:
        return np.fromiter(self.gains, np.uint64, len(self.gains))

    def evaluate(self, masks: Masks, at_most: int | None = None) -> Masks:
        """Cross-validate the first of these that are allowed and new, as the budget permits; returns them."""
        allowed = dict.fromkeys(masks[self.problem.limits.allow(masks)].tolist())
        room = None if self._most is None else self._most - len(self.gains)
        new = np.array([mask for mask in allowed if mask not in self.gains][:at_most][:room], np.uint64)
        in_order = np.sort(new)  # neighbours share the most sensors, and so the most nodes
        blocks = [in_order[start : start + SETS_AT_ONCE] for start in range(0, len(new), SETS_AT_ONCE)]
        gains: dict[int, Floats] = {}
        with ThreadPoolExecutor(self._jobs) as pool:
            for block, (frontier, rows) in zip(blocks, pool.map(self._measure, blocks), strict=True):
                self.frontier = merge([self.frontier, frontier])
                gains.update(zip(block.tolist(), rows, strict=True))
                self._advance(len(block))
        self.gains.update((mask, gains[mask]) for mask in new.tolist())
        return new

    def result(self) -> SearchResult:
        masks = self.evaluated()
        costs = self.problem.catalog.cost.totals(masks)
        cheapest = int(masks[costs == costs.min()].min())
        return SearchResult(self.frontier, len(masks), np.unique(costs), cheapest, tuple(self.gains))

    def _measure(self, masks: Masks) -> tuple[Frontier, Floats]:
        """The frontier forgets the runners-up, which a search also needs; so both come from the curves."""
        costs = self.problem.catalog.cost.totals(masks)
        gains = np.zeros((len(masks), len(CONDITIONS)))
        parts = []
        for variant in range(len(self.problem.variants)):
            found = curves(self.problem, masks, variant)
            threshold, tp, fp = (np.concatenate(column) for column in zip(*found, strict=True))
            lengths = np.array([len(curve[0]) for curve in found])
            owner = np.repeat(np.arange(len(masks)), lengths)
            points = replace(
                self.frontier,
                mask=masks[owner],
                variant=np.full(len(owner), variant),
                cost=costs[owner],
                threshold=threshold,
                tp=tp,
                fp=fp,
            )
            parts.append(points.pruned())
            gains = np.maximum(gains, _best_gains(points, lengths.cumsum() - lengths))
        return merge(parts), gains


def _best_gains(points: Frontier, starts: Ints) -> Floats:
    gain = np.outer(points.tp / points.positives, CONDITIONS)
    gain -= np.outer(points.fp / points.negatives, 1 - CONDITIONS)
    return np.maximum.reduceat(gain, starts)


def _check_time(name: str, problem: Problem, sets: int, jobs: int | None) -> None:
    """Its sets differ more than an exhaustive search's do, and so share fewer nodes."""
    advice = (
        f"Try fewer sets with {option('evaluations')}, smaller ones with {option('max_sensors')}, or give "
        "the study fewer features or trees."
    )
    sets, cores = min(sets, count_allowed(problem)), jobs or os.cpu_count() or 1
    check_feasible(f"A {name} search", Evaluator(problem), sets, SHARING, cores, Pool.most_seconds, advice)


def _sequential_sets(problem: Problem, evaluations: int | None) -> int:
    """At least: one path through all sizes."""
    return min(evaluations or sys.maxsize, len(sensor_bits(problem)) ** 2 // 2)


def forward(problem: Problem, evaluations: int | None, jobs: int | None) -> SearchResult:
    """Start from single sensors, and add one to each set that enters the Pareto set."""
    _check_time("forward", problem, _sequential_sets(problem, evaluations), jobs)
    with task("Adding sensors") as advance:
        tally = SearchAccount(problem, evaluations, jobs, advance)
        follow_pareto(tally, smallest_sets(problem), one_more)
    return tally.result()


def backward(problem: Problem, evaluations: int | None, jobs: int | None) -> SearchResult:
    """Start from all sensors, and take one from each set that enters the Pareto set."""
    _check_time("backward", problem, _sequential_sets(problem, evaluations), jobs)
    with task("Removing sensors") as advance:
        tally = SearchAccount(problem, evaluations, jobs, advance)
        follow_pareto(tally, largest_sets(problem), one_fewer)
    return tally.result()


def follow_pareto(
    tally: SearchAccount, start: Masks, step: Callable[[Problem, Masks], Masks], until: int = sys.maxsize
) -> None:
    """The thesis's sequential search: `step` one sensor on from each new Pareto set, until none is new.

    It stops early once the tally holds `until` sets.
    """
    generation = start
    while len(generation) and not tally.spent and len(tally.gains) < until:
        tally.evaluate(generation, until - len(tally.gains))
        generation = step(tally.problem, np.intersect1d(generation, _pareto(tally)))


def _pareto(tally: SearchAccount) -> Masks:
    """The lowest price always keeps a set, even one that is no better than chance."""
    frontier, result = tally.frontier, tally.result()
    hulls = budget_hulls(frontier)
    masks = [] if hulls and hulls[0].cost == result.costs[0] else [result.cheapest]
    for rows in {vertex.rows for hull in hulls for vertex in hull.vertices}:
        masks += np.unique(frontier.mask[list(rows)])[:MOST_TIES].tolist()
    return np.array(masks, np.uint64)


def genetic(problem: Problem, evaluations: int | None, jobs: int | None, seed: int) -> SearchResult:
    """Breed from the sets that are best, or nearly best, for their cost under some operating condition.

    Cross-validated curves are rugged, so the neighbour of a runner-up is often a winner. Keeping
    runners-up is what lets this search find the sets that the sequential ones walk past.
    """
    budget = evaluations or EVALUATIONS_PER_SENSOR * len(problem.catalog.sensors)
    _check_time("genetic", problem, budget, jobs)
    everything = every_set(problem, budget)
    with task("Breeding sensor sets", budget if everything is None else len(everything)) as advance:
        tally = SearchAccount(problem, budget, jobs, advance)
        if everything is None:
            _seed(tally, budget)
            _evolve(tally, max(budget // GENERATIONS, 8), np.random.default_rng(seed))
        else:
            tally.evaluate(everything)
    return tally.result()


def _seed(tally: SearchAccount, budget: int) -> None:
    """Backward goes first: beside the forward search's sets, its large ones would be dropped at once."""
    follow_pareto(tally, largest_sets(tally.problem), one_fewer, until=int(budget * BACKWARD_SHARE))
    tally.evaluate(smallest_sets(tally.problem))
    follow_pareto(tally, smallest_sets(tally.problem), one_more, until=int(budget * SEEDING_SHARE))


def _evolve(tally: SearchAccount, brood: int, rng: np.random.Generator) -> None:
    problem, bits = tally.problem, sensor_bits(tally.problem)
    population = tally.evaluated()
    flips = MOST_FLIPS
    while not tally.spent and flips <= len(bits) + MOST_FLIPS:
        gains = np.array([tally.gains[mask] for mask in population.tolist()])
        population = population[survivors(problem.catalog.cost.totals(population), gains)]
        # Many children are repeats or break a limit, so far more are bred than evaluated.
        children = tally.evaluate(_breed(population, bits, flips, 8 * brood + 256, rng), brood)
        # Where the neighbourhood is used up, reach further; give up when even that finds little.
        flips = MOST_FLIPS if len(children) >= brood / 4 else flips + 1
        population = np.concatenate([children, population])


def survivors(cost: Ints, gains: Floats) -> Bools:
    """The sets in the first `LAYERS` fronts of cost against gain, under any one condition."""
    kept = np.zeros(len(cost), np.bool_)
    for gain in gains.T:
        order = np.lexsort((-gain, cost))
        first = np.r_[True, (np.diff(cost[order]) != 0) | (np.diff(gain[order]) != 0)]
        point = first.cumsum() - 1
        left = gain[order][first]
        for _ in range(LAYERS):
            left[left > np.r_[-np.inf, np.maximum.accumulate(left)[:-1]]] = -np.inf
        tie = np.arange(len(order)) - np.flatnonzero(first)[point]
        kept[order[np.isinf(left[point]) & (tie < MOST_TIES)]] = True
    return kept


def _breed(population: Masks, bits: Masks, flips: int, size: int, rng: np.random.Generator) -> Masks:
    """Half come from uniform crossover; each then has up to `flips` free sensors put in or taken out."""
    mother, father = rng.choice(population, (2, size))
    crossed = rng.random(size) < 0.5
    from_father = rng.integers(2**63, size=size, dtype=np.uint64) * crossed
    children: Masks = (mother & ~from_father) | (father & from_father)
    wanted = rng.integers(1, flips + 1, size) - crossed
    for flip in range(flips):
        children ^= rng.choice(bits, size) * (flip < wanted)
    return children
