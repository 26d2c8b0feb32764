"""Reads all that a study names into one table of cycles, not yet labelled or priced."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

import numpy as np

from ..core import progress
from ..core.arrays import Floats, Ints, Singles, Texts
from ..core.errors import InputError, closest
from ..core.files import digest
from ..core.text import count
from . import cells
from .cache import FOLDER, Cache, Stamp, open_cache
from .cutting import as_texts, measured
from .extraction import Block, extract, joined, require_room
from .fields import Field
from .patterns import Found, capture_names, require_files, visible_entries
from .sources import (
    BUILT_IN_FIELDS,
    Reading,
    Source,
    fields_used,
    find_sources,
    first_columns,
    plan_reading,
    sensor_patterns,
)
from .study import Study
from .tables import Table, read_table
from .vocabulary import DataPlan, FileOptions, PricePlan, SidePlan

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Gathered:
    """A row per cycle that passes the study's filter, in the order of reading."""

    reading: Reading
    sensor_features: Mapping[str, tuple[str, ...]]
    values: Singles
    idle: Singles | None
    health: Floats
    origin: Texts
    fields: Mapping[str, Field]
    filtered_out: int
    stamps: tuple[Stamp, ...]


def named_file(plan: SidePlan | PricePlan, path: Path) -> Found:
    where = f"{path}: {'data.side' if isinstance(plan, SidePlan) else 'prices'}.file"
    found = require_files(path.parent, plan.file, where)
    if len(found) > 1:
        raise InputError(f'{where}: {len(found)} files match "{plan.file}". Name one.')
    return found[0]


def further_files(study: Study, path: Path) -> list[Found]:
    return [named_file(plan, path) for plan in (study.data.side, study.prices) if plan]


def _likewise(paths: Sequence[Path]) -> str:
    """To follow a warning that names one of `paths`."""
    return f" (likewise {count(len(paths) - 1, 'other file')})" if paths[1:] else ""


def _warn_of_misnamed(study: Study, path: Path, sources: Sequence[Source]) -> None:
    """A recording whose name lacks a part of the pattern would otherwise go unnoticed."""
    if study.data.cycle == "row" or not any(capture_names(Path(p).name) for p in study.data.files):
        return
    read = [source.files[0].path for source in sources]
    known, suffixes = (
        {*read, *(file.path for file in further_files(study, path))},
        {f.suffix.lower() for f in read},
    )
    beside = (folder / name for folder in {file.parent for file in read} for name in visible_entries(folder))
    if missed := [file for file in beside if file.suffix.lower() in suffixes and file not in known]:
        log.warning("%s: is not read, as its name does not fit data.files%s.", min(missed), _likewise(missed))


def origin_of(source: Source, line: int, plan: DataPlan) -> str:
    return source.files[0].name if plan.cycle == "file" else f"{source.files[0].name}:{line}"


def _reading_key(reading: Reading) -> str:
    """Of all that a block depends on, so that a change of price or run does not empty the cache."""
    options = reading.plan.model_dump(mode="json", include={*FileOptions.model_fields, "cycle", "order"})
    return digest([options, reading.features, repr(reading.channels), reading.names, reading.measures])


def _read_blocks(
    sources: Sequence[Source], reading: Reading, cache: Cache
) -> tuple[list[Block], list[Stamp]]:
    blocks, stamps, cycles, key = [], [], 0, _reading_key(reading)
    seen: dict[str, Path] = {}
    with progress.task("Reading files", len(sources)) as advance:
        for source in sources:
            own, path = [cache.stamp(file) for file in source.files], source.files[0].path
            inputs = [key, path.suffix, *(stamp.sha256 for stamp in own)]
            blocks.append(cache.block(inputs, partial(extract, source, reading)))
            if (twin := seen.setdefault(digest(inputs), path)) != path:
                blocks[-1].remarks.append("is a copy of an earlier file, so its cycles count twice")
                log.info("%s: is a copy of %s.", path, twin)
            stamps += own
            require_room(cycles := cycles + len(blocks[-1].lines), len(reading.features), path)
            advance(1)
    remarks: dict[str, list[Path]] = {}
    for source, block in zip(sources, blocks, strict=True):
        for remark in block.remarks:
            remarks.setdefault(remark, []).append(source.files[0].path)
    for remark, paths in remarks.items():
        log.warning("%s: %s%s.", paths[0], remark, _likewise(paths))
    return blocks, stamps


def _own_fields(sources: Sequence[Source], blocks: Sequence[Block], block: Block) -> dict[str, Field]:
    source_of = np.repeat(np.arange(len(sources)), [len(block.lines) for block in blocks])

    def in_name(row: int) -> str:
        return f"{sources[source_of[row]].files[0].path}: in its path"

    def in_column(name: str, row: int) -> str:
        index = source_of[row]
        return (
            f'{sources[index].files[0].path}: {blocks[index].line_word} {block.lines[row]}, column "{name}"'
        )

    fields = {
        "file": Field(np.array([source.files[0].name for source in sources])[source_of], in_name),
        "position": Field(np.array([str(row + 1) for row in range(len(source_of))]), in_name),
    }
    for name in sources[0].captures:
        fields[name] = Field(np.array([cells.tidy(s.captures[name]) for s in sources])[source_of], in_name)
    return fields | {
        name: Field(np.array(texts), partial(in_column, name)) for name, texts in block.fields.items()
    }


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

    def row_of(text: str) -> int:
        by_file = fields[key] is fields["file"]
        spellings = (text, PurePosixPath(text).name, PurePosixPath(text).stem) if by_file else (text,)
        return next((rows[k] for k in map(cells.value_key, spellings) if k in rows), -1)

    found: Ints = fields[key].mapped(row_of)
    fields[key].refuse(found < 0, f'is not in column "{key}" of {side.path}. Add a row for it.')
    return found


def _side_fields(study: Study, side: Table, reading: Reading, own: Mapping[str, Field]) -> dict[str, Field]:
    assert study.data.side
    rows, fields = _side_rows(side, study.data.side.key, own), {}
    for name, key in fields_used(study).items():
        built_in = name in BUILT_IN_FIELDS and name not in (*reading.names, *reading.measures)
        if (name not in own or built_in) and name != study.data.side.key and side.find(name):
            texts = (
                as_texts(measured(side, name)) if key in ("data.order", "data.context") else side.texts(name)
            )
            fields[name] = Field(np.array(texts), partial(side.place, column=name)).take(rows)
    return fields


def _passing(plan: DataPlan, fields: Mapping[str, Field], path: Path) -> Ints:
    passes = np.ones(len(fields["position"].texts), bool)
    for key, rules in (("keep", plan.keep), ("drop", plan.drop)):
        for name, values in rules.items():
            for value in values:
                if not fields[name].among([value]).any():
                    hint = closest(str(value), np.unique(fields[name].texts).tolist()[:1000])
                    log.warning('%s: data.%s.%s: no cycle has "%s". %s', path, key, name, value, hint)
            passes &= fields[name].among(values) == (key == "keep")
    if not passes.any():
        raise InputError(f"{path}: data: keep and drop leave no cycles. Loosen them.")
    return np.flatnonzero(passes)


def gather(study: Study, path: Path, cache_dir: Path | None = None) -> Gathered:
    plan, sources, side = study.data, find_sources(study, path), None
    _warn_of_misnamed(study, path, sources)
    with open_cache(cache_dir or path.parent / FOLDER) as cache:
        further = [cache.stamp(file) for file in further_files(study, path)]
        if plan.side:
            side = read_table(named_file(plan.side, path).path, plan.side, list(fields_used(study)))
        named = [name for item in study.sensors.items() for name in sensor_patterns(*item)]
        first = [(file.name, cache.stamp(file).sha256) for file in sources[0].files]
        inputs = [plan.model_dump(mode="json"), list(fields_used(study)), named, first]
        columns = cache.names(inputs, partial(first_columns, study, sources[0]))
        reading, features = plan_reading(study, path, sources[0], columns, side.columns if side else ())
        blocks, stamps = _read_blocks(sources, reading, cache)
    block = joined(blocks)
    fields = _own_fields(sources, blocks, block)
    if plan.side and side is not None:
        if plan.side.key:
            fields.setdefault(plan.side.key, fields["file"])
        fields |= _side_fields(study, side, reading, fields)
    rows = _passing(plan, fields, path)
    origin = [origin_of(s, line, plan) for s, own in zip(sources, blocks, strict=True) for line in own.lines]
    return Gathered(
        reading=reading,
        sensor_features=features,
        values=block.values[rows],
        idle=block.idle[rows] if plan.idle else None,
        health=block.health[rows],
        origin=np.array(origin)[rows],
        fields={name: fields[name].take(rows) for name in fields_used(study)},
        filtered_out=len(origin) - len(rows),
        stamps=(*stamps, *further),
    )
