"""From a picked design to the monitor that `choose` stores: its prediction, evidence, vote and notes."""

import logging
from collections.abc import Sequence

from ..core.models.detector import new_detector
from ..core.monitor import Monitor, Rule
from ..core.runtime import Limits, RuntimeSettings
from ..core.validation.alarm_events import AlarmEvents
from ..core.validation.evidence import Evidence
from ..data.cycles.snapshot import Snapshot
from ..deploy.runtime.effects import measure_runtime
from ..deploy.runtime.sensor_limits import fit_runtime
from ..selection.assessment import assess
from ..selection.choice.design import spare_sensors
from ..selection.choice.forest_offer import forest_offer
from ..selection.choice.rules import rule_in_words
from ..selection.prediction.alarm_events import alarm_events
from ..selection.prediction.caveats import alarm_caveats, rate_caveats, reconciled, require_assured
from ..selection.prediction.rates_in_service import in_service
from ..selection.prediction.refits import Refits
from ..selection.prediction.side_by_side import Picked
from ..selection.prediction.votes import Vote
from .workspace import Workspace

log = logging.getLogger(__name__)


def make_monitor(
    workspace: Workspace, picked: Picked, untried: Sequence[str], *, named: bool, shared: bool
) -> Monitor:
    """The monitor of the design `picked` in this `workspace`, with notes on the sets left `untried`.

    `named` says that the user gave the sensors, and `shared` that several faults settled them together.
    """
    snapshot, choice, design = workspace.snapshot(), picked.choice, picked.design
    problem, requirement, catalog = choice.problem, choice.requirement, snapshot.catalog
    assessment = assess(
        snapshot,
        problem,
        requirement,
        design,
        fixed_sensors=named,
        shared_bom=shared,
        detectors=max(1, len(snapshot.study.faults)),
        cache_dir=workspace.cache_dir,
    )
    bands = assessment.bands
    picked = reconciled(picked, bands)
    require_assured(picked, bands, snapshot)

    refits = assessment.refits
    events, stated = _events(snapshot, picked, refits), _stated_runtime(snapshot)
    if events:
        stated = stated.model_copy(update={"votes": events.votes, "window": events.window})
    features = [catalog.features[column] for column in design.model.features_read()]
    detector = new_detector(design.model.compact(), features, design.threshold)
    runtime = fit_runtime(
        stated, detector.features, snapshot.recipes, snapshot.design, snapshot.sample_counts
    )
    effect = measure_runtime(
        stated, features, snapshot.recipes, snapshot.design, snapshot.design_fold, refits.run_alarms
    )

    notes = [
        *snapshot.notes,
        *untried,
        *choice.notes,
        *design.notes,
        *spare_sensors(catalog, design, problem.limits.trigger),
        *rate_caveats(picked, bands, snapshot),
        *alarm_caveats(events, requirement, bands, snapshot.study.runtime),
    ]
    if not (named or shared or design.threshold_given):
        notes += forest_offer(problem, choice.frontier, design.aim or requirement, design.mask)
    for note in notes:
        log.warning(note)
    return Monitor(
        **dict(detector),
        fault=snapshot.fault,
        sensors=catalog.names(design.mask),
        cost=catalog.cost_of(design.mask),
        cost_unit=catalog.cost.unit,
        attributes=catalog.attributes(design.mask),
        grades=catalog.grades(design.mask),
        recipe=tuple(snapshot.recipes[feature] for feature in features) if snapshot.recipes else None,
        trigger=snapshot.trigger,
        window=snapshot.window,
        runtime=runtime,
        runtime_effect=effect,
        settings=problem.variants[design.variant],
        requirement=requirement,
        rule=_rule(picked, named),
        cross_validated=design.cross_validated,
        bands=bands,
        evidence=Evidence.weigh(assessment.checks, assessment.breakdown, in_service(bands, requirement)),
        chance_of_meeting=picked.chance,
        assurance=picked.assurance,
        alarm_events=events,
        notes=tuple(notes),
        simulated=snapshot.study.simulated,
        snapshot_id=snapshot.id,
        selection_id=workspace.selection().id,
    ).identified(*workspace.chosen_before())


def _stated_runtime(snapshot: Snapshot) -> RuntimeSettings:
    """The study's. A grade stands in its sensor's place, so it keeps the range stated for that channel."""
    stated, channels = snapshot.study.runtime, {recipe.channel for recipe in snapshot.recipes.values()}
    inherited = {
        f"{channel}.{key}": Limits(low=limits.low, high=limits.high)
        for channel, limits in stated.limits.items()
        for _, key, _ in snapshot.study.grades().values()
        if f"{channel}.{key}" in channels
    }
    return stated.model_copy(update={"limits": inherited | stated.limits})


def _events(snapshot: Snapshot, picked: Picked, refits: Refits) -> AlarmEvents | None:
    if not snapshot.design.ordered:
        return None
    stated, level = snapshot.study.runtime, snapshot.study.validation.level
    vote = Vote(stated.votes, stated.window)
    return alarm_events(snapshot.design, refits.service_alarms, vote, picked.choice.requirement, level)


def _rule(picked: Picked, named: bool) -> Rule:
    choice, design = picked.choice, picked.design
    reason = choice.reason or rule_in_words(design.rule, choice.requirement, choice.problem.catalog.cost.unit)
    if design.threshold_given and named:
        text = "The sensors and the threshold were given, so no rule was applied."
    elif design.threshold_given:
        text = f"The threshold was given, so only the sensors were left to the rule: {reason}"
    elif named:
        text = f"The sensors were named, so only the threshold was left to the rule: {reason}"
    else:
        text = reason
    return Rule(name="threshold" if design.threshold_given else design.rule, text=text)
