"""Puts cycles in order by their numbers or dates, and refuses dates that could give another order."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ..values.dates import in_layout, read_dates
from ..values.times import is_clock_time
from .fields import Field
from .vocabulary import DataPlan

_SHORT_YEAR = re.compile(r"\d\d([./-])\d\d\1\d\d(?!\d)")
_REMEDY = 'Write dates like 2024-01-31 14:05:00, or state data.date_format, such as "%d/%m/%Y %H:%M".'


def _sort_apart(a: Floats, b: Floats) -> Bools:
    ranks = [np.unique(seconds, return_inverse=True)[1] for seconds in (a, b)]
    return np.asarray((ranks[0] != ranks[1]) & (a != b))


def _require_year_last(field: Field, seconds: Floats) -> None:
    """`24-01-31` also reads as a day of 2031, but then a month's recordings spread over decades."""
    if field.mapped(lambda text: bool(_SHORT_YEAR.match(text))).all():
        year_first = read_dates(np.char.add("20", field.texts), day_first=False)
        if np.ptp(year_first) < np.ptp(seconds):
            field.refuse(_sort_apart(seconds, year_first), f"may have the year first. {_REMEDY}")


def order_key(field: Field, date_format: str | None) -> Floats:
    """Numbers that sort as the field's numbers or dates do."""
    field.require_filled("order")
    numbers = field.as_numbers()
    if numbers is not None and not date_format:
        return numbers
    distinct, codes = np.unique(field.texts, return_inverse=True)
    if date_format:
        stated = in_layout(distinct, date_format)[codes]
        if numbers is None or not np.isnan(stated).any():
            field.refuse(np.isnan(stated), f'does not fit date_format "{date_format}". Correct either.')
            return stated
    if numbers is not None:
        return numbers
    month_first, day_first = (read_dates(distinct, day_first=first)[codes] for first in (False, True))
    best, other = sorted((month_first, day_first), key=lambda seconds: int(np.isnan(seconds).sum()))
    unread = np.isnan(best)
    if (unread & ~field.mapped(str.isdigit)).any():
        unread &= ~field.mapped(str.isdigit)  # among counters, point at the one that is not
    field.refuse(unread, f"is no number, nor a date like the others. {_REMEDY}")
    if not np.isnan(other).any():
        field.refuse(_sort_apart(best, other), f"may have the day or the month first. {_REMEDY}")
    _require_year_last(field, best)
    return best


def order_keys(fields: Mapping[str, Field], plan: DataPlan) -> list[Floats]:
    """For each field of the study's order. Beside another field, a time of day need not fit `date_format`."""

    def layout(field: Field) -> str | None:
        is_of_dates = re.search("%[dj]", plan.date_format or "")
        is_beside_dates = is_of_dates and len(plan.order) > 1 and is_clock_time(field.texts[0])
        return None if is_beside_dates else plan.date_format

    return [order_key(fields[name], layout(fields[name])) for name in plan.order]


def time_ranks(keys: Sequence[Floats], size: int) -> Ints:
    """Each of `size` cycles' place in time: by the `keys` of the study's order, and else as read."""
    return np.argsort(np.lexsort([np.arange(size), *reversed(keys)])).astype(np.int64)


def stated_time(keys: Sequence[Floats]) -> Floats | None:
    """The study's order as one number for each cycle, equal where it ties; None if it states none."""
    if len(keys) < 2:
        return keys[0] if keys else None
    return np.unique(np.column_stack(keys), axis=0, return_inverse=True)[1].ravel().astype(np.float64)
