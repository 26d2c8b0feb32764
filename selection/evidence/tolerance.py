"""Does the decision survive another part of the same type, or a drift within the data sheet?"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

import numpy as np

from ...core.arrays import Bools, Ints
from ...core.text import listed
from ...core.validation.evidence import CheckTable, EvidenceCheck
from ...data.study.catalog import Tolerance
from ..sets.tolerances import stated_tolerance
from .chosen_design import ChosenDesign, Topic

TOLERANCE = Topic("tolerance", "Sensor tolerances")

_ALL = "all together"
MARGIN = 0.05
"""The most that TPR may fall, or FPR rise."""
MOST_CYCLES = 5000
"""Of each class. So many show a change far smaller than the margin."""
_OFFSETS = (-1.0, -0.5, 0.0, 0.5, 1.0)
"""Shares of the tolerance. A tree is not monotone, so the ends alone could step over a bad stretch."""
_GAINS = (-1.0, 0.0, 1.0)

Errors = Mapping[int, tuple[float, float]]
"""The offset and the gain with which each of some sensors reads."""


@dataclass(frozen=True)
class _Outcome:
    errors: Errors
    tpr: float
    fpr: float


def tolerance(subject: ChosenDesign) -> EvidenceCheck:
    catalog, statistics = subject.problem.catalog, subject.statistics
    chosen = {i: sensor for i, sensor in enumerate(catalog.sensors) if subject.design.mask >> i & 1}
    stated = {index: limits for index, sensor in chosen.items() if (limits := stated_tolerance(sensor))}
    exact = _try(subject, {})
    worst = {chosen[index].name: _worst(subject, index, limits) for index, limits in stated.items()}
    if len(worst) > 1:
        # Each sensor at its own worst, all at once.
        together = (
            {i: e for one in side for i, e in one.errors.items()}
            for side in zip(*worst.values(), strict=True)
        )
        worst[_ALL] = (_try(subject, next(together)), _try(subject, next(together)))
    rows = [(name, low.tpr, high.fpr) for name, (low, high) in worst.items()]
    table = CheckTable(
        header=("Sensor", "Worst TPR", "Worst FPR"), rows=(("none", exact.tpr, exact.fpr), *rows)
    )
    if broken := [row for row in rows if max(exact.tpr - row[1], row[2] - exact.fpr) > MARGIN]:
        alone = [row[0] for row in broken if row[0] != _ALL]
        return TOLERANCE.broke(
            "The decision does not survive an offset or gain error within the tolerance of "
            f"{listed(alone) if alone else 'all its sensors at once'}: {_drift(subject, exact, broken)}",
            "Calibrate each part and state the tighter tolerance, or select again with "
            "model.drop_level_features.",
            table,
            max(max(exact.tpr - row[1], row[2] - exact.fpr) for row in broken),
        )
    # A grade is tried at its sensor's tolerance at least, but a cheaper part is seldom as exact.
    grades = subject.study.grades()
    unstated = {
        name: f"{of}.grades.{key}" for name, (of, key, grade) in grades.items() if not grade.tolerance
    }
    if missing := [one.name for index, one in chosen.items() if index not in stated or one.name in unstated]:
        return TOLERANCE.not_checked(
            f"The study states no tolerance for {listed(missing)}.",
            "Copy the offset and gain tolerance from the data sheet into "
            f"sensors.{unstated.get(missing[0], missing[0])}.tolerance.",
        )
    read = subject.design.model.features_read()
    if stuck := [catalog.features[column] for column in read if not statistics.can_move(column)]:
        return TOLERANCE.not_checked(
            f"What an offset does to {listed(stuck)} cannot be known without the same signal's RMS.",
            "Add the rms statistic to the study.",
        )
    return TOLERANCE.passed(f"The decision survives them: {_drift(subject, exact, rows)}", table)


def _try(subject: ChosenDesign, errors: Errors) -> _Outcome:
    """Scored by trees that never saw the cycle: a tree's own cycles sit clear of its thresholds."""
    rows = _tried_rows(subject.cycles.fault)
    recorded, fault = subject.cycles.values[rows], subject.cycles.fault[rows]
    values = recorded.copy()
    for sensor, (offset, gain) in errors.items():
        for column in subject.problem.catalog.columns(1 << sensor):
            values[:, column] = subject.statistics.moved(recorded, column, offset, gain)
    (alarm,) = subject.forecast.by_run.alarms(values, rows)
    return _Outcome(errors, float(alarm[fault].mean()), float(alarm[~fault].mean()))


def _tried_rows(fault: Bools) -> Ints:
    """All cycles of a class, or an even spread of them."""
    classes = (np.flatnonzero(fault), np.flatnonzero(~fault))
    spread = [
        rows[np.linspace(0, len(rows) - 1, min(len(rows), MOST_CYCLES)).astype(int)] for rows in classes
    ]
    return np.concatenate(spread)


def _worst(subject: ChosenDesign, sensor: int, limits: Tolerance) -> tuple[_Outcome, _Outcome]:
    """The errors that give the lowest TPR, and those that give the highest FPR."""
    errors = dict.fromkeys((o * limits.offset, 1 + g * limits.gain) for o, g in product(_OFFSETS, _GAINS))
    outcomes = [_try(subject, {sensor: error}) for error in errors]
    return min(outcomes, key=lambda outcome: outcome.tpr), max(outcomes, key=lambda outcome: outcome.fpr)


def _drift(subject: ChosenDesign, exact: _Outcome, rows: list[tuple[str, float, float]]) -> str:
    """The worst rates of these `rows` in words, and what was guessed to find them."""
    text = (
        f"at worst TPR goes from {exact.tpr:.2f} to {min(row[1] for row in rows):.2f}, and FPR from "
        f"{exact.fpr:.2f} to {max(row[2] for row in rows):.2f}."
    )
    if not subject.statistics.guessed:
        return text
    features, read = subject.problem.catalog.features, subject.design.model.features_read()
    plain = [features[column] for column in read if subject.statistics.kinds[column] is None]
    straight = f"; {listed(plain)} counted as read straight from the sensor" if plain else ""
    return f"{text} Each column's statistic was taken from its name{straight}."
