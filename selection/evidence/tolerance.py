"""Does the decision survive another part or board of the same type, or a drift within the data sheet?"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from ...core.arrays import Bools, Ints, Singles
from ...core.features.chain import USUAL_REFERENCE, Conversion
from ...core.spelling import step
from ...core.text import listed
from ...core.validation.evidence import CheckTable, EvidenceCheck
from ...data.study.catalog import Tolerance
from ..sets.tolerances import Shares, Tolerances, stated_tolerance
from .chosen_design import ChosenDesign, Topic

TOLERANCE = Topic("tolerance", "Sensor tolerances")

_ALL, _SAMPLING = "all together", "sampling"
MARGIN = 0.05
"""The most that TPR may fall, or FPR rise."""
MOST_CYCLES = 5000
"""Of each class. So many show a change far smaller than the margin."""
_OFFSETS = (-1.0, -0.5, 0.0, 0.5, 1.0)
"""Shares of the tolerance. A tree is not monotone, so the ends alone could step over a bad stretch."""
_GAINS = (-1.0, 0.0, 1.0)


@dataclass(frozen=True)
class _Outcome:
    errors: Mapping[int, Shares]
    tpr: float
    """0 without faulty cycles, and so never worse."""
    fpr: float


@dataclass(frozen=True, eq=False)
class _Trial:
    """Scored by trees that never saw the cycle: a tree's own cycles sit clear of its thresholds."""

    subject: ChosenDesign
    tolerances: Tolerances
    rows: Ints
    values: Singles
    """Of those rows."""

    def outcome(self, errors: Mapping[int, Shares]) -> _Outcome:
        fault, values = self.subject.cycles.fault[self.rows], self.tolerances.misread(self.values, errors)
        (alarm,) = self.subject.forecast.by_run.alarms(values, self.rows)
        return _Outcome(
            errors, float(alarm[fault].mean()) if fault.any() else 0.0, float(alarm[~fault].mean())
        )

    def worst(self, sensor: int) -> tuple[_Outcome, _Outcome]:
        """The errors that give the lowest TPR, and those that give the highest FPR."""
        limits = self.tolerances.catalog.sensors[sensor].tolerance
        offsets = _OFFSETS if limits and limits.offset else (0.0,)
        outcomes = [self.outcome({sensor: shares}) for shares in product(offsets, _GAINS)]
        return min(outcomes, key=lambda one: one.tpr), max(outcomes, key=lambda one: one.fpr)


def tolerance(subject: ChosenDesign) -> EvidenceCheck:
    cycles, catalog, statistics = subject.cycles, subject.problem.catalog, subject.tolerances.statistics
    if cycles.sampled is None and not statistics.guessed:
        return TOLERANCE.not_checked(
            "The design allows for no error of a device's timer or converter.",
            f"Run `{step('select')}` again.",
        )
    chosen = {i: sensor for i, sensor in enumerate(catalog.sensors) if subject.design.mask >> i & 1}
    tried, applied = _tried_rows(cycles.fault), subject.study.model.apply_tolerances
    values = cycles.as_sampled if applied else cycles.values
    trial = _Trial(subject, _on_any_board(subject), tried, values[tried])
    exact = trial.outcome({})
    worst = {one.name: trial.worst(index) for index, one in chosen.items() if trial.tolerances.can_err(index)}
    if len(worst) > 1:
        # Each sensor at its own worst, all at once.
        together = (
            {i: e for one in side for i, e in one.errors.items()}
            for side in zip(*worst.values(), strict=True)
        )
        worst[_ALL] = (trial.outcome(next(together)), trial.outcome(next(together)))
    rows = [(name, low.tpr, high.fpr) for name, (low, high) in worst.items()]
    if cycles.sampled is not None:  # a device may sample in step with the stroke, or out of step
        other = replace(trial, values=(cycles.values if applied else cycles.sampled)[tried]).outcome({})
        rows.append((_SAMPLING, other.tpr, other.fpr))
    table = CheckTable(
        header=("Sensor", "Worst TPR", "Worst FPR"), rows=(("none", exact.tpr, exact.fpr), *rows)
    )
    if not cycles.fault.any():
        table = CheckTable(header=table.header[::2], rows=tuple(row[::2] for row in table.rows))
    least, most = exact.tpr - MARGIN, exact.fpr + MARGIN
    if applied:  # the forecast has counted the loss, so it does no harm within the limits
        required = subject.requirement
        least, most = min(least, required.min_tpr or least), max(most, required.max_fpr or most)
    if broken := [row for row in rows if row[1] < least or row[2] > most]:
        return TOLERANCE.broke(
            f"The decision does not survive {_cause([row[0] for row in broken])}: "
            f"{_drift(subject, exact, broken)}",
            _remedy(subject, trial, [row[0] for row in broken]),
            table,
            max(max(exact.tpr - row[1], row[2] - exact.fpr) for row in broken),
        )
    # A grade is tried at its sensor's tolerance at least, but a cheaper part is seldom as exact.
    grades = subject.study.grades()
    unstated = {
        name: f"{of}.grades.{key}" for name, (of, key, grade) in grades.items() if not grade.tolerance
    }
    if missing := [one.name for one in chosen.values() if not stated_tolerance(one) or one.name in unstated]:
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


def _on_any_board(subject: ChosenDesign) -> Tolerances:
    """A sensor's own gain may be tighter than any board's. Where none is named, the usual error is tried."""
    tolerances = subject.tolerances
    if tolerances.statistics.guessed:
        return tolerances
    gains = [(sensor.tolerance or Tolerance()).gain for sensor in tolerances.catalog.sensors]
    converters = (
        known or Conversion(reference=max(USUAL_REFERENCE - gains[owner], 0))
        for known, owner in zip(tolerances.converters, tolerances.catalog.owners(), strict=True)
    )
    return replace(tolerances, converters=tuple(converters))


def _cause(broken: list[str]) -> str:
    if broken == [_SAMPLING]:
        return "another start and clock than it was mostly trained on"
    alone = [name for name in broken if name not in (_ALL, _SAMPLING)]
    return f"an offset or gain error within the tolerance of {listed(alone or ['all its sensors at once'])}"


def _remedy(subject: ChosenDesign, trial: _Trial, broken: list[str]) -> str:
    columns = subject.problem.catalog.columns(subject.design.mask)
    tried, known = (
        max((one.reference for column in columns if (one := own.converters[column])), default=0)
        for own in (trial.tolerances, subject.tolerances)
    )
    if subject.cycles.sampled is not None and not subject.study.model.apply_tolerances:
        return "Select again without model.apply_tolerances = false."
    if broken == [_SAMPLING]:
        return "Record at a higher rate, so that a sample's shift matters less, or take a forest."
    of_parts = (
        "Calibrate each part and state the tighter tolerance, or select again with model.drop_level_features."
    )
    if tried > known:
        return f"Name the board and its wiring under [device], and select again. {of_parts}"
    if known > USUAL_REFERENCE:
        return f"Measure the board's full scale for the wiring's reference. {of_parts}"
    return of_parts


def _tried_rows(fault: Bools) -> Ints:
    """All cycles of a class, or an even spread of them."""
    classes = (np.flatnonzero(fault), np.flatnonzero(~fault))
    spread = [
        rows[np.linspace(0, len(rows) - 1, min(len(rows), MOST_CYCLES)).astype(int)] for rows in classes
    ]
    return np.concatenate(spread)


def _drift(subject: ChosenDesign, exact: _Outcome, rows: list[tuple[str, float, float]]) -> str:
    """The worst rates of these `rows` in words, and what was guessed to find them."""
    statistics = subject.tolerances.statistics
    tpr = f"from {exact.tpr:.2f} to {min(row[1] for row in rows):.2f}"
    fpr = f"from {exact.fpr:.2f} to {max(row[2] for row in rows):.2f}"
    text = (
        f"at worst TPR goes {tpr}, and FPR {fpr}."
        if subject.cycles.fault.any()
        else f"at worst FPR goes {fpr}."
    )
    if not statistics.guessed:
        return text
    features, read = subject.problem.catalog.features, subject.design.model.features_read()
    plain = [features[column] for column in read if statistics.kinds[column] is None]
    straight = f"; {listed(plain)} counted as read straight from the sensor" if plain else ""
    return f"{text} Each column's statistic was taken from its name{straight}."
