"""A device is held to its recipe."""

import subprocess
import sys
from pathlib import Path

import pytest

from rigwatch import workflow
from rigwatch.core.text import command_line
from rigwatch.deploy.firmware.build import build_firmware
from rigwatch.hil_tests.emulators import emulate
from rigwatch.workflow.workspace import Workspace

WRITE_NOTHING = ("--command", command_line(sys.executable, "-c", "pass", "{hex}"))


def commands(rigwatch, work, port):
    """The outcomes of hil, watch and flash."""
    return (
        rigwatch("hil", work, "--port", port),
        rigwatch("watch", work, "--port", port, "--seconds", 0),
        rigwatch("flash", work, "--port", port, *WRITE_NOTHING),
    )


def at_another_rate(monitor):
    recipe = tuple(one.model_copy(update={"rate": 1000.0}) for one in monitor.recipe)
    return monitor.model_copy(update={"recipe": recipe}).identified(monitor)


def test_the_right_recipe_passes(rigwatch, project):
    workflow.build("faults/work")
    with workflow.emulate("faults/work") as device:
        for outcome in commands(rigwatch, "faults/work", device.port):
            assert outcome.status == 0


@pytest.mark.parametrize("board", ["microbit", "onnx"])
def test_another_rate_in_one_detector_is_refused(rigwatch, project, board):
    workflow.build("faults/work")
    first, second = Workspace.open("faults/work").monitors()
    build_firmware([first, at_another_rate(second)], board, project / "other")
    with emulate(board, project / "other") as device:
        hil, watch, flash = commands(rigwatch, "faults/work", device.port)
    assert (hil.status, watch.status, flash.status) == (1, 3, 1)
    assert "another recipe" in hil.out
    assert "another recipe" in watch.err
    assert board == "onnx" or "another recipe" in flash.err


@pytest.mark.slow
def test_the_pytest_fixture_refuses_it_too(project):
    build_firmware([at_another_rate(Workspace.open("raw/work").monitor())], "microbit", project / "other")
    Path("test_rig.py").write_text("def test_it(rw_device): pass\n", encoding="utf-8")
    with emulate("microbit", project / "other") as device:
        words = [sys.executable, "-m", "pytest", "test_rig.py", "--rw-workspace=raw/work"]
        done = subprocess.run([*words, f"--rw-port={device.port}"], capture_output=True, text=True)
    assert done.returncode == 1
    assert "another recipe" in done.stdout
