"""The frozen data of a workspace, and the cases that a monitor is tested on."""

import shutil

import numpy as np
import pandas as pd
import pytest

from rigwatch.core.errors import InputError, StaleError
from rigwatch.core.features.compute import compute_feature
from rigwatch.data.cycles.cases import iter_samples, load_cases, read_features
from rigwatch.data.cycles.snapshot import Snapshot, take_snapshots
from support.studies import raw_study, table_study


def replace_in(path, old, new):
    path.write_text(path.read_text(encoding="utf-8").replace(old, new, 1), encoding="utf-8")


@pytest.fixture
def snapshot(tmp_path):
    return take_snapshots(raw_study(tmp_path / "rig", runs=8, cycles=2))[0]


def test_a_stored_snapshot_follows_its_study_when_both_move(snapshot, tmp_path):
    (tmp_path / "rig" / "data.npz").write_bytes(snapshot.to_bytes(tmp_path / "rig"))
    moved = shutil.move(tmp_path / "rig", tmp_path / "moved")
    stored = Snapshot.load(moved / "data.npz")
    stored.require_current(moved)
    assert (stored.id, stored.path) == (snapshot.id, moved / "study.toml")
    np.testing.assert_equal(vars(stored.held_out), vars(snapshot.held_out))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda study, _: replace_in(study, "price = 10", "price = 11"), r"sensors\.A\.price in"),
        (lambda _, file: replace_in(file, "\n", "\n1,2,3\n"), "has changed"),
        (lambda _, file: file.unlink(), "has been removed"),
        (lambda _, file: shutil.copy(file, file.with_name("ok_r9_0.csv")), "has been added"),
    ],
    ids=["price", "sample", "removed", "added"],
)
def test_a_change_after_select_is_noticed(change, message, snapshot, tmp_path):
    replace_in(snapshot.path, "[data]", "# a comment changes nothing\n[data]")
    snapshot.require_current(tmp_path)
    change(snapshot.path, snapshot.path.parent / snapshot.cycles.origin[0])
    with pytest.raises(StaleError, match=message):
        snapshot.require_current(tmp_path)


def test_replayed_samples_give_the_stored_features(snapshot):
    cases = load_cases(snapshot, ["B_kurtosis"]).take(np.array([3, 0, 1]))
    replayed = [
        compute_feature(s["B"], snapshot.recipes["B_kurtosis"]) for s in iter_samples(snapshot, cases, ["B"])
    ]
    np.testing.assert_equal(np.float32(replayed), cases.values[:, 0])


def test_another_study_must_compute_the_same_features(snapshot, tmp_path):
    other = raw_study(tmp_path / "new", runs=4, cycles=2, seed=1)
    assert len(load_cases(snapshot, ["A_mean"], other)) == 8
    replace_in(other, "slice = [0,", "slice = [1,")
    with pytest.raises(InputError, match='slice of "A_mean"'):
        load_cases(snapshot, ["A_mean"], other)


def test_a_table_of_cases_needs_runs(tmp_path):
    (snapshot,), table = take_snapshots(table_study(tmp_path)), tmp_path / "cycles.csv"
    assert len(set(load_cases(snapshot, ["A_mean", "B_std"], table).run)) == 48
    pd.read_csv(table).drop(columns="run_id").to_csv(tmp_path / "new.csv", index=False)
    with pytest.raises(InputError, match='has no column "run_id"'):
        load_cases(snapshot, ["A_mean"], tmp_path / "new.csv")


def test_the_written_feature_table_reads_back_bit_for_bit(snapshot, rigwatch, tmp_path):
    assert rigwatch("features", snapshot.path, "--out", tmp_path / "f.csv").status == 0
    cases = load_cases(snapshot, snapshot.cycles.features, tmp_path / "f.csv")
    table = pd.read_csv(tmp_path / "f.csv")
    assert (table["rigwatch_fold"].tolist(), table["rigwatch_fault"].tolist()) == (
        snapshot.fold.tolist(),
        snapshot.cycles.fault.tolist(),
    )
    for name in ("values", "fault", "run", "unit"):
        np.testing.assert_equal(getattr(cases, name), getattr(snapshot.cycles, name))


def test_a_label_that_the_design_never_saw_is_no_silent_fault(tmp_path, caplog):
    (snapshot,), table = take_snapshots(table_study(tmp_path)), tmp_path / "cycles.csv"
    table.write_text(table.read_text(encoding="utf-8").replace("ok", "OK"), encoding="utf-8")
    load_cases(snapshot, ["A_mean"], table)
    assert "counts as a fault" not in caplog.text
    table.write_text(table.read_text(encoding="utf-8").replace("OK", "healthy"), encoding="utf-8")
    load_cases(snapshot, ["A_mean"], table)
    assert '"healthy" is new to the study, and counts as a fault' in caplog.text


@pytest.mark.parametrize(
    ("rows", "warning"),
    [("1,1\n,\n5,5\n", "line 4 is cycle 2"), (",\n1,1\n5,5\n", "line 3 is cycle 1"), ("1,1\n5,5\n\n", None)],
)
def test_a_blank_row_that_shifts_the_answers_is_told(rows, warning, snapshot, save, caplog):
    features = snapshot.cycles.features[:2]
    table = save("f.csv", f"{','.join(features)}\n{rows}")
    assert read_features(snapshot, features, table).tolist() == [[1, 1], [5, 5]]
    assert warning in caplog.text if warning else not caplog.text


@pytest.mark.parametrize("written", ["by features", "with points", "as the study's"])
def test_the_study_s_decimal_comma_never_turns_a_point_into_thousands(written, save, rigwatch, tmp_path):
    rows = "".join(f"{('ok', 'leak')[n % 2]};{n + 1},125\n" for n in range(8))
    save("a.csv", "state;A\n" + rows)
    text = '[data]\nfiles = "a.csv"\ndecimal = ","\n[label]\nfield = "state"\nhealthy = "ok"\n'
    (snapshot,) = take_snapshots(save("study.toml", text + "[sensors.A]\nprice = 1\n"))
    table = tmp_path / "a.csv"
    if written == "by features":
        assert rigwatch("features", snapshot.path, "--out", table := tmp_path / "f.csv").status == 0
    elif written == "with points":
        table = save("f.csv", "state,A\n" + rows.replace(",", ".").replace(";", ","))
    expected = [[n + 1.125] for n in range(8)]
    assert load_cases(snapshot, ["A"], table).values.tolist() == expected
    assert read_features(snapshot, ["A"], table).tolist() == expected
