"""Finds the days of a campaign, which are its sittings, from when its cycles were recorded."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ...core.arrays import Floats, Ints, Texts
from ..study.fields import Field
from ..values.dates import in_layout, read_dates
from ..values.times import DAY, epoch_scale, is_clock_time

PAUSE = 6 * 3600.0
"""Longer than a lunch or a refit, and shorter than the night between two double shifts."""
_DATE = re.compile(r"[^\W_]+[\W_]+[^\W_]+[\W_]+[^\W_]+|\d{8}|\d\W*[A-Za-z]{3}|[A-Za-z]{3}\W*\d")
_DATE_AND_TIME = re.compile(
    r"\d:\d\d|(?:\d{8}|\d+[-./_][^\W_]+[-./_]\d+)[T_ -](?:\d\d?[-._]\d\d|[0-2]\d[0-5]\d)|^\d{12}"
)
_ZONE = re.compile(r":\d\d(?:[.,]\d+)? ?([+-])(\d\d):?(\d\d)?$")
_SECOND_OF_JANUARY_1900 = -25566 * DAY
"""Workbooks and `strptime` put a time without a date before this."""

Timed = tuple[Field, Floats]
"""A field with its dates or times of day in seconds."""


def _is_time_of_day(field: Field, seconds: Floats) -> bool:
    return is_clock_time(field.texts[0]) or bool(seconds.max() < _SECOND_OF_JANUARY_1900)


def _offset(text: str) -> float:
    """Of the zone that a date states, from UTC."""
    zone = _ZONE.search(text)
    return int(zone[1] + "1") * (3600.0 * int(zone[2]) + 60 * int(zone[3] or 0)) if zone else 0.0


def _starts(times: Floats, local: Floats) -> Ints:
    """Which of these rising `times` start a day. `local` has them as the clock on the wall did."""
    pause, midnight = np.diff(times) > PAUSE, np.diff(local // DAY) > 0
    if pause.sum() >= 0.9 * len(pause):  # a logger this slow pauses all the time
        pause &= midnight
    starts = np.append(True, pause)
    sitting = np.cumsum(starts) - 1
    first, last = times[starts][sitting], times[np.append(pause, True)][sitting]
    is_long = (last - first > DAY) & (times - first >= PAUSE) & (last - times >= PAUSE)
    return np.flatnonzero(starts | (is_long & np.append(False, midnight)))


def _names(starts: Floats) -> Texts:
    stamps = np.datetime_as_string(np.floor(starts).astype(np.int64).astype("datetime64[s]"), "m").tolist()
    on_date = Counter(stamp[:10] for stamp in stamps)
    return np.array([stamp.replace("T", " ") if on_date[stamp[:10]] > 1 else stamp[:10] for stamp in stamps])


def _sittings(timed: Sequence[Timed]) -> Texts | None:
    """By the finest dates among these fields, with another's time of day if they have none."""
    clocks = [seconds for field, seconds in timed if _is_time_of_day(field, seconds)]
    dated = [one for one in timed if not _is_time_of_day(*one)]
    if not dated:
        return None
    field, seconds = max(dated, key=lambda one: len(np.unique(one[1])))
    if clocks and not (seconds % DAY).any():
        seconds = seconds + clocks[0] % DAY
    times, rows, codes = np.unique(seconds, return_index=True, return_inverse=True)
    local = times + field.mapped(_offset)[rows] if _ZONE.search(field.texts[0]) else times
    starts = _starts(times, local)
    return _names(local[starts])[np.searchsorted(starts, codes, "right") - 1]


def days_of_order(order: Sequence[Timed], date_format: str | None) -> Texts | None:
    """From each field of an order and its key. None unless one holds dates that tell the day."""

    def is_timed(field: Field, key: Floats) -> bool:
        numbers = field.as_numbers()
        if numbers is not None and np.array_equal(numbers, key):
            return False
        tells_day = re.search("%[djcx]", date_format) if date_format else _DATE.search(field.texts[0])
        return bool(tells_day) or _is_time_of_day(field, key)

    return _sittings([one for one in order if is_timed(*one)])


def _unix_seconds(field: Field) -> Floats | None:
    numbers = field.as_numbers()
    scale = None if numbers is None or np.isnan(numbers).any() else epoch_scale(numbers)
    return None if numbers is None or scale is None else numbers / round(1 / scale)


def _read_times(field: Field, date_format: str | None) -> Floats | None:
    """The seconds of a field that holds dates or times, with NaN where it does not."""
    distinct, codes = np.unique(field.texts, return_inverse=True)
    if date_format and not np.isnan(stated := in_layout(distinct, date_format)).any():
        return stated[codes]
    sample = distinct[:: len(distinct) // 100 + 1]
    if all(np.isnan(read_dates(sample, day_first=first)).mean() > 0.5 for first in (False, True)):
        return _unix_seconds(field)
    # Day and month taken the wrong way round leave dates unread, or turn a night into a month.
    readings = [
        read_dates(distinct, day_first=first) for first in (False, True)[: 2 - sample[0][:4].isdigit()]
    ]
    return min(readings, key=lambda s: (np.isnan(s).sum(), np.fmax.reduce(s) - np.fmin.reduce(s)))[codes]


def _tells_the_time(field: Field, date_format: str | None) -> bool:
    sample = field.texts[:: len(field.texts) // 100 + 1]
    layout = date_format or ""
    if re.search("%[HIcX]", layout) and not np.isnan(in_layout(sample, layout)).any():
        return True
    stamped = np.mean([bool(_DATE_AND_TIME.search(text)) for text in sample.tolist()])
    return bool(stamped > 0.5) or _unix_seconds(Field(sample, field.place)) is not None


def with_times_as_days(fields: Sequence[Field], date_format: str | None) -> list[Field]:
    """The fields of `data.day`, with sittings in place of timestamps, which would make each cycle a day."""
    for field in fields:
        field.require_filled("day")
    if not any(_tells_the_time(field, date_format) for field in fields):
        return list(fields)
    read = [(field, _read_times(field, date_format)) for field in fields]
    timed = [(field, seconds) for field, seconds in read if seconds is not None]
    for field, seconds in timed:
        field.refuse(np.isnan(seconds), "is no date like the others, so it gives no day. Correct it.")
    names = [field for field, seconds in read if seconds is None]
    if (days := _sittings(timed)) is not None:
        return [Field(days, timed[0][0].place), *names]
    if not names:
        fields[0].refuse(np.ones(1, bool), "is a time of day, and gives no day. Add the date to data.day.")
    return names
