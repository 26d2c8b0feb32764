"""What a search needs of whoever evaluates its blocks, and the threads of this machine that do."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from threading import Event, Semaphore

import numba

from ...core.arrays import Masks
from ...core.models.settings import TreeSettings
from ..engine import Evaluator, Leaves
from ..rocchc.frontier import Frontier

HOUR = 3600
MOST_THREADS = 256
WORTH_THREADS = 10**6
"""Sets times values. Below it, starting threads costs more than they save."""


class Pool(ABC):
    most_seconds = 12 * HOUR
    """A job that would take longer is refused."""
    blocks_wanted = 1
    """The fewest blocks that keep all cores busy."""

    def __init__(self) -> None:
        self._done: deque[int] = deque()

    @abstractmethod
    def submit(self, block: Masks) -> Future[Frontier]: ...

    @abstractmethod
    def cores(self) -> int: ...

    def blocks_at_once(self) -> int:
        return self.cores()

    def newly_done(self) -> int:
        """How many sets' worth of work has been finished since the last call."""
        return sum(self._done.popleft() for _ in range(len(self._done)))


class _Inline(Pool):
    """For jobs that are over in a moment."""

    def __init__(self, evaluator: Evaluator) -> None:
        super().__init__()
        self._evaluator = evaluator

    def submit(self, block: Masks) -> Future[Frontier]:
        future: Future[Frontier] = Future()
        future.set_result(self._evaluator.evaluate_sets(block))
        self._done.append(len(block))
        return future

    def cores(self) -> int:
        return 1


class _Threads(Pool):
    """Spreads the folds of a block as well as the blocks, since folds have no nodes to share."""

    def __init__(self, evaluator: Evaluator, jobs: int) -> None:
        super().__init__()
        self._evaluator, self._jobs = evaluator, jobs
        self._blocks, self._folds = ThreadPoolExecutor(jobs), ThreadPoolExecutor(jobs)
        self._core = Semaphore(jobs)  # held by a thread of either kind while it computes
        self._closing = Event()
        self.blocks_wanted = -(-jobs // evaluator.folds)

    def submit(self, block: Masks) -> Future[Frontier]:
        return self._blocks.submit(self._frontier, block)

    def cores(self) -> int:
        return self._jobs

    def close(self) -> None:
        self._closing.set()
        self._blocks.shutdown()
        self._folds.shutdown()

    def _frontier(self, block: Masks) -> Frontier:
        folds = self._evaluator.folds
        parts, part_numbers = folds * self._evaluator.models_per_fold, count()

        def grow_fold(settings: TreeSettings, fold: int) -> Leaves:
            with self._core:
                self._give_up_if_closing()
                leaves = self._evaluator.leaves(
                    block, settings, range(fold, fold + 1), self._give_up_if_closing
                )
            self._done.append(len(range(next(part_numbers), len(block), parts)))
            return leaves

        def grow(_block: Masks, settings: TreeSettings) -> list[Leaves]:
            self._core.release()
            try:
                return list(self._folds.map(grow_fold, [settings] * folds, range(folds)))
            finally:
                self._core.acquire()

        with self._core:
            return self._evaluator.frontier(block, grow)

    def _give_up_if_closing(self) -> None:
        if self._closing.is_set():
            raise CancelledError


@contextmanager
def local_pool(evaluator: Evaluator, jobs: int | None, sets: int) -> Iterator[Pool]:
    evaluator.warm_up()  # in this thread, where Ctrl-C can stop the compiler
    if sets * evaluator.problem.values.size * evaluator.trees_per_fold < WORTH_THREADS:
        yield _Inline(evaluator)
        return
    pool = _Threads(evaluator, min(jobs or numba.config.NUMBA_NUM_THREADS, MOST_THREADS))
    try:
        yield pool
    finally:
        pool.close()
