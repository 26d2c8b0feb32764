"""The one answer that the terminal, the report, the JSON and the exit status all give."""

from collections.abc import Iterable
from math import prod
from typing import Literal

from ..text import amount, chance_in_words, listed, percent, rough, stated_percent
from ..workspace.records import Record
from .bands import Estimate, Share

Decision = Literal["buy", "try", "do_not_buy"]
LimitKey = Literal["min_tpr", "min_tpr_voted", "max_fpr", "max_fpr_voted", "max_alarms_per_month"]

HEADLINES: dict[Decision, str] = {"do_not_buy": "Do not buy", "try": "Try", "buy": "Buy"}
"""Worst first."""
DO_NOT_BUY_STATUS = 4
HOPELESS = 0.025
"""A limit with less of a chance is missed, if the recordings themselves are beyond it."""


class LimitOutlook(Record):
    """One stated limit, beside what the forecast says of it."""

    key: LimitKey
    """`min_tpr_voted` holds `min_tpr` against the share of faults in which the vote alarms.

    `max_fpr_voted` holds `max_fpr` against the healthy cycles during which it is on, if those are more.
    """
    limit: float
    expected: Estimate | None = None
    """Null where the recordings cannot tell."""
    chance: Share | None = None
    """That the limit truly holds. Null also where the study states no runs."""
    missed: bool = False
    """Whether the recordings break it beyond chance."""
    fault: str | None = None
    """Whose limit it is, in the advice on several faults; null for one on the whole device."""

    @property
    def name(self) -> str:
        return {
            "min_tpr": "TPR",
            "min_tpr_voted": "the share of faults that raise the alarm",
            "max_fpr": "FPR",
            "max_fpr_voted": "the share of healthy cycles in alarm",
            "max_alarms_per_month": "false alarm events a month",
        }[self.key] + (f" of {self.fault}" if self.fault else "")

    def figure(self, value: float) -> str:
        return rough(value) if self.key == "max_alarms_per_month" else percent(value)

    @property
    def asked(self) -> str:
        """Such as `at least 90%`."""
        limit = f"{self.limit:g}" if self.key == "max_alarms_per_month" else stated_percent(self.limit)
        return f"at {'least' if self.key.startswith('min') else 'most'} {limit}"

    def in_words(self) -> str:
        """A clause on how it stands."""
        if self.expected is None:
            return f"the recordings cannot tell {self.name}"
        chance = "" if self.chance is None else f", and its chance is {chance_in_words(self.chance)}"
        return f"expect {self.figure(self.expected.value)} for {self.name}; the limit is {self.asked}{chance}"


class Advice(Record):
    decision: Decision
    limits: tuple[LimitOutlook, ...] = ()
    chance: Share | None = None
    """That all `limits` hold together; null without any, or if one has no chance."""
    doubt: str | None = None
    """The gravest reason why the decision is not `buy`."""
    next_step: str | None = None
    """What would settle it."""

    @property
    def headline(self) -> str:
        return HEADLINES[self.decision]

    @property
    def exit_status(self) -> int:
        return DO_NOT_BUY_STATUS if self.decision == "do_not_buy" else 0

    def of_parts(self, parts: str) -> str:
        """What follows the headline."""
        return " ".join(
            filter(None, [f"{parts}{', on a few machines' * (self.decision == 'try')}.", self.doubt])
        )

    def in_words(self, sensors: Iterable[str], cost: float, unit: str) -> str:
        """The whole of it, for these `sensors`."""
        limits = [] if self.decision == "do_not_buy" else [one.in_words() for one in self.limits]
        sentences = [
            f"{self.headline}: {self.of_parts(f'{listed(sensors, 20)} for {amount(cost, unit)}')}",
            *(f"{text[0].upper()}{text[1:]}." for text in limits),
            self.next_step,
        ]
        return " ".join(filter(None, sentences))

    def after_test(self, *, failed: bool) -> "Advice":
        """A device that fails its HIL test is not to be bought, however good its design."""
        if not failed or self.decision == "do_not_buy":
            return self
        why = {"doubt": "The device test failed.", "next_step": "Find out why, and test again."}
        return self.model_copy(update={"decision": "do_not_buy", **why})


def worst_decision(decisions: Iterable[Decision]) -> Decision:
    return min(decisions, key=list(HEADLINES).index)


def chance_of_all(limits: Iterable[LimitOutlook]) -> float | None:
    """Limits on one class of one fault hang on the same runs, so the weakest stands for them all.

    The classes, and the faults, count as independent.
    """
    weakest: dict[tuple[str | None, bool], float] = {}
    for limit in limits:
        if limit.chance is None:
            return None
        side = limit.fault, limit.key.startswith("min")
        weakest[side] = min(weakest.get(side, 1.0), limit.chance)
    return prod(weakest.values()) if weakest else None


def chance_of_rates(limits: Iterable[LimitOutlook]) -> float | None:
    """Without the limit on false alarm events, which few recordings can show of any design."""
    return chance_of_all(one for one in limits if one.key != "max_alarms_per_month")
