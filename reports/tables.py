"""The BOM and the Pareto set as rows, for the page and for CSV."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal

from ..core.features.grade import Grade
from ..core.text import csv_text
from ..core.validation.advice import Advice
from ..data.cycles.prices import Purchase
from .contents import Contents, FaultResults


@dataclass(frozen=True)
class BomLine:
    kind: Literal["sensor", "shared", "total"]
    name: str
    amounts: dict[str, float]
    """`price`, and the attributes that apply to this line."""
    part: str | None = None
    grade: Grade | None = None
    rate: float | None = None
    """The samples a second that the design was validated at."""
    purchase: Purchase | None = None
    """What its price is made of; None for the total, and where the price list is gone."""
    used_by: Sequence[str] = ()
    """The faults that read a sensor, in a study of several; the sensors that need a shared item."""

    @property
    def validated(self) -> tuple[float | None, int | None, str | None]:
        """The rate and the bits that the design was validated at, and on what."""
        if self.grade:
            return self.rate, self.grade.bits, f"degraded recordings of {self.grade.sensor}"
        return self.rate, None, "the recordings as they are" if self.kind == "sensor" else None

    @property
    def order(self) -> tuple[int, float, float] | tuple[None, None, None]:
        """The quantity, the price of one piece, and the installation of all."""
        if self.purchase is None:
            return None, None, None
        return int(self.purchase.quantity), float(self.purchase.each), float(self.purchase.installation)


def bom_lines(contents: Contents) -> list[BomLine]:
    """Empty until monitors have been chosen."""
    catalog, study, monitors = contents.catalog, contents.study, contents.monitors
    mask = catalog.mask(sensor for monitor in monitors for sensor in monitor.sensors)
    if not mask:
        return []
    plans = study.parts()
    sensors = [
        BomLine(
            "sensor",
            sensor.name,
            {name: ledger.amount(ledger.own[bit]) for name, ledger in catalog.ledgers.items()},
            part=plans[sensor.name].part,
            grade=sensor.grade,
            rate=sensor.grade.rate if sensor.grade else plans[sensor.name].rate or study.data.rate,
            purchase=contents.purchases.get(sensor.name),
            used_by=[one.fault for one in monitors if one.fault and sensor.name in one.sensors],
        )
        for bit, sensor in enumerate(catalog.sensors)
        if mask >> bit & 1
    ]
    price = catalog.ledgers["price"]
    shared = [
        BomLine(
            "shared",
            name,
            {"price": price.amount(steps)},
            purchase=Purchase(Decimal(repr(price.amount(steps))), Decimal(1), Decimal(0)),
            used_by=catalog.names(users & mask),
        )
        for name, (users, steps) in zip(study.shared_costs, price.shared, strict=True)
        if users & mask
    ]
    return [*sensors, *shared, BomLine("total", "Total", catalog.attributes(mask))]


def bom_csv(contents: Contents, advice: Advice | None) -> str:
    ledgers, weakest = contents.catalog.ledgers, contents.weakest
    header = ["kind", "name", "part", "used_by", "currency", "evidence", "simulated"]
    common = [ledgers["price"].unit, weakest and weakest.evidence.verdict, contents.study.simulated]
    rows = (
        [
            one.kind,
            one.name,
            one.part,
            "+".join(one.used_by),
            *common,
            *map(one.amounts.get, ledgers),
            *one.order,
            *one.validated,
            one.grade and one.grade.in_words(),
            advice and advice.decision,
        ]
        for one in bom_lines(contents)
    )
    after = [
        "quantity",
        "unit_price",
        "installation",
        "rate",
        "bits",
        "validated_on",
        "validated_at",
        "advice",
    ]
    return csv_text([_with_attributes(header, ledgers, after), *rows])


def _with_attributes(before: list[str], attributes: Iterable[str], after: list[str]) -> list[str]:
    return [
        *before,
        *(f"attribute_{name}" if name in before + after else name for name in attributes),
        *after,
    ]


def pareto_csv(target: FaultResults) -> str:
    attributes = list(target.catalog.ledgers)
    header = [
        "name",
        "cost",
        "tpr",
        "fpr",
        "threshold",
        "beta",
        "aec",
        "rocch",
        "ties",
        "chosen",
        "simulated",
    ]
    rows: list[Sequence[object]] = [_with_attributes(header, attributes, ["gain"])]
    for design, gain in zip(target.selection.pareto, target.gains, strict=True):
        vertex = gain.point
        rows.append(
            [
                design.name,
                design.cost,
                *((vertex.tpr, vertex.fpr, vertex.threshold) if vertex else [None] * 3),
                design.beta,
                design.cost_curve.aec,
                design.rocch,
                "; ".join(design.ties),
                target.catalog.mask(design.sensors) == target.chosen_mask,
                target.selection.simulated,
                *(design.attributes[name] for name in attributes),
                gain.amount,
            ]
        )
    return csv_text(rows)


def csv_file(text: str) -> bytes:
    """Excel takes a file for UTF-8 only if it starts with a byte order mark; plain ASCII needs none."""
    return text.encode("utf-8" if text.isascii() else "utf-8-sig")
