"""The effect of a condition, such as oil temperature or load, on healthy cycles' features."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, model_validator

from ..arrays import Floats, Singles
from ..workspace.records import Record
from .tree import FLOAT32_MAX, Single, singles

MOST_REGIMES = 16
LEAST_IN_REGIME = 10
"""Cycles, for a regime's mean to be worth having."""
Column = Annotated[int, Field(ge=0)]


class Effect(Record):
    """A line in the condition, or else a mean for each of its regimes.

    Taking it off is float32 arithmetic, rounded after every operation: `value - size * (condition - origin)`,
    or `value - size`. A missing condition leaves the features missing.
    """

    condition: Column
    feature: tuple[Column, ...]
    """Those that it is taken off, which no condition is among."""
    origin: Single = 0.0
    """Where a line has no effect."""
    edges: tuple[Single, ...] = ()
    """Rising; none for a line. The number of edges below the condition is its regime."""
    sizes: tuple[tuple[Single, ...], ...]
    """One row of slopes, or a row for each regime, with an entry for each `feature`."""

    @model_validator(mode="after")
    def _is_a_table(self) -> Self:
        if len(self.sizes) != len(self.edges) + 1 or {len(row) for row in self.sizes} != {len(self.feature)}:
            raise ValueError("sizes must have a row for each regime, and an entry for each feature")
        if list(self.edges) != sorted(set(self.edges)):
            raise ValueError("edges must rise")
        return self

    def of(self, condition: Singles) -> Singles:
        """A row for each value of the `condition`."""
        sizes = singles(self.sizes)
        if not self.edges:
            return (condition - np.float32(self.origin))[:, None] * sizes
        by_regime = sizes[np.searchsorted(singles(self.edges), condition)]
        return np.where(np.isnan(condition)[:, None], np.float32(np.nan), by_regime)

    def over(self, place: Mapping[int, int]) -> Self:
        """For a table that has each of these columns in another `place`, and no others."""
        kept = [at for at, column in enumerate(self.feature) if column in place]
        return self.model_copy(
            update={
                "condition": place[self.condition],
                "feature": tuple(place[self.feature[at]] for at in kept),
                "sizes": tuple(tuple(row[at] for at in kept) for row in self.sizes),
            }
        )


def compensated(values: ArrayLike, effects: Sequence[Effect]) -> Singles:
    """An N by F table with the `effects` taken off, one after the other."""
    table = np.array(singles(values), order="C", copy=True if effects else None)
    with np.errstate(over="ignore", invalid="ignore"):
        for effect in effects:
            table[:, effect.feature] -= effect.of(table[:, effect.condition])
    return table


def fit_effects(healthy: Singles, conditions: Sequence[int], features: Sequence[int]) -> tuple[Effect, ...]:
    """Of the columns `conditions` on the columns `features`, together and by least squares."""
    table = healthy[np.isfinite(healthy[:, conditions]).all(axis=1)].astype(np.float64)
    if not len(table):
        return ()
    edges = [_edges(table[:, column]) for column in conditions]
    terms = [
        np.eye(len(own) + 1)[np.searchsorted(own, table[:, column])] if len(own) else table[:, [column]]
        for column, own in zip(conditions, edges, strict=True)
    ]
    values = np.ma.masked_invalid(table[:, features])
    inputs = np.hstack([term - term.mean(axis=0) for term in terms])
    scale = np.where(np.ptp(inputs, axis=0) > 0, inputs.std(axis=0), np.inf)
    fitted = np.linalg.lstsq(inputs / scale, (values - values.mean(axis=0)).filled(0))[0] / scale[:, None]
    parts = np.split(fitted, np.cumsum([term.shape[1] for term in terms])[:-1])
    return tuple(
        Effect(
            condition=column,
            feature=tuple(features),
            origin=0.0 if len(own) else float(singles(term.mean())),
            edges=own.tolist(),
            sizes=_finite(sizes - term.mean(axis=0) @ sizes if len(own) else sizes),
        )
        for column, own, term, sizes in zip(conditions, edges, terms, parts, strict=True)
    )


def _finite(sizes: Floats) -> tuple[tuple[float, ...], ...]:
    return tuple(map(tuple, singles(np.clip(sizes, -FLOAT32_MAX, FLOAT32_MAX)).tolist()))


def _edges(condition: Floats) -> Singles:
    """Between regimes: three or more clusters, each narrower than any gap between two. A line serves two."""
    ordered = np.sort(condition)
    gaps = np.diff(ordered)
    widest = np.argsort(-gaps, kind="stable")
    for count in range(min(MOST_REGIMES - 1, int(np.count_nonzero(gaps))), 1, -1):
        last = np.sort(widest[:count])
        starts, ends = np.append(0, last + 1), np.append(last, len(gaps))
        apart = (ordered[ends] - ordered[starts]).max() < gaps[last].min()
        if apart and (ends - starts + 1).min() >= LEAST_IN_REGIME:
            return np.unique(singles((ordered[last] + ordered[last + 1]) / 2))
    return singles([])
