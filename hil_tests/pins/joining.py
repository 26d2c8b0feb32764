"""Recorded cycles joined into one continuous signal, in which the device has to find them again."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats
from ...core.features.trigger import CycleFinder, Trigger
from ...deploy.wiring.effect import Samples
from ...deploy.wiring.plan import Acquisition, Input
from ..chips.pin_script import PinScript

REST_SECONDS = 0.06
"""Between cycles, except windows: time for the device to decide, and to be asked."""
_REST_SAMPLES = 4
_BOOT_SECONDS = 0.5


@dataclass(frozen=True, eq=False)
class Signal:
    """`table` has a row for each tick, and a column for each of the `inputs`, in the recordings' units.

    `cycles` holds what the device should cut from it, `ends` the row that follows each, and `played` their
    places among the cycles that were given. One on which the trigger never fires is not among them.
    """

    acquisition: Acquisition
    inputs: Sequence[Input]
    table: Floats
    cycles: Sequence[Samples]
    ends: Sequence[int]
    played: Sequence[int]
    pause: int = 0
    """The rows from a cycle's end to when the device is asked, if that must not be during the next."""

    def micros(self, row: float) -> int:
        """The time at which this `row` begins."""
        return round(1e6 * row / self.acquisition.tick_rate)

    def asked_at(self) -> list[int]:
        """The time after each cycle at which to look at the device: by default, halfway to the next end."""
        pairs = zip(self.ends, [*self.ends[1:], len(self.table)], strict=True)
        return [self.micros(end + (self.pause or (later - end) / 2)) for end, later in pairs]

    def script(
        self, alarm: int | None = None, sends: Sequence[tuple[int, bytes]] = (), end: int | None = None
    ) -> PinScript:
        """For an emulator, with the number of the `alarm` pin, `sends` for its UART and the time to `end`.

        An emulated converter has the board's nominal reference, so volts are played in proportion to that.
        """
        levels = np.column_stack(
            [
                one.signal(own) / (self.acquisition.reference_ratio if one.kind == "analog" else 1)
                for one, own in zip(self.inputs, self.table.T, strict=True)
            ]
        )
        return PinScript(
            rate=self.acquisition.tick_rate,
            columns=[(source.kind, source.number) for source in self.inputs],
            table=levels.astype("<f4").tobytes(),
            adxl345=self.acquisition.accelerometer,
            alarm=alarm,
            sends=list(sends),
            end=end,
        )


def join_cycles(
    acquisition: Acquisition, cycles: Sequence[Samples], waits: bool = True, pause: float = 0
) -> Signal:
    """The `cycles` end to end, on the inputs of `acquisition`. Each sample is held until the next.

    A cycle's pin that the recordings lack is made up. With `waits`, the firmware lets its sensors settle
    before the first window, as a generated one does. The device is given `pause` seconds of rest before it is
    asked, and as many after.
    """
    trigger, gate, rate = acquisition.trigger, acquisition.gate, acquisition.tick_rate
    spare = [one for one in acquisition.spare if all(one.channel in cycle for cycle in cycles)]
    inputs = [*acquisition.inputs, *spare, *([gate] if gate else [])]
    pace = round(
        rate / (trigger.rate if trigger and trigger.rate else max(one.rate for one in acquisition.inputs))
    )
    rest = (
        0
        if trigger and trigger.kind == "window"
        else max(math.ceil(max(REST_SECONDS, 2 * pause) * rate / pace), _REST_SAMPLES)
    )
    parts, cut, ends, played = list[Floats](), list[Samples](), list[int](), list[int]()
    rows = math.ceil(_BOOT_SECONDS * rate / pace) * pace if rest else acquisition.settle_ticks * waits
    for place, cycle in enumerate(cycles):
        length = max(
            round(len(cycle[one.channel]) * rate / one.rate)
            for one in acquisition.inputs
            if one.channel in cycle
        )
        columns = {
            one.channel: _held(cycle[one.channel], one.rate / rate, rest * pace, length)
            for one in inputs
            if one.channel in cycle
        }
        start, stop, dead = rest * pace, rest * pace + length, 0
        if gate:
            columns[gate.channel] = 1.0 * ((np.arange(stop) >= start) == acquisition.gate_level)
        elif trigger:
            source = next(one for one in inputs if one.channel == trigger.channel)
            columns[trigger.channel] = _armed(trigger, source, columns, start, stop, pace)
            if not (starts := CycleFinder(trigger).feed(source.delivered(columns[trigger.channel][::pace]))):
                continue
            start, stop, dead = (
                starts[0] * pace,
                (starts[0] + trigger.samples) * pace,
                trigger.dead_time * pace,
            )
        part = np.column_stack([_held(columns[one.channel], 1, 0, stop + dead) for one in inputs])
        if not parts:
            parts.append(np.repeat(part[:1], rows, axis=0))
        parts.append(part)
        cut.append(
            {one.channel: _every(part[start:stop, at], rate / one.rate) for at, one in enumerate(inputs)}
        )
        ends.append(rows + stop)
        played.append(place)
        rows += len(part)
    if parts:  # the last cycle must end, and nothing may start another
        tail = np.repeat(parts[-1][-1:], max(rest * pace, len(parts[-1])), axis=0)
        tail[:, -1] = parts[-1][0, -1] if gate else tail[:, -1]
        parts.append(tail)
    return Signal(
        acquisition,
        inputs,
        np.vstack(parts or [np.empty((0, len(inputs)))]),
        cut,
        ends,
        played,
        rest * pace // 2 * bool(pause),
    )


def _held(samples: Floats, per_row: float, lead: int, rows: int) -> Floats:
    """The first sample for `lead` rows, and then so many `rows` of them all, the last held if need be."""
    places = (np.arange(-lead, rows) * per_row + 1e-9).astype(np.int64)
    return samples[np.clip(places, 0, len(samples) - 1)]


def _every(column: Floats, rows: float) -> Floats:
    return np.asarray(column[np.arange(0, len(column) - 1e-6, rows).astype(np.int64)])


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
