"""What each tree of a forest is grown on, and how their summed votes are ranked like one tree's leaves.

A random forest draws features afresh at every node, from those of the set, so no two sets would share a node.
Here each tree keeps one sample of the runs and of each sensor's features, whatever the set or the fold.
"""

from math import ceil
from typing import NamedTuple

import numpy as np

from ...core.arrays import Bools, Ints
from ..sets.problem import Problem
from .lanes import Indices
from .state import LEAF, Leaves, Votes

SHARE_OF_RUNS = 0.8
SHARE_OF_FEATURES = 0.5
MOST_LOPSIDED = 3
"""A tree gets at most this many runs of one class for each run that holds the other."""


class TreeSample(NamedTuple):
    """Which of the problem's cycles and columns one tree may see."""

    rows: Bools
    columns: Bools


def tree_samples(problem: Problem, trees: int) -> list[TreeSample]:
    """The samples of a forest of that many `trees`. Those of a smaller forest are the first of them."""
    run = np.unique(problem.run, return_inverse=True)[1]
    strata = _strata(run, problem.fault)
    widths = [len(sensor.features) for sensor in problem.catalog.sensors]
    samples = []
    for tree in range(trees):
        rng = np.random.default_rng(tree)
        taken = np.concatenate([rng.permutation(runs)[:size] for runs, size in strata])
        columns = np.concatenate([_features(width, tree) for width in widths])
        samples.append(TreeSample(np.isin(run, taken), columns))
    return samples


def _strata(run: Ints, fault: Bools) -> list[tuple[Ints, int]]:
    """The healthy, the faulty and the mixed runs, each with how many of them a tree gets."""
    share = np.bincount(run, fault) / np.bincount(run)
    kinds = [np.flatnonzero(kind) for kind in (share == 0, share == 1, (share > 0) & (share < 1))]
    healthy, faulty, mixed = (ceil(SHARE_OF_RUNS * len(runs)) for runs in kinds)
    sizes = (
        min(healthy, MOST_LOPSIDED * max(faulty + mixed, 1)),
        min(faulty, MOST_LOPSIDED * max(healthy + mixed, 1)),
        mixed,
    )
    return list(zip(kinds, sizes, strict=True))


def _features(width: int, tree: int) -> Bools:
    """Neither a sensor's name nor its place in the study has a say, so neither changes a forest."""
    return np.random.default_rng([tree, width]).permutation(width) < ceil(SHARE_OF_FEATURES * width)


def leaves_of(votes: Votes, fault: Bools, step: float) -> Leaves:
    """A leaf for each total and class. It lists a set once for every such cycle that the set gave that total.

    `votes` has a row for each test cycle, labelled in `fault`, and a column per set.
    """
    keys = (2 * votes + fault[:, None]).ravel()
    members: Indices = (np.argsort(keys, kind="stable") % votes.shape[1]).astype(np.uint32)
    counts = np.bincount(keys)
    found = np.flatnonzero(counts)
    records = np.empty(len(found), LEAF)
    records["score"], records["faults"], records["healthy"] = found // 2 * step, found % 2, 1 - found % 2
    records["stop"] = np.cumsum(counts[found])
    records["start"] = records["stop"] - counts[found]
    return Leaves(records, members)
