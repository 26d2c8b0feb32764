import _thread
import threading
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest

from rigwatch.core import progress
from rigwatch.core.errors import InputError
from rigwatch.core.models.settings import PRESETS
from rigwatch.selection.engine import Evaluator, evaluate_sets, evaluator
from rigwatch.selection.searches import checkpoint, pools
from rigwatch.selection.searches.exhaustive import exhaustive
from rigwatch.selection.sets import allowed
from rigwatch.selection.sets.problem import SetLimits
from support.problems import all_sets, catalog_of, noisy_problem, outcome, rows_of


@pytest.fixture
def problem(monkeypatch):
    """511 sets, in 16 blocks that go to threads."""
    monkeypatch.setattr(evaluator, "MOST_SETS", 32)
    monkeypatch.setattr(pools, "WORTH_THREADS", 0)
    return noisy_problem(sensors=9, variants=tuple(PRESETS.values()))


@pytest.fixture
def evaluated(monkeypatch):
    """Counts the sets that are evaluated, and presses Ctrl-C once there are `stop_at`."""

    class Counter:
        sets, stop_at = 0, None

    def add(self, block, frontier, add=checkpoint.Checkpoint.add):
        add(self, block, frontier)
        Counter.sets += len(block)
        if Counter.stop_at and Counter.sets >= Counter.stop_at:
            Counter.sets, Counter.stop_at = 0, None
            raise KeyboardInterrupt

    monkeypatch.setattr(checkpoint.Checkpoint, "add", add)
    return Counter


def interrupt(problem, path, evaluated):
    evaluated.stop_at = 200
    with pytest.raises(KeyboardInterrupt):
        exhaustive(problem, jobs=1, checkpoint=path)


@pytest.mark.parametrize("jobs", [None, 1, 2, 7, 100])
def test_the_result_does_not_depend_on_the_threads(problem, jobs):
    masks = all_sets(problem)
    costs = problem.catalog.cost.totals(masks)
    expected = (
        rows_of(evaluate_sets(problem, masks)),
        511,
        sorted(set(costs.tolist())),
        masks[costs.argmin()],
    )
    assert outcome(exhaustive(problem, jobs=jobs)) == expected


def test_no_more_threads_compute_than_there_are_jobs(problem, monkeypatch):
    cores, leaves, crowded = threading.Semaphore(3), Evaluator.leaves, []

    def counted(*arguments):
        crowded.append(not cores.acquire(blocking=False))
        try:
            return leaves(*arguments)
        finally:
            cores.release()

    monkeypatch.setattr(Evaluator, "leaves", counted)
    exhaustive(problem, jobs=3)
    assert len(crowded) >= 16 * 4 * 2
    assert not any(crowded)


def test_the_cheapest_of_equal_prices_is_the_lowest_mask(problem):
    assert (
        exhaustive(replace(problem, catalog=catalog_of([2] * 9, [9, 9, 4, 9, 9, 9, 9, 4, 9]))).cheapest == 4
    )


def test_only_allowed_sets_are_evaluated(problem):
    limits = SetLimits(required=0b10, forbidden=0b100, max_sensors=4, ceilings=((problem.catalog.cost, 35),))
    masks = all_sets(problem)[limits.allow(all_sets(problem))]
    result = exhaustive(replace(problem, limits=limits))
    assert 10 < result.evaluated == len(masks) < 64
    assert rows_of(result.frontier) == rows_of(evaluate_sets(problem, masks))


def test_three_of_sixty_sensors():
    result = exhaustive(noisy_problem(rows=60, sensors=60, width=1, limits=SetLimits(max_sensors=3)))
    assert result.evaluated == 36_050
    assert np.bitwise_count(result.frontier.mask).max() == 3


def test_limits_that_nothing_meets(problem):
    with pytest.raises(InputError, match="no sensor set is within the limits"):
        exhaustive(replace(problem, limits=SetLimits(required=0b11, max_sensors=1)))


def test_progress_adds_up_to_the_sets(problem):
    steps = {}

    @contextmanager
    def display(description, total):
        yield steps.setdefault(total, []).append

    with progress.showing(display):
        exhaustive(problem, jobs=2)
    assert sum(steps[511]) == 511


def test_an_interrupted_search_resumes_even_in_other_blocks(
    problem, evaluated, tmp_path, monkeypatch, caplog
):
    path = tmp_path / "cache" / "search.npz"
    interrupt(problem, path, evaluated)
    monkeypatch.setattr(evaluator, "MOST_SETS", 128)
    resumed = exhaustive(problem, jobs=3, checkpoint=path)
    assert evaluated.sets == 511 - 223
    assert "223 of 511 sensor sets are done" in caplog.text
    caplog.clear()
    assert outcome(exhaustive(problem, checkpoint=path)) == outcome(resumed)
    assert (evaluated.sets, caplog.text) == (511 - 223, "")
    assert outcome(resumed) == outcome(exhaustive(problem))


@pytest.mark.parametrize(("budget", "total"), [(False, "of 381 sensor sets"), (True, "of an estimated")])
def test_a_resumed_search_gives_its_true_total_or_says_that_it_is_estimated(
    problem, evaluated, tmp_path, monkeypatch, caplog, budget, total
):
    monkeypatch.setattr(allowed, "COUNTED_EXACTLY", 16)
    limited = replace(
        problem, limits=SetLimits(max_sensors=5, ceilings=((problem.catalog.cost, 999),) * budget)
    )
    interrupt(limited, tmp_path / "search.npz", evaluated)
    assert exhaustive(limited, checkpoint=tmp_path / "search.npz").evaluated == 381
    assert total in caplog.text


def test_a_search_that_is_killed_has_saved_along_the_way(problem, evaluated, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "SAVE_SECONDS", 0)
    monkeypatch.setattr(checkpoint.Checkpoint, "__exit__", lambda *_: None)
    interrupt(problem, tmp_path / "search.npz", evaluated)
    exhaustive(problem, checkpoint=tmp_path / "search.npz")
    assert evaluated.sets == 511 - 223


@pytest.mark.parametrize(
    "change",
    [
        lambda p: {"values": p.values[::-1]},
        lambda p: {"fault": ~p.fault},
        lambda p: {"fold": np.roll(p.fold, 1)},
        lambda p: {"variants": p.variants[::-1]},
        lambda p: {"catalog": catalog_of([2] * 9, range(9))},
        lambda p: {"catalog": catalog_of([1, 3] + [2] * 7, p.catalog.cost.own)},
        lambda p: {"limits": SetLimits(max_sensors=8)},
    ],
)
def test_a_checkpoint_of_another_problem_is_not_used(problem, change, evaluated, tmp_path, caplog):
    interrupt(problem, tmp_path / "search.npz", evaluated)
    result = exhaustive(replace(problem, **change(problem)), checkpoint=tmp_path / "search.npz")
    assert evaluated.sets == result.evaluated
    assert "starts afresh" in caplog.text


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:-40], lambda b: b[:1500] + b"\xff" * 90 + b[1590:]]
)
def test_a_damaged_checkpoint_is_not_used(problem, damage, evaluated, tmp_path, caplog):
    path = tmp_path / "search.npz"
    interrupt(problem, path, evaluated)
    path.write_bytes(damage(path.read_bytes()))
    exhaustive(problem, checkpoint=path)
    assert evaluated.sets == 511
    assert "cannot be read" in caplog.text


def test_a_checkpoint_that_cannot_be_written_does_not_end_the_search(problem, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(checkpoint, "SAVE_SECONDS", 0)
    (tmp_path / "file").touch()
    assert exhaustive(problem, checkpoint=tmp_path / "file" / "search.npz").evaluated == 511
    assert caplog.text.count("cannot resume") == 1


def test_ctrl_c_stops_the_threads_in_the_middle_of_a_fold(monkeypatch):
    started, finished, leaves = threading.Event(), [], Evaluator.leaves

    def watched(self, block, settings, folds, on_pause=None):
        if on_pause and not started.is_set():
            started.set()
            _thread.interrupt_main()
        found = leaves(self, block, settings, folds, on_pause)
        finished.append(on_pause)
        return found

    monkeypatch.setattr(Evaluator, "leaves", watched)
    monkeypatch.setattr("rigwatch.selection.searches.duration.FEW_SETS", 10**6)
    threads = threading.active_count()
    with pytest.raises(KeyboardInterrupt):
        exhaustive(noisy_problem(rows=16_000, sensors=12, width=8), jobs=2)  # a fold takes many seconds
    assert not any(finished)
    assert threading.active_count() <= threads


def test_a_hopeless_job_is_refused_with_an_estimate(evaluated):
    with pytest.raises(
        InputError, match=r"1\.2e\+18 sensor sets would take roughly [\d,]+ years.*--search genetic"
    ):
        exhaustive(noisy_problem(sensors=60, width=1), jobs=2)
    assert evaluated.sets == 0


def test_a_long_job_is_announced(problem, monkeypatch, caplog):
    monkeypatch.setattr("rigwatch.selection.searches.duration.LONG_SECONDS", 0)
    assert exhaustive(problem, jobs=1).evaluated == 511
    assert "511 sensor sets would take roughly" in caplog.text
