"""Cost curves and average expected cost (AEC), after Drummond and Holte (2006) and Aler et al. (2013).

An operating condition is x = P1*C10 / (P1*C10 + P0*C01), from 0 to 1, and a point costs
x*FNR + (1-x)*FPR there. For each x the cheapest point is picked on training data and costed on test
data. AEC is the mean over x: 0 for a perfect model, 0.25 for the better of always and never alarming.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.workspace.records import Record
from ..fold_counts import Counts, counts_of_set
from ..rocchc.hull import upper_hull
from ..sets.problem import Problem

PLOTTED_CONDITIONS = 51


class CostCurve(Record):
    """`cost` samples the curve at `x`, for plots; `aec` is the exact area under it."""

    x: tuple[float, ...]
    cost: tuple[float, ...]
    aec: float


@dataclass(frozen=True, eq=False)
class Picks:
    """Between `edges[i]` and `edges[i + 1]` the picked point made `fp[i]` and `fn[i]` test errors."""

    edges: Floats
    fp: Ints
    fn: Ints
    negatives: int
    positives: int

    def pieces(self, x: Floats) -> Ints:
        return np.searchsorted(self.edges[1:-1], x, side="right")

    def cost(self, x: Floats) -> Floats:
        piece = self.pieces(x)
        return x * self.fn[piece] / self.positives + (1 - x) * self.fp[piece] / self.negatives

    def aec(self) -> float:
        """Cost is linear within a piece, so its midpoint gives the mean."""
        return float(np.diff(self.edges) @ self.cost(_midpoints(self.edges)))

    def curve(self) -> CostCurve:
        x = np.linspace(0, 1, PLOTTED_CONDITIONS)
        return CostCurve(x=x.round(6).tolist(), cost=self.cost(x).round(6).tolist(), aec=self.aec())


def pick_points(train: Counts, test: Counts) -> Picks:
    """Both count the same operating points. Never and always alarming are on offer beside them."""
    if not (train.positives and train.negatives):  # answering with the one class seen costs nothing
        fp, fn = (test.negatives, 0) if train.positives else (0, test.positives)
        return Picks(np.array([0.0, 1.0]), np.array([fp]), np.array([fn]), test.negatives, test.positives)
    vertices = upper_hull(train.fp, train.tp, train.negatives, train.positives)
    more_fpr = np.diff(np.r_[0, train.fp[vertices], train.negatives]) / train.negatives
    more_tpr = np.diff(np.r_[0, train.tp[vertices], train.positives]) / train.positives
    return Picks(
        edges=np.r_[0.0, more_fpr / (more_fpr + more_tpr), 1.0],  # where two neighbours cost the same
        fp=np.r_[0, test.fp[vertices], test.negatives],
        fn=test.positives - np.r_[0, test.tp[vertices], test.positives],
        negatives=test.negatives,
        positives=test.positives,
    )


def pooled(parts: Sequence[Picks]) -> Picks:
    """Errors summed over disjoint test sets, of which some may lack a class."""
    edges = np.unique(np.concatenate([part.edges for part in parts]))
    x = _midpoints(edges)
    return Picks(
        edges=edges,
        fp=np.sum([part.fp[part.pieces(x)] for part in parts], axis=0),
        fn=np.sum([part.fn[part.pieces(x)] for part in parts], axis=0),
        negatives=sum(part.negatives for part in parts),
        positives=sum(part.positives for part in parts),
    )


def design_cost_curve(problem: Problem, mask: int) -> CostCurve:
    """A sensor set's curve over all its tree variants.

    For each fold, the "training data" that picks the tree variant and threshold is the out-of-fold
    scores of the *other* folds, as `choose` too picks on out-of-fold scores. The pick is costed on
    this fold. The set itself was selected on all folds, so a winner's AEC is somewhat optimistic.
    """
    counts = counts_of_set(problem, mask)
    folds = np.arange(len(counts.positives))
    return pooled([pick_points(counts.total(folds != f), counts.total(folds == f)) for f in folds]).curve()


def _midpoints(edges: Floats) -> Floats:
    return (edges[:-1] + edges[1:]) / 2
