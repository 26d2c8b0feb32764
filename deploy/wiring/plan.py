"""What a firmware samples: a wiring file matched with a board, and with the monitors or a capture."""

import contextlib
import logging
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, partial
from pathlib import Path
from typing import Literal

import numpy as np

from ...core.arrays import Floats
from ...core.errors import InputError, closest
from ...core.features.recipe import Calibration, FeatureRecipe
from ...core.features.trigger import Trigger
from ...core.monitor import Monitor
from ...data.study.vocabulary import CycleCut
from ...data.values.patterns import matching_names
from ..capture.channels import CaptureChannel, check_name
from ..runtime.sensor_limits import allowed_lengths, check_timeout, lengths_needed
from ..runtime.streams import device_channels, recipes_of
from .accelerometer import COUNTS_PER_G, LIMIT, check_sensor
from .converter import Converter, FullScale, against_supply, full_scale, noise_counts
from .keys import Gate, Wire, Wiring

BROKEN_BELOW, BROKEN_ABOVE = 3.6, 21.0
"""The milliamps beyond which NAMUR NE 43 has a 4-20 mA loop signal a failure."""
_WHOLE_SPAN, _WHOLE_LEVEL = 0xFFFF, 2**20
SETTLE_SECONDS = 0.05
"""From a reset to the first sample, so that a digital sensor has woken."""
_MOST_TICKS_PER_SAMPLE = 12
_MOST_TICKS_BETWEEN = 0xFFFF


@dataclass(frozen=True)
class Input:
    """A channel on its wire. In the recordings' units, a reading is `gain * counts + offset`."""

    channel: str
    kind: Literal["analog", "digital", "axis"]
    place: str
    """The pin's name on the board, or the axis."""
    number: int
    rate: float
    counts: tuple[int, int]
    """The least and the greatest that it can give."""
    signal_per_count: float
    """Volts at the pin, or g."""
    gain: float = 1.0
    offset: float = 0.0
    sound: tuple[int, int] | None = None
    """For a current loop, the least and the greatest count of one that works."""
    pull: str = "none"
    has_scale: bool = False
    """Without one, its counts are passed on as they are."""
    noise: float = 0.0
    """The standard deviation, in counts, of what the converter adds beyond rounding."""

    @property
    def whole(self) -> bool:
        """Whether its readings may be rounded to whole numbers, which a device sums much faster."""
        low, high = self.reach(*self.counts)
        return abs(self.gain) > 1 - 1e-6 and high - low <= _WHOLE_SPAN and max(-low, high) < _WHOLE_LEVEL

    @property
    def is_as_recorded(self) -> bool:
        """Whether the recordings are this input's own counts. A capture gives their scale in seven digits."""
        return self.kind == "analog" and abs(self.gain - 1) < 1e-5 and abs(self.offset) < 0.05

    @cached_property
    def fixed_point(self) -> tuple[int, int, int]:
        """A whole reading is `(factor * counts + addend) >> shift`, which stays within 32 bits."""
        largest = abs(self.gain) * max(map(abs, self.counts)) + abs(self.offset) + 1
        shift = min(16, 30 - math.ceil(math.log2(largest)))
        return round(self.gain * 2**shift), round((self.offset + 0.5) * 2**shift), shift

    def reach(self, least: float, greatest: float) -> tuple[float, float]:
        """The lowest and the highest reading between the counts `least` and `greatest`."""
        one, other = self.gain * least + self.offset, self.gain * greatest + self.offset
        return min(one, other), max(one, other)

    def signal(self, recorded: Floats) -> Floats:
        """What the sensor puts on the wire when it measures the `recorded` values."""
        return (recorded - self.offset) / self.gain * self.signal_per_count

    def converted(self, recorded: Floats) -> Floats:
        """The counts that an ideal converter makes of the `recorded` values."""
        signal = self.signal(recorded).astype(np.float32).astype(np.float64)
        return np.clip(np.rint(signal / self.signal_per_count), *self.counts)

    def delivered(self, recorded: Floats) -> Floats:
        """What the monitor gets in place of the `recorded` values. It is the reference for rw_acquire.c."""
        counts = self.converted(recorded)
        if not self.whole:
            readings = np.float32(self.gain) * counts.astype(np.float32) + np.float32(self.offset)
            return readings.astype(np.float64)
        factor, addend, shift = self.fixed_point
        return np.asarray(np.floor((factor * counts + addend) / 2**shift))


def wired_inputs(wiring: Wiring, file: Path, adc: Converter, study: Iterable[FeatureRecipe]) -> list[Input]:
    """The inputs of those channels of the `study` that the `wiring` carries on this board."""
    return _Planner(wiring, file, adc, {recipe.channel: recipe for recipe in study}).known_inputs()


def pin_number(pins: Mapping[str, int], name: str, where: str, kind: str) -> tuple[str, int]:
    """The board's spelling of the pin `name` among `pins` of this `kind`, and its number."""
    for known, number in pins.items():
        if known.casefold() == name.strip().casefold():
            return known, number
    raise InputError(f'{where}: the board has no free {kind} "{name}". It has {", ".join(pins) or "none"}.')


def wired(channel: str, wire: Wire, rate: float, adc: Converter, scale: FullScale, where: str) -> Input:
    """The input that `wire` describes, reading counts."""
    if wire.axis:
        limits = -LIMIT, LIMIT - 1
        return Input(channel, "axis", wire.axis, "xyz".index(wire.axis), rate, limits, 1 / COUNTS_PER_G)
    if wire.pin:
        if wire.pull not in adc.pulls:
            raise InputError(f'{where}.pull: the board has no "{wire.pull}". {closest("", adc.pulls)}')
        place, number = pin_number(adc.digital_pins, wire.pin, f"{where}.pin", "digital pin")
        return Input(channel, "digital", place, number, rate, (0, 1), 1.0, pull=wire.pull)
    place, number = pin_number(adc.pins, wire.input or "", f"{where}.input", "analog input")
    step, top = scale.volts / 2**adc.bits, scale.greatest
    sound = _sound(wire, step, top, where)
    _check_source(wire, adc, where)
    return Input(channel, "analog", place, number, rate, (0, top), step, sound=sound, noise=noise_counts(adc))


def scale_of(wire: Wire, source: Input) -> Calibration | None:
    """From the counts of `source` to calibrated units, if `wire` gives a scale."""
    signals = wire.volts or wire.milliamps or wire.g
    if not (signals and wire.reads):
        return None
    first, last = (signal * _volts_per_signal(wire) / source.signal_per_count for signal in signals)
    gain = (wire.reads[1] - wire.reads[0]) / (last - first)
    return Calibration(gain=gain, offset=wire.reads[0] - gain * first)


def _volts_per_signal(wire: Wire) -> float:
    if not isinstance(wire.divider, tuple):
        return wire.divider * (wire.ohms / 1000 if wire.ohms else 1)
    whole = sum(wire.divider)  # which takes its part of a loop's current
    return wire.divider[1] / whole * (_parallel(wire.ohms, whole) / 1000 if wire.ohms else 1)


def _parallel(one: float, other: float) -> float:
    return one * other / (one + other)


def _check_source(wire: Wire, adc: Converter, where: str) -> None:
    """A converter draws current as it samples, and so reads low through too much resistance."""
    key, ohms = "ohms", wire.ohms or 0.0
    if isinstance(wire.divider, tuple):
        key, ohms = "divider", _parallel(wire.divider[0] + ohms, wire.divider[1])
    if adc.source_ohms and ohms > adc.source_ohms:
        raise InputError(
            f"{where}.{key}: the input would be fed through {ohms:,.0f} ohms, and the board's converter "
            f"reads truly through {adc.source_ohms:,} at most. Take smaller resistors, or add an amplifier."
        )


def _sound(wire: Wire, step: float, top: int, where: str) -> tuple[int, int] | None:
    """A loop that starts from 0 mA has no live zero, so a break cannot be told from a reading."""
    if not wire.milliamps:
        return None
    per_milliamp, (least, most) = _volts_per_signal(wire) / step, sorted(wire.milliamps)
    if most * per_milliamp >= top:
        raise InputError(
            f"{where}.ohms: {most:g} mA would put {most * _volts_per_signal(wire):.3g} V on an input that "
            f"reads up to {step * (top + 1):.3g} V. Take at most "
            f"{math.floor(top / per_milliamp / BROKEN_ABOVE * (wire.ohms or 1))} ohms."
        )
    low = math.ceil(BROKEN_BELOW * per_milliamp) if least > BROKEN_BELOW else 0
    return low, min(math.floor(max(BROKEN_ABOVE, most * 1.05) * per_milliamp), top - 1)


@dataclass(frozen=True)
class Acquisition:
    """`inputs` are in the order of the device's channels. Cycles come from `trigger`, or else from `gate`."""

    wiring: Wiring
    file: Path
    inputs: tuple[Input, ...]
    trigger: Trigger | None
    gate: Input | None
    accelerometer: tuple[int, ...]
    """The numbers of the pins that lead to CS, SCL, SDA and SDO, if any input is an axis."""
    spare: tuple[Input, ...]
    """The other analog sensors of the study that are wired. The firmware leaves them alone."""
    on_supply: tuple[Input, ...]
    """The `inputs` as they would be against the supply. A device's stored records go by these, and so outlast
    a change of the reference."""
    scale: FullScale
    clock_tolerance: float
    """The share by which the timer may run fast or slow."""

    @property
    def reference_ratio(self) -> float:
        """The converter's full scale as the wiring gives it, over the board's nominal one."""
        return self.scale.volts / self.scale.nominal

    @property
    def reference_tolerance(self) -> float:
        """The share by which the true full scale may differ from the wiring's."""
        return self.scale.tolerance

    @property
    def axis_rate(self) -> float:
        """The accelerometer's samples a second, or 0."""
        return next((source.rate for source in self.inputs if source.kind == "axis"), 0.0)

    @property
    def gate_level(self) -> bool:
        """The gate's level during a cycle."""
        return isinstance(self.wiring.cycle, Gate) and bool(self.wiring.cycle.while_high)

    @cached_property
    def tick_rate(self) -> float:
        """The slowest rate of the timer that meets every channel's."""
        fastest = max(source.rate for source in self.inputs)
        shares = (
            Fraction(source.rate / fastest).limit_denominator(_MOST_TICKS_BETWEEN) for source in self.inputs
        )
        return fastest * math.lcm(*(share.numerator for share in shares))

    @property
    def settle_ticks(self) -> int:
        """The ticks that pass before the first sample."""
        return math.ceil(SETTLE_SECONDS * self.tick_rate)

    def ticks_between(self, source: Input) -> int:
        """From one sample of `source` to its next."""
        return round(self.tick_rate / source.rate)


def plan_monitors(
    wiring: Wiring, file: Path, adc: Converter, monitors: Sequence[Monitor], study: Iterable[FeatureRecipe]
) -> Acquisition:
    """Sample what `monitors` read, in the recordings' units. `study` has the recipes of all its features."""
    if monitors[0].recipe is None:
        raise InputError(
            f"{file}: the study is a ready table, so its monitor takes features and no samples. Give the "
            "study raw recordings, or pass features to rw_feed() from a C file of your own."
        )
    known = {
        recipe.channel: recipe for recipe in (*study, *(one for own in monitors for one in own.recipe or ()))
    }
    planner = _Planner(wiring, file, adc, known)
    for name, grade in {name: grade for one in monitors for name, grade in one.grades.items()}.items():
        if grade.bits and grade.bits > (adc.effective_bits or adc.bits):
            logging.getLogger(__name__).warning(
                "%s: %s was chosen with %d bits, and the board's converter has %g.",
                file,
                name,
                grade.bits,
                adc.effective_bits or adc.bits,
            )
    trigger, window = monitors[0].trigger, monitors[0].window
    if wiring.cycle and (trigger or window) and not _repeats(wiring, window):
        raise InputError(
            f"{file}: cycle: the study cuts its own cycles, and the monitor cuts them alike. Remove it here."
        )
    if not trigger:
        inputs = [planner.input(name) for name in device_channels(monitors)]
        least_seconds = max(allowed_lengths(monitors, one.channel)[0] / one.rate for one in inputs)
        for monitor in monitors:
            check_timeout(monitor.runtime.timeout, least_seconds)
        trigger = planner.trigger(CycleCut(window=window) if window else wiring.cycle, inputs)
        if trigger and not window:
            _check_length(trigger, monitors, {source.channel: source.rate for source in inputs}, file)
    return planner.acquisition(device_channels(monitors, trigger), trigger)


def _check_length(
    trigger: Trigger, monitors: Sequence[Monitor], rates: Mapping[str, float], file: Path
) -> None:
    """Hold the cycles that a wiring file cuts against those that were recorded."""
    warnings = []
    for recipe in recipes_of(monitors):
        samples, stop = round(trigger.samples * rates[recipe.channel] / (trigger.rate or 1)), recipe.bounds[1]
        if needed := lengths_needed(monitors, recipe.channel, samples, samples):
            raise InputError(
                f"{file}: cycle: gives {recipe.channel} {samples:,} samples, and the monitor needs {needed}. "
                "Cut cycles as the recordings were cut."
            )
        if stop and samples < stop:
            warnings.append(f"it ends after {samples:,} samples, within the study's slice")
    if trigger.kind == "window":
        warnings.append("a window starts at any moment, so it suits only a machine that runs steadily")
    for warning in dict.fromkeys(warnings):
        logging.getLogger(__name__).warning(
            "%s: cycle: %s. Cut cycles as the recordings were cut.", file, warning
        )


def plan_capture(wiring: Wiring, file: Path, adc: Converter) -> tuple[Acquisition, list[CaptureChannel]]:
    """Stream the counts of every channel but a gate. Each channel carries its scale, for the study."""
    planner = _Planner(wiring, file, adc, None)
    names = [name for name in wiring.channels if not planner.is_gate(name)]
    for name in names:
        check_name(name, f"{file}: channels.{name}")
    if not names:
        raise InputError(f"{file}: channels: there is only the cycle's pin. Add a table for each sensor.")
    planned = planner.acquisition(
        names, planner.trigger(wiring.cycle, [planner.input(name) for name in names])
    )
    return planned, [
        CaptureChannel(name=one.channel, rate=one.rate, **dict(planner.calibration(one)))
        for one in planned.inputs
    ]


def _repeats(wiring: Wiring, window: int | None) -> bool:
    return isinstance(wiring.cycle, CycleCut) and window is not None and wiring.cycle.window == window


class _Planner:
    """`known` has a recipe for each channel of the study, and is None for a capture.

    Counts that were captured against the supply hold its error, so their monitor converts against it too.
    """

    def __init__(
        self, wiring: Wiring, file: Path, adc: Converter, known: Mapping[str, FeatureRecipe] | None
    ) -> None:
        self._wiring, self._file, self._adc, self._known = wiring, file, adc, known
        self._scale = against_supply(adc)
        if wiring.reference or not any(one.is_as_recorded for one in self.known_inputs()):
            self._scale = full_scale(wiring, adc)

    def known_inputs(self) -> list[Input]:
        """One file may serve several designs and boards, so an unneeded wire may not suit this one."""
        found = []
        for channel in self._known or ():
            with contextlib.suppress(InputError):
                found.append(self.input(channel))
        return found

    def is_gate(self, name: str) -> bool:
        return isinstance(gate := self._wiring.cycle, Gate) and self._wire(gate.channel)[0] == name

    def input(self, channel: str, rate: float | None = None, scale: FullScale | None = None) -> Input:
        key, wire = self._wire(channel)
        where, recipe = f"{self._file}: channels.{key}", (self._known or {}).get(channel)
        recorded, stated = (recipe and recipe.rate) or rate, wire.rate or self._wiring.rate
        if not (rate := recorded or stated):
            why = "a capture takes none from a study" if self._known is None else "the study gives none"
            raise InputError(f"{where}: has no rate, and {why}. Add rate = SAMPLES A SECOND.")
        if recipe and recipe.rate and wire.rate and not math.isclose(wire.rate, recipe.rate, rel_tol=1e-6):
            raise InputError(
                f"{where}.rate: the monitor was designed for {recipe.rate:g} a second. Remove it."
            )
        source = wired(channel, wire, rate, self._adc, scale or self._scale, where)
        if self._known is None or (wired_as := scale_of(wire, source)) is None:
            return source
        own = self.calibration(source)
        gain, offset = wired_as.gain / own.gain, (wired_as.offset - own.offset) / own.gain
        return replace(source, gain=gain, offset=offset, has_scale=True)

    def calibration(self, source: Input) -> Calibration:
        """From what the firmware passes on to calibrated units."""
        if self._known is None:
            return scale_of(self._wire(source.channel)[1], source) or Calibration()
        return self._known[source.channel].calibration if source.channel in self._known else Calibration()

    def trigger(self, cycle: Gate | CycleCut | None, inputs: Sequence[Input]) -> Trigger | None:
        if cycle is None:
            raise InputError(
                f'{self._file}: cycle: missing. Say what starts a cycle: cycle = {{ while_high = "Valve" }}, '
                '{ trigger = "Angle", moves_by = 2, samples = 500 } or { window = 256 }. See docs/boards.md.'
            )
        if isinstance(cycle, Gate):
            return None
        source = max(inputs, key=lambda one: one.rate)
        if cycle.trigger:
            named = matching_names(cycle.trigger, list(self._known or self._wiring.channels))
            source = self.input(named[0] if named else cycle.trigger, source.rate if cycle.edge else None)
        return cycle.as_trigger(source.channel, self.calibration(source), source.rate)

    def acquisition(self, channels: Sequence[str], trigger: Trigger | None) -> Acquisition:
        rates = [trigger.rate if trigger and name == trigger.channel else None for name in channels]
        inputs = on_supply = tuple(map(self.input, channels, rates))
        if self._scale.band_gap and not self._wiring.reference:
            on_supply = tuple(map(partial(self.input, scale=against_supply(self._adc)), channels, rates))
        gate = None
        if isinstance(self._wiring.cycle, Gate):
            gate = self.input(self._wiring.cycle.channel, max(source.rate for source in inputs))
            if gate.kind != "digital":
                raise InputError(
                    f"{self._file}: channels.{gate.channel}: holds a cycle open, so it must be a digital "
                    "pin. "
                    'Give it pin = "NAME".'
                )
        axes = {source.channel: source.rate for source in inputs if source.kind == "axis"}
        if bus := self._wiring.adxl345 if axes else None:
            check_sensor(bus, axes, self._adc.volts, self._file)
        pins = {
            f"adxl345.{key}": pin_number(
                self._adc.digital_pins, name, f"{self._file}: adxl345.{key}", "digital pin"
            )
            for key, name in bus or ()
            if isinstance(name, str)
        }
        places = {f"channels.{one.channel}": one.place for one in (*inputs, *([gate] if gate else []))}
        self._require_distinct(places | {key: name for key, (name, _) in pins.items()})
        wires, spare = tuple(number for _, number in pins.values()), self._spare(set(places.values()))
        planned = Acquisition(
            self._wiring, self._file, inputs, trigger, gate, wires, spare, on_supply, self._scale,
            self._adc.clock_tolerance,
        )  # fmt: skip
        self._warn_of_unchecked_dividers(inputs)
        self._require_common_tick(planned)
        return planned

    def _spare(self, taken: set[str]) -> tuple[Input, ...]:
        free = (one for one in self.known_inputs() if one.kind == "analog" and one.place not in taken)
        return tuple({source.place: source for source in free}.values())

    def _warn_of_unchecked_dividers(self, inputs: Sequence[Input]) -> None:
        for key, wire in (self._wire(source.channel) for source in inputs):
            if self._adc.source_ohms and not isinstance(wire.divider, tuple) and wire.divider < 1:
                logging.getLogger(__name__).warning(
                    "%s: channels.%s.divider: its resistors must not exceed %s ohms in parallel. Give them, "
                    "as in divider = [2200, 1000], to have that checked.",
                    *(self._file, key, f"{self._adc.source_ohms:,}"),
                )

    def _wire(self, channel: str) -> tuple[str, Wire]:
        """A graded part, as in `PG1.cheap`, is wired under its sensor's name."""
        names = list(self._wiring.channels)
        for name in (channel, channel.rpartition(".")[0]):
            for key in names:
                if matching_names(key, [name]):
                    return key, self._wiring.channels[key]
        raise InputError(
            f'{self._file}: channels: "{channel}" is needed, and is not wired. Add a table for it. '
            + closest(channel, names)
        )

    def _require_distinct(self, places: Mapping[str, str]) -> None:
        users: dict[str, str] = {}
        for key, place in places.items():
            if users.setdefault(place, key) != key:
                raise InputError(
                    f"{self._file}: {key}: {place} serves {users[place]} too. Give each its own."
                )

    def _require_common_tick(self, planned: Acquisition) -> None:
        rates = sorted({source.rate for source in planned.inputs})
        if (
            planned.tick_rate > _MOST_TICKS_PER_SAMPLE * rates[-1]
            or planned.tick_rate > _MOST_TICKS_BETWEEN * rates[0]
        ):
            raise InputError(
                f"{self._file}: one timer cannot make the rates {', '.join(f'{rate:g}' for rate in rates)}. "
                "Choose rates that divide the fastest, or sample from a C file of your own."
            )
