"""Puts `report.html` together: one file, which asks the network for nothing."""

import hashlib
from base64 import b64encode
from collections.abc import Mapping, Sequence
from functools import cache
from importlib.metadata import version
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from ..core.advising import false_alarms_together, forest_in_words, how_sure
from ..core.models.distance import times_typical
from ..core.spelling import option
from ..core.text import amount, chance_in_words, count, percent, rough, stated_percent
from ..core.validation.evidence import VERDICT_WORDS
from ..core.validation.noticeable import noticeable_in_words
from ..core.validation.offers import where_it_holds
from . import wording
from .contents import Contents
from .device import DeviceResults
from .explorer import explorer_data
from .model_words import sensor_shares
from .outlook import at_best, belied, breaks, columns_of, gauge, readings
from .pictures import Picture, inline_svg
from .tables import bom_csv, bom_lines, csv_file, pareto_csv
from .wording import page_flags

_SCRIPTS = ("winner.js", "explorer.js", "saving.js", "masthead.js")

_MOST_ATTRIBUTE_COLUMNS = 2
"""More would not fit on A4, and are listed under the name in each row."""


def render_page(contents: Contents, device: DeviceResults, galleries: Sequence[Mapping[str, Picture]]) -> str:
    """`galleries` holds each fault's figures, with an SVG image of each."""
    script = "\n".join(map(_asset, _SCRIPTS))
    advice = contents.advice(device.latest)
    return (
        environment()
        .get_template("page.html.jinja")
        .render(
            contents=contents,
            advice=advice,
            device=device,
            several=contents.several,
            galleries=galleries,
            bom=bom_lines(contents),
            flags=page_flags(advice, contents.study.simulated, contents.weakest, device.latest),
            style=Markup(_asset("report.css")),
            script=Markup(script),
            script_hash=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            version=version("rigwatch"),
        )
    )


def compile_page() -> None:
    """Ahead of `render_page`, which then takes a fraction of the time."""
    for name in environment().list_templates():
        environment().get_template(name)


@cache
def environment() -> Environment:
    made = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: wording.printable(value) if type(value) is str else value,
    )
    filters = (
        amount,
        chance_in_words,
        count,
        percent,
        wording.breakable,
        wording.prose,
        stated_percent,
        rough,
        times_typical,
        where_it_holds,
        wording.set_name,
    )
    functions = (
        option,
        sensor_shares,
        bom_csv,
        explorer_data,
        at_best,
        belied,
        breaks,
        columns_of,
        false_alarms_together,
        forest_in_words,
        gauge,
        noticeable_in_words,
        readings,
        how_sure,
        pareto_csv,
        wording.slopes,
    )
    made.filters |= {function.__name__: function for function in filters}
    made.filters |= {
        "inline_svg": lambda svg, prefix: Markup(inline_svg(svg, prefix)),
        "csv_url": lambda text: f"data:text/csv;base64,{b64encode(csv_file(text)).decode()}",
    }
    made.globals |= {function.__name__: function for function in functions}
    made.globals |= {
        "MOST_ATTRIBUTE_COLUMNS": _MOST_ATTRIBUTE_COLUMNS,
        "EVIDENCE": VERDICT_WORDS,
        "REQUIREMENT": wording.REQUIREMENT,
        "TONES": wording.TONES,
        "command_line": wording.command,
    }
    return made


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text(encoding="utf-8")
