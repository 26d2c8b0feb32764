"""Captured cycles on disk: a CSV file for each, and a study that reads them."""

import json
import re
import threading
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...core.arrays import Floats, Singles
from ...core.errors import InputError
from ...core.text import csv_text
from ...core.workspace.files import digest, write_file, write_files
from ...core.workspace.records import Stored
from .channels import CaptureChannel

MANIFEST = "capture.json"
STUDY = "study.toml"
HEALTHY = "healthy"
_PATTERN = "cycles/{label}/{unit}/{run}/{number}.csv"
_PLAIN = re.compile(r"[^\W_]([\w .+-]{0,62}\w)?")
_RESERVED_ON_WINDOWS = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)
_opening = threading.Lock()
"""The devices of a rig come to a new folder together, and the first settles its channels."""


class Capture(Stored):
    """What every cycle in a folder was recorded with."""

    channels: tuple[CaptureChannel, ...]
    test_pattern: bool
    emulated: bool = False

    def describe(self) -> str:
        channels = ", ".join(
            f"{one.name}:{one.rate:g}:{one.type}"
            + f" (gain {one.gain:g}, offset {one.offset:g})" * one.is_scaled
            for one in self.channels
        )
        return "a test pattern on " * self.test_pattern + channels + " from an emulator" * self.emulated


def check_folder_name(option: str, name: str) -> None:
    if not _PLAIN.fullmatch(name) or _RESERVED_ON_WINDOWS.fullmatch(name):
        raise InputError(
            f'--{option}: "{name}" cannot name a folder everywhere. Use up to 64 letters, digits, spaces and '
            '"_.+-", with a letter or digit at each end.'
        )


def as_folder_name(name: str) -> str:
    """The `name`, or where that cannot name a folder everywhere, a like one that no other name gets."""
    if _PLAIN.fullmatch(name) and not _RESERVED_ON_WINDOWS.fullmatch(name):
        return name
    return "-".join([*re.findall(r"[^\W_]+", name[:50]), digest(name)[:6]])


class CaptureFolder:
    """Cycles are numbered across the whole folder, so that numbers give their order."""

    def __init__(self, root: Path, capture: Capture) -> None:
        self._root, self._capture = root, capture
        with _opening:
            if (root / MANIFEST).exists() and (earlier := Capture.load(root / MANIFEST)) != capture:
                raise InputError(
                    f"{root}: holds recordings of {earlier.describe()}, and the device sends "
                    f"{capture.describe()}. Record into another folder."
                )
            files = {root / MANIFEST: capture.to_json(), root / STUDY: _study(capture)}
            write_files({path: text for path, text in files.items() if not path.exists()})
        names = (path.stem for path in root.glob(re.sub(r"{\w+}", "*", _PATTERN)))
        self._number = max((int(name) for name in names if name.isdecimal()), default=0)

    def add(self, samples: Sequence[Singles], label: str, unit: str, run: str) -> None:
        while True:  # another recorder may share the folder
            self._number += 1
            path = self._root / _PATTERN.format(label=label, unit=unit, run=run, number=f"{self._number:06}")
            if not path.exists():
                write_file(path, cycle_text(self._capture.channels, samples))
                return


def cycle_text(
    channels: Sequence[CaptureChannel], samples: Sequence[Singles | Floats], whole: bool = False
) -> str:
    """A row for each sample of the fastest channel; a slower one leaves cells empty between its own.

    A cycle can end between two channels' samples, which leaves a last row incomplete. It is cut off,
    unless the cycle must stay `whole` as a monitor has decided on it.
    """
    fastest = max(channel.rate for channel in channels)
    pairs = list(zip(channels, samples, strict=True))
    paces = [fastest / channel.rate if channel.rate else 1 for channel in channels]
    rows_of = [
        (np.arange(len(one)) * pace + 1e-6).astype(np.int64) for one, pace in zip(samples, paces, strict=True)
    ]
    if whole:
        rows = 1 + max(int(places.max(initial=0)) for places in rows_of)
    else:
        rows = min(len(values) for channel, values in pairs if channel.rate == fastest)
    cells = np.full((rows, len(channels)), "", object)
    for column, ((channel, values), places) in enumerate(zip(pairs, rows_of, strict=True)):
        kept = values[places < rows]
        # In full: the shortest decimal of a float32 would read back as another float64.
        cells[places[: len(kept)], column] = kept.astype(np.int64 if channel.type == "i16" else np.float64)
    return csv_text([[channel.name for channel in channels], *cells.tolist()])


def _study(capture: Capture) -> str:
    fastest = max(channel.rate for channel in capture.channels)
    lines = ["# Drafted by rigwatch record. Give each sensor its price, and list the healthy labels."]
    if capture.test_pattern or capture.emulated:
        lines.append("simulated = true  # no real machine was measured")
    lines += [
        "",
        "[data]",
        f'files = "{_PATTERN}"',
        'cycle = "file"',
        'separator = ","',
        'decimal = "."',
        "header_line = 1",
        f"rate = {fastest!r}",
        'run = ["unit", "run"]',
        'unit = "unit"',
        'order = "number"',
        "tolerance = { jittered = true }  # each cycle began at any phase of the device's timer",
        '# day = "run"  # if every run keeps its default name, which is its date and time',
        "",
        "[label]",
        'field = "label"',
        f'healthy = ["{HEALTHY}"]',
    ]
    for channel in capture.channels:
        lines += ["", f"[sensors.{json.dumps(channel.name, ensure_ascii=False)}]", "# price = 0"]
        if channel.rate != fastest:
            lines.append(f"rate = {channel.rate!r}")
        if channel.is_scaled:
            lines.append(f"calibration = {{ gain = {channel.gain!r}, offset = {channel.offset!r} }}")
    return "\n".join(lines) + "\n"
