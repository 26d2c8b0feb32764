"""The cycles that running monitors recorded, read with a study's recipes, to test on or to design on."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Bools, Floats, Singles, Texts
from ...core.errors import InputError, closest
from ...core.spelling import step
from ...core.text import count, listed
from ..recordings.cache import FOLDER, Cache, Stamp, open_cache
from ..recordings.channels import Channel
from ..recordings.cutting import cut_cycles
from ..recordings.extraction import sample_counts
from ..recordings.gathering import read_sources
from ..recordings.monitor_runs import HEALTHY, RUN_FILE, UNLABELLED, RunFolder, find_runs
from ..recordings.sources import Reading, Source
from ..recordings.statements import FileNotes
from ..study.fields import Field, classify
from ..study.study import Study
from ..study.vocabulary import DataPlan, LabelPlan
from ..values.cells import folded
from ..values.patterns import Found, path_text, relative_name
from .cycles import IN_SERVICE, OF_AN_ALARM, OF_THE_STUDY, Cycles
from .runs import spelt_like

log = logging.getLogger(__name__)
_AS_WRITTEN = DataPlan(files=("*",), separator=",", decimal=".", header_line=1)


@dataclass(frozen=True, eq=False)
class Monitored:
    """Cycles that are not yet labelled. A feature that a run did not record is NaN."""

    cycles: Cycles
    stamps: tuple[Stamp, ...]
    sample_counts: Mapping[str, tuple[int, int]]
    simulated: bool


def runs_in(folder: Path) -> list[RunFolder]:
    """Those that have cycles and a label."""
    if not (runs := [run for run in find_runs(folder) if run.cycle_files()]):
        raise InputError(
            f"{folder}: holds no run that a monitor recorded, as LABEL/UNIT/RUN/{RUN_FILE}. Name the folder "
            f"that `{step('record')}` wrote to. A capture's recordings are read by their study.toml."
        )
    if unlabelled := [run for run in runs if folded(run.label) == UNLABELLED]:
        log.warning(
            '%s: left out, as nobody has said what state the machine was in: %s. Move each to "%s", or to '
            "the name of its fault.",
            *(folder / UNLABELLED, count(len(unlabelled), "run"), folder / HEALTHY),
        )
    return [run for run in runs if folded(run.label) != UNLABELLED]


def _reading(run: RunFolder, channels: Sequence[Channel], idle: bool) -> Reading:
    """Of those `channels` that the run holds, or of their features."""
    about, known = run.about, {one.feature: one for channel in channels for one in channel.recipes()}
    other = "Restore the study's setting, or move the run out of the folder."
    if not about.channels:
        if unlike := [one for one in about.features if known.get(one.feature, one) != one]:
            raise InputError(
                f'{run.path}: holds features only, and the study now computes "{unlike[0].feature}" in '
                f"another way. {other}"
            )
        features = tuple(one.feature for one in about.features if one.feature in known)
        return Reading(_AS_WRITTEN, features, (), (), ())
    fastest, own = max(one.rate or 0 for one in about.channels.values()) or None, []
    for channel in channels:
        if recorded := about.channels.get(channel.name):
            same_rate = not (channel.rate and recorded.rate) or np.isclose(channel.rate, recorded.rate)
            if not same_rate or recorded.calibration != channel.calibration:
                raise InputError(
                    f'{run.path}: "{channel.name}" was recorded with another rate or calibration than the '
                    f"study now has. {other}"
                )
            pace = recorded.rate / fastest if recorded.rate and fastest else 1.0
            own.append(replace(channel, made=None, pace=pace))
    of_samples = {"cycle": "file", "rate": fastest, "time": False, "long": False, "idle": (0,) * idle}
    plan = _AS_WRITTEN.model_copy(update=of_samples)
    return Reading(
        plan, tuple(one.feature for channel in own for one in channel.recipes()), tuple(own), (), ()
    )


def run_name(run: RunFolder, base: Path) -> str:
    """Its path from the folder `base`, which holds the study."""
    return path_text(relative_name(run.path, base))


def _source(file: Path, run: str) -> Source:
    return Source((Found(f"{run}/{file.name}", str(file), {}),), {})


def _read_alike(
    runs: Sequence[RunFolder], reading: Reading, features: Sequence[str], base: Path, cache: Cache
) -> Monitored:
    files = [
        (run, _source(file, name))
        for run in runs
        for name in [run_name(run, base)]
        for file in run.cycle_files()
    ]
    if not reading.features:
        held = listed(runs[0].about.channels or (one.feature for one in runs[0].about.features))
        raise InputError(f"{runs[0].path}: holds {held}, which the study does not have. Move the run away.")
    read = read_sources([source for _, source in files], reading, cache, quiet=not reading.channels)
    if len(read.source_of) != len(files):
        twice = files[int(np.bincount(read.source_of).argmax())][1].files[0].path
        raise InputError(f"{twice}: has several rows, and a cycle's features are one. Restore or remove it.")
    column = {name: at for at, name in enumerate(features)}

    def widened(table: Singles) -> Singles:
        whole = np.full((len(files), len(features)), np.nan, np.float32)
        if table.shape[1]:
            whole[:, [column[name] for name in reading.features]] = table
        return whole

    origin = np.array([source.files[0].name for _, source in files])
    cycles = Cycles(
        features=tuple(features),
        values=widened(read.block.values),
        idle=widened(read.block.idle),
        fault=np.zeros(len(files), bool),
        label=np.array([run.label for run, _ in files]),
        run=np.array([name.rpartition("/")[0] for name in origin.tolist()]),
        run_kind="declared",
        origin=origin,
        unit=np.array([run.unit for run, _ in files]),
        day=np.array([run.about.started.date().isoformat() for run, _ in files]),
        ordered=True,
        recorder=np.array([OF_AN_ALARM if run.about.of_alarm else IN_SERVICE for run, _ in files]),
    )
    counts = sample_counts(reading.channels, read.block.health)
    return Monitored(cycles, tuple(read.stamps), counts, any(run.about.simulated for run in runs))


def read_runs(
    runs: Sequence[RunFolder], channels: Sequence[Channel], base: Path, idle: bool = False
) -> Monitored:
    """With every feature of the study's `channels`. Cycles are named by their paths from `base`."""
    features = [one.feature for channel in channels for one in channel.recipes()]
    with open_cache(runs[0].path.parents[2] / FOLDER) as cache:
        alike = groupby(runs, lambda run: _reading(run, channels, idle))
        parts = [_read_alike(list(own), reading, features, base, cache) for reading, own in alike]
    return Monitored(
        _end_to_end([part.cycles for part in parts]),
        tuple(stamp for part in parts for stamp in part.stamps),
        widest(*(part.sample_counts for part in parts)),
        any(part.simulated for part in parts),
    )


def widest(*counts: Mapping[str, tuple[int, int]]) -> dict[str, tuple[int, int]]:
    """By channel, the fewest and the most samples that any of these `counts` has."""
    ends = {name: [one[name] for one in counts if name in one] for own in counts for name in own}
    return {name: (min(low for low, _ in own), max(high for _, high in own)) for name, own in ends.items()}


def _end_to_end(parts: Sequence[Cycles]) -> Cycles:
    """With the columns that the first has."""
    arrays = (one.name for one in fields(Cycles) if isinstance(getattr(parts[0], one.name), np.ndarray))
    joined: dict[str, Any] = {name: np.concatenate([getattr(one, name) for one in parts]) for name in arrays}
    joined["context"] = {name: np.hstack([one.context[name] for one in parts]) for name in parts[0].context}
    return replace(parts[0], **joined)


def with_labels(cycles: Cycles, study: Study, fault: str | None, known: Cycles) -> Cycles:
    """The `cycles` for this `fault` of the `study`, with names that are spelt like the `known` ones."""
    named = Field(cycles.label, lambda row: cycles.run[row])
    is_healthy = named.mapped(folded) == HEALTHY
    faulty, label = _classes(named.take(np.flatnonzero(~is_healthy)), study, fault)
    in_fault, labels = np.zeros(len(cycles), bool), cycles.label.astype(object)
    in_fault[~is_healthy], labels[~is_healthy] = faulty, label
    labels[~in_fault] = known.label[~known.fault][0]
    return replace(
        cycles,
        fault=in_fault,
        label=np.asarray(spelt_like(labels.astype(np.str_), known.label)),
        unit=spelt_like(cycles.unit, known.unit),
    )


def _classes(named: Field, study: Study, fault: str | None) -> tuple[Bools, Texts]:
    """Of labels other than `healthy`. With several faults, such a label names those that were there."""
    if not len(named.texts):
        return np.zeros(0, bool), named.texts
    if fault is None:
        plan = study.label or LabelPlan(field="label", healthy=(HEALTHY,))
        return classify(named, plan, "the study's [label]")
    names = {folded(name) for name in study.faults}
    named.refuse(
        named.mapped(lambda text: not names.issuperset(folded(part) for part in text.split("+"))),
        f'names no fault of the study. Write "{HEALTHY}", or faults joined by +. {closest("", study.faults)}',
    )
    has_it = named.mapped(lambda text: folded(fault) in [folded(part) for part in text.split("+")])
    return has_it, np.full(len(has_it), fault)


def to_learn_from(study: Study, path: Path, channels: Sequence[Channel]) -> Monitored | None:
    """What the folders of the study at `path` hold; None if nothing."""
    found = {
        run.path.resolve(): run for name in study.data.from_monitors for run in runs_in(path.parent / name)
    }
    runs = sorted(found.values(), key=lambda run: run.about.started)
    return read_runs(runs, channels, path.parent, bool(study.data.idle)) if runs else None


def without_found_faults(labelled: Mapping[str | None, Cycles]) -> dict[str | None, Cycles]:
    """Faulty cycles that were kept because they alarmed are the easy ones, and would flatter the TPR."""
    first = next(iter(labelled.values()))
    found = np.any([one.fault for one in labelled.values()], axis=0) & (first.recorder == OF_AN_ALARM)
    if found.any():
        log.warning(
            "%s: left out, with any like it, as the cycles of a true alarm would flatter the TPR. Record the "
            "faulty machine with `%s`.",
            *(first.run[found][0], step("record")),
        )
    return {fault: cycles.take(~found) for fault, cycles in labelled.items()}


def followed_by(own: Cycles, later: Cycles) -> Cycles:
    """A monitor's cycles have been through a device already, and have no context."""
    own = replace(own, recorder=np.full(len(own), OF_THE_STUDY))
    context: dict[str, Floats | Texts] = {
        name: np.full(len(later), "" if column.dtype.kind == "U" else np.nan)
        for name, column in own.context.items()
    }
    time = None if own.time is None else np.nanmax(own.time) + 1 + np.arange(len(later), dtype=np.float64)
    return _end_to_end([own, replace(later, sampled=later.values, context=context, time=time)])


def recorded_samples(
    runs: Sequence[RunFolder], channels: Sequence[Channel], files: Sequence[Path]
) -> Iterator[Mapping[str, Floats]]:
    """Of these cycles' `files` among the `runs`, for those of the `channels` that each holds."""
    readings = {run.path.resolve(): _reading(run, channels, False) for run in runs}
    for file in files:
        if not (reading := readings[file.parent.resolve()]).channels:
            raise InputError(f"{file.parent}: has features only, so it has no samples to replay.")
        yield next(cut_cycles(_source(file, file.parent.name), reading, FileNotes())).samples
