"""Turns a finished search into a `Selection`."""

from functools import partial

import numpy as np

from ...core.progress import task
from ...core.workspace.files import digest
from ...data.cycles.snapshot import Snapshot
from ...data.study.plan import SearchPlan
from ..confidence import LEVELS, select_with_confidence
from ..fold_counts import counts_of_set
from ..rocchc.frontier import SearchResult
from ..rocchc.hull import Point, rocchc
from ..rocchc.pareto import hulls, pareto_entries
from ..sets.allowed import missed_sets
from ..sets.problem import Problem
from .cost_curves import design_cost_curve
from .selection_file import ParetoDesign, Selection, StoredFrontier

_UNRANKED = (
    "Without faulty cycles no sensor set can be ranked, so the monitor takes the sensors that you name."
)


def summarise(
    snapshot: Snapshot,
    problem: Problem,
    plan: SearchPlan,
    result: SearchResult,
    min_beta: int,
    confidence: float | None,
) -> Selection:
    catalog, frontier = problem.catalog, result.frontier
    selected = (
        rocchc(frontier, result.costs, result.cheapest, partial(_points, problem)) if result.evaluated else []
    )
    shown = [one for one in selected if one.beta >= min_beta]
    designs = []
    with task("Costing the Pareto set", len(shown)) as advance:
        for one, entry in zip(
            shown, pareto_entries(frontier, shown, catalog.name, catalog.cost), strict=True
        ):
            designs.append(
                ParetoDesign(
                    **dict(entry),
                    sensors=catalog.names(one.mask),
                    attributes=catalog.attributes(one.mask),
                    cost_curve=design_cost_curve(problem, one.mask),
                )
            )
            advance(1)
    final = {one.mask for one in selected}
    points = StoredFrontier.of(frontier)
    kept = (
        select_with_confidence(problem, frontier, (*LEVELS, confidence))
        if confidence and frontier.positives
        else None
    )
    unranked = () if frontier.positives else (_UNRANKED,)
    return Selection(
        id=digest([snapshot.id, plan, points])[:16],
        snapshot_id=snapshot.id,
        simulated=snapshot.study.simulated,
        fault=snapshot.fault,
        search=plan,
        evaluated=result.evaluated,
        sensors=catalog.names(catalog.everything),
        cost_unit=catalog.cost.unit,
        variants=problem.variants,
        positives=frontier.positives,
        negatives=frontier.negatives,
        runs=len(np.unique(problem.run)),
        folds=len(np.unique(problem.fold)),
        pareto=tuple(designs),
        min_beta=min_beta,
        below_min_beta=len(selected) - len(shown),
        hulls=hulls(frontier, catalog.name, catalog.cost),
        found_at=tuple(count for count, mask in enumerate(result.history, 1) if mask in final),
        confidence_level=confidence,
        confidence=kept,
        notes=(*snapshot.notes, *(unranked or missed_sets(problem, plan, result.evaluated))),
        points=points,
    )


def _points(problem: Problem, mask: int) -> set[Point]:
    """Every operating point that a set offers, under any variant."""
    counts = counts_of_set(problem, mask)
    return set(zip(counts.fp.sum(axis=0).tolist(), counts.tp.sum(axis=0).tolist(), strict=True))
