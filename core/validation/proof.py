"""What a test proves of an error rate, if nothing is assumed about the cycles within a run.

One run in ten may alarm throughout, and no likeness of features or of clean cycles warns of it. So only
whole runs count, or whole units. The bound is Gaffke's (2005): add one more run, as long as the longest
and wrong throughout, give every run an exponential random weight, and take a quantile of the weighted
error rate. For equal runs that are right or wrong throughout, that is the Clopper-Pearson bound.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats

_STEP = 0.1
_GRID = np.exp(np.arange(-14, 14, _STEP))
_HALVINGS = 20


def upper_bound(errors: ArrayLike, sizes: ArrayLike, confidence: float) -> float:
    """The true error rate is at most this, with this `confidence`.

    Args:
        errors: The wrong cycles of each run.
        sizes: The cycles of each run.
        confidence: One-sided.
    """
    return _quantile(*_kinds(errors, sizes), confidence)


def lower_bound(errors: ArrayLike, sizes: ArrayLike, confidence: float) -> float:
    """The true error rate is at least this. The arguments are those of `upper_bound`."""
    return 1 - upper_bound(np.subtract(sizes, errors), sizes, confidence)


def expected_to_prove(limit: float, error_rate: float, runs: int, spread: float, confidence: float) -> bool:
    """Whether the `upper_bound` of a test that has not been made yet will be within a limit.

    Args:
        limit: The most errors that are allowed, as a share.
        error_rate: What the test measures.
        runs: How many it has, all of one length.
        spread: The variance of one run's error rate, over that of one cycle: 1 / its effective cycles.
        confidence: One-sided.
    """
    erring = error_rate + spread * (1 - error_rate)  # clean runs and runs like this have that variance
    share = error_rate / erring
    kinds = np.array([erring, 0.0]), np.ones(2), runs * np.array([share, 1 - share])
    return error_rate < limit and (limit >= 1 or _chance_above(limit, *kinds) <= 1 - confidence)


def flawless_needed(limit: float, confidence: float) -> int | None:
    """The runs without an error that prove an error rate of at most `limit` with this `confidence`."""
    if limit <= 0:
        return None
    return 1 if limit >= 1 else math.ceil(math.log1p(-confidence) / math.log1p(-limit))


def _kinds(errors: ArrayLike, sizes: ArrayLike) -> tuple[Floats, Floats, Floats]:
    """The errors and the size of each different run, and how often it occurs."""
    kinds, repeats = np.unique(np.column_stack([errors, sizes]).astype(float), axis=0, return_counts=True)
    return kinds[:, 0], kinds[:, 1], repeats.astype(np.float64)


def _quantile(errors: Floats, sizes: Floats, repeats: Floats, confidence: float) -> float:
    low, high = float(errors @ repeats / (sizes @ repeats)), 1.0
    for _ in range(_HALVINGS if low < 1 else 0):
        middle = (low + high) / 2
        if _chance_above(middle, errors, sizes, repeats) > 1 - confidence:
            low = middle
        else:
            high = middle
    return high


def _chance_above(rate: float, errors: Floats, sizes: Floats, repeats: Floats) -> float:
    """That the weighted error rate exceeds a `rate` above the measured one.

    It does if a sum of gamma variables is positive, whose characteristic function Imhof's formula inverts.
    """
    weights, shapes = np.append(errors - rate * sizes, (1 - rate) * sizes.max()), np.append(repeats, 1.0)
    weights = weights / math.sqrt(shapes @ weights**2)
    if shapes @ weights < -10:  # so many standard deviations out, the grid is too coarse, and not needed
        return 0.0
    scaled = np.outer(_GRID, weights)
    waves = np.sin(np.arctan(scaled) @ shapes) * np.exp(-np.log1p(scaled**2) @ shapes / 2)
    return 0.5 + float(waves.sum()) * _STEP / math.pi
