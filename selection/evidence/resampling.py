"""What came of making the whole choice again on parts of the data."""

from collections import Counter
from functools import partial

import numpy as np

from ...core.models.distance import times_typical
from ...core.text import listed, rough
from ...core.validation.bands import RateModels
from ...core.validation.evidence import CheckTable, EvidenceCheck
from ..choice.rivals import FEW_RUNS, faulty_runs
from ..choice.rules import near_guessing, run_level_error
from .chosen_design import ChosenDesign, Topic

DETECTION = Topic("detection", "Better than guessing")
STABILITY = Topic("stability", "Same BOM again")

SIGMAS = 3.0
BLIND = 10
"""Times the distance of a typical healthy cycle."""
_MORE_RUNS = "Record more runs of each class, or add a sensor that is closer to the fault."


def detection(subject: ChosenDesign) -> EvidenceCheck:
    bands = subject.bands
    if subject.nested is None:
        return _without_faults(subject)
    unseen = {"declared": "runs", "time_blocks": "blocks of the same recordings", "cycles": "cycles"}
    tpr, fpr, bounds = _bounds(bands, bands.level, unseen[bands.run_kind])
    fault, recorded = subject.problem.fault, subject.forecast.alarm
    # A distance that catches its few faults is no worse a buy than the same one before any was recorded.
    promising = subject.design.model.distance and not near_guessing(
        recorded[fault].mean(), recorded[~fault].mean()
    )
    unproven = partial(DETECTION.refuted, remedy=_MORE_RUNS)
    if promising and faulty_runs(subject.problem) < FEW_RUNS:
        unproven = partial(DETECTION.failed, remedy="Record more faulty runs.")
    if tpr <= fpr:
        return unproven(f"The design is not shown to beat guessing: {bounds}.")
    # Where there is no signal, the luckiest of many sets keeps a lead even on runs that were left out.
    alarm = subject.nested.unseen_alarms()
    lead = alarm[fault].mean() - alarm[~fault].mean()
    if lead <= SIGMAS * (error := run_level_error(alarm, fault, subject.problem.run, (1, -1))):
        return unproven(
            "The design is not shown to beat guessing: chosen again without some runs and tested on "
            f"those, TPR - FPR is {lead:.2f}, with a standard error of {error:.2f}."
        )
    if blind := [kind for kind in subject.breakdown.fault_types if kind.rate <= fpr]:
        names = listed(f'"{kind.name}" (TPR {kind.rate:.2f})' for kind in blind)
        return DETECTION.failed(
            f"Over all faults, {bounds}. But the design does no better than guessing on {names}.",
            "Add a sensor that shows that fault type, or take it out of the study and guard against it "
            "by other means.",
        )
    if bands.new_units:
        tpr, fpr, bounds = _bounds(bands.new_units, bands.level, " and ".join(bands.held_out))
        if tpr <= fpr:
            return DETECTION.failed(f"The design is not shown to beat guessing: {bounds}.", _MORE_RUNS)
    if (caught := bands.in_service.tpr) and near_guessing(
        tpr := caught.centre, fpr := bands.in_service.fpr.centre
    ):
        finding = f"The design does little better than guessing: TPR is {tpr:.2f} at FPR {fpr:.2f}."
        return DETECTION.failed(finding, _MORE_RUNS)
    return DETECTION.passed(f"The design tells the classes apart: {bounds}.")


def _without_faults(subject: ChosenDesign) -> EvidenceCheck:
    """A threshold that must clear one odd run, unit or day can lie beyond anything that a fault would do."""
    design, source, distance = subject.design, subject.forecast.source, subject.design.model.distance
    if distance is None or design.threshold_given or (times := times_typical(design.threshold)) <= BLIND:
        return DETECTION.not_checked(
            "No fault was recorded, so nothing shows that it would catch one, or which sensors it takes.",
            "Record a fault. One faulty run is enough to rank the sensors.",
        )
    scores = np.max(source.unseen_scores(design.mask, design.variant), axis=0)
    run, cycles = subject.problem.run, source.cycles
    odd = run == (np.bincount(run, scores) / np.bincount(run)).argmax()
    moved = np.abs(distance.deviations(design.model.inputs(cycles.values[odd])) / distance.spread).mean(
        axis=0
    )
    return DETECTION.refuted(
        f"It alarms only {rough(times)} times as far out as a typical healthy cycle lies, so it would miss "
        f"most faults. It must stay quiet on run {cycles.run[odd][0]}, whose "
        f"{cycles.features[distance.feature[moved.argmax()]]} is unlike that of other runs, units or days.",
        "If that run was not healthy, leave it out. If it was, record more like it, name its condition in "
        "model.compensate, or take other sensors.",
    )


def _bounds(models: RateModels, level: float, unseen: str) -> tuple[float, float, str]:
    """The least TPR, the greatest FPR, and both in words."""
    tpr, fpr = models.tpr.true_rate(level).low if models.tpr else 0.0, models.fpr.true_rate(level).high
    return tpr, fpr, f"on unseen {unseen}, TPR is at least {tpr:.2f} and FPR at most {fpr:.2f}"


def stability(subject: ChosenDesign) -> EvidenceCheck:
    """Never lowers the verdict: equally good sensors take turns."""
    if subject.fixed_sensors or subject.nested is None:
        return STABILITY.not_applicable("The sensors were given, so no other BOM could win here.")
    if subject.shared_bom:
        return STABILITY.not_applicable("The faults share one BOM, and its choice is not repeated.")
    catalog = subject.problem.catalog
    wins = Counter(
        "no design" if trial.mask is None else "+".join(catalog.names(trial.mask))
        for trial in subject.nested.trials
    )
    table = CheckTable(header=("Winner", "Resamples"), rows=tuple(wins.most_common()))
    sensors, own, total = subject.sensors, wins[subject.sensors], wins.total()
    rivals = [f"{name} in {times}" for name, times in wins.most_common() if name != sensors]
    others = f"; {listed(rivals)}" if rivals else ""
    finding = f"{sensors} wins in {own} of {total} choices made without some of the runs{others}."
    if 2 * own > total:
        return STABILITY.passed(finding, table)
    return STABILITY.caution(f"{finding} More runs could change what to buy.", table)
