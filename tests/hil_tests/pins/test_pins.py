"""`hil --pins`: real images in the emulators, with recordings on their inputs."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from rigwatch import workflow
from rigwatch.core.errors import InputError
from rigwatch.data.cycles.stored_results import open_detectors
from rigwatch.deploy.firmware.boards import TEMPLATES, find_board
from rigwatch.deploy.wiring.keys import load_wiring
from rigwatch.deploy.wiring.plan import plan_monitors
from rigwatch.hil_tests.checks import harness, plant
from rigwatch.hil_tests.checks import pins as pin_check
from rigwatch.hil_tests.pins.joining import ROWS_PER_TICK, BoardError, join_cycles
from support.boards import require
from support.rigs import GATE, plant_workspace, rig_workspace, sensor_file, wiring_file

slow = pytest.mark.slow
PG1 = 'PG1 = { input = "P0", milliamps = [4, 20], ohms = 150, reads = [-8, 152] }'
AXIS = 'PG1 = { axis = "y", g = [-10, 10], reads = [152, -8] }'
ADXL345 = 'adxl345 = { cs = "P12", scl = "P13", sdo = "P14", sda = "P15" }'


@pytest.fixture(autouse=True)
def _without_mishaps(monkeypatch):
    """test_mishaps.py has those."""
    monkeypatch.setattr(plant, "MISHAPS", {})
    monkeypatch.setattr(plant, "check_watchdog", lambda *_: "Left out.")


def pins(work, board="microbit", **options):
    return workflow.hil(work, board=board, pins=True, full=False, **options)


def with_reference(planned, tolerance):
    return replace(planned, scale=replace(planned.scale, tolerance=tolerance))


def assert_exact(result):
    assert result.check("pins").status == "PASS", result.check("pins").detail
    assert (result.pins.cycles, result.pins.not_found, result.pins.unlike_converted) == (result.cases, 0, 0)
    assert result.pins.tpr.value > 0.7 > 0.3 > result.pins.fpr.value


@pytest.mark.slow
@pytest.mark.parametrize(
    "board", ["microbit", pytest.param("uno", marks=slow), pytest.param("pico", marks=slow)]
)
def test_generated_sampling_gives_the_hosts_answers_at_the_alarm_pin(tmp_path, board):
    if board != "microbit":
        require(board)
    work = plant_workspace(tmp_path)
    result = pins(work, board, wiring=wiring_file(tmp_path, board=board))
    assert_exact(result)
    assert (result.pins.from_pin, result.pins.at_pin.caught) == (True, round(32 * result.pins.tpr.value))
    assert (result.verdict, "sensor path" in result.line()) == ("PASS", False)


@slow
@pytest.mark.parametrize(
    "changes",
    [
        {"while_high": "while_low"},
        {GATE: 'cycle = { trigger = "Stroke", edge = "rising", before = 10, samples = 60, dead_time = 3 }'},
        {GATE: 'cycle = { trigger = "PG1", above = 5, hysteresis = 2, before = 10, samples = 60 }'},
        {GATE: 'cycle = { trigger = "PG1", moves_by = 5, before = 10, samples = 60 }'},
        {GATE: f"{GATE}\n{ADXL345}", PG1: AXIS},
    ],
    ids=["low", "edge", "level", "movement", "accelerometer"],
)
def test_every_kind_of_cycle_and_input_is_found_in_the_signal(tmp_path, changes):
    assert_exact(pins(plant_workspace(tmp_path), wiring=wiring_file(tmp_path, changes)))


@slow
def test_a_study_of_windows_with_a_vote_and_a_pin_that_is_high_when_healthy(tmp_path):
    work = plant_workspace(
        tmp_path, "{ window = 60 }", '[runtime]\nvotes = 2\nwindow = 3\noutput = "healthy"\n'
    )
    result = pins(work, wiring=wiring_file(tmp_path, {GATE: ""}))
    assert (result.check("pins").status, result.pins.from_pin) == ("PASS", False)
    assert "The pin gave the alarm in 8 of 8 faulty runs, and 0 of 8 healthy" in result.check("pins").detail


@slow
def test_several_detectors_share_the_pin(tmp_path):
    rng = np.random.default_rng(0)
    for run in range(72):
        state = ["ok", "low", "high"][run % 3]
        bar = rng.normal([60, 40, 80][run % 3], 2, (3, 40))
        table = np.column_stack([np.repeat(np.arange(3), 40), bar.ravel()])
        np.savetxt(tmp_path / f"{state}_{run}.csv", table, "%g", ",", header="cycle,PG1", comments="")
    (tmp_path / "study.toml").write_text(
        'data = { files = "{state}_{run}.csv", cycle.column = "cycle", rate = 200, run = "run" }\n'
        'sensors.PG1.price = 1\nrequirement.max_fpr = 0.2\ndevice.wiring = "wiring.toml"\n'
        'faults.low = { field = "state", healthy = ["ok", "high"] }\n'
        'faults.high = { field = "state", healthy = ["ok", "low"] }'
    )
    wiring_file(tmp_path)
    workflow.select(tmp_path / "study.toml", work := tmp_path / "work", jobs=1)
    workflow.choose(work)
    result = workflow.hil(work, full=False)
    assert result.verdict == "PASS", result.reasons
    at_pin = result.pins.at_pin
    assert (result.pins.from_pin, at_pin.caught, at_pin.faulty + at_pin.healthy) == (
        False,
        at_pin.faulty,
        result.pins.cycles,
    )


@slow
def test_a_cycle_with_a_spike_beyond_the_loop_may_be_left_out(tmp_path, monkeypatch):
    played = pin_check.iter_samples

    def spiked(*given):
        for number, cycle in enumerate(played(*given)):
            yield cycle | {"PG1": np.where((number == 5) & (np.arange(60) == 30), -900, cycle["PG1"])}

    monkeypatch.setattr(pin_check, "iter_samples", spiked)
    result = pins(plant_workspace(tmp_path), wiring=wiring_file(tmp_path))
    assert (result.verdict, result.pins.sensor_faults) == ("PASS", 1), result.reasons


@pytest.mark.slow
def test_a_monitor_that_needs_a_better_reference_than_the_boards_fails(tmp_path, monkeypatch):
    work, wiring = rig_workspace(tmp_path), wiring_file(tmp_path)
    workflow.build(work, wiring=wiring)
    planned = plant.plan_monitors
    monkeypatch.setattr(plant, "plan_monitors", lambda *given: with_reference(planned(*given), 0.07))
    result = pins(work)
    assert (result.check("bands").status, result.check("pins").status) == ("PASS", "FAIL")
    assert (result.pins.unlike_converted, result.pins.fpr.position) == (0, "worse")


def test_a_plants_strokes_meet_every_phase_and_a_boards_errors(tmp_path):
    ((_, _, monitor),), file = open_detectors(plant_workspace(tmp_path)), wiring_file(tmp_path)
    planned = plan_monitors(load_wiring(file), file, find_board("microbit").adc, [monitor], ())
    planned = replace(with_reference(planned, 0.02), clock_tolerance=0.01)
    ramp = {"PG1": 1000 + 10.0 * np.arange(200)}
    signal = join_cycles(planned, [ramp] * 64, [BoardError(slow=1, high=-1)] * 64)
    starts = np.add(signal.origins[:-1], [one.starts[0] for one in signal.strokes])
    assert set(starts % ROWS_PER_TICK) == set(range(ROWS_PER_TICK))
    taken = signal.cycle(0)["PG1"]
    assert (len(taken), taken[150] - taken[50]) == (198, pytest.approx(1000 * 1.01 * 0.98))
    assert taken[50] + 4000 == pytest.approx(0.98 * (5000 + 10 * 50.56 * 1.01), abs=1)  # 4 mA is 4,000 counts


@slow
def test_a_scale_that_goes_wrong_later_is_found(tmp_path):
    work, source = plant_workspace(tmp_path), sensor_file(tmp_path)
    drifts = "(rw_detector_cycles(0) > 20 ? 1.03f : 1.0f) * (milliamps"
    source.write_text(source.read_text().replace("SCALE * (milliamps", drifts))
    workflow.build(work, sources=[source])
    assert "From cycle 33 on, PG1" in pins(work, wiring=wiring_file(tmp_path)).check("pins").detail


@slow
def test_a_test_that_was_not_asked_for_plays_a_part_of_long_recordings(tmp_path, monkeypatch):
    work = plant_workspace(tmp_path)
    monkeypatch.setattr(pin_check, "_BRIEF_TICKS", 48 * 60)
    workflow.build(work, wiring=wiring_file(tmp_path))
    result = workflow.hil(work, board="microbit", full=False)
    assert (result.verdict, result.pins.cycles, result.pins.tpr.runs) == ("PASS", 48, 8)
    assert "for time: 16 cycles" in result.check("pins").detail
    assert pins(work).pins.cycles == 64
    monkeypatch.setattr(pin_check, "_BRIEF_TICKS", 0)
    monkeypatch.setattr(pin_check, "_FEWEST_RUNS", 6)
    too_few = workflow.hil(work, full=False)
    assert (too_few.verdict, too_few.line().endswith("sensor path inconclusive")) == ("PASS", True)


@slow
@pytest.mark.parametrize("rate", [12_800, 25_600])
def test_fast_windows_of_vibration_pass_on_the_pico(tmp_path, rate):
    require("pico")
    rng, window = np.random.default_rng(3), rate // 20
    for run in range(48):
        tone = run % 2 * 150 * np.sin(np.arange(2 * window) * rng.uniform(1.5, 1.8))
        counts = np.rint(2000 + tone + rng.normal(0, 60, 2 * window))
        np.savetxt(tmp_path / f"{['ok', 'worn'][run % 2]}_{run}.csv", counts, "%d", header="V", comments="")
    (tmp_path / "study.toml").write_text(
        f'data = {{ files = "{{state}}_{{run}}.csv", cycle.window = {window}, rate = {rate}, run = "run", '
        'frequency_bands = 4 }\nlabel = { field = "state", healthy = ["ok"] }\nsensors.V.price = 1\n'
        'requirement.max_fpr = 0.2\ndevice = { board = "pico", wiring = "pico.toml" }'
    )
    (tmp_path / "pico.toml").write_text('channels.V.input = "GP26"')
    workflow.select(tmp_path / "study.toml", tmp_path / "work", jobs=1)
    workflow.choose(tmp_path / "work")
    assert_exact(workflow.hil(tmp_path / "work", full=False))


@slow
def test_a_sound_sensor_file_passes_on_the_wiring_that_it_is_told(tmp_path):
    work = plant_workspace(tmp_path)
    workflow.build(work, sources=[sensor_file(tmp_path)])
    with pytest.raises(InputError, match="nothing says which input carries which channel"):
        pins(work)
    assert pins(work, wiring=wiring_file(tmp_path)).verdict == "PASS"


@slow
@pytest.mark.parametrize(
    ("slip", "told"),
    [
        ({"sampling": 0}, "has taken no sample"),
        ({"period": 9980}, "PG1 is sampled 100"),  # 100.2, as the emulator's jitter can make 100 read 99.9
        ({"period": 4762}, "PG1 is sampled 210"),
        ({"period": 5263}, "PG1 is sampled 190"),
        ({"input": 3}, "It looks like PG2"),
        ({"scale": 1.03}, "wrong gain, 1.03"),
    ],
    ids=["never samples", "half rate", "5% fast", "5% slow", "PG2 as PG1", "wrong scale"],
)
def test_a_faulty_sensor_file_fails_and_the_fault_is_named(tmp_path, slip, told):
    work = plant_workspace(tmp_path)
    workflow.build(work, sources=[sensor_file(tmp_path, **slip)])
    result = pins(work, wiring=wiring_file(tmp_path))
    assert [check.name for check in result.checks if check.status == "FAIL"] == ["pins"]
    assert told in result.check("pins").detail


@pytest.mark.slow
def test_a_measured_reference_is_the_emulated_converters_too(tmp_path):
    work, measured = plant_workspace(tmp_path), wiring_file(tmp_path, {GATE: f"{GATE}\nreference = 3.2"})
    assert_exact(pins(work, wiring=measured))
    assert pins(work, wiring=wiring_file(tmp_path, name="nominal.toml")).check("pins").status == "FAIL"


@slow
def test_cycles_that_are_often_spoiled_fail_though_the_rates_stay_in_their_bands(tmp_path):
    work = plant_workspace(tmp_path, extra="[runtime]\npin_on_sensor_fault = false\nstorage = false\n")
    source = sensor_file(tmp_path)
    loses = "static unsigned cycles; rw_cycle_start(); if (++cycles % 9 == 0) { rw_samples_lost(); }"
    source.write_text(source.read_text().replace("rw_cycle_start();", loses))
    workflow.build(work, sources=[source])
    result = pins(work, wiring=wiring_file(tmp_path))
    assert result.pins, result.reasons
    assert (result.pins.tpr.position, result.pins.fpr.position) == ("inside", "inside")
    assert (result.verdict, result.pins.sensor_faults) == ("FAIL", result.cases // 9)
    assert "healthy cycles fail the sensor checks" in result.check("pins").detail


@pytest.mark.slow
def test_an_image_that_was_built_for_another_resistor_fails(tmp_path):
    work = plant_workspace(tmp_path)
    workflow.build(work, wiring=wiring_file(tmp_path, {"ohms = 150": "ohms = 147"}, name="built.toml"))
    check = pins(work, wiring=wiring_file(tmp_path)).check("pins")
    assert (check.status, "in what was played" in check.detail) == ("FAIL", True), check.detail


@slow
@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        (
            "return TIMER0_CC(CC_NOW);",
            "return TIMER0_CC(CC_NOW) + TIMER0_CC(CC_NOW) / 20;",
            "PG1 is sampled 210",
        ),
        (
            "void rw_board_alarm(bool on)\n{",
            "void rw_board_alarm(bool on)\n{\n    on = false;",
            "alarm pin is low",
        ),
    ],
    ids=["a clock that is 5% fast", "a pin that is never driven"],
)
def test_a_faulty_board_fails_though_the_firmware_cannot_tell(tmp_path, old, new, told):
    work, board = plant_workspace(tmp_path), tmp_path / "faulty"
    shutil.copytree(TEMPLATES / "boards" / "microbit", board)
    code = (board / "board.c").read_text(encoding="utf-8")
    assert old in code
    (board / "board.c").write_text(code.replace(old, new), encoding="utf-8")
    workflow.build(work, board=board, sources=[sensor_file(tmp_path)])
    check = pins(work, board, wiring=wiring_file(tmp_path)).check("pins")
    assert (check.status, told in check.detail) == ("FAIL", True), check.detail


@pytest.mark.slow
def test_an_image_without_sensors_passes_only_with_the_path_untested(rigwatch, tmp_path):
    work = plant_workspace(tmp_path)
    status, out, _ = rigwatch("hil", work, "--board", "microbit")
    assert (status, "sensor path not tested" in out.splitlines()[-1]) == (0, True)
    status, out, _ = rigwatch("hil", work, "--board", "microbit", "--pins")
    assert (status, "The image reads no sensors" in out) == (1, True)


@slow
def test_the_full_test_fails_firmware_that_claims_sensors_and_takes_no_samples(tmp_path, monkeypatch):
    work = plant_workspace(tmp_path)
    workflow.build(work, wiring=wiring_file(tmp_path))
    assert workflow.hil(work, board="microbit", full=True, pins=False).check("sampling").status == "PASS"
    monkeypatch.setattr(harness, "SAMPLING_SECONDS", 0.5)
    workflow.build(work, sources=[sensor_file(tmp_path, sampling=0)])
    assert workflow.hil(work, board="microbit", pins=False).check("sampling").status == "SKIPPED"  # unasked
    result = workflow.hil(work, board="microbit", full=True, pins=False)
    assert [check.name for check in result.checks if check.status == "FAIL"] == ["sampling"]


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"port": "loop://", "pins": True}, "only into an emulator"),
        ({"board": "host", "pins": True}, "No emulator of host can play"),
        ({"board": "microbit", "wiring": "wiring.toml", "pins": False}, "--no-pins leaves out"),
    ],
    ids=["port", "board", "wiring without pins"],
)
def test_what_cannot_be_played_is_refused(tmp_path, options, told):
    with pytest.raises(InputError, match=told):
        workflow.hil(plant_workspace(tmp_path), **options)
