"""Recorded cycles joined into one continuous signal, in which the device has to find them again."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...core.features.chain import Chain, Conversion, read_at
from ...core.features.trigger import CycleFinder, Trigger
from ...deploy.wiring.effect import Samples
from ...deploy.wiring.plan import Acquisition, Input
from ..chips.pin_script import PinScript

ROWS_PER_TICK = 8
"""How finely a plant's signal is played between two ticks of the device's timer."""
REST_SECONDS = 0.06
"""The least between cycles, except windows: time for the device to decide, and to be asked."""
_REST_SAMPLES = 4
_BOOT_SECONDS = 0.5
_MOST_PHASES = 16


class BoardError(NamedTuple):
    """How slow a board's timer is, and how high its converter reads: from -1 to 1, of the worst."""

    slow: float = 0.0
    high: float = 0.0


EXACT = BoardError()


@dataclass(frozen=True, eq=False)
class Stroke:
    """One cycle's rows, with the rest before it.

    For each phase of the device's timer, `starts` has the row of the cycle's first reading.
    """

    table: Floats
    starts: Sequence[int]
    length: int

    @property
    def end(self) -> int:
        """The row by which the cycle is over, at any phase."""
        return max(self.starts) + self.length


@dataclass(frozen=True)
class Wires:
    """The `inputs` of `acquisition` as the columns of a table, with `fine` rows for each tick of its timer.

    Values are in the recordings' units. With one row a tick, the signal is the recordings, sample for sample.
    """

    acquisition: Acquisition
    inputs: Sequence[Input]
    fine: int = ROWS_PER_TICK

    @property
    def rate(self) -> float:
        """Rows a second."""
        return self.fine * self.acquisition.tick_rate

    @property
    def is_steady(self) -> bool:
        """Whether cycles are windows of a machine that never rests."""
        trigger = self.acquisition.trigger
        return bool(trigger and trigger.kind == "window")

    @property
    def pace(self) -> int:
        """The rows between two samples of the channel that starts a cycle."""
        trigger, fastest = self.acquisition.trigger, max(one.rate for one in self.acquisition.inputs)
        return round(self.rate / (trigger.rate if trigger and trigger.rate else fastest))

    def rows(self, seconds: float) -> int:
        """That fill so many `seconds`."""
        return math.ceil(seconds * self.rate)

    def micros(self, row: float) -> int:
        """The time at which this `row` begins."""
        return round(1e6 * row / self.rate)

    def least_rest(self, seconds: float = 0) -> int:
        """The rows between two cycles, for at least so many `seconds`."""
        samples = max(math.ceil(max(REST_SECONDS, seconds) * self.rate / self.pace), _REST_SAMPLES)
        return 0 if self.is_steady else samples * self.pace

    def stroke(self, cycle: Samples, rest: int, error: BoardError = EXACT, late: float = 0) -> Stroke | None:
        """`cycle` after so many rows of `rest`, as a board with this `error` sees it, so many ticks `late`.

        A cycle's pin that the recordings lack is made up. None if the trigger may not fire.
        """
        trigger, gate, pace = self.acquisition.trigger, self.acquisition.gate, self.pace
        recorded = [one for one in self.inputs if one.channel in cycle]
        length = max(
            round(len(cycle[one.channel]) * self.rate / one.rate)
            for one in recorded
            if one in self.acquisition.inputs
        )
        if not self.is_steady:
            length = round(length / (1 + error.slow * self.acquisition.clock_tolerance))
        columns = {one.channel: self._column(one, cycle, rest, length, error, late) for one in recorded}
        phases = np.unique(np.linspace(0, pace - 1, _MOST_PHASES).round().astype(int)).tolist()
        starts, rows = [rest + phase for phase in phases], rest + length
        if gate:
            columns[gate.channel] = 1.0 * ((np.arange(rows) >= rest) == self.acquisition.gate_level)
        elif trigger and not self.is_steady:
            source = next(one for one in self.inputs if one.channel == trigger.channel)
            column = columns[trigger.channel] = _armed(trigger, source, columns, rest, rows, pace)
            fired = [CycleFinder(trigger).feed(source.delivered(column[phase::pace])) for phase in phases]
            if not all(fired):
                return None
            starts = [own[0] * pace + phase for own, phase in zip(fired, phases, strict=True)]
            # A movement is measured from the first sample after a cycle, which must be the next rest already.
            length, last = trigger.samples * pace, min if trigger.kind == "moves_by" else max
            rows = last(starts) + length + trigger.dead_time * pace
        held = np.arange(rows)
        table = np.column_stack([columns[one.channel].take(held, mode="clip") for one in self.inputs])
        return Stroke(table, starts, length)

    def taken(self, stroke: Stroke, start: int) -> Samples:
        """The samples of `stroke` for a device whose first reading is at the row `start`."""
        stop = (min(stroke.starts) if self.acquisition.gate else start) + stroke.length
        return {
            one.channel: stroke.table[:, at].take(
                np.arange(start, stop - 1e-6, self.rate / one.rate).astype(np.int64), mode="clip"
            )
            for at, one in enumerate(self.inputs)
        }

    def breaks(self, stroke: Stroke) -> bool:
        """Whether `stroke` takes a current loop beyond what a working one gives."""
        loops = ((one.converted(stroke.table[:, at]), one.sound) for at, one in enumerate(self.inputs))
        return any(sound and not sound[0] <= own.min() <= own.max() <= sound[1] for own, sound in loops)

    def script(self, *tables: Floats) -> PinScript:
        """Of the `tables`, end to end."""
        return PinScript(
            rate=self.rate,
            columns=[(source.kind, source.number) for source in self.inputs],
            table=b"".join(map(self._levels, tables)),
            adxl345=self.acquisition.accelerometer,
        )

    def _levels(self, table: Floats) -> bytes:
        """An emulated converter has the nominal reference, so volts are in proportion to that."""
        levels = np.empty(table.shape, "<f4")
        for at, one in enumerate(self.inputs):
            ratio = self.acquisition.reference_ratio if one.kind == "analog" else 1
            levels[:, at] = one.signal(table[:, at]) / ratio
        return levels.tobytes()

    def _column(
        self, source: Input, cycle: Samples, rest: int, length: int, error: BoardError, late: float
    ) -> Floats:
        samples, between, planned = cycle[source.channel], self.fine > 1, self.acquisition
        chain = Chain(start=self.fine, clock=planned.clock_tolerance)  # in rows, each read at its middle
        rows = chain.moments(length, np.array([late + between / 2 / self.fine]), np.array([error.slow]))[0]
        moments = rows * source.rate / self.rate
        if between and source.kind != "digital":
            values = read_at(samples, moments)
        else:
            values = samples.take((moments + 1e-9).astype(np.int64), mode="clip")
        converter = Conversion(reference=planned.reference_tolerance, zero=source.offset)
        gain, offset = converter.misread(error.high if source.kind == "analog" else 0)
        return np.asarray(gain * np.concatenate([np.full(rest, samples[0]), values]) + offset)


def wires_of(acquisition: Acquisition, cycles: Sequence[Samples], fine: int = ROWS_PER_TICK) -> Wires:
    """Those that the firmware reads, and the other sensors' if all `cycles` have them."""
    spare = [one for one in acquisition.spare if all(one.channel in cycle for cycle in cycles)]
    return Wires(acquisition, [*acquisition.inputs, *spare, *filter(None, [acquisition.gate])], fine)


@dataclass(frozen=True, eq=False)
class Signal:
    """`strokes` end to end on `wires`, after so many rows of `lead`.

    `played` has their places among the cycles that were given. One on which the trigger may not fire is not
    among them.
    """

    wires: Wires
    strokes: Sequence[Stroke]
    played: Sequence[int]
    lead: int
    pause: int = 0
    """The rows from a cycle's end to when the device is asked, if that must not be during the next."""

    @property
    def origins(self) -> list[int]:
        """The first row of each stroke, and then the row that follows the last."""
        return list(np.cumsum([self.lead, *(len(one.table) for one in self.strokes)]).tolist())

    @property
    def ends(self) -> list[int]:
        """The row by which each cycle is over."""
        return [origin + one.end for origin, one in zip(self.origins, self.strokes, strict=False)]

    def cycle(self, number: int) -> Samples:
        """What a device at the middle phase cuts from the stroke of this `number`, which counts from 0."""
        stroke = self.strokes[number]
        return self.wires.taken(stroke, stroke.starts[len(stroke.starts) // 2])

    def asked_at(self) -> list[int]:
        """The time after each cycle at which to look at the device: by default, halfway to the next end."""
        ends = self.ends
        pairs = zip(ends, [*ends[1:], ends[-1] + len(self.strokes[-1].table)], strict=True)
        return [self.wires.micros(end + (self.pause or (later - end) / 2)) for end, later in pairs]

    def starting_at(self, micros: int) -> "Signal":
        """So that a device whose first reading is at this time finds each window whole."""
        return replace(self, lead=max(int(micros * self.wires.rate / 1e6) - self.wires.fine // 2, 0))

    def script(self) -> PinScript:
        """For an emulator. After the last cycle, nothing starts another."""
        first, last = self.strokes[0].table, self.strokes[-1].table
        tail = np.repeat(last[-1:], len(last), axis=0)
        if self.wires.acquisition.gate:
            tail[:, -1] = last[0, -1]
        lead = np.repeat(first[:1], self.lead, axis=0)
        return self.wires.script(lead, *(one.table for one in self.strokes), tail)


def join_cycles(
    acquisition: Acquisition,
    cycles: Sequence[Samples],
    errors: Sequence[BoardError] | None = None,
    pause: float = 0,
) -> Signal:
    """The `cycles` end to end, on the inputs of `acquisition`.

    With a board's `errors` for each, they come as in a plant: at any phase of the timer, after uneven rests.
    Without, each sample comes on a tick. The device is given `pause` seconds of rest before it is asked, and
    as many after.
    """
    wires, rng = wires_of(acquisition, cycles, ROWS_PER_TICK if errors else 1), np.random.default_rng(0)
    least, strokes = wires.least_rest(2 * pause), {}
    for place, cycle in enumerate(cycles):
        if errors is None:
            stroke = wires.stroke(cycle, least)
        elif wires.is_steady:  # no rest can shift the phase
            stroke = wires.stroke(cycle, 0, errors[place], rng.uniform(-0.5, 0.5))
        else:
            stroke = wires.stroke(cycle, least + int(rng.integers(2 * wires.least_rest())), errors[place])
        if stroke:
            strokes[place] = stroke
    lead = wires.least_rest(_BOOT_SECONDS) or acquisition.settle_ticks * wires.fine
    return Signal(wires, list(strokes.values()), list(strokes), lead, least // 2 * bool(pause))


def _armed(
    trigger: Trigger, source: Input, columns: Mapping[str, Floats], start: int, stop: int, pace: int
) -> Floats:
    """The trigger's channel, with a rest that arms it."""
    sign = 1 if trigger.kind == "above" else -1
    if trigger.channel not in columns:
        return np.asarray((np.arange(stop) >= start + trigger.before * pace) == (sign > 0), np.float64)
    column = columns[trigger.channel].copy()
    if trigger.kind in ("above", "below") and sign * source.delivered(column[:1])[0] > sign * trigger.rearm:
        column[: start // 2] = (
            float(sign < 0) if source.kind == "digital" else trigger.rearm - sign * abs(source.gain)
        )
    return column
