"""The two tables that `compare` reads: models' scores, and their costs."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...core.arrays import Bools, Floats
from ...core.errors import InputError, closest
from ...core.spelling import option
from ..study.catalog import Ledger
from ..study.fields import Field, classify, require_classes
from ..study.vocabulary import LabelPlan
from .reading import read_table
from .table import Table


@dataclass(frozen=True, eq=False)
class ScoredModels:
    scores: dict[str, Floats]
    fault: Bools
    cost: Ledger
    """In the order of `scores`."""


def read_scored_models(
    scores: Path, costs: Path, label: str, healthy: Sequence[str] | None, ignore: Sequence[str]
) -> ScoredModels:
    table, prices = read_table(scores, expected=[label]), read_table(costs, expected=["name", "cost"])
    label = _column(table, label, option("label"))
    skipped = {label, *(_column(table, name, option("ignore")) for name in ignore)}
    name_column, cost_column = (_column(prices, name, str(costs)) for name in ("name", "cost"))

    rows: dict[str, int] = {}
    for row, name in enumerate(prices.texts(name_column).tolist()):
        place = prices.place(row, name_column)
        column = _column(table, name, place)
        if column in rows:
            raise InputError(f'{place}: "{name}" has a cost already. Keep one row for it.')
        if column not in skipped:
            rows[column] = row
    for column in table.columns:
        if column not in rows and column not in skipped:
            raise InputError(
                f'{costs}: no cost for the column "{column}" of {scores}. Add a row for it, or name it in '
                f"{option('ignore')} if it holds no scores."
            )
    if not rows:
        raise InputError(f"{scores}: has no column of scores. Add one for each model.")

    amounts = prices.amounts(cost_column, list(rows.values()))
    cost = Ledger.of(amounts, unit=prices.currency(cost_column, list(rows.values())))
    return ScoredModels({name: _scores(table, name) for name in rows}, _faults(table, label, healthy), cost)


def _column(table: Table, name: str, where: str) -> str:
    if (column := table.find(name)) is None:
        raise InputError(f'{where}: {table.path} has no column "{name}". {closest(name, table.columns)}')
    return column


def _scores(table: Table, column: str) -> Floats:
    scores = table.numbers(column)
    for row in np.flatnonzero(np.isnan(scores))[:1]:
        raise InputError(f"{table.place(int(row), column)}: has no score. Every model must score every row.")
    return scores


def _faults(table: Table, label: str, healthy: Sequence[str] | None) -> Bools:
    field = Field(table.texts(label), lambda row: table.place(row, label))
    if healthy is None:
        field.refuse(
            ~field.among([0, 1]),
            f"is neither 0 nor 1. Say which labels are healthy with {option('healthy')}.",
        )
    elif not healthy or not all(value.strip() for value in healthy):
        raise InputError(f"{option('healthy')}: is empty. Give the label of healthy cycles.")
    plan = LabelPlan(field=label, healthy=tuple(healthy or ["0"]))
    fault, labels = classify(field, plan, str(table.path))
    require_classes(fault, labels, plan, f"{table.path}: label", both=True)
    return fault
