"""The load that `build` allows generated sampling, held against emulators that count clocks.

For each design, the fastest rate that `build` accepts is run, and so are faster ones with the refusal
switched off. A run loses samples if one tick is late or finds the queue full. The Uno runs in simavr,
and the Pico in rp2040js with the flash cache of pico_cache.js. Renode gives each of the Nucleo's
instructions two clocks. Those images record nothing. The last runs are at the fastest rate at which `build`
still includes the stream, while a host listens to it.
"""

import logging
import os
import re
import subprocess
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
from printing import print_head, print_row
from sample_cost import cases

from rigwatch import workflow
from rigwatch.core.errors import InputError
from rigwatch.core.runtime import RuntimeSettings
from rigwatch.data.cycles.stored_results import open_detectors
from rigwatch.deploy.firmware import acquisition as sizing
from rigwatch.deploy.firmware.boards import board_names, find_board
from rigwatch.deploy.firmware.build import build_firmware
from rigwatch.deploy.firmware.taping import TapePlanner, taped_channels
from rigwatch.deploy.firmware.tools import tools_folder
from rigwatch.deploy.link.protocol import REPLY, Frame, Kind, Result, Splitter, Status
from rigwatch.deploy.wiring.keys import Wiring
from rigwatch.deploy.wiring.load import Load
from rigwatch.deploy.wiring.plan import plan_monitors
from rigwatch.hil_tests.chips.pin_script import PinScript
from rigwatch.hil_tests.emulators.programs import device_program
from rigwatch.hil_tests.emulators.relay import RESET_STATUS

WINDOWS, SECONDS = 8, {"avr": 0.4, "cortex_m": 0.1}
SCALES = {"whole counts": {}, "floats": {"volts": (0.0, 1.0), "reads": (0.0, 0.1)}}
EMULATORS = {"uno": "simavr", "pico": "rp2040js", "nucleo_f411re": "renode"}
VIBRATION_RATE = 25_600
CACHE = {
    "NODE_OPTIONS": f'--require "{Path(__file__).resolve().with_name("pico_cache.js")}"',
    "MODULES": str(tools_folder()),
    "MISS_CLOCKS": str(find_board("pico").cache_miss_clocks),
}


def planned(monitor, board, rate, scale):
    """The monitor on windows of `SECONDS` at this rate, with no rest between them."""
    recipes = tuple(one.model_copy(update={"rate": float(rate), "slice": None}) for one in monitor.recipe)
    monitor = monitor.model_copy(update={"recipe": recipes, "runtime": RuntimeSettings()})
    channels = {recipes[0].channel: {"input": next(iter(board.adc.pins)), **scale}}
    wiring = Wiring(cycle={"window": round(rate * SECONDS[board.architecture])}, channels=channels)
    return monitor, plan_monitors(wiring, Path("wiring.toml"), board.adc, [monitor], ())


def streaming(monitor, board, acquisition):
    channels = taped_channels([monitor], acquisition.inputs, False)
    plan = TapePlanner(
        [monitor], channels, acquisition.trigger, board.baud, False, board.architecture == "avr"
    )
    if not (taping := plan.within(board.ram.size // 4)) or not taping.queue:
        raise InputError("it has no stream")
    return taping


def fastest(monitor, board, scale, streams=False):
    low, high = 100, 1_000_000
    while high > 1.01 * low:
        middle = round((low * high) ** 0.5)
        own, acquisition = planned(monitor, board, middle, scale)
        try:
            sizing.generated(
                acquisition, board, [own], False, streaming(own, board, acquisition) if streams else None
            )
            low = middle
        except InputError:
            high = middle
    return low


def restarting_at_a_loss(*names, read=sizing._read):
    """So that not even one lost sample goes unseen."""
    files, told = read(*names), "push(MARK_LOST, 0);"
    assert told in files.get("rw_acquire.c", told)
    return {name: text.replace(told, "rw_board_reset();") for name, text in files.items()}


def keeps_up(monitor, board, rate, scale, streams=False):
    """Whether every window is decided, and none lacks a sample. A host asks twice in each."""
    own, acquisition = planned(monitor, board, rate, scale)
    window, longest = 1e6 * SECONDS[board.architecture], sizing._LONGEST_QUEUE.get(board.architecture, 4096)
    times = [round(300_000 + half * window / 2) for half in range(2 * WINDOWS)]
    requests = [Frame(Kind.STATUS if at else Kind.OPEN, 0, 7, at).encode() for at in range(len(times))]
    if streams:
        own = own.model_copy(update={"runtime": RuntimeSettings(storage=False)})  # as `fastest` has it
        requests[1] += b"\0" + Frame(Kind.STREAM, 0, 7, 0).encode()
    script = PinScript(
        rate=rate,
        columns=[("analog", acquisition.inputs[0].number)],
        table=np.random.default_rng(0).uniform(0, board.adc.volts, 5000).astype(np.float32).tobytes(),
        alarm=board.alarm_pin,
        sends=[(micros, b"\0" + request) for micros, request in zip(times, requests, strict=True)],
        end=times[-1] + round(window),
    )
    with (
        tempfile.TemporaryDirectory() as scratch,
        mock.patch.object(Load, "is_sustained", True),
        mock.patch.object(
            TapePlanner, "within", return_value=streaming(own, board, acquisition) if streams else None
        ),
        mock.patch.object(sizing, "_read", restarting_at_a_loss),
        mock.patch.dict(os.environ, CACHE),
        mock.patch.dict(sizing._LONGEST_QUEUE, clear=True),
        mock.patch.object(
            sizing, "queue_entries", lambda *given, size=sizing.queue_entries: min(size(*given), longest)
        ),
    ):
        assert bool(build_firmware([own], board, Path(scratch), acquisition=acquisition).taping) == streams
        script.save(Path(scratch))
        command = device_program(board, Path(scratch), EMULATORS[board.name])[1]
        with subprocess.Popen(command, cwd=scratch, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
            sent = re.findall(r"\d+ serial (\w+)", run.stdout.read().decode("latin-1"))
            assert run.wait() in (0, RESET_STATUS), "the emulator failed"
    frames = filter(None, map(Frame.decode, Splitter().feed(bytes.fromhex("".join(sent)))))
    statuses = [
        Status.unpack(one.payload)
        for one in frames
        if one.kind == Kind.STATUS | REPLY and one.result == Result.DONE
    ]
    return (
        len(statuses) == len(times) - 1
        and statuses[-1].cycles - statuses[0].cycles == WINDOWS - 1
        and not any(status.sensor_faults for status in statuses)
    )


def with_four_frequency_bands(monitor):
    """The seven statistics too, and a tree that splits on each."""
    dear = cases()["and four"]
    recipes = tuple(one.model_copy(update={"channel": monitor.recipe[0].channel}) for one in dear.recipe)
    return dear.model_copy(update={"recipe": recipes})


def main(work=None):
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        if work is None:
            workflow.dataset("simulated", scratch)
            workflow.select(
                Path(scratch, "study.toml"), work := Path(scratch, "work"), require=["PG2"], max_sensors=1
            )
            workflow.choose(work)
        ((_, _, monitor),) = open_detectors(Path(work))
    designs = {name: (monitor, scale) for name, scale in SCALES.items()}
    designs["four frequency bands"] = vibration = with_four_frequency_bands(monitor), {}
    print_head("Board: most samples a second", *designs)
    for board in (one for one in map(find_board, board_names()) if one.adc):
        limits = (fastest(own, board, scale) for own, scale in designs.values())
        print_row(board.name, *(f"{float(f'{limit:.2g}'):,.0f}" for limit in limits))

    def outcomes(own, board, scale, rates):
        return ("keeps up" if keeps_up(own, board, round(rate), scale) else "loses samples" for rate in rates)

    shares = 1, 1.25, 1.5, 2
    print_head("At so many times the limit", *shares)
    for board in map(find_board, EMULATORS):
        for name, (own, scale) in designs.items():
            rates = [share * fastest(own, board, scale) for share in shares]
            print_row(f"{board.name}, {name}", *outcomes(own, board, scale, rates))
    print_head("Four frequency bands", f"{VIBRATION_RATE:,} a second")
    for board in map(find_board, ("pico", "nucleo_f411re")):
        print_row(board.name, *outcomes(vibration[0], board, {}, [VIBRATION_RATE]))
    print_head("While a host takes the stream", "Samples a second", "")
    for board in map(find_board, EMULATORS):
        for name, (own, scale) in designs.items():
            rate = fastest(own, board, scale, streams=True)
            outcome = "keeps up" if keeps_up(own, board, rate, scale, streams=True) else "loses samples"
            print_row(f"{board.name}, {name}", f"{rate:,}", outcome)


if __name__ == "__main__":
    import sys

    main(*sys.argv[1:])
