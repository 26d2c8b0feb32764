"""What winner.js needs to repeat `choose` under error costs in the page, without growing a tree."""

from decimal import Decimal
from typing import Any

import numpy as np

from ..core.monitor import Monitor
from ..core.text import amount, percent
from ..core.validation.advice import LimitKey, LimitOutlook
from ..selection.landscape import Contender
from .contents import FaultResults
from .outlook import beyond, readings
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
        "command": None if required.limits_rates else _command(target),
        "budget": required.budget is not None
        and {"most": required.budget, "shown": printable(f"a budget of {target.money(required.budget)}")},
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
                "command": _command(target, mask) if required.limits_rates else None,
            }
            for mask in sorted(contenders.masks)
        },
        "chosen": monitor
        and banded
        and {
            "set": str(target.chosen_mask),
            "variant": banded[1] if monitor.settings in target.selection.variants else None,
            "threshold": monitor.threshold,
            **_forecast(monitor),
        },
    }


def _command(target: FaultResults, mask: int | None = None) -> str:
    """With all of the requirement that the page has no control for, wherever that was stated.

    Rate limits would make `choose` take another design than the one shown, so then the set is named.
    """
    required = target.requirement
    kept = required.model_dump(exclude={"budget", *EXAMPLE}, exclude_none=True)
    if not required.limits_rates:
        kept.pop("assurance", None)
    return command(
        "choose",
        target.folder,
        ignore_requirement=True,
        **{key: int(one) if type(one) is float and one.is_integer() else one for key, one in kept.items()},
        keep_vote=required.choose_vote is False,
        trees=1
        if target.landscape.contenders.has_few_faults and target.study.model.leaves_kind_open
        else None,
        sensors=mask and ",".join(target.catalog.names(mask)),
    )


def _forecast(monitor: Monitor) -> Json:
    """The figures of the first screen, and the limits that they break."""
    shown = readings(monitor)
    return {
        "forecast": f"TPR {shown['min_tpr'].figure}, FPR {shown['max_fpr'].figure}",
        "breaks": [_asked(one.limit) for one in shown.values() if one.limit and one.misses(one.value)],
    }


def _breaks(target: FaultResults, point: Contender) -> list[str]:
    """The limits that its scores in the search break."""
    required, frontier = target.requirement, target.frontier
    rates: list[tuple[LimitKey, float | None, float]] = [
        ("min_tpr", required.min_tpr, point.tp / frontier.positives),
        ("max_fpr", required.max_fpr, point.fp / frontier.negatives),
    ]
    stated = ((LimitOutlook(key=key, limit=limit), rate) for key, limit, rate in rates if limit is not None)
    return [_asked(limit) for limit, rate in stated if beyond(limit, rate)]


def _asked(limit: LimitOutlook) -> str:
    return f"{limit.name} {limit.asked}"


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
            "breaks": _breaks(target, point),
            "exact": str(np.float32(point.threshold)),
            # As text, since JavaScript would round 81.25% or 0.90625 the other way from the rest of the page.
            "shown": {
                "tpr": percent(point.tp / target.frontier.positives),
                "fpr": percent(point.fp / target.frontier.negatives),
                "threshold": f"{point.threshold:.4g}",
            },
        }
        for point in points
    ]
