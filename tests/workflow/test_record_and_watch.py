"""`record` and `watch` against compiled firmware."""

import numpy as np
import pytest
from link_faults import LinkFaults, faulty_link

from rigwatch import workflow
from rigwatch.data.cycles.dataset import load_datasets
from rigwatch.deploy.capture.channels import parse_channel
from rigwatch.deploy.capture.folder import CaptureFolder, cycle_text
from rigwatch.deploy.firmware.sources import capture_sources
from rigwatch.deploy.link.client import connect
from rigwatch.workflow.workspace import Workspace
from support.devices import host_program, on_host_board, rows_that, running
from support.monitors import make_monitor
from support.studies import raw_study

CHANNELS = [parse_channel(text) for text in ("PG 1:200", "ángulo:50:f32")]
SENSORS = """
#include "rw_sensors.h"
void rw_sensors_init(void) {}
void rw_sensors_poll(void)
{
    static unsigned polls, step;
    if (++polls % 4 != 0) return; /* leaves the link time to keep up */
    if (step % 8 == 0) rw_cycle_start();
    rw_sample(0, (float)(step % 8) * 1000.0f - 4000.0f);
    if (step % 4 == 0) rw_sample(1, 0.1f + (float)(step % 8));
    /* trouble */
    if (++step % 8 == 0) rw_cycle_end();
}
"""
CYCLE = cycle_text(CHANNELS, [np.arange(-4000.0, 4000, 1000), np.float32(0.1) + np.float32([0, 4])])


def capture_program(folder, sensors=None, channels=CHANNELS):
    files = capture_sources(channels, "host", baud=115200, sensors=sensors is not None)
    return on_host_board(folder, files, sensors)


@pytest.fixture(scope="module")
def capturing(tmp_path_factory):
    with running(capture_program(tmp_path_factory.mktemp("capture"), SENSORS)) as emulator:
        yield emulator


def texts(folder):
    return [path.read_text(encoding="utf-8") for path in sorted(folder.rglob("*.csv"))]


def record(rigwatch, port, out, *options, label="healthy"):
    return rigwatch("record", "--port", port, "--out", out, "--label", label, *options)


def after_each_cycle(monkeypatch, action):
    add = CaptureFolder.add
    monkeypatch.setattr(CaptureFolder, "add", lambda *arguments: (add(*arguments), action()))


def test_a_study_reads_what_was_recorded(rigwatch, capturing, tmp_path):
    for label, run in [("leak 2", "b"), ("healthy", "a")]:
        done = record(rigwatch, capturing.port, tmp_path, "--run", run, "--cycles", 2, label=label)
        assert done.status == 0
    assert "Recorded 2 cycles of PG 1, ángulo" in done.out
    study = tmp_path / "study.toml"
    assert "price" in rigwatch("check", study).err
    study.write_text(study.read_text(encoding="utf-8").replace("# price = 0", "price = 5"), encoding="utf-8")
    cycles = load_datasets(study)[0].cycles
    assert sorted(cycles.label.tolist()) == ["healthy"] * 2 + ["leak 2"] * 2
    assert (len(set(cycles.run)), cycles.fault.sum(), cycles.ordered) == (2, 2, True)
    expected = [-4000, -500, np.float32(0.1), np.float32(0.1) + 4]
    assert cycles.columns(["PG 1_min", "PG 1_mean", "ángulo_min", "ángulo_max"]).tolist() == [expected] * 4


def test_no_cycle_with_a_gap_is_written_over_a_bad_link(rigwatch, capturing, tmp_path):
    with faulty_link(capturing.port, LinkFaults(flip=0.004, drop_frame=0.02, repeat_frame=0.1)) as link:
        result = record(rigwatch, link.port, tmp_path, "--cycles", 25, "--json").json
    assert texts(tmp_path) == [CYCLE] * 25
    assert result["lost_frames"] >= result["left_out"]["link"] > 0


@pytest.mark.parametrize(
    ("trouble", "flaw"),
    [
        ("for (int i = 0; i < 400; i++) rw_sample(0, 1.0f);", "overrun"),
        ("rw_samples_lost();", "overrun"),
        ("rw_sample(0, 0.5f); rw_sample(0, 40000.0f);", "type"),
        ("for (int i = 0; i < 3; i++) rw_sample(1, 1.0f);", "uneven"),
    ],
)
def test_flawed_cycles_are_left_out_and_counted(rigwatch, tmp_path, trouble, flaw):
    sensors = SENSORS.replace("/* trouble */", f"if (step % 64 == 3) {{ {trouble} }}")
    with running(capture_program(tmp_path / "firmware", sensors)) as emulator:
        done = record(rigwatch, emulator.port, tmp_path / "out", "--cycles", 9, "--json")
    assert texts(tmp_path / "out") == [CYCLE] * 9
    assert done.json["left_out"][flaw] > 0
    assert "A cycle was left out" in done.err


@pytest.mark.slow
def test_a_test_pattern_is_labelled_and_never_mixed_with_measurements(rigwatch, capturing, tmp_path):
    out = tmp_path / "out"
    with running(capture_program(tmp_path / "firmware")) as emulator:
        done = record(rigwatch, emulator.port, out, "--cycles", 1)
    assert "a test pattern" in done.out
    assert "simulated = true" in (out / "study.toml").read_text(encoding="utf-8")
    assert texts(out)[0].splitlines()[1:6] == ["0,1000.0", "1,", "2,", "3,", "4,1001.0"]
    mixed = record(rigwatch, capturing.port, out, "--cycles", 1)
    assert (mixed.status, "Record into another folder" in mixed.err) == (2, True)


def test_ctrl_c_keeps_what_was_recorded(rigwatch, capturing, tmp_path, monkeypatch):
    def interrupt():
        if len(texts(tmp_path)) == 3:
            raise KeyboardInterrupt

    after_each_cycle(monkeypatch, interrupt)
    assert record(rigwatch, capturing.port, tmp_path).status == 0
    assert texts(tmp_path) == [CYCLE] * 3


def test_recording_goes_on_after_a_reboot(rigwatch, capturing, tmp_path, monkeypatch):
    after_each_cycle(monkeypatch, lambda: len(texts(tmp_path)) == 1 and capturing.reset())
    done = record(rigwatch, capturing.port, tmp_path, "--cycles", 30)
    assert (texts(tmp_path), "restarted midway" in done.err) == ([CYCLE] * 30, True)


def test_a_pulled_cable_is_an_error_that_says_what_was_kept(rigwatch, capturing, tmp_path, monkeypatch):
    with faulty_link(capturing.port) as link:
        after_each_cycle(monkeypatch, link.unplug)
        done = record(rigwatch, link.port, tmp_path)
    assert done.status == 3
    assert f"Kept in {tmp_path}: {len(texts(tmp_path))} cycle" in done.err


@pytest.mark.parametrize(
    "options", [["--unit", "../x"], ["--run", "NUL"], ["--cycles", 0], ["--seconds", "nan"]]
)
def test_bad_options_are_refused_before_the_port_is_opened(rigwatch, tmp_path, options):
    done = record(rigwatch, tmp_path / "no port", tmp_path / "out", *options)
    assert (done.status, options[0] in done.err, (tmp_path / "out").exists()) == (2, True, False)


@pytest.fixture(scope="module")
def monitoring(tmp_path_factory):
    with running(host_program(tmp_path_factory.mktemp("monitor"), [make_monitor()])) as emulator:
        yield emulator


def test_each_command_says_which_firmware_it_needs(rigwatch, capturing, monitoring, tmp_path):
    done = record(rigwatch, monitoring.port, tmp_path)
    assert (done.status, "build --capture" in done.err) == (3, True)
    done = rigwatch("watch", "--port", capturing.port)
    assert (done.status, "not a monitor" in done.err) == (3, True)


@pytest.mark.slow
def test_watching_shows_a_latch_and_leaves_it_until_acknowledged(rigwatch, monitoring):
    with connect(monitoring.port) as device:
        device.clear()
        device.feed(rows_that(make_monitor(), True)[0])
        device.feed(rows_that(make_monitor(), False)[0])
    shown = rigwatch("watch", "--port", monitoring.port, "--seconds", 0.5).out
    assert [" fault " in line for line in shown.splitlines()] == [True, False]
    assert "cycle 2" in shown
    assert "no alarm, 0 votes, no_sensors, latched, alarm raised, fed over the port" in shown
    assert rigwatch("watch", "--port", monitoring.port, "--json").json["detectors"][0]["state"] == "fault"
    after = rigwatch("watch", "--port", monitoring.port, "--json", "--acknowledge").json["detectors"][0]
    assert (after["state"], after["pin"], after["cycles"]) == ("sensor_fault", True, 2)  # it has no sensors


@pytest.mark.slow
def test_watching_follows_live_sensors_and_names_the_one_that_failed(rigwatch, monitoring, tmp_path):
    workflow.select(raw_study(tmp_path), tmp_path / "w")
    workflow.choose(tmp_path / "w")
    (monitor,) = Workspace.open(tmp_path / "w").monitors()
    unplugged = SENSORS.replace("rw_sample(", "(void)(").replace("(0, ", "(").replace("(1, ", "(")
    seen = []

    def on_change(sighting):
        seen.append(sighting)
        if len(seen) == 3:
            raise KeyboardInterrupt

    with running(host_program(tmp_path / "firmware", [monitor], unplugged)) as emulator:
        watched = workflow.watch(emulator.port, tmp_path / "w", on_change=on_change)
    assert seen[0].cycles < seen[1].cycles < seen[2].cycles
    assert watched.detectors == (seen[2],)
    assert (seen[2].state, seen[2].sensor) == ("sensor_fault", monitor.recipe[0].channel)
    other = rigwatch("watch", tmp_path / "w", "--port", monitoring.port)
    assert (other.status, f"the workspace holds {monitor.id}" in other.err) == (3, True)
