"""Who evaluates a search's blocks: this machine's threads, or a Dask cluster."""

import time
import warnings
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count
from threading import Event, Semaphore
from typing import Any

from ...core.arrays import Masks
from ...core.errors import DeviceError, InputError
from ...core.models.settings import TreeSettings
from ...core.spelling import option
from ..engine import Evaluator, Leaves, evaluate_sets
from ..rocchc.frontier import Frontier
from ..sets.problem import Problem, code_digest

HOUR = 3600
MOST_THREADS = 256
WORTH_THREADS = 10**6
"""Sets times values. Below it, starting threads costs more than they save."""
CONNECT_SECONDS = 10
WORKER_SECONDS = 60
"""How long to wait while the cluster has no worker."""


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
    from numba import config

    pool = _Threads(evaluator, min(jobs or config.NUMBA_NUM_THREADS, MOST_THREADS))
    try:
        yield pool
    finally:
        pool.close()


def _hold(problem: Problem) -> Problem:
    """A task, not scattered data, so that the scheduler can restore it after its holders die."""
    return problem


def _evaluate(problem: Problem, block: Masks, code: str) -> Frontier:
    if code != code_digest():
        raise RuntimeError("it has another version of rigwatch")
    return evaluate_sets(problem, block)


class _Cluster(Pool):
    """Dask reruns the blocks that a lost worker held."""

    most_seconds = 7 * 24 * HOUR

    def __init__(self, client: Any, problem: Problem, address: str) -> None:
        super().__init__()
        self._client, self._address = client, address
        self._threads, self._counted = 0, time.monotonic()
        self._count_threads()
        self.blocks_wanted = 2 * self._threads
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            self._problem = client.submit(_hold, problem, pure=False)

    def submit(self, block: Masks) -> Future[Frontier]:
        result: Future[Frontier] = Future()

        def settle(task: Any) -> None:
            try:
                frontier = task.result()
            except (CancelledError, OSError):
                result.set_exception(self._lost())
            except Exception as error:
                result.set_exception(self._failed(error))
            else:
                self._done.append(len(block))
                result.set_result(frontier)

        try:
            task = self._client.submit(_evaluate, self._problem, block, code_digest(), pure=False)
        except Exception as error:  # distributed raises a bare Exception once the client has closed
            raise self._lost() from error
        task.add_done_callback(settle)
        return result

    def cores(self) -> int:
        if time.monotonic() - self._counted > 1:
            self._count_threads()
        return self._threads

    def blocks_at_once(self) -> int:
        return 2 * self.cores()

    def _count_threads(self) -> None:
        deadline = time.monotonic() + WORKER_SECONDS
        while True:
            try:
                self._threads = sum(self._client.nthreads().values())
            except Exception as error:
                raise self._lost() from error
            self._counted = time.monotonic()
            if self._threads:
                return
            if self._counted > deadline:
                raise DeviceError(
                    f"{option('scheduler')} {self._address}: the cluster has had no worker for "
                    f"{WORKER_SECONDS} s. "
                    f"Start some with `dask worker {self._address}`, and run the command again."
                )
            time.sleep(0.2)

    def _lost(self) -> DeviceError:
        return DeviceError(
            f"{option('scheduler')} {self._address}: lost the scheduler. "
            "Restart it, and run the command again to resume."
        )

    def _failed(self, error: Exception) -> DeviceError:
        reason = str(error).strip().partition("\n")[0] or type(error).__name__
        return DeviceError(
            f"{option('scheduler')} {self._address}: a worker failed ({reason}). Check that the scheduler "
            "and every worker have this version of rigwatch and enough memory, and run the command again to "
            "resume."
        )


@contextmanager
def cluster_pool(problem: Problem, address: str) -> Iterator[Pool]:
    try:
        from distributed import Client
        from distributed.comm import get_address_host_port
    except ImportError as error:
        raise InputError(
            f'{option("scheduler")}: Dask is not installed. Run: pip install "rigwatch[dask]"'
        ) from error
    try:
        # A client that fails leaves its thread behind, and one without an address starts a cluster.
        if not address.startswith("inproc://"):
            get_address_host_port(address)
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (ValueError, TypeError, OverflowError) as error:
        raise InputError(
            f'{option("scheduler")}: "{address}" is not an address ({error}). Write it like tcp://127.0.0.1:8786.'
        ) from error
    except OSError as error:
        raise DeviceError(
            f"{option('scheduler')} {address}: no Dask scheduler answered within {CONNECT_SECONDS} s. "
            "Check the address, or start one with `dask scheduler`."
        ) from error
    try:
        yield _Cluster(client, problem, address)
    finally:
        client.close()
