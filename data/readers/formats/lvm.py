"""LabVIEW measurement text, through lvm_read. The segments of a file follow each other."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ....core.decoding import open_text
from ....core.errors import InputError
from ...values import cells
from ...values.times import Step
from ..binary import library, library_errors, named_table
from ..table import Column, ReadRequest, Table


def _require_numbers(path: Path, lines: list[str], separator: str) -> None:
    """lvm_read turns whatever it cannot read into NaN, and pads rows that are cut off."""
    names: list[str] = []
    for number, line in enumerate(lines, 1):
        row = line.removesuffix("\n").split(separator)
        if row[0] == "X_Value" or line in ("\n", separator + "\n"):
            names = [name for name in row if name and name != "Comment"]
            continue
        for name, cell in zip(names, [*row, None], strict=False):
            if cell is None or not (cells.is_missing(cell) or cells.is_number(cell)):
                problem = "the row ends early" if cell is None else f"{cells.shown(cell)} is not a number"
                raise InputError(f'{path}: line {number}, column "{name}": {problem}. Correct or delete it.')


def _columns(segment: dict[str, Any]) -> dict[str, Any]:
    """Of several X columns, the first is kept."""
    pairs = list(zip(segment["Channel names"], segment["data"].T, strict=False))
    columns = {name: values for name, values in pairs if name not in ("X_Value", "Comment")}
    if len(columns) != sum(name not in ("X_Value", "Comment") for name, _ in pairs):
        raise ValueError("two channels have one name")
    columns |= {name: values for name, values in pairs[:1] if name == "X_Value"}
    return columns | ({"Comment": segment["comments"]} if "comments" in segment else {})


def _stated(path: Path, segments: list[dict[str, Any]], key: str) -> dict[str, Any]:
    """A line of the segments' headers, by channel. A first X column has no entry in it."""
    stated: dict[str, Any] = {}
    for segment in segments:
        names = segment["Channel names"]
        for name, value in zip(names[names[0] == "X_Value" :], segment.get(key, ()), strict=False):
            is_stated = value and value == value and name not in ("X_Value", "Comment")
            if is_stated and stated.setdefault(name, value) != value and key != "Delta_X":
                raise InputError(
                    f'{path}: "{name}" changes from {stated[name]} to {value}. Log it in one unit.'
                )
    return stated


def read(path: Path, request: ReadRequest) -> Iterator[Table]:
    lvm_read = library("lvm_read", "lvm", path)
    with library_errors(path, "LVM", whole=True):
        with open_text(path, request.options.encoding) as stream:
            lines = stream.readlines()
        separator = next((line[9] for line in lines[:20] if line.startswith("Separator")), "\t")
        _require_numbers(path, lines, separator)
        if separator != ",":  # old files do not state their decimal mark, and lvm_read assumes a point
            lines = [
                line.replace(",", ".") if line[0] in f"{separator}-0123456789" else line for line in lines
            ]
        # Not `read`, which would unpickle a file that lies beside this one.
        content = lvm_read.read_lines(lines, separator)
        headed = [content[index] for index in range(content["Segments"])]
        segments = list(map(_columns, headed))
        units, deltas = (_stated(path, headed, key) for key in ("Y_Unit_Label", "Delta_X"))
        # LabVIEW writes 1 for samples that have no timing.
        steps = {name: Step(float(delta)) for name, delta in deltas.items() if 0 < float(delta) != 1}
    if any(list(segment) != list(segments[0]) for segment in segments):
        raise InputError(f"{path}: its segments have different channels. Save each kind in its own file.")

    def load(name: str) -> Column:
        joined = np.concatenate([segment[name] for segment in segments])
        return list(joined.tolist()) if name == "Comment" else joined

    yield named_table(
        path,
        request,
        list(segments[0]),
        load,
        max(len(load(name)) for name in segments[0]),
        units=units,
        steps=steps,
    )
