"""The work of `commission --learn`: a machine's healthy runs add up, and its board gets their normal."""

import secrets
from collections.abc import Sequence
from datetime import date

import numpy as np

from ..core.errors import DeviceError, InputError, closest
from ..core.models.detector import Detector
from ..core.models.distance import times_typical
from ..core.models.tree import singles
from ..core.monitor import Monitor
from ..core.spelling import option, step
from ..core.text import count, listed, percent
from ..core.workspace.records import Record, Stored
from ..deploy.commissioning.assessment import MOST_BY_OWN_NORMAL, Complaint
from ..deploy.link.client import Device
from ..deploy.link.normal import Normal, Stage, width_within, with_normal
from ..deploy.link.protocol import Capability
from ..deploy.link.survey import CycleSeen
from ..selection.own_normal import HealthyRun, Learner
from .workspace import Workspace

LONG_RUN = 100
"""Cycles. It is said how many runs of this length would do, if those are fewer."""


class RunKept(Record):
    run: str
    day: str
    features: tuple[tuple[tuple[float | None, ...], ...], ...]
    """For each detector, a row for each cycle. Null is a missing value."""

    def of(self, detector: int) -> HealthyRun:
        return HealthyRun(singles(np.array(self.features[detector], np.float64)), self.day)


class MachineRuns(Stored):
    """`commissioning/machines/ID.json`: the healthy runs of one machine, and what they were measured with."""

    ids: tuple[str, ...]
    recipe_ids: tuple[str, ...]
    trims_id: str | None
    trims: tuple[float, ...]
    runs: tuple[RunKept, ...] = ()


class OwnNormal(Record):
    """What a device holds of its machine after a visit."""

    machine: str
    stage: Stage
    detectors: tuple[Detector, ...]
    """They give its exact scores; empty while the design's do."""
    runs: int | None = None
    more_runs: int | None = None
    """Of this visit's length; null if no number would do. Both are null unless this visit added a run."""


def require_distances(monitors: Sequence[Monitor]) -> None:
    if other := next((one for one in monitors if not one.distance), None):
        raise InputError(
            f"{option('learn')}: monitor {other.id} is a {other.model.noun}, and only a distance can learn a "
            f'machine\'s normal. Set kind = "distance" under [model], and run `{step("select")}` again.'
        )


def require_room(device: Device) -> None:
    if Capability.NORMAL not in device.info.capabilities:
        raise InputError(
            f"{option('learn')}: the firmware on {device.info.board} cannot keep a learned normal. Build a "
            "distance monitor with its sensors for a board that has storage, with no storage = false in the "
            "wiring file or the study. If it has all that, take fewer features or a larger board."
        )


def normal_of(learners: Sequence[Learner], machine: str, runs: Sequence[RunKept]) -> Normal:
    """The best that these `runs` give, which is provisional until they are enough for every detector."""
    each = [(learner, [run.of(number) for run in runs]) for number, learner in enumerate(learners)]
    fits = [found for learner, own in each if (found := learner.assured(own))]
    stage: Stage = "assured" if len(fits) == len(each) else "provisional"
    if stage == "provisional":
        fits = [learner.provisional(own) for learner, own in each]
    detectors = (with_normal(learner.monitor, *fit) for learner, fit in zip(learners, fits, strict=True))
    return Normal(machine, stage, tuple(detectors))


class Lesson:
    """One more run of the `device`'s machine, or of the `machine` that the user vouches for."""

    def __init__(self, device: Device, workspace: Workspace, machine: str | None) -> None:
        self._device, self._monitors, self._vouched = device, workspace.monitors(), machine is not None
        held = device.normal()
        self._size, self._held = len(held), device.parse(Normal.unpack, held)
        width = width_within(self._monitors, self._size)
        self._learners = [
            Learner(monitor, one.snapshot().design, width)
            for monitor, one in zip(self._monitors, workspace.detectors(), strict=True)
        ]
        folder = workspace.commissioning_dir / "machines"
        known = sorted(path.stem for path in folder.glob("*.json"))
        if machine is not None and machine not in known:
            raise InputError(
                f'{option("machine")}: {folder} holds no runs of "{machine}". {closest(machine, known)}'
            )
        self._machine = machine or self._held.machine or f"{1 + secrets.randbelow(2**32 - 1):08x}"
        self._file = folder / f"{self._machine}.json"
        if self._held.machine and self._machine not in known:
            raise InputError(
                f"{self._file}: the device has begun to learn, and its runs are not here. Use the workspace "
                f"that has them, or start afresh with {option('clear_normal')}."
            )
        self._earlier = MachineRuns.load(self._file) if self._machine in known else None
        if self._earlier and self._earlier != self._measured_with(self._earlier.runs):
            raise InputError(
                f"{self._file}: these runs were measured with another monitor, wiring or trim than the "
                f"device has. Start afresh with {option('clear_normal')}, and no {option('machine')}."
            )
        self.notes: list[str] = []
        self.runs: int | None = None
        self.more_runs: int | None = None

    def take(self, run: str, cycles: Sequence[CycleSeen]) -> Complaint | None:
        """Add the `cycles` as a run and store what follows, or else say what speaks against that."""
        rows = [[cycle.detectors[at].features for cycle in cycles] for at in range(len(self._monitors))]
        features = [np.ma.masked_invalid(own).tolist() for own in rows]
        new = RunKept(run=run, day=date.today().isoformat(), features=features)
        earlier = self._earlier.runs if self._earlier else ()
        if earlier and not self._vouched and (complaint := self._unlike(earlier, new)):
            return complaint
        runs = (*earlier, new)
        normal = normal_of(self._learners, self._machine, runs)
        if any(one.threshold > one.model.score_range()[1] for one in normal.detectors):
            return Complaint(
                check="normal",
                detail="Some of the runs' cycles lie so far out that no threshold clears them. Look for a "
                f"fault or a missing value. If an earlier run has it, use {option('clear_normal')}.",
            )
        each = [(learner, [one.of(at) for one in runs]) for at, learner in enumerate(self._learners)]
        serves = self._held.stage == "designed" and all(learner.design_serves(own) for learner, own in each)
        if normal.stage == "provisional" and serves:
            normal = Normal(self._machine)
        self._store(normal)
        self._measured_with(runs).save(self._file)
        needs = [[learner.more_runs(own, size) for learner, own in each] for size in (len(cycles), LONG_RUN)]
        self.more_runs, if_long = (
            None if None in one else max(filter(None, one), default=0) for one in needs
        )
        self.runs = len(runs)
        self._tell(new, normal, if_long, any(learner.independence(own) < 1 for learner, own in each))
        return None

    def _measured_with(self, runs: tuple[RunKept, ...]) -> MachineRuns:
        device, info = self._device, self._device.info
        return MachineRuns(
            ids=info.ids, recipe_ids=info.recipe_ids, trims_id=device.trims_id(), trims=tuple(device.trims()),
            runs=runs,
        )  # fmt: skip

    def _unlike(self, earlier: Sequence[RunKept], new: RunKept) -> Complaint | None:
        for number, detector in enumerate(normal_of(self._learners, self._machine, earlier).detectors):
            values = new.of(number).values
            if (alarms := detector.alarms(values)).mean() > MOST_BY_OWN_NORMAL:
                moved = detector.moved(values[alarms])[0]
                return Complaint(
                    check="normal",
                    detail=f"{alarms.sum()} of {count(len(values), 'cycle')} alarm by the earlier runs of "
                    f"machine {self._machine} ({listed(map(str, moved))}). Look for a fault. If it is "
                    f"healthy, repeat this with {option('machine')} {self._machine}; if the board has moved "
                    f"to another machine, with {option('clear_normal')}.",
                )
        return None

    def _store(self, normal: Normal) -> None:
        if (data := normal.pack(self._size)) != self._device.normal():
            self._device.set_normal(data)
        elif self._device.status().storage_failed:
            raise DeviceError(f"{self._device.url}: its storage is worn out or absent. Use another board.")

    def _tell(self, new: RunKept, normal: Normal, if_long: int | None, drifts: bool) -> None:
        first, cycles = self._learners[0], len(new.features[0])
        promise = f"an FPR of at most {first.max_fpr:g} with a chance of {percent(first.level)}"
        said = f"This was run {self.runs} of machine {self._machine}."
        if self.more_runs == 0:
            said += f" That is enough for {promise}, under conditions like those of its runs."
        elif self.more_runs is None:
            said += f" No number of runs would give {promise}."
            said += "" if drifts else " Raise max_fpr, or lower the assurance."
        else:
            said += f" For {promise}, it takes {count(self.more_runs, 'more run')} of {cycles} cycles"
            said += f", or {if_long} of {LONG_RUN}." if if_long and if_long < self.more_runs else "."
            days = ", each on another day" * any(one.counts_days for one in self._learners)
            said += f" Stop the rig and set it up again between them{days}: one sitting is one run."
        if drifts:
            said += (
                " Each run is much like the last, so they count as fewer: the machine drifts, as when it "
                "warms up or wears, or it was not set up anew."
            )
        self.notes.append(said)
        alarms = np.any([one.alarms(new.of(at).values) for at, one in enumerate(self._monitors)], axis=0)
        self.notes.append(
            f"The designed monitor alarms on {alarms.sum()} of these {cycles} cycles. Only you can tell that "
            "the machine is healthy: a fault that it has now is learned as normal, and never alarms."
        )
        if normal.detectors and any(self._device.status(at).latched for at in range(len(self._monitors))):
            release = step("watch", port=self._device.url, acknowledge=True, seconds=0)
            self.notes.append(f"An alarm is still latched. `{release}` releases it.")


def in_words(normal: Normal) -> str:
    """What judges the cycles of a device that has begun to learn."""
    if not normal.detectors:
        return "The designed monitor stays in force until the machine's runs are enough."
    reach = listed([f"{times_typical(one.threshold):.1f}" for one in normal.detectors])
    sure = "" if normal.stage == "assured" else " It is provisional, and promises no FPR."
    return (
        f"The device judges by the normal of machine {normal.machine}, and alarms from {reach} times a "
        f"typical cycle's distance.{sure} The design's TPR, bands and alarms a month do not speak for it."
    )
