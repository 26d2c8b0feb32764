"""The page that lies beside an alarm's cycles: why it was raised, and how they differ from healthy ones."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from ..core.arrays import Singles
from ..core.explaining import Departure
from ..core.monitor import Monitor
from ..core.text import count
from ..data.cycles.examples import Examples
from .figures.canvas import BAD, BLUE, FULL, Plot, house_style, image, stamp, text_height, wrapped
from .figures.monitor import waveform_panels
from .page import environment
from .pictures import inline_svg

_drawing = threading.Lock()
"""matplotlib's settings are shared by all threads."""


@dataclass(frozen=True, eq=False)
class AlarmContents:
    headline: str
    monitor: Monitor
    reasons: Mapping[int, Sequence[Departure]]
    """For each cycle by its number, the one that raised the alarm first."""
    values: Singles
    """The monitor's features of those cycles."""
    healthy: Singles | None
    """And of the design's healthy ones; None if the device went by its own normal."""
    examples: Examples
    """Its `faulty` are the alarm's cycles."""
    notes: Sequence[str]
    simulated: bool

    @property
    def named(self) -> Sequence[Departure]:
        return next(iter(self.reasons.values()))


def render_alarm(contents: AlarmContents) -> str:
    """One file, which asks the network for nothing."""
    figures = []
    with _drawing, house_style():
        for number, plot in enumerate(filter(None, (_waveforms(contents), _spreads(contents)))):
            svg = image(plot.figure, stamp(plot, "SIMULATED data" * contents.simulated), "svg")
            figures.append((Markup(inline_svg(svg, f"figure{number}")), plot.caption))
    return environment().get_template("alarm.html.jinja").render(contents=contents, figures=figures)


def _waveforms(contents: AlarmContents) -> Plot | None:
    examples, recipes = contents.examples, {one.feature: one for one in contents.monitor.recipe or ()}
    if not examples.faulty:
        return None
    read = [(recipes[one.feature], 1 / rank) for rank, one in enumerate(contents.named, 1)]
    is_own = contents.healthy is None
    names = ["Healthy in the design" if is_own else "Healthy", "This alarm", "Source of the named features"]
    figure, left_out = waveform_panels(read or [(one, 0.0) for one in recipes.values()], examples, names)
    caption = f"{count(len(examples.faulty), 'cycle')} of this alarm"
    if examples.healthy:
        caption += f", and {count(len(examples.healthy), 'healthy cycle')} spread over the design runs"
    caption += ". The named features come from the shaded parts, and the first from the darkest."
    if is_own and examples.healthy:
        caption += " The device did not judge by these healthy cycles, but by its machine's own."
    return Plot("What the sensors saw", caption + left_out, figure)


def _spreads(contents: AlarmContents) -> Plot | None:
    if contents.healthy is None or not contents.named:
        return None
    monitor, figure = contents.monitor, Figure()
    healthy, alarming = (monitor.model.inputs(table) for table in (contents.healthy, contents.values))
    places = figure.subplots(1, len(contents.named), squeeze=False)[0]
    for axes, named in zip(places, contents.named, strict=True):
        column = monitor.features.index(named.feature)
        usual, seen = (one[np.isfinite(one)] for one in (healthy[:, column], alarming[:, column]))
        axes.hist(usual.astype(np.float64), 30, color=BLUE, alpha=0.55)
        for value in seen:
            axes.axvline(value, color=BAD, linewidth=1)
        axes.set_yticks([])
        axes.locator_params(axis="x", nbins=5)
        axes.set_xlabel(wrapped(named.words, 0.8 * FULL / len(places), 9.5))
    foot = 0.45 + text_height((axes.get_xlabel() for axes in places), 9.5)
    figure.set_size_inches(FULL, height := 1.8 + foot)
    figure.subplots_adjust(left=0.07, right=0.98, bottom=foot / height, top=1 - 0.45 / height)
    keys = [Patch(color=BLUE, alpha=0.55, linewidth=0), Line2D([], [], color=BAD)]
    figure.legend(keys, ["Healthy", "This alarm"], loc="upper right", ncols=2)
    caption = (
        f"The named features in the design's {count(len(healthy), 'healthy cycle')}, and in this alarm's."
    )
    return Plot("How far from healthy", caption, figure)
