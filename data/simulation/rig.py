"""The simulated rig, its test plan, and what its eight sensors make of each stroke.

It is a lumped model of a valve-driven hydraulic rotary actuator that turns a load through 90 degrees.
A stroke rests, opens the valve, turns, and then presses on the end stop. Oil flows through two square-root
orifices into and out of compressible chambers, whose pressure difference drives an inertia against load and
friction. A leak drains the driving chamber. Units: bar, l/min, degrees and seconds; torque is given as the
pressure difference that balances it.
"""

import zlib
from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from ...core.arrays import Floats, Ints, Texts

RATE = 100
SAMPLES = 150
VALVE_OPENS = 20
"""The sample at which the stroke starts."""

_STEPS_PER_SAMPLE = 10
_VALVE_SECONDS = 0.04
_STIFFNESS = 100.0
"""Pressure rise in a chamber, per second and l/min of net inflow."""
_INERTIA = 0.2
_VISCOUS_FRICTION = 0.8
_DEGREES_PER_FLOW = 24.0
_END_STOP = 90.0
UNITS = 15
CYCLES_PER_RUN = 13
STATES = ("healthy",) * 6 + ("leak1", "leak2", "leak3", "load1", "load2", "load3")
"""Every unit has a run in each of these, in random order, so neither unit nor time tells the label."""
RUNS = UNITS * len(STATES)
FULL_SCALE = 2**14 - 1
USUAL_OIL = 38
USUAL_SUPPLY = 100

_EXTRA_LEAK = {"leak1": 0.005, "leak2": 0.016, "leak3": 0.03}
_EXTRA_LOAD = {"load1": 8.5, "load2": 17.0, "load3": 27.0}


@dataclass(frozen=True)
class Conditions:
    """A value for each stroke."""

    supply: Floats
    valve: Floats
    """Flow through the open valve per root of its pressure drop."""
    load: Floats
    leak: Floats
    """Flow lost per bar in the driving chamber."""


@dataclass(frozen=True)
class Motion:
    """By stroke and sample."""

    angle: Floats
    speed: Floats
    """As the flow that it displaces."""
    drive_pressure: Floats
    return_pressure: Floats
    drive_flow: Floats
    return_flow: Floats


def _orifice(drop: Floats) -> Floats:
    """The square-root law, turning laminar below about 1 bar."""
    return np.asarray(drop / np.sqrt(np.abs(drop) + 1))


def strokes(conditions: Conditions) -> Motion:
    step = 1 / (RATE * _STEPS_PER_SAMPLE)
    angle, speed, drive, back = np.zeros((4, len(conditions.supply)))
    record = np.zeros((6, len(angle), SAMPLES))
    for tick in range((SAMPLES - VALVE_OPENS) * _STEPS_PER_SAMPLE):
        opening = conditions.valve * min(1, tick * step / _VALVE_SECONDS)
        inflow, outflow = opening * _orifice(conditions.supply - drive), opening * _orifice(back)
        if tick % _STEPS_PER_SAMPLE == 0:
            record[:, :, VALVE_OPENS + tick // _STEPS_PER_SAMPLE] = angle, speed, drive, back, inflow, outflow
        drive = drive + step * _STIFFNESS * (inflow - speed - conditions.leak * drive)
        back = back + step * _STIFFNESS * (speed - outflow)
        torque = drive - back - conditions.load - _VISCOUS_FRICTION * speed
        speed = np.maximum(speed + step * torque / _INERTIA, 0) * (angle < _END_STOP)
        angle = np.minimum(angle + step * _DEGREES_PER_FLOW * speed, _END_STOP)
    return Motion(*record)


@dataclass(frozen=True)
class Instrument:
    """A sensor and its converter. Errors are standard deviations, in the sensor's units or as shares."""

    low: float
    high: float
    noise: float
    offset_error: float
    gain_error: float

    @property
    def gain(self) -> float:
        return (self.high - self.low) / (FULL_SCALE + 1)


_ACCELEROMETER = Instrument(-4, 4, noise=0.02, offset_error=0.03, gain_error=0.08)
_PRESSURE = Instrument(-8, 152, noise=0.4, offset_error=0.2, gain_error=0.003)
_FLOW = Instrument(-2, 14, noise=0.01, offset_error=0.005, gain_error=0.002)
INSTRUMENTS = {
    "Accel1": _ACCELEROMETER,
    "Accel2": _ACCELEROMETER,
    "Accel3": _ACCELEROMETER,
    "Angle": Instrument(-19, 109, noise=0.6, offset_error=1.5, gain_error=0.02),
    "PG1": _PRESSURE,
    "PG2": _PRESSURE,
    "FlowOut1": _FLOW,
    "FlowOut2": _FLOW,
}


@dataclass(frozen=True)
class Experiment:
    state: Texts
    """By run; the runs of a unit stand together."""
    oil_temperature: Floats
    """By cycle."""
    counts: Ints
    """By cycle, sample and instrument."""


@dataclass(frozen=True)
class _Chance:
    """What varies between so many `units`, with so many `runs` each, of so many `cycles`."""

    of_units: np.random.Generator
    random: np.random.Generator
    units: int
    runs: int
    cycles: int

    def scatter(self, unit: float, run: float, cycle: float = 0) -> Floats:
        """A value for each cycle: the sum of normal draws for its unit, its run and itself."""
        runs = self.units * self.runs
        per_run = np.repeat(self.of_units.normal(0, unit, self.units), self.runs)
        per_run += self.random.normal(0, run, runs)
        return np.repeat(per_run, self.cycles) + self.random.normal(0, cycle, runs * self.cycles)


def _conditions(chance: _Chance, state: Texts, oil_temperature: Floats, supply: float) -> Conditions:
    def extra(amounts: dict[str, float]) -> Floats:
        per_run = [amounts.get(name, 0) for name in state.tolist()]
        return np.asarray(np.repeat(per_run, chance.cycles) * np.exp(chance.scatter(0, 0.1, 0.2)))

    warmth = oil_temperature - 40  # warm oil is thinner: it flows and leaks more, and drags less
    wear = 0.0012 * np.exp(chance.scatter(0.2, 0.2, 0.4))
    return Conditions(
        supply=supply + chance.scatter(0, 0.6, 0.8),
        valve=1 + 0.005 * warmth + chance.scatter(0.02, 0.01, 0.015),
        load=24 - 0.08 * warmth + chance.scatter(0.7, 0.7, 2.0) + extra(_EXTRA_LOAD),
        leak=(wear + extra(_EXTRA_LEAK)) * np.exp(0.015 * warmth),
    )


def _true_signals(chance: _Chance, conditions: Conditions, motion: Motion) -> dict[str, Floats]:
    """Gears rumble with load and speed, and a leak hisses; each accelerometer hears its own mix."""
    rumble = 0.02 * np.sqrt(conditions.load)[:, None] * np.sqrt(motion.speed)
    hiss = 0.06 * conditions.leak[:, None] * motion.drive_pressure
    jolt = 0.1 * np.gradient(motion.speed, axis=1)

    def vibration(gravity: float, rumbling: float, hissing: float, jolting: float) -> Floats:
        mounting = np.exp(chance.scatter(0.1, 0.1, 0.1))[:, None]
        shaking = np.hypot(rumbling * rumble, hissing * hiss) * chance.random.normal(size=rumble.shape)
        return np.asarray(gravity + mounting * (shaking + jolting * jolt))

    return {
        "Accel1": vibration(0, 1.0, 0.3, 1.0),
        "Accel2": vibration(0, 0.4, 1.0, 0.3),
        "Accel3": vibration(1, 0.6, 0.6, 0.1),
        "Angle": motion.angle,
        "PG1": motion.drive_pressure,
        "PG2": motion.return_pressure,
        "FlowOut1": motion.drive_flow,
        "FlowOut2": motion.return_flow,
    }


def _counts(chance: _Chance, signal: Floats, instrument: Instrument) -> Ints:
    gain = 1 + instrument.gain_error * chance.scatter(0.9, 0.4)[:, None]
    offset = instrument.offset_error * chance.scatter(0.8, 0.6)[:, None]
    reading = gain * signal + offset + chance.random.normal(0, instrument.noise, signal.shape)
    return np.clip(np.rint((reading - instrument.low) / instrument.gain), 0, FULL_SCALE).astype(np.int64)


def _experiments(set_ups: Sequence[tuple[_Chance, Texts, Floats, float]]) -> list[Experiment]:
    """For the arguments of `_conditions`. All are integrated together, which takes little longer than one."""
    conditions = [_conditions(*set_up) for set_up in set_ups]
    motion = np.array(astuple(strokes(Conditions(*np.hstack([astuple(one) for one in conditions])))))
    parts = np.split(motion, np.cumsum([len(one.supply) for one in conditions])[:-1], axis=1)
    made = []
    for (chance, state, oil_temperature, _), own, part in zip(set_ups, conditions, parts, strict=True):
        signals = _true_signals(chance, own, Motion(*part))
        counts = [_counts(chance, signals[name], instrument) for name, instrument in INSTRUMENTS.items()]
        made.append(Experiment(state, oil_temperature, np.stack(counts, axis=2)))
    return made


def run_experiment(seed: int) -> Experiment:
    random = np.random.default_rng(seed)
    chance = _Chance(random, random, UNITS, len(STATES), CYCLES_PER_RUN)
    state = np.concatenate([random.permutation(STATES) for _ in range(UNITS)])
    warming = np.tile(0.3 * np.arange(CYCLES_PER_RUN), RUNS)
    return _experiments([(chance, state, USUAL_OIL + chance.scatter(1, 4, 0.1) + warming, USUAL_SUPPLY)])[0]


@dataclass(frozen=True)
class UnitRun:
    unit: str
    """It has the same build and sensors in every run, by its name."""
    state: str
    oil_temperature: float
    cycles: int
    seed: int
    supply: float = USUAL_SUPPLY


def run_units(runs: Sequence[UnitRun]) -> list[Experiment]:
    set_ups = []
    for run in runs:
        name = zlib.crc32(run.unit.encode())
        chance = _Chance(
            np.random.default_rng(name), np.random.default_rng([name, run.seed]), 1, 1, run.cycles
        )
        set_ups.append(
            (chance, np.array([run.state]), run.oil_temperature + chance.scatter(0, 1, 0.1), run.supply)
        )
    return _experiments(set_ups)
