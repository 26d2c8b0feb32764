"""The command that runs an image under each emulator, with its serial lines as relay.py takes them."""

import re
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from ...core.errors import InputError, closest
from ...core.spelling import option
from ...deploy.firmware.boards import Board
from ...deploy.firmware.build import program_name
from ...deploy.firmware.tools import MissingToolError, find_tool, install_hint, locate, run_tool, tools_folder
from ..chips.pin_script import PinScript

HERE = Path(__file__).parent
PLAYS_PINS = ("unicorn", "simavr", "rp2040js", "renode")
"""The emulators that take their inputs from `pins.txt`."""
_WIRES = HERE / "renode_wires.ipy"
_QUANTUM_SECONDS = 0.01
"""How often input reaches the chip. Renode's default is so often that it never rests."""


def device_program(board: Board, folder: Path, emulator: str | None) -> tuple[str, list[str]]:
    """The emulator's name, and a command to run in `folder`, which holds the image."""
    offered = emulator_names(board)
    if not offered:
        raise InputError(
            f"{board.name} has no [emulators] in its board.toml. Flash it, and give {option('port')}."
        )
    name = emulator or offered[0]
    if name not in offered:
        raise InputError(f'{option("emulator")}: {board.name} has no "{name}". {closest(name, offered)}')
    if board.storage and not (kept := folder / "storage.bin").exists():
        kept.write_bytes(b"\xff" * board.storage.pages * board.storage.page_size)
    return name, _COMMANDS[name](board, folder)


def emulator_names(board: Board) -> list[str]:
    if not board.bare_metal:
        return [board.architecture]
    return board.emulators.names()


def _unicorn(board: Board, _folder: Path) -> list[str]:
    assert board.emulators.unicorn
    return [sys.executable, "-P", str(HERE / f"{board.emulators.unicorn.chip}.py"), "monitor.bin"]


def qemu_machine(board: Board) -> list[str]:
    """The board with nothing in its flash. Its lines are sockets, as QEMU's stdio drops 0x0D on Windows."""
    assert board.emulators.qemu
    settings = board.emulators.qemu
    program = find_tool(settings.program, f"to emulate {board.name}")
    words = [program, "-machine", settings.machine, "-nodefaults", "-display", "none"]
    lines = {settings.bus_serial: "{bus}", settings.serial: "{serial}"}
    for number in range(max(settings.serial, settings.bus_serial or 0) + 1):
        words += ["-serial", f"tcp:127.0.0.1:{lines[number]},nodelay=on" if number in lines else "null"]
    return words


def _qemu(board: Board, _folder: Path) -> list[str]:
    """QEMU loads no raw image that is larger than the machine's RAM."""
    return [*qemu_machine(board), "-device", "loader,file=monitor.hex"]


def simavr_machine(board: Board, folder: Path) -> list[str]:
    """simavr's own front end has no serial input, so a small one is compiled against its library."""
    assert board.emulators.simavr
    compiler, runner = locate("cc") or find_tool("gcc", "to use simavr"), str(folder / "simavr_runner")
    built = run_tool([compiler, "-O1", str(HERE / "simavr_runner.c"), "-lsimavr", "-lm", "-o", runner])
    if built.status:
        raise MissingToolError(
            f"simavr's library is needed to emulate {board.name}, but cannot be used. "
            f"Install it ({install_hint('simavr')}).{built.tail(3)}"
        )
    return [runner, board.emulators.simavr.mcu, str(board.emulators.simavr.frequency)]


def _simavr(board: Board, folder: Path) -> list[str]:
    assert board.flash
    return [*simavr_machine(board, folder), "monitor.bin", str(board.flash.origin)]


def rp2040js_version() -> str:
    """Raises `MissingToolError` if Node.js cannot load it."""
    node = find_tool("node", "to run rp2040js")
    entry = "require.resolve('rp2040js', {paths: [process.argv[1]]})"
    manifest = f"require(path.join({entry}, '../../../package.json'))"
    asked = run_tool([node, "-p", f"{manifest}.version", str(tools_folder())])
    if asked.status:
        raise MissingToolError(
            "rp2040js is needed to emulate an RP2040, but was not found. "
            f"Install it ({install_hint('rp2040js')})."
        )
    return asked.output.strip()


def _rp2040js(board: Board, _folder: Path) -> list[str]:
    assert board.emulators.rp2040js
    settings = board.emulators.rp2040js
    rp2040js_version()
    return [
        find_tool("node", "to run rp2040js"), str(HERE / "rp2040js_runner.js"), str(tools_folder()),
        "monitor.bin", str(board.storage.origin if board.storage else 0), str(settings.serial),
        *([] if settings.bus_serial in (None, settings.serial) else [str(settings.bus_serial), "{bus}"]),
    ]  # fmt: skip


def _renode(board: Board, folder: Path) -> list[str]:
    """With `--console`, Renode opens no port for its monitor. Paths are bare, as it splits them at spaces."""
    assert board.emulators.renode
    assert board.flash
    settings, origin = board.emulators.renode, f"{board.flash.origin:#x}"
    program = find_tool("renode", f"to emulate {board.name}")
    renode = [program, "--disable-gui", "--console", "--plain", "--config", "renode.config", "-e"]
    platform = settings.platform
    if own := board.file(platform):
        platform = "platform.repl"
        shutil.copy(own, folder / platform)
    shutil.copy(_WIRES, folder / "wires.py")
    steps = [
        "logLevel 3", "mach create", f"machine LoadPlatformDescription @{platform}", "include @wires.py",
        f'emulation SetGlobalQuantum "{_QUANTUM_SECONDS}"',
    ]  # fmt: skip
    if storage := board.storage:
        steps.append(f"sysbus LoadBinary @storage.bin {storage.origin:#x}")
        steps.append(f"keep_storage {storage.origin:#x} {storage.pages * storage.page_size}")
    steps += [
        f"sysbus LoadBinary @monitor.bin {origin}",
        f'macro reset "cpu VectorTableOffset {origin}"',
        "runMacro $reset",
    ]
    (folder / "board.resc").write_text("\n".join([*steps, ""]), encoding="utf-8")
    script = PinScript.load(folder)
    if script and script.end and board.adc:
        play = f'play "{settings.serial}" "{board.adc.volts}"'
        return [*renode, f"include @board.resc; {play}; emulation SetAdvanceImmediately true; start"]
    wires = [f'wire "{settings.bus_serial}" {{bus}}'] if settings.bus_serial else []
    start = "; ".join(["include @board.resc", "start", *wires, f'wire "{settings.serial}" {{serial}}'])
    return [*renode, start]


def _own_command(board: Board, folder: Path) -> list[str]:
    assert board.emulators.command
    paths = {kind: folder / f"monitor.{kind}" for kind in ("elf", "hex", "bin")} | {
        "board": board.folders[-1]
    }
    program, *words = (
        re.sub("{(elf|hex|bin|board)}", lambda match: str(paths[match[1]]), word)
        for word in board.emulators.command
    )
    return [find_tool(program, f"to emulate {board.name}"), *words]


def _host(_board: Board, folder: Path) -> list[str]:
    return [str(folder / program_name())]


def _onnx(_board: Board, folder: Path) -> list[str]:
    return [sys.executable, "-P", "-m", "rigwatch.deploy.onnx_monitor", str(folder), "--stdio"]


_COMMANDS: dict[str, Callable[[Board, Path], list[str]]] = {
    "unicorn": _unicorn,
    "qemu": _qemu,
    "simavr": _simavr,
    "renode": _renode,
    "rp2040js": _rp2040js,
    "command": _own_command,
    "host": _host,
    "onnx": _onnx,
}
