"""Does the HIL test catch a single change to the model that the firmware holds?

Each mutant is the simulated rig's monitor with one change, under the original id. It is compiled,
run in the board's emulator and tested through pyserial. Only a mismatch counts as caught: a rate
outside its band does not. Whether a change alters behaviour is decided here, from the two trees, by
code that shares nothing with the generator of cases.
"""

import argparse
import logging
import random
import re
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
from printing import print_table

from rigwatch import workflow
from rigwatch.core.models.tree import LEAF, Tree
from rigwatch.core.models.votes import VoteGrid
from rigwatch.core.monitor import Monitor
from rigwatch.core.workspace.layout import Layout
from rigwatch.data.simulation import write_simulated_study
from rigwatch.deploy.firmware.build import build_firmware
from rigwatch.hil_tests.result import HilResult

KINDS = ("threshold", "feature", "score", "missing_left")


def neighbour(value: float, direction: float) -> float:
    return float(np.nextafter(np.float32(value), np.float32(direction)))


def mutate(tree: Tree, kind: str, width: int, rng: random.Random, trees: int) -> Tree:
    """`trees` is the size of the model: the least change to a forest's leaf is one vote."""
    leaves = [node for node, feature in enumerate(tree.feature) if feature == LEAF]
    node = rng.choice(leaves if kind == "score" else sorted(set(range(len(tree.feature))) - set(leaves)))
    column = list(getattr(tree, kind))
    if kind == "threshold":
        column[node] = neighbour(column[node], rng.choice([-np.inf, np.inf]))
    elif kind == "feature":
        column[node] = rng.choice([other for other in range(width) if other != column[node]])
    elif kind == "score":
        step = VoteGrid.of(trees).step
        nearest = neighbour(column[node], 0.5) if trees == 1 else abs(column[node] - step)
        column[node] = rng.choice([nearest, tree.score[rng.choice(leaves)]])
    else:
        column[node] = not column[node]
    return tree.model_copy(update={kind: tuple(column)})


def leaf_regions(tree: Tree, width: int) -> tuple[np.ndarray, ...]:
    """For each leaf and feature: the least and greatest float32 that reach it, and whether NaN does."""
    regions = []
    pending = [(0, np.full(width, -np.inf), np.full(width, np.inf), np.ones(width, bool))]
    while pending:
        node, low, high, nan = pending.pop()
        if (feature := tree.feature[node]) == LEAF:
            regions.append((low, high, nan, tree.score[node]))
            continue
        cut, this = tree.threshold[node], np.arange(width) == feature
        below = np.where(this, np.minimum(high, cut), high)
        above = np.where(this, np.maximum(low, neighbour(cut, np.inf)), low)
        pending.append((tree.left[node], low, below, nan & (~this | tree.missing_left[node])))
        pending.append((tree.right[node], above, high, nan & (~this | (not tree.missing_left[node]))))
    return tuple(np.array(column) for column in zip(*regions, strict=True))


def behave_differently(first: Tree, second: Tree, width: int) -> bool:
    """Whether some input reaches a leaf of each, and the two have different scores."""
    low, high, nan, score = leaf_regions(first, width)
    for other_low, other_high, other_nan, other_score in zip(*leaf_regions(second, width), strict=True):
        shared = (np.maximum(low, other_low) <= np.minimum(high, other_high)) | (nan & other_nan)
        if (shared.all(axis=1) & (score != other_score)).any():
            return True
    return False


def prepare(folder: Path, preset: str, trees: int, sensors: list[str]) -> Layout:
    """Cheap sensors separate the classes badly, which gives a large tree."""
    study = write_simulated_study(folder / "simulated")
    text = re.sub(r"(?ms)^\[(requirement|model)\].*?(?=^\[|\Z)", "", study.read_text(encoding="utf-8"))
    text = re.sub(r"(?m)^segments =.*\n", "", text)
    study.write_text(f'{text}\n[model]\npreset = "{preset}"\ntrees = {trees}\n', encoding="utf-8")
    workflow.select(study, folder / "work", require=sensors, max_sensors=len(sensors))
    workflow.choose(folder / "work", sensors=sensors)
    return Layout(folder / "work")


def run_as(
    monitor: Monitor, trees: tuple[Tree, ...], layout: Layout, options: argparse.Namespace
) -> HilResult:
    impostor = monitor.model_copy(update={"tree": trees[0]} if len(trees) == 1 else {"forest": trees})
    build_firmware([impostor], options.board, layout.firmware_dir(options.board), optimize=options.optimize)
    result = workflow.hil(layout.root, board=options.board, full=False, pins=False)
    if result.check("link").status != "PASS" or result.check("identity").status != "PASS":
        raise SystemExit(f"The test itself did not run: {result.reasons}")
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mutants", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--board", default="microbit")
    parser.add_argument("--optimize", choices=["speed", "size"], default="speed")
    parser.add_argument("--preset", choices=["robust", "compact", "thesis"], default="robust")
    parser.add_argument("--trees", type=int, default=1)
    parser.add_argument("--sensors", default="Accel1,Angle")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    rng, tally = random.Random(options.seed), Counter()
    with tempfile.TemporaryDirectory() as scratch:
        layout = prepare(Path(scratch), options.preset, options.trees, options.sensors.split(","))
        monitor = Monitor.load(layout.monitor_file)
        width, trees = len(monitor.features), monitor.model.trees
        tried = set(trees)
        control = run_as(monitor, trees, layout, options)
        for _ in range(1000 * options.mutants):
            if tally["all", "mutants"] == options.mutants:
                break
            kind = KINDS[tally["all", "mutants"] % len(KINDS)]
            at = rng.randrange(len(trees))
            if (tree := mutate(trees[at], kind, width, rng, len(trees))) in tried:
                continue
            tried.add(tree)
            result = run_as(monitor, (*trees[:at], tree, *trees[at + 1 :]), layout, options)
            for row in (kind, "all") if behave_differently(trees[at], tree, width) else ("harmless",):
                tally[row, "mutants"] += 1
                tally[row, "held-out"] += result.check("agreement").status == "FAIL"
                tally[row, "caught"] += result.verdict == "FAIL" and result.mismatches > 0
    print_table(
        [f"Change to {monitor.model.nodes} nodes", "Images", "Caught", "By held-out cases alone"],
        (
            [row, *(tally[row, key] for key in ("mutants", "caught", "held-out"))]
            for row in (*KINDS, "all", "harmless")
        ),
    )
    if control.mismatches or tally["harmless", "caught"] or tally["all", "caught"] < options.mutants:
        raise SystemExit("A mutant escaped, a sound image was blamed, or the tree has too few mutants.")


if __name__ == "__main__":
    main()
