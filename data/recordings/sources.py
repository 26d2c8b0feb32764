"""Which files a study reads, and what it takes from each."""

import dataclasses
import logging
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path

import numpy as np

from ...core.errors import InputError, closest
from ...core.features.chain import Chain
from ...core.features.trigger import Trigger
from ..readers.reading import read_chunks
from ..readers.table import ReadRequest
from ..study.fields import Field, picked
from ..study.study import CYCLES_LEFT, Study
from ..study.vocabulary import DataPlan, SensorPlan
from ..values import limits
from ..values.cells import name_key, tidy
from ..values.patterns import Found, capture_names, is_pattern, matching_names, require_files
from ..values.units import without_unit
from .channels import Channel, channel_of
from .monitor_runs import RUN_FILE

BUILT_IN_FIELDS = ("file", "position", CYCLES_LEFT)


@dataclass(frozen=True, slots=True)
class Source:
    """Files that are read together: one, or for `cycle = "row"` one per channel."""

    files: tuple[Found, ...]
    captures: Mapping[str, str]


@dataclass(frozen=True)
class Reading:
    """What is taken from every source."""

    plan: DataPlan
    features: tuple[str, ...]
    channels: tuple[Channel, ...]
    """Empty for a ready table."""
    names: tuple[str, ...]
    """Columns that say which a cycle is, such as its label; each has one value in a cycle."""
    measures: tuple[str, ...]
    """Columns for order, day, context and labels with limits, which may vary within a cycle."""
    trigger: Trigger | None = None
    patterns: Mapping[str, str] = dataclasses.field(default_factory=dict)
    """What the study calls each channel or feature, for files whose columns are named otherwise."""
    units: Mapping[str, str] = dataclasses.field(default_factory=dict)
    """The units that the study names for them."""
    chain: Chain | None = None
    """If the features are also wanted as a device would sample them."""
    gauged: tuple[str, ...] = ()
    """The `measures` that are labels with limits, in which true is 1."""

    @cached_property
    def signals(self) -> list[str]:
        """The channels, and a pin that only triggers."""
        names = [channel.name for channel in self.channels]
        return list(dict.fromkeys([*names, self.trigger.channel] if self.trigger else names))

    @cached_property
    def request(self) -> ReadRequest:
        taken = tuple(channel.name for channel in self.channels) or self.features
        patterns = list(dict.fromkeys(self.patterns.get(name, name) for name in taken))
        return _request(self.plan, (*self.names, *self.measures), patterns, self.names)


def _request(
    plan: DataPlan, fields: Iterable[str], patterns: Sequence[str], keys: Iterable[str]
) -> ReadRequest:
    fields = tuple(fields)
    expected = (*fields, *patterns)[:16]
    if plan.cycle is None:
        return ReadRequest(plan, expected)
    pin = [plan.cut.trigger] if plan.cut and plan.cut.edge and plan.cut.trigger else []
    return ReadRequest(
        plan,
        expected,
        channels=tuple(dict.fromkeys([*patterns, *pin])),
        keys=tuple(keys),
        long=plan.long,
        time=plan.time,
        time_unit=plan.time_unit,
        date_format=plan.date_format,
        quality=plan.quality,
    )


def _label_key(fault: str | None) -> str:
    return f"faults.{fault}.field" if fault else "label.field"


def _fields_by_key(study: Study) -> dict[str, Sequence[str]]:
    data = study.data
    return {
        "data.context": data.context,
        "data.order": data.order,
        "data.day": data.day,
        "data.cycle": data.cut.column if data.cut else (),
        "data.side.key": [data.side.key] if data.side and data.side.key else [],
        "data.keep": list(data.keep),
        "data.drop": list(data.drop),
        "data.unit": data.unit,
        "data.run": data.run_fields,
        **{_label_key(fault): [plan.field] for fault, plan in study.labels().items()},
    }


def fields_used(study: Study, but: Sequence[str] = ()) -> dict[str, str]:
    """Each field that the study names, with a key that names it. The keys in `but` are passed over."""
    return {field: key for key, fields in _fields_by_key(study).items() if key not in but for field in fields}


def measured_fields(study: Study) -> set[str]:
    """The fields that are quantities or times, and not the names of something."""
    varying = ("data.order", "data.day", "data.context", *map(_label_key, study.labels()))
    labels = {plan.field for plan in study.labels().values() if not plan.has_limits}
    used = fields_used(study, but=() if study.data.cycle else ("data.day",))  # samples may each have a time
    return set(used) - set(fields_used(study, but=varying)) - labels


def _sensor_patterns(name: str, sensor: SensorPlan) -> tuple[str, ...]:
    return sensor.channels or sensor.features or (name,)


def study_patterns(study: Study) -> list[str]:
    """What all its sensors call their columns."""
    return [pattern for name, sensor in study.sensors.items() for pattern in _sensor_patterns(name, sensor)]


def find_sources(study: Study, path: Path) -> list[Source]:
    """Those that are to be opened."""
    return sort_sources(study, path)[0]


def sort_sources(study: Study, path: Path) -> tuple[list[Source], list[Source]]:
    """Those that are to be opened, and those that `keep` and `drop` leave out by their paths.

    All are opened where it matters how many cycles came before or after.
    """
    sources, plan = _matching_sources(study, path), study.data
    counted = {"position", CYCLES_LEFT} & fields_used(study, but=("data.order",)).keys()
    passes = np.ones(len(sources), bool)
    for rules, wanted in (
        () if counted or (plan.side and not plan.side.key) else ((plan.keep, True), (plan.drop, False))
    ):
        for name, field in path_fields(sources).items():
            passes &= picked(field, name, rules[name], plan) == wanted if name in rules else True
    if not passes.any():  # `gather` then says what the rules found
        return sources, []
    return list(compress(sources, passes)), list(compress(sources, ~passes))


def path_fields(sources: Sequence[Source]) -> dict[str, Field]:
    """`file` and the captures, with a value for each of the `sources`."""
    texts = {"file": [source.files[0].name for source in sources]}
    texts |= {name: [tidy(source.captures[name]) for source in sources] for name in sources[0].captures}
    return {
        name: Field(np.array(own), lambda row: f"{sources[row].files[0].path}: in its path")
        for name, own in texts.items()
    }


def _matching_sources(study: Study, path: Path) -> list[Source]:
    where = f"{path}: data.files"
    found = {f.name: f for pattern in study.data.files for f in require_files(path.parent, pattern, where)}
    others = [path.name, *(plan.file for plan in (study.data.side, study.prices) if plan)]
    passed_over = {Path(other).as_posix() for other in others}
    apart = tuple(f"{Path(folder).as_posix()}/" for folder in study.data.from_monitors)
    files = [
        file
        for name, file in found.items()
        if name not in passed_over and not (name.startswith(apart) and file.path.with_name(RUN_FILE).exists())
    ]
    if not files:
        raise InputError(f"{where}: matches only the study's own side file or price list. Name the data.")
    if study.data.cycle != "row":
        return [Source((file,), file.captures) for file in files]
    groups: dict[tuple[tuple[str, str], ...], list[Found]] = {}
    for file in files:
        shared = tuple(sorted(capture for capture in file.captures.items() if capture[0] != "channel"))
        groups.setdefault(shared, []).append(file)
    return [Source(_channel_files(study, path, group), dict(key)) for key, group in groups.items()]


def _channel_files(study: Study, path: Path, files: Sequence[Found]) -> tuple[Found, ...]:
    owned = columns_of_sensors(
        study, path, [file.captures["channel"] for file in files], files[0].path.parent
    )
    chosen = []
    for channel in (channel for channels in owned.values() for channel in channels):
        same = [file for file in files if file.captures["channel"] == channel]
        if len(same) > 1:
            raise InputError(
                f'{path}: data.files: both {same[0].name} and {same[1].name} hold channel "{channel}". '
                "Tell them apart with another {capture}."
            )
        chosen += same
    return tuple(chosen)


def columns_of_sensors(
    study: Study, path: Path, offered: Sequence[str], origin: Path, reserved: Mapping[str, str] = {}
) -> dict[str, list[str]]:
    """Each sensor's columns or channels. `reserved` columns, with the keys that use them, are refused."""
    kind, key = ("column", "features") if study.data.cycle is None else ("channel", "channels")
    owners: dict[str, tuple[str, str]] = {}
    for name, sensor in study.sensors.items():
        where = f"{path}: sensors.{name}.{key}"
        for pattern in _sensor_patterns(name, sensor):
            found = matching_names(pattern, offered)
            if not found:
                hint = closest(pattern, filter(None, offered))
                raise InputError(f'{where}: no {kind} matches "{pattern}" in {origin}. {hint}')
            for column in found:
                if column in reserved:
                    raise InputError(
                        f'{where}: "{column}" is also {reserved[column]}, which is never trained on. '
                        "Take it out of one of them."
                    )
                # The study's spelling names the feature, so that a file saved in capitals changes nothing.
                spelt = pattern if name_key(pattern) == name_key(column) and len(found) == 1 else column
                spelt = column if study.data.cycle == "row" else spelt
                if (owner := owners.setdefault(column, (name, spelt))[0]) != name:
                    raise InputError(f'{where}: "{column}" also belongs to {owner}. Give it to one sensor.')
    return {name: [spelt for owner, spelt in owners.values() if owner == name] for name in study.sensors}


def _warn_of_near_misses(study: Study, path: Path, columns: Sequence[str], fields: Iterable[str]) -> None:
    """A pattern that matches as written passes over the columns that are spelt a little differently."""
    patterns = study_patterns(study)
    taken = {*fields, *(column for pattern in patterns for column in matching_names(pattern, columns))}
    spare = {name_key(column): column for column in columns if column not in taken}
    for pattern in filter(is_pattern, patterns):
        for key in matching_names(name_key(pattern), list(spare))[:1]:
            logging.getLogger(__name__).warning(
                '%s: sensors: "%s" is not read, as it is not spelt like "%s". If it should be, name it too.',
                *(path, spare[key], pattern),
            )


def first_columns(study: Study, source: Source) -> tuple[str, ...]:
    if study.data.cycle == "row":
        return tuple(file.captures["channel"] for file in source.files)
    patterns = study_patterns(study)
    fields = fields_used(study)
    request = _request(study.data, fields, patterns, fields.keys() - measured_fields(study))
    named = {*patterns, *fields} - {*source.captures, *BUILT_IN_FIELDS}
    for only_start in (True, False):  # a long table's later rows may name further tags
        with closing(
            read_chunks(source.files[0].path, dataclasses.replace(request, only_start=only_start))
        ) as chunks:
            table = next(chunks)
        if not table.long or named <= set(table.columns):
            break
    return table.columns


def _own_fields(
    study: Study, path: Path, first: Path, columns: Sequence[str], side: Sequence[str]
) -> dict[str, str]:
    """The fields that come from the data files' columns, each with its column."""
    captures, own = capture_names(study.data.files[0]), {}
    for field, key in fields_used(study).items():
        if field in captures and key != "data.cycle":
            continue
        if found := matching_names(field, columns):
            own[field] = found[0]
        elif key == "data.cycle" or not (field in BUILT_IN_FIELDS or matching_names(field, side)):
            hint = closest(field, filter(None, [*captures, *columns, *side]))
            raise InputError(
                f'{path}: {key}: {first} has no column "{field}", and data.files no such capture. {hint}'
            )
    return own


def _named(
    column: str, patterns: Sequence[str], sensor: SensorPlan, columns: Sequence[str], design: Collection[str]
) -> tuple[str, str]:
    """A column's name in the study, and the pattern that finds it in other files.

    The name holds nothing that is true of this file only: neither its unit, nor a number of several digits
    as in `X097_DE_time`. Data to test a `design` on takes that one's names.
    """
    pattern = next((pattern for pattern in patterns if matching_names(pattern, [column])), column)
    if len(matching_names(pattern, columns)) > 1:
        return column, pattern
    name, stem = without_unit(column) or column if sensor.unit else column, pattern.strip("*_ ")
    if name not in design and len(known := matching_names(pattern, list(design))) == 1:
        return known[0], pattern
    is_numbered = is_pattern(pattern) and re.search(
        r"\d\d", name_key(without_unit(column)).replace(name_key(stem), "")
    )
    return stem if stem and is_numbered and not is_pattern(stem) and name not in design else name, pattern


def plan_reading(
    study: Study,
    path: Path,
    first: Source,
    columns: Sequence[str],
    side: Sequence[str],
    design: Collection[str],
) -> tuple[Reading, dict[str, tuple[str, ...]]]:
    """The reading, and each sensor's features. Patterns are resolved on the `first` source's `columns`."""
    data = study.data
    own = _own_fields(study, path, first.files[0].path, () if data.cycle == "row" else columns, side)
    untrained = fields_used(study, but=("data.keep", "data.drop"))
    reserved = {column: untrained[field] for field, column in own.items() if field in untrained}
    owned = columns_of_sensors(study, path, columns, first.files[0].path, reserved)
    _warn_of_near_misses(study, path, columns, own.values())
    patterns, units = dict[str, str](), dict[str, str]()
    for name, sensor in study.sensors.items():
        named = dict(
            _named(column, _sensor_patterns(name, sensor), sensor, columns, design) for column in owned[name]
        )
        owned[name], patterns = list(named), patterns | named
        units |= dict.fromkeys(named, sensor.unit) if sensor.unit else {}
    try:
        channels = {
            name: [channel_of(column, study.sensors[name], data) for column in owned[name] if data.cycle]
            for name in owned
        }
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    features = {
        name: tuple([r.feature for channel in channels[name] for r in channel.recipes()] or owned[name])
        for name in owned
    }
    everything = tuple(feature for names in features.values() for feature in names)
    if len(everything) > limits.FEATURES:
        raise InputError(f"{path}: sensors: have over {limits.FEATURES:,} features. Narrow their patterns.")
    measures = tuple(field for field in own if field in measured_fields(study))
    names = tuple(field for field in own if field not in measures)
    flat = tuple(channel for group in channels.values() for channel in group)
    gauged = tuple(plan.field for plan in study.labels().values() if plan.has_limits)
    trigger = study.trigger([channel.name for channel in flat])
    return Reading(data, everything, flat, names, measures, trigger, patterns, units, gauged=gauged), features
