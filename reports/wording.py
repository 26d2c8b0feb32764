"""Numbers, names and verdicts as the page and its figures write them."""

import re
from collections.abc import Iterable

from ..core.evidence import EvidenceVerdict
from ..core.verdict import RequirementStatus

EVIDENCE: dict[EvidenceVerdict, tuple[str, str]] = {
    "supported": ("Supported", "The design passed every check that these recordings allow."),
    "pilot_only": ("Pilot only", "Enough to try it on a few machines, not to buy for a fleet or skip a repair."),
    "not_established": ("Not established", "These recordings do not show that it detects the fault. Do not buy yet."),
}
REQUIREMENT: dict[RequirementStatus, str] = {
    "shown": "The test shows that the requirement is met.",
    "not_shown": "The test does not show that the requirement is met.",
    "violated": "The test shows that the requirement is violated.",
}
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """Spells out the characters that XML forbids, and those that would reverse the text after them."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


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


def set_name(sensors: Iterable[str]) -> str:
    return " + ".join(sensors)


def shortened(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"
