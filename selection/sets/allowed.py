"""The sensor sets that a problem's limits allow: all of them, their number, and steps between them.

No sensor lowers a total, so every superset of a set that breaks a limit breaks it too, and is never visited.
"""

from collections.abc import Iterator
from math import comb

import numpy as np

from ...core.arrays import Masks
from ...core.errors import InputError
from ...core.text import amount, count
from ...data.study.plan import SearchPlan
from .problem import Problem

COUNTED_EXACTLY = 2**16


def allowed_blocks(problem: Problem, size: int, rng: np.random.Generator | None = None) -> Iterator[Masks]:
    """All allowed sets in ascending order, at most `size` at a time. Those of a block share most sensors.

    With `rng`, the blocks come in random order.
    """
    among = np.array(problem.limits.among, np.uint64)
    pending = [(among, []) if len(among) else (_required(problem), _free(problem))]
    while pending:
        masks, free = pending.pop()
        if len(masks) > size:
            halves = np.array_split(masks, 2)
            pending += [(halves[half], free) for half in ((1, 0) if rng is None else rng.permutation(2))]
        elif free:
            pending.append((_with_and_without(problem, masks, free[0]), free[1:]))
        elif masks.any():
            yield masks[masks != 0]


def count_allowed(problem: Problem) -> int:
    """Exact if there are few sets, or neither grades nor limits on totals; otherwise an estimate."""
    return _count(problem)[0]


def count_in_words(problem: Problem) -> str:
    sets, exact = _count(problem)
    return f"{sets:,}" if exact else f"an estimated {sets:,}"


def _count(problem: Problem) -> tuple[int, bool]:
    limits, free = problem.limits, _free(problem)
    if limits.among:
        return len(limits.among), True
    masks, stands_for, empty = _required(problem), 1, limits.required == 0
    if not limits.ceilings and not limits.rivals:
        room = len(free) if limits.max_sensors is None else limits.max_sensors - limits.required.bit_count()
        ways = sum(comb(len(free), added) for added in range(min(room, len(free)) + 1))
        return len(masks) * ways - empty, True
    rng = np.random.default_rng(0)
    for sensor in free:
        masks = _with_and_without(problem, masks, sensor)
        if len(masks) > COUNTED_EXACTLY:  # follow one of each pair of neighbours
            pairs = np.arange(0, len(masks) - 1, 2)
            masks, stands_for = masks[pairs + rng.integers(2, size=len(pairs))], 2 * stands_for
    return len(masks) * stands_for - empty, stands_for == 1


def _required(problem: Problem) -> Masks:
    """The smallest set, if it is allowed. The empty set passes, as the parent of the others."""
    masks = np.array([problem.limits.required], np.uint64)
    return masks if masks[0] == 0 else masks[problem.limits.allow(masks)]


def _free(problem: Problem) -> list[int]:
    fixed = problem.limits.required | problem.limits.forbidden
    return [sensor for sensor in reversed(range(len(problem.catalog.sensors))) if not fixed >> sensor & 1]


def _with_and_without(problem: Problem, masks: Masks, sensor: int) -> Masks:
    both = np.repeat(masks, 2)
    both[1::2] |= np.uint64(1 << sensor)
    fits = np.ones(len(both), np.bool_)
    fits[1::2] = problem.limits.allow(both[1::2])
    return both[fits]


def sensor_bits(problem: Problem) -> Masks:
    """A mask for each sensor that is neither required nor forbidden."""
    return np.array([1 << sensor for sensor in reversed(_free(problem))], np.uint64)


def _within_limits(problem: Problem, masks: Masks) -> Masks:
    """Those within the limits, each once, in rising order."""
    distinct = np.unique(masks)
    return distinct[problem.limits.allow(distinct)]


def one_more(problem: Problem, masks: Masks) -> Masks:
    grown = masks[:, None] | sensor_bits(problem)
    return _within_limits(problem, grown[grown != masks[:, None]])


def one_fewer(problem: Problem, masks: Masks) -> Masks:
    shrunk = masks[:, None] & ~sensor_bits(problem)
    return _within_limits(problem, shrunk[shrunk != masks[:, None]])


def smallest_sets(problem: Problem) -> Masks:
    """The required sensors alone, or else each single sensor."""
    required = np.array([problem.limits.required], np.uint64)
    return _at_least_one(_within_limits(problem, required) if required[0] else one_more(problem, required))


def largest_sets(problem: Problem) -> Masks:
    """All sensors; or, if the limits forbid that, sets filled up to them, starting from each sensor."""
    bits = sensor_bits(problem)
    masks = np.full(max(len(bits), 1), problem.limits.required, np.uint64)
    for turn in range(len(bits)):
        grown = masks | np.roll(bits, -turn)
        masks = np.where(problem.limits.allow(grown), grown, masks)
    return _at_least_one(_within_limits(problem, masks))


def every_set(problem: Problem, most: int) -> Masks | None:
    """All allowed sets, or None if there are more than `most`."""
    masks = np.empty(0, np.uint64)
    for block in allowed_blocks(problem, 4096):
        masks = np.concatenate([masks, block])
        if len(masks) > most:
            return None
    return _at_least_one(masks)


def _at_least_one(masks: Masks) -> Masks:
    if not len(masks):
        raise InputError("search: no sensor set is within the limits. Relax the budget or the limits.")
    return masks


def excluded_sets(plan: SearchPlan) -> tuple[str, ...]:
    """A note if the `plan` rules some sets out: "the cheapest" and "no design" speak only for the others."""
    parts = [
        *([f"with {', '.join(plan.require)}"] if plan.require else []),
        *([f"without {', '.join(plan.forbid)}"] if plan.forbid else []),
        *([f"of at most {count(plan.max_sensors, 'sensor')}"] if plan.max_sensors else []),
        *(f"with {name} up to {amount(most)}" for name, most in plan.limits.items()),
    ]
    return (f"The search was limited to sets {' and '.join(parts)}.",) if parts else ()


def missed_sets(problem: Problem, plan: SearchPlan, evaluated: int) -> tuple[str, ...]:
    """A note if the `problem` allows more sets than the `plan`'s search has `evaluated`."""
    if plan.method == "exhaustive" or every_set(problem, evaluated) is not None:
        return ()
    return (f"The {plan.method} search did not try every set, so it may have missed better ones.",)
