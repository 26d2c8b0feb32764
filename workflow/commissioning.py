"""The work of `commission`: a flashed monitor on its real, healthy machine, held against the design."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

from ..core.errors import DeviceError, InputError
from ..core.monitor import Monitor
from ..core.progress import task
from ..core.spelling import option, step
from ..core.text import count
from ..core.verdict import EXIT_STATUS
from ..core.workspace.records import Stored
from ..data.study.vocabulary import CycleCut
from ..deploy.commissioning.assessment import Complaint, Expectation, SurveyAssessment
from ..deploy.commissioning.surveying import Survey, survey
from ..deploy.firmware.build_record import last_build
from ..deploy.flashing.keeping import keep_commissioned
from ..deploy.link.client import Device
from ..deploy.link.normal import Normal
from ..deploy.link.protocol import Capability
from ..hil_tests.bench import is_usb
from .learning import Lesson, OwnNormal, in_words, require_room
from .workspace import Workspace

FEWEST_CYCLES = 3


class Commissioning(SurveyAssessment, Stored):
    """`commissioning/RUN[-UNIT].json`. After a trim, it tells of the cycles that followed."""

    verdict: Literal["PASS", "FAIL", "INCONCLUSIVE"]
    run: str
    ids: tuple[str, ...]
    board: str
    cycles: int = 0
    losses: int = 0
    """How often the device lost samples meanwhile."""
    trims: dict[str, float]
    """What the device takes off each channel, in calibrated units."""
    trimmed: tuple[str, ...] = ()
    """The channels whose trim this run stored."""
    normal: OwnNormal | None = None
    """Null unless the device has begun to learn its machine."""
    notes: tuple[str, ...] = ()
    unit: str | None = None
    """The device's name in its rig file, or else the one that it has stored."""

    @property
    def exit_status(self) -> int:
        """As for `hil`."""
        return EXIT_STATUS[self.verdict]


def _expectation(workspace: Workspace, board: str) -> Expectation:
    snapshots, monitors = [one.snapshot() for one in workspace.detectors()], workspace.monitors()
    data, built = snapshots[0].study.data, last_build(workspace.firmware_dir(board))
    cut = built and built.wiring and built.wiring.cycle
    before = (
        monitors[0].trigger.before if monitors[0].trigger else cut.before if isinstance(cut, CycleCut) else 0
    )
    idle = (data.idle[0], data.idle[1]) if data.idle and len(data.idle) == 2 else None
    wired = built.wiring_effect.channels if built and built.wiring_effect else ()
    zeros = {name: one.zero for name, one in snapshots[0].chain.converters.items() if one.step}
    zeros |= {one.channel: one.zero for one in wired if one.zero is not None}
    return Expectation(
        monitors, [one.design for one in snapshots], snapshots[0].recipes, data.rate, idle, before, zeros
    )


def _wrong_firmware(device: Device, monitors: Sequence[Monitor]) -> str | None:
    info, again = device.info, f"Build it with {option('wiring')} or {option('sources')}, and flash it."
    same = (info.ids, info.config_ids) == tuple(
        zip(*((one.id, one.config_id) for one in monitors), strict=True)
    )
    if not same:
        return f"The device holds {info.describe()}, not this workspace's monitor. {again}"
    for number, monitor in enumerate(monitors):
        if problem := info.recipe_problem(number, monitor.recipe_id):
            return problem
    if Capability.SENSORS not in info.capabilities:
        return f"The firmware reads no sensors. {again}"
    if Capability.SURVEY not in info.capabilities:
        raise DeviceError(
            f"{device.url}: this firmware cannot show its cycles. Build it anew with `{step('build')}`."
        )
    return None


class Visit:
    """One connection to the device, and what has been found over it."""

    def __init__(
        self, device: Device, workspace: Workspace, run: str, cycles: int, seconds: float, unit: str | None
    ) -> None:
        self._unit = unit or device.unit()
        expected = _expectation(workspace, device.info.board)
        self.found, self._device, self._expected = SurveyAssessment(), device, expected
        self._cycles, self._seconds, self._survey = cycles, seconds, Survey()
        self._trims = [0.0] * len(expected.channels)
        self._trimmed: list[str] = []
        self._notes: list[str] = []
        self._workspace, self._run, self._normal = workspace, run, Normal()
        self._lesson: Lesson | None = None

    def perform(
        self, *, trim: bool, clear_trim: bool, learn: bool, clear_normal: bool, machine: str | None
    ) -> None:
        device = self._device
        if learn and device.info.ids == tuple(one.id for one in self._expected.monitors):
            require_room(device)
        if problem := _wrong_firmware(device, self._expected.monitors):
            self.found = SurveyAssessment(complaints=(Complaint(check="identity", detail=problem),))
            return
        self._read_normal()
        if (trim or clear_trim) and (machine or (self._normal.machine and not clear_normal)):
            raise InputError(
                f"{option('trim' if trim else 'clear_trim')}: the machine's normal is being learned with the "
                f"present trims. To change them, start afresh with {option('clear_normal')}."
            )
        if clear_normal and self._normal.machine:
            device.set_normal(Normal().pack(len(device.normal())))
            self._notes.append(f"The device has forgotten the normal of machine {self._normal.machine}.")
            self._normal = Normal()
            self._keep()
        self._lesson = Lesson(device, self._workspace, machine) if learn else None
        if Capability.STORAGE in self._device.info.capabilities:
            self._trims = self._device.trims()[: len(self._trims)]
        elif trim:
            raise InputError(
                f"{option('trim')}: this firmware has no storage for one. Build it for a board that has "
                "some, with no storage = false in the wiring file or the study."
            )
        for number in (at for at, own in enumerate(self._trims) if clear_trim and own):
            self._store(number, 0.0)
        if clear_trim:
            self._keep(cleared=True)
        self._watch()
        if trim and self._trim():
            self._keep()
            self._watch()
        if self._lesson:
            self._learn(self._lesson)
            self._keep()
        self._read_normal()
        if self._normal.detectors:
            self._excuse("features", "requirement")

    def result(self) -> Commissioning:
        found, seen, notes, normal = self.found, self._survey, list(self._notes), self._normal
        unjudged = [one.name for one in found.channels if not one.compared]
        if unjudged:
            notes.append(
                f"The design has too few healthy runs to judge the features of {', '.join(unjudged)}."
            )
        if found.channels and len(seen.cycles) < self._cycles:
            notes.append(f"Only {len(seen.cycles)} of {count(self._cycles, 'cycle')} came.")
        if untimed := [one.name for one in found.channels if not (one.rate and one.nominal_rate)]:
            notes.append(
                f"The rate of {', '.join(untimed)} is not checked: the study gives none, or the firmware "
                "passes its samples on in bursts."
            )
        if found.channels and not self._clock():
            notes.append(
                "Rates are by the device's own clock. That is checked over 10 s or more on a USB port."
            )
        notes += (doubts := [one.doubt for one in found.channels if one.doubt])
        unsure, own = bool(unjudged or doubts), None
        if self._lesson or normal.detectors:
            unsure = normal.stage != "assured" or bool(self._lesson and self._lesson.runs is None)
        if normal.machine:
            counts = {"runs": self._lesson.runs, "more_runs": self._lesson.more_runs} if self._lesson else {}
            own = OwnNormal(machine=normal.machine, stage=normal.stage, detectors=normal.detectors, **counts)
            notes += [*(self._lesson.notes if self._lesson else ()), in_words(normal)]
        undecided = unsure or len(seen.cycles) < FEWEST_CYCLES
        trims = zip(self._expected.channels.items(), self._trims, strict=True)
        return Commissioning(
            **dict(found),
            verdict="FAIL" if found.complaints else "INCONCLUSIVE" if undecided else "PASS",
            run=self._run, ids=self._device.info.ids, board=self._device.info.board, cycles=len(seen.cycles),
            normal=own, losses=seen.losses, trimmed=tuple(self._trimmed), notes=tuple(notes), unit=self._unit,
            trims={name: recipe.calibration.gain * own for (name, recipe), own in trims if own},
        )  # fmt: skip

    def _keep(self, cleared: bool = False) -> None:
        """At once, so that a flashing can put it back whatever becomes of this visit or of the board."""
        if self._unit:
            keep_commissioned(self._workspace, self._unit, self._device, cleared=cleared)

    def _read_normal(self) -> None:
        if Capability.NORMAL in self._device.info.capabilities:
            unpack = partial(Normal.unpack, designed=self._expected.monitors)
            self._normal = self._device.parse(unpack, self._device.normal())

    def _excuse(self, *checks: str) -> None:
        """A machine that has a normal of its own need not be like the design's."""
        complaints = self.found.complaints
        excused = [one for one in complaints if one.may_be_the_unit and one.check in checks]
        self._notes += [one.detail for one in excused if one.check == "features"]
        left = tuple(one for one in complaints if one not in excused)
        self.found = self.found.model_copy(update={"complaints": left})

    def _learn(self, lesson: Lesson) -> None:
        """What is learned no longer alarms, so nothing is where the installation is seen to be wrong."""
        sound = [one for one in self._survey.cycles if not any(own.sensor_faults for own in one.detectors)]
        if len(sound) < FEWEST_CYCLES or not all(one.may_be_the_unit for one in self.found.complaints):
            self._notes.append("Nothing was learned, as the cycles cannot be trusted.")
        elif complaint := lesson.take(self._run, sound):
            self._excuse("alarms")  # which this one tells of more fully
            self.found = self.found.model_copy(update={"complaints": (*self.found.complaints, complaint)})
            self._notes.append("Nothing was learned from this run.")
        else:
            self._excuse("features", "requirement", "alarms")

    def _clock(self) -> float | None:
        """An emulator's time is its own, and only a USB port is known not to lead to one."""
        return self._survey.clock if is_usb(self._device.url) else None

    def _watch(self) -> None:
        with task("Watching cycles", self._cycles) as advance:
            self._survey = seen = survey(
                self._device, self._expected.watches, self._cycles, self._seconds, advance
            )
        found = (
            self._expected.assess(seen.cycles, self._trims, self._clock() or 1, bool(self._normal.detectors))
            if seen.cycles
            else SurveyAssessment()
        )
        more = [] if seen.cycles else [Complaint(check="cycles", detail=self._why_no_cycles())]
        if seen.losses:
            detail = (
                f"The device lost samples {count(seen.losses, 'time')}. Look for a loose wire, or else "
                "lower the rate or take a faster board."
            )
            more.append(Complaint(check="lost", detail=detail))
        self.found = found.model_copy(update={"complaints": (*more, *found.complaints)})

    def _why_no_cycles(self) -> str:
        statuses = [self._device.status(number) for number in range(self._device.info.detectors)]
        names = dict(enumerate(self._expected.channels))
        if broken := next((one for one in statuses if "out_of_range" in one.sensor_faults), None):
            return (
                f"No cycle came, and {names.get(broken.suspect, 'the trigger')} reads as broken. Check its "
                "wires."
            )
        if not statuses[0].sampling:
            return "No cycle came, and the firmware has taken no sample. Check what starts its sampling."
        return "No cycle came. Run the machine, and check the trigger or the pin that starts a cycle."

    def _trim(self) -> bool:
        """A trim would hide any other fault, so it is stored only where an offset is all that is wrong."""
        if len(self._survey.cycles) < FEWEST_CYCLES or any(
            one.check not in ("features", "requirement", "alarms", "sensor_faults")
            for one in self.found.complaints
        ):
            self._notes.append("No trim was stored, as the cycles cannot be trusted.")
            return False
        for number, (report, recipe) in enumerate(
            zip(self.found.channels, self._expected.channels.values(), strict=True)
        ):
            if report.zero_error is None:
                self._notes.append(
                    f"No trim was stored for {report.name}, as no offset accounts for its readings."
                )
            else:
                self._store(number, self._trims[number] + report.zero_error / recipe.calibration.gain)
                self._trimmed.append(report.name)
        return bool(self._trimmed)

    def _store(self, number: int, offset: float) -> None:
        self._device.set_trim(number, offset)
        self._trims[number] = offset
