"""What is left of a monitor's predicted rates, if an error makes it wrong on more of the design's cycles."""

from dataclasses import dataclass

import numpy as np

from .arrays import Bools, Floats
from .monitor import Monitor
from .workspace.records import Record

_LEAST_LOSS = 0.01
_WITHOUT_LIMIT = 0.1
"""What a rate may lose where the requirement is silent."""


class CycleRates(Record):
    tpr: float | None
    """Null without faulty cycles."""
    fpr: float


@dataclass(frozen=True, eq=False)
class Losses:
    """Which cycles are wrong `before` and `after` the error, with a row for each device that was tried.

    `fault` marks the faulty ones. The `monitor` was fitted to them, so only the change counts.
    """

    monitor: Monitor
    fault: Bools
    before: Bools
    after: Bools

    def _changes(self, at: int) -> Floats:
        return np.asarray((self.after.mean(axis=0) - self.before.mean(axis=0))[self.fault != at])

    def lost(self, at: int) -> float:
        """Of TPR for 0, and of FPR for 1."""
        return max(float(self._changes(at).mean()), 0)

    @property
    def expected(self) -> CycleRates:
        predicted = self.monitor.predicted
        tpr = None if predicted.tpr is None else max(predicted.tpr - self.lost(0), 0)
        return CycleRates(tpr=tpr, fpr=min(predicted.fpr + self.lost(1), 1))

    def breach(self) -> tuple[int, str] | None:
        """The rate that breaks its limit by more than chance explains, as for `lost` and in words."""
        then, now, required = self.monitor.predicted, self.expected, self.monitor.requirement
        most = then.fpr + _WITHOUT_LIMIT if required.max_fpr is None else required.max_fpr
        of = f" for {self.monitor.fault}" if self.monitor.fault else ""
        breaches = {}
        if then.tpr is not None and now.tpr is not None:
            least = then.tpr - _WITHOUT_LIMIT if required.min_tpr is None else required.min_tpr
            if now.tpr < least:
                breaches[0] = f"TPR{of} would fall from {then.tpr:.3f} to {now.tpr:.3f}, below {least:.3g}"
        if now.fpr > most:
            breaches[1] = f"FPR{of} would rise from {then.fpr:.3f} to {now.fpr:.3f}, above {most:.3g}"
        for at, words in breaches.items():
            noise = 2 * np.linalg.norm(changes := self._changes(at)) / len(changes)
            if self.lost(at) > max(noise, _LEAST_LOSS):
                return at, words
        return None
