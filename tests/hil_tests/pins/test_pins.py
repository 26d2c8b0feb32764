"""`hil --pins`: real images in the emulators, with recordings on their inputs."""

import shutil

import pytest

from rigwatch import workflow
from rigwatch.core.errors import InputError
from rigwatch.deploy.firmware.boards import TEMPLATES
from rigwatch.hil_tests.checks import harness
from support.boards import require
from support.rigs import GATE, rig_workspace, sensor_file, wiring_file

slow = pytest.mark.slow
PG1 = 'PG1 = { input = "P0", milliamps = [4, 20], ohms = 150, reads = [-8, 152] }'
AXIS = 'PG1 = { axis = "y", g = [-10, 10], reads = [152, -8] }'
ADXL345 = 'adxl345 = { cs = "P12", scl = "P13", sdo = "P14", sda = "P15" }'


def pins(work, board="microbit", **options):
    return workflow.hil(work, board=board, pins=True, **options)


def assert_exact(result):
    assert result.check("pins").status == "PASS", result.check("pins").detail
    assert (result.pins.cycles, result.pins.not_found, result.pins.unlike_converted) == (result.cases, 0, 0)
    assert result.pins.tpr.value > 0.7 > 0.3 > result.pins.fpr.value


@pytest.mark.parametrize(
    "board", ["microbit", pytest.param("uno", marks=slow), pytest.param("pico", marks=slow)]
)
def test_generated_sampling_gives_the_hosts_answers_at_the_alarm_pin(tmp_path, board):
    if board != "microbit":
        require(board)
    work = rig_workspace(tmp_path)
    stores = {} if board == "uno" else {GATE: f"{GATE}\nstorage = true"}  # an EEPROM needs long rests
    result = pins(work, board, wiring=wiring_file(tmp_path, stores, board))
    assert_exact(result)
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
    assert_exact(pins(rig_workspace(tmp_path), wiring=wiring_file(tmp_path, changes)))


@slow
def test_a_study_of_windows_with_a_vote_and_a_pin_that_is_high_when_healthy(tmp_path):
    work = rig_workspace(
        tmp_path, "{ window = 60 }", '[runtime]\nvotes = 2\nwindow = 3\noutput = "healthy"\n'
    )
    assert pins(work, wiring=wiring_file(tmp_path, {GATE: ""})).check("pins").status == "PASS"


@slow
def test_a_sound_sensor_file_passes_on_the_wiring_that_it_is_told(tmp_path):
    work = rig_workspace(tmp_path)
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
    work = rig_workspace(tmp_path)
    workflow.build(work, sources=[sensor_file(tmp_path, **slip)])
    result = pins(work, wiring=wiring_file(tmp_path))
    assert [check.name for check in result.checks if check.status == "FAIL"] == ["pins"]
    assert told in result.check("pins").detail


def test_a_measured_reference_is_the_emulated_converters_too(tmp_path):
    work, measured = rig_workspace(tmp_path), wiring_file(tmp_path, {GATE: f"{GATE}\nreference = 3.2"})
    assert_exact(pins(work, wiring=measured))
    assert pins(work, wiring=wiring_file(tmp_path, name="nominal.toml")).check("pins").status == "FAIL"


@slow
def test_cycles_that_are_often_spoiled_fail_though_the_rates_stay_in_their_bands(tmp_path):
    work = rig_workspace(tmp_path, extra="[runtime]\npin_on_sensor_fault = false\n")
    source = sensor_file(tmp_path)
    loses = "static unsigned cycles; rw_cycle_start(); if (++cycles % 9 == 0) { rw_samples_lost(); }"
    source.write_text(source.read_text().replace("rw_cycle_start();", loses))
    workflow.build(work, sources=[source])
    result = pins(work, wiring=wiring_file(tmp_path))
    assert (result.pins.tpr.position, result.pins.fpr.position) == ("inside", "inside")
    assert (result.verdict, result.pins.sensor_faults) == ("FAIL", result.cases // 9)
    assert "healthy cycles fail the sensor checks" in result.check("pins").detail


def test_an_image_that_was_built_for_another_resistor_fails(tmp_path):
    work = rig_workspace(tmp_path)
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
    work, board = rig_workspace(tmp_path), tmp_path / "faulty"
    shutil.copytree(TEMPLATES / "boards" / "microbit", board)
    code = (board / "board.c").read_text(encoding="utf-8")
    assert old in code
    (board / "board.c").write_text(code.replace(old, new), encoding="utf-8")
    workflow.build(work, board=board, sources=[sensor_file(tmp_path)])
    check = pins(work, board, wiring=wiring_file(tmp_path)).check("pins")
    assert (check.status, told in check.detail) == ("FAIL", True), check.detail


def test_an_image_without_sensors_passes_only_with_the_path_untested(rigwatch, tmp_path):
    work = rig_workspace(tmp_path)
    status, out, _ = rigwatch("hil", work, "--board", "microbit")
    assert (status, "sensor path not tested" in out.splitlines()[-1]) == (0, True)
    status, out, _ = rigwatch("hil", work, "--board", "microbit", "--pins")
    assert (status, "The image reads no sensors" in out) == (1, True)


@slow
def test_the_full_test_fails_firmware_that_claims_sensors_and_takes_no_samples(tmp_path, monkeypatch):
    work = rig_workspace(tmp_path)
    workflow.build(work, wiring=wiring_file(tmp_path))
    assert workflow.hil(work, board="microbit", full=True).check("sampling").status == "PASS"
    monkeypatch.setattr(harness, "SAMPLING_SECONDS", 0.5)
    workflow.build(work, sources=[sensor_file(tmp_path, sampling=0)])
    result = workflow.hil(work, board="microbit", full=True)
    assert [check.name for check in result.checks if check.status == "FAIL"] == ["sampling"]


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"port": "loop://", "pins": True}, "only into an emulator"),
        ({"board": "host", "pins": True}, "no emulator of host can play"),
        ({"board": "microbit", "wiring": "wiring.toml"}, "goes only with --pins"),
    ],
    ids=["port", "board", "wiring alone"],
)
def test_what_cannot_be_played_is_refused(tmp_path, options, told):
    with pytest.raises(InputError, match=told):
        workflow.hil(rig_workspace(tmp_path), **options)
