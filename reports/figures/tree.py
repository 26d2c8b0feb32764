"""The monitor's tree from left to right, so that long names have room."""

from dataclasses import dataclass, field

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from ...core.models.tree import LEAF
from ...core.text import count
from ..model_words import PlainTree, Span
from .canvas import BAD, FULL, GOOD, INK, MUTED, RULE, WASH, Plot, label

MOST_LEVELS = 5
MOST_SPLITS = 15
_ROW = 0.46
"""Inches."""


@dataclass
class _Drawing:
    plain: PlainTree
    axes: Axes
    opened: set[int]
    rows: int = 0
    lines: list[list[tuple[float, float]]] = field(default_factory=list)

    def branch(self, node: int, depth: int) -> float:
        """Draws a node with all that follows it, and returns its row."""
        tree = self.plain.tree
        feature, cycles = tree.feature[node], count(tree.cycles[node], "cycle")
        if node not in self.opened:
            self.rows += 1
            if feature != LEAF:
                self._box(depth, self.rows, f"More splits\n{cycles}", MUTED, "white")
            elif tree.score[node]:
                self._box(depth, self.rows, f"Alarm\n{cycles}", BAD, "#fdecea")
            else:
                self._box(depth, self.rows, f"No alarm\n{cycles}", GOOD, "#e9f5ee")
            return self.rows
        sides = [(self.branch(child, depth + 1), span) for child, span in self.plain.sides(node, Span())]
        row = (sides[0][0] + sides[1][0]) / 2
        for (end, span), offset, align in zip(sides, (-0.08, 0.1), ("bottom", "top"), strict=True):
            self.lines.append([(depth + 0.1, row), (depth + 0.1, end), (depth + 1, end)])
            words = span.in_words(self.plain.values[:, feature])
            self.axes.text(depth + 0.94, end + offset, words, ha="right", va=align, size=8, color=MUTED)
        self._box(depth, row, label(self.plain.labels[feature], 24), INK, WASH)
        return row

    def _box(self, depth: int, row: float, text: str, colour: str, fill: str) -> None:
        frame = {"boxstyle": "round,pad=0.35", "facecolor": fill, "edgecolor": RULE, "linewidth": 0.6}
        self.axes.text(depth, row, text, va="center", size=8.5, color=colour, bbox=frame)


def tree(plain: PlainTree) -> Plot:
    opened = _busiest_splits(plain)
    rows = len(opened) + 1
    figure = Figure((FULL, _ROW * (rows + 0.8)))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.08, MOST_LEVELS + 0.65), ylim=(rows + 0.8, 0))
    axes.set_axis_off()
    drawing = _Drawing(plain, axes, opened)
    drawing.branch(0, 0)
    axes.add_collection(LineCollection(drawing.lines, colors=MUTED, linewidths=0.7))
    splits = sum(feature != LEAF for feature in plain.tree.feature)
    caption = (
        "Read from left to right. Splits that cannot change the alarm are left out, and limits are rounded."
    )
    if len(opened) < splits:
        caption += f" These are the {len(opened)} busiest of {splits:,} splits."
    return Plot("The tree", f"{caption} The counts are design cycles.", figure)


def _busiest_splits(plain: PlainTree) -> set[int]:
    tree, opened = plain.tree, set[int]()
    depths = {0: 0}
    while depths and len(opened) < MOST_SPLITS:
        node = max(depths, key=lambda node: tree.cycles[node])
        depth = depths.pop(node)
        if tree.feature[node] != LEAF and depth < MOST_LEVELS:
            opened.add(node)
            depths |= dict.fromkeys((tree.left[node], tree.right[node]), depth + 1)
    return opened
