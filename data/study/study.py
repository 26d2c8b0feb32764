"""The study file: all that a user states about data, sensors and goals."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, ValidationError, model_validator

from ...core.errors import InputError, closest
from ...core.features.recipe import Calibration
from ...core.features.trigger import Trigger
from ...core.requirement import Requirement
from ...core.runtime import RuntimeSettings
from ...core.spelling import step
from ...core.toml_file import read_toml
from ..values.cells import currency_sign, folded, is_amount, split_money
from ..values.patterns import matching_names
from .catalog import MAX_SENSORS
from .plan import DevicePlan, ModelPlan, SearchPlan, ValidationPlan
from .terms import Documented, Money, Name
from .vocabulary import DataPlan, FaultPlan, GradePlan, LabelPlan, PricePlan, SensorPlan

CYCLES_LEFT = "cycles_left"
"""The built-in field that counts the cycles which a unit has after this one."""
_FOLDER_NAME = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)$)[a-z0-9][a-z0-9_-]{0,39}", re.I | re.ASCII)


def _signs_of_amounts(document: dict[str, Any]) -> set[str]:
    def values(table: object) -> list[Any]:
        return list(table.values()) if isinstance(table, dict) else []

    sensors = [sensor for sensor in values(document.get("sensors")) if isinstance(sensor, dict)]
    amounts = [sensor.get(key) for sensor in sensors for key in ("price", "installation")]
    amounts += values(document.get("shared_costs"))
    return {split_money(text)[1] for text in amounts if isinstance(text, str) and is_amount(text)} - {""}


class Study(Documented):
    """A rigwatch study."""

    format: Literal[1] = 1
    name: str = ""
    currency: Annotated[str, Field(max_length=12)] = ""
    """Shown with prices, such as "$" or "CHF"."""
    simulated: Annotated[bool, Field(strict=True)] = False
    """Marks every result as coming from simulated data."""
    notes: tuple[str, ...] = ()
    """Caveats that are shown with every result."""
    data: DataPlan
    label: LabelPlan | None = None
    """Without this or `faults`, every cycle counts as healthy."""
    faults: dict[str, FaultPlan] = Field(default_factory=dict)
    """In place of `[label]`: several faults that share one set of sensors."""
    sensors: Annotated[dict[Name, SensorPlan], Field(min_length=1, max_length=MAX_SENSORS)]
    prices: PricePlan | None = None
    shared_costs: dict[Name, Money] = Field(default_factory=dict)
    """Each is paid once if any chosen sensor lists it in `shares`."""
    model: ModelPlan = ModelPlan()
    search: SearchPlan = SearchPlan()
    validation: ValidationPlan = ValidationPlan()
    requirement: Requirement = Requirement()
    runtime: RuntimeSettings = RuntimeSettings()
    device: DevicePlan = DevicePlan()

    def labels(self) -> Mapping[str | None, LabelPlan]:
        """By fault name; a plain study has one, under None, and one of healthy recordings may have none."""
        return {None: self.label} if self.label else {name: plan for name, plan in self.faults.items()}  # noqa: C416

    def grades(self) -> dict[str, tuple[str, str, GradePlan]]:
        """By the name under which it is offered: each grade's sensor, its own name and its keys."""
        return {
            f"{name}.{key}": (name, key, grade)
            for name, sensor in self.sensors.items()
            for key, grade in sensor.grades.items()
        }

    def parts(self) -> dict[str, SensorPlan]:
        """All that can be bought: the sensors, and then their grades."""
        graded = {name: grade.of(self.sensors[sensor]) for name, (sensor, _, grade) in self.grades().items()}
        return self.sensors | graded

    def requirement_of(self, fault: str | None) -> Requirement:
        own = self.faults[fault].requirement if fault else None
        return self.requirement.model_copy(update=own.model_dump(exclude_none=True) if own else {})

    def wears_out(self, fault: str | None) -> bool:
        """Whether that fault comes at the end of each unit's life, as stated or as its label implies."""
        label = self.labels().get(fault)
        return self.data.wear_out or bool(label and label.field == CYCLES_LEFT)

    def trigger_sensor(self) -> str | None:
        """The sensor that starts cycles, which every BOM needs. A digital pin need not be one."""
        channel = self.data.cut and self.data.cut.trigger
        for name, sensor in self.sensors.items():
            for pattern in sensor.channels or (name,):
                if channel and (matching_names(pattern, [channel]) or matching_names(channel, [pattern])):
                    return name
        return None

    def trigger(self, channels: Sequence[str]) -> Trigger | None:
        """The study's trigger in the units of the recordings, on whichever of `channels` it names."""
        cut, sensor = self.data.cut, self.trigger_sensor()
        if cut is None or cut.trigger is None:
            return None
        channel = next(iter(matching_names(cut.trigger, channels)), cut.trigger)
        return cut.as_trigger(
            channel, self.sensors[sensor].calibration if sensor else Calibration(), self.data.rate
        )

    @model_validator(mode="before")
    @classmethod
    def _has_one_currency(cls, document: Any) -> Any:
        """Amounts such as "$35" lose their signs when they are parsed, so `currency` takes them over."""
        if not isinstance(document, dict) or not (signs := _signs_of_amounts(document)):
            return document
        stated = document.get("currency")
        if len(signs := signs | ({currency_sign(str(stated))} if stated else set())) > 1:
            raise ValueError(f"gives prices in {' and '.join(sorted(signs))}. Convert them to one currency")
        return document | {"currency": stated or signs.pop()}

    @model_validator(mode="after")
    def _has_labels(self) -> Self:
        if self.label and self.faults:
            raise ValueError("label: give either a [label] table or a [faults.NAME] table for each fault")
        for name in self.faults:
            if not _FOLDER_NAME.fullmatch(name):
                raise ValueError(
                    f"faults.{name}: cannot name a folder. Use up to 40 letters, digits, _ and -"
                )
        for table, names in (("faults", self.faults), ("sensors", self.sensors)):
            if len({folded(name) for name in names}) < len(names):
                raise ValueError(f"{table}: two names differ only in case or spacing. Rename one")
        return self

    @model_validator(mode="after")
    def _sensors_fit_the_data(self) -> Self:
        attributes = {name for sensor in self.sensors.values() for name in sensor.attributes}
        for name, sensor in self.sensors.items():
            if problem := self._sensor_problem(name, sensor, attributes):
                raise ValueError(f"sensors.{name}{problem}")
        return self

    @model_validator(mode="after")
    def _trigger_can_be_built(self) -> Self:
        cut, sensor = self.data.cut, self.trigger_sensor()
        if cut and cut.trigger and not sensor and not cut.edge:
            raise ValueError(
                f'data.cycle.trigger: "{cut.trigger}" is no channel of a sensor, but a monitor needs one to '
                f"find its cycles. Add it to [sensors] with its price. {closest(cut.trigger, self.sensors)}"
            )
        if sensor and self.sensors[sensor].rate not in (None, self.data.rate):
            raise ValueError(f"sensors.{sensor}.rate: cycles count at their trigger's. Make it data.rate")
        return self

    @model_validator(mode="after")
    def _grades_can_be_made(self) -> Self:
        for name, sensor in self.sensors.items():
            if sensor.grades and self.trigger_sensor() == name:
                raise ValueError(
                    f"sensors.{name}.grades: it starts the cycles, which a cheaper part would start at other "
                    "times. Remove them, or record with that part"
                )
            for key, grade in sensor.grades.items():
                if problem := _grade_problem(key, grade, sensor, self.data):
                    raise ValueError(f"sensors.{name}.grades.{key}{problem}")
        offered = len(self.sensors) + sum(len(sensor.grades) for sensor in self.sensors.values())
        if len({folded(name) for name in self.parts()}) < offered:
            raise ValueError("sensors: a grade, named SENSOR.GRADE, has the name of another part. Rename one")
        if offered > MAX_SENSORS:
            raise ValueError(f"sensors: with their grades they are {offered}. Keep to {MAX_SENSORS}")
        return self

    def _sensor_problem(self, name: str, sensor: SensorPlan, attributes: set[str]) -> str | None:
        raw = sensor.channels or sensor.rate or sensor.statistics or sensor.calibration != Calibration()
        if problem := _name_problem(name):
            return problem
        if self.data.cycle is None and raw:
            return (
                ": channels, rate, statistics and calibration are for raw recordings. "
                "Add data.cycle, or name a ready table's columns in features"
            )
        if self.data.cycle is None and (sensor.segments or sensor.frequency_bands):
            return ": segments and frequency_bands are for raw recordings. Add data.cycle, or remove them"
        if self.data.cycle is not None and sensor.features:
            return ".features: is for ready tables. With data.cycle, use channels"
        if sensor.rate and not self.data.rate:
            return ".rate: needs data.rate too, the rate at which slices and windows count. Add it"
        if "price" in sensor.attributes:
            return ".attributes.price: is no attribute. Give it as the sensor's price"
        if lacking := attributes - set(sensor.attributes):
            return f'.attributes: lacks "{min(lacking)}", which other sensors have. Give it, even if it is 0'
        for share in sensor.shares:
            if share not in self.shared_costs:
                return f'.shares: [shared_costs] has no "{share}". {closest(share, self.shared_costs)}'
        return None


def study_schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **Study.model_json_schema()}


def load_study(path: Path, table: str | None = None) -> Study:
    """`table` is a file with a header, to be read in place of the study's own files."""
    return study_from(_document(path), path, table)


def study_from(document: dict[str, Any], path: Path, table: str | None = None) -> Study:
    """Messages call the `document` by this `path`. See `load_study`."""
    if table and isinstance(data := document.setdefault("data", {}), dict):
        data |= {"files": table, "columns": []}
    if isinstance(document.get("format"), int) and document["format"] > 1:
        raise InputError(
            f"{path}: format: {document['format']} is newer than this release reads (1). Upgrade."
        )
    try:
        return Study.model_validate(document)
    except ValidationError as error:
        raise InputError(f"{path}: {_explain(error, document).rstrip('.')}.") from error


def _document(path: Path) -> dict[str, Any]:
    if path.is_dir():
        raise InputError(f"{path}: is a folder. Name a study file, or draft one with: {step('init', path)}")
    try:
        return read_toml(path)
    except InputError as error:
        if path.suffix.lower() == ".toml" or not path.is_file():
            raise
        raise InputError(
            f"{path}: is no study. If it is data, draft one with: {step('init', path)}"
        ) from error


def _explain(error: ValidationError, document: dict[str, Any]) -> str:
    """The most telling fault. A misspelt key also leaves one missing, and a union fails once per member."""
    ranks = {"extra_forbidden": 0, "value_error": 1}
    problem = min(error.errors(), key=lambda found: (ranks.get(found["type"], 2), -len(found["loc"])))
    keys, node = [], document
    for part in problem["loc"]:
        if isinstance(node, dict) and part in node:  # the other parts name members of unions
            keys.append(str(part))
            node = node[str(part)]
    if problem["type"] == "missing" and isinstance(problem["loc"][-1], str):
        return f"{'.'.join([*keys, problem['loc'][-1]])}: missing. Add it"
    if problem["type"] == "extra_forbidden":
        return f"{'.'.join(keys)}: unknown key. {closest(keys[-1], _known_keys(keys[:-1]))}"
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] != "value_error":
        message = re.sub(r"(Tuple|Dictionary|Value|Input|String) should", "should", message)
        message = re.sub(r"a valid dictionary.*", "a table", message).replace("valid tuple", "list")
        message = (
            f"{message.split(' after validation')[0]}, but is {str(problem['input'])[:60]!r}. Correct it"
        )
    return f"{'.'.join(keys)}: {message}" if keys else message


def _known_keys(table: list[str]) -> list[str]:
    schema = study_schema()

    def as_table(node: dict[str, Any]) -> dict[str, Any]:
        for choice in node.get("anyOf", [node]):
            if "$ref" in choice:
                return dict(schema["$defs"][choice["$ref"].rpartition("/")[2]])
        return node

    node = schema
    for key in table:
        node = as_table(node.get("properties", {}).get(key) or node.get("additionalProperties") or {})
    return list(node.get("properties", ()))


def _name_problem(name: str) -> str | None:
    if "," in name or name != name.strip() or not name.isprintable():
        return ": a name cannot hold commas, control characters or outer spaces. Rename it"
    return None


def _grade_problem(name: str, grade: GradePlan, sensor: SensorPlan, data: DataPlan) -> str | None:
    """What is wrong with the `grade` of this `name`, as words that follow its key. `data` is the study's."""
    recorded = sensor.rate or data.rate
    if problem := _name_problem(name):
        return problem
    if data.cycle is None:
        return ": needs raw recordings to degrade, and a ready table has none. Add data.cycle, or remove it"
    if not (grade.rate or grade.bits or grade.noise or grade.bandwidth or grade.range or grade.tolerance):
        return ": is as good as the sensor, so it would always win. Give its rate, bits or noise"
    if recorded is None and (grade.rate or grade.bandwidth):
        return ": its rate and bandwidth need data.rate, that of the recordings. Add it"
    if recorded and grade.rate and grade.rate > recorded:
        return f".rate: is above the {recorded:g} samples a second that were recorded. Lower or remove it"
    if recorded and grade.bandwidth and grade.bandwidth >= recorded / 2:
        return f".bandwidth: the recordings reach only {recorded / 2:g} Hz. Lower or remove it"
    for key in grade.attributes.keys() - sensor.attributes.keys():
        return f'.attributes: the sensor has no "{key}". {closest(key, sensor.attributes)}'
    return None
