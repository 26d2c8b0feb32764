"""The first cycles as the device took them from its pins, beside those that were played."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from ...core.arrays import Floats
from ...core.features.recipe import FeatureRecipe
from ...core.monitor import Monitor
from ...deploy.commissioning.assessment import measured_rate, rate_complaint
from ...deploy.commissioning.causes import likely_cause
from ...deploy.commissioning.reference import compared_recipes, seen_values
from ...deploy.link.survey import CycleSeen, Watch
from ...deploy.runtime.streams import device_channels
from ...deploy.wiring.effect import Samples, features_of
from ...deploy.wiring.plan import Input
from .joining import Signal

_STEPS_OF_OFFSET, _GAIN = 1.0, 0.0025
"""What a sensor file's own rounding may add: counts of the converter, and a share of the reading."""
_STANDARD_ERRORS = 4


def path_faults(
    monitors: Sequence[Monitor],
    signal: Signal,
    seen: Sequence[CycleSeen],
    watches: Sequence[Watch],
    clock: float,
) -> Iterator[str]:
    """In words, where the cycles `seen` are not those of `signal`, for the `monitors` with these `watches`.

    The device's `clock` counts so many seconds in one of the signal's.
    """
    played = [signal.cycles[cycle.number - 1] for cycle in seen]
    for number, (source, watch) in enumerate(zip(signal.inputs, watches, strict=False)):
        own, name = [cycle.channels[number] for cycle in seen], source.channel
        length, wanted = (
            float(np.median(lengths))
            for lengths in ([one.length for one in own], [len(one[name]) for one in played])
        )
        rate = measured_rate(own, watch.mark, source.rate)
        if words := rate_complaint(name, rate and rate * clock, source.rate, length - watch.mark):
            yield words
        elif abs(length - wanted) > 1 + 0.005 * wanted:
            yield f"{name} has {length:,.0f} samples in a cycle, and {wanted:,.0f} were played."
        else:
            readers = [at for at, monitor in enumerate(monitors) if name in device_channels([monitor])]
            faults = (_feature_fault(monitors, at, number, source, seen, played) for at in readers)
            yield from [fault for fault in faults if fault][:1]


def _feature_fault(
    monitors: Sequence[Monitor],
    detector: int,
    number: int,
    source: Input,
    seen: Sequence[CycleSeen],
    played: Sequence[Samples],
) -> str | None:
    monitor, name = monitors[detector], source.channel
    recipes = compared_recipes(monitor, name)
    found = np.array(
        [seen_values(monitor, recipes, one.channels[number], one.detectors[detector]) for one in seen]
    )
    delivered = [source.delivered(cycle[name]) for cycle in played]
    expected = _features(recipes, delivered)
    errors = partial(_errors, found, _allowance(recipes, delivered, expected, abs(source.gain)))
    if errors(expected).max() <= 1:
        return None
    others = {
        other: _features(recipes, [cycle[other] for cycle in played]) for other in played[0] if other != name
    }
    cause = likely_cause(recipes, found, expected, others, lambda values: float(errors(values).max()) / 4)
    worst = int(errors(expected).argmax())
    advice = "Check its input and its scale." if cause.kind == "unknown" else cause.describe()
    return (
        f"{recipes[worst].in_words()} is {np.median(found[:, worst]):.4g} on the device, and "
        f"{np.median(expected[:, worst]):.4g} in what was played. {advice}"
    )


def _features(recipes: Sequence[FeatureRecipe], cycles: Sequence[Floats]) -> Floats:
    return features_of(recipes, [{recipes[0].channel: samples} for samples in cycles])


def _allowance(
    recipes: Sequence[FeatureRecipe], cycles: Sequence[Floats], expected: Floats, step: float
) -> Floats:
    """How far each feature moves if a cycle starts a sample early or late, or is rounded otherwise."""
    variants = (
        [np.append(one[:1], one[:-1]) for one in cycles],
        [np.append(one[1:], one[-1:]) for one in cycles],
        [one * (1 + _GAIN) + np.sign(one) * _STEPS_OF_OFFSET * step for one in cycles],
        [one + step / 2 * (-1.0) ** np.arange(len(one)) for one in cycles],
    )
    early, late, *rounded = (
        np.median(np.abs(_features(recipes, one) - expected), axis=0) for one in variants
    )
    return np.asarray(np.maximum(early, late) + sum(rounded) + 1e-3 * np.abs(expected).max(axis=0) + 1e-30)


def _errors(found: Floats, allowance: Floats, expected: Floats) -> Floats:
    """Each feature's typical error, as a share of what is allowed.

    A window that starts a little off gives other values, but neither higher nor lower ones as a rule. So the
    median counts, and only beyond its own scatter.
    """
    differences = np.where(np.isnan(found) & np.isnan(expected), 0, found - expected)
    typical = np.median(differences, axis=0)
    scatter = 1.86 * np.median(np.abs(differences - typical), axis=0) / np.sqrt(len(found))
    return np.asarray(np.nan_to_num(np.abs(typical) / (allowance + _STANDARD_ERRORS * scatter), nan=np.inf))
