"""A map of which set wins, over the budget and the slope S."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from math import log10

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba

from ...selection.rocchc.hull import BudgetHull, Slope, budget_hulls
from ..contents import FaultResults
from .canvas import BAR_ROOM, CHOSEN, FULL, INK, WASH, CostScale, Plot, label, new_axes

DECADES = 2.5
"""The map spans slopes this many powers of ten either side of 1."""
MOST_ROW_LABELS = 40
_CHARACTERS_PER_DECADE = 27


@dataclass(frozen=True)
class _Cell:
    """A stretch of log S, in one row of the map, over which the same sets win."""

    row: int
    masks: tuple[int, ...]
    low: float
    high: float

    def overlaps(self, other: "_Cell") -> bool:
        return other.low < self.high and self.low < other.high

    def corners(self) -> list[tuple[float, float]]:
        top = self.row + 1
        return [(self.low, self.row), (self.low, top), (self.high, top), (self.high, self.row)]


def winners(target: FaultResults, scale: CostScale) -> Plot:
    catalog, hulls = target.catalog, budget_hulls(target.frontier)
    height = 1.3 + 0.21 * min(max(len(hulls), 4), MOST_ROW_LABELS)
    x_label = "S = (healthy cycles · cost of a false alarm) / (faulty cycles · cost of a miss)"
    figure, axes = new_axes(x_label, "Budget", FULL, height, left=1.05, right=BAR_ROOM)
    rows = [list(_cells(target, row, hull)) for row, hull in enumerate(hulls)]
    cells = [cell for row in rows for cell in row]
    colours = scale.colours([catalog.cost_of(cell.masks[0]) for cell in cells])
    colours[[target.chosen_mask in cell.masks for cell in cells]] = to_rgba(CHOSEN)
    boxes = [cell.corners() for cell in cells]
    axes.add_collection(PolyCollection(boxes, facecolors=colours, edgecolors="face", linewidths=0.4))
    axes.add_collection(LineCollection(list(_borders(rows)), colors="white", linewidths=0.9))
    if len(hulls) <= 1.5 * MOST_ROW_LABELS:
        for cell, colour in zip(cells, colours, strict=True):
            below = rows[cell.row - 1] if cell.row else []
            if not any(other.masks == cell.masks and other.overlaps(cell) for other in below):
                _name(axes, target, cell, "white" if colour[1] < 0.62 else INK)
    ticks = range(0, len(hulls), -(-len(hulls) // MOST_ROW_LABELS))
    axes.set_yticks(
        [row + 0.5 for row in ticks], [scale.text(catalog.cost.amount(hulls[row].cost)) for row in ticks]
    )
    axes.set_xticks(range(-2, 3), ["0.01: misses dominate", "0.1", "1", "10", "100: false alarms dominate"])
    axes.tick_params(axis="y", labelsize=8.5)
    axes.set(xlim=(-DECADES, DECADES), ylim=(0, len(hulls)), facecolor=WASH)
    axes.grid(visible=False)
    scale.add_bar(figure)
    chosen = ", and the chosen set is orange" if any(target.chosen_mask in c.masks for c in cells) else ""
    caption = (
        f"Each area is one set, with its number in the Pareto table{chosen}. A wide area is a choice that "
        "survives a wrong guess at S; a tall one is not beaten by more money. Where the map is grey, always "
        "alarming (left) or never alarming (right) is as good as any monitor."
    )
    return Plot("Which BOM wins, by budget and slope S", caption, figure)


def _cells(target: FaultResults, row: int, hull: BudgetHull) -> Iterator[_Cell]:
    masks = target.frontier.mask
    stretches = groupby(hull.vertices, lambda vertex: tuple(dict.fromkeys(masks[list(vertex.rows)].tolist())))
    for sets, (*vertices,) in stretches:
        low, high = _place(vertices[-1].slope_low), _place(vertices[0].slope_high)
        if low < high:
            yield _Cell(row, sets, low, high)


def _place(slope: Slope) -> float:
    return DECADES if slope is None else min(max(log10(max(float(slope), 1e-9)), -DECADES), DECADES)


def _borders(rows: list[list[_Cell]]) -> Iterator[list[tuple[float, float]]]:
    """None runs between two rows where the same sets go on winning."""
    for below, row in pairwise([[], *rows]):
        for cell in row:
            yield from (cell.corners()[:2], cell.corners()[2:])
            for other in below:
                if other.masks != cell.masks and other.overlaps(cell):
                    yield [(max(cell.low, other.low), cell.row), (min(cell.high, other.high), cell.row)]


def _name(axes: Axes, target: FaultResults, cell: _Cell, colour: str) -> None:
    """As much as fits."""
    names, numbers = list(map(target.catalog.name, cell.masks)), target.pareto_numbers
    short = ", ".join(str(numbers[name]) for name in names if name in numbers)
    room = (cell.high - cell.low) * _CHARACTERS_PER_DECADE
    for text in (label(f"{short} {' or '.join(names)}", 200), short):
        if 0 < len(text) <= room:
            middle = (cell.low + cell.high) / 2
            axes.text(middle, cell.row + 0.45, text, ha="center", va="center", size=8, color=colour)
            return
