"""How long a search would take, told before it starts."""

import logging
import math
import time

import numpy as np

from ...core.errors import InputError
from ..engine import Evaluator
from ..sets.allowed import allowed_blocks

log = logging.getLogger(__name__)

FEW_SETS = 64
"""No other search would save much on so few."""
LONG_SECONDS = 600
TRIAL_SECONDS = 0.25


def check_feasible(
    search: str,
    evaluator: Evaluator,
    sets: int,
    block_size: int,
    cores: int,
    most_seconds: float,
    advice: str,
) -> None:
    """Warn of a long `search` of so many `sets`, and refuse a hopeless one, with this `advice`."""
    if sets <= FEW_SETS:
        return
    seconds = sets / cores * seconds_per_set(evaluator, block_size, enough=LONG_SECONDS * cores / sets)
    number = f"{sets:,}" if sets < 10**12 else f"{sets:.1e}"
    forecast = (
        f"{search} of {number} sensor sets would take roughly {_duration(seconds)} "
        f"on {cores} core{'s' * (cores > 1)}."
    )
    if seconds > most_seconds:
        raise InputError(f"search: {forecast} {advice}")
    if seconds > LONG_SECONDS:
        log.warning(f"{forecast} For a quicker answer: {advice}")


def seconds_per_set(evaluator: Evaluator, block_size: int, enough: float = 0.0) -> float:
    """CPU time for one set of a full block; or any upper bound below `enough`.

    Times one fold of ever larger blocks. Sets share more as blocks grow, so if the full size would take
    too long to try, the trend of the last step is carried on to it.
    """
    evaluator.warm_up()
    size, each, exponent = 1, math.inf, 0.0
    while True:
        # The same seed each time, so that the blocks are alike in their other sensors.
        block = next(allowed_blocks(evaluator.problem, size, np.random.default_rng(0)))
        cpu, wall = time.thread_time(), time.perf_counter()
        evaluator.frontier(block, lambda sets, settings: [evaluator.leaves(sets, settings, range(1))])
        seconds = time.thread_time() - cpu or time.perf_counter() - wall  # CPU time is coarse on Windows
        earlier, each = each, seconds * evaluator.folds / len(block)
        if size > 1:
            exponent = min(max(math.log(each / earlier, 4), -0.5), 0.0)
        if each < enough or size >= block_size:
            return each
        if seconds > TRIAL_SECONDS:
            return float(each * (block_size / size) ** exponent)
        size = min(4 * size, block_size)


def _duration(seconds: float) -> str:
    for name, length in (("years", 365 * 86400), ("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{float(f'{seconds / length:.2g}'):,.0f} {name}"
    return f"{seconds:.0f} seconds"
