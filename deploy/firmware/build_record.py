"""`build.json`: what an image was made from, so that no other is tested or flashed in its place."""

import os
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from pydantic import Field

from ...core.errors import InputError, StaleError
from ...core.monitor import Monitor
from ...core.spelling import step
from ...core.workspace.files import digest, file_digest
from ...core.workspace.records import Record, Stored
from ...data.study.plan import DevicePlan
from ..capture.channels import CaptureChannel
from ..modbus.registers import CSV_FILE
from ..modbus.settings import ModbusSettings
from ..wiring.effect import WiringEffect
from ..wiring.keys import Wiring, load_wiring
from ..wiring.load import Load
from .boards import SOURCE_SUFFIXES, TEMPLATES, Board, find_board, text_hashes
from .modbus import modbus_options
from .taping import Taping

RECORD_FILE = "build.json"


class Memory(Record):
    """Bytes."""

    flash: int
    ram: int
    """Variables; the stack comes on top."""
    stack: int | None
    """An upper bound, with interrupts; null if the code allows none."""
    flash_size: int
    ram_size: int


class BuildRecord(Stored):
    board: str
    board_digest: str
    runtime_digest: str
    """Of rigwatch's own part of the image."""
    baud: int
    ids: tuple[str, ...]
    """What the device gives in its handshake: each detector's id, or that of the captured channels."""
    config_ids: tuple[str, ...] = ()
    recipe_digest: str | None = None
    """One hash of all `recipe_ids`."""
    recipe_ids: tuple[str, ...] = ()
    """What the device gives for each detector's recipe."""
    image_id: str | None = None
    """What the device gives as its image's hash: that of all sources, the board and the compiler."""
    channels: tuple[CaptureChannel, ...] | None = None
    """Null unless this is a capture image."""
    inputs: tuple[str, ...] = ()
    """A monitor's channels, in the order in which `rw_sample` numbers them."""
    sensors: bool = False
    """Whether the image reads sensors itself."""
    storage: bool = False
    """Whether it keeps its latch, counters and trims through a power cut."""
    flag_ids: tuple[str, ...] = ()
    """Of the monitors' `unfamiliar` flags, whether or not the image holds them."""
    unfamiliar: bool = False
    """Whether it does."""
    unfamiliar_asked: bool | None = None
    """Null if that was left to the board's room and time."""
    taping: Taping | None = None
    """What it streams and keeps of its sensors' cycles; null if nothing."""
    wiring: Wiring | None = None
    """What its sampling was generated from."""
    wiring_file: str | None = None
    """The path of that file from this record's folder."""
    wiring_effect: WiringEffect | None = None
    """Null if the recordings could not be read."""
    processor_load: Load | None = None
    """Null without a rate, and for a board whose clock is not known."""
    modbus: ModbusSettings | None = None
    optimize: str | None = None
    toolchain: str | None = None
    compiler: str | None = None
    memory: Memory | None = None
    """Null for a program that runs on a computer."""
    sources: dict[str, str] = Field(default_factory=dict)
    """SHA-256 of each file given with --source, by its path from this record's folder."""
    files: dict[str, str] = Field(default_factory=dict)
    """SHA-256 of each file that was built."""

    @property
    def folder_name(self) -> str:
        return folder_name(self.board, capture=self.channels is not None)

    @property
    def sha256(self) -> str:
        """Of the bytes in flash, or else of the one file or all the files that run. HIL results hold it."""
        only = next(iter(self.files.values())) if len(self.files) == 1 else None
        return self.files.get("monitor.bin") or only or digest(self.files)

    def why_outdated(self, monitors: Sequence[Monitor] | None) -> str | None:
        """How it differs from what rigwatch would now build of these `monitors`; None asks for a capture."""
        if monitors is not None and self.ids != (ids := tuple(monitor.id for monitor in monitors)):
            return f"the image holds monitor {', '.join(self.ids)}, not {', '.join(ids)}"
        if self.runtime_digest != runtime_digest():
            return "rigwatch's firmware has changed since the build"
        if monitors is not None and self.config_ids != tuple(monitor.config_id for monitor in monitors):
            return "the runtime settings have changed since the build"
        if monitors is not None and self.recipe_ids != tuple(monitor.recipe_id for monitor in monitors):
            return "the way the features are computed has changed since the build"
        if monitors is not None and self.flag_ids != flag_ids(monitors):
            return "the unfamiliar flag has changed since the build"
        return None


def flag_ids(monitors: Sequence[Monitor]) -> tuple[str, ...]:
    return tuple(monitor.unfamiliar.id for monitor in monitors if monitor.unfamiliar)


def runtime_digest() -> str:
    """Of rigwatch's C, and of the templates and the Python that generate the rest."""
    folders = [TEMPLATES / name for name in ("acquisition", "modbus", "runtime", "startup/parts")]
    folders += [Path(__file__).parents[1] / name for name in ("export", "firmware", "runtime", "wiring")]
    files = {
        f"{folder.name}/{path.name}": path.read_bytes()
        for folder in folders
        for path in folder.iterdir()
        if path.suffix in (*SOURCE_SUFFIXES, ".jinja", ".py") and not path.name.startswith(".")
    }
    return digest([version("rigwatch"), text_hashes(files)])


def folder_name(board: str, capture: bool) -> str:
    """Under `firmware/`. A capture image lies beside the monitor, so that neither replaces the other."""
    return f"{board}.capture" if capture else board


def relative_path(path: Path, start: Path) -> str:
    """So that a project folder can be moved as a whole."""
    try:
        return Path(os.path.relpath(path.resolve(), start.resolve())).as_posix()
    except ValueError:  # on another drive
        return path.resolve().as_posix()


def current_build(firmware_dir: Path, board: Board, monitors: Sequence[Monitor] | None) -> BuildRecord:
    """The record of an image of these monitors (of a capture image for None), or else a `StaleError`."""
    path = firmware_dir / RECORD_FILE
    if not path.exists():
        capture = {} if monitors else {"capture": True, "channels": "NAME:RATE"}
        build = step("build", firmware_dir.parent.parent, board=board.argument, **capture)
        raise InputError(f"{firmware_dir}: there is no image for {board.name} yet. Run: {build}")
    record = BuildRecord.load(path)
    if reason := _stale_reason(record, firmware_dir, board, monitors):
        raise StaleError(f"{path}: stale: {reason}. Run: {rebuild_command(record, firmware_dir, board)}")
    return record


def plan_for(board: Board, plan: DevicePlan) -> DevicePlan:
    """Another board's `plan` says nothing of this one. One that names none is for any with inputs."""
    return plan if (find_board(plan.board) == board if plan.board else board.adc) else DevicePlan()


def last_build(firmware_dir: Path) -> BuildRecord | None:
    """The record in this folder, stale or not, if there is one that can be read."""
    try:
        return BuildRecord.load(firmware_dir / RECORD_FILE)
    except InputError:
        return None


def rebuild_command(record: BuildRecord, firmware_dir: Path, board: Board) -> str:
    """With the options that `build` was given. Without them, the new image would lack the user's sensors."""
    declared = record.channels if record.channels and not record.wiring else ()
    return step(
        "build",
        firmware_dir.parent.parent,
        board=board.argument,
        toolchain=None if record.toolchain == next(iter(board.toolchains), None) else record.toolchain,
        optimize="size" if record.optimize == "size" else None,
        sources=[(firmware_dir / name).resolve() for name in record.sources],
        unfamiliar=record.unfamiliar_asked,
        no_unfamiliar=record.unfamiliar_asked is False,
        capture=bool(record.channels),
        channels=[f"{one.name}:{one.rate:.9g}:{one.type}" for one in declared],
        wiring=record.wiring_file and (firmware_dir / record.wiring_file).resolve(),
        **(modbus_options(record.modbus, board) if record.modbus else {}),
    )


def _stale_reason(
    record: BuildRecord, folder: Path, board: Board, monitors: Sequence[Monitor] | None
) -> str | None:
    if reason := record.why_outdated(monitors):
        return reason
    if record.board_digest != board.digest():
        return f"the files of the board {board.name} have changed since the build"
    for name, expected in record.files.items():
        if name == CSV_FILE:  # a document, which a spreadsheet may have saved again
            continue
        if not (folder / name).is_file() or file_digest(folder / name) != expected:
            return f"{name} is not the file that was built"
    for name, expected in record.sources.items():  # an image outlives its sources, as on another computer
        if (folder / name).is_file() and file_digest(folder / name) != expected:
            return f"{(folder / name).resolve()} has changed since the build"
    if (
        record.wiring_file
        and (file := folder / record.wiring_file).is_file()
        and load_wiring(file) != record.wiring
    ):
        return f"{file.resolve()} has changed since the build"
    return None
