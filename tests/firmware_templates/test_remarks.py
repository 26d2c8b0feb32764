"""The `unfamiliar` flag and what moved most, from the C runtime and the gateway to those who read them."""

import contextlib
import csv
import io
import json
import subprocess
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest
from pymodbus.client import ModbusTcpClient

from rigwatch.core.features.compute import compute_feature
from rigwatch.core.features.recipe import Segment
from rigwatch.deploy.firmware.sources import firmware_sources
from rigwatch.deploy.gateway.files import load_gateway
from rigwatch.deploy.gateway.modbus_tcp import serving_modbus
from rigwatch.deploy.link.client import connect
from rigwatch.deploy.link.protocol import WORD, Frame, Kind, Remarks
from rigwatch.deploy.link.requests import RefusedError, Request
from rigwatch.deploy.modbus.registers import map_csv
from rigwatch.deploy.runtime.streams import plan_streams
from rigwatch.deploy.runtime.tables import without_flags
from rigwatch.deploy.watching.watcher import look
from rigwatch.hil_tests.emulators.session import serve
from support.devices import (
    PATIENCE,
    PATIENT,
    WARNINGS,
    compile_program,
    connected,
    gateway_folder,
    host_program,
    recipe,
    running,
    sampling_monitor,
    with_runtime,
)
from support.flags import as_distance, with_flag
from support.monitors import make_monitor
from support.programs import FAKE_BOARD, IDLE_SENSORS

TREE = with_flag(with_runtime(make_monitor(), limits={"f0": {"high": 50}}), [f"g{n}" for n in range(20)])
DISTANCE = with_flag(with_runtime(as_distance(make_monitor()), votes=2, window=2))
MONITORS = [TREE, DISTANCE, make_monitor()]
USUAL = np.zeros(24, np.float32)
ODD = np.append(USUAL[:-1], 40)


@pytest.fixture(scope="module", params=["c", pytest.param("onnx", marks=pytest.mark.slow)])
def port(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("remarks")
    if request.param == "c":
        served = running(host_program(folder, MONITORS, IDLE_SENSORS))
    else:
        program = [
            sys.executable,
            "-m",
            "rigwatch.deploy.onnx_monitor",
            str(gateway_folder(folder, MONITORS)),
        ]
        served = serve("onnx", [*program, "--stdio"], folder)
    with served as emulator:
        yield emulator.port


@contextlib.contextmanager
def cleared(port):
    with connect(port, **PATIENT) as device:
        assert device.clear().remarks == Remarks()
        yield device


def test_the_flag_has_three_states_and_changes_nothing_else(port):
    with cleared(port) as device:
        assert [one and one.features for one in device.info.flags] == [24, 4, None]
        statuses = [device.feed(row) for row in (USUAL, ODD, ODD[:4], ODD, np.append(60, ODD[1:]))]
        assert [one.remarks[:2] for one in statuses] == [
            (False, 0),
            (True, 1),
            (None, 1),
            (True, 2),
            (None, 2),
        ]
        assert len({(one.score, one.alarm, one.sensor_faults) for one in statuses[:4]}) == 1
        assert (statuses[4].sensor_faults, statuses[4].restarts) == (("out_of_range",), None)
        assert device.feed(USUAL[:4], 2).remarks == Remarks()


def test_the_flag_is_the_hosts(port):
    rows = np.random.default_rng(1).normal(0, 2, (30, 24)).astype(np.float32)
    rows[0, 9] = np.nan
    with cleared(port) as device:
        for number, monitor in enumerate(MONITORS[:2]):
            own = rows[:, : len(monitor.unfamiliar.features)]
            found = [device.feed(row, number).remarks.unfamiliar for row in own]
            assert found == monitor.unfamiliar.alarms(own).tolist()
            assert 5 < sum(found) < 25


def test_a_row_of_another_length_is_malformed(port):
    with cleared(port) as device, pytest.raises(RefusedError, match="malformed"):
        device.link.ask(Request(Kind.FEED, 0, USUAL[:-1].tobytes()))


def test_what_moved_is_of_the_cycle_that_raised_the_alarm(port):
    first, raising, later = np.float32([[9, 0, 0, 0], [1, 0, -12, 5], [0, 20, 0, 0]])
    with cleared(port) as device:
        assert device.feed(first, 1).remarks.moved == ()
        moved = device.feed(raising, 1).remarks.moved
        assert device.feed(later, 1).remarks.moved == moved
        seen = look(device, 1, MONITORS)
        assert [str(one) for one in seen.moved] == [str(one) for one in DISTANCE.moved([raising])[0]]
        assert (seen.moved[0].feature, seen.unfamiliar, seen.unfamiliar_cycles) == ("f2", True, 3)
        assert json.loads(look(device, 2, MONITORS).model_dump_json())["unfamiliar_cycles"] is None
        device.acknowledge(1)
        assert look(device, 1, MONITORS).moved == ()


def test_a_flag_with_the_monitors_own_distance_is_not_stored_again():
    assert [name for name in firmware_sources(MONITORS, "x") if name.endswith("unfamiliar.c")] == [
        "rw_model_0_unfamiliar.c"
    ]


def test_a_master_finds_both_where_the_csv_says(tmp_path):
    gateway = load_gateway(gateway_folder(tmp_path, MONITORS))
    tags = {row["name"]: row for row in csv.DictReader(io.StringIO(map_csv(MONITORS)))}
    gateway.answer(Frame(Kind.OPEN, 0, 1, 0))
    for step in range(2):
        gateway.answer(Frame(Kind.FEED, 1, 1, 0, WORD.pack(step) + np.float32([1, 0, -12, 5]).tobytes()))
    with (
        serving_modbus(gateway, threading.Lock(), "127.0.0.1", 0) as number,
        ModbusTcpClient("127.0.0.1", port=number, timeout=PATIENCE) as master,
    ):

        def read(name):
            tag = tags[name]
            return master.read_input_registers(int(tag["address"]), count=int(tag["size"])).registers

        assert [read(f"detector{n}_familiarity") for n in (0, 1)] == [[0], [2]]
        assert (read("detector1_unfamiliar_cycles"), read("detector0_moved_1")) == ([0, 2], [65535])
        assert f"; {read('detector1_moved_1')[0]} f2;" in tags["detector1_moved_1"]["meaning"]
        size = np.array(read("detector1_deviations_1"), ">u2").view(">f4")[0]
        assert size == pytest.approx(-12, abs=1)


USERS_PROGRAM = r"""
#include <stdio.h>
static rw_familiarity at_the_pin;
void rw_board_alarm(bool on) { (void)on; at_the_pin = rw_detector_familiarity(0); }
int main(void)
{
    static const char *const names[] = RW_FEATURE_NAMES_1;
    float row[24] = {0}, own[4] = {0};
    row[23] = own[2] = 40.0f;
    rw_setup();
    rw_feed_all(0, row);
    printf("%d %d ", at_the_pin, rw_detector_familiarity(0));
    rw_feed(0, own);
    printf("%d %d ", rw_detector_familiarity(0), (int)rw_detector_unfamiliar_cycles(0));
    rw_feed(1, own);
    rw_feed(1, own);
    printf("%s %d ", names[rw_detector_moved(1, 0).feature], rw_detector_moved(1, 0).deviations > 30.0f);
    printf("%d %d ", rw_detector_moved(0, 0).feature, rw_detector_moved(1, RW_MOST_MOVED).feature);
    printf("%d ", rw_last_error);
    printf("%d ", (int)rw_detector_familiarity(3) + (int)rw_detector_unfamiliar_cycles(3));
    printf("%d", rw_last_error == RW_BAD_DETECTOR && rw_detector_moved(3, 0).feature == RW_NO_FEATURE);
    return 0;
}
"""


@pytest.mark.parametrize(("monitors", "flag"), [(MONITORS, "0 2 0 1"), (without_flags(MONITORS), "0 0 0 0")])
def test_one_program_serves_with_the_flag_and_without_and_the_pin_comes_first(tmp_path, monitors, flag):
    board = "".join(line for line in FAKE_BOARD.splitlines(True) if "rw_board_alarm" not in line)
    files = firmware_sources(monitors, "x", sensors=True) | {"rw_main.c": board + USERS_PROGRAM}
    said = subprocess.check_output([compile_program(tmp_path, files, WARNINGS)], text=True)
    assert said == f"{flag} f2 1 65535 65535 0 0 1"


def sampled(random):
    return np.rint(random.normal(500, 40, 64) + np.arange(64))


@pytest.mark.slow
def test_further_features_leave_the_monitors_streams_and_answers_as_they_were(tmp_path):
    plain, random = sampling_monitor([recipe("std"), recipe("max")]), np.random.default_rng(0)
    further = [recipe(name) for name in ("mean", "kurtosis", "slope")]
    further.append(
        recipe("mean", segment=Segment(number=1, parts=2, length=64)).model_copy(
            update={"feature": "a_first"}
        )
    )
    further.append(recipe("frequency_band", frequency_band=(0.1, 0.2)))
    rows = [
        [compute_feature(one, how) for how in (*plain.recipe, *further)]
        for one in map(sampled, [random] * 99)
    ]
    flagged = with_flag(plain, further, rows)
    layouts = [plan_streams([one]) for one in (plain, flagged)]
    for one in plain.recipe:
        assert len({layout.streams[layout.stream_of[one]] for layout in layouts}) == 1
    assert layouts[1].stream_of[further[0]] == layouts[1].stream_of[plain.recipe[0]]
    cycles, answers = [sampled(random), sampled(random) + 0.5, np.sort(sampled(random)), []], []
    for name, monitor in (("plain", plain), ("flagged", flagged)):
        with connected(host_program(tmp_path / name, [monitor], IDLE_SENSORS)) as device:
            answers.append([(device.cycle([one]), device.features().tobytes()) for one in cycles])
    for (before, features), (after, same) in zip(*answers, strict=True):
        assert (replace(after, remarks=None, micros=before.micros), same) == (before, features)
    assert [status.remarks.unfamiliar for status, _ in answers[1]] == [False, False, True, None]
