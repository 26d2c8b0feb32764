"""The experiment of Aler, Handl and Knowles: a multi-objective front against a moving threshold.

    python benchmarks/prototype_fronts.py [--data FOLDER] [--generations N] [DOMAIN ...]

FOLDER (default: $RIGWATCH_DATA) holds blood/transfusion.data, pima/pima-indians-diabetes.data and
german/german.numer. The chessboards need no files.
"""

import argparse
import os
from pathlib import Path

import numpy as np
from moving_threshold import pick_thresholds
from printing import print_head, print_row
from scipy import stats
from sklearn.datasets import load_svmlight_file
from sklearn.model_selection import RepeatedStratifiedKFold, StratifiedShuffleSplit

from rigwatch.selection import CfsSelector, PrototypeClassifier, PrototypeFront
from rigwatch.selection.fold_counts import Counts
from rigwatch.selection.summary.cost_curves import pick_points

CHESS_ROWS = 1000


def irregular_chess(rng):
    """Uniform on the unit square, cut into 4 by 3 unequal cells of alternating class."""
    values = rng.random((CHESS_ROWS, 2))
    cell = np.digitize(values[:, 0], [0.15, 0.45, 0.65]) + np.digitize(values[:, 1], [0.2, 0.65])
    return values, cell % 2 == 1


def gaussian_chess(rng):
    """A round Gaussian on each point of a 4 by 3 unit grid, of alternating class; neighbours overlap."""
    centre = rng.integers([4, 3], size=(CHESS_ROWS, 2))
    return centre + rng.normal(scale=0.3, size=centre.shape), centre.sum(axis=1) % 2 == 1


def label_last(path, skip=0):
    table = np.loadtxt(path, delimiter=",", skiprows=skip)
    return table[:, :-1], table[:, -1] == 1


def german(folder):
    values, label = load_svmlight_file(str(folder / "german" / "german.numer"))
    return values.toarray(), label == 1


CHESSBOARDS = {"irregular": irregular_chess, "gaussian": gaussian_chess}
TABLES = {
    "blood": lambda folder: label_last(folder / "blood" / "transfusion.data", skip=1),
    "pima": lambda folder: label_last(folder / "pima" / "pima-indians-diabetes.data"),
    "german": german,
}


def member_counts(front, values, fault):
    alarm = front.predict_members(values)
    return Counts(alarm[fault].sum(axis=0), alarm[~fault].sum(axis=0), fault.sum(), (~fault).sum())


def one_run(train, test, seed, generations):
    """AEC on test data of the front, its baseline and plain GLVQ."""
    front = PrototypeFront(generations=generations, random_state=seed).fit(*train)
    glvq = PrototypeClassifier(random_state=seed).fit(*train)

    def by_member(data):
        return pick_points(member_counts(front, *train), member_counts(front, *data)).aec()

    def by_threshold(model, data):
        scores = model.decision_function
        return pick_thresholds(scores(train[0]), train[1], scores(data[0]), data[1]).aec()

    return by_member(test), by_threshold(front, test), by_threshold(glvq, test)


def experiment(name, folder, generations):
    """A row per partition, averaged over its seeds, and the ratio of test to training rows."""
    if name in CHESSBOARDS:
        values, fault = CHESSBOARDS[name](np.random.default_rng(0))
        splitter, seeds = StratifiedShuffleSplit(5, train_size=0.4, random_state=0), 5
    else:
        values, fault = TABLES[name](folder)
        splitter, seeds = RepeatedStratifiedKFold(n_splits=2, n_repeats=5, random_state=0), 2
    rows = []
    for partition, (train, test) in enumerate(splitter.split(values, fault)):
        kept = (
            values
            if name in CHESSBOARDS
            else CfsSelector().fit(values[train], fault[train]).transform(values)
        )
        halves = (kept[train], fault[train]), (kept[test], fault[test])
        runs = [one_run(*halves, partition * seeds + seed, generations) for seed in range(seeds)]
        rows.append(np.mean(runs, axis=0))
    return np.array(rows), len(test) / len(train)


def interval(results, test_to_train):
    """95%, widened because partitions of one sample overlap (Nadeau and Bengio, 2003)."""
    error = results.std(ddof=1) * np.sqrt(1 / len(results) + test_to_train)
    return f"{results.mean():+.3f} ± {stats.t.ppf(0.975, len(results) - 1) * error:.3f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("domains", nargs="*", default=[*CHESSBOARDS, *TABLES])
    parser.add_argument("--data", type=Path, default=os.environ.get("RIGWATCH_DATA"))
    parser.add_argument("--generations", type=int, default=PrototypeFront().generations)
    options = parser.parse_args()
    if options.data is None and set(options.domains) & set(TABLES):
        parser.error("give --data or set RIGWATCH_DATA")
    print_head("Data", "Prototypes", "GLVQ alone")
    for name in options.domains:
        rows, ratio = experiment(name, options.data, options.generations)
        front, moved, glvq = rows.T
        print_row(name, f"{moved.mean():.3f}; {interval(front - moved, ratio)}", f"{glvq.mean():.3f}")


if __name__ == "__main__":
    main()
