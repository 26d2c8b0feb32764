"""Lists and counts the sensor sets that a problem's limits allow, without visiting the others.

No sensor lowers a total, so every superset of a set that breaks a limit breaks it too.
"""

from collections.abc import Iterator

import numpy as np

from ..core.arrays import Masks
from .problem import Problem

COUNTED_EXACTLY = 2**16


def allowed_blocks(problem: Problem, size: int) -> Iterator[Masks]:
    """All allowed sets in ascending order, at most `size` at a time. Those of a block share most sensors."""
    pending = [(_required(problem), _free(problem))]
    while pending:
        masks, free = pending.pop()
        if len(masks) > size:
            pending += [(half, free) for half in reversed(np.array_split(masks, 2))]
        elif free:
            pending.append((_with_and_without(problem, masks, free[0]), free[1:]))
        elif masks.any():
            yield masks[masks != 0]


def count_allowed(problem: Problem) -> int:
    """Exact if there are few sets, or no limits on totals; otherwise good to a few percent."""
    rng = np.random.default_rng(0)
    masks, stands_for = _required(problem), 1
    for sensor in _free(problem):
        masks = _with_and_without(problem, masks, sensor)
        if len(masks) > COUNTED_EXACTLY:  # follow one of each pair of neighbours
            pairs = np.arange(0, len(masks) - 1, 2)
            masks, stands_for = masks[pairs + rng.integers(2, size=len(pairs))], 2 * stands_for
    return len(masks) * stands_for - (problem.limits.required == 0)


def _required(problem: Problem) -> Masks:
    return _within_limits(problem, np.array([problem.limits.required], np.uint64))


def _free(problem: Problem) -> list[int]:
    fixed = problem.limits.required | problem.limits.forbidden
    return [sensor for sensor in reversed(range(len(problem.catalog.sensors))) if not fixed >> sensor & 1]


def _with_and_without(problem: Problem, masks: Masks, sensor: int) -> Masks:
    both = np.repeat(masks, 2)
    both[1::2] |= np.uint64(1 << sensor)
    return _within_limits(problem, both)


def _within_limits(problem: Problem, masks: Masks) -> Masks:
    """The empty set stays, as the parent of the others."""
    return masks[problem.limits.allow(masks) | (masks == 0)]
