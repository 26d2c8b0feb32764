"""Prints what a monitor will do in service: its rates, its chance of meeting the limits, and its alarms."""

from typing import TYPE_CHECKING

from ..core.text import amount, chance_in_words
from .output import paragraph, say, table

if TYPE_CHECKING:
    from ..core.monitor import Monitor


def describe(monitor: "Monitor") -> None:
    predicted, compared, chance = monitor.predicted, monitor.assurance, monitor.chance_of_meeting
    where = "new units" if predicted.on_new_units else "new runs"
    say(f"Predicted on {where}: TPR {predicted.tpr:.3f}, FPR {predicted.fpr:.3f}.")
    if chance is not None:
        say(f"Chance of meeting the limits: {chance_in_words(chance)}.")
    if compared:
        offers = {
            "marginal": compared.marginal,
            f"assured at {compared.level:g}": compared.assured,
            "nearest to assured": compared.nearest,
            "assured above the budget": compared.above_budget,
        }
        rows = [
            (
                role,
                "+".join(one.sensors),
                amount(one.cost, monitor.cost_unit),
                chance_in_words(one.chance_of_meeting),
            )
            for role, one in offers.items()
            if one
        ]
        table(["Design", "Sensors", "Cost", "Chance"], rows, right=(2, 3))
    if events := monitor.alarm_events:
        paragraph(f"{events.in_words(monitor.requirement)} {events.delay.in_words(monitor.requirement)}")
    say()
