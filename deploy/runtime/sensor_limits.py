"""A sensor's limits: how they are learned from training cycles, and how a device checks a cycle by them.

The checks are the reference for the firmware's.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import Bools, Floats
from ...core.errors import InputError, closest
from ...core.features.recipe import FeatureRecipe
from ...core.models.tree import FLOAT32_MAX, singles
from ...core.monitor import Monitor
from ...core.runtime import Limits, RuntimeSettings, SensorFault
from ...data.cycles.cycles import Cycles

RANGE_MARGIN = 1.0
"""The learned range reaches this many times the training range beyond it, on each side."""
HEALTHY_ONLY_MARGIN = 30.0
"""In its place where no cycle shows how far a fault goes. Beyond the range, a fault would not vote."""
SPAN_SHARE = 0.25
"""A channel is stuck when it moves less than this share of the least that it moved in training."""
LENGTH_MARGIN = 0.1
"""A cycle may be this share shorter than the shortest recorded, or longer than the longest."""

Recipes = Mapping[str, FeatureRecipe]
FEWEST_SAMPLES = 2


class Extent(NamedTuple):
    """What a table of features tells of one channel, cycle by cycle. NaN where it does not tell."""

    least: Floats
    most: Floats
    span: Floats
    missing: Bools


def fit_runtime(
    stated: RuntimeSettings,
    features: Sequence[str],
    recipes: Recipes,
    training: Cycles,
    sample_counts: Mapping[str, tuple[int, int]] = {},
) -> RuntimeSettings:
    """The settings that ship: limits for just what the tree reads, with the study's taking precedence.

    `recipes` describes all of `training`'s features, and is empty for a ready table. `sample_counts` has,
    by channel, the fewest samples in a slice and the most in a cycle.
    """
    _check_names(stated, recipes, training)
    limits, widths = {}, RANGE_MARGIN if training.fault.any() else HEALTHY_ONLY_MARGIN
    for name in checked_inputs(features, recipes):
        learned = (
            _learn(extent_of(name, recipes, training), bool(recipes), widths) if stated.learn_limits else {}
        )
        if name in sample_counts:
            fewest, most = sample_counts[name]
            read = [recipes[feature] for feature in features if recipes[feature].channel == name]
            if rate := read[0].rate:
                check_timeout(stated.timeout, most / rate)
            if stated.learn_limits:
                learned |= _learn_lengths(fewest, most, read)
        given = stated.limits.get(name, Limits()).model_dump(exclude_none=True)
        if (merged := learned | given).get("low", -math.inf) > merged.get("high", math.inf):
            raise InputError(
                f"runtime.limits.{name}: every training cycle lies outside this range. Give the limits in "
                "calibrated units."
            )
        if merged.get("min_samples", 0) > merged.get("max_samples", math.inf):
            raise InputError(
                f"runtime.limits.{name}: no recorded cycle has this many samples. Correct min_samples and "
                "max_samples, or give both."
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
        if not recipes and (
            limits.min_span is not None or limits.max_samples or (limits.min_samples or 0) > 1
        ):
            raise InputError(
                f"runtime.limits.{name}: a ready table has no samples to check. Give only low, high, and "
                "min_samples of 0 or 1."
            )
        for start, stop in (one.slice for one in recipes.values() if one.channel == name and one.slice):
            if stop is not None and (limits.min_samples or 0) > stop - start:
                raise InputError(
                    f"runtime.limits.{name}.min_samples: the slice holds {stop - start:,} samples, so every "
                    "cycle would be a sensor fault. Count only the samples within the slice."
                )


def extent_of(name: str, recipes: Recipes, cycles: Cycles) -> Extent:
    unknown = np.full(len(cycles), np.nan)
    if not recipes:
        values = cycles.columns([name])[:, 0].astype(np.float64)
        return Extent(values, values, unknown, np.isnan(values))
    known: dict[str, Floats] = {
        recipes[feature].statistic: cycles.values[:, column].astype(np.float64)
        for column, feature in enumerate(cycles.features)
        if recipes[feature].channel == name and recipes[feature].segment is None
    }
    least, most = known.get("min", unknown), known.get("max", unknown)
    if "peak_to_peak" in known or {"min", "max"} <= known.keys():
        span = known.get("peak_to_peak", most - least)
    else:  # no samples span less than this, and two samples span just this
        span = math.sqrt(2) * known.get("std", np.sqrt(known.get("variance", unknown)))
    return Extent(least, most, span, np.isnan(list(known.values())).sum(axis=0) > 0)


def _learn(extent: Extent, has_samples: bool, widths: float) -> dict[str, float]:
    least, most, span = (values[np.isfinite(values)] for values in extent[:3])
    learned: dict[str, float] = {}
    if len(least) and len(most) and most.max() > least.min():
        margin = widths * (most.max() - least.min())
        learned |= {"low": _tidy(least.min() - margin), "high": _tidy(most.max() + margin)}
    if len(span) and span.min() > 0:
        learned["min_span"] = _tidy(SPAN_SHARE * span.min())
    if not has_samples and not extent.missing.any():
        learned["min_samples"] = 1
    return learned


def _learn_lengths(fewest: int, most: int, read: Sequence[FeatureRecipe]) -> dict[str, float]:
    """The margin is at least a sample, by which a channel with its own rate may be cut either way.

    It leaves a sample to each segment that is `read`, unless recorded cycles lack that segment too.
    """
    starts = [recipe.segment.bounds[0] for recipe in read if recipe.segment]
    reach = max((start + 1 for start in starts if start < fewest), default=0)
    return {
        "min_samples": max(fewest - math.ceil(LENGTH_MARGIN * fewest), reach),
        "max_samples": max(most + math.ceil(LENGTH_MARGIN * most), 2),
    }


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


def allowed_lengths(monitors: Sequence[Monitor], channel: str) -> tuple[int, int | None]:
    """The fewest and the most samples of a `channel` that all `monitors` accept in a cycle.

    A monitor that has learned no limits needs its whole slice.
    """
    fewest, most = [2], []
    for monitor in monitors:
        limits = monitor.runtime.limits.get(channel)
        for recipe in (one for one in monitor.recipe or () if one.channel == channel):
            start, stop = recipe.slice or (0, None)
            fewest.append(start + limits.min_samples if limits and limits.min_samples else stop or start + 2)
            most += [limits.max_samples] if limits and limits.max_samples else []
    return max(fewest), min(most, default=None)


def lengths_needed(monitors: Sequence[Monitor], channel: str, shortest: int, longest: int) -> str | None:
    """In words, what `monitors` need of a `channel` whose cycles, `shortest` to `longest`, will not do."""
    fewest, most = allowed_lengths(monitors, channel)
    if shortest >= fewest and longest <= (most or longest):
        return None
    return f"{fewest:,} to {most:,}" if most else f"at least {fewest:,}"


def check_timeout(timeout: float | None, cycle_seconds: float) -> None:
    """Refuse a `timeout` that would run out during a cycle of `cycle_seconds`."""
    if timeout is not None and timeout <= cycle_seconds:
        raise InputError(
            f"runtime.timeout: {timeout:g} s would run out while the machine works, as a cycle takes "
            f"{cycle_seconds:.4g} s. In the study, give more than a cycle and the longest pause together."
        )


class FailedInput(NamedTuple):
    """The first channel, or feature of a ready table, that fails its checks."""

    name: str
    faults: tuple[SensorFault, ...]


def as_on_device(samples: ArrayLike) -> Floats:
    """A device holds samples as float32, and takes an infinity for a gap."""
    held = singles(samples).astype(np.float64)
    return np.where(np.isinf(held), np.nan, held)


def check_samples(
    settings: RuntimeSettings, recipes: Sequence[FeatureRecipe], samples: Mapping[str, ArrayLike]
) -> FailedInput | None:
    """`samples` holds each channel's raw samples of one cycle. Only values within the slice count."""
    for recipe in recipes:
        limits = settings.limits.get(recipe.channel, Limits())
        cycle = as_on_device(samples[recipe.channel])
        raw = cycle[slice(*recipe.slice or (None,))]
        if len(raw) < max(FEWEST_SAMPLES, limits.min_samples or 0) or np.isnan(raw).any():
            return FailedInput(recipe.channel, ("missing",))
        gain, offset = recipe.calibration.gain, recipe.calibration.offset
        least, most = sorted([gain * raw.min() + offset, gain * raw.max() + offset])
        faults: list[SensorFault] = ["stuck"] if most - least < (limits.min_span or 0) else []
        if _outside(limits, least, most):
            faults.append("out_of_range")
        if limits.max_samples and len(cycle) > limits.max_samples:
            faults.append("too_long")
        if faults:
            return FailedInput(recipe.channel, tuple(faults))
    return None


def check_features(settings: RuntimeSettings, features: Sequence[str], row: ArrayLike) -> FailedInput | None:
    """The checks of a ready table's monitor. One with a recipe does not check features that it is fed."""
    for name, value in zip(features, singles(row).tolist(), strict=True):
        limits = settings.limits.get(name, Limits())
        if limits.min_samples and not np.isfinite(value):
            return FailedInput(name, ("missing",))
        if name in settings.limits and (np.isinf(value) or _outside(limits, value, value)):
            return FailedInput(name, ("out_of_range",))
    return None


def _outside(limits: Limits, least: float, most: float) -> bool:
    below = limits.low is not None and singles(least) < singles(limits.low)
    return bool(below or (limits.high is not None and singles(most) > singles(limits.high)))
