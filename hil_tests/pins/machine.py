"""The simulated actuator, on the inputs of an emulated board."""

import contextlib
import logging
import threading
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...core.errors import InputError, closest
from ...data.simulation.rig import INSTRUMENTS, RATE, UnitRun, run_units
from ...deploy.firmware.acquisition import converter_of
from ...deploy.firmware.boards import Board
from ...deploy.wiring.keys import Wiring
from ...deploy.wiring.plan import plan_capture
from ..bench import SimulatedMachine
from ..chips.pin_script import PinScript
from .joining import EXACT, join_cycles


def machine_script(
    machine: SimulatedMachine,
    unit: str,
    board: Board,
    wiring: Wiring,
    file: Path,
    strokes: int,
    seed: int,
    hurried: int = 0,
) -> PinScript:
    """So many `strokes` of this `unit`. Messages call the `wiring` by its `file`.

    The first `hurried` of them need not keep to the wall clock. Windows do, as no rest can precede them.
    """
    with _without_warnings():
        planned, channels = plan_capture(wiring.model_copy(update={"rate": RATE}), file, converter_of(board))
    for one in channels:
        if one.name not in INSTRUMENTS or one.rate != RATE or not one.is_scaled:
            raise InputError(
                f"{file}: channels.{one.name}: the simulated actuator has no such sensor at {one.rate:g} "
                f"samples a second, or its wire has no scale. {closest(one.name, INSTRUMENTS)}"
            )
    run = UnitRun(unit, machine.state, machine.oil_temperature, strokes, seed, machine.supply)
    counts = run_units([run])[0].counts
    read = {name: one.low + one.gain * counts[:, :, at] for at, (name, one) in enumerate(INSTRUMENTS.items())}
    cycles = [
        {one.name: np.asarray((read[one.name][row] - one.offset) / one.gain) for one in channels}
        for row in range(strokes)
    ]
    signal = join_cycles(planned, cycles, [EXACT] * strokes)
    if len(signal.strokes) <= hurried:
        raise InputError(f"{file}: cycle: the simulated actuator does not fire this trigger. Change it.")
    script = signal.wires.script(np.vstack([one.table for one in signal.strokes]))
    if hurried and not signal.wires.is_steady:
        rows = sum(len(one.table) for one in signal.strokes[:hurried]) + 2 * signal.wires.least_rest()
        script.hurry = signal.wires.micros(rows)
    return script


@contextlib.contextmanager
def _without_warnings() -> Iterator[None]:
    """`build` has given those on the wiring. Other threads keep theirs."""
    logger, thread = logging.getLogger(plan_capture.__module__), threading.get_ident()

    def is_foreign(record: logging.LogRecord) -> bool:
        return record.thread != thread

    logger.addFilter(is_foreign)
    try:
        yield
    finally:
        logger.removeFilter(is_foreign)
