"""How monitors' recipes map onto a device's channels and running sums."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...core.errors import InputError
from ...core.features.filters import BandPass, band_pass
from ...core.features.kinds import KINDS
from ...core.features.recipe import FeatureRecipe
from ...core.features.trigger import Trigger
from ...core.monitor import Monitor

ENDLESS = 2**31
"""The stop of a slice that runs to the end of the cycle."""

_LANES = (0, 1, 2, 4, 7)
"""By the highest moment, the integer sums of two words each that rw_counts.c keeps."""


@dataclass(frozen=True, order=True)
class _Samples:
    """Which samples of a cycle a stream takes, and in what units."""

    channel: int
    start: int
    stop: int
    gain: float
    offset: float
    rate: float


@dataclass(frozen=True)
class Stream(_Samples):
    """The part of one channel that some features are computed from: `rw_stream` in C."""

    moments: int
    sloped: bool
    frequency_bands: tuple[tuple[float, float], ...]

    @property
    def filters(self) -> list[BandPass]:
        """One for each of its frequency bands."""
        return [band_pass(*edges) for edges in self.frequency_bands]

    def place(self, at: int, integers: bool) -> "WordOffsets":
        """Its words from `at` on, with room for `integers` or without."""
        sums = 2 * (_LANES[self.moments] + 2 * self.sloped) if integers else self.moments + self.sloped
        last, each, filters = at + 3 + sums, 8 if integers else 3, len(self.frequency_bands)
        states = range(last + 2, last + 2 + filters * each, each)
        return WordOffsets(at, last, states, states.stop if filters else last)


class WordOffsets(NamedTuple):
    """Where the words of a stream's statistics and of its filters begin."""

    sums_at: int
    last_samples_at: int
    filters_at: range
    end: int


@dataclass(frozen=True)
class StreamLayout:
    """The streams of a device, which its detectors share, in the order of their channels and starts."""

    streams: list[Stream]
    places: list[WordOffsets]
    filters: int
    words: int
    stream_of: Mapping[FeatureRecipe, int]
    """The stream that computes a recipe's feature."""
    slice_of: Mapping[FeatureRecipe, int]
    """The stream of its whole slice, on which the sensor is checked."""

    def filter_of(self, recipe: FeatureRecipe) -> int:
        """Which of its stream's filters the `recipe` reads; 0 if it reads none."""
        edges = self.streams[self.stream_of[recipe]].frequency_bands
        return edges.index(recipe.frequency_band) if recipe.frequency_band else 0


def recipes_of(monitors: Sequence[Monitor]) -> list[FeatureRecipe]:
    """Those of all the `monitors`, in order."""
    return [recipe for monitor in monitors for recipe in monitor.recipe or ()]


def further_recipes(monitor: Monitor) -> tuple[FeatureRecipe, ...]:
    """Those that only its `unfamiliar` flag reads."""
    flag = monitor.unfamiliar
    return flag.recipe[len(monitor.features) :] if flag and flag.recipe else ()


def trigger_of(monitors: Sequence[Monitor]) -> Trigger | None:
    """The trigger that the `monitors` share, as they share their cycles."""
    if len(triggers := {monitor.trigger for monitor in monitors}) > 1:
        raise InputError("Monitors with different triggers cannot share a device. Build them apart.")
    return next(iter(triggers), None)


def device_channels(monitors: Sequence[Monitor], trigger: Trigger | None = None) -> tuple[str, ...]:
    """The channels of `monitors`, by their number on a device. One that only a `trigger` reads is last."""
    names = [recipe.channel for recipe in recipes_of(monitors)]
    return tuple(dict.fromkeys([*names, trigger.channel] if trigger else names))


def plan_streams(monitors: Sequence[Monitor], integers: bool = False) -> StreamLayout:
    """Lay out what the `monitors` need. With `integers`, the streams have room for exact sums.

    What only a flag needs is kept in streams of its own, so that it cannot change or delay a decision.
    """
    channels, recipes = device_channels(monitors), recipes_of(monitors)
    own = {recipe: _samples(recipe, channels) for recipe in recipes}
    whole = {recipe: _samples(recipe.model_copy(update={"segment": None}), channels) for recipe in recipes}
    readers = {part: [one for one in own if own[one] == part] for part in (*own.values(), *whole.values())}
    further = {one: _samples(one, channels) for monitor in monitors for one in further_recipes(monitor)}

    def is_apart(recipe: FeatureRecipe, part: _Samples) -> bool:
        return part not in readers or _stream(part, [*readers[part], recipe]) != _stream(part, readers[part])

    keys = {one: (part, is_apart(one, part)) for one, part in (own | further).items()}
    checked = {one: (part, False) for one, part in whole.items()}
    parts = sorted({*keys.values(), *checked.values()})
    streams = [_stream(part[0], [recipe for recipe in keys if keys[recipe] == part]) for part in parts]
    places, words = [], 0
    for stream in streams:
        places.append(stream.place(words, integers))
        words = places[-1].end
    stream_of, slice_of = ({one: parts.index(part) for one, part in by.items()} for by in (keys, checked))
    filters = sum(len(stream.frequency_bands) for stream in streams)
    return StreamLayout(streams, places, filters, words, stream_of, slice_of)


def _samples(recipe: FeatureRecipe, channels: Sequence[str]) -> _Samples:
    (start, stop), calibration = recipe.bounds, recipe.calibration
    stop = ENDLESS if stop is None else min(stop, ENDLESS)
    return _Samples(
        channels.index(recipe.channel),
        start,
        stop,
        calibration.gain,
        calibration.offset,
        recipe.rate or 1.0,
    )


def _stream(samples: _Samples, recipes: Sequence[FeatureRecipe]) -> Stream:
    needs = [KINDS[recipe.statistic].keeps for recipe in recipes]
    return Stream(
        **vars(samples),
        moments=max((need.moments for need in needs), default=0),
        sloped=any(need.sloped for need in needs),
        frequency_bands=tuple(sorted({one.frequency_band for one in recipes if one.frequency_band})),
    )
