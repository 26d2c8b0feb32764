"""Healthy-only monitors on the public sets, beside scikit-learn's and emlearn's detectors on the same runs.

Each seed holds a quarter of the healthy runs out. `select` and `choose --max-fpr 0.05` see the other healthy
runs alone, and `predict` scores the held-out healthy cycles and the faulty cycles of all runs that the design
did not see. The first figures are TPRs at the score that 5% of those healthy cycles reach. "As chosen" is at
the monitor's own threshold, and "kept" counts the splits whose held-out FPR was at most 5%.

By default the design allows for another part's gain and for a device's clock, though the test is of the
recorded parts. The other detectors make no such allowance, so one column has it switched off.
"""

import contextlib
import logging
import re
import tempfile
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from printing import of, print_head, print_row, verdicts_of
from public_problems import parser_with_data
from sklearn.cluster import KMeans
from sklearn.covariance import EllipticEnvelope
from sklearn.ensemble import IsolationForest
from sklearn.preprocessing import StandardScaler

from rigwatch import workflow

MAX_FPR = 0.05
FIRST_SEED = 200
"""The choice of threshold was tuned on lower ones."""


class Case(NamedTuple):
    dataset: str
    study: str
    healthy: str
    """The study's `keep` for its healthy cycles."""
    sensors: list[str] | None
    data: str = ""
    model: str = ""


CASES = {
    "Gearbox, a1": Case("gearbox", "frequency_bands.toml", 'state = ["h"]', ["a1"]),
    "Hydraulic valve, PS2": Case("hydraulic", "valve.toml", "valve = [100]", ["PS2"], "segments = 8"),
    "Hydraulic pump, PS1": Case("hydraulic", "pump.toml", "pump = [0]", ["PS1"]),
    "Hydraulic pump, FS1 with TS1": Case(
        "hydraulic", "pump.toml", "pump = [0]", ["FS1"], model='compensate = ["TS1"]'
    ),
    "SKAB, all sensors": Case("skab", "study.toml", "anomaly = [0]", None),
    "Cranfield, current": Case("cranfield", "study.toml", 'state = ["normal"]', ["current"], "segments = 8"),
    "Actuators, PG_1": Case("actuators", "study.toml", 'state = ["Base"]', ["PG_1"], "segments = 8"),
}


def variant(study: Path, name: str, data: str = "", tables: str = "") -> Path:
    """The `study` with further lines under [data], further `tables`, and no requirement."""
    text = re.sub(r"(?s)\[requirement\].*", "", study.read_text(encoding="utf-8"))
    path = study.with_name(f"{name}.toml")
    path.write_text(text.replace("[data]\n", f"[data]\n{data}\n") + tables, encoding="utf-8")
    return path


def other_scores(train, test, seed):
    """IsolationForest, 16 k-means centres, and the EllipticEnvelope that emlearn exports, run as its C."""
    import emlearn

    scaler = StandardScaler().fit(train)
    train, test = (np.nan_to_num(scaler.transform(one)) for one in (train, test))
    envelope = EllipticEnvelope(support_fraction=1, random_state=seed).fit(train[:: len(train) // 3000 + 1])
    return [
        -IsolationForest(random_state=seed).fit(train).score_samples(test),
        KMeans(16, random_state=seed).fit(train).transform(test).min(axis=1),
        emlearn.convert(envelope, method="inline").classifier_.predict(test),
    ]


def tpr_at_limit(scores, fault):
    scores = np.asarray(scores)
    return (scores[fault] > np.quantile(scores[~fault], 1 - MAX_FPR)).mean()


def one_split(case, study, table, seed, errors):
    model = f"[model]\napply_tolerances = {str(errors).lower()}\n{case.model}\n[validation]\nseed = {seed}\n"
    healthy, work = (
        variant(study, "split", f"{case.data}\nkeep = {{ {case.healthy} }}", model),
        study.parent / "w",
    )
    workflow.select(healthy, work)
    monitor = workflow.choose(work, sensors=case.sensors, max_fpr=MAX_FPR)
    own = workflow.features(healthy).to_frame()
    design = own[own.rigwatch_fold >= 0]
    seen = table.rigwatch_origin.isin(design.rigwatch_origin)
    test = table[~table.rigwatch_run.isin(table.rigwatch_run[seen])]
    answers, fault = workflow.predict(work, test).to_frame(), test.rigwatch_fault.to_numpy(bool)
    rates = [tpr_at_limit(answers.score, fault), answers.alarm[fault].mean(), answers.alarm[~fault].mean()]
    if errors:
        return rates, monitor.evidence.verdict
    others = other_scores(*(one[list(monitor.features)].to_numpy(float) for one in (design, test)), seed)
    return [*(tpr_at_limit(scores, fault) for scores in others), rates[0]], monitor.evidence.verdict


def main():
    parser = parser_with_data(__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--cases", default="", help="only those whose name holds this")
    options = parser.parse_args()
    seeds = range(FIRST_SEED, FIRST_SEED + options.seeds)
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    ranked = ("Isolation forest", "k-means", "emlearn", "rigwatch, no tolerances", "rigwatch")
    print_head("Data, sensors", *ranked, "As chosen: TPR, FPR", "FPR kept", "Evidence")
    for name, case in CASES.items():
        if options.cases not in name:
            continue
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):  # emlearn builds in ./tmp
            workflow.dataset(case.dataset, folder, source=options.data / case.dataset)
            study = Path(folder) / case.study
            table = workflow.features(variant(study, "whole", case.data)).to_frame()
            (plain, _), (erring, evidence) = (
                zip(*(one_split(case, study, table, seed, errors) for seed in seeds), strict=True)
                for errors in (False, True)
            )
        at_limit, tpr, fpr = np.transpose(erring)
        tprs = (f"{one:.2f}" for one in (*np.mean(plain, axis=0), at_limit.mean()))
        print_row(
            name, *tprs, f"{tpr.mean():.2f}, {fpr.mean():.3f}", of(fpr <= MAX_FPR), verdicts_of(evidence)
        )


if __name__ == "__main__":
    main()
