"""The table of cycles that every reader produces and every later step consumes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

import numpy as np

from ...core.arrays import Bools, Floats, Ints, Singles, Texts

RunKind = Literal["declared", "time_blocks", "cycles"]
"""Where runs come from: the study's fields, blocks of time, or nowhere (each cycle counts as one)."""
OF_THE_STUDY, IN_SERVICE, OF_AN_ALARM = range(3)
"""Who recorded a cycle: the study's own recorder, a running monitor, or a monitor because it alarmed."""


@dataclass(frozen=True, eq=False)
class Cycles:
    """A row per cycle."""

    features: tuple[str, ...]
    """Column names. Each sensor's features stand together, and sensors are in the catalog's order."""
    values: Singles
    """NaN is a missing value; there are no infinities."""
    fault: Bools
    label: Texts
    """The label as the user wrote it: the fault type, or a healthy value."""
    run: Texts
    run_kind: RunKind
    origin: Texts
    """Where each cycle was read, such as `cycles.csv:17`; unique."""
    unit: Texts | None = None
    day: Texts | None = None
    """The sitting in which each cycle was recorded; None if the study has neither dates nor `day`."""
    ordered: bool = False
    """Whether the study states an order. If so, each run's rows are in that order."""
    context: Mapping[str, Floats | Texts] = field(default_factory=dict)
    """Fields that are never trained on."""
    idle: Singles | None = None
    """The same features over each cycle's idle samples."""
    sampled: Singles | None = None
    """The same features through a device's timer and converter, for raw recordings to design on."""
    time: Floats | None = None
    """The study's order as a number: its one field's value or seconds, or the rank of several fields."""
    wear_out: bool = False
    """Whether each unit runs until it wears out, so that its faults come last."""
    recorder: Ints | None = None
    """`OF_THE_STUDY`, `IN_SERVICE` or `OF_AN_ALARM`; None if no cycle is a monitor's. Those come last."""

    def __len__(self) -> int:
        return len(self.fault)

    @property
    def as_sampled(self) -> Singles:
        return self.values if self.sampled is None else self.sampled

    @property
    def from_monitor(self) -> Bools:
        return np.zeros(len(self), bool) if self.recorder is None else self.recorder != OF_THE_STUDY

    @property
    def own(self) -> Self:
        """Those of the study's own files, which have every sensor; or all, if it has none of those."""
        monitored = self.from_monitor
        return self.take(~monitored) if monitored.any() and not monitored.all() else self

    @cached_property
    def unrecorded(self) -> Bools:
        """Which features a monitor's run lacks. No design may read them, as a gap would stand for service."""
        rows = np.flatnonzero(self.from_monitor)
        if not len(rows):
            return np.zeros(len(self.features), bool)
        starts = np.flatnonzero(np.append(True, self.run[rows][1:] != self.run[rows][:-1]))
        return np.asarray(np.logical_and.reduceat(np.isnan(self.values[rows]), starts).any(axis=0))

    def run_codes(self) -> Ints:
        return np.unique(self.run, return_inverse=True)[1].astype(np.int64)

    def equipment(self) -> str:
        """What these cycles speak for, in words."""
        units = 1 if self.unit is None else len(np.unique(self.unit))
        words = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
        if units == 1:
            return "the equipment that was recorded"
        return f"these {words[units - 2] if units <= 10 else units} units"

    def columns(self, names: Sequence[str]) -> Singles:
        return self.values[:, [self.features.index(name) for name in names]]

    def take(self, rows: Bools | Ints) -> Self:
        return replace(
            self,
            values=self.values[rows],
            fault=self.fault[rows],
            label=self.label[rows],
            run=self.run[rows],
            origin=self.origin[rows],
            unit=None if self.unit is None else self.unit[rows],
            day=None if self.day is None else self.day[rows],
            context={name: column[rows] for name, column in self.context.items()},
            idle=None if self.idle is None else self.idle[rows],
            sampled=None if self.sampled is None else self.sampled[rows],
            time=None if self.time is None else self.time[rows],
            recorder=None if self.recorder is None else self.recorder[rows],
        )
