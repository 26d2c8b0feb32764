"""Units of measurement, as files state them."""

import re
from functools import cache
from typing import Any

from .cells import is_missing, tidy

_IN_NAME = re.compile(r"\s*[(\[]([^()\[\]]*)[)\]]$")
_USUAL = re.compile(
    r"[(\[].*[)\]]|units?:?|[-%#°$€£1]|(?:[munµμkMGhcd]?(?:s|g|m|V|A|W|N|Nm|Pa|Hz|bar|l|L|J|K|Ohm|Ω)"
    r"|(?i:sec|seconds?|min|h|psi[ag]?|barg|rpm|deg|rad|°\s?[cf]|deg\s?[cf]|c|f|counts?|lsb|gpm|lpm|in|lbf?|db"
    r"|(?:milli)?(?:volts?|amp(?:ere)?s?)|usd|eur|gbp|pcs|ea|text|ppm))(?:\^?[23²³])?(?:[/·*].{1,6})?"
)
_AFTER_A_NUMBER = re.compile(r"(.*\d) ?([^\d\s.,-][^\s]*)")
MILLI_OR_MEGA = re.compile("M[VASGML]")
"""A logger that writes in capitals means a thousandth."""
_RESPELLINGS = (
    (r"(?i)(?<=[VA]) ?DC$", lambda _: ""),
    (
        r"(?i)^(?:deg(?:rees?)?|[°º])[ ._]*([cf])$|^([CF])$",
        lambda found: f"deg{found[found.lastindex].upper()}",
    ),
    (r"^(m?)[gG]$|^(m?)g_?n$", lambda found: f"{found[1] or found[2] or ''}g_0"),
    (r"^([km]?N)m$", lambda found: f"{found[1]}*m"),
    (r"(?i)^lpm$", lambda _: "l/min"),
    (r"(?i)^gpm$", lambda _: "gallon/min"),
    (r"(?<=[A-Za-z])([23])\b", lambda found: f"^{found[1]}"),
    (r"^(?:[A-Z][a-z]{2,}|PSI|BAR|RPM|VOLTS?)$", lambda found: found[0].lower()),
)
"""What rigs mean, where the units library would read otherwise: `g` is no gram, and `C` no coulomb."""


def looks_like_unit(text: str) -> bool:
    """Whether a cell is one of the usual units, or stands in brackets as units do."""
    return bool(_USUAL.fullmatch(text))


def split_unit(text: str) -> tuple[str, str]:
    """The number and the unit of `950 W`; the text and nothing, if it ends in no usual unit."""
    found = _AFTER_A_NUMBER.fullmatch(text.strip())
    return (found[1], found[2]) if found and looks_like_unit(found[2]) else (text, "")


def without_unit(name: str) -> str:
    """`PG1` of `PG1 [bar]`."""
    return _IN_NAME.sub("", name)


def unit_in(name: str) -> str:
    """`bar` of `PG1 [bar]`; empty if the name has none."""
    found = _IN_NAME.search(name)
    return plain_unit(found[1]) if found else ""


def plain_unit(text: str) -> str:
    """Without brackets; empty for a dash or the like."""
    bare = tidy(re.sub(r"^\s*[(\[](.*)[)\]]\s*$", r"\1", text))
    return "" if is_missing(bare) else bare


@cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


@cache
def _parsed(unit: str) -> Any:
    for pattern, respelt in _RESPELLINGS:
        unit = re.sub(pattern, respelt, unit)
    if len(unit) > 40 or re.search(r"\d{3}|(\^|\*\*)[^A-Za-z]*(\^|\*\*)", unit):  # it would be worked out
        return None
    try:
        return _registry().Unit(unit)
    except Exception:  # Pint's parser raises many kinds
        return None


@cache
def conversion(source: str, target: str) -> tuple[float, float] | None:
    """The gain and offset that turn values in `source` into `target`; None if there are none."""
    if source == target:
        return 1.0, 0.0
    if MILLI_OR_MEGA.fullmatch(source) or MILLI_OR_MEGA.fullmatch(target):
        return None
    if (start := _parsed(source)) is None or (end := _parsed(target)) is None:
        return (1.0, 0.0) if source.casefold() == target.casefold() else None
    try:
        if _registry().get_root_units(start)[1] != _registry().get_root_units(end)[1]:
            return None  # Pint would take a radian or a count for 1, and so 60 rpm for 6.28 Hz
        zero, one, two = (float(_registry().Quantity(x, start).to(end).magnitude) for x in (0.0, 1.0, 2.0))
    except (TypeError, ValueError, ArithmeticError):
        return None
    is_linear = abs((two - one) - (one - zero)) <= 1e-9 * abs(one - zero)  # decibels are not
    return (float(f"{one - zero:.12g}"), float(f"{zero:.12g}")) if is_linear else None


def why_no_conversion(source: str, target: str) -> str:
    """The end of a sentence on a value that is in `source`."""
    doubt = next(filter(MILLI_OR_MEGA.fullmatch, (source, target)), None)
    why = f', as the M of "{doubt}" may be milli or mega' if doubt else ""
    return f"is in {source}, which cannot be converted to {target}{why}"


def same_unit(a: str, b: str) -> bool:
    """True of `V` and `Volts`, but not of `V` and `mV`."""
    return conversion(a, b) == (1.0, 0.0)
