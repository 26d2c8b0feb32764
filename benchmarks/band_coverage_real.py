"""How often both bands hold on real recordings, over repeated splits by run.

The splits share one set of recordings, so they are not independent trials.
"""

import re
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from printing import print_table
from resumable import parser, results, share

from rigwatch import workflow
from rigwatch.core.errors import NoDesignError

STUDIES = {
    "hydraulic pump": "hydraulic/pump.toml",
    "hydraulic valve": "hydraulic/valve.toml",
    "cranfield": "cranfield/study.toml",
}


def trial(datasets: Path, case: str, seed: int, folder: Path) -> dict:
    shipped = datasets / STUDIES[case]
    text = shipped.read_text(encoding="utf-8")
    if "[validation]" not in text:
        text += "\n[validation]\n"
    study = shipped.with_name("reseeded.toml")
    reseeded = re.sub(r"(?m)^seed = .*\n", "", text).replace("[validation]", f"[validation]\nseed = {seed}")
    study.write_text(reseeded, encoding="utf-8")
    workflow.select(study, folder)
    try:
        monitor = workflow.choose(folder)
    except NoDesignError:
        return {}
    return workflow.evaluate(folder).model_dump(include={"verdict", "tpr", "fpr", "evidence"}) | {
        "sensors": monitor.sensors
    }


def row(case: str, splits: list[dict]) -> list[object]:
    judged = [split for split in splits if split]
    held = [split["tpr"]["position"] == split["fpr"]["position"] == "inside" for split in judged]
    return [
        case,
        f"{sum(held)} of {len(judged)} ({share(held)})",
        share(split["verdict"] == "PASS" for split in judged),
        *(f"{np.median([s[rate]['high'] - s[rate]['low'] for s in judged]):.2f}" for rate in ("tpr", "fpr")),
        " / ".join(f"{np.median([split[rate]['runs'] for split in judged]):.0f}" for rate in ("tpr", "fpr")),
    ]


if __name__ == "__main__":
    arguments = parser(__doc__, 40)
    arguments.add_argument(
        "data", type=Path, help="a folder that holds hydraulic/ and cranfield/ as published"
    )
    arguments.add_argument("--study", action="append", choices=STUDIES, help="default: all")
    options = arguments.parse_args()
    cases = options.study or list(STUDIES)
    with tempfile.TemporaryDirectory() as scratch:
        for name in {case.split()[0] for case in cases}:
            workflow.dataset(name, Path(scratch, name), source=options.data / name)
        found = results(partial(trial, Path(scratch)), cases, options)
    header = ["Study", "Both bands hold", "PASS", "TPR width", "FPR width", "Faulty / healthy test runs"]
    print_table(header, (row(case, splits) for case, splits in found.items()))
