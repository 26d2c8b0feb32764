"""A monitor with the cases to test it on."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ...core.arrays import Singles, Texts
from ...core.monitor import Monitor
from ...core.workspace.files import bytes_sha256, digest
from ...core.workspace.layout import Layout
from ...data.cycles.cases import load_cases
from ...data.cycles.cycles import Cycles
from ...data.cycles.repeats import held_out_runs_among, why_not_independent
from ...data.cycles.snapshot import Snapshot
from ...data.cycles.stored_results import open_detectors
from .generated import Generated, generate_cases


@dataclass(frozen=True, eq=False)
class Subject:
    layout: Layout
    snapshot: Snapshot
    monitor: Monitor
    cases: Cycles
    data: Path | None
    """Where the cases come from, if not from the held-out runs."""
    generated: Generated

    @property
    def values(self) -> Singles:
        return self.cases.columns(self.monitor.features)

    @cached_property
    def dependence(self) -> str | None:
        return why_not_independent(self.snapshot, self.monitor.features, self.cases if self.data else None)

    @cached_property
    def held_out_runs(self) -> Texts:
        return held_out_runs_among(self.snapshot, self.cases) if self.data else self.cases.run

    @property
    def cases_id(self) -> str:
        return id_of_cases(self.cases)

    @property
    def data_sha256(self) -> str:
        """`cases_id`, with the values that the monitor reads."""
        return bytes_sha256(self.cases_id.encode() + self.values.astype("<f4").tobytes())


def id_of_cases(cases: Cycles) -> str:
    """Which labelled cycles these are. Baselines hold it, so its formula is part of their format."""
    return digest([cases.origin.tolist(), cases.fault.tolist(), cases.run.tolist()])[:16]


def is_one_of_several(workspace: Layout, subjects: Sequence[Subject]) -> bool:
    """Whether this is the workspace of one fault, under `faults/`, whose device may hold the others too."""
    return subjects[0].monitor.fault is not None and subjects[0].layout.root == workspace.root


def load_subjects(root: Path, data: Path | None = None) -> list[Subject]:
    """One for each detector of a workspace, in device order."""
    subjects = [
        Subject(
            layout,
            snapshot,
            monitor,
            load_cases(snapshot, monitor.features, data),
            data,
            generate_cases(monitor),
        )
        for layout, snapshot, monitor in open_detectors(root)
    ]
    if data and (arrow := sys.modules.get("pyarrow")):  # what a large table has freed would stay with it
        arrow.system_memory_pool().release_unused()
    return subjects
