import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rigwatch.core.errors import InputError
from rigwatch.data.cycles.cycles import Cycles
from rigwatch.data.cycles.snapshot import take_snapshots
from rigwatch.data.cycles.splits import assign_folds, hold_out
from support.studies import table_study

RUNS = st.lists(st.tuples(st.integers(1, 9), st.booleans()), min_size=2, max_size=60)
"""Each run's size, and whether it is faulty."""


def cycles_of(runs):
    sizes, faulty = zip(*runs, strict=True)
    fault, run = np.repeat(faulty, sizes), np.repeat(np.arange(len(runs)), sizes).astype(str)
    return Cycles((), np.zeros((len(run), 0)), fault, fault.astype(str), run, "declared", run)


@given(RUNS, st.integers(2, 10), st.integers(0, 99))
def test_folds_keep_runs_whole_and_spread_each_class(runs, folds, seed):
    cycles = cycles_of(runs)
    fold = assign_folds(cycles.fault, cycles.run_codes(), folds, seed)
    assert len(set(zip(cycles.run, fold, strict=True))) == len(runs)
    assert set(fold) == set(range(min(folds, len(runs))))
    for kind in (cycles.fault, ~cycles.fault):
        counts = [len(set(cycles.run[kind & (fold == number)])) for number in set(fold)]
        assert max(counts) - min(counts) <= 1


@given(RUNS, st.sampled_from([0, 0.25, 0.5, 0.9]), st.integers(0, 99))
def test_the_held_out_part_is_whole_runs_of_each_class(runs, share, seed):
    cycles = cycles_of(runs)
    held = hold_out([cycles], share, seed)
    assert not set(cycles.run[held]) & set(cycles.run[~held])
    for kind in (cycles.fault, ~cycles.fault):
        total, taken = len(set(cycles.run[kind])), len(set(cycles.run[kind & held]))
        assert total - taken >= min(total, 2)
        assert abs(taken - min(share * total, max(total - 2, 0))) <= 1


def test_the_seed_alone_decides_the_split(tmp_path):
    first, again, other = (
        take_snapshots(table_study(tmp_path / name, extra=f"[validation]\nseed = {seed}"))[0]
        for name, seed in (("a", 0), ("b", 0), ("c", 1))
    )
    assert (first.id, first.fold.tolist()) == (again.id, again.fold.tolist())
    assert set(first.held_out.run) != set(other.held_out.run)
    assert len(set(first.held_out.run)) == 12


def test_all_faults_hold_out_the_same_runs(tmp_path):
    leak, wear = take_snapshots(table_study(tmp_path, several=True))
    assert leak.held_out.origin.tolist() == wear.held_out.origin.tolist()


def test_one_run_of_a_class_cannot_be_cross_validated(tmp_path):
    with pytest.raises(InputError, match=r"faulty cycles come from 1 run.*blocks"):
        take_snapshots(table_study(tmp_path, runs=3, extra='[model]\nkind = "tree"'))
    with pytest.raises(InputError, match=r"healthy cycles come from 1 run.*blocks"):
        take_snapshots(table_study(tmp_path, runs=2))
