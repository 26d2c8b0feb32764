"""How many alarms each operating point raises, in all and fold by fold."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..core.arrays import Bools, Floats, Ints, Singles
from ..core.models.settings import TreeSettings
from ..core.models.tree import singles
from .engine import held_out_scores
from .sets.problem import Problem


@dataclass(frozen=True, eq=False)
class Counts:
    """An entry per operating point."""

    tp: Ints
    fp: Ints
    positives: int
    negatives: int


@dataclass(frozen=True, eq=False)
class FoldCounts:
    """A row per fold and a column per operating point."""

    tp: Ints
    fp: Ints
    positives: Ints
    negatives: Ints

    def beside(self, *others: Self) -> Self:
        """The points of several models that were tested on the same folds."""
        parts = (self, *others)
        return replace(self, tp=np.hstack([p.tp for p in parts]), fp=np.hstack([p.fp for p in parts]))

    def total(self, folds: Bools) -> Counts:
        return Counts(
            tp=self.tp[folds].sum(axis=0),
            fp=self.fp[folds].sum(axis=0),
            positives=int(self.positives[folds].sum()),
            negatives=int(self.negatives[folds].sum()),
        )


def counts_of_set(problem: Problem, mask: int) -> FoldCounts:
    """Every point that the set `mask` offers, under any variant, from its out-of-fold scores."""
    parts = []
    for variant, settings in enumerate(problem.variants):
        scores = held_out_scores(problem, mask, variant)
        parts.append(count_by_fold(scores, problem.fault, problem.fold, thresholds_offered(scores, settings)))
    return parts[0].beside(*parts[1:])


def thresholds_offered(scores: Singles, settings: TreeSettings) -> Singles:
    """In rising order: every score, or the one threshold of a front's member."""
    return np.unique(scores) if settings.threshold is None else singles([settings.threshold])


def count_by_fold(
    scores: Floats | Singles, fault: Bools, fold: Ints, thresholds: Floats | Singles
) -> FoldCounts:
    """A cycle alarms when its score is at least the threshold. `thresholds` must rise."""
    reached = np.searchsorted(thresholds, scores, side="right")
    shape = (2, int(fold.max()) + 1, len(thresholds) + 1)
    cells = np.ravel_multi_index((fault.astype(np.int64), fold, reached), shape)
    cycles = np.bincount(cells, minlength=int(np.prod(shape))).reshape(shape)
    healthy, faulty = cycles[..., ::-1].cumsum(axis=-1)[..., ::-1]
    return FoldCounts(tp=faulty[:, 1:], fp=healthy[:, 1:], positives=faulty[:, 0], negatives=healthy[:, 0])
