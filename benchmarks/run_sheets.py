"""How often simulated campaigns that follow a run sheet are `supported`, beside the same runs in a bad order.

Each goes the shipped way: `plan --sheet`, a logger's file for each row, `init`, prices and tolerances,
`select` and `choose`. The actuator differs by unit and run. Each day has its own weather, which moves the
oil's temperature, and its own zero of each sensor. The control records all healthy runs first, and then fault
after fault.
"""

import csv
import re
from collections import Counter
from pathlib import Path

import numpy as np
from printing import print_table
from resumable import parser, results

from rigwatch import workflow
from rigwatch.core.errors import NoDesignError
from rigwatch.data.simulation.rig import (
    INSTRUMENTS,
    RATE,
    SAMPLES,
    USUAL_OIL,
    USUAL_SUPPLY,
    UnitRun,
    run_units,
)

SHEETS = {
    "5 units, 2 faults": {"units": 5, "faults": ["leak2", "load2"]},
    "8 units, 3 faults, 2 conditions": {
        "units": 8,
        "faults": ["leak3", "load2", "load3"],
        "conditions": {"oil_temperature": [30, 38, 46], "supply": [95, 100, 105]},
    },
}
SENSORS = {  # price, and tolerance of offset and gain, as in the demo's study
    "Angle": (40, 1.0, 0.01),
    "PG1": (429, 0.2, 0.0025),
    "PG2": (429, 0.2, 0.0025),
    "FlowOut1": (3245, 0.005, 0.002),
}
BAD_ORDER = ", state by state"
WEATHER = 3.0
"""The standard deviation of a day's oil temperature."""
ZERO = 0.5
"""That of a sensor's zero on a day, as a share of its tolerance."""


def state_by_state(rows: list[dict]) -> list[dict]:
    """The same runs in the same slots of the calendar, with the healthy ones first."""
    runs = sorted(rows, key=lambda row: (row["state"] != "healthy", row["state"], row["unit"]))
    slots = ({key: slot[key] for key in ("order", "run", "day")} for slot in rows)
    return [run | slot for run, slot in zip(runs, slots, strict=True)]


def log_runs(rows: list[dict], folder: Path, seed: int) -> None:
    """Write a file for each row, and fill in the temperature where the sheet asks for it."""
    folder.mkdir()
    days = [np.random.default_rng([seed, int(row["day"].removeprefix("day"))]) for row in rows]
    runs = [
        UnitRun(
            unit=f"{row['unit']} of {seed}",
            state=row["state"],
            oil_temperature=float(row.get("oil_temperature", USUAL_OIL)) + day.normal(0, WEATHER),
            cycles=int(row["cycles"]),
            seed=int(row["order"]),
            supply=float(row.get("supply", USUAL_SUPPLY)),
        )
        for row, day in zip(rows, days, strict=True)
    ]
    for row, day, made in zip(rows, days, run_units(runs), strict=True):
        cycles = len(made.counts)
        columns = [np.arange(cycles * SAMPLES) / RATE, np.repeat(np.arange(1, cycles + 1), SAMPLES)]
        for name, (_, offset, _) in SENSORS.items():
            sensor, counts = INSTRUMENTS[name], made.counts[:, :, list(INSTRUMENTS).index(name)]
            columns.append(sensor.low + sensor.gain * counts.ravel() + day.normal(0, ZERO * offset))
        header = ",".join(["time_s", "cycle", *SENSORS])
        np.savetxt(
            folder / f"{row['run']}.csv", np.transpose(columns), "%.6g", ",", header=header, comments=""
        )
        if "temperature" in row:
            row["temperature"] = f"{made.oil_temperature.mean():.1f}"


def trial(case: str, seed: int, folder: Path) -> dict:
    sheet, options = folder / "sheet.csv", SHEETS[case.removesuffix(BAD_ORDER)]
    workflow.plan(sheet=sheet, min_tpr=0.85, max_fpr=0.05, seed=seed, **options)
    rows = list(csv.DictReader(sheet.read_text().splitlines()))
    rows = state_by_state(rows) if case.endswith(BAD_ORDER) else rows
    log_runs(rows, folder / "logged", seed)
    with sheet.open("w", newline="") as stream:
        writer = csv.DictWriter(stream, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    study = Path(workflow.init(folder / "logged").study)

    def priced(table: re.Match) -> str:
        price, offset, gain = SENSORS[table[1]]
        return f"{table[0]}\nprice = {price}\ntolerance = {{ offset = {offset}, gain = {gain} }}"

    study.write_text("simulated = true\n" + re.sub(r"\[sensors\.(\w+)\]", priced, study.read_text()))
    workflow.select(study, folder / "work", jobs=1)
    try:
        monitor = workflow.choose(folder / "work")
    except NoDesignError:
        return {"runs": len(rows), "verdict": "no design", "checks": []}
    checks = [check for check in monitor.evidence.checks if check.allows != "supported"]
    return {
        "runs": len(rows),
        "verdict": monitor.evidence.verdict,
        "checks": [check.title for check in checks],
        "findings": [check.finding for check in checks],
        "bom": "+".join(monitor.sensors),
    }


if __name__ == "__main__":
    options = parser(__doc__, 16).parse_args()
    verdicts, table = ("supported", "pilot_only", "not_established", "no design"), []
    for case, seeds in results(trial, [*SHEETS, *(name + BAD_ORDER for name in SHEETS)], options).items():
        found = Counter(title for seed in seeds for title in seed["checks"]).most_common(3)
        counts = [sum(seed["verdict"] == verdict for seed in seeds) for verdict in verdicts]
        table.append([case, seeds[0]["runs"], *counts, ", ".join(f"{title} ({n})" for title, n in found)])
    print_table(["Campaign", "Runs", *verdicts, "Held back by"], table)
