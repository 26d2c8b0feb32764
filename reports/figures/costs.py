"""What money buys, and which set wins as the costs of errors change."""

from dataclasses import dataclass
from itertools import groupby
from math import log10

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from ...selection.hull import Slope
from ...selection.rocchc import BudgetHull, budget_hulls
from ...selection.rules import rates
from ..contents import Target
from ..wording import stated_percent
from .canvas import BLUE, CHOSEN, FULL, INK, MUTED, WASH, Plot, in_percent, label, mark_chosen, new_axes
from .cost_scale import BAR_ROOM, CostScale

DECADES = 2.5
"""The map spans slopes this many powers of ten either side of 1."""
MOST_ROW_LABELS = 40
_CHARACTERS_PER_DECADE = 27


def value_for_money(target: Target, scale: CostScale) -> Plot:
    monitor, frontier = target.monitor, target.frontier
    required = monitor.requirement if monitor else target.snapshot.requirement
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
    if monitor:
        own = monitor.cross_validated
        mark_chosen(
            axes, float(scale.place([monitor.cost])[0]), own.tpr - own.fpr * (required.max_fpr is None)
        )
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="lower right")
    axes.set_xticks(*scale.ticks())
    axes.set(xlim=(-0.03, 1.03), ylim=(max(axes.get_ylim()[0] - 0.05, -0.02), 1.02))
    in_percent(axes.yaxis)
    caption = "The best cross-validated result within each budget. Small steps may be noise."
    return Plot("What money buys", caption, figure)


def cost_curves(target: Target, scale: CostScale) -> Plot:
    x_label = "Operating condition: the weight of misses, 1 / (1 + S)"
    figure, axes = new_axes(x_label, "Normalised expected cost", right=BAR_ROOM)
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
    axes.set(xlim=(0, 1), ylim=(-0.005, 0.52))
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


def winners(target: Target, scale: CostScale) -> Plot:
    catalog, hulls = target.catalog, budget_hulls(target.frontier)
    height = 1.3 + 0.21 * min(max(len(hulls), 4), MOST_ROW_LABELS)
    x_label = "S = (healthy cycles · cost of a false alarm) / (faulty cycles · cost of a miss)"
    figure, axes = new_axes(x_label, "Budget", FULL, height, left=1.05, right=BAR_ROOM)
    cells = [
        cell for row, hull in enumerate(hulls) for cell in _cells(target, row, hull) if cell.high > cell.low
    ]
    boxes = [[(c.low, c.row), (c.high, c.row), (c.high, c.row + 1), (c.low, c.row + 1)] for c in cells]
    colours = scale.colours([catalog.cost_of(cell.masks[0]) for cell in cells])
    axes.add_collection(PolyCollection(boxes, facecolors=colours, edgecolors="white", linewidths=0.6))
    if len(hulls) <= 1.5 * MOST_ROW_LABELS:
        for cell, colour in zip(cells, colours, strict=True):
            _name_cell(axes, target, cell, cells, "white" if colour[1] < 0.62 else INK)
    rows = range(0, len(hulls), -(-len(hulls) // MOST_ROW_LABELS))
    axes.set_yticks(
        [row + 0.5 for row in rows], [scale.text(catalog.cost.amount(hulls[row].cost)) for row in rows]
    )
    axes.set_xticks(range(-2, 3), ["0.01: misses dominate", "0.1", "1", "10", "100: false alarms dominate"])
    axes.tick_params(axis="y", labelsize=8.5)
    axes.set(xlim=(-DECADES, DECADES), ylim=(0, len(hulls)), facecolor=WASH)
    axes.grid(visible=False)
    scale.add_bar(figure)
    caption = (
        "A row for each budget at which the hull improves. Numbers refer to the Pareto table; a set is named "
        "in the row where it first wins. In grey areas no monitor beats always alarming (left) or never "
        "alarming (right). A wide stretch is a choice that survives a wrong guess at S."
    )
    return Plot("Which BOM wins, by budget and slope S", caption, figure)


def _cells(target: Target, row: int, hull: BudgetHull) -> list[_Cell]:
    masks = target.frontier.mask
    stretches = groupby(hull.vertices, lambda vertex: tuple(dict.fromkeys(masks[list(vertex.rows)].tolist())))
    return [
        _Cell(row, sets, _place(vertices[-1].slope_low), _place(vertices[0].slope_high))
        for sets, vertices in ((sets, list(vertices)) for sets, vertices in stretches)
    ]


def _place(slope: Slope) -> float:
    return DECADES if slope is None else min(max(log10(max(slope, 1e-9)), -DECADES), DECADES)


def _name_cell(axes: Axes, target: Target, cell: _Cell, cells: list[_Cell], colour: str) -> None:
    """As much as fits; nothing where the cell below says the same."""
    if any(
        o.row == cell.row - 1 and o.masks == cell.masks and o.low < cell.high and cell.low < o.high
        for o in cells
    ):
        return
    numbers = {mask: str(number) for number, mask in enumerate(target.pareto_masks, 1)}
    short = ", ".join(numbers[mask] for mask in cell.masks if mask in numbers)
    names = " or ".join(map(target.catalog.name, cell.masks))
    room = (cell.high - cell.low) * _CHARACTERS_PER_DECADE
    if text := next((text for text in (label(f"{short}  {names}", 200), short) if len(text) <= room), ""):
        axes.text(
            (cell.low + cell.high) / 2, cell.row + 0.45, text, ha="center", va="center", size=8, color=colour
        )
