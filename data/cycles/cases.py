"""The cycles that a monitor is tested on, and their samples for replay."""

import logging
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from ...core.arrays import Bools, Floats, Singles
from ...core.errors import InputError, closest
from ...core.spelling import step
from ...core.text import count
from ...core.workspace.files import AnyPath
from ..readers.frames import FRAME, frame_table
from ..readers.reading import read_chunks, read_table
from ..readers.table import ReadRequest, Table
from ..readers.text.heading import hits
from ..recordings.degrading import cycles_with_grades, grades_of
from ..recordings.gathering import Gathered, gather, origin_of, planned_reading
from ..recordings.sources import Reading, Source, find_sources
from ..recordings.statements import FileNotes, converted, require_same_units
from ..study.fields import Field, all_healthy, between_limits, classify, picked
from ..study.study import Study, load_study
from ..study.vocabulary import DataPlan, FileOptions, RunRule
from ..values.cells import as_texts, shown
from ..values.patterns import on_disk
from .cycles import Cycles
from .dataset import labelled_cycles, recipes_of, warn_of_gaps
from .monitored import read_runs, recorded_samples, run_name, runs_in, with_labels
from .runs import arrange, spelt_like
from .snapshot import Snapshot

if TYPE_CHECKING:
    import pandas as pd

Tabular: TypeAlias = "Path | pd.DataFrame"
log = logging.getLogger(__name__)
RUN_COLUMN = "rigwatch_run"
"""In a table from `rigwatch features`: each cycle's run, however the study derives it."""
DAY_COLUMN = "rigwatch_day"
"""Likewise its day, which a part of the table could not tell from the pauses that are left."""


def _read_like_study(snapshot: Snapshot, data: Tabular, expected: Sequence[str]) -> Table:
    """The study's decimal mark and columns hold only for a table that does not show its own."""
    plan, options = snapshot.study.data, FileOptions()
    if not plan.cycle:
        options = FileOptions(columns=plan.columns, decimal=plan.decimal, missing=plan.missing)
    if not isinstance(data, Path):
        return frame_table(data, options)
    if options.decimal or options.columns:
        bare = options.model_copy(update={"columns": ()})
        with closing(read_chunks(data, ReadRequest(bare, tuple(expected), headless=True))) as chunks:
            start = next(chunks)
        has_header = (
            start.line_word == "line" and not start.columns[0].isdigit() and hits(start.columns, expected)
        )
        mark = options.decimal and (start.shown_mark or options.decimal)
        options = (bare if has_header else options).model_copy(update={"decimal": mark})
    return read_table(data, options, expected)


def _values(table: Table, features: Sequence[str], snapshot: Snapshot) -> Singles:
    """A feature in another unit than the design's is converted if the study names one, else refused."""
    numbers = table.numbers_of(features)
    for index, name in enumerate(features):
        if name in snapshot.units and table.unit(name):
            sensor = next(sensor.name for sensor in snapshot.catalog.sensors if name in sensor.features)
            if (plan := snapshot.study.parts().get(sensor)) and plan.unit:
                numbers[index] = converted(numbers[index], table, name, plan.unit)
            else:
                require_same_units({name: table.unit(name)}, snapshot.units, table.path, "the design's data")
    return table.singles(features, numbers)


def read_features(snapshot: Snapshot, features: Sequence[str], data: Tabular) -> Singles:
    """A row per row of an unlabelled table, and a column per feature, in the units of the `snapshot`.

    A study gives its cycles in the order of reading.
    """
    if isinstance(data, Path) and _is_study(data):
        gathered = _gathered_like(snapshot, features, load_study(data), data)
        values = gathered.values[:, [gathered.reading.features.index(name) for name in features]]
        _warn_of_new_gaps(snapshot, features, values, data)
        return values
    table = _read_like_study(snapshot, data, features[:12])
    _warn_of_shift(table)
    values = _values(table, features, snapshot)
    _warn_of_new_gaps(snapshot, features, values, table.path)
    return values


def as_tabular(data: "AnyPath | pd.DataFrame") -> Tabular:
    """A path in any form as a `Path`; a DataFrame as it is."""
    return Path(data) if isinstance(data, str | PathLike) else data


def _origin_name(data: Tabular) -> Path:
    """What messages call it."""
    return data if isinstance(data, Path) else FRAME


def _warn_of_shift(table: Table) -> None:
    """Answers carry no key, so a row that is passed over pairs the later cycles with wrong ones."""
    lines = np.asarray(table.lines)
    first = lines[0] if table.remarks else min(lines[0], 2)
    for row in np.flatnonzero(lines != first + np.arange(len(lines)))[:1].tolist():
        log.warning(
            "%s: %s %d is cycle %d, as a blank row is no cycle. Write NaN in a row that lacks all values.",
            *(table.path, table.line_word, lines[row], row + 1),
        )


def _is_study(data: Path) -> bool:
    return data.suffix.lower() == ".toml"


def _only(cycles: Cycles, features: Sequence[str]) -> Cycles:
    columns = [cycles.features.index(name) for name in features]
    idle = None if cycles.idle is None else cycles.idle[:, columns]
    return replace(
        cycles, features=tuple(features), values=cycles.values[:, columns], idle=idle, sampled=None
    )


def _plan_for_table(table: Table, plan: DataPlan) -> DataPlan:
    """The study's rules, as far as the table has their fields. Runs cannot be done without."""

    def present(names: Sequence[str]) -> bool:
        return all(name == "position" or table.find(name) for name in names)

    changes: dict[str, object] = {key: () for key in ("unit", "order") if not present(getattr(plan, key))}
    if table.find(DAY_COLUMN) or not present(plan.day):
        changes["day"] = ()
    needed = [*plan.run_fields, *((*plan.unit, *plan.order) if isinstance(plan.run, RunRule) else ())]
    if plan.run and table.find(RUN_COLUMN):
        changes["run"] = (RUN_COLUMN,)
    elif lacking := [name for name in needed if not present([name])]:
        raise InputError(
            f'{table.path}: has no column "{lacking[0]}", by which the study tells runs apart; the bands '
            f"depend on that. Add it, or pass a study of the new data. {closest(lacking[0], table.columns)}"
        )
    return plan.model_copy(update=changes)


def _warn_of_new_faults(snapshot: Snapshot, field: Field, fault: Bools) -> None:
    known = np.unique(snapshot.cycles.label).tolist()
    new = fault & ~field.among([*known, *snapshot.study.labels()[snapshot.fault].faults])
    for row in np.flatnonzero(new)[:1].tolist():
        log.warning(
            "%s: %s is new to the study, and counts as a fault (%s with such labels). If it means healthy, "
            "write it as the study does.",
            *(field.place(row), shown(field.texts[row]), count(int(new.sum()), "cycle")),
        )


def _from_table(snapshot: Snapshot, features: Sequence[str], data: Tabular) -> Cycles:
    label, path = snapshot.study.labels().get(snapshot.fault), _origin_name(data)
    of_label = [label.field] if label else []
    table = _read_like_study(snapshot, data, [*of_label, *features[:11]])
    values, plan = _values(table, features, snapshot), _plan_for_table(table, snapshot.study.data)

    def field(name: str) -> Field:
        if name == "position" and not table.find(name):
            return Field(np.arange(len(table)).astype(np.str_), lambda row: str(path))
        is_quantity = name in plan.order or (label and name == label.field and label.has_limits)
        texts = (
            np.array(as_texts(table.measured(name, switches=name not in plan.order)))
            if is_quantity
            else table.texts(name)
        )
        return Field(texts, lambda row: table.place(row, name), table.options.missing)

    passes = np.ones(len(values), bool)
    for rules, wanted in ((plan.keep, True), (plan.drop, False)):
        for name in filter(table.find, rules):
            passes &= picked(field(name), name, rules[name], snapshot.study.data) == wanted
    if not passes.any():
        raise InputError(f"{path}: the study's keep and drop leave none of its rows. Pass other data.")
    if not passes.all():
        log.warning("%s: the study's keep and drop leave out %s.", path, count(int((~passes).sum()), "row"))
    kept = np.flatnonzero(passes & ~between_limits(field(label.field), label) if label else passes)
    if not len(kept):
        raise InputError(f"{path}: no row is within the limits of healthy or faults. Pass other data.")
    named = (*of_label, *plan.run_fields, *plan.unit, *plan.day, *plan.order)
    fields = {name: field(name).take(kept) for name in dict.fromkeys(named)}
    origin = np.array([f"{path.name}:{table.lines[row]}" for row in kept.tolist()])
    fault, labels = all_healthy(len(kept))
    if not label:
        log.warning(
            "%s: the study has no [label], so every row counts as healthy. To test faults, give a study of "
            "this table that has one.",
            path,
        )
    else:
        fault, labels = classify(fields[label.field], label, str(snapshot.path), plan.missing)
        if not label.has_limits:
            _warn_of_new_faults(snapshot, fields[label.field], fault)
    arranged = arrange(fields, plan, origin)
    rows, day = arranged.rows, arranged.day if plan.day == snapshot.study.data.day else None
    if table.find(DAY_COLUMN):
        written = field(DAY_COLUMN).take(kept[rows])
        written.require_filled("day")
        day = written.texts
    return Cycles(
        features=tuple(features),
        values=values[kept][rows],
        fault=fault[rows],
        label=labels[rows],
        run=arranged.run,
        run_kind=snapshot.cycles.run_kind,
        origin=origin[rows],
        unit=arranged.unit,
        day=day,
        ordered=bool(plan.order),
    )


def _require_same_features(snapshot: Snapshot, other: Gathered, features: Sequence[str], path: Path) -> None:
    recipes = recipes_of(other)
    for name in features:
        ours, theirs = snapshot.recipes.get(name), recipes.get(name)
        column = theirs.channel if theirs else name
        if column in other.units and (ours and ours.calibration) == (theirs and theirs.calibration):
            require_same_units({column: other.units[column]}, snapshot.units, path, "the design's data")
        if name not in other.reading.features:
            raise InputError(f'{path}: sensors: none gives "{name}". {closest(name, other.reading.features)}')
        for key in ("slice", "rate", "segment", "frequency_band") if ours and theirs else ():
            if getattr(ours, key) != getattr(theirs, key):
                raise InputError(
                    f'{path}: {key} of "{name}" is {getattr(theirs, key)}, but the monitor was designed with '
                    f"{getattr(ours, key)}. Use the same."
                )


def _warn_of_other_grades(snapshot: Snapshot, other: Gathered, features: Sequence[str], path: Path) -> None:
    grades = grades_of(other.reading, other.sensor_features)
    for part in snapshot.catalog.sensors:
        theirs = grades.get(part.name)
        if part.grade and theirs and theirs != part.grade and set(part.features) & set(features):
            log.warning(
                "%s: %s is tested at %s, but was validated at %s. State the same grade, unless these "
                "recordings are of the part itself.",
                *(path, part.name, theirs.in_words(), part.grade.in_words()),
            )


def _gathered_like(snapshot: Snapshot, features: Sequence[str], study: Study, path: Path) -> Gathered:
    """The data of another `study`, which must give these `features` as the design's did."""
    gathered = gather(study, path, design=snapshot.recipes)
    warn_of_gaps(gathered, path)
    _require_same_features(snapshot, gathered, features, path)
    _warn_of_other_grades(snapshot, gathered, features, path)
    if snapshot.trigger and gathered.reading.trigger not in (None, snapshot.trigger):
        raise InputError(f"{path}: data.cycle: is another trigger than the monitor's. Use the same.")
    return gathered


def _from_study(snapshot: Snapshot, features: Sequence[str], path: Path) -> Cycles:
    study = load_study(path)
    if snapshot.study.data.run and not study.data.run:
        raise InputError(
            f"{path}: data.run: missing, though the design has runs and the bands need them. Add it."
        )
    if not study.labels() and snapshot.study.labels():
        raise InputError(f"{path}: label: missing, though the design has one. Say which cycles are healthy.")
    if study.faults and snapshot.fault not in study.faults:
        raise InputError(
            f"{path}: faults: none is the monitor's ({snapshot.fault or 'unnamed'}). Give a [label] table."
        )
    if snapshot.fault and study.label and study.label.field != snapshot.study.faults[snapshot.fault].field:
        raise InputError(
            f'{path}: label: does not tell of "{snapshot.fault}". Give [faults.{snapshot.fault}].'
        )
    gathered = _gathered_like(snapshot, features, study, path)
    return _only(labelled_cycles(study, path, gathered)[snapshot.fault if study.faults else None], features)


def _from_monitors(snapshot: Snapshot, features: Sequence[str], folder: Path) -> Cycles:
    """Without the runs that the design has learned from, and the cycles of alarms, which are no fair test."""
    if not snapshot.recipes:
        raise InputError(f"{folder}: is a folder, and the study is a ready table. Give a table of features.")
    home, runs = snapshot.path.parent, runs_in(folder)
    learned = set(snapshot.design.run[snapshot.design.from_monitor].tolist())
    for why, left_out in (
        ("the monitor has learned from them", [run for run in runs if run_name(run, home) in learned]),
        ("they were kept because they alarmed", [run for run in runs if run.about.of_alarm]),
    ):
        if left_out := [run for run in left_out if run in runs]:
            log.warning("%s: left out, as %s: %s.", folder, why, count(len(left_out), "run"))
            runs = [run for run in runs if run not in left_out]
    if not runs:
        raise InputError(f"{folder}: no run is left to test on. Add some with `{step('record')}`.")
    cycles = _only(read_runs(runs, snapshot.channels, home).cycles, features)
    for column in np.flatnonzero(cycles.unrecorded).tolist():
        lacking = cycles.run[np.isnan(cycles.values[:, column])][0]
        raise InputError(
            f'{folder}: the run {lacking} lacks "{features[column]}", as another monitor recorded it. Move '
            "that run away, or record with this monitor."
        )
    return with_labels(cycles, snapshot.study, snapshot.fault, snapshot.cycles)


def _warn_of_new_gaps(snapshot: Snapshot, features: Sequence[str], values: Singles, path: Path) -> None:
    """A tree answers whatever is missing, but has learned nothing of a gap that the design never had."""
    missing = np.isnan(values)
    unforeseen = missing.any(axis=0) & (
        missing.all(axis=0) | ~np.isnan(snapshot.design.columns(features)).any(axis=0)
    )
    for column in np.flatnonzero(unforeseen).tolist():
        log.warning(
            '%s: "%s" is missing in %s of %s. The design had no such gaps, so those answers may be guesses.',
            *(path, features[column], f"{missing[:, column].sum():,}", count(len(values), "cycle")),
        )


def load_cases(snapshot: Snapshot, features: Sequence[str], data: "Tabular | None" = None) -> Cycles:
    """The held-out runs, or those of a labelled table, another study or a monitors' folder.

    They have just these features.
    """
    if data is None:
        return _only(snapshot.held_out, features)
    if isinstance(data, Path) and data.is_dir():
        cases = _from_monitors(snapshot, features, data)
    elif isinstance(data, Path) and _is_study(data):
        cases = _from_study(snapshot, features, data)
    else:
        cases = _from_table(snapshot, features, data)
    _warn_of_new_gaps(snapshot, features, cases.values, _origin_name(data))
    known = snapshot.cycles
    return replace(cases, unit=spelt_like(cases.unit, known.unit), day=spelt_like(cases.day, known.day))


def _recordings(
    snapshot: Snapshot, channels: Sequence[str], data: Path | None
) -> tuple[Study, Path, list[Source], Reading]:
    path = data or snapshot.path
    study = snapshot.present_study() if data is None else load_study(path) if _is_study(path) else None
    if study is None or not study.data.cycle or not snapshot.recipes:
        raise InputError(f"{path}: has features only. Replaying samples needs a study of raw recordings.")
    sources = find_sources(study, path)
    reading = planned_reading(study, path, sources, snapshot.recipes)
    for recipe in (recipe for channel in reading.channels for recipe in channel.recipes()):
        if recipe.channel in channels and snapshot.recipes.get(recipe.feature, recipe) != recipe:
            raise InputError(
                f'{path}: "{recipe.channel}" has another calibration, slice or rate than the firmware. '
                "Use the same, or test with features."
            )
    return study, path, sources, reading


def iter_samples(
    snapshot: Snapshot, cycles: Cycles, channels: Sequence[str], data: Path | None = None
) -> Iterator[dict[str, Floats]]:
    """Each cycle's samples as recorded, neither sliced nor calibrated, in the order of `cycles`.

    Those are a monitor's if `data` is its folder, and else the study's `own`.
    """
    if data and data.is_dir():
        paths = [on_disk(snapshot.path.parent / origin) for origin in cycles.origin.tolist()]
        for samples in recorded_samples(data, paths):
            if lacking := set(channels) - samples.keys():
                raise InputError(f'{data}: its monitor did not record "{min(lacking)}".')
            yield {channel: samples[channel] for channel in channels}
        return
    study, path, sources, reading = _recordings(snapshot, channels, data)
    wanted = set(cycles.origin.tolist())
    files = wanted if study.data.cycle == "file" else {re.sub(r":\d+$", "", origin) for origin in wanted}
    # Files give cycles in their own order, so the samples wait on disk rather than in memory.
    with tempfile.TemporaryFile() as spool:
        offsets = {}
        for source in sources:
            if source.files[0].name not in files:
                continue
            for cycle in cycles_with_grades(source, reading, FileNotes()):
                if (origin := origin_of(source, cycle.line, study.data)) in wanted:
                    offsets[origin] = spool.tell()
                    for channel in channels:
                        np.save(spool, cycle.samples[channel])
        if lacking := wanted - set(offsets):
            raise InputError(f"{path}: its data no longer has the cycle {min(lacking)}. Run select again.")
        for origin in cycles.origin.tolist():
            spool.seek(offsets[origin])
            yield {channel: np.load(spool) for channel in channels}
