"""Users' text in CSV files and shell commands, and numbers and lists as people read them."""

import csv
import io
import re
import shlex
import sys
from collections.abc import Iterable


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """CSV in which no text cell can run as a spreadsheet formula; numbers are left as they are."""
    stream = io.StringIO()
    csv.writer(stream, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    return stream.getvalue()


def _inert(cell: object) -> object:
    if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{cell}"
    return cell


def command_line(*words: object) -> str:
    """A command that this platform's shell splits back into `words`."""
    texts = [str(word) for word in words]
    if sys.platform == "win32":
        plain = re.compile(r"[\w\-./:\\=]+")
        return " ".join(t if plain.fullmatch(t) else '"' + t.replace('"', '""') + '"' for t in texts)
    return shlex.join(texts)


def amount(value: float, unit: str = "") -> str:
    """A price or another additive quantity: `$1,204`, `$12.50`, `0.035 power`."""
    if value == int(value):
        number = f"{value:,.0f}"
    else:
        number = f"{value:,.2f}" if round(value, 2) == value else f"{value:,.12g}"
    if unit in ("$", "€", "£", "¥"):
        return unit + number
    return f"{number} {unit}".rstrip()


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def percent(share: float) -> str:
    """Never rounds to 0% or 100%, which would promise that there are no errors."""
    if share in (0, 1):
        return f"{share:.0%}"
    if share < 0.001:
        return "<0.1%"
    return ">99.9%" if share > 0.999 else f"{share:.1%}"


def stated_percent(share: float) -> str:
    """A share that the user wrote, with all its digits."""
    return f"{share * 100:.10g}%"


def rough(value: float) -> str:
    """An estimate, without digits that mean nothing."""
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"


def chance_in_words(chance: float) -> str:
    """A `chance` as a percentage that never claims certainty, nor rounds up to a level that it misses."""
    if not 0.01 <= chance <= 0.99:
        return "below 1%" if chance < 0.01 else "above 99%"
    return f"{int(chance * 100 + 1e-9)}%"


def listed(items: Iterable[str], most: int = 4) -> str:
    """`a, b and c`, cut short where there are more than `most` of the `items`."""
    parts = list(items)
    shown = parts if len(parts) <= most else [*parts[: most - 1], f"{len(parts) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))
