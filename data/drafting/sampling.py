"""Guesses how recordings are sampled and cut into cycles, and which features suit them.

That rests on what a signal looks like: repeated strokes, one stroke, or vibration.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from ...core.arrays import Floats, Ints
from ...core.features.recipe import Calibration
from ...core.features.trigger import CycleFinder, Trigger, cycle_starts
from ..study.vocabulary import CycleCut
from ..values.times import Step
from ..values.units import same_unit
from . import words
from .peek import Peek
from .survey import FolderSurvey

_USUAL_FIELDS = 5
"""About how many columns of a ready table are no features."""
_WINDOW = 1000
_LONG = 10_000
"""A file with this many rows is a long recording, however many there are."""
_CYCLES_SEEN = 20
_FEWEST_STROKES = 4
_SHORTEST_STROKE = 8
_CLEAR = 30
"""A stroke's height over the noise, from which a trigger at a twentieth of it can be trusted."""


@dataclass(frozen=True)
class Lives:
    """A table with a row per cycle, in which each unit's cycles count up until it stops."""

    unit: str
    counter: str
    length: float
    """The median."""


@dataclass
class Sampling:
    """Keys of `[data]`, and of single channels."""

    keys: dict[str, object] = field(default_factory=dict)
    by_channel: dict[str, dict[str, object]] = field(default_factory=dict)
    assumes_seconds: bool = False


def find_lives(survey: FolderSurvey) -> Lives | None:
    """Lives differ in length. Strokes with numbered samples look alike, but for that and their names."""
    first = survey.peeks[0] if survey.peeks else None
    for unit, edges in first.edges.items() if first else ():
        lengths = np.diff(edges, prepend=0)
        is_stroke = any(kind.search(unit) for kind in (words.CYCLE, words.TRIAL))
        if is_stroke or len(lengths) < 4 or lengths.min() < 8 or lengths.std() < 0.1 * lengths.mean():
            continue
        assert first
        for counter, values in first.signals.items():
            breaks = np.flatnonzero(np.diff(values) != 1) + 1
            counts = (
                len(breaks) > 2
                and np.array_equal(breaks, edges[: len(breaks)])
                and (values[breaks] <= 1).all()
            )
            if counts and (first.headless or words.UNIT.search(unit) or words.CYCLE.search(counter)):
                return Lives(unit, counter, float(np.median(lengths)))
    return None


def _is_timed(peek: Peek) -> bool:
    fast = any(step.in_seconds and step.size <= 1 for step in peek.paces.values())
    return peek.is_signal or fast or any(words.TIME.search(n) and step < 1 for n, step in peek.steps.items())


def _cycle_column(first: Peek, label: str | None) -> str | None:
    """By its name; or as time starts afresh wherever it changes, and it is no label."""
    columns = [name for name, rows in first.stretches.items() if 8 <= rows < first.rows and name != label]
    is_sampled = _is_timed(first) or len(first.restarts) > 0 or bool(first.steps)
    named = (
        n
        for n in columns
        if words.CYCLE.search(n) or (words.TRIAL.search(n) and (is_sampled or first.stretches[n] >= 50))
    )
    restarts = first.restarts if len(first.restarts) > 2 else [-1]
    timed = (n for n in columns if np.array_equal(first.edges.get(n, ())[: len(restarts)], restarts))
    return next(named, None) or next(timed, None)


def _free_signals(peek: Peek, label: str | None) -> dict[str, Floats]:
    """Those that may come from a sensor."""
    return {name: s for name, s in peek.signals.items() if name not in (label, peek.clock, *peek.steps)}


def guess_cycle(survey: FolderSurvey, label: str | None) -> object:
    """As `data.cycle`."""
    if survey.channels:
        return "row"
    first, rows = survey.peeks[0], min(peek.rows for peek in survey.peeks)
    summaries = sum(bool(words.STATISTIC.fullmatch(name)) for name in first.columns)
    if summaries and 2 * summaries >= len(first.columns) - _USUAL_FIELDS:
        return None
    if column := _cycle_column(first, label):
        return {"column": column}
    recordings = [_free_signals(peek, label) for peek in survey.peeks if peek.signals]
    mixed = any(peek.stretches.get(label or "", peek.rows) < peek.rows for peek in survey.peeks)
    in_runs = first.stretches.get(label or "", first.rows) >= 100  # a ready table's label changes often
    if recordings and in_runs and (trigger := _propose_trigger(recordings)):
        return trigger
    if not _is_timed(first) and (mixed or survey.files == 1):
        return None
    if not mixed and (rows < _LONG if survey.files >= 10 else rows < 160 and survey.files > 1):
        return "file"
    vibration = [s for signals in recordings[:1] for s in signals.values() if _vibrates([s[:4096]])]
    return {"window": max(min(_window_for(vibration) if vibration else _WINDOW, rows // 20), 2)}


def _some_cycles(survey: FolderSurvey, cycle: object, channel: str) -> list[Floats]:
    cycles = []
    for peek in (peek for peek in survey.peeks if channel in peek.signals):
        signal, spans = peek.signals[channel], [(0, peek.rows)]
        if isinstance(cycle, dict) and "column" in cycle:
            spans = list(pairwise([0, *peek.edges.get(cycle["column"], [peek.rows])]))
        elif isinstance(cycle, dict):
            source = cycle.get("trigger", channel)
            trigger = CycleCut.model_validate(cycle).as_trigger(source, Calibration(), None)
            spans = [
                (start, start + trigger.samples) for start in cycle_starts(peek.signals[source], trigger)
            ]
        cycles += [signal[start:stop] for start, stop in spans[:_CYCLES_SEEN] if start < len(signal)]
    return cycles


def _features(sampling: Sampling, survey: FolderSurvey, cycle: object, channels: Sequence[str]) -> None:
    cycles = {name: some for name in channels if (some := _some_cycles(survey, cycle, name))}
    length = int(min((np.median(list(map(len, some))) for some in cycles.values()), default=0))
    strokes = (
        []
        if isinstance(cycle, dict) and "window" in cycle
        else [n for n in cycles if _has_a_course(cycles[n])]
    )
    ends = [end for name in strokes if cycle == "file" and (end := _end_of_motion(cycles[name]))]
    if ends := [end for end in ends if 16 <= end <= length / 4]:
        sampling.keys |= {"slice": [0, max(ends)], "idle": [2 * max(ends)]}
        length = max(ends)
    elif survey.sheet and (rest := _first_rest([cycles[name] for name in strokes])):
        sampling.keys["idle"] = [0, rest]
    if strokes and length >= 16:
        sampling.keys["segments"] = 8 if length >= 64 else 4
    elif length >= 64 and (vibrating := [name for name in cycles if _vibrates(cycles[name])]):
        sampling.keys["frequency_bands"] = 4
        for name in set(channels) - set(vibrating):
            sampling.by_channel.setdefault(name, {})["frequency_bands"] = 0


def _as_rate(step: Step) -> float:
    """The roundest that the times allow."""
    near = (float(f"{1 / step.size:.{digits}g}") for digits in range(1, 7))
    rate = next((r for r in near if abs(r * step.size - 1) <= min(step.slack, 0.02) + 1e-5), 1 / step.size)
    return int(rate) if rate.is_integer() else rate


def _rates(sampling: Sampling, survey: FolderSurvey, channels: Sequence[str]) -> None:
    steps = {name: [peek.paces[name] for peek in survey.peeks if name in peek.paces] for name in channels}
    steps = {name: own for name, own in steps.items() if own and (own[0].in_seconds or own[0].size < 1)}
    if not steps:
        return
    rates = {name: _as_rate(max(own)) for name, own in steps.items()}  # no file can give more than it has
    sampling.keys["rate"] = rate = max(rates.values())
    sampling.assumes_seconds = not all(own[0].in_seconds for own in steps.values())
    for name in (name for name in rates if not steps[name][0].agrees(1 / rate)):
        sampling.by_channel.setdefault(name, {})["rate"] = rates[name]
    differ = any(not min(own).agrees(max(own).size, max(own).slack) for own in steps.values())
    if differ or any(peek.uneven for peek in survey.peeks):
        sampling.keys["resample"] = "linear"


def guess_sampling(survey: FolderSurvey, cycle: object, channels: Sequence[str]) -> Sampling:
    """For these `channels`, once they are cut as `cycle` says."""
    sampling = Sampling()
    for name in channels:
        units = Counter(peek.units[name] for peek in survey.peeks if name in peek.units)
        if not all(same_unit(unit, next(iter(units))) for unit in units):
            sampling.by_channel[name] = {"unit": units.most_common(1)[0][0]}
    if cycle == "row":
        sampling.keys |= {"segments": 4} if survey.shortest_row >= 32 else {}
    elif cycle:
        _rates(sampling, survey, channels)
        _features(sampling, survey, cycle, channels)
    return sampling


def _rounded(value: float, digits: int = 2) -> float:
    rounded = float(f"{value:.{digits}g}")
    return int(rounded) if rounded.is_integer() else rounded


def _rounded_up(samples: float) -> int:
    unit = 10 ** max(int(math.log10(samples)) - 1, 0)
    return int(math.ceil(samples / unit) * unit)


def _height_and_clarity(signal: Floats) -> tuple[float, float]:
    low, high = np.quantile(signal, [0.002, 0.998])
    noise = float(np.median(np.abs(np.diff(signal))))
    return float(high - low), float(high - low) / max(noise, float(high - low) / 1e4, 1e-300)


def _bursts(events: Ints) -> tuple[Ints, Ints] | None:
    """The first and last of each group of `events`, if long pauses part them into groups."""
    gaps = np.diff(events)
    if len(gaps) < _FEWEST_STROKES:
        return None
    ordered = np.sort(gaps)
    pause = ordered[np.searchsorted(np.cumsum(ordered), 0.85 * gaps.sum())] / 4
    if pause < 3 * np.median(gaps):
        return None
    ends = np.flatnonzero(gaps > pause)
    return events[np.append(0, ends + 1)], events[np.append(ends, len(gaps))]


def _rule_and_events(signal: Floats, height: float) -> tuple[dict[str, object], Ints]:
    """A level if the signal returns to one rest, else a movement; and the samples that show activity."""
    rest, (low, high) = float(np.median(signal)), np.quantile(signal, [0.002, 0.998])
    if np.isin(signal, (0, 1)).all():
        return {"edge": "falling" if rest else "rising"}, np.flatnonzero(signal != rest)
    for key, sign, room in (("above", 1, rest - low), ("below", -1, high - rest)):
        if room < 0.1 * height and (np.abs(signal - rest) < 0.1 * height).mean() > 0.6:
            level = round(rest + sign * height / 4, 2 - math.floor(math.log10(height)))
            rule: dict[str, object] = {key: level, "hysteresis": _rounded(height / 10)}
            return rule, np.flatnonzero(sign * (signal - rest) > 0.15 * height)
    step = _rounded(height / 20, 1)
    follower = Trigger(channel="", kind="moves_by", level=step, rearm=0, before=0, samples=2)
    return {"moves_by": step}, np.array(CycleFinder(follower).feed(signal), np.int64)


def _trigger_on(name: str, signal: Floats, height: float) -> dict[str, object] | None:
    rule, events = _rule_and_events(signal, height)
    if (bursts := _bursts(events)) is None or len(bursts[0]) < _FEWEST_STROKES:
        return None
    (starts, ends), spacing = bursts, int(np.quantile(np.diff(bursts[0]), 0.1, method="lower"))
    short, long = np.quantile(ends - starts + 1, [0.25, 0.9]).tolist()
    if "edge" in rule and long < _SHORTEST_STROKE:  # a pulse marks the start, and says nothing of the length
        short = long = 0.7 * spacing
    if short < _SHORTEST_STROKE or long > 2 * short:
        return None
    before = 0 if "edge" in rule else _rounded_up(long / 10 + 1)
    samples = min(_rounded_up(1.15 * long + before), int(0.95 * spacing))
    if samples <= max(long, before):
        return None
    cycle = {"trigger": name, **rule, "before": before, "samples": samples}
    found = cycle_starts(signal, CycleCut.model_validate(cycle).as_trigger(name, Calibration(), None))
    return cycle if abs(len(found) - len(starts)) <= 1 + len(starts) // 10 else None


def _propose_trigger(recordings: Sequence[Mapping[str, Floats]]) -> dict[str, object] | None:
    """As `data.cycle`: on the clearest channel that shows repeated strokes in the first of the `recordings`.

    It must fire in all the others too.
    """
    signals = {name: signal[~np.isnan(signal)] for name, signal in recordings[0].items()}
    looks = {name: _height_and_clarity(signal) for name, signal in signals.items() if len(signal) > 100}
    for name in sorted(looks, key=lambda name: -looks[name][1]):
        height, clarity = looks[name]
        if height and clarity >= _CLEAR and (cycle := _trigger_on(name, signals[name], height)):
            trigger = CycleCut.model_validate(cycle).as_trigger(name, Calibration(), None)
            if all(name in other and cycle_starts(other[name], trigger) for other in recordings[1:]):
                return cycle
    return None


def _centred(cycles: Sequence[Floats]) -> list[Floats]:
    filled = (cycle[~np.isnan(cycle)] for cycle in cycles)
    return [cycle - cycle.mean() for cycle in filled if len(cycle) >= 16 and np.ptp(cycle) > 0]


def _has_a_course(cycles: Sequence[Floats]) -> bool:
    """Whether the level or the loudness of a signal differs much between the parts of its cycles."""
    shares = []
    for cycle in _centred(cycles):
        parts = np.array_split(cycle, min(8, len(cycle) // 8))
        levels, spreads = np.array([[part.mean(), part.std()] for part in parts]).T
        shares.append((levels.var() + spreads.var()) / cycle.var() - 2 * len(parts) / len(cycle))
    return bool(shares) and bool(np.median(shares) > 0.15)


def _vibrates(cycles: Sequence[Floats]) -> bool:
    """Whether a signal swings about its mean many times in a cycle."""
    crossings = [np.count_nonzero(np.diff(cycle > 0)) for cycle in _centred(cycles)]
    return bool(crossings) and bool(np.median(crossings) >= 16) and not _has_a_course(cycles)


def _window_for(signals: Sequence[Floats]) -> int:
    """A power of two that holds 16 periods of the frequency below which a quarter of the power lies."""
    periods = []
    for signal in _centred([signal[: 2**15] for signal in signals]):
        power = np.cumsum(np.abs(np.fft.rfft(signal)) ** 2)
        periods.append(len(signal) / max(int(np.searchsorted(power, power[-1] / 4)), 1))
    return int(np.clip(2 ** math.ceil(math.log2(16 * float(np.median(periods or [1])))), 256, 4096))


def _first_rest(channels: Sequence[Sequence[Floats]]) -> int | None:
    """Samples in which the cycles of all `channels` still rest, with a margin before the first that moves."""
    starts = []
    for cycle in (cycle for cycles in channels for cycle in cycles if not np.isnan(cycle).any()):
        height, clarity = _height_and_clarity(cycle)
        moved = np.abs(cycle - np.median(cycle[:3])) > max(0.05, 6 / max(clarity, 1)) * height
        starts += np.flatnonzero(moved[1:] & moved[:-1])[:1].tolist()
    rest = 3 * min(starts, default=0) // 4
    return rest if rest >= _SHORTEST_STROKE else None


def _end_of_motion(cycles: Sequence[Floats]) -> int | None:
    """A round number of samples by which a clear signal has come to rest in each of its `cycles`."""
    ends = []
    for cycle in cycles:
        if np.isnan(cycle).any() or len(cycle) < 100:
            return None
        height, clarity = _height_and_clarity(cycle)
        if clarity < 10 * _CLEAR:
            return None
        ends.append(np.flatnonzero(np.abs(cycle - cycle[-1]) > 0.02 * height).max(initial=0))
    return _rounded_up(1.15 * max(ends) + 1) if ends else None
