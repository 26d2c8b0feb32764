"""Generated cases as a device must be sent them, if it takes the effects of conditions off the features."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...core.arrays import Bools, Ints, Singles
from ...core.models.compensation import Effect
from ...core.models.detector import Detector
from ...core.models.model import Model
from ...core.models.tree import singles

_INFINITY = 0x7F800000
_LEVERS = (1.0, -30.0, 1000.0)
"""How many times as large as a feature a line's effect is made. The larger, the finer its slope is tested."""
_DISTANCE_PROBES = 12


def with_effects(
    detector: Detector, inputs: Singles, purposes: Sequence[str]
) -> Iterator[tuple[Singles, str]]:
    """Rows that compensation turns into these `inputs`; then some again, under other conditions."""
    model, inputs = detector.model, inputs.copy()
    read = replace(model, compensation=()).features_read()
    for effect in (one for one in model.compensation if one.condition not in read):
        inputs[:, effect.condition] = effect.edges[0] if effect.edges else effect.origin
    yield from zip(_measured(model, inputs), purposes, strict=True)
    probes = _probes(model, inputs)
    for effect in model.compensation:
        for value in _conditions(effect, inputs[probes]):
            rows = inputs[probes if np.isfinite(value) else probes[:1]]
            rows[:, effect.condition] = value
            under = f", with {detector.features[effect.condition]} at {value!s}"
            yield from zip(_measured(model, rows), (purposes[at] + under for at in probes), strict=False)


def _conditions(effect: Effect, probes: Singles) -> Singles:
    """Both sides of every edge, or points far along a line; then NaN and the infinities."""
    if effect.edges:
        values = [*effect.edges, *np.nextafter(singles(effect.edges), np.float32(np.inf)).tolist()]
    else:
        with np.errstate(divide="ignore", invalid="ignore"):
            reach = np.abs(probes[:, effect.feature].astype(np.float64)).max(axis=0) / np.abs(effect.sizes[0])
        reach = reach[np.isfinite(reach) & (reach > 0)]
        values = [effect.origin + lever * (np.median(reach) if len(reach) else 1) for lever in _LEVERS]
    return singles([*values, np.nan, np.inf, -np.inf])


def _probes(model: Model, inputs: Singles) -> Ints:
    """The rows on which a small error in an effect shows.

    For trees these are, for each feature, one whose score changes if it moves one float up, and one down.
    """
    if model.distance:
        return np.arange(_DISTANCE_PROBES)
    plain, found = replace(model, compensation=()), [0]
    for column in plain.features_read():
        for end in singles([np.inf, -np.inf]):
            nudged = inputs.copy()
            with np.errstate(all="ignore"):
                nudged[:, column] = np.nextafter(inputs[:, column], end)
            cut = inputs if end > 0 else nudged
            near = np.flatnonzero(_on_a_threshold(model, cut, column))
            found += near[plain.scores(nudged[near]) != plain.scores(inputs[near])][:1].tolist()
    return np.unique(found)


def _on_a_threshold(model: Model, inputs: Singles, column: int) -> Bools:
    cuts = [singles(tree.threshold)[np.equal(tree.feature, column)] for tree in model.trees]
    return np.isin(inputs[:, column], np.concatenate([[], *cuts]))


def _measured(model: Model, inputs: Singles) -> Singles:
    """Not every float can come of a subtraction. So a value on a threshold is met from below, and any other
    from above: the two cases of a split are then neighbouring floats, one on each side of it.
    """
    with np.errstate(invalid="ignore"):
        compensated = model.inputs(inputs)
        moves = np.isfinite(inputs) & np.isfinite(compensated) & (compensated != inputs)
        from_below = np.column_stack([_on_a_threshold(model, inputs, at) for at in range(inputs.shape[1])])
        low, high = np.full(inputs.shape, -_INFINITY), np.full(inputs.shape, _INFINITY)
        while (high - low > 1).any():
            middle = (low + high) // 2
            found = model.inputs(np.where(moves, _floats(middle), inputs))
            is_above = np.where(from_below, found > inputs, found >= inputs)
            low, high = np.where(is_above, low, middle), np.where(is_above, middle, high)
    return np.where(moves, _floats(np.where(from_below, low, high)), inputs)


def _floats(ranks: Ints) -> Singles:
    """Neighbouring floats differ by 1 in rank, and 0 is 0."""
    return np.where(ranks < 0, 0x80000000 | -ranks, ranks).astype(np.uint32).view(np.float32)
