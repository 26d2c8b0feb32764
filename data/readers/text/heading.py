"""Tells a table's rows of data from what stands around them: titles, header, units, settings and totals."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from ....core.errors import InputError
from ...values import cells
from ...values.patterns import matching_names
from ...values.times import STAMP, Step, seconds_in
from ...values.units import looks_like_unit, plain_unit, unit_in, without_unit
from ..table import ReadRequest, require_distinct

Row = tuple[int, Sequence[str]]
"""A line number and the cells on that line, of which at least one is filled."""

SAMPLE_ROWS = 200
"""A header must stand within this many filled rows, unless the study gives its line."""
Cells = Sequence[str]
_STEP_KEY = re.compile(
    r"(sampl(e|ing)_?)(interval|period|(?P<rate>rate|frequency))|x?_?increment|delta_?[xt]|dt"
)
_UNIT_KEY = re.compile(r"((?P<axis>vertical|y|y_axis|channel)_?)?units?(_label)?")
_QUANTITY = re.compile(r"(\d+[.,]?\d*(?:[eE][+-]?\d+)?) ?([^\d\s].*)?")
_PER_SECOND = re.compile(r"([kMG]?)(?:Hz|Sa?/s|sps|SPS)")
_SUMMARY = re.compile(r"((grand|sub) ?)?totals?|sum|average|mean|summe|gesamt|mittelwert")
_STATISTIC = re.compile(
    r"(min|max)(imum)?\.?|avg\.?|median|count|range|rms|variance"
    r"|sd|std\.?|(std?\.?|standard) ?dev(iation)?\.?"
)
"""Under a column of words these may be values, such as the settings min and max."""
_GUARD = re.compile("^'(?=[-+=@])")
"""What keeps a spreadsheet from taking a name for a formula."""
ABOVE_DATA, IN_TOTALS = "are headings, titles or units", "hold totals or averages"
SUMMARY_REMARK = "took the end for totals or averages, not data"


@dataclass(frozen=True)
class Heading:
    names: tuple[str, ...]
    """Empty for a column without a name."""
    data_line: int
    remarks: tuple[str, ...]
    numeric: tuple[int, ...] = ()
    """The columns that hold numbers, as far as the start of the file shows."""
    starts_with_number: bool = False
    """Whether rows of data start with a number or a time."""
    units: Mapping[str, str] = field(default_factory=dict)
    steps: Mapping[str, Step] = field(default_factory=dict)


class _Body:
    """What rows of data look like, judged by the later rows of a sample."""

    def __init__(self, rows: Sequence[Row], missing: Sequence[object]) -> None:
        later = [row for _, row in rows[len(rows) // 2 :][-10:]]
        widths = sorted(map(len, later))
        self.cells = widths[len(widths) // 2]
        full = [row for row in later if len(row) == self.cells]
        self.rows = [
            row for row in full if re.search(r"\d", "".join(row[:100])) and not may_be_summary(row[0])
        ] or full
        self.width = max(map(filled_width, self.rows))
        self._missing = {cells.value_key(str(value)) for value in missing}
        columns = [
            self._filled(row[index] for row in self.rows[-4:]) for index in range(min(self.width, 100))
        ]
        self.numeric = [i for i, column in enumerate(columns) if column and all(map(cells.is_number, column))]
        if self.width > 100 and len(self.numeric) > 90:
            self.numeric += range(100, self.width)
        firsts = [row[0].strip() for row in self.rows]
        self.dated = all(map(STAMP.search, firsts))
        self.starts_with_number = 0 in self.numeric or (self.dated and firsts[0][0].isdigit())

    def _filled(self, written: Iterable[str]) -> list[str]:
        filled = (cell for cell in written if not cells.is_missing(cell))
        return [cell for cell in filled if not (self._missing and cells.value_key(cell) in self._missing)]

    def under_numbers(self, row: Sequence[str]) -> list[str]:
        """A row's filled cells in the columns where data has numbers."""
        return self._filled(row[index] for index in self.numeric[:100] if index < len(row))

    def _counts_on(self) -> bool:
        firsts = [row[0].strip().replace(",", ".") for row in self.rows]
        with suppress(ValueError):
            return len(firsts) > 2 and all(float(a) < float(b) for a, b in pairwise(firsts))
        return self.dated

    def is_setting(self, row: Sequence[str]) -> bool:
        """Words wherever data has numbers, or a word where data has its time."""
        first, under = row[0].strip(), self.under_numbers(row)
        if self.starts_with_number and self._filled([first]) and first.endswith(("=", ":")):
            return True
        if (
            self._filled([first])
            and not re.search(r"\d", first)
            and self.starts_with_number
            and self._counts_on()
        ):
            return True
        if not under or any(cells.is_amount(cell) or cells.is_infinity(cell) for cell in under):
            return False
        others = [data for data in self.rows[-4:] if data is not row]
        known = {(index, cell) for data in others for index, cell in enumerate(data) if cell.strip()}
        is_switch = all(cells.folded(cell) in cells.SWITCHES for cell in under)
        return not (is_switch or known & set(enumerate(row)) or any(map(STAMP.search, row)))


def filled_width(row: Sequence[str]) -> int:
    """The number of cells, without empty ones at the end."""
    width = len(row)
    while width and not row[width - 1].strip():
        width -= 1
    return width


def hits(row: Sequence[str], expected: Sequence[str]) -> int:
    """How many of the expected names a row holds."""
    names = [cell for cell in row if not cells.is_number(cell)] if "*" in expected else row
    return sum(bool(matching_names(name, names)) for name in expected)


def _is_units(row: Sequence[str]) -> bool:
    filled = [cell.strip() for cell in row if cell.strip()]
    telling = [cell for cell in filled if not cells.is_missing(cell) and cell != "1"]
    if set(filled) == {"-"}:  # every column is without a unit
        return True
    units = sum(map(looks_like_unit, telling))
    if "1" in filled and units < 2:  # a pure number has the unit 1, but `A,1` is data
        return False
    return 2 * units > len(telling) and not any(map(cells.is_amount, telling))


def _has_units(under: Sequence[str]) -> bool:
    """Whether a row's cells above the numbers are mostly units, among words such as `Sequence`."""
    return len(under) > 1 and 2 * sum(looks_like_unit(cell.strip()) for cell in under) > len(under)


def _is_data(index: int, rows: Sequence[Row], expected: Sequence[str], body: _Body) -> bool:
    """Whether a row's names are values, as a long table's tags are: under a header, or in other rows too."""
    row, under = rows[index][1], body.under_numbers(rows[index][1])
    if index == 0 or not all(map(cells.is_number, under)):
        return False
    above, is_dated = body.under_numbers(rows[0][1]), body.dated and STAMP.search(row[0])
    is_headed = len(above) == len(under) > 0 and not any(map(cells.is_number, above))
    if is_dated or (is_headed and not hits(under, expected)):
        return True
    if body.is_setting(row) or not any(map(cells.is_number, row)):
        return False
    named = [column for column, cell in enumerate(row) if hits([cell], expected)]
    return any(other != row and other[c : c + 1] == row[c : c + 1] for _, other in rows for c in named)


def _by_name(rows: Sequence[Row], expected: Sequence[str], body: _Body) -> int | None:
    """The first row with the most names; but one as wide as the data goes before a row of settings."""
    best, most = None, (0, True)
    for index, (_, row) in enumerate(rows):
        if found := hits(row, expected):
            merit = (found, body.width <= filled_width(row) <= body.cells)
            if merit > most and not _is_data(index, rows, expected, body):
                best, most = index, merit
        if most == (len(expected), True) or (best is not None and index > best + 20):
            break
    return best


def _by_shape(rows: Sequence[Row]) -> int | None:
    """The last full row of words above the numbers, units aside."""
    body = [row[:100] for _, row in rows[len(rows) // 2 :][-10:]]
    width = max(map(filled_width, body))
    numeric = [c for c in range(width) if any(cells.is_amount(row[c]) for row in body if c < len(row))]
    header, streak = None, 0
    for index, (_, row) in enumerate(rows):
        full = sum(bool(cell.strip()) for cell in row[:100]) >= max(width - 1, min(width, 2))
        under = [row[c] for c in numeric if c < len(row) and not cells.is_missing(row[c])]
        if full and not numeric:
            return index
        if full and under and not any(map(cells.is_amount, under)):
            describes = header is not None and (_is_units(row) or _has_units(under) or row == rows[header][1])
            if not describes:
                header = index
            elif _is_units(row) and header == index - 1:  # what follows are the columns' settings
                break
            streak = 0
        elif full and (streak := streak + 1) >= (2 if header is not None and width > 2 else 20):
            break
    return header


def _counts_up(row: Sequence[str]) -> bool:
    """Whether a row reads 0, 1, 2, ..., as the header that pandas gives a bare matrix."""
    written = [cell.strip() for cell in row if cell.strip()]
    return len(written) > 3 and any(
        all(cell == str(number) for number, cell in enumerate(written, start)) for start in (0, 1)
    )


def _header_index(path: Path, rows: Sequence[Row], request: ReadRequest, body: _Body) -> int | None:
    options = request.options
    if options.header_line:
        lines = [line for line, _ in rows]
        if options.header_line not in lines:
            raise InputError(f"{path}: line {options.header_line}: is empty. Correct header_line.")
        return lines.index(options.header_line)
    above = [row for row in rows if row[0] < options.data_line] if options.data_line else rows
    if options.columns:
        return _by_name(above[:5], [name for name in options.columns if not cells.is_number(name)], body)
    named = _by_name(above, request.expected, body)
    if named is not None:
        return named
    if request.headless and _counts_up(rows[0][1]):
        return 0
    shaped = _by_shape(rows)
    return shaped if shaped is not None and shaped < len(above) else None


def _header_names(row: Sequence[str], stated: Sequence[str], body: _Body) -> tuple[str, ...]:
    """The study's `columns` replace the header's, unless that has some of them in other places."""
    names = tuple(_GUARD.sub("", cells.tidy(cell)) for cell in row[: filled_width(row)])
    names = (names[0].removeprefix("#").lstrip() or names[0], *names[1:])
    in_place = all(
        matching_names(name, names) in ([], [*names[at : at + 1]]) for at, name in enumerate(stated)
    )
    if not (stated and (in_place or len(names) < body.width) and body.width <= len(stated) <= body.cells):
        return names
    # A heading that means the stated name is kept, as it may hold a unit.
    return tuple(next(iter(matching_names(name, names)), name) for name in stated)


def _unheaded_names(path: Path, rows: Sequence[Row], request: ReadRequest, word: str) -> tuple[str, ...]:
    if request.options.columns:
        return request.options.columns
    if request.headless:
        return tuple(map(str, range(1, _Body(rows, ()).cells + 1)))
    raise InputError(
        f"{path}: {word} {rows[0][0]}: no row names the columns. Add a header, or give "
        "columns = [...] or header_line in the study."
    )


def find_heading(path: Path, rows: Sequence[Row], request: ReadRequest, word: str = "line") -> Heading:
    """From the first filled `rows` of a file. `word` is what its messages call a row."""
    if not rows:
        raise InputError(f"{path}: is empty. Export it again, or leave it out.")
    options, body = request.options, _Body(rows, request.options.missing)
    beside = None if options.header_line else _settings_beside([row for _, row in rows])
    header = None if beside else _header_index(path, rows, request, body)
    if header is None:
        names = beside if beside and not options.columns else _unheaded_names(path, rows, request, word)
    else:
        names = _header_names(rows[header][1], options.columns, body)
    first = 0 if header is None else header + 1
    while (
        first < len(rows) and not beside and _is_above_data(rows[first], len(names), body, options.data_line)
    ):
        first += 1
    if header is not None and not options.data_line:
        first = _after_settings(rows, header + 1, first, body)
    below = [row for _, row in rows[:first]][0 if header is None else header + 1 :]
    if any(filled_width(row) >= len(names) > body.cells for row in below):  # those headings are of settings
        names = names[: body.cells]
    data_line = options.data_line or (rows[first][0] if first < len(rows) else rows[-1][0] + 1)
    if header is None:
        require_distinct(names, f"{path}: the study's columns")
    else:
        own = f"Rename one, or give columns = [...] with {body.width} names and data_line = {data_line}."
        require_distinct(names, f"{path}: {word} {rows[header][0]}", own)
    passed = [line for index, (line, _) in enumerate(rows[:first]) if index != header]
    remarks = [_passed_over(passed, word)] if passed else []
    if header is not None and _counts_up(rows[header][1]):
        remarks.append(f"took {word} {rows[header][0]}, which counts up, for column numbers")
    settings = [row for _, row in (rows if beside else rows[:first])]
    return Heading(
        names,
        data_line,
        () if options.data_line else tuple(remarks),
        tuple(index for index in body.numeric if index < len(names)),
        body.starts_with_number,
        _stated_units(names, settings, below, [row for row in below if _is_units(row)]),
        _stated_step(settings),
    )


def _after_settings(rows: Sequence[Row], start: int, first: int, body: _Body) -> int:
    """The first row of data: `first`, or that after a block of mostly words which a blank line ends."""
    ends = (at for at in range(start + 1, min(len(rows), start + 40)) if rows[at][0] > rows[at - 1][0] + 1)
    if (end := next(ends, 0)) <= first:
        return first
    worded = [not all(map(cells.is_amount, body.under_numbers(row))) for _, row in rows[start:end]]
    return end if worded[-1] and 2 * sum(worded) > len(worded) else first


def _is_above_data(numbered: Row, width: int, body: _Body, data_line: int | None) -> bool:
    line, row = numbered
    if data_line:
        return line < data_line
    return _is_units(row) or _is_title(row, width) or body.is_setting(row)


def _is_title(row: Sequence[str], width: int) -> bool:
    """Words alone on a line of a wider table, or a rule under the header."""
    if all(re.fullmatch(r"\s*([-=_:+]{4,})?\s*", cell) for cell in row):
        return True
    return len(row) == 1 and width > 2 and not cells.is_amount(row[0])


def _passed_over(lines: Sequence[int], word: str) -> str:
    listed = ", ".join(map(str, lines)) if len(lines) < 6 else f"{lines[0]} to {lines[-1]}, bar the header"
    return f"took {word}{'s' * (len(lines) > 1)} {listed} for titles or units, not data"


def _key(cell: str) -> str:
    return cells.name_key(without_unit(cell.strip(" #=:")))


def _settings_beside(rows: Sequence[Cells]) -> tuple[str, ...] | None:
    """Names for a file without a header, whose first columns list settings beside the first samples."""
    first, last = rows[0], rows[-1]
    filled = [index for index, cell in enumerate(last) if cell.strip()]
    if filled[0] < 2 or len(first) <= filled[-1] or not re.match("[A-Za-z]", first[0]):
        return None
    if not all(cells.is_number(row[index]) for row in (first, last) for index in filled):
        return None
    if 2 * sum(any(cell.strip() for cell in row[filled[0] - 1 : filled[0]]) for row in rows) > len(rows):
        return None
    if all(cells.is_number(cell) or not cell.strip() for row in rows for cell in row[1 : filled[0]]):
        return None
    source = next((cells.tidy(row[1]) for row in rows if _key(row[0]) in ("source", "channel")), "")
    named = ["Time", source] if source and len(filled) == 2 else [f"column{index + 1}" for index in filled]
    return tuple(dict(zip(filled, named, strict=True)).get(index, "") for index in range(filled[-1] + 1))


def _stated_units(
    names: Cells, settings: Sequence[Cells], below: Sequence[Cells], unit_rows: Sequence[Cells]
) -> dict[str, str]:
    """By column. `below` are the `settings` between header and data; `unit_rows` hold nothing else."""
    units: dict[str, str] = {}
    for row in below:
        for name, cell in zip(names, map(str.strip, row), strict=False):
            is_unit = looks_like_unit(cell) or row in unit_rows or _UNIT_KEY.fullmatch(_key(row[0]))
            if (
                is_unit
                and plain_unit(cell)
                and not _UNIT_KEY.fullmatch(_key(cell))
                and not cells.is_number(cell)
            ):
                units.setdefault(name, plain_unit(cell))
    # A row that starts with the unit of time holds the other units too, however rare they are.
    for row in [row for row in below if seconds_in(plain_unit(row[0]))][:1]:
        stated = zip(names, map(plain_unit, row), strict=False)
        units = {name: unit for name, unit in stated if unit and not cells.is_number(unit)} | units
    signals = [name for name in names if name][1:]
    for row in settings:
        key = _UNIT_KEY.fullmatch(_key(row[0]))
        values = [plain_unit(cell) for cell in row[1:] if looks_like_unit(cell.strip())]
        # Alone above a table, `Unit, A` may name the machine.
        if key and len(values) == len(signals) and (key["axis"] or len(values) > 1 or not names[0]):
            units = dict(zip(signals, values, strict=True)) | units
    return units


def _step(value: str, units: Sequence[str], is_rate: bool) -> Step | None:
    found = _QUANTITY.fullmatch(value.strip())
    if not found or not (number := float(found[1].replace(",", "."))) or re.fullmatch(r"\d+,\d{3}", found[1]):
        return None
    for unit in filter(None, (found[2], *units)):
        if rate := _PER_SECOND.fullmatch(unit):
            return Step(1 / number / {"": 1, "k": 1e3, "M": 1e6, "G": 1e9}[rate[1]])
        if seconds := seconds_in(unit):
            return Step(number * seconds)
    return None if found[2] else Step(1 / number if is_rate else number, in_seconds=False)


def _stated_step(settings: Sequence[Cells]) -> dict[str, Step]:
    """As `Table.steps`. A setting's value stands in its cell, to its right, or under it."""
    for row, under in zip(settings, [*settings[1:], ()], strict=False):
        for index, cell in enumerate(row[:100]):
            name, *own = re.split("[=:]", cell, maxsplit=1)
            if key := _STEP_KEY.fullmatch(_key(name)):
                units = [unit_in(name.strip()), *map(plain_unit, row[index + 2 : index + 3])]
                for value in (*own, *row[index + 1 : index + 2], *under[index : index + 1]):
                    if step := _step(value, units, bool(key["rate"])):
                        return {"": step}
    return {}


def _word(cell: str) -> str:
    return cells.folded(cell).strip('":')


def may_be_summary(first_cell: str) -> bool:
    """Whether a last row that starts so needs a closer look."""
    word = _word(first_cell)
    return bool(_SUMMARY.fullmatch(word) or _STATISTIC.fullmatch(word))


def rows_above_summary(rows: int, first_cell: Callable[[int], str]) -> int:
    """How many rows are left without those at the end that start with `Total`, `Average` and the like."""
    kept = rows
    for last in range(rows - 1, 0, -1):
        text = _word(first_cell(last))
        if not (
            _SUMMARY.fullmatch(text)
            or (_STATISTIC.fullmatch(text) and re.match(r"-?\d", _word(first_cell(0))))
        ):
            break
        if any(_word(first_cell(row)) == text for row in range(last)):  # then it is a value, such as a label
            break
        kept = last
    return kept
