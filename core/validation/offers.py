"""The designs on offer, how likely each is to meet its rate limits, and what more certainty would cost."""

from collections.abc import Sequence

from ..requirement import Requirement
from ..text import amount, chance_in_words, count, stated_percent
from ..workspace.records import Record
from .bands import Share

USUAL_ASSURANCE = 0.9
"""The level at which an assured design is shown where the study states none."""


class Offer(Record):
    """One design to buy. With several faults, the parts are those of the whole BOM."""

    sensors: tuple[str, ...]
    cost: float
    threshold: float
    tpr: float
    fpr: float
    """Both are cross-validated, and so optimistic."""
    chance_of_meeting: Share

    def priced(self, unit: str) -> str:
        return f"{'+'.join(self.sensors)} ({amount(self.cost, unit)})"


class MoreRuns(Record):
    """What to record in addition, held-out runs included, if the rates stay as they are estimated."""

    healthy: int
    faulty: int
    units: int = 0
    """The new units to spread them over."""

    def in_words(self) -> str:
        classes = (("healthy", self.healthy), ("faulty", self.faulty))
        runs = " and ".join(count(number, f"more {name} run") for name, number in classes if number)
        units = f", on {count(self.units, 'new unit')}," if self.units else ""
        return f"About {runs}{units} would settle it, if its rates hold."


class Assurance(Record):
    """The marginal and the assured design, side by side."""

    level: Share
    on_new_units: bool
    """Whether the chances speak for units that were never recorded, or only for new runs."""
    marginal: Offer | None
    """What the rule picks if a design need only meet the limits in cross-validation."""
    assured: Offer | None
    """What it picks among the designs whose chance reaches `level`; null if none does."""
    above_budget: Offer | None = None
    """If none is assured within the budget: the assured design without one."""
    nearest: Offer | None = None
    """If none is assured: the one with the best chance."""
    more_runs: MoreRuns | None = None
    """What would assure `nearest`; null if it is too near a limit for any likely number of runs."""

    def way_on(self, unit: str) -> list[str]:
        """Sentences on what comes nearest where none is assured, with costs in this `unit`."""
        said = []
        if near := self.nearest:
            said.append(
                f"The likeliest is {near.priced(unit)}, at {chance_in_words(near.chance_of_meeting)}."
            )
            if near.chance_of_meeting < self.level:
                said.append(
                    self.more_runs.in_words()
                    if self.more_runs
                    else "It is too near a limit, or beyond it, for more runs to help. Loosen it, or add a "
                    "sensor."
                )
        if self.above_budget:
            said.append(f"Above the budget, {self.above_budget.priced(unit)} is assured.")
        return said

    def other_offers(self, sensors: Sequence[str], threshold: float, unit: str) -> list[str]:
        """A sentence on each design but the one with these `sensors` and `threshold`."""

        def described(offer: Offer) -> str:
            same = "the same parts at another threshold" if set(offer.sensors) == set(sensors) else ""
            parts = same or f"{' + '.join(offer.sensors)} for {amount(offer.cost, unit)}"
            return f"{parts}, with a chance of {chance_in_words(offer.chance_of_meeting)}"

        level = stated_percent(self.level)
        offers = (
            ("The cheapest that met them in the search is", self.marginal),
            (f"The cheapest that is assured at {level} is", self.assured),
            (f"None is assured at {level}; the likeliest is", self.nearest),
            ("Above the budget, the cheapest that is assured is", self.above_budget),
        )
        return [
            f"{lead} {described(offer)}."
            for lead, offer in offers
            if offer and (offer.threshold != threshold or set(offer.sensors) != set(sensors))
        ]


def how_sure(chance_of_meeting: float, on_new_units: bool) -> str:
    """The sentence with which the terminal and the report both give a design's chance."""
    where = "machines that were not recorded" if on_new_units else "new runs of the recorded machines"
    return f"The chance that it truly meets your limits on {where} is {chance_in_words(chance_of_meeting)}."


def none_assured(requirement: Requirement, unit: str) -> str:
    return (
        f"No design{requirement.budget_clause(unit)} has a chance of "
        f"{stated_percent(requirement.assurance or 0)} of reaching {requirement.limits_in_words()} in "
        "service."
    )
