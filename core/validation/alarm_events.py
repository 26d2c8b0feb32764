"""Alarms as a plant counts them: how often the vote calls someone out, and how soon after a fault."""

from math import ceil, log
from typing import Self

import numpy as np

from ..requirement import Requirement
from ..spelling import option
from ..text import count, rough
from ..workspace.records import Record
from .bands import Estimate, RateModel
from .measuring import Answered
from .votes import Timeline, Vote

DAYS_PER_MONTH = 30


class Delay(Record):
    """Faulty cycles until the vote alarms, the alarming one included. Null is longer than recorded."""

    faults: int
    """Unbroken stretches of faulty cycles within a run."""
    caught: Estimate
    """The share of them that alarm before they end, or within the requirement's `max_delay`."""
    median: int | None
    median_at_most: int | None
    """An upper confidence bound on the median."""
    nine_in_ten: int | None

    def in_words(self, requirement: Requirement) -> str:
        most = requirement.max_delay
        within = f"within {count(most, 'cycle')}" if most else "before they ended"
        text = f"Of {count(self.faults, 'recorded fault')}, {self.caught.value:.0%} raised the alarm {within}"
        shares = (("half", self.median), ("nine in ten", self.nine_in_ten))
        times = [f"{share} within {count(cycles, 'cycle')}" for share, cycles in shares if cycles]
        return f"{text}{': ' if times else ''}{', '.join(times)}."


class AlarmEvents(Record):
    """From the design cycles in their order, decided by models that had not seen them."""

    votes: int
    window: int
    vote_chosen: bool
    events: int
    """How often the vote went into alarm on the healthy cycles."""
    healthy_cycles: int
    share_in_alarm: float
    """Of the healthy cycles. An alarm that stands for long is one event, but shows here."""
    days: float | None = None
    """The healthy cycles as days in service. This and the next keys need `cycles_per_day`."""
    per_month: Estimate | None = None
    """False alarm events on one healthy machine in 30 days. Each bound is one-sided at the bands' level."""
    limit_shown: bool | None = None
    """Whether the upper bound is within `max_alarms_per_month`; null without that limit."""
    clean_days_needed: int | None = None
    """The days of healthy running without one event that would show that limit."""
    delay: Delay | None
    """Null without faulty cycles."""
    per_cycle: RateModel | None = None
    """The forecast that `per_month` is read from: of the events in one healthy cycle."""
    hidden: float | None = None
    """The events that a recording without any, in runs like these, still allows at the bands' level."""

    @property
    def vote(self) -> Vote:
        return Vote(self.votes, self.window)

    def too_many(self, limit: float | None) -> bool:
        """Whether the events a month are above this `limit` beyond chance."""
        return bool(limit and self.per_month and self.per_month.low > limit)

    def in_words(self, requirement: Requirement) -> str:
        """The false alarm events, held against the `requirement`'s limit on them."""
        vote, seen = self.vote, count(self.events, "event")
        if not (self.per_month and self.days):
            return (
                f"With {vote}, {count(self.healthy_cycles, 'healthy cycle')} gave {seen} of false alarm. "
                f"{option('cycles_per_day')} turns that into events a month."
            )
        most, recorded = rough(self.per_month.high), f"{rough(self.days)} healthy days"
        text = (
            f"With {vote}, expect about {rough(self.per_month.value)} false alarm events a month, and at "
            f"most {most}: {recorded} gave {seen}."
            if self.events
            else f"With {vote}, {recorded} gave no false alarm event, which still allows {most} a month."
        )
        limit = requirement.max_alarms_per_month
        if limit is None:
            return text
        if self.limit_shown:
            return f"{text} That shows the limit of {limit:g}."
        if self.too_many(limit):
            return f"{text} That breaks the limit of {limit:g}."
        return f"{text} That does not show the limit of {limit:g}."


class EventCount(Record):
    """The false alarm events of a test, beside the forecast and the limit."""

    votes: int
    window: int
    events: int
    most: int | None
    """That the forecast allows in a test like this; null if there is none."""
    days: float | None
    """The healthy cycles as days in service. This and `per_month` need `cycles_per_day`."""
    per_month: Estimate | None
    """On one machine in 30 days, with Poisson's one-sided bounds. The lower counts a run's events as one."""
    limit: float | None

    @classmethod
    def of(cls, test: Answered, vote: Vote, forecast: RateModel | None, required: Requirement) -> Self | None:
        """None without healthy cycles."""
        from scipy.special import gammaincinv

        if not (healthy := ~test.fault).any():
            return None
        timeline = Timeline.of(test.fault, None if test.model.run_kind == "cycles" else test.run, test.unit)
        raised = timeline.events(test.alarm, vote.window)[vote.votes - 1]
        events, runs, grouping = int(raised.sum()), int(np.count_nonzero(raised)), test.grouping(healthy)
        days, per_month = required.cycles_per_day and grouping.cycles / required.cycles_per_day, None
        if days:
            low = gammaincinv(runs, test.model.tail) if runs else 0
            high = gammaincinv(events + 1, test.model.level)
            per_month = Estimate(value=events, low=low, high=high).times(DAYS_PER_MONTH / days)
        return cls(
            **vote._asdict(),
            events=events,
            most=forecast and round(forecast.band(grouping, test.model.tail).high * grouping.cycles),
            days=days,
            per_month=per_month,
            limit=required.max_alarms_per_month,
        )

    @property
    def above_limit(self) -> bool:
        """Whether the events a month are above their limit beyond chance."""
        return bool(self.limit and self.per_month and self.per_month.low > self.limit)

    def reasons(self) -> list[str]:
        """What speaks against the monitor."""
        seen, reasons = count(self.events, "false alarm event"), []
        if self.above_limit and self.per_month:
            reasons.append(
                f"The test proves more than the {self.limit:g} false alarm events a month that you allow: "
                f"there are at least {rough(self.per_month.low)}."
            )
        if self.most is not None and self.events > self.most:
            reasons.append(f"The vote raised {seen}, where at most {self.most} were predicted.")
        return reasons

    def in_words(self) -> str:
        vote = Vote(self.votes, self.window)
        text = f"With {vote}, these cycles raise {count(self.events, 'false alarm event')}"
        if self.most is not None:
            text += f" (predicted: at most {self.most})"
        if not (self.per_month and self.days):
            return f"{text}."
        rate = (
            f"about {rough(self.per_month.value)}" if self.events else f"up to {rough(self.per_month.high)}"
        )
        limit = "" if self.limit is None else f"; you allow {self.limit:g}"
        return f"{text} in {rough(self.days)} healthy days, so {rate} a month{limit}."


def clean_days(limit: float, confidence: float, hidden: float | None = None) -> int:
    """The days without an event that show at most `limit` events a month.

    That is Poisson's bound at this `confidence`, unless a design's `hidden` events are more.
    """
    return ceil(max(-log(1 - confidence), hidden or 0) * DAYS_PER_MONTH / limit)
