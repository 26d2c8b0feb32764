"""The wiring fault that best explains why a channel's features are not the expected ones."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal

import numpy as np

from ...core.arrays import Floats
from ...core.features.kinds import KINDS, Shift
from ...core.features.recipe import FeatureRecipe
from ...core.workspace.records import Record

Kind = Literal["flat", "swapped", "reversed", "gain", "offset", "unknown"]
Misfit = Callable[[Floats], float]
"""How badly the cycles that were seen fit those given; up to 1 is a fit."""

_CHANGE_SIGN = ("mean", "skewness", "slope")
_ANCHORS = 2
_FLAT = 0.02
"""A channel that moves less than this share of what it should is not connected to the machine."""
_FOR_EACH_NUMBER = 3
"""An explanation that has a number to tune must fit so much better than one without."""
_OR_THE_MACHINE = "A fault of the machine can look the same, so change nothing that you have not measured."


class Cause(Record):
    """The channel seems to read `gain * x + offset`, in calibrated units, where x may be an `other`'s."""

    kind: Kind
    other: str | None = None
    gain: float = 1.0
    offset: float = 0.0

    def describe(self) -> str:
        """A sentence, with what to look at."""
        shifted = f", with an offset of {self.offset:+.3g}" if self.offset else ""
        return {
            "flat": "It hardly moves: check that the sensor is powered, connected and mounted.",
            "swapped": f"It looks like {self.other}: check whether the two are swapped.",
            "reversed": "It looks reversed: check the sensor's polarity and direction.",
            "gain": (
                f"It looks like a wrong gain, {self.gain:.3g} times the design's{shifted}: check its scale, "
                f"and measure the full scale and any resistor for the wiring file. {_OR_THE_MACHINE}"
            ),
            "offset": f"It looks like an offset of {self.offset:+.3g}: check its zero. {_OR_THE_MACHINE}",
            "unknown": "No swap, reversal, gain or offset explains it: look for a loose wire or noise, and "
            "check that the machine is healthy and runs as it did in the recordings.",
        }[self.kind]


def moved(
    values: Floats, recipes: Sequence[FeatureRecipe], gain: Floats | float, offset: Floats | float
) -> Floats:
    """The `values` of one channel's `recipes`, had it read `gain * x + offset`. The gain may be negative."""
    columns = {(recipe.bounds, recipe.statistic): at for at, recipe in enumerate(recipes)}
    if np.min(gain) < 0:
        partners = {"min": "max", "max": "min"}
        order = [
            columns.get((one.bounds, partners.get(one.statistic, "")), at) for at, one in enumerate(recipes)
        ]
        values = values[:, order] * [
            -1 if one.statistic in (*_CHANGE_SIGN, *partners) else 1 for one in recipes
        ]
    result = np.empty_like(values)
    for at, recipe in enumerate(recipes):
        known = {kind: values[:, own] for (bounds, kind), own in columns.items() if bounds == recipe.bounds}
        result[:, at] = KINDS[recipe.statistic].moved(values[:, at], Shift(np.abs(gain), offset, known))
    return result


def likely_cause(
    recipes: Sequence[FeatureRecipe],
    seen: Floats,
    expected: Floats,
    others: Mapping[str, Floats],
    misfit: Misfit,
) -> Cause:
    """`seen`, `expected` and each of the `others` have a row for each cycle, and a column for each recipe.

    `others` holds what the channel would give on another's wire.
    """
    if np.isnan(seen).all(axis=0).any():
        return Cause(kind="unknown")
    scored = [(misfit(values), 0, Cause(kind="swapped", other=name)) for name, values in others.items()]
    now, usual = (np.median(spread(recipes, values)) for values in (seen, expected))
    if now < _FLAT * usual and (now == 0 or all(score > 1 for score, _, _ in scored)):
        return Cause(kind="flat")
    for numbers, cause in _shifts(recipes, seen, expected):
        scored.append((misfit(moved(expected, recipes, cause.gain, cause.offset)), numbers, cause))
    fitting = [(score * _FOR_EACH_NUMBER**numbers, cause) for score, numbers, cause in scored if score <= 1]
    return min(fitting, key=lambda pair: pair[0])[1] if fitting else Cause(kind="unknown")


def _shifts(recipes: Sequence[FeatureRecipe], seen: Floats, expected: Floats) -> Iterator[tuple[int, Cause]]:
    """Each with how many numbers it tunes. A gain may turn about the calibrated zero or the raw one.

    The machine may be at any of its loads, so each is tuned to every expected cycle, and the best are tried.
    """
    typical = np.nanmedian(seen, axis=0, keepdims=True)
    with np.errstate(all="ignore"):
        size = np.nan_to_num(spread(recipes, typical) / spread(recipes, expected), nan=1.0, posinf=1.0)
        level, levels = _level(recipes, typical), _level(recipes, expected)
        tuned: list[tuple[int, Kind, Floats | float, Floats | float]] = [
            (1, "offset", 1.0, level - levels),
            (1, "reversed", -1.0, level + levels),
            (2, "gain", size, level - size * levels),
            (2, "reversed", -size, level + size * levels),
        ]
        for zero in {0.0, recipes[0].calibration.offset}:
            either = (
                size,
                np.abs(np.nan_to_num((level - zero) / (levels - zero), nan=1.0, posinf=1.0, neginf=1.0)),
            )
            tuned += [
                (0, "reversed", -1.0, 2 * zero),
                *((1, "gain", gain, zero * (1 - gain)) for gain in either),
            ]
    for numbers, kind, gain, offset in tuned:
        gains, offsets = (np.broadcast_to(one, len(expected)) for one in (gain, offset))
        scale = np.nanstd(moved(expected, recipes, float(np.median(gains)), 0), axis=0) + 1e-30
        distances = np.nan_to_num(
            np.abs(moved(expected, recipes, gains, offsets) - typical) / scale, nan=np.inf
        )
        nearest = np.argsort(distances.max(axis=1))[:_ANCHORS]
        for own in dict.fromkeys(zip(gains[nearest].tolist(), offsets[nearest].tolist(), strict=True)):
            yield numbers, Cause(kind=kind, gain=own[0], offset=own[1])


def _level(recipes: Sequence[FeatureRecipe], values: Floats) -> Floats:
    """For each cycle, a level that a gain of either sign moves as it does a sample."""
    means = [at for at, recipe in enumerate(recipes) if recipe.statistic == "mean"]
    ends = [at for at, recipe in enumerate(recipes) if recipe.statistic in ("min", "max")]
    columns = means[-1:] or ends  # the last mean is that at rest, if there is one
    return np.nan_to_num(values[:, columns].mean(axis=1)) if columns else np.zeros(len(values))


def spread(recipes: Sequence[FeatureRecipe], values: Floats) -> Floats:
    """For each cycle, how much the channel moves; NaN if no feature tells."""
    whole = {recipe.statistic: at for at, recipe in enumerate(recipes) if recipe.segment is None}
    for kind, power in (("std", 1), ("variance", 0.5), ("peak_to_peak", 1)):
        if kind in whole:
            return np.asarray(np.abs(values[:, whole[kind]]) ** power)
    if "min" in whole and "max" in whole:
        return np.asarray(values[:, whole["max"]] - values[:, whole["min"]])
    return np.full(len(values), np.nan)
