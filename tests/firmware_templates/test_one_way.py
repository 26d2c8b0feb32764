"""The runtime's files depend on each other one way, as the symbols of their compiled objects show.

A board is left out: the runtime calls it for its pins and ports, and its interrupts call the runtime.
"""

import subprocess
from graphlib import TopologicalSorter

import pytest

from rigwatch.core.features.trigger import Trigger
from rigwatch.deploy.capture.channels import parse_channel
from rigwatch.deploy.firmware.boards import TEMPLATES, find_board
from rigwatch.deploy.firmware.modbus import modbus_settings, modbus_sources
from rigwatch.deploy.firmware.parts import storage_files
from rigwatch.deploy.firmware.sources import capture_sources, firmware_sources
from support.devices import as_distance, recipe, sampling_monitor
from support.exports import write_sources
from support.monitors import random_distance
from support.needs import tool
from support.taped import planner

TRIGGER = Trigger(channel="a", kind="above", level=1, rearm=0, before=4, samples=40, rate=100, digital=True)
LIMITS = {"a": {"min_span": 1, "max_samples": 44}}
RECIPES = [recipe("kurtosis", rate=100), recipe("frequency_band", rate=100, frequency_band=(0.1, 0.2))]
SAMPLING = {
    "RW_SENSORS_SLEEP": 1, "RW_QUEUE": "64u", "RW_TICK_MICROS": "10000ul", "RW_TICK_FRACTION": "0u",
    "RW_SETTLE_MICROS": "0ul", "RW_ALL_WHOLE": 0, "RW_GATE_PIN": 1, "RW_GATE_PULL": "RW_PULL_NONE",
    "RW_GATE_LEVEL": 1, "RW_ADXL345": 1, "RW_ADXL345_WIRES": "{0}",
}  # fmt: skip
BOARDS = {"second": "stm32f405", "shared": "uno"}


def with_sampling(files):
    paths = [*TEMPLATES.glob("acquisition/*.[ch]"), TEMPLATES / "startup/parts/rw_board_adc.h"]
    return files | {path.name: path.read_text(encoding="utf-8") for path in paths}


def whole_monitor(uart):
    tree = sampling_monitor(RECIPES, output="heartbeat", timeout=5, limits=LIMITS)
    monitor, board = as_distance(tree, random_distance(2)[0]), find_board(BOARDS[uart])
    constants = SAMPLING | {"RW_MODBUS": 1, "RW_SURVEY": 1}
    files = firmware_sources(
        [monitor],
        "x",
        sensors=True,
        trigger=TRIGGER,
        storage=True,
        normal_width=1,
        constants=constants,
        taping=planner([monitor]).within(10**5),
    )
    parts = storage_files(board) | modbus_sources(modbus_settings(board, uart=uart), board)
    return with_sampling(files | {name: text.decode() for name, text in parts.items()})


def whole_capture():
    channels = [parse_channel("a:100")]
    files = capture_sources(channels, "x", baud=115200, sensors=True, trigger=TRIGGER, constants=SAMPLING)
    return {name: text for name, text in with_sampling(files).items() if "survey" not in name}


def dependencies(folder, files):
    """For each C file, the others whose symbols it uses."""
    write_sources(files, folder)
    names = [name[:-2] for name in files if name.endswith(".c") and not name.startswith("rw_board_")]
    subprocess.run(
        [tool("gcc"), "-std=c99", "-Wall", "-Werror", "-c", *(f"{name}.c" for name in names)],
        cwd=folder,
        check=True,
    )

    def symbols(name, *which):
        return subprocess.check_output([tool("nm"), "-j", *which, folder / f"{name}.o"], text=True).split()

    homes = {symbol: name for name in names for symbol in symbols(name, "-g", "--defined-only")}
    return {name: {homes[symbol] for symbol in symbols(name, "-u") if symbol in homes} for name in names}


@pytest.mark.slow
@pytest.mark.parametrize("uart", BOARDS)
def test_a_monitor_with_every_part_has_no_circle(tmp_path, uart):
    uses = dependencies(tmp_path, whole_monitor(uart))
    written = {
        path.stem for part in ("runtime", "acquisition", "modbus") for path in TEMPLATES.glob(f"{part}/*.c")
    }
    assert written - set(uses) == {"rw_capture", "rw_test_pattern"}
    TopologicalSorter(uses).prepare()  # raises CycleError, which names the files
    assert uses["rw_features"] == {"rw_counts", "rw_config"}
    assert uses["rw_monitor"] == {"rw_features", "rw_normal", "rw_config"}


def test_a_capture_firmware_has_no_circle(tmp_path):
    uses = dependencies(tmp_path, whole_capture())
    TopologicalSorter(uses).prepare()
    assert uses["rw_capture"] == {"rw_tape", "rw_link", "rw_config"}
    assert uses["rw_tape"] == {"rw_link", "rw_config"}
