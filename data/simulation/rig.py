"""A lumped model of a valve-driven hydraulic rotary actuator that turns a load through 90 degrees.

A stroke rests, opens the valve, turns, and then presses on the end stop. Oil flows through two square-root
orifices into and out of compressible chambers, whose pressure difference drives an inertia against load and
friction. A leak drains the driving chamber. Units: bar, l/min, degrees and seconds; torque is given as the
pressure difference that balances it.
"""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Floats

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
