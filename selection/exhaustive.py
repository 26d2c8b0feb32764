"""The exact search: every allowed sensor set, a block at a time."""

from pathlib import Path

import numpy as np

from ..core.errors import InputError
from ..core.progress import task
from .allowed import allowed_blocks, count_allowed
from .engine import Evaluator
from .engine.evaluator import block_size
from .frontier import SearchResult, merge
from .problem import Problem


def exhaustive(
    problem: Problem, *, jobs: int | None = None, checkpoint: Path | None = None, scheduler: str | None = None
) -> SearchResult:
    evaluator = Evaluator(problem)
    total = count_allowed(problem)
    if total == 0:
        raise InputError("search: no sensor set is within the limits. Relax the budget or the limits.")
    frontier, evaluated, costs, cheapest = evaluator.nothing(), 0, np.empty(0, np.int64), 0
    with task("Evaluating sensor sets", total) as advance:
        for block in allowed_blocks(problem, block_size(len(problem.fault))):
            cost = problem.catalog.cost.totals(block)
            if not evaluated or cost.min() < costs[0]:
                cheapest = int(block[cost.argmin()])
            costs, evaluated = np.union1d(costs, cost), evaluated + len(block)
            frontier = merge([frontier, evaluator.evaluate_sets(block)])
            advance(len(block))
    return SearchResult(frontier, evaluated, costs, cheapest)
