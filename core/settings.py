"""Settings that a study states and that travel on with the monitor."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from .records import Record

Rate = Annotated[float, Field(ge=0, le=1, strict=True)]
Amount = Annotated[float, Field(ge=0, strict=True)]


def _as_range(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value, value)


Range = Annotated[
    tuple[Amount, Amount],
    BeforeValidator(_as_range, json_schema_input_type=Amount | tuple[Amount, Amount]),
]
"""Low and high; a single number stands for both."""


class TreeSettings(Record):
    """How one CART tree is grown. The defaults are the `robust` preset."""

    min_split: Annotated[int, Field(ge=2)] = 10
    min_leaf: Annotated[int, Field(ge=1)] = 5
    max_depth: Annotated[int, Field(ge=1)] | None = None
    laplace: bool = True
    """Score a leaf (faults + 1) / (cycles + 2), not faults / cycles."""
    merge: bool = False
    """Merge sibling leaves, bottom-up and repeatedly, when that adds no training error."""
    weights: tuple[Annotated[int, Field(ge=1)], Annotated[int, Field(ge=1)]] = (1, 1)
    """What a healthy and a faulty cycle weigh in Gini and in training error. Scores are unweighted."""
    threshold: float | None = None
    """Set for a member of a front: the one threshold that it offers. Otherwise all are candidates."""


PRESETS = {
    "robust": TreeSettings(),
    "thesis": TreeSettings(min_leaf=1, laplace=False, merge=True),
}


class Requirement(Record):
    """The `[requirement]` table of a study."""

    max_fpr: Rate | None = None
    min_tpr: Rate | None = None
    budget: Amount | None = None
    cost_fp: Range | None = None
    cost_fn: Range | None = None
    prevalence: Range | None = None
    """The share of cycles in service that are faulty."""
    cycles_per_day: Annotated[float, Field(gt=0, strict=True)] | None = None

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        for name in ("cost_fp", "cost_fn", "prevalence"):
            span = getattr(self, name)
            if span and not 0 < span[0] <= span[1]:
                raise ValueError(f"{name} must be above 0, and a range must give its low end first")
        if self.prevalence and self.prevalence[1] >= 1:
            raise ValueError("prevalence is a share of cycles and must be below 1; write 5% as 0.05")
        if (self.cost_fp or self.cost_fn) and not (self.cost_fp and self.cost_fn and self.prevalence):
            raise ValueError("cost_fp, cost_fn and prevalence work only together; give all three")
        return self
