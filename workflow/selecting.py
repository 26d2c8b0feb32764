"""`select`: ROCCHC over a study's sensor sets."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import InputError
from ..core.workspace.files import AnyPath, write_files
from ..core.workspace.layout import Layout
from ..data.cycles.snapshot import Snapshot, take_snapshots
from ..data.cycles.stored_results import FaultList
from ..data.readers.frames import store_frame
from ..data.study.plan import SearchPlan
from ..selection.confidence import LEVELS, select_with_confidence
from ..selection.searches import SearchOptions, run_search
from ..selection.sets.preparation import problem_from
from ..selection.sets.problem import Problem, SetLimits
from ..selection.summary.selection_file import Selection, Selections
from ..selection.summary.summarise import summarise
from .options import overridden

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)


def select(
    study: AnyPath,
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
    data: "pd.DataFrame | None" = None,
) -> Selection | Selections:
    """Cross-validate a tree for each sensor set, and store the Pareto set in the workspace `out`.

    Options override the study's `[search]` table. A study of several faults gives a selection for each.

    Args:
        study: The study file.
        out: The workspace folder to write.
        search: The search's name; the default is the study's.
        jobs: How many threads search.
        scheduler: The address of a Dask scheduler to search on.
        require: Sensors that every set holds.
        forbid: Sensors that no set holds.
        max_sensors: The most sensors in a set.
        budget: The most that the sensors may cost.
        limits: The most that a set may total, by attribute.
        evaluations: How many sets a search that is not exhaustive may try.
        min_beta: Leave out sets with fewer hull vertices than this.
        confidence: Also keep the sets that cannot be ruled out at this level.
        data: A DataFrame to read in place of the study's `data.files`; the workspace keeps a copy.
    """
    if jobs is not None and jobs < 1:
        raise InputError(f"--jobs: {jobs} is too few. Give 1 or more, or leave it out to use every core.")
    if confidence is not None and not 0 < confidence < 1:
        raise InputError(f"--confidence: {confidence} is not between 0 and 1. Write 95% as 0.95.")
    top = Layout(Path(out))
    if top.root.exists() and not top.root.is_dir():
        raise InputError(f"{top.root}: is a file. Give a folder to --out.")
    frame = None if data is None else store_frame(data, top.root / "frames")
    snapshots = take_snapshots(Path(study), frame=frame)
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
    selections = []
    for taken in snapshots:
        layout = top if taken.fault is None else Layout(top.fault_dir(taken.fault))
        snapshot = taken.replacing(layout.snapshot_file)
        problem = searched_problem(snapshot, plan)
        options = SearchOptions(
            seed=snapshot.study.validation.seed,
            jobs=jobs,
            checkpoint=layout.cache_dir / "search.npz",
            scheduler=scheduler,
            evaluations=plan.evaluations,
        )
        result = run_search(plan.method, problem, options)
        selection = summarise(snapshot, problem, plan, result, min_beta)
        if confidence is not None:
            kept = select_with_confidence(problem, result.frontier, (*LEVELS, confidence))
            selection = selection.model_copy(update={"confidence_level": confidence, "confidence": kept})
        for note in selection.notes:
            log.warning(note)
        files[layout.snapshot_file] = snapshot.to_bytes(layout.root)
        files[layout.selection_file] = selection.to_json()
        selections.append(selection)

    faults = {selection.fault: selection for selection in selections if selection.fault is not None}
    if faults:
        write_files(files | {top.faults_file: FaultList(faults=tuple(faults)).to_json()})
        return Selections(faults=faults)
    write_files(files)
    top.faults_file.unlink(missing_ok=True)
    return selections[0]


def searched_problem(snapshot: Snapshot, plan: SearchPlan) -> Problem:
    problem = problem_from(snapshot)
    return replace(problem, limits=SetLimits.of(plan, problem.catalog, snapshot.trigger_sensor))
