"""The exported libraries, built by Arduino's builder and by CMake, and then put through the HIL test."""

import re
import subprocess
from pathlib import Path

import pytest

from rigwatch import workflow
from rigwatch.core.features.trigger import Trigger
from rigwatch.deploy.firmware.boards import find_board
from rigwatch.deploy.firmware.image import Image
from rigwatch.deploy.firmware.libraries import monitor_library
from rigwatch.deploy.link.client import connect
from rigwatch.hil_tests.emulators.programs import simavr_machine
from rigwatch.hil_tests.emulators.session import serve
from rigwatch.workflow.workspace import Workspace
from support.boards import ARDUINO, eventually, every_statistic, require
from support.devices import HOST_BOARD, PATIENT, recipe, running, sampling_monitor
from support.exports import write_sources
from support.impostors import chosen_workspace, monitor_of, statuses
from support.monitors import make_monitor
from support.needs import tool

PROJECT = """cmake_minimum_required(VERSION 3.13)
project(rig C CXX)
add_subdirectory(work/export/cmake)
add_executable(monitor main.c "%s")
target_link_libraries(monitor rigwatch::monitor)
add_executable(model model.cpp)
target_link_libraries(model rigwatch::model)
"""
MAIN = """#include "rw_board.h"
#include "rw_sensors.h"
void rw_sensors_init(void) {}
void rw_sensors_poll(void) {}
int main(void) { for (rw_setup();;) rw_poll(); }
"""
MODEL = """#include <cstdio>
#include "rw_model_1.h"
int main() { const float zeros[RW_MODEL_1_FEATURES] = {}; std::printf("%a", rw_model_1_score(zeros)); }
"""


def run(*words):
    done = subprocess.run(words, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0, done.stdout
    return done.stdout


def uno_with_example_sketch(work, folder, role="Monitor", **options):
    return uno_running(workflow.export(work, format="arduino", **options).folder / "arduino", folder, role)


def uno_running(libraries, folder, role):
    require("uno")
    said = run(
        tool("arduino-builder"), "-compile", "-fqbn", "arduino:avr:uno", "-warnings", "all",
        "-hardware", ARDUINO / "hardware", "-hardware", f"{ARDUINO}-builder", "-tools", "/usr/bin",
        "-prefs", "compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__",  # Debian's core needs it
        "-libraries", libraries, "-build-path", folder,
        libraries / f"Rigwatch{role}/examples/{role}/{role}.ino",
    )  # fmt: skip
    assert [line for line in said.splitlines() if "warning" in line and "Rigwatch" in line] == []
    (folder / "sketch.bin").write_bytes(Image((folder / f"{role}.ino.elf").read_bytes()).binary)
    return serve("simavr", [*simavr_machine(find_board("uno"), folder), "sketch.bin", "0"], folder)


@pytest.mark.slow
def test_the_arduino_sketch_samples_its_pins_and_passes(rigwatch, tmp_path, tmp_path_factory):
    work = chosen_workspace("raw", tmp_path)
    with uno_with_example_sketch(work, tmp_path_factory.mktemp("sketch")) as uno:
        with connect(uno.port, **PATIENT) as device:
            eventually(lambda: device.status().cycles)
            assert "missing" not in device.status().sensor_faults
        result = rigwatch("hil", work, "--port", uno.port, "--full", "--json").json
    assert result["verdict"] == "PASS", result["reasons"]
    assert (statuses(result)["replay"], statuses(result)["reset"]) == ("PASS", "PASS")


@pytest.mark.slow
def test_the_arduino_sketch_flags_as_the_host_does_if_asked(rigwatch, tmp_path, tmp_path_factory):
    work = chosen_workspace("raw", tmp_path)
    with uno_with_example_sketch(work, tmp_path_factory.mktemp("sketch"), unfamiliar=True) as uno:
        result = rigwatch("hil", work, "--port", uno.port, "--full", "--json").json
    assert (result["verdict"], statuses(result)["unfamiliar"]) == ("PASS", "PASS"), result["reasons"]


@pytest.mark.slow
def test_the_arduino_sketch_of_a_ready_table_drives_pin_8(tmp_path, tmp_path_factory):
    work = chosen_workspace("table", tmp_path)
    monitor = monitor_of(work)
    values = Workspace.open(work).snapshot().design.columns(monitor.features)
    with (
        uno_with_example_sketch(work, tmp_path_factory.mktemp("sketch"), optimize="size") as uno,
        connect(uno.port, **PATIENT) as device,
    ):
        assert uno.messages().splitlines()[-1] == "port B 0x01"
        eventually(lambda: device.feed(values[monitor.alarms(values)][0]).pin)
        assert uno.messages().splitlines()[-1] == "port B 0x00"


@pytest.mark.slow
def test_a_cmake_project_links_the_monitor_or_the_model_alone(rigwatch, tmp_path):
    work = chosen_workspace("several", tmp_path)
    workflow.export(work, format="cmake", unfamiliar=True)
    files = {"CMakeLists.txt": PROJECT % HOST_BOARD.as_posix(), "main.c": MAIN, "model.cpp": MODEL}
    write_sources(files, work.parent)
    tool("g++")
    run(tool("cmake"), "-S", work.parent, "-B", tmp_path / "build")
    run(tool("cmake"), "--build", tmp_path / "build")
    second = Workspace.open(work).monitors()[1]
    assert float.fromhex(run(tmp_path / "build" / "model")) == second.scores([[0] * len(second.features)])[0]
    with running(tmp_path / "build" / "monitor") as program:
        outcome = rigwatch("hil", work, "--port", program.port, "--full")
    assert outcome.status == 0, outcome.out
    assert len(re.findall(r"unfamiliar +ok", outcome.out)) == 2


@pytest.mark.slow
def test_the_arduino_capture_sketch_is_recorded_beside_an_installed_monitor(tmp_path, tmp_path_factory):
    work = chosen_workspace("raw", tmp_path)
    workflow.export(work, format="arduino")
    options = {"capture": True, "channels": ["PG1:100", "Angle:50"]}
    with uno_with_example_sketch(work, tmp_path_factory.mktemp("sketch"), "Capture", **options) as uno:
        recording = workflow.record(uno.port, tmp_path / "rig", label="healthy", cycles=1, seconds=60)
    assert ([one.name for one in recording.channels], recording.test_pattern) == (["PG1", "Angle"], False)
    (cycle,) = (tmp_path / "rig").rglob("*.csv")
    assert len(cycle.read_text(encoding="utf-8").splitlines()) == pytest.approx(101, abs=2)


def cmake_build(folder, lines, files, *options, languages="C"):
    project = f"cmake_minimum_required(VERSION 3.13)\nproject(rig {languages})\n{lines}"
    write_sources({"CMakeLists.txt": project, **files}, folder)
    run(tool("cmake"), "-S", folder, "-B", folder / "build", *options)
    run(tool("cmake"), "--build", folder / "build")
    return folder / "build"


def test_a_cmake_project_records_before_there_is_a_workspace(rigwatch, tmp_path):
    assert (
        rigwatch("export", tmp_path / "w", "--format", "cmake", "--capture", "--channel", "a:9").status == 0
    )
    poll = "{ rw_cycle_start(); rw_sample(0, 7); rw_sample(0, 8); rw_cycle_end(); }"
    lines = f"""add_subdirectory(w/export/cmake.capture)
        add_executable(app main.c "{HOST_BOARD.as_posix()}")
        target_link_libraries(app rigwatch::capture)"""
    build = cmake_build(tmp_path, lines, {"main.c": MAIN.replace("poll(void) {}", f"poll(void) {poll}")})
    with running(build / "app") as program:
        workflow.record(program.port, tmp_path / "rig", label="healthy", cycles=1, seconds=60)
    assert [path.read_text().split() for path in (tmp_path / "rig").rglob("*.csv")] == [["a", "7", "8"]]


IDLE = """#include "rw_board.h"
#include "rw_sensors.h"
void rw_sensors_init(void) {}
void rw_sensors_poll(void) {}
int main()
{
    rw_setup();
    const bool at_first = rw_may_sleep();
    rw_receive(0);
    return !at_first || rw_may_sleep();
}
"""


def test_an_application_may_sleep_until_a_byte_comes_even_if_it_is_cpp_alone(tmp_path):
    write_library(monitor_library("cmake", [make_monitor()]), tmp_path / "monitor")
    tool("g++")
    board = HOST_BOARD.read_text(encoding="utf-8").replace("#define _POSIX_C_SOURCE", "// ")
    lines = """add_subdirectory(monitor)
        add_executable(app a.cpp b.cpp)
        target_link_libraries(app rigwatch::monitor)"""
    run(cmake_build(tmp_path, lines, {"a.cpp": IDLE, "b.cpp": board}, languages="CXX") / "app")


def write_library(files, folder):
    for name, text in files.items():
        write_sources({Path(name).name: text}, (folder / name).parent)


def for_cortex_m(folder, languages):
    write_library(monitor_library("cmake", [every_statistic()]), folder / "monitor")
    lines = """add_subdirectory(monitor)
        add_library(app STATIC main.cpp)
        target_compile_options(app PRIVATE -mcpu=cortex-m0 -mthumb)
        target_link_libraries(app PRIVATE rigwatch::monitor)"""
    compilers = [f"-DCMAKE_{name}_COMPILER={tool('arm-none-eabi-gcc')}" for name in ("C", "CXX")]
    cross = ["-DCMAKE_SYSTEM_NAME=Generic", "-DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY", *compilers]
    return cmake_build(
        folder, lines, {"main.cpp": ""}, *cross, "-DCMAKE_C_FLAGS=-ffreestanding", languages=languages
    )


def test_the_library_is_compiled_for_its_applications_processor(tmp_path):
    objects = list(for_cortex_m(tmp_path, "C CXX").rglob("rw_*.obj"))
    attributes = run(tool("arm-none-eabi-readelf"), "-A", *objects)
    assert re.findall(r"Tag_CPU_arch: (.*)", attributes) == ["v6S-M"] * len(objects) != []


def test_a_library_that_cannot_learn_the_processor_says_so(tmp_path):
    with pytest.raises(AssertionError, match="No processor was chosen"):
        for_cortex_m(tmp_path, "CXX")


@pytest.mark.parametrize("options", [["-Os"], ["-O2", "-ffast-math"]], ids=" ".join)
def test_no_multiply_add_is_fused_under_an_arduino_cores_options(tmp_path, options):
    write_library(monitor_library("arduino", [every_statistic()]), tmp_path)
    sources = sorted((tmp_path / "RigwatchMonitor" / "src").glob("*.c"))
    chip = [
        "-mcpu=cortex-m4",
        "-mthumb",
        "-mfloat-abi=hard",
        "-mfpu=fpv4-sp-d16",
        "-std=gnu11",
        "-ffreestanding",
    ]
    code = "".join(run(tool("arm-none-eabi-gcc"), *chip, *options, "-S", "-o", "-", one) for one in sources)
    assert ("vmul.f32" in code, re.findall(r"\bvfn?m[as]\b", code)) == (True, [])


def test_an_export_removes_an_earlier_monitors_sources_but_not_the_users(tmp_path):
    work = chosen_workspace("table", tmp_path)
    sources = work / "export" / "arduino" / "RigwatchMonitor" / "src"
    workflow.export(work, format="arduino")
    earlier = next(sources.glob("rw_model*.c")).read_text(encoding="utf-8")
    write_sources({"rw_model_1.c": earlier, "rw_my_sensors.c": ""}, sources)
    workflow.export(work, format="arduino")
    assert [(sources / name).exists() for name in ("rw_model_1.c", "rw_my_sensors.c")] == [False, True]


def triggered_and_stored():
    trigger = Trigger(channel="angle", kind="above", level=5, rearm=5, before=1, samples=4, rate=100)
    monitor = sampling_monitor([recipe("mean", rate=100)], storage=True)
    return monitor.model_copy(update={"trigger": trigger})


STROKE = """#include <stdio.h>
#include <string.h>
#include "rw_board.h"
#include "rw_board_storage.h"
#include "rw_sensors.h"
static uint32_t words[RW_STORAGE_PAGES][RW_STORAGE_PAGE_SIZE / 4], *const all = words[0], writes;
uint32_t rw_board_storage_read(uint32_t offset) { return all[offset / 4]; }
void rw_board_storage_write(uint32_t offset, uint32_t word) { all[offset / 4] = word; writes++; }
void rw_board_storage_erase(uint8_t page) { memset(words[page], 0xFF, sizeof words[page]); }
void rw_sensors_init(void) {}
void rw_sensors_poll(void) {}
int main(void)
{
    rw_setup();
    for (int at = 0; at < 12; at++) {
        rw_sample_int(RW_CHANNEL_A, COUNTS);
        rw_sample_int(RW_CHANNEL_ANGLE, at);
    }
    printf("%u %u %d %a", rw_detector_cycles(0), rw_detector_alarms(0), writes > 0, rw_detector_score(0));
}
"""


def test_a_library_cuts_its_own_cycles_of_whole_counts_and_stores_its_latch(tmp_path):
    monitor = triggered_and_stored()
    counts = next(value for value in (-9, 9) if monitor.alarms([[value]])[0])
    write_library(monitor_library("cmake", [monitor]), tmp_path / "monitor")
    lines = f"""add_subdirectory(monitor)
        add_executable(app main.c "{HOST_BOARD.as_posix()}")
        target_link_libraries(app rigwatch::monitor)"""
    build = cmake_build(tmp_path, lines, {"main.c": STROKE.replace("COUNTS", str(counts))})
    *counters, score = run(build / "app").splitlines()[-1].split()
    assert (counters, float.fromhex(score)) == (["1", "1", "1"], monitor.scores([[counts]])[0])


@pytest.mark.slow
def test_the_arduino_sketch_takes_a_trigger_and_keeps_its_state_in_the_eeprom(tmp_path, tmp_path_factory):
    monitor = triggered_and_stored()
    level = monitor.trigger.model_copy(update={"level": 512.0, "rearm": 500.0})
    for_any_counts = monitor.model_copy(update={"trigger": level, "threshold": 0.0})
    write_library(monitor_library("arduino", [for_any_counts]), tmp_path)
    with (
        uno_running(tmp_path, tmp_path_factory.mktemp("sketch"), "Monitor") as uno,
        connect(uno.port, **PATIENT) as device,
    ):
        eventually(lambda: device.status().latched)
        assert not device.status().storage_failed
        device.reset()
        status = device.status()
    assert (status.latched, status.cycles > 0) == (True, True)
