"""Can the label be told from something that should know nothing about the fault?

If the day, the temperature or a sensor's resting level tells faulty from healthy, then a tree can score
perfectly by learning that, and no amount of cross-validation on the same recordings will show it. If time
alone does, whatever drifted meanwhile looks like the fault.

A machine that runs until it wears out always has its faults last. A study that declares this is asked
another question: does the design know more than a count of the machine's age?
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from ...core.arrays import Bools, Floats, Ints, Singles, Texts
from ...core.models.settings import TreeSettings
from ...core.models.tree import singles
from ...core.text import count, listed
from ...core.validation.evidence import CheckTable, EvidenceCheck, gravest_first
from ...data.cycles.cycles import Cycles
from ...data.cycles.splits import assign_folds
from ..choice.rules import NEAR_CHANCE, run_level_error
from ..engine import grow
from .chosen_design import LOG_CONTEXT, ChosenDesign, Topic, comparable

CONTEXT = Topic("context", "Context alone")
IDLE = Topic("idle", "Idle samples alone")
GAPS = Topic("gaps", "Missing values alone")

TELLING_AUC = 0.7
FALSE_ACCUSATIONS = 0.01
"""How often chance alone may fail a check, over all that it tries."""
APART_RUNS = 5
"""So many runs must tell a fault from each other one."""
MAX_CATEGORIES = 64
MOST_CYCLES = 20_000
"""So small a tree learns no more from more."""
_TREE = TreeSettings(max_depth=6)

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


@dataclass(frozen=True)
class _Clue:
    source: str
    fault_type: str | None
    auc: float
    sigmas: float

    def in_words(self) -> str:
        return f"{self.source} (AUC {self.auc:.2f}{f' for {self.fault_type}' if self.fault_type else ''})"


def context(subject: ChosenDesign) -> EvidenceCheck:
    """The study's other faults are context too."""
    outcomes = [*filter(None, map(partial(_beside, subject), subject.other_faults)), _logged(subject)]
    return next(iter(gravest_first(outcomes)), outcomes[-1])


def _beside(subject: ChosenDesign, name: str) -> EvidenceCheck | None:
    """Two faults may well go together. The design must tell its own where the other's state is the same."""
    other, fault, alarm = subject.other_faults[name], subject.cycles.fault, subject.run_alarms
    if other is None:
        finding = f'The fault "{name}" is not at hand, so the design may have learned that one in its place.'
        return CONTEXT.not_checked(finding, "Choose in the whole workspace.")
    pairs, leads = [], []
    for state in (other, ~other):
        pairs.append(min(len(np.unique(subject.problem.run[state & own])) for own in (fault, ~fault)))
        leads.append(alarm[state & fault].mean() - alarm[state & ~fault].mean() if pairs[-1] else 0.0)
    lead, overall = (
        float(np.dot(pairs, leads)) / max(sum(pairs), 1),
        alarm[fault].mean() - alarm[~fault].mean(),
    )
    remedy = f'Record runs with this fault but without "{name}", and the other way round.'
    if not sum(pairs):
        finding = (
            f'This fault was never recorded apart from "{name}", so the design may have learned that one.'
        )
        return CONTEXT.refuted(finding, remedy)
    if lead < min(overall / 2, overall - NEAR_CHANCE):
        return CONTEXT.refuted(
            f'The design has learned the fault "{name}", not this one: TPR - FPR is {overall:.2f}, but only '
            f'{lead:.2f} among cycles that are alike in "{name}".',
            f"{remedy} If that changes nothing, add a sensor that shows this fault.",
        )
    if sum(pairs) < APART_RUNS:
        return CONTEXT.failed(
            f'This fault was recorded apart from "{name}" in only {count(sum(pairs), "run")}, so the design '
            "may have learned that one.",
            remedy,
        )
    return None


def _logged(subject: ChosenDesign) -> EvidenceCheck:
    fields = {name: _encoded(column) for name, column in subject.cycles.context.items()}
    if not (fields := {name: table for name, table in fields.items() if not np.isnan(table).all()}):
        return CONTEXT.not_checked(
            "The study logs no context, so nothing shows whether faulty and healthy runs differ in day, "
            "temperature or load.",
            LOG_CONTEXT,
        )
    if len(fields) > 1:
        fields["all fields together"] = np.hstack(list(fields.values()))
    remedy = "Record healthy and faulty runs interleaved, in random order and under the same conditions."
    return _weigh(CONTEXT, subject, fields, "the circumstances of the recording", remedy)


def idle(subject: ChosenDesign) -> EvidenceCheck:
    resting = subject.cycles.idle
    if resting is None and subject.tolerances.statistics.guessed:
        return IDLE.not_applicable("A ready table has no idle samples; that takes raw recordings.")
    if resting is None:
        return IDLE.not_checked(
            "The study marks no idle samples, so nothing shows whether a sensor's resting level gives the "
            "label away.",
            "Record some samples at rest with each cycle, and mark them in data.idle.",
        )
    sources = {f"{name} at rest": table for name, table in _by_sensor(subject, resting).items()}
    remedy = "Remount or swap the sensors between runs, and zero them at rest."
    return _weigh(IDLE, subject, sources, "a resting offset or a mounting", remedy)


def gaps(subject: ChosenDesign) -> EvidenceCheck:
    missing = _by_sensor(subject, singles(np.isnan(subject.cycles.values) & ~subject.recorded.unrecorded))
    sources = {f"gaps in {name}": table for name, table in missing.items() if table.any()}
    if not sources:
        return GAPS.passed("The chosen sensors have no missing values.")
    return _weigh(
        GAPS, subject, sources, "when a channel was not logged", "Record every sensor in every state."
    )


def _by_sensor(subject: ChosenDesign, values: Singles) -> dict[str, Singles]:
    """The columns of each chosen sensor."""
    catalog = subject.problem.catalog
    chosen = catalog.names(subject.design.mask)
    return {name: values[:, catalog.columns(catalog.mask([name]))] for name in chosen}


def _weigh(
    topic: Topic, subject: ChosenDesign, sources: Mapping[str, Singles], meaning: str, remedy: str
) -> EvidenceCheck:
    """`meaning` is what a design has learned if it goes by these `sources`."""
    clues = [clue for name, table in sources.items() for clue in _clues(subject, name, table)]
    table = CheckTable(
        header=("Tree grown on", "Tells healthy from", "AUC"),
        rows=tuple((clue.source, clue.fault_type or "all faults", clue.auc) for clue in clues),
    )
    beyond_chance = float(ndtri(1 - FALSE_ACCUSATIONS / len(clues)))
    telling = [clue for clue in clues if clue.auc >= TELLING_AUC]
    if proven := [clue for clue in telling if clue.sigmas >= beyond_chance]:
        finding = (
            f"The label can be told from {_named(proven)}. The design may have learned {meaning}, not the "
            "fault."
        )
        return topic.refuted(finding, remedy, table)
    if suspect := [clue for clue in telling if clue.fault_type is None]:
        finding = f"The label seems to follow {_named(suspect)}; the runs are too few to rule out chance."
        return topic.failed(finding, remedy, table)
    best = max((clue for clue in clues if clue.fault_type is None), key=lambda clue: clue.auc)
    return topic.passed(f"The label cannot be told from it; the best try is {best.in_words()}.", table)


def _named(clues: list[_Clue]) -> str:
    """Each source once, by its first clue: the one for all faults, if that is among them."""
    first = {clue.source: clue for clue in reversed(clues)}
    return listed(clue.in_words() for clue in sorted(first.values(), key=lambda clue: -clue.auc))


def _unseen_scores(values: Singles, fault: Bools, fold: Ints) -> Singles:
    """Each cycle's score from a small tree that was grown on these `values` without its `fold`."""
    scores = np.zeros(len(values), np.float32)
    for number in np.unique(fold):
        unseen = fold == number
        known = np.flatnonzero(~unseen)
        if len(known) > MOST_CYCLES:
            known = np.random.default_rng(0).choice(known, MOST_CYCLES, replace=False)
        scores[unseen] = grow(values[known], fault[known], _TREE).scores(values[unseen])
    return scores


def _sigmas_above_chance(area: float, run: Ints, faulty: Bools, healthy: Bools) -> float:
    """How far an AUC is above one half, in standard errors of an AUC from this many runs."""
    m, n = (len(np.unique(run[rows])) for rows in (faulty, healthy))
    return float((area - 0.5) / np.sqrt((m + n + 1) / (12 * m * n)))


def _clues(subject: ChosenDesign, source: str, values: Singles) -> list[_Clue]:
    rows = subject.compared
    fault, run, label = subject.problem.fault[rows], subject.problem.run[rows], subject.cycles.label[rows]
    scores = _unseen_scores(values[rows], fault, subject.problem.fold[rows])

    def clue(fault_type: str | None, faulty: Bools) -> _Clue:
        area = auc(scores[faulty], scores[~fault])
        return _Clue(source, fault_type, area, _sigmas_above_chance(area, run, faulty, ~fault))

    kinds = np.unique(label[fault])
    by_type = [clue(str(kind), fault & (label == kind)) for kind in kinds] if len(kinds) > 1 else []
    return [clue(None, fault), *by_type]


def auc(faulty: NDArray[Any], healthy: NDArray[Any]) -> float:
    """The chance that a faulty cycle outscores a healthy one; ties count half."""
    ordered = np.sort(healthy)
    beaten = np.searchsorted(ordered, faulty, "left") + np.searchsorted(ordered, faulty, "right")
    return float(beaten.mean()) / (2 * len(ordered))


def _encoded(column: Floats | Texts) -> Singles:
    """Numbers as ranks, which float32 holds even for timestamps. Text as its rank and as categories.

    The rank of text keeps what order it has, as dates do. Categories need no order.
    """
    names, codes, sizes = np.unique(column, return_inverse=True, return_counts=True)
    if column.dtype.kind != "U":
        return singles(np.where(np.isnan(column), np.nan, codes))[:, None]
    commonest = np.argsort(-sizes, kind="stable")[:MAX_CATEGORIES]
    return singles(
        np.column_stack([np.where(names[codes] == "", np.nan, codes), codes[:, None] == commonest])
    )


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
    # No sensor is read, so the held-out runs may help.
    cycles = subject.recorded.take(comparable(subject.recorded))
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
        tprs[best] >= TELLING_TPR and _sigmas_above_chance(lead, cycles.run_codes(), fault, ~fault) >= SIGMAS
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
    return np.asarray(np.mean([_unseen_scores(ranks[:, None], cycles.fault, fold) for fold in folds], axis=0))


def _alarms(scores: Floats, fault: Bools, fpr: float) -> Floats:
    """Each cycle's chance of an alarm at this FPR: 0 or 1, but for those that tie at the threshold."""
    threshold = np.quantile(scores[~fault], 1 - fpr, method="higher")
    above, ties = scores > threshold, scores == threshold
    return np.asarray(above + ties * np.clip((fpr - above[~fault].mean()) / ties[~fault].mean(), 0, 1))


def _against_age(subject: ChosenDesign) -> EvidenceCheck:
    """Age gets its best threshold on all cycles, and the design is tested on units that it never saw."""
    alarm, fault, clocks = subject.forecast.alarm, subject.cycles.fault, _clocks(subject.cycles)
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
