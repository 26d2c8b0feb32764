"""Puts cycles in order and gives each its run, unit and day."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats, Ints, Texts
from ..study.fields import Field
from ..study.order import order_keys, stated_time, time_ranks
from ..study.vocabulary import DataPlan, RunRule
from ..values.cells import identifier_key, shown, spelling_key
from .cycles import RunKind
from .days import days_of_order, with_times_as_days
from .splits import in_order_of_appearance

log = logging.getLogger(__name__)
_LISTED = 8


@dataclass(frozen=True, eq=False)
class Arrangement:
    rows: Ints
    """The cycles as read, in their new order. The other arrays are in that order."""
    run: Texts
    run_kind: RunKind
    unit: Texts | None
    day: Texts | None
    time: Floats | None


def _joined(columns: Sequence[Texts]) -> Texts:
    if len(columns) == 1:
        return columns[0]
    rows = zip(*(column.tolist() for column in columns), strict=True)
    return np.array(["/".join(part.replace("/", "//") for part in parts) for parts in rows])


def _run_names(fields: Mapping[str, Field], names: Sequence[str]) -> Texts:
    for name in names:
        fields[name].require_filled("run")
    return _joined([fields[name].unified(identifier_key) for name in names])


def _in_one_spelling(field: Field, role: str) -> Texts:
    field.require_filled(role)
    names = field.unified(spelling_key)
    others: dict[str, dict[str, None]] = {}
    respelt = np.flatnonzero(names != field.texts)
    for name, text in zip(names[respelt].tolist(), field.texts[respelt].tolist(), strict=True):
        others.setdefault(name, {name: None})[text] = None
    if others:
        groups = [" = ".join(map(shown, list(texts)[:_LISTED])) for texts in list(others.values())[:_LISTED]]
        more = f"; and {len(others) - _LISTED:,} more" if len(others) > _LISTED else ""
        log.warning(
            "%s: names that differ only in spelling count as one %s: %s%s. If they are not, rename them.",
            *(field.place(int(respelt[0])), role, "; ".join(groups), more),
        )
    return names


def _names(fields: Sequence[Field], role: str) -> Texts:
    return _joined([_in_one_spelling(field, role) for field in fields])


def spelt_like(names: Texts | None, known: Texts | None) -> Texts | None:
    """Units or days, each in the spelling that it has among the `known` ones, if it is there."""
    if names is None or known is None:
        return names
    exact = dict.fromkeys(known.tolist())
    by_key = {spelling_key(name): name for name in reversed(exact)}
    return Field(names, str).mapped(
        lambda name: name if name in exact else by_key.get(spelling_key(name), name)
    )


def _days(fields: Mapping[str, Field], plan: DataPlan, keys: Sequence[Floats]) -> Texts | None:
    if plan.day:
        return _names(with_times_as_days([fields[name] for name in plan.day], plan.date_format), "day")
    order = [(fields[name], key) for name, key in zip(plan.order, keys, strict=True)]
    return days_of_order(order, plan.date_format)


def _by_rule(
    fields: Mapping[str, Field], rule: RunRule, unit: Texts | None, ranks: Ints
) -> tuple[Ints, Texts]:
    units = np.zeros(len(ranks), np.int64) if unit is None else in_order_of_appearance(unit)
    rows = np.lexsort([ranks, units]).astype(np.int64)
    units, unit = units[rows], None if unit is None else unit[rows]
    start = np.searchsorted(units, units)
    if rule.blocks:
        numbers = (np.arange(len(rows)) - start) * rule.blocks // np.bincount(units)[units]
    else:
        state = _run_names(fields, rule.change)[rows]
        changes = np.cumsum(np.append(False, state[1:] != state[:-1]))
        numbers = changes - changes[start]
    word = "block" if rule.blocks else "run"
    run = np.array([f"{word} {number + 1}" for number in numbers.tolist()])
    return rows, run if unit is None else np.char.add(np.char.add(unit, "/"), run)


def _by_name(run: Texts, ranks: Ints) -> Ints:
    """Runs in the order of their starts, each with its cycles in order."""
    codes = in_order_of_appearance(run)
    starts = np.full(codes.max() + 1, len(run))
    np.minimum.at(starts, codes, ranks)
    return np.lexsort([ranks, starts[codes]])


def arrange(fields: Mapping[str, Field], plan: DataPlan, origin: Texts) -> Arrangement:
    keys = order_keys(fields, plan)
    ranks, time, day = time_ranks(keys, len(origin)), stated_time(keys), _days(fields, plan, keys)
    unit = _names([fields[name] for name in plan.unit], "unit") if plan.unit else None
    kind: RunKind = "declared" if plan.run else "cycles"
    if isinstance(plan.run, RunRule):
        rows, run = _by_rule(fields, plan.run, unit, ranks)
        kind = "time_blocks" if plan.run.blocks else kind
    else:
        run = _run_names(fields, plan.run) if plan.run else origin
        rows = _by_name(run, ranks) if plan.order else np.arange(len(origin))
        run = run[rows]
    return Arrangement(
        rows=rows,
        run=run,
        run_kind=kind,
        unit=None if unit is None else unit[rows],
        day=None if day is None else day[rows],
        time=None if time is None else time[rows],
    )
