"""A front of trees against one tree with a moving threshold, by average expected cost on held-out runs.

    python benchmarks/tree_fronts.py [--seeds N] [NAME ...]

Each fifth of the runs is held out in turn. On the rest, out-of-fold scores pick the threshold, or the
member of the front, for each operating condition, and the trees are grown again, as in `choose`. Those
picks are costed on the held-out runs. Results are means over every single sensor and the set of all.
"""

from dataclasses import replace

import numpy as np
from printing import print_head, print_row
from public_problems import datasets_of, parser_with_data, problem_of
from scipy import stats

from rigwatch.data.cycles.splits import assign_folds
from rigwatch.data.study.plan import ModelPlan
from rigwatch.selection.engine import grow, held_out_scores
from rigwatch.selection.fold_counts import count_by_fold, thresholds_offered
from rigwatch.selection.sets.preparation import variants
from rigwatch.selection.summary.cost_curves import pick_points

TREES = {"Default trees": {}, "`max_depth = 2`": {"max_depth": 2}}


def cost_by_run(problem, mask, cycles, held):
    """What each held-out run adds to the AEC over all cycles; 0 for the other runs."""
    run, fault = cycles.run_codes()[held], cycles.fault[held]
    train, test = [], []
    for variant, settings in enumerate(problem.variants):
        scores = held_out_scores(problem, mask, variant)
        thresholds = thresholds_offered(scores, settings)
        tree = grow(problem.values, problem.fault, settings, problem.catalog.columns(mask))
        train.append(count_by_fold(scores, problem.fault, problem.fold * 0, thresholds))
        test.append(count_by_fold(tree.scores(cycles.values[held]), fault, run, thresholds))
    design, by_run = train[0].beside(*train[1:]).total([0]), test[0].beside(*test[1:])
    totals = {"positives": cycles.fault.sum(), "negatives": (~cycles.fault).sum()}
    costs = np.zeros(cycles.run_codes().max() + 1)
    for one in np.unique(run):
        costs[one] = replace(pick_points(design, by_run.total([one])), **totals).aec()
    return costs


def held_out_costs(dataset, model, seeds):
    """By sensor set and run, averaged over the seeds."""
    cycles, catalog = dataset.cycles, dataset.catalog
    masks = [*(1 << sensor for sensor in range(len(catalog.sensors))), catalog.everything]
    costs = 0
    for seed in range(seeds):
        part = assign_folds(cycles.fault, cycles.run_codes(), 5, seed)
        for held in part == np.unique(part)[:, None]:
            problem = problem_of(cycles.take(~held), catalog, variants(model), seed)
            costs += np.array([cost_by_run(problem, mask, cycles, held) for mask in masks]) / seeds
    return costs


def compared(dataset, settings, seeds):
    """The moving threshold's cost, and the front's less that, with a 95% interval over runs."""
    moved, front = (
        held_out_costs(dataset, ModelPlan(curve=curve, **settings), seeds) for curve in ("threshold", "front")
    )
    by_run = (front - moved).mean(axis=0)
    reach = stats.t.ppf(0.975, len(by_run) - 1) * by_run.std(ddof=1) * np.sqrt(len(by_run))
    return f"{moved.sum(axis=1).mean():.3f}; {by_run.sum():+.3f} ± {reach:.3f}"


def main():
    parser = parser_with_data(__doc__)
    parser.add_argument("names", nargs="*", default=["simulated", "actuators", "cranfield", "hydraulic"])
    parser.add_argument("--seeds", type=int, default=2)
    options = parser.parse_args()
    print_head("Data", *TREES)
    for name in options.names:
        for dataset in datasets_of(name, options.data):
            cells = (compared(dataset, settings, options.seeds) for settings in TREES.values())
            print_row(f"{name} {dataset.fault or ''}".strip(), *cells)


if __name__ == "__main__":
    main()
