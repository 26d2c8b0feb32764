"""How firm the selection is (Meekins 2018, figures 10, 15, 22 and 23)."""

import numpy as np
from matplotlib.collections import PatchCollection, PolyCollection
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from ...core.text import count, stated_percent
from ...selection.confidence import ConfidenceSelection
from ...selection.roc_bands import RocBands
from ..contents import FaultResults
from .canvas import BLUE, INK, CostScale, Plot, in_percent, mark_chosen, new_axes, roc_axes
from .roc import corner


def bands(target: FaultResults, drawn: RocBands) -> Plot:
    """Of the chosen set; before `choose`, of the set with the highest beta."""
    monitor, level = target.monitor, target.study.validation.level
    which = "the chosen set"
    if not monitor:
        which = (
            f"{max(target.selection.pareto, key=lambda one: one.beta).name}, the set with the highest beta"
        )
    figure, axes = roc_axes(*corner(target))
    for band, alpha, name in (
        (drawn.fixed_width, 0.12, "Fixed-width band"),
        (drawn.swept, 0.3, "Threshold-averaged band"),
    ):
        axes.fill_between(drawn.fpr, band.low, band.high, color=BLUE, alpha=alpha, linewidth=0, label=name)
    boxes = (Rectangle((b.fpr[0], b.tpr[0]), b.fpr[2] - b.fpr[0], b.tpr[2] - b.tpr[0]) for b in drawn.boxes)
    axes.add_collection(PatchCollection(boxes, facecolor="none", edgecolor=BLUE, linewidth=0.6))
    axes.plot(drawn.fpr, drawn.tpr, color=INK, linewidth=1.2, label="Cross-validated curve")
    if chosen := target.chosen_point:
        mark_chosen(axes, chosen.fpr, chosen.tpr)
    axes.legend(loc="lower right")
    caption = (
        f"{stated_percent(level)} bands for {which}; a box is one threshold. They describe the mean curve. "
        "They do not predict a new test, and no verdict uses them."
    )
    return Plot("Confidence bands on the ROC curve", caption, figure)


def beta(target: FaultResults, scale: CostScale) -> Plot:
    figure, axes = new_axes("Number in the Pareto table", "Beta", right=scale.bar_room)
    designs = target.selection.pareto
    bars = [
        [(n - 0.4, 0), (n - 0.4, d.beta), (n + 0.4, d.beta), (n + 0.4, 0)] for n, d in enumerate(designs, 1)
    ]
    axes.add_collection(PolyCollection(bars, facecolors=scale.colours([design.cost for design in designs])))
    if target.chosen_mask in target.pareto_masks:
        index = target.pareto_masks.index(target.chosen_mask)
        mark_chosen(axes, index + 1, designs[index].beta, "Chosen set")
        axes.legend(loc="upper left")
    axes.set(xlim=(0.3, len(designs) + 0.7), ylim=(0, 1.15 * max(1, *(design.beta for design in designs))))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    axes.grid(visible=False, axis="x")
    scale.add_bar(figure)
    caption = (
        "Beta counts a set's vertices over the hulls of all prices. A set with a low beta wins only for a "
        "narrow range of budgets and error costs."
    )
    return Plot("Sensitivity: beta", caption, figure)


def confidence(sweep: ConfidenceSelection) -> Plot:
    figure, axes = new_axes("Confidence level", "Share of sets that stay selected")
    levels, shares = np.array([(one.level, one.share) for one in sweep.levels]).T
    axes.plot(levels, shares, "o-", color=BLUE, markersize=3.5, clip_on=False)
    axes.set(xlim=(0, 1), ylim=(0, min(1.15 * shares.max(), 1)))
    in_percent(axes.xaxis)
    in_percent(axes.yaxis)
    last = sweep.levels[-1]
    caption = (
        f"A set stays unless its band is clearly beaten at its cost. At {stated_percent(last.level)}, "
        f"{last.selected:,} of {count(sweep.banded, 'set')} cannot be ruled out. {sweep.shortlist or ''}"
    )
    return Plot("Selected share against confidence", caption.strip(), figure)


def search_progress(target: FaultResults) -> Plot:
    found, evaluated = target.selection.found_at, target.selection.evaluated
    figure, axes = new_axes("Sensor sets evaluated", "Sets of the final Pareto set found")
    axes.step([0, *found, evaluated], [*range(len(found) + 1), len(found)], where="post", color=BLUE)
    axes.set(xlim=(0, evaluated), ylim=(0, 1.05 * len(found)))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(6, integer=True))
        axis.set_major_formatter("{x:,.0f}")
    caption = (
        f"The {target.selection.search.method} search found its last Pareto set after {found[-1]:,} of "
        f"{count(evaluated, 'evaluation')}. This counts what it found itself; better sets may lie untried."
    )
    return Plot("Search progress", caption, figure)
