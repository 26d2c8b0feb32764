"""Does time alone tell the label? If so, whatever drifted meanwhile looks like the fault.

A machine that runs until it wears out always has its faults last. A study that declares this is asked
another question: does the design know more than a count of the machine's age?
"""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from ...core.models.tree import singles
from ...core.text import count
from ...core.validation.evidence import CheckTable, EvidenceCheck
from ...data.cycles.cycles import Cycles
from ...data.cycles.splits import assign_folds
from ..choice.rules import run_level_error
from .chosen_design import ChosenDesign, Topic
from .confounding import auc, sigmas_above_chance, unseen_scores

ORDER = Topic("order", "Order of recording")

FEW_CHANGES = 3
"""With no more changes of label than this, the classes were recorded in blocks."""
LOPSIDED = 0.8
"""Time stands for the label if one class comes before the other in this share of pairs."""
FALSE_ALARMS = 0.05
TELLING_TPR = 0.5
"""It also does if a tree on time alone reaches this at `FALSE_ALARMS`, beyond chance."""
SIGMAS = 3.0
LEAD_OVER_AGE = 0.05
FOLDS = 5
REPEATS = 3
_CLOCK_WORDS = {"time": "Time", "unit": "A unit's age", "run": "The time since a run began"}


@dataclass(frozen=True, eq=False)
class _Clock:
    name: str
    """`time`, or `unit` or `run` for the time since the first cycle of each."""
    reading: Floats
    group: Ints
    """Only readings of one group are compared for which came first."""

    def later(self, fault: Bools) -> float | None:
        """How often a faulty cycle is later than a healthy one, if most have one in their group."""
        sizes, faults = np.bincount(self.group), np.bincount(self.group, fault)
        mixed = (faults > 0) & (faults < sizes)
        if 2 * faults[mixed].sum() < fault.sum():
            return None
        members = np.split(np.argsort(self.group, kind="stable"), np.cumsum(sizes)[:-1])
        own = (rows for rows, both in zip(members, mixed, strict=True) if both)
        shares = [auc(self.reading[rows][fault[rows]], self.reading[rows][~fault[rows]]) for rows in own]
        return float(np.average(shares, weights=faults[mixed]))


def order(subject: ChosenDesign) -> EvidenceCheck:
    """Where no order is stated, that of the files stands in, so that leaving it out clears no study."""
    if subject.cycles.wear_out:
        return _against_age(subject)
    cycles = subject.recorded  # no sensor is read, so the held-out runs may help
    fault, stated, clocks = cycles.fault, cycles.ordered, _clocks(cycles)
    rows = np.arange(len(fault))
    changes = int(np.count_nonzero(np.diff(fault)))
    # Where each run has a clock of its own, the rows' order is all that tells which run came first.
    laters = [(clock.name, clock.later(fault)) for clock in clocks] + [
        ("time", auc(rows[fault], rows[~fault]))
    ]
    known = [(name, share) for name, share in laters if share is not None]
    within, later = max(known, key=lambda one: abs(one[1] - 0.5))
    lopsided = max(later, 1 - later) >= LOPSIDED
    scores = {clock.name: _trees_on(cycles, clock) for clock in clocks}
    tprs = {name: float(_alarms(one, fault, FALSE_ALARMS)[fault].mean()) for name, one in scores.items()}
    best = max(tprs, key=lambda name: tprs[name])
    lead = auc(scores[best][fault], scores[best][~fault])
    telling = (
        tprs[best] >= TELLING_TPR and sigmas_above_chance(lead, cycles.run_codes(), fault, ~fault) >= SIGMAS
    )
    finding = (
        f"In the {'stated order' if stated else 'order of the files'}, the label changes "
        f"{count(changes, 'time')}, and a faulty cycle is later than a healthy one"
        f"{'' if within == 'time' else f' of its {within}'} in {later:.0%} of pairs. "
        f"{_CLOCK_WORDS[best]} alone gives TPR {tprs[best]:.2f} at {FALSE_ALARMS:.0%} FPR."
    )
    if changes > FEW_CHANGES and not lopsided and not telling:
        return ORDER.passed(finding)
    like_wear = within != "time" and later >= LOPSIDED
    declare = " If the units ran until they wore out, set data.wear_out = true." if like_wear else ""
    if stated:
        return ORDER.failed(
            f"{finding} Whatever drifted meanwhile looks like the fault.",
            f"Alternate healthy and faulty runs in time, and let data.order span the runs.{declare}",
        )
    return ORDER.not_checked(
        f"{finding} Nothing shows that the classes alternated in time.",
        f"Name the time of each cycle in data.order.{declare}",
    )


def _clocks(cycles: Cycles) -> list[_Clock]:
    """Cycles that hold no times are counted instead, as those of each run are in their order."""
    run = cycles.run_codes()
    time = np.arange(len(cycles), dtype=np.float64) if cycles.time is None else cycles.time
    groups = {"time": np.zeros(len(time), np.int64)}
    if cycles.unit is not None and len(np.unique(cycles.unit)) > 1:
        groups["unit"] = np.unique(cycles.unit, return_inverse=True)[1].astype(np.int64)
    if len(np.intersect1d(run[cycles.fault], run[~cycles.fault])):
        groups["run"] = run
    clocks = []
    for name, group in groups.items():
        starts = np.full(group.max() + 1, np.inf)
        np.minimum.at(starts, group, time)
        clocks.append(_Clock(name, time - starts[group], group))
    return clocks


def _trees_on(cycles: Cycles, clock: _Clock) -> Floats:
    """Scores from the clock alone. One deal of the folds can leave out a whole spell, so several are made."""
    ranks = singles(np.unique(clock.reading, return_inverse=True)[1])  # which float32 holds, unlike dates
    run = cycles.run_codes()
    folds = (assign_folds(cycles.fault, run, FOLDS, seed) for seed in range(REPEATS))
    return np.asarray(np.mean([unseen_scores(ranks[:, None], cycles.fault, fold) for fold in folds], axis=0))


def _alarms(scores: Floats, fault: Bools, fpr: float) -> Floats:
    """Each cycle's chance of an alarm at this FPR: 0 or 1, but for those that tie at the threshold."""
    threshold = np.quantile(scores[~fault], 1 - fpr, method="higher")
    above, ties = scores > threshold, scores == threshold
    return np.asarray(above + ties * np.clip((fpr - above[~fault].mean()) / ties[~fault].mean(), 0, 1))


def _against_age(subject: ChosenDesign) -> EvidenceCheck:
    """Age gets its best threshold on all cycles, and the design is tested on units that it never saw."""
    refits, fault, clocks = subject.refits, subject.cycles.fault, _clocks(subject.cycles)
    alarm = refits.run_alarms if refits.unit_alarms is None else refits.unit_alarms
    tpr, fpr = float(alarm[fault].mean()), float(alarm[~fault].mean())
    rivals = [
        _alarms(scores, fault, fpr)
        for clock in clocks
        for scores in (clock.reading, _trees_on(subject.cycles, clock))
    ]
    age = max(rivals, key=lambda alarms: alarms[fault].mean())
    lives = next((clock.group for clock in clocks if clock.name == "unit"), subject.problem.run)
    by_age, error = float(age[fault].mean()), run_level_error(alarm - age, fault, lives, (1, -1))
    table = CheckTable(
        header=("Alarm by", "TPR", "FPR"), rows=(("the design", tpr, fpr), ("age alone", by_age, fpr))
    )
    finding = (
        f"The units wear out, so their faults come last. At FPR {fpr:.3f}, the design has TPR {tpr:.2f}, "
        f"and age alone has {by_age:.2f}."
    )
    if tpr - by_age > max(LEAD_OVER_AGE, SIGMAS * error):
        return ORDER.passed(f"{finding} The sensors know more than a count of cycles or hours does.", table)
    return ORDER.failed(
        f"{finding} The sensors are not shown to know more than that, which mere drift would give.",
        "Service by age, which needs no sensor; or record more units, whose lives differ in length.",
        table,
    )
