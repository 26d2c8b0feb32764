"""What a firmware with sensors adds to the runtime, and whether its processor keeps up."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ...core.errors import InputError
from ...core.features.trigger import Trigger
from ...core.monitor import Monitor
from ..export.c_text import render
from ..runtime.sensor_limits import allowed_lengths
from ..runtime.streams import device_channels, recipes_of, trigger_of
from ..wiring.accelerometer import RATE_CODES, check_speed
from ..wiring.load import (
    MOST_LOAD,
    Load,
    Work,
    cache_misses,
    capture_work,
    decision_clocks,
    generated_load,
    own_load,
    queue_entries,
    sample_clocks,
    with_taping,
)
from ..wiring.plan import Acquisition
from .boards import TEMPLATES, Adc, Board
from .parts import adc_files
from .taping import Taping

FOLDER = TEMPLATES / "acquisition"
_LONGEST_QUEUE = {"avr": 128}
"""An interrupt shares the queue's indices, so they must be no wider than the processor."""
_STORAGE_STALL = {"avr": 0.1}
"""Seconds for which the main loop waits for a record to be stored while sampling goes on."""


@dataclass(frozen=True)
class Sensing:
    """Files and constants to add to a build."""

    files: Mapping[str, str] = field(default_factory=dict)
    constants: Mapping[str, object] = field(default_factory=dict)
    load: Load | None = None


def converter_of(board: Board) -> Adc:
    """The analog inputs of `board`. That it has none is an error."""
    adc_files(board)
    assert board.adc
    return board.adc


def survey(monitors: Sequence[Monitor]) -> Sensing:
    """What lets a host look at the sensors' cycles, and tells a sensor file what the `monitors` expect."""
    if not recipes_of(monitors):
        return Sensing()
    middles = [
        ((limits.low + limits.high) / 2 - recipe.calibration.offset) / recipe.calibration.gain
        for monitor in monitors
        for recipe in monitor.recipe or ()
        if (limits := monitor.runtime.limits.get(recipe.channel))
        and limits.low is not None
        and limits.high is not None
    ]
    constants = {
        "RW_SURVEY": 1,
        "RW_LEAST_CYCLE_MILLIS": min(math.floor(1000 * _least_seconds(monitors)), 2**31 - 1),
        "RW_HIGHEST_LEVEL": int(min(max([0.0, *middles]), 2**31 - 1)),
    }
    return Sensing(_read("rw_survey.h", "rw_survey.c"), constants)


def load_of_runtime(
    monitors: Sequence[Monitor], board: Board, whole: bool, taping: Taping | None = None
) -> Load | None:
    """Of a firmware whose samples come from the user's C, as counts if `whole`.

    Too much is a warning, but rules out the `taping`.
    """
    rates = {recipe.channel: recipe.rate for recipe in recipes_of(monitors) if recipe.rate}
    if not (rates and board.clock):
        return None
    work = runtime_work(monitors, board, dict.fromkeys(rates, whole), trigger_of(monitors), taping)
    load = own_load(work, rates)
    if taping and taping.channels and load.share > MOST_LOAD / 2:  # the rest is for the user's sensors
        raise InputError(f"{board.name}: has no time to record its samples.")
    if not load.is_sustained:
        faster = "" if whole else " pass whole counts to rw_sample_int(),"
        logging.getLogger(__name__).warning(
            "%s: cannot keep up: %s, before any input is read. Record at a lower rate,%s or take a faster "
            "board.",
            *(board.name, _overload(load), faster),
        )
    return load


def generated(
    acquisition: Acquisition,
    board: Board,
    monitors: Sequence[Monitor],
    storage: bool,
    taping: Taping | None = None,
    baud: int | None = None,
) -> Sensing:
    """Sampling by `acquisition` for the `monitors`, or without any for a capture. Refuses an overload.

    `baud` is the link's, if that is not the board's own.
    """
    files = {name: text.decode() for name, text in adc_files(board, acquisition.scale).items()}
    files |= _read("rw_acquire.h", "rw_acquire.c")
    files["rw_inputs.c"] = render(FOLDER / "rw_inputs.c.jinja", acquisition=acquisition)
    load, queue = _sized(acquisition, board, monitors, storage, taping, baud or board.baud)
    micros, fraction = divmod(round(1e6 / acquisition.tick_rate * 2**16), 2**16)
    constants: dict[str, object] = {
        "RW_SENSORS_SLEEP": 1,
        "RW_QUEUE": f"{queue}u",
        "RW_TICK_MICROS": f"{micros}ul",
        "RW_TICK_FRACTION": f"{fraction}u",
        "RW_SETTLE_MICROS": f"{round(1e6 * acquisition.settle_ticks / acquisition.tick_rate)}ul",
        "RW_ALL_WHOLE": int(all(source.whole for source in acquisition.inputs)),
        "RW_ADXL345": int(bool(acquisition.accelerometer)),
    }
    if gate := acquisition.gate:
        constants |= {
            "RW_GATE_PIN": gate.number,
            "RW_GATE_PULL": f"RW_PULL_{gate.pull.upper()}",
            "RW_GATE_LEVEL": int(acquisition.gate_level),
        }
    if acquisition.accelerometer:
        code = RATE_CODES[round(acquisition.axis_rate)]
        constants["RW_ADXL345_WIRES"] = "{" + ", ".join(map(str, (*acquisition.accelerometer, code))) + "}"
        files |= _read("rw_adxl345.h", "rw_adxl345.c")
    return Sensing(files, constants, load)


def _sized(
    acquisition: Acquisition,
    board: Board,
    monitors: Sequence[Monitor],
    storage: bool,
    taping: Taping | None,
    baud: int,
) -> tuple[Load, int]:
    assert board.adc
    if not board.clock:
        raise InputError(
            f"{board.folders[-1] / 'board.toml'}: clock: missing, so nothing shows that the board can "
            "keep up with a wiring. Add it; see docs/boards.md."
        )
    is_avr, trigger = board.architecture == "avr", acquisition.trigger
    check_speed(acquisition.axis_rate, board.clock, is_avr, f"{acquisition.file}: {board.name}")
    if monitors:
        work = runtime_work(
            monitors, board, {one.channel: one.whole for one in acquisition.inputs}, trigger, taping
        )
    else:
        work = capture_work(acquisition, board.clock, is_avr, board.cache_miss_clocks)
    load = generated_load(acquisition, work, board.adc.conversion_micros, is_avr)
    flag = " do without the unfamiliar flag," if any(monitor.unfamiliar for monitor in monitors) else ""
    if not load.is_sustained:
        raise InputError(
            f"{acquisition.file}: {board.name} cannot keep up: {_overload(load)}. It sustains about "
            f"{float(f'{load.samples * MOST_LOAD / load.share:.2g}'):,g} a second. Record at a lower rate, "
            f"choose fewer sensors,{flag} or take a faster board."
        )
    stall = _STORAGE_STALL.get(board.architecture, 0.002) if storage else 0
    queue = queue_entries(acquisition, work, load, stall, baud)
    if queue > _LONGEST_QUEUE.get(board.architecture, 2**15):
        raise InputError(
            f"{acquisition.file}: {board.name} cannot keep up: more samples arrive during one decision than "
            f"it can queue. Record at a lower rate,{' do without storage,' if stall else ''}{flag} or "
            "take a faster board."
        )
    return load, queue


def runtime_work(
    monitors: Sequence[Monitor],
    board: Board,
    whole: Mapping[str, bool],
    trigger: Trigger | None,
    taping: Taping | None = None,
) -> Work:
    """What the `monitors` take of the `board`. `whole` says of each channel whether it gives counts."""
    assert board.clock
    cycle_seconds = trigger.samples / trigger.rate if trigger and trigger.rate else _least_seconds(monitors)
    by_path = {path: sample_clocks(monitors, board.architecture, path, trigger) for path in (False, True)}
    sample = {channel: by_path[own].get(channel, 0) for channel, own in whole.items()}
    decision = decision_clocks(monitors, board.architecture, any(whole.values()), trigger)
    decision += cache_misses(monitors) * board.cache_miss_clocks
    work = Work(board.clock, sample, decision, cycle_seconds or math.inf, board.cache_miss_clocks)
    if taping is None:
        return work
    taped = zip(device_channels(monitors), taping.channels, strict=False)  # it may tape none
    converted = {name: whole.get(name, False) != (one.type == "i16") for name, one in taped}
    features = len(monitors) * max(len((monitor.unfamiliar or monitor).features) for monitor in monitors)
    return with_taping(work, converted, bool(taping.queue), features, board.architecture == "avr")


def _least_seconds(monitors: Sequence[Monitor]) -> float:
    """How long a cycle must last to give the samples that the `monitors` were designed on; 0 if unknown."""
    rates = {recipe.channel: recipe.rate for recipe in recipes_of(monitors) if recipe.rate}
    return max((allowed_lengths(monitors, channel)[0] / rate for channel, rate in rates.items()), default=0.0)


def _overload(load: Load) -> str:
    return (
        f"{load.samples:,.7g} samples a second would take {load.share:,.0%} of its processor, and "
        f"{MOST_LOAD:.0%} is the limit"
    )


def _read(*names: str) -> dict[str, str]:
    return {name: (FOLDER / name).read_text(encoding="utf-8") for name in names}
