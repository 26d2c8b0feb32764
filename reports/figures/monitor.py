"""What the monitor reads of healthy and faulty cycles, and how it decides: by its tree, or its drivers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ...core.arrays import Floats
from ...core.features.recipe import Calibration, FeatureRecipe
from ...core.models.tree import LEAF
from ...core.text import count
from ...data.cycles.examples import Examples
from ..model_words import PlainFeature, PlainTree, Span
from .canvas import BAD, BLUE, FULL, GOOD, INK, MUTED, RULE, WASH, Plot, in_percent, label, new_axes

MOST_PANELS = 3
MOST_BARS = 12
_READ = "#f2b705"
_SPECTRUM_LINES = 128

Weighted = list[tuple[FeatureRecipe, float]]
MOST_LEVELS = 5
MOST_SPLITS = 15
_ROW = 0.46
"""Inches."""


def waveforms(features: Sequence[PlainFeature], examples: Examples) -> Plot:
    """A panel for each channel, and another for its spectrum if the model reads frequency bands of it."""
    panels: dict[tuple[str, bool], Weighted] = {}
    for feature in features:
        if recipe := feature.recipe:
            key = recipe.channel, recipe.frequency_band is not None
            panels.setdefault(key, []).append((recipe, feature.share))
    shown = sorted(panels, key=lambda key: -sum(share for _, share in panels[key]))[:MOST_PANELS]
    figure = Figure((FULL, 3.4))
    places = figure.subplots(1, len(shown), squeeze=False)[0]
    figure.subplots_adjust(left=0.07, right=0.98, bottom=0.18, top=0.86, wspace=0.25)
    for axes, (channel, spectral) in zip(places, shown, strict=True):
        (_spectra if spectral else _traces)(axes, panels[channel, spectral], examples)
    keys = [
        Line2D([], [], color=BLUE),
        Line2D([], [], color=BAD),
        Patch(color=_READ, alpha=0.26, linewidth=0),
    ]
    figure.legend(keys, ["Healthy", "Faulty", "Read by the monitor"], loc="upper right", ncols=3)
    caption = (
        f"{count(len(examples.healthy), 'healthy cycle')} and {len(examples.faulty)} faulty ones, spread "
        "over the design runs and fault types. The darker the shade, the more that part drives the alarms."
    )
    if len(panels) > len(shown):
        caption += f" These are the {len(shown)} weightiest of {len(panels)} views."
    return Plot("What the sensors see", caption, figure)


def _traces(axes: Axes, read: Weighted, examples: Examples) -> None:
    recipe = read[0][0]
    unit = examples.units.get(recipe.channel) if recipe.calibration == Calibration() else None
    rate, longest = recipe.rate or 1, 0
    for colour, signals in _calibrated(recipe, examples):
        _draw(axes, (np.c_[np.arange(len(one)) / rate, one] for one in signals), colour)
        longest = max(longest, *map(len, signals))
    for segmented in (True, False):
        spans = [
            (one.bounds[0] / rate, min(one.bounds[1] or longest, longest) / rate, share)
            for one, share in read
            if bool(one.segment) == segmented
        ]
        # Beside segments, what reads the whole slice is a bar along the top, which leaves them visible.
        _shade(axes, spans, bottom=0.96 * (not segmented and len(spans) < len(read)))
    axes.set(
        xlabel="Seconds" if recipe.rate else "Sample",
        ylabel=label(recipe.channel + (f", {unit}" if unit else "")),
    )


def _spectra(axes: Axes, read: Weighted, examples: Examples) -> None:
    from scipy.signal import welch

    recipe = read[0][0]
    rate = recipe.rate or 1
    for colour, signals in _calibrated(recipe, examples):
        parts = (np.nan_to_num(one[slice(*recipe.slice or (0, None))]) for one in signals)
        spectra = (welch(one, rate, nperseg=min(len(one), 2 * _SPECTRUM_LINES)) for one in parts if len(one))
        _draw(axes, (np.c_[at[1:], 10 * np.log10(power[1:] + 1e-30)] for at, power in spectra), colour)
    bands = ((one.frequency_band, share) for one, share in read if one.frequency_band)
    _shade(axes, [(low * rate, high * rate, share) for (low, high), share in bands])
    axes.set(
        xlabel="Hz" if recipe.rate else "Share of the sample rate", ylabel=f"{label(recipe.channel)}, dB"
    )


def _calibrated(recipe: FeatureRecipe, examples: Examples) -> Iterable[tuple[str, list[Floats]]]:
    gain, offset = recipe.calibration.gain, recipe.calibration.offset
    for colour, cycles in ((BLUE, examples.healthy), (BAD, examples.faulty)):
        yield colour, [gain * cycle[recipe.channel] + offset for cycle in cycles]


def _draw(axes: Axes, lines: Iterable[Floats], colour: str) -> None:
    axes.add_collection(
        LineCollection(list(lines), colors=colour, linewidths=0.7, alpha=0.55, rasterized=True)
    )
    axes.margins(x=0)
    axes.autoscale_view()


def _shade(axes: Axes, spans: Sequence[tuple[float, float, float]], bottom: float = 0.0) -> None:
    weights: dict[tuple[float, float], float] = {}
    for low, high, share in spans:
        weights[low, high] = weights.get((low, high), 0.0) + share
    for (low, high), weight in weights.items():
        alpha = 0.04 + 0.22 * weight / (max(weights.values()) or 1)
        axes.axvspan(low, high, bottom, color=_READ, alpha=alpha, linewidth=0, zorder=0)


def importance(features: Sequence[PlainFeature]) -> Plot:
    shown = sorted(features, key=lambda feature: -feature.share)[:MOST_BARS]
    figure, axes = new_axes(
        "Share of what lifts the score of alarmed cycles", "", FULL, 1.2 + 0.26 * len(shown), left=4.2
    )
    names = [f"{label(one.label, 48)} ({'higher' if one.higher else 'lower'})" for one in shown]
    axes.barh(range(len(shown)), [one.share for one in shown], color=BLUE, tick_label=names)
    axes.invert_yaxis()
    axes.grid(visible=False, axis="y")
    axes.tick_params(axis="y", colors=MUTED)
    in_percent(axes.xaxis)
    caption = (
        f"The {len(shown)} weightiest of {count(len(features), 'feature')}. In brackets: where its median "
        "lies in the cycles that alarm, against the others."
    )
    return Plot("What drives the alarms", caption, figure)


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
    """From left to right, so that long names have room."""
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
