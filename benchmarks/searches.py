"""How much of the exact answer each search finds, against the share of sets that it evaluates.

    python benchmarks/searches.py [--figure searches.png] [CASE ...]

The public cases repeat figure 22 of Meekins's thesis. `wide` is simulated, with 25 to 60 sensors.
The genetic search was tuned on Hepatitis with fold seeds 100 to 103; keep those out of reported figures.
"""

import time
from dataclasses import replace
from decimal import Decimal

import numpy as np
from printing import print_head, print_row
from public_problems import datasets_of, parser_with_data, problem_of
from sklearn.datasets import make_classification

from rigwatch.core.models.settings import PRESETS
from rigwatch.data.study.catalog import Catalog, Ledger, Sensor
from rigwatch.selection.engine import evaluate_sets
from rigwatch.selection.rocchc.frontier import merge
from rigwatch.selection.rocchc.hull import budget_hulls, rocchc
from rigwatch.selection.searches import run_search
from rigwatch.selection.sets.allowed import every_set
from rigwatch.selection.sets.problem import Problem, SetLimits

GENETIC_SHARE = {"actuators": 0.3, "pima": 0.3, "hepatitis": 0.05}
WIDE = ((25, 7), (40, 5), (60, 4), (60, None))
"""Sensors, and the most in a set. With a limit there are few enough sets to know the exact answer."""
WIDE_EVALUATIONS = 20_000
"""The budget where there is such a limit; elsewhere each search has its default."""


def vertices(frontier):
    """The vertices of the hulls at all budgets, each with the lowest cost that reaches it."""
    return {(frontier.cost[v.rows[0]], v.fp, v.tp) for hull in budget_hulls(frontier) for v in hull.vertices}


def share_found(frontier, truth):
    return len(vertices(frontier) & vertices(truth)) / len(vertices(truth))


def attempts(problem, budget, seed):
    """The sets that each search evaluates, in order, beside two blind ways to spend the same budget."""
    found = {name: run_search(name, problem, jobs=1).history for name in ("forward", "backward")}
    found["genetic"] = run_search("genetic", problem, seed=seed, jobs=1, evaluations=budget).history
    shuffled = np.random.default_rng(seed).permutation(every_set(problem, 2**20))
    found["smallest first"] = shuffled[np.argsort(np.bitwise_count(shuffled), kind="stable")[:budget]]
    found["random"] = shuffled[:budget]
    return found


def percent(shares):
    return f"{np.mean(shares):.0%} ({min(shares):.0%}-{max(shares):.0%})"


def public_case(name, data, preset, seeds):
    """Prints a row per search, and returns the first seed's progress curves."""
    dataset = datasets_of(name, data)[0]
    rows, progress = {}, {}
    for seed in range(seeds):
        problem = problem_of(dataset.cycles, dataset.catalog, (PRESETS[preset],), seed)
        exact = run_search("exhaustive", problem, jobs=1)
        pareto = [selected.mask for selected in rocchc(exact.frontier)]
        for search, history in attempts(problem, int(GENETIC_SHARE[name] * exact.evaluated), seed).items():
            found = np.isin(history, pareto).cumsum() / len(pareto)
            held = share_found(evaluate_sets(problem, history), exact.frontier)
            rows.setdefault(search, []).append((len(history) / exact.evaluated, found[-1], held))
            progress.setdefault(search, (np.arange(1, len(found) + 1) / exact.evaluated, found))
    for search, results in rows.items():
        evaluated, sets, held = np.transpose(results)
        print_row(name, preset, search, f"{evaluated.mean():.2%}", percent(sets), percent(held))
    return progress


def wide_problem(sensors):
    """300 cycles and two features a sensor, of which a quarter carry the fault or echo those that do."""
    useful = sensors // 4
    values, label = make_classification(
        300, 2 * sensors, n_informative=useful, n_redundant=useful, class_sep=1.5, random_state=0
    )
    prices = [Decimal(int(price)) for price in np.random.default_rng(0).integers(10, 500, sensors)]
    catalog = Catalog(
        sensors=tuple(Sensor(name=f"S{i}", features=(f"S{i}_a", f"S{i}_b")) for i in range(sensors)),
        ledgers={"price": Ledger.of(prices)},
    )
    return Problem(values.astype(np.float32), label == 1, np.arange(300), np.arange(300) % 10, catalog)


def wide_cases():
    print_head("Sensors", "Most in a set", "Search", "Sets evaluated", "Hull vertices found", "CPU seconds")
    run_search("forward", wide_problem(8))  # so that no timing includes loading the engine
    for sensors, most in WIDE:
        problem = replace(wide_problem(sensors), limits=SetLimits(max_sensors=most))
        results = {}
        for search in ["forward", "backward", "genetic", *(["exhaustive"] if most else [])]:
            evaluations = WIDE_EVALUATIONS if most else None
            start = time.process_time()
            results[search] = (
                run_search(search, problem, jobs=1, evaluations=evaluations),
                time.process_time() - start,
            )
        best = merge(result.frontier for result, _ in results.values())
        for search, (result, seconds) in results.items():
            found = f"{share_found(result.frontier, best):.0%}" + ("" if most else " of the best known")
            print_row(sensors, most or "any", search, f"{result.evaluated:,}", found, f"{seconds:.1f}")


def draw(progress, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(4 * len(progress), 3.5), layout="constrained")
    for axes, (title, curves) in zip(
        figure.subplots(1, len(progress), squeeze=False)[0], progress.items(), strict=True
    ):
        for search, curve in curves.items():
            axes.step(*curve, where="post", label=search)
        axes.set(
            title=title, xlabel="Share of sets evaluated", ylabel="Share of Pareto set found", ylim=(0, 1.02)
        )
    axes.legend()
    figure.savefig(path)


def main():
    parser = parser_with_data(__doc__)
    parser.add_argument("cases", nargs="*", default=[*GENETIC_SHARE, "wide"])
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--figure", help="draw the first seed's progress into this file")
    options = parser.parse_args()
    progress = {}
    if public := [case for case in options.cases if case != "wide"]:
        print_head("Data", "Preset", "Search", "Sets evaluated", "Pareto sets found", "Hull vertices found")
    for name in public:
        for preset in PRESETS if name == "hepatitis" else ["thesis"]:
            progress[f"{name}, {preset}"] = public_case(name, options.data, preset, options.seeds)
    if options.figure and progress:
        draw(progress, options.figure)
    if "wide" in options.cases:
        wide_cases()


if __name__ == "__main__":
    main()
