"""The runtime with all its optional parts, under every compiler."""

import subprocess

import pytest

from rigwatch.core.features.recipe import Segment
from rigwatch.core.features.trigger import Trigger
from rigwatch.deploy.firmware.boards import find_board
from rigwatch.deploy.firmware.parts import storage_files
from rigwatch.deploy.firmware.sources import firmware_sources
from support.devices import STATISTICS, WARNINGS, recipe, sampling_monitor
from support.needs import tool
from support.taped import planner

TRIGGER = Trigger(
    channel="t", kind="below", level=-2.5, rearm=3, before=4, samples=40, rate=100, digital=True
)
RECIPES = [
    *(recipe(name, rate=25) for name in STATISTICS),
    recipe("frequency_band", rate=25, frequency_band=(0.1, 0.2)),
    recipe("std", "b", rate=100, segment=Segment(number=2, parts=4, length=40)),
]
COMPILERS = {
    "gcc": ["-std=c99"],
    "clang": ["-std=c99"],
    "g++": ["-xc++", "-std=c++11"],
    "avr-gcc": ["-std=c99", "-mmcu=atmega328p"],
}


def compile_each(folder, files, command, names):
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")
    subprocess.run([*command, "-ffreestanding", "-Os", "-c", *names], cwd=folder, check=True)


@pytest.mark.parametrize("compiler", COMPILERS)
def test_they_build_without_warnings_or_libc(tmp_path, compiler):
    monitor = sampling_monitor(
        RECIPES, output="heartbeat", timeout=5, limits={"b": {"min_span": 1, "max_samples": 44}}
    )
    monitor = monitor.model_copy(update={"trigger": TRIGGER})
    files = firmware_sources(
        [monitor], "x", sensors=True, trigger=TRIGGER, storage=True, taping=planner([monitor]).within(4000)
    )
    files |= {
        name: text.decode() for name, text in storage_files(find_board("host")).items() if name[-1] == "h"
    }
    command = [tool(compiler), *COMPILERS[compiler], *WARNINGS]
    compile_each(tmp_path, files, command, [name for name in files if name[-1] == "c"])
    if compiler == "gcc":
        wanted = subprocess.check_output([tool("nm"), "-uj", *tmp_path.glob("*.o")], text=True).split()
        assert [name for name in wanted if not name.startswith(("rw_", "_"))] == []


@pytest.mark.slow
@pytest.mark.parametrize("one", RECIPES, ids=lambda one: one.feature)
def test_gcc_finds_no_fault_with_the_integer_sums_of_any_feature_alone(tmp_path, one):
    files = firmware_sources([sampling_monitor([one])], "x", sensors=True)
    command = [tool("arm-none-eabi-gcc"), "-mcpu=cortex-m0", "-Wall", "-Wextra", "-Werror"]
    compile_each(tmp_path, files, command, ["rw_counts.c", "rw_features.c"])
