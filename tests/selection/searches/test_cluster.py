"""A real Dask scheduler and worker processes, all on loopback."""

import json
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest
from distributed import Client

from rigwatch.core.errors import DeviceError, InputError
from rigwatch.selection.engine import evaluator
from rigwatch.selection.searches import checkpoint, pools
from rigwatch.selection.searches.exhaustive import exhaustive
from support.problems import noisy_problem, outcome

LOOPBACK = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")


class Cluster:
    def __init__(self, folder, stack):
        self._folder, self._stack = folder, stack
        contact = folder / "scheduler.json"
        self.scheduler = self._start("dask_scheduler", "--port", "0", "--scheduler-file", str(contact))
        deadline = time.monotonic() + 120
        while not (contact.exists() and contact.read_text(encoding="utf-8").endswith("}")):
            assert self.scheduler.poll() is None
            assert time.monotonic() < deadline
            time.sleep(0.1)
        self.address = json.loads(contact.read_text(encoding="utf-8"))["address"]
        self.client = stack.enter_context(Client(self.address, set_as_default=False))

    def add_workers(self, count):
        options = ("--no-nanny", "--nthreads", "1", "--local-directory", str(self._folder))
        workers = [
            self._start("dask_worker", self.address, "--name", f"w{n}", *options) for n in range(count)
        ]
        self.client.wait_for_workers(count, timeout=120)
        return workers

    def _start(self, program, *options):
        command = [sys.executable, "-m", f"distributed.cli.{program}", *options, *LOOPBACK]
        process = self._stack.enter_context(subprocess.Popen(command, cwd=self._folder))
        self._stack.callback(process.kill)
        return process


@pytest.fixture
def dask(tmp_path):
    with ExitStack() as stack:
        yield Cluster(tmp_path, stack)


@pytest.fixture
def problem(monkeypatch):
    monkeypatch.setattr(evaluator, "MOST_SETS", 32)
    return noisy_problem(rows=600, sensors=10)


def after_each_block(monkeypatch, act):
    def add(self, block, frontier, add=checkpoint.Checkpoint.add):
        add(self, block, frontier)
        act(self.sets)

    monkeypatch.setattr(checkpoint.Checkpoint, "add", add)


@pytest.mark.slow
def test_two_workers_agree_with_threads_even_if_one_is_killed(dask, problem, monkeypatch):
    expected = outcome(exhaustive(problem, jobs=1))
    workers = dask.add_workers(2)
    assert outcome(exhaustive(problem, scheduler=dask.address)) == expected
    killed_at = []

    def kill_a_busy_worker(sets):
        if sets > 100 and not killed_at:
            tasks = dask.client.run_on_scheduler(
                lambda dask_scheduler: {w.name: len(w.processing) for w in dask_scheduler.workers.values()}
            )
            if busy := [name for name, count in tasks.items() if count]:
                workers[int(busy[0][1:])].kill()
                killed_at.append(sets)

    after_each_block(monkeypatch, kill_a_busy_worker)
    assert outcome(exhaustive(problem, scheduler=dask.address)) == expected
    assert killed_at[0] < 900
    assert len(dask.client.nthreads()) == 1


@pytest.mark.slow
def test_troubles_of_a_cluster_are_named_and_the_search_resumes(dask, problem, tmp_path, monkeypatch, caplog):
    expected, path = outcome(exhaustive(problem, jobs=1)), tmp_path / "search.npz"
    with monkeypatch.context() as patch:
        patch.setattr(pools, "WORKER_SECONDS", 0)
        with pytest.raises(DeviceError, match="no worker"):
            exhaustive(problem, scheduler=dask.address)
    dask.add_workers(1)
    with monkeypatch.context() as patch:
        patch.setattr(pools, "code_digest", lambda: "another")
        with pytest.raises(DeviceError, match="another version of rigwatch"):
            exhaustive(problem, scheduler=dask.address)
    dask.client.close()
    with monkeypatch.context() as patch:
        after_each_block(patch, lambda _: dask.scheduler.kill())
        with pytest.raises(DeviceError, match="lost the scheduler"):
            exhaustive(problem, scheduler=dask.address, checkpoint=path)
    assert outcome(exhaustive(problem, checkpoint=path)) == expected
    assert "Resuming" in caplog.text


def test_a_scheduler_that_does_not_answer(problem, monkeypatch):
    monkeypatch.setattr(pools, "CONNECT_SECONDS", 0.3)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(DeviceError, match="no Dask scheduler answered"):
            exhaustive(problem, scheduler=f"tcp://127.0.0.1:{unused.getsockname()[1]}")


@pytest.mark.parametrize("address", ["", "127.0.0.1", "tcp://127.0.0.1:port", "nonsense://127.0.0.1"])
def test_a_malformed_address(problem, address):
    with pytest.raises(InputError, match="is not an address"):
        exhaustive(problem, scheduler=address)


def test_without_dask(problem, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"rigwatch\[dask\]"):
        exhaustive(problem, scheduler="nonsense://127.0.0.1")
