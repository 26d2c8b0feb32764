"""Our Pima and Hepatitis results over fold seeds, in the terms of chapter 4 of Meekins's thesis.

    python benchmarks/thesis.py [--seeds N]

As there, all rows are cross-validated in ten folds and nothing is held out.
"""

import numpy as np
from printing import print_head, print_row
from public_problems import datasets_of, parser_with_data, problem_of

from rigwatch.core.models.settings import PRESETS
from rigwatch.selection.confidence import LEVELS, select_with_confidence
from rigwatch.selection.engine import curves
from rigwatch.selection.rocchc.hull import rocchc
from rigwatch.selection.searches import run_search


def measures(problem):
    """By name; and the Pareto sets themselves."""

    def points_of(mask):
        _, tp, fp = curves(problem, [mask])[0]
        return set(zip(fp.tolist(), tp.tolist(), strict=True))

    exact = run_search("exhaustive", problem)
    selected = rocchc(exact.frontier, exact.costs, exact.cheapest, points_of)
    pareto = {one.mask for one in selected}
    found = {
        "Pareto sets (ROCCHC)": len(selected),
        "Chosen when cost is ignored (ROCCH)": sum(one.rocch for one in selected),
        "Pareto sets that ROCCH misses, %": 100 * np.mean([not one.rocch for one in selected]),
        "Pareto sets with beta = 1": sum(one.beta == 1 for one in selected),
        "Pareto sets that add one vertex": sum(len(one.rows) == 1 for one in selected),
    }
    for search in ("forward", "backward"):
        history = run_search(search, problem).history
        found[f"{search.capitalize()}: sets evaluated, %"] = 100 * len(history) / exact.evaluated
        found[f"{search.capitalize()}: Pareto sets found, %"] = 100 * len(pareto & set(history)) / len(pareto)
    if exact.evaluated <= 255:
        for row in select_with_confidence(problem, exact.frontier, LEVELS).levels:
            found[f"Sets kept at confidence {row.level:g}, %"] = 100 * row.share
    return found, pareto


def spread(values):
    low, middle, high = (
        f"{value:.{0 if max(values) > 2 else 2}f}" for value in np.percentile(values, [0, 50, 100])
    )
    return f"{middle} ({low}-{high})"


def main():
    parser = parser_with_data(__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    for name in ("pima", "hepatitis", "actuators"):
        dataset = datasets_of(name, options.data)[0]
        problems = (
            problem_of(dataset.cycles, dataset.catalog, (PRESETS["thesis"],), seed)
            for seed in range(options.seeds)
        )
        results, paretos = zip(*map(measures, problems), strict=True)
        print_head(name, "Median (lowest-highest)")
        for measure in results[0]:
            print_row(measure, spread([result[measure] for result in results]))
        print_row("Sets that are Pareto under some seed", len(set.union(*paretos)))
        print_row("Sets that are Pareto under every seed", len(set.intersection(*paretos)))


if __name__ == "__main__":
    main()
