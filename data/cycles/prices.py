"""What each sensor costs, from the study and its price list."""

import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from pathlib import Path

from ...core.errors import InputError, closest
from ...core.features.grade import Grade
from ..readers.reading import read_table
from ..readers.table import Table
from ..recordings.gathering import named_file
from ..study.catalog import Catalog, Ledger, Sensor
from ..study.study import Study
from ..study.vocabulary import PricePlan, SensorPlan
from ..values import cells
from ..values.patterns import matching_names

HEADINGS = {
    "part": ("sensor", "name", "part", "item", "part number", "part no"),
    "price": ("unit price", "unit cost", "price each", "price", "cost"),
    "quantity": ("quantity", "qty", "qty."),
    "installation": ("installation", "installation cost", "install", "install cost"),
}
"""The usual headings of a price list's columns, the likeliest first."""


def _exact(number: float) -> Decimal:
    return Decimal(repr(number))


def _usual_columns(table: Table, role: str) -> list[str]:
    return next((found for name in HEADINGS[role] if (found := matching_names(name, table.columns))), [])


def usual_column(table: Table, role: str) -> str | None:
    return next(iter(_usual_columns(table, role)), None)


class _PriceList:
    def __init__(self, plan: PricePlan, path: Path) -> None:
        stated = {role: getattr(plan, role) for role in HEADINGS}
        expected = [
            name for role in HEADINGS for name in ([stated[role]] if stated[role] else HEADINGS[role])
        ]
        self.table = read_table(named_file(plan, path).path, plan, expected)
        self.columns = {
            role: name for role in HEADINGS if (name := stated[role] or usual_column(self.table, role))
        }
        for role in (role for role in HEADINGS if not stated[role]):
            if len(found := _usual_columns(self.table, role)) > 1:
                raise InputError(
                    f'{path}: prices.{role}: may be "{found[0]}" or "{found[1]}" of {self.table.path}. '
                    "Name one."
                )
        self.may_be_total = not plan.price and not re.search(
            "unit|each", self.columns.get("price", ""), re.IGNORECASE
        )
        for role in ("part", "price"):
            if role not in self.columns:
                hint = closest(role, filter(None, self.table.columns))
                raise InputError(f"{path}: prices.{role}: name that column of {self.table.path}. {hint}")
        for column in self.table.columns:
            used = {self.table.find(name) for name in self.columns.values()}
            if column not in used and re.search("install|quantit|qty", column, re.IGNORECASE):
                logging.getLogger(__name__).warning(
                    '%s: column "%s" is not counted. If it should be, name it in [prices].',
                    self.table.path,
                    column,
                )
        self.parts = self.table.texts(self.columns["part"]).tolist()
        self.currencies: set[str] = set()

    def row(self, part: str, where: str) -> int:
        rows = [row for row, name in enumerate(self.parts) if cells.name_key(name) == cells.name_key(part)]
        if not rows:
            raise InputError(f'{where}: {self.table.path} lists no "{part}". {closest(part, self.parts)}')
        if len(rows) > 1:
            place = self.table.place(rows[1], self.columns["part"])
            raise InputError(f'{place}: "{part}" is listed twice. Keep one row.')
        return rows[0]

    def amount(self, row: int, role: str, default: Decimal | None = None) -> Decimal:
        column = self.columns.get(role)
        if default is not None and (column is None or self.table.texts(column)[row] in ("", "-")):
            return default
        assert column
        heading = re.search(r"[$€£¥]|\b(USD|EUR|GBP|JPY|CHF)\b", self.table.find(column) or "")
        self.currencies |= {
            self.table.currency(column, [row]),
            cells.currency_sign(heading[0] if heading else ""),
        }
        if self.table.find("currency") and not cells.is_missing(text := self.table.texts("currency")[row]):
            self.currencies.add(cells.currency_sign(str(text)))
        amount = self.table.amounts(column, [row], priced=True)[0]
        if role == "quantity" and (amount < 1 or amount % 1):
            raise InputError(
                f"{self.table.place(row, column)}: {amount} is no quantity. Give a whole number from 1."
            )
        return amount

    def require_unit_price(self, row: int, price: Decimal, quantity: Decimal) -> None:
        """A plain `Price` or `Cost` is the line's total if another column times the quantity gives it."""
        if not (self.may_be_total and price and quantity > 1):
            return
        used = {self.table.find(name) for name in self.columns.values()}
        for column in (column for column in self.table.columns if column and column not in used):
            each = None
            with suppress(InputError):
                each = self.table.amounts(column, [row])[0]
            if each is not None and abs(each * quantity - price) < Decimal("0.01"):
                raise InputError(
                    f'{self.table.place(row, self.columns["price"])}: is the quantity times "{column}", '
                    "so it may be a total. Name the column with the price of one piece in prices.price."
                )


@dataclass(frozen=True)
class Purchase:
    """A sensor's line in a BOM."""

    each: Decimal
    quantity: Decimal
    installation: Decimal

    @property
    def total(self) -> Decimal:
        """A spreadsheet's formulas leave dust such as 38.499999999999993, which would part equal prices."""
        return round(self.quantity * self.each + self.installation, 9)


def _purchase(name: str, sensor: SensorPlan, listed: _PriceList | None, path: Path) -> Purchase:
    where = f"{path}: sensors.{name}"
    quantity, installation = Decimal(1), Decimal(0)
    if sensor.price is not None:
        price = _exact(sensor.price)
    elif listed:
        row = listed.row(sensor.part or name, where)
        price = listed.amount(row, "price")
        quantity = listed.amount(row, "quantity", quantity)
        listed.require_unit_price(row, price, quantity)
        installation = listed.amount(row, "installation", installation)
    else:
        raise InputError(f"{where}.price: missing. Give what one costs, or name a price list in [prices].")
    if sensor.installation is not None:
        installation = _exact(sensor.installation)
    return Purchase(price, Decimal(sensor.quantity or quantity), installation)


def _purchases(study: Study, listed: _PriceList | None, path: Path) -> dict[str, Purchase]:
    bought = {name: _purchase(name, sensor, listed, path) for name, sensor in study.sensors.items()}
    grades = study.grades().items()
    return bought | {name: replace(bought[of], each=_exact(grade.price)) for name, (of, _, grade) in grades}


def purchases(study: Study, path: Path) -> dict[str, Purchase]:
    """What is bought for each sensor of the study at `path`. It reads the price list, if there is one."""
    return _purchases(study, _PriceList(study.prices, path) if study.prices else None, path)


def build_catalog(
    study: Study, path: Path, features: Mapping[str, tuple[str, ...]], grades: Mapping[str, Grade] = {}
) -> Catalog:
    listed, sensors = _PriceList(study.prices, path) if study.prices else None, study.parts()
    costs = [purchase.total for purchase in _purchases(study, listed, path).values()]
    currencies = ({cells.currency_sign(study.currency)} | (listed.currencies if listed else set())) - {""}
    if listed and len(currencies) > 1:
        raise InputError(
            f"{listed.table.path}: with the study, it gives prices in {' and '.join(sorted(currencies))}. "
            "Convert them to one currency."
        )
    shared = []
    for name, amount in study.shared_costs.items():
        users = sum(1 << bit for bit, sensor in enumerate(sensors.values()) if name in sensor.shares)
        if not users:
            raise InputError(f"{path}: shared_costs.{name}: no sensor lists it in shares. List or remove it.")
        shared.append((users, _exact(amount)))
    try:
        ledgers = {"price": Ledger.of(costs, shared, study.currency or next(iter(currencies), ""))}
        for name in next(iter(sensors.values())).attributes:
            ledgers[name] = Ledger.of([_exact(s.attributes[name]) for s in sensors.values()], unit=name)
    except InputError as error:
        raise InputError(f"{path}: sensors: {error}") from error
    for key, name in [("objective", study.search.objective), *(("limits", n) for n in study.search.limits)]:
        if name not in ledgers:
            raise InputError(f'{path}: search.{key}: no sensor has "{name}". {closest(name, ledgers)}')
    catalog = Catalog(
        sensors=tuple(
            Sensor(name=n, features=features[n], tolerance=s.tolerance, grade=grades.get(n))
            for n, s in sensors.items()
        ),
        ledgers=ledgers,
        objective=study.search.objective,
    )
    catalog.mask(study.search.require, f"{path}: search.require")
    catalog.mask(study.search.forbid, f"{path}: search.forbid")
    return catalog
