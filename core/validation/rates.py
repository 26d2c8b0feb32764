"""Alarm rates of cycles that come in runs: their correlation and breakdowns."""

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Bools
from ..text import percent
from ..workspace.records import Record
from .bands import Names

_MUCH_HARDER = 0.02


class GroupRate(Record):
    """How often the cycles of one fault type, unit or condition alarm."""

    name: str
    rate: float
    cycles: int
    runs: int


def correlation_within(values: ArrayLike, group: Names) -> float | None:
    """The one-way ANOVA intraclass correlation, from 0 to 1, or None where the data cannot tell."""
    numbers = np.asarray(values, np.float64)
    _, codes, sizes = np.unique(group, return_inverse=True, return_counts=True)
    total, groups = len(numbers), len(sizes)
    if not 1 < groups < total or numbers.min() == numbers.max():
        return None
    means = np.bincount(codes, numbers) / sizes
    between = float(sizes @ (means - numbers.mean()) ** 2) / (groups - 1)
    within = float(((numbers - means[codes]) ** 2).sum()) / (total - groups)
    size = (total - float(sizes @ sizes) / total) / (groups - 1)
    return min(max((between - within) / (between + (size - 1) * within), 0.0), 1.0)


def rates_by(group: Names, alarm: Bools, run: Names) -> tuple[GroupRate, ...]:
    names, codes = np.unique(group, return_inverse=True)
    members = (codes == code for code in range(len(names)))
    return tuple(
        GroupRate(name=str(name), rate=alarm[rows].mean(), cycles=rows.sum(), runs=len(np.unique(run[rows])))
        for name, rows in zip(names, members, strict=True)
    )


class Breakdown(Record):
    """What an overall rate can hide."""

    fault_types: tuple[GroupRate, ...] = ()
    worst_unit_tpr: GroupRate | None = None
    worst_unit_fpr: GroupRate | None = None

    def hardest_fault(self, tpr: float) -> str:
        """A sentence if one fault type is caught clearly less often than the `tpr` of all; else empty."""
        worst = min(self.fault_types, key=lambda one: one.rate, default=None)
        if worst is None or len(self.fault_types) < 2 or worst.rate >= tpr - _MUCH_HARDER:
            return ""
        return f'The hardest fault type, "{worst.name}", is caught in only {percent(worst.rate)} of cycles.'


def break_down(fault: Bools, alarm: Bools, run: Names, unit: Names | None, label: Names | None) -> Breakdown:
    def by(group: Names | None, rows: Bools) -> tuple[GroupRate, ...]:
        return () if group is None else rates_by(group[rows], alarm[rows], run[rows])

    return Breakdown(
        fault_types=by(label, fault),
        worst_unit_tpr=min(by(unit, fault), key=lambda group: group.rate, default=None),
        worst_unit_fpr=max(by(unit, ~fault), key=lambda group: group.rate, default=None),
    )
