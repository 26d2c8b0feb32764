"""The outcome of ROCCHC in names and rates, as `select` stores it and `compare` prints it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import atan, degrees
from typing import Any

import numpy as np

from ...core.arrays import Floats
from ...core.workspace.records import Record
from ...data.study.catalog import Ledger
from .frontier import Frontier
from .hull import Selected, Slope, budget_hulls

WORTHWHILE = 0.01
"""The gain from which a set is shown first. Most gain less than the data can tell from chance."""


class OperatingPoint(Record):
    threshold: float
    tpr: float
    fpr: float
    variant: int = 0


class SlopeRange(Record):
    """Values of S = (healthy cycles * cost of a false alarm) / (faulty cycles * cost of a miss)."""

    slope_low: float
    slope_high: float | None
    """Null: no upper end."""
    angle: float
    """Between the two ends in the ROC plane, in degrees. All slopes together span 90."""


class Win(SlopeRange):
    budget: float
    """From this budget up to that of the next hull."""


class HullVertex(SlopeRange):
    names: tuple[str, ...]
    """The cheapest candidates that reach it."""
    tpr: float
    fpr: float


class Hull(Record):
    budget: float
    vertices: tuple[HullVertex, ...]


class ParetoEntry(Record):
    name: str
    cost: float
    beta: int
    rocch: bool
    """Also chosen when cost is ignored."""
    ties: tuple[str, ...]
    """Others of the same cost that share one of its vertices."""
    vertices: tuple[OperatingPoint, ...]
    """What it adds to the hull at its own cost. Empty for a cheapest candidate that does not beat chance."""
    wins: tuple[Win, ...]


def pareto_entries(
    frontier: Frontier, selected: Sequence[Selected], name: Callable[[int], str], cost: Ledger
) -> list[ParetoEntry]:
    return [
        ParetoEntry(
            name=name(one.mask),
            cost=cost.amount(one.cost),
            beta=one.beta,
            rocch=one.rocch,
            ties=tuple(map(name, one.ties)),
            vertices=tuple(_operating_point(frontier, row) for row in one.rows),
            wins=tuple(
                Win(budget=cost.amount(reign.budget), **_slope_range(reign.slope_low, reign.slope_high))
                for reign in one.reigns
            ),
        )
        for one in selected
    ]


def hulls(frontier: Frontier, name: Callable[[int], str], cost: Ledger) -> tuple[Hull, ...]:
    return tuple(
        Hull(
            budget=cost.amount(hull.cost),
            vertices=tuple(
                HullVertex(
                    names=tuple(dict.fromkeys(name(int(frontier.mask[row])) for row in vertex.rows)),
                    tpr=vertex.tp / frontier.positives,
                    fpr=vertex.fp / frontier.negatives,
                    **_slope_range(vertex.slope_low, vertex.slope_high),
                )
                for vertex in hull.vertices
            ),
        )
        for hull in budget_hulls(frontier)
    )


def _operating_point(frontier: Frontier, row: int) -> OperatingPoint:
    return OperatingPoint(
        threshold=float(frontier.threshold[row]),
        tpr=frontier.tp[row] / frontier.positives,
        fpr=frontier.fp[row] / frontier.negatives,
        variant=int(frontier.variant[row]),
    )


def _slope_range(low: Slope, high: Slope) -> dict[str, Any]:
    low_angle, high_angle = (90.0 if slope is None else degrees(atan(slope)) for slope in (low, high))
    return {
        "slope_low": float(low or 0),
        "slope_high": None if high is None else float(high),
        "angle": high_angle - low_angle,
    }


@dataclass(frozen=True)
class Gain:
    """How much a Pareto set gains over everything cheaper."""

    amount: float
    """The most by which it lowers x * (1 - TPR) + (1 - x) * FPR, over all weights x from 0 to 1."""
    point: OperatingPoint | None
    """Its vertex with the highest TPR - FPR among those that are worthwhile, or else among all."""

    @property
    def worthwhile(self) -> bool:
        return self.amount > WORTHWHILE


def gains(entries: Sequence[ParetoEntry], hulls: Sequence[Hull]) -> list[Gain]:
    """For each of a Pareto set's entries, over the hull of all that is cheaper."""
    found = []
    for entry in entries:
        cheaper = [hull.vertices for hull in hulls if hull.budget < entry.cost]
        weights, least = _least_costs(cheaper[-1] if cheaper else ())
        amounts = [float((least - _cost(point.tpr, point.fpr, weights)).max()) for point in entry.vertices]
        point = max(
            zip(entry.vertices, amounts, strict=True),
            key=lambda pair: (pair[1] > WORTHWHILE, pair[0].tpr - pair[0].fpr),
            default=(None, 0.0),
        )[0]
        found.append(Gain(max([0.0, *amounts]), point))
    return found


def _least_costs(vertices: Sequence[HullVertex]) -> tuple[Floats, Floats]:
    """The weights at which the best of a hull's vertices changes, and the least cost at each.

    Between them that cost is straight, so another point's lead over it is greatest at one of them.
    """
    fpr, tpr = np.array([(0.0, 0.0), *((one.fpr, one.tpr) for one in vertices), (1.0, 1.0)]).T
    across, up = np.diff(fpr), np.diff(tpr)
    weights = across[across + up > 0] / (across + up)[across + up > 0]
    return weights, _cost(tpr[:, None], fpr[:, None], weights).min(axis=0)


def _cost(tpr: float | Floats, fpr: float | Floats, weights: Floats) -> Floats:
    return weights * (1 - tpr) + (1 - weights) * fpr
