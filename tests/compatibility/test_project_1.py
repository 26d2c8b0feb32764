"""What release 1 stored is still current: nothing is stale, and the history belongs to the monitor."""

import json
import subprocess
import sys

import pytest

from rigwatch import workflow


def stored_monitors(work):
    return {file.relative_to(work): json.loads(file.read_bytes()) for file in work.rglob("monitor.json")}


def assert_passes(rigwatch, work, *options):
    outcome = rigwatch("hil", work, *options, "--baseline", work / "hil" / "baseline.json", "--json")
    assert outcome.status == 0, outcome
    for part in (outcome.json["faults"] or {"": outcome.json}).values():
        statuses = {check["name"]: check["status"] for check in part["checks"]}
        assert (statuses["identity"], statuses["baseline"], part["mismatches"]) == ("PASS", "PASS", 0)
        assert not part["holdout_reused"]


@pytest.mark.parametrize(
    "options",
    [
        "table/work",
        "faults/work",
        "raw/work",
        "raw/work --capture",
        *(
            f"raw/work --board {board}"
            for board in ("stm32f405", "hifive1", "uno", "raw/mps2", "raw/fastbit")
        ),
    ],
)
def test_the_image_is_not_stale(rigwatch, project, options):
    outcome = rigwatch("flash", *options.split(), "--command", "copy {hex}", "--port", "loop://", "--dry-run")
    assert outcome.status == 0, outcome.err


def test_the_image_passes_on_a_port(rigwatch, released):
    with workflow.emulate(released, board="microbit") as device:
        assert_passes(rigwatch, released, "--port", device.port, "--full")
        assert rigwatch("watch", released, "--port", device.port, "--seconds", 0).status == 0


def test_the_gateway_serves_its_stored_folder(rigwatch, released):
    folder = released / "firmware" / "onnx"
    command = [sys.executable, "-m", "rigwatch.deploy.onnx_monitor", folder, "--listen", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as gateway:
        try:
            assert_passes(rigwatch, released, "--port", gateway.stdout.readline().strip())
        finally:
            gateway.kill()


def test_the_gateway_folder_is_not_stale(project):
    with workflow.emulate("raw/work", board="onnx") as device:
        assert workflow.watch(device.port, "raw/work", seconds=0).board == "onnx"


def test_the_stored_run_makes_the_stored_baseline(released):
    then = json.loads((released / "hil" / "baseline.json").read_bytes())
    now = workflow.baseline(released, run=then["run"], out=released / "again.json")
    assert now.model_dump(mode="json")["run"] == then["run"]
    again = json.loads((released / "again.json").read_bytes())
    for old, new in zip(then["detectors"], again["detectors"], strict=True):
        assert old.items() <= new.items()


def test_a_new_run_names_the_same_monitor_and_cases_as_the_stored_one(released):
    def subjects(result):
        keys = ("id", "config_id", "monitor_sha256", "cases_id", "data_sha256")
        return [[part[key] for key in keys] for part in (result["faults"] or {"": result}).values()]

    then = json.loads((released / "hil" / "result.json").read_bytes())
    assert subjects(workflow.hil(released, board="microbit").model_dump(mode="json")) == subjects(then)


@pytest.mark.slow
def test_the_report_shows_the_stored_run_as_this_monitors(released):
    page = workflow.report(released).page.read_text(encoding="utf-8")
    assert '<span class="label">HIL test</span> <span>PASS</span>' in page
    assert "earlier monitor" not in page
    assert "rebuilt since" not in page


@pytest.mark.slow
def test_selecting_again_leaves_the_monitor_current_and_choosing_again_gives_it(rigwatch, released):
    def identities():
        keys = ("id", "config_id", "snapshot_id", "selection_id", "features", "sensors", "threshold", "tree")
        return {path: [one[key] for key in keys] for path, one in stored_monitors(released).items()}

    then = identities()
    workflow.select(released.parent / "study.toml", released)
    assert rigwatch("evaluate", released).status == 0
    workflow.choose(released)
    assert identities() == then
    assert (
        rigwatch("flash", released, "--command", "copy {hex}", "--port", "loop://", "--dry-run").status == 0
    )
