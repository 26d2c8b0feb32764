"""Two sets of answers to the same labelled cycles, side by side."""

import numpy as np

from ..arrays import Bools, Ints, Texts
from ..workspace.records import Record

LEVEL = 0.05
"""A loss is shown if chance explains it no more often than this."""
LISTED = 20


class Change(Record):
    before: float
    after: float


class RateChange(Change):
    better: int
    worse: int
    """Cases whose alarm changed to the right, and to the wrong, answer."""
    p_worse: float
    """The chance of a loss this large if neither monitor were better, counting each run once."""


class ChangedCase(Record):
    case: str
    label: str
    alarm: bool
    """Now; the earlier answer was the other."""
    better: bool


def rate_changes(before: Bools, after: Bools, fault: Bools, run: Texts) -> list[RateChange | None]:
    """Of TPR and FPR."""
    return [
        _rate_change(before[rows], after[rows], (after == fault)[rows], run[rows]) for rows in (fault, ~fault)
    ]


def changed_cases(
    before: Bools, after: Bools, fault: Bools, name: Texts, label: Texts
) -> tuple[ChangedCase, ...]:
    """The first of them, the worse ones first."""
    changed, better = np.flatnonzero(before != after), after == fault
    return tuple(
        ChangedCase(
            case=str(name[row]), label=str(label[row]), alarm=bool(after[row]), better=bool(better[row])
        )
        for row in changed[np.argsort(better[changed], kind="stable")][:LISTED]
    )


def _rate_change(before: Bools, after: Bools, right: Bools, run: Texts) -> RateChange | None:
    if not len(before):
        return None
    gain = np.where(before == after, 0, np.where(right, 1, -1))
    by_run = np.bincount(np.unique(run, return_inverse=True)[1], gain).astype(np.int64)
    return RateChange(
        before=float(before.mean()),
        after=float(after.mean()),
        better=int((gain > 0).sum()),
        worse=int((gain < 0).sum()),
        p_worse=chance_of_loss(by_run),
    )


def chance_of_loss(gains: Ints) -> float:
    """One-sided exact sign-flip test on each run's net gain in right answers.

    Cycles of a run change together, so whole runs are flipped. With one cycle in each run this is
    McNemar's exact test.
    """
    sizes, repeats = np.unique(np.abs(gains[gains != 0]), return_counts=True)
    if not len(sizes):
        return 1.0
    from scipy.signal import convolve
    from scipy.stats import binom

    chances = np.ones(1)  # of each total over the runs that gain
    for size, runs in zip(sizes, repeats, strict=True):
        step = np.zeros(size * runs + 1)
        step[::size] = binom.pmf(np.arange(runs + 1), runs, 0.5)
        chances = convolve(chances, step)
    return float(np.clip(chances[: gains[gains > 0].sum() + 1].sum(), 0, 1))


class Replaced(Record):
    """The monitor that was in use, beside the one that takes its place."""

    id: str
    sensors: tuple[str, ...]
    cost: float
    predicted_tpr: float | None
    predicted_fpr: float
    runs: int = 0
    """The runs that neither has learned from, which the rest is measured on."""
    why_no_runs: str = ""
    tpr: RateChange | None = None
    fpr: RateChange | None = None
    fpr_in_service: RateChange | None = None
    """On those of the runs that monitors recorded."""
    events: Change | None = None
    """How often each one's vote went into alarm on the healthy cycles; null if those have no order."""
    changed: int = 0
    cases: tuple[ChangedCase, ...] = ()

    @property
    def losses(self) -> list[str]:
        """The rates in which the new monitor is worse beyond chance."""
        rates = {"TPR": self.tpr, "FPR": self.fpr}
        return [name for name, rate in rates.items() if rate and rate.p_worse <= LEVEL]
