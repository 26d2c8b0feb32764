"""Confidence bands around a ROC curve, for the report and for ROCCHC at a confidence level.

Threshold averaging, and the band that is swept from it, describe the folds' *mean* curve, point by point.
New data scatters far more widely, so no verdict rests on them.

A fixed-width band, after Macskassy and Provost, is the whole curve shifted by a bootstrapped distance. A
rate's error shrinks with the root of its class's size. So a shift of d moves FPR by d / sqrt(negatives) and
TPR by d / sqrt(positives), towards the perfect corner or away from it.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from ..core.arrays import Bools, Floats, Ints, Singles
from ..core.workspace.records import Record
from .engine import held_out_scores
from .fold_counts import FoldCounts, count_by_fold
from .sets.problem import Problem

RESAMPLES = 400

Curve = tuple[Floats, Floats]
"""FPR and TPR, rising from (0, 0) to (1, 1)."""

PLOTTED_FPR = np.linspace(0, 1, 101) ** 2  # closer together where monitors operate
PLOTTED_BOXES = 12


@dataclass(frozen=True, eq=False)
class Mean:
    """A rate at each operating point, with its standard error over `folds` folds."""

    value: Floats
    error: Floats
    folds: int

    def limits(self, level: float) -> tuple[Floats, Floats]:
        """Student's interval. One fold shows no spread, so it excludes nothing."""
        if self.folds < 2:
            reach = np.full_like(self.value, 1.0 if level else 0.0)
        else:
            reach = _student(self.folds - 1, level) * self.error
        return np.maximum(self.value - reach, 0), np.minimum(self.value + reach, 1)


@cache
def _student(freedom: int, level: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, (1 + level) / 2))


def mean_rate(alarms: Ints, cycles: Ints) -> Mean:
    """The folds' rates, weighted by their cycles: a ratio estimate (Cochran, Sampling Techniques).

    With equal folds this is the plain mean and standard error. With folds that follow runs, it stays
    on the pooled ROC curve, and a fold that lacks the class counts for nothing.
    """
    folds, total = int(np.count_nonzero(cycles)), cycles.sum()
    value = alarms.sum(axis=0) / total
    squares = ((alarms - np.outer(cycles, value)) ** 2).sum(axis=0)
    return Mean(value, np.sqrt(squares * folds / max(folds - 1, 1)) / total, folds)


@dataclass(frozen=True, eq=False)
class Boxes:
    """Threshold averaging: both rates at each operating point."""

    fpr: Mean
    tpr: Mean

    def optimistic(self, level: float) -> tuple[Floats, Floats]:
        """The FPR and TPR of each box's upper left corner."""
        return self.fpr.limits(level)[0], self.tpr.limits(level)[1]

    def pessimistic(self, level: float) -> tuple[Floats, Floats]:
        """The FPR and TPR of each box's lower right corner."""
        return self.fpr.limits(level)[1], self.tpr.limits(level)[0]


def threshold_average(counts: FoldCounts) -> Boxes:
    return Boxes(mean_rate(counts.fp, counts.negatives), mean_rate(counts.tp, counts.positives))


def height(fpr: Floats, tpr: Floats, at: Floats) -> Floats:
    """The TPR of a rising curve, joined to both corners; on a vertical stretch, its top."""
    x, y = np.r_[0.0, fpr, 1.0], np.r_[0.0, tpr, 1.0]
    left = np.searchsorted(x, at, side="right") - 1
    right = np.minimum(left + 1, len(x) - 1)
    width = x[right] - x[left]
    along = np.divide(at - x[left], width, out=np.zeros(len(at)), where=width > 0)
    return np.asarray(y[left] + along * (y[right] - y[left]))


def swept(boxes: Boxes, level: float) -> tuple[tuple[Floats, Floats], tuple[Floats, Floats]]:
    """The upper and lower sides of the thesis's band, through the boxes' corners, as rising curves."""
    fpr, tpr = boxes.optimistic(level)
    order = np.lexsort((tpr, fpr))
    upper = fpr[order], np.maximum.accumulate(tpr[order])
    fpr, tpr = boxes.pessimistic(level)
    order = np.lexsort((tpr, fpr))
    return upper, (fpr[order], np.minimum.accumulate(tpr[order][::-1])[::-1])


def roc_curve(scores: Singles, fault: Bools) -> Curve:
    return _weighted_curve(_ranks(scores), fault, np.ones(len(fault), np.int64))


def distance(curve: Curve, other: Curve, negatives: int, positives: int) -> float:
    """The least shift of `curve` whose band holds all of `other`."""
    scale = np.sqrt([[negatives], [positives]])
    (x, y), (other_x, other_y) = np.array(curve) * scale, np.array(other) * scale
    # A shift leaves x + y as it is, and x + y rises along a curve: compare heights at equal x + y.
    knots = np.r_[x + y, other_x + other_y]
    return float(np.abs(np.interp(knots, x + y, y) - np.interp(knots, other_x + other_y, other_y)).max())


def bootstrap_shift(scores: Singles, fault: Bools, run: Ints, level: float) -> float:
    """The shift that holds `level` of the curves of resampled runs.

    Healthy, faulty and mixed runs are drawn apart, so that every resample has both classes.
    """
    run = np.unique(run, return_inverse=True)[1]
    kind = (np.bincount(run, fault) > 0) + 2 * (np.bincount(run, ~fault) > 0)
    rng = np.random.default_rng(0)
    strata = [np.flatnonzero(kind == k) for k in np.unique(kind)]
    ranks, curve = _ranks(scores), roc_curve(scores, fault)
    positives = int(fault.sum())
    distances = []
    for _ in range(RESAMPLES):
        drawn = np.concatenate([rng.choice(runs, len(runs)) for runs in strata])
        resampled = _weighted_curve(ranks, fault, np.bincount(drawn, minlength=len(kind))[run])
        distances.append(distance(curve, resampled, len(fault) - positives, positives))
    return float(np.quantile(distances, level, method="higher"))


def shifted(curve: Curve, shift: float, negatives: int, positives: int) -> Curve:
    """Towards the perfect corner if `shift` is positive. It may leave the unit square."""
    return curve[0] - shift / np.sqrt(negatives), curve[1] + shift / np.sqrt(positives)


def _ranks(scores: Singles) -> Ints:
    return np.unique(-scores, return_inverse=True)[1]


def _weighted_curve(ranks: Ints, fault: Bools, weight: Ints) -> Curve:
    fp, tp = (np.r_[0.0, np.bincount(ranks, weight * rows).cumsum()] for rows in (~fault, fault))
    return fp / fp[-1], tp / tp[-1]


class CurveBand(Record):
    """TPR limits at each of `RocBands.fpr`."""

    low: tuple[float, ...]
    high: tuple[float, ...]


class Box(Record):
    """Each rate as low limit, mean and high limit."""

    threshold: float
    fpr: tuple[float, float, float]
    tpr: tuple[float, float, float]


class RocBands(Record):
    level: float
    fpr: tuple[float, ...]
    tpr: tuple[float, ...]
    """The pooled out-of-fold curve."""
    boxes: tuple[Box, ...]
    """Threshold averaging, at a few thresholds."""
    swept: CurveBand
    fixed_width: CurveBand
    """For the whole true curve."""


def design_bands(problem: Problem, mask: int, variant: int, level: float) -> RocBands:
    """The bands of one candidate's out-of-fold scores, as its threshold moves."""
    scores = held_out_scores(problem, mask, variant)
    return roc_bands(scores, problem.fault, problem.fold, problem.run, level)


def roc_bands(scores: Singles, fault: Bools, fold: Ints, run: Ints, level: float) -> RocBands:
    thresholds = np.unique(scores)
    counts = count_by_fold(scores, fault, fold, thresholds)
    boxes = threshold_average(counts)
    (fpr_low, tpr_high), (fpr_high, tpr_low) = boxes.optimistic(level), boxes.pessimistic(level)
    upper, lower = swept(boxes, level)
    curve = roc_curve(scores, fault)
    shift, positives = bootstrap_shift(scores, fault, run, level), int(fault.sum())
    sides = (shifted(curve, way * shift, len(fault) - positives, positives) for way in (-1, 1))
    return RocBands(
        level=level,
        fpr=_rounded(PLOTTED_FPR),
        tpr=_rounded(height(*curve, PLOTTED_FPR)),
        boxes=tuple(
            Box(
                threshold=float(thresholds[i]),
                fpr=(fpr_low[i], boxes.fpr.value[i], fpr_high[i]),
                tpr=(tpr_low[i], boxes.tpr.value[i], tpr_high[i]),
            )
            for i in np.unique(np.linspace(0, len(thresholds) - 1, PLOTTED_BOXES).round().astype(int))
        ),
        swept=_band(height(*lower, PLOTTED_FPR), height(*upper, PLOTTED_FPR)),
        fixed_width=_band(*(np.clip(np.interp(PLOTTED_FPR, *side), 0, 1) for side in sides)),
    )


def _band(low: Floats, high: Floats) -> CurveBand:
    return CurveBand(low=_rounded(low), high=_rounded(high))


def _rounded(rates: Floats) -> tuple[float, ...]:
    return tuple(rates.round(4).tolist())
