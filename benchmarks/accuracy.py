"""What one cheap sensor gives with segments or frequency bands and a compact tree or a forest.

Each study is written by `dataset`, edited as a user would, and run through `select`. The figure is the
out-of-fold TPR at the case's limit on FPR. scikit-learn's random forest and boosting, at their defaults,
get the same features and folds. A seed changes the folds, and for the simulated rig also the data.
"""

import os
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from printing import print_table, verdicts_of
from resumable import parser, results
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier

from rigwatch import workflow
from rigwatch.core.errors import NoDesignError
from rigwatch.selection.rocchc.hull import roc_points
from rigwatch.selection.sets.preparation import problem_from
from rigwatch.workflow.workspace import Workspace


class Case(NamedTuple):
    dataset: str
    sensor: str
    max_fpr: float
    features: str
    held_out: str = "run"


CASES = {
    "Cranfield, by run": Case("cranfield", "current", 0.05, "segments = 8"),
    "Cranfield, by fault file": Case("cranfield", "current", 0.05, "segments = 8", "file"),
    "Cranfield, by load": Case("cranfield", "current", 0.05, "segments = 8", "load"),
    "Gearbox, by load": Case("gearbox", "a2", 0.02, "frequency_bands = 4", "load"),
    "Simulated, by run": Case("simulated", "PG1", 0.01, "segments = 8"),
}
MODELS = {
    "Robust tree": 'preset = "robust"',
    "Compact tree": 'preset = "compact"',
    "Compact forest": 'preset = "compact"\ntrees = 32',
}
DESIGNS = {"cranfield": "Cranfield, forest, FPR 0.05", "gearbox": "Gearbox, tree, TPR 0.95, FPR 0.02"}
OTHERS = {"Random forest": RandomForestClassifier, "Boosting": HistGradientBoostingClassifier}


def bare_study(dataset: str, folder: Path, seed: int) -> str:
    """The set's study with the seven default statistics, and no model or requirement."""
    if dataset == "simulated":
        workflow.dataset(dataset, folder, seed=seed)
    else:
        workflow.dataset(dataset, folder, source=Path(os.environ["RIGWATCH_DATA"], dataset))
    text = (folder / "study.toml").read_text(encoding="utf-8")
    text = re.sub(r"(?m)^(segments|frequency_bands) =.*\n", "", text)
    return re.sub(r"(?ms)^\[(model|requirement)\].*?(?=^\[|\Z)", "", text)


def write(folder: Path, text: str) -> Path:
    (folder / "edited.toml").write_text(text, encoding="utf-8")
    return folder / "edited.toml"


def with_features(text: str, line: str) -> str:
    return text.replace("[data]\n", f"[data]\n{line}\n")


def by_load(text: str) -> str:
    return re.sub(r"(?m)^context =.*\n", "", re.sub(r"(?m)^run =.*", 'run = "load"', text))


def regrouped(text: str, case: Case, folder: Path) -> str:
    """The study with runs that make folds hold out what the case says."""
    if case.held_out != "file":
        return by_load(text) if case.held_out == "load" else text
    # All healthy cycles lie in one file, so they keep their runs. No study key says that: a table does.
    workflow.features(write(folder, text), folder / "table.csv")
    table = pd.read_csv(folder / "table.csv")
    table["part"] = table["rigwatch_run"].where(table["state"] == "normal", table["state"])
    table.to_csv(folder / "table.csv", index=False)
    return (
        '[data]\nfiles = "table.csv"\nrun = "part"\n[label]\nfield = "state"\nhealthy = ["normal"]\n'
        f'[sensors.{case.sensor}]\nprice = 1\nfeatures = ["{case.sensor}_*"]\n'
    )


def best_tpr(tp: np.ndarray, fp: np.ndarray, fault: np.ndarray, max_fpr: float) -> float:
    return float(tp[fp <= max_fpr * (~fault).sum()].max(initial=0) / fault.sum())


def selected(text: str, model: str, case: Case, folder: Path, seed: int) -> float:
    study = write(folder, f"{text}\n[model]\n{model}\n[validation]\nseed = {seed}\nholdout = 0\n")
    points = workflow.select(study, folder / "work", require=[case.sensor], max_sensors=1).frontier()
    return best_tpr(
        points.tp, points.fp, Workspace.open(folder / "work").snapshot().design.fault, case.max_fpr
    )


def by_scikit_learn(learner: type, case: Case, folder: Path, seed: int) -> float:
    problem = problem_from(Workspace.open(folder / "work").snapshot())
    values, fault = (
        problem.values[:, problem.catalog.columns(problem.catalog.mask([case.sensor]))],
        problem.fault,
    )
    scores = np.empty(len(fault), np.float32)
    for test in (problem.fold == fold for fold in np.unique(problem.fold)):
        scores[test] = (
            learner(random_state=seed).fit(values[~test], fault[~test]).predict_proba(values[test])[:, 1]
        )
    return best_tpr(*roc_points(scores, fault)[1:], fault, case.max_fpr)


def trial(name: str, seed: int, folder: Path) -> dict:
    case = CASES[name]
    bare = bare_study(case.dataset, folder, seed)
    found = {"Plain": selected(regrouped(bare, case, folder), MODELS["Robust tree"], case, folder, seed)}
    wide = regrouped(with_features(bare, case.features), case, folder)
    found |= {column: selected(wide, model, case, folder, seed) for column, model in MODELS.items()}
    return found | {
        column: by_scikit_learn(learner, case, folder, seed) for column, learner in OTHERS.items()
    }


def design(name: str, seed: int, folder: Path) -> dict:
    """The whole choice, tested on the quarter of the runs that it never saw."""
    text = bare_study(name, folder, seed)
    if name == "gearbox":
        text, model = by_load(with_features(text, "frequency_bands = 4")), MODELS["Compact tree"]
        options = {"min_tpr": 0.95, "max_fpr": 0.02}
    else:
        text, model = with_features(text, "segments = 8"), MODELS["Compact forest"]
        options = {"sensors": ["current"], "max_fpr": 0.05}
    workflow.select(
        write(folder, f"{text}\n[model]\n{model}\n[validation]\nseed = {seed}\n"), folder / "work"
    )
    try:
        monitor = workflow.choose(folder / "work", **options)
    except NoDesignError:
        return {}
    tested = workflow.evaluate(folder / "work")
    return {
        "bom": "+".join(monitor.sensors),
        "nodes": monitor.model.nodes,
        "tpr": tested.tpr.value,
        "fpr": tested.fpr.value,
        "evidence": monitor.evidence.verdict,
    }


def design_row(name: str, seeds: list[dict]) -> list:
    designs = [one for one in seeds if one]
    spans = (
        " to ".join(dict.fromkeys(f"{end(one[key] for one in designs):{form}}" for end in (min, max)))
        for key, form in (("nodes", ","), ("tpr", ".2f"), ("fpr", ".3f"))
    )
    boms = " or ".join(sorted({one["bom"] for one in designs}))
    return [DESIGNS[name], len(designs), boms, *spans, verdicts_of(one["evidence"] for one in designs)]


if __name__ == "__main__":
    arguments = parser(__doc__, 5)
    arguments.add_argument(
        "--designs", action="store_true", help="choose and evaluate, in place of comparing"
    )
    options = arguments.parse_args()
    if options.designs:
        print_table(
            ["Study and limits", "Designs", "Sensors", "Nodes", "Held-out TPR", "FPR", "Evidence"],
            (design_row(*one) for one in results(design, DESIGNS, options).items()),
        )
    else:
        columns = ["Plain", *MODELS, *OTHERS]
        table = []
        for name, seeds in results(trial, CASES, options).items():
            cells = (f"{np.mean([seed[column] for seed in seeds]):.2f}" for column in columns)
            table.append([name, CASES[name].sensor, f"{CASES[name].max_fpr:.0%}", *cells])
        print_table(["Data and folds", "Sensor", "FPR", *columns], table)
