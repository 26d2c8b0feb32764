"""LabVIEW TDMS, through npTDMS. Only the channels that are asked for are loaded."""

import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from ....core.errors import InputError, closest
from ...values.times import Step
from ..binary import as_cell, as_column, check_size, library, library_errors, named_table
from ..table import Column, ReadRequest, Table


@contextmanager
def _complaints() -> Iterator[list[str]]:
    """npTDMS only logs that a file is cut off or a scale unknown, and then returns what it has."""
    complaints: list[str] = []

    def note(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING:
            complaints.append(record.getMessage())
        return record.levelno < logging.WARNING

    loggers = [logging.getLogger(f"nptdms.{name}") for name in ("reader", "tdms_segment", "scaling")]
    for logger in loggers:
        logger.addFilter(note)
    try:
        yield complaints
    finally:
        for logger in loggers:
            logger.removeFilter(note)


def _last_length_is_unset(stream: BinaryIO) -> bool:
    """A segment's first 28 bytes give its length, which a logger that stops abruptly leaves at -1."""
    stream.seek(0)
    while len(lead := stream.read(28)) == 28:
        length = int.from_bytes(lead[12:20], "big" if lead[4] & 64 else "little")
        if length >= 2**62:
            return length == 2**64 - 1
        stream.seek(length, 1)
    return False


def _remarks(path: Path, stream: BinaryIO, complaints: Sequence[str]) -> list[str]:
    cuts = [text for text in complaints if "segment" in text.lower()]
    if cuts and not _last_length_is_unset(stream):
        raise InputError(f"{path}: is cut off ({cuts[0]}). Copy it again, or defragment it.")
    return (
        ["was not closed by its logger, so it was read as far as it goes"] if cuts else list(complaints[:1])
    )


def read(path: Path, request: ReadRequest) -> Iterator[Table]:
    nptdms = library("nptdms", "tdms", path)
    with library_errors(path, "TDMS"), path.open("rb") as stream:
        with _complaints() as complaints:
            file = nptdms.TdmsFile.open(stream)
        remarks = _remarks(path, stream, complaints)
        groups, chosen = {group.name: group for group in file.groups()}, request.options.sheet
        if chosen and chosen not in groups:
            raise InputError(f'{path}: has no group "{chosen}". {closest(chosen, groups)}')
        listed = [c for name, group in groups.items() if chosen in (None, name) for c in group.channels()]
        uses = Counter(channel.name for channel in listed)
        channels = {c.name if uses[c.name] == 1 else f"{c.group_name}/{c.name}": c for c in listed}
        properties = {name: value for name, value in file.properties.items() if name not in channels}

        def load(name: str) -> Column:
            if name in properties:
                return [as_cell(properties[name])]
            check_size(path, [len(channels[name])])
            with _complaints() as complaints:
                values = channels[name][:]
            for complaint in (text for text in complaints if "scale" in text):
                raise InputError(
                    f'{path}: "{name}" has a scale that cannot be applied ({complaint}), so its values '
                    "would be raw counts. Export it with scaled values."
                )
            return as_column(values)

        units = {name: str(c.properties.get("unit_string", "")) for name, c in channels.items()}
        stated = {name: c.properties.get("wf_increment") for name, c in channels.items()}
        # LabVIEW writes 1 for samples that have no timing.
        steps = {
            name: Step(step) for name, step in stated.items() if isinstance(step, float) and 0 < step != 1
        }
        rows = max(map(len, listed), default=0)
        table = named_table(path, request, [*channels, *properties], load, rows, units=units, steps=steps)
        yield replace(table, remarks=remarks)
