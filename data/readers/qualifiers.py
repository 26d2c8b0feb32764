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
from ..values.units import looks_like_unit, plain_unit, without_unit
from .table import ReadRequest, Table

UNIT = re.compile(r"(eng(ineering)?_?)?units?|uom|eu|einheit")
_QUALITY = r"(data_?|tag_?)?qual(ity|ität|itaet)?(_?(code|flag))?|qc|(is_?)?valid(ity)?"
_OF_A_TAG = re.compile(rf"{_QUALITY}|status(_?code)?|flags?")
"""In a wide table, a plain status is more likely the machine's."""
_OF_A_COLUMN = re.compile(rf"(?:(?P<of>.+)[_.])?(?:{_QUALITY})|(?P<with>.+)[_.]status")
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
    if isinstance(request.quality, QualityMarks):
        table.unit(request.quality.column)  # names the file that lacks it
        return [table.find(request.quality.column) or ""]
    found = called(_OF_A_TAG if long else _OF_A_COLUMN, table) if request.quality is None else []
    return [name for name in found if not _is_used(name, request)]


def _is_bad(mark: str, marks: set[str], name: str) -> bool | None:
    """None for one that is not known. What a number means depends on the other `marks`."""
    if _UA_CODE.fullmatch(mark):
        return bool(int(mark, 16 if "x" in mark else 10) >> 30)
    if str(_OPC_GOOD) in marks and mark.isdecimal() and int(mark) < _OPC_GOOD:
        return True
    if mark == "0" and "valid" not in name.lower():  # good, unless something else is
        others = marks - {"0", ""}
        return None if "1" in others else any(map(_GOOD.fullmatch, others))
    if mark == "1" and "0" in marks and "valid" not in name.lower():
        return None
    return False if _GOOD.fullmatch(mark) else True if _BAD.fullmatch(mark) else None


def likely_good(marks: Texts, name: str) -> list[str]:
    """Of the `marks` in the column of this `name`, those that are known for good; or else the commonest."""
    distinct, counts = np.unique(marks[marks != ""], return_counts=True)
    keys = {mark: cells.value_key(mark) for mark in distinct[np.argsort(-counts)].tolist()}
    return [mark for mark in keys if _is_bad(keys[mark], {*keys.values()}, name) is False] or [*keys][:1]


def marked_bad(field: Field, name: str, request: ReadRequest, remarks: list[str]) -> Bools:
    """Which rows have a bad mark in the `field`, which is the column of this `name`."""
    if isinstance(request.quality, QualityMarks):
        bad = ~field.among(request.quality.good)
    else:
        marks = set(field.mapped(cells.value_key).tolist())
        known = {mark: _is_bad(mark, marks, name) for mark in marks}
        if request.channels:
            good = next((mark for mark in sorted(marks) if mark and known[mark] is False), "MARK")
            field.refuse(
                field.mapped(lambda text: known[cells.value_key(text)] is None),
                f'may mark a sample as good or as bad. Under [data], add quality = {{ column = "{name}", '
                f'good = ["{good}"] }}, or quality = false.',
            )
        bad = field.mapped(lambda text: bool(known[cells.value_key(text)]))
        if marks == {"0"} and not bad.any():
            remarks.append(f'took 0 in "{name}" for good, as in OPC UA; if it means bad, state data.quality')
    if bad.any():
        remarks.append(f'took the values that "{name}" does not mark as good for missing')
    return np.asarray(bad)


def holds_units(texts: Texts) -> bool:
    """A lone capital more likely names a machine."""
    own = {plain_unit(text) for text in np.unique(texts).tolist()} - {""}
    return all(map(looks_like_unit, own)) and any(len(unit) > 1 or unit == "V" for unit in own)


def subject_of(name: str, table: Table) -> list[str] | None:
    """The columns that the marks of this `name` speak of: None for all, and none for `air_quality`."""
    named = _OF_A_COLUMN.fullmatch(cells.name_key(name))
    return matching_names(stem, table.columns) if named and (stem := named["of"] or named["with"]) else None


def qualified(table: Table, request: ReadRequest) -> Table:
    """Of a wide table. A unit is of the column before it, and a mark of its namesake, or else of all."""
    remarks, bad, units = list(table.remarks), dict[str, Bools](), dict[int, Texts]()
    for name in quality_columns(table, request, long=False) if request.channels else ():
        if (of := subject_of(name, table)) == [] and request.quality is None:
            continue
        signals = [
            one for pattern in request.channels for one in matching_names(pattern, of or table.columns)
        ]
        if signals and len(texts := table.texts(name)) == len(table):
            rows = marked_bad(Field(texts, partial(table.place, column=name)), name, request, remarks)
            bad |= {one: bad.get(one, False) | rows for one in signals if one != name}
    for name in called(UNIT, table):
        index = table.columns.index(name)
        if index and not _is_used(name, request) and holds_units(texts := table.texts(name)):
            units[index - 1] = Field(texts, str).mapped(plain_unit)
    return replace(table, remarks=remarks, bad=bad, row_units=units) if bad or units else table
