"""A few healthy and faulty design cycles as they were recorded, to show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Bools, Floats, Ints
from .cases import iter_samples
from .cycles import Cycles
from .snapshot import Snapshot

PER_CLASS = 8


@dataclass(frozen=True, eq=False)
class Examples:
    """Each cycle's samples by channel, neither sliced nor calibrated."""

    healthy: list[dict[str, Floats]]
    faulty: list[dict[str, Floats]]
    units: Mapping[str, str]
    """Of the channels that state one."""


def read_examples(snapshot: Snapshot, channels: Sequence[str]) -> Examples:
    """Reads the study's recordings again. The held-out runs stay unseen."""
    design = snapshot.design.own
    shown = np.zeros(len(design.fault), bool)
    shown[[*_spread(design, design.fault), *_spread(design, ~design.fault)]] = True
    cycles = design.take(shown)
    samples = list(iter_samples(snapshot, cycles, channels))
    healthy, faulty = (
        [samples[row] for row in np.flatnonzero(rows)] for rows in (~cycles.fault, cycles.fault)
    )
    return Examples(healthy, faulty, snapshot.units)


def _spread(cycles: Cycles, among: Bools) -> Ints:
    """Evenly spaced over the labels, and so over their runs; never picked for how they look."""
    rows = np.flatnonzero(among)
    rows = rows[np.argsort(cycles.label[rows], kind="stable")]
    return rows[((np.arange(PER_CLASS if len(rows) else 0) + 0.5) * len(rows) / PER_CLASS).astype(np.int64)]
