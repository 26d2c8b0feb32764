"""What `choose --max-fpr 0.05` makes of a few faulty runs.

A design sees three quarters of the healthy runs and so many faulty ones, drawn by the seed, as a table of
features. It picks its own sensors. Cells are the mean TPR and FPR on all other runs, and the designs given.
"""

import logging
import tempfile
from pathlib import Path

import numpy as np
from healthy_only import variant
from printing import print_head, print_row
from public_problems import parser_with_data

from rigwatch import workflow
from rigwatch.core.errors import InputError, NoDesignError

CASES = {
    "Simulated rig": ("simulated", "study.toml", "", ["Accel2", "Angle", "PG1", "PG2"]),
    "Gearbox": ("gearbox", "frequency_bands.toml", "", ["a1", "a2", "a3", "a4"]),
    "Cranfield": ("cranfield", "study.toml", "segments = 8", ["current", "position_error"]),
    "Hydraulic valve": ("hydraulic", "valve.toml", "segments = 8", ["PS1", "PS2", "PS3", "FS1"]),
}


def rates(folder, table, sensors, faulty_runs, seed):
    """TPR and FPR; None where it is refused."""
    rng, fault = np.random.default_rng(seed), table.rigwatch_fault == 1
    healthy, faulty = (
        rng.permutation(table.rigwatch_run[rows].unique().tolist()) for rows in (~fault, fault)
    )
    seen = table.rigwatch_run.isin([*healthy[: len(healthy) * 3 // 4], *faulty[:faulty_runs]])
    table[seen].to_csv(folder / "table.csv", index=False)
    text = '[data]\nfiles = "table.csv"\nrun = "rigwatch_run"\n'
    text += '[label]\nfield = "rigwatch_fault"\nhealthy = [0]\n'
    text += "".join(f'[sensors.{name}]\nprice = 1\nfeatures = ["{name}_*"]\n' for name in sensors)
    (folder / "table.toml").write_text(f"{text}[validation]\nholdout = 0\n", encoding="utf-8")
    try:
        workflow.select(folder / "table.toml", folder / "work")
        workflow.choose(folder / "work", max_fpr=0.05)
    except (InputError, NoDesignError):
        return None
    alarm = workflow.predict(folder / "work", table[~seen]).to_frame().alarm
    return alarm[fault[~seen]].mean(), alarm[~fault[~seen]].mean()


def cell(results):
    given = [one for one in results if one]
    tpr, fpr = np.mean(given or [[np.nan] * 2], axis=0)
    return f"{tpr:.2f}, {fpr:.3f} ({len(given)})" if given else "none"


def main():
    parser = parser_with_data(__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=100, help="the rule was tuned on lower ones")
    parser.add_argument("--runs", type=int, nargs="+", default=[1, 3, 7])
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    print_head("Faulty runs", *options.runs)
    for name, (dataset, file, data, sensors) in CASES.items():
        with tempfile.TemporaryDirectory() as scratch:
            folder, source = Path(scratch), None if dataset == "simulated" else options.data / dataset
            workflow.dataset(dataset, folder, source=source)
            table = workflow.features(variant(folder / file, "whole", data)).to_frame()
            seeds = range(options.first_seed, options.first_seed + options.seeds)
            found = ([rates(folder, table, sensors, runs, seed) for seed in seeds] for runs in options.runs)
            print_row(name, *map(cell, found))


if __name__ == "__main__":
    main()
