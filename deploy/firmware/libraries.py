"""The monitor or the capture firmware as a library for someone else's build: files by their relative path."""

from collections.abc import Mapping, Sequence

from ...core.defaults import DEFAULT_BAUD
from ...core.monitor import Monitor
from ..capture.channels import CaptureChannel
from ..export import DEFAULT_PREFIX
from ..export.c_text import render
from ..runtime.tables import wants_storage, without_flags
from .boards import DEFAULT_RX_BUFFER, TEMPLATES
from .sources import IMAGE_HEADER, RUNTIME, capture_sources, firmware_sources

# The host sends no more at once than the runtime can queue, and an AVR's Serial holds only 64 bytes.
_RX_BUFFERS = {"arduino": 64, "cmake": DEFAULT_RX_BUFFER}
_SENTENCES = {
    "monitor": "A fault monitor that rigwatch generated.",
    "capture": "Streams samples for rigwatch to record.",
}
_CONSTANTS = {"RW_LIBRARY": 1}
_STORAGE_HEADER = TEMPLATES / "startup" / "parts" / "rw_board_storage.h"
_FOR_STORAGE = ("rw_storage_config.h", "rw_storage_eeprom.c")


def monitor_library(
    kind: str, monitors: Sequence[Monitor], optimize: str = "speed", unfamiliar: bool = False
) -> dict[str, str]:
    """These `monitors` as a library of this `kind`: "arduino", or "cmake", also for Zephyr and PlatformIO.

    Their `unfamiliar` flags must be asked for, as only the application knows what room and time it has.
    """
    sources = firmware_sources(
        monitors if unfamiliar else without_flags(monitors), kind, optimize=optimize, sensors=True,
        rx_buffer=_RX_BUFFERS[kind], scarce_ram=kind == "arduino", constants=_CONSTANTS,
        storage=bool(wants_storage(monitors)),  # never unasked: the memory is the application's
    )  # fmt: skip
    if wants_storage(monitors):
        sources[_STORAGE_HEADER.name] = _STORAGE_HEADER.read_text(encoding="utf-8")
    return _library(kind, "monitor", sources, DEFAULT_BAUD)


def capture_library(kind: str, channels: Sequence[CaptureChannel], baud: int | None) -> dict[str, str]:
    """A library of this `kind`, "arduino" or "cmake", that streams `channels` on a port of rate `baud`."""
    baud = DEFAULT_BAUD if baud is None else baud
    sources = capture_sources(
        channels, kind, baud=baud, rx_buffer=_RX_BUFFERS[kind], sensors=True, constants=_CONSTANTS
    )
    return _library(kind, "capture", sources, baud)


def is_generated(name: str) -> bool:
    """Whether a library can have a source of this `name`, as opposed to one that its user put there."""
    optional = (IMAGE_HEADER, _STORAGE_HEADER.name, *_FOR_STORAGE)
    return name.startswith(DEFAULT_PREFIX) or name in optional or (RUNTIME / name).exists()


def _library(kind: str, role: str, sources: Mapping[str, str], baud: int) -> dict[str, str]:
    name = f"Rigwatch{role.title()}"
    compiled = sorted(file for file in sources if file.endswith(".c") and file != "rw_main.c")
    models = [file for file in compiled if file.startswith(DEFAULT_PREFIX)]
    runtime = [file for file in compiled if file not in models]
    fields = {"kind": kind, "role": role, "name": name, "sentence": _SENTENCES[role], "baud": baud}
    files = {}
    for folder in (TEMPLATES / "libraries" / "common", TEMPLATES / "libraries" / kind):
        for path in sorted(folder.rglob("*")):
            if path.is_dir() or (path.name in _FOR_STORAGE and _STORAGE_HEADER.name not in sources):
                continue
            place = path.relative_to(folder).as_posix().replace("Monitor", role.title()).replace("NAME", name)
            files[place] = render(path, **fields, models=models, runtime=runtime)
    for file, text in sources.items():
        if file != "rw_main.c":  # a model only compares bits, so no option changes its answers
            files[f"src/{file}"] = f'#include "rw_rounding.h"\n{text}' if file in runtime else text
    return {f"{name}/{place}": text for place, text in files.items()} if kind == "arduino" else files
