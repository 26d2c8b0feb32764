"""DataFrames in and out of the Python API give what the same table gives as a file."""

import copy
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rigwatch import workflow
from rigwatch.core.errors import InputError, StaleError
from rigwatch.workflow.workspace import Workspace
from support.studies import table_study


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    folder = tmp_path_factory.mktemp("frames")
    study = table_study(folder)
    frame = pd.read_csv(folder / "cycles.csv", float_precision="round_trip")
    selections = [workflow.select(study, folder / "file", jobs=1)]
    selections.append(workflow.select(study, folder / "frame", jobs=1, data=frame.set_index("run_id")))
    for name in ("file", "frame"):
        workflow.choose(folder / name)
    return folder, study, frame, selections


def test_select_takes_a_frame_and_gives_the_pareto_set_as_one(place):
    of_file, of_frame = place[3]
    assert of_frame.snapshot_id == of_file.snapshot_id
    pareto = of_frame.to_frame()
    assert list(pareto["name"].unique()) == [design.name for design in of_file.pareto]
    assert pareto["tpr"].dropna().between(0, 1).all()


def test_predict_and_evaluate_take_a_frame(place):
    folder, _, frame, _ = place
    predicted = workflow.predict(folder / "frame", frame)
    assert predicted == workflow.predict(folder / "file", folder / "cycles.csv")
    assert predicted.to_frame()["alarm"].tolist() == list(predicted.alarm)
    of_file = workflow.evaluate(folder / "file", data=folder / "cycles.csv")
    of_frame = workflow.evaluate(folder / "frame", data=frame)
    assert (of_frame.verdict, of_frame.tpr, of_frame.fpr) == (of_file.verdict, of_file.tpr, of_file.fpr)


def test_features_come_as_a_frame_that_predict_takes(place):
    folder, study, _, _ = place
    written = workflow.features(study, folder / "features.csv")
    frame = workflow.features(study).to_frame()
    assert (tuple(frame.columns), len(frame)) == (written.columns, written.cycles)
    assert workflow.predict(folder / "file", frame) == workflow.predict(
        folder / "file", folder / "features.csv"
    )


def test_a_faulty_frame_says_what_and_where(place):
    folder, _, frame, _ = place
    feature = Workspace.open(folder / "file").monitor().features[0]
    worded = frame.astype({feature: object})
    worded.loc[2, feature] = "high"
    for wrong, message in (
        (frame.drop(columns=feature), f'the DataFrame: has no column "{feature}"'),
        (worded, f'row 3, column "{feature}": "high" is not a number'),
        (frame[:0], "has no rows"),
        (frame.to_numpy(), "Give a path or a pandas DataFrame"),
    ):
        with pytest.raises(InputError, match=message):
            workflow.predict(folder / "file", wrong)


def test_a_study_for_a_frame_needs_no_files_and_is_still_watched(place, tmp_path):
    _, study, frame, _ = place
    text = "".join(line for line in study.read_text().splitlines(True) if not line.startswith("files"))
    (tmp_path / "study.toml").write_text(text)
    workflow.select(tmp_path / "study.toml", tmp_path / "w", jobs=1, data=frame)
    workflow.choose(tmp_path / "w")
    (tmp_path / "study.toml").write_text('name = "other"\n' + text.replace("name =", "# name ="))
    with pytest.raises(StaleError, match="name in"):
        workflow.choose(tmp_path / "w")


def test_predictions_keep_the_index_so_that_pandas_puts_them_in_their_rows(place):
    folder, _, frame, _ = place
    shuffled = frame.sample(frac=1, random_state=0)
    shuffled["alarm"] = workflow.predict(folder / "file", shuffled).to_frame()["alarm"]
    assert tuple(shuffled.sort_index()["alarm"]) == workflow.predict(folder / "file", frame).alarm


def test_further_columns_of_any_type_do_no_harm(place, tmp_path):
    _, study, frame, selections = place
    odd = frame.assign(phasor=1j, bin=pd.cut(frame.index, 3), thin=pd.arrays.SparseArray(frame.index))
    assert workflow.select(study, tmp_path, jobs=1, data=odd).snapshot_id == selections[0].snapshot_id


def as_dict(study):
    return tomllib.loads(study.read_text())


def test_a_dict_is_read_as_its_file_and_its_workspace_works_from_anywhere(place, tmp_path, monkeypatch):
    folder, study, _, selections = place
    monkeypatch.chdir(folder)
    keys = as_dict(study)
    keys["data"] |= {"files": Path("cycles.csv"), "context": ("ambient",), "side": None}
    keys["sensors"]["A"]["price"] = np.int64(keys["sensors"]["A"]["price"])
    before = copy.deepcopy(keys)
    assert workflow.check(keys).classes == workflow.check(study).classes
    assert workflow.features(keys).to_frame().equals(workflow.features(study).to_frame())
    assert workflow.select(keys, tmp_path / "w", jobs=1).pareto == selections[0].pareto
    assert keys == before
    monkeypatch.chdir(tmp_path)
    assert workflow.choose("w").sensors == Workspace.open(folder / "file").monitor().sensors


def test_check_and_features_take_a_frame_and_keep_no_copy(place, tmp_path, monkeypatch):
    _, study, frame, _ = place
    monkeypatch.chdir(tmp_path)
    keys = as_dict(study)
    del keys["data"]["files"]
    assert workflow.check(keys, data=frame).classes == workflow.check(study).classes
    table, of_file = workflow.features(keys, data=frame).to_frame(), workflow.features(study).to_frame()
    assert table.pop("rigwatch_origin")[0].startswith("the DataFrame")
    assert table.equals(of_file.drop(columns="rigwatch_origin"))
    with pytest.raises(InputError, match=r"the DataFrame") as refusal:
        workflow.check(keys, data=frame.drop(columns="state"))
    assert "parquet" not in str(refusal.value)
    assert not list(tmp_path.rglob("*.parquet"))


def test_a_faulty_dict_says_which_key(place):
    keys = as_dict(place[1])
    for wrong, message in (
        (keys | {"lable": {}}, "the study: lable: unknown key"),
        (keys | {"name": len}, "the study: name: a study cannot hold"),
        (place[2], "a DataFrame goes in data"),
    ):
        with pytest.raises(InputError, match=message):
            workflow.check(wrong)


def test_init_takes_a_frame(place, tmp_path):
    folder, _, frame, _ = place
    of_frame = workflow.init(frame, out=tmp_path / "a.toml")
    of_file = workflow.init(folder / "cycles.csv", out=tmp_path / "b.toml")
    assert (of_frame.label, of_frame.sensors) == ("state", of_file.sensors)
    assert workflow.check(of_frame.study).classes == workflow.check(of_file.study).classes


@pytest.mark.slow
def test_run_takes_a_dict_and_a_frame(place, tmp_path, monkeypatch):
    folder, study, frame, _ = place
    monkeypatch.chdir(tmp_path)
    workflow.run(as_dict(study), "w", board="host", jobs=1, data=frame)
    assert Workspace.open("w").monitor().tree == Workspace.open(folder / "file").monitor().tree
