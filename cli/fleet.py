"""A line for each device of a rig file."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from . import output

if TYPE_CHECKING:
    from ..workflow.fleet import Fleet, Result


def describe_fleet(fleet: "Fleet[Result]", line: "Callable[[Result], tuple[str, str]]") -> None:
    """`line` gives a result's status in a word, and the rest."""
    rows = []
    for name, one in fleet.devices.items():
        word, rest = ("ERROR", one.error or "") if one.result is None else line(one.result)
        rows.append((name, word, " ".join(rest.split())))
    output.table(["Device", "Status", ""], rows)
