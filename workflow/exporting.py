"""The work of `export`: the monitor's model as files for other builds and runtimes."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from ..core.monitor import Monitor
from ..deploy.export import c_sources, onnx_model


def earlier_sources(paths: Iterable[Path]) -> list[Path]:
    """A build that takes every file of a library's folder must not meet those of an earlier monitor."""
    from ..deploy.firmware.libraries import is_generated

    folders = {path.parent for path in paths}
    return [path for folder in folders for path in folder.glob("rw_*") if is_generated(path.name)]


def capture_files(format: str, channels: Sequence[str], baud: int | None) -> Mapping[str, str | bytes]:
    from ..deploy.capture.channels import parse_channel
    from ..deploy.firmware.libraries import capture_library

    library = capture_library(format, [parse_channel(text) for text in channels], baud)
    folder = "arduino" if format == "arduino" else "cmake.capture"
    return {f"{folder}/{name}": text for name, text in library.items()}


def monitor_files(
    monitors: Sequence[Monitor], format: str, prefix: str, optimize: str, alarm_only: bool
) -> Mapping[str, str | bytes]:
    named = dict(zip(_suffixes(monitors), monitors, strict=True))
    if format == "onnx":
        return {f"model{suffix}.onnx": onnx_model(monitor) for suffix, monitor in named.items()}
    if format == "c":
        sources = (
            c_sources(monitor, prefix + suffix, optimize, alarm_only) for suffix, monitor in named.items()
        )
        return {name: text for pair in sources for name, text in pair.items()}
    from ..deploy.firmware.libraries import monitor_library

    return {f"{format}/{name}": text for name, text in monitor_library(format, monitors, optimize).items()}


def _suffixes(monitors: Sequence[Monitor]) -> list[str]:
    """`_leak` for the fault "leak"; the detector's number is added if C could not tell the names apart."""
    if len(monitors) == 1:
        return [""]
    names = [
        "".join(f"_{word}" for word in re.findall("[A-Za-z0-9]+", monitor.fault or ""))
        for monitor in monitors
    ]
    if all(names) and len({name.upper() for name in names}) == len(names):
        return names
    return [f"{name}_{number}" for number, name in enumerate(names)]
