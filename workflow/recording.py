"""Recording a run from a capture firmware, or from a monitor that goes on deciding."""

import logging
import math
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from itertools import islice
from pathlib import Path

from ..core.errors import DeviceError, InputError
from ..core.monitor import Monitor
from ..core.progress import task
from ..core.spelling import option, step
from ..core.text import count
from ..core.workspace.files import AnyPath
from ..core.workspace.records import Record
from ..data.recordings.monitor_runs import run_folder
from ..data.simulation.rig import RATE, SAMPLES
from ..deploy.capture.channels import MONITOR_PAYLOAD, CaptureChannel, needed_baud
from ..deploy.capture.folder import STUDY, Capture, CaptureFolder, as_folder_name, check_folder_name
from ..deploy.capture.monitored import (
    FeatureColumns,
    RunWriter,
    SampleColumns,
    new_run,
    survey_shape,
    surveyed_cycles,
    trims_of,
)
from ..deploy.capture.recorder import REMEDIES, Assembler, Flaw, describe_channels, end_stream, stream_cycles
from ..deploy.link.client import Device
from ..deploy.link.protocol import Capability
from ..deploy.runtime.streams import recipes_of
from ..hil_tests.bench import Target
from ..hil_tests.standing import switched_on
from .fleet import Fleet, connected, on_each
from .workspace import Workspace

DEFAULT_UNIT = "unit1"
RUN_NAME = "%Y%m%d-%H%M%S"
_MOST_STROKES = 10_000
_MOST_LOST = 3
"""A stream is given up once it has lost so many cycles, and more than one for every three that came."""

_log = logging.getLogger(__name__)


class Recording(Record):
    study: str | None
    """The drafted study of a capture firmware's folder; null for a monitor's run."""
    label: str
    unit: str
    run: str
    channels: tuple[CaptureChannel, ...]
    """Empty if only features were taken."""
    cycles: int
    left_out: dict[Flaw, int]
    """Cycles that began but were not written, by reason."""
    lost_frames: int
    """Whole cycles may have been lost with these."""
    test_pattern: bool
    interrupted: bool = False
    """Ctrl-C ended it."""
    missed: int = 0
    """A monitor's cycles between the first and the last that were not written, whatever the reason."""
    features: tuple[str, ...] = ()
    """Those that were taken in place of samples."""
    why_features: str | None = None
    with_samples: int = 0
    """Of a monitor's cycles. If features took over after some, these are in the run `RUN-features`."""

    def lines(self) -> list[str]:
        """For the terminal. The first can stand alone."""
        what = "a test pattern on " * self.test_pattern + ", ".join(one.name for one in self.channels)
        if self.features:
            what = f"{what}, then of " * bool(self.with_samples) + count(len(self.features), "feature")
        lines = [
            f'Recorded {count(self.cycles, "cycle")} of {what} as "{self.label}" '
            f"(unit {self.unit}, run {self.run})."
        ]
        if self.features:
            later = f" After {self.with_samples:,}, they are in the run {_second(self.run)}."
            lines.append(
                f"It took features, not samples, as {self.why_features}." + later * bool(self.with_samples)
            )
        if self.missed:
            lines.append(f"Missed {count(self.missed, 'cycle')} in between; their numbers are skipped.")
        if self.left_out:
            lines.append(f"Left out: {', '.join(f'{n:,} ({flaw})' for flaw, n in self.left_out.items())}.")
        if self.lost_frames:
            lines.append(f"The link lost {count(self.lost_frames, 'frame')}.")
        return lines


def record_rig(
    targets: Sequence[Target],
    out: Path,
    label: str,
    workspace: Workspace | None,
    run: str | None,
    cycles: int | None,
    seconds: float | None,
) -> Fleet[Recording]:
    """One run on each device, all at once. See `record_run`."""
    run = _checked(run, cycles, seconds, label=label)
    for target in targets:
        _strokes(target, cycles, seconds)
    work = partial(
        record_run, out=out, label=label, workspace=workspace, run=run, cycles=cycles, seconds=seconds
    )
    return on_each(targets, work, f"Recording {label}")


def _checked(run: str | None, cycles: int | None, seconds: float | None, **names: str | None) -> str:
    """The run's name."""
    run = datetime.now().strftime(RUN_NAME) if run is None else run
    for argument, name in (names | {"run": run}).items():
        if name is not None:
            check_folder_name(argument, name)
    for argument, limit in (("cycles", cycles), ("seconds", seconds)):
        if limit is not None and not 0 < limit < math.inf:
            raise InputError(
                f"{option(argument)}: {limit} would record nothing, or never stop. Give a number above 0."
            )
    return run


def _strokes(target: Target, cycles: int | None, seconds: float | None) -> int | None:
    """Those that its simulated machine must make, if it has one."""
    if target.machine is None:
        return None
    if (most := min(cycles or math.inf, (seconds or math.inf) * RATE / SAMPLES)) > _MOST_STROKES:
        raise InputError(
            f"A simulated machine makes up to {_MOST_STROKES:,} strokes in a run. Say how many with "
            f"{option('cycles')}."
        )
    return math.ceil(most)


def record_run(
    target: Target,
    out: AnyPath,
    *,
    label: str,
    workspace: Workspace | None = None,
    unit: str | None = None,
    run: str | None = None,
    cycles: int | None = None,
    seconds: float | None = None,
    for_a_sheet: bool = False,
) -> Recording:
    """Until there are `cycles`, `seconds` have passed, or Ctrl-C. Each cycle is written as it ends.

    The `workspace` names a monitor's features. Without a `unit`, it is the name that the rig file gives the
    device, or else the one that it has stored.
    """
    run, written, interrupted = _checked(run, cycles, seconds, label=label, unit=unit), 0, False
    with (
        switched_on(target, _strokes(target, cycles, seconds), hurries=seconds is None) as port,
        connected(target, port) as device,
        task(f"Recording {label}", cycles) as advance,
    ):
        unit = unit or (as_folder_name(target.name) if target.name else unit_of(device))
        taker = _Taker(device, Path(out), label, unit, run, seconds)
        is_capture = Capability.CAPTURE in device.info.capabilities
        if for_a_sheet and not is_capture:
            raise DeviceError(
                f"{port}: runs a monitor, which sends only the sensors that it reads. For a sheet, flash an "
                f"image from `{step('build', capture=True)}`."
            )
        taking = taker.from_capture() if is_capture else taker.from_monitor(_running(device, workspace))
        try:
            for _ in islice(taking, cycles):
                written += 1
                advance(1)
        except KeyboardInterrupt:
            if for_a_sheet and not written:
                raise
            interrupted = True
        except DeviceError as error:
            raise DeviceError(f"{error} Kept in {out}: {count(written, 'cycle')}.") from error
    left_out = taker.assembler.left_out + taker.rejected
    if not written:
        raise DeviceError(f"{port}: no whole cycle came. {_why_none(left_out)}.")
    return Recording(
        study=str(Path(out, STUDY)) if is_capture else None,
        label=label,
        unit=taker.unit,
        run=run,
        channels=tuple(taker.channels),
        cycles=written,
        left_out=dict(left_out),
        lost_frames=taker.assembler.lost_frames,
        test_pattern=Capability.TEST_PATTERN in device.info.capabilities,
        interrupted=interrupted,
        missed=sum(writer.missed for writer in taker.writers),
        features=taker.features,
        why_features=taker.why_features,
        with_samples=taker.with_samples,
    )


def unit_of(device: Device) -> str:
    """The name that it has stored, for a folder."""
    return as_folder_name(device.unit() or DEFAULT_UNIT)


def _running(device: Device, workspace: Workspace | None) -> list[Monitor]:
    """Its monitors, among all that the `workspace` has had; none without one."""
    info = device.info
    if Capability.SURVEY not in info.capabilities and Capability.SENSORS in info.capabilities:
        raise DeviceError(
            f"{device.url}: runs monitor {info.describe()} from a library, or on ready features, and so has "
            f"no cycles to give. Record with an image from `{step('build', capture=True)}`."
        )
    if Capability.SURVEY not in info.capabilities:
        raise DeviceError(
            f"{device.url}: runs monitor {info.describe()}, which reads no sensors. Flash one "
            f"that `{step('build')}` made with its sensors, or an image from `{step('build', capture=True)}`."
        )
    if workspace is None:
        return []
    known = [monitor for detector in workspace.detectors() for monitor in detector.chosen_before()]
    found = []
    for number, name in enumerate(info.ids):
        same = [one for one in known if one.id == name and not info.recipe_problem(number, one.recipe_id)]
        if not same:
            raise DeviceError(
                f"{device.url}: runs {info.describe()}, which {workspace.root} has never held. Give its own "
                "workspace, or none."
            )
        flag = info.flag(number)
        found.append(
            max(same, key=lambda one: bool(flag and one.unfamiliar and one.unfamiliar.id == flag.id))
        )
    return found


def _second(run: str) -> str:
    return f"{run}-features"


@dataclass
class _Taker:
    """Its generators write a cycle for each item."""

    device: Device
    out: Path
    label: str
    unit: str
    run: str
    seconds: float | None
    channels: Sequence[CaptureChannel] = ()
    assembler: Assembler = field(default_factory=lambda: Assembler(()))
    rejected: Counter[Flaw] = field(default_factory=Counter)
    writers: list[RunWriter] = field(default_factory=list)
    features: tuple[str, ...] = ()
    why_features: str | None = None
    with_samples: int = 0

    def from_capture(self) -> Iterator[None]:
        self.channels = describe_channels(self.device)
        is_pattern = Capability.TEST_PATTERN in self.device.info.capabilities
        is_emulated = self.device.link.port.line.emulated
        capture = Capture(channels=tuple(self.channels), test_pattern=is_pattern, emulated=is_emulated)
        folder = CaptureFolder(self.out, capture)
        self.assembler = Assembler(self.channels)
        if is_pattern:
            _log.warning(
                f"{self.device.url}: the firmware reads no sensors and sends a test pattern. Build it with "
                "--source."
            )
        for samples in stream_cycles(self.device, self.assembler, self.seconds):
            folder.add(samples, self.label, self.unit, self.run)
            yield

    def from_monitor(self, monitors: Sequence[Monitor]) -> Iterator[None]:
        until, why = time.monotonic() + (self.seconds or math.inf), self._why_no_stream(monitors)
        if why is None:
            yield from self._samples(monitors)
            if not self._gives_up(monitors):
                return
            end_stream(self.device)
            why = "the link lost too many cycles"
            if self.assembler.left_out.most_common(1)[0][0] == "type":
                why = "its samples do not fit 16 bits"
        if not monitors:
            raise InputError(
                f"{self.device.url}: only its features can be recorded, as {why}. Give its workspace, which "
                "names them."
            )
        _log.warning("%s: taking features, not samples, as %s.", self.device.url, why)
        self.why_features = why
        yield from self._features(monitors, until)

    def _why_no_stream(self, monitors: Sequence[Monitor]) -> str | None:
        if Capability.STREAM in self.device.info.capabilities:
            return None
        rates = {recipe.channel: recipe.rate or 0 for recipe in recipes_of(monitors)}
        least = needed_baud(
            [CaptureChannel(name=name, rate=rate) for name, rate in rates.items()], MONITOR_PAYLOAD
        )
        if least > (baud := self.device.link.port.baud):
            serves = Capability.MODBUS in self.device.info.capabilities
            shared = f" ({math.ceil(2 * least):,} if Modbus shares the line)" * serves
            return f"its samples need at least {math.ceil(least):,} baud{shared}, and the link has {baud:,}"
        return "its image was built without the room, the time or the baud rate to stream them"

    def _gives_up(self, monitors: Sequence[Monitor]) -> bool:
        """Without the `monitors` no features can follow, so a stream that gives anything is kept."""
        lost = sum(
            times for flaw, times in self.assembler.left_out.items() if flaw in ("slow", "link", "type")
        )
        return lost >= _MOST_LOST and 3 * lost > self.with_samples and bool(monitors or not self.with_samples)

    def _writer(
        self, run: str, columns: SampleColumns | FeatureColumns, monitors: Sequence[Monitor]
    ) -> RunWriter:
        about = columns.about(new_run(self.device, monitors, datetime.now()))
        self.writers.append(RunWriter(run_folder(self.out, self.label, self.unit, run), about))
        return self.writers[-1]

    def _samples(self, monitors: Sequence[Monitor]) -> Iterator[None]:
        device = self.device
        columns = SampleColumns.named(describe_channels(device), monitors)
        if not all(one.name for one in columns.channels):
            raise InputError(
                f"{device.url}: a channel's name is too long for the device. Give its workspace."
            )
        self.assembler, writer = Assembler(columns.channels), self._writer(self.run, columns, monitors)
        trims = {device.link.session: trims_of(device)}
        for cycle in stream_cycles(device, self.assembler, self.seconds, lambda: self._gives_up(monitors)):
            if cycle.session not in trims:  # it has restarted, or another host has had it
                trims[cycle.session] = trims_of(device)
            writer.add(columns.text(cycle, trims[cycle.session]), cycle.session, cycle.number or 0)
            self.channels, self.with_samples = columns.channels, writer.written
            yield

    def _features(self, monitors: Sequence[Monitor], until: float) -> Iterator[None]:
        device = self.device
        columns = FeatureColumns(device.info, monitors, survey_shape(device.info).row)
        writer = self._writer(_second(self.run) if self.with_samples else self.run, columns, monitors)
        for cycle in surveyed_cycles(device, lambda: time.monotonic() >= until):
            if any(seen.sensor_faults for seen in cycle.detectors):
                self.rejected["sensor"] += 1
                _log.warning(f"A cycle was left out, as {REMEDIES['sensor']}.")
                continue
            writer.add(columns.text([seen.row for seen in cycle.detectors]), device.link.session, cycle.place)
            self.features = tuple(recipe.feature for recipe in columns.recipes)
            yield


def _why_none(left_out: Counter[Flaw]) -> str:
    if not left_out:
        return "Record for longer, and check that the sensor code starts and ends cycles"
    ((flaw, times),) = left_out.most_common(1)
    return f"{times:,} of them began, each left out as {REMEDIES[flaw]}"
