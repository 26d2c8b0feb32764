"""Do the bands of several detectors on one shared BOM hold together?

Each simulated study has three faults that occur independently, run by run. Each fault shows in another
statistic of the same sensors. Seeds and requirements are those of `band_coverage.py`.
"""

from dataclasses import replace
from pathlib import Path

import numpy as np
from printing import print_table
from resumable import parser, results, share
from simulated_studies import Scenario, catalog_of, requirement_of, simulate
from study_files import write_study

from rigwatch import workflow
from rigwatch.core.errors import NoDesignError

FAULTS = {"leak": (1.5, 2.0, 2.5, 0.0), "wear": (2.5, 0.0, 2.0, 2.5), "jam": (0.0, 2.5, 2.5, 1.0)}
"""How far each fault moves its statistic of each sensor."""
NOISE = Scenario(shifts=(0.0,) * 4, statistics=("mean", "std", "max"), run_variance=0.3)


def trial(case: str, seed: int, folder: Path) -> dict:
    cycles = simulate(NOISE, seed)
    present = (np.random.default_rng([seed, 99]).random((NOISE.runs, len(FAULTS))) < 0.5)[cycles.run_codes()]
    shifts = (present[:, None, :] * np.transpose(list(FAULTS.values()))).reshape(len(cycles), -1)
    labels = dict(zip(FAULTS, present.T.astype(int), strict=True))
    study = write_study(
        folder,
        replace(cycles, values=(cycles.values + shifts).astype(np.float32), context=labels),
        catalog_of(NOISE),
        requirement_of(seed),
        data={"context": None},
        label=None,
        validation={"holdout": NOISE.holdout, "seed": seed},
        **{f"faults.{name}": {"field": name, "healthy": [0]} for name in FAULTS},
    )
    workflow.select(study, folder / "work")
    try:
        workflow.choose(folder / "work")
    except NoDesignError:
        return {"verdict": "no design"}
    return {"verdict": workflow.evaluate(folder / "work").verdict}


if __name__ == "__main__":
    [studies] = results(trial, ["three faults"], parser(__doc__, 200).parse_args()).values()
    verdicts = ["PASS", "INCONCLUSIVE", "FAIL", "no design"]
    print_table(verdicts, [[share(study["verdict"] == verdict for study in studies) for verdict in verdicts]])
