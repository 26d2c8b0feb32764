"""A plant's mishaps, on sound firmware and on firmware with one fault each."""

import shutil

import numpy as np
import pytest

from rigwatch import workflow
from rigwatch.deploy.firmware.boards import TEMPLATES
from rigwatch.hil_tests.checks import plant
from rigwatch.hil_tests.checks.mishaps import MISHAPS
from support.boards import require
from support.rigs import GATE, plant_workspace, sensor_file, wiring_file

slow = pytest.mark.slow


def with_status(result, status):
    return {check.name for check in result.checks if check.status == status}


def only(monkeypatch, *names):
    monkeypatch.setattr(plant, "MISHAPS", {name: MISHAPS[name] for name in names})


def changed(file, old, new):
    text = file.read_text(encoding="utf-8")
    assert old in text
    file.write_text(text.replace(old, new), encoding="utf-8")


@pytest.mark.slow
def test_with_no_option_the_studys_device_is_built_and_given_every_check(tmp_path):
    work = plant_workspace(tmp_path)
    wiring_file(work.parent)
    with (work.parent / "study.toml").open("a", encoding="utf-8") as study:
        study.write('[device]\nboard = "microbit"\nwiring = "wiring.toml"\n')
    result = workflow.hil(work)
    assert result.verdict == "PASS", result.reasons
    assert with_status(result, "PASS") >= {*MISHAPS, "watchdog", "pins", "replay", "debouncing"}


@slow
@pytest.mark.parametrize(
    ("board", "names", "skipped"),
    [("uno", MISHAPS, {"wrap"}), ("pico", MISHAPS, set()), ("nucleo_f411re", ["wrap", "power_cut"], set())],
    ids=["simavr", "rp2040js", "renode"],
)
def test_the_other_emulators_play_them_too(tmp_path, monkeypatch, board, names, skipped):
    require(board)
    only(monkeypatch, *names)
    result = workflow.hil(
        plant_workspace(tmp_path), board=board, full=False, wiring=wiring_file(tmp_path, board=board)
    )
    assert result.verdict == "PASS", result.reasons
    assert with_status(result, "SKIPPED") == {"latency", *skipped}


@slow
@pytest.mark.parametrize(
    ("cycle", "runtime", "skipped"),
    [
        (
            'cycle = { trigger = "PG1", above = 5, before = 10, samples = 60 }',
            "timeout = 6",
            {"cut_gate", "stuck_gate", "bounce"},
        ),
        (GATE, 'output = "heartbeat"\nstorage = false', {"power_cut"}),
    ],
    ids=["trigger and timeout", "heartbeat"],
)
def test_other_cycles_and_settings_pass_what_applies_to_them(tmp_path, cycle, runtime, skipped):
    work = plant_workspace(tmp_path, extra=f"[runtime]\n{runtime}\n")
    result = workflow.hil(work, board="microbit", full=False, wiring=wiring_file(tmp_path, {GATE: cycle}))
    assert result.verdict == "PASS", result.reasons
    assert with_status(result, "SKIPPED") == {"latency", *skipped}


@slow
@pytest.mark.parametrize(
    ("old", "new", "failing"),
    [
        ("", "", []),
        ("(int32_t)(now - due) >= 0", "now >= due", ["wrap"]),
        ("rw_sensor_broken(RW_CHANNEL_PG1);", "", ["cut_loop"]),
        ("milliamps < 3.6f", "(edge_at |= milliamps < 3.6f && now < 100000) == 1", ["late_loop"]),
        ("now - edge_at > 22000", "(edge_at || true)", ["bounce"]),
        (
            "if (SAMPLING && (int32_t)",
            "if (moving && rw_detector_cycles(0) < 9 && now - edge_at < 320000 && (int32_t)",
            ["cut_gate", "stuck_gate"],
        ),
        ("milliamps < 3.6f", "milliamps < 3.6f || now - edge_at > 15000000", ["pause"]),
    ],
    ids=[
        "sound",
        "wrap",
        "no broken loop",
        "broken for good",
        "no debouncing",
        "blind at rest",
        "gives up at rest",
    ],
)
def test_each_slip_in_a_sensor_file_fails_its_check(tmp_path, monkeypatch, old, new, failing):
    work, source = plant_workspace(tmp_path), sensor_file(tmp_path)
    only(monkeypatch, *(failing or MISHAPS))
    changed(source, old, new)
    workflow.build(work, sources=[source])
    result = workflow.hil(work, board="microbit", full=False, wiring=wiring_file(tmp_path))
    assert with_status(result, "FAIL") - ({"pins"} if failing else set()) == set(failing), result.reasons


@slow
@pytest.mark.parametrize(
    ("file", "old", "new", "check", "told"),
    [
        (
            "parts/rw_board_storage.c",
            "words[offset / 4] = word;",
            "(void)offset, (void)word;",
            "power_cut",
            "shows no alarm",
        ),
        ("board.c", "WDT_TASKS_START = 1;", "", "watchdog", "after the core hung"),
        (
            "board.c",
            "rw_receive((uint8_t)UART0_RXD);",
            "rw_receive((uint8_t)UART0_RXD), rw_board_watchdog();",
            "watchdog",
            "after sampling stopped",
        ),
    ],
    ids=["stores nothing", "no watchdog", "fed by the UART"],
)
def test_each_slip_in_a_board_fails_its_check(tmp_path, monkeypatch, file, old, new, check, told):
    only(monkeypatch, "power_cut")
    board = shutil.copytree(TEMPLATES / "boards" / "microbit", tmp_path / "faulty")
    changed(board / file, old, new)
    result = workflow.hil(plant_workspace(tmp_path), board=board, full=False, wiring=wiring_file(tmp_path))
    assert (with_status(result, "FAIL"), told in result.check(check).detail) == ({check}, True), (
        result.reasons
    )


def test_a_pin_that_signals_health_without_sensors_fails(tmp_path):
    board = shutil.copytree(TEMPLATES / "boards" / "microbit", tmp_path / "faulty")
    changed(board / "board.c", "pin_drive(RW_ALARM_PIN, on);", "pin_drive(RW_ALARM_PIN, !on);")
    changed(board / "board.c", "pin_to_output(RW_ALARM_PIN, false);", "pin_to_output(RW_ALARM_PIN, true);")
    result = workflow.hil(plant_workspace(tmp_path), board=board, full=False)
    assert with_status(result, "FAIL") == {"no_sensors"}


@slow
def test_a_machine_that_never_rests_passes_what_applies_to_it(tmp_path):
    rng = np.random.default_rng(0)
    for run in range(48):
        bar = rng.normal(60 - run % 2 * 20, 2, 100)
        np.savetxt(tmp_path / f"{['ok', 'worn'][run % 2]}_{run}.csv", bar, header="PG1", comments="")
    (tmp_path / "study.toml").write_text(
        'data = { files = "{state}_{run}.csv", cycle.window = 50, rate = 200, run = "run" }\n'
        'label = { field = "state", healthy = ["ok"] }\nsensors.PG1.price = 1\nrequirement.max_fpr = 0.2\n'
        'runtime.output = "alarm"\ndevice.wiring = "wiring.toml"'
    )
    wiring_file(tmp_path, {GATE: ""})
    workflow.select(tmp_path / "study.toml", tmp_path / "work", jobs=1)
    workflow.choose(tmp_path / "work")
    result = workflow.hil(tmp_path / "work", full=False)
    assert result.verdict == "PASS", result.reasons
    assert with_status(result, "SKIPPED") == {"latency", "cut_gate", "stuck_gate", "bounce", "pause"}
