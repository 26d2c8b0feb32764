"""What money buys, and what errors cost as the operating condition changes."""

import numpy as np
from matplotlib.collections import LineCollection

from ...core.text import stated_percent
from ...selection.choice.rules import rates
from ..contents import FaultResults
from .canvas import BAR_ROOM, BLUE, CHOSEN, MUTED, CostScale, Plot, in_percent, mark_chosen, new_axes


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


def cost_curves(target: FaultResults, scale: CostScale) -> Plot:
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
    axes.set(xlim=(0, 1), ylim=(-0.005, 1.04 * max(0.5, *(line[:, 1].max() for line in lines))))
    axes.legend(loc="upper right")
    scale.add_bar(figure)
    caption = (
        "Lower is better. For each condition the threshold is picked on other folds than it is costed on. "
        "The area under a curve is the set's AEC."
    )
    return Plot("Cost curves", caption, figure)
