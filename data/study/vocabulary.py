"""The tables of a study that say where the data is and what it means."""

import codecs
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from ...core.features.recipe import THESIS_STATISTICS, Calibration
from ...core.features.trigger import Trigger
from ...core.requirement import Requirement
from ..values.cells import comparisons, value_key
from ..values.patterns import capture_names
from .catalog import Tolerance
from .terms import (
    Count,
    Documented,
    FrequencyBands,
    Index,
    Length,
    Level,
    Money,
    Name,
    Names,
    Quantity,
    SampleRate,
    Segments,
    Span,
    Statistics,
    Values,
)


class FileOptions(Documented):
    """How to read a file. Whatever is left out is worked out from the file."""

    columns: tuple[Name, ...] = ()
    """Names for the columns of a file without a header."""
    separator: Annotated[str, Field(pattern=r'^[^"\r\n]$')] | None = None
    """One character; a space stands for any run of blanks."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark."""
    encoding: str | None = None
    """Needed only if it is not UTF-8, UTF-16 or Windows-1252."""
    header_line: Count | None = None
    """The line that names the columns, from 1."""
    data_line: Count | None = None
    """The first line of data, from 1."""
    sheet: Name | None = None
    """The sheet of a workbook, or the group of a TDMS file."""
    missing: Values = ()
    """Further values that stand for a missing number, such as -999; empty if such a value is a reading."""
    scale: Name | Literal[False] | None = None
    """The attribute of an HDF5 data set by which its samples are multiplied, or false for none."""
    ignore_lines: Names = ()
    """Lines of text that are no data, as patterns such as "WARN*"."""

    @field_validator("encoding")
    @classmethod
    def _is_known(cls, encoding: str | None) -> str | None:
        try:
            if encoding is not None:
                "".encode(codecs.lookup(encoding).name)
        except (LookupError, UnicodeError):
            raise ValueError(f'"{encoding}" is unknown. Use a name such as "cp1250" or "shift_jis"') from None
        return encoding


class SidePlan(FileOptions):
    """A table of further fields, such as labels, with a row for each cycle."""

    file: Name
    key: Name | None = None
    """Its column that holds the field of the same name, or else file names. Without it, rows go in order."""


class LongForm(Documented):
    """A table in which each row holds one sample of one channel."""

    channel: Name
    """The column that names the channel."""
    value: Name
    """The column that holds the sample."""


class QualityMarks(Documented):
    """A column that says whether the samples of its row can be trusted."""

    column: Name
    good: Annotated[Values, Field(min_length=1)]
    """Any other mark makes them missing."""


class RunRule(Documented):
    """Runs for data that does not name them."""

    change: Names = ()
    """A new run starts wherever one of these fields changes."""
    blocks: Count | None = None
    """Each unit's cycles are cut into this many blocks of time."""

    @model_validator(mode="after")
    def _is_one_way(self) -> Self:
        if bool(self.change) == bool(self.blocks):
            raise ValueError('give one of { change = ["FIELD"] } and { blocks = N }')
        return self


class CycleCut(Documented):
    """How a long recording is cut into cycles."""

    column: Names = ()
    """A cycle lasts while these columns keep their values."""
    window: Length | None = None
    """A cycle is this many samples."""
    trigger: Name | None = None
    """A cycle starts when this channel does what `above`, `below`, `moves_by` or `edge` says."""
    above: Level | None = None
    """It rises past this level, in calibrated units."""
    below: Level | None = None
    """It falls past this level."""
    moves_by: Annotated[Level, Field(gt=0)] | None = None
    """It moves this far, either way, from where it rested."""
    edge: Literal["rising", "falling"] | None = None
    """It is a digital pin, which switches on or off."""
    hysteresis: Quantity = 0
    """How far it must return from `above` or `below` before it can fire again."""
    samples: Length | None = None
    """The length of a triggered cycle."""
    before: Index = 0
    """How many of those samples precede the one that fired."""
    dead_time: Index = 0
    """Samples to pass over after each triggered cycle."""

    @model_validator(mode="after")
    def _is_one_way(self) -> Self:
        if bool(self.column) + bool(self.window) + bool(self.trigger) != 1:
            raise ValueError('give one of { column = "NAME" }, { window = N } and { trigger = "NAME", ... }')
        stated = set(self.model_dump(exclude_defaults=True)) - {"column", "window", "trigger"}
        if not self.trigger:
            if stated:
                raise ValueError(f"{min(stated)} is for a trigger. Add trigger, or remove it")
            return self
        if len(stated & {"above", "below", "moves_by", "edge"}) != 1:
            raise ValueError("a trigger needs exactly one of above, below, moves_by and edge")
        if self.samples is None or self.before >= self.samples:
            raise ValueError("a trigger needs samples, the length of a cycle, and before must be less")
        if self.hysteresis and (self.moves_by or self.edge):
            raise ValueError("hysteresis is for above and below. To wait after a cycle, use dead_time")
        return self

    def as_trigger(self, channel: str, scale: Calibration, rate: float | None) -> Trigger:
        """The trigger or window on a `channel` at `rate`, in the units that it has before its `scale`."""
        kind: Literal["above", "below", "moves_by", "window"]
        if not self.trigger:
            kind, level, rearm = "window", 0.0, 0.0
        elif self.moves_by:
            kind, level, rearm = "moves_by", self.moves_by / abs(scale.gain), 0.0
        elif self.edge:
            kind, level, rearm = "above" if self.edge == "rising" else "below", 0.5, 0.5
        else:
            stated, sign = (self.below or 0.0, -1) if self.above is None else (self.above, 1)
            kind = "above" if sign * scale.gain > 0 else "below"
            level, rearm = (
                (x - scale.offset) / scale.gain for x in (stated, stated - sign * self.hysteresis)
            )
        return Trigger(
            channel=channel,
            kind=kind,
            level=level,
            rearm=rearm,
            before=self.before,
            samples=self.samples or self.window or 0,
            dead_time=self.dead_time,
            digital=bool(self.edge),
            rate=rate,
        )


class SamplingTolerance(Documented):
    """How far a device may sample otherwise than the recorder did. `[device]` may add to it."""

    start: Annotated[Quantity, Field(le=1000)] = 1.0
    """The samples by which a cycle may have begun before its first reading."""
    jittered: Annotated[bool, Field(strict=True)] = False
    """The recordings have that error already, as those of `record` do. It is then drawn either way."""
    clock: Annotated[Quantity, Field(le=0.2)] = 0.005
    """The share by which the timer may run fast or slow: 0.005 is 0.5%."""
    reference: Annotated[Quantity, Field(le=0.2)] | None = None
    """The share by which the converter's full scale may be off. It replaces a sensor's default gain."""


class DataPlan(FileOptions):
    """The `[data]` table. A field is a column, a capture, a side file's column, or one that is built in."""

    files: Annotated[Names, Field(min_length=1)]
    """Paths relative to the study, with `*`, `?`, `**` and `{captures}`."""
    from_monitors: Names = ()
    """Folders of runs that monitors recorded. The design is then of the sensors that all those runs hold."""
    cycle: Literal["file", "row"] | CycleCut | None = None
    """What a cycle is in raw recordings. Leave it out for a ready feature table."""
    rate: SampleRate | None = None
    """Samples per second."""
    time: Name | Annotated[bool, Field(strict=True)] = True
    """The column with each sample's time, if its name is no usual one; false to ignore all stated times."""
    time_unit: Literal["ns", "us", "ms", "s", "min", "h", "d"] | None = None
    """What that column counts, if the file does not say."""
    resample: Literal["linear", "hold", "mean"] | None = None
    """How to bring samples to even steps at `rate`."""
    long: LongForm | Literal[False] | None = None
    """The columns of a table with a row for each channel and time, if they are not found; or false."""
    quality: QualityMarks | Literal[False] | None = None
    """The marks of good samples, if they are no usual ones; false to ignore all marks."""
    slice: Span | None = None
    """The samples of a cycle that count: [start] or [start, stop], from 0, stop excluded."""
    idle: Span | None = None
    """The samples of a cycle in which the machine rests."""
    segments: Segments = 0
    """Also take the mean and standard deviation of this many equal parts of the slice."""
    frequency_bands: FrequencyBands = 0
    """Also take the RMS in this many equal frequency bands up to half the rate, or between edges in Hz."""
    statistics: Statistics = THESIS_STATISTICS
    """The features of each channel."""
    tolerance: SamplingTolerance = SamplingTolerance()
    side: Annotated[
        SidePlan | None,
        BeforeValidator(
            lambda side: {"file": side} if isinstance(side, str) else side,
            json_schema_input_type=Name | SidePlan | None,
        ),
    ] = None
    keep: dict[Name, Values] = Field(default_factory=dict)
    """Use only the cycles whose fields have these values."""
    drop: dict[Name, Values] = Field(default_factory=dict)
    """Leave out the cycles in which any of these fields has such a value."""
    run: Names | RunRule = ()
    """The fields that name a run. Cycles of one run are never split."""
    unit: Names = ()
    """The fields that name the physical machine."""
    day: Names = ()
    """The fields that name one sitting, such as a date or shift. By default, from a dated `order`."""
    order: Names = ()
    """The fields, numbers or dates, that put cycles in time order."""
    date_format: Name | None = None
    """How `order` and `day` write dates, in strptime codes."""
    context: Names = ()
    """Fields that are never trained on, and are checked for giving the label away."""
    wear_out: Annotated[bool, Field(strict=True)] = False
    """Each unit runs until it wears out, so its faults come last. The design is compared with age alone."""

    @property
    def cut(self) -> CycleCut | None:
        """How long recordings are cut, if they are."""
        return self.cycle if isinstance(self.cycle, CycleCut) else None

    @property
    def is_jittered(self) -> bool:
        """Whether the recorded cycles begin at any moment between two samples, as a device's do."""
        return self.tolerance.jittered or bool(self.cut and not self.cut.column)

    @property
    def run_fields(self) -> tuple[str, ...]:
        return self.run.change if isinstance(self.run, RunRule) else self.run

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        for key in ("slice", "idle"):
            span = getattr(self, key)
            if span and len(span) == 2 and span[0] >= span[1]:
                raise ValueError(f"{key} holds no samples. Write [start, stop] with start below stop")
        if self.cycle is None and (
            self.rate or self.slice or self.idle or self.statistics != THESIS_STATISTICS
        ):
            raise ValueError(
                "rate, slice, idle and statistics are for raw recordings. Add cycle, or remove them"
            )
        if self.cycle is None and (self.segments or self.frequency_bands):
            raise ValueError("segments and frequency_bands are for raw recordings. Add cycle, or remove them")
        if self.cycle is None and self.from_monitors:
            raise ValueError(
                "from_monitors is for raw recordings, as a ready table's monitor reads no sensors"
            )
        if self.cycle is None and self.tolerance != SamplingTolerance():
            raise ValueError("tolerance is for raw recordings. Add cycle, or state it for each sensor")
        if self.cycle in (None, "row") and (isinstance(self.time, str) or self.resample or self.long):
            raise ValueError("time, resample and long are for recordings with a row per sample. Set cycle")
        if self.cycle in (None, "row") and self.quality:
            raise ValueError("quality is for recordings with a row per sample. Set cycle, or use keep")
        if self.resample and not (self.rate and self.time):
            raise ValueError(
                "resample needs rate, and the samples' times. Add rate, and do not set time = false"
            )
        if self.wear_out and not (self.order and (self.unit or self.run)):
            raise ValueError("wear_out needs order, and unit or run, to follow each life. Add them")
        captures = [sorted(capture_names(pattern)) for pattern in self.files]
        if any(names != sorted(set(captures[0])) for names in captures):
            raise ValueError("every pattern in files must have the same {captures}, each once")
        if self.cycle == "row" and "channel" not in captures[0]:
            raise ValueError('cycle = "row" needs a file per channel. Write files like "{channel}.txt"')
        if self.cycle == "file" and isinstance(self.run, RunRule) and not self.order:
            raise ValueError('this run rule needs order. Add it; order = "position" goes by file name')
        return self


class LabelPlan(Documented):
    """Which cycles are healthy."""

    field: Name
    healthy: Annotated[Values, Field(min_length=1)]
    """Values, or limits such as ">= 0.98"."""
    faults: Values = ()
    """If not given, any other value is a fault. If given, it is an error; or between limits, left out."""

    @property
    def has_limits(self) -> bool:
        """Whether the label is a measured number, and not the name of a state."""
        return any(map(comparisons, (*self.healthy, *self.faults)))

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        healthy, faults = ({value_key(value) for value in values} for values in (self.healthy, self.faults))
        if "" in healthy | faults:
            raise ValueError("an empty label cannot stand for a class. Fill in the labels")
        if both := healthy & faults:
            raise ValueError(f'"{min(both)}" is in both healthy and faults. Remove one')
        return self


class FaultPlan(LabelPlan):
    """One of several faults. Its healthy cycles are those in which this component is healthy."""

    requirement: Requirement | None = None
    """Its keys override those of `[requirement]`."""


class GradePlan(Documented):
    """A cheaper part for a sensor's place. The sensor's recordings are degraded to match it."""

    price: Money
    """Of one piece. The quantity, installation and shared costs are the sensor's."""
    part: Name | None = None
    """Its name in the BOM."""
    rate: SampleRate | None = None
    """Samples per second, if fewer than were recorded."""
    bits: Annotated[int, Field(ge=1, le=32, strict=True)] | None = None
    """Its resolution over `range`."""
    range: tuple[float, float] | None = None
    """The least and most that it reads, in calibrated units. The default holds the recordings."""
    noise: Quantity = 0.0
    """The standard deviation of the noise that it adds, in calibrated units."""
    bandwidth: SampleRate | None = None
    """In Hz, for a part that passes no higher frequencies."""
    attributes: dict[Name, Quantity] = Field(default_factory=dict)
    """Those that differ from the sensor's."""
    tolerance: Tolerance | None = None
    """If not the sensor's."""

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.range and self.range[0] >= self.range[1]:
            raise ValueError("range holds no values. Write [least, most]")
        _check_tolerance(self.tolerance)
        return self

    def of(self, sensor: "SensorPlan") -> "SensorPlan":
        """The `sensor` with this part in its place."""
        own = {
            "price": self.price,
            "part": self.part,
            "rate": self.rate or sensor.rate,
            "grades": {},
            "attributes": sensor.attributes | self.attributes,
            "tolerance": self.tolerance or sensor.tolerance,
        }
        return sensor.model_copy(update=own)


def _check_tolerance(tolerance: Tolerance | None) -> None:
    if tolerance and not (tolerance.offset >= 0 and 0 <= tolerance.gain < 1):
        raise ValueError("tolerance needs an offset from 0 and a gain from 0 to below 1; 1% is 0.01")


class SensorPlan(Documented):
    """A part that can be bought. It costs quantity * price + installation."""

    price: Money | None = None
    """Of one piece. Leave it out to take it from `[prices]`."""
    quantity: Count | None = None
    installation: Money | None = None
    part: Name | None = None
    """Its name in the price list, if that is another."""
    shares: Names = ()
    """The `[shared_costs]` that it needs."""
    attributes: dict[Name, Quantity] = Field(default_factory=dict)
    """Further additive quantities, such as power."""
    features: Names = ()
    """Its columns in a ready table: names or patterns. The default is the sensor's name."""
    channels: Names = ()
    """Its channels in raw recordings: names or patterns. The default is the sensor's name."""
    rate: SampleRate | None = None
    """Samples per second, if not those of `[data]`."""
    statistics: Statistics | None = None
    """Its features, if not those of `[data]`."""
    segments: Segments | None = None
    """If not those of `[data]`; 0 for none."""
    frequency_bands: FrequencyBands | None = None
    """If not those of `[data]`; 0 for none."""
    unit: Name | None = None
    """The unit of its samples before calibration, such as "V". Files that state another are converted."""
    calibration: Calibration = Calibration()
    tolerance: Tolerance | None = None
    """For raw recordings the default gain is 0.01, which stands for the converter's too."""
    switch: Annotated[bool, Field(strict=True)] = False
    """A real part that gives only a few values, such as a limit switch, and so is no copy of the label."""
    grades: dict[Name, GradePlan] = Field(default_factory=dict)
    """Cheaper parts for its place, each offered as `SENSOR.GRADE`. A BOM holds one part for a place."""

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.calibration.gain == 0:
            raise ValueError("calibration.gain is 0, which erases the signal. Give the units per count")
        _check_tolerance(self.tolerance)
        return self


class PricePlan(FileOptions):
    """A price list. Columns with the usual headings need not be named."""

    file: Name
    part: Name | None = None
    """The column that names the sensor or part."""
    price: Name | None = None
    """The column with the price of one piece."""
    quantity: Name | None = None
    installation: Name | None = None
