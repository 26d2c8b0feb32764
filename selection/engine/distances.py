"""Distances from the healthy cycles, for many sensor sets. The sets of a fold share its correlations."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...core.arrays import Bools, Ints, Masks
from ...core.errors import InputError
from ...core.models.distance import MOST_FEATURES, Cloud, Distance, whole_scores
from ..sets.problem import Problem
from .lanes import Indices
from .state import Votes


def fit_distance(problem: Problem, mask: int, rows: Bools) -> Distance:
    """From the healthy cycles among the `rows`."""
    if not 0 < len(columns := _columns(problem, mask)) <= MOST_FEATURES:
        raise InputError(
            f"{problem.catalog.name(mask)} has {len(columns):,} features, and a distance takes 1 to "
            f"{MOST_FEATURES}. Take other sensors, or change their statistics, segments or frequency_bands."
        )
    return _cloud(problem, rows).distance(columns)


def distance_votes(
    problem: Problem, block: Masks, tested: Indices, on_pause: Callable[[], None] | None = None
) -> Votes:
    """Whole scores, by `tested` cycle and set, of distances that were fitted on all other cycles.

    A set that no distance can be fitted on scores 0 throughout.
    """
    kept = np.ones(len(problem.fault), np.bool_)
    kept[tested] = False
    cloud, votes = _cloud(problem, kept), np.zeros((len(tested), len(block)), np.uint16)
    deviations = cloud.deviations(problem.values[tested])
    for place, mask in enumerate(block.tolist()):
        if 0 < len(columns := _columns(problem, mask)) <= MOST_FEATURES:
            votes[:, place] = whole_scores(deviations[:, columns], *cloud.weights(columns))
        if on_pause:
            on_pause()
    return votes


def _cloud(problem: Problem, rows: Bools) -> Cloud:
    return replace(Cloud.of(problem.values[rows & ~problem.fault]), gaps=problem.gaps)


def _columns(problem: Problem, mask: int) -> Ints:
    read = mask >> problem.owners & 1
    read[list(problem.blank)] = 0
    return np.flatnonzero(read)
