"""What this computer has for building, emulating and flashing."""

import json
import os
import re
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata

from pydantic import Field

from ...core.errors import DeviceError
from ...core.workspace.records import Record
from ..firmware.boards import TEMPLATES, Board, board_names, find_board
from ..firmware.toolchains import zig_program
from ..firmware.tools import install_hint, locate, run_tool
from .attached import SerialPort, boards_on, drives_of, serial_ports
from .programmers import gdb_program
from .writing import DRIVE

_VERSION_OPTIONS = {"zig": "version", "avrdude": "-?"}
_PACKAGES = ("unicorn", "onnxruntime")


class Tool(Record):
    name: str
    found: bool
    version: str | None = None
    path: str | None = None
    uses: tuple[str, ...] = ()
    """Such as "build uno"."""
    remedy: str | None = None


class AttachedPort(SerialPort):
    board: str | None
    """The board that its USB id and serial number stand for."""
    accessible: bool


class Probe(Record):
    serial_number: str
    description: str


class Diagnosis(Record):
    tools: tuple[Tool, ...]
    ports: tuple[AttachedPort, ...]
    probes: tuple[Probe, ...] | None
    """Null if pyOCD, which looks for them, is missing or fails."""
    templates: str
    """The folder of the boards and examples that come with rigwatch."""
    drives: dict[str, str] = Field(default_factory=dict)
    """The board of each drive that takes an image, by the drive's path."""


def diagnose(*libraries: Tool) -> Diagnosis:
    """`libraries` are given, because only the emulators' own code can tell whether they are usable."""
    known = {library.name: library for library in libraries}
    boards = [find_board(name) for name in board_names()]
    uses: dict[str, list[str]] = defaultdict(list)
    for action, needs in (("build", _compilers), ("emulate", _emulators), ("flash", _flashers)):
        for board in boards:
            for name in needs(board):
                uses[name].append(f"{action} {board.name}")
    with ThreadPoolExecutor() as pool:
        probes = pool.submit(_probes)
        tools = list(pool.map(lambda name: known.get(name) or _tool(name), uses))
    return Diagnosis(
        tools=tuple(tool.model_copy(update={"uses": tuple(uses[tool.name])}) for tool in tools),
        ports=tuple(_port(port) for port in serial_ports()),
        probes=probes.result(),
        templates=str(TEMPLATES),
        drives={str(path): board.name for board in boards for path in drives_of(board)},
    )


def _compilers(board: Board) -> list[str]:
    return [toolchain.program or "zig" for toolchain in board.toolchains.values()]


def _emulators(board: Board) -> list[str]:
    if board.architecture == "onnx":
        return ["onnxruntime"]
    return [getattr(getattr(board.emulators, name), "program", name) for name in board.emulators.names()]


def _flashers(board: Board) -> list[str]:
    programs = [name for name in board.flashers.names() if name != DRIVE]
    return [*programs, gdb_program(board)] if board.needs_startup else programs


def _tool(name: str) -> Tool:
    if name in _PACKAGES:  # asked of pip's records, as Unicorn is never imported into this process
        try:
            return Tool(name=name, found=True, version=metadata.version(name))
        except metadata.PackageNotFoundError:
            return Tool(name=name, found=False, remedy=f"pip install {name}")
    if (path := zig_program() if name == "zig" else locate(name)) is None:
        return Tool(name=name, found=False, remedy=install_hint(name))
    try:
        said = run_tool([path, _VERSION_OPTIONS.get(name, "--version")]).output
    except DeviceError as error:
        return Tool(name=name, found=False, path=path, remedy=str(error))
    version = re.search(r"\d+(\.\d+)+", re.sub(r"\([^)]*\)", "", said))
    return Tool(name=name, found=True, version=version and version[0], path=path)


def _port(port: SerialPort) -> AttachedPort:
    return AttachedPort(
        **dict(port),
        board=next((board.name for board in boards_on(port)), None),
        accessible=os.name == "nt" or os.access(port.name, os.R_OK | os.W_OK),
    )


def _probes() -> tuple[Probe, ...] | None:
    if (pyocd := locate("pyocd")) is None:
        return None
    try:
        said = run_tool([pyocd, "json", "--probes"]).output
        listing, _ = json.JSONDecoder().raw_decode(said, said.index("{"))
        if listing["status"]:
            return None
        return tuple(
            Probe(serial_number=one["unique_id"], description=one["info"]) for one in listing["boards"]
        )
    except (DeviceError, ValueError, KeyError):
        return None
