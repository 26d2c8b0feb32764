"""Numbers, names, verdicts and warnings as the page and its figures write them."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from markupsafe import Markup, escape

from ..core.monitor import Monitor
from ..core.spelling import step
from ..core.validation.advice import Advice, Decision
from ..core.verdict import RequirementStatus
from ..hil_tests.result import HilResult

REQUIREMENT: dict[RequirementStatus, str] = {
    "shown": "The test proves that the requirement is met.",
    "not_shown": "The requirement is not yet proven.",
    "violated": "The test proves that the requirement is violated.",
}
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_TYPED = re.compile(r"`(rigwatch [^`]*)`|(?<!\S)(--[a-z][a-z-]*)")
_LONG_WORD = re.compile(r"\S{17,}")
_PIECE = re.compile(r".{3,20}?(?:[_./-](?=\D)|(?<=[a-z])(?=[A-Z])|$)|.{1,12}")

Tone = Literal["good", "warn", "bad"]
TONES: dict[Decision, Tone] = {"buy": "good", "try": "warn", "do_not_buy": "bad"}
Flags = dict[str, Tone]
"""The advice and the warnings that go wherever a result does: atop the screen, on each page, in each figure.

The texts are fixed, so CSS may quote them.
"""


def printable(text: str) -> str:
    """Spells out the characters that XML forbids, and those that would reverse the text after them."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def pieces(word: str) -> list[str]:
    """The parts between which a line may end. A long name has several: `main_`, `pump_`, `pressure`."""
    return _PIECE.findall(word) if _LONG_WORD.fullmatch(word) else [word]


def breakable(text: object) -> Markup:
    """For a user's names in a table, whose columns are never narrower than their longest word."""
    words = re.split(r"(\s+)", printable(str(text)))
    return Markup().join(Markup("<wbr>").join(pieces(word)) for word in words)


def prose(text: str) -> Markup:
    """A sentence for the terminal, with its commands, options and comparisons set for a page."""
    html = str(escape(printable(text))).replace("PR &gt;= ", "PR ≥ ").replace("PR &lt;= ", "PR ≤ ")
    return Markup(_TYPED.sub(r"<code>\1\2</code>", html))


def command(verb: str, workspace: Path, **options: object) -> str:
    folder = str(workspace)
    return step(verb, f"./{folder}" if folder.startswith("-") else folder, **options)


def slopes(low: float, high: float | None) -> str:
    if high is None:
        return f"above {low:.3g}" if low else "any"
    return f"{low:.3g} to {high:.3g}" if low else f"below {high:.3g}"


def set_name(sensors: Iterable[str]) -> str:
    return " + ".join(sensors)


def design_flags(advice: Advice | None, simulated: bool, monitor: Monitor | None) -> Flags:
    flags: Flags = {f"ADVICE: {advice.headline.upper()}": TONES[advice.decision]} if advice else {}
    if simulated:
        flags["SIMULATED DATA"] = "warn"
    if monitor and monitor.evidence.verdict == "not_established":
        flags["EVIDENCE NOT ESTABLISHED"] = "bad"
    if monitor and monitor.evidence.verdict == "pilot_only":
        flags["PILOT ONLY"] = "warn"
    return flags


def device_flags(results: Iterable[HilResult]) -> Flags:
    kinds = {one.device.kind for result in results for one in result.device_results()}
    if "emulated" in kinds:
        return {"EMULATED DEVICE" if len(kinds) == 1 else "SOME DEVICES EMULATED": "warn"}
    return {"POSSIBLY EMULATED DEVICE": "warn"} if "unknown" in kinds else {}


def page_flags(
    advice: Advice | None, simulated: bool, weakest: Monitor | None, latest: HilResult | None
) -> Flags:
    flags = design_flags(advice, simulated, weakest) | device_flags([latest] if latest else [])
    if latest and latest.verdict in ("FAIL", "ERROR"):
        flags[f"HIL {latest.verdict}"] = "bad"
    return flags
