"""What a report is made from."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..core.monitor import Monitor
from ..data.catalog import Catalog
from ..data.snapshot import Snapshot
from ..data.study import Study
from ..selection.frontier import Frontier
from ..selection.problem import Problem
from ..selection.summary import Selection


@dataclass(frozen=True, eq=False)
class Target:
    """One fault to detect, with its results so far. A plain study has one."""

    folder: Path
    snapshot: Snapshot
    selection: Selection
    problem: Problem
    monitor: Monitor | None
    """None unless one has been chosen from the present data."""
    stale_monitor: bool = False

    @property
    def name(self) -> str | None:
        return self.snapshot.fault

    @property
    def catalog(self) -> Catalog:
        return self.snapshot.catalog

    @cached_property
    def frontier(self) -> Frontier:
        return self.selection.frontier()

    @property
    def chosen_mask(self) -> int:
        return self.catalog.mask(self.monitor.sensors) if self.monitor else 0


@dataclass(frozen=True, eq=False)
class Contents:
    root: Path
    """As the user gave it, so that the page's commands work where `report` was run."""
    targets: tuple[Target, ...]

    @property
    def study(self) -> Study:
        return self.targets[0].snapshot.study

    @property
    def catalog(self) -> Catalog:
        return self.targets[0].catalog

    @property
    def title(self) -> str:
        return self.study.name or self.targets[0].snapshot.path.name

    @property
    def monitors(self) -> list[Monitor]:
        """Empty until every fault has one, as a BOM for only some of them would mislead."""
        monitors = [target.monitor for target in self.targets if target.monitor]
        return monitors if len(monitors) == len(self.targets) else []
