"""What a report is made from."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..core.advising import advice_on
from ..core.errors import NoDesignError
from ..core.monitor import Monitor, Rates
from ..core.requirement import Requirement
from ..core.spelling import step
from ..core.text import amount
from ..core.validation.advice import Advice
from ..core.validation.evidence import WEAKEST_FIRST
from ..data.cycles.examples import Examples
from ..data.cycles.prices import Purchase
from ..data.study.catalog import Catalog
from ..data.study.study import Study
from ..hil_tests.result import HilResult
from ..selection.landscape import Landscape
from ..selection.rocchc.frontier import Frontier
from ..selection.rocchc.pareto import Gain, gains
from ..selection.summary.selection_file import Selection
from .model_words import PlainFeature, PlainTree


@dataclass(frozen=True, eq=False)
class FaultResults:
    """One fault to detect, with its results so far. A plain study has one. It holds no table of cycles."""

    folder: Path
    """As the user gave it, so that the page's commands work where `report` was run."""
    name: str | None
    study: Study
    study_file: Path
    snapshot_id: str
    catalog: Catalog
    requirement: Requirement
    selection: Selection
    landscape: Landscape
    monitor: Monitor | None
    """None unless one has been chosen from the present data."""
    stale_monitor: bool
    """Whether an earlier one is stored, and left out."""
    features: list[PlainFeature]
    plain_tree: PlainTree | None
    examples: Examples | None
    """None for a ready table, and where the recordings are gone."""

    @cached_property
    def frontier(self) -> Frontier:
        return self.selection.frontier()

    @property
    def chosen_mask(self) -> int:
        return self.catalog.mask(self.monitor.sensors) if self.monitor else 0

    @property
    def chosen_point(self) -> Rates | None:
        """What the chosen design scored in cross-validation."""
        return self.monitor.cross_validated if self.monitor else None

    @cached_property
    def pareto_masks(self) -> list[int]:
        return [self.catalog.mask(design.sensors) for design in self.selection.pareto]

    @cached_property
    def gains(self) -> list[Gain]:
        return gains(self.selection.pareto, self.selection.hulls)

    @property
    def pareto_rows(self) -> tuple[list[int], list[int]]:
        """The indices of the sets to show first, which are the worthwhile and the chosen; and the rest."""
        first = [
            index
            for index, (gain, mask) in enumerate(zip(self.gains, self.pareto_masks, strict=True))
            if gain.worthwhile or mask == self.chosen_mask
        ]
        return first, [index for index in range(len(self.gains)) if index not in first]

    @cached_property
    def pareto_numbers(self) -> dict[str, int]:
        """By a set's name, its row in the Pareto table."""
        return {design.name: number for number, design in enumerate(self.selection.pareto, 1)}

    @cached_property
    def caveats(self) -> list[str]:
        """For the first screen."""
        notes = [*(self.monitor.notes if self.monitor else ()), *self.selection.notes]
        if self.monitor and self.monitor.selection_id != self.selection.id:
            notes.append(
                "The sensors were searched again after this monitor was chosen. The alternatives and "
                f"figures are from the newer search, from which `{step('choose')}` might pick another design."
            )
        return list(dict.fromkeys(notes))

    def money(self, cost: float) -> str:
        """In the unit of the search's objective, which is the currency unless the study names another."""
        return amount(cost, self.catalog.cost.unit)


@dataclass(frozen=True, eq=False)
class Contents:
    root: Path
    targets: tuple[FaultResults, ...]
    purchases: Mapping[str, Purchase]
    refusal: NoDesignError | None = None
    """Why no design will do, if that is this run's answer."""

    def advice(self, test: HilResult | None) -> Advice | None:
        """On the whole device, after its latest `test`. None until it has been chosen, or refused."""
        if self.refusal:
            return Advice(decision="do_not_buy", doubt=str(self.refusal))
        if not self.monitors:
            return None
        return advice_on(self.monitors).after_test(failed=test is not None and test.verdict == "FAIL")

    @property
    def study(self) -> Study:
        return self.targets[0].study

    @property
    def catalog(self) -> Catalog:
        return self.targets[0].catalog

    @property
    def title(self) -> str:
        return self.study.name or self.targets[0].study_file.name

    @property
    def several(self) -> bool:
        """Whether this is the whole of a study that names its faults."""
        return self.targets[0].folder != self.root

    @property
    def weakest(self) -> Monitor | None:
        """The first of the monitors with the weakest evidence."""
        return min(self.monitors, key=lambda one: WEAKEST_FIRST.index(one.evidence.verdict), default=None)

    @property
    def monitors(self) -> list[Monitor]:
        """Empty until every fault has one, as a BOM for only some of them would mislead."""
        monitors = [target.monitor for target in self.targets if target.monitor]
        return monitors if len(monitors) == len(self.targets) else []

    @property
    def caveats(self) -> list[str]:
        """Those of every fault; one that not all share says whose it is."""
        shared = [
            note for note in self.targets[0].caveats if all(note in one.caveats for one in self.targets)
        ]
        own = (f"{one.name}: {note}" for one in self.targets for note in one.caveats if note not in shared)
        if (fault := self.targets[0].name) and not self.several:
            shared.append(
                f"This page covers the fault {fault} alone. The advice and the parts for all faults, and "
                "their joint HIL test, are in the report of the whole workspace."
            )
        return [*shared, *own]
