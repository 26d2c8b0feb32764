"""How much to record: `plan`."""

from typing import TYPE_CHECKING

from ...core.errors import InputError
from ...core.spelling import option
from ...core.workspace.files import AnyPath

if TYPE_CHECKING:
    from ..planning import FaultPlans, Plan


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
) -> "Plan | FaultPlans":
    """Size a test that catches either rate worsening by `drop`, and one that shows the requirement.

    The rates, their correlation within runs, the run lengths and the requirement come from the workspace's
    monitor. Before there is one, give the expected `tpr` and `fpr` instead.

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
