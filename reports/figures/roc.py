"""Candidates, the Pareto set and its hulls in the ROC plane (Meekins 2018, figures 8, 13 and 14)."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from mpl_toolkits.mplot3d.art3d import Line3DCollection  # type: ignore[import-untyped]

from ...core.arrays import Floats
from ...core.text import count
from ...selection.choice.rules import rates
from ...selection.landscape import CurveSample
from ..contents import FaultResults
from .canvas import (
    HALF,
    INK,
    RULE,
    CostScale,
    Plot,
    add_legend,
    in_percent,
    label,
    mark_chosen,
    roc_axes,
    text_width,
    wrapped,
)

DASHES = ("-", "--", ":", "-.")
"""So few sets are named in a legend; those of equal cost have one colour."""
_LEGEND_WIDTH = 2.0
"""Inches. A wider legend would hide the curves."""


def candidates(target: FaultResults, scale: CostScale, sample: CurveSample) -> Plot:
    figure, axes = roc_axes(right=scale.bar_room)
    masks, curves = sample.masks, sample.curves
    colours = scale.colours([target.catalog.cost_of(mask) for mask in masks.tolist()])
    alpha = float(np.clip(8 / np.sqrt(max(len(masks), 1)), 0.25, 0.9))
    axes.add_collection(LineCollection(curves, colors=colours, linewidths=0.7, alpha=alpha, rasterized=True))
    tpr, fpr = rates(target.frontier)
    unbeaten = count(len(tpr), "unbeaten point")
    axes.plot(fpr, tpr, ".", color=INK, markersize=2, rasterized=True, label=f"All {unbeaten}")
    _finish(target, scale, figure, axes)

    evaluated = count(target.selection.evaluated, "sensor set")
    if sample.complete:
        caption = f"The cross-validated ROC curve of each of the {count(len(masks), 'allowed sensor set')}."
    else:
        caption = f"A random sample of {count(len(masks), 'sensor set')}, spread over all sizes of set."
    caption += (
        f" The dots are all points that nothing beats on cost and both rates, among the {evaluated} searched."
    )
    if target.selection.search.method != "exhaustive":
        caption += " The search did not try every set that is drawn, so a curve may pass above them."
    return Plot("Candidates by cost", caption, figure)


def pareto_flat(target: FaultResults, scale: CostScale, curves: Sequence[Floats]) -> Plot:
    figure, axes = roc_axes(*corner(target), right=scale.bar_room)
    designs = target.selection.pareto
    colours = scale.colours([design.cost for design in designs])
    if len(designs) <= len(DASHES):
        for design, curve, colour, dashes in zip(designs, curves, colours, DASHES, strict=False):
            number = f"No. {target.pareto_numbers[design.name]}"
            name = label(f"{number}: {design.name}")
            name = name if text_width(name, 8.5) <= _LEGEND_WIDTH else f"{number} in the Pareto table"
            axes.plot(*curve.T, color=colour, linestyle=dashes, linewidth=1.3, label=name)
    else:
        axes.add_collection(LineCollection(curves, colors=colours, linewidths=0.9, alpha=0.8))
    fpr, tpr, cost = _vertices(target)
    axes.scatter(fpr, tpr, s=14, c=scale.colours(cost), edgecolors="white", linewidths=0.4, zorder=3)
    _finish(target, scale, figure, axes)
    caption = "The curves of the selected sets. A dot is a hull vertex that the set adds at its own cost."
    return Plot("The Pareto set", caption + _enlarged(target), figure)


def pareto_solid(target: FaultResults, scale: CostScale, curves: Sequence[Floats]) -> Plot:
    figure = Figure((HALF, 4.0))
    axes: Any = figure.add_axes((0.0, 0.06, 0.96, 0.97), projection="3d", computed_zorder=False)
    costs = [design.cost for design in target.selection.pareto]
    # Cost is the depth, so that each set keeps its upright ROC curve.
    lines = [
        np.c_[curve[:, 0], np.full(len(curve), depth), curve[:, 1]]
        for curve, depth in zip(curves, scale.place(costs), strict=True)
    ]
    axes.add_collection3d(Line3DCollection(lines[::-1], colors=scale.colours(costs[::-1]), linewidths=1))
    axes.set(xlim=(0, 1), ylim=(-0.12, 1.05), zlim=(0, 1), xlabel="FPR", zlabel="TPR")
    axes.set_ylabel(wrapped(scale.title, 2.2, 9.5), labelpad=max(4, 36 * scale.tick_width - 4))
    axes.set_yticks(*scale.ticks())
    in_percent(axes.xaxis)
    in_percent(axes.zaxis)
    for axis in (axes.xaxis, axes.yaxis, axes.zaxis):
        axis.set_pane_color((1, 1, 1, 0))
        axis.line.set_color(RULE)
        axis.set_tick_params(labelsize=8, pad=1)
    axes.set_box_aspect((1, 1.5, 0.9))
    axes.view_init(elev=20, azim=-42)
    return Plot(
        "The Pareto set, with cost as a third axis", "The same curves, set apart by what they cost.", figure
    )


def hulls(target: FaultResults, scale: CostScale) -> Plot:
    figure, axes = roc_axes(*corner(target), right=scale.bar_room)
    dearest_first = target.selection.hulls[::-1]
    lines = [[(0.0, 0.0), *((v.fpr, v.tpr) for v in hull.vertices), (1.0, 1.0)] for hull in dearest_first]
    colours = scale.colours([hull.budget for hull in dearest_first])
    axes.add_collection(LineCollection(lines, colors=colours, linewidths=1.3))
    _finish(target, scale, figure, axes)
    caption = (
        f"The best that each budget buys; it improves at {count(len(lines), 'price')}. "
        "A wide gap between two hulls is money well spent."
    )
    return Plot("Hulls by budget", caption + _enlarged(target), figure)


def corner(target: FaultResults) -> tuple[float, float]:
    """The highest FPR and lowest TPR to show, so that good designs do not shrink to a dot."""
    knees = [max(hull.vertices, key=lambda v: v.tpr - v.fpr) for hull in target.selection.hulls]
    points = [(knee.fpr, knee.tpr) for knee in knees]
    if chosen := target.chosen_point:
        points.append((chosen.fpr, chosen.tpr))
    most_fpr = max(2 * max((fpr for fpr, _ in points), default=1.0), 0.1)
    most_missed = max(1.5 * max((1 - tpr for _, tpr in points), default=1.0), 0.1)
    return (1.0, 0.0) if min(most_fpr, most_missed) > 0.6 else (min(most_fpr, 1), max(1 - most_missed, 0))


def _enlarged(target: FaultResults) -> str:
    return "" if corner(target) == (1.0, 0.0) else " The top left of the plane is enlarged."


def _vertices(target: FaultResults) -> Floats:
    rows = [(v.fpr, v.tpr, design.cost) for design in target.selection.pareto for v in design.vertices]
    return np.array(rows).reshape(-1, 3).T


def _finish(target: FaultResults, scale: CostScale, figure: Figure, axes: Axes) -> None:
    if chosen := target.chosen_point:
        mark_chosen(axes, chosen.fpr, chosen.tpr)
    add_legend(axes, "lower right")
    scale.add_bar(figure)
