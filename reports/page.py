"""Puts `report.html` together."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from ..core.text import amount
from .alternatives import alternatives
from .contents import Contents
from .device import DeviceResults
from .tables import best_vertex, bom_lines


def render_page(contents: Contents, device: DeviceResults) -> str:
    environment = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    return environment.get_template("page.html.jinja").render(
        contents=contents,
        device=device,
        bom=bom_lines(contents),
        amount=amount,
        alternatives=alternatives,
        best_vertex=best_vertex,
    )
