"""What the monitor reads of healthy and faulty cycles, and how it decides: by its tree, or its drivers."""

from collections.abc import Collection, Iterable, Sequence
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
from .canvas import (
    BAD,
    BLUE,
    FULL,
    GOOD,
    INK,
    MUTED,
    RULE,
    WASH,
    Plot,
    in_percent,
    new_axes,
    text_height,
    wrapped,
)

MOST_PANELS = 3
MOST_BARS = 12
_READ = "#f2b705"
_SPECTRUM_LINES = 128

Weighted = list[tuple[FeatureRecipe, float]]
MOST_LEVELS = 5
MOST_SPLITS = 15
_ROW, _WIDEST_LEVEL, _LEAF_ROOM = 0.46, 3.2, 1.3
"""Of the tree, in inches."""


def waveform_panels(read: Weighted, examples: Examples, names: Sequence[str]) -> tuple[Figure, str]:
    """A panel for each channel, and another for its spectrum if frequency bands of it are `read`.

    `names` are the legend's for the healthy cycles, the others and the shade. Also returns what a caption
    must add about views that are left out.
    """
    panels: dict[tuple[str, bool], Weighted] = {}
    for recipe, share in read:
        panels.setdefault((recipe.channel, recipe.frequency_band is not None), []).append((recipe, share))
    shown = sorted(panels, key=lambda key: -sum(share for _, share in panels[key]))[:MOST_PANELS]
    figure = Figure()
    figure.set_figwidth(FULL)
    places = figure.subplots(1, len(shown), squeeze=False)[0]
    figure.subplots_adjust(left=0.07, right=0.98, wspace=0.25)
    for axes, (channel, spectral) in zip(places, shown, strict=True):
        unit = (_spectra if spectral else _traces)(axes, panels[channel, spectral], examples)
        title = wrapped(f"{channel}, {unit}" if unit else channel, FULL * axes.get_position().width, 9.5)
        axes.set_title(title, size=9.5, y=1, pad=15)  # above the axis's power of ten
    head = 0.55 + text_height((axes.get_title() for axes in places), 9.5)
    figure.set_figheight(height := 2.8 + head)
    figure.subplots_adjust(bottom=0.55 / height, top=1 - head / height)
    keys = [
        Line2D([], [], color=BLUE),
        Line2D([], [], color=BAD),
        Patch(color=_READ, alpha=0.26, linewidth=0),
    ]
    drawn = [at for at, has in enumerate((examples.healthy, examples.faulty, read)) if has]
    figure.legend([keys[at] for at in drawn], [names[at] for at in drawn], loc="upper right", ncols=3)
    return figure, f" These are the {len(shown)} weightiest of {len(panels)} views." * (
        len(panels) > len(shown)
    )


def waveforms(features: Sequence[PlainFeature], examples: Examples) -> Plot:
    read = [(feature.recipe, feature.share) for feature in features if feature.recipe]
    figure, left_out = waveform_panels(read, examples, ["Healthy", "Faulty", "Read by the monitor"])
    caption = f"{count(len(examples.healthy), 'healthy cycle')}, spread over the design runs."
    if examples.faulty:
        caption = (
            f"{count(len(examples.healthy), 'healthy cycle')} and {len(examples.faulty)} faulty ones, spread "
            "over the design runs and fault types. The darker the shade, the more that part drives the "
            "alarms."
        )
    return Plot("What the sensors see", caption + left_out, figure)


def _traces(axes: Axes, read: Weighted, examples: Examples) -> str | None:
    """Returns the unit of what it draws, if that is known."""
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
    axes.set_xlabel("Seconds" if recipe.rate else "Sample")
    return unit


def _spectra(axes: Axes, read: Weighted, examples: Examples) -> str:
    """Returns the unit of what it draws."""
    from scipy.signal import welch

    recipe = read[0][0]
    rate = recipe.rate or 1
    for colour, signals in _calibrated(recipe, examples):
        parts = (np.nan_to_num(one[slice(*recipe.slice or (0, None))]) for one in signals)
        spectra = (welch(one, rate, nperseg=min(len(one), 2 * _SPECTRUM_LINES)) for one in parts if len(one))
        _draw(axes, (np.c_[at[1:], 10 * np.log10(power[1:] + 1e-30)] for at, power in spectra), colour)
    bands = ((one.frequency_band, share) for one, share in read if one.frequency_band)
    _shade(axes, [(low * rate, high * rate, share) for (low, high), share in bands])
    axes.set_xlabel("Hz" if recipe.rate else "Share of the sample rate")
    return "dB"


def _calibrated(recipe: FeatureRecipe, examples: Examples) -> Iterable[tuple[str, list[Floats]]]:
    gain, offset = recipe.calibration.gain, recipe.calibration.offset
    for colour, cycles in ((BLUE, examples.healthy), (BAD, examples.faulty)):
        if cycles:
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
    names = [wrapped(f"{one.label} ({'higher' if one.higher else 'lower'})", 4.0, 9.5) for one in shown]
    height = 1.2 + (text_height(names, 9.5) + 0.1) * len(shown)
    figure, axes = new_axes("Share of what lifts the score of alarmed cycles", "", FULL, height, left=4.2)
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
    opened: Collection[int]
    level: float
    """The width of one level, in inches."""
    rows: int = 0
    row_height: float = _ROW
    """In inches: what the tallest text so far needs."""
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
            words = wrapped(span.in_words(self.plain.values[:, feature]), 0.82 * self.level, 8)
            # The words of two branches may share the gap between two rows.
            self.row_height = max(self.row_height, 2.5 * text_height([words], 8))
            self.axes.text(depth + 0.94, end + offset, words, ha="right", va=align, size=8, color=MUTED)
        self._box(depth, row, wrapped(self.plain.labels[feature], self.level - 0.25, 8.5), INK, WASH)
        return row

    def _box(self, depth: int, row: float, text: str, colour: str, fill: str) -> None:
        self.row_height = max(self.row_height, text_height([text], 8.5) + 0.12)
        frame = {"boxstyle": "round,pad=0.35", "facecolor": fill, "edgecolor": RULE, "linewidth": 0.6}
        self.axes.text(depth, row, text, va="center", size=8.5, color=colour, bbox=frame)


def tree(plain: PlainTree) -> Plot:
    """From left to right, so that long names have room."""
    opened = _busiest_splits(plain)
    rows = len(opened) + 1
    level = min((FULL - _LEAF_ROOM) / (max(opened.values(), default=0) + 1), _WIDEST_LEVEL)
    figure = Figure()
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-0.15 / level, (FULL - 0.15) / level), ylim=(rows + 0.6, 0))
    axes.set_axis_off()
    drawing = _Drawing(plain, axes, opened, level)
    drawing.branch(0, 0)
    figure.set_size_inches(FULL, drawing.row_height * (rows + 0.6))
    axes.add_collection(LineCollection(drawing.lines, colors=MUTED, linewidths=0.7))
    splits = sum(feature != LEAF for feature in plain.tree.feature)
    caption = (
        "Read from left to right. Splits that cannot change the alarm are left out, and limits are rounded."
    )
    if len(opened) < splits:
        caption += f" These are the {len(opened)} busiest of {splits:,} splits."
    return Plot("The tree", f"{caption} The counts are design cycles.", figure)


def _busiest_splits(plain: PlainTree) -> dict[int, int]:
    """Each with its depth."""
    tree, opened = plain.tree, dict[int, int]()
    depths = {0: 0}
    while depths and len(opened) < MOST_SPLITS:
        node = max(depths, key=lambda node: tree.cycles[node])
        depth = depths.pop(node)
        if tree.feature[node] != LEAF and depth < MOST_LEVELS:
            opened[node] = depth
            depths |= dict.fromkeys((tree.left[node], tree.right[node]), depth + 1)
    return opened
