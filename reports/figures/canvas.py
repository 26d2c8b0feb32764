"""The look that all figures share, their scale of costs, and their way into SVG and PNG."""

import io
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import TextToPath
from matplotlib.ticker import MaxNLocator
from matplotlib.transforms import Bbox
from numpy.typing import ArrayLike

from ...core.arrays import Floats
from ...core.text import amount, stated_percent
from ...data.study.catalog import Catalog
from ..pictures import ImageFormat
from ..wording import pieces, printable

INK, MUTED, RULE, WASH = "#1c2430", "#5b6675", "#d5dae1", "#eef1f5"
BLUE, CHOSEN, GOOD, BAD = "#2563a8", "#d9480f", "#1f7a4d", "#b42318"
HALF, FULL = 5.4, 11.0
"""Widths in inches, for one column of the page and for both."""

_STYLE: dict[Any, Any] = {
    "font.size": 9.5,
    "text.color": INK,
    "text.parse_math": False,  # a sensor may be called $x$
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titley": 1.0,  # else each title's place is found by laying out its whole axes
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": WASH,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "xtick.major.size": 0,
    "ytick.major.size": 0,
    "xtick.major.pad": 6,
    "ytick.major.pad": 6,
    "legend.fontsize": 8.5,
    "legend.edgecolor": "none",
    "legend.framealpha": 0.9,
    "legend.fancybox": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "rigwatch",
}

_LINE_SPACING = 1.25
_RULER = TextToPath()
_LOG_ABOVE = 20


@dataclass(frozen=True, eq=False)
class Plot:
    title: str
    caption: str
    figure: Figure


@contextmanager
def house_style() -> Iterator[None]:
    """Figures are both drawn and saved in here. The user's own matplotlib settings have no say."""
    with matplotlib.rc_context(), warnings.catch_warnings():
        matplotlib.rcdefaults()
        matplotlib.rcParams.update(_STYLE)
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # SVG text is set in the browser's fonts
        yield


def new_axes(
    x_label: str,
    y_label: str,
    width: float = HALF,
    height: float = 4.0,
    left: float = 0.75,
    right: float = 0.25,
) -> tuple[Figure, Axes]:
    """Margins are in inches and fixed: a layout engine would draw every figure twice."""
    figure = Figure((width, height))
    axes = figure.add_axes((left / width, 0.6 / height, 1 - (left + right) / width, 1 - 0.85 / height))
    axes.set_xlabel(wrapped(x_label, width - left - right + 0.5, 9.5))
    axes.set_ylabel(y_label)
    axes.xaxis.set_label_coords(0.5, -0.34 / (height - 0.85))
    axes.yaxis.set_label_coords(-(left - 0.2) / (width - left - right), 0.5)
    return figure, axes


def in_percent(axis: Any) -> None:
    axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter(lambda share, _: stated_percent(round(share, 8)))


def roc_axes(most_fpr: float = 1.0, least_tpr: float = 0.0, right: float = 0.25) -> tuple[Figure, Axes]:
    figure, axes = new_axes("False alarms (FPR)", "Faults caught (TPR)", right=right)
    axes.set_xlim(-0.02 * most_fpr, 1.02 * most_fpr)
    axes.set_ylim(least_tpr - 0.02 * (1 - least_tpr), 1 + 0.02 * (1 - least_tpr))
    in_percent(axes.xaxis)
    in_percent(axes.yaxis)
    axes.plot([0, 1], [0, 1], color=RULE, linewidth=0.8, linestyle="--")
    return figure, axes


def mark_chosen(axes: Axes, x: float, y: float, name: str = "Chosen, as searched") -> None:
    axes.plot(x, y, "o", color=CHOSEN, markersize=8, markeredgecolor="white", zorder=10, label=name)


def add_legend(axes: Axes, place: Literal["lower right", "center right"]) -> None:
    """Unless nothing that was drawn has a name."""
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc=place)


def label(text: str) -> str:
    """A user's text on one line of a figure."""
    return " ".join(printable(text).split())


def text_width(line: str, size: float) -> float:
    """In inches, at `size` points. The page's usual fonts are no wider than matplotlib's."""
    return _RULER.get_text_width_height_descent(line, FontProperties(size=size), ismath=False)[0] / 72


def text_height(texts: Iterable[str], size: float) -> float:
    """In inches, of the one with the most lines."""
    return max((text.count("\n") + 1 for text in texts), default=0) * _LINE_SPACING * size / 72


def wrapped(text: str, inches: float, size: float) -> str:
    """All of a user's text, on as many lines of that width as it takes."""
    if text_width(text := label(text), size) <= inches:
        return text
    lines = [""]
    for word in text.split():
        lines[-1] += " "
        for piece in pieces(word):
            for part in [piece] if text_width(piece, size) <= inches else piece:
                if text_width((lines[-1] + part).strip(), size) > inches:
                    lines.append("")
                lines[-1] += part
    return "\n".join(line.strip() for line in lines)


def stamp(plot: Plot, warning: str) -> Bbox:
    """A saved figure travels without the page, so it carries its own title and warning.

    Returns the frame to save, in inches: the figure, and the warning's lines below it.
    """
    figure = plot.figure
    width, height = figure.get_size_inches()
    figure.text(0.05 / width, 1 - 0.04 / height, plot.title, va="top", fontweight="bold", gid="title")
    warning = wrapped(warning, width - 0.2, 7)
    figure.text(1 - 0.05 / width, 0, warning, ha="right", va="top", fontsize=7, color=MUTED)
    return Bbox.from_extents(0, -text_height([warning], 7) - 0.03 if warning else 0, width, height)


def image(figure: Figure, frame: Bbox, kind: ImageFormat) -> bytes:
    stream = io.BytesIO()
    if kind == "svg":
        metadata = dict.fromkeys(["Date", "Creator", "Format", "Type"])
        figure.savefig(stream, format="svg", dpi=170, bbox_inches=frame, metadata=metadata)
    else:
        figure.savefig(stream, format="png", dpi=200, bbox_inches=frame, metadata={"Software": None})
    return stream.getvalue()


class CostScale:
    """Costs as colours, and as places along an axis.

    It is logarithmic where the dearest costs many times the cheapest, unless something is free.
    """

    def __init__(self, costs: Iterable[float], catalog: Catalog) -> None:
        unit, objective = catalog.cost.unit, catalog.objective
        values = np.array(list(costs) or [0.0])
        self.low, self.high = float(values.min()), float(values.max())
        if self.low == self.high:
            self.high += 1
        self.is_log = self.low > 0 and self.high > _LOG_ABOVE * self.low
        self._unit = unit if len(unit) == 1 else ""
        noun = "Cost" if objective == "price" else objective
        self.title = label(noun if unit in (self._unit, objective) else f"{noun} ({unit})")
        norm = (LogNorm if self.is_log else Normalize)(self.low, self.high)
        self._colours = ScalarMappable(
            norm, ListedColormap(colormaps["viridis_r"](np.linspace(0.16, 1, 128)))
        )
        self.tick_width = max((text_width(text, 8) for text in self.ticks()[1]), default=0.0)
        """In inches, of the longest cost on the colour bar."""
        self.bar_room = max(1.0, self.tick_width + 0.42)
        """Inches to leave at the right of a figure that has the colour bar."""

    def colours(self, costs: ArrayLike) -> Any:
        return self._colours.to_rgba(np.asarray(costs, np.float64))

    def place(self, costs: ArrayLike) -> Floats:
        """From 0 for the cheapest to 1 for the dearest."""
        return np.asarray(self._colours.norm(np.asarray(costs, np.float64)))

    def ticks(self) -> tuple[Floats, list[str]]:
        if self.is_log:
            decades = np.arange(np.floor(np.log10(self.low)), np.ceil(np.log10(self.high)) + 1)
            values = np.outer(10**decades, [1, 3] if self.high < 2000 * self.low else [1]).ravel()
        else:
            values = np.asarray(MaxNLocator(5).tick_values(self.low, self.high))
        values = values[(self.low <= values) & (values <= self.high)]
        return self.place(values), [self.text(float(f"{value:.12g}")) for value in values]

    def text(self, cost: float) -> str:
        return label(amount(cost, self._unit))

    def add_bar(self, figure: Figure) -> None:
        """Drawn by hand, as `Figure.colorbar` takes as long as a whole figure."""
        width, height = figure.get_size_inches()
        title = wrapped(self.title, self.bar_room - 0.25, 8.5)
        left, bottom = 1 - (self.bar_room - 0.2) / width, 0.6 / height
        tall = 1 - (1.1 + text_height([title], 8.5)) / height
        bar = figure.add_axes((left, bottom, 0.1 / width, tall))
        bar.set_axis_off()
        shades = np.linspace(0, 1, 128)[:, None]
        bar.imshow(shades, cmap=self._colours.cmap, origin="lower", aspect="auto", extent=(0, 1, 0, 1))
        bar.text(0, 1 + 0.1 / (tall * height), title, va="bottom", fontsize=8.5)
        for place, text in zip(*self.ticks(), strict=True):
            bar.text(1.5, place, text, va="center", fontsize=8)
