"""Whole trees, grown by the same walk as those that are cross-validated."""

from collections.abc import Sequence

import numpy as np

from ...core.arrays import Bools, Ints, Singles
from ...core.models.settings import TreeSettings
from ...core.models.tree import LEAF, Tree, singles
from ...core.models.votes import VoteGrid
from .lanes import Lanes, Sample, sort_lanes, whole_sample
from .state import Records, Rules, new_walk


def grow(
    values: Singles, fault: Bools, settings: TreeSettings, columns: Ints | Sequence[int] | None = None
) -> Tree:
    """A tree that may read only `columns`. Its features count the columns of `values`."""
    if settings.trees > 1:
        raise ValueError("these are the settings of a forest, which needs the runs and sensors of a problem")
    table = singles(values)
    if len(table) == 0 or len(table) != len(fault):
        raise ValueError(f"cannot grow a tree from {len(table)} cycles and {len(fault)} labels")
    allowed = np.arange(table.shape[1]) if columns is None else np.unique(np.asarray(columns, np.int64))
    lanes = sort_lanes(table[:, allowed], fault, np.zeros(len(allowed), np.int64), sensors=1)
    return grow_sample(lanes, whole_sample(lanes), 1, settings, allowed)


def grow_sample(lanes: Lanes, sample: Sample, mask: int, settings: TreeSettings, columns: Ints) -> Tree:
    """The tree of a `sample` for the set `mask`. `columns` gives the number that each feature is to have."""
    from .walk import finish

    masks, no_tests = np.array([mask], np.int64), np.empty(0, np.uint32)
    walk = new_walk(lanes, sample, masks, no_tests, np.zeros(2, np.int64), traced=True)
    walk = finish(lanes, Rules.of(settings), walk)
    step = VoteGrid.of(settings.trees).step if settings.trees > 1 else 1.0
    return _tree(walk.trace[: walk.cursor["traced"][0]], columns, step)


def _tree(trace: Records, columns: Ints, score_step: float) -> Tree:
    """Renumber the nodes from children first to parents first, dropping those below a merged node."""
    is_leaf = (trace["leaf"] >= 0).tolist()
    waiting: list[tuple[int, list[int]]] = []  # the depth and the nodes of each subtree without a parent yet
    right_child = np.zeros(len(trace), np.int64)
    for node, depth in enumerate(trace["depth"].tolist()):
        subtree = [node]
        if waiting and waiting[-1][0] > depth:
            (_, right), (_, left) = waiting.pop(), waiting.pop()
            if not is_leaf[node]:
                subtree += left + right
                right_child[node] = right[0]
        waiting.append((depth, subtree))
    order = np.array(waiting[0][1])
    number = np.zeros(len(trace), np.int64)
    number[order] = np.arange(len(order))
    nodes = trace[order]
    splits = nodes["leaf"] < 0
    feature = np.full(len(nodes), LEAF)
    feature[splits] = columns[nodes["feature"][splits]]
    return Tree.model_construct(  # sound by construction, and checking would take longer than growing
        feature=tuple(feature.tolist()),
        threshold=tuple(np.where(splits, nodes["threshold"], 0).tolist()),
        missing_left=tuple((splits & (nodes["missing_left"] != 0)).tolist()),
        left=tuple(np.where(splits, number[order] + 1, LEAF).tolist()),
        right=tuple(np.where(splits, number[right_child[order]], LEAF).tolist()),
        score=tuple((nodes["score"] * score_step).tolist()),
        cycles=tuple(nodes["cycles"].tolist()),
    )
