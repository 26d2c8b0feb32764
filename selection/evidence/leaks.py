"""Was the design shown its answers?

It may read the label itself, from a flag or a set-point that was logged beside the sensors. Or a cycle that
it is tested on may be one that it was trained on, under another name.
"""

import numpy as np

from ...core.arrays import Bools, Singles
from ...core.text import count, listed
from ...core.validation.evidence import WEAKEST_FIRST, EvidenceCheck
from ...data.cycles.label_leaks import DROP_FLAGS, flags_among, flags_in_words, leaks_label
from ...data.cycles.twins import find_twins, some_of
from .chosen_design import ChosenDesign, Topic

LEAKS = Topic("leaks", "Copies of the label")

DUPLICATES = Topic("duplicates", "Duplicate cycles")

CHANCE_TWINS = 0.05
"""A row is distinctive if fewer twins than this are to be expected of it by chance."""
TOLERATED = 0.01
CHANCE_NEAR = 0.05
"""So many cycles may seem to have a rounded or jittered twin by chance."""
FATAL = 0.5


def leaks(subject: ChosenDesign) -> EvidenceCheck:
    """A measurement may separate the classes perfectly. That earns a caution, and leaves the verdict."""
    cycles, catalog = subject.cycles, subject.problem.catalog
    switches = {name for name, sensor in subject.study.sensors.items() if sensor.switch}
    exempt = {name for sensor in catalog.sensors if sensor.name in switches for name in sensor.features}
    read = [catalog.features[column] for column in subject.design.model.features_read()]
    flags = flags_among(cycles.take(subject.compared), exempt)
    # A flag that is set midway through a cycle has a mean of any value, but its other statistics tell.
    signals = dict(zip(catalog.features, subject.tolerances.statistics.signals, strict=True))
    channels = set() if subject.tolerances.statistics.guessed else {signals[name] for name in flags}
    if used := [name for name in read if name in flags or signals[name] in channels]:
        return LEAKS.refuted(
            f"{flags_in_words(flags)} The design reads {listed(used)}, which nothing will set in service.",
            DROP_FLAGS,
        )
    if flags:
        return LEAKS.caution(f"{flags_in_words(flags)} The design does not read that.")
    measured = (name for name in read if name not in exempt)
    if perfect := [name for name in measured if leaks_label(cycles.columns([name])[:, 0], cycles.fault)]:
        return LEAKS.caution(
            f"The label can be told without error from {listed(perfect)}, whose values vary as measurements "
            "do. Make sure that they were measured, and not worked out from the label, nor the label from "
            "them."
        )
    return LEAKS.passed("No feature restates the label.")


def duplicates(subject: ChosenDesign) -> EvidenceCheck:
    """Exact copies are named first, unless rounded or jittered ones speak more against the design."""
    outcomes = filter(None, [_exact(subject), _near(subject)])
    return min(outcomes, key=lambda outcome: WEAKEST_FIRST.index(outcome.allows))


def _near(subject: ChosenDesign) -> EvidenceCheck | None:
    both = (subject.cycles, subject.held_out)
    values, run, label, origin = (
        np.concatenate([getattr(part, name) for part in both])
        for name in ("values", "run", "label", "origin")
    )
    split = np.concatenate([subject.problem.fold, np.full(len(subject.held_out), -1)])
    asked = some_of(np.arange(len(values)), len(values))
    one, twin = find_twins(values, np.unique(run, return_inverse=True)[1], label, asked)
    astray = np.flatnonzero(split[one] != split[twin])
    if (share := len(np.unique(one[astray])) / len(asked)) <= CHANCE_NEAR:
        return None
    finding = (
        f"{share:.0%} of the cycles have a twin in another fold or in the held-out runs, equal but for "
        f"rounding or jitter, such as {origin[one[astray[0]]]} and {origin[twin[astray[0]]]}."
    )
    remedy = "Keep each recording once, or give it and its copies one run, and select again."
    return _tested_on_copies(share, finding, remedy)


def _exact(subject: ChosenDesign) -> EvidenceCheck:
    design, held_out = subject.cycles, subject.held_out
    values = np.vstack([design.values, held_out.values]) + np.float32(0)  # -0 becomes 0
    split = np.concatenate([subject.problem.fold, np.full(len(held_out), -1)])
    whole_rows = np.ascontiguousarray(values).view(f"V{values.shape[1] * values.itemsize}").ravel()
    _, first, kind = np.unique(whole_rows, return_index=True, return_inverse=True)
    astray = split != split[first[kind]]
    twinned = np.isin(kind, kind[astray])
    if not twinned.any():
        return DUPLICATES.passed("No cycle has a copy in another fold or in the held-out runs.")
    copied = twinned & _distinctive(values)
    if not copied.any():
        return DUPLICATES.passed(
            f"{count(int(twinned.sum()), 'cycle')} have an equal in another split, but their values are so "
            "common that chance explains it."
        )
    row = np.flatnonzero(copied & astray)[0]
    origin = np.concatenate([design.origin, held_out.origin])
    share = float(copied.mean())
    finding = (
        f"{count(int(copied.sum()), 'cycle')} ({share:.1%}) have an exact copy in another fold or in the "
        f"held-out runs, such as {origin[first[kind[row]]]} and {origin[row]}."
    )
    if share <= TOLERATED:
        return DUPLICATES.caution(f"{finding} They are too few to move a rate much.")
    return _tested_on_copies(share, finding, "Remove the copies and select again.")


def _tested_on_copies(share: float, copies: str, remedy: str) -> EvidenceCheck:
    finding = f"{copies} Those are tested on what was trained on."
    return DUPLICATES.refuted(finding, remedy) if share >= FATAL else DUPLICATES.failed(finding, remedy)


def _distinctive(values: Singles) -> Bools:
    """Rows that would hardly repeat if each column were shuffled. Coarse features repeat innocently."""
    log_twins = np.full(len(values), np.log(len(values)))
    for column in values.T:
        _, codes, sizes = np.unique(column, return_inverse=True, return_counts=True)
        log_twins += np.log(sizes[codes] / len(values))
    return np.asarray(log_twins < np.log(CHANCE_TWINS))
