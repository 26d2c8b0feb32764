"""How often both bands hold on real recordings, over repeated splits by run.

The sets are in $RIGWATCH_DATA. The splits share one set of recordings, so they are not independent trials.
"""

import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from printing import of, print_table, verdicts_of
from public_problems import reseeded
from resumable import parser, results

from rigwatch import workflow
from rigwatch.core.errors import NoDesignError

STUDIES = {
    "Hydraulic pump": "hydraulic/pump.toml",
    "Hydraulic valve": "hydraulic/valve.toml",
    "Cranfield": "cranfield/study.toml",
}


def trial(datasets: Path, case: str, seed: int, folder: Path) -> dict:
    workflow.select(reseeded(datasets / STUDIES[case], seed), folder)
    try:
        workflow.choose(folder)
    except NoDesignError:
        return {}
    return workflow.evaluate(folder).model_dump(include={"verdict", "tpr", "fpr", "evidence"})


def row(case: str, splits: list[dict]) -> list[object]:
    judged = [split for split in splits if split]
    held = [split["tpr"]["position"] == split["fpr"]["position"] == "inside" for split in judged]
    return [
        case,
        of(held),
        sum(split["verdict"] == "PASS" for split in judged),
        ", ".join(
            f"{np.median([s[rate]['high'] - s[rate]['low'] for s in judged]):.2f}" for rate in ("tpr", "fpr")
        ),
        verdicts_of(split["evidence"] for split in judged),
    ]


if __name__ == "__main__":
    arguments = parser(__doc__, 40)
    arguments.add_argument("--study", action="append", choices=STUDIES, help="default: all")
    options = arguments.parse_args()
    cases = options.study or list(STUDIES)
    with tempfile.TemporaryDirectory() as scratch:
        for name in {case.split()[0].lower() for case in cases}:
            workflow.dataset(name, Path(scratch, name), source=Path(os.environ["RIGWATCH_DATA"], name))
        found = results(partial(trial, Path(scratch)), cases, options)
    header = ["Study", "Both bands hold", "PASS", "Median band width: TPR, FPR", "Evidence"]
    print_table(header, (row(case, splits) for case, splits in found.items()))
