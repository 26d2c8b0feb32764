"""What a release stored opens whole: the same answers and ids, with baselines and history attached."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rigwatch import workflow
from rigwatch.core.monitor import Monitor
from rigwatch.deploy.capture.folder import Capture
from rigwatch.deploy.firmware.build_record import BuildRecord
from rigwatch.deploy.link.client import Nameplate, connect
from rigwatch.hil_tests.emulators import emulate
from rigwatch.hil_tests.records.regression import Baseline
from rigwatch.hil_tests.result import HilResult
from rigwatch.selection.summary.selection_file import Selection
from rigwatch.workflow.commissioning import Commissioning
from rigwatch.workflow.workspace import Workspace
from support.records import holds

RECORDS = {
    "selection.json": Selection,
    "monitor.json": Monitor,
    "build.json": BuildRecord,
    "result.json": HilResult,
    "baseline.json": Baseline,
}
FLASH = ("--command", "copy {hex}", "--port", "loop://", "--dry-run")


def read(path):
    return json.loads(Path(path).read_bytes())


def parts(result):
    """A result's detectors, on its first device."""
    result = next(iter(result.get("devices", {}).values()), result)
    return list((result.get("faults") or {"": result}).values())


def baseline_of(work):
    return next(work.parent.rglob("baseline.json"))


def assert_opens_whole(record, file):
    opened, stored = record.load(file), read(file)
    stored.pop("checksum", None)
    assert holds(opened.model_dump(mode="json"), stored), file
    assert record.parse(opened.to_json(), "saved again") == opened


def assert_passes(rigwatch, work, *options):
    outcome = rigwatch("hil", work, *options, "--baseline", baseline_of(work), "--json")
    assert outcome.status == 0, outcome
    for part in parts(outcome.json):
        statuses = {check["name"]: check["status"] for check in part["checks"]}
        assert (statuses["identity"], statuses["baseline"], part["mismatches"]) == ("PASS", "PASS", 0)
        assert (part["baseline"]["firmware_only"], part["holdout_reused"]) == (True, False)
    return outcome.json


def select_again(work):
    """After the changelog's steps that keep the trees and the pin as they were."""
    study = work.parent / "study.toml"
    if "preset" not in (text := study.read_text(encoding="utf-8")):
        text += "" if "[model]" in text else "\n[model]\n"
        text = text.replace("[model]", '[model]\npreset = "robust"')
    for key, value in {"output": '"alarm"', "storage": "false"}.items():
        if f"\n{key} = " not in text:
            text += "" if "[runtime]" in text else "\n[runtime]\n"
            text = text.replace("[runtime]", f"[runtime]\n{key} = {value}")
    if "\ncycle = " in text:
        text = text.replace("[data]", "[data]\ntolerance = { start = 0, clock = 0, reference = 0 }")
    study.write_text(text, encoding="utf-8")
    workflow.select(study, work)


def choose_the_same(work, then):
    """The sensors, threshold and vote of the monitors `then`."""
    for detector, monitor in zip(Workspace.open(work).detectors(), then, strict=True):
        keep = {"choose_vote": bool(monitor.requirement.choose_vote), "threshold": monitor.threshold}
        workflow.choose(detector.root, sensors=monitor.sensors, **keep)


def build_again_as_told(rigwatch, work, *options):
    outcome = rigwatch("flash", work, *options, *FLASH)
    assert outcome.status == 2
    assert "stale: rigwatch's firmware has changed since the build" in outcome.err
    assert rigwatch(*shlex.split(outcome.err.partition("Run: rigwatch ")[2])).status == 0


def test_every_record_opens_whole(work):
    for name, record in RECORDS.items():
        files = list(work.parent.rglob(name))
        assert files, name
        for file in files:
            assert_opens_whole(record, file)


def test_so_do_commissioning_records_and_recordings(unpack):
    first, second = (unpack("project_b91b676/gated") / "commissioning").iterdir()
    for record, file in [(Commissioning, first), (Commissioning, second), (Capture, "recorded/capture.json")]:
        assert_opens_whole(record, Path(file))


def test_opening_a_workspace_rewrites_nothing(work):
    before = {file: file.read_bytes() for file in work.rglob("*") if file.is_file()}
    workflow.evaluate(work)
    assert {file: file.read_bytes() for file in before} == before


def test_a_stored_monitor_is_no_buy_until_it_is_chosen_again(work):
    for monitor in Workspace.open(work).monitors():
        refuted = monitor.evidence.verdict == "not_established"
        assert monitor.advice == ("do_not_buy" if refuted else "try")
        assert monitor.advice_details.next_step


def test_the_selection_is_still_the_monitors(work):
    for detector in Workspace.open(work).detectors():
        assert detector.selection().id == read(detector.monitor_file)["selection_id"]


@pytest.mark.parametrize("name", ["workspaces_1/raw", "workspaces_1/faults"])
def test_the_monitor_keeps_its_id_rates_and_bands(unpack, name):
    def figures(result):
        keys = [(rate, key) for rate in ("tpr", "fpr") for key in ("value", "low", "high")]
        return [[part["id"], *(part[rate][key] for rate, key in keys)] for part in parts(result)]

    work = unpack(name)
    now = workflow.evaluate(work).model_dump(mode="json")
    assert figures(now) == figures(read(work.parent / "evaluated.json"))


def test_the_monitor_gives_the_same_scores_and_the_same_verdict(work_0_2):
    study = work_0_2.parent
    then = read(study / "evaluated.json")
    for part in parts(then):
        del part["proof"]  # a sentence, whose count of runs is that of `plan`
    assert holds(workflow.evaluate(work_0_2).model_dump(mode="json"), then)
    workflow.features(study / "study.toml", "features.csv")
    for detector in Workspace.open(work_0_2).detectors():
        now = workflow.predict(detector.root, "features.csv").model_dump(mode="json")
        assert holds(now, read(study / f"predicted_{detector.root.name}.json"))


def test_a_new_image_passes_the_baseline_and_joins_the_history(rigwatch, work):
    def subjects(result):
        keys = ("id", "config_id", "monitor_sha256", "cases_id", "data_sha256")
        return [[part[key] for key in keys] for part in parts(result)]

    then = read(work / "hil/result.json")
    workflow.build(work, board="host")
    assert subjects(assert_passes(rigwatch, work, "--board", "host")) == subjects(then)


def test_the_stored_run_makes_the_stored_baseline(work):
    then = read(baseline_of(work))
    workflow.baseline(work, run=then["run"], out="again.json")
    assert holds(read("again.json"), then)


def test_a_device_as_flashed_then_passes(rigwatch, work_0_2):
    with emulate("microbit", work_0_2 / "firmware/microbit") as device:
        assert_passes(rigwatch, work_0_2, "--port", device.port)
        assert rigwatch("watch", work_0_2, "--port", device.port, "--seconds", 0).status == 0


def test_firmware_that_reports_no_recipe_is_to_be_built_and_flashed_again(rigwatch, project):
    with emulate("microbit", Path("raw/work/firmware/microbit")) as device:
        port = ("raw/work", "--port", device.port)
        outcomes = (
            rigwatch("hil", *port),
            rigwatch("watch", *port, "--seconds", 0),
            rigwatch("commission", *port),
        )
    assert [outcome.status for outcome in outcomes] == [1, 3, 1]
    for outcome in outcomes:
        said = " ".join((outcome.out + outcome.err).split())
        assert "does not report its recipe (rates, slices and calibration). Build and flash it again." in said


@pytest.mark.parametrize("name", ["project_1/faults", "project_b91b676/forest"])
def test_the_gateway_serves_its_stored_folder(rigwatch, unpack, name):
    work = unpack(name)
    command = [sys.executable, "-m", "rigwatch.deploy.onnx_monitor", work / "firmware/onnx", "--listen", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as gateway:
        try:
            assert_passes(rigwatch, work, "--port", gateway.stdout.readline().strip())
        finally:
            gateway.kill()


@pytest.mark.parametrize("chosen_again", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_device_keeps_its_latch_and_trim_when_it_is_flashed_again(rigwatch, unpack, chosen_again):
    def held(device):
        return {"latched": device.status().latched, "cycles": device.status().cycles, "trims": device.trims()}

    work = unpack("project_b91b676/gated")
    if chosen_again:
        then = Workspace.open(work).monitors()
        select_again(work)
        choose_the_same(work, then)
    build_again_as_told(rigwatch, work)
    shutil.copy("gated/device/storage.bin", work / "firmware/microbit")
    with workflow.emulate(work) as emulator, connect(emulator.port) as device:
        now = held(device)
        device.set_nameplate(Nameplate("press1", 17))
        device.reset()
        assert (held(device), device.nameplate()) == (now, ("press1", 17))
    assert now == read("gated/device/state.json") == {"latched": True, "cycles": 13, "trims": [205.8125]}


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", ["--capture", *(f"--board {one}" for one in ("stm32f405", "raw/mps2", "raw/fastbit"))]
)
def test_a_stored_image_is_stale_until_it_is_built_again(rigwatch, project, options):
    build_again_as_told(rigwatch, "raw/work", *options.split())
    assert rigwatch("flash", "raw/work", *options.split(), *FLASH).status == 0


@pytest.mark.slow
def test_the_report_shows_the_stored_run_as_this_monitors(work):
    page = workflow.report(work).page.read_text(encoding="utf-8")
    assert '<span class="label">HIL test</span> <span>PASS</span>' in page
    assert "tested an earlier monitor" not in page
    assert "rebuilt since" not in page


def stored_monitors(work, keys):
    monitors = (detector.monitor() for detector in Workspace.open(work).detectors())
    return [[getattr(monitor, key) for key in keys.split()] for monitor in monitors]


@pytest.mark.slow
def test_selecting_and_choosing_again_changes_no_id(work_0_2):
    keys = "id config_id recipe_id snapshot_id selection_id"
    then, monitors = stored_monitors(work_0_2, keys), Workspace.open(work_0_2).monitors()
    select_again(work_0_2)
    assert stored_monitors(work_0_2, keys) == then
    choose_the_same(work_0_2, monitors)
    assert stored_monitors(work_0_2, keys) == then


@pytest.mark.slow
def test_nor_does_trying_another_design_in_between(unpack):
    work, keys = unpack("project_b91b676/forest"), "id config_id recipe_id"
    then, monitors = stored_monitors(work, keys), Workspace.open(work).monitors()
    workflow.choose(work, sensors=["PG2"], ignore_requirement=True)
    assert not set(stored_monitors(work, keys)[0]) & set(then[0])
    choose_the_same(work, monitors)
    assert stored_monitors(work, keys) == then


def test_a_study_that_names_no_preset_keeps_the_old_one_until_it_is_selected_again(unpack):
    work = unpack("project_b91b676/gated")
    assert not workflow.choose(work, assurance=0).settings.compact
    workflow.select("gated/study.toml", work)
    assert workflow.choose(work, assurance=0).settings.compact


def test_another_trigger_that_cuts_the_same_cycles_makes_the_monitor_stale(rigwatch, unpack):
    work, study = unpack("project_b91b676/forest"), Path("forest/study.toml")
    cycles = Workspace.open(work).snapshot().cycles.values
    study.write_bytes(study.read_bytes().replace(b"hysteresis = 1,", b"hysteresis = 1.01,"))
    workflow.select(study, work, require=["PG2"], max_sensors=1)
    assert Workspace.open(work).snapshot().cycles.values.tobytes() == cycles.tobytes()
    assert "stale" in rigwatch("evaluate", work).err


@pytest.mark.slow
def test_choosing_again_keeps_the_id_and_learns_the_cycle_lengths(project):
    ((name, config),) = stored_monitors("raw/work", "id config_id")
    select_again(Path("raw/work"))
    new = workflow.choose("raw/work", assurance=0)
    assert (new.id, new.config_id != config) == (name, True)
    assert all(limits.max_samples for limits in new.runtime.limits.values())


@pytest.mark.slow
def test_later_steps_go_on_from_the_stored_selection(rigwatch, work_0_1):
    assert rigwatch("choose", work_0_1, "--max-fpr", 0.3).status == 0
