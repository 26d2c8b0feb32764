"""The `unfamiliar` flag, and what moved most, in `predict` and `evaluate`."""

import io

import pandas as pd
import pytest

from rigwatch import workflow
from support.studies import raw_study, table_study


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    """A stump on C_mean, whose flag also reads C_std, and further runs of the same rig."""
    folder = tmp_path_factory.mktemp("rig")
    study = table_study(folder, extra="[model]\nmax_depth = 1")
    workflow.select(study, folder / "work", require=["C"], max_sensors=1)
    monitor = workflow.choose(folder / "work")
    assert (monitor.features, monitor.unfamiliar.features) == (("C_mean",), ("C_mean", "C_std"))
    table_study(folder / "new", seed=1)
    return folder / "work", pd.read_csv(folder / "new" / "cycles.csv")


def test_a_change_that_the_tree_cannot_see_is_flagged_and_changes_no_answer(rig):
    work, table = rig
    known, odd = (workflow.predict(work, one) for one in (table, table.assign(C_std=table.C_std + 10)))
    assert sum(known.unfamiliar) < 0.03 * len(table)
    assert all(odd.unfamiliar)
    assert (odd.score, odd.alarm, odd.moved) == (known.score, known.alarm, None)
    assert list(odd.to_frame()) == ["score", "alarm", "unfamiliar"]


def test_evaluate_gives_the_shares_and_the_same_verdict(rigwatch, rig):
    work, table = rig
    known = workflow.evaluate(work, data=table)
    odd = workflow.evaluate(work, data=table.assign(C_std=table.C_std + 10 * (table.state == "ok")))
    assert (odd.unfamiliar.healthy, odd.unfamiliar.faulty) == (1, known.unfamiliar.faulty)
    assert odd.unfamiliar.overall == pytest.approx(0.5, abs=0.02)
    assert odd.model_copy(update={"unfamiliar": known.unfamiliar}) == known
    assert workflow.evaluate(work, data=table[table.state == "ok"]).unfamiliar.faulty is None
    assert "Unfamiliar" in rigwatch("evaluate", work).out


@pytest.mark.parametrize("spoil", [lambda t: t.drop(columns="C_std"), lambda t: t.assign(C_std="high")])
def test_without_the_further_features_the_flag_is_not_known(rigwatch, rig, tmp_path, spoil):
    work, table = rig
    spoil(table).to_csv(path := tmp_path / "own.csv", index=False)
    done = rigwatch("predict", work, path)
    assert (done.status, "C_std" in done.err) == (0, True)
    assert all(line.endswith(",") for line in done.out.splitlines()[1:])
    assert set(rigwatch("predict", work, path, "--json").json["unfamiliar"]) == {None}
    assert workflow.predict(work, path).to_frame().unfamiliar.isna().all()
    assert workflow.evaluate(work, data=path).unfamiliar is None


@pytest.mark.slow
def test_a_distance_names_what_moved_in_its_alarms(rigwatch, tmp_path):
    study, work = raw_study(tmp_path, extra='[model]\nkind = "distance"'), tmp_path / "work"
    workflow.select(study, work, require=["C"], max_sensors=1)
    workflow.choose(work)
    table = workflow.features(study).to_frame()
    table.loc[0, "C_kurtosis"] -= 100 * table.C_kurtosis.std()
    table.to_csv(tmp_path / "new.csv", index=False)
    answers = pd.read_csv(io.StringIO(rigwatch("predict", work, tmp_path / "new.csv").out))
    assert list(answers) == ["score", "alarm", "moved", "unfamiliar"]
    assert answers.moved[0].startswith("C_kurtosis -")
    assert (answers.moved.notna() == answers.alarm).all()
    assert workflow.evaluate(work, data=raw_study(tmp_path / "new", seed=1)).unfamiliar.overall < 0.05
