"""What serial monitors save: a time before each line, `name:value` pairs, and status lines among them."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from ....core.errors import InputError
from ....core.text import count
from ...study.vocabulary import FileOptions
from ...values import cells, limits
from ...values.times import DAY, Step, stamps_as_seconds, stray_of
from ..table import ReadRequest, Table
from .heading import ABOVE_DATA

_TIME = r"(?:\d{4}-\d\d-\d\d[ T])?(\d\d:\d\d:\d\d(?:\.\d+)?)"
_STAMP = re.compile(rf"^(?:\[{_TIME}\]|{_TIME} ?-?>) ?", re.MULTILINE)
_PAIR = re.compile(
    r"[\s,;|>]*(?P<name>[^\W\d][\w ()\[\]/%°.-]*?) ?[:=] ?\s*"
    r"(?:(?P<number>[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)"
    r"(?: ?(?P<unit>[^\s\d,;|:=.][^\s,;|:=]*+)(?! ?[:=]))?"
    r"|(?P<word>[^\s,;|:=]+))(?=[\s,;|]|$)"
)
_SAMPLE_CHARACTERS = 2**14
BLANK, MESSAGES = "are blank, or match ignore_lines", "are comments or messages"


def _later_lines(text: str) -> list[str]:
    lines = list(filter(str.strip, text[:_SAMPLE_CHARACTERS].split("\n")))
    return lines[len(lines) // 2 :][-8:]


def status_remark(lines: Sequence[int]) -> str:
    """Tells that these lines were passed over."""
    return f"took {count(len(lines), 'line')} of words for messages, not data (first: line {lines[0]})"


def is_stamped(text: str, options: FileOptions) -> bool:
    """Whether the monitor wrote a time before each line, and the study does not count it as columns."""
    lines = _later_lines(text)
    if 2 * sum(bool(_STAMP.match(line)) for line in lines) <= len(lines):
        return False
    rest = _STAMP.sub("", lines[0])
    return not (
        rest.startswith((",", ";", "\t"))
        or len(options.columns) == len(lines[0].split()) > 1 > rest.count(",")
    )


def without_stamps(text: str) -> str:
    """The lines as the device sent them."""
    return _STAMP.sub("", text)


def step_of_stamps(text: str) -> dict[str, Step]:
    """As `Table.steps`. Lines arrive in bursts, so their times tell the rate but not each sample's time."""
    stamped = [
        found
        for line in text.split("\n")
        if (found := _STAMP.match(line)) and re.search(r"\d", line[found.end() :])
    ]
    starts = [re.sub(r"[\d\s.+-]", "", found.string[found.end() :]) for found in stamped]
    usual = max(set(starts[-50:]), key=starts[-50:].count, default="")
    texts = [found[1] or found[2] for found, start in zip(stamped, starts, strict=True) if start == usual]
    times = np.unwrap(stamps_as_seconds(texts), period=DAY) if len(texts) > 2 else np.zeros(1)
    if not (span := float(times[-1] - times[0])) > 0:
        return {}
    return {"": Step(span / (len(times) - 1), 2 * stray_of(times) / span)}


def _pairs(line: str) -> list[re.Match[str]]:
    """None unless the line holds nothing else, and a number."""
    found, at, end = [], 0, len(line.rstrip(" \t,;|"))
    while at < end and len(line) < 10_000 and (pair := _PAIR.match(line, at)):
        found.append(pair)
        at = pair.end()
    return (
        found if at >= end and any(pair["number"] or cells.is_missing(pair["word"]) for pair in found) else []
    )


def has_named_values(text: str, options: FileOptions) -> bool:
    """Whether lines read like `ax:0.5,ay:1.2`."""
    lines = _later_lines(text)
    if options.separator or options.columns or options.header_line or not re.search("[:=]", "".join(lines)):
        return False
    return 2 * sum(bool(_pairs(line)) for line in lines) > len(lines)


def named_values(path: Path, texts: Iterable[str], request: ReadRequest) -> Table:
    """A row ends where a name comes again, so its values may share a line or have one each."""
    rows: list[dict[str, str]] = []
    numbers, statuses, units, size, options = [], [], dict[str, str](), 0, request.options
    weights: list[int] = []
    lines = (line for text in texts for line in text.removesuffix("\n").split("\n"))
    for number, line in enumerate(lines, 1):
        if number < (options.data_line or 1) or not line.strip():
            request.passed[ABOVE_DATA if line.strip() else BLANK] += 1
            continue
        if not (pairs := _pairs(line)):
            statuses.append(number)
            request.passed[MESSAGES] += 1
            continue
        if (size := size + len(pairs)) > limits.WORKBOOK_CELLS:
            raise InputError(f"{path}: has over {limits.WORKBOOK_CELLS:,} named values. Save it as CSV.")
        if not rows or any(pair["name"] in rows[-1] for pair in pairs):
            rows.append({})
            numbers.append(number)
            weights.append(0)
        weights[-1] += 1
        for pair in pairs:
            rows[-1][pair["name"]] = pair["number"] or pair["word"]
            if pair["unit"] and units.setdefault(pair["name"], pair["unit"]) != pair["unit"]:
                raise InputError(
                    f'{path}: line {number}: "{pair["name"]}" changes from {units[pair["name"]]} to '
                    f"{pair['unit']}. Log it in one unit."
                )
    names = tuple(dict.fromkeys(name for row in rows for name in row))
    remarks = [status_remark(statuses)] if statuses else []

    def load(index: int) -> list[str]:
        return [row.get(names[index], "") for row in rows]

    return Table(
        path, names, load, numbers, options, "line", ".", remarks, units=units, weights=np.array(weights)
    )
