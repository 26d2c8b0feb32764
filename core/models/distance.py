"""The Mahalanobis distance of a cycle from those that it was fitted on, as a score from 0 to 1.

It is worked out in whole numbers, so the host, C and ONNX agree bit for bit, and a chip needs no floats:

1. Each feature is counted in steps of a power of two, and the centre is taken off: its deviation.
2. A triangular matrix, the inverse of the covariance's Cholesky factor, makes those independent.
3. Their squares add up to the squared distance d. With n features the score is d / (d + n).

So a typical cycle scores about 0.5, one twice as far out 0.8, and one ten times as far 0.99.
"""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from ..arrays import Bools, Floats, Ints, Singles
from ..workspace.records import Record
from .tree import singles

MOST_FEATURES = 255
SCORE_BITS = 15
"""A score is a whole number of 2 ** -SCORE_BITS."""
MOST_STEPS = 2**30
"""Of a feature, from zero. The sum of squares stops there too."""
MOST_DEVIATION = 2**15 - 1
"""In steps, which is 64 to 128 standard deviations. It bounds the weights and the independent parts too."""
PART_BITS = 6
"""An independent part counts in 2 ** -PART_BITS of its standard deviation."""
EXPONENT_BIAS = 127
"""A device holds a step's exponent in a byte, biased as a float32's is."""
LEAST_SHRINKAGE, SHRINKAGE_PER_SHARE = 0.002, 0.1
"""Correlations are drawn towards 0 by the second times features per cycle, and at least by the first."""
_SPREAD_BITS = 9
"""A standard deviation is 256 to 512 steps."""
_LEAST_SPREAD = 2e-6
"""As a share of the mean: some twenty times the rounding of a float32."""
_LEAST_EXPONENT = -100


class Distance(Record):
    """All but `weights` and `shift` have an entry for each feature that it reads."""

    feature: Annotated[tuple[Annotated[int, Field(ge=0)], ...], Field(min_length=1, max_length=MOST_FEATURES)]
    exponent: tuple[Annotated[int, Field(ge=_LEAST_EXPONENT, le=127)], ...]
    """A step is 2 ** exponent."""
    centre: tuple[Annotated[int, Field(gt=-MOST_STEPS, lt=MOST_STEPS)], ...]
    spread: tuple[Annotated[int, Field(ge=1, le=2**_SPREAD_BITS)], ...]
    """The mean and the standard deviation, in steps."""
    gaps: tuple[bool, ...]
    """Whether it was sometimes missing. Then a missing value counts as the centre, and else as far out."""
    weights: tuple[Annotated[int, Field(ge=-MOST_DEVIATION, le=MOST_DEVIATION)], ...]
    """The lower triangle, row by row."""
    shift: Annotated[int, Field(ge=0, le=30)]
    """The bits to drop from a row's sum."""

    @model_validator(mode="after")
    def _fits_32_bits(self) -> Self:
        size = len(self.feature)
        if {len(self.exponent), len(self.centre), len(self.spread), len(self.gaps)} != {size}:
            raise ValueError("the lists of the features must be equally long")
        if len(self.weights) != size * (size + 1) // 2:
            raise ValueError("weights must fill a triangle, with a row for each feature")
        if np.abs(self.matrix()).sum(axis=1).max() * MOST_DEVIATION >= 2**31:
            raise ValueError("weights: a row's sum would not fit 32 bits")
        return self

    def matrix(self) -> Floats:
        matrix = np.zeros((len(self.feature),) * 2)
        matrix[np.tril_indices_from(matrix)] = self.weights
        return matrix

    def deviations(self, values: ArrayLike) -> Floats:
        """In whole steps, for each row of an N by F table, with a column for each of `feature`."""
        return _deviations(singles(values)[:, self.feature], self.exponent, self.centre, self.gaps)

    def scores(self, values: ArrayLike) -> Singles:
        return singles(
            np.ldexp(whole_scores(self.deviations(values), self.matrix(), self.shift), -SCORE_BITS)
        )

    @property
    def highest_score(self) -> float:
        return float(_whole_score(np.float64(MOST_STEPS), len(self.feature))) * 2.0**-SCORE_BITS


def _deviations(values: Singles, exponent: ArrayLike, centre: ArrayLike, gaps: ArrayLike) -> Floats:
    with np.errstate(invalid="ignore"):
        steps = np.trunc(values.astype(np.float64) * np.exp2(np.negative(exponent, dtype=np.float64)))
    known = np.clip(np.clip(steps, -MOST_STEPS, MOST_STEPS) - centre, -MOST_DEVIATION, MOST_DEVIATION)
    return np.where(np.isnan(values), np.where(gaps, 0, MOST_DEVIATION), known)


def whole_scores(deviations: Floats, matrix: Floats, shift: int) -> Floats:
    """Scores times 2 ** SCORE_BITS. No sum here reaches 2 ** 53, so float64 holds each exactly."""
    parts = np.minimum(np.floor(np.abs(deviations @ matrix.T) * 2.0**-shift), MOST_DEVIATION)
    return _whole_score(np.minimum(np.einsum("ij,ij->i", parts, parts), MOST_STEPS), len(matrix))


def typical_total(features: int) -> int:
    """The sum of squared parts of a typical cycle, which scores one half."""
    return features << 2 * PART_BITS


def _whole_score(total: Floats | np.float64, features: int) -> Floats:
    return np.asarray(total * 2.0**SCORE_BITS // (total + typical_total(features)))


def times_typical(score: float) -> float:
    """How many times as far out as a typical cycle one with this `score` lies."""
    return float(np.sqrt(score / (1 - score)))


@dataclass(frozen=True, eq=False)
class Cloud:
    """Where some cycles lie, over all columns of their table. A distance over any of those follows."""

    exponent: Ints
    centre: Ints
    spread: Floats
    gaps: Bools
    correlation: Floats
    cycles: int

    @classmethod
    def of(cls, values: Singles, least_spread: Floats | float = 0.0) -> Self:
        table, missing = values.astype(np.float64), np.nonzero(~np.isfinite(values))
        known = len(table) - np.bincount(missing[1], minlength=table.shape[1])
        table[missing] = 0
        mean = table.sum(axis=0) / np.maximum(known, 1)
        table -= mean
        table[missing] = 0
        products = table.T @ table
        spread = np.sqrt(products.diagonal() / np.maximum(known, 1))
        spread = np.maximum(spread, np.maximum(_LEAST_SPREAD * np.abs(mean), 2.0 ** (_LEAST_EXPONENT + 8)))
        correlation = products / np.outer(spread, spread) / max(len(table), 1)
        np.fill_diagonal(correlation, 1)
        exponent = np.frexp(spread)[1].astype(np.int64) - _SPREAD_BITS
        centre, steps = np.trunc(np.ldexp(mean, -exponent)).astype(np.int64), np.ldexp(spread, -exponent)
        return cls(exponent, centre, steps, known < len(table), correlation, len(table))

    def deviations(self, values: Singles) -> Floats:
        return _deviations(values, self.exponent, self.centre, self.gaps)

    def weights(self, columns: Ints, width: int = MOST_FEATURES) -> tuple[Floats, int]:
        """The matrix and the shift for these `columns`, with as many digits as 32-bit sums have room for.

        A row has up to `width` weights, so a feature is made independent only of those just before it.
        """
        from scipy.linalg import lapack

        shrinkage = min(max(SHRINKAGE_PER_SHARE * len(columns) / max(self.cycles, 1), LEAST_SHRINKAGE), 1)
        correlation = (1 - shrinkage) * self.correlation[columns][:, columns]
        np.fill_diagonal(correlation, 1)
        matrix = lapack.dtrtri(np.linalg.cholesky(correlation), lower=1)[0]
        for row in range(width, len(columns)):
            near = slice(row + 1 - width, row + 1)
            matrix[row] = 0
            matrix[row, near] = lapack.dtrtri(np.linalg.cholesky(correlation[near, near]), lower=1)[0][-1]
        matrix = matrix / self.spread[columns]
        bits = int(np.log2(MOST_DEVIATION / np.abs(matrix).sum(axis=1).max()))
        return np.rint(matrix * 2.0**bits), bits - PART_BITS

    def distance(self, columns: Ints, width: int = MOST_FEATURES) -> Distance:
        matrix, shift = self.weights(columns, width)
        return Distance(
            feature=tuple(columns.tolist()),
            exponent=tuple(self.exponent[columns].tolist()),
            centre=tuple(self.centre[columns].tolist()),
            spread=tuple(np.rint(self.spread[columns]).astype(np.int64).tolist()),
            gaps=tuple(self.gaps[columns].tolist()),
            weights=tuple(matrix[np.tril_indices_from(matrix)].astype(np.int64).tolist()),
            shift=shift,
        )
