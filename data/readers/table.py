"""What every reader returns: named columns, whose cells are converted on demand and located in errors."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Bools, Floats, Ints, Singles, Texts
from ...core.errors import InputError, closest
from ..study.vocabulary import FileOptions, LongForm, QualityMarks
from ..values import cells, limits
from ..values.patterns import is_pattern, matching_names
from ..values.times import Step
from ..values.units import conversion, split_unit, unit_in, why_no_conversion

Cell = str | float
Column = Sequence[Cell] | NDArray[Any]
"""Cells, or an array of numbers."""
_FEW_COLUMNS = 32


@dataclass(frozen=True)
class ReadRequest:
    options: FileOptions = field(default_factory=FileOptions)
    expected: tuple[str, ...] = ()
    """Names or patterns of columns that the caller will ask for. They help to find the header."""
    headless: bool = False
    """Whether the file may lack a header. Its columns are then named 1, 2, 3 and so on."""
    only_start: bool = False
    """Whether the first chunk will do, even of a long table."""
    whole: bool = False
    """One table, not chunks."""
    channels: tuple[str, ...] = ()
    """Those of the columns that are sampled signals, as names or patterns."""
    keys: tuple[str, ...] = ()
    """Those that say which cycle, run or unit a row belongs to."""
    long: LongForm | bool | None = False
    """Whether a row holds one sample of one channel; None to find out."""
    time: str | bool = True
    """The time column, or whether to look for one."""
    time_unit: str | None = None
    date_format: str | None = None
    quality: QualityMarks | bool | None = False
    """The marks of good samples; None to find out."""
    passed: Counter[str] = field(default_factory=Counter, compare=False)
    """The reader counts here each row that is in none of its tables, by what is true of such rows."""


def as_text(cell: Cell) -> str:
    return str(cell) if isinstance(cell, str | int) else cells.number_text(cell)


def as_array(lines: Sequence[int]) -> Ints:
    return np.arange(lines.start, lines.stop) if isinstance(lines, range) else np.asarray(lines, np.int64)


def _single_as_text(cell: Cell) -> str:
    """0.1, not the 0.10000000149011612 that a 32-bit number holds for it."""
    return as_text(float(str(np.float32(cell))))


@dataclass(eq=False)
class Table:
    """A file, or a chunk of one. In a binary file, columns may differ in length."""

    path: Path
    columns: tuple[str, ...]
    load: Callable[[int], Column]
    lines: Sequence[int]
    """Where each row stands in the file, from 1."""
    options: FileOptions
    line_word: str = "row"
    mark: str | None = "."
    """The decimal mark that the file as a whole suggests."""
    remarks: Sequence[str] = ()
    """What was passed over in reading, for the user to be told."""
    load_numbers: Callable[[Sequence[int]], list[Floats] | None] | None = None
    """A fast way to several columns. It gives None unless all cells are plain numbers."""
    shown_mark: str | None = None
    """The decimal mark that the file's cells or its separator show, whatever the options say."""
    load_signs: Callable[[int], Sequence[str]] | None = None
    """The currency with which a workbook displays each cell of a column; empty for none."""
    load_coded: Callable[[int], tuple[list[str], Ints]] | None = None
    """A fast way to a column of words: its distinct cells, and which of them each row has."""
    units: Mapping[str, str] = field(default_factory=dict)
    """By column, where the file states them elsewhere than in the column's name."""
    scales: Mapping[str, str] = field(default_factory=dict)
    """By column, a scale that the file states and that was not applied, as `gain = 2`; empty for none."""
    steps: Mapping[str, Step] = field(default_factory=dict)
    """The time between samples that the file states: by column, or under an empty name for all."""
    load_times: Callable[[int], Floats | None] | None = None
    """The seconds at which a column was sampled, in formats that keep them apart from the columns."""
    load_seconds: Callable[[int], Floats | None] | None = None
    """A fast way to a column of dates or durations; None for a column of another type."""
    first_row: Sequence[str] = ()
    """Of a text, so that its columns of words can be told without parsing them all."""
    bad: Mapping[str, Bools] = field(default_factory=dict)
    """By column, the samples that a mark of quality makes missing."""
    row_units: Mapping[int, Texts] = field(default_factory=dict)
    """By a column's number, the unit that another column gives for each of its rows."""
    weights: Ints | None = None
    """How many rows of the file each row stands for, if not one."""
    long: LongForm | None = None
    """The file's columns, if it was a long table."""

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, name: str) -> str | None:
        """The column that `name` means, whatever its case and spacing."""
        if name in self.columns:
            return name
        found = [] if is_pattern(name) else matching_names(name, self.columns)
        if len(found) > 1:
            raise InputError(f'{self.path}: "{name}" may be "{found[0]}" or "{found[1]}". Name it exactly.')
        return found[0] if found else None

    def _index(self, name: str) -> int:
        if (found := self.find(name)) is None:
            raise InputError(
                f'{self.path}: has no column "{name}". {closest(name, filter(None, self.columns))}'
            )
        return self.columns.index(found)

    def unit(self, column: str) -> str:
        """Empty if the file states none."""
        name = self.columns[self._index(column)]
        return self.units.get(name) or unit_in(name)

    def step(self, column: str) -> Step | None:
        """None if the file states none."""
        return self.steps.get(self.columns[self._index(column)]) or self.steps.get("")

    def times(self, column: str) -> Floats | None:
        """None unless the column has times of its own."""
        return self.load_times(self._index(column)) if self.load_times else None

    def place(self, row: int, column: str) -> str:
        line = self.lines[row] if row < len(self.lines) else row + 1
        return f'{self.path}: {self.line_word} {line}, column "{column}"'

    def texts(self, column: str) -> Texts:
        """The cells without outer spaces; an empty cell is an empty text."""
        distinct, codes = self.coded(column)
        return distinct[codes]

    def coded(self, column: str) -> tuple[Texts, Ints]:
        """Some `texts`, and which of them each row has."""
        if self.load_coded:
            distinct, codes = self.load_coded(self._index(column))
            if max(map(len, distinct)) <= limits.FIELD_CHARACTERS and "\0" not in "".join(distinct):
                return np.array(list(map(cells.tidy, distinct)), np.str_), codes
        loaded = self.load(self._index(column))
        written = loaded.tolist() if isinstance(loaded, np.ndarray) else loaded
        spell = _single_as_text if isinstance(loaded, np.ndarray) and loaded.dtype == np.float32 else as_text
        tidied = {cell: cells.tidy(spell(cell)) for cell in dict.fromkeys(written)}
        for cell, text in tidied.items():
            if len(text) > limits.FIELD_CHARACTERS or "\0" in text:
                raise InputError(
                    f"{self.place(written.index(cell), column)}: holds a NUL or over "
                    f"{limits.FIELD_CHARACTERS:,} characters. Correct the cell, or look for a stray quote."
                )
        return np.array([tidied[cell] for cell in written], dtype=np.str_), np.arange(len(written))

    def numbers(self, column: str) -> Floats:
        """NaN where a value is missing."""
        return self.numbers_of([column])[0]

    def measured(self, column: str, *, switches: bool = False) -> Floats | Texts:
        """A column for order or context, which may hold numbers or words. See `numbers_at`."""
        try:
            return self.numbers_at([self._index(column)], switches=switches)[0]
        except InputError:
            return self.texts(column)

    def numbers_of(self, columns: Sequence[str]) -> list[Floats]:
        return self.numbers_at([self._index(column) for column in columns])

    def numbers_at(self, indices: Sequence[int], *, switches: bool = True) -> list[Floats]:
        """`switches`: whether true and on are 1, and false and off 0."""
        loaded, keys = self._loaded(indices, switches), map(cells.value_key, self.options.missing)
        codes = [float(key) for key in keys if cells.is_number(key) or cells.is_infinity(key)]
        codes += [float(np.float32(code)) for code in codes if 1e-37 < abs(code) < 3.40282355e38]  # as stored
        for index, values in zip(indices, loaded, strict=True):
            if codes:
                values[np.isin(values, codes)] = np.nan
            if (bad := self.bad.get(self.columns[index])) is not None:
                if len(bad) != len(values):
                    raise InputError(
                        f'{self.path}: "{self.columns[index]}" and the marks of quality differ in length. '
                        "Even them, or set data.quality = false."
                    )
                values[bad] = np.nan
            self._refuse(np.isinf(values), self.columns[index], "is infinite")
        return [
            self._in_one_unit(index, values, self.row_units[index])
            if len(self.row_units.get(index, ())) == len(values) > 0
            else values
            for index, values in zip(indices, loaded, strict=True)
        ]

    def _in_one_unit(self, index: int, values: Floats, stated: Texts) -> Floats:
        """Each of the `values` is in its `stated` unit. A column without one of its own takes the first."""
        name, known, values = self.columns[index], ~np.isnan(values), values.copy()
        own = list(dict.fromkeys(stated[known].tolist()))
        if unit := self.unit(name) or next(filter(None, own), ""):
            self.units = {**self.units, name: unit}
        for one in own if unit else ():
            rows = known & (stated == one)
            if (scale := conversion(one or (unit if len(own) < 3 else "no unit"), unit)) is None:
                raise InputError(
                    f"{self.place(int(rows.argmax()), name)}: {why_no_conversion(one or 'no unit', unit)}. "
                    "Log it in one unit."
                )
            values[rows] = scale[0] * values[rows] + scale[1]
        return values

    def _loaded(self, indices: Sequence[int], switches: bool) -> list[Floats]:
        quick = self.load_numbers(indices) if self.load_numbers and indices else None
        if quick is not None:
            return quick
        if self.load_numbers and 1 < len(indices) <= _FEW_COLUMNS:  # one gap need not slow down all columns
            return [self._loaded([index], switches)[0] for index in indices]
        return [self._parsed(index, switches) for index in indices]

    def singles(self, columns: Sequence[str], numbers: Sequence[Floats] | None = None) -> Singles:
        """A row per row and a column per name, as the trees read them. `numbers` stand for the columns'."""
        numbers = self.numbers_of(columns) if numbers is None else numbers
        result = np.empty((len(numbers[0]) if numbers else len(self), len(columns)), np.float32)
        for index, (column, values) in enumerate(zip(columns, numbers, strict=True)):
            if len(values) != len(result):
                raise InputError(f'{self.path}: "{column}" and "{columns[0]}" differ in length. Even them.')
            with np.errstate(over="ignore"):
                result[:, index] = values
            self._refuse(np.isinf(result[:, index]), column, "is too large for a 32-bit number")
        return result

    def _refuse(self, wrong: NDArray[np.bool_], column: str, problem: str) -> None:
        if wrong.any():
            place = self.place(int(wrong.argmax()), column)
            raise InputError(
                f"{place}: {problem}. Correct it, or list it in missing if it stands for no value."
            )

    def _mark(self, texts: Sequence[str]) -> str | None:
        marks = cells.decimal_marks(texts)
        if stated := self.options.decimal:
            return stated if not marks or stated in marks else None
        return self.mark if not marks else marks.pop() if len(marks) == 1 else None

    def _parsed(self, index: int, switches: bool) -> Floats:
        loaded = self.load(index)
        if isinstance(loaded, np.ndarray):
            return loaded.astype(np.float64)
        texts = [cell for cell in dict.fromkeys(loaded) if isinstance(cell, str)]
        absent = {cells.folded(str(value)) for value in self.options.missing}
        parsed, split = dict[Cell, float](), dict[str, tuple[str, str]]()
        for text in texts:
            if (key := cells.folded(text)) in cells.MISSING or key in absent:
                parsed[text] = np.nan
            elif switches and key in cells.SWITCHES:
                parsed[text] = cells.SWITCHES[key]
            else:
                split[text] = split_unit(text)
                if len(split) == 1 and not cells.is_number(split[text][0]):  # spares parsing words or dates
                    break
        mark = self._mark([number for number, _ in split.values()] + [str(text) for text in parsed])
        for text, (number, _) in split.items():
            try:
                parsed[text] = float(cells.plain_number(number, mark))
            except ValueError as error:
                raise InputError(f"{self.place(loaded.index(text), self.columns[index])}: {error}.") from None
        if (words := [text for text in texts if text.strip().isalpha() and parsed[text] in (0, 1)]) and any(
            value not in (0, 1) and value == value for value in parsed.values()
        ):  # among readings, `Off` is no 0
            place = self.place(loaded.index(words[0]), self.columns[index])
            raise InputError(f"{place}: {cells.shown(words[0])} {cells.NO_NUMBER}.")
        values = np.array([parsed.get(cell, cell) for cell in loaded], np.float64)
        if not any(unit for _, unit in split.values()):
            return values
        return self._in_one_unit(index, values, np.array([split.get(str(c), (c, ""))[1] for c in loaded]))

    def amounts(self, column: str, rows: Sequence[int], *, priced: bool = False) -> list[Decimal]:
        """Exact money. Currency signs must agree. `priced`: it is money even where no sign says so."""
        loaded, texts = self.load(self._index(column)), self.texts(column).tolist()
        typed = [
            cells.split_money(text)[0]
            for text, cell in zip(texts, loaded, strict=True)
            if isinstance(cell, str)
        ]
        mark, proven = self._mark(typed), self.options.decimal or cells.decimal_marks(typed)
        if (self.currency(column, rows) or priced) and mark == "." and not proven:
            mark = None  # commas between cells do not make `1.200 €` a small amount
        amounts = []
        for row in rows:
            try:
                amounts.append(cells.parse_amount(texts[row], mark if isinstance(loaded[row], str) else "."))
            except ValueError as error:
                raise InputError(f"{self.place(row, column)}: {error}.") from None
        return amounts

    def currency(self, column: str, rows: Sequence[int]) -> str:
        """The one currency that these cells name; empty if they name none."""
        texts, found = self.texts(column), ""
        displayed = self.load_signs(self._index(column)) if self.load_signs else None
        for row in rows:
            number, sign = cells.split_money(str(texts[row]))
            sign = sign or (displayed[row] if displayed else "")
            if sign and cells.is_number(number):
                if found not in ("", sign):
                    place = self.place(row, column)
                    raise InputError(f"{place}: is in {sign}, others in {found}. Convert to one currency.")
                found = sign
        return found


def require_distinct(names: Sequence[str], where: str, remedy: str = "Rename one.") -> None:
    seen: dict[str, int] = {}
    for number, name in enumerate(names, 1):
        if name and seen.setdefault(name, number) != number:
            raise InputError(
                f"{where}, column {number}: {cells.shown(name)} also heads column {seen[name]}. {remedy}"
            )
