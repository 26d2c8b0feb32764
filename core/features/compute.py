"""A cycle's features from its samples: the reference that devices are compared with."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats
from .kinds import EPSILON, KINDS, Rounding, Signals
from .recipe import FeatureRecipe


def features_of_slices(signals: Floats, recipes: Sequence[FeatureRecipe]) -> Floats:
    """A column for each of the `recipes`, from `signals` that are already sliced and calibrated.

    A row that is empty or has a gap gives NaN.
    """
    shared: dict[object, Signals] = {}
    columns = []
    for recipe in recipes:
        bounds = recipe.segment.bounds if recipe.segment else (0, None)
        rest = recipe.rate, recipe.frequency_band
        part = shared.setdefault((bounds, rest), Signals(signals[:, slice(*bounds)], *rest))
        with np.errstate(all="ignore"):
            columns.append(KINDS[recipe.statistic].compute(part) if part.n else np.full(len(signals), np.nan))
    return np.array(columns).T


def compute_feature(samples: ArrayLike, recipe: FeatureRecipe) -> float:
    """From all of a cycle's `samples`, as recorded: the `recipe` slices and calibrates them."""
    part = np.asarray(samples, np.float64)[slice(*recipe.slice or (0, None))]
    signal = recipe.calibration.gain * part + recipe.calibration.offset
    return float(features_of_slices(signal[None], [recipe])[0, 0])


def device_tolerance(samples: ArrayLike, recipe: FeatureRecipe, value: float) -> float:
    """How far a device's feature may lie from `value`, which `recipe` gives the host on the same `samples`.

    It grows with the number of samples: after a spike, every small term of a sum may round the same way.
    """
    raw = np.asarray(samples, np.float64)[slice(*recipe.bounds)]
    gain, offset = recipe.calibration.gain, recipe.calibration.offset
    level = abs(gain) * float(np.abs(raw).max()) + abs(offset)
    spread = abs(gain) * float(raw.std())
    # The host calibrates each sample, in float64, which blurs a ripple that is tiny beside the offset.
    blur = 8 * math.ulp(level) / spread if spread else 0.0
    error = Rounding(
        signal=Signals((gain * raw + offset)[None], recipe.rate, recipe.frequency_band),
        value=value,
        share=2 * EPSILON * (len(raw) + 100) + blur,
        step=4 * EPSILON * level,
        span=abs(gain) * float(np.ptp(raw)),
        count=abs(gain) if (raw == np.rint(raw)).all() else 0.0,
    )
    return KINDS[recipe.statistic].tolerance(error)
