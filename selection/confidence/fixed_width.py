"""Fixed-width bands, after Macskassy and Provost: the whole curve, shifted by a bootstrapped distance.

A rate's error shrinks with the root of its class's size. So a shift of d moves FPR by d / sqrt(negatives)
and TPR by d / sqrt(positives), towards the perfect corner or away from it.
"""

import numpy as np

from ...core.arrays import Bools, Floats, Ints, Singles

RESAMPLES = 400
FUTURE = 2**0.5
"""A new sample of the same size errs as much as ours does, and independently."""

Curve = tuple[Floats, Floats]
"""FPR and TPR, rising from (0, 0) to (1, 1)."""


def roc_curve(scores: Singles, fault: Bools) -> Curve:
    return _weighted_curve(_ranks(scores), fault, np.ones(len(fault), np.int64))


def distance(curve: Curve, other: Curve, negatives: int, positives: int) -> float:
    """The least shift of `curve` whose band holds all of `other`."""
    scale = np.sqrt([[negatives], [positives]])
    (x, y), (other_x, other_y) = np.array(curve) * scale, np.array(other) * scale
    # A shift leaves x + y as it is, and x + y rises along a curve: compare heights at equal x + y.
    knots = np.r_[x + y, other_x + other_y]
    return float(np.abs(np.interp(knots, x + y, y) - np.interp(knots, other_x + other_y, other_y)).max())


def bootstrap_shift(scores: Singles, fault: Bools, run: Ints, level: float, seed: int = 0) -> float:
    """The shift that holds `level` of the curves of resampled runs.

    Healthy, faulty and mixed runs are drawn apart, so that every resample has both classes.
    """
    run = np.unique(run, return_inverse=True)[1]
    kind = (np.bincount(run, fault) > 0) + 2 * (np.bincount(run, ~fault) > 0)
    rng = np.random.default_rng(seed)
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
