"""Puts `report.html` together: one file, which asks the network for nothing."""

import hashlib
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ..core.advising import how_sure
from ..core.monitor import Monitor
from ..core.spelling import option
from ..core.text import amount, count, percent, rough, stated_percent
from ..core.validation.bands import Band
from ..core.validation.evidence import VERDICT_WORDS
from ..core.verdict import Judgement
from . import wording
from .contents import Contents
from .device import DeviceResults
from .explorer import explorer_data
from .figures.canvas import inline_svg
from .gallery import Picture
from .model_words import sensor_shares
from .tables import bom_csv, bom_lines, csv_file, pareto_csv
from .wording import page_flags

_SCRIPTS = ("winner.js", "explorer.js", "saving.js", "masthead.js")

_MOST_ATTRIBUTE_COLUMNS = 2
"""More would not fit on A4, and are listed under the name in each row."""

_SCALES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)


def render_page(contents: Contents, device: DeviceResults, galleries: Sequence[Mapping[str, Picture]]) -> str:
    """`galleries` holds each fault's figures, with an SVG image of each."""
    script = "\n".join(map(_asset, _SCRIPTS))
    return (
        _environment()
        .get_template("page.html.jinja")
        .render(
            contents=contents,
            device=device,
            several=contents.several,
            galleries=galleries,
            bom=bom_lines(contents),
            flags=page_flags(contents.study.simulated, contents.weakest, device.latest),
            style=Markup(_asset("report.css")),
            script=Markup(script),
            script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            version=version("rigwatch"),
        )
    )


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: wording.printable(value) if type(value) is str else value,
    )
    filters = (
        amount,
        count,
        percent,
        wording.breakable,
        wording.prose,
        stated_percent,
        rough,
        wording.set_name,
    )
    functions = (
        option,
        sensor_shares,
        bom_csv,
        explorer_data,
        gauges,
        how_sure,
        pareto_csv,
        wording.slopes,
    )
    environment.filters |= {function.__name__: function for function in filters}
    environment.filters |= {
        "inline_svg": lambda svg, prefix: Markup(inline_svg(svg, prefix)),
        "csv_url": lambda text: f"data:text/csv;base64,{b64encode(csv_file(text)).decode()}",
    }
    environment.globals |= {function.__name__: function for function in functions}
    environment.globals |= {
        "MOST_ATTRIBUTE_COLUMNS": _MOST_ATTRIBUTE_COLUMNS,
        "EVIDENCE": VERDICT_WORDS,
        "REQUIREMENT": wording.REQUIREMENT,
        "command_line": wording.command,
    }
    return environment


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text(encoding="utf-8")


@dataclass(frozen=True)
class Gauge:
    """A rate of the first screen: its prediction in its band, beside the requirement and the test."""

    higher_is_better: bool
    predicted: float
    band: Band | None
    required: float | None
    measured: float | None

    @property
    def ends(self) -> tuple[float, float]:
        """The scale starts at the perfect rate, and is just long enough for all that it shows."""
        band = (self.band.low, self.band.high) if self.band else ()
        shown = [rate for rate in (self.predicted, *band, self.required, self.measured) if rate is not None]
        furthest = 1 - min(shown) if self.higher_is_better else max(shown)
        length = next(scale for scale in _SCALES if scale >= min(1.1 * furthest, 1))
        return (1 - length, 1.0) if self.higher_is_better else (0.0, length)

    def place(self, rate: float) -> str:
        """Along the scale, as a CSS length."""
        low, high = self.ends
        return f"{(rate - low) / (high - low):.1%}"

    def misses(self, rate: float) -> bool:
        """Whether it is on the wrong side of the requirement."""
        if self.required is None:
            return False
        return rate < self.required if self.higher_is_better else rate > self.required


def gauges(monitor: Monitor, test: Judgement | None) -> tuple[Gauge, Gauge]:
    """TPR and FPR. The bands are those for a typical test, so give only a test of the held-out runs."""
    predicted, required, typical = monitor.predicted, monitor.requirement, monitor.bands.typical
    tpr, fpr = (test.tpr.value, test.fpr.value) if test else (None, None)
    return (
        Gauge(True, predicted.tpr, typical.tpr if typical else None, required.min_tpr, tpr),
        Gauge(False, predicted.fpr, typical.fpr if typical else None, required.max_fpr, fpr),
    )
