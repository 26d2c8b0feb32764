"""Delimited text: how a file is written (its separator, heading and decimal mark), and its rows in chunks."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import TextIO

from ....core.decoding import NO_TEXT, open_text
from ....core.errors import InputError
from ...values import cells, limits
from ...values.patterns import matching_names, wildcards_as_regex
from ...values.times import time_unit
from ..table import ReadRequest, Table
from . import serial_logs
from .columnar import Rows
from .heading import (
    ABOVE_DATA,
    IN_TOTALS,
    SAMPLE_ROWS,
    SUMMARY_REMARK,
    Heading,
    Row,
    filled_width,
    find_heading,
    hits,
    may_be_summary,
    rows_above_summary,
)

BLANKS = " "
"""As a separator: any run of spaces and tabs."""
_SEPARATORS = ("\t", ";", "|", ",", BLANKS)
SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".data", ".asc", ".log")
CHUNK_CHARACTERS = 2**21
_NOT_DATA = "If it is not data, delete it, or pass over it with data_line or ignore_lines."
_GUESSED = 'is not UTF-8, so it was read as Windows-1252; if its words look right, state encoding = "cp1252"'
_ISO = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d")
_BETWEEN_CELLS = "\x1f"


@dataclass(frozen=True)
class Dialect:
    """What holds for all of a file, as its start shows it."""

    separator: str
    heading: Heading
    mark: str | None
    shown_mark: str | None
    cells_in_row: int
    """With the empty ones that trailing separators make."""
    first_row: Sequence[str]


def split_line(line: str, separator: str) -> list[str]:
    """One line's cells, however it is quoted."""
    if '"' not in line:
        return line.split(None if separator == BLANKS else separator)
    try:
        return next(csv.reader([line.strip(" ")], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return [line]


def _commas_are_decimal(body: Sequence[str], separator: str) -> bool:
    found = [cell for line in body for cell in split_line(line, separator) if "," in cell]
    return all(separator in line for line in body) and all(map(cells.is_number, found))


def _sniff_separator(lines: Sequence[str], expected: Sequence[str]) -> str:
    """The one that reveals the expected names; failing that, the one that reveals the most numbers."""
    filled = list(islice((line[:2000] for line in lines if line.strip(" \t,;|")), 40))
    body = filled[len(filled) // 2 :][-4:]
    present = [s for s in _SEPARATORS if 2 * sum(s in line.strip(" ") for line in body) >= max(len(body), 1)]
    lone_numbers = present == [","] and all(cells.is_number(line) for line in filled if "," in line)
    if lone_numbers and any(hits([line], expected) for line in filled):
        return ";"  # one named column, with decimal commas
    if len(present) < 2 and present != [BLANKS]:
        return present[0] if present else next((s for s in _SEPARATORS[:4] if s in "".join(filled[:1])), ";")

    def merit(separator: str) -> tuple[int, int, float]:
        found = [cell for line in body for cell in split_line(line, separator)]
        numbers = sum(map(cells.is_amount, found))
        if separator == BLANKS and any(re.search("[,;|]", c) and not cells.is_number(c) for c in found):
            return -1, 0, 0
        if separator == "," and any(_commas_are_decimal(body, other) for other in _SEPARATORS[:3]):
            numbers = 0
        named = max(hits(split_line(line, separator), expected[:8]) for line in filled)
        return named, numbers, numbers / max(len(found), 1)

    return max([*present, ";"], key=merit)


def records(path: Path, lines: Sequence[str], first: int, separator: str) -> Iterator[Row]:
    """Each row with its first line; a quoted cell may span lines."""
    ended = (
        line.rstrip(" ") + "\n" if separator != BLANKS else line.replace("\t", " ").strip() + "\n"
        for line in lines
    )
    reader, done = csv.reader(chain(ended, ["\x03"]), delimiter=separator, skipinitialspace=True), 0
    try:
        for row in reader:
            if reader.line_num > len(lines):
                if done < len(lines):
                    raise csv.Error
                return
            yield first + done, row
            done = reader.line_num
    except csv.Error:
        raise InputError(f"{path}: line {first + done}: a quote opens and never closes. Remove it.") from None


def sniff(path: Path, text: str, request: ReadRequest) -> Dialect:
    """From the `text` with which the file starts."""
    options = request.options
    most = max(options.header_line or 1, options.data_line or 1) + 2 * SAMPLE_ROWS + 1
    lines = text.split("\n", most)[:most]
    if "\0" in lines[0] or sum(line.count("\0") for line in lines[:20]) > 20:
        raise InputError(
            f'{path}: {NO_TEXT} If it is UTF-16 without a byte-order mark, state encoding = "utf-16-le".'
        )
    declared = re.fullmatch(r'"?sep=(.)"?[,;\t]*', lines[0], re.IGNORECASE)
    start = max(options.header_line or options.data_line or 1, 2 if declared else 1) - 1
    sample = lines[start : start + 2 * SAMPLE_ROWS]
    separator = options.separator or (declared[1] if declared else _sniff_separator(sample, request.expected))
    if any(line.count('"') % 2 for line in sample[:3]):  # a heading may be wrapped over lines
        split = records(path, text.removesuffix("\n").split("\n")[start:], start + 1, separator)
    else:
        split = ((number, split_line(line, separator)) for number, line in enumerate(sample, start + 1))
    if options.data_line and not options.header_line:
        split = chain(((n, split_line(line, separator)) for n, line in enumerate(lines[:start], 1)), split)
    rows = list(islice((row for row in split if "".join(row[1]).strip()), start + SAMPLE_ROWS))
    heading = find_heading(path, rows, request)
    body = [row for number, row in rows if number >= heading.data_line]
    width = max(len(heading.names), len(body[-1]) if body else 0)
    first = body[0] if body else ()
    marks = cells.decimal_marks({cell for row in body[:: len(body) // 20 + 1] for cell in row[:100]})
    if not marks and separator != ";" and not any("," in "".join(row[:100]) for row in body):
        return Dialect(
            separator, heading, options.decimal or ".", "." if separator == "," else None, width, first
        )
    shown = marks.pop() if len(marks) == 1 else None
    return Dialect(separator, heading, options.decimal or shown, shown, width, first)


def _chunks(path: Path, stream: TextIO, whole: bool) -> Iterator[str]:
    """Whole lines, never ending inside quotes."""
    total, most = 0, limits.WHOLE_FILE_BYTES if whole else limits.FILE_BYTES
    while text := stream.read(CHUNK_CHARACTERS):
        rest = stream.readline(limits.LINE_CHARACTERS)
        if len(rest) == limits.LINE_CHARACTERS:
            raise InputError(f"{path}: has a line of over {len(rest):,} characters. Is it a table?")
        text += rest
        if '"' in text and text.count('"') % 2:
            for line in islice(iter(lambda: stream.readline(limits.LINE_CHARACTERS), ""), 100):
                text += line
                if line.count('"') % 2:
                    break
        if (total := total + len(text)) > most:
            raise InputError(f"{path}: holds more than {most >> 30} GiB of text. Split it.")
        yield text if text.endswith("\n") else text + "\n"


def _is_status(row: Sequence[str], heading: Heading) -> bool:
    """Words on a line of another width, where every row of data starts with a number or a time."""
    first = row[0].strip()
    return (
        heading.starts_with_number
        and not filled_width(row) <= len(heading.names) <= len(row)
        and not re.match(r"[+-]?[.,]?\d|[+-]?inf", first, re.IGNORECASE)
        and not cells.is_missing(first)
    )


def _checked_rows(
    path: Path, rows: Iterator[Row], heading: Heading, remarks: list[str], passed: Counter[str]
) -> Iterator[Row]:
    names, width, statuses = heading.names, len(heading.names), []
    for line, row in rows:
        filled = filled_width(row)
        if not filled or row == ["\x1a"]:
            passed[serial_logs.BLANK] += 1
        elif (
            filled == width
            and not names[-1].isdigit()  # numbered columns look like data
            and cells.tidy(row[-1]) == names[-1]
            and tuple(map(cells.tidy, row[:width])) == names
        ):
            remarks.append("passed over a repeat of the header")
            passed[ABOVE_DATA] += 1
        elif row[0].startswith("#") and (len(row) < width or (filled == 1 < width)):
            remarks.append("passed over a comment that starts with #")
            passed[serial_logs.MESSAGES] += 1
        elif filled <= width <= len(row):
            yield line, row
        elif _is_status(row, heading):
            statuses.append(line)
            passed[serial_logs.MESSAGES] += 1
        elif len(row) < width:
            raise InputError(
                f'{path}: line {line}, column "{names[len(row)]}": the row ends after {len(row)} of {width} '
                f"cells. If it is cut off, complete it. {_NOT_DATA}"
            )
        else:
            raise InputError(
                f"{path}: line {line}, column {filled}: {cells.shown(row[filled - 1])} stands beyond the "
                f"{width} named columns. Name it in columns, or quote cells that hold the separator. "
                f"{_NOT_DATA}"
            )
    if statuses:
        remarks.append(serial_logs.status_remark(statuses))


def _as_table(path: Path, rows: Rows, lines: Sequence[int], dialect: Dialect, request: ReadRequest) -> Table:
    heading, first = dialect.heading, dialect.first_row
    dated = [at for at, cell in enumerate(first[:100]) if _ISO.match(cell) and not request.date_format]
    return Table(
        *(path, heading.names, rows.cells, lines, request.options, "line", dialect.mark, heading.remarks),
        load_numbers=rows.numbers,
        load_coded=rows.coded,
        load_seconds=lambda index: rows.seconds(index) if index in dated else None,
        shown_mark=dialect.shown_mark,
        units=heading.units,
        steps=heading.steps,
        first_row=first,
    )


def _likely_numbers(heading: Heading, request: ReadRequest) -> list[int]:
    """The numeric columns that the caller will ask for, so that one pass serves for all."""
    names = heading.names
    wanted = {
        name for pattern in (*request.channels, *request.expected) for name in matching_names(pattern, names)
    }
    if not (likely := [index for index in heading.numeric if names[index] in wanted]):
        return list(heading.numeric)
    times = [
        index for index in heading.numeric if request.channels and time_unit(names[index], "") is not None
    ]
    return sorted({*likely, *times[:1]})


def _regular_table(path: Path, text: str, first: int, dialect: Dialect, request: ReadRequest) -> Table | None:
    """None unless every line is a plain row of data, which is by far the commonest case."""
    separator, quoted = dialect.separator, '"' in text
    last = text[text.rfind("\n", 0, -1) + 1 :]
    if separator == BLANKS or not separator.isascii() or "#" in text or (quoted and ' "' in text):
        return None
    if may_be_summary(last.lstrip(separator).partition(separator)[0]):
        return None
    rows = Rows(text, dialect.cells_in_row, separator, dialect.mark, request.options.missing, quoted=quoted)
    count = rows.count(_likely_numbers(dialect.heading, request), len(dialect.heading.names))
    if count is None or (quoted and count != text.count("\n", 0, -1) + 1):
        return None
    return _as_table(path, rows, range(first, first + count), dialect, request)


def _irregular_table(path: Path, text: str, first: int, dialect: Dialect, request: ReadRequest) -> Table:
    separator, width, remarks = dialect.separator, len(dialect.heading.names), list(dialect.heading.remarks)
    lines = text.removesuffix("\n").split("\n") if text else []
    while lines and not lines[-1].strip(separator + " "):
        lines.pop()
        request.passed[serial_logs.BLANK] += 1
    kept = rows_above_summary(len(lines), lambda row: lines[row].lstrip(separator).partition(separator)[0])
    if kept < len(lines):
        remarks.append(SUMMARY_REMARK)
        request.passed[IN_TOTALS] += len(lines) - kept
    checked = list(
        _checked_rows(
            path, records(path, lines[:kept], first, separator), dialect.heading, remarks, request.passed
        )
    )
    marked = [line for line, row in checked if row[0].startswith("#") and not cells.is_missing(row[0])]
    if 0 < len(marked) < len(checked):  # where every row has it, it numbers something
        remarks.append(f"read line {marked[0]} as data, though it starts with #; if it is not, delete it")
    evened = "".join(_BETWEEN_CELLS.join(row[:width]).replace("\n", " ") + "\n" for _, row in checked)
    rows = Rows(evened, width, _BETWEEN_CELLS, dialect.mark, request.options.missing, quoted=False)
    table = _as_table(path, rows, [line for line, _ in checked], dialect, request)
    return replace(
        table, load=lambda index: [row[index] for _, row in checked], load_coded=None, remarks=remarks
    )


def _without_ignored(text: str, patterns: Sequence[str]) -> str:
    """They become blank, so that the lines keep their numbers."""
    for pattern in patterns:
        text = re.sub(rf"(?im)^[ \t]*{wildcards_as_regex(pattern)}[ \t]*$", "", text)
    return text


def read(path: Path, request: ReadRequest) -> Iterator[Table]:
    with open_text(path, request.options.encoding) as stream:
        is_guessed = stream.encoding == "cp1252" and not request.options.encoding  # almost any bytes fit it
        guess_matters = False

        def chunks() -> Iterator[str]:
            nonlocal guess_matters
            for text in _chunks(path, stream, request.whole):
                guess_matters |= is_guessed and not text.isascii()
                yield text

        for table in _tables(path, chunks(), request):
            yield replace(table, remarks=[*table.remarks, _GUESSED]) if guess_matters else table


def _tables(path: Path, chunks: Iterator[str], request: ReadRequest) -> Iterator[Table]:
    options = request.options
    start = "".join(chunks) if request.whole else next(chunks, "")
    heading_lines = max(options.header_line or 0, options.data_line or 0)
    while heading_lines and start.count("\n") <= heading_lines and (more := next(chunks, "")):
        start += more
    stamped, dialect, first = serial_logs.is_stamped(start, options), None, 1
    steps = serial_logs.step_of_stamps(start) if stamped else {}
    texts = (serial_logs.without_stamps(text) if stamped else text for text in chain([start], chunks))
    texts = (_without_ignored(text, options.ignore_lines) for text in texts)
    for text in texts:
        if dialect is None and serial_logs.has_named_values(text, options):
            yield replace(serial_logs.named_values(path, chain([text], texts), request), steps=steps)
            return
        dialect = dialect or sniff(path, text, request)
        skipped = max(dialect.heading.data_line - first, 0)
        body = text.split("\n", skipped)[skipped:] if skipped else [text]
        request.passed[ABOVE_DATA] += min(skipped, text.count("\n", 0, -1) + 1) if skipped else 0
        arguments = (path, "".join(body), first + skipped, dialect, request)
        regular = _regular_table(*arguments)
        table = _irregular_table(*arguments) if regular is None else regular
        yield replace(table, steps=steps) if steps else table
        first += text.count("\n") if regular is None else skipped + len(regular)
