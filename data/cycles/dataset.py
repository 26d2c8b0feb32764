"""A study with its data read, labelled and priced."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ...core.errors import InputError, closest
from ...core.features.chain import Chain
from ...core.features.recipe import FeatureRecipe
from ...core.features.trigger import Trigger
from ...core.requirement import Requirement
from ...core.text import count, listed
from ..recordings.cache import Stamp
from ..recordings.channels import Channel, channel_of
from ..recordings.degrading import grades_of
from ..recordings.extraction import HEALTH
from ..recordings.gathering import Gathered, gather
from ..recordings.signal_chain import DeviceErrors
from ..study.catalog import Catalog
from ..study.fields import all_healthy, classify, require_classes
from ..study.study import CYCLES_LEFT, Study, load_study
from ..values.patterns import literal, relative_name
from .cycles import Cycles
from .label_leaks import DROP_FLAGS, flags_among, flags_in_words
from .monitored import followed_by, to_learn_from, widest, with_labels, without_found_faults
from .prices import build_catalog
from .runs import arrange

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Dataset:
    study: Study
    path: Path
    """The study file."""
    catalog: Catalog
    cycles: Cycles
    recipes: Mapping[str, FeatureRecipe]
    """By feature; empty for a ready table."""
    fault: str | None
    """Its name in a study of several faults."""
    requirement: Requirement
    notes: tuple[str, ...]
    """Caveats to show with every result."""
    source: tuple[Stamp, ...]
    """The files that were read."""
    sample_counts: Mapping[str, tuple[int, int]] = field(default_factory=dict, kw_only=True)
    """By channel, the fewest samples in a slice and the most in a cycle."""
    units: Mapping[str, str] = field(default_factory=dict, kw_only=True)
    """By channel before calibration, or by column of a ready table, where the study or a file states them."""
    chain: Chain = field(default=Chain(), kw_only=True)
    """The errors of sampling that a design allows for."""
    from_frame: bool = field(default=False, kw_only=True)
    """Whether a DataFrame stood in for the study's files."""

    @property
    def channels(self) -> list[Channel]:
        """Those that its recipes are of."""
        parts, found = self.study.parts(), {}
        for sensor in self.catalog.sensors if self.recipes else ():
            for recipe in map(self.recipes.__getitem__, sensor.features):
                if recipe.channel not in found or recipe.segment:
                    channel = channel_of(recipe.channel, parts[sensor.name], self.study.data)
                    found[recipe.channel] = (
                        channel.divided(recipe.segment.length) if recipe.segment else channel
                    )
        return list(found.values())

    @property
    def trigger(self) -> Trigger | None:
        """What starts a cycle in a continuous stream."""
        return self.study.trigger(list(dict.fromkeys(recipe.channel for recipe in self.recipes.values())))

    @property
    def trigger_sensor(self) -> str | None:
        """The sensor that every BOM needs for that."""
        return self.study.trigger_sensor()

    @property
    def window(self) -> int | None:
        """The samples in a cycle, if cycles are windows that follow each other."""
        return self.study.data.cut.window if self.study.data.cut else None


def label_key(path: Path, fault: str | None) -> str:
    return f"{path}: faults.{fault}" if fault else f"{path}: label"


def labelled_cycles(study: Study, path: Path, gathered: Gathered) -> dict[str | None, Cycles]:
    """The same cycles once for each fault."""
    arranged = arrange(gathered.fields, study.data, gathered.origin)
    rows, labelled = arranged.rows, {}
    values = gathered.values[rows]
    idle, sampled = (None if own is None else own[rows] for own in (gathered.idle, gathered.sampled))
    context = {name: gathered.fields[name].as_context()[rows] for name in study.data.context}
    missing = (*study.data.missing, *(study.data.side.missing if study.data.side else ()))
    for name in study.labels() or [None]:
        fault, label = all_healthy(len(gathered.origin))
        if plan := study.labels().get(name):
            fault, label = classify(gathered.fields[plan.field], plan, label_key(path, name), missing)
        labelled[name] = Cycles(
            features=gathered.reading.features,
            values=values,
            fault=fault[rows],
            label=label[rows],
            run=arranged.run,
            run_kind=arranged.run_kind,
            origin=gathered.origin[rows],
            unit=arranged.unit,
            day=arranged.day,
            ordered=bool(study.data.order),
            context={field: column for field, column in context.items() if not plan or field != plan.field},
            idle=idle,
            sampled=sampled,
            time=arranged.time,
            wear_out=study.wears_out(name),
        )
    return labelled


def recipes_of(gathered: Gathered) -> dict[str, FeatureRecipe]:
    return {recipe.feature: recipe for channel in gathered.reading.channels for recipe in channel.recipes()}


def warn_of_gaps(gathered: Gathered, path: Path) -> None:
    for index, channel in enumerate(gathered.reading.channels):
        samples, gaps = (gathered.health[:, index, HEALTH.index(name)] for name in ("samples", "gaps"))
        if not samples.any():
            raise InputError(f'{path}: data.slice: holds no samples of "{channel.name}". Start it earlier.')
        due = channel.slice[1] - channel.slice[0] if channel.slice and channel.slice[1] else 1
        for wrong, problem in (
            (gaps > 0, "has gaps in {}, so its features are missing there"),
            (samples < due, "ends before the slice does in {}"),
        ):
            if wrong.any():
                problem = problem.format(count(int(wrong.sum()), "cycle"))
                log.warning(
                    '%s: "%s" %s (first: %s).', path, channel.name, problem, gathered.origin[wrong][0]
                )
    if gathered.idle is not None and np.isnan(gathered.idle).all():
        raise InputError(f"{path}: data.idle: holds no samples in any cycle. Start it earlier.")
    empty = np.isnan(gathered.values).all(axis=0)
    if empty.any():
        log.warning('%s: "%s" has no value in any cycle.', path, gathered.reading.features[empty.argmax()])


def switch_features(study: Study, gathered: Gathered) -> set[str]:
    """Those of the sensors that really give only a few values."""
    switches = (name for name, sensor in study.sensors.items() if sensor.switch)
    return {feature for name in switches for feature in gathered.sensor_features[name]}


def notes_on(study: Study, gathered: Gathered, cycles: Cycles) -> tuple[str, ...]:
    notes = list(study.notes)
    if not cycles.fault.any():
        why = (
            f'Every cycle is healthy by "{study.label.field}"'
            if study.label
            else "With no [label], every cycle counts as healthy"
        )
        notes.append(f"{why}, so the monitor learns all of them as normal. Leave out any that may be faulty.")
    if flags := flags_among(cycles.own, switch_features(study, gathered)):
        notes.append(f"{flags_in_words(flags)} {DROP_FLAGS}")
    if cycles.run_kind == "cycles":
        notes.append(
            "The study names no runs, so each cycle counts as one. If cycles were recorded back to back, "
            "the rates are optimistic and the bands too narrow: set data.run."
        )
    if cycles.run_kind == "time_blocks":
        these = cycles.equipment()
        notes.append(f"Runs are blocks of time, not separate set-ups, so the bands speak only for {these}.")
    if any(label.field == CYCLES_LEFT for label in study.labels().values()):
        notes.append(
            "The label is derived: it takes each unit's last recorded cycle for the end of its life."
        )
    if any(label.has_limits and label.faults for label in study.labels().values()):
        notes.append("Any cycles between the healthy and the faulty limit are left out of the rates.")
    if grades := list(study.grades()):
        notes.append(
            f"Results with {', '.join(grades)} rest on degraded recordings of other parts, not on their own. "
            "Record with such a part before buying many."
        )
    return (*notes, *_notes_on_service(gathered, cycles))


def _notes_on_service(gathered: Gathered, cycles: Cycles) -> Iterator[str]:
    lacking = {
        name for name, is_lacking in zip(cycles.features, cycles.unrecorded, strict=True) if is_lacking
    }
    usable = {name: set(own) - lacking for name, own in gathered.sensor_features.items()}
    if lacking:
        partly = [name for name, own in usable.items() if 0 < len(own) < len(gathered.sensor_features[name])]
        yield (
            f"The monitors' runs all hold only {listed((name for name in usable if usable[name]), 8)}, so no "
            "other sensor was tried"
            + (f", nor every feature of {listed(partly, 8)}" if partly else "")
            + ". To try all, leave out data.from_monitors."
        )


def _require_fit(gathered: Gathered, path: Path) -> None:
    """A wiring that is not that of the recorded sensor would make it look useless."""
    converters = gathered.reading.chain.converters if gathered.reading.chain else {}
    for index, channel in enumerate(gathered.reading.channels):
        if converter := converters.get(channel.name):
            raw = gathered.health[:, index, [HEALTH.index("low"), HEALTH.index("high")]]
            lows, highs = np.sort(channel.calibration.gain * raw + channel.calibration.offset).T
            converter.beyond(lows, highs, f"{path}: its device's wiring: channels.{channel.name}")


def _require_conditions(study: Study, gathered: Gathered, path: Path) -> None:
    for name in study.model.compensate:
        if name not in study.parts() and name not in gathered.reading.features:
            raise InputError(
                f'{path}: model.compensate: "{name}" is no sensor, and a device must read the condition. Add '
                f"it to [sensors] with its price. {closest(name, study.sensors)}"
            )


def read_labelled(
    study: Study, path: Path, device: DeviceErrors | None = None
) -> tuple[Gathered, dict[str | None, Cycles]]:
    """The data of a study to select on, which must hold healthy cycles. See `gather`.

    The cycles of monitors follow the study's own, and have no rows in what was gathered.
    """
    gathered = gather(study, path, device=device)
    warn_of_gaps(gathered, path)
    _require_fit(gathered, path)
    _require_conditions(study, gathered, path)
    labelled = labelled_cycles(study, path, gathered)
    for fault, plan in study.labels().items():
        cycles, both = labelled[fault], bool(study.faults) or study.model.kind == "tree"
        if plan.field in study.data.keep | study.data.drop:  # which explains any label that is absent
            plan = plan.model_copy(update={"faults": plan.faults or tuple(cycles.label[cycles.fault][:1])})
        require_classes(cycles.fault, cycles.label, plan, label_key(path, fault), both=both)
    if not (later := to_learn_from(study, path, gathered.reading.channels)):
        return gathered, labelled
    if later.simulated and not study.simulated:
        raise InputError(
            f"{path}: data.from_monitors: holds runs of a simulated machine. Move them away, or mark the "
            "study with simulated = true."
        )
    added = without_found_faults(
        {one: with_labels(later.cycles, study, one, labelled[one]) for one in labelled}
    )
    labelled = {fault: followed_by(own, added[fault]) for fault, own in labelled.items()}
    if next(iter(labelled.values())).unrecorded.all():
        raise InputError(
            f"{path}: data.from_monitors: no sensor is in all of its runs, so no BOM can learn from them "
            "all. Keep the runs of each BOM in a folder of their own, and name one."
        )
    stamps, counts = (*gathered.stamps, *later.stamps), widest(gathered.sample_counts, later.sample_counts)
    return replace(gathered, stamps=stamps, sample_counts=counts), labelled


def load_datasets(
    study_path: Path, frame: Path | None = None, device: DeviceErrors | None = None
) -> list[Dataset]:
    """One for each fault.

    `frame` is a stored DataFrame, to be read in place of the study's files. With `device`, raw recordings
    also go through the signal chain.
    """
    study = load_study(study_path, literal(relative_name(frame, study_path.parent)) if frame else None)
    gathered, labelled = read_labelled(study, study_path, device)
    grades = grades_of(gathered.reading, gathered.sensor_features)
    catalog = build_catalog(study, study_path, gathered.sensor_features, grades)
    return [
        Dataset(
            study=study,
            path=study_path,
            catalog=catalog,
            cycles=cycles,
            recipes=recipes_of(gathered),
            fault=fault,
            requirement=study.requirement_of(fault),
            notes=notes_on(study, gathered, cycles),
            source=gathered.stamps,
            sample_counts=gathered.sample_counts,
            units=gathered.units,
            chain=gathered.reading.chain or Chain(),
            from_frame=frame is not None,
        )
        for fault, cycles in labelled.items()
    ]
