"""Time columns: their names, their units, and how evenly they step."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats
from .cells import name_key
from .dates import in_layout, read_dates
from .units import without_unit

DAY = 86400.0
SECONDS = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0, "min": 60.0, "h": 3600.0, "d": DAY}
_SPELLINGS = {
    "ns": "ns|nsecs?|nanoseconds?",
    "us": "[uμ]s|[uμ]secs?|micros|microseconds?",
    "ms": "ms|msecs?|millis|milliseconds?",
    "s": "s|secs?|seconds?",
    "min": "mins?|minutes?",
    "h": "h|hrs?|hours?",
    "d": "d|days?",
}
_TIME_NAME = re.compile(
    r"_?(?:(?:date[_/]?|elapsed_?|sample_?|rel(?:ative)?_?)?time(?:_?stamp|_?string)?|(?:t_?)?stamp|elapsed|ts|x_value"
    rf"|zeit(?:stempel)?|uhrzeit|t(?=$|_(?!min|h|d)))(?:_?(?P<unit>{'|'.join(_SPELLINGS.values())}))?"
    r"|(?P<alone>seconds?|millis|micros)"
)
_TIME_OF_DAY = re.compile(r"\d{1,2}:\d\d:\d\d(?:[.,]\d+|:\d{3})?")
_CLOCK_TIME = re.compile(r"\d+:\d\d(?::\d\d)?(?:[.,]\d+)? ?(?:[AP]M)? ?(?:Z|UTC|[+-][\d:]+)?", re.IGNORECASE)
HOUR = 3600.0
_UNIX_SECONDS = (1e9, 4e9)
"""From 2001 to 2096."""
_COUNTERS = 2.0 ** np.array([16, 24, 31, 32])
STAMP = re.compile(r"\d[-./:]\d{1,2}[-./:]\d")
"""Found in any date or time of day."""


class Step(NamedTuple):
    """The time from one sample to the next."""

    size: float
    slack: float = 0.0
    """The share by which it may be off, as times are rounded or jitter."""
    in_seconds: bool = True
    """If not, the file does not say what its times count."""

    def agrees(self, size: float, slack: float = 0.0) -> bool:
        """Clocks differ by far less than 2%, and a monitor's answers by little within it."""
        return abs(self.size - size) <= (0.02 + self.slack + slack) * max(self.size, size)


def seconds_in(unit: str) -> float | None:
    """How many seconds a unit of time has; None for any other text."""
    return next(
        (SECONDS[key] for key, words in _SPELLINGS.items() if re.fullmatch(words, name_key(unit))), None
    )


def time_unit(name: str, unit: str) -> str | None:
    """A time column's unit, from its `name` or stated `unit`. Empty if unknown; None if it is no time."""
    bare = without_unit(name)
    found = _TIME_NAME.fullmatch(name_key(bare))
    if not found or (re.match(r"TS?(?![A-Za-z])", bare) and not seconds_in(unit)):  # those are temperatures
        return None
    return unit if seconds_in(unit) else found["unit"] or found["alone"] or ""


def is_time_of_day(text: object) -> bool:
    """Whether it lacks a date, and so starts afresh at midnight."""
    return bool(_TIME_OF_DAY.fullmatch(str(text).strip()))


def is_clock_time(text: str) -> bool:
    """Whether it is a time without a date, however coarse: also `8:05` and `8:05 PM`."""
    return bool(_CLOCK_TIME.fullmatch(text))


def stamps_as_seconds(stamps: Sequence[object], date_format: str | None = None) -> Floats:
    """Of dates or times of day; NaN where there is none."""
    import pandas as pd

    codes, distinct = pd.factorize(np.asarray(stamps, object), use_na_sentinel=False)
    if len(distinct) < len(codes):  # as in a long table
        return stamps_as_seconds(distinct.tolist(), date_format)[codes]
    texts = (
        pd.Series(distinct, dtype=str)
        .str.strip()
        .str.replace(r"(?<=:\d\d),|(?<=:\d\d:\d\d):(?=\d{3})", ".", regex=True)
    )
    first = next((text for text in texts if STAMP.search(str(text))), "")
    if is_time_of_day(first):
        return np.asarray(pd.to_timedelta(texts, errors="coerce").dt.total_seconds(), np.float64)
    dates = texts.fillna("").to_numpy(object)
    if date_format and not np.isnan(seconds := in_layout(dates, date_format)).all():
        return seconds
    if not first:
        return np.full(len(dates), np.nan)
    if re.match(r"\d{4}", first):  # the month follows the year
        return read_dates(dates, day_first=False)
    # Day and month taken the wrong way round leave dates unread, or turn a night into a month.
    readings = [read_dates(dates, day_first=day_first) for day_first in (("/" not in first), ("/" in first))]
    return min(readings, key=lambda s: (np.isnan(s).sum(), np.fmax.reduce(s) - np.fmin.reduce(s)))


def epoch_scale(numbers: Floats) -> float | None:
    """The seconds that one of these counts, if all are times since 1970."""
    low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    scales = (1.0, 1e-3, 1e-6, 1e-9)
    return next(
        (one for one in scales if _UNIX_SECONDS[0] < low * one and high * one < _UNIX_SECONDS[1]), None
    )


def leaps_of(scale: float | None) -> tuple[float, ...]:
    """What a clock may lose or gain at once. `scale` is the time of a count; None if it tells the hour."""
    return (HOUR, -HOUR) if scale is None else tuple((_COUNTERS * scale).tolist())


def leaps_in(times: Floats, leaps: Sequence[float]) -> Floats:
    """What to add to each step of `times` where a counter wraps, or daylight saving begins or ends.

    That is where one of the `leaps` makes it a usual step. An hour may also be lost to an outage, so the
    clock is taken to be set forward only early on a Sunday, or a day or two before.
    """
    steps = np.diff(times)
    added, odd = np.zeros(len(steps)), np.flatnonzero((steps < 0) | (steps > HOUR))
    if len(odd) and len(rises := steps[steps > 0]):
        usual = 1.5 * float(np.quantile(rises, 0.9, method="lower"))
        weekday = (times[odd] // DAY + 3) % 7  # from Monday, as 1970 began on a Thursday
        may_gain = (weekday >= 4) & (times[odd] % DAY < 4 * HOUR)
        for leap in (leap for leap in leaps if usual < abs(leap)):
            fits = (steps[odd] + leap > 0) & (steps[odd] + leap <= usual) & ((leap > 0) | may_gain)
            added[odd[fits]] = leap
    return added


def stray_of(times: Floats) -> float:
    """How far `times` stray from the best straight line, from the earliest to the latest."""
    count = np.arange(len(times)) - (len(times) - 1) / 2
    return float(np.ptp(times - times[0] - count * ((times - times[0]) @ count / (count @ count))))


def measure_steps(times: Floats, in_seconds: bool = True) -> tuple[Step | None, str | None]:
    """The usual step, if time moves on; and what is wrong: `back`, `shuffled`, `gap` or `uneven`."""
    steps = np.diff(times)
    if len(steps) == 0 or np.isnan(least := steps.min()):
        return measure_steps(times[~np.isnan(times)], in_seconds) if len(steps) else (None, None)
    if least < 0:
        return None, "shuffled" if (steps < 0).sum() > max(len(steps) / 100, 2) else "back"
    if (most := steps.max()) == 0:
        return None, None
    span = float(times[-1] - times[0])
    if most <= 1.25 * least:
        return Step(span / len(steps), float(most - least) / span, in_seconds), None
    # Rounded times stray from the straight line by up to one tick of their clock; a lost sample, by a step.
    stray = stray_of(times)
    low, usual, high = np.quantile(steps[steps > 0], [0.1, 0.5, 0.9], method="lower").tolist()
    if (
        stray <= (2 * usual if least == 0 else 0.75 * span / len(steps))
        and most < (1.9 if low == high else 3) * usual
    ):
        return Step(span / len(steps), max(stray, usual * (least == 0)) / span, in_seconds), None
    step = None if least == 0 else Step(usual, (high - low) / usual, in_seconds)
    return step, "gap" if high < 1.5 * low else "uneven"
