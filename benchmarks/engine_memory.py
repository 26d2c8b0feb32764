"""Peak memory of a process that runs one exhaustive search, as sets and cycles multiply. Needs Linux.

    python benchmarks/engine_memory.py [--jobs N]

`hepatitis+N` has N further sensors, each a shuffled copy of a real one.
"""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
from engine_cases import case
from printing import print_head, print_row
from public_problems import parser_with_data

from rigwatch.selection.engine import Evaluator
from rigwatch.selection.searches.exhaustive import exhaustive


def widened(problem, extra):
    catalog, rng = problem.catalog, np.random.default_rng(0)
    copies = tuple(
        sensor.model_copy(update={"name": f"{sensor.name}'"}) for sensor in catalog.sensors[:extra]
    )
    price = catalog.cost.model_copy(update={"own": catalog.cost.own + catalog.cost.own[:extra]})
    return replace(
        problem,
        values=np.hstack([problem.values, rng.permutation(problem.values[:, catalog.columns(2**extra - 1)])]),
        catalog=catalog.model_copy(update={"sensors": catalog.sensors + copies, "ledgers": {"price": price}}),
    )


def peak_megabytes():
    status = dict(
        line.split(":") for line in Path("/proc/self/status").read_text(encoding="utf-8").splitlines()
    )
    return int(status["VmHWM"].split()[0]) * 1024 / 1e6


def search(problem, jobs):
    Evaluator(problem).warm_up()
    before = peak_megabytes()
    return exhaustive(problem, jobs=jobs).evaluated, before, peak_megabytes()


if __name__ == "__main__":
    parser = parser_with_data(__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    hepatitis = case("hepatitis", options.data)
    Evaluator(hepatitis).warm_up()  # so that no measured process compiles
    problems = {"hepatitis": hepatitis} | {f"hepatitis+{n}": widened(hepatitis, n) for n in (2, 4)}
    problems |= {name: case(name) for name in ("A10", "B", "B10")}
    print_head("Case", "Sets", "Sets times cycles, millions", "Before the search, MB", "Peak, MB")
    for name, problem in problems.items():
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            sets, before, peak = fresh.submit(search, problem, options.jobs).result()
        print_row(
            name, f"{sets:,}", f"{sets * len(problem.fault) / 1e6:,.0f}", f"{before:.0f}", f"{peak:.0f}"
        )
