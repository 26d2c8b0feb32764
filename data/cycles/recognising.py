"""Finds the cycles of a study again after recordings were added, renamed or read in another way."""

import numpy as np

from ...core.arrays import Ints
from .dataset import Dataset

DISTINCT = 0.95
"""The share of cycles that must differ from each other for equal values to mean anything."""


def rows_in(earlier: Dataset, dataset: Dataset) -> Ints:
    """For each cycle of the `dataset`, its row in the `earlier` one, or -1.

    A cycle is known by its place if that is in a file which has not changed, and else by its values.
    """
    then, now = earlier.cycles, dataset.cycles
    same = {(one.name, one.sha256) for one in earlier.source} & {
        (one.name, one.sha256) for one in dataset.source
    }
    files = {name for name, _ in same}
    by_place = {
        origin: row
        for row, origin in enumerate(then.origin.tolist())
        if origin in files or origin.rpartition(":")[0] in files
    }
    rows = np.array([by_place.get(origin, -1) for origin in now.origin.tolist()], np.int64)
    if len(by_place) == len(then) or (rows >= 0).all():
        return rows
    whole = [
        {name for name, gap in zip(one.features, one.unrecorded, strict=True) if not gap}
        for one in (then, now)
    ]
    shared = [name for name in whole[0] & whole[1] if earlier.recipes.get(name) == dataset.recipes.get(name)]
    if not shared:
        return rows
    keys = [[row.tobytes() for row in np.nan_to_num(one.columns(shared), nan=np.inf)] for one in (then, now)]
    if len(set(keys[0])) < DISTINCT * len(then):
        keys = [
            [key + origin.encode() for key, origin in zip(own, one.origin.tolist(), strict=True)]
            for own, one in zip(keys, (then, now), strict=True)
        ]
    by_values = {key: row for row, key in enumerate(keys[0])}
    return np.where(rows >= 0, rows, [by_values.get(key, -1) for key in keys[1]])
