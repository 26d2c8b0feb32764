"""Writes a simulated study as a user would: a table of cycles and a study file."""

import json
from pathlib import Path

from rigwatch import workflow
from rigwatch.core.requirement import Requirement
from rigwatch.core.text import csv_text
from rigwatch.data.cycles.cycles import Cycles
from rigwatch.data.simulation import write_simulated_study
from rigwatch.data.study.catalog import Catalog


def write_table(path: Path, cycles: Cycles) -> Path:
    fields = {
        "state": cycles.label,
        "run": cycles.run,
        "unit": cycles.unit,
        "day": cycles.day,
        **cycles.context,
    }
    columns = {name: column.tolist() for name, column in fields.items() if column is not None}
    columns |= dict(zip(cycles.features, cycles.values.T.tolist(), strict=True))
    path.write_text(csv_text([columns, *zip(*columns.values(), strict=True)]), encoding="utf-8")
    return path


def write_study(
    folder: Path, cycles: Cycles, catalog: Catalog, requirement: Requirement, **tables: dict
) -> Path:
    """`tables` adds to the study's tables, or overrides their keys; whatever is None is left out."""
    folder.mkdir(parents=True, exist_ok=True)
    study = {
        "data": {
            "files": write_table(folder / "cycles.csv", cycles).name,
            "run": "run",
            "unit": None if cycles.unit is None else "unit",
            "day": None if cycles.day is None else "day",
            "context": list(cycles.context) or None,
        },
        "label": {"field": "state", "healthy": ["ok"]},
        "requirement": requirement.model_dump(),
    }
    for sensor, price in zip(catalog.sensors, catalog.cost.own, strict=True):
        study[f"sensors.{sensor.name}"] = {"price": price, "features": sensor.features}
        if sensor.tolerance:
            study[f"sensors.{sensor.name}.tolerance"] = sensor.tolerance.model_dump()
    lines = ["simulated = true"]
    for name in (name for name, table in (study | tables).items() if table is not None):
        keys = study.get(name, {}) | tables.get(name, {})
        lines += [
            f"[{name}]",
            *(f"{key} = {json.dumps(value)}" for key, value in keys.items() if value is not None),
        ]
    path = folder / "study.toml"
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def demo_workspace(folder: Path) -> Path:
    """The demo's study, selected and chosen."""
    workflow.select(write_simulated_study(folder / "rig"), folder / "work")
    workflow.choose(folder / "work")
    return folder / "work"
