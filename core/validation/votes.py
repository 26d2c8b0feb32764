"""What a vote makes of single cycles' alarms in their recorded order."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from ..arrays import Bools, Floats, Ints
from .bands import Names


class Vote(NamedTuple):
    """An alarm when `votes` of the last `window` cycles alarmed."""

    votes: int
    window: int

    def __str__(self) -> str:
        return f"the {self.votes}-of-{self.window} vote" if self.window > 1 else "no vote"


NO_VOTE = Vote(1, 1)


@dataclass(frozen=True, eq=False)
class Stretches:
    """The cycles of one class, unit by unit in their order, in unbroken stretches within a run."""

    rows: Ints
    """Of each cycle, among those of both classes."""
    stretch: Ints
    """Of each cycle, from 0."""
    unit: Ints

    @cached_property
    def sizes(self) -> Ints:
        return np.bincount(self.stretch)

    @cached_property
    def first_rows(self) -> Ints:
        """The row at which each stretch begins."""
        return np.asarray(self.rows[self.place == 0])

    @cached_property
    def place(self) -> Ints:
        """Of each cycle within its stretch, from 0."""
        return _places(self.stretch)

    @cached_property
    def place_in_unit(self) -> Ints:
        return _places(self.unit)

    def counts(self, alarm: Bools, window: int, place: Ints) -> Ints:
        """The alarms in each cycle's `window`, which reaches back `place` cycles at most."""
        total, end = np.append(0, np.cumsum(alarm[self.rows])), np.arange(1, len(self.rows) + 1)
        return np.asarray(total[end] - total[end - np.minimum(place + 1, window)])

    def tally(self, counts: Ints, window: int) -> Ints:
        """A row for each of 1 to `window`, and a column for each stretch: how often `counts` is that."""
        cells = np.bincount(counts * len(self.sizes) + self.stretch, minlength=(window + 1) * len(self.sizes))
        return cells.reshape(window + 1, -1)[1:]

    def reaching(self, counts: Ints, window: int) -> Ints:
        """Like `tally`: how often `counts` is that or more."""
        return np.cumsum(self.tally(counts, window)[::-1], axis=0)[::-1]


def _places(group: Ints) -> Ints:
    return np.arange(len(group)) - np.searchsorted(group, group)


@dataclass(frozen=True, eq=False)
class Timeline:
    """A unit's healthy stretches are joined, as if it had stayed healthy. A fault meets an empty window.

    Each method takes every cycle's `alarm`. It gives a row for each number of votes from 1 to `window`, and a
    column for each stretch.
    """

    healthy: Stretches
    faulty: Stretches

    @classmethod
    def of(cls, fault: Bools, run: Names | None, unit: Names | None) -> Self:
        """From cycles in their order. Without a `run`, only the class and the unit end a stretch."""
        runs, units = (
            np.zeros(len(fault), np.int64) if names is None else np.unique(names, return_inverse=True)[1]
            for names in (run, unit)
        )
        order = np.argsort(units, kind="stable")
        changes = np.any([np.diff(column[order].astype(np.int64)) for column in (units, runs, fault)], axis=0)
        first = np.append(True, changes)[: len(fault)]
        classes = (~fault[order], fault[order])
        return cls(*(Stretches(order[own], np.cumsum(first[own]) - 1, units[order[own]]) for own in classes))

    def events(self, alarm: Bools, window: int) -> Ints:
        """How often the vote goes on while the machine is healthy."""
        healthy = self.healthy
        counts = healthy.counts(alarm, window, healthy.place_in_unit)
        rises = counts > np.append(0, counts[:-1]) * (healthy.place_in_unit > 0)
        # An alarm that a later run keeps up by its own cycles would have been raised there anyway.
        own = healthy.reaching(healthy.counts(alarm, window, healthy.place), window) > 0
        return np.maximum(healthy.tally(counts * rises, window), own)

    def in_alarm(self, alarm: Bools, window: int) -> Ints:
        """The healthy cycles during which the vote is on."""
        healthy = self.healthy
        return healthy.reaching(healthy.counts(alarm, window, healthy.place_in_unit), window)

    def delays(self, alarm: Bools, window: int, max_delay: int | None) -> Floats:
        """The faulty cycles until the vote goes on; infinite if it does not, or not within `max_delay`."""
        faulty = self.faulty
        if not len(faulty.rows):
            return np.empty((window, 0))
        floor = faulty.stretch * (window + 1)
        most = np.maximum.accumulate(floor + faulty.counts(alarm, window, faulty.place)) - floor
        delays = faulty.sizes - faulty.reaching(most, window) + 1
        return np.where(delays <= np.minimum(faulty.sizes, max_delay or np.inf), delays, np.inf)
