"""From a picked design to the monitor that `choose` stores: its forecast, evidence, vote and advice."""

import logging
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ..core.advising import advise
from ..core.arrays import Bools
from ..core.models.detector import new_detector
from ..core.monitor import Flag, Monitor, Rates, Rule
from ..core.runtime import Limits, RuntimeSettings
from ..core.spelling import option
from ..core.validation.alarm_events import AlarmEvents
from ..core.validation.bands import BandModel, codes_of
from ..data.cycles.snapshot import Snapshot
from ..deploy.runtime.effects import measure_runtime
from ..deploy.runtime.sensor_limits import fit_runtime
from ..selection.assessment import assess
from ..selection.choice.design import spare_sensors
from ..selection.choice.picking import Picked
from ..selection.choice.rules import rule_in_words
from ..selection.noticing import noticeable_changes
from ..selection.unfamiliar import fit_flag, flag_columns
from .workspace import Workspace

log = logging.getLogger(__name__)
NOTABLE_GAP = 0.1
"""Between a cross-validated rate and the predicted one."""


def make_monitor(
    workspace: Workspace,
    picked: Picked,
    untried: Sequence[str],
    other_faults: Mapping[str, Bools | None],
    *,
    named: bool,
    shared: bool,
) -> Monitor:
    """The monitor of the design `picked` in this `workspace`, with notes on the sets left `untried`.

    `named` says that the user gave the sensors, and `shared` that several faults settled them together. It
    has yet to be `identified`.
    """
    snapshot, choice, design, forecast = workspace.snapshot(), picked.choice, picked.design, picked.forecast
    problem, requirement, catalog = choice.problem, choice.requirement, snapshot.catalog
    bands, evidence = assess(
        snapshot,
        picked,
        fixed_sensors=named,
        shared_bom=shared,
        other_faults=other_faults,
        cache_dir=workspace.cache_dir,
    )
    events, stated = forecast.events, _stated_runtime(snapshot)
    if events:
        stated = stated.model_copy(update={"votes": events.votes, "window": events.window})
    features = [catalog.features[column] for column in design.model.features_read()]
    detector = new_detector(design.model.compact(), features, design.threshold)
    runtime = fit_runtime(
        stated, detector.features, snapshot.recipes, snapshot.design, snapshot.sample_counts
    )
    own = forecast.source.cycles.own  # a feature that a monitor did not record is no sensor fault
    effect = measure_runtime(
        stated, features, snapshot.recipes, own, snapshot.design_fold[: len(own)], forecast.vote_effect
    )

    notes = [
        *snapshot.notes,
        *untried,
        *choice.notes,
        *design.notes,
        *spare_sensors(catalog, design, problem.limits.trigger),
        *_note_on_search(design.cross_validated, bands),
        *(_notes_on_vote(events, snapshot.runtime) if events and requirement.choose_vote else ()),
    ]
    for note in notes:
        log.warning(note)
    monitor = Monitor(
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
        stated_runtime=None if snapshot.runtime == snapshot.study.runtime else snapshot.runtime,
        runtime_effect=effect,
        settings=problem.variants[design.variant],
        requirement=requirement,
        rule=_rule(picked, named),
        cross_validated=design.cross_validated,
        unfamiliar=_flag(snapshot, picked),
        noticeable=noticeable_changes(snapshot, design, forecast.source.cycles.values),
        bands=bands,
        evidence=evidence,
        chance_of_meeting=picked.chance,
        assurance=picked.assurance,
        alarm_events=events,
        notes=tuple(notes),
        simulated=snapshot.study.simulated,
        snapshot_id=snapshot.id,
        selection_id=workspace.selection().id,
    )
    return monitor.model_copy(update={"advice_details": advise(monitor, forecast.limits())})


def _flag(snapshot: Snapshot, picked: Picked) -> Flag | None:
    """It reads no channel that the model does not, so it needs no more wiring."""
    source, design, names, recipes = (
        picked.forecast.source,
        picked.design,
        snapshot.catalog.features,
        snapshot.recipes,
    )
    signals = (
        codes_of(np.array([recipes[name].channel for name in names])) if recipes else source.problem.owners
    )
    columns = flag_columns(source.problem, design, signals)
    if not (fitted := fit_flag(source, columns, bool(design.model.compensation))):
        return None
    detector = new_detector(fitted[0], [names[column] for column in columns], fitted[1])
    return Flag(
        **dict(detector), recipe=tuple(map(recipes.__getitem__, detector.features)) if recipes else None
    )


def _stated_runtime(snapshot: Snapshot) -> RuntimeSettings:
    """The study's. A grade stands in its sensor's place, so it keeps the range stated for that channel."""
    stated, channels = snapshot.runtime, {recipe.channel for recipe in snapshot.recipes.values()}
    inherited = {
        f"{channel}.{key}": Limits(low=limits.low, high=limits.high)
        for channel, limits in stated.limits.items()
        for _, key, _ in snapshot.study.grades().values()
        if f"{channel}.{key}" in channels
    }
    return stated.model_copy(update={"limits": inherited | stated.limits})


def _note_on_search(search: Rates | None, bands: BandModel) -> Iterator[str]:
    if (
        search
        and bands.tpr
        and max(abs(search.tpr - bands.tpr.centre), abs(search.fpr - bands.fpr.centre)) > NOTABLE_GAP
    ):
        yield (
            f"The search scored this design at TPR {search.tpr:.3f} and FPR {search.fpr:.3f}, far from its "
            "prediction. It used models fitted on part of the cycles, in which the same threshold can mean "
            "something else, and it picked the luckiest. Go by the prediction, which is of the final model."
        )


def _notes_on_vote(chosen: AlarmEvents, stated: RuntimeSettings) -> Iterator[str]:
    if chosen.window == 1 and chosen.events and not chosen.limit_shown:
        yield (
            "No vote was found that lowers the false alarms without losing faults. A window can be no longer "
            f"than {option('max_delay')} or a typical run, so allow more delay, or record longer runs."
        )
    if stated.window > 1:
        yield f"The vote was chosen, so the study's {stated.votes} of {stated.window} is not used."


def _rule(picked: Picked, named: bool) -> Rule:
    choice, design = picked.choice, picked.design
    unit = choice.problem.catalog.cost.unit
    reason = choice.reason or rule_in_words(design.rule, choice.requirement, unit, choice.bar.chance)
    if design.threshold_given and named:
        text = "The sensors and the threshold were given, so no rule was applied."
    elif design.threshold_given:
        text = f"The threshold was given, so only the sensors were left to the rule: {reason}"
    elif named:
        text = f"The sensors were named, so only the threshold was left to the rule: {reason}"
    else:
        text = reason
    return Rule(name="threshold" if design.threshold_given else design.rule, text=text)
