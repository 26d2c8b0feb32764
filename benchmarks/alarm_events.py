"""Do the bounds on false alarm events hold, also when the vote was chosen on the same cycles?

The demo's rig is recorded with many seeds. Each study gets the best tree at an FPR of 0.05, whose vote then
runs over 600 fresh units. Their cycles are joined unit by unit, as those of the study are.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from assurance_studies import CASES
from printing import print_table
from resumable import parser, results, share

from rigwatch.data.simulation.rig import CYCLES_PER_RUN, STATES
from rigwatch.selection.choice.design import settle
from rigwatch.selection.engine import evaluate_sets
from rigwatch.selection.prediction.alarm_events import alarm_events
from rigwatch.selection.prediction.refits import Refits
from rigwatch.selection.prediction.votes import Vote
from rigwatch.selection.sets.preparation import problem_from

VOTES = {"none": Vote(1, 1), "3 of 5": Vote(3, 5), "chosen": None}
BOMS = {"PG1": ["PG1"], "PG1+PG2": ["PG1", "PG2"]}
LEVEL = 0.95


def trial(case: str, seed: int, folder: Path) -> dict:
    rig = CASES["rig_85"]
    snapshot, fresh = rig.study(seed, folder), rig.fresh(seed)
    problem = problem_from(snapshot)
    limits = snapshot.requirement.model_copy(update={"min_tpr": None, "cycles_per_day": 200.0})
    design = settle(problem, evaluate_sets(problem, [problem.catalog.mask(BOMS[case])]), limits)
    run = np.arange(len(fresh.fault)) // CYCLES_PER_RUN
    service = replace(fresh, run=run, unit=run // len(STATES))
    recorded, raised = (
        Refits(problem, design, snapshot.design).service_alarms,
        design.model.scores(fresh.values),
    )
    found = {}
    for name, vote in VOTES.items():
        said = alarm_events(
            snapshot.design, recorded, vote, limits.model_copy(update={"choose_vote": not vote}), LEVEL
        )
        true = alarm_events(service, raised >= design.threshold, Vote(said.votes, said.window), limits, LEVEL)
        found[name] = {
            "said": said.per_month.model_dump(),
            "true": true.events * 30 / true.days,
            "caught": [said.delay.caught.low, true.delay.caught.value],
            "delay": true.delay.median,
        }
    return found


if __name__ == "__main__":
    arguments = parser(__doc__, 100)
    rows = []
    for bom, studies in results(trial, BOMS, arguments.parse_args()).items():
        for name in VOTES:
            each = [study[name] for study in studies]
            rows.append(
                [
                    bom,
                    name,
                    f"{np.mean([one['said']['value'] for one in each]):.1f}",
                    f"{np.mean([one['true'] for one in each]):.1f}",
                    share(one["true"] <= one["said"]["high"] for one in each),
                    f"{np.mean([one['caught'][1] for one in each]):.0%}",
                    share(one["caught"][0] <= one["caught"][1] for one in each),
                    f"{np.median([one['delay'] for one in each]):g}",
                ]
            )
    header = [
        "Events a month: said",
        "True",
        "Upper bound holds",
        "Faults caught",
        "Lower bound holds",
        "Median delay",
    ]
    print_table(["BOM", "Vote", *header], rows)
