"""What the runtime settings do to recorded cycles."""

from collections.abc import Sequence

import numpy as np

from ...core.arrays import Ints
from ...core.runtime import Limits, RuntimeEffect, RuntimeSettings, SensorEffect, SensorFault, VoteEffect
from ...data.cycles.cycles import Cycles
from .sensor_limits import Recipes, checked_inputs, fit_runtime, trips


def measure_runtime(
    stated: RuntimeSettings,
    features: Sequence[str],
    recipes: Recipes,
    cycles: Cycles,
    fold: Ints,
    vote: VoteEffect | None,
) -> RuntimeEffect:
    """The effect of `stated` on the design cycles, cross-validated over `fold`, beside that of its `vote`."""
    sensors = measure_sensor_checks(stated, features, recipes, cycles, fold)
    return RuntimeEffect(vote=vote, sensors=sensors, notes=_notes(stated, cycles, vote, sensors))


def measure_sensor_checks(
    stated: RuntimeSettings, features: Sequence[str], recipes: Recipes, cycles: Cycles, fold: Ints
) -> SensorEffect:
    tripped = np.zeros(len(cycles), bool)
    for number in np.unique(fold):
        left_out = fold == number
        settings = fit_runtime(stated, features, recipes, cycles.take(~left_out))
        tripped[left_out] = trips(settings, features, recipes, cycles.take(left_out))
    shipped = fit_runtime(stated, features, recipes, cycles).limits
    gaps = {
        name: _unchecked(shipped.get(name, Limits()), bool(recipes))
        for name in checked_inputs(features, recipes)
    }
    return SensorEffect(
        healthy_cycles=int((~cycles.fault).sum()),
        healthy_trips=int(tripped[~cycles.fault].sum()),
        fault_cycles=int(cycles.fault.sum()),
        fault_trips=int(tripped[cycles.fault].sum()),
        unchecked={name: checks for name, checks in gaps.items() if checks},
    )


def _unchecked(limits: Limits, has_samples: bool) -> tuple[SensorFault, ...]:
    lacks: dict[SensorFault, bool] = {
        "missing": not has_samples and not limits.min_samples,
        "stuck": not limits.min_span,
        "out_of_range": limits.low is None and limits.high is None,
    }
    return tuple(check for check, lacking in lacks.items() if lacking)


def _notes(
    stated: RuntimeSettings, cycles: Cycles, vote: VoteEffect | None, sensors: SensorEffect
) -> tuple[str, ...]:
    notes = []
    name = f"The {stated.votes}-of-{stated.window} vote"
    if vote is not None:
        tpr = "" if vote.tpr is None else f" and TPR from {vote.tpr:.1%} to {vote.voted_tpr:.1%}"
        notes.append(
            f"{name} takes FPR from {vote.fpr:.1%} to {vote.voted_fpr:.1%} (independent cycles would give "
            f"{vote.independent_fpr:.2%}){tpr}."
        )
    elif stated.window > 1:
        lack = (
            f"no run of each class has {stated.window} cycles"
            if cycles.ordered
            else "the study gives no order"
        )
        notes.append(f"{name} has an unknown effect, as {lack}.")
    if sensors.healthy_trips or sensors.fault_trips:
        faulty = f" and {sensors.fault_trips:,} of {sensors.fault_cycles:,} faulty" * bool(
            sensors.fault_cycles
        )
        notes.append(
            f"Sensor checks trip on {sensors.healthy_trips:,} of {sensors.healthy_cycles:,} healthy{faulty} "
            "cycles. If the sensors were sound, widen runtime.limits in the study."
        )
    return tuple(notes)
