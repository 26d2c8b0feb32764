"""The flag for a cycle that is unlike any of the design: a distance from all of them, healthy and faulty."""

from dataclasses import replace

import numpy as np

from ..core.arrays import Bools, Ints
from ..core.models.compensation import compensated
from ..core.models.distance import MOST_FEATURES, SCORE_BITS, Cloud
from ..core.models.model import Model
from .choice.design import Design
from .prediction.forecast import Forecaster
from .sets.problem import Problem

KNOWN_FLAGGED = 0.02
"""The share of cycles like the design's that are flagged, when their runs, units or days are left out."""
USUAL_FEATURES = 64
"""Features that the model does not read are added up to this many. Their matrix then takes 4 KB."""
MOST_CYCLES = 20_000


def flag_columns(problem: Problem, design: Design, signals: Ints) -> list[int]:
    """The model's, and then the others of the same `signals`, which give a code for each column.

    A tree reads what tells the classes apart, and so often passes over what tells one load from another.
    """
    read = list(design.model.features_read())
    others = np.setdiff1d(np.flatnonzero(np.isin(signals, signals[read])), [*read, *problem.blank])
    room = min(max(USUAL_FEATURES - len(read), 0), len(others))
    return [*read, *others[np.linspace(0, len(others) - 1, room).astype(np.int64)].tolist()]


def fit_flag(source: Forecaster, columns: list[int], compensate: bool) -> tuple[Model, float] | None:
    """The distance over a table of these `columns`, and the score from which a cycle is unfamiliar.

    None if the columns are too many, or if known cycles lie as far out as a score can tell.
    """
    problem, place = source.problem, {column: at for at, column in enumerate(columns)}
    if len(columns) > MOST_FEATURES:
        return None
    some = np.arange(len(problem.fault)) % -(-len(problem.fault) // MOST_CYCLES) == 0
    grown_on, tested = problem.values[:, columns], source.cycles.values[:, columns]
    gaps = np.asarray(np.isnan(grown_on).any(axis=0))

    def fitted(rows: Bools) -> Model:
        effects = tuple(one.over(place) for one in problem.effects(rows)) if compensate else ()
        cloud = replace(Cloud.of(compensated(grown_on[rows], effects)), gaps=gaps)
        return Model(distance=cloud.distance(np.arange(len(columns))), compensation=effects)

    highest = 0.0
    for group in source.groups:
        unseen = [
            fitted(some & (group != code)).scores(tested[some & (group == code)])
            for code in np.unique(group[some]).tolist()
        ]
        highest = max(highest, float(np.quantile(np.concatenate(unseen), 1 - KNOWN_FLAGGED, method="higher")))
    model, threshold = fitted(some), highest + 2.0**-SCORE_BITS
    return (model, threshold) if threshold <= model.score_range()[1] else None
