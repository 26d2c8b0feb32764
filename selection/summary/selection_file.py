"""`selection.json`: the Pareto set, and the frontier that later steps choose from."""

from typing import TYPE_CHECKING, Self

import numpy as np
from pydantic import model_validator

from ...core.models.settings import TreeSettings
from ...core.workspace.records import Record, Stored
from ...data.study.plan import SearchPlan
from ..confidence import ConfidenceSelection
from ..rocchc.frontier import Frontier
from ..rocchc.pareto import Hull, ParetoEntry
from .cost_curves import CostCurve

if TYPE_CHECKING:
    import pandas as pd


class ParetoDesign(ParetoEntry):
    sensors: tuple[str, ...]
    attributes: dict[str, float]
    cost_curve: CostCurve


class StoredFrontier(Record):
    """The columns of a `Frontier`. Bit i of a mask is the selection's sensor i."""

    mask: tuple[int, ...]
    variant: tuple[int, ...]
    cost: tuple[int, ...]
    threshold: tuple[float, ...]
    tp: tuple[int, ...]
    fp: tuple[int, ...]

    @classmethod
    def of(cls, frontier: Frontier) -> Self:
        return cls(**{name: getattr(frontier, name).tolist() for name in cls.model_fields})

    @model_validator(mode="after")
    def _is_a_table(self) -> Self:
        if len({len(column) for _, column in self}) != 1:
            raise ValueError("the columns must be equally long")
        return self


class Selection(Stored):
    id: str
    """A hash of what a choice depends on, and not of how the result is filtered or shown."""
    snapshot_id: str
    simulated: bool
    fault: str | None
    search: SearchPlan
    """The study's, with the command's options applied."""
    evaluated: int
    """Sensor sets."""
    sensors: tuple[str, ...]
    cost_unit: str
    variants: tuple[TreeSettings, ...]
    positives: int
    negatives: int
    runs: int
    folds: int
    pareto: tuple[ParetoDesign, ...]
    min_beta: int = 0
    below_min_beta: int = 0
    """Selected sets that `min_beta` keeps out of `pareto`. They can still be chosen."""
    hulls: tuple[Hull, ...]
    found_at: tuple[int, ...] = ()
    """How many sets a search had evaluated when it found each Pareto set; empty for an exhaustive one."""
    confidence_level: float | None = None
    confidence: ConfidenceSelection | None = None
    notes: tuple[str, ...] = ()
    points: StoredFrontier

    def to_frame(self) -> "pd.DataFrame":
        """The Pareto set, with a row for each vertex that a sensor set adds to the hull."""
        import pandas as pd

        rows = []
        for design in self.pareto:
            shared = (
                design.model_dump(include={"name", "sensors", "cost", "beta", "rocch"}) | design.attributes
            )
            rows += [shared | point.model_dump() for point in design.vertices] or [shared]
        return pd.DataFrame(rows)

    def frontier(self) -> Frontier:
        points = self.points
        return Frontier(
            mask=np.array(points.mask, np.uint64),
            variant=np.array(points.variant, np.int64),
            cost=np.array(points.cost, np.int64),
            threshold=np.array(points.threshold, np.float32),
            tp=np.array(points.tp, np.int64),
            fp=np.array(points.fp, np.int64),
            positives=self.positives,
            negatives=self.negatives,
        )


class Selections(Record):
    """What `select` returns for a study of several faults."""

    faults: dict[str, Selection]

    def to_frame(self) -> "pd.DataFrame":
        """Every fault's Pareto set, as `Selection.to_frame` gives it, under a column `fault`."""
        import pandas as pd

        frames = {name: one.to_frame() for name, one in self.faults.items()}
        return pd.concat(frames, names=["fault", None]).reset_index("fault").reset_index(drop=True)
