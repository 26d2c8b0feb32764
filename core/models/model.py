"""The one interface to a fitted model. Only code that exports, tests or draws nodes looks at its trees."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, Singles
from .tree import LEAF, Tree, singles


@dataclass(frozen=True)
class Model:
    """CART trees whose leaf scores add up to the model's. A single tree is a forest of one."""

    trees: tuple[Tree, ...]

    @property
    def nodes(self) -> int:
        return sum(len(tree.feature) for tree in self.trees)

    def node_name(self, tree: int, node: int) -> str:
        """As in "split 4" or "leaf 7", and in a forest "tree 2, leaf 7". Both numbers count from 0."""
        name = f"{'leaf' if self.trees[tree].feature[node] == LEAF else 'split'} {node}"
        return name if len(self.trees) == 1 else f"tree {tree}, {name}"

    def scores(self, values: ArrayLike) -> Singles:
        """A score from 0 to 1 for each row of an N by F table."""
        table = np.ascontiguousarray(singles(values))
        return singles(sum(tree.scores(table) for tree in self.trees))

    def score_range(self) -> tuple[float, float]:
        """No score lies outside these two."""
        leaves = [tree.leaf_scores() for tree in self.trees]
        return float(sum(one.min() for one in leaves)), float(sum(one.max() for one in leaves))

    def features_read(self) -> tuple[int, ...]:
        return tuple(sorted({feature for tree in self.trees for feature in tree.features_read()}))

    def features_deciding(self, threshold: float) -> tuple[int, ...]:
        """Those that an alarm can depend on; the rest only grade the score. In a sum, that is any."""
        return (self.alarm_tree(threshold) or self).features_read()

    def alarm_tree(self, threshold: float) -> Tree | None:
        """The smallest tree that scores 1 where the model alarms and 0 elsewhere. A forest has none."""
        if len(self.trees) > 1:
            return None
        outcomes = tuple(float(score >= threshold) for score in self.trees[0].score)
        return _collapse(self.trees[0].model_copy(update={"score": outcomes}))

    def collapsed(self) -> Self:
        """The same scores, without the splits that change none."""
        return type(self)(tuple(_collapse(tree) for tree in self.trees))

    def importance(self, columns: int) -> Floats:
        """How much each of `columns` features moves the score; 0 for those that are not read."""
        return np.asarray(sum(tree.importance(columns) for tree in self.trees))

    def compact(self) -> Self:
        """The same model over just the columns `features_read()`, in that order."""
        read = self.features_read()
        return type(self)(tuple(tree.over(read) for tree in self.trees))


def _collapse(tree: Tree) -> Tree:
    """Replace each subtree whose leaves all have one score by a single leaf."""
    only_score: dict[int, float] = {}
    for node in reversed(range(len(tree.feature))):
        left, right = tree.left[node], tree.right[node]
        if tree.feature[node] == LEAF:
            only_score[node] = tree.score[node]
        elif left in only_score and only_score[left] == only_score.get(right):
            only_score[node] = only_score[left]
    kept = [0]
    for node in kept:
        if node not in only_score:
            kept += [tree.left[node], tree.right[node]]
    place = {node: index for index, node in enumerate(kept)}
    splits = [
        (LEAF, 0.0, False, LEAF, LEAF)
        if node in only_score
        else (
            tree.feature[node],
            tree.threshold[node],
            tree.missing_left[node],
            place[tree.left[node]],
            place[tree.right[node]],
        )
        for node in kept
    ]
    columns = zip(
        ("feature", "threshold", "missing_left", "left", "right"), zip(*splits, strict=True), strict=True
    )
    return Tree(
        **dict(columns),
        score=tuple(only_score.get(node, tree.score[node]) for node in kept),
        cycles=tuple(tree.cycles[node] for node in kept),
    )
