"""From a study to a monitor, and its test on the host: `select` to `evaluate`."""

import logging
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...core.errors import InputError
from ...core.spelling import option
from ...core.workspace.files import AnyPath, write_files
from ...core.workspace.layout import Layout

if TYPE_CHECKING:
    import pandas as pd

    from ...core.monitor import Monitor
    from ...selection.summary.comparison import Comparison
    from ...selection.summary.selection_file import Selection, Selections
    from ..choosing import SharedBom
    from ..evaluating import Evaluation, FaultEvaluations, FaultPredictions, Predictions

log = logging.getLogger(__name__)
NumberOrRange = float | tuple[float, float]
REVERSED_AUC = 0.4


def select(
    study: AnyPath | Mapping[str, Any],
    out: AnyPath,
    *,
    search: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    require: Sequence[str] | None = None,
    forbid: Sequence[str] | None = None,
    max_sensors: int | None = None,
    budget: float | None = None,
    limits: Mapping[str, float] | None = None,
    evaluations: int | None = None,
    min_beta: int = 0,
    confidence: float | None = None,
    board: AnyPath | None = None,
    wiring: AnyPath | None = None,
    data: "pd.DataFrame | None" = None,
) -> "Selection | Selections":
    """Cross-validate a tree for each sensor set, and store the Pareto set in the workspace `out`.

    Options override the study's `[search]` and `[device]`. Several faults give a selection each.

    Args:
        study (STUDY): The study file.
        out (W): The workspace folder to write.
        search (S): exhaustive, forward, backward or genetic.
        jobs (N): Threads; default: every core.
        scheduler (ADDRESS): Spread an exhaustive search over a Dask cluster.
        require (A,B): Sensors that every set holds.
        forbid (A,B): Sensors that no set holds.
        max_sensors (N): The most sensors in a set.
        budget (X): Try no set that costs more.
        limits (NAME=X): The most of an attribute.
        evaluations (N): The most sets to try, unless exhaustive.
        min_beta (N): List only designs with at least this beta.
        confidence (LEVEL): Also list the sets not clearly dominated.
        board (B): Design for this board's clock and converter.
        wiring (FILE): Design for this wiring of it.
        data: A DataFrame to read in place of the study's `data.files`; the workspace keeps a copy.
    """
    from ...core.workspace.records import overridden
    from ...data.cycles.snapshot import take_snapshots
    from ...data.cycles.stored_results import FaultList, stored_snapshot
    from ...selection.searches import run_search
    from ...selection.sets.preparation import searched_problem
    from ...selection.summary.selection_file import Selections
    from ...selection.summary.summarise import summarise
    from ..device import device_errors
    from ..given_studies import kept
    from ..updating import earlier_snapshots
    from ..workspace import Workspace

    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs: {jobs} is too few. Give 1 or more, or leave it out to use every core.")
    if confidence is not None and not 0 < confidence < 1:
        raise InputError(f"--confidence: {confidence} is not between 0 and 1. Write 95% as 0.95.")
    top = Layout(Path(out))
    if top.root.exists() and not top.root.is_dir():
        raise InputError(f"{top.root}: is a file. Give a folder to --out.")
    study, frame = kept(study, data, top.root)
    device = partial(device_errors, board=board, wiring=wiring)
    snapshots = take_snapshots(study, frame, device, earlier_snapshots(top))
    stated = snapshots[0].study.search
    if budget is not None and (limits or {}).get(stated.objective, budget) != budget:
        raise InputError(f"--budget and --limit both set the most {stated.objective}. Leave one out.")
    plan = overridden(
        stated,
        method=search,
        require=require,
        forbid=forbid,
        max_sensors=max_sensors,
        evaluations=evaluations,
        limits={**stated.limits, **(limits or {}), **({} if budget is None else {stated.objective: budget})},
    )
    files: dict[Path, str | bytes] = {}
    faults, marks = {}, []
    for taken in snapshots:
        layout = Workspace(top.root if taken.fault is None else top.fault_dir(taken.fault))
        snapshot = taken.replacing(present := stored_snapshot(layout))
        problem = searched_problem(snapshot, plan)
        result = run_search(
            plan.method,
            problem,
            seed=snapshot.study.validation.seed,
            jobs=jobs,
            checkpoint=layout.cache_dir / "search.npz",
            scheduler=scheduler,
            evaluations=plan.evaluations,
        )
        selection = summarise(snapshot, problem, plan, result, min_beta, confidence)
        for note in selection.notes:
            log.warning(note)
        files |= layout.files_to_keep(present, snapshot.id)
        marks.append(layout.restored_file)
        files[layout.snapshot_file] = snapshot.to_bytes(layout.root)
        files[layout.selection_file] = selection.to_json()
        if selection.fault is not None:
            faults[selection.fault] = selection
    if faults:
        write_files(files | {top.faults_file: FaultList(faults=tuple(faults)).to_json()}, marks)
        return Selections(faults=faults)
    write_files(files, marks)
    top.faults_file.unlink(missing_ok=True)
    return selection


def compare(
    scores: AnyPath,
    *,
    label: str,
    costs: AnyPath,
    healthy: str | Sequence[str] | None = None,
    ignore: Sequence[str] = (),
    min_beta: int = 0,
) -> "Comparison":
    """The Pareto set of the models whose out-of-fold scores are the columns of `scores`.

    Args:
        scores (SCORES): A table: a label, and a score column for each model.
        label (COL): The label column.
        costs (TABLE): A table with the columns name and cost.
        healthy (V): A healthy label; needed unless labels are 0 and 1.
        ignore (A,B): Columns that are not scores.
        min_beta (N): List only designs with at least this beta.
    """
    from sklearn.metrics import roc_auc_score

    from ...data.readers.scores import read_scored_models
    from ...selection.summary.comparison import compare_models

    labels = [healthy] if isinstance(healthy, str) else healthy
    models = read_scored_models(Path(scores), Path(costs), label, labels, ignore)
    for name, column in models.scores.items():
        if (auc := roc_auc_score(models.fault, column)) < REVERSED_AUC:
            log.warning('"%s" has an AUC of %.2f. A higher score must speak for a fault; does it?', name, auc)
    return compare_models(models.scores, models.fault, models.cost, min_beta)


def choose(
    workspace: AnyPath,
    *,
    budget: float | None = None,
    max_fpr: float | None = None,
    min_tpr: float | None = None,
    sensors: Sequence[str] | None = None,
    cost_fp: NumberOrRange | None = None,
    cost_fn: NumberOrRange | None = None,
    prevalence: NumberOrRange | None = None,
    cycles_per_day: float | None = None,
    ignore_requirement: bool = False,
    threshold: float | None = None,
    assurance: float | None = None,
    max_alarms_per_month: float | None = None,
    max_delay: int | None = None,
    choose_vote: bool | None = None,
    trees: int | None = None,
    restore: Sequence[str] | None = None,
) -> "Monitor | SharedBom":
    """Pick a design by the requirement's rule, assess it, and store it as `monitor.json`.

    Options override the study's `[requirement]` key by key. A range is a pair, `(low, high)`. The result's
    `advice` is `buy`, `try` or `do_not_buy`. Raises `NoDesignError`, and leaves any earlier monitor in place,
    if no design will do.

    Args:
        workspace (W): The workspace folder.
        budget (X): The most that the BOM may cost.
        max_fpr (X): The highest FPR allowed.
        min_tpr (X): The lowest TPR allowed.
        assurance (P): Refuse a lower chance of truly meeting those; 0 takes the marginal design.
        sensors (A,B): Use these sensors; only a condition's may join them, to compensate.
        trees (N): Take a forest of so many trees, with no new search; 1 takes a tree.
        threshold (X): Alarm from this score, not from the one that the rule picks.
        cost_fp (X|LOW:HIGH): What a false alarm costs.
        cost_fn (X|LOW:HIGH): What a missed fault costs.
        prevalence (X|LOW:HIGH): The share of cycles in service that are faulty.
        cycles_per_day (N): In service; gives false alarms a month.
        max_alarms_per_month (N): The false alarm events allowed, after the vote.
        max_delay (N): The faulty cycles within which the vote must alarm.
        choose_vote: Choose the vote from the recordings; default: if the pace is known and no vote is stated.
        ignore_requirement: Go by these options alone, not by the study's.
        restore (ID): Bring back this earlier monitor as it was, or one for each fault.
    """
    from ..choosing import choose_in, design_of
    from ..outdated import warning_of_outdated_outputs
    from ..updating import bring_back
    from ..workspace import Workspace

    top, options = Workspace.open(workspace), {
        "sensors": sensors, "threshold": threshold, "trees": trees, "budget": budget, "max_fpr": max_fpr,
        "min_tpr": min_tpr, "cost_fp": cost_fp, "cost_fn": cost_fn, "prevalence": prevalence,
        "cycles_per_day": cycles_per_day, "assurance": assurance, "max_delay": max_delay,
        "max_alarms_per_month": max_alarms_per_month, "choose_vote": choose_vote,
        "ignore_requirement": ignore_requirement or None,
    }  # fmt: skip
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if restore is not None and given:
        raise InputError(
            f"{option(next(iter(given)))}: {option('restore')} chooses nothing anew. Leave one out."
        )
    with warning_of_outdated_outputs(top):
        if restore is None:
            return choose_in(top, **given)
        bring_back(top, [restore] if isinstance(restore, str) else restore)
        restored = Workspace.open(workspace)
        return design_of(restored, restored.monitors())


def predict(workspace: AnyPath, table: "AnyPath | pd.DataFrame") -> "Predictions | FaultPredictions":
    """The chosen monitor's score and stateless alarm for each row of a feature table, or of a DataFrame.

    A row is `unfamiliar` if it is unlike any cycle of the design. That takes further features of the same
    sensors, as `features` writes them. A distance also names the features that `moved` most in an alarm.
    Several faults give an answer each.

    Args:
        workspace (W): The workspace folder.
        table (TABLE): A table with the monitor's features, or a study of new recordings.
    """
    from ...data.cycles.cases import as_tabular
    from ..evaluating import predict_in
    from ..workspace import Workspace

    return predict_in(Workspace.open(workspace), as_tabular(table))


def evaluate(
    workspace: AnyPath,
    *,
    data: "AnyPath | pd.DataFrame | None" = None,
    one_sided: bool = False,
    strict: bool = False,
) -> "Evaluation | FaultEvaluations":
    """Test the monitor's rates against its bands, on the held-out runs or on other labelled cycles.

    `data` may also be a DataFrame. If all its cycles are healthy, the FPR and the alarm events are judged.

    Args:
        workspace (W): The workspace folder.
        data (TABLE): A table, a study or a folder from monitors to test on; default: the held-out runs.
        one_sided: Accept a rate that leaves its band on the good side.
        strict: Pass only if the requirement is shown and the evidence supported.
    """
    from ...data.cycles.cases import as_tabular
    from ..evaluating import evaluate_in
    from ..workspace import Workspace

    return evaluate_in(
        Workspace.open(workspace), None if data is None else as_tabular(data), one_sided, strict
    )
