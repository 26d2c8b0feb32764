"""What the checks look at, and how they report."""

from dataclasses import dataclass

from ...core.bands import BandModel
from ...core.evidence import Check, EvidenceVerdict, Status, Table
from ...core.rates import Breakdown
from ...data.cycles import Cycles
from ..design import Design
from ..nested import Nested
from ..problem import Problem
from ..refits import Refits
from ..tolerances import Statistics


@dataclass(frozen=True, eq=False)
class Subject:
    problem: Problem
    design: Design
    cycles: Cycles
    """The design cycles as recorded."""
    held_out: Cycles
    """Only searched for copies of design cycles: a check that scored them would spoil the test."""
    statistics: Statistics
    refits: Refits
    nested: Nested
    bands: BandModel
    breakdown: Breakdown
    fixed_sensors: bool
    shared_bom: bool
    """The BOM was settled for several faults together, and the nested choices stay within it."""

    @property
    def sensors(self) -> str:
        return "+".join(self.problem.catalog.names(self.design.mask))


@dataclass(frozen=True)
class Topic:
    name: str
    title: str

    def outcome(
        self,
        status: Status,
        finding: str,
        allows: EvidenceVerdict = "supported",
        remedy: str | None = None,
        table: Table | None = None,
    ) -> Check:
        return Check(
            name=self.name,
            title=self.title,
            status=status,
            finding=finding,
            allows=allows,
            remedy=remedy,
            table=table,
        )

    def passed(self, finding: str, table: Table | None = None) -> Check:
        return self.outcome("passed", finding, table=table)

    def failed(self, finding: str, remedy: str, table: Table | None = None) -> Check:
        """The design may be right, but this data does not show it."""
        return self.outcome("failed", finding, "pilot_only", remedy, table)

    def refuted(self, finding: str, remedy: str, table: Table | None = None) -> Check:
        """This data would look the same if the design detected nothing."""
        return self.outcome("failed", finding, "not_established", remedy, table)

    def not_checked(self, why: str, remedy: str, table: Table | None = None) -> Check:
        return self.outcome("not_checked", why, "pilot_only", remedy, table)


def listed(parts: list[str], most: int = 4) -> str:
    """`a, b and c`, cut short where there are many."""
    shown = parts if len(parts) <= most else [*parts[: most - 1], f"{len(parts) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))
