"""What money buys, what errors cost, and which set wins, as the budget and the slope S change."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from math import ceil, log10

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import to_rgba

from ...core.text import stated_percent
from ...selection.choice.rules import rates
from ...selection.rocchc.hull import BudgetHull, Slope, budget_hulls
from ..contents import FaultResults
from .canvas import (
    BLUE,
    CHOSEN,
    FULL,
    INK,
    MUTED,
    WASH,
    CostScale,
    Plot,
    add_legend,
    in_percent,
    label,
    mark_chosen,
    new_axes,
    text_width,
)

DECADES = 2.5
"""The map spans slopes this many powers of ten either side of 1."""
MOST_ROW_LABELS = 40


def value_for_money(target: FaultResults, scale: CostScale) -> Plot:
    monitor, frontier, required = target.monitor, target.frontier, target.requirement
    tpr, fpr = rates(frontier)
    if required.max_fpr is None:
        measure, value = "TPR minus FPR", tpr - fpr
    else:
        measure = f"TPR at an FPR of at most {stated_percent(required.max_fpr)}"
        value = np.where(fpr <= required.max_fpr, tpr, 0)
    figure, axes = new_axes(scale.title, measure)
    best = np.maximum.accumulate(value)
    steps = np.flatnonzero(np.diff(best, prepend=-1) > 0)
    steps = steps[np.diff(frontier.cost[steps], append=2**62) > 0]
    places = scale.place([target.catalog.cost.amount(cost) for cost in frontier.cost[steps]])
    axes.step([*places, 1], [*best[steps], *best[-1:]][: len(places) + 1], where="post", color=BLUE)
    axes.plot(places, best[steps], "o", color=BLUE, markersize=3.5)
    if required.max_fpr is not None and required.min_tpr is not None:
        axes.axhline(required.min_tpr, color=MUTED, linestyle=":", linewidth=1, label="Required")
    if monitor and (own := target.chosen_point):
        mark_chosen(
            axes, float(scale.place([monitor.cost])[0]), own.tpr - own.fpr * (required.max_fpr is None)
        )
    add_legend(axes, "lower right")
    ticks, costs = scale.ticks()
    apart = np.diff(ticks).min(initial=1) * axes.get_position().width * figure.get_figwidth()
    every = ceil(1.4 * scale.tick_width / apart) or 1
    axes.set_xticks(ticks[::every], costs[::every])
    axes.set(xlim=(-0.03, 1.03), ylim=(max(axes.get_ylim()[0] - 0.05, -0.02), 1.02))
    in_percent(axes.yaxis)
    caption = "The best cross-validated result within each budget. Small steps may be noise."
    return Plot("What money buys", caption, figure)


def cost_curves(target: FaultResults, scale: CostScale) -> Plot:
    x_label = "Operating condition: the weight of misses, 1 / (1 + S)"
    figure, axes = new_axes(x_label, "Normalised expected cost", right=scale.bar_room)
    designs = target.selection.pareto
    lines = [np.c_[design.cost_curve.x, design.cost_curve.cost] for design in designs]
    axes.add_collection(
        LineCollection(lines, colors=scale.colours([d.cost for d in designs]), linewidths=0.9)
    )
    axes.plot([0, 0.5, 1], [0, 0.5, 0], color=MUTED, linestyle="--", linewidth=0.8, label="No monitor")
    if target.chosen_mask in target.pareto_masks:
        axes.plot(
            *lines[target.pareto_masks.index(target.chosen_mask)].T, color=CHOSEN, lw=2, label="Chosen set"
        )
    axes.set(xlim=(0, 1), ylim=(-0.005, 1.04 * max(0.5, *(line[:, 1].max() for line in lines))))
    axes.legend(loc="upper right")
    scale.add_bar(figure)
    caption = (
        "Lower is better. For each condition the threshold is picked on other folds than it is costed on. "
        "The area under a curve is the set's AEC."
    )
    return Plot("Cost curves", caption, figure)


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
    ticks = range(0, len(hulls), -(-len(hulls) // MOST_ROW_LABELS))
    budgets = [scale.text(catalog.cost.amount(hulls[row].cost)) for row in ticks]
    left = max(1.05, 0.45 + max(text_width(budget, 8.5) for budget in budgets))
    figure, axes = new_axes(x_label, "Budget", FULL, height, left=left, right=scale.bar_room)
    decade = (FULL - left - scale.bar_room) / (2 * DECADES)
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
                _name(axes, target, cell, decade, "white" if colour[1] < 0.62 else INK)
    axes.set_yticks([row + 0.5 for row in ticks], budgets)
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


def _name(axes: Axes, target: FaultResults, cell: _Cell, decade: float, colour: str) -> None:
    """As much as fits, where a decade of S is `decade` inches wide."""
    names, numbers = list(map(target.catalog.name, cell.masks)), target.pareto_numbers
    short = ", ".join(str(numbers[name]) for name in names if name in numbers)
    room = (cell.high - cell.low) * decade - 0.04
    for text in (label(f"{short} {' or '.join(names)}"), short):
        if text and text_width(text, 8) <= room:
            middle = (cell.low + cell.high) / 2
            axes.text(middle, cell.row + 0.45, text, ha="center", va="center", size=8, color=colour)
            return
