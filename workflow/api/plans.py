"""How much to record: `plan`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.errors import InputError
from ...core.spelling import option
from ...core.workspace.files import AnyPath

if TYPE_CHECKING:
    from ..planning import FaultPlans, Plan
    from ..sheet_planning import SheetPlan


def plan(
    workspace: AnyPath | None = None,
    *,
    drop: float = 0.1,
    min_tpr: float | None = None,
    max_fpr: float | None = None,
    confidence: float | None = None,
    power: float = 0.8,
    cycles_per_run: int | None = None,
    tpr: float | None = None,
    fpr: float | None = None,
    correlation: float | None = None,
    max_alarms_per_month: float | None = None,
    sheet: AnyPath | None = None,
    units: int | Sequence[str] | None = None,
    faults: Sequence[str] = (),
    conditions: Mapping[str, Sequence[object]] | None = None,
    cycle_seconds: float | None = None,
    changeover_minutes: float | None = None,
    seed: int | None = None,
) -> "Plan | FaultPlans | SheetPlan":
    """Size a test that catches either rate worsening by `drop`, and one that shows the requirement.

    The rates, their correlation within runs, the run lengths and the requirement come from the workspace's
    monitor. Before there is one, give the expected `tpr` and `fpr` instead. With a `sheet`, it plans
    the recordings that a design is made from.

    Args:
        workspace (W): A workspace with a monitor; or give `tpr` and `fpr`.
        drop: The fall in TPR, or rise in FPR, to catch.
        min_tpr: The TPR to prove; default: the requirement's.
        max_fpr: The FPR to prove; default: the requirement's.
        confidence: Of proving them; default: the bands' level.
        power: How likely the test must be to succeed.
        cycles_per_run: Default: as in the study.
        tpr: The expected TPR, without a workspace.
        fpr: The expected FPR, without a workspace.
        correlation: Of alarms within a run, 0 to 1, without a workspace.
        max_alarms_per_month: The false alarm events to prove; default: the requirement's.
        sheet (FILE): Write a run sheet, as CSV, before there is data.
        units (N|A,B): For a sheet: how many machines, or their names.
        faults (A,B): For a sheet: the faults to record.
        conditions (NAME=A,B): For a sheet: one to vary; a NAME alone is measured.
        cycle_seconds (S): For a sheet's hours; default: 5.
        changeover_minutes (M): For a sheet's hours; default: 5.
        seed (N): Of a sheet's order; default: 0.
    """
    from pydantic import ValidationError

    from ..planning import FaultPlans, Question, plan_from_guesses, plan_from_monitor
    from ..workspace import Workspace

    try:
        question = Question(
            drop=drop, min_tpr=min_tpr, max_fpr=max_fpr, confidence=confidence, power=power,
            cycles_per_run=cycles_per_run, tpr=tpr, fpr=fpr, correlation=correlation,
            max_alarms_per_month=max_alarms_per_month,
        )  # fmt: skip
    except ValidationError as error:
        problem = error.errors()[0]
        name = str(problem["loc"][0])
        remedy = (
            "" if name in ("cycles_per_run", "max_alarms_per_month") else " Write a share such as 90% as 0.9."
        )
        raise InputError(f"{option(name)} {problem['input']}: {problem['msg'].lower()}.{remedy}") from error
    if sheet is not None:
        from ..sheet_planning import plan_sheet

        if workspace is not None or max_alarms_per_month is not None:
            raise InputError(
                f"{option('sheet')}: it is planned before there is a monitor. Leave out the workspace and "
                f"{option('max_alarms_per_month')}."
            )
        if units is None:
            raise InputError(
                f"{option('sheet')}: give {option('units')} too, the machines that you can record."
            )
        return plan_sheet(
            Path(sheet),
            question,
            units,
            faults,
            conditions or {},
            cycle_seconds,
            changeover_minutes,
            seed or 0,
        )
    for_a_sheet: dict[str, object] = {
        "units": units,
        "faults": faults or None,
        "conditions": conditions or None,
        "seed": seed,
    }
    for_a_sheet |= {"cycle_seconds": cycle_seconds, "changeover_minutes": changeover_minutes}
    for name in (name for name, given in for_a_sheet.items() if given is not None):
        raise InputError(
            f"{option(name)}: it is for a run sheet. Name the file to write in {option('sheet')}."
        )
    if workspace is None:
        return plan_from_guesses(question)
    if (tpr, fpr, correlation) != (None, None, None):
        raise InputError(
            f"{workspace}: its monitor supplies {option('tpr')}, {option('fpr')} and "
            f"{option('correlation')}. Leave those out."
        )
    opened = Workspace.open(workspace)
    if not opened.faults_file.exists():
        return plan_from_monitor(opened, question)
    return FaultPlans(faults={one.root.name: plan_from_monitor(one, question) for one in opened.detectors()})
