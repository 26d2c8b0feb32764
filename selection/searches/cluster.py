"""Evaluates blocks on a Dask cluster, which reruns those that a lost worker held."""

import time
import warnings
from collections.abc import Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager
from typing import Any

from ...core.arrays import Masks
from ...core.errors import DeviceError, InputError
from ...core.spelling import option
from ..engine import evaluate_sets
from ..rocchc.frontier import Frontier
from ..sets.problem import Problem, code_digest
from .pools import HOUR, Pool

CONNECT_SECONDS = 10
WORKER_SECONDS = 60
"""How long to wait while the cluster has no worker."""


def _hold(problem: Problem) -> Problem:
    """A task, not scattered data, so that the scheduler can restore it after its holders die."""
    return problem


def _evaluate(problem: Problem, block: Masks, code: str) -> Frontier:
    if code != code_digest():
        raise RuntimeError("it has another version of rigwatch")
    return evaluate_sets(problem, block)


class _Cluster(Pool):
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
    except ImportError as error:
        raise InputError(
            f'{option("scheduler")}: Dask is not installed. Run: pip install "rigwatch[dask]"'
        ) from error
    try:
        if not address.strip():  # Dask would start a cluster of its own
            raise ValueError("it is empty")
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
