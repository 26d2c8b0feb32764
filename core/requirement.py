"""What a study asks of its monitor."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from .text import amount
from .workspace.records import Record

Rate = Annotated[float, Field(ge=0, le=1, strict=True)]
Amount = Annotated[float, Field(ge=0, strict=True)]
USUAL_ASSURANCE = 0.9


def _as_range(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else (value, value)


Range = Annotated[
    tuple[Amount, Amount],
    BeforeValidator(_as_range, json_schema_input_type=Amount | tuple[Amount, Amount]),
]
"""Low and high; a single number stands for both."""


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
    assurance: Annotated[float, Field(ge=0, lt=1, strict=True)] | None = None
    """Refuse a design with a lower chance of meeting `max_fpr` and `min_tpr`; 0 takes the marginal one."""
    max_alarms_per_month: Annotated[float, Field(gt=0, strict=True)] | None = None
    """The false alarm events, after the vote, that one healthy machine may raise in 30 days."""
    max_delay: Annotated[int, Field(ge=1, strict=True)] | None = None
    """The faulty cycles within which the vote must alarm."""
    choose_vote: Annotated[bool, Field(strict=True)] | None = None
    """Choose the vote from the recordings. The default is to, where the pace is known and none is stated."""

    @property
    def limits_rates(self) -> bool:
        """Whether it states `min_tpr` or `max_fpr`."""
        return self.min_tpr is not None or self.max_fpr is not None

    @property
    def level(self) -> float:
        """The chance from which a design counts as assured."""
        return self.assurance or USUAL_ASSURANCE

    def limits_in_words(self) -> str:
        """`TPR >= 0.9 and FPR <= 0.05`, or as much of that as it states."""
        stated = [("TPR >=", self.min_tpr), ("FPR <=", self.max_fpr)]
        return " and ".join(f"{name} {limit:g}" for name, limit in stated if limit is not None)

    def budget_clause(self, unit: str) -> str:
        """A clause on its budget, in this `unit`, with a space before it; empty if it has none."""
        return "" if self.budget is None else f" within a budget of {amount(self.budget, unit)}"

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
