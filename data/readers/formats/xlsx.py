"""Excel workbooks, through openpyxl."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any

from ....core.errors import InputError, closest
from ...values import limits
from ...values.cells import currency_sign, folded
from ..binary import as_cell, check_unpacked_size, library, library_errors
from ..table import Cell, ReadRequest, Table, as_text
from ..text.heading import (
    ABOVE_DATA,
    IN_TOTALS,
    SAMPLE_ROWS,
    SUMMARY_REMARK,
    Row,
    find_heading,
    hits,
    rows_above_summary,
)


@contextmanager
def _workbook(path: Path, *, formulas: bool = False) -> Iterator[Any]:
    """Its cells hold their results, unless their `formulas` are asked for."""
    openpyxl = library("openpyxl", "xlsx", path)
    with library_errors(path, "Excel"), warnings.catch_warnings(action="ignore"):  # about styles it lacks
        check_unpacked_size(path, "Save it as CSV.")
        with closing(openpyxl.load_workbook(path, read_only=True, data_only=not formulas)) as workbook:
            yield workbook


def _rows(path: Path, sheet: Any) -> Iterator[tuple[int, list[Cell]]]:
    """The rows that are not blank, without the empty cells at their ends."""
    sheet.reset_dimensions()  # some programs record them wrongly, which would cut the table short
    cells = 0
    for number, values in enumerate(sheet.iter_rows(values_only=True), 1):
        if (cells := cells + len(values) + 1) > limits.WORKBOOK_CELLS:
            raise InputError(f"{path}: has over {limits.WORKBOOK_CELLS:,} cells. Save it as CSV or Parquet.")
        row = [as_cell(value) for value in values]
        while row and isinstance(row[-1], str) and not row[-1].strip():
            row.pop()
        if row:
            yield number, row


def _as_texts(rows: Iterator[tuple[int, list[Cell]]], most: int) -> list[Row]:
    return [(number, [as_text(cell) for cell in row]) for number, row in islice(rows, most)]


def _sheet(path: Path, workbook: Any, request: ReadRequest) -> Any:
    """The one that is named, or else the only one with the expected columns."""
    sheets = {sheet.title: sheet for sheet in workbook.worksheets}
    if name := request.options.sheet:
        for title, sheet in sheets.items():
            if folded(title) == folded(name):
                return sheet
        raise InputError(f'{path}: has no sheet "{name}". {closest(name, sheets)}')
    merits = {
        title: max((hits(row, request.expected) for _, row in _as_texts(_rows(path, sheet), 50)), default=-1)
        for title, sheet in sheets.items()
    }
    best = [title for title, merit in merits.items() if merit == max(merits.values())]
    if len(best) > 1 and merits[best[0]] >= 0:
        raise InputError(
            f'{path}: sheets "{best[0]}" and "{best[1]}" could both hold the data. '
            f'Choose with sheet = "{best[0]}" in the study, or keep one sheet.'
        )
    return sheets[best[0]]


def _require_results(path: Path, sheet: Any, rows: Sequence[tuple[int, list[Cell]]]) -> None:
    """A formula that was never calculated reads as an empty cell."""
    results = dict(rows)
    for number, row in _rows(path, sheet):
        for column, cell in enumerate(row):
            result = results.get(number, [])[column : column + 1]
            if isinstance(cell, str) and cell.startswith("=") and result in ([], [""]) and '""' not in cell:
                raise InputError(
                    f"{path}: row {number}, column {column + 1}: holds a formula but not its result. "
                    "Open the workbook in a spreadsheet program and save it."
                )


def _displayed_sign(number_format: str) -> str:
    """From `[$€-407]0.00`, `"$"0.00` or `0.00 "CHF"`. Other brackets hold colours and languages."""
    found = re.search(r"\[\$([^]-]+)", number_format) or re.search(
        r'([$€£¥₹₩₽₺]|(?<=[" ])[A-Z]{3}(?= ?"))', re.sub(r"\[.*?]", "", number_format)
    )
    return currency_sign(found[1].strip()) if found else ""


def _displayed_signs(path: Path, request: ReadRequest, index: int, lines: Sequence[int]) -> list[str]:
    with _workbook(path) as workbook:
        sheet = _sheet(path, workbook, request)
        sheet.reset_dimensions()
        column = sheet.iter_rows(min_col=index + 1, max_col=index + 1, max_row=lines[-1])
        formats = [cell.number_format or "" for (cell,) in column]
    return [_displayed_sign(formats[line - 1]) for line in lines]


def read(path: Path, request: ReadRequest) -> Iterator[Table]:
    with _workbook(path) as workbook:
        sheet = _sheet(path, workbook, request)
        rows = list(_rows(path, sheet))
    if len({len(row) for _, row in rows}) > 1 or any("" in row for _, row in rows):
        with _workbook(path, formulas=True) as workbook:
            _require_results(path, workbook[sheet.title], rows)
    sample = _as_texts(iter(rows), SAMPLE_ROWS + (request.options.header_line or 0))
    heading = find_heading(path, sample, request, "row")
    body = [(number, row) for number, row in rows if number >= heading.data_line]
    kept = rows_above_summary(len(body), lambda row: next(filter(None, map(as_text, body[row][1])), ""))
    names, remarks = heading.names, [*heading.remarks, *[SUMMARY_REMARK] * (kept < len(body))]
    request.passed.update({ABOVE_DATA: len(rows) - len(body), IN_TOTALS: len(body) - kept})
    del body[kept:]

    def load(index: int) -> list[Cell]:
        return [row[index] if index < len(row) else "" for _, row in body]

    lines = [number for number, _ in body]
    signs = cache(lambda index: _displayed_signs(path, request, index, lines))
    yield Table(
        path,
        names,
        load,
        lines,
        request.options,
        "row",
        None,
        remarks,
        load_signs=signs,
        units=heading.units,
        steps=heading.steps,
        first_row=[as_text(cell) for _, row in body[:1] for cell in row],
    )
