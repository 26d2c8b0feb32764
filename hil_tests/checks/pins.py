"""The check of the whole path: recordings into an emulated board's inputs, and alarms from its pin."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from ...core.errors import InputError
from ...core.progress import Advance
from ...core.runtime import VoteCounter
from ...core.spelling import option
from ...core.text import count
from ...core.verdict import judge
from ...core.workspace.layout import Layout
from ...data.cycles.cases import iter_samples
from ...deploy.commissioning.assessment import MOST_SENSOR_FAULTS
from ...deploy.firmware.acquisition import converter_of
from ...deploy.firmware.boards import Board
from ...deploy.firmware.build_record import BuildRecord
from ...deploy.link.survey import Shape, Watch
from ...deploy.runtime.streams import device_channels
from ...deploy.runtime.tables import wants_storage
from ...deploy.wiring.effect import features_of
from ...deploy.wiring.keys import load_wiring
from ...deploy.wiring.plan import Acquisition, plan_monitors
from ..bench import Target
from ..emulators.programs import PLAYS_PINS, emulator_names
from ..pins.comparing import path_faults
from ..pins.joining import Signal, join_cycles
from ..pins.playing import SURVEYED_CYCLES, Look, play
from ..result import Check, PinRates
from .behaviour import DeviationError, UntestedError
from .subject import Subject

Outcome = tuple[Check, PinRates | None]
_SECONDS_TO_ASK = 0.006
"""For each detector, on a serial line."""
_WINDOW_DRIFT = 0.01
"""A sensor file may let this share of the time pass between its windows."""


@dataclass(frozen=True)
class PinOptions:
    """`wiring` says how the rig is wired, in place of the file that the image was built from."""

    wiring: Path | None = None
    one_sided: bool = False


class PinTest:
    """For the image `build` of `target`, in the workspace `layout`."""

    def __init__(
        self,
        target: Target,
        build: BuildRecord | None,
        layout: Layout,
        subjects: Sequence[Subject],
        options: PinOptions,
    ) -> None:
        assert target.board
        assert build
        folder = layout.firmware_dir(target.board.name)
        self._board, self._build, self._folder, self._subjects = target.board, build, folder, subjects
        self._monitors, self._options = [subject.monitor for subject in subjects], options
        self._acquisition = self._plan() if build.sensors else None
        self._emulator = _emulator(target.board, target.emulator, self._acquisition)

    def run(self, step: Advance) -> list[Outcome]:
        """The outcome for each detector. `step` counts the cycles."""
        try:
            signal, rows = self._signal()
            tally = self._tally(signal, step)
        except (DeviationError, UntestedError) as reason:
            status = "FAIL" if isinstance(reason, DeviationError) else "INCONCLUSIVE"
            return [(Check(name="pins", status=status, detail=str(reason)), None)] * len(self._subjects)
        return [
            self._judged(subject, signal, rows, answers, spoiled)
            for subject, answers, spoiled in zip(self._subjects, tally.answers, tally.spoiled, strict=True)
        ]

    def _plan(self) -> Acquisition:
        file, build = self._options.wiring, self._build
        wiring = load_wiring(file) if file else build.wiring
        if wiring is None:
            raise InputError(
                f"{option('pins')}: the image reads its sensors with your own C, so nothing says which input "
                f"carries which channel. Describe that in a wiring file, and give it to {option('wiring')}."
            )
        recipes, named = (
            self._subjects[0].snapshot.recipes.values(),
            file or self._folder / (build.wiring_file or ""),
        )
        return plan_monitors(wiring, named, converter_of(self._board), self._monitors, recipes)

    def _signal(self) -> tuple[Signal, list[int]]:
        """With the rows of the cases that it was made from: those without gaps, which no wire can carry."""
        subject, planned = self._subjects[0], self._acquisition
        if planned is None:
            raise DeviationError(f"The image reads no sensors. Build it with {option('wiring')}.")
        if not all(np.array_equal(one.cases.origin, subject.cases.origin) for one in self._subjects):
            raise UntestedError("The faults do not share their test cycles. Test each fault's workspace.")
        if not len(subject.cases):
            raise UntestedError("There is no test data to play.")
        # Other sensors matter only to a firmware that might read the wrong input.
        inputs = (*planned.inputs, *(() if planned.wiring == self._build.wiring else planned.spare))
        known = {recipe.channel for recipe in subject.snapshot.recipes.values()}
        channels = [source.channel for source in inputs if source.channel in known]
        try:
            cycles = list(iter_samples(subject.snapshot, subject.cases, channels, subject.data))
        except InputError as error:
            raise UntestedError(f"The recordings cannot be played: {error}") from error
        rows = [
            at
            for at, cycle in enumerate(cycles)
            if all(len(own) and np.isfinite(own).all() for own in cycle.values())
        ]
        signal = join_cycles(
            planned, [cycles[at] for at in rows], self._build.wiring is not None, self._pause()
        )
        if len(signal.ends) < 2:
            raise DeviationError(
                f"The trigger fires on {len(signal.ends)} of {count(len(rows), 'whole cycle')}."
            )
        if signal.micros(np.diff(signal.ends).min()) / 2e6 < _SECONDS_TO_ASK * (1 + len(self._monitors)):
            raise UntestedError("The windows are too short for the latch to be released after each.")
        return signal, rows

    def _pause(self) -> float:
        """An EEPROM is slow, and the test raises and releases the latch far more often than a plant does."""
        stores = wants_storage(self._monitors) or (self._build.wiring and self._build.wiring.storage)
        memory = self._board.storage if stores and self._board.architecture == "avr" else None
        return 1.5 * memory.erase_millis / 1000 if memory else 0

    def _tally(self, signal: Signal, step: Advance) -> "_Tally":
        """What each detector made of each played cycle. Stops at the first fault."""
        planned, trigger = signal.acquisition, signal.acquisition.trigger
        names = device_channels(self._monitors)
        shape = Shape(len(self._build.inputs), tuple(len(monitor.features) for monitor in self._monitors))
        before = trigger.before / (trigger.rate or 1) if trigger else 0
        watches = [Watch(round(before * one.rate)) for one in planned.inputs if one.channel in names]
        tally, first = _Tally(self._subjects, drifts=bool(trigger and trigger.kind == "window")), list[Look]()
        with contextlib.closing(
            play(self._board, self._folder, self._emulator, signal, shape, watches)
        ) as looks:
            for number, look in enumerate(looks, 1):
                step(1)
                miscount = tally.add(number, look)
                if number <= SURVEYED_CYCLES:
                    first.append(look)
                faults = []
                if number <= SURVEYED_CYCLES and (
                    miscount or number == min(SURVEYED_CYCLES, len(signal.ends))
                ):
                    seen = [cycle for one in first if (cycle := one.cycle(shape)) and cycle.number <= number]
                    faults = (
                        list(path_faults(self._monitors, signal, seen, watches, _clock(first)))
                        if seen
                        else []
                    )
                if faults or miscount:
                    raise DeviationError("\n".join([*faults, *filter(None, [miscount])]))
        tally.check_heartbeat()
        return tally

    def _judged(
        self,
        subject: Subject,
        signal: Signal,
        rows: Sequence[int],
        answers: Sequence[bool],
        spoiled: Sequence[bool],
    ) -> Outcome:
        """A cycle that the trigger does not find raises no alarm."""
        monitor, cases = subject.monitor, subject.cases.take(np.array(rows))
        alarms = np.zeros(len(rows), bool)
        alarms[list(signal.played)] = answers
        judgement = judge(
            monitor, cases.fault, alarms, cases.run, cases.unit, day=cases.day, label=cases.label,
            dependence=subject.dependence, one_sided=self._options.one_sided,
        )  # fmt: skip
        inputs = {source.channel: source for source in signal.inputs}
        delivered = [
            {name: inputs[name].delivered(one[name]) for name in device_channels([monitor])}
            for one in signal.cycles
        ]
        converted = monitor.alarms(features_of(monitor.recipe or (), delivered))
        rates = PinRates(
            cycles=len(rows), seconds=round(signal.micros(len(signal.table)) / 1e6, 1),
            tpr=judgement.tpr, fpr=judgement.fpr, not_found=len(rows) - len(signal.played),
            unlike_recorded=int((alarms != monitor.alarms(subject.values[list(rows)])).sum()),
            unlike_converted=int((converted != answers).sum()), sensor_faults=sum(spoiled),
        )  # fmt: skip
        verdict, lines = judgement.verdict, [rates.describe(), *judgement.reasons]
        healthy = np.array(spoiled)[~cases.fault[list(signal.played)]]
        if healthy.sum() > MOST_SENSOR_FAULTS * len(healthy):
            verdict = "FAIL"
            lines.append(
                f"{healthy.sum():,} of {count(len(healthy), 'healthy cycle')} fail the sensor checks, and do "
                "not vote. Look for lost samples, and check the inputs' range and runtime.limits."
            )
        return Check(name="pins", status=verdict, detail="\n".join(lines)), rates


class _Tally:
    """Follows the device's votes from look to look, and holds the pin to them."""

    def __init__(self, subjects: Sequence[Subject], drifts: bool) -> None:
        self.answers: list[list[bool]] = [[] for _ in subjects]
        """For each detector, whether each cycle raised the alarm."""
        self.spoiled: list[list[bool]] = [[] for _ in subjects]
        """And whether it was a sensor fault."""
        self._settings, self._drifts = [subject.monitor.runtime for subject in subjects], drifts
        self._votes = [VoteCounter(settings) for settings in self._settings]
        self._cycles, self._calm, self._beats = 0, list[int](), False

    def add(self, number: int, look: Look) -> str | None:
        """Count the look after the cycle of this `number`, and say what is wrong with it."""
        ended = look.statuses[0].cycles
        if (
            not number - (1 + _WINDOW_DRIFT * number if self._drifts else 0)
            <= ended
            <= min(number, self._cycles + 1)
        ):
            if not look.statuses[0].sampling:
                return f"The firmware has taken no sample after {count(number, 'cycle')} of signal."
            return (
                f"The device has ended {count(ended, 'cycle')} after {number:,} were played. Check what "
                "starts and ends one."
            )
        for votes, status in zip(self._votes, look.statuses, strict=True):
            if ended > self._cycles:
                votes.add(status.alarm, bool(status.sensor_faults))
            if "no_cycles" in status.sensor_faults or (status.sensor_faults and votes.state != "fault"):
                votes.time_out()  # any sensor fault shows at once, without waiting for its cycle to end
        self._cycles, raised, output = (
            ended,
            any(votes.pin for votes in self._votes),
            self._settings[0].output,
        )
        for answers, spoiled, settings, status, votes in zip(
            self.answers, self.spoiled, self._settings, look.statuses, self._votes, strict=True
        ):
            answers.append(settings.pin_on_sensor_fault if status.sensor_faults else status.alarm)
            spoiled.append(bool(status.sensor_faults))
            votes.acknowledge()
        if output == "heartbeat" and not raised:
            self._calm.append(look.micros)
            self._beats |= look.pin
        elif look.pin != (raised == (output == "alarm")):
            return (
                f"After cycle {number:,} the alarm pin is {'high' if look.pin else 'low'}, although the vote "
                f"{'raises the' if raised else 'raises no'} alarm. Check the board's alarm pin."
            )
        return None

    def check_heartbeat(self) -> None:
        """Looks at many moments of its second cannot all find it low."""
        if len({micros // 100_000 % 10 for micros in self._calm}) > 7 and not self._beats:
            raise DeviationError("The alarm pin gives no heartbeat while there is no alarm.")


def _clock(looks: Sequence[Look]) -> float:
    """Seconds that the device counts in one of the signal's."""
    if len(looks) < 2:
        return 1.0
    pairs = pairwise(looks)
    counted = sum((later.pages[-1].micros - earlier.pages[-1].micros) % 2**32 for earlier, later in pairs)
    return counted / (looks[-1].answered_at - looks[0].answered_at)


def plays_pins(board: Board) -> bool:
    """Whether one of the emulators of `board` can play signals into its inputs."""
    return any(name in PLAYS_PINS for name in emulator_names(board))


def _emulator(board: Board, named: str | None, acquisition: Acquisition | None) -> str:
    plays = ("unicorn",) if acquisition and acquisition.accelerometer else PLAYS_PINS
    able = [name for name in emulator_names(board) if name in plays]
    if not able or named not in (None, *able):
        lacks = "an ADXL345" if plays != PLAYS_PINS else "signals on pins"
        other = (
            f"Use {able[0]}."
            if able
            else f"Test a board that runs in {' or '.join(plays)}, such as microbit."
        )
        raise InputError(
            f"{option('pins')}: {named or f'no emulator of {board.name}'} {'cannot' if named else 'can'} "
            f"play {lacks}. {other}"
        )
    return named or able[0]
