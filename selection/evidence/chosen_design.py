"""What the checks look at, and how they report."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Bools
from ...core.models.tree import singles
from ...core.requirement import Requirement
from ...core.validation.bands import BandModel, Factor, Names, codes_of
from ...core.validation.evidence import CheckTable, EvidenceCheck, EvidenceVerdict, Status
from ...core.validation.rates import Breakdown
from ...data.cycles.cycles import Cycles
from ...data.study.study import Study
from ..choice.design import Design
from ..prediction.forecast import Forecast
from ..prediction.left_out import groups_of
from ..sets.problem import Problem
from ..sets.tolerances import Tolerances
from .nested import Nested

NAME_THEM: dict[Factor, str] = {
    "units": "Name the field that tells the units apart in data.unit.",
    "days": "Give each cycle's date in data.order, or name the field that tells the days apart in data.day.",
}
LOG_CONTEXT = "Log the conditions of each run and name them in data.context."


def comparable(cycles: Cycles) -> Bools:
    """Monitors' runs come last, log no context and are mostly healthy, which alone tells nothing of a design.

    So they count only where the study's own cycles have no faults to compare.
    """
    own = ~cycles.from_monitor
    return own if cycles.fault[own].any() else np.ones(len(cycles), bool)


@dataclass(frozen=True, eq=False)
class ChosenDesign:
    problem: Problem
    design: Design
    requirement: Requirement
    study: Study
    recorded: Cycles
    """All cycles in their order, to see how they were recorded; the held-out ones are never scored."""
    cycles: Cycles
    """The design cycles as recorded."""
    held_out: Cycles
    """Only searched for copies of design cycles: a check that scored them would spoil the test."""
    tolerances: Tolerances
    forecast: Forecast
    nested: Nested | None
    """None without faulty cycles, where no set is chosen."""
    bands: BandModel
    breakdown: Breakdown
    fixed_sensors: bool
    shared_bom: bool
    """The BOM was settled for several faults together, and the nested choices stay within it."""
    other_faults: Mapping[str, Bools | None]
    """Which design cycles have each of the study's other faults; None if its folder is not at hand."""

    @property
    def run_alarms(self) -> Bools:
        """Each design cycle's, by a model that had not seen its run."""
        return np.asarray(self.forecast.by_run.unseen[0])

    @property
    def compared(self) -> Bools:
        """The design cycles to look for confounding in. See `comparable`."""
        return comparable(self.cycles)

    def named(self, factor: Factor) -> Names | None:
        return self.cycles.unit if factor == "units" else self.cycles.day

    def alarms_leaving_out(self, level: Names | None) -> Bools | None:
        """Decisions with each `level` unseen in turn. None if one holds all that is learned of a class."""
        fault, design = self.problem.fault, self.design
        learned = (~fault,) if design.model.distance else (fault, ~fault)
        if level is None or min(len(np.unique(level[rows])) for rows in learned) < 2:
            return None
        group, threshold = groups_of(fault, codes_of(level)), singles([design.threshold])
        return np.asarray(
            self.forecast.source.leaving_out(design.mask, design.variant, threshold, group).unseen[0]
        )

    @property
    def sensors(self) -> str:
        return "+".join(self.problem.catalog.names(self.design.mask))


@dataclass(frozen=True)
class Topic:
    """Makes the outcomes of one check. Each that lowers the verdict names the `remedy` that settles it."""

    name: str
    title: str

    def passed(self, finding: str, table: CheckTable | None = None) -> EvidenceCheck:
        return self._outcome("passed", "supported", finding, None, table)

    def caution(self, finding: str, table: CheckTable | None = None) -> EvidenceCheck:
        """Worth knowing, but no reason to doubt the design."""
        return self._outcome("caution", "supported", finding, None, table)

    def failed(self, finding: str, remedy: str, table: CheckTable | None = None) -> EvidenceCheck:
        """The design may be right, but this data does not show it."""
        return self._outcome("failed", "pilot_only", finding, remedy, table)

    def broke(self, finding: str, remedy: str, table: CheckTable | None, loss: float) -> EvidenceCheck:
        """It was put to a trial, and a rate got worse by this `loss`. That is graver than a lack of data."""
        return self.failed(finding, remedy, table).model_copy(update={"gravity": max(round(100 * loss), 1)})

    def refuted(self, finding: str, remedy: str, table: CheckTable | None = None) -> EvidenceCheck:
        """This data would look the same if the design detected nothing."""
        return self._outcome("failed", "not_established", finding, remedy, table)

    def not_checked(self, finding: str, remedy: str) -> EvidenceCheck:
        """The study lacks an input that it could have."""
        return self._outcome("not_checked", "pilot_only", finding, remedy, None)

    def not_applicable(self, finding: str) -> EvidenceCheck:
        """There is nothing to check in a study of this kind."""
        return self._outcome("not_checked", "supported", finding, None, None)

    def _outcome(
        self,
        status: Status,
        allows: EvidenceVerdict,
        finding: str,
        remedy: str | None,
        table: CheckTable | None,
    ) -> EvidenceCheck:
        return EvidenceCheck(
            name=self.name,
            title=self.title,
            status=status,
            finding=finding,
            allows=allows,
            remedy=remedy,
            table=table,
        )
