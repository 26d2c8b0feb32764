"""Recognises test cases that are not new: design cycles, held-out cycles, or repeats of each other.

Cycles are known by their values. Coarse features repeat by chance, so nothing is concluded from those.
"""

from collections.abc import Sequence

import numpy as np

from ...core.arrays import Bools, Ints, Singles, Texts
from .cycles import Cycles
from .recognising import DISTINCT
from .snapshot import Snapshot
from .splits import HELD_OUT, in_order_of_appearance
from .twins import find_twins, some_of

BEYOND_CHANCE = 0.1
ALIKE = 0.8
"""Successive runs that correlate as much as this are pieces of one recording."""
ALIKE_CYCLES = 0.2
"""The same for runs of one cycle, which have nothing but their independence to vouch for them."""
SIGMAS = 4.0
FEW_SETTINGS = 10
LONG_SPELL = 10
"""So many single cycles on end with one label, in both classes, were recorded together."""


def why_not_independent(snapshot: Snapshot, features: Sequence[str], cases: Cycles | None) -> str | None:
    """Why a test is no independent one, if it is not, as the start of a sentence.

    Args:
        snapshot: The study's cycles.
        features: Those that the monitor reads.
        cases: The test's cycles; None for the held-out runs.
    """
    test = snapshot.held_out if cases is None else cases
    if not len(test):
        return None
    designed, repeated = _copies(snapshot.design, test)
    roughly = "give or take rounding or jitter"
    if designed.mean() > max(BEYOND_CHANCE, repeated.mean() / 2):
        return f"The monitor was designed on {designed.mean():.0%} of the test's cases, {roughly}"
    if repeated.mean() > 2 * BEYOND_CHANCE:
        return f"Of the test's cases, {repeated.mean():.0%} repeat an earlier one, {roughly}"
    recorded = snapshot.cycles if cases is None else cases
    if likeness := likeness_of_successive_runs(recorded, features):
        return f"Each run resembles the next (correlation {likeness:.2f}), as pieces of one recording do"
    if spell := _spell_of_single_cycles(recorded):
        return (
            f"Each run is one cycle, but the label stays for about {spell:,} cycles on end, as in one "
            "recording"
        )
    return None


def held_out_runs_among(snapshot: Snapshot, cases: Cycles) -> Texts:
    """The held-out runs of which most cycles are among the `cases`, under whatever names."""
    held_out, cycles = snapshot.held_out, snapshot.cycles
    if not len(held_out) or not len(cases):
        return held_out.run[:0]
    rows, codes = np.flatnonzero(snapshot.fold == HELD_OUT), held_out.run_codes()
    asked = some_of(rows, len(cycles) + len(cases))
    one, twin = _twins(cycles, cases, asked)
    near = np.isin(rows, one[twin >= len(cycles)])
    among = 2 * np.bincount(codes, near) > np.bincount(codes, np.isin(rows, asked))
    if _telling_keys(snapshot.design, cases.features):
        keys = set(_keys(cases.values))
        equal = [key in keys for key in _keys(held_out.columns(cases.features))]
        among |= 2 * np.bincount(codes, equal) > np.bincount(codes)
    return np.asarray(np.unique(held_out.run)[among])


def likeness_of_successive_runs(cycles: Cycles, features: Sequence[str]) -> float | None:
    """How the `features` of one run correlate with the next run's, if so much that the two are really one.

    That is how a row number looks when it is given as the run. Runs are compared only with those of the
    same label, unit and settings, so an experiment that takes one unit or load after another is not blamed.
    """
    if cycles.run_kind == "time_blocks" or not len(cycles):
        return None
    run = in_order_of_appearance(np.char.add(cycles.run, cycles.label))
    first, sizes = np.unique(run, return_index=True)[1], np.bincount(run)
    settings = [column for column in cycles.context.values() if len(np.unique(column)) <= FEW_SETTINGS]
    fields = [cycles.label, *([] if cycles.unit is None else [cycles.unit]), *settings]
    kinds = np.column_stack([np.unique(field[first], return_inverse=True)[1] for field in fields])
    group = np.unique(kinds, axis=0, return_inverse=True)[1].ravel()
    order = np.argsort(group, kind="stable")
    successive = np.diff(group[order]) == 0
    correlations = []
    for column in cycles.columns(features).T:
        _, codes, ties = np.unique(column, return_inverse=True, return_counts=True)
        means = np.bincount(run, (np.cumsum(ties) - ties / 2)[codes]) / sizes  # of ranks
        scatter = ((means - (np.bincount(group, means) / np.bincount(group))[group]) ** 2).sum()
        if scatter > 1e-6:  # von Neumann's ratio
            correlations.append(1 - (np.diff(means[order])[successive] ** 2).sum() / (2 * scatter))
    if not correlations:
        return None
    least = max(ALIKE_CYCLES if np.median(sizes) == 1 else ALIKE, SIGMAS / np.sqrt(successive.sum()))
    return likeness if (likeness := float(np.mean(correlations))) >= least else None


def _spell_of_single_cycles(cycles: Cycles) -> int | None:
    """For how long the label stays, if the runs are single cycles and that is a `LONG_SPELL` in both classes.

    The features need not show that such cycles belong together: the run that alarms throughout may be the
    one that was not recorded. A table that states no order, and is just sorted by label, tells nothing.
    """
    if np.median(np.bincount(cycles.run_codes())) > 1 or len(np.unique(cycles.fault)) < 2:
        return None
    starts = np.flatnonzero(np.append(True, cycles.label[1:] != cycles.label[:-1]))
    if not cycles.ordered and len(starts) == len(np.unique(cycles.label)):
        return None
    spells, faulty = np.diff(starts, append=len(cycles)), cycles.fault[starts]
    spell = int(min(np.median(spells[faulty]), np.median(spells[~faulty])))
    return spell if spell >= LONG_SPELL else None


def _copies(design: Cycles, test: Cycles) -> tuple[Bools, Bools]:
    """For some of the test's cycles: whether it is a design cycle, and whether it repeats another case."""
    rows = some_of(np.arange(len(test)), len(design) + len(test))
    asked = len(design) + rows
    one, twin = _twins(design, test, asked)
    designed = np.isin(asked, one[twin < len(design)])
    repeated = np.isin(asked, one[(twin >= len(design)) & (twin < one)])
    if known := _telling_keys(design, test.features):
        keys = _keys(test.values)
        first = {keys[row]: row for row in reversed(range(len(keys)))}
        designed |= np.array([keys[row] in known for row in rows])
        repeated |= np.array([first[keys[row]] < row for row in rows])
    return designed, repeated


def _twins(known: Cycles, test: Cycles, asked: Ints) -> tuple[Ints, Ints]:
    """Rows count through `known` and then `test`, whose runs are others whatever their names."""
    values = np.vstack([known.columns(test.features), test.values])
    run = np.concatenate([known.run_codes(), len(known) + test.run_codes()])
    return find_twins(values, run, np.concatenate([known.label, test.label]), asked)


def _telling_keys(design: Cycles, features: Sequence[str]) -> set[bytes]:
    """The design cycles on these features; none if those are too coarse to tell cycles apart."""
    keys = set(_keys(design.columns(features)))
    return keys if len(keys) > DISTINCT * len(design) else set()


def _keys(values: Singles) -> list[bytes]:
    return [row.tobytes() for row in values]
