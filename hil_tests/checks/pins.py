"""The check of the whole path: recordings into an emulated board's inputs, and alarms from its pin.

Cycles come at any phase of the sampling timer, after uneven rests that are the same in every test. Each run
has the board's worst clock and reference, with the signs changing from run to run. The check fails if:

- the device does not end one cycle for each that was played, though a user's own windows may lag by 1%;
- in 12 cycles at the start, the middle or the end, a rate is over 1% off, a length over a sample and 0.5%
  off, or a feature further off than a count, 0.25% of gain and a sample's shift explain;
- over 1% of the answers are not the host's on what was played, at any phase;
- over a tenth of the healthy cycles are sensor faults;
- the pin is not what the alarms, the vote and `runtime.output` call for, or gives the alarm between two sound
  cycles;
- TPR or FPR is outside its band.

The rates are read from the pin where one detector has no vote, warm-up or heartbeat, and otherwise from the
serial line. A sensor fault that raises the pin counts as an alarm. Cycles with gaps are left out.
"""

import contextlib
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from ...core.arrays import Bools, Ints
from ...core.errors import InputError
from ...core.progress import Advance
from ...core.spelling import option
from ...core.text import count
from ...core.verdict import judge
from ...data.cycles.cases import iter_samples
from ...deploy.commissioning.assessment import MOST_SENSOR_FAULTS
from ...deploy.link.survey import Shape, Watch
from ...deploy.runtime.streams import device_channels
from ...deploy.wiring.effect import Samples
from ...deploy.wiring.plan import Acquisition
from ..pins.comparing import path_faults, unexplained
from ..pins.joining import BoardError, join_cycles
from ..pins.playing import Look, in_step, play, reading_rate, surveys
from ..pins.running import Player, Trace
from ..pins.tally import Tally
from ..result import Check, PinAlarms, PinRates
from .behaviour import DeviationError, UntestedError
from .subject import Subject

Outcome = tuple[Check, PinRates | None]
_SECONDS_TO_ASK = 0.006
"""For each detector, on a serial line."""
_SIGNS = (1, 1), (-1, -1), (1, -1), (-1, 1)
_BRIEF_TICKS, _FEWEST_RUNS = 250_000, 40
_MOST_UNEXPLAINED = 0.01
"""A timer's jitter can mix two phases within a cycle."""


def whole_cycles(
    subjects: Sequence[Subject], planned: Acquisition, spare: bool, brief: bool
) -> dict[int, Samples]:
    """The test cycles of the `subjects` on the inputs `planned`, by row. No wire can carry one with a gap.

    The `spare` sensors matter only to a firmware that might read the wrong input. A `brief` test leaves out
    what would take minutes to play.
    """
    subject = subjects[0]
    if not all(np.array_equal(one.cases.origin, subject.cases.origin) for one in subjects):
        raise UntestedError("The faults do not share their test cycles. Test each fault's workspace.")
    if not len(subject.cases):
        raise UntestedError("There is no test data to play.")
    known = {recipe.channel for recipe in subject.snapshot.recipes.values()}
    spare = spare and not subject.cases.own.from_monitor.any()  # a monitor records only what it reads
    channels = [one.channel for one in (*planned.inputs, *planned.spare * spare) if one.channel in known]
    try:
        rows = _affordable(subjects, planned, channels) if brief else np.arange(len(subject.cases.own))
        cycles = list(iter_samples(subject.snapshot, subject.cases.take(rows), channels, subject.data))
    except InputError as error:
        raise UntestedError(f"The recordings cannot be played: {error}") from error
    whole: dict[int, Samples] = {
        row: cycle
        for row, cycle in zip(rows.tolist(), cycles, strict=True)
        if all(len(own) and np.isfinite(own).all() for own in cycle.values())
    }
    if len(whole) < 2:
        raise UntestedError("Too few test cycles are without a gap, which no wire can carry.")
    return whole


def _affordable(subjects: Sequence[Subject], planned: Acquisition, channels: Sequence[str]) -> Ints:
    """The rows of as many runs as can be, each from its start and for as long as a vote takes, or longer."""
    subject, cases = subjects[0], subjects[0].cases.own
    first = next(iter(iter_samples(subject.snapshot, cases.take(np.arange(1)), channels, subject.data)))
    seconds = max(len(first[one.channel]) / one.rate for one in planned.inputs if one.channel in first)
    vote = max(one.monitor.runtime.window for one in subjects)
    most = max(int(_BRIEF_TICKS / max(seconds * planned.tick_rate, 1)), _FEWEST_RUNS * vote)
    runs, places = np.unique(cases.run, return_inverse=True)[1], Counter[tuple[int, bool]]()
    rounds, turns = np.zeros(len(cases), int), np.random.default_rng(0).permutation(len(cases))[runs]
    for row, stretch in enumerate(zip(runs.tolist(), cases.fault.tolist(), strict=True)):
        rounds[row] = places[stretch] // vote
        places[stretch] += 1
    return np.sort(np.lexsort((turns, rounds))[:most])


class PinTest:
    """The `cycles` of the `subjects`, by row, on the inputs `planned` of a device of `shape` in `player`.

    Its sampling is `generated`, or else the user's own. Storing a latch takes a `pause`, in seconds.
    """

    def __init__(
        self,
        player: Player,
        shape: Shape,
        subjects: Sequence[Subject],
        planned: Acquisition,
        cycles: dict[int, Samples],
        *,
        generated: bool,
        pause: float,
    ) -> None:
        self._player, self._shape, self._subjects, self._planned = player, shape, subjects, planned
        self._monitors, self._rows = [subject.monitor for subject in subjects], np.array(list(cycles), int)
        self._faulty: Bools = np.any([one.cases.fault[self._rows] for one in subjects], axis=0)
        runs = subjects[0].cases.run[self._rows]
        # A run that breaks down is a healthy one and then a faulty one.
        self._runs = np.cumsum([0, *((runs[1:] != runs[:-1]) | (self._faulty[1:] != self._faulty[:-1]))])
        signal = join_cycles(planned, list(cycles.values()), list(self._errors()), pause)
        if len(signal.strokes) < 2:
            raise DeviationError(
                f"The trigger fires on {len(signal.strokes)} of {count(len(cycles), 'whole cycle')}."
            )
        if signal.wires.micros(np.diff(signal.ends).min()) / 2e6 < _SECONDS_TO_ASK * (1 + len(subjects)):
            raise UntestedError("The windows are too short for the device to be asked after each.")
        self._signal = in_step(
            player, signal if generated else signal.starting_at(0) if signal.wires.is_steady else signal
        )
        self._drifts = signal.wires.is_steady and not generated
        self._votes = any(one.runtime.window > 1 or one.runtime.warmup for one in self._monitors)

    def run(self, step: Advance, one_sided: bool) -> list[Outcome]:
        """The outcome for each detector, by bands that may be `one_sided`. `step` counts the cycles."""
        tally = self._tally(step)
        if tally.lacks_heartbeat:
            raise DeviationError("The alarm pin gives no heartbeat while there is no alarm.")
        return [self._judged(number, tally, one_sided) for number in range(len(self._subjects))]

    def _errors(self) -> Iterator[BoardError]:
        """As if each run had another board at its limits. Healthy and faulty runs each meet every sign."""
        turns, signs = Counter[bool](), dict[int, tuple[int, int]]()
        for run, faulty in zip(self._runs.tolist(), self._faulty.tolist(), strict=False):
            if run not in signs:
                signs[run] = _SIGNS[turns[faulty] % len(_SIGNS)]
                turns[faulty] += 1
            yield BoardError(*signs[run])

    def _tally(self, step: Advance) -> Tally:
        """What each detector made of each played cycle. Stops at the first fault."""
        signal, trigger, trace = self._signal, self._planned.trigger, Trace()
        names = device_channels(self._monitors)
        before = trigger.before / (trigger.rate or 1) if trigger else 0
        watches = [Watch(round(before * one.rate)) for one in self._planned.inputs if one.channel in names]
        tally = Tally([monitor.runtime for monitor in self._monitors], trace, self._drifts)
        # An acknowledgement empties the vote, so with one it comes only between runs.
        runs = self._runs[list(signal.played)]
        releases = set(np.flatnonzero(np.append(runs[1:] != runs[:-1], True) | (not self._votes)).tolist())
        blocks, seen = surveys(len(runs))[: 1 if self._drifts else None], list[Look]()
        with contextlib.closing(play(self._player, signal, self._shape, watches, releases, trace)) as looks:
            for number, look in enumerate(looks):
                step(1)
                seen.append(look)
                faults = list(
                    filter(None, [tally.add(number + 1, look, signal.wires.breaks(signal.strokes[number]))])
                )
                for block in blocks:
                    if number in block and (faults or number == block[-1]):
                        faults[:0] = self._path_faults(
                            seen[block.start :], block.start, watches, trace, tally
                        )
                if faults:
                    raise DeviationError("\n".join(faults))
        return tally

    def _path_faults(
        self, looks: Sequence[Look], first: int, watches: Sequence[Watch], trace: Trace, tally: Tally
    ) -> list[str]:
        cycles = (look.cycle(self._shape) for look in looks)
        seen = {tally.strokes[one.number]: one for one in cycles if one and one.number in tally.strokes}
        read = {
            one.channel: reading_rate(trace.readings[one.number])
            for one in self._planned.inputs
            if one.kind == "analog"
        }
        faults = path_faults(self._monitors, self._signal, seen, watches, _clock(looks), read) if seen else ()
        return [f"From cycle {first + 1:,} on, {fault}" if first else fault for fault in faults]

    def _judged(self, number: int, tally: Tally, one_sided: bool) -> Outcome:
        """A cycle that the trigger does not find raises no alarm."""
        subject, signal, played = self._subjects[number], self._signal, list(self._signal.played)
        monitor, cases, spoiled = (
            subject.monitor,
            subject.cases.take(self._rows),
            np.array(tally.spoiled[number]),
        )
        from_pin = bool(tally.signalled) and not self._votes and len(self._subjects) == 1
        alarms = np.zeros(len(cases), bool)
        alarms[played] = tally.signalled if from_pin else tally.answers[number]
        judgement = judge(
            monitor, cases.fault, alarms, cases.run, cases.unit, day=cases.day, label=cases.label,
            dependence=subject.dependence, one_sided=one_sided,
        )  # fmt: skip
        wrong = int((unexplained(monitor, signal, alarms[played]) & ~spoiled).sum())
        rates = PinRates(
            cycles=len(cases), seconds=round(signal.wires.micros(signal.origins[-1]) / 1e6, 1),
            tpr=judgement.tpr, fpr=judgement.fpr, not_found=len(cases) - len(played),
            unlike_recorded=int((alarms != monitor.alarms(subject.values[self._rows])).sum()),
            unlike_converted=wrong, sensor_faults=int(spoiled.sum()), from_pin=from_pin,
            at_pin=self._at_pin(tally), clock_error=self._planned.clock_tolerance,
            reference_error=self._planned.reference_tolerance,
        )  # fmt: skip
        faults, healthy = [], spoiled[~cases.fault[played]]
        if healthy.sum() > MOST_SENSOR_FAULTS * len(healthy):
            faults.append(
                f"{healthy.sum():,} of {count(len(healthy), 'healthy cycle')} fail the sensor checks, and do "
                "not vote. Look for lost samples, and check the inputs' range and runtime.limits."
            )
        if wrong > 1 + _MOST_UNEXPLAINED * len(played) and not self._drifts:
            faults.append(
                f"{count(wrong, 'answer')} are not the host's on what was played, at any phase of the timer. "
                "Check the sensors' scale and timing."
            )
        left, served = len(subject.cases.own) - len(cases), len(subject.cases) - len(subject.cases.own)
        notes = [
            f"Left out, for their gaps or, without {option('pins')}, for time: {count(left, 'cycle')}."
        ] * bool(left)
        notes += [f"Left out, as monitors recorded them: {count(served, 'cycle')}."] * bool(served)
        detail = "\n".join([rates.describe(), *notes, *judgement.reasons, *faults])
        return Check(name="pins", status="FAIL" if faults else judgement.verdict, detail=detail), rates

    def _at_pin(self, tally: Tally) -> PinAlarms | None:
        if not tally.signalled:
            return None
        signalled = np.zeros(len(self._rows), bool)
        signalled[list(self._signal.played)] = tally.signalled
        groups = self._runs if self._votes else np.arange(len(signalled))
        raised, faulty = (np.bincount(groups, flags) > 0 for flags in (signalled, self._faulty))
        return PinAlarms(
            counted="run" if self._votes else "cycle",
            faulty=int(faulty.sum()),
            caught=int((raised & faulty).sum()),
            healthy=int((~faulty).sum()),
            false=int((raised & ~faulty).sum()),
        )


def _clock(looks: Sequence[Look]) -> float:
    """Seconds that the device counts in one of the signal's."""
    if len(looks) < 2:
        return 1.0
    pairs = pairwise(looks)
    counted = sum((later.pages[-1].micros - earlier.pages[-1].micros) % 2**32 for earlier, later in pairs)
    return counted / (looks[-1].answered_at - looks[0].answered_at)
