"""Elapsed time of the exhaustive search on one core and on two. Run it alone; it takes half a minute.

    python benchmarks/engine_cores.py [--jobs N] [CASE ...]

"Busy" is CPU time over elapsed time. Far below the number of jobs, something else was using the machine.
"""

import time
from dataclasses import replace

from engine_cases import case
from printing import print_head, print_row
from public_problems import parser_with_data

from rigwatch.selection.engine import Evaluator
from rigwatch.selection.searches.exhaustive import exhaustive

REPEATS = 3


def timed(problem, jobs):
    wall, cpu = time.perf_counter(), time.process_time()
    exhaustive(replace(problem), jobs=jobs)
    return time.perf_counter() - wall, time.process_time() - cpu


if __name__ == "__main__":
    parser = parser_with_data(__doc__)
    parser.add_argument("cases", nargs="*", default=("A", "B", "hepatitis"))
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    print_head("Case", "One job, s", f"{options.jobs} jobs, s", "Speed-up", "Busy")
    for name in options.cases:
        problem = case(name, options.data)
        Evaluator(problem).warm_up()
        pairs = [(timed(problem, 1), timed(problem, options.jobs)) for _ in range(REPEATS)]
        (one, _), (many, cpu) = (min(runs) for runs in zip(*pairs, strict=True))
        print_row(name, f"{one:.2f}", f"{many:.2f}", f"{one / many:.2f}", f"{cpu / many:.2f}")
