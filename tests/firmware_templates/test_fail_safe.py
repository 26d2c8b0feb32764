"""The pin of a monitor that has no power or no cycles, and the state that outlasts a power cut."""

import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from rigwatch.core.errors import DeviceError
from rigwatch.core.models.distance import Cloud
from rigwatch.deploy.firmware.boards import find_board
from rigwatch.deploy.firmware.parts import storage_files
from rigwatch.deploy.firmware.sources import firmware_sources
from rigwatch.deploy.gateway.device import Gateway, OnnxDetector
from rigwatch.deploy.link.client import connect
from rigwatch.deploy.link.normal import Normal
from rigwatch.deploy.link.protocol import Frame, Kind, Result
from support.devices import (
    PATIENT,
    WARNINGS,
    as_distance,
    compile_program,
    connected,
    gateway_folder,
    host_program,
    on_host_board,
    recipe,
    rows_that,
    running,
    sampling_monitor,
    with_runtime,
)
from support.programs import FAKE_BOARD

MONITOR = sampling_monitor([recipe("mean")])
QUIET, ALARMING = (float(rows_that(MONITOR, alarm)[0, 0]) for alarm in (False, True))
LEVELS = f"#define QUIET ((float){QUIET})\n#define ALARMING ((float){ALARMING})\n"
_CLOUD = Cloud.of(np.float32([[-0.1], [0.1]]) * abs(ALARMING - QUIET) + np.float32(QUIET))
DISTANCE = as_distance(MONITOR, _CLOUD.distance(np.arange(1)))

SCRIPTED = """
#include <stdio.h>
#include "rw_board.h"
#include "rw_sensors.h"
extern uint32_t fake_micros;
extern bool fake_pin;
static void cycle(float level, char letter)
{
    rw_cycle_start();
    rw_sample(0, level);
    if (letter == 'B') rw_sensor_broken(0);
    if (letter == 'L') rw_samples_lost();
    rw_sample(0, level);
    rw_cycle_end();
}
/* A dot is a quarter of a second, M a minute and H an hour. After each letter it prints the pin, and at the
 * end the sensor faults and the alarms. */
int main(int count, char **words)
{
    fake_micros = UINT32_MAX - 300000;
    rw_setup();
    rw_poll();
    for (const char *letter = words[count - 1]; *letter; letter++) {
        if (*letter == '.') fake_micros += 250000;
        if (*letter == 'M') fake_micros += 60000000;
        if (*letter == 'H') fake_micros += 3600000000u;
        if (*letter == 'q' || *letter == 'B' || *letter == 'L') cycle(QUIET, *letter);
        if (*letter == 'a') cycle(ALARMING, *letter);
        if (*letter == 'b') rw_sensor_broken(0);
        if (*letter == 'k') rw_acknowledge(0);
        rw_poll();
        putchar(fake_pin ? '^' : '_');
    }
    printf(" %d %d\\n", rw_detector_sensor_faults(0), (int)rw_detector_alarms(0));
}
"""


@pytest.mark.parametrize(
    ("settings", "stories"),
    [
        ({}, {".q.a.k.b..": "^^^__^^^^^ 0 1", "qb.....q.....": "^^^^^^______^ 0 0", "qBBB": "^^^_ 4 0"}),
        ({"output": "alarm"}, {".q.....a.qk": "_______^^^_ 0 1", "aaqkaq": "^^^_^^ 0 2", "qLk": "_^_ 0 0"}),
        ({"output": "heartbeat"}, {".......a....": "^__^^_______ 0 1"}),
        ({"timeout": 1}, {".....": "^^^^_ 8 0", "...q.....q": "^^^^^^^^_^ 0 0"}),
        ({"timeout": 1}, {"q....q.....": "^^^^^^^^^^_ 8 0", ".....k.....": "^^^^_^^^^^_ 8 0"}),
        ({"timeout": 1}, {"q...k..": "^^^^^^_ 8 0"}),
    ],
)
def test_the_pin_tells_of_alarms_broken_sensors_and_missing_cycles(tmp_path, settings, stories):
    files = firmware_sources([with_runtime(MONITOR, **settings)], "host", sensors=True, integers=False)
    program = compile_program(
        tmp_path, files | {"rw_main.c": LEVELS + SCRIPTED, "board.c": FAKE_BOARD}, WARNINGS
    )
    assert {
        story: subprocess.check_output([program, story], text=True).strip() for story in stories
    } == stories


def test_the_gateway_times_out_too(tmp_path, monkeypatch):
    monitor = with_runtime(MONITOR, timeout=100)
    (model,) = gateway_folder(tmp_path, [monitor]).glob("*.onnx")
    gateway, later = Gateway([OnnxDetector(monitor, model)]), time.monotonic() + 101
    assert gateway.statuses()[0].sensor_faults == ("no_sensors",)
    gateway.answer(Frame(Kind.OPEN, 0, 1, 0))
    gateway.answer(Frame(Kind.CLEAR, 0, 1, 1, bytes(2)))
    assert gateway.statuses()[0].state == "warming"
    monkeypatch.setattr(time, "monotonic", lambda: later)
    (status,) = gateway.statuses()
    assert (status.state, status.sensor_faults, status.pin) == ("sensor_fault", ("no_cycles",), True)
    gateway.acknowledge(0)
    assert not gateway.statuses()[0].pin


def test_samples_that_never_end_a_cycle_do_not_put_off_the_gateways_timeout(tmp_path, monkeypatch):
    monitor = with_runtime(MONITOR, timeout=100)
    (model,) = gateway_folder(tmp_path, [monitor]).glob("*.onnx")
    gateway, later = Gateway([OnnxDetector(monitor, model)]), time.monotonic() + 101
    gateway.answer(Frame(Kind.OPEN, 0, 1, 0))
    gateway.answer(Frame(Kind.CYCLE_START, 0, 1, 1, bytes(2)))
    monkeypatch.setattr(time, "monotonic", lambda: later)
    assert gateway.answer(Frame(Kind.SAMPLES, 0, 1, 2, b"\1" + bytes(7))).result == Result.DONE
    assert gateway.statuses()[0].timed_out


def with_storage(monitor, **options):
    files = firmware_sources([monitor], "host", sensors=True, storage=True, **options)
    return files | {name: text.decode() for name, text in storage_files(find_board("host")).items()}


def test_samples_that_the_hourly_write_costs_do_not_stop_the_machine(tmp_path):
    files = with_storage(MONITOR) | {"rw_main.c": LEVELS + SCRIPTED, "board.c": FAKE_BOARD}
    program = compile_program(tmp_path, files, WARNINGS)
    stories = {"qL": "^_ 1 0", "qHLLLq": "^^^^^^ 0 0", "qHLMLL": "^^^^^_ 1 0", "qHML": "^^^_ 1 0"}
    for story, told in stories.items():
        (folder := tmp_path / story).mkdir()
        assert subprocess.check_output([program, story], text=True, cwd=folder).strip() == told


COUNTING = """
#include <stdio.h>
#include "rw_board.h"
#include "rw_store.h"
int erases;
int main(void)
{
    rw_setup();
    printf("%d %d", rw_store_restarts(), erases);
}
"""


def test_restarts_are_counted_and_blank_storage_is_not_erased(tmp_path):
    files = with_storage(MONITOR) | {"rw_main.c": COUNTING, "board.c": FAKE_BOARD}
    erase = "void rw_board_storage_erase(uint8_t page)\n{"
    files["rw_board_storage.c"] = files["rw_board_storage.c"].replace(
        erase, f"extern int erases;{erase}erases++;"
    )
    program, storage = compile_program(tmp_path, files), find_board("host").storage
    for content, erases in ((b"\xff", 0), (b"\x55", 1)):
        (tmp_path / "storage.bin").write_bytes(content * storage.pages * storage.page_size)
        told = [subprocess.check_output([program], text=True, cwd=tmp_path) for _ in range(3)]
        assert told == [f"0 {erases}", "1 0", "2 0"]


def test_a_board_without_its_exact_clock_never_shows_health(tmp_path):
    board = FAKE_BOARD.replace("init(void) {}", "init(void) { rw_restart_cause = RW_CAUSE_NO_CLOCK; }", 1)
    files = firmware_sources([MONITOR], "host", sensors=True) | {
        "rw_main.c": LEVELS + SCRIPTED,
        "board.c": board,
    }
    assert subprocess.check_output([compile_program(tmp_path, files), "q.qk."], text=True) == "_____ 1 0\n"


def failing_flash(folder, edit=lambda text: text, learns=False, named_pages=0):
    """Pages of three records, and room for any normal, so that a life goes round them twice."""
    files = with_storage(DISTANCE, normal_width=1) if learns else with_storage(MONITOR)
    del files["rw_board_storage.c"]
    files |= {
        "rw_store.c": edit(files["rw_store.c"]),
        "rw_storage_config.h": f"#define RW_STORAGE_PAGE_SIZE {128 if learns or named_pages else 80}\n"
        f"#define RW_STORAGE_PAGES {named_pages or 2}\n" + "#define NAMES\n" * bool(named_pages),
        "rw_main.c": LEVELS + Path(__file__).with_name("power_cuts.c").read_text(encoding="utf-8"),
        "board.c": FAKE_BOARD,
    }
    return compile_program(folder, files, ["-fno-sanitize=address"])  # which forks slowly


@pytest.fixture(scope="module")
def flash(tmp_path_factory):
    return failing_flash(tmp_path_factory.mktemp("flash"))


def test_a_power_cut_at_any_write_leaves_the_old_state_or_the_new(flash):
    assert int(subprocess.check_output([flash, "cuts"])) > 400


@pytest.mark.slow
@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("record[CRC_AT].bits == record_crc()", "true"),
        ("return holds(slot, false)", "return true"),
        ("        if (slot % PER_PAGE == 0) {\n            if", "if (true) { if"),
    ],
)
def test_the_power_cuts_catch_a_careless_store(tmp_path, right, wrong):
    assert subprocess.run(
        [failing_flash(tmp_path, lambda text: text.replace(right, wrong)), "cuts"]
    ).returncode


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pages", "right", "wrong"),
    [
        (2, "", ""),
        (4, "", ""),
        (2, "new_plate || plate_page != NO_PAGE", "new_plate"),
        (4, "crc == plate_word", "~plate_word"),
    ],
    ids=["two pages", "four pages", "not carried to the next page", "unchecked"],
)
def test_a_power_cut_leaves_the_old_nameplate_or_the_new(tmp_path, pages, right, wrong):
    program = failing_flash(tmp_path, lambda text: text.replace(right, wrong), named_pages=pages)
    assert bool(subprocess.run([program, "cuts"]).returncode) == bool(right)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("", ""),
        ("lacks_normal = rw_normal_has_machine();", ""),
        ("return crc == rw_board_storage_read(offset_of(slot, NORMAL_CRC_AT));", "return true;"),
    ],
    ids=["as it is", "not carried to the next page", "unchecked"],
)
def test_a_power_cut_leaves_the_old_normal_or_the_new(tmp_path, right, wrong):
    program = failing_flash(tmp_path, lambda text: text.replace(right, wrong), learns=True)
    assert bool(subprocess.run([program, "cuts"]).returncode) == bool(right)


@pytest.mark.slow
def test_firmware_that_learns_and_firmware_that_does_not_read_each_others_records(tmp_path):
    def flashed(monitor, **options):
        return connected(on_host_board(tmp_path, with_storage(monitor, **options), SENSORS))

    with flashed(MONITOR) as device:
        device.set_trim(0, 100)
    with flashed(DISTANCE, normal_width=1) as device:
        learned = Normal("0000002a", "assured", (DISTANCE,)).pack(len(device.normal()))
        device.set_normal(learned)
    with flashed(DISTANCE, normal_width=1) as device:
        assert (device.trims(), device.normal()) == ([100], learned)
    with flashed(MONITOR) as device:
        assert device.trims() == [100]
        device.set_trim(0, 50)
    for _ in range(2):
        with flashed(DISTANCE, normal_width=1) as device:
            assert (device.trims(), any(device.normal())) == ([50], False)


def test_a_chattering_latch_costs_six_records_an_hour_and_is_stored_as_latched(flash):
    words, first_page, last_page = map(int, subprocess.check_output([flash, "wear"]).split())
    assert 240 <= words / 6 <= 6 * 240 + 9
    assert abs(first_page - last_page) <= 1


SENSORS = """
#include <stdlib.h>
#include "rw_sensors.h"
void rw_sensors_poll(void) {}
void rw_sensors_init(void)
{
    if (getenv("LEVEL")) {
        rw_cycle_start();
        rw_sample(0, strtof(getenv("LEVEL"), NULL));
        rw_sample(0, strtof(getenv("LEVEL"), NULL));
        rw_cycle_end();
    }
}
"""


@pytest.mark.slow
def test_the_latch_and_the_trim_outlast_a_restart_and_a_hosts_test(tmp_path, monkeypatch):
    program = on_host_board(tmp_path, with_storage(MONITOR), SENSORS)
    with connected(program) as device:
        assert (device.trims(), device.status().sampling) == ([0], False)
        device.set_trim(0, 100)
        device.cycle([[7, 7]])
        assert device.features().tolist() == [7]
    monkeypatch.setenv("LEVEL", str(100 + ALARMING))
    with connected(program) as device:
        assert (device.status().latched, device.status().sampling) == (True, True)
        assert device.features().tolist() == pytest.approx([ALARMING], abs=1e-4)
    monkeypatch.delenv("LEVEL")
    with running(program) as emulator:
        with connect(emulator.port, **PATIENT) as device:
            assert (device.status().state, device.status().cycles, device.trims()) == ("fault", 1, [100])
            assert not device.clear().latched
        with connect(emulator.port, **PATIENT) as device:
            deadline = time.monotonic() + 60
            while not device.status().latched:
                assert time.monotonic() < deadline
    another = sampling_monitor([recipe("max")])
    with connected(on_host_board(tmp_path, with_storage(another), SENSORS)) as device:
        assert (device.status().state, device.trims()) == ("warming", [100])
    recalibrated = sampling_monitor([recipe("max", calibration={"offset": -100})])
    with connected(on_host_board(tmp_path, with_storage(recalibrated), SENSORS)) as device:
        assert device.trims() == [0]


@pytest.mark.slow
def test_a_trim_that_cannot_be_stored_is_an_error(tmp_path):
    files = with_storage(MONITOR)
    files["rw_board_storage.c"] = files["rw_board_storage.c"].replace("word &= rw_board", "word = rw_board")
    with connected(on_host_board(tmp_path, files, SENSORS)) as device:
        with pytest.raises(DeviceError, match="could not store the trim"):
            device.set_trim(0, 1)
        assert device.status().storage_failed
    with (
        connected(host_program(tmp_path / "plain", [MONITOR])) as device,
        pytest.raises(DeviceError, match="no storage"),
    ):
        device.trims()
