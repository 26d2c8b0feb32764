"""The compact preset against the robust one: on noisy labels, and on each sensor of the rig sets.

Noisy labels: 20,000 simulated cycles with a fifth of the labels flipped, through `select` and `choose`, and
tested on 20,000 more. The yardstick is the fixed depth that does best on that test.
Rig sets: ten folds by run; the mean over sensors and fold seeds, and the standard error over sensors.
Chosen: each sensor of those alone, picked as `choose` picks under FPR <= 0.05, and tested on held-out runs.
"""

import logging
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from printing import print_head, print_row
from public_problems import datasets_of, parser_with_data, problem_of
from sklearn.datasets import make_classification

from rigwatch import workflow
from rigwatch.core.errors import NoDesignError
from rigwatch.core.models.settings import PRESETS, TreeSettings
from rigwatch.core.requirement import Requirement
from rigwatch.data.cycles.splits import hold_out
from rigwatch.selection.choice.decision import Choice
from rigwatch.selection.choice.picking import Detection, pick
from rigwatch.selection.engine import curves, evaluate_sets, fit, grow
from rigwatch.selection.prediction.forecast import Forecaster

CYCLES = 20_000
PAIR = ("robust", "compact")
RIGS = ("simulated", "cranfield", "actuators", "hydraulic")


def noisy_table(kind: str, seed: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    if kind == "clusters":
        values, truth = make_classification(
            2 * CYCLES, 14, n_informative=6, class_sep=1.5, flip_y=0, random_state=seed
        )
    else:
        truth = rng.random(2 * CYCLES) < 0.5
        shifts = {"graded shifts": [2, 1.5, 1.5, 1, 0, 0], "equal shifts": [1] * 8}[kind]
        values = rng.normal(size=(2 * CYCLES, len(shifts))) + truth[:, None] * shifts
    return values.astype(np.float32), (truth == 1) ^ (rng.random(2 * CYCLES) < 0.2)


def lead(alarm: np.ndarray, fault: np.ndarray) -> float:
    return alarm[fault].mean() - alarm[~fault].mean()


def shipped(values: np.ndarray, fault: np.ndarray, preset: str) -> tuple[int, float]:
    """The nodes of the monitor that the first half of the table gives, and its TPR - FPR on the second."""
    table = (
        pd.DataFrame(values).add_prefix("x").assign(fault=fault.astype(int), run=np.arange(len(fault)) // 100)
    )
    with tempfile.TemporaryDirectory() as scratch:
        table[:CYCLES].to_csv(Path(scratch, "table.csv"), index=False)
        Path(scratch, "study.toml").write_text(
            '[data]\nfiles = "table.csv"\nrun = "run"\n[label]\nfield = "fault"\nhealthy = [0]\n'
            '[sensors.S]\nprice = 1\nfeatures = ["x*"]\n'
            f'[model]\npreset = "{preset}"\n[validation]\nholdout = 0\n',
            encoding="utf-8",
        )
        workflow.select(Path(scratch, "study.toml"), Path(scratch, "work"))
        monitor = workflow.choose(Path(scratch, "work"))
    return monitor.model.nodes, lead(monitor.alarms(table[list(monitor.features)][CYCLES:]), fault[CYCLES:])


def of_depth(values: np.ndarray, fault: np.ndarray, depth: int) -> tuple[int, float]:
    tree = grow(values[:CYCLES], fault[:CYCLES], TreeSettings(max_depth=depth))
    return len(tree.feature), lead(tree.scores(values[CYCLES:]) >= fault.mean(), fault[CYCLES:])


def noisy_labels(seeds: int) -> None:
    print_head("Data", "Robust: nodes, TPR - FPR", "Compact", "Best fixed depth", "Most nodes", "Widest gap")
    for kind in ("clusters", "graded shifts", "equal shifts"):
        found = []
        for values, fault in (noisy_table(kind, seed) for seed in range(seeds)):
            best = max((of_depth(values, fault, depth) for depth in range(1, 10)), key=lambda one: one[1])
            found.append([shipped(values, fault, "robust"), shipped(values, fault, "compact"), best])
        _, compact, best = np.transpose(found, (1, 2, 0))
        means = (f"{nodes:,.0f}, {merit:.3f}" for nodes, merit in np.mean(found, axis=0))
        print_row(kind, *means, f"{compact[0].max():.0f}", f"{(best[1] - compact[1]).max():.3f}")


def rig_sets(data: Path, seeds: int) -> None:
    print_head(
        "Set", "Sensors", "Nodes: robust, compact", "TPR - FPR", "Difference", "TPR at 5% FPR", "Difference"
    )
    for dataset in (one for name in RIGS for one in datasets_of(name, data) if one.fault != "accumulator"):
        masks, fault = [1 << bit for bit in range(len(dataset.catalog.sensors))], dataset.cycles.fault
        found = np.zeros((3, 2, len(masks)))
        for seed in range(seeds):
            problem = problem_of(
                dataset.cycles, dataset.catalog, (PRESETS["robust"], PRESETS["compact"]), seed
            )
            for variant in (0, 1):
                for at, (_, tp, fp) in enumerate(curves(problem, masks, variant)):
                    tpr, fpr = tp / fault.sum(), fp / (~fault).sum()
                    nodes = fit(problem, masks[at], variant).nodes
                    found[:, variant, at] += nodes, (tpr - fpr).max(), tpr[fpr <= 0.05].max(initial=0)
        nodes, *merits = found / seeds
        cells = []
        for robust, compact in merits:
            error = np.std(compact - robust, ddof=1) / np.sqrt(len(masks))
            cells += [
                f"{robust.mean():.2f}, {compact.mean():.2f}",
                f"{(compact - robust).mean():+.3f} ± {error:.3f}",
            ]
        name = dataset.fault or dataset.study.name
        print_row(name, len(masks), f"{nodes[0].mean():.0f}, {nodes[1].mean():.0f}", *cells)


def held_out_rates(dataset, preset: str, seed: int) -> list[tuple[float, float]]:
    """Of each sensor's design; one that is refused never alarms."""
    held = hold_out([dataset.cycles], 0.25, seed)
    design, test, required = dataset.cycles.take(~held), dataset.cycles.take(held), Requirement(max_fpr=0.05)
    problem, found = problem_of(design, dataset.catalog, (PRESETS[preset],), seed), []
    for bit in range(len(dataset.catalog.sensors)):
        choice = Choice(problem, evaluate_sets(problem, [1 << bit]), required)
        try:
            chosen = pick({"": Detection(choice, Forecaster(problem, design, required))})[""].design
        except NoDesignError:
            found.append((0.0, 0.0))
        else:
            alarm = chosen.model.scores(test.values) >= np.float32(chosen.threshold)
            found.append((alarm[test.fault].mean(), alarm[~test.fault].mean()))
    return found


def chosen_sets(data: Path, seeds: int) -> None:
    print_head("Set", "Designs: robust, compact", "Held-out TPR", "Difference", "Held-out FPR")
    for dataset in (one for name in RIGS for one in datasets_of(name, data)):
        both = np.array([[held_out_rates(dataset, one, seed) for seed in range(seeds)] for one in PAIR])
        tpr, fpr = both.mean(axis=(1, 2)).T
        gain = np.subtract(*both[::-1, ..., 0].mean(axis=1))
        print_row(
            dataset.fault or dataset.study.name,
            ", ".join(str(np.count_nonzero(one[..., 0])) for one in both),
            f"{tpr[0]:.2f}, {tpr[1]:.2f}",
            f"{gain.mean():+.3f} ± {gain.std(ddof=1) / np.sqrt(len(gain)):.3f}",
            f"{fpr[0]:.3f}, {fpr[1]:.3f}",
        )


if __name__ == "__main__":
    parser = parser_with_data(__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    logging.getLogger("rigwatch").setLevel(logging.ERROR)
    chosen_sets(options.data, options.seeds)
    rig_sets(options.data, options.seeds)
    noisy_labels(options.seeds)
