"""Does the design hold on a unit or a day, or under a condition, that it has never seen?

It is grown again without each unit, day, context value or third of a measured context, and is tested on what
was left out. It fails if:

- TPR - FPR falls below 0.25, and to under half of what it was;
- a rate worsens by over `OVERALL_MARGIN`, or in one case by over `SINGLE_MARGIN`, and leaves its limit;
- a rate worsens, and ends beyond its limit by more than chance explains.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from ...core.arrays import Bools, Floats, Ints, Texts
from ...core.text import listed
from ...core.validation.bands import Factor, Grouping
from ...core.validation.evidence import GUESSING, CheckTable, EvidenceCheck
from ...core.validation.rates import correlation_within
from ..choice.rules import NEAR_CHANCE
from ..prediction.left_out import MAX_GROUPS
from .chosen_design import LOG_CONTEXT, NAME_THEM, ChosenDesign, Topic

UNITS = Topic("unseen_units", "Units held out")
DAYS = Topic("unseen_days", "Days held out")
CONDITIONS = Topic("unseen_conditions", "Conditions held out")

OVERALL_MARGIN = 0.10
"""The most that a rate may worsen over all cycles, against holding out only runs."""
SINGLE_MARGIN = 0.15
"""The same for one unit or condition, if it is also more than `SIGMAS` standard errors."""
SIGMAS = 3.0
SMALLEST = 0.001
"""With less of a loss, a missed limit is the design's own, and not the doing of the unit or condition."""
MAX_ROWS = 40
_REMEDIES = {
    "unit": "Record more units, so that the tree learns what they share.",
    "day": "Record both classes on more days, so that the tree learns what they share.",
    "condition": "Record both classes over the whole range of conditions that the monitor will meet.",
}
_FOR_A_DISTANCE = {
    "unit": "Record more healthy units, or let each machine learn its own normal when it is commissioned.",
    "day": "Record healthy runs on more days.",
    "condition": "Record healthy runs over the whole range of conditions, or name one in model.compensate.",
}


@dataclass(frozen=True)
class _Change:
    """One rate of some cycles: when only their runs were unseen, and when their unit or condition was."""

    name: str
    rate: str
    seen: float
    unseen: float
    allowed: float
    limit: float | None
    """What the requirement asks of this rate."""
    best: float | None = None
    """The best that `unseen` can be but for chance; None where the requirement is not held against it."""

    def worse(self, one: float, other: float) -> float:
        """By how much `one` value of this rate is worse than the `other`."""
        return other - one if self.rate == "TPR" else one - other

    @property
    def loss(self) -> float:
        return self.worse(self.unseen, self.seen)

    def breaks_limit(self, value: float | None) -> bool:
        return self.limit is not None and value is not None and self.worse(value, self.limit) > 0

    def in_words(self, digits: int = 2) -> str:
        return f"{self.rate} goes from {self.seen:.{digits}f} to {self.unseen:.{digits}f} for {self.name}"


def units(subject: ChosenDesign) -> EvidenceCheck:
    return _unseen("units", UNITS, subject)


def days(subject: ChosenDesign) -> EvidenceCheck:
    return _unseen("days", DAYS, subject)


def _unseen(factor: Factor, topic: Topic, subject: ChosenDesign) -> EvidenceCheck:
    """Where the forecast speaks for new ones, it holds the requirement against all of them together."""
    names, noun = subject.named(factor), factor.removesuffix("s")
    if names is None:
        return topic.not_checked(f"No {noun} can be held out, as the study names none.", NAME_THEM[factor])
    if (alarm := subject.alarms_leaving_out(names)) is None:
        return topic.not_checked(
            f"No {noun} can be held out, as a whole class comes from one.",
            f"Record each class on more {factor}.",
        )
    changes = _changes(subject, alarm, np.char.add(f"{noun} ", names), f"all {factor}")
    if subject.bands.speaks_for_new(factor):
        changes = [one if one.name == f"all {factor}" else replace(one, best=None) for one in changes]
    return _weigh(topic, subject, changes, {f"each {noun}": alarm}, noun, [])


def conditions(subject: ChosenDesign) -> EvidenceCheck:
    changes, alarms, skipped = [], {}, []
    for field, column in subject.cycles.context.items():
        own = np.where(subject.cycles.from_monitor, "as in service", _levels(column, subject.problem.run))
        level = np.char.add(f"{field} ", own)
        if (alarm := subject.alarms_leaving_out(level)) is not None:
            changes += _changes(subject, alarm, level, f"all values of {field}")
            alarms[f"each {field}"] = alarm
        else:
            skipped.append(field)
    if not subject.cycles.context:
        return CONDITIONS.not_checked(
            "No operating condition can be held out, as the study logs none.", LOG_CONTEXT
        )
    if not changes:
        return CONDITIONS.not_checked(
            "No operating condition can be held out, as no context field varies within both classes.",
            "Record both classes under several conditions.",
        )
    return _weigh(CONDITIONS, subject, changes, alarms, "condition", skipped)


def _levels(column: Floats | Texts, run: Ints) -> Texts:
    """A field's own values; or, for a measured number, the third in which the run's mean lies."""
    if column.dtype.kind == "U":
        return np.char.add("= ", column.astype(np.str_))
    numbers = column.astype(np.float64)
    distinct, codes = np.unique(numbers, return_inverse=True)
    if len(distinct) <= MAX_GROUPS:
        return np.array([f"= {number:.12g}" for number in distinct])[codes]
    known = np.where(np.isnan(numbers), np.nanmedian(numbers), numbers)
    means = (np.bincount(run, known) / np.bincount(run))[run]
    thirds = np.array(["in its lowest third", "in its middle third", "in its highest third"])
    return thirds[np.searchsorted(np.quantile(means, [1 / 3, 2 / 3]), means)]


def _changes(subject: ChosenDesign, unseen: Bools, level: Texts, everything: str) -> list[_Change]:
    seen, fault, run = subject.run_alarms, subject.cycles.fault, subject.problem.run
    changes, required = [], subject.requirement
    for rate, in_class, limit in (("TPR", fault, required.min_tpr), ("FPR", ~fault, required.max_fpr)):
        if not in_class.any():
            continue
        parts = {str(name): in_class & (level == name) for name in np.unique(level[in_class])}
        for name, rows in {everything: in_class, **parts}.items():
            whole, value = rows is in_class, float(unseen[rows].mean())
            chance = SIGMAS * _standard_error(unseen[rows].astype(np.float64) - seen[rows], run[rows])
            allowed = OVERALL_MARGIN if whole else max(SINGLE_MARGIN, chance)
            change = _Change(name, rate, float(seen[rows].mean()), value, allowed, limit)
            # The requirement is for all cycles together. A part is held to it only if it has clearly lost.
            if whole or change.loss > chance:
                slack = SIGMAS * _standard_error(unseen[rows].astype(np.float64), run[rows])
                change = replace(change, best=value + (slack if rate == "TPR" else -slack))
            changes.append(change)
    return changes


def _standard_error(difference: Floats, run: Ints) -> float:
    """Of a mean, as of paired differences. The added flip keeps a few like cycles from looking certain."""
    worth = Grouping.of(run).effective_cycles(correlation_within(difference, run) or 0.0)
    return float(np.sqrt((difference.var() + 1 / len(difference)) / worth))


def _weigh(
    topic: Topic,
    subject: ChosenDesign,
    changes: list[_Change],
    alarms: Mapping[str, Bools],
    noun: str,
    skipped: list[str],
) -> EvidenceCheck:
    changes.sort(key=lambda change: -change.loss)
    table = CheckTable(
        header=(noun.capitalize(), "Rate", "Runs held out", f"{noun.capitalize()} held out"),
        rows=tuple((c.name, c.rate, float(c.seen), float(c.unseen)) for c in changes[:MAX_ROWS]),
    )
    fault, remedy = subject.cycles.fault, _REMEDIES[noun]
    if subject.design.model.distance:
        remedy = _FOR_A_DISTANCE[noun]
    for what, alarm in alarms.items() if fault.any() else ():
        seen, unseen = _rates(subject.run_alarms, fault), _rates(alarm, fault)
        lead, before = unseen[0] - unseen[1], seen[0] - seen[1]
        if lead < min(NEAR_CHANCE, before / 2, before - OVERALL_MARGIN):
            finding = (
                f"With {what} held out in turn, the design is near chance: TPR is {unseen[0]:.2f} at FPR "
                f"{unseen[1]:.2f}, against {seen[0]:.2f} at {seen[1]:.2f} with only runs held out."
            )
            return topic.broke(finding, remedy, table, GUESSING / 100)
    aside = f" Not held out, as a whole class has one value: {listed(skipped)}." if skipped else ""
    lost = [change for change in changes if change.loss > change.allowed]
    if beyond := [one.in_words() for one in lost if one.limit is None or one.breaks_limit(one.unseen)]:
        finding = f"The design does not carry over to an unseen {noun}: {listed(beyond, 3)}.{aside}"
        return topic.broke(finding, remedy, table, lost[0].loss)
    missed = [
        one
        for one in changes
        if one.best is not None and one.loss >= SMALLEST and one.breaks_limit(one.unseen)
    ]
    if missed:
        clearly = [one for one in missed if one.breaks_limit(one.best)]
        named = listed(
            (f"{one.in_words(3)}, against a limit of {one.limit:g}" for one in clearly or missed), 3
        )
        if clearly:
            finding = f"On an unseen {noun}, the design misses the requirement: {named}.{aside}"
            return topic.broke(finding, remedy, table, clearly[0].loss)
        return topic.caution(
            f"On an unseen {noun}, the design may miss the requirement, though chance could explain it: "
            f"{named}.{aside}",
            table,
        )
    if lost:
        named = listed((change.in_words() for change in lost), 3)
        return topic.caution(
            f"On an unseen {noun}, the design does worse, within the limits: {named}.{aside}", table
        )
    most = f"at worst {changes[0].in_words()}" if changes[0].loss > 0 else "no rate gets worse"
    return topic.passed(
        f"With each {noun} unseen in turn, the design holds within chance; {most}.{aside}", table
    )


def _rates(alarm: Bools, fault: Bools) -> tuple[float, float]:
    return float(alarm[fault].mean()), float(alarm[~fault].mean())
