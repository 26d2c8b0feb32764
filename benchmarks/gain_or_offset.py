"""Whether `commission --trim` tells a wrong reference from an offset, on the simulated rig's monitor of PG2.

A session is ten cycles of a healthy held-out run, on the demo's 4 to 20 mA loop. The device is the host's
reference for the firmware. The rates are of all held-out cycles, had their rest been trimmed to the design's.
"""

import argparse
import logging
import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from commissioning import SESSION, surveyed
from printing import print_head, print_row

from rigwatch import workflow
from rigwatch.data.cycles.cases import iter_samples
from rigwatch.data.simulation import write_simulated_study
from rigwatch.deploy.commissioning.assessment import Expectation
from rigwatch.deploy.wiring.effect import features_of
from rigwatch.workflow.workspace import Workspace

ERRORS = [(1, 0), (1.01, 0), (0.969, 0), (1.031, 0), (1.031, 3), (1, 3)]
"""The gain of the whole loop current, and an offset in bar."""


def outcome(expected, cycles):
    found, (watch,) = expected.assess(list(surveyed(expected, cycles))), expected.watches
    if (error := found.channels[0].zero_error) is None:
        return "gain"
    trim = error / expected.channels["PG2"].calibration.gain
    seen = list(surveyed(expected, [{"PG2": one["PG2"] - trim} for one in cycles]))
    untrimmed = trim * (watch.idle_stop - watch.idle_start)
    seen = [
        replace(one, channels=(own._replace(idle_sum=own.idle_sum + untrimmed),))
        for one in seen
        for own in one.channels
    ]
    found = expected.assess(seen, [trim])
    return "FAIL" if found.complaints else "INCONCLUSIVE" if found.channels[0].doubt else "PASS"


def main(folder):
    workflow.select(write_simulated_study(folder), folder / "work", max_sensors=1)
    monitor, snapshot = (
        workflow.choose(folder / "work", sensors=["PG2"]),
        Workspace.open(folder / "work").snapshot(),
    )
    held, data, scale = snapshot.held_out, snapshot.study.data, monitor.recipe[0].calibration
    zero = snapshot.chain.converters["PG2"].zero
    expected = Expectation(
        [monitor], [snapshot.design], snapshot.recipes, data.rate, data.idle, 0, {"PG2": zero}
    )
    counts = np.array([one["PG2"] for one in iter_samples(snapshot, held, ["PG2"])])
    sessions = [np.flatnonzero(held.run == run)[:SESSION] for run in np.unique(held.run[~held.fault])]
    print_head("Gain", "Offset, bar", "TPR, FPR if trimmed", "Not trimmed", "FAIL", "INCONCLUSIVE", "PASS")
    for gain, offset in ERRORS:
        read = counts * gain + ((1 - gain) * (zero - scale.offset) + offset) / scale.gain
        rest = (read - counts)[:, slice(*data.idle)].mean()
        alarm = monitor.alarms(features_of(monitor.recipe, [{"PG2": one} for one in read - rest]))
        tally = Counter(outcome(expected, [{"PG2": one} for one in read[rows]]) for rows in sessions)
        rates = f"{alarm[held.fault].mean():.2f}, {alarm[~held.fault].mean():.2f}"
        print_row(gain, offset, rates, *(tally[key] for key in ("gain", "FAIL", "INCONCLUSIVE", "PASS")))


if __name__ == "__main__":
    argparse.ArgumentParser(description=__doc__).parse_args()
    logging.disable(logging.WARNING)
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
