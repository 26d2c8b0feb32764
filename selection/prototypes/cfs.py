"""Correlation-based feature selection with a best-first search (Hall, 1999)."""

import heapq
from collections.abc import Callable
from functools import cache
from itertools import combinations
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from ...core.arrays import Bools, Floats, Ints

PATIENCE = 5
"""Expansions without a gain after which the search stops."""

Subset = tuple[int, ...]


class CfsSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps features that correlate with the class and little with each other.

    After `fit`, `merit_` is the merit of the kept subset. If no feature says anything about the class
    alone, as on a chessboard, `merit_` is 0 and all are kept.
    """

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        values, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        classes = np.unique(labels, return_inverse=True)[1]
        bins = [np.searchsorted(cut_points(column, classes), column) for column in values.T]
        relevance = [symmetrical_uncertainty(column, classes) for column in bins]

        @cache
        def redundancy(first: int, second: int) -> float:
            return symmetrical_uncertainty(bins[first], bins[second])

        def merit(subset: Subset) -> float:
            overlap = sum(redundancy(*pair) for pair in combinations(subset, 2))
            return float(sum(relevance[feature] for feature in subset) / np.sqrt(len(subset) + 2 * overlap))

        subset, self.merit_ = best_first(merit, len(bins))
        self._kept = np.isin(np.arange(len(bins)), subset) if subset else np.ones(len(bins), np.bool_)
        return self

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return self._kept

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def best_first(merit: Callable[[Subset], float], features: int) -> tuple[Subset, float]:
    """Forward from the empty subset, always expanding the best subset that has not been expanded."""
    best: tuple[Subset, float] = ((), 0.0)
    queue: list[tuple[float, Subset]] = [(0.0, ())]
    seen: set[Subset] = set()
    stale = 0
    while queue and stale < PATIENCE:
        _, parent = heapq.heappop(queue)
        stale += 1
        for feature in range(features):
            child = tuple(sorted({*parent, feature}))
            if child in seen:
                continue
            seen.add(child)
            value = merit(child)
            heapq.heappush(queue, (-value, child))
            if value > best[1] + 1e-9:
                best, stale = (child, value), 0
    return best


def symmetrical_uncertainty(first: Ints, second: Ints) -> float:
    """Mutual information over the mean of the two entropies: 0 if independent, 1 if equivalent."""
    joint = first * (second.max() + 1) + second
    one, other, both = (float(_entropy(np.bincount(codes))) for codes in (first, second, joint))
    return 2 * (one + other - both) / (one + other) if one + other else 0.0


def cut_points(column: Floats, classes: Ints) -> Floats:
    """Fayyad and Irani's (1993) discretisation: cut while the entropy saved pays for stating the cut."""
    levels, level = np.unique(column, return_inverse=True)
    counts = np.zeros((len(levels), classes.max() + 1), np.int64)
    np.add.at(counts, (level, classes), 1)
    cuts, spans = [], [(0, len(levels))]
    while spans:
        start, stop = spans.pop()
        if below := _levels_below_cut(counts[start:stop]):
            cuts.append(levels[start + below - 1])
            spans += [(start, start + below), (start + below, stop)]
    return np.sort(cuts)


def _levels_below_cut(counts: Ints) -> int:
    """Of the best cut through these class counts by level; 0 if no cut pays."""
    if len(counts) < 2:
        return 0
    whole = counts.sum(axis=0)
    left = counts.cumsum(axis=0)[:-1]
    right, rows = whole - left, whole.sum()
    after = (left.sum(axis=1) * _entropy(left) + right.sum(axis=1) * _entropy(right)) / rows
    cut = int(after.argmin())
    parts = np.array([whole, left[cut], right[cut]])
    present, entropy = np.count_nonzero(parts, axis=1), _entropy(parts)
    price = np.log2(rows - 1) + np.log2(3.0 ** present[0] - 2) - present * entropy @ [1, -1, -1]
    return cut + 1 if (entropy[0] - after[cut]) * rows > price else 0


def _entropy(counts: Ints) -> Floats:
    """In bits, over the last axis."""
    return np.asarray(entr(counts / counts.sum(axis=-1, keepdims=True)).sum(axis=-1) / np.log(2))
