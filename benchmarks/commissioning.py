"""What `commission` catches on the public rigs, and how often it complains of a sound installation.

Each rig has the monitors of runtime_real.py, and with --each also one on each of its first sensors alone. A
session is the first ten healthy cycles of a held-out run, or all that it has, if three or more. Each wiring
fault is put into one of the monitor's channels at a time. It counts as changing the monitor's answers if it
changes the alarm or the sensor check on more than 5% of all held-out cycles. The device is the host's
reference for the firmware. The last column is of each held-out cycle and each channel of a rig.
"""

import logging
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from printing import print_head, print_row
from public_problems import parser_with_data
from runtime_real import RIGS, designed, one_recipe_each

from rigwatch import workflow
from rigwatch.core.errors import NoDesignError
from rigwatch.data.cycles.cases import iter_samples
from rigwatch.data.cycles.stored_results import open_detectors
from rigwatch.deploy.commissioning.assessment import Expectation
from rigwatch.deploy.link.survey import ChannelSeen, CycleSeen, DetectorSeen
from rigwatch.deploy.runtime.sensor_limits import check_samples, fit_runtime
from rigwatch.deploy.wiring.effect import features_of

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
OFFSET = "Offset by a fifth of its usual span"
CAUSES = {
    "Frozen": "flat",
    "Reversed": "reversed",
    "Half the gain": "gain",
    "Swapped with the next channel": "swapped",
    OFFSET: "offset",
}
CHANGED_SHARE, SESSION, FEWEST = 0.05, 10, 3


def surveyed(expected, cycles):
    """What a device that keeps perfect time would show of these cycles."""
    (monitor,) = expected.monitors
    features = features_of(monitor.recipe, cycles).astype(np.float32)
    for number, (samples, row, alarm) in enumerate(
        zip(cycles, features, monitor.alarms(features), strict=True)
    ):
        channels = []
        for (name, recipe), watch in zip(expected.channels.items(), expected.watches, strict=True):
            own, scale = samples[name], recipe.calibration
            part = scale.gain * own[slice(*recipe.slice or (None,))] + scale.offset
            ends = (part.min(), part.max()) if len(part) else (np.nan, np.nan)
            micros = round(1e6 * max(len(own) - 1 - watch.mark, 0) / (recipe.rate or 1))
            channels.append(
                ChannelSeen(len(own), micros, own[watch.idle_start : watch.idle_stop].sum(), *ends)
            )
        finding = check_samples(monitor.runtime, monitor.recipe, samples)
        faults, suspect = (
            (finding.faults, list(expected.channels).index(finding.name)) if finding else ((), 0)
        )
        detector = DetectorSeen(bool(alarm), faults, suspect, features=row, row=row)
        yield CycleSeen(number + 1, tuple(channels), (detector,), place=number + 1)


def answers(seen):
    return np.array([2 if cycle.detectors[0].sensor_faults else cycle.detectors[0].alarm for cycle in seen])


def measure(snapshot, monitor, cycles, tally):
    data, held = snapshot.study.data, snapshot.held_out
    expected = Expectation([monitor], [snapshot.design], snapshot.recipes, data.rate, data.idle)
    runs = (np.flatnonzero((held.run == run) & ~held.fault)[:SESSION] for run in np.unique(held.run))
    sessions, names = [rows for rows in runs if len(rows) >= FEWEST], list(cycles[0])
    sound, rng = list(surveyed(expected, cycles)), np.random.default_rng(0)
    for rows in sessions:
        tally["Sound"].update(
            sessions=1, complaints=bool(expected.assess([sound[at] for at in rows]).complaints)
        )
    for channel in expected.channels:
        neighbour = names[(names.index(channel) + 1) % len(names)]
        offset = np.median([np.ptp(one[channel]) for one in cycles]) / 5
        for fault, spoil in (WIRING | {OFFSET: lambda own, other, rng, by=offset: own + by}).items():
            seen = list(
                surveyed(
                    expected, [one | {channel: spoil(one[channel], one[neighbour], rng)} for one in cycles]
                )
            )
            for rows in sessions if (answers(seen) != answers(sound)).mean() > CHANGED_SHARE else ():
                complaints = expected.assess([seen[at] for at in rows]).complaints
                named = any(one.cause and one.cause.kind == CAUSES.get(fault) for one in complaints)
                tally[fault].update(sessions=1, complaints=bool(complaints), named=named)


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


def on_single_sensors(folder, sensors):
    for sensor in sensors:
        work = folder / f"only_{sensor}"
        try:
            if not (work / "done").exists():
                workflow.select(folder / "study.toml", work, require=[sensor], max_sensors=1, jobs=1)
                workflow.choose(work)
                (work / "done").touch()
        except NoDesignError:
            continue
        yield from ((snapshot, monitor) for _, snapshot, monitor in open_detectors(work))


def count(tally, key):
    return f"{tally[key]} of {tally['sessions']}"


def main():
    parser = parser_with_data(__doc__)
    parser.add_argument("--rigs", nargs="+", choices=RIGS, default=RIGS)
    parser.add_argument(
        "--each", type=int, default=0, help="how many sensors of each rig get a monitor of their own"
    )
    parser.add_argument("--keep", type=Path, help="a folder in which to keep and reuse the workspaces")
    options = parser.parse_args()
    logging.disable(logging.WARNING)
    tally, misses = defaultdict(Counter), []
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.rigs:
            folder = Path(options.keep or scratch, name)
            detectors = designed(name, options.data, folder)
            snapshot = detectors[0][0]
            misses.append(wiring_misses(snapshot))
            detectors += on_single_sensors(folder, list(snapshot.study.sensors)[: options.each])
            channels = list(dict.fromkeys(recipe.channel for recipe in snapshot.recipes.values()))
            cycles = list(iter_samples(snapshot, snapshot.held_out, channels))
            for own, monitor in detectors:
                measure(own, monitor, cycles, tally)
    alone = f"Cycles that the device's own checks catch: {', '.join(options.rigs)}"
    print_head("Wiring", "Sessions with a complaint", "Cause named", alone)
    for fault in ("Sound", *WIRING, OFFSET):
        caught = ", ".join(f"{1 - own[fault]:.0%}" for own in misses if fault in own)
        print_row(
            fault, count(tally[fault], "complaints"), tally[fault]["named"] if fault in CAUSES else "", caught
        )


if __name__ == "__main__":
    main()
