"""Puts one device through the checks, and keeps what it measured however the test ends."""

import contextlib
import logging
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path

import numpy as np

from ...core.errors import DeviceError, InputError
from ...core.progress import Advance
from ...core.text import count
from ...core.workspace.layout import Layout
from ...data.cycles.cases import iter_samples
from ...data.cycles.cycles import Cycles
from ...deploy.firmware.build_record import BuildRecord, last_build
from ...deploy.link.client import MOST_REBOOTS, Device, Info
from ...deploy.link.protocol import Capability
from ...deploy.link.requests import SessionLostError
from ...deploy.runtime.streams import device_channels
from ..bench import Target, at_its_baud, ensure_image, image_of, is_usb, known_beforehand, powered
from ..emulators import Emulator
from ..result import Check, CheckName, PinRates
from .agreement import Answers
from .behaviour import (
    DeviationError,
    NotApplicableError,
    UntestedError,
    check_debouncing,
    check_reset,
    check_sensor_faults,
)
from .modbus import check_modbus
from .plant import PinOptions, PlantTest
from .remarks import remark_checks
from .replay import Replay, Samples, replay
from .subject import Subject, is_one_of_several

REPLAYED_CYCLES = 24
SAMPLING_SECONDS, _UNASKED_SECONDS = 10.0, 1.0
INTERRUPTED = "The test was interrupted."


@dataclass(eq=False)
class Findings:
    """What is known so far of one detector on one device."""

    subject: Subject
    identity: Check | None = None
    behaviour: list[Check] = field(default_factory=list)
    pins: PinRates | None = None

    def __post_init__(self) -> None:
        subject = self.subject
        self.labelled = Answers(
            subject.monitor, subject.values, subject.cases.origin.tolist(), generated=False
        )
        self.generated = Answers(
            subject.monitor, subject.generated.values, subject.generated.purposes, generated=True
        )


class Trial:
    """One device's test. `stop` ends it from another thread, as Ctrl-C does in the main one.

    The checks of `full` are made on an emulator unless it is False, and on a port only if it is True.
    """

    def __init__(
        self,
        target: Target,
        layout: Layout,
        subjects: Sequence[Subject],
        full: bool | None = None,
        pins: PinOptions | None = None,
    ) -> None:
        self.target, self._layout = at_its_baud(target, layout), layout
        self.full, self._asked = target.is_emulated if full is None else full, bool(full)
        self._build = ensure_image(target, layout, [one.monitor for one in subjects], subjects[0].snapshot)
        self._plant = None
        if pins and self._build and target.is_emulated:
            self._plant = PlantTest(target, self._build, layout, subjects, pins)
        self.record = known_beforehand(target)
        self.findings = [Findings(subject) for subject in subjects]
        self.error: str | None = INTERRUPTED
        """Why the test did not reach its end."""
        self.stop = threading.Event()
        self._emulator: Emulator | None = None

    def run(self, log_file: Path, advance: Advance) -> None:
        def step(cases: int) -> None:
            if self.stop.is_set():
                raise DeviceError(INTERRUPTED)
            advance(cases)

        try:
            with (
                contextlib.ExitStack() as background,
                log_file.open("w", encoding="utf-8", errors="backslashreplace") as log,
                powered(self.target, self._layout, self._build) as (url, emulator),
            ):
                self._learn(
                    port=url, emulator=emulator and emulator.name, image=self._build and image_of(self._build)
                )
                self._emulator = emulator
                with self.target.connect(url, log) as device:
                    try:
                        numbers = self._identify(device)
                        if self._plant and self._is_the_monitor():
                            background.enter_context(self._plant.running(step))
                        self._examine(device, numbers, step)
                    finally:
                        self._learn(link=asdict(device.counters))
            for outcomes in self._plant.outcomes() if self._plant else ():
                for findings, (check, rates) in zip(self.findings, outcomes, strict=True):
                    findings.behaviour.append(check)
                    findings.pins = rates or findings.pins
        except DeviceError as error:
            self.error = INTERRUPTED if self.stop.is_set() else str(error)
        else:
            self.error = None

    @property
    def plays(self) -> bool:
        """Whether the recordings are played into the device's pins."""
        return bool(self._plant and self._plant.has_signal)

    def _is_the_monitor(self) -> bool:
        return all(one.identity and one.identity.status == "PASS" for one in self.findings)

    def _learn(self, **facts: object) -> None:
        self.record = self.record.model_copy(update=facts)

    def _identify(self, device: Device) -> list[int]:
        """The device's number for each detector."""
        info = device.info
        self._learn(board=info.board, ids=info.ids, kind=self._kind(device))
        subjects = [findings.subject for findings in self.findings]
        numbers = _detector_numbers(info, subjects)
        spare = 0 if is_one_of_several(self._layout, subjects) else info.detectors - len(subjects)
        build = self._build or _workspaces_image(info, self._layout, subjects)
        if build and build.image_id == info.image_id:
            self._learn(image=image_of(build))
        for findings, number in zip(self.findings, numbers, strict=True):
            findings.identity = _identity(info, number, findings.subject, self.target, spare, build)
        if Capability.NORMAL in info.capabilities and device.status().own_normal:
            logging.getLogger(__name__).warning(
                "%s: in service it goes by its machine's own normal. This tests the designed monitor, and "
                "leaves that normal as it is.", device.url,
            )  # fmt: skip
        return numbers

    def _examine(self, device: Device, numbers: Sequence[int], step: Advance) -> None:
        info = device.info
        for findings, number in zip(self.findings, numbers, strict=True):
            if number < info.detectors and info.features[number] == len(findings.subject.monitor.features):
                findings.labelled.collect(device, number, step)
                findings.generated.collect(device, number, step)
        restarts = device.counters.reboots
        if self.full and self._is_the_monitor():
            self._examine_behaviour(device, numbers, step)
        # QEMU's clocks run so fast that sensors take a borrowed monitor back, which looks like a restart.
        if self.record.emulator != "qemu" or Capability.SENSORS not in info.capabilities:
            restarts = device.counters.reboots
        if restarts and self.target.is_emulated:
            raise DeviceError(
                f"The firmware restarted by itself {count(restarts, 'time')}, and an emulator has no bench "
                "to blame. A restart forgets any alarm. Look for a hang or a crash in your own code."
            )

    def _kind(self, device: Device) -> str:
        if self.target.is_emulated or device.info.board == "host":
            return "emulated"
        return "hardware" if self.target.hardware or is_usb(device.url) else "unknown"

    def _examine_behaviour(self, device: Device, numbers: Sequence[int], step: Advance) -> None:
        subjects = [findings.subject for findings in self.findings]
        attempt = partial(_attempt, device, self._asked)
        if Capability.SENSORS in device.info.capabilities:
            sampling = attempt("sampling", lambda: self._check_sampling(device, step))
            for findings in self.findings:
                findings.behaviour.append(sampling)
        replayed = attempt("replay", lambda: _check_replay(device, subjects, step))
        for findings, number in zip(self.findings, numbers, strict=True):
            findings.behaviour.append(replayed)
            for name, check in _state_checks(device, number, findings.subject, subjects).items():
                step(0)
                findings.behaviour.append(attempt(name, check))
            if Capability.MODBUS in device.info.capabilities:
                bus = self._emulator.bus_port if self._emulator else self.target.modbus_port
                check = partial(check_modbus, device, number, findings.subject, bus)
                findings.behaviour.append(attempt("modbus", check))

    def _check_sampling(self, device: Device, step: Advance) -> str:
        """A user's own sensor file may rightly wait for its machine, which no emulator runs here."""
        if self.findings[0].subject.monitor.recipe is None:
            raise NotApplicableError("The study is a ready table, so it has no samples.")
        in_qemu = self.record.emulator == "qemu"
        insists = self._asked or bool(self._build and self._build.wiring and not in_qemu)
        deadline = time.monotonic() + (SAMPLING_SECONDS if insists else _UNASKED_SECONDS)
        while not (status := device.status()).sampling and time.monotonic() < deadline:
            step(0)
            time.sleep(0.1)
        if status.sampling:
            return "The sensors pass on samples."
        if in_qemu:
            raise UntestedError(
                "The firmware has taken no sample, but QEMU has no inputs. Use another emulator."
            )
        if not insists:
            raise UntestedError("The firmware has taken no sample, and may be waiting for its machine.")
        raise DeviationError(
            f"The firmware claims sensors, and has passed on no sample in {SAMPLING_SECONDS:g} s. Check its "
            "rw_sensors_poll(). If it waits for the machine, run that, or pass on samples between cycles too."
        )


def _detector_numbers(info: Info, subjects: Sequence[Subject]) -> list[int]:
    """The workspace of one fault among several finds its detector by id."""
    monitor = subjects[0].monitor
    if len(subjects) == 1 and monitor.fault is not None and monitor.id in info.ids:
        return [info.ids.index(monitor.id)]
    return list(range(len(subjects)))


def _workspaces_image(info: Info, layout: Layout, subjects: Sequence[Subject]) -> BuildRecord | None:
    """The one that the device should hold. One without sensors may have been built only for an emulator."""
    build = (
        last_build(layout.firmware_dir(info.board))
        if info.image_id and re.fullmatch(r"[\w-]+", info.board)
        else None
    )
    if build is None or build.why_outdated([subject.monitor for subject in subjects]):
        return None
    return build if build.sensors or build.image_id == info.image_id else None


def _identity(
    info: Info, number: int, subject: Subject, target: Target, spare: int, build: BuildRecord | None
) -> Check:
    monitor = subject.monitor
    if Capability.DECIDE not in info.capabilities:
        problem = "The device holds firmware without a monitor, such as a capture image."
    elif target.board and not target.is_emulated and info.board != target.board.name:
        problem = f"The device is a {info.board}, and the rig file says {target.board.name}. Check the ports."
    elif number >= info.detectors:
        problem = f"The device holds only {count(info.detectors, 'detector')}, and not {monitor.id}."
    elif info.ids[number] != monitor.id:
        problem = f"The device holds monitor {info.ids[number]}, not {monitor.id}."
    elif info.features[number] != len(monitor.features):
        problem = f"The device reads {count(info.features[number], 'feature')}, not {len(monitor.features)}."
    elif info.config_ids[number] != monitor.config_id:
        problem = f"The device has the runtime settings {info.config_ids[number]}, not {monitor.config_id}."
    elif other := info.recipe_problem(number, monitor.recipe_id):
        return Check(name="identity", status="FAIL", detail=other)
    elif spare > 0:
        problem = f"The device holds {count(spare, 'more detector')}, which can raise the alarm pin too."
    elif build and info.image_id not in (None, build.image_id):
        problem = (
            f"The device holds the image {info.image_id}, not the workspace's {build.image_id}, so its "
            "wiring, Modbus settings or code differ."
        )
    else:
        image = f", image {info.image_id}" if info.image_id else ""
        detail = f"Monitor {monitor.id}, config {monitor.config_id}, recipe {monitor.recipe_id}{image}."
        return Check(name="identity", status="PASS", detail=detail)
    return Check(
        name="identity", status="FAIL", detail=f"{problem} Build and flash this workspace's monitor."
    )


def _state_checks(
    device: Device, number: int, subject: Subject, subjects: Sequence[Subject]
) -> dict[CheckName, Callable[[], str]]:
    def sensor_faults() -> str:
        channels = () if subject.monitor.recipe is None else _channels(device, subjects)
        return check_sensor_faults(device, number, subject, channels)

    return {
        "sensor_faults": sensor_faults,
        "debouncing": lambda: check_debouncing(device, number, subject),
        **remark_checks(device, number, subject, subjects),
        "reset": lambda: check_reset(device, number, subject),  # last, as it leaves no alarm
    }


def _attempt(device: Device, asked: bool, name: CheckName, check: Callable[[], str]) -> Check:
    """A restart midway wipes the state under test, so the check begins again.

    One that cannot be made leaves the verdict open only if it was `asked` for.
    """
    if Capability.STATE not in device.info.capabilities:
        return Check(name=name, status="SKIPPED", detail="The device keeps no state.")
    for _ in range(MOST_REBOOTS):
        reboots = device.counters.reboots
        try:
            return Check(name=name, status="PASS", detail=check())
        except NotApplicableError as reason:
            return Check(name=name, status="SKIPPED", detail=str(reason))
        except UntestedError as reason:
            return Check(name=name, status="INCONCLUSIVE" if asked else "SKIPPED", detail=str(reason))
        except DeviationError as deviation:
            if device.counters.reboots == reboots:
                return Check(name=name, status="FAIL", detail=str(deviation))
        except SessionLostError:
            pass
    raise DeviceError(
        f"{device.url}: the device restarted in each of {MOST_REBOOTS} attempts at the {name} check. "
        "Check its power and its watchdog."
    )


def _channels(device: Device, subjects: Sequence[Subject]) -> tuple[str, ...]:
    if subjects[0].monitor.recipe is None:
        raise NotApplicableError("The study is a ready table, so it has no samples.")
    if Capability.SAMPLES not in device.info.capabilities:
        raise NotApplicableError("The device takes features only.")
    if device.info.detectors != len(subjects):
        raise UntestedError("The device shares its channels with other faults. Test the whole workspace.")
    return device_channels([subject.monitor for subject in subjects])


def _check_replay(device: Device, subjects: Sequence[Subject], step: Advance) -> str:
    found = _replay(device, subjects, step)
    cycles = count(found.cycles, "replayed cycle")
    if not found.agrees:
        raise DeviationError("\n".join([f"Of {cycles}:", *found.problems[:5]]))
    if found.blind:
        raise DeviationError(
            f"Each of {cycles} fails a sensor check, so monitor {', '.join(found.blind)} would never vote. "
            "Correct runtime.limits in the study."
        )
    tripped = f" Sensor faults, which do not vote: {found.sensor_faults}." if found.sensor_faults else ""
    return (
        f"On {count(found.cycles, 'cycle')} of raw samples, features use at most {found.worst_error:.1%} of "
        f"their tolerance. Alarms that differ from the host's: {found.decisions_differing}.{tripped}"
    )


def _replay(device: Device, subjects: Sequence[Subject], step: Advance) -> Replay:
    """Replay enters no rate, so the design's cycles serve where the test data has no samples."""
    subject, channels = subjects[0], _channels(device, subjects)
    monitors = [one.monitor for one in subjects]

    def some_samples(cycles: Cycles, data: Path | None) -> Iterator[Samples]:
        rows = np.unique(np.linspace(0, len(cycles) - 1, REPLAYED_CYCLES).astype(np.int64))
        for samples in iter_samples(subject.snapshot, cycles.take(rows), channels, data):
            step(0)
            yield samples

    if len(subject.cases):
        with contextlib.suppress(InputError):
            return replay(device, monitors, some_samples(subject.cases.own, subject.data))
    try:
        return replay(device, monitors, some_samples(subject.snapshot.design.own, None))
    except InputError as error:
        raise UntestedError(
            f"The device's features are untested, as the study's recordings cannot be replayed: {error}"
        ) from error
