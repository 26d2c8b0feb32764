"""A two-objective optimiser after MSOPS-II (Hughes, 2007), with pymoo's crossover and mutation.

The population is ranked along many target directions at once, and the targets spread themselves over
the directions in which solutions have been seen.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.errors import InputError

try:
    from pymoo.operators.crossover.sbx import cross_sbx
    from pymoo.operators.mutation.pm import mut_pm
    from pymoo.util.nds.non_dominated_sorting import NonDominatedSorting
except ImportError as error:
    raise InputError('A prototype front needs pymoo. Run: pip install "rigwatch[fronts]"') from error

VADS_POWER = 100
CROSSOVER_ETA, MUTATION_ETA = 15.0, 20.0  # pymoo's defaults
_TINY = 1e-6  # keeps logarithms finite for a perfect solution and for a target along an axis


@dataclass(frozen=True, eq=False)
class Solutions:
    """A row per solution."""

    variables: Floats
    objectives: Floats

    def take(self, rows: Ints) -> Self:
        return type(self)(self.variables[rows], self.objectives[rows])

    def then(self, other: Self) -> Self:
        return type(self)(
            np.vstack([self.variables, other.variables]), np.vstack([self.objectives, other.objectives])
        )


def msops(
    evaluate: Callable[[Floats], Floats],
    start: Floats,
    bounds: tuple[Floats, Floats],
    generations: int,
    rng: np.random.Generator,
) -> Solutions:
    """The non-dominated solutions seen, by rising first objective. Both objectives are minimised."""
    population = Solutions(start, evaluate(start))
    archive, targets = non_dominated(population), np.empty(0)
    for _ in range(generations):
        variables = _breed(population, archive, bounds, rng)
        children = Solutions(variables, evaluate(variables))
        archive = non_dominated(children.then(archive))
        pool = children.then(population)
        scaled = _scaled(pool.objectives)
        directions = np.arctan2(scaled[: len(start), 1], scaled[: len(start), 0])
        targets = thin_out(np.r_[targets, directions], len(start))
        population = pool.take(ranking(scaled, targets)[: len(start)])
    return archive


def non_dominated(solutions: Solutions) -> Solutions:
    """Of solutions with equal objectives the first stays, so that newcomers can drift over a plateau."""
    distinct = solutions.take(np.unique(solutions.objectives, axis=0, return_index=True)[1])
    return distinct.take(NonDominatedSorting().do(distinct.objectives, only_non_dominated_front=True))


def thin_out(angles: Floats, size: int) -> Floats:
    """Drop the more crowded of the two closest targets until `size` remain; the outermost stay."""
    kept = np.unique(angles)
    while len(kept) > size:
        gaps = kept[1:] - kept[:-1]
        i = int(gaps.argmin())
        before = gaps[i - 1] if i else np.inf
        after = gaps[i + 1] if i + 1 < len(gaps) else np.inf
        crowded = i if before < after else i + 1
        kept = np.concatenate([kept[:crowded], kept[crowded + 1 :]])
    return kept


def ranking(scaled: Floats, angles: Floats) -> Ints:
    """Best first: the best on each objective, then by each solution's best standing on any target."""
    targets = np.maximum([np.cos(angles), np.sin(angles)], _TINY)
    length = np.hypot(*scaled.T)[:, None]
    min_max = np.log(np.maximum(scaled[:, :1] / targets[0], scaled[:, 1:] / targets[1]))
    vads = np.log(length) - VADS_POWER * np.log(scaled @ targets / length)
    scores = np.hstack([min_max, vads])
    best, runner_up = np.partition(scores, 1, axis=0)[:2]
    fitness = (scores - np.where(scores == best, runner_up, best)).min(axis=1)
    fitness[[np.lexsort(scaled.T)[0], np.lexsort(scaled.T[::-1])[0]]] = -np.inf
    return np.argsort(fitness, kind="stable")


def _scaled(objectives: Floats) -> Floats:
    span = np.ptp(objectives, axis=0)
    return np.asarray((objectives - objectives.min(axis=0)) / np.where(span > 0, span, 1) + _TINY)


def _breed(
    population: Solutions, archive: Solutions, bounds: tuple[Floats, Floats], rng: np.random.Generator
) -> Floats:
    """One child of each member and the nearer, in objective space, of two archive entries."""
    size, width = population.variables.shape
    drawn = rng.integers(len(archive.variables), size=(2, size))
    nearer = np.linalg.norm(archive.objectives[drawn] - population.objectives, axis=2).argmin(axis=0)
    parents = np.array([population.variables, archive.variables[drawn[nearer, np.arange(size)]]])
    half = np.full((size, 1), 0.5)
    twins = cross_sbx(parents, *bounds, np.full((size, 1), CROSSOVER_ETA), half, half, random_state=rng)
    children = twins[rng.integers(2, size=size), np.arange(size)]
    eta, chance = np.full(size, MUTATION_ETA), np.full(size, 1 / width)
    return np.asarray(mut_pm(children, *bounds, eta, chance, at_least_once=True, random_state=rng))
