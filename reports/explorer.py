"""What winner.js needs to repeat `choose` under error costs in the page, without growing a tree."""

from decimal import Decimal
from typing import Any

from ..core.text import amount, percent
from ..selection.landscape import Contender
from .contents import FaultResults
from .wording import command, printable, set_name

Json = dict[str, Any]
EXAMPLE = {"cost_fp": 100.0, "cost_fn": 1000.0, "prevalence": 0.05}
"""Where the controls start if the study states no error costs."""


def explorer_data(target: FaultResults) -> Json:
    catalog, monitor, required = target.catalog, target.monitor, target.requirement
    stated = {name: _middle(span) for name in EXAMPLE if (span := getattr(required, name))}
    budget = monitor.cost if monitor and required.budget is None and not required.cost_fp else required.budget
    contenders, banded = target.landscape.contenders, target.landscape.banded
    return {
        "command": command("choose", target.folder, ignore_requirement=True),
        "currency": printable(amount(0, catalog.ledgers["price"].unit)).split("0", 1),
        "start": EXAMPLE | stated | {"budget": budget},
        "positives": target.frontier.positives,
        "negatives": target.frontier.negatives,
        "points": _points(target, contenders.points),
        "smaller": {str(mask): _points(target, points) for mask, points in contenders.smaller.items()},
        "sets": {
            str(mask): {
                "name": printable(set_name(catalog.names(mask))),
                "size": mask.bit_count(),
                "cost": catalog.cost_of(mask),
                "price": printable(target.money(catalog.cost_of(mask))),
            }
            for mask in sorted(contenders.masks)
        },
        "chosen": monitor
        and banded
        and {
            "set": str(target.chosen_mask),
            "variant": banded[1],
            "threshold": monitor.threshold,
        },
    }


def _middle(span: tuple[float, float]) -> float:
    """Without the noise of binary fractions, which would show in the command."""
    return float(sum(Decimal(str(end)) for end in span) / 2)


def _points(target: FaultResults, points: list[Contender]) -> list[Json]:
    """Masks become text, as JavaScript's numbers hold only 53 bits."""
    return [
        {name: value for name, value in vars(point).items() if name != "mask"}
        | {
            "set": str(point.mask),
            "smaller": point.smaller and str(point.smaller),
            # As text, since JavaScript would round 81.25% or 0.90625 the other way from the rest of the page.
            "shown": {
                "tpr": percent(point.tp / target.frontier.positives),
                "fpr": percent(point.fp / target.frontier.negatives),
                "threshold": f"{point.threshold:.4g}",
            },
        }
        for point in points
    ]
