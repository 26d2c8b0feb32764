"""Start from single sensors, and add one to each set that enters the Pareto set."""

from ....core.progress import task
from ...frontier import SearchResult
from ...problem import Problem
from ...sensor_sets import one_more, smallest_sets
from ..options import SearchOptions
from ..sequential import follow_pareto
from ..tally import Tally


def search(problem: Problem, options: SearchOptions) -> SearchResult:
    with task("Adding sensors") as advance:
        tally = Tally(problem, options, advance)
        follow_pareto(tally, smallest_sets(problem), one_more)
    return tally.result()
