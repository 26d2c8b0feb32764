"""The device runtime on real recordings: the vote, the sensor checks, and features from raw samples.

Each public rig gets a monitor through `select` and `choose`, on at most two sensors and with a 3-of-5 vote.

Vote         out-of-fold alarms in their recorded order, within runs.
False trips  sensor checks on every channel, with limits learned without the cycle's fold.
Wiring       faults injected into one channel at a time of the held-out cycles. The host's reference judges
             them; the replay below holds the firmware to that reference.
Replay       evenly spread cycles, through the `host` firmware, which here computes all 11 statistics, 4
             segments and 4 frequency bands of every channel, whole counts by the integer path; and the
             held-out cycles through the unchanged monitor on the emulated Cortex-M0.
"""

import logging
import math
import tempfile
from collections import Counter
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
from rigwatch.deploy.runtime.sensor_limits import check_samples, fit_runtime
from rigwatch.deploy.runtime.streams import device_channels
from rigwatch.hil_tests.checks.replay import replay
from rigwatch.hil_tests.emulators import emulate

RIGS = ("actuators", "cranfield", "hydraulic")
INTEGER_SENSORS = """#include "rw_sensors.h"
void rw_sensors_init(void) { rw_sample_int(0, 0); }
void rw_sensors_poll(void) {}
"""
WIRING = {
    "No samples": lambda own, other, rng: own[:0],
    "Frozen": lambda own, other, rng: np.full_like(own, own[0]),
    "Open, with noise about zero": lambda own, other, rng: rng.normal(0, own.std() or 1, len(own)),
    "Floating, with noise about its level": lambda own, other, rng: rng.normal(
        own.mean(), own.std(), len(own)
    ),
    "Frozen after 40 samples": lambda own, other, rng: np.where(np.arange(len(own)) < 40, own, own[39]),
    "Ends after 20 samples": lambda own, other, rng: own[:20],
    "Reversed": lambda own, other, rng: -own,
    "Half the gain": lambda own, other, rng: own / 2,
    "Swapped with the next channel": lambda own, other, rng: other,
}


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


def print_votes(rigs):
    print_head("Detector", "Windows", "FPR", "Voted", "If independent", "TPR", "Voted")
    for name, detectors in rigs.items():
        for _, monitor in detectors:
            vote = monitor.runtime_effect.vote
            rates = vote.fpr, vote.voted_fpr, vote.independent_fpr, vote.tpr, vote.voted_tpr
            title = " ".join(filter(None, [name, monitor.fault]))
            print_row(title, f"{vote.cycles:,}", *(f"{rate:.2%}" for rate in rates))


def print_false_trips(rigs):
    print_head("Rig", "Channels", "Cycles", "Tripped by any channel", "Checks not learned")
    for name, ((snapshot, _), *_) in rigs.items():
        design = snapshot.design
        effect = measure_sensor_checks(
            snapshot.study.runtime, design.features, snapshot.recipes, design, snapshot.design_fold
        )
        lacking = "; ".join(f"{channel}: {', '.join(checks)}" for channel, checks in effect.unchecked.items())
        trips = effect.healthy_trips + effect.fault_trips
        print_row(name, len(one_recipe_each(snapshot)), f"{len(design):,}", trips, lacking or "none")


def wiring_misses(snapshot):
    recipes, rng, missed = one_recipe_each(snapshot), np.random.default_rng(0), Counter()
    settings = fit_runtime(
        snapshot.study.runtime,
        snapshot.design.features,
        snapshot.recipes,
        snapshot.design,
        snapshot.sample_counts,
    )
    channels = list(recipes)
    for samples in iter_samples(snapshot, snapshot.held_out, channels):
        for channel, neighbour in zip(channels, np.roll(channels, -1), strict=True):
            for fault, spoil in WIRING.items():
                spoilt = {channel: spoil(samples[channel], samples[neighbour], rng)}
                missed[fault] += check_samples(settings, [recipes[channel]], spoilt) is None
    return {fault: missed[fault] / (len(snapshot.held_out) * len(channels)) for fault in WIRING}


def print_wiring(rigs):
    misses = [wiring_misses(detectors[0][0]) for detectors in rigs.values()]
    print_head("Wiring fault: share missed", *rigs)
    for fault in WIRING:
        print_row(fault, *(f"{own[fault]:.1%}" for own in misses))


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


def print_replays(rigs, most):
    print_head(
        "Rig", "Board", "Features", "Outside tolerance", "Most of it used", "Mismatches", "Alarms that differ"
    )
    for name, detectors in rigs.items():
        snapshot, monitors = detectors[0][0], [monitor for _, monitor in detectors]
        wide = [with_every_feature(snapshot, monitors[0]), *monitors[1:]]
        for board, held, cycles in (
            ("host", wide, snapshot.cycles),
            ("microbit", monitors, snapshot.held_out),
        ):
            spread = np.arange(len(cycles)) % math.ceil(len(cycles) / most) == 0
            found = replayed(snapshot, held, cycles.take(spread), board)
            print_row(
                name,
                board,
                f"{found.cycles * sum(len(monitor.features) for monitor in held):,}",
                found.features_outside,
                f"{found.worst_error:.1%}",
                found.mismatches + found.state_mismatches,
                f"{found.decisions_differing} of {found.cycles * len(held):,}",
            )
            for problem in found.problems:
                print(problem)


PARTS = {"vote": print_votes, "trips": print_false_trips, "wiring": print_wiring, "replay": print_replays}


def main():
    parser = parser_with_data(__doc__)
    parser.add_argument("--rigs", nargs="+", choices=RIGS, default=RIGS)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep and reuse the workspaces")
    parser.add_argument("--cycles", type=int, default=100, help="the most that each replay takes of a rig")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        rigs = {
            name: designed(name, options.data, Path(options.keep or scratch, name)) for name in options.rigs
        }
        for part in options.parts:
            PARTS[part](rigs, *([options.cycles] if part == "replay" else []))


if __name__ == "__main__":
    main()
