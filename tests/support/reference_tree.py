"""Plain CART, one set at a time in exact arithmetic: slow, and the definition of what the engine computes."""

import math
from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise
from typing import Any

import numpy as np

from rigwatch.core.arrays import Bools, Singles
from rigwatch.core.models.settings import LEAST_EVIDENCE, LEAST_SHARE, TreeSettings
from rigwatch.core.models.tree import FLOAT32_MAX, LEAF, Tree, round_down
from rigwatch.core.models.votes import VoteGrid
from rigwatch.selection.engine.forest import tree_samples
from rigwatch.selection.sets.problem import Problem

Nodes = list[dict[str, Any]]


def grow(values: Singles, fault: Bools, settings: TreeSettings) -> Tree:
    nodes: Nodes = []
    needed = max(LEAST_EVIDENCE, LEAST_SHARE * _deviance(fault)) if settings.compact else -math.inf
    _add_node(nodes, values, fault, settings, 0, needed)
    return Tree(**{key: tuple(node[key] for node in nodes) for key in nodes[0]})


def held_out_scores(problem: Problem, mask: int, variant: int = 0) -> Singles:
    settings, columns = problem.variants[variant], problem.catalog.columns(mask)
    everything = np.ones(len(problem.fault), bool), np.ones(problem.values.shape[1], bool)
    scores = np.zeros(len(problem.fault), np.float32)
    for rows, readable in tree_samples(problem, settings.trees) if settings.trees > 1 else [everything]:
        values = problem.values[:, columns[readable[columns]]]
        for test in (problem.fold == fold for fold in np.unique(problem.fold)):
            scores[test] += grow(values[rows & ~test], problem.fault[rows & ~test], settings).scores(
                values[test]
            )
    return scores


def _add_node(
    nodes: Nodes, values: Singles, fault: Bools, settings: TreeSettings, depth: int, needed: float
) -> int:
    index, cycles, faults = len(nodes), len(fault), int(fault.sum())
    score = Fraction(faults + 1, cycles + 2) if settings.laplace else Fraction(faults, max(cycles, 1))
    if settings.trees > 1:
        grid = VoteGrid.of(settings.trees)
        score = math.floor(score * grid.most + Fraction(1, 2)) * grid.step
    leaf = {"feature": LEAF, "threshold": 0.0, "missing_left": False, "left": LEAF, "right": LEAF}
    nodes.append(leaf | {"score": float(np.float32(float(score))), "cycles": cycles})
    if cycles < settings.min_split or faults in (0, cycles) or depth == settings.max_depth:
        return index
    splits = [s for s in _splits(values) if settings.min_leaf <= s[1].sum() <= cycles - settings.min_leaf]
    if not splits:
        return index
    rule, goes = min(splits, key=lambda s: _gini(fault[s[1]], settings) + _gini(fault[~s[1]], settings))
    if _deviance(fault) - (_deviance(fault[goes]) + _deviance(fault[~goes])) < needed:
        return index
    left = _add_node(nodes, values[goes], fault[goes], settings, depth + 1, needed)
    right = _add_node(nodes, values[~goes], fault[~goes], settings, depth + 1, needed)
    error, left_error, right_error = (
        min(_weigh(part, settings)) for part in (fault, fault[goes], fault[~goes])
    )
    if (
        settings.merge
        and settings.trees == 1
        and len(nodes) == index + 3
        and error <= left_error + right_error
    ):
        del nodes[left:]
    else:
        nodes[index] |= rule | {"left": left, "right": right}
    return index


def _splits(values: Singles) -> Iterator[tuple[dict[str, Any], Bools]]:
    """Every split and the rows that it sends left. Of equally good ones, the first wins."""
    for feature, column in enumerate(values.T):
        missing = np.isnan(column)
        cuts = [round_down((low + high) / 2) for low, high in pairwise(np.unique(column[~missing]).tolist())]
        if missing.any():
            rules = [(cut, False) for cut in [*cuts, FLOAT32_MAX]] + [(cut, True) for cut in cuts]
        else:  # a value that is missing later on follows the majority
            rules = [(cut, bool(2 * (column <= cut).sum() > len(column))) for cut in cuts]
        for cut, missing_left in rules:
            rule = {"feature": feature, "threshold": cut, "missing_left": missing_left}
            yield rule, np.where(missing, missing_left, column <= cut)


def _deviance(fault: Bools) -> float:
    counts = np.bincount(fault, minlength=2).tolist()
    return -2 * sum(count * math.log(count / len(fault)) for count in counts if count)


def _weigh(fault: Bools, settings: TreeSettings) -> tuple[int, int]:
    faults = int(np.count_nonzero(fault))
    return settings.weights[0] * (len(fault) - faults), settings.weights[1] * faults


def _gini(fault: Bools, settings: TreeSettings) -> Fraction:
    """The impurity of a node times its weight."""
    healthy, faulty = _weigh(fault, settings)
    return Fraction(2 * healthy * faulty, healthy + faulty)
