"""The one interface to a fitted model. Only code that exports, tests or draws it looks at its parts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, Singles
from .compensation import Effect, compensated
from .distance import Distance
from .tree import LEAF, Tree, singles


@dataclass(frozen=True)
class Model:
    """CART trees whose leaf scores add up to the model's, or else a distance. A tree is a forest of one."""

    trees: tuple[Tree, ...] = ()
    distance: Distance | None = None
    compensation: tuple[Effect, ...] = ()
    """What is taken off the features before the trees or the distance read them."""

    @property
    def nodes(self) -> int:
        return sum(len(tree.feature) for tree in self.trees)

    @property
    def is_tree(self) -> bool:
        """A single tree has a few scores, which move with its training cycles. Other models' are steady."""
        return len(self.trees) == 1

    @property
    def noun(self) -> str:
        return "distance" if self.distance else "tree" if self.is_tree else "forest"

    def node_name(self, tree: int, node: int) -> str:
        """As in "split 4" or "leaf 7", and in a forest "tree 2, leaf 7". Both numbers count from 0."""
        name = f"{'leaf' if self.trees[tree].feature[node] == LEAF else 'split'} {node}"
        return name if self.is_tree else f"tree {tree}, {name}"

    def inputs(self, values: ArrayLike) -> Singles:
        """An N by F table as the trees or the distance read it."""
        return compensated(values, self.compensation)

    def scores(self, values: ArrayLike) -> Singles:
        """A score from 0 to 1 for each row of an N by F table."""
        table = self.inputs(values)
        if self.distance:
            return self.distance.scores(table)
        return singles(sum(tree.scores(table) for tree in self.trees))

    def score_range(self) -> tuple[float, float]:
        """No score lies outside these two."""
        if self.distance:
            return 0.0, self.distance.highest_score
        leaves = [tree.leaf_scores() for tree in self.trees]
        return float(sum(one.min() for one in leaves)), float(sum(one.max() for one in leaves))

    def features_read(self) -> tuple[int, ...]:
        """Conditions are among them."""
        own = {feature for tree in self.trees for feature in tree.features_read()}
        own.update(self.distance.feature if self.distance else ())
        return tuple(sorted(own | {one.condition for one in self.compensation if own & set(one.feature)}))

    def features_deciding(self, threshold: float) -> tuple[int, ...]:
        """Those that an alarm can depend on; the rest only grade the score. In a sum, that is any."""
        tree = self.alarm_tree(threshold)
        return (replace(self, trees=(tree,)) if tree else self).features_read()

    def alarm_tree(self, threshold: float) -> Tree | None:
        """Of a single tree: the smallest that scores its `inputs` 1 where it alarms, and 0 elsewhere."""
        if not self.is_tree:
            return None
        outcomes = tuple(float(score >= threshold) for score in self.trees[0].score)
        return _collapse(self.trees[0].model_copy(update={"score": outcomes}))

    def collapsed(self) -> Self:
        """The same scores, without the splits that change none."""
        return replace(self, trees=tuple(_collapse(tree) for tree in self.trees))

    def importance(self, columns: int) -> Floats:
        """How much each of `columns` features moves the score; 0 for conditions and those not read."""
        if self.distance:
            return np.bincount(self.distance.feature, minlength=columns).astype(np.float64)
        return np.asarray(sum(tree.importance(columns) for tree in self.trees))

    def credits(self, values: ArrayLike) -> Floats:
        """For each row of an N by F table, how much each feature lifts its score.

        Each split credits its feature with the change of score from the node to the child that the row takes.
        A distance credits it with its squared deviation.
        """
        table = self.inputs(values)
        credits = np.zeros(table.shape)
        if distance := self.distance:
            credits[:, list(distance.feature)] = (distance.deviations(table) / distance.spread) ** 2
        for tree in self.trees:
            by_node = np.zeros((len(tree.feature), table.shape[1]))
            for node, feature in enumerate(tree.feature):  # children follow their parent
                for child in () if feature == LEAF else (tree.left[node], tree.right[node]):
                    by_node[child] = by_node[node]
                    by_node[child, feature] += tree.score[child] - tree.score[node]
            credits += by_node[tree.leaves(table)]
        return credits

    def compact(self) -> Self:
        """The same model over just the columns `features_read()`, in that order."""
        return self.over(self.features_read())

    def over(self, columns: Sequence[int]) -> Self:
        """The same model for a table that holds just these `columns`, in this order."""
        place, distance = {old: new for new, old in enumerate(columns)}, self.distance
        return type(self)(
            tuple(tree.over(columns) for tree in self.trees),
            distance and distance.model_copy(update={"feature": tuple(place[at] for at in distance.feature)}),
            tuple(one.over(place) for one in self.compensation if one.condition in place),
        )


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
