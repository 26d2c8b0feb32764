"""The work of `plan --sheet`: a large enough campaign, in which only the state tells the label."""

import math
import random
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import count as count_from
from pathlib import Path

from ..core.errors import InputError
from ..core.spelling import option
from ..core.text import count, listed, stated_percent
from ..core.validation.bands import BandModel, RateModel
from ..core.validation.planning import MAX_RUNS, MIN_RUNS, Planner
from ..core.workspace.files import write_file
from ..core.workspace.records import Record
from ..data.drafting.run_sheet import SheetRow, is_condition, sheet_text
from ..data.drafting.words import HEALTHY as HEALTHY_WORDS
from ..data.study.plan import ValidationPlan
from ..data.values.cells import spelling_key
from ..deploy.capture.folder import HEALTHY, check_folder_name
from ..selection.evidence.replication import CLASS_RUNS, CLASS_UNITS, TYPE_RUNS, TYPE_UNITS
from .planning import KNOWN_EXACTLY, Question

USUAL_MIN_TPR, USUAL_MAX_FPR = 0.85, 0.05
EXPECTED_SHARE = 0.1
"""Of the errors that a limit allows, those that a good design is expected to make."""
USUAL_CYCLES, USUAL_CORRELATION = 10, 0.3
USUAL_CYCLE_SECONDS, USUAL_CHANGEOVER_MINUTES = 5.0, 5.0
HOURS_A_DAY = 7
USUAL_CONDITION = "temperature"
"""To be measured, as the checks need some context."""
_HOLDOUT = ValidationPlan().holdout
_LEAST_OF_A_CLASS = max(CLASS_RUNS, math.ceil(MIN_RUNS * (1 - _HOLDOUT) / _HOLDOUT))
"""Runs to learn from: enough for the evidence, and for the held-out ones beside them to give a verdict."""


class SheetPlan(Record):
    sheet: str
    runs: dict[str, int]
    """By state."""
    units: tuple[str, ...]
    days: int
    conditions: dict[str, tuple[str, ...]]
    """Without values where one is to be measured."""
    cycles_per_run: int
    hours: float
    assumptions: tuple[str, ...]
    shortfalls: tuple[str, ...]
    """Why the campaign cannot be `supported`, however well it goes."""


def plan_sheet(
    file: Path,
    question: Question,
    units: int | Sequence[str],
    faults: Sequence[str],
    conditions: Mapping[str, Sequence[object]],
    cycle_seconds: float | None,
    changeover_minutes: float | None,
    seed: int,
) -> SheetPlan:
    """Write the sheet to `file`, unless that holds another."""
    if file.suffix.lower() != ".csv":
        raise InputError(
            f"{file}: a sheet is written as CSV. Give {option('sheet')} a name that ends in .csv."
        )
    names, faults, levels = _unit_names(units), _fault_names(faults), _levels(conditions)
    seconds = _time("cycle_seconds", cycle_seconds, USUAL_CYCLE_SECONDS)
    minutes = _time("changeover_minutes", changeover_minutes, USUAL_CHANGEOVER_MINUTES)
    cycles = question.cycles_per_run or USUAL_CYCLES
    healthy, faulty, sizing = _for_the_limits(question, cycles, bool(faults))
    values = max(map(len, levels.values()))
    runs = {HEALTHY: _runs_of_a_state(max(healthy, _LEAST_OF_A_CLASS), len(names), values)}
    for fault in faults:
        own = max(math.ceil(max(faulty, _LEAST_OF_A_CLASS) / len(faults)), TYPE_RUNS)
        runs[fault] = _runs_of_a_state(own, len(names), values)
    if (total := sum(runs.values())) > MAX_RUNS:
        raise InputError(
            f"{file}: would have {total:,} runs. Loosen the limits, or take fewer units or faults."
        )
    hours = total * (minutes / 60 + cycles * seconds / 3600)
    days = _days(runs, min(math.ceil(hours / HOURS_A_DAY), total))
    stated = question.model_dump(include={"min_tpr", "max_fpr"}, exclude_none=True)
    text = sheet_text(arranged(runs, names, days, levels, cycles, seed), stated)
    if not file.is_file():
        write_file(file, text)
    elif file.read_bytes() != text.encode():
        raise InputError(
            f"{file}: exists already, and differs. Delete it, or give {option('sheet')} another name."
        )
    timing = (
        f"The hours assume one run at a time, {minutes:g} minutes for each changeover "
        f"({option('changeover_minutes')}) and {seconds:g} seconds for a cycle ({option('cycle_seconds')}), "
        f"in days of up to {HOURS_A_DAY} hours."
    )
    return SheetPlan(
        sheet=str(file),
        runs=runs,
        units=tuple(names),
        days=days,
        conditions=levels,
        cycles_per_run=cycles,
        hours=hours,
        assumptions=(timing, sizing),
        shortfalls=tuple(_shortfalls(len(names), faults)),
    )


def _time(argument: str, given: float | None, usual: float) -> float:
    if given is not None and not 0 <= given < 1e6:
        raise InputError(f"{option(argument)}: {given} is not a time. Give a number from 0.")
    return usual if given is None else given


def _checked(argument: str, names: Sequence[str]) -> list[str]:
    """Names that can head a column or name a folder, and that neither a study nor a spreadsheet changes."""
    for name in names:
        check_folder_name(argument, name)
        if not name[0].isalpha() or re.fullmatch(r"(?i)true|false|nan?|null", name):
            raise InputError(
                f'{option(argument)}: a spreadsheet would not keep "{name}" as text. Start it with a word.'
            )
    alike = Counter(map(spelling_key, names))
    if twice := [f'"{name}"' for name in names if alike[spelling_key(name)] > 1]:
        raise InputError(f"{option(argument)}: {listed(twice)} are one name to a study. Rename one.")
    return list(names)


def _unit_names(units: int | Sequence[str]) -> list[str]:
    if not 1 <= (number := units if isinstance(units, int) else len(units)) <= MAX_RUNS:
        raise InputError(f"{option('units')}: {number} is no number of machines. Give 1 to {MAX_RUNS:,}.")
    if isinstance(units, int):
        return [f"unit{number + 1}" for number in range(units)]
    return _checked("units", [units] if isinstance(units, str) else units)


def _fault_names(faults: Sequence[str]) -> list[str]:
    names = _checked("faults", [faults] if isinstance(faults, str) else faults)
    for name in (name for name in names if HEALTHY_WORDS.fullmatch(name.casefold())):
        raise InputError(
            f'{option("faults")}: "{name}" reads as healthy. Leave it out: every sheet has that.'
        )
    return names


def _levels(conditions: Mapping[str, Sequence[object]]) -> dict[str, tuple[str, ...]]:
    levels = {}
    for name in _checked("conditions", list(conditions)):
        if not is_condition(name):
            raise InputError(f'{option("conditions")}: "{name}" has another meaning in a sheet. Rename it.')
        levels[name] = values = tuple(str(value).strip() for value in conditions[name])
        if isinstance(conditions[name], str) or len(values) == 1 or len(set(values)) < len(values):
            raise InputError(
                f"{option('conditions')}: {name} needs two or more different values, as in {name}=low,high; "
                "or none, if you will measure it."
            )
        _checked("conditions", [value for value in values if not re.fullmatch(r"-?\d+(\.\d+)?", value)])
    return levels or {USUAL_CONDITION: ()}


def _for_the_limits(question: Question, cycles: int, has_faults: bool) -> tuple[int, int, str]:
    """The healthy and faulty runs that show the limits, and in words what that assumes."""
    min_tpr, max_fpr = question.min_tpr or USUAL_MIN_TPR, question.max_fpr or USUAL_MAX_FPR
    tpr, fpr = question.tpr or 1 - EXPECTED_SHARE * (1 - min_tpr), question.fpr or EXPECTED_SHARE * max_fpr
    correlation = USUAL_CORRELATION if question.correlation is None else question.correlation
    caught, raised = (
        RateModel(centre=one, weight=KNOWN_EXACTLY, run_correlation=correlation) for one in (tpr, fpr)
    )
    bands = BandModel(tpr=caught if has_faults else None, fpr=raised)
    confidence, runs = question.confidence or bands.level, {}
    for rate, planner in Planner.of(bands, question.power, cycles).items():
        need = planner.to_show(min_tpr if rate == "tpr" else max_fpr, confidence)
        if need.runs is None:
            raise InputError(
                f"No campaign can show the limit of {need.target:g}: {need.why_not}. Loosen it, or change "
                f"{option(rate)}."
            )
        runs[rate] = need.runs
    sizing = (
        f"Beside the {stated_percent(_HOLDOUT)} that are held out, the runs suffice to show "
        f"{f'TPR >= {min_tpr:g} and ' * has_faults}FPR <= {max_fpr:g} at {stated_percent(confidence)} "
        f"confidence, with a chance of {question.power:.0%}, if the true "
        f"{f'TPR is {tpr:.4g}, the ' * has_faults}FPR is {fpr:.4g} and alarms within a run correlate by "
        f"{correlation:g}. Proof by the held-out runs alone takes more."
    )
    return runs["fpr"], runs.get("tpr", 0), sizing


def _held(runs: int) -> int:
    """The most that are held out of so many of one class or state."""
    return math.ceil(runs * _HOLDOUT)


def _runs_of_a_state(needed: int, units: int, values: int) -> int:
    """As many on each unit. The hold-out leaves the `needed`, and twice the `values` of a condition.

    It never takes two runs in a row of one unit and state, so with two of each it costs no unit.
    """
    least = 1 if units - _held(units) > CLASS_UNITS else 2
    sizes = (units * each for each in count_from(least))
    return next(runs for runs in sizes if runs - _held(runs) >= max(needed, 2 * values))


def _days(runs: Mapping[str, int], least: int) -> int:
    """The fewest, from `least`, of which each class and fault keeps enough whichever runs are held out."""
    faulty = [number for state, number in runs.items() if state != HEALTHY]
    groups = [(runs[HEALTHY], CLASS_UNITS), (sum(faulty), CLASS_UNITS), *((n, TYPE_UNITS) for n in faulty)]

    def kept(number: int, days: int) -> int:
        return min(days, number) - _held(number) // max(number // days, 1)

    return next(days for days in count_from(least) if all(kept(n, days) >= needs for n, needs in groups if n))


def _shortfalls(units: int, faults: Sequence[str]) -> list[str]:
    too_few = (
        f"With {count(units, 'unit')}, the evidence can be pilot_only at best: supported takes "
        f"{CLASS_UNITS}. This is the best sheet for those that you have."
    )
    no_fault = f"Without {option('faults')}, the evidence can be pilot_only at best, as no fault is recorded."
    return [too_few] * (units < CLASS_UNITS) + [no_fault] * (not faults)


def arranged(
    runs: Mapping[str, int],
    units: Sequence[str],
    days: int,
    conditions: Mapping[str, Sequence[str]],
    cycles: int,
    seed: int,
) -> list[SheetRow]:
    """So many `runs` of each state, spread evenly over units, days and conditions, and through each day."""
    chance = random.Random(seed)  # whose `random()` gives the same in every release
    factors = [len(units), days, *(max(len(values), 1) for values in conditions.values())]
    dealt = _dealt(runs, factors, chance)
    sizes, turns = Counter((state, levels[1]) for state, levels in dealt), Counter[tuple[str, int]]()
    timed = []
    for state, levels in sorted(dealt, key=lambda _: chance.random()):
        day = levels[1]
        timed.append((day, (turns[state, day] + chance.random()) / sizes[state, day], state, levels))
        turns[state, day] += 1
    return [
        SheetRow(
            order=order,
            run=f"run{order:0{max(len(str(len(timed))), 3)}}",
            day=f"day{day + 1}",
            unit=units[levels[0]],
            state=state,
            cycles=cycles,
            conditions={
                name: values[level] if values else ""
                for (name, values), level in zip(conditions.items(), levels[2:], strict=True)
            },
        )
        for order, (day, _, state, levels) in enumerate(sorted(timed), 1)
    ]


def _dealt(
    runs: Mapping[str, int], factors: Sequence[int], chance: random.Random
) -> list[tuple[str, list[int]]]:
    """Each run's state, and its level of each of the `factors`, which are counts of levels.

    This is minimisation (Pocock and Simon, 1975): a run takes the level that its state has had least; of
    those, the one that its class has; then the one that has least often met its other levels; then any.
    """
    seen, dealt = Counter[tuple[object, ...]](), []
    for state in (state for state, number in runs.items() for _ in range(number)):
        levels: list[int] = []
        for factor, size in enumerate(factors):
            met = list(enumerate(levels))
            ranks: list[list[tuple[object, ...]]]
            ranks = [[(state,)], [(state == HEALTHY,)], [(state, *one) for one in met], [*met, ()]]
            costs = (
                (*(sum(seen[factor, level, *key] for key in keys) for keys in ranks), chance.random(), level)
                for level in range(size)
            )
            levels.append(level := int(min(costs)[-1]))
            seen.update((factor, level, *key) for keys in ranks for key in keys)
        dealt.append((state, levels))
    return dealt
