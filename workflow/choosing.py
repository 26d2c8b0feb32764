"""`choose`: fix the BOM, the tree and the threshold."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np
from pydantic import Field

from ..core.errors import InputError, NoDesignError
from ..core.features.grade import Grade
from ..core.monitor import Monitor
from ..core.requirement import Requirement
from ..core.spelling import option, step
from ..core.text import amount
from ..core.workspace.files import AnyPath, write_files
from ..core.workspace.records import Record
from ..data.study.catalog import Catalog
from ..selection.choice.decision import Choice
from ..selection.choice.forest_offer import forest_offer
from ..selection.engine import evaluate_sets
from ..selection.prediction.forecast import Forecasts
from ..selection.prediction.side_by_side import Detection, pick
from ..selection.sets.untried import excluded_sets, missed_sets
from .monitors import make_monitor
from .options import overridden
from .outdated_outputs import warning_of_outdated_outputs
from .selecting import searched_problem
from .workspace import Workspace

log = logging.getLogger(__name__)
NumberOrRange = float | tuple[float, float]
_CHOSEN_ALONE = (
    "This detector was chosen for its fault alone, so the parts of all faults together may not be the "
    "cheapest BOM, nor within its budget. Choose on the whole workspace to share them again."
)


class SharedBom(Record):
    """What `choose` returns for a study of several faults: the parts to buy, and a monitor for each."""

    sensors: tuple[str, ...]
    cost: float
    cost_unit: str
    attributes: dict[str, float]
    faults: dict[str, Monitor]
    grades: dict[str, Grade] = Field(default_factory=dict)
    chance_of_meeting: float | None = None
    """That all faults' limits hold together, if they do so independently; null without rate limits."""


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
) -> Monitor | SharedBom:
    """Pick a design by the requirement's rule, assess it, and store it as `monitor.json`.

    Options override the study's `[requirement]` key by key; `ignore_requirement` starts from an empty
    one. Raises `NoDesignError`, and leaves any earlier monitor in place, if no design will do.

    Args:
        workspace: The folder that `select` wrote.
        budget: The most that the sensors may cost.
        max_fpr: The highest share of healthy cycles that may alarm.
        min_tpr: The lowest share of faulty cycles that must alarm.
        sensors: Use exactly these, and leave only the threshold to the rule.
        cost_fp: What a false alarm costs: a number, or a range as (low, high).
        cost_fn: What a missed fault costs, likewise.
        prevalence: The share of cycles in service that are faulty, likewise.
        cycles_per_day: How many cycles a machine does in a day.
        ignore_requirement: Start from an empty requirement, not the study's.
        threshold: Alarm from this score, and leave only the sensors to the rule.
        assurance: Take only a design with at least this chance of truly meeting the rate limits.
        max_alarms_per_month: The false alarm events, after the vote, that a healthy machine may raise.
        max_delay: The faulty cycles within which the vote must alarm.
        choose_vote: Choose the vote from the recordings.
    """
    top = Workspace.open(workspace)
    with warning_of_outdated_outputs(top):
        return choose_in(
            top, sensors, ignore_requirement, threshold, budget=budget, max_fpr=max_fpr, min_tpr=min_tpr,
            cost_fp=cost_fp, cost_fn=cost_fn, prevalence=prevalence, cycles_per_day=cycles_per_day,
            assurance=assurance, max_alarms_per_month=max_alarms_per_month, max_delay=max_delay,
            choose_vote=choose_vote,
        )  # fmt: skip


def choose_in(
    top: Workspace,
    sensors: Sequence[str] | None = None,
    ignore_requirement: bool = False,
    threshold: float | None = None,
    **options: object,
) -> Monitor | SharedBom:
    detectors = top.detectors()
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"{option('threshold')}: {threshold} is no score. Give a number from 0 to 1.")
    if threshold is not None and detectors != [top]:
        raise InputError(
            f"{option('threshold')}: each fault has its own. Name one fault's folder, as in "
            f"`{step('choose', detectors[0].root, threshold=threshold)}`."
        )
    choices = []
    for detector in detectors:
        stated = detector.snapshot().requirement
        start = Requirement(cycles_per_day=stated.cycles_per_day) if ignore_requirement else stated
        requirement = overridden(start, **options)
        if requirement.choose_vote and not detector.snapshot().cycles.ordered:
            raise InputError(
                "choose_vote: the vote can only be chosen from cycles in their order. Name the time of each "
                "cycle in data.order."
            )
        if requirement.max_alarms_per_month and not requirement.cycles_per_day:
            raise InputError(
                f"max_alarms_per_month: needs cycles_per_day. State it, or give {option('cycles_per_day')}."
            )
        choices.append(_choice(detector, requirement, sensors))
    if options.get("assurance") and not any(choice.requirement.limits_rates for choice in choices):
        raise InputError(
            f"{option('assurance')}: is the chance of meeting rate limits, and none is stated. Give "
            f"{option('min_tpr')}, {option('max_fpr')} or both."
        )
    named = sensors is not None
    untried = () if named else _untried(detectors[0], choices[0])
    try:
        return _store(top, choices, untried, threshold, named=named)
    except NoDesignError as error:
        widen = f"A set that was not tried may do, so first run `{step('select')}` more widely."
        remedies = [*untried, widen] if untried else []
        if len(choices) == 1 and threshold is None:
            remedies += forest_offer(choices[0].problem, choices[0].frontier, choices[0].requirement, None)
        raise NoDesignError(" ".join((str(error), *remedies)), error.nearest) from error


def _store(
    top: Workspace,
    choices: Sequence[Choice],
    untried: Sequence[str],
    threshold: float | None,
    *,
    named: bool,
) -> Monitor | SharedBom:
    detectors = top.detectors()
    shared, faults = detectors != [top], {}
    for detector, choice in zip(detectors, choices, strict=True):
        snapshot = detector.snapshot()
        notes = (_CHOSEN_ALONE,) if snapshot.fault and not shared else ()
        forecasts = Forecasts(choice.problem, snapshot.design)
        faults[snapshot.fault or ""] = Detection(
            replace(choice, notes=notes), forecasts, snapshot.study.validation.holdout
        )
    monitors = [
        make_monitor(detector, picked, untried, named=named, shared=shared)
        for detector, picked in zip(detectors, pick(faults, threshold).values(), strict=True)
    ]
    if not shared:
        _require_same_parts(top, monitors[0])
    write_files(
        {one.monitor_file: monitor.to_json() for one, monitor in zip(detectors, monitors, strict=True)}
    )
    return shared_bom(detectors[0].snapshot().catalog, monitors) if shared else monitors[0]


def _require_same_parts(workspace: Workspace, monitor: Monitor) -> None:
    """A fault that is chosen alone shares its device with the others, and a place holds one part."""
    catalog, root = workspace.snapshot().catalog, workspace.root.resolve()
    if monitor.fault is None or not catalog.rivals():
        return
    whole = Workspace(root.parent.parent)
    detectors = whole.detectors()
    if root not in (detector.root for detector in detectors):
        return
    for other in (detector for detector in detectors if detector.root != root):
        try:
            theirs = catalog.mask(other.monitor().sensors)
        except InputError:  # it has yet to be chosen, or chosen again
            continue
        for parts in catalog.rivals():
            own, taken = catalog.mask(monitor.sensors) & parts, theirs & parts
            if own and taken and own != taken:
                raise InputError(
                    f"{monitor.fault} would read {catalog.name(own)}, but {other.root.name} reads "
                    f"{catalog.name(taken)}, and a BOM holds one part for a place. Name that part in "
                    f"{option('sensors')}, or choose for all faults with `{step('choose', whole.root)}`."
                )


def _untried(workspace: Workspace, choice: Choice) -> tuple[str, ...]:
    selection = workspace.selection()
    return excluded_sets(selection.search) + missed_sets(
        choice.problem, selection.search, selection.evaluated
    )


def shared_bom(catalog: Catalog, monitors: Sequence[Monitor]) -> SharedBom:
    mask = catalog.mask(sensor for monitor in monitors for sensor in monitor.sensors)
    chances = [monitor.chance_of_meeting for monitor in monitors if monitor.chance_of_meeting is not None]
    return SharedBom(
        sensors=catalog.names(mask),
        cost=catalog.cost_of(mask),
        cost_unit=catalog.cost.unit,
        attributes=catalog.attributes(mask),
        grades=catalog.grades(mask),
        faults={str(monitor.fault): monitor for monitor in monitors},
        chance_of_meeting=prod(chances) if chances else None,
    )


def _choice(workspace: Workspace, requirement: Requirement, sensors: Sequence[str] | None) -> Choice:
    selection = workspace.selection()
    problem = searched_problem(workspace.snapshot(), selection.search)
    catalog = problem.catalog
    if sensors is None:
        return Choice(problem, selection.frontier(), requirement)
    mask = catalog.mask(sensors, option("sensors"))
    if not mask:
        raise InputError(f"{option('sensors')}: names no sensor. List at least one, or leave the option out.")
    limits = problem.limits.only(mask, catalog, option("sensors"))
    mask = limits.required
    if requirement.budget is not None and catalog.cost.total(mask) > catalog.cost.steps_within(
        requirement.budget
    ):
        cost, budget = (amount(x, catalog.cost.unit) for x in (catalog.cost_of(mask), requirement.budget))
        raise NoDesignError(f"{catalog.name(mask)} costs {cost}, above the budget of {budget}. Raise it.")
    named = np.array([mask], np.uint64)
    if not problem.limits.allow(named)[0]:
        log.warning(
            "%s is outside the limits of the search, but is used as you named it.", catalog.name(mask)
        )
    problem = replace(problem, limits=limits)
    return Choice(problem, evaluate_sets(problem, named), requirement)
