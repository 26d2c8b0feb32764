"""ROCCHC over any models, from their scores alone."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...core.arrays import Bools, Floats
from ...core.workspace.records import Record
from ...data.study.catalog import Ledger
from ..rocchc.frontier import Frontier, merge
from ..rocchc.hull import roc_points, rocchc
from ..rocchc.pareto import Hull, ParetoEntry, hulls, pareto_entries


class Comparison(Record):
    evaluated: int
    cost_unit: str
    positives: int
    negatives: int
    pareto: tuple[ParetoEntry, ...]
    below_min_beta: int
    dominated: tuple[str, ...]
    hulls: tuple[Hull, ...]


def compare_models(scores: Mapping[str, Floats], fault: Bools, cost: Ledger, min_beta: int = 0) -> Comparison:
    """`cost.own` follows the order of `scores`. A model's index stands where a set's mask would."""
    names = list(scores)
    curves = [_curve(model, scores[name], fault, cost.own) for model, name in enumerate(names)]
    frontier = merge(curves)
    selected = rocchc(
        frontier,
        costs=np.unique(cost.own),
        cheapest=int(np.argmin(cost.own)),
        points_of=lambda model: set(zip(curves[model].fp.tolist(), curves[model].tp.tolist(), strict=True)),
    )
    shown = [one for one in selected if one.beta >= min_beta]
    kept = {one.mask for one in selected}
    return Comparison(
        evaluated=len(names),
        cost_unit=cost.unit,
        positives=frontier.positives,
        negatives=frontier.negatives,
        pareto=tuple(pareto_entries(frontier, shown, names.__getitem__, cost)),
        below_min_beta=len(selected) - len(shown),
        dominated=tuple(name for model, name in enumerate(names) if model not in kept),
        hulls=hulls(frontier, names.__getitem__, cost),
    )


def _curve(model: int, scores: Floats, fault: Bools, costs: Sequence[int]) -> Frontier:
    # Ranked as given: rounding to float32 first would tie probabilities that crowd near 1.
    thresholds, tp, fp = roc_points(scores, fault)
    return Frontier(
        mask=np.full(len(tp), model, np.uint64),
        variant=np.zeros(len(tp), np.int64),
        cost=np.full(len(tp), costs[model]),
        threshold=thresholds,  # type: ignore[arg-type]
        tp=tp,
        fp=fp,
        positives=int(fault.sum()),
        negatives=int((~fault).sum()),
    )
