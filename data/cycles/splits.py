"""Folds and the held-out part. Neither ever splits a run."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ...core.arrays import Bools, Ints
from .cycles import IN_SERVICE, Cycles

HELD_OUT = -1
DESIGN_RUNS = 2
"""Cross-validation needs this many runs of each class."""


def in_order_of_appearance(values: np.ndarray) -> Ints:
    """Codes from 0 that do not depend on how the values are spelt or sort."""
    _, first, codes = np.unique(values, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[codes].astype(np.int64)


def _kinds(fault: Bools, runs: Ints) -> Ints:
    """For each run: 1 if it is healthy, 2 if faulty, 3 if it has cycles of both."""
    faults = np.bincount(runs, fault)
    return (faults < np.bincount(runs)) + 2 * (faults > 0).astype(np.int64)


def assign_folds(fault: Bools, run_codes: Ints, folds: int, seed: int) -> Ints:
    """Each cycle's fold, from 0. There are no more folds than runs, and none is empty.

    The runs of each kind are dealt out in rounds, largest first, so folds are alike in size and mix.
    """
    runs = in_order_of_appearance(run_codes)
    sizes, kinds = np.bincount(runs), _kinds(fault, runs)
    folds = min(folds, len(sizes))
    random = np.random.default_rng(seed)
    fold_of, load = np.empty(len(sizes), np.int64), np.zeros(folds)
    for kind in (2, 3, 1):
        members = random.permutation(np.flatnonzero(kinds == kind))
        members = members[np.argsort(-sizes[members], kind="stable")]
        rounds, rest = divmod(len(members), folds)
        dealt = random.permuted(np.tile(np.arange(folds), (rounds, 1)), axis=1).ravel()
        load += np.bincount(dealt, sizes[members[: len(dealt)]], folds)
        lightest = np.lexsort((random.random(folds), load))[:rest]
        load[lightest] += sizes[members[len(dealt) :]]
        fold_of[members] = np.concatenate([dealt, lightest])
    return fold_of[runs]


def hold_out(labelled: Sequence[Cycles], share: float, seed: int, earlier: Ints | None = None) -> Bools:
    """Which cycles are kept from selection. `labelled` has the same cycles once for each fault.

    `earlier` has the side on which each was before: 1 held out, -1 in the design, and 0 for a new cycle. A
    run stays where most of its cycles were.
    """
    cycles = labelled[0]
    runs, own = in_order_of_appearance(cycles.run), ~cycles.from_monitor
    sides = np.zeros(len(cycles)) if earlier is None else earlier
    held = np.bincount(runs, sides)[runs] > 0
    is_new = np.bincount(runs, sides != 0)[runs] == 0
    own_cycles = [one.own for one in labelled]
    held[own] = _sample_of_runs(own_cycles, share, seed, held[own], is_new[own])
    return np.where(is_new & ~own, _in_turn(cycles, runs, share), held)


def _sample_of_runs(labelled: Sequence[Cycles], share: float, seed: int, held: Bools, is_new: Bools) -> Bools:
    """The `held` cycles, and a systematic sample of the new runs.

    Those are sorted by class, then fault type, then unit, so each of these gives up its share. A run is not
    taken if selection would then be short of its class.
    """
    runs = in_order_of_appearance(labelled[0].run)
    first = np.unique(runs, return_index=True)[1]
    held, is_new = held[first], is_new[first]
    kinds = np.array([_kinds(cycles.fault, runs) for cycles in labelled])
    strata = [*kinds, *(in_order_of_appearance(cycles.label)[first] for cycles in labelled)]
    if labelled[0].unit is not None:
        strata.append(in_order_of_appearance(labelled[0].unit)[first])
    random = np.random.default_rng([seed, 1 + int((~is_new).sum())])
    order = np.lexsort([random.random(len(first)), *reversed(strata)])
    order = order[is_new[order]]
    due = np.diff(np.floor(np.arange(len(order) + 1) * share + random.random())) > 0
    classes = np.concatenate([kinds & 1, kinds >> 1])
    spare = classes[:, ~held].sum(axis=1) - DESIGN_RUNS
    for run in order[due]:
        if (classes[:, run] <= np.maximum(spare, 0)).all():
            held[run] = True
            spare -= classes[:, run]
    return held[runs]


def _in_turn(cycles: Cycles, runs: Ints, share: float) -> Bools:
    """Of a unit's runs in service with one label, the first is learned from and the second is held out.

    So two runs of a machine that gave false alarms both teach a design and test it. The `share` of the later
    ones follows. The cycles of an alarm are no fair test, and are never held out.
    """
    held, turns = np.zeros(runs.max() + 1, bool), Counter[tuple[str, str]]()
    for row in np.unique(runs, return_index=True)[1].tolist():
        if cycles.recorder is not None and cycles.recorder[row] == IN_SERVICE:
            kind = "" if cycles.unit is None else cycles.unit[row], cycles.label[row]
            turn, turns[kind] = turns[kind], turns[kind] + 1
            held[runs[row]] = turn > 0 and math.floor((turn - 1) * share) > math.floor((turn - 2) * share)
    return held[runs]
