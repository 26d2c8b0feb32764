"""Start from all sensors, and take one from each set that enters the Pareto set."""

from ....core.progress import task
from ...frontier import SearchResult
from ...problem import Problem
from ...sensor_sets import largest_sets, one_fewer
from ..options import SearchOptions
from ..sequential import follow_pareto
from ..tally import Tally


def search(problem: Problem, options: SearchOptions) -> SearchResult:
    with task("Removing sensors") as advance:
        tally = Tally(problem, options, advance)
        follow_pareto(tally, largest_sets(problem), one_fewer)
    return tally.result()
