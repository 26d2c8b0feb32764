"""The designs on offer, how likely each is to meet its rate limits, and what more certainty would cost."""

from typing import Literal

from ..requirement import Requirement
from ..spelling import option
from ..text import amount, chance_in_words, count, stated_percent
from ..workspace.records import Record
from .bands import BandModel, Factor, Share

Cause = Factor | Literal["strict_vote", "lax_vote", "delay", "perfection"]


class Offer(Record):
    """One design to buy. With several faults, the parts are those of the whole BOM."""

    sensors: tuple[str, ...]
    cost: float
    threshold: float
    trees: int | None = None
    """In its model; 0 for a distance."""
    tpr: float | None
    fpr: float
    """Both are cross-validated, and so optimistic."""
    chance_of_meeting: Share

    def priced(self, unit: str) -> str:
        return f"{'+'.join(self.sensors)} ({amount(self.cost, unit)})"

    def as_forest(self, unit: str, level: float) -> str:
        """Sentences on it as the other choice. Short of this `level`, other sensors might be picked."""
        chance = chance_in_words(self.chance_of_meeting)
        how = f"{option('trees')} {self.trees}"
        if self.chance_of_meeting < level:
            how += f" {option('sensors')} {','.join(self.sensors)}"
        lead = f"A forest on {self.priced(unit)} has a chance of {chance} for TPR and FPR."
        return f"{lead} It is harder to read than a tree; add {how} to take it."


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
    forest: Offer | None = None
    """What the same rule picks among forests on cheaper sets, or as dear ones if no tree is assured."""
    more_runs: MoreRuns | None = None
    """What would assure the best design; null if it is too near a limit for any likely number of runs."""
    cause: Cause | None = None
    """What keeps the best design's chance down, if not the number of runs."""

    def likeliest(self, unit: str) -> list[str]:
        """A sentence on `nearest`, if there is one, with its cost in this `unit`."""
        near = self.nearest
        return (
            [f"The likeliest is {near.priced(unit)}, at {chance_in_words(near.chance_of_meeting)}."]
            if near
            else []
        )

    def way_on(self, unit: str) -> str:
        """What would settle it for the best design."""
        if self.above_budget:
            return f"Above the budget, {self.above_budget.priced(unit)} is assured."
        if self.cause in ("units", "days"):
            more = self.more_runs.in_words() if self.more_runs else f"Record more {self.cause}."
            return f"The {self.cause} differ, and too few were recorded to speak for others. {more}"
        if self.cause:
            return cause_in_words(self.cause)
        if self.more_runs:
            return self.more_runs.in_words()
        return "It is too near a limit, or beyond it, for more runs to help. Loosen it, or add a sensor."


def cause_in_words(cause: Cause) -> str:
    """With its remedy, for any but the units and the days."""
    return {
        "strict_vote": f"Its vote loses faults. Ask for fewer votes, or give {option('choose_vote')}.",
        "lax_vote": f"Its vote prolongs false alarms. Ask for more votes, or give {option('choose_vote')}.",
        "delay": f"Its faults show too late. Allow a longer {option('max_delay')}, or add a sensor.",
        "perfection": "No recordings can assure a design that never errs, so allow some errors.",
    }[cause]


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
