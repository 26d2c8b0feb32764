"""The kinds of value that a study's keys take."""

from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field

from ...core.features.recipe import Statistic
from ...core.workspace.records import Record
from ..values import limits
from ..values.cells import parse_amount

MOST_SEGMENTS = 64
MOST_FREQUENCY_BANDS = 32

Edges = tuple[tuple[float, float], ...]


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _as_amount(value: Any) -> Any:
    return float(parse_amount(value, None)) if isinstance(value, str) else value


Name = Annotated[str, Field(min_length=1, max_length=limits.FIELD_CHARACTERS)]
Names = Annotated[tuple[Name, ...], BeforeValidator(_as_list, json_schema_input_type=Name | list[Name])]
Value = bool | int | float | str
Values = Annotated[tuple[Value, ...], BeforeValidator(_as_list, json_schema_input_type=Value | list[Value])]
Count = Annotated[int, Field(ge=1, le=10**9, strict=True)]
Index = Annotated[int, Field(ge=0, le=10**9, strict=True)]
Span = Annotated[tuple[Index, ...], Field(min_length=1, max_length=2)]
SampleRate = Annotated[float, Field(ge=1e-9, le=1e12, strict=True)]
Quantity = Annotated[float, Field(ge=0, lt=1e15, strict=True)]
Money = Annotated[Quantity, BeforeValidator(_as_amount, json_schema_input_type=Quantity | str)]
Level = Annotated[float, Field(gt=-1e30, lt=1e30, strict=True)]
Length = Annotated[int, Field(ge=2, le=limits.CYCLE_SAMPLES, strict=True)]
Statistics = Annotated[tuple[Statistic, ...], Field(min_length=1)]


def _is_frequency(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value < 1e12


def _count_or_edges(value: Any) -> int | Edges:
    if type(value) is int and 0 <= value <= MOST_FREQUENCY_BANDS:
        return value
    if isinstance(value, list | tuple) and len(value) <= MOST_FREQUENCY_BANDS:
        pairs = [pair for pair in value if isinstance(pair, list | tuple) and len(pair) == 2]
        if len(pairs) == len(value) and all(all(map(_is_frequency, p)) and p[0] < p[1] for p in pairs):
            return tuple(dict.fromkeys((float(low), float(high)) for low, high in pairs))
    raise ValueError(
        f"should be a number up to {MOST_FREQUENCY_BANDS}, or as many pairs of rising edges in Hz. "
        "Write it like 4, or [[10, 50], [50, 200]]"
    )


Segments = Annotated[int, Field(ge=0, le=MOST_SEGMENTS, strict=True)]
FrequencyBands = Annotated[int | Edges, BeforeValidator(_count_or_edges)]


class Documented(Record):
    """Its attributes' docstrings are the descriptions in the JSON Schema."""

    model_config = ConfigDict(use_attribute_docstrings=True)
