"""The work of `check` and `features`: what a study reads, before anything is selected."""

import logging
import re
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import PrivateAttr

from ..core.arrays import Bools, Texts
from ..core.errors import InputError
from ..core.text import csv_text
from ..core.workspace.outputs import write_outputs
from ..core.workspace.records import Record
from ..data.cycles.cases import DAY_COLUMN, RUN_COLUMN
from ..data.cycles.cycles import Cycles, RunKind
from ..data.cycles.dataset import notes_on, read_labelled, switch_features
from ..data.cycles.label_leaks import flags_among, leaks_label
from ..data.cycles.prices import build_catalog
from ..data.cycles.snapshot import split
from ..data.cycles.splits import HELD_OUT
from ..data.readers.frames import FRAME
from ..data.recordings.health import ChannelHealth, channel_health
from ..data.study.fields import Field
from ..data.study.study import Study
from ..data.values.cells import as_texts
from ..data.values.patterns import on_disk, path_text
from .device import device_errors

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)


class ClassCounts(Record):
    """Cycles by class, for one label, run, unit or day."""

    name: str
    healthy: int
    faulty: int
    runs: int
    held_out_runs: int


class Classes(Record):
    fault: str | None
    """Its name in a study of several faults."""
    labels: tuple[ClassCounts, ...]
    units: tuple[ClassCounts, ...]
    days: tuple[ClassCounts, ...]
    """Empty if the study has neither dates nor `day`."""
    runs: tuple[ClassCounts, ...]
    """Empty if the study names no runs."""
    giveaways: tuple[str, ...]
    """Features, context fields, `unit` and `day`, if they restate the label: alone, or as flags together."""


class CheckResult(Record):
    study: str
    simulated: bool
    files: int
    cycles: int
    filtered_out: int
    rows_used: int
    rows_passed: dict[str, int]
    """Every other row of the files, by what is true of it."""
    files_unopened: int
    """Those that `keep` and `drop` leave out by their paths."""
    features: int
    run_kind: RunKind
    classes: tuple[Classes, ...]
    channels: tuple[ChannelHealth, ...]
    prices: dict[str, float | None]
    """By sensor, without shared costs; null while the study lacks any price."""
    currency: str
    notes: tuple[str, ...]


class FeaturesResult(Record):
    """The table that `features` made."""

    file: str | None
    cycles: int
    columns: tuple[str, ...]
    _table: dict[str, Any] = PrivateAttr(default_factory=dict)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FeaturesResult) and dict(self) == dict(other)

    def __hash__(self) -> int:
        return hash((self.file, self.cycles, self.columns))

    def to_frame(self) -> "pd.DataFrame":
        """The table itself. Features are 32-bit, and fields are numbers where all their values are."""
        import pandas as pd

        return pd.DataFrame(self._table)


def _tallies(names: Texts, cycles: Cycles, held: Bools) -> tuple[ClassCounts, ...]:
    distinct, first, codes = np.unique(names, return_index=True, return_inverse=True)
    pairs = np.unique(np.column_stack([codes, cycles.run_codes(), held]), axis=0)
    faulty, runs, held_runs = (
        np.bincount(codes, cycles.fault),
        np.bincount(pairs[:, 0]),
        np.bincount(pairs[:, 0], pairs[:, 2]),
    )
    healthy = np.bincount(codes) - faulty
    return tuple(
        ClassCounts(
            name=distinct[i], healthy=healthy[i], faulty=faulty[i], runs=runs[i], held_out_runs=held_runs[i]
        )
        for i in np.argsort(first)
    )


def _giveaways(cycles: Cycles, switches: set[str]) -> Iterator[str]:
    columns: dict[str, Any] = dict(zip(cycles.features, cycles.values.T, strict=True))
    columns |= {**cycles.context, **({} if cycles.unit is None else {"unit": cycles.unit})}
    if cycles.day is not None:
        columns.setdefault("day", cycles.day)
    flags = flags_among(cycles, switches)
    return (name for name, values in columns.items() if name in flags or leaks_label(values, cycles.fault))


def _classes(fault: str | None, cycles: Cycles, held: Bools, switches: set[str]) -> Classes:
    return Classes(
        fault=fault,
        labels=tuple(
            sorted(_tallies(cycles.label, cycles, held), key=lambda tally: (tally.faulty > 0, tally.name))
        ),
        units=() if cycles.unit is None else _tallies(cycles.unit, cycles, held),
        days=() if cycles.day is None else _tallies(cycles.day, cycles, held),
        runs=() if cycles.run_kind == "cycles" else _tallies(cycles.run, cycles, held),
        giveaways=tuple(_giveaways(cycles.own, switches)),
    )


def check_study(plan: Study, path: Path) -> CheckResult:
    gathered, labelled = read_labelled(plan, path, device_errors)
    prices: dict[str, float | None] = dict.fromkeys(plan.parts())
    currency = plan.currency
    if unpriced := [
        name for name, sensor in plan.sensors.items() if sensor.price is None and not plan.prices
    ]:
        log.warning("%s: select needs a price for %s.", path, ", ".join(unpriced))
    else:
        ledger = build_catalog(plan, path, gathered.sensor_features).ledgers["price"]
        prices, currency = dict(zip(plan.parts(), map(ledger.amount, ledger.own), strict=True)), ledger.unit
    folds, cycles = split(plan, path, labelled), next(iter(labelled.values()))
    return CheckResult(
        study=path_text(str(path)),
        simulated=plan.simulated,
        files=len(gathered.stamps),
        cycles=len(cycles),
        filtered_out=gathered.filtered_out,
        rows_used=gathered.rows,
        rows_passed=dict(gathered.passed),
        files_unopened=gathered.unopened,
        features=len(cycles.features),
        run_kind=cycles.run_kind,
        classes=tuple(
            _classes(fault, labelled[fault], folds[fault] == HELD_OUT, switch_features(plan, gathered))
            for fault in labelled
        ),
        channels=tuple(channel_health(gathered)),
        prices=prices,
        currency=currency,
        notes=notes_on(plan, gathered, cycles),
    )


def _cells(values: Any) -> list[object]:
    """Numbers are written so that they read back as the same 32-bit or 64-bit values."""
    if values.dtype.kind != "f":
        return list(values.tolist())
    return [None if value != value else float(str(value)) for value in values]


def feature_table(plan: Study, path: Path, file: Path | None, from_frame: bool = False) -> FeaturesResult:
    """Of the study's own cycles: those of monitors have none of its fields."""
    gathered, labelled = read_labelled(plan, path)
    inputs = [path, *(on_disk(path.parent / stamp.name) for stamp in gathered.stamps)]
    if file and file.exists() and any(file.samefile(source) for source in inputs if source.exists()):
        raise InputError(f"{file}: is one of the study's own files. Give another name to --out.")
    every = next(iter(labelled.values()))
    if left_out := len(every) - len(cycles := every.own):
        log.warning(
            "The table leaves out the cycles of data.from_monitors (%d), which lack its fields.", left_out
        )
    row_of = {origin: row for row, origin in enumerate(gathered.origin.tolist())}
    rows = [row_of[origin] for origin in cycles.origin.tolist()]
    origin = (
        np.char.replace(cycles.origin, gathered.stamps[0].name, str(FRAME)) if from_frame else cycles.origin
    )
    columns: dict[str, Any] = {"rigwatch_origin": origin, RUN_COLUMN: cycles.run}
    for fault, fold in split(plan, path, labelled).items():
        columns[f"rigwatch_fold_{fault}" if fault else "rigwatch_fold"] = fold[: len(cycles)]
        columns[f"rigwatch_fault_{fault}" if fault else "rigwatch_fault"] = labelled[fault].own.fault.astype(
            int
        )
    if cycles.day is not None:
        columns[DAY_COLUMN] = cycles.day
    fields = {name: field.take(np.array(rows)) for name, field in gathered.fields.items()}
    values = dict(zip(cycles.features, cycles.values.T, strict=True))
    if file:
        table = {name: _cells(column) for name, column in columns.items()}
        table |= {name: _field_cells(field.texts) for name, field in fields.items()}
        table |= {name: _cells(column) for name, column in values.items()}
        write_outputs(file.parent, {file: csv_text([list(table), *zip(*table.values(), strict=True)])})
    columns |= {name: _field_column(field) for name, field in fields.items()} | values
    result = FeaturesResult(
        file=path_text(str(file)) if file else None, cycles=len(cycles), columns=tuple(columns)
    )
    result._table.update(columns)
    return result


def _field_column(field: Field) -> NDArray[Any]:
    """Names such as `1.10` stay words, as they would not read back the same from numbers."""
    numbers = field.as_numbers()
    return numbers if numbers is not None and as_texts(numbers) == field.texts.tolist() else field.texts


def _field_cells(texts: Texts) -> list[object]:
    """A negative number is written as a number, as text would be guarded against running as a formula."""
    return [
        Decimal(text) if re.fullmatch(r"[+-]\d+(\.\d+)?(e[+-]?\d+)?", text) else text
        for text in texts.tolist()
    ]
