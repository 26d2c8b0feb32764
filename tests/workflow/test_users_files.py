"""No command overwrites or deletes what a user wrote."""

import pytest

from rigwatch.core.workspace.outputs import LEDGER, write_outputs
from support.impostors import chosen_workspace

MINE = "/* my own work */\n"


@pytest.fixture
def work(tmp_path):
    return chosen_workspace("table", tmp_path)


def texts(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.name != LEDGER}


def test_only_what_someone_else_wrote_is_kept(tmp_path):
    file, old = tmp_path / "a", tmp_path / "old"
    write_outputs(tmp_path, {file: "1", old: "1"})
    write_outputs(tmp_path, {file: "2"}, gone=[old])
    assert texts(tmp_path) == {"a": "2"}
    file.write_text("edited")
    old.write_text("mine")
    write_outputs(tmp_path, {file: "3"}, gone=[old])
    assert texts(tmp_path) == {"a": "3", "a.bak": "edited", "old.bak": "mine"}
    (tmp_path / LEDGER).write_text("damaged")
    write_outputs(tmp_path, {file: "4"})
    assert texts(tmp_path) == {"a": "4", "a.bak": "edited", "a.bak1": "3", "old.bak": "mine"}


def test_a_file_to_edit_stays_and_its_new_text_comes_once(tmp_path):
    file = tmp_path / "a"
    write_outputs(tmp_path, {file: "1"}, to_edit=[file])
    file.write_text("edited")
    write_outputs(tmp_path, {file: "1"}, to_edit=[file])
    assert texts(tmp_path) == {"a": "edited"}
    for _ in range(2):
        write_outputs(tmp_path, {file: "2"}, to_edit=[file])
        assert texts(tmp_path) == {"a": "edited", "a.new": "2"}


@pytest.mark.parametrize(
    ("kind", "library", "edited"),
    [
        ("cmake", "cmake", "CMakeLists.txt"),
        ("arduino", "arduino/RigwatchMonitor", "examples/Monitor/Monitor.ino"),
    ],
)
def test_exporting_a_library_again(kind, library, edited, work, rigwatch):
    folder = work / "export" / library
    assert rigwatch("export", work, "--format", kind, "--unfamiliar").status == 0
    flag = set(folder.glob("src/*unfamiliar*.c"))
    for name in (edited, "src/rw_model_helpers.c", "src/rw_monitor.c"):
        (folder / name).write_text(MINE)
    done = rigwatch("export", work, "--format", kind)
    assert done.status == 0
    for name in (edited, "src/rw_model_helpers.c", "src/rw_monitor.c.bak"):
        assert (folder / name).read_text() == MINE
    assert "rw_monitor.c.bak" in done.err
    assert (folder / "src/rw_monitor.c").read_text() != MINE
    assert set(folder.glob("src/*unfamiliar*.c")) < flag


def test_a_library_of_the_release_loses_its_old_models_alone(work, rigwatch):
    rigwatch("export", work, "--format", "cmake")
    sources = work / "export/cmake/src"
    (work / "export" / LEDGER).unlink()
    (sources / "rw_model_7.c").write_bytes((sources / "rw_model.c").read_bytes())
    (sources / "rw_model_helpers.c").write_text(MINE)
    rigwatch("export", work, "--format", "cmake")
    assert sorted(path.name for path in sources.glob("rw_model_*.c")) == ["rw_model_helpers.c"]


@pytest.mark.parametrize(
    ("words", "file"),
    [
        (["export", "{work}"], "export/rw_model.c"),
        (["report", "{work}"], "report/bom.csv"),
        (["build", "{work}", "--board", "onnx"], "firmware/onnx/modbus.csv"),
        (["features", "{study}", "--out", "{work}/features.csv"], "features.csv"),
    ],
)
def test_an_edited_output_is_kept(words, file, work, rigwatch):
    words = [word.format(work=work, study=next(work.parent.rglob("study.toml"))) for word in words]
    assert rigwatch(*words).status == 0
    (work / file).write_text(MINE)
    assert f"{file.split('/')[-1]}.bak" in rigwatch(*words).err
    assert (work / f"{file}.bak").read_text() == MINE


def test_the_demo_leaves_a_real_workspace_alone(work, rigwatch):
    before = {path: path.read_bytes() for path in work.rglob("*") if path.is_file()}
    done = rigwatch("demo", "--out", work)
    assert (done.status, "another study" in done.err) == (2, True)
    assert {path: path.read_bytes() for path in work.rglob("*") if path.is_file()} == before


def test_the_demo_runs_its_study_as_edited(rigwatch, tmp_path):
    rigwatch("dataset", "simulated", "--out", tmp_path / "simulated")
    (study := tmp_path / "simulated/study.toml").write_text("my_key = 1\n")
    assert "my_key" in rigwatch("demo", "--out", tmp_path).err
    assert study.read_text() == "my_key = 1\n"
