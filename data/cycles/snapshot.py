"""The data as `select` froze it, so that a workspace is whole without the recordings."""

import contextlib
import io
import logging
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ...core.arrays import Bools, Ints
from ...core.errors import InputError, StaleError
from ...core.features.chain import Chain
from ...core.features.recipe import FeatureRecipe
from ...core.requirement import Requirement
from ...core.runtime import RuntimeSettings
from ...core.spelling import step
from ...core.text import count
from ...core.workspace.files import bytes_sha256, digest
from ...core.workspace.records import Record, Stored
from ..recordings.cache import Stamp
from ..recordings.gathering import further_files
from ..recordings.signal_chain import DeviceErrors
from ..recordings.sources import find_sources
from ..study.catalog import Catalog
from ..study.plan import DevicePlan, ModelPlan, Preset
from ..study.study import Study, load_study
from ..values.patterns import find_files, on_disk, path_text
from .cycles import Cycles, RunKind
from .dataset import Dataset, label_key, load_datasets
from .recognising import rows_in
from .splits import DESIGN_RUNS, HELD_OUT, assign_folds, hold_out, in_order_of_appearance

log = logging.getLogger(__name__)
_COLUMNS = ("values", "fault", "label", "run", "origin", "unit", "day", "idle", "sampled", "time", "recorder")


class _Header(Stored):
    id: str
    study: Study
    absolute_path: str
    relative_path: str | None
    catalog: Catalog
    recipes: Mapping[str, FeatureRecipe]
    fault: str | None
    requirement: Requirement
    notes: tuple[str, ...]
    source: tuple[Stamp, ...]
    run_kind: RunKind
    ordered: bool
    context: tuple[str, ...]
    sample_counts: Mapping[str, tuple[int, int]] = {}
    units: Mapping[str, str] = {}
    chain: Chain = Chain()
    wear_out: bool = False
    from_frame: bool = False
    usual_preset: Preset = ModelPlan().preset
    usual_runtime: Mapping[str, Any] = {}
    states_vote: bool = False


@dataclass(frozen=True, eq=False)
class Snapshot(Dataset):
    id: str
    """A hash of the content: of neither paths nor the times of files."""
    fold: Ints
    """Each cycle's fold, or -1 if it is held out."""
    usual_preset: Preset = ModelPlan().preset
    """What a study that names no preset got when this was taken."""
    usual_runtime: Mapping[str, Any] = field(default_factory=dict)
    """Likewise the keys of `[runtime]`, where their defaults have changed since."""
    states_vote: bool = False
    """Its `study` cannot tell, once stored, whether a vote of 1 of 1 was stated."""

    @cached_property
    def design(self) -> Cycles:
        return self.cycles.take(self.fold != HELD_OUT)

    @cached_property
    def held_out(self) -> Cycles:
        return self.cycles.take(self.fold == HELD_OUT)

    @property
    def design_fold(self) -> Ints:
        return np.asarray(self.fold[self.fold != HELD_OUT])

    def to_bytes(self, folder: Path | None = None) -> bytes:
        """Given the `folder` that it will lie in, it finds its study even after both have moved."""
        relative = None
        with contextlib.suppress(ValueError):  # on Windows, the two may be on different drives
            relative = folder and Path(os.path.relpath(_absolute(self.path), folder.resolve())).as_posix()
        header = _Header(
            **{name: getattr(self, name) for name in _Header.model_fields if hasattr(self, name)},
            absolute_path=path_text(str(_absolute(self.path))),
            relative_path=relative and path_text(relative),
            wear_out=self.cycles.wear_out,
            run_kind=self.cycles.run_kind,
            ordered=self.cycles.ordered,
            context=tuple(self.cycles.context),
        )
        arrays: dict[str, Any] = {name: getattr(self.cycles, name) for name in _COLUMNS}
        arrays |= {f"context_{index}": column for index, column in enumerate(self.cycles.context.values())}
        arrays |= {"fold": self.fold, "header": np.frombuffer(header.model_dump_json().encode(), np.uint8)}
        stream = io.BytesIO()
        np.savez_compressed(stream, **{name: array for name, array in arrays.items() if array is not None})
        return stream.getvalue()

    @classmethod
    def load(cls, path: Path, home: Path | None = None) -> Self:
        """`home` is the folder that it was written for, if it has been put aside."""
        try:
            with path.open("rb") as stream, np.load(stream, allow_pickle=False) as arrays:
                header = _Header.parse(arrays["header"].tobytes(), path)
                cycles = Cycles(
                    features=header.catalog.features,
                    run_kind=header.run_kind,
                    ordered=header.ordered,
                    wear_out=header.wear_out,
                    context={name: arrays[f"context_{index}"] for index, name in enumerate(header.context)},
                    **{name: arrays[name] for name in _COLUMNS if name in arrays},
                )
                fold = arrays["fold"]
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError(f"{path}: is missing or damaged. Run `{step('select')}` again.") from error
        study = on_disk(Path(header.absolute_path))
        if header.relative_path and (near := on_disk((home or path.parent) / header.relative_path)).is_file():
            study = _absolute(near)
        shared = {name: value for name, value in header if name in {one.name for one in fields(cls)}}
        return cls(**shared, path=study, cycles=cycles, fold=fold)

    def replacing(self, earlier: "Snapshot | None") -> Self:
        """With the id of the `earlier` one if that has the same content, so that its monitor stays."""
        if earlier and earlier.id != self.id and _content_id(earlier, earlier.fold) == self.id:
            return replace(self, id=earlier.id)
        return self

    def require_current(self, workspace_root: Path) -> None:
        """Refuse to go on if the study or its data has changed since `select`."""
        if not self.path.is_file():
            log.warning("%s: is gone, so changes to the study or its data cannot be noticed.", self.path)
        elif change := next(self._changes(), None):
            root = workspace_root.parents[1] if workspace_root.parent.name == "faults" else workspace_root
            again = step("select", self.path, out=root)
            raise StaleError(f"{root}: is out of date, as {change} since select. Run: {again}")

    def present_study(self) -> Study:
        """The study as its file now has it. A DataFrame that stood in for its files still does."""
        study = load_study(self.path, self.study.data.files[0] if self.from_frame else None)
        model, runtime = study.model, study.runtime
        return study.model_copy(
            update={
                "model": _with_defaults(model, {"preset": self.usual_preset}),
                "runtime": _with_defaults(runtime, self.usual_runtime),
            }
        )

    def present_device(self) -> DevicePlan:
        """The `[device]` that the study's file now has, or else the one that it had, with usable paths."""
        return (self.present_study() if self.path.is_file() else self.study).device.located(self.path.parent)

    @cached_property
    def runtime(self) -> RuntimeSettings:
        """The `[runtime]` that the study's file now has, or else the one that it had."""
        return (self.present_study() if self.path.is_file() else self.study).runtime

    def has_own_vote(self) -> bool:
        """Whether the study states a vote, be it only 1 of 1."""
        stated = _states_vote(self.present_study()) if self.path.is_file() else self.states_vote
        return stated or self.runtime.window > 1

    def _changes(self) -> Iterator[str]:
        study = self.present_study()
        then, now = (
            one.model_dump(mode="json", exclude={"device", "runtime"}) for one in (self.study, study)
        )
        for key in _differences(then, now):
            yield f"{key} in {self.path} has changed"
        if list(study.sensors) != list(self.study.sensors) or list(study.faults) != list(self.study.faults):
            yield f"the order of sensors or faults in {self.path} has changed"
        folder = self.path.parent
        if not any(find_files(folder, pattern, str(self.path)) for pattern in study.data.files):
            log.warning("%s: its data files are gone, so changes to them cannot be noticed.", self.path)
            return
        for stamp in self.source:
            if not on_disk(folder / stamp.name).is_file():
                yield f"{folder / stamp.name} has been removed"
            elif not stamp.matches(on_disk(folder / stamp.name)):
                yield f"{folder / stamp.name} has changed"
        known = {stamp.name for stamp in self.source}
        files = [file for source in find_sources(study, self.path) for file in source.files]
        yield from (
            f"{f.path} has been added" for f in files + further_files(study, self.path) if f.name not in known
        )


def _with_defaults(table: Record, defaults: Mapping[str, Any]) -> Record:
    return table.model_copy(update={key: defaults[key] for key in defaults.keys() - table.model_fields_set})


def _states_vote(study: Study) -> bool:
    return bool({"votes", "window"} & study.runtime.model_fields_set)


def _absolute(study: Path) -> Path:
    """A study that is itself a link still finds its data beside the link."""
    return study.parent.resolve() / study.name


def _differences(old: Any, new: Any, key: str = "") -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for name in old | new:
            yield from _differences(old.get(name), new.get(name), f"{key}.{name}".lstrip("."))
    elif old != new:
        yield key


def _content_id(dataset: Dataset, fold: Ints) -> str:
    """Of what `select` works on. The tables that name files count by their effect, so paths do not."""
    cycles = {one.name: getattr(dataset.cycles, one.name) for one in fields(Cycles) if one.name != "origin"}
    context = {f"context.{name}": column for name, column in cycles.pop("context").items()}
    described = {
        name: bytes_sha256(_comparable(value).tobytes()) if isinstance(value, np.ndarray) else value
        for name, value in (cycles | context | {"fold": fold, "sampled": dataset.cycles.as_sampled}).items()
    }
    settings = dataset.study.model_dump(mode="json", exclude={"data", "prices", "device"})
    facts = [
        dataset.fault,
        dataset.catalog,
        dataset.recipes,
        dataset.sample_counts,
        dataset.trigger,
        dataset.window,
        {name: one for name, one in dataset.chain.converters.items() if one.reference},
    ]
    return digest([settings, *facts, described])[:16]


def _comparable(array: NDArray[Any]) -> NDArray[Any]:
    """Names count only by how they group the cycles, and NaNs not by their bits."""
    return in_order_of_appearance(array) if array.dtype.kind == "U" else np.nan_to_num(array, nan=np.inf)


def _require_runs(cycles: Cycles, model: ModelPlan, where: str) -> None:
    """A distance needs no faulty runs."""
    for kind, members in [("healthy", ~cycles.fault), *[("faulty", cycles.fault)] * (model.kind == "tree")]:
        if (runs := len(np.unique(cycles.run[members]))) < DESIGN_RUNS:
            raise InputError(
                f"{where}: the {kind} cycles come from {count(runs, 'run')}, and cross-validation needs "
                f"{DESIGN_RUNS}. Record more, or cut them into blocks of time with run = {{ blocks = 10 }}."
            )


def _held_out(study: Study, labelled: Sequence[Cycles], earlier: Ints | None) -> Bools:
    """Runs keep their `earlier` sides, unless that leaves a side short of a class which it could have."""
    plan = study.validation
    fresh = hold_out(labelled, plan.holdout, plan.seed)
    if earlier is None or not earlier.any():
        return fresh

    def runs(held: Bools) -> Ints:
        parts = (
            (one, side & kind)
            for one in labelled
            for side in (held, ~held)
            for kind in (one.fault, ~one.fault)
        )
        return np.array([min(len(np.unique(one.run[rows])), DESIGN_RUNS) for one, rows in parts])

    kept = hold_out(labelled, plan.holdout, plan.seed, earlier)
    least = np.minimum(runs(fresh), np.tile([1, 1, DESIGN_RUNS, DESIGN_RUNS], len(labelled)))
    if (runs(kept) >= least).all():
        return kept
    log.warning("The runs were split afresh, as their earlier sides would leave one short of a class.")
    return fresh


def split(
    study: Study, path: Path, labelled: Mapping[str | None, Cycles], earlier: Ints | None = None
) -> dict[str | None, Ints]:
    """Each cycle's fold, for each fault. All faults hold out the same runs. See `hold_out`."""
    plan, folds = study.validation, {}
    design = ~_held_out(study, list(labelled.values()), earlier)
    for fault, cycles in labelled.items():
        _require_runs(cycles, study.model, label_key(path, fault) if study.labels() else f"{path}: data.run")
        folds[fault] = np.full(len(cycles), HELD_OUT, np.int64)
        folds[fault][design] = assign_folds(
            cycles.fault[design], cycles.run_codes()[design], plan.folds, plan.seed
        )
    return folds


def _earlier_sides(dataset: Dataset, snapshots: Sequence[Snapshot]) -> Ints:
    """For `hold_out`, by the first of these that had the cycle, among those that were split by its rules."""

    def rules(study: Study) -> tuple[object, ...]:
        return study.validation.holdout, study.validation.seed, study.data.run

    sides = np.zeros(len(dataset.cycles), np.int64)
    for one in (one for one in reversed(snapshots) if rules(one.study) == rules(dataset.study)):
        rows, theirs = rows_in(one, dataset), np.where(one.fold == HELD_OUT, 1, -1)
        if (known := rows >= 0).any():  # then a run whose values were corrected is known by its name
            edited = ~np.isin(one.cycles.run, one.cycles.run[rows[known]])
            by_name = dict(zip(one.cycles.run[edited].tolist(), theirs[edited].tolist(), strict=True))
            named = np.array([by_name.get(run, 0) for run in dataset.cycles.run.tolist()])
            sides = np.where(known, theirs[rows], np.where(named == 0, sides, named))
    return sides


def take_snapshots(
    study_path: Path,
    frame: Path | None = None,
    device: DeviceErrors = lambda *_: None,
    earlier: Sequence[Snapshot] = (),
) -> list[Snapshot]:
    """One for each fault. Runs keep the sides that they had in `earlier` ones. See `load_datasets`."""
    datasets = load_datasets(study_path, frame, device)
    labelled = {dataset.fault: dataset.cycles for dataset in datasets}
    folds = split(datasets[0].study, study_path, labelled, _earlier_sides(datasets[0], earlier))
    return [
        Snapshot(
            **vars(d),
            id=_content_id(d, folds[d.fault]),
            fold=folds[d.fault],
            states_vote=_states_vote(d.study),
        )
        for d in datasets
    ]
