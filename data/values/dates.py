"""Dates as people and instruments write them, as seconds since 1970: NaN for none, and UTC without a zone."""

import re
import warnings
from datetime import UTC, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Floats

_DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d\d?)(?:[./-](?=\d\d?[./-])| (?=\d\d? \d{4}))(\d\d?).\d\d")
_TIME_WITHOUT_COLONS = re.compile(
    r"(?P<date>.*?(?:\d{8}|[^\W_][-./_ ]+[^\W_]+[-./_, ]+\d+))"
    r"[ _T-](?P<time>\d\d?(?:[-._]\d\d){1,2})(?P<half>\s*[AP]M|)",
    re.IGNORECASE,
)
_LOOKS_DATED = re.compile(
    r"\d[-./:]\d|\d{8}[T_ -]?\d{4}|\d.*\b[A-Za-z]{3,9}\b.*\d|^[A-Za-z]{3,9}\.? \d.*\d{4}"
)

_SPREAD_DATE = re.compile(r"^(\d\d?)(?:\. |_)(\d\d?)(?:\. |_)(?=\d{4})")
_FRACTION_AFTER_COLON = re.compile(r"(?<=[ T]\d\d:\d\d:\d\d):(?=\d)")
_WEEK = re.compile(r"\d{4}-?W\d\d")
_SHORTEST_ISO = len("20240131")


def in_layout(texts: NDArray[Any], layout: str) -> Floats:
    """`layout` is a format of `strptime`."""
    if "%" not in layout:  # pandas gives some such words a meaning
        return np.full(len(texts), np.nan)
    if re.fullmatch(r"%[dmyHI](%[dmyYHIMS])*", layout):  # as numbers, they have lost their zeros
        width = len(layout) + 2 * ("%Y" in layout)
        texts = np.array([text.zfill(width) if text.isdigit() else text for text in texts.tolist()], object)
    return _all_at_once(texts, layout)


def read_dates(texts: NDArray[Any], *, day_first: bool) -> Floats:
    """In any usual form. A date that cannot have its day and month in this order is none."""
    texts = np.array([_plain(text) for text in texts.tolist()], object)
    seconds = _all_at_once(texts, "ISO8601")
    seconds[[len(text) < _SHORTEST_ISO for text in texts.tolist()]] = np.nan  # pandas takes 2024 for a date
    left = np.flatnonzero(np.isnan(seconds))
    with warnings.catch_warnings(action="ignore"):  # of the order of day and month, and of unknown zones
        if len(left) and (layout := _layout_of(texts[left[0]], day_first)):  # quicker than one by one
            seconds[left] = _all_at_once(texts[left], layout)
            left = np.flatnonzero(np.isnan(seconds))
        rest = texts[left].tolist()
        known = {text: _one_date(text, day_first) for text in set(rest)}
    seconds[left] = [known[text] for text in rest]
    return seconds


def _plain(text: str) -> str:
    """With the separators that parsers know."""
    if text.count(":") == 2 and ". " not in text and "_" not in text:  # as nearly all are
        return text
    text = _FRACTION_AFTER_COLON.sub(".", _SPREAD_DATE.sub(r"\1.\2.", text))
    return text if ":" in text else _with_colons(text)


def _with_colons(text: str) -> str:
    """File names must write a time as `14-05`, which parsers take for 14 o'clock in the zone -05."""
    if len(text) > 100 or not (found := _TIME_WITHOUT_COLONS.fullmatch(text)):
        return text
    return f"{found['date']} {re.sub('[-._]', ':', found['time'])}{found['half']}"


def _all_at_once(texts: NDArray[Any], layout: str) -> Floats:
    import pandas as pd

    column = pd.Series(texts, dtype=str)
    try:
        moments = pd.to_datetime(
            column.mask(column.isin(["now", "today"])), format=layout, errors="coerce", utc=True
        )
    except (ValueError, re.error):  # the layout is at fault
        return np.full(len(texts), np.nan)
    since = moments.dt.tz_localize(None).to_numpy() - np.datetime64(0, "s")
    return np.asarray(since / np.timedelta64(1, "s"), np.float64)


def _layout_of(text: str, day_first: bool) -> str | None:
    """The layout that pandas sees in a date, with the day and the month in the order that is asked for."""
    from pandas.tseries.api import guess_datetime_format

    layout = guess_datetime_format(text) if _LOOKS_DATED.search(text) else None
    if not layout or "%d" not in layout or "%Z" in layout or ("%p" in layout and "%I" not in layout):
        return None
    return re.sub(r"(?<!%Y.)%[dm](\W)%[dm]", r"%d\1%m" if day_first else r"%m\1%d", layout)


def _one_date(text: str, day_first: bool) -> float:
    from dateutil import parser

    if not _LOOKS_DATED.search(text) and not _WEEK.match(text):
        return np.nan
    pair = _DAY_AND_MONTH.search(text)
    if pair and int(pair[2 if day_first else 1]) > 12:
        return np.nan  # dateutil would swap day and month for this one value
    try:
        if _WEEK.match(text):
            moment = datetime.fromisoformat(text)
        else:
            words = text.replace("_", " ")
            moment = parser.parse(words, default=datetime(2000, 1, 1), dayfirst=day_first and bool(pair))
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return np.nan
