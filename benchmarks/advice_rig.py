"""The advice, and the bounds on false alarm events, for the demo's rig, whose features are not normal.

The rig is recorded with many seeds. Each study goes through `select` and `choose` under the demo's limits on
TPR and FPR, and its monitor then runs over 600 fresh units, whose healthy cycles are joined unit by unit.
"""

import re
from functools import cache, partial
from itertools import groupby
from pathlib import Path

import numpy as np
from advice import of, row
from printing import print_table
from resumable import parser, results

from rigwatch import workflow
from rigwatch.core.features.compute import features_of_slices
from rigwatch.core.validation.votes import Timeline
from rigwatch.data.simulation import write_simulated_study
from rigwatch.data.simulation.rig import CYCLES_PER_RUN, INSTRUMENTS, STATES, run_experiment

FRESH_RIGS = range(1_000_000, 1_000_040)
PACE = 200
rig = cache(run_experiment)


def answers(monitor, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Whether each cycle of that rig is faulty, and whether it alarms."""
    columns = []
    for channel, group in groupby(monitor.recipe, key=lambda recipe: recipe.channel):
        first, *_ = recipes = list(group)
        counts = rig(seed).counts[:, slice(*first.slice), list(INSTRUMENTS).index(channel)]
        columns.append(
            features_of_slices(first.calibration.gain * counts + first.calibration.offset, recipes)
        )
    return np.repeat(rig(seed).state != "healthy", CYCLES_PER_RUN), monitor.alarms(np.column_stack(columns))


def trial(case: str, seed: int, folder: Path, preset: str | None = None) -> dict:
    study, work = write_simulated_study(folder, seed), folder / "work"
    text = re.sub(r"(?ms)^\[(model|requirement)\].*", "", study.read_text(encoding="utf-8"))
    study.write_text(text + (f'[model]\npreset = "{preset}"\n' if preset else ""), encoding="utf-8")
    workflow.select(study, work, jobs=1)
    monitor = workflow.choose(work, min_tpr=0.85, max_fpr=0.05, cycles_per_day=PACE)
    fault, alarm = map(np.concatenate, zip(*(answers(monitor, one) for one in FRESH_RIGS), strict=True))
    run, said = np.arange(len(fault)) // CYCLES_PER_RUN, monitor.alarm_events
    timeline = Timeline.of(fault, run, run // len(STATES))
    events = timeline.events(alarm, said.window)[said.votes - 1].sum() / (~fault).sum() * PACE * 30
    caught = np.isfinite(timeline.delays(alarm, said.window, None)[said.votes - 1]).mean()
    return {
        "advice": monitor.advice,
        "chance": monitor.advice_details.chance,
        "cost": monitor.cost,
        "meets": bool(min(alarm[fault].mean(), caught) >= 0.85 and alarm[~fault].mean() <= 0.05),
        "fails": [workflow.evaluate(work).verdict == "FAIL", False],
        "events": [said.per_month.value, said.per_month.high, events],
        "caught": [said.delay.caught.low, caught],
    }


if __name__ == "__main__":
    arguments = parser(__doc__, 60)
    arguments.add_argument("--preset", help="in place of the default one")
    options = arguments.parse_args()
    studies = results(partial(trial, preset=options.preset), ["rig"], options)["rig"]
    header = [
        "",
        "Studies",
        "`buy` that meet",
        "Their price",
        "Mean chance",
        "All that meet",
        "FAIL, held out",
    ]
    print_table(header, [[*row("rig", studies)[:-1], sum(one["fails"][0] for one in studies)]])
    said, most, true = np.transpose([one["events"] for one in studies])
    least, caught = np.transpose([one["caught"] for one in studies])
    print_table(
        ["Events a month: said", "True", "Upper bound holds", "Faults caught", "Lower bound holds"],
        [
            [
                f"{said.mean():.1f}",
                f"{true.mean():.1f}",
                of(true <= most),
                f"{caught.mean():.0%}",
                of(least <= caught),
            ]
        ],
    )
