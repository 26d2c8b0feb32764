"""Sensor limits learned from training cycles, and what the runtime settings do to recorded ones."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..core.arrays import Bools, Floats, Ints
from ..core.errors import InputError, closest
from ..core.recipe import FeatureRecipe
from ..core.runtime import Limits, RuntimeEffect, RuntimeSettings, SensorEffect, SensorFault, VoteEffect
from ..core.tree import FLOAT32_MAX
from ..data.cycles import Cycles

RANGE_MARGIN = 1.0
"""The learned range reaches this many times the training range beyond it, on each side."""
SPAN_SHARE = 0.25
"""A channel is stuck when it moves less than this share of the least that it moved in training."""

Recipes = Mapping[str, FeatureRecipe]


class Extent(NamedTuple):
    """What a table of features tells of one channel, cycle by cycle. NaN where it does not tell."""

    least: Floats
    most: Floats
    span: Floats
    missing: Bools


def fit_runtime(
    stated: RuntimeSettings, features: Sequence[str], recipes: Recipes, training: Cycles
) -> RuntimeSettings:
    """The settings that ship: limits for just what the tree reads, with the study's taking precedence.

    `recipes` describes all of `training`'s features, and is empty for a ready table.
    """
    _check_names(stated, recipes, training)
    limits = {}
    for name in checked_inputs(features, recipes):
        learned = _learn(extent_of(name, recipes, training), bool(recipes)) if stated.learn_limits else {}
        given = stated.limits.get(name, Limits()).model_dump(exclude_none=True)
        if (merged := learned | given).get("low", -math.inf) > merged.get("high", math.inf):
            raise InputError(
                f"runtime.limits.{name}: every training cycle lies outside this range. Give the limits in "
                "calibrated units."
            )
        if merged:
            limits[name] = Limits.model_validate(merged)
    return stated.model_copy(update={"limits": limits})


def checked_inputs(features: Sequence[str], recipes: Recipes) -> list[str]:
    """What limits apply to: the channels behind the features, or the features of a ready table."""
    return list(dict.fromkeys(recipes[name].channel for name in features) if recipes else features)


def _check_names(stated: RuntimeSettings, recipes: Recipes, training: Cycles) -> None:
    known = checked_inputs(training.features, recipes)
    for name, limits in stated.limits.items():
        if name not in known:
            kind = "channel" if recipes else "feature"
            raise InputError(
                f'runtime.limits.{name}: the study has no {kind} "{name}". {closest(name, known)}'
            )
        if not recipes and (limits.min_span is not None or (limits.min_samples or 0) > 1):
            raise InputError(
                f"runtime.limits.{name}: a ready table has no samples to check. Give only low, high, and "
                "min_samples of 0 or 1."
            )


def extent_of(name: str, recipes: Recipes, cycles: Cycles) -> Extent:
    unknown = np.full(len(cycles), np.nan)
    if not recipes:
        values = cycles.columns([name])[:, 0].astype(np.float64)
        return Extent(values, values, unknown, np.isnan(values))
    known: dict[str, Floats] = {
        recipes[feature].statistic: cycles.values[:, column].astype(np.float64)
        for column, feature in enumerate(cycles.features)
        if recipes[feature].channel == name
    }
    least, most = known.get("min", unknown), known.get("max", unknown)
    if "peak_to_peak" in known or {"min", "max"} <= known.keys():
        span = known.get("peak_to_peak", most - least)
    else:  # no samples span less than this, and two samples span just this
        span = math.sqrt(2) * known.get("std", np.sqrt(known.get("variance", unknown)))
    return Extent(least, most, span, np.isnan(list(known.values())).sum(axis=0) > 0)


def _learn(extent: Extent, has_samples: bool) -> dict[str, float]:
    least, most, span = (values[np.isfinite(values)] for values in extent[:3])
    learned: dict[str, float] = {}
    if len(least) and len(most) and most.max() > least.min():
        margin = RANGE_MARGIN * (most.max() - least.min())
        learned |= {"low": _tidy(least.min() - margin), "high": _tidy(most.max() + margin)}
    if len(span) and span.min() > 0:
        learned["min_span"] = _tidy(SPAN_SHARE * span.min())
    if not has_samples and not extent.missing.any():
        learned["min_samples"] = 1
    return learned


def _tidy(value: float) -> float:
    """The float32 that a device will hold, written shortly."""
    return float(str(np.float32(np.clip(value, -0.99 * FLOAT32_MAX, 0.99 * FLOAT32_MAX))))


def trips(settings: RuntimeSettings, features: Sequence[str], recipes: Recipes, cycles: Cycles) -> Bools:
    """The cycles that a device would call a sensor fault, as far as their features tell."""
    tripped = np.zeros(len(cycles), bool)
    for name in checked_inputs(features, recipes):
        extent, limits = extent_of(name, recipes, cycles), settings.limits.get(name, Limits())
        if recipes or limits.min_samples:
            tripped |= extent.missing
        if limits.low is not None:
            tripped |= extent.least < np.float32(limits.low)
        if limits.high is not None:
            tripped |= extent.most > np.float32(limits.high)
        if limits.min_span is not None:
            tripped |= extent.span < np.float32(limits.min_span)
    return tripped


def measure_runtime(
    stated: RuntimeSettings,
    features: Sequence[str],
    recipes: Recipes,
    cycles: Cycles,
    fold: Ints,
    alarms: Bools,
) -> RuntimeEffect:
    """The effect of `stated` on the design cycles, whose `alarms` come from cross-validation over `fold`."""
    vote = measure_vote(stated.votes, stated.window, cycles, alarms) if stated.window > 1 else None
    sensors = measure_sensor_checks(stated, features, recipes, cycles, fold)
    return RuntimeEffect(vote=vote, sensors=sensors, notes=_notes(stated, cycles, vote, sensors))


def measure_vote(votes: int, window: int, cycles: Cycles, alarms: Bools) -> VoteEffect | None:
    """Votes are counted within runs, over stretches of one label. None without such stretches of both."""
    if not cycles.ordered or len(cycles) < window:
        return None
    runs = cycles.run_codes() if cycles.run_kind != "cycles" else np.zeros(len(cycles), np.int64)
    order = np.argsort(runs, kind="stable")
    run, fault, alarm = (
        sliding_window_view(column[order], window) for column in (runs, cycles.fault, alarms)
    )
    steady = (run[:, 0] == run[:, -1]) & (fault.all(axis=1) | ~fault.any(axis=1))
    faulty, single, voted = fault[steady, -1], alarm[steady, -1], alarm[steady].sum(axis=1) >= votes
    if faulty.all() or not faulty.any():
        return None
    fpr = float(single[~faulty].mean())
    return VoteEffect(
        votes=votes,
        window=window,
        cycles=len(faulty),
        tpr=float(single[faulty].mean()),
        fpr=fpr,
        voted_tpr=float(voted[faulty].mean()),
        voted_fpr=float(voted[~faulty].mean()),
        independent_fpr=sum(
            math.comb(window, k) * fpr**k * (1 - fpr) ** (window - k) for k in range(votes, window + 1)
        ),
    )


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
        notes.append(
            f"{name} takes FPR from {vote.fpr:.1%} to {vote.voted_fpr:.1%} (independent cycles would give "
            f"{vote.independent_fpr:.2%}) and TPR from {vote.tpr:.1%} to {vote.voted_tpr:.1%}."
        )
    elif stated.window > 1:
        lack = (
            f"no run of each class has {stated.window} cycles"
            if cycles.ordered
            else "the study gives no order"
        )
        notes.append(f"{name} has an unknown effect, as {lack}.")
    if sensors.healthy_trips or sensors.fault_trips:
        notes.append(
            f"Sensor checks trip on {sensors.healthy_trips:,} of {sensors.healthy_cycles:,} healthy and "
            f"{sensors.fault_trips:,} of {sensors.fault_cycles:,} faulty cycles. If the sensors were sound, "
            "widen runtime.limits in the study."
        )
    return tuple(notes)
