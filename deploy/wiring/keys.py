"""A wiring file: which input carries each channel, on which scale, and what starts a cycle."""

from pathlib import Path
from typing import Annotated, Literal, Self, TypeVar

from pydantic import BaseModel, Field, ValidationError, model_validator

from ...core.errors import InputError, closest
from ...core.toml_file import read_toml
from ...core.workspace.records import Record, first_problem
from ...data.study.terms import Name
from ...data.study.vocabulary import CycleCut

Keys = TypeVar("Keys", bound=BaseModel)
Number = Annotated[float, Field(strict=True, gt=-1e30, lt=1e30)]
Positive = Annotated[float, Field(strict=True, gt=0, lt=1e30)]
Ends = tuple[Number, Number]
Rate = Annotated[float, Field(strict=True, ge=0.01, le=1e9)]


class Wire(Record):
    """One `[channels.NAME]` table."""

    input: Name | None = None
    """An analog input, by its name on the board."""
    pin: Name | None = None
    """A digital pin, which reads 0 or 1."""
    axis: Literal["x", "y", "z"] | None = None
    """An axis of the accelerometer."""
    volts: Ends | None = None
    milliamps: Ends | None = None
    g: Ends | None = None
    reads: Ends | None = None
    """What the two signals in `volts`, `milliamps` or `g` stand for, in calibrated units."""
    ohms: Positive | None = None
    """The resistor that turns a loop's current into a voltage."""
    divider: Positive | tuple[Positive, Positive] = 1.0
    """Its ohms before the input and across it, or only the share of the voltage that they pass."""
    pull: Literal["none", "up", "down"] = "none"
    rate: Rate | None = None

    @model_validator(mode="after")
    def _is_one_kind_of_wire(self) -> Self:
        stated = set(self.model_dump(exclude_defaults=True))
        if len(kind := stated & _GOES_WITH.keys()) != 1:
            raise ValueError('give one of input = "ANALOG INPUT", pin = "DIGITAL PIN" and axis = "x"')
        if foreign := stated - kind - _GOES_WITH[min(kind)] - {"rate"}:
            raise ValueError(f"{min(foreign)} does not go with {min(kind)}. Remove it")
        signal = stated & {"volts", "milliamps", "g"}
        if len(signal) > 1:
            raise ValueError("give volts or milliamps, not both")
        if bool(signal) != bool(self.reads):
            raise ValueError("a scale needs both two signals, as in volts = [0, 10], and what each reads")
        if bool(self.milliamps) != bool(self.ohms):
            raise ValueError("milliamps and ohms go together: ohms is the resistor across the input")
        if "divider" in stated and not signal:
            raise ValueError("divider needs a scale, in volts or milliamps")
        for key in (*signal, "reads") if signal else ():
            if len(set(getattr(self, key))) < 2:
                raise ValueError(f"the two numbers of {key} must differ")
        return self


_GOES_WITH = {
    "input": {"volts", "milliamps", "ohms", "divider", "reads"},
    "pin": {"pull"},
    "axis": {"g", "reads"},
}


class Gate(Record):
    """A cycle that lasts for as long as a digital channel keeps a level."""

    while_high: Name | None = None
    while_low: Name | None = None

    @model_validator(mode="after")
    def _is_one_level(self) -> Self:
        if bool(self.while_high) == bool(self.while_low):
            raise ValueError("give one of while_high and while_low")
        return self

    @property
    def channel(self) -> str:
        """The digital channel."""
        return self.while_high or self.while_low or ""


class Adxl345(Record):
    """The board's digital pins that lead to the accelerometer's CS, SCL, SDA and SDO."""

    cs: Name
    scl: Name
    sda: Name
    sdo: Name
    level_shifter: Annotated[bool, Field(strict=True)] = False
    """Whether one lies between a board of 5 V and the sensor."""


class Wiring(Record):
    """The whole file."""

    format: Literal[1] = 1
    rate: Rate | None = None
    """Samples per second, for a capture and for a study that gives none."""
    reference: Positive | None = None
    """The volts at which the converter reads full scale, if they are not the board's nominal ones."""
    storage: Annotated[bool, Field(strict=True)] | None = None
    """Whether the latch and the trims outlast a power cut, as `runtime.storage` in a study."""
    cycle: Gate | CycleCut | None = None
    channels: Annotated[dict[Name, Wire], Field(min_length=1)]
    adxl345: Adxl345 | None = None

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if isinstance(self.cycle, CycleCut) and self.cycle.column:
            raise ValueError("cycle.column: a board has no columns. Give while_high, trigger or window")
        for name, wire in self.channels.items():
            if wire.axis and not self.adxl345:
                raise ValueError(f"channels.{name}.axis: needs an [adxl345] table with cs, scl, sda and sdo")
        return self


def load_wiring(path: Path) -> Wiring:
    """The wiring file at `path`."""
    keys = read_toml(path)
    if isinstance(cycle := keys.get("cycle"), dict):  # so that a slip is explained for the kind that is meant
        kind = Gate if any(key.startswith("while") for key in cycle) else CycleCut
        keys["cycle"] = _validated(kind, cycle, f"{path}: cycle")
    return _validated(Wiring, keys, str(path))


def _validated(model: type[Keys], keys: object, where: str) -> Keys:
    try:
        return model.model_validate(keys)
    except ValidationError as error:
        problems = [one["loc"] for one in error.errors() if one["type"] == "extra_forbidden"]
        if not problems:
            raise InputError(f"{where}: {first_problem(error)}. See docs/boards.md for the keys.") from error
        *table, key = map(str, problems[0])
        known = (Wire if len(table) == 2 else Adxl345 if table else model).model_fields
        raise InputError(f"{where}: {'.'.join([*table, key])}: unknown key. {closest(key, known)}") from error
