"""How many independent runs and units stand behind each class and fault type.

Row numbers that are given as runs show as a likeness of each run to the next. A correlation of 0.2 for single
cycles, or of 0.8 for longer runs, allows `pilot_only`; one of 0.8 for single cycles refutes the design.
"""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Bools
from ...core.text import count, listed
from ...core.validation.bands import Factor, Names
from ...core.validation.evidence import CheckTable, EvidenceCheck
from ...data.cycles.cycles import Cycles
from ...data.cycles.repeats import ALIKE, likeness_of_successive_runs
from .chosen_design import NAME_THEM, ChosenDesign, Topic

RUNS = Topic("runs", "Independent runs")
UNITS = Topic("units", "Independent units")
DAYS = Topic("days", "Independent days")
CLASS_RUNS, CLASS_UNITS = 10, 5
TYPE_RUNS, TYPE_UNITS = 5, 3
"""The runs, and the units and days, that each class and each fault type needs."""


@dataclass(frozen=True, eq=False)
class _Group:
    name: str
    rows: Bools
    least_runs: int
    least_units: int
    """And as many days."""

    def among(self, names: Names) -> int:
        return len(np.unique(names[self.rows]))


def _groups(cycles: Cycles) -> list[_Group]:
    """The healthy cycles, the faulty ones, and then each fault type if there are several. None is empty."""
    kinds = np.unique(cycles.label[cycles.fault])
    groups = [
        _Group("healthy", ~cycles.fault, CLASS_RUNS, CLASS_UNITS),
        _Group("faulty", cycles.fault, CLASS_RUNS, CLASS_UNITS),
        *(
            _Group(f'fault "{kind}"', cycles.fault & (cycles.label == kind), TYPE_RUNS, TYPE_UNITS)
            for kind in (kinds if len(kinds) > 1 else ())
        ),
    ]
    return [group for group in groups if group.rows.any()]


def _tally(groups: list[_Group], names: Names, noun: str) -> str:
    """As in "12 healthy and 9 faulty runs stand behind the design"."""
    *first, last = groups[:2]
    counts = [f"{one.among(names):,} {one.name}" for one in first]
    return (
        f"{' and '.join([*counts, count(last.among(names), f'{last.name} {noun}')])} stand behind the design."
    )


def _table(groups: list[_Group], noun: str, names: Names) -> CheckTable:
    rows = tuple((group.name, int(group.rows.sum()), group.among(names)) for group in groups)
    return CheckTable(header=("Class", "Cycles", noun), rows=rows)


def runs(subject: ChosenDesign) -> EvidenceCheck:
    cycles = subject.cycles
    if cycles.run_kind == "cycles":
        return RUNS.not_checked(
            "The study names no runs, so each cycle counts as independent, which flatters every figure if "
            "they are not.",
            "Name the field that tells runs apart in data.run.",
        )
    if cycles.run_kind == "time_blocks":
        return RUNS.failed(
            "The runs are blocks of time cut from continuous recordings. They share one mounting and one "
            "session, so they are not independent evidence.",
            "Record separate runs, with a stop and a fresh set-up between them.",
        )
    read = [cycles.features[column] for column in subject.design.model.features_read()]
    if likeness := likeness_of_successive_runs(subject.recorded, read):
        single = 2 * len(np.unique(cycles.run)) > len(cycles)
        hint = " Each has one cycle, as when data.run names a row number." if single else ""
        outcome = RUNS.refuted if single and likeness >= ALIKE else RUNS.failed
        return outcome(
            f"Each run resembles the next of its kind (correlation {likeness:.2f}), so the runs are pieces "
            f"of longer recordings, and the design is tested on what it was trained on.{hint}",
            "Name in data.run the field that changes only when the rig is stopped and set up again.",
        )
    groups = _groups(cycles)
    table = _table(groups, "Runs", cycles.run)
    if short := [group for group in groups if group.among(cycles.run) < group.least_runs]:
        have, more = _shortfall([(group.name, group.among(cycles.run), group.least_runs) for group in short])
        return RUNS.failed(f"The design rests on too few runs: {have}.", f"Record more runs: {more}.", table)
    return RUNS.passed(_tally(groups, cycles.run, "run"), table)


def units(subject: ChosenDesign) -> EvidenceCheck:
    return _enough_of("units", UNITS, subject, "Record the same units both healthy and faulty")


def days(subject: ChosenDesign) -> EvidenceCheck:
    return _enough_of("days", DAYS, subject, "Record both healthy and faulty runs on each day")


def _enough_of(factor: Factor, topic: Topic, subject: ChosenDesign, mix: str) -> EvidenceCheck:
    cycles, names, noun = subject.cycles, subject.named(factor), factor.removesuffix("s")
    if names is None:
        return topic.not_checked(
            f"The study does not say which {noun} each cycle came from.", NAME_THEM[factor]
        )
    groups = _groups(cycles)
    table = _table(groups, factor.capitalize(), names)
    short = [(g.name, g.among(names), g.least_units) for g in groups if g.among(names) < g.least_units]
    tally = _tally(groups, names, noun)
    if not short:
        return topic.passed(tally, table)
    if cycles.fault.any() and (alone := _one_each(cycles, groups, names)):
        return topic.refuted(
            f"The label cannot be told apart from the {noun}: for {listed(alone)}, all cycles come from a "
            f"single {noun} that was never recorded in the other state. {tally}",
            f"{mix}, and each fault on at least {TYPE_UNITS} {factor}.",
            table,
        )
    have, more = _shortfall(short)
    return topic.failed(f"Too few {factor}: {have}.", f"Record more {factor}: {more}.", table)


def _shortfall(short: list[tuple[str, int, int]]) -> tuple[str, str]:
    """In words, what some groups have and what they lack. Each is a name, what it has, and what it needs."""
    return (
        listed(f"{name} has {has} of the {needs} needed" for name, has, needs in short),
        listed(f"{needs - has} for {name}" for name, has, needs in short),
    )


def _one_each(cycles: Cycles, groups: list[_Group], unit: Names) -> list[str]:
    """The groups that are just another name for one `unit` or day, if they make up half a class or more."""

    def is_alone(group: _Group, others: Bools) -> bool:
        return group.among(unit) == 1 and unit[group.rows][0] not in unit[others]

    healthy, faulty, *kinds = groups
    alone = [kind for kind in kinds or [faulty] if is_alone(kind, healthy.rows)]
    if 2 * sum(int(kind.rows.sum()) for kind in alone) < cycles.fault.sum():
        alone = []
    return [group.name for group in ([healthy] if is_alone(healthy, faulty.rows) else []) + alone]
