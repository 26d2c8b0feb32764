"""The work of `plan`: how many healthy and faulty runs a test needs."""

from collections.abc import Sequence
from typing import Annotated

from pydantic import Field

from ..core.errors import InputError
from ..core.requirement import Requirement
from ..core.spelling import option
from ..core.validation.alarm_events import clean_days
from ..core.validation.bands import BandModel, RateModel
from ..core.validation.planning import Need, Planner
from ..core.workspace.records import Record
from .workspace import Workspace

Inside = Annotated[float, Field(gt=0, lt=1)]
Likely = Annotated[float, Field(ge=0.5, lt=1)]
KNOWN_EXACTLY = 1e9


class Plan(Record):
    faulty_runs: int | None
    healthy_runs: int | None
    """Enough for every goal that some test can reach; null if there is no such goal."""
    needs: tuple[Need, ...]
    tpr: RateModel | None
    """Null for a monitor that was designed on healthy cycles alone."""
    fpr: RateModel
    power: float
    confidence: float
    notes: tuple[str, ...]
    max_alarms_per_month: float | None = None
    clean_days: int | None = None
    """The days of healthy running without an alarm event that show `max_alarms_per_month`."""
    first: str | None = None
    """The experiment to make before any test, where the evidence is not established."""


class FaultPlans(Record):
    faults: dict[str, Plan]


class Question(Record):
    drop: Inside
    min_tpr: Inside | None
    max_fpr: Inside | None
    confidence: Likely | None
    power: Likely
    cycles_per_run: Annotated[int, Field(ge=1, le=10_000)] | None
    tpr: Inside | None
    fpr: Inside | None
    correlation: Annotated[float, Field(ge=0, le=1)] | None
    max_alarms_per_month: Annotated[float, Field(gt=0)] | None


def plan_from_guesses(question: Question) -> Plan:
    if question.tpr is None or question.fpr is None:
        raise InputError(
            f"plan: nothing says which rates to expect. Give a workspace, or "
            f"{option('tpr')} and {option('fpr')}."
        )
    if (question.cycles_per_run or 1) > 1 and question.correlation is None:
        raise InputError(
            f"{option('cycles_per_run')}: what further cycles of a run are worth depends on how "
            "alike they are. "
            f"Give {option('correlation')}, from 0 (independent) to 1 (a run counts once)."
        )
    tpr, fpr = (
        RateModel(centre=rate, weight=KNOWN_EXACTLY, run_correlation=question.correlation or 0.0)
        for rate in (question.tpr, question.fpr)
    )
    note = (
        "The rates are taken as known exactly. A real design's bands are wider, so plan again after `choose`."
    )
    return _plan(question, BandModel(tpr=tpr, fpr=fpr), Requirement(), [note])


def plan_from_monitor(workspace: Workspace, question: Question) -> Plan:
    monitor = workspace.monitor()
    notes = [monitor.bands.scope]
    if monitor.is_healthy_only:
        if question.min_tpr:
            raise InputError(
                f"{option('min_tpr')}: the monitor was designed without faulty cycles, so it has no "
                f"TPR to expect. To plan from a guess, give {option('tpr')} and {option('fpr')} alone."
            )
        notes.append("The monitor promises no TPR, so its test needs no faulty runs.")
    if monitor.bands.run_kind == "time_blocks":
        notes.append("Time blocks can catch a change, but only separate runs can prove a requirement.")
    hidden = monitor.alarm_events.hidden if monitor.alarm_events else None
    planned = _plan(question, monitor.bands, monitor.requirement, notes, hidden)
    if monitor.evidence.verdict == "not_established":
        planned = _without_proofs(planned, "the evidence is not established, and a test may share its flaw")
        return planned.model_copy(update={"first": monitor.evidence.next_experiment})
    if monitor.misses_alarm_limits:
        return _without_proofs(planned, "the design alarms more often or later than the requirement allows")
    return planned


def _without_proofs(planned: Plan, why: str) -> Plan:
    """The verdict proves no limit of such a design, however long the test."""
    never = {"runs": None, "runs_if_flawless": None, "why_not": why}
    needs = tuple(need.model_copy(update=never) if need.goal == "show" else need for need in planned.needs)
    totals = {"faulty_runs": _enough(needs, "TPR"), "healthy_runs": _enough(needs, "FPR")}
    return planned.model_copy(update={"needs": needs, **totals})


def _enough(needs: Sequence[Need], rate: str) -> int | None:
    return max((need.runs for need in needs if need.rate == rate and need.runs), default=None)


def _plan(
    question: Question, bands: BandModel, stated: Requirement, notes: list[str], hidden: float | None = None
) -> Plan:
    confidence = question.confidence or bands.level
    limits = {"tpr": question.min_tpr or stated.min_tpr, "fpr": question.max_fpr or stated.max_fpr}
    planners = Planner.of(bands, question.power, question.cycles_per_run)
    goals = [(planner, limits[rate]) for rate, planner in planners.items()]
    needs = [planner.to_detect(question.drop, bands.tail) for planner, _ in goals]
    needs += [planner.to_show(limit, confidence) for planner, limit in goals if limit is not None]
    most_alarms = question.max_alarms_per_month or stated.max_alarms_per_month
    return Plan(
        faulty_runs=_enough(needs, "TPR"),
        healthy_runs=_enough(needs, "FPR"),
        needs=tuple(needs),
        tpr=bands.tpr,
        fpr=bands.fpr,
        power=question.power,
        confidence=confidence,
        notes=tuple(filter(None, notes)),
        max_alarms_per_month=most_alarms,
        clean_days=clean_days(most_alarms, confidence, hidden) if most_alarms else None,
    )
