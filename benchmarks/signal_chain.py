"""Whether `buy` designs keep their limits on devices whose timer and converter are off, and what that costs.

The demo's simulated rig is recorded with many seeds, and each study goes through `select` and `choose`. The
truth is the rig's physics on 300 fresh units, read at its own integration steps and so with none of
rigwatch's resampling. Each stroke starts 0 to 1 sample before the first reading. Each run has its own clock
and full scale, drawn evenly within the case's limits, and goes through the demo's wiring and 10 bits. The
bounds on alarm events are held against the same truth.
"""

import re
from functools import cache
from itertools import groupby
from pathlib import Path
from unittest.mock import patch

import numpy as np
from printing import of, print_table
from resumable import parser, results

from rigwatch import workflow
from rigwatch.core.errors import NoDesignError
from rigwatch.core.features.compute import features_of_slices
from rigwatch.core.validation.votes import Timeline
from rigwatch.data.simulation import rig, write_simulated_study

FRESH_RIGS = range(1_000_000, 1_000_020)
MIN_TPR, MAX_FPR, CYCLES_A_MONTH = 0.85, 0.05, 200 * 30
NO_DEVICE = {r"(?ms)^\[device\].*?\n\n": ""}
AS_RECORDED = {r"(?m)^\[requirement\]": "[model]\napply_tolerances = false\n[requirement]"}
CASES = {
    "Trained as recorded": (NO_DEVICE | AS_RECORDED, 0.005, 0.01),
    "Default tolerances": (NO_DEVICE | {r"(?m), gain = [\d.]+ }$": " }"}, 0.005, 0.01),
    "Data sheets' gains, no `[device]`": (NO_DEVICE, 0.005, 0.01),
    "micro:bit": ({}, 0.0001, 0.02),
    "micro:bit, reference measured": ({r"(?m)^\[channels\]": "reference = 3.6\n[channels]"}, 0.0001, 0.005),
}
"""The edits to the demo's study and wiring, and the true limits of clock and full scale."""
WIRED = {"Angle": (-19, 128 / 3.3), "PG": (-48, 160 / 2.4), "Flow": (-6, 16 / 2.4)}
"""What each analog input reads at 0 V, and for each volt."""


def off_the_grid(random: np.random.Generator, clock: float):
    """In place of `rig.strokes`: the same integration, with every step kept, read at a device's times."""
    steps, exact = rig._STEPS_PER_SAMPLE, rig.strokes
    finer = {"RATE": rig.RATE * steps, "SAMPLES": (rig.SAMPLES + 5) * steps, "_STEPS_PER_SAMPLE": 1}
    slow = np.repeat(random.uniform(-clock, clock, rig.RUNS), rig.CYCLES_PER_RUN)[:, None]
    moments = steps * (random.random(slow.shape) + np.arange(rig.SAMPLES) * (1 + slow))

    def strokes(conditions: rig.Conditions) -> rig.Motion:
        with patch.multiple(rig, **finer, VALVE_OPENS=rig.VALVE_OPENS * steps):
            signals = vars(exact(conditions)).values()
        grid = np.arange(finer["SAMPLES"])
        return rig.Motion(
            *(
                np.array([np.interp(at, grid, row) for at, row in zip(moments, one, strict=True)])
                for one in signals
            )
        )

    return strokes


@cache
def fresh(seed: int, clock: float) -> rig.Experiment:
    with patch.object(rig, "strokes", off_the_grid(np.random.default_rng([seed, 1]), clock)):
        found = rig.run_experiment(seed)
    return rig.Experiment(found.state, found.oil_temperature, found.counts.astype(np.int16))


def answers(monitor, seed: int, clock: float, reference: float) -> tuple[np.ndarray, np.ndarray]:
    """Whether each cycle of that rig is faulty, and whether it alarms."""
    experiment, columns = fresh(seed, clock), []
    errors = np.random.default_rng([seed, 2]).uniform(-reference, reference, rig.RUNS)
    gain = 1 + np.repeat(errors, rig.CYCLES_PER_RUN)[:, None]
    for channel, group in groupby(monitor.recipe, key=lambda recipe: recipe.channel):
        first, *_ = recipes = list(group)
        counts = experiment.counts[:, slice(*first.slice), list(rig.INSTRUMENTS).index(channel)]
        signal = first.calibration.gain * counts + first.calibration.offset
        for zero, per_volt in (scale for name, scale in WIRED.items() if channel.startswith(name)):
            step = per_volt * 3.6 / 1024
            signal = zero + step * np.rint(gain * (signal - zero) / step)
        columns.append(features_of_slices(signal, recipes))
    return np.repeat(experiment.state != "healthy", rig.CYCLES_PER_RUN), monitor.alarms(
        np.column_stack(columns)
    )


def simulated(case: str, seed: int, folder: Path) -> dict:
    (edits, clock, reference), study = CASES[case], write_simulated_study(folder, seed)
    for file in (study, study.with_name("wiring.toml")):
        text = file.read_text(encoding="utf-8")
        for pattern, replacement in (edits | {r"(?m)^max_alarms_per_month.*\n": ""}).items():
            text = re.sub(pattern, replacement, text)
        file.write_text(text, encoding="utf-8")
    workflow.select(study, folder / "work", jobs=1)
    try:
        monitor = workflow.choose(folder / "work")
    except NoDesignError:
        return {}
    tested = (answers(monitor, one, clock, reference) for one in FRESH_RIGS)
    fault, alarm = map(np.concatenate, zip(*tested, strict=True))
    run, vote = np.arange(len(fault)) // rig.CYCLES_PER_RUN, monitor.runtime
    timeline = Timeline.of(fault, run, run // len(rig.STATES))
    caught = np.isfinite(timeline.delays(alarm, vote.window, None)[vote.votes - 1]).mean()
    events = timeline.events(alarm, vote.window)[vote.votes - 1].sum() / (~fault).sum() * CYCLES_A_MONTH
    said = monitor.alarm_events
    return {
        "events": [said.per_month.value, said.per_month.high, events],
        "caught": [said.delay.caught.low, caught],
        "advice": monitor.advice,
        "said": [monitor.predicted.tpr, monitor.predicted.fpr],
        "true": [alarm[fault].mean(), alarm[~fault].mean()],
        "meets": bool(min(alarm[fault].mean(), caught) >= MIN_TPR and alarm[~fault].mean() <= MAX_FPR),
    }


def rates(studies: list[dict], key: str) -> str:
    return "{:.3f}, {:.3f}".format(*np.mean([one[key] for one in studies], axis=0)) if studies else "-"


def main() -> None:
    options = parser(__doc__, 30).parse_args()
    rows, with_errors = [], []
    for case, studies in results(simulated, CASES, options).items():
        designs = [one for one in studies if one]
        with_errors += designs if case != "Trained as recorded" else []
        rows.append(
            [
                case,
                of(one["meets"] for one in designs if one["advice"] == "buy"),
                of(one["meets"] for one in designs),
                rates(designs, "said"),
                rates(designs, "true"),
            ]
        )
    header = ["Study", "`buy` designs that meet", "All designs that meet", "Predicted TPR, FPR", "True"]
    print_table(header, rows)
    said, most, true = np.transpose([one["events"] for one in with_errors])
    least, caught = np.transpose([one["caught"] for one in with_errors])
    print(
        f"With tolerances, the mean forecast was {said.mean():.1f} false alarm events a month and the truth "
        f"{true.mean():.1f}; the upper bound held for {of(true <= most)} designs.\n"
        f"Their votes caught {caught.mean():.0%} of faults; the lower bound held for {of(least <= caught)}, "
        f"and was at worst {100 * max((least - caught).max(), 0):.1f} points too high."
    )


if __name__ == "__main__":
    main()
