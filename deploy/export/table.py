"""The tree as constant tables for the loop in table.c.jinja."""

from dataclasses import dataclass

from ...core.tree import LEAF, Tree
from .bits import float_bits


@dataclass(frozen=True)
class Table:
    """Entries below `len(tests)` are splits. The rest are the distinct scores, which leaves share."""

    words: list[int]
    """A split's threshold as an ordered integer, or a score's bits."""
    tests: list[int]
    """For each split: twice its feature, plus 1 if NaN goes right."""
    children: list[int]
    """For each split: the left entry, then the right."""


def ordered(value: float) -> int:
    """Bits that sort as the floats do when they are read as a signed integer."""
    bits = float_bits(value)
    return bits ^ 0x7FFFFFFF if value < 0 else bits


def tabulate(tree: Tree) -> Table:
    splits = [node for node, feature in enumerate(tree.feature) if feature != LEAF]
    scores = sorted(set(tree.leaf_scores().tolist()))
    split_entry = {node: entry for entry, node in enumerate(splits)}
    score_entry = {score: entry for entry, score in enumerate(scores, len(splits))}
    return Table(
        words=[ordered(tree.threshold[node]) for node in splits] + [float_bits(score) for score in scores],
        tests=[2 * tree.feature[node] + (not tree.missing_left[node]) for node in splits],
        children=[
            split_entry[child] if child in split_entry else score_entry[tree.score[child]]
            for node in splits
            for child in (tree.left[node], tree.right[node])
        ],
    )


def width(values: list[int]) -> int:
    """The bits of the smallest unsigned C type that holds them all."""
    return next(bits for bits in (8, 16, 32) if max(values) < 1 << bits)
