"""The simulated actuator, on the inputs of an emulated board."""

from pathlib import Path

import numpy as np

from ...core.errors import InputError, closest
from ...data.simulation.rig import INSTRUMENTS, RATE, run_unit
from ...deploy.firmware.acquisition import converter_of
from ...deploy.firmware.boards import Board
from ...deploy.wiring.keys import Wiring
from ...deploy.wiring.plan import plan_capture
from ..bench import SimulatedMachine
from ..chips.pin_script import PinScript
from .joining import EXACT, join_cycles


def machine_script(
    machine: SimulatedMachine, unit: str, board: Board, wiring: Wiring, file: Path, strokes: int, seed: int
) -> PinScript:
    """So many `strokes` of this `unit`, which then repeat. Messages call the `wiring` by its `file`."""
    planned, channels = plan_capture(wiring.model_copy(update={"rate": RATE}), file, converter_of(board))
    for one in channels:
        if one.name not in INSTRUMENTS or one.rate != RATE or not one.is_scaled:
            raise InputError(
                f"{file}: channels.{one.name}: the simulated actuator has no such sensor at {one.rate:g} "
                f"samples a second, or its wire has no scale. {closest(one.name, INSTRUMENTS)}"
            )
    counts = run_unit(unit, machine.state, machine.oil_temperature, strokes, seed).counts
    read = {name: one.low + one.gain * counts[:, :, at] for at, (name, one) in enumerate(INSTRUMENTS.items())}
    cycles = [
        {one.name: np.asarray((read[one.name][row] - one.offset) / one.gain) for one in channels}
        for row in range(strokes)
    ]
    signal = join_cycles(planned, cycles, [EXACT] * strokes)
    return signal.wires.script(np.vstack([one.table for one in signal.strokes]))
