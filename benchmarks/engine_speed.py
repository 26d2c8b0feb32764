"""The exhaustive search against the scikit-learn loop that a user would write, in CPU time on one core.

    python benchmarks/engine_speed.py [--preset thesis] [--trees 32] [--mlxtend] [CASE ...]

The engine's time runs from the feature table to the selected sets, with its compiled code loaded. The loop's
is extrapolated from a random sample of sets. mlxtend is run in full, so give it a small case.
"""

import time
from dataclasses import replace
from statistics import median

import numpy as np
from engine_cases import case
from printing import print_head, print_row
from public_problems import parser_with_data
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_curve
from sklearn.tree import DecisionTreeClassifier

from rigwatch.selection.engine import Evaluator
from rigwatch.selection.rocchc.hull import rocchc, upper_hull
from rigwatch.selection.searches.exhaustive import exhaustive

CASES = ("A", "A10", "B", "hepatitis", "pima", "actuators", "hydraulic:valve", "hydraulic:accumulator")
SECONDS = 4
"""Each side repeats its measurement for at least this long."""


def cpu_seconds(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def engine(problem):
    result = exhaustive(replace(problem), jobs=1)  # a new problem, so that its sorting is timed too
    return rocchc(result.frontier, result.costs, result.cheapest)


def tree_for(problem):
    """scikit-learn neither smooths nor merges leaves, so it is spared that work."""
    [settings] = problem.variants
    rules = {"min_samples_split": settings.min_split, "min_samples_leaf": settings.min_leaf}
    if settings.trees == 1:
        return DecisionTreeClassifier(**rules)
    return RandomForestClassifier(settings.trees, max_features=options.max_features or "sqrt", **rules)


def loop_body(problem, mask):
    values, fault = problem.values[:, problem.catalog.columns(mask)], problem.fault
    scores = np.empty(len(fault))
    for fold in np.unique(problem.fold):
        test = problem.fold == fold
        scores[test] = tree_for(problem).fit(values[~test], fault[~test]).predict_proba(values[test])[:, -1]
    fpr, tpr, _ = roc_curve(fault, scores)
    negatives, positives = int((~fault).sum()), int(fault.sum())
    return upper_hull(np.rint(fpr * negatives), np.rint(tpr * positives), negatives, positives)


def loop_sample(problem):
    """Seconds for random sets, each with its complement, so that the mean size of a set is the true one."""
    everything, rng, seconds = problem.catalog.everything, np.random.default_rng(0), []
    while len(seconds) < 4 or sum(seconds) < SECONDS:
        mask = int(rng.integers(1, everything))
        seconds += [cpu_seconds(loop_body, problem, half) for half in (mask, everything ^ mask)]
    return seconds


def mlxtend(problem):
    from mlxtend.feature_selection import ExhaustiveFeatureSelector

    catalog = problem.catalog
    ExhaustiveFeatureSelector(
        tree_for(problem),
        max_features=len(catalog.sensors),
        feature_groups=[catalog.columns(1 << sensor).tolist() for sensor in range(len(catalog.sensors))],
        cv=[
            (np.flatnonzero(problem.fold != f), np.flatnonzero(problem.fold == f)) for f in set(problem.fold)
        ],
        scoring="roc_auc",
        print_progress=False,
    ).fit(problem.values, problem.fault)


def measure(name, problem, with_mlxtend):
    Evaluator(problem).warm_up()
    runs = []
    while sum(runs) < SECONDS / 2:
        runs.append(cpu_seconds(engine, problem))
    ours, sample, sets = median(runs), loop_sample(problem), problem.catalog.everything
    theirs = np.mean(sample) * sets
    size = (f"{len(problem.fault):,}", problem.values.shape[1], f"{sets:,}")
    print_row(name, *size, f"{ours:.3g}", f"{theirs:,.1f} ({len(sample)})", f"{theirs / ours:,.0f}")
    if with_mlxtend:
        theirs = cpu_seconds(mlxtend, problem)
        print_row(f"{name}, mlxtend", *size, f"{ours:.3g}", f"{theirs:,.1f} (all)", f"{theirs / ours:,.0f}")


if __name__ == "__main__":
    parser = parser_with_data(__doc__)
    parser.add_argument("cases", nargs="*", default=CASES)
    parser.add_argument("--preset", choices=["robust", "compact", "thesis"], default="robust")
    parser.add_argument("--trees", type=int, default=1)
    parser.add_argument(
        "--max-features", type=float, help="scikit-learn's share at a split; default: the root"
    )
    parser.add_argument("--mlxtend", action="store_true")
    options = parser.parse_args()
    print_head("Case", "Cycles", "Features", "Sets", "Engine, s", "scikit-learn, s (sets timed)", "Ratio")
    for name in options.cases:
        measure(name, case(name, options.data, options.preset, options.trees), options.mlxtend)
