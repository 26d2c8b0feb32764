import shutil
import subprocess

import pytest
from intelhex import IntelHex

from rigwatch.core.errors import InputError, StaleError
from rigwatch.core.features.recipe import Calibration
from rigwatch.deploy.firmware.boards import TEMPLATES, find_board
from rigwatch.deploy.firmware.build import build_firmware
from rigwatch.deploy.firmware.build_record import current_build
from rigwatch.deploy.firmware.image import Image
from rigwatch.deploy.firmware.sources import RUNTIME, firmware_sources
from rigwatch.deploy.firmware.toolchains import zig_command
from rigwatch.deploy.firmware.tools import MissingToolError
from support.boards import TOOLCHAINS, every_statistic, image_of, own_board, require
from support.devices import STATISTICS, recipe, sampling_monitor, with_runtime
from support.exports import compile_c, write_sources
from support.monitors import make_monitor, random_tree
from support.needs import tool

SENSORS = """#include "rw_sensors.h"
void rw_sensors_init(void) {}
void rw_sensors_poll(void) { %s }
"""


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def source(folder, text, name="sensors.c"):
    (folder / name).write_text(text, encoding="utf-8")
    return folder / name


@pytest.mark.slow
@pytest.mark.parametrize(("board", "toolchain"), [*TOOLCHAINS, ("host", "zig"), ("host", "gcc")])
def test_a_build_is_reproducible(board, toolchain, tmp_path):
    require(board, toolchain) if board != "host" else tool("gcc")
    first, _ = image_of(board, toolchain)
    build_firmware([every_statistic()], board, tmp_path / "another place", toolchain=toolchain)
    assert contents(tmp_path / "another place") == contents(first)


@pytest.mark.slow
@pytest.mark.parametrize(("board", "toolchain"), TOOLCHAINS)
def test_the_files_and_sizes_are_those_that_binutils_finds(board, toolchain, tmp_path):
    require(board, toolchain)
    folder, record = image_of(board, toolchain)
    prefix = find_board(board).toolchains["gcc"].program.removesuffix("gcc")
    elf, binary = folder / "monitor.elf", (folder / "monitor.bin").read_bytes()
    subprocess.run([tool(f"{prefix}objcopy"), "-Oihex", elf, tmp_path / "theirs.hex"], check=True)
    for path in (folder / "monitor.hex", tmp_path / "theirs.hex"):
        decoded = IntelHex(str(path))
        assert (decoded.minaddr(), decoded.tobinstr()) == (find_board(board).flash.origin, binary)
    _, data, bss = map(int, subprocess.check_output([tool(f"{prefix}size"), elf]).split()[6:9])
    assert record.memory.flash == len(binary)
    entry = int.from_bytes(elf.read_bytes()[24:28], "little") & ~1  # where a debugger starts it
    assert entry == Image(elf.read_bytes()).address_of("__vectors" if board == "uno" else "rw_reset")
    assert 0 <= record.memory.ram - (data + bss) < 8  # padding


@pytest.mark.parametrize("statistic", STATISTICS)
def test_gcc_finds_no_fault_with_any_statistic_alone(statistic, tmp_path):
    """The runtime keeps fewer sums then, and gcc warns of any code that could reach the others."""
    write_sources(firmware_sources([sampling_monitor([recipe(statistic, rate=100)])], "any"), tmp_path)
    flags = ["-ffreestanding", "-Os", "-Wall", "-Wextra"]
    compile_c(tool("arm-none-eabi-gcc"), *flags, "-S", "rw_features.c", cwd=tmp_path)


@pytest.mark.slow
def test_an_image_fits_to_the_byte_with_its_stack(tmp_path):
    memory = image_of("microbit")[1].memory
    flash, ram = memory.flash, memory.ram + memory.stack

    def build(place, flash, ram):
        keys = f"flash.size = {flash}\nram.size = {ram}"
        board = own_board(tmp_path / place, "microbit", keys, name="macrobit")  # the name is in the image
        return build_firmware([every_statistic()], board, tmp_path / "out")

    build("exact", flash, ram)
    before = contents(tmp_path / "out")
    with pytest.raises(InputError, match=f"does not fit: it needs {flash:,} B of flash"):
        build("flash", flash - 1, ram)
    with pytest.raises(InputError, match=f"does not fit: .* {memory.stack} B of stack"):
        build("ram", flash, ram - 1)
    assert contents(tmp_path / "out") == before


@pytest.mark.parametrize(
    ("monitor", "complaint"),
    [
        (lambda: make_monitor(random_tree(5000, 8)), "does not fit"),
        (lambda: make_monitor(random_tree(70, 70)), "at most 60 features"),
    ],
)
def test_the_uno_refuses_a_design_beyond_it(monitor, complaint, tmp_path):
    tool("avr-gcc")
    with pytest.raises(InputError, match=complaint):
        build_firmware([monitor()], "uno", tmp_path, optimize="size")


def test_a_monitor_larger_than_the_demos_fits_a_small_m0_and_the_uno(tmp_path):
    tool("avr-gcc")
    monitor = sampling_monitor(every_statistic().recipe, splits=52)
    m0, uno = (build_firmware([monitor], board, tmp_path).memory for board in ("microbit", "uno"))
    assert m0.flash <= 8192
    assert m0.ram + m0.stack <= 1024
    assert uno.ram + uno.stack <= 1024  # half is left for the user's own code


def test_optimizing_for_size_makes_a_large_tree_smaller(tmp_path):
    monitor = make_monitor(random_tree(200, 8))
    speed, size = (
        build_firmware([monitor], "microbit", tmp_path, optimize=goal) for goal in ("speed", "size")
    )
    assert size.memory.flash < speed.memory.flash


@pytest.mark.slow
def test_a_warning_in_the_users_code_stops_the_build_and_gives_its_line(tmp_path):
    path = source(tmp_path, SENSORS % "int unused;")
    with pytest.raises(InputError, match=r"sensors\.c:3:.*unused"):
        build_firmware([every_statistic()], "microbit", tmp_path / "out", sources=[path])
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_sensor_code_is_recognised_only_by_its_definition(tmp_path):
    mention = (
        "/* void rw_sensors_poll(void) { */\nvoid rw_sensors_poll(void);\nint helper(void) { return 1; }\n"
    )
    sources = [source(tmp_path, mention, "helper.c")]
    assert not build_firmware([every_statistic()], "microbit", tmp_path / "out", sources=sources).sensors
    sources.append(source(tmp_path, SENSORS % ""))
    assert build_firmware([every_statistic()], "microbit", tmp_path / "out", sources=sources).sensors


@pytest.mark.parametrize(
    ("name", "complaint"),
    [
        ("board.c", "already"),
        ("Board.c", "already"),
        ("rw_link.c", "the runtime has a file"),
        ("-o.c", "plainly named"),
        ("sensors.cpp", "plainly named"),
    ],
)
def test_a_source_that_cannot_join_the_build_is_refused(name, complaint, tmp_path):
    with pytest.raises(InputError, match=complaint):
        build_firmware([every_statistic()], "microbit", tmp_path, sources=[source(tmp_path, "", name)])


def test_a_baud_rate_that_the_clock_cannot_make_is_refused(tmp_path):
    with pytest.raises(InputError, match="baud must be"):
        build_firmware([every_statistic()], own_board(tmp_path, "microbit", "baud = 12345"), tmp_path / "out")


def test_a_missing_compiler_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(MissingToolError, match="apt install gcc-avr avr-libc"):
        build_firmware([every_statistic()], "uno", tmp_path)


def test_an_image_is_stale_once_anything_behind_it_changes(tmp_path):
    monitor, out = sampling_monitor([recipe("mean")]), tmp_path / "a" / "firmware" / "mine"
    board, path = own_board(tmp_path, "microbit"), source(tmp_path, SENSORS % "")
    with pytest.raises(InputError, match=r"no image for mine yet\. Run: rigwatch build"):
        current_build(out, find_board(board), [monitor])
    record = build_firmware([monitor], board, out, sources=[path])
    assert current_build(out, find_board(board), [monitor]) == record

    def assert_stale(reason, monitor=monitor, folder=out):
        with pytest.raises(StaleError, match=reason):
            current_build(folder, find_board(board), [monitor])

    assert_stale("holds monitor", every_statistic())
    assert_stale("runtime settings", with_runtime(monitor, votes=2, window=3))
    assert_stale("features are computed", sampling_monitor([recipe("mean", calibration=Calibration(gain=2))]))
    damaged = shutil.copytree(out, out.with_name("damaged"))
    (damaged / "monitor.hex").write_text(":00000001FF\n", encoding="utf-8")
    assert_stale("monitor.hex is not the file", folder=damaged)
    source(tmp_path, SENSORS % "rw_cycle_start();")
    assert_stale("sensors.c has changed.*--source")
    source(board, "", "extra.h")
    assert_stale("files of the board")


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("runtime/rw_monitor.c", "rigwatch's firmware"),
        ("runtime/rw_config.c.jinja", "rigwatch's firmware"),
        ("acquisition/rw_acquire.c", "rigwatch's firmware"),
        ("startup/cortex_m/cortex_m.c", "files of the board"),
        ("boards/microbit/board.c", "files of the board"),
        ("boards/microbit/parts/rw_board_adc.c", "files of the board"),
    ],
)
def test_a_fix_to_rigwatchs_own_c_makes_an_image_stale(tmp_path, monkeypatch, name, reason):
    monitors, out = [sampling_monitor([recipe("mean")])], tmp_path / "firmware" / "microbit"
    record = build_firmware(monitors, "microbit", out)
    templates = shutil.copytree(TEMPLATES, tmp_path / "templates").resolve()
    for module in ("boards", "build_record"):
        monkeypatch.setattr(f"rigwatch.deploy.firmware.{module}.TEMPLATES", templates)
    text = (templates / name).read_bytes()
    (templates / name).write_bytes(text.replace(b"\n", b"\r\n"))
    assert current_build(out, find_board("microbit"), monitors) == record
    (templates / name).write_bytes(text + b"/* mended */\n")
    with pytest.raises(StaleError, match=reason):
        current_build(out, find_board("microbit"), monitors)


@pytest.mark.slow
def test_the_host_board_compiles_for_windows(tmp_path):
    flags = ["-target", "x86_64-windows-gnu", "-std=c99", "-Wall", "-Wextra", "-Werror", f"-I{RUNTIME}"]
    board = TEMPLATES / "boards" / "host" / "board.c"
    subprocess.run([*zig_command(), *flags, "-c", board, "-o", tmp_path / "board.obj"], check=True)
