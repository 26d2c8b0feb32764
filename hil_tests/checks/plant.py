"""The checks that play into an emulated board's pins: which of them apply, and running them side by side."""

import contextlib
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np

from ...core.errors import InputError
from ...core.monitor import Monitor
from ...core.progress import Advance
from ...core.spelling import option
from ...core.workspace.layout import Layout
from ...deploy.firmware.acquisition import converter_of
from ...deploy.firmware.boards import Board
from ...deploy.firmware.build_record import BuildRecord
from ...deploy.firmware.tools import MissingToolError
from ...deploy.link.survey import Shape
from ...deploy.runtime.sensor_limits import check_samples
from ...deploy.wiring.effect import Samples
from ...deploy.wiring.keys import load_wiring
from ...deploy.wiring.plan import Acquisition, plan_monitors
from ..bench import Target
from ..chips.pin_script import PinScript
from ..emulators.programs import PLAYS_PINS, emulator_names
from ..pins.comparing import possible_answers
from ..pins.joining import Stroke, Wires, wires_of
from ..pins.running import Player, SilenceError, UnmodelledError
from ..result import Check, CheckName, CheckStatus
from .behaviour import DeviationError, NotApplicableError, UntestedError
from .mishaps import MISHAPS, Plant, check_no_sensors, check_watchdog
from .pins import Outcome, PinTest, whole_cycles
from .subject import Subject

_CANDIDATES = 24
_REST_SECONDS = 0.25
_Job = Callable[[], str | list[Outcome]]


@dataclass(frozen=True)
class PinOptions:
    """`wiring` says how the rig is wired, in place of the file that the image was built from.

    Unless the checks were `asked` for, one that cannot be made is skipped.
    """

    wiring: Path | None = None
    one_sided: bool = False
    asked: bool = True


class PlantTest:
    """For the image `build` of `target`, in the workspace `layout`."""

    def __init__(
        self,
        target: Target,
        build: BuildRecord,
        layout: Layout,
        subjects: Sequence[Subject],
        options: PinOptions,
    ) -> None:
        assert target.board
        self._board, self._build, self._subjects, self._options = target.board, build, subjects, options
        self._folder = layout.firmware_dir(target.board.name)
        self._monitors = [subject.monitor for subject in subjects]
        self._settings = [monitor.runtime for monitor in self._monitors]
        self._shape = Shape(len(build.inputs), tuple(len(monitor.features) for monitor in self._monitors))
        self._results: dict[CheckName, Future[list[Outcome]]] = {}
        self._planned, self._why_not = self._plan(), _why_no_signal(build, self._monitors[0])
        self._player: Player | None = None
        try:
            self._player = Player(
                self._board, self._folder, _emulator(self._board, target.emulator, self._planned)
            )
        except NotApplicableError as reason:
            self._why_not = str(reason)
        if options.asked and (self._player is None or (build.sensors and self._planned is None)):
            raise InputError(f"{option('pins')}: {self._why_not}")

    @property
    def has_signal(self) -> bool:
        """Whether it is known how to put the recordings on the inputs."""
        return bool(self._player and self._planned)

    @contextlib.contextmanager
    def running(self, step: Advance) -> Iterator[None]:
        """Play in the background. `step` counts the cycles."""
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            try:
                for name, job in self._jobs(step):
                    self._results[name] = pool.submit(copy_context().run, self._attempt, name, job)
                yield
                while wait(self._results.values(), 0.2).not_done:  # Windows cannot interrupt an endless wait
                    step(0)
            finally:
                pool.shutdown(wait=False, cancel_futures=True)
                if self._player:
                    self._player.stop()

    def outcomes(self) -> Iterator[list[Outcome]]:
        """Of each check that was run, for each detector."""
        return (result.result() for result in self._results.values())

    def _plan(self) -> Acquisition | None:
        file, build = self._options.wiring, self._build
        wiring = load_wiring(file) if file else build.wiring
        if wiring is None or not build.sensors or self._monitors[0].recipe is None:
            return None
        recipes = self._subjects[0].snapshot.recipes.values()
        named = file or self._folder / (build.wiring_file or "")
        return plan_monitors(wiring, named, converter_of(self._board), self._monitors, recipes)

    def _jobs(self, step: Advance) -> Iterator[tuple[CheckName, _Job]]:
        """The longest first."""
        player, planned, script = self._player, self._planned, PinScript()
        generated = self._build.wiring is not None
        if player is None or planned is None:
            error = DeviationError if self._options.asked else NotApplicableError
            yield "pins", partial(_raise, error(self._why_not))
        else:
            try:
                cycles = whole_cycles(
                    self._subjects,
                    planned,
                    spare=planned.wiring != self._build.wiring,
                    brief=not self._options.asked,
                )
            except UntestedError as reason:
                yield "pins", partial(_raise, reason)
            else:
                test = partial(
                    PinTest, player, self._shape, self._subjects, planned, cycles, generated=generated,
                    pause=self._pause(),
                )  # fmt: skip
                yield "pins", lambda: test().run(step, self._options.one_sided)
                wires = wires_of(planned, list(cycles.values()))
                healthy, faulty = (self._clear_stroke(wires, cycles, alarm) for alarm in (False, True))
                plant = Plant(
                    player, self._shape, self._settings, wires, healthy, faulty, self._build.storage
                )
                yield from ((name, partial(check, plant)) for name, check in MISHAPS.items())
                script = wires.script(healthy.table[:1]) if healthy else script
        if player:
            yield (
                "watchdog",
                partial(check_watchdog, player, script, planned.tick_rate if planned and generated else None),
            )
        if player and not self._build.sensors:
            yield "no_sensors", partial(check_no_sensors, player, self._settings[0])

    def _attempt(self, name: CheckName, job: _Job) -> list[Outcome]:
        try:
            if not isinstance(found := job(), str):
                return [(self._unless_unasked(check), rates) for check, rates in found]
            check = Check(name=name, status="PASS", detail=found)
        except (DeviationError, SilenceError) as fault:
            check = Check(name=name, status="FAIL", detail=str(fault))
        except MissingToolError as lack:  # the pins may need another emulator than the link did
            if self._options.asked:
                raise
            check = Check(name=name, status="SKIPPED", detail=str(lack))
        except (NotApplicableError, UnmodelledError, UntestedError) as reason:
            status: CheckStatus = "INCONCLUSIVE" if isinstance(reason, UntestedError) else "SKIPPED"
            check = self._unless_unasked(Check(name=name, status=status, detail=str(reason)))
        return [(check, None)] * len(self._subjects)

    def _unless_unasked(self, check: Check) -> Check:
        """A question that nobody put leaves no verdict open."""
        is_skipped = check.status == "INCONCLUSIVE" and not self._options.asked
        return check.model_copy(update={"status": "SKIPPED"}) if is_skipped else check

    def _pause(self) -> float:
        """An EEPROM is slow, and the test raises and releases the latch far more often than a plant does."""
        memory = self._board.storage if self._build.storage and self._board.architecture == "avr" else None
        return 1.5 * memory.erase_millis / 1000 if memory else 0

    def _clear_stroke(self, wires: Wires, cycles: dict[int, Samples], alarm: bool) -> Stroke | None:
        """One that passes the sensor checks, and that surely raises an `alarm` or surely none."""
        rows = np.array(list(cycles), int)
        margins = [one.monitor.scores(one.values[rows]) - one.monitor.threshold for one in self._subjects]
        scores = np.max(margins, axis=0)
        likeliest = rows[np.argsort(-scores if alarm else scores, kind="stable")[:_CANDIDATES]]
        recorded = [cycles[row] for row in likeliest]
        for cycle in chain(recorded, _distorted(recorded[0]) if alarm else ()):
            if any(check_samples(one.runtime, one.recipe or (), cycle) for one in self._monitors):
                continue
            stroke = wires.stroke(cycle, wires.least_rest(_REST_SECONDS))
            if stroke and not wires.breaks(stroke):
                answers = [
                    possible_answers(monitor, wires, stroke, anywhere=wires.is_steady)
                    for monitor in self._monitors
                ]
                if {True} in answers if alarm else all(own == {False} for own in answers):
                    return stroke
        return None


def _distorted(cycle: Samples) -> Iterator[Samples]:
    """Stand-ins for a faulty cycle, which a test may lack. They enter no rate.

    A channel is squeezed towards one end of its range, or run backwards, so that it stays within its limits.
    """
    for name, own in cycle.items():
        squeezed = (end + share * (own - end) for share in (0.7, 0.3) for end in (own.min(), own.max()))
        yield from ({**cycle, name: samples} for samples in (*squeezed, own[::-1]))


def _why_no_signal(build: BuildRecord, monitor: Monitor) -> str:
    if monitor.recipe is None:
        return "The study is a ready table, so it has no samples to play."
    if not build.sensors:
        return f"The image reads no sensors. Build it with {option('wiring')}."
    return (
        "The image reads its sensors with your own C, so nothing says which input carries which channel. "
        f"Describe that in a wiring file, and give it to {option('wiring')}."
    )


def _raise(error: Exception) -> str:
    raise error


def _emulator(board: Board, named: str | None, acquisition: Acquisition | None) -> str:
    plays = ("unicorn",) if acquisition and acquisition.accelerometer else PLAYS_PINS
    has_pins = board.alarm_pin is not None and board.adc is not None
    able = [name for name in emulator_names(board) if name in plays and has_pins]
    if not able or named not in (None, *able):
        lacks = "an ADXL345" if plays != PLAYS_PINS else "signals on pins"
        other = (
            f"Use {able[0]}."
            if able
            else f"Test a board that runs in {' or '.join(plays)}, such as microbit."
        )
        raise NotApplicableError(
            f"{named or f'No emulator of {board.name}'} {'cannot' if named else 'can'} play {lacks}. {other}"
        )
    return named or able[0]
