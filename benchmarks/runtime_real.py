"""The device runtime on real recordings: false trips of its sensor checks, and features from raw samples.

Each public rig gets a monitor through `select` and `choose`, on at most two sensors and with a 3-of-5 vote.

False trips  sensor checks on every channel, with limits learned without the cycle's fold.
Replay       evenly spread cycles, through the `host` firmware, which here computes all 11 statistics, 4
             segments and 4 frequency bands of every channel, whole counts by the integer path; and the
             held-out cycles through the unchanged monitor on the emulated Cortex-M0.
"""

import logging
import math
import tempfile
from pathlib import Path
from typing import get_args

import numpy as np
from printing import print_head, print_row
from public_problems import parser_with_data

from rigwatch import workflow
from rigwatch.core.features.recipe import SEGMENT_STATISTICS, Segment, Statistic
from rigwatch.data.cycles.cases import iter_samples
from rigwatch.data.cycles.stored_results import open_detectors
from rigwatch.deploy.firmware.build import build_firmware
from rigwatch.deploy.link.client import connect
from rigwatch.deploy.runtime.effects import measure_sensor_checks
from rigwatch.deploy.runtime.streams import device_channels
from rigwatch.hil_tests.checks.replay import replay
from rigwatch.hil_tests.emulators import emulate

RIGS = ("actuators", "cranfield", "hydraulic")
INTEGER_SENSORS = """#include "rw_sensors.h"
void rw_sensors_init(void) { rw_sample_int(0, 0); }
void rw_sensors_poll(void) {}
"""


def designed(name, data, folder):
    """Each fault's snapshot and monitor. A folder that already holds them is reused."""
    if not (done := folder / "done").exists():
        workflow.dataset(name, folder, source=data / name)
        with (folder / "study.toml").open("a", encoding="utf-8") as study:
            study.write("\n[runtime]\nvotes = 3\nwindow = 5\n")
        workflow.select(folder / "study.toml", folder / "work", max_sensors=2, jobs=1)
        workflow.choose(folder / "work")
        done.touch()
    return [(snapshot, monitor) for _, snapshot, monitor in open_detectors(folder / "work")]


def one_recipe_each(snapshot):
    return {recipe.channel: recipe for recipe in snapshot.recipes.values()}


def false_trips(snapshot):
    design = snapshot.design
    effect = measure_sensor_checks(
        snapshot.study.runtime, design.features, snapshot.recipes, design, snapshot.design_fold
    )
    return f"{effect.healthy_trips + effect.fault_trips} of {len(design):,}"


def with_every_feature(snapshot, monitor):
    """The tree's own features keep their places, so it decides as before."""
    segments = [Segment(number=number, parts=4, length=60) for number in range(1, 5)]
    kinds = [
        *({"statistic": statistic} for statistic in get_args(Statistic)),
        *({"statistic": statistic, "segment": one} for one in segments for statistic in SEGMENT_STATISTICS),
        *({"statistic": "frequency_band", "frequency_band": (at / 8, (at + 1) / 8)} for at in range(4)),
    ]
    added = [
        recipe.model_copy(
            update={"feature": f"{channel}: {kind}", "segment": None, "frequency_band": None} | kind
        )
        for channel, recipe in one_recipe_each(snapshot).items()
        for kind in kinds
    ]
    features = (*monitor.features, *(recipe.feature for recipe in added))
    return monitor.model_copy(update={"features": features, "recipe": (*monitor.recipe, *added)})


def replayed(snapshot, monitors, cycles, board):
    with tempfile.TemporaryDirectory() as scratch:
        (sensors := Path(scratch, "sensors.c")).write_text(INTEGER_SENSORS, encoding="utf-8")
        build_firmware(monitors, board, Path(scratch), sources=[sensors] if board == "host" else [])
        with emulate(board, Path(scratch)) as emulator, connect(emulator.port) as device:
            return replay(device, monitors, iter_samples(snapshot, cycles, device_channels(monitors)))


def replays(detectors, most):
    """Of both boards together: the features outside their tolerance, and the alarms that differ."""
    snapshot, monitors = detectors[0][0], [monitor for _, monitor in detectors]
    wide, total = [with_every_feature(snapshot, monitors[0]), *monitors[1:]], 0
    for board, held, cycles in (("host", wide, snapshot.cycles), ("microbit", monitors, snapshot.held_out)):
        spread = np.arange(len(cycles)) % math.ceil(len(cycles) / most) == 0
        found = replayed(snapshot, held, cycles.take(spread), board)
        if found.mismatches or found.state_mismatches or found.problems:
            raise SystemExit(f"The {board} firmware is not the design: {found}")
        features = sum(len(monitor.features) for monitor in held)
        total += np.array(
            [
                [found.features_outside, found.cycles * features],
                [found.decisions_differing, found.cycles * len(held)],
            ]
        )
    return (f"{wrong} of {count:,}" for wrong, count in total)


def main():
    parser = parser_with_data(__doc__)
    parser.add_argument("--rigs", nargs="+", choices=RIGS, default=RIGS)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep and reuse the workspaces")
    parser.add_argument("--cycles", type=int, default=100, help="the most that each replay takes of a rig")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    print_head("Rig", "False trips", "Features outside tolerance", "Alarms that differ")
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.rigs:
            detectors = designed(name, options.data, Path(options.keep or scratch, name))
            print_row(name, false_trips(detectors[0][0]), *replays(detectors, options.cycles))


if __name__ == "__main__":
    main()
