"""Columns that qualify the values of their row: a mark of quality, or a unit."""

import re
from dataclasses import replace
from functools import partial

import numpy as np

from ...core.arrays import Bools, Texts
from ..study.fields import Field
from ..study.vocabulary import QualityMarks
from ..values import cells
from ..values.patterns import matching_names
from ..values.times import seconds_in, time_unit
from ..values.units import looks_like_unit, plain_unit, without_unit
from .table import ReadRequest, Table

UNIT = re.compile(r"(eng(ineering)?_?)?units?|uom|eu|einheit")
_QUALITY = re.compile(
    r"((data|tag|opc)_?)?qual(ity|ität|itaet)?(_?(code|flag))?|qc|(is_?)?valid(ity)?|is_?good|questionable"
    r"|data_?integrity"
)
_OF_A_TAG = re.compile(rf"{_QUALITY.pattern}|status(_?code)?|flags?")
"""In a wide table, a plain status is more likely the machine's."""
_OF_A_COLUMN = re.compile(rf"(.+[_.])?({_QUALITY.pattern})|.+[_.]status")
_AFTER_A_STEM = re.compile(rf"(.+?)[_.](?:{_QUALITY.pattern}|{UNIT.pattern}|[^_.]+)")
_OPC_WORD = re.compile(r"(good|bad|uncertain).*")
_OPC_CODES = {str(code) for code in (*range(0, 32, 4), *range(64, 92, 4), 192, 216)}
_GOOD = re.compile(r"|good.*|ok|valid|true|yes|gut|1|19[2-9]|2[0-4]\d|25[0-5]")
_BAD = re.compile(r"bad.*|uncertain.*|questionable|invalid|false|no|schlecht|0")
_OPC_GOOD = 192
"""OPC Classic writes this or more for good, and less for bad or uncertain."""
_UA_CODE = re.compile(r"-?\d{10}|0x[0-9a-f]{8}")
"""OPC UA writes 0 for good, and sets one of the two highest of 32 bits otherwise."""


def called(pattern: re.Pattern[str], table: Table) -> list[str]:
    return [name for name in table.columns if pattern.fullmatch(cells.name_key(without_unit(name)))]


def _is_used(name: str, request: ReadRequest) -> bool:
    """As a field or a channel that the study names outright."""
    return any("*" not in one and matching_names(one, [name]) for one in (*request.keys, *request.expected))


def quality_columns(table: Table, request: ReadRequest, *, long: bool) -> list[str]:
    """Those that the study names, or else that are headed as such."""
    if isinstance(request.quality, QualityMarks):
        table.unit(request.quality.column)  # names the file that lacks it
        return [table.find(request.quality.column) or ""]
    found = called(_OF_A_TAG if long else _OF_A_COLUMN, table) if request.quality is None else []
    return [name for name in found if not _is_used(name, request) and subject_of(name, table) != []]


def like_quality(table: Table, request: ReadRequest, *, long: bool) -> list[str]:
    """The columns under other headings that hold only OPC's marks, both good and bad."""
    found, named = [], quality_columns(table, request, long=long)
    for name, first in zip(table.columns, table.first_row if request.quality is None else (), strict=False):
        may_be = _OPC_WORD.match(first := first.strip().lower()) or first == str(_OPC_GOOD)
        may_be = may_be or (first in _OPC_CODES and name.lower().endswith("q"))
        if may_be and name and name not in named and not _is_used(name, request):
            marks = set(map(cells.value_key, np.unique(table.texts(name)).tolist())) - {""}
            is_opc = all(map(_OPC_WORD.match, marks)) or (marks <= _OPC_CODES and str(_OPC_GOOD) in marks)
            found += [name] * (is_opc and {_is_bad(mark, marks, name) for mark in marks} == {True, False})
    return found


def _is_bad(mark: str, marks: set[str], name: str) -> bool | None:
    """None for one that is not known. What a number means depends on the other `marks`."""
    if _UA_CODE.fullmatch(mark):
        return bool(int(mark, 16 if "x" in mark else 10) >> 30)
    if str(_OPC_GOOD) in marks and mark.isdecimal() and int(mark) < _OPC_GOOD:
        return True
    if "questionable" in name.lower() and mark in ("0", "1", "false", "true"):
        return mark in ("1", "true")
    is_switch = re.search("(?i)valid|good", name)
    if mark == "0" and not is_switch:  # good, unless something else is
        others = marks - {"0", ""}
        return None if "1" in others else any(map(_GOOD.fullmatch, others))
    if mark == "1" and "0" in marks and not is_switch:
        return None
    return False if _GOOD.fullmatch(mark) else True if _BAD.fullmatch(mark) else None


def likely_good(marks: Texts, name: str) -> list[str]:
    """Of the `marks` in the column of this `name`, those that are known for good; or else the commonest."""
    distinct, counts = np.unique(marks[marks != ""], return_counts=True)
    keys = {mark: cells.value_key(mark) for mark in distinct[np.argsort(-counts)].tolist()}
    return [mark for mark in keys if _is_bad(keys[mark], {*keys.values()}, name) is False] or [*keys][:1]


def _doubt(name: str, good: str) -> str:
    return (
        f'may mark a sample as good or as bad. Under [data], add quality = {{ column = "{name}", '
        f'good = ["{good}"] }}, or quality = false.'
    )


def marked_bad(field: Field, name: str, request: ReadRequest, remarks: list[str]) -> Bools:
    """Which rows have a bad mark in the `field`, which is the column of this `name`."""
    if isinstance(request.quality, QualityMarks):
        bad = ~field.among(request.quality.good)
    else:
        marks = set(field.mapped(cells.value_key).tolist())
        known = {mark: _is_bad(mark, marks, name) for mark in marks}
        if request.channels:
            good = next((mark for mark in sorted(marks) if mark and known[mark] is False), "MARK")
            field.refuse(field.mapped(lambda text: known[cells.value_key(text)] is None), _doubt(name, good))
        bad = field.mapped(lambda text: bool(known[cells.value_key(text)]))
        if marks == {"0"} and not bad.any():
            remarks.append(f'took 0 in "{name}" for good, as in OPC UA; if it means bad, state data.quality')
    if bad.any():
        remarks.append(f'took the values that "{name}" does not mark as good for missing')
    return np.asarray(bad)


def unheaded_marks(table: Table, request: ReadRequest, *, long: bool) -> list[str]:
    """The columns `like_quality` that name their subject. Any other may be a label, and is refused."""
    found = like_quality(table, request, long=long) if request.channels else []
    for name in (name for name in found if long or not subject_of(name, table)):
        field = Field(table.texts(name), partial(table.place, column=name))
        good = likely_good(field.texts, name)
        field.refuse(~field.among([*good, ""]), _doubt(name, good[0].lower()))
    return found


def subject_of(name: str, table: Table) -> list[str] | None:
    """The columns that one of this `name` speaks of: None if it does not say, and none for `air_quality`."""
    key = cells.name_key(without_unit(name))
    if _OF_A_TAG.fullmatch(key) or UNIT.fullmatch(key) or not (found := _AFTER_A_STEM.fullmatch(key)):
        return None
    spellings = (found[1], f"{found[1]}?value", f"{found[1]}?val", f"{found[1]}?pv")
    return next(filter(None, (matching_names(one, table.columns) for one in spellings)), [])


def unit_columns(table: Table, request: ReadRequest) -> dict[str, str]:
    """Each with the column whose units it holds: its namesake, or else the one before it that is no time."""
    request = replace(request, expected=request.channels or request.expected)  # a recording's context counts
    found = {}
    for name in called(re.compile(rf"(.+[_.])?({UNIT.pattern})"), table):
        if _is_used(name, request) or len(texts := table.texts(name)) != len(table):
            continue
        own = {re.sub("(?i) ?[AD]C$", "", plain_unit(text)) for text in np.unique(texts).tolist()} - {""}
        # A lone capital more likely names a machine.
        if all(map(looks_like_unit, own)) and any(len(unit) > 1 or unit == "V" for unit in own):
            at, subject = table.columns.index(name), subject_of(name, table)
            follows = not at or (
                time_unit(table.columns[at - 1], "") is not None and not seconds_in(min(own))
            )
            beside = table.columns[at + 1 :] if follows else table.columns[at - 1 :]
            found[name] = next(iter(subject or beside), name)
    return found


def qualified(table: Table, request: ReadRequest) -> Table:
    """Of a wide table. A mark is of its namesake, or else of all."""
    remarks, bad = list(table.remarks), dict[str, Bools]()
    marks = [*quality_columns(table, request, long=False), *unheaded_marks(table, request, long=False)]
    for name in marks if request.channels else ():
        of = subject_of(name, table) or table.columns
        signals = [one for pattern in request.channels for one in matching_names(pattern, of)]
        if signals and len(texts := table.texts(name)) == len(table):
            rows = marked_bad(Field(texts, partial(table.place, column=name)), name, request, remarks)
            bad |= {one: bad.get(one, False) | rows for one in signals if one != name and rows.any()}
    units = {
        table.columns.index(of): Field(table.texts(name), str).mapped(plain_unit)
        for name, of in unit_columns(table, request).items()
    }
    return replace(table, remarks=remarks, bad=bad, row_units=units)
