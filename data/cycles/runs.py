"""Puts cycles in order and gives each its run and unit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Ints, Texts
from ..study.fields import Field
from ..study.order import time_ranks
from ..study.vocabulary import DataPlan, RunRule
from ..values.cells import identifier_key
from .cycles import RunKind
from .splits import in_order_of_appearance


@dataclass(frozen=True, eq=False)
class Arrangement:
    rows: Ints
    """The cycles as read, in their new order. The other arrays are in that order."""
    run: Texts
    run_kind: RunKind
    unit: Texts | None


def _named(fields: Mapping[str, Field], names: Sequence[str], role: str) -> Texts:
    for name in names:
        fields[name].require_filled(role)
    columns = [fields[name].unified(identifier_key).tolist() for name in names]
    if len(columns) == 1:
        return np.array(columns[0])
    return np.array(
        ["/".join(part.replace("/", "//") for part in parts) for parts in zip(*columns, strict=True)]
    )


def _by_rule(fields: Mapping[str, Field], rule: RunRule, unit: Texts | None, ranks: Ints) -> Arrangement:
    units = np.zeros(len(ranks), np.int64) if unit is None else in_order_of_appearance(unit)
    rows = np.lexsort([ranks, units]).astype(np.int64)
    units, unit = units[rows], None if unit is None else unit[rows]
    start = np.searchsorted(units, units)
    if rule.blocks:
        numbers = (np.arange(len(rows)) - start) * rule.blocks // np.bincount(units)[units]
    else:
        state = _named(fields, rule.change, "run")[rows]
        changes = np.cumsum(np.append(False, state[1:] != state[:-1]))
        numbers = changes - changes[start]
    word = "block" if rule.blocks else "run"
    run = np.array([f"{word} {number + 1}" for number in numbers.tolist()])
    run = run if unit is None else np.char.add(np.char.add(unit, "/"), run)
    return Arrangement(rows, run, "time_blocks" if rule.blocks else "declared", unit)


def arrange(fields: Mapping[str, Field], plan: DataPlan, origin: Texts) -> Arrangement:
    ranks = time_ranks(fields, plan, len(origin))
    unit = _named(fields, plan.unit, "unit") if plan.unit else None
    if isinstance(plan.run, RunRule):
        return _by_rule(fields, plan.run, unit, ranks)
    run = _named(fields, plan.run, "run") if plan.run else origin
    rows = np.arange(len(origin))
    if plan.order:
        codes = in_order_of_appearance(run)
        starts = np.full(codes.max() + 1, len(origin))
        np.minimum.at(starts, codes, ranks)
        rows = np.lexsort([ranks, starts[codes]])
    return Arrangement(
        rows, run[rows], "declared" if plan.run else "cycles", None if unit is None else unit[rows]
    )
