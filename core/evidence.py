"""How far the data behind a monitor supports it."""

from typing import Literal

from .records import Record

EvidenceVerdict = Literal["supported", "pilot_only", "not_established"]


class Evidence(Record):
    verdict: EvidenceVerdict
    reasons: tuple[str, ...] = ()
    next_experiment: str | None = None
