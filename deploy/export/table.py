"""Trees as constant tables for the loops in table.c.jinja."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ...core.models.tree import LEAF, Tree
from .c_text import float_bits


@dataclass(frozen=True)
class PackedTrees:
    """The splits of one tree, or of a forest's trees one after another."""

    words: list[int] = field(default_factory=list)
    """A split's threshold as a sort key, or a score's bits."""
    tests: list[int] = field(default_factory=list)
    """For each split: twice its feature, plus 1 if it is negated so that NaN can go with the low values."""
    children: list[int] = field(default_factory=list)
    """For each split: the child for keys up to the threshold's, then for those above."""
    roots: list[int] = field(default_factory=list)
    """In a forest, each tree's first split."""

    def add_split(self, tree: Tree, node: int) -> tuple[int, int]:
        """Append the word and test of the `tree`'s `node`, and return its children in the table's order."""
        cut, left, right = tree.threshold[node], tree.left[node], tree.right[node]
        self.tests.append(2 * tree.feature[node] + (not tree.missing_left[node]))
        if tree.missing_left[node]:
            self.words.append(sort_key(cut))
            return left, right
        # x > cut or NaN, where -x < -cut or NaN. Below +0 come -0 and then the numbers under 0.
        self.words.append(sort_key(-cut) - (2 if cut == 0 else 1))
        return right, left


def sort_key(value: float) -> int:
    """The unsigned integer that table.c.jinja makes of a float. NaNs of both signs sort lowest."""
    bits = float_bits(value)
    return ((bits ^ 0x7FFFFFFF if value < 0 else bits) + 0x807FFFFF) & 0xFFFFFFFF


def tabulate(tree: Tree) -> PackedTrees:
    """A child is the number of an entry. After the splits come the distinct scores, which leaves share."""
    splits = _splits(tree)
    scores = sorted(set(tree.leaf_scores().tolist()))
    entry = {node: index for index, node in enumerate(splits)}
    score_entry = {score: index for index, score in enumerate(scores, len(splits))}
    table = PackedTrees()
    for node in splits:
        sides = table.add_split(tree, node)
        table.children.extend(entry[n] if n in entry else score_entry[tree.score[n]] for n in sides)
    table.words.extend(map(float_bits, scores))
    return table


def tabulate_forest(trees: Sequence[Tree], step: float) -> PackedTrees:
    """A child is twice its distance from its parent, or twice a leaf's votes plus 1. Either fits a byte, as
    a rule, however many `trees` there are. Each must have a split; `step` is the score of one vote.
    """
    table = PackedTrees()
    for tree in trees:
        table.roots.append(len(table.tests))
        entry = {node: index for index, node in enumerate(_splits(tree))}
        for node in entry:
            table.children.extend(
                2 * (entry[n] - entry[node]) if n in entry else 2 * int(tree.score[n] / step) + 1
                for n in table.add_split(tree, node)
            )
    return table


def _splits(tree: Tree) -> list[int]:
    return [node for node, feature in enumerate(tree.feature) if feature != LEAF]
