"""How far the data behind a monitor supports it."""

from collections.abc import Sequence
from typing import Literal, Self

from ..workspace.records import Record
from .bands import Band, Estimate
from .rates import Breakdown

EvidenceVerdict = Literal["supported", "pilot_only", "not_established"]
Status = Literal["passed", "caution", "failed", "not_checked"]

WEAKEST_FIRST: tuple[EvidenceVerdict, ...] = ("not_established", "pilot_only", "supported")
GUESSING = 100
"""The `gravity` of a trial that left the design near chance. A lesser loss counts by the percent."""
VERDICT_WORDS: dict[EvidenceVerdict, tuple[str, str]] = {
    "supported": ("Supported", "The design passed every check that these recordings allow."),
    "pilot_only": ("Pilot only", "Try it on a few machines. Do not buy for a fleet or skip a repair on it."),
    "not_established": (
        "Not established",
        "These recordings do not show that it detects the fault, however good the rates look.",
    ),
}
"""Each verdict's name, and what to make of it."""


class CheckTable(Record):
    """The figures behind a check, ready to show. Floats are shares from 0 to 1; null is unknown."""

    header: tuple[str, ...]
    rows: tuple[tuple[str | int | float | None, ...], ...]


class EvidenceCheck(Record):
    name: str
    title: str
    status: Status
    finding: str
    allows: EvidenceVerdict = "supported"
    """The best verdict that this outcome leaves open."""
    remedy: str | None = None
    """The experiment, or the input, that would settle it."""
    table: CheckTable | None = None
    gravity: int = 0
    """Of outcomes that allow the same verdict, that with the most is named first."""

    @property
    def found_guessing(self) -> bool:
        """Whether the design was near chance on something unseen, which leaves its rates little meaning."""
        return self.gravity >= GUESSING


def gravest_first(checks: Sequence[EvidenceCheck]) -> list[EvidenceCheck]:
    """Those that limit the verdict."""
    return sorted(
        (check for check in checks if check.allows != "supported"),
        key=lambda check: (WEAKEST_FIRST.index(check.allows), check.status == "not_checked", -check.gravity),
    )


class RatesInService(Record):
    """What the predicted rates mean in use, for single cycles, before any debouncing."""

    tpr: Estimate | None
    fpr: Estimate
    cycles_per_day: float | None = None
    false_alarms_per_month: Estimate | None = None
    """On one healthy machine, in 30 days."""
    prevalence: Band | None = None
    do_not_repair: Estimate | None = None
    """The chance that a cycle without an alarm is healthy, at the highest stated prevalence."""
    repair: Estimate | None = None
    """The chance that a cycle with an alarm is faulty, at the lowest stated prevalence."""


class Evidence(Record):
    verdict: EvidenceVerdict
    reasons: tuple[str, ...] = ()
    next_experiment: str | None = None
    checks: tuple[EvidenceCheck, ...] = ()
    breakdown: Breakdown = Breakdown()
    """From cycles that the validated trees had not seen."""
    service: RatesInService | None = None

    @property
    def holds_at_best(self) -> bool:
        """Whether a check showed that the forecast does not carry over to other recordings."""
        return any(check.gravity or check.allows == "not_established" for check in self.checks)

    @classmethod
    def weigh(cls, checks: Sequence[EvidenceCheck], breakdown: Breakdown, service: RatesInService) -> Self:
        """The verdict is the weakest that any check allows, so no check can make up for another."""
        limiting = gravest_first(checks)
        verdict = limiting[0].allows if limiting else "supported"
        remedies = dict.fromkeys(c.remedy for c in limiting if c.allows == verdict and c.remedy)
        return cls(
            verdict=verdict,
            reasons=tuple(
                check.finding for check in limiting or checks if check.status != "not_checked" or limiting
            ),
            next_experiment=" ".join(remedies) or None,
            checks=tuple(checks),
            breakdown=breakdown,
            service=service,
        )
