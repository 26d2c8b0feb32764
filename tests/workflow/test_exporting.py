import numpy as np
import pytest

from rigwatch.workflow.workspace import Workspace
from support.exports import run_c, run_onnx
from support.impostors import chosen_workspace, monitor_of


def test_the_files_give_the_hosts_answers(rigwatch, tmp_path):
    work = chosen_workspace("table", tmp_path)
    assert rigwatch("export", work, "--format", "c", "--json").json["files"] == ["rw_model.c", "rw_model.h"]
    assert rigwatch("export", work, "--format", "onnx").status == 0
    monitor = monitor_of(work)
    values = Workspace.open(work).snapshot().cycles.columns(monitor.features)
    model = (work / "export" / "model.onnx").read_bytes()
    for scores, alarms in (run_c(work / "export", values), run_onnx(model, values)):
        np.testing.assert_array_equal(scores, monitor.scores(values))
        np.testing.assert_array_equal(alarms, monitor.alarms(values))


@pytest.mark.parametrize("library", ["arduino", "cmake"])
def test_a_library_is_tested_on_its_own_port_and_not_on_rigwatchs_image(rigwatch, tmp_path, library):
    suggested = rigwatch("export", chosen_workspace("table", tmp_path), "--format", library).out.splitlines()[
        -1
    ]
    assert suggested.endswith("--port PORT")


def test_each_fault_gets_its_own_names(rigwatch, tmp_path):
    work = chosen_workspace("several", tmp_path)
    assert rigwatch("export", work, "--prefix", "pump", "--optimize", "size", "--alarm-only").status == 0
    assert rigwatch("export", work, "--format", "onnx").status == 0
    assert sorted(path.name for path in (work / "export").iterdir()) == [
        "model_leak.onnx", "model_wear.onnx", "pump_leak.c", "pump_leak.h", "pump_wear.c", "pump_wear.h",
    ]  # fmt: skip
    header = (work / "export" / "pump_wear.h").read_text(encoding="utf-8")
    assert f'PUMP_WEAR_ID "{Workspace.open(work).monitors()[1].id}"' in header


@pytest.mark.parametrize(
    ("format", "entry"), [("arduino", "library.properties"), ("cmake", "CMakeLists.txt")]
)
def test_libraries_are_written(rigwatch, tmp_path, format, entry):
    work = chosen_workspace("raw", tmp_path)
    assert rigwatch("export", work, "--format", format).status == 0
    assert len(list((work / "export").rglob(entry))) >= 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--format", "onx"], '"onnx"'),
        (["--prefix", "../x"], "C name"),
        (["--prefix", ""], "C name"),
        (["--optimize", "small"], "not a choice"),
        (["--format", "onnx", "--prefix", "x"], "does not apply"),
    ],
)
def test_bad_options_write_nothing(rigwatch, tmp_path, words, message):
    work = chosen_workspace("table", tmp_path)
    outcome = rigwatch("export", work, *words)
    assert outcome.status == 2
    assert message in outcome.err
    assert not (work / "export").exists()
