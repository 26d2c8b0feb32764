"""The work of `choose`: fix the BOM, the tree and the threshold, and replace the stored monitor."""

import logging
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, computed_field

from ..core.advising import advice_on
from ..core.arrays import Bools
from ..core.errors import InputError, NoDesignError
from ..core.features.grade import Grade
from ..core.models.votes import MOST_TREES
from ..core.monitor import Monitor
from ..core.requirement import Requirement
from ..core.spelling import option, step
from ..core.text import amount
from ..core.validation.advice import Advice, Decision
from ..core.validation.votes import Vote
from ..core.workspace.files import write_files
from ..core.workspace.layout import Layout
from ..core.workspace.records import Record, overridden
from ..data.cycles.snapshot import Snapshot
from ..data.study.catalog import Catalog
from ..selection.choice.decision import Choice, named_frontier
from ..selection.choice.healthy_only import for_healthy_only, pick_healthy_only
from ..selection.choice.picking import Detection, Picked, pick
from ..selection.choice.rivals import (
    forest_beside,
    has_few_faults,
    tree_or_distance,
    with_distance,
    with_trees,
)
from ..selection.prediction.forecast import Forecaster
from ..selection.sets.allowed import excluded_sets, missed_sets
from ..selection.sets.preparation import in_service, searched_problem
from ..selection.sets.problem import Problem
from .monitors import make_monitor
from .updating import beside_the_old
from .workspace import Workspace

log = logging.getLogger(__name__)
_MOST_REFUSALS = 4
_SECONDS_A_DAY = 86_400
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
    advice_details: Advice

    @computed_field  # type: ignore[prop-decorator]
    @property
    def advice(self) -> Decision:
        """`buy`, `try` or `do_not_buy`, for all faults together; `advice_details` says why."""
        return self.advice_details.decision

    def __str__(self) -> str:
        simulated = " (From simulated data.)" * any(one.simulated for one in self.faults.values())
        return self.advice_details.in_words(self.sensors, self.cost, self.cost_unit) + simulated

    __repr__ = __str__


def choose_in(
    top: Workspace,
    sensors: Sequence[str] | None = None,
    ignore_requirement: bool = False,
    threshold: float | None = None,
    trees: int | None = None,
    **options: object,
) -> Monitor | SharedBom:
    detectors = top.detectors()
    for detector in (one for one in detectors if one.restored_file.exists()):
        detector.snapshot().require_current(detector.root)
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"{option('threshold')}: {threshold} is no score. Give a number from 0 to 1.")
    if threshold is not None and detectors != [top]:
        raise InputError(
            f"{option('threshold')}: each fault has its own. Name one fault's folder, as in "
            f"`{step('choose', detectors[0].root, threshold=threshold)}`."
        )
    if trees is not None and not 1 <= trees <= MOST_TREES:
        raise InputError(f"{option('trees')}: {trees} is no number of trees. Give 1 to {MOST_TREES}.")
    options, named = {**options, "trees": trees, "threshold": threshold}, sensors is not None
    faults = _detections(top, sensors, ignore_requirement, options)
    first = next(iter(faults.values()))
    untried = () if named or not first.choice.problem.fault.any() else _untried(detectors[0], first.choice)
    beside = len(faults) == 1 and threshold is None and trees is None
    try:
        picks = _picks(faults, threshold)
    except NoDesignError as error:
        widen = f"A set that was not tried may do, so first run `{step('select')}` more widely."
        remedies = [*untried, widen] if untried else []
        if beside and (forest := forest_beside(first, None)):
            remedies.append(
                forest.as_forest(first.choice.problem.catalog.cost.unit, first.choice.requirement.level)
            )
        remedies += _command_for_the_best(top, sensors, ignore_requirement, options, error)
        raise error.reworded(" ".join((str(error), *remedies))) from error
    if beside and not named and (compared := picks[0].assurance):
        compared = compared.model_copy(update={"forest": forest_beside(first, picks[0])})
        picks = [replace(picks[0], assurance=compared)]
    return _store(top, picks, untried, named=named)


def _choices(
    top: Workspace, sensors: Sequence[str] | None, ignore_requirement: bool, options: Mapping[str, object]
) -> list[Choice]:
    choices = []
    for detector in top.detectors():
        snapshot = detector.snapshot()
        start = Requirement() if ignore_requirement else snapshot.requirement
        requirement = overridden(overridden(start, cycles_per_day=_pace(snapshot)), **options)
        if requirement.choose_vote and not _in_order(snapshot):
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
    return choices


def _detections(
    top: Workspace, sensors: Sequence[str] | None, ignore_requirement: bool, options: Mapping[str, Any]
) -> dict[str, Detection]:
    """Each fault's choice, among the models that the `options`, the study or the faulty runs call for."""
    stated = {key: value for key, value in options.items() if key not in ("trees", "threshold")}
    faults, choices = {}, _choices(top, sensors, ignore_requirement, stated)
    for detector, choice in zip(top.detectors(), choices, strict=True):
        snapshot = detector.snapshot()
        notes = (_CHOSEN_ALONE,) if snapshot.fault and detector is top else ()
        forecaster = forecaster_for(snapshot, choice.problem, choice.requirement)
        own = Detection(
            replace(choice, notes=choice.notes + notes), forecaster, snapshot.study.validation.holdout
        )
        trees, few = (
            options["trees"],
            snapshot.study.model.leaves_kind_open and has_few_faults(choice.problem),
        )
        if options["threshold"] is not None and not trees:  # it is of the model that it was read from
            present = [one.model for one in detector.chosen_before()[-1:] if one.snapshot_id == snapshot.id]
            trees = len(present[0].trees) if present else None
            own = with_distance(own) if few and trees == 0 else own
        elif few and not trees:
            own = tree_or_distance(own)
        if trees:
            own = with_trees(own, trees, alone=len(choices) == 1)
        faults[snapshot.fault or ""] = own
    return faults


def _picks(faults: Mapping[str, Detection], threshold: float | None) -> list[Picked]:
    first = next(iter(faults.values()))
    if not first.choice.problem.fault.any():
        return [pick_healthy_only(first, threshold)]
    return list(pick(faults, threshold).values())


def _command_for_the_best(
    top: Workspace,
    sensors: Sequence[str] | None,
    ignore_requirement: bool,
    options: Mapping[str, Any],
    refusal: NoDesignError,
) -> list[str]:
    """A sentence with a command that was tried, and gives a design. One refusal may lead to the next."""
    for _ in range(_MOST_REFUSALS):
        if not refusal.takes:
            break
        options = {**options, **refusal.takes}
        try:
            _picks(_detections(top, sensors, ignore_requirement, options), options["threshold"])
        except NoDesignError as error:
            refusal = error
            continue
        given = {
            key: ":".join(map(str, one)) if isinstance(one, tuple) else one for key, one in options.items()
        }
        given |= {"keep_vote": options.get("choose_vote") is False, "ignore_requirement": ignore_requirement}
        command = step("choose", top.root, sensors=sensors and ",".join(sensors), **given)
        return [f"To take the best that can be had: `{command}`."]
    return []


def _pace(snapshot: Snapshot) -> float | None:
    """The cycles of a day in service. Windows follow each other without a pause."""
    rate, stated = snapshot.study.data.rate, snapshot.requirement.cycles_per_day
    return stated or (_SECONDS_A_DAY * rate / snapshot.window if rate and snapshot.window else None)


def _in_order(snapshot: Snapshot) -> bool:
    """Windows are cut in the order of their recording."""
    return snapshot.cycles.ordered or snapshot.window is not None


def forecaster_for(snapshot: Snapshot, problem: Problem, required: Requirement) -> Forecaster:
    """A vote is chosen unasked where the pace is known, unless the study states one, even 1 of 1."""
    runtime, study = snapshot.runtime, snapshot.study
    if (chosen := required.choose_vote) is None:
        chosen = bool(required.cycles_per_day and _in_order(snapshot) and not snapshot.has_own_vote())
    return Forecaster(
        problem,
        replace(snapshot.design, values=in_service(snapshot), ordered=_in_order(snapshot)),
        required,
        None if chosen else Vote(runtime.votes, runtime.window),
        study.validation.level,
        max(len(study.faults), 1),
    )


def _store(
    top: Workspace, picks: Sequence[Picked], untried: Sequence[str], *, named: bool
) -> Monitor | SharedBom:
    detectors = top.detectors()
    shared = detectors != [top]
    siblings = detectors if shared else _siblings(top)
    monitors = [
        make_monitor(detector, picked, untried, _other_faults(detector, siblings), named=named, shared=shared)
        for detector, picked in zip(detectors, picks, strict=True)
    ]
    if not shared:
        _require_same_parts(top, siblings, monitors[0])
    elif (whole := advice_on(monitors)).decision != "buy" and all(one.advice == "buy" for one in monitors):
        doubt = whole.model_dump(include={"decision", "doubt", "next_step"})
        monitors = [
            one.model_copy(update={"advice_details": one.advice_details.model_copy(update=doubt)})
            for one in monitors
        ]
    monitors = [one.identified(*own.chosen_before()) for one, own in zip(monitors, detectors, strict=True)]
    home = Layout(siblings[0].root.parents[1]) if siblings else top
    monitors = [
        one.model_copy(update={"replaces": beside_the_old(home, own, one)})
        for one, own in zip(monitors, detectors, strict=True)
    ]
    files: dict[Path, str] = {}
    for detector, monitor in zip(detectors, monitors, strict=True):
        files |= detector.files_for(monitor)
    write_files(files, [detector.restored_file for detector in detectors])
    return design_of(top, monitors)


def design_of(top: Workspace, monitors: Sequence[Monitor]) -> Monitor | SharedBom:
    first = top.detectors()[0]
    return monitors[0] if first is top else shared_bom(first.snapshot().catalog, monitors)


def _siblings(workspace: Workspace) -> list[Workspace]:
    """The folders of all faults, if this is one of them in its place."""
    root = workspace.root.resolve()
    detectors = Workspace(root.parent.parent).detectors() if workspace.snapshot().fault else []
    return detectors if root in (detector.root for detector in detectors) else []


def _other_faults(workspace: Workspace, siblings: Sequence[Workspace]) -> dict[str, Bools | None]:
    """Which of its design cycles have each other fault of the study."""
    own = workspace.snapshot()
    found: dict[str, Bools | None] = dict.fromkeys(name for name in own.study.faults if name != own.fault)
    for sibling in (one for one in siblings if one.root.name in found):
        with suppress(InputError):
            if np.array_equal((theirs := sibling.snapshot().design).origin, own.design.origin):
                found[sibling.root.name] = theirs.fault
    return found


def _require_same_parts(workspace: Workspace, siblings: Sequence[Workspace], monitor: Monitor) -> None:
    """A fault that is chosen alone shares its device with the others, and a place holds one part."""
    catalog, root = workspace.snapshot().catalog, workspace.root.resolve()
    for other in (detector for detector in siblings if detector.root != root and catalog.rivals()):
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
                    f"{option('sensors')}, or choose for all faults with `{step('choose', root.parents[1])}`."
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
        advice_details=advice_on(monitors),
    )


def _choice(workspace: Workspace, requirement: Requirement, sensors: Sequence[str] | None) -> Choice:
    selection = workspace.selection()
    problem = searched_problem(workspace.snapshot(), selection.search)
    catalog, notes = problem.catalog, tuple[str, ...]()
    if not problem.fault.any():
        requirement, notes = for_healthy_only(requirement)
    if sensors is None:
        return Choice(problem, selection.frontier(), requirement, notes=notes)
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
    # The sensor of a condition may join them, but only to compensate.
    problem = replace(
        problem, limits=replace(limits, forbidden=limits.forbidden & ~problem.condition_sensors)
    )
    return Choice(problem, named_frontier(problem), requirement, notes=notes)
