"""How often the FPR holds after the runs that `commission --learn` asks for, and what is then caught.

A healthy-only monitor is chosen on some units, for an FPR of 0.05 at an assurance of 90%. Each other unit
gives the runs that are asked for, and is tested on the rest of its cycles. One that drifts is then asked for
more, and gets no promise. The device is the host's reference.

Simulated units differ in centre and spread, and a fault moves one feature by five standard deviations.
No public unit was set up often enough, so its runs are blocks of one recording: random ones, or its first.
"""

import logging
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd
from printing import of, print_head, print_row
from public_problems import parser_with_data

from rigwatch import workflow
from rigwatch.core.models.distance import MOST_FEATURES
from rigwatch.deploy.link.normal import with_normal
from rigwatch.selection.own_normal import HealthyRun, Learner
from rigwatch.workflow.workspace import Workspace

MAX_FPR, FEATURES, FEWEST_TESTED = 0.05, 8, 20
SIMULATED = {
    "Simulated": (0.3, 0, 10),
    "Simulated, strong run effects": (0.9, 0, 10),
    "Simulated, heavy tails": (0.5, 3, 10),
}
STUDY = f"""
[data]
files = "cycles.csv"
unit = "unit"
run = ["unit", "run"]
[sensors]
all = {{ price = 1, features = ["f*"] }}
[requirement]
max_fpr = {MAX_FPR}
"""


def learner_for(units, width):
    """Each unit is its healthy runs, as an array of runs by cycles by features, and its faulty cycles."""
    tables = [
        pd.DataFrame(values).add_prefix("f").assign(unit=f"u{unit}", run=run)
        for unit, (runs, _) in enumerate(units)
        for run, values in enumerate(runs)
    ]
    with tempfile.TemporaryDirectory() as scratch:
        pd.concat(tables).to_csv(Path(scratch, "cycles.csv"), index=False)
        Path(scratch, "study.toml").write_text(STUDY, encoding="utf-8")
        workflow.select(Path(scratch, "study.toml"), Path(scratch, "work"), jobs=1)
        workflow.choose(Path(scratch, "work"))
        work = Workspace.open(Path(scratch, "work"))
        return Learner(work.monitor(), work.snapshot().design, width)


def measure(learner, runs, faulty, found):
    monitor, needed = learner.monitor, learner.more_runs([], runs.shape[1])
    columns = [int(name[1:]) for name in monitor.features]
    runs, faulty = runs[..., columns].astype(np.float32), faulty[:, columns]
    if len(tested := runs[needed:].reshape(-1, len(columns))) < FEWEST_TESTED:
        return
    own = [HealthyRun(values, str(day)) for day, values in enumerate(runs[:needed])]
    found["runs"].append(needed)
    stages = {"designed": monitor}
    if assured := learner.assured(own):
        stages["promised"] = with_normal(monitor, *assured)
    for stage, detector in stages.items():
        found[stage].append((detector.alarms(tested).mean(), detector.alarms(faulty).mean()))


def simulated(rng, alike, tails, cycles, machines):
    """A design's units and new ones. `alike` is the share of a feature's variance that lies between runs."""
    mixing = np.eye(FEATURES) + rng.normal(0, 0.4, (FEATURES, FEATURES))
    mixing /= np.linalg.norm(mixing, axis=0)

    def unit(runs):
        of_runs = rng.normal(size=(runs, 1, FEATURES))
        if tails:
            of_runs *= np.sqrt((tails - 2) / rng.chisquare(tails, (runs, 1, 1)))
        values = (
            alike**0.5 * of_runs + (1 - alike) ** 0.5 * rng.normal(size=(runs, cycles, FEATURES))
        ) @ mixing
        faulty = values[-20:].reshape(-1, FEATURES) + 5 * np.eye(FEATURES)[rng.integers(FEATURES)]
        spread, centre = np.exp(rng.normal(0, 0.3, FEATURES)), rng.normal(0, 2, FEATURES)
        return values * spread + centre, faulty * spread + centre

    return [unit(8) for _ in range(6)], [unit(1000) for _ in range(machines)]


def in_blocks(healthy, cycles):
    return healthy[: len(healthy) // cycles * cycles].reshape(-1, cycles, healthy.shape[1])


def actuators(data):
    """Each faulty actuator is another unit, so its strokes also differ as any new unit's do."""
    with tempfile.TemporaryDirectory() as scratch:
        workflow.dataset("actuators", scratch, source=data / "actuators")
        workflow.select(Path(scratch, "study.toml"), Path(scratch, "work"), max_sensors=1, jobs=1)
        snapshot = Workspace.open(Path(scratch, "work")).snapshot()
    names = [name for name in snapshot.design.features if name.startswith(("Accel_1", "Angle"))]
    parts = [
        (one.columns(names), one.fault, one.unit, one.time) for one in (snapshot.design, snapshot.held_out)
    ]
    values, fault, unit, time = map(np.concatenate, zip(*parts, strict=True))
    own = (np.flatnonzero(unit == one) for one in np.unique(unit[~fault]))
    return [(in_blocks(values[rows[np.argsort(time[rows])]], 3), values[fault]) for rows in own]


def cmapss(data):
    table, sensors = np.loadtxt(data / "cmapss/train_FD001.txt.gz"), [6, 7, 8, 11, 12, 13, 15, 24, 25]
    engines = (table[table[:, 0] == engine][:, sensors] for engine in np.unique(table[:, 0]))
    return [(in_blocks(flights[:-60], 3), flights[-30:]) for flights in engines]


def skab(data):
    """Each experiment stands for a machine, which is healthy until its first anomaly."""
    units = []
    for file in sorted(data.glob("skab/[ov]*/*.csv*")):
        table = pd.read_csv(file, sep=";")
        values, fault = table.iloc[:, 1:9].to_numpy(), table.anomaly.to_numpy() > 0
        units.append((in_blocks(values[: fault.argmax()], 10), values[fault]))
    return units


def print_result(name, found):
    cells = []
    for stage in ("designed", "promised"):
        fpr, tpr = np.reshape(found[stage], (-1, 2)).T
        cells.append(f"{of(fpr <= MAX_FPR)}; {tpr.mean():.2f}" if len(fpr) else "none")
    print_row(name, max(found["runs"]), *cells)


def main():
    parser = parser_with_data(__doc__)
    parser.add_argument("--width", type=int, default=MOST_FEATURES, help="weights in a row of the matrix")
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    print_head("Units", "Most runs asked for", "As designed: FPR kept; TPR", "Where learned and promised")
    for name, (alike, tails, cycles) in SIMULATED.items():
        found = defaultdict(list)
        for seed in range(options.seeds):
            design, machines = simulated(np.random.default_rng(seed), alike, tails, cycles, 40)
            learner = learner_for(design, options.width)
            for machine in machines:
                measure(learner, *machine, found)
        print_result(name, found)
    for name, read, folds in (("Actuators", actuators, 4), ("C-MAPSS", cmapss, 2), ("SKAB", skab, 2)):
        units, rng = read(options.data), np.random.default_rng(0)
        drawn, first = defaultdict(list), defaultdict(list)
        for fold in range(folds):
            learner = learner_for([one for at, one in enumerate(units) if at % folds != fold], options.width)
            for runs, faulty in units[fold::folds]:
                measure(learner, runs, faulty, first)
                for _ in range(options.seeds):
                    measure(learner, rng.permutation(runs), faulty, drawn)
        for how, found in (("random blocks", drawn), ("first blocks", first)):
            print_result(f"{name}, {how}", found)


if __name__ == "__main__":
    main()
