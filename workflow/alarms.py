"""What `watch` does with an alarm: fetch the cycles that raised it, save them once, and say why it came."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal

import numpy as np

from ..core.arrays import Floats, Singles
from ..core.errors import DeviceError, InputError
from ..core.explaining import Departure, departures
from ..core.models.detector import Detector
from ..core.monitor import Monitor
from ..core.spelling import step
from ..core.text import count
from ..core.workspace.files import digest, write_file, write_files
from ..core.workspace.records import Stored
from ..data.cycles.examples import Examples, read_examples
from ..data.cycles.snapshot import Snapshot
from ..data.cycles.stored_results import stored_snapshot
from ..data.recordings.monitor_runs import RUN_FILE, UNLABELLED, run_folder
from ..deploy.capture.folder import as_folder_name
from ..deploy.capture.monitored import FeatureColumns, SampleColumns, cycle_file, new_run
from ..deploy.capture.recorder import Assembler, describe_channels
from ..deploy.link.client import Device
from ..deploy.link.kept import KeptCycle, Raising, SupersededError, latest_raising, read_cycle
from ..deploy.link.normal import Normal
from ..deploy.link.protocol import Capability
from ..deploy.watching.watcher import running
from .recording import RUN_NAME, unit_of
from .workspace import Workspace

PAGE = "why.html"
_LEDGER = ".saved"
"""Under `alarms/`, a record of each alarm. It stays when the run is moved or deleted."""
_OWN_NORMAL = "The device judged by this machine's own normal, so the deviations are from that."
_OLD_NORMAL = "The device judged by a normal that it has since replaced, so no reason can be given."

_log = logging.getLogger(__name__)


class SavedAlarm(Stored):
    event: Literal["alarm"] = "alarm"
    time: str
    """When it was raised, by this computer's clock and the device's."""
    unit: str
    detector: str
    """Its fault's name in a study of several, else its id."""
    score: float
    """Of the cycle that raised it, as are the `reasons`."""
    reasons: tuple[Departure, ...]
    own_normal: bool
    """The device went by a normal that `commission` learned. The `reasons` then have no healthy range."""
    cycles: int
    """Those that the device kept, of the `votes` that raise an alarm."""
    votes: int
    samples: bool
    """Whether their samples were kept, or only their features."""
    folder: str | None = None
    page: str | None = None
    """Both are null if they could not be written."""
    saved_before: bool = False

    def notes(self) -> list[str]:
        """What a reader of the `reasons` must know."""
        return [_OWN_NORMAL if self.reasons else _OLD_NORMAL] * self.own_normal

    def lines(self) -> list[str]:
        """For the terminal."""
        lines = [
            f"{self.time}  {self.detector}  alarm raised on {self.unit}" + ", because" * bool(self.reasons)
        ]
        lines += [f"  - {reason}" for reason in self.reasons] + [f"  {note}" for note in self.notes()]
        if self.folder:
            which = count(self.votes, "cycle")
            which = f"its {which}" if self.cycles == self.votes else f"the last {self.cycles} of its {which}"
            saved = "Earlier, saved" if self.saved_before else "Saved"
            lines.append(
                f"  {saved} the {'samples' if self.samples else 'features'} of {which} in {self.folder}"
            )
        return lines + [f"  See {self.page}"] * bool(self.page)


@dataclass(frozen=True, eq=False)
class _Fetched:
    """All that takes the device."""

    number: int
    raising: Raising
    raised: datetime
    cycles: Sequence[KeptCycle]
    """The latest first."""
    files: dict[str, str]
    signals: list[dict[str, Floats]]
    """Each cycle's trimmed samples; none if only features were kept."""
    learned: Detector | None
    simulated: bool


class AlarmSaver:
    """A `Watcher`'s keeper for one device. Of all that can fail here, only a lost link is raised."""

    def __init__(
        self,
        workspace: Workspace,
        unit: str | None = None,
        on_alarm: Callable[[SavedAlarm], None] | None = None,
    ) -> None:
        self._workspace, self._unit, self._on_alarm = workspace, unit, on_alarm
        self._monitors = self._present = workspace.monitors()
        self.earlier = [monitor for one in workspace.detectors() for monitor in one.chosen_before()]
        self._dealt_with: dict[int, tuple[int, int, int]] = {}
        self._told: set[str] = set()
        self._excused: set[int] = set()
        self._waveforms: dict[str, Examples] = {}
        self.alarms: list[SavedAlarm] = []

    def __call__(self, device: Device, number: int) -> None:
        self._monitors = running(device, self._present, self.earlier)
        raising = latest_raising(device, number) if Capability.KEPT in device.info.capabilities else None
        if not (raising and raising.cycles):
            self._say_why_not(device, number, keeps=raising is not None)
            return
        which = device.link.session, raising.serial, raising.micros
        if self._dealt_with.get(number) == which:
            return
        try:
            alarm = self._new_alarm(device, number, raising)
        except SupersededError:  # the newer one changes the status, and so comes up next
            return
        except DeviceError:
            raise
        except Exception as error:
            _log.warning("%s: an alarm could not be saved or explained: %s", device.url, error)
            alarm = None
        self._dealt_with[number] = which
        if alarm:
            self.alarms.append(alarm)
            if self._on_alarm:
                self._on_alarm(alarm)

    def _say_why_not(self, device: Device, number: int, *, keeps: bool) -> None:
        """Once, of an alarm that stands."""
        if (
            number in self._excused
            or (status := device.status(number)).state != "fault"
            or status.fed_by_host
        ):
            return
        self._excused.add(number)
        why = (
            f"it has restarted since. Any that were saved before are in {self._workspace.alarms_dir}"
            if keeps
            else f"its image keeps none. `{step('build')}` says what there is room for"
        )
        _log.warning(
            "%s: the cycles of its alarm are not on the device, as %s.", self._unit or device.url, why
        )

    def _new_alarm(self, device: Device, number: int, raising: Raising) -> SavedAlarm | None:
        """One that an earlier `watch` saved is told again only while it stands."""
        raised = datetime.now().astimezone() - timedelta(seconds=raising.tenths / 10)
        last = read_cycle(device, number, raising, 0, samples=False)
        marks = [device.info.ids, number, raising.serial, raising.micros, last.number]
        unit = as_folder_name(self._unit) if self._unit else unit_of(device)
        name = digest([*marks, last.features.tobytes().hex()])[:12]
        entry = self._workspace.alarms_dir / _LEDGER / f"{name}.json"
        if name in self._told:
            return None
        if entry.exists():
            stands = device.status(number).state == "fault"
            self._told.add(name)
            return SavedAlarm.load(entry).model_copy(update={"saved_before": True}) if stands else None
        fetched = self._fetch(device, number, raising, raised)
        self._told.add(name)
        folder = run_folder(self._workspace.alarms_dir, UNLABELLED, unit, f"{raised:{RUN_NAME}}-{name[:6]}")
        return self._save(fetched, unit, folder, entry)

    def _fetch(self, device: Device, number: int, raising: Raising, raised: datetime) -> _Fetched:
        cycles = [read_cycle(device, number, raising, rank) for rank in range(raising.cycles)]
        about = new_run(device, self._monitors, raised).model_copy(update={"of_alarm": True})
        signals, texts = [], []
        if all(cycle.records for cycle in cycles):
            columns = SampleColumns.named(describe_channels(device), self._monitors)
            names = [channel.name for channel in columns.channels]
            for cycle in cycles:
                if samples := Assembler(columns.channels).whole(cycle.records):
                    trims = cycle.trims.tolist()
                    signals.append(dict(zip(names, columns.trimmed(samples, trims), strict=True)))
                    texts.append(columns.text(samples, trims))
        if len(signals) == len(cycles):
            about = columns.about(about)
        else:
            only = None if all(cycle.is_sound for cycle in cycles) else number
            features = FeatureColumns(device.info, self._monitors, raising.row, only)
            about, signals, texts = features.about(about), [], [features.text(one.features) for one in cycles]
        files = {cycle_file(Path(), one.number).name: text for one, text in zip(cycles, texts, strict=True)}
        learned = None
        if raising.by_own_normal and (held := Normal.unpack(device.normal(), self._monitors).detectors):
            learned = held[number]
        files[RUN_FILE] = about.to_json()
        return _Fetched(number, raising, raised, cycles, files, signals, learned, about.simulated)

    def _save(self, fetched: _Fetched, unit: str, folder: Path, entry: Path) -> SavedAlarm:
        monitor, raising = self._monitors[fetched.number], fetched.raising
        values = np.array(
            [cycle.features[fetched.number, : len(monitor.features)] for cycle in fetched.cycles]
        )
        if raising.by_own_normal:
            healthy, reasons = None, _from_own_normal(monitor, fetched.learned, values, raising.score)
        else:
            healthy = self._healthy(fetched.number).design.columns(monitor.features)
            reasons = departures(monitor, healthy, values)
        alarm = SavedAlarm(
            time=fetched.raised.isoformat(timespec="seconds"),
            unit=unit,
            detector=monitor.fault or monitor.id,
            score=raising.score,
            reasons=reasons[0],
            own_normal=raising.by_own_normal,
            cycles=len(fetched.cycles),
            votes=monitor.runtime.votes,
            samples=bool(fetched.signals),
        )
        try:
            saved = alarm.model_copy(update={"folder": str(folder)})
            write_files(
                {folder / name: text for name, text in fetched.files.items()} | {entry: saved.to_json()}
            )
        except InputError as error:
            _log.warning("The alarm's cycles are not saved, and stay on the device: %s", error)
            return alarm
        try:
            write_file(folder / PAGE, self._page(fetched, saved, values, healthy, reasons))
            (saved := saved.model_copy(update={"page": str(folder / PAGE)})).save(entry)
        except Exception as error:  # whatever drawing may raise, the watching goes on
            _log.warning("%s: could not be drawn: %s", folder / PAGE, error)
        return saved

    def _healthy(self, number: int) -> Snapshot:
        """The detector's snapshot, with just the cycles that have none of the study's faults."""
        snapshots = [
            stored_snapshot(detector, monitor.snapshot_id) or detector.snapshot()
            for detector, monitor in zip(self._workspace.detectors(), self._monitors, strict=True)
        ]
        own = snapshots[number]
        faulty = np.concatenate([one.cycles.origin[one.cycles.fault] for one in snapshots])
        if not (rows := ~np.isin(own.cycles.origin, faulty))[own.fold >= 0].any():
            rows = ~own.cycles.fault
        return replace(own, cycles=own.cycles.take(rows), fold=own.fold[rows])

    def _page(
        self,
        fetched: _Fetched,
        alarm: SavedAlarm,
        values: Singles,
        healthy: Singles | None,
        reasons: Sequence[Sequence[Departure]],
    ) -> str:
        from ..reports.alarm import AlarmContents, render_alarm

        number, notes = fetched.number, alarm.notes()
        monitor = self._monitors[number]
        if not fetched.signals:
            notes.append("The device kept only these cycles' features, so there is no waveform to show.")
        elif monitor.id not in self._waveforms:
            try:
                channels = sorted({recipe.channel for recipe in monitor.recipe or ()})
                self._waveforms[monitor.id] = read_examples(self._healthy(number), channels)
            except InputError as error:
                notes.append(f"The design's healthy waveforms could not be read: {error}")
        contents = AlarmContents(
            headline=f"Why {alarm.unit} alarmed{f' for {monitor.fault}' * bool(monitor.fault)} "
            f"on {fetched.raised:%Y-%m-%d at %H:%M:%S}",
            monitor=monitor,
            reasons={cycle.number: why for cycle, why in zip(fetched.cycles, reasons, strict=True)},
            values=values,
            healthy=healthy,
            examples=replace(self._waveforms.get(monitor.id, Examples([], [], {})), faulty=fetched.signals),
            notes=notes,
            simulated=fetched.simulated,
        )
        return render_alarm(contents)


def _from_own_normal(
    monitor: Monitor, learned: Detector | None, values: Singles, score: float
) -> list[tuple[Departure, ...]]:
    """By the normal that the device now holds, if that is the one that gave this `score`."""
    if learned is None or learned.scores(values[:1])[0] != score:
        return [()] * len(values)
    named = departures(monitor.model_copy(update=dict(learned)), values[:0], values)
    sizes = [dict(moves) for moves in learned.moved(values)]
    return [
        tuple(one.model_copy(update={"deviations": own.get(one.feature)}) for one in row)
        for row, own in zip(named, sizes, strict=True)
    ]
