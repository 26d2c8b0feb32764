"""The exact search: every allowed sensor set, a block at a time, on this machine's cores or on a cluster.

Before a large search starts, a short trial on its own data says how long it will take.
"""

import logging
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice
from pathlib import Path

import numpy as np

from ...core.arrays import Masks
from ...core.errors import InputError
from ...core.progress import Advance, task
from ...core.spelling import option
from ..engine import Evaluator, block_size, distinct
from ..rocchc.frontier import Frontier, SearchResult
from ..sets.allowed import allowed_blocks, count_allowed, count_in_words
from ..sets.problem import Problem
from .checkpoint import Checkpoint
from .duration import check_feasible
from .pools import Pool, cluster_pool, local_pool

log = logging.getLogger(__name__)

POLL_SECONDS = 0.1
ADVICE = (
    f"Use {option('search')} genetic, which tries only the promising sets, or allow fewer with "
    f"{option('max_sensors')}, {option('budget')}, {option('require')} or {option('forbid')}."
)


def exhaustive(
    problem: Problem, *, jobs: int | None = None, checkpoint: Path | None = None, scheduler: str | None = None
) -> SearchResult:
    """The frontier of all allowed sets. It is the same for any `jobs` or `scheduler`, resumed or not."""
    total = count_allowed(problem)
    if total == 0:
        raise InputError(
            "search: no sensor set is within the limits. Raise the budget or the other limits, "
            "or require or forbid fewer sensors."
        )
    evaluator = Evaluator(problem)
    opening = local_pool(evaluator, jobs, total) if scheduler is None else cluster_pool(problem, scheduler)
    with Checkpoint(checkpoint, problem) as record, opening as pool:
        if record.sets and not record.finished:
            done = f"{record.sets:,} of {count_in_words(problem)}"
            log.warning(f"Resuming from {checkpoint}: {done} sensor sets are done.")
        # Smaller blocks share fewer nodes, so they are made no smaller than keeps every core busy.
        size = min(block_size(problem), 1 << ((total - 1) // pool.blocks_wanted).bit_length())
        if not record.finished:
            left, search = total - record.sets, "An exhaustive search"
            check_feasible(search, evaluator, left, size, pool.cores(), pool.most_seconds, ADVICE)
        census = _Census(problem)
        blocks = (record.left_of(census.count(block)) for block in allowed_blocks(problem, size))
        with task("Evaluating sensor sets", total) as advance:
            advance(record.sets)
            for block, frontier in _evaluate(pool, filter(len, blocks), advance):
                record.add(block, frontier)
        record.finished = True
    return SearchResult(record.frontier, census.sets, census.costs, census.cheapest)


def _evaluate(pool: Pool, blocks: Iterator[Masks], advance: Advance) -> Iterator[tuple[Masks, Frontier]]:
    """Results as they come. Only a few blocks exist at a time, however many sets there are."""
    running: dict[Future[Frontier], Masks] = {}
    while True:
        room = max(pool.blocks_at_once() - len(running), 0)
        running |= {pool.submit(block): block for block in islice(blocks, room)}
        if not running:
            return
        # Without a timeout, Ctrl-C would not get through on Windows.
        for future in wait(running, POLL_SECONDS, FIRST_COMPLETED).done:
            yield running.pop(future), future.result()
        advance(pool.newly_done())


class _Census:
    """What a search result says about all the sets, not only those on its frontier."""

    def __init__(self, problem: Problem) -> None:
        self._ledger = problem.catalog.cost
        self.sets = self.cheapest = 0
        self.costs = np.empty(0, np.int64)

    def count(self, block: Masks) -> Masks:
        cost = self._ledger.totals(block)
        if self.sets == 0 or cost.min() < self.costs[0]:
            self.cheapest = int(block[cost.argmin()])
        self.sets += len(block)
        self.costs = distinct(np.concatenate([self.costs, cost]))
        return block
