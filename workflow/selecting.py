"""The work of `select`: ROCCHC over a study's sensor sets."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from pydantic import ValidationError

from ..core.errors import InputError
from ..core.workspace.files import write_files
from ..core.workspace.layout import Layout
from ..core.workspace.records import Record, first_problem
from ..data.cycles.snapshot import Snapshot
from ..data.cycles.stored_results import FaultList
from ..data.study.plan import SearchPlan
from ..selection.confidence import LEVELS, select_with_confidence
from ..selection.searches import SearchOptions, run_search
from ..selection.sets.preparation import problem_from
from ..selection.sets.problem import Problem, SetLimits
from ..selection.summary.selection_file import Selection, Selections
from ..selection.summary.summarise import summarise

log = logging.getLogger(__name__)
Settings = TypeVar("Settings", bound=Record)


def search_and_store(
    top: Layout,
    snapshots: Sequence[Snapshot],
    plan: SearchPlan,
    jobs: int | None,
    scheduler: str | None,
    min_beta: int,
    confidence: float | None,
) -> Selection | Selections:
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


def overridden(settings: Settings, **options: object) -> Settings:
    """The settings with every option that was given, checked as a study's own would be."""
    given = {name: value for name, value in options.items() if value is not None}
    try:
        return settings.model_validate(settings.model_dump() | given)
    except ValidationError as error:
        raise InputError(f"options: {first_problem(error)}. Correct the option.") from error
