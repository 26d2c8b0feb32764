"""The cycles that running monitors recorded, read with a study's recipes, to test on or to design on."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Bools, Floats, Texts
from ...core.errors import InputError, closest
from ...core.progress import task
from ...core.spelling import step
from ...core.text import count
from ..recordings.cache import FOLDER, Stamp, open_cache
from ..recordings.channels import Channel
from ..recordings.extraction import require_room, sample_counts
from ..recordings.monitor_reading import channels_in, read_columns, read_run
from ..recordings.monitor_runs import HEALTHY, RUN_FILE, UNLABELLED, RunFolder, find_runs
from ..study.fields import Field, classify
from ..study.study import Study
from ..study.vocabulary import LabelPlan
from ..values.cells import folded
from ..values.patterns import path_text, relative_name
from .cycles import IN_SERVICE, OF_AN_ALARM, OF_THE_STUDY, Cycles
from .runs import spelt_like

log = logging.getLogger(__name__)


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


def run_name(run: RunFolder, base: Path) -> str:
    """Its path from the folder `base`, which holds the study."""
    return path_text(relative_name(run.path, base))


def read_runs(
    runs: Sequence[RunFolder], channels: Sequence[Channel], base: Path, idle: bool = False
) -> Monitored:
    """With every feature of the study's `channels`. Cycles are named by their paths from `base`."""
    names, blocks, stamps, counts = [run_name(run, base) for run in runs], [], [], []
    with open_cache(runs[0].path.parents[2] / FOLDER) as cache, task("Reading runs", len(runs)) as advance:
        for run, name in zip(runs, names, strict=True):
            block, own = read_run(run, name, channels, idle, cache)
            blocks.append(block)
            stamps += own
            counts.append(sample_counts(channels_in(run, channels), block.health))
            require_room(len(stamps), block.values.shape[1], run.path)
            advance(1)
    sizes = [len(block.lines) for block in blocks]
    cycles = Cycles(
        features=tuple(one.feature for channel in channels for one in channel.recipes()),
        values=np.concatenate([block.values for block in blocks]),
        idle=np.concatenate([block.idle for block in blocks]),
        fault=np.zeros(len(stamps), bool),
        label=np.repeat([run.label for run in runs], sizes),
        run=np.repeat(names, sizes),
        run_kind="declared",
        origin=np.array([stamp.name for stamp in stamps]),
        unit=np.repeat([run.unit for run in runs], sizes),
        day=np.repeat([run.about.started.date().isoformat() for run in runs], sizes),
        ordered=True,
        recorder=np.repeat([OF_AN_ALARM if run.about.of_alarm else IN_SERVICE for run in runs], sizes),
    )
    return Monitored(cycles, tuple(stamps), widest(*counts), any(run.about.simulated for run in runs))


def widest(*counts: Mapping[str, tuple[int, int]]) -> dict[str, tuple[int, int]]:
    """By channel, the fewest and the most samples that any of these `counts` has."""
    ends = {name: [one[name] for one in counts if name in one] for own in counts for name in own}
    return {name: (min(low for low, _ in own), max(high for _, high in own)) for name, own in ends.items()}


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
    context = {
        name: np.append(column, np.full(len(later), "" if column.dtype.kind == "U" else np.nan))
        for name, column in own.context.items()
    }
    time = None if own.time is None else np.nanmax(own.time) + 1 + np.arange(len(later), dtype=np.float64)
    parts = own, replace(later, sampled=later.values, time=time)
    arrays = (one.name for one in fields(Cycles) if isinstance(getattr(own, one.name), np.ndarray))
    joined: dict[str, Any] = {name: np.concatenate([getattr(one, name) for one in parts]) for name in arrays}
    return replace(own, **joined, context=context)


def recorded_samples(folder: Path, files: Sequence[Path]) -> Iterator[Mapping[str, Floats]]:
    """Of these cycles' `files`, which are of runs in the `folder`."""
    channels = {run.path.resolve(): list(run.about.channels) for run in find_runs(folder)}
    for file in files:
        if not (names := channels[file.parent.resolve()]):
            raise InputError(f"{file.parent}: has features only, so it has no samples to replay.")
        yield read_columns(file, names)
