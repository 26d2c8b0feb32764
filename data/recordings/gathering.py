"""Reads all that a study names into one table of cycles, not yet labelled or priced."""

import logging
import re
import sys
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath

import numpy as np

from ...core import progress
from ...core.arrays import Floats, Ints, Singles, Texts
from ...core.errors import InputError, closest
from ...core.features.recipe import FeatureRecipe
from ...core.text import count
from ...core.workspace.files import digest
from ..readers.reading import read_table
from ..readers.table import Table
from ..study.fields import Field, between_limits, picked
from ..study.order import order_keys, stated_time, time_ranks
from ..study.study import CYCLES_LEFT, Study
from ..study.vocabulary import DataPlan, FileOptions, PricePlan, SidePlan
from ..values import cells
from ..values.cells import as_texts
from ..values.patterns import Found, capture_names, files_in_reach, require_files
from .cache import FOLDER, Cache, Stamp, open_cache
from .degrading import with_grades
from .extraction import Block, extract, extremes, joined, require_room, sample_counts, with_segment_lengths
from .signal_chain import DeviceErrors, chain_for
from .sources import (
    BUILT_IN_FIELDS,
    Reading,
    Source,
    fields_used,
    first_columns,
    measured_fields,
    path_fields,
    plan_reading,
    sort_sources,
    study_patterns,
)
from .statements import Agreement

log = logging.getLogger(__name__)
_LOOSE_BLOCKS = 200
"""Blocks are joined this many at a time: a small one takes far more memory than its numbers do."""


@dataclass(frozen=True, eq=False)
class Gathered:
    """A row per cycle that passes the study's filter, in the order of reading."""

    reading: Reading
    sensor_features: Mapping[str, tuple[str, ...]]
    values: Singles
    idle: Singles | None
    sampled: Singles | None
    health: Floats
    origin: Texts
    fields: Mapping[str, Field]
    filtered_out: int
    rows: int
    """Of the files, that the cycles were made from."""
    passed: Mapping[str, int]
    """The other rows, by what is true of them."""
    unopened: int
    """The files that `keep` and `drop` leave out by their paths."""
    stamps: tuple[Stamp, ...]
    units: Mapping[str, str]
    sample_counts: Mapping[str, tuple[int, int]]
    """By channel, the fewest samples in a slice and the most in a cycle."""


def named_file(plan: SidePlan | PricePlan, path: Path) -> Found:
    where = f"{path}: {'data.side' if isinstance(plan, SidePlan) else 'prices'}.file"
    found = require_files(path.parent, plan.file, where)
    if len(found) > 1:
        raise InputError(f'{where}: {len(found)} files match "{plan.file}". Name one.')
    return found[0]


def further_files(study: Study, path: Path) -> list[Found]:
    return [named_file(plan, path) for plan in (study.data.side, study.prices) if plan]


def _likewise(paths: Collection[Path]) -> str:
    """To follow a warning that names one of `paths`."""
    return f" (likewise {count(len(paths) - 1, 'other file')})" if len(paths) > 1 else ""


def _warn_of_misnamed(study: Study, path: Path, sources: Sequence[Source]) -> None:
    """A recording whose name lacks a part of the pattern would otherwise go unnoticed."""
    if study.data.cycle == "row" or not capture_names(study.data.files[0]):
        return
    known = {file.location for file in (*(s.files[0] for s in sources), *further_files(study, path))}
    suffixes = {source.files[0].path.suffix.lower() for source in sources}
    near = (file for pattern in study.data.files for file in files_in_reach(path.parent, pattern))
    if missed := {f.path for f in near if f.location not in known and f.path.suffix.lower() in suffixes}:
        log.warning("%s: is not read, as its name does not fit data.files%s.", min(missed), _likewise(missed))


def origin_of(source: Source, line: int, plan: DataPlan) -> str:
    return source.files[0].name if plan.cycle == "file" else f"{source.files[0].name}:{line}"


def _reading_key(reading: Reading) -> str:
    """Of all that a block depends on, so that a change of price or run does not empty the cache."""
    options = reading.plan.model_dump(
        mode="json",
        include={
            *FileOptions.model_fields,
            "cycle",
            "order",
            "day",
            "rate",
            "time",
            "time_unit",
            "date_format",
            "resample",
            "long",
            "quality",
            "side",
        },
    )
    return digest(
        [
            options,
            "missing" in reading.plan.model_fields_set,
            reading.features,
            repr(reading.channels),
            reading.names,
            reading.measures,
            repr(reading.trigger),
            reading.patterns,
            reading.units,
            reading.chain,
            reading.gauged,
        ]
    )


@dataclass(frozen=True, eq=False)
class _Read:
    block: Block
    source_of: Ints
    """Each cycle's source."""
    line_words: list[str]
    """By source."""
    stamps: list[Stamp]
    units: dict[str, str]
    passed: Counter[str]


def _read_sources(sources: Sequence[Source], reading: Reading, cache: Cache, quiet: bool = False) -> _Read:
    packed, loose, stamps, sizes, words, cycles, key = [], [], [], [], [], 0, _reading_key(reading)
    seen: dict[tuple[str, ...], Source] = {}
    remarks: dict[str, tuple[str, dict[Path, None]]] = {}
    agreement, passed = Agreement(reading), Counter[str]()
    with progress.task("Reading files", len(sources)) as advance:
        for source in sources:
            own, path = [cache.stamp(file) for file in source.files], source.files[0].path
            content = tuple(stamp.sha256 for stamp in own)
            block = cache.block([key, path.suffix, *content], partial(extract, source, reading))
            if (twin := seen.setdefault(content, source)) is not source:
                block.notes.remarks.append("is a copy of an earlier file, so its cycles count twice")
                log.info("%s: is a copy of %s.", path, twin.files[0].path)
            agreement.add(path, block.notes)
            passed += block.notes.passed
            for remark in block.notes.remarks:  # those that differ only in a line or count are told once
                kind = re.sub(r"(line|row|sample) \d+|jumps by \S+|took [\d,]+ lines?", "", remark)
                remarks.setdefault(kind, (remark, {}))[1][path] = None
            stamps += own
            sizes.append(len(block.lines))
            words.append(sys.intern(block.line_word))
            require_room(cycles := cycles + len(block.lines), len(reading.features), path)
            loose.append(block)
            if len(loose) == _LOOSE_BLOCKS:
                packed.append(joined(loose))
                loose.clear()
            advance(1)
    for remark, paths in () if quiet else remarks.values():
        log.warning("%s: %s%s.", next(iter(paths)), remark, _likewise(paths))
    return _Read(
        joined(packed + loose),
        np.repeat(np.arange(len(sources)), sizes),
        words,
        stamps,
        agreement.units,
        passed,
    )


def _own_fields(sources: Sequence[Source], read: _Read, plan: DataPlan) -> dict[str, Field]:
    source_of, words, lines = read.source_of, read.line_words, read.block.lines

    def in_column(name: str, row: int) -> str:
        index = source_of[row]
        return f'{sources[index].files[0].path}: {words[index]} {lines[row]}, column "{name}"'

    fields = {name: field.take(source_of) for name, field in path_fields(sources).items()}
    fields.setdefault(
        "position", Field(np.arange(1, len(source_of) + 1).astype(np.str_), fields["file"].place)
    )
    return fields | {
        name: Field(np.array(texts), partial(in_column, name), plan.missing)
        for name, texts in read.block.fields.items()
    }


def _shortened(name: str) -> list[str]:
    """The ways to list a file, the fullest first: with fewer of its folders, and without its suffix."""
    parts, suffix = name.split("/"), PurePosixPath(name).suffix
    tails = ("/".join(parts[start:]) for start in range(len(parts)))
    return [spelling for tail in tails for spelling in (tail, tail.removesuffix(suffix))]


def _side_rows(side: Table, key: str | None, fields: Mapping[str, Field]) -> Ints:
    """Each cycle's row in the side file."""
    if key is None:
        cycles = len(fields["position"].texts)
        if len(side) != cycles:
            raise InputError(
                f"{side.path}: has {count(len(side), 'row')} for {count(cycles, 'cycle')}. "
                "Give it a row for each cycle, or pair them by a field with data.side.key."
            )
        return np.arange(cycles)
    rows: dict[str, int] = {}
    for row, text in enumerate(side.texts(key).tolist()):
        if rows.setdefault(cells.value_key(text.replace("\\", "/")), row) != row:
            raise InputError(f"{side.place(row, key)}: {cells.shown(text)} stands twice. Keep one row.")

    by_file = fields[key] is fields["file"]
    files: dict[int, str] = {}

    def row_of(text: str) -> int:
        spellings = _shortened(text) if by_file else [text]
        row = next((rows[k] for k in map(cells.value_key, spellings) if k in rows), -1)
        if by_file and row >= 0 and files.setdefault(row, text) != text:
            raise InputError(
                f"{side.place(row, key)}: {cells.shown(side.texts(key)[row])} may be {files[row]} or {text}. "
                "Give each file a row, with its folder."
            )
        return row

    found: Ints = fields[key].mapped(row_of)
    fields[key].refuse(found < 0, f'is not in column "{key}" of {side.path}. Add a row for it.')
    return found


def _warn_of_contradiction(listed: Field, own: Field) -> None:
    differs = (listed.mapped(cells.value_key) != own.mapped(cells.value_key)) & ~listed.mapped(
        cells.is_missing
    )
    for row in np.flatnonzero(differs)[:1].tolist():
        log.warning(
            "%s: %s is not used, as the data itself gives %s (%s). They differ in %s.",
            *(listed.place(row), cells.shown(listed.texts[row]), cells.shown(own.texts[row])),
            *(own.place(row), count(int(differs.sum()), "cycle")),
        )


def _side_fields(study: Study, side: Table, reading: Reading, own: Mapping[str, Field]) -> dict[str, Field]:
    """The fields that the `study` takes from its `side` file, for cycles whose `own` fields are known."""
    assert study.data.side
    rows, fields = _side_rows(side, study.data.side.key, own), {}
    for name in fields_used(study):
        built_in = name in BUILT_IN_FIELDS and name not in (*reading.names, *reading.measures)
        varies = name in measured_fields(study)
        wanted = name not in own or built_in
        if name == study.data.side.key or (varies and not wanted) or not side.find(name):
            continue
        texts = as_texts(side.measured(name)) if varies else side.texts(name)
        if len(texts) != len(side):
            raise InputError(
                f'{side.path}: "{name}" has {count(len(texts), "value")} for {count(len(side), "row")}. '
                "Give it one for each."
            )
        listed = Field(np.array(texts), partial(side.place, column=name), study.data.side.missing).take(rows)
        if wanted:
            fields[name] = listed
        else:
            _warn_of_contradiction(listed, own[name])
    return fields


def _cycles_left(plan: DataPlan, fields: Mapping[str, Field], path: Path) -> Field:
    """Counted before any cycle is left out, as the end of a life does not move with the filter."""
    if not plan.unit or CYCLES_LEFT in (*plan.unit, *plan.order):
        raise InputError(f"{path}: {CYCLES_LEFT} needs data.unit, to tell one life from the next. Add it.")
    size = len(fields["position"].texts)
    names = np.column_stack([fields[name].unified(cells.spelling_key) for name in plan.unit])
    units = np.unique(names, axis=0, return_inverse=True)[1].ravel()
    keys = order_keys(fields, plan)
    if plan.cycle != "file" and (times := stated_time(keys)) is not None:
        files = np.unique(fields["file"].texts, return_inverse=True)[1]
        if len(np.unique([units, times], axis=1).T) < len(np.unique([units, times, files], axis=1).T):
            log.warning(
                "%s: several files hold a unit at the same time, and %s takes them for one life. If each "
                'file numbers its own units, add "file" to data.unit.',
                *(path, CYCLES_LEFT),
            )
    rows, left = np.lexsort([time_ranks(keys, size), units]), np.empty(size, np.int64)
    left[rows] = np.cumsum(np.bincount(units))[units[rows]] - 1 - np.arange(size)
    return Field(left.astype(np.str_), lambda row: f"{path}: {CYCLES_LEFT} of cycle {row + 1}")


def _passing(study: Study, fields: Mapping[str, Field], path: Path, unopened: Sequence[Source]) -> Ints:
    plan, in_paths = study.data, path_fields(unopened) if unopened else {}
    passes = np.ones(len(fields["position"].texts), bool)
    for key, rules in (("keep", plan.keep), ("drop", plan.drop)):
        for name, values in rules.items():
            for value in values:
                known = filter(None, (fields[name], in_paths.get(name)))
                if not any(picked(field, name, [value], plan).any() for field in known):
                    hint = closest(str(value), np.unique(fields[name].texts).tolist()[:1000])
                    log.warning('%s: data.%s.%s: no cycle has "%s". %s', path, key, name, value, hint)
            passes &= picked(fields[name], name, values, plan) == (key == "keep")
    if not passes.any():
        raise InputError(f"{path}: data: keep and drop leave no cycles. Loosen them.")
    for label in study.labels().values():
        passes &= ~between_limits(fields[label.field], label)
    if not passes.any():
        raise InputError(f"{path}: no cycle is within the limits of healthy or faults. Check them.")
    return np.flatnonzero(passes)


def _planned(
    study: Study, path: Path, sources: Sequence[Source], cache: Cache, design: Mapping[str, FeatureRecipe]
) -> tuple[Reading, dict[str, tuple[str, ...]], Table | None]:
    """What to take from each source, each sensor's features, and the side file."""
    plan, side = study.data, None
    if plan.side:
        side = read_table(named_file(plan.side, path).path, plan.side, list(fields_used(study)))
    named = study_patterns(study)
    first = [(file.name, cache.stamp(file).sha256) for file in sources[0].files]
    inputs = [plan.model_dump(mode="json"), list(fields_used(study)), named, first]
    columns = cache.names(inputs, partial(first_columns, study, sources[0]))
    known = {recipe.channel for recipe in design.values()}
    reading, features = plan_reading(study, path, sources[0], columns, side.columns if side else (), known)

    def health_of(first: Reading) -> Floats:
        return _read_sources(sources, first, cache, quiet=True).block.health

    reading, features = with_grades(study, path, reading, features, lambda: extremes(health_of(reading)))
    return with_segment_lengths(reading, design, health_of), features, side


def planned_reading(
    study: Study, path: Path, sources: Sequence[Source], design: Mapping[str, FeatureRecipe]
) -> Reading:
    """What `gather` would take from the `sources`, without reading them all."""
    with open_cache(path.parent / FOLDER) as cache:
        return _planned(study, path, sources, cache, design)[0]


def gather(
    study: Study, path: Path, design: Mapping[str, FeatureRecipe] = {}, device: DeviceErrors | None = None
) -> Gathered:
    """Read the `study` at `path`. Data to test a design on gets the segments of the `design`'s recipes.

    Data to design on is also put through the signal chain, for which `device` is asked.
    """
    plan, (sources, unopened) = study.data, sort_sources(study, path)
    _warn_of_misnamed(study, path, [*sources, *unopened])
    with open_cache(path.parent / FOLDER) as cache:
        further = [cache.stamp(file) for file in further_files(study, path)]
        reading, features, side = _planned(study, path, sources, cache, design)
        if device and reading.channels:
            recipes = [recipe for channel in reading.channels for recipe in channel.recipes()]
            own = device(study.device.located(path.parent), recipes)
            reading = replace(reading, chain=chain_for(study, reading.channels, features, own))
        read = _read_sources(sources, reading, cache)
    block, fields = read.block, _own_fields(sources, read, plan)
    if plan.side and side is not None:
        if plan.side.key:
            fields.setdefault(plan.side.key, fields["file"])
        fields |= _side_fields(study, side, reading, fields)
    if CYCLES_LEFT in fields_used(study) and CYCLES_LEFT not in fields:
        fields[CYCLES_LEFT] = _cycles_left(plan, fields, path)
    rows = _passing(study, fields, path, unopened)
    used = int(np.array(block.rows)[rows].sum())
    read.passed["are left out by keep, drop or the label's limits"] += sum(block.rows) - used
    origin = [origin_of(sources[read.source_of[row]], block.lines[row], plan) for row in rows.tolist()]
    kept = rows if len(rows) < len(block.lines) else slice(None)  # spares a copy
    return Gathered(
        reading=reading,
        sensor_features=features,
        values=block.values[kept],
        idle=block.idle[kept] if plan.idle else None,
        sampled=block.sampled[kept] if reading.chain else None,
        health=block.health[kept],
        origin=np.array(origin),
        fields={name: fields[name].take(rows) for name in fields_used(study)},
        filtered_out=len(block.lines) - len(rows),
        rows=used,
        passed=+read.passed,
        unopened=sum(len(source.files) for source in unopened),
        stamps=(*read.stamps, *further),
        units=read.units,
        sample_counts=sample_counts(reading.channels, block.health[kept]),
    )
