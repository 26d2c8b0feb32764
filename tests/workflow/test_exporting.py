import itertools
import subprocess
import sys

import numpy as np
import pytest

from rigwatch.workflow.workspace import Workspace
from support.exports import run_c, run_onnx, write_sources
from support.impostors import chosen_workspace, monitor_of
from support.needs import posix


def test_the_files_give_the_hosts_answers(rigwatch, tmp_path):
    work = chosen_workspace("table", tmp_path)
    assert rigwatch("export", work, "--format", "c", "--json").json["files"] == [
        "rw_model.c", "rw_model.h", "rw_model_unfamiliar.c", "rw_model_unfamiliar.h",
    ]  # fmt: skip
    assert rigwatch("export", work, "--format", "onnx").status == 0
    monitor = monitor_of(work)
    values = Workspace.open(work).snapshot().cycles.columns(monitor.features)
    model = (work / "export" / "model.onnx").read_bytes()
    for scores, alarms in (run_c(work / "export", values), run_onnx(model, values)):
        np.testing.assert_array_equal(scores, monitor.scores(values))
        np.testing.assert_array_equal(alarms, monitor.alarms(values))


def test_the_flag_comes_beside_the_model_and_goes_with_it(rigwatch, tmp_path):
    work = chosen_workspace("table", tmp_path)
    folder, monitor = work / "export", monitor_of(work)
    formats = [("export", work, "--format", format) for format in ("c", "onnx")]
    assert [rigwatch(*words).status for words in formats] == [0, 0]
    values = Workspace.open(work).snapshot().cycles.columns(monitor.unfamiliar.features)
    values = np.vstack([values, 3 * values])
    expected = monitor.unfamiliar.alarms(values)
    assert 0 < expected.mean() < 1
    np.testing.assert_array_equal(
        run_onnx((folder / "model.unfamiliar.onnx").read_bytes(), values)[1], expected
    )
    names = ["-Drw_model_alarm=rw_model_unfamiliar_alarm", "-DALARM_ONLY", "rw_model_unfamiliar.c"]
    sizes = "#define RW_MODEL_FEATURES RW_MODEL_UNFAMILIAR_FEATURES"
    write_sources(
        {"rw_model.h": f'#include "rw_model_unfamiliar.h"\n{sizes}\n', "rw_model.c": "int unused;\n"}, folder
    )
    np.testing.assert_array_equal(run_c(folder, values, names)[1], expected)
    monitor.model_copy(update={"unfamiliar": None}).save(work / "monitor.json")
    assert [rigwatch(*words).status for words in formats] == [0, 0]
    assert not list(folder.glob("*unfamiliar*"))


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
    assert sorted(path.name for path in (work / "export").glob("[!.]*")) == [
        "model_leak.onnx", "model_leak.unfamiliar.onnx", "model_wear.onnx", "model_wear.unfamiliar.onnx",
        "pump_leak.c", "pump_leak.h", "pump_leak_unfamiliar.c", "pump_leak_unfamiliar.h",
        "pump_wear.c", "pump_wear.h", "pump_wear_unfamiliar.c", "pump_wear_unfamiliar.h",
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
        (["--capture", "--channel", "a:1"], "does not apply"),
        (["--format", "cmake", "--channel", "a:1"], "Add --capture"),
        (["--format", "cmake", "--capture"], "NAME:RATE"),
        (["--format", "cmake", "--capture", "--channel", "a:900", "--baud", 9600], "has 9,600"),
    ],
)
def test_bad_options_write_nothing(rigwatch, tmp_path, words, message):
    work = chosen_workspace("table", tmp_path)
    outcome = rigwatch("export", work, *words)
    assert outcome.status == 2
    assert message in outcome.err
    assert not (work / "export").exists()


KILLED = """
import os, sys
from rigwatch import workflow

def count_down(event, arguments):
    global steps
    if event in ("os.rename", "os.remove") and (steps := steps - 1) < 0:
        os._exit(9)

steps = 10**9
sys.addaudithook(count_down)
workflow.export(sys.argv[1], prefix="warm")
for line in sys.stdin:
    if (child := os.fork()) == 0:
        steps = int(line)
        workflow.export(sys.argv[1])
        os._exit(0)
    print(os.waitpid(child, 0)[1], flush=True)
"""


@pytest.mark.slow
def test_an_export_killed_at_any_step_mixes_no_monitors_and_its_litter_is_cleared(tmp_path):
    posix("fork")
    work = chosen_workspace("table", tmp_path)
    pair = [work / "export" / name for name in ("rw_model.c", "rw_model.h")]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", KILLED, work], **pipes, text=True) as killer:
        for steps in itertools.count():
            write_sources({path.name: "old" for path in pair}, work / "export")
            print(steps, file=killer.stdin, flush=True)
            if int(killer.stdout.readline()) == 0:
                break
            assert len({path.read_text(encoding="utf-8") == "old" for path in pair if path.exists()}) <= 1
    assert steps > 2
    assert {path.stem for path in (work / "export").iterdir() if ".bak" not in path.name} == {
        ".outputs",
        "rw_model",
        "warm",
        "rw_model_unfamiliar",
        "warm_unfamiliar",
    }
