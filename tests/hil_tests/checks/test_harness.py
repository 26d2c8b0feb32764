"""The harness against real compiled firmware: it passes a sound device and fails unsound ones."""

import csv
import hashlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, nullcontext
from xml.etree import ElementTree

import pytest
from link_faults import LinkFaults, faulty_link
from serial.tools import list_ports
from serial.tools.list_ports_common import ListPortInfo

from rigwatch import workflow
from rigwatch.core import progress
from rigwatch.core.runtime import Limits
from rigwatch.core.workspace.layout import Layout
from rigwatch.deploy.firmware.build import build_firmware
from rigwatch.deploy.firmware.sources import firmware_sources
from rigwatch.deploy.link.client import connect
from rigwatch.hil_tests import bench
from rigwatch.hil_tests.emulators import emulate
from rigwatch.hil_tests.records.history import read_history
from rigwatch.workflow.workspace import Workspace
from support import devices
from support.benches import terminal_for
from support.impostors import (
    build_instead,
    built_workspace,
    monitor_of,
    root_moved_one_ulp,
    statuses,
    with_column,
)
from support.monitors import bands_around, make_monitor, random_tree
from support.needs import posix
from support.studies import raw_study, table_study

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs pseudo-terminals or signals")
PLAIN = "--no-full", "--no-pins"


@pytest.fixture
def work(tmp_path):
    return built_workspace("table", tmp_path)


def running(work):
    return emulate("host", work / "firmware" / "host")


@contextmanager
def after_cases(number, action):
    """Calls `action` once the harness has reported so many answers."""
    answered = iter(range(1, 10**9))

    def advance(steps):
        if steps and next(answered) == number:
            action()

    with progress.showing(
        lambda title, _total: nullcontext(advance if title == "Testing" else progress.ignore)
    ):
        yield


def every_cycle(work):
    """The held-out cases alone are so short that all could be in flight when the link is disturbed."""
    return work.parent / "cycles.csv"


def stored(work):
    return json.loads((work / "hil" / "result.json").read_text(encoding="utf-8"))


def junit(work):
    return ElementTree.parse(work / "hil" / "junit.xml").getroot()


def test_a_sound_image_passes_on_the_default_board(rigwatch, work):
    outcome = rigwatch("hil", work, "--json")
    result, host = outcome.json, rigwatch("evaluate", work, "--json").json
    assert (outcome.status, result["verdict"], result["mismatches"], result["emulated"]) == (
        0,
        "PASS",
        0,
        True,
    )
    assert result == stored(work)
    assert result["generated"] > 10
    for key in ("cases", "tpr", "fpr", "requirement", "evidence"):  # so no generated case entered a rate
        assert result[key] == host[key]
    image = (work / "firmware" / "microbit" / "monitor.bin").read_bytes()
    assert result["device"]["image"]["sha256"] == hashlib.sha256(image).hexdigest()
    assert [junit(work).get(total) for total in ("tests", "failures", "errors")] == ["14", "0", "0"]
    assert statuses(result).items() >= dict.fromkeys(["debouncing", "watchdog", "no_sensors"], "PASS").items()


def build_with_another_slice(monitor, folder):
    """The image still gives the monitor's recipe hash, so only a replay can tell."""
    recipe = tuple(step.model_copy(update={"slice": (0, 31)}) for step in monitor.recipe)
    build_firmware([monitor.model_copy(update={"recipe": recipe})], "host", folder)


class TestItFails:
    def test_a_threshold_one_ulp_off(self, rigwatch, work):
        build_instead(work, "microbit", tree=root_moved_one_ulp(monitor_of(work).tree))
        outcome = rigwatch("hil", work, "--board", "microbit", *PLAIN)
        assert outcome.status == 1
        assert statuses(stored(work)).items() >= {"agreement": "PASS", "generated": "FAIL"}.items()
        assert "split 0: just above" in outcome.out
        assert "The other turn at split 0" in outcome.out
        assert "split 0: C_" in junit(work).find(".//failure").text

    def test_another_alarm_threshold(self, rigwatch, work):
        build_instead(work, threshold=1.0)
        outcome = rigwatch("hil", work, "--board", "host")
        assert outcome.status == 1
        assert "another alarm threshold" in outcome.out

    def test_swapped_features(self, rigwatch, work):
        build_instead(work, tree=with_column(monitor_of(work).tree, "feature", lambda column: 1 - column))
        outcome = rigwatch("hil", work, "--board", "host", "--json")
        assert (outcome.status, statuses(outcome.json)["agreement"]) == (1, "FAIL")
        first = outcome.json["differences"][0]
        assert first["case"].startswith("cycles.csv:")
        assert tuple(first["values"]) == monitor_of(work).features
        assert first["path"][-1].endswith(first["host"]["score"])

    def test_a_device_that_always_says_healthy(self, rigwatch, work):
        build_instead(work, tree=with_column(monitor_of(work).tree, "score", lambda _: 0.0))
        outcome = rigwatch("hil", work, "--board", "host", "--json")
        assert (outcome.status, outcome.json["tpr"]["value"]) == (1, 0)
        assert statuses(outcome.json).items() >= {"agreement": "FAIL", "bands": "FAIL"}.items()
        assert any(reason.startswith("TPR 0.000 is outside") for reason in outcome.json["reasons"])

    @pytest.mark.parametrize("changes", [{"id": "ab" * 8}, {"config_id": "ab" * 4}, None])
    def test_another_monitor_on_the_port(self, rigwatch, work, tmp_path, changes):
        other = monitor_of(work).model_copy(update=changes) if changes else make_monitor(random_tree(9, 7))
        build_firmware([other], "host", tmp_path / "other")
        with emulate("host", tmp_path / "other") as emulator:
            outcome = rigwatch("hil", work, "--port", emulator.port, "--json")
        assert (outcome.status, statuses(outcome.json)["identity"]) == (1, "FAIL")

    @pytest.mark.slow
    @pytest.mark.parametrize(
        "change", [{"votes": 2}, {"window": 6}, {"window": 4}, {"warmup": 3}, {"latch": False}]
    )
    def test_other_debouncing(self, rigwatch, work, change):
        build_instead(work, runtime=monitor_of(work).runtime.model_copy(update=change))
        outcome = rigwatch("hil", work, "--board", "host", "--full", "--json")
        assert (outcome.status, statuses(outcome.json)["debouncing"]) == (1, "FAIL")

    @pytest.mark.slow
    @pytest.mark.parametrize(("kind", "limit"), [("table", "high"), ("raw", "low"), ("raw", "min_span")])
    def test_a_sensor_check_left_out(self, rigwatch, tmp_path, kind, limit):
        work = built_workspace(kind, tmp_path)
        runtime = monitor_of(work).runtime
        limits = {name: Limits(**dict(own) | {limit: None}) for name, own in runtime.limits.items()}
        build_instead(work, runtime=runtime.model_copy(update={"limits": limits}))
        outcome = rigwatch("hil", work, "--board", "host", "--full", "--json")
        assert (outcome.status, statuses(outcome.json)["sensor_faults"]) == (1, "FAIL")

    @pytest.mark.slow
    def test_features_computed_from_another_slice(self, rigwatch, tmp_path):
        work = built_workspace("raw", tmp_path)
        monitor = monitor_of(work)
        build_with_another_slice(monitor, tmp_path / "other")
        with emulate("host", tmp_path / "other") as emulator:
            outcome = rigwatch("hil", work, "--port", emulator.port, "--full", "--json")
        assert statuses(outcome.json).items() >= {"agreement": "PASS", "replay": "FAIL"}.items()

    @pytest.mark.slow
    def test_other_features_when_the_cases_are_a_table(self, rigwatch, tmp_path):
        work = built_workspace("raw", tmp_path)
        monitor, table = monitor_of(work), tmp_path / "features.csv"
        assert rigwatch("features", work.parent / "study.toml", "--out", table).status == 0
        build_with_another_slice(monitor, tmp_path / "other")
        with emulate("host", tmp_path / "other") as emulator:
            result = workflow.hil(work, port=emulator.port, data=table, full=True)
        assert result.check("replay").status == "FAIL"

    @pytest.mark.slow
    def test_limits_that_no_recorded_cycle_passes(self, tmp_path):
        study = raw_study(tmp_path, extra="[runtime.limits.C]\nlow = 1e6\nhigh = 2e6\n")
        workflow.select(study, tmp_path / "work")
        workflow.choose(tmp_path / "work", sensors=["C"])
        check = workflow.hil(tmp_path / "work", board="host", full=True).check("replay")
        assert check.status == "FAIL"
        assert "would never vote" in check.detail

    @pytest.mark.parametrize("kind", ["table", "several"])
    def test_a_detector_that_the_workspace_lacks(self, tmp_path, kind):
        work = built_workspace(kind, tmp_path)
        monitors = Workspace.open(work).monitors()
        build_firmware([*monitors, make_monitor()], "host", tmp_path / "other")
        with emulate("host", tmp_path / "other") as emulator:
            result = workflow.hil(work, port=emulator.port)
        assert (result.verdict, result.check("identity").status) == ("FAIL", "FAIL")

    @pytest.mark.slow
    def test_a_missed_latency_budget(self, rigwatch, work):
        met = rigwatch("hil", work, "--board", "microbit", *PLAIN, "--max-latency", 1e9)
        assert (met.status, "no guide to a board" in met.out) == (0, True)
        assert rigwatch("hil", work, "--board", "microbit", *PLAIN, "--max-latency", 0.5).status == 1
        assert statuses(stored(work))["latency"] == "FAIL"


@pytest.mark.parametrize("kind", ["table", "raw", "several"])
def test_the_full_test_passes_over_a_noisy_link(rigwatch, tmp_path, kind):
    work = built_workspace(kind, tmp_path)
    with running(work) as emulator, faulty_link(emulator.port, LinkFaults(flip=3e-4, drop=1e-4)) as link:
        result = rigwatch("hil", work, "--port", link.port, "--full", "--json").json
    skipped = {name for name, status in statuses(result).items() if status != "PASS"}
    assert skipped == ({"latency"} if kind == "raw" else {"latency", "replay"})
    assert result["device"]["link"]["retries"] > 0


def test_a_device_that_cannot_restart_skips_that_check_and_is_left_without_an_alarm(work, tmp_path):
    files = firmware_sources([monitor_of(work)], "host")
    files["rw_link.c"] = files["rw_link.c"].replace("rw_board_reset();", "")
    with devices.running(devices.on_host_board(tmp_path / "firmware", files)) as emulator:
        result = workflow.hil(work, port=emulator.port, full=True)
        with connect(emulator.port) as device:
            left = device.status()
    assert (result.verdict, result.check("reset").status, left.pin) == ("PASS", "SKIPPED", False)


def test_a_full_test_without_the_recordings_is_inconclusive(rigwatch, tmp_path):
    work = built_workspace("raw", tmp_path)
    shutil.rmtree(work.parent / "recordings")
    outcome = rigwatch("hil", work, "--board", "host", "--full", "--json")
    assert (outcome.status, statuses(outcome.json)["replay"]) == (4, "INCONCLUSIVE")
    unasked = rigwatch("hil", work, "--board", "host", "--json")
    assert (unasked.status, statuses(unasked.json)["replay"]) == (0, "SKIPPED")


@pytest.mark.slow
def test_a_full_test_of_one_fault_among_others_that_share_its_samples_is_inconclusive(tmp_path):
    study = raw_study(tmp_path, extra='[faults.jam]\nfield = "state"\nhealthy = ["ok", "leak"]\n')
    study.write_text(study.read_text("utf-8").replace("[label]", "[faults.any]"), "utf-8")
    work = tmp_path / "work"
    workflow.select(study, work)
    workflow.choose(work)
    workflow.build(work, board="host")
    with running(work) as emulator:
        part, whole = (
            workflow.hil(one, port=emulator.port, full=True) for one in (work / "faults/any", work)
        )
    assert [part.check(name).status for name in ("identity", "replay")] == ["PASS", "INCONCLUSIVE"]
    assert whole.faults["any"].check("replay").status == "PASS"


def test_a_strict_test_fails_in_junit_where_it_is_inconclusive(rigwatch, tmp_path):
    work = built_workspace("no holdout", tmp_path)
    for strict, failures in (([], "0"), (["--strict"], "1")):
        assert rigwatch("hil", work, "--board", "host", *strict).status == 4
        assert junit(work).get("failures") == failures


def test_a_rate_on_the_good_side_is_named_and_one_sided_accepts_it(rigwatch, work):
    monitor_of(work).model_copy(update={"bands": bands_around(0.6, 0.04)}).save(work / "monitor.json")
    outcome = rigwatch("hil", work, "--board", "host")
    assert outcome.status == 1
    assert "better than predicted" in outcome.out
    assert rigwatch("hil", work, "--board", "host", "--one-sided", "--no-full").status == 0
    assert stored(work)["options"] == {"full": False, "pins": False, "one_sided": True, "strict": False}


def test_without_test_data_generated_cases_still_find_faults(rigwatch, tmp_path):
    work = built_workspace("no holdout", tmp_path)
    outcome = rigwatch("hil", work, "--board", "host", "--json")
    assert (outcome.status, outcome.json["cases"], outcome.json["tpr"]["value"]) == (4, 0, None)
    build_instead(work, tree=root_moved_one_ulp(monitor_of(work).tree))
    assert rigwatch("hil", work, "--board", "host").status == 1


@pytest.mark.slow
def test_the_worst_of_several_faults_is_the_verdict(rigwatch, tmp_path):
    work = built_workspace("several", tmp_path)
    build_instead(work, detector=1, threshold=1.0)
    result = rigwatch("hil", work, "--board", "host", "--json").json
    assert {name: part["verdict"] for name, part in result["faults"].items()} == {
        "leak": "PASS",
        "wear": "FAIL",
    }
    assert (result["verdict"], result["fault"], result["tpr"]["value"]) == ("FAIL", "wear", 0)
    assert result["mismatches"] == result["faults"]["wear"]["mismatches"] > 0
    assert [suite.get("failures") != "0" for suite in junit(work)] == [False, True]
    workflow.build(work, board="host")
    with running(work) as emulator:
        assert rigwatch("hil", work / "faults" / "wear", "--port", emulator.port, "--full").status == 0


def test_a_stale_image_is_refused_and_a_second_monitor_reuses_the_holdout(rigwatch, work):
    first = rigwatch("hil", work, "--board", "host", "--json").json
    workflow.choose(work, sensors=["B"])
    refused = rigwatch("hil", work, "--board", "host")
    assert (refused.status, stored(work)) == (2, first)
    assert "stale" in refused.err
    workflow.build(work, board="host")
    assert "holdout reused" in rigwatch("hil", work, "--board", "host").out
    new_runs = table_study(work.parent / "new", seed=1).with_name("cycles.csv")
    own_data = rigwatch("hil", work, "--board", "host", "--data", new_runs, "--json").json
    history = read_history(Layout(work))
    assert [result.holdout_reused for result in history] == [False, True, False]
    assert (own_data["cases"], history[0].run) == (48 * 8, first["run"])
    assert len({result.data_sha256 for result in history}) == 3
    assert all(" > " in (work / "hil/runs" / one.run / "serial.log").read_text("utf-8") for one in history)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--board", "host", "--port", "loop://"], "exactly one of"),
        (["--board", "micorbit"], '"microbit"'),
        (["--board", "host", "--emulator", "qemu"], "--emulator"),
        (["--board", "host", "--max-latency", "nan"], "not a time"),
        (["--port", "nonsense://x"], "not a serial port"),
        (["--port", "loop://", "--baud", "0"], "not a rate"),
        (["--board", "host", "--baseline", "absent.json"], "absent.json"),
    ],
)
def test_bad_input_stores_no_run(rigwatch, work, words, message):
    outcome = rigwatch("hil", work, *words)
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
    assert not list(work.glob("hil/runs/*"))


def answered_rows(work):
    with (work / "hil/runs" / stored(work)["run"] / "cases.csv").open(encoding="utf-8") as stream:
        return len(list(csv.DictReader(stream)))


def test_unplugging_is_an_error_with_the_count_so_far_and_replaces_an_earlier_pass(rigwatch, work):
    assert rigwatch("hil", work, "--board", "host").status == 0
    with running(work) as emulator, faulty_link(emulator.port) as link, after_cases(30, link.unplug):
        result = workflow.hil(work, port=link.port, data=every_cycle(work))
    assert (result.verdict, stored(work)["verdict"], junit(work).get("failures")) == ("ERROR", "ERROR", "0")
    assert 30 <= result.cases == answered_rows(work) < 384
    assert link.port in result.reasons[0]


def test_a_mismatch_outranks_an_unfinished_run(work):
    build_instead(work, threshold=0.0)
    with (
        running(work) as emulator,
        faulty_link(emulator.port) as link,
        after_cases(60, link.unplug),
    ):
        result = workflow.hil(work, port=link.port, data=every_cycle(work))
    assert (result.verdict, result.check("link").status) == ("FAIL", "ERROR")


def test_a_restart_midway_changes_no_count(work):
    with running(work) as emulator, after_cases(30, emulator.reset):
        result = workflow.hil(work, port=emulator.port, data=every_cycle(work))
    assert (result.verdict, result.cases, result.device.link["reboots"]) == ("PASS", 384, 1)
    assert "1 unasked restart" in result.line()


CRASHES_ONCE = """
#include <stdio.h>
#include "rw_link.h"
#include "rw_board.h"
#include "rw_monitor.h"
uint32_t requests, heard_at;
void rw_sensors_init(void) {}
void rw_sensors_poll(void)
{
    static bool crashed;
    if (!crashed && (WHEN)) {
        crashed = fopen("crashed", "r") != NULL;
        if (!crashed && fopen("crashed", "w")) rw_board_reset();
    }
    requests += heard_at != rw_link_host.heard_at;
    heard_at = rw_link_host.heard_at;
}
"""


@pytest.mark.parametrize("when", ["requests > 40", "rw_tallies[0].cycles > 1"])
def test_an_emulated_firmware_that_restarts_by_itself_does_not_pass(work, when):
    (work / "crash.c").write_text(CRASHES_ONCE.replace("WHEN", when), encoding="utf-8")
    workflow.build(work, board="host", sources=[work / "crash.c"])
    result = workflow.hil(work, board="host", full=True)
    assert (result.verdict, result.cases, result.check("reset").status) == ("ERROR", 96, "PASS")
    assert "restarted by itself" in result.reasons[0]


def test_ctrl_c_keeps_what_was_measured_and_stops_the_emulator(work):
    with after_cases(30, lambda: signal.raise_signal(signal.SIGINT)), pytest.raises(KeyboardInterrupt):
        workflow.hil(work, board="host")
    assert (stored(work)["verdict"], stored(work)["cases"], answered_rows(work)) == ("ERROR", 30, 30)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", int(stored(work)["device"]["port"].rpartition(":")[2])))


@posix_only
@pytest.mark.slow
@pytest.mark.parametrize("signal_name", ["SIGINT", "SIGTERM"])
def test_a_signal_ends_a_whole_rig_with_a_result_and_no_process_left(work, signal_name):
    posix("process groups")
    table = work.parent / "cycles.csv"
    header, *rows = table.read_text(encoding="utf-8").splitlines()
    many = [f"{copy}{row}" for copy in range(40) for row in rows]
    (work / "many.csv").write_text("\n".join([header, *many]), encoding="utf-8")
    (work / "rig.toml").write_text('devices = {a.board = "microbit", b.board = "microbit"}', encoding="utf-8")
    command = [sys.executable, "-m", "rigwatch.cli", "hil", ".", "--rig", "rig.toml", "--data", "many.csv"]
    with subprocess.Popen(command, cwd=work, start_new_session=True, stdout=subprocess.DEVNULL) as process:
        while sum(log.stat().st_size > 20_000 for log in work.glob("hil/runs/*/*/serial.log")) < 2:
            assert process.poll() is None
            time.sleep(0.1)
        (os.killpg if signal_name == "SIGINT" else os.kill)(process.pid, getattr(signal, signal_name))
    assert process.returncode == 3
    for device in stored(work)["devices"].values():
        assert 0 < device["cases"] < len(many)
        assert device["reasons"][0] == "The test was interrupted."
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)


@pytest.mark.slow
@posix_only
def test_only_a_usb_port_counts_as_hardware_and_it_is_found_by_serial_number(rigwatch, work, monkeypatch):
    workflow.build(work, board="microbit")
    rig = work / "rig.toml"
    rig.write_text('[devices.left]\nserial_number = "ab12"', encoding="utf-8")
    with emulate("microbit", work / "firmware/microbit") as emulator:
        assert "possibly emulated" in rigwatch("hil", work, "--port", emulator.port).out
        assert stored(work)["emulated"] is True
        with terminal_for(emulator.port) as name:
            result = rigwatch("hil", work, "--port", name, "--json").json
            assert (result["verdict"], result["emulated"], result["device"]["kind"]) == (
                "PASS",
                True,
                "unknown",
            )
            with monkeypatch.context() as impatient:
                impatient.setattr(bench, "CONNECT_SECONDS", 0)
                assert "no USB port" in rigwatch("hil", work, "--rig", rig).err

            listed = ListPortInfo(name)  # the system's list of ports is all that is made up
            listed.vid, listed.pid, listed.serial_number = 0x0D28, 0x0204, "AB12"
            still_booting = iter([[], []])
            monkeypatch.setattr(list_ports, "comports", lambda: next(still_booting, [listed]))
            result = rigwatch("hil", work, "--rig", rig, "--json").json
    assert (result["verdict"], result["emulated"], result["device"]["port"]) == ("PASS", False, name)
