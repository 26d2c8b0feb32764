"""The designs on offer, how likely each is to meet its rate limits, and what more certainty would cost."""

from collections.abc import Sequence
from typing import Literal

from ..requirement import Requirement
from ..spelling import option
from ..text import amount, chance_in_words, count, stated_percent
from ..workspace.records import Record
from .bands import BandModel, Factor, Share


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
    days: int = 0
    """Likewise, the further days."""

    def in_words(self) -> str:
        classes = (("healthy", self.healthy), ("faulty", self.faulty))
        runs = " and ".join(count(number, f"more {name} run") for name, number in classes if number)
        groups = ((self.units, "new unit"), (self.days, "more day"))
        spread = " and ".join(count(number, noun) for number, noun in groups if number)
        return f"About {runs}{f', on {spread},' if spread else ''} would settle it, if its rates hold."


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
    """If none is assured: the likeliest, or a cheaper one that is all but as likely."""
    more_runs: MoreRuns | None = None
    """What would assure `nearest`; null if it is too near a limit for any likely number of runs."""
    cause: Factor | Literal["vote"] | None = None
    """Why `nearest` is not assured, if not for want of runs: too few units or days, or its vote."""

    def way_on(self, unit: str, *, named: bool = True) -> list[str]:
        """Sentences on what would settle it where none is assured, with costs in this `unit`."""
        said = []
        if named and (near := self.nearest):
            said.append(
                f"The likeliest is {near.priced(unit)}, at {chance_in_words(near.chance_of_meeting)}."
            )
        if self.above_budget:
            return [*said, f"Above the budget, {self.above_budget.priced(unit)} is assured."]
        if self.cause == "vote":
            return [*said, f"Its vote loses faults. Ask for fewer votes, or give {option('choose_vote')}."]
        if self.cause:
            said.append(f"The {self.cause} differ, and too few were recorded to speak for others.")
        if self.more_runs:
            return [*said, self.more_runs.in_words()]
        if self.cause:
            return [*said, f"Record more {self.cause}."]
        return [
            *said,
            "It is too near a limit, or beyond it, for more runs to help. Loosen it, or add a sensor.",
        ]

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


def where_it_holds(bands: BandModel) -> str:
    """Where the forecast of these `bands` holds, in words that follow "on"."""
    units, days = bands.speaks_for_new("units"), bands.speaks_for_new("days")
    if units:
        return f"machines{' and days' if days else ''} that were not recorded"
    return f"new {'days' if days else 'runs'} of the recorded machines"


def none_assured(requirement: Requirement, unit: str) -> str:
    return (
        f"No design{requirement.budget_clause(unit)} has a chance of "
        f"{stated_percent(requirement.level)} of reaching {requirement.limits_in_words()} in "
        "service."
    )
