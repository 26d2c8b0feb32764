"""A run sheet: a row for each run of a campaign, as `plan` writes it and a spreadsheet may save it again."""

import contextlib
import logging
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import numpy as np

from ...core.errors import InputError
from ...core.spelling import option, step
from ...core.text import csv_text
from ..readers.reading import read_chunks, read_table
from ..readers.table import ReadRequest, Table
from ..values.cells import as_texts, is_missing, name_key, value_key
from ..values.patterns import find_files, visible_entries

COLUMNS = ("order", "run", "day", "unit", "state", "cycles")
LIMITS = ("min_tpr", "max_fpr")
"""Columns that carry the requirement to the study, in their first row."""
DATE = "date"
"""A column that users may add, with the day on which each run was really recorded."""
CYCLES = "cycles"
RECORDED = CYCLES + "/{state}/{unit}/{run}@{started}/{number}.csv"
"""The files of a sheet's runs, as `record` writes them."""
SIMULATED = "simulated"
"""In place of the time at which a run was started."""
_LARGEST = 2**21
"""Bytes; a larger file is not opened to see whether it is a sheet."""
_REMARKS = re.compile(r"(?i)\b(notes?|comments?|remarks?|done|recorded|date|time|file(name)?)\b")


@dataclass(frozen=True)
class SheetRow:
    order: int
    run: str
    day: str
    unit: str
    state: str
    cycles: int
    conditions: Mapping[str, str]
    """Empty where one is yet to be measured."""

    def set_up(self) -> str:
        """For the operator."""
        stated = "".join(f", {name} {value}" for name, value in self.conditions.items() if value)
        return f"unit {self.unit}, state {self.state}{stated}"


@dataclass(frozen=True)
class RunSheet:
    path: Path
    rows: Sequence[SheetRow]
    """In their order, however the file is sorted."""
    limits: Mapping[str, float]
    dates: Mapping[str, str]
    """By run, where they were filled in."""

    @property
    def conditions(self) -> list[str]:
        return list(self.rows[0].conditions)


def is_condition(name: str) -> bool:
    """False of the sheet's own columns, and of remarks, which may well name the fault."""
    own = name_key(name) in map(name_key, (*COLUMNS, *LIMITS, "started", "number", "position"))
    return bool(name) and not own and not _REMARKS.fullmatch(name.strip())


def run_folder_of(root: Path, row: SheetRow, started: str) -> Path:
    return (root / RECORDED.format(**vars(row), started=started, number=0)).parent


def recorded_runs(root: Path) -> list[tuple[str, Path]]:
    """The name and the folder of each run that `record` has put in `root`, with or without a sheet."""
    folders = (one for one in sorted(root.glob(f"{CYCLES}/*/*/*")) if any(one.glob("*.csv")))
    return [(folder.name.partition("@")[0], folder) for folder in folders]


def find_sheet(source: Path) -> RunSheet | None:
    """The sheet, in the folder `source` or beside it, after whose runs most of its files are named."""
    folders = (source, source.resolve().parent) if source.is_dir() else ()
    listings = ((folder, sorted(visible_entries(folder))) for folder in folders if os.access(folder, os.R_OK))
    tables = (folder / name for folder, names in listings for name in names)
    sheets = list(filter(None, map(_as_sheet, tables)))
    files = find_files(source, "**", str(source)) if sheets else []
    words = [set(map(value_key, re.split(r"[\W_]", file.name))) for file in files]

    def fits(sheet: RunSheet) -> bool:
        runs = {value_key(row.run) for row in sheet.rows}
        return 2 * sum(not own.isdisjoint(runs) for own in words) >= len(files) > 0

    if len(fitting := list(filter(fits, sheets))) > 1:
        raise InputError(
            f"{source}: its files may follow {fitting[0].path} or {fitting[1].path}. Name the right one in "
            f"{option('sheet')}."
        )
    return next(iter(fitting), None)


def _as_sheet(path: Path) -> RunSheet | None:
    if path.suffix.lower() not in (".csv", ".xlsx") or not path.is_file() or path.stat().st_size > _LARGEST:
        return None
    is_sheet = False
    with contextlib.suppress(InputError, OSError):
        if path.suffix.lower() == ".csv":  # a folder may hold thousands of recordings
            with path.open("rb") as stream:
                start = stream.read(4096).replace(b"\0", b"").lower()
            if not all(name.encode() in start for name in COLUMNS):
                return None
        with contextlib.closing(read_chunks(path, ReadRequest(expected=COLUMNS))) as chunks:
            is_sheet = set(COLUMNS) <= set(map(name_key, next(chunks).columns))
    try:
        return read_sheet(path) if is_sheet else None
    except InputError as error:  # it may belong to other recordings
        logging.getLogger(__name__).warning("This run sheet is not used. %s", error)
        return None


def sheet_text(rows: Sequence[SheetRow], limits: Mapping[str, float]) -> str:
    lines: list[list[object]] = [[*COLUMNS, *rows[0].conditions, *limits]]
    for row in rows:
        values = (Decimal(v) if re.fullmatch(r"-\d+(\.\d+)?", v) else v for v in row.conditions.values())
        stated = limits.values() if row is rows[0] else [""] * len(limits)
        lines.append([*(getattr(row, name) for name in COLUMNS), *values, *stated])
    text = csv_text(lines)
    return text if text.isascii() else f"\ufeff{text}"  # without which Excel does not read UTF-8


def read_sheet(path: Path) -> RunSheet:
    table = read_table(path, expected=COLUMNS)
    if lacking := [name for name in COLUMNS if not table.find(name)]:
        raise InputError(
            f'{path}: is no run sheet, as it has no column "{lacking[0]}". `{step("plan", sheet="FILE")}` '
            "writes one."
        )
    texts = {name: table.texts(name).tolist() for name in ("run", "day", "unit", "state")}
    order, cycles = _counts(table, "order"), _counts(table, "cycles")
    seen: dict[str, int] = {}
    for row, run in enumerate(texts["run"]):
        for name in (name for name, cells in texts.items() if not cells[row]):
            raise InputError(f"{table.place(row, name)}: is empty. Fill it in, or delete the row.")
        if seen.setdefault(value_key(run), row) != row:
            raise InputError(f'{table.place(row, "run")}: "{run}" stands twice. Give each run its own name.')
    conditions = {name: _filled(table, name) for name in table.columns if is_condition(name)}
    rows = [
        SheetRow(
            order=order[row],
            cycles=cycles[row],
            conditions={name: cells[row] for name, cells in conditions.items()},
            **{name: cells[row] for name, cells in texts.items()},
        )
        for row in np.argsort(order, kind="stable").tolist()
    ]
    limits = {name: limit for name in LIMITS if table.find(name) and (limit := _limit(table, name))}
    dates = dict(zip(texts["run"], table.texts(DATE).tolist(), strict=True)) if table.find(DATE) else {}
    return RunSheet(path, rows, limits, {run: date for run, date in dates.items() if date})


def _filled(table: Table, name: str) -> list[str]:
    """Numbers as Python spells them, whatever the file's decimal mark."""
    values = table.measured(name)
    return ["" if values.dtype.kind == "f" and is_missing(text) else text for text in as_texts(values)]


def _counts(table: Table, name: str) -> list[int]:
    numbers = table.numbers(name)
    for row in np.flatnonzero(~(numbers >= 1) | (numbers % 1 != 0))[:1].tolist():
        raise InputError(f"{table.place(row, name)}: is no whole number from 1. Correct it.")
    return [int(number) for number in numbers]


def _limit(table: Table, name: str) -> float | None:
    numbers = table.numbers(name)
    for row in np.flatnonzero(~np.isnan(numbers))[:1].tolist():
        if not 0 < numbers[row] < 1:
            raise InputError(f"{table.place(row, name)}: is not between 0 and 1. Write 5% as 0.05.")
        return float(numbers[row])
    return None
