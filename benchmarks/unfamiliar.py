"""The `unfamiliar` flag on public data that the design never saw, through `select`, `choose` and `predict`.

Cranfield: each load is left out in turn, and the known conditions are the held-out runs of the other loads.
Hydraulic: a monitor is designed for two of the valve's, the pump's and the accumulator's faults at an FPR of
5%, and is then shown the third alone. Its sensors are named, each in turn.
"""

import logging
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
from healthy_only import variant
from printing import print_head, print_row
from public_problems import parser_with_data

from rigwatch import workflow
from rigwatch.core.errors import NoDesignError

LOADS = (-40, 20, 40)
HEALTHY = {"valve": 100, "pump": 0, "accumulator": 130}
SENSORS = ("PS1", "PS2", "PS3", "FS1", "EPS1")


def cranfield(study, seeds):
    table = workflow.features(variant(study, "whole", "segments = 8")).to_frame()
    for sensors in (["current"], None):
        shares = []
        for load, seed in product(LOADS, seeds):
            own = variant(
                study, "split", f"segments = 8\ndrop = {{ load = [{load}] }}", f"[validation]\nseed = {seed}"
            )
            workflow.select(own, work := study.parent / "work")
            workflow.choose(work, sensors=sensors)
            known = workflow.features(own).to_frame().query("rigwatch_fold < 0")
            shares.append(
                [flagged(work, rows).unfamiliar.mean() for rows in (table[table.load == load], known)]
            )
        new, known = np.mean(shares, axis=0)
        print_row(
            f"Cranfield, new load, {sensors[0] if sensors else 'sensors as chosen'}",
            len(shares),
            "",
            f"{new:.0%}",
            f"{known:.1%}",
        )


def flagged(work, rows):
    return workflow.predict(work, rows).to_frame()


def hydraulic(study, seeds):
    table = workflow.features(variant(study, "whole", "segments = 8")).to_frame()
    faults = table[list(HEALTHY)] != list(HEALTHY.values())
    table["state"] = np.where(faults.any(axis=1), "fault", "ok")
    for name, model in MODELS.items():
        shares = []
        for new, seed in product(HEALTHY, seeds):
            own = study.with_name("table.toml")
            own.write_text(table_study(f"[model]\n{model}\n[validation]\nseed = {seed}"), encoding="utf-8")
            table[~faults[new]].to_csv(own.with_name("table.csv"), index=False)
            workflow.select(own, work := study.parent / "work", max_sensors=1)
            known = workflow.features(own).to_frame().query("rigwatch_fold < 0")
            for sensor in SENSORS:
                try:
                    workflow.choose(work, sensors=[sensor], max_fpr=0.05, assurance=0)
                except NoDesignError:
                    continue
                answers = flagged(work, table[faults[new] & (faults.sum(axis=1) == 1)])
                shares.append(
                    [answers.alarm.mean(), answers.unfamiliar.mean(), flagged(work, known).unfamiliar.mean()]
                )
        alarms, new, known = np.mean(shares, axis=0)
        print_row(f"Hydraulic, new fault, {name}", len(shares), f"{alarms:.0%}", f"{new:.0%}", f"{known:.1%}")


MODELS = {"tree": "", "forest": "trees = 32"}


def table_study(tables):
    sensors = "".join(f'{name} = {{ price = 1, features = ["{name}_*"] }}\n' for name in SENSORS)
    data = '[data]\nfiles = "table.csv"\nrun = "rigwatch_run"\n'
    return f'{data}[label]\nfield = "state"\nhealthy = ["ok"]\n[sensors]\n{sensors}{tables}\n'


def main():
    parser = parser_with_data(__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    print_head("Case", "Designs", "New cycles that alarm", "New cycles flagged", "Known cycles flagged")
    for name, file, measure in (
        ("cranfield", "study.toml", cranfield),
        ("hydraulic", "valve.toml", hydraulic),
    ):
        with tempfile.TemporaryDirectory() as folder:
            workflow.dataset(name, folder, source=options.data / name)
            measure(Path(folder) / file, range(options.seeds))


if __name__ == "__main__":
    main()
