"""The share of a processor that sampling takes, and the queue that carries samples past a decision."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ...core.features.trigger import Trigger
from ...core.models.detector import Detector
from ...core.monitor import Flag, Monitor
from ...core.workspace.records import Record
from ..runtime.streams import Stream, device_channels, further_recipes, plan_streams, trigger_of
from ..runtime.tables import flag_with_own_model, has_remarks, table_bytes
from .accelerometer import BITS_PER_READ, bit_clocks
from .plan import Acquisition

MOST_LOAD = 0.8
"""The rest is left for the serial port, and for the error of the estimate."""
_PAUSE_SECONDS = 0.005
"""The longest that a request keeps the main loop from the queue."""
_BITS_PER_BYTE = 12
"""With parity and two stop bits."""


class _Clocks(NamedTuple):
    """What the runtime takes, as benchmarks/sample_cost.py finds it."""

    call: int
    trigger: int
    passed: int
    """For each of the channel's streams, whether the sample lies within it or not."""
    moments: tuple[int, int, int, int, int]
    """For a stream that takes the sample, by its highest moment."""
    slope: int
    filter: int
    settling: tuple[int, int, int, int, int]
    """At the end of a cycle, for each stream, by its highest moment."""
    feature: int
    """At the end of a cycle, for each feature, filter and sensor check."""


_CORTEX_M0 = {
    False: _Clocks(100, 250, 25, (220, 1500, 1950, 2950, 4650), 500, 1700, (0, 0, 0, 0, 0), 2500),
    True: _Clocks(80, 190, 20, (55, 75, 85, 115, 145), 85, 125, (600, 3500, 6000, 9000, 13000), 2500),
}
_AVR = {
    False: _Clocks(100, 550, 40, (280, 1450, 1900, 2750, 4250), 500, 1500, (0, 0, 0, 0, 0), 2700),
    True: _Clocks(110, 400, 40, (110, 190, 270, 410, 590), 320, 900, (1000, 5000, 9000, 13000, 19000), 3200),
}


def _clocks(core: str, whole: bool) -> _Clocks:
    """Other cores get the Cortex-M0's figures. Those with a floating-point unit need far fewer."""
    return (_AVR if core == "avr" else _CORTEX_M0)[whole]


def sample_clocks(
    monitors: Sequence[Monitor], core: str, whole: bool, trigger: Trigger | None = None
) -> dict[str, int]:
    """By channel, the clocks of its dearest sample.

    Args:
        monitors: Those on the device.
        core: The board's, such as "avr".
        whole: Whether the samples go to `rw_sample_int`, and not to `rw_sample`.
        trigger: What cuts the cycles, if not the monitors' own.
    """
    clocks, streams, trigger = (
        _clocks(core, whole),
        plan_streams(monitors).streams,
        trigger or trigger_of(monitors),
    )

    def taking(stream: Stream) -> int:
        further = stream.sloped * clocks.slope + len(stream.frequency_bands) * clocks.filter
        return clocks.moments[stream.moments] + further

    found = {}
    for number, name in enumerate(device_channels(monitors, trigger)):
        own = [stream for stream in streams if stream.channel == number]
        at_starts = (sum(taking(one) for one in own if one.start <= at.start < one.stop) for at in own)
        fixed = clocks.call + (clocks.trigger if trigger else 0) + len(own) * clocks.passed
        found[name] = fixed + max(at_starts, default=0)
    return found


def decision_clocks(
    monitors: Sequence[Monitor], core: str, whole: bool, trigger: Trigger | None = None
) -> int:
    """The longest that one call keeps the processor: a cycle's end, and a trigger's catching up after it.

    The arguments are those of `sample_clocks`.
    """
    clocks, layout, trigger = _clocks(core, whole), plan_streams(monitors), trigger or trigger_of(monitors)
    total = (
        sum(clocks.settling[stream.moments] for stream in layout.streams) + layout.filters * clocks.feature
    )
    for monitor in monitors:
        checks = len({recipe.channel for recipe in monitor.recipe or ()})
        flag, again = flag_with_own_model(monitor), len(monitors) > 1 and has_remarks(monitors)
        features = len(monitor.features) * (1 + again) + len(further_recipes(monitor))
        total += (features + checks) * clocks.feature
        total += model_clocks(monitor, core) + (model_clocks(flag, core) if flag else 0)
    if trigger:
        rates = {one.channel: one.rate for monitor in monitors for one in monitor.recipe or ()}
        for name, each in sample_clocks(monitors, core, whole, trigger).items():
            pace = (rates.get(name) or 0) / trigger.rate if trigger.rate else 0
            total += round(trigger.before * (pace or 1) * each)
    return total


class _ModelClocks(NamedTuple):
    """As benchmarks/sample_cost.py finds them."""

    tree: int
    """For the score and the alarm of one that is a dozen splits deep."""
    weight: int
    deviation: int
    """For each feature of a distance."""
    ranking: int
    """Likewise, to find those that moved most."""
    effect: int
    """To take one off one feature."""


_AVR_MODEL = _ModelClocks(tree=1500, weight=70, deviation=700, ranking=900, effect=600)
_OTHERS_MODEL = _ModelClocks(tree=1500, weight=16, deviation=160, ranking=300, effect=600)
_PER_DISTANCE = 2000
"""Clocks for its divisions."""


def model_clocks(detector: Detector, core: str) -> int:
    """The most that the model of a monitor, or of its flag, takes in one cycle."""
    clocks, distance = _AVR_MODEL if core == "avr" else _OTHERS_MODEL, detector.distance
    is_flag = isinstance(detector, Flag)
    passes = 1 if is_flag else 2  # a monitor's are for the score, and for the alarm or what moved
    total = len(detector.model.trees) * clocks.tree
    total += passes * len(detector.compensation) * len(detector.features) * clocks.effect
    if distance:
        each = clocks.deviation + (0 if is_flag else clocks.ranking)
        total += _PER_DISTANCE
        total += len(distance.weights) * clocks.weight + len(distance.feature) * each
    return total


def cache_misses(monitors: Sequence[Monitor]) -> int:
    """The most in one decision, if nothing that it needs is cached: 16 KB of code, and the models."""
    models = [one.model for one in (*monitors, *map(flag_with_own_model, monitors)) if one]
    trees = sum(len(model.trees) for model in models)
    return _CODE_LINES + _LINES_PER_TREE * trees + math.ceil(sum(map(table_bytes, models)) / _LINE_BYTES)


_CODE_LINES, _LINES_PER_TREE, _LINE_BYTES = 2048, 36, 8
_MISSES_PER_TICK = 2
"""Of the sampling's own code, which the main loop may have pushed out of the cache since the last tick."""


class _ReadingClocks(NamedTuple):
    """What rw_acquire.c and the board take, beside conversions. See benchmarks/processor_load.py."""

    tick: int
    sample: int
    float_scale: int
    captured: int
    """To frame and send one sample."""


_AVR_READING = _ReadingClocks(tick=900, sample=520, float_scale=400, captured=2_200)
_OTHERS_READING = _ReadingClocks(tick=480, sample=220, float_scale=420, captured=1_100)


class Load(Record):
    """An estimate, from the clocks that each step was measured to take."""

    share: float
    """Of the processor's time; above 1 it cannot keep up."""
    samples: float
    """A second, over all channels."""
    reads_inputs: bool
    """Whether it counts reading the inputs too, which only generated sampling can."""

    @property
    def is_sustained(self) -> bool:
        """Whether the board keeps up, with time to spare."""
        return self.share <= MOST_LOAD


@dataclass(frozen=True)
class Work:
    """What the runtime spends, in a processor of `clock` hertz."""

    clock: int
    sample: Mapping[str, float]
    """Clocks for a sample of each channel."""
    decision: float = 0.0
    """Clocks at the end of a cycle."""
    cycle_seconds: float = math.inf
    """The shortest cycle's."""
    cache_miss: int = 0
    """Clocks that one takes."""

    def share(self, rates: Mapping[str, float]) -> float:
        """Of the processor, with each channel at its place in `rates`."""
        sampling = sum(rate * self.sample.get(channel, 0) for channel, rate in rates.items())
        return (sampling + self.decision / self.cycle_seconds) / self.clock


class _TapingClocks(NamedTuple):
    """For a sample, as benchmarks/sample_cost.py finds them. Frames are sent in the time that is left."""

    kept: int
    streamed: int
    conversion: int
    """Of counts to a float, for a channel that 16 bits do not hold."""
    ending: int
    copy: int
    """At the end of a cycle, and there for each feature."""


_AVR_TAPING = _TapingClocks(kept=130, streamed=280, conversion=100, ending=600, copy=100)
_OTHERS_TAPING = _TapingClocks(kept=90, streamed=170, conversion=120, ending=400, copy=40)


def with_taping(
    work: Work, converted: Mapping[str, bool], streams: bool, features: int, is_avr: bool
) -> Work:
    """The `work` of a monitor that also keeps its cycles, while a host listens if it `streams`.

    `converted` has the channels whose samples it tapes, and whether they change their type on the way.
    """
    clocks = _AVR_TAPING if is_avr else _OTHERS_TAPING
    each = clocks.kept + streams * clocks.streamed
    sample = {
        name: own + (each + converted[name] * clocks.conversion if name in converted else 0)
        for name, own in work.sample.items()
    }
    return replace(work, sample=sample, decision=work.decision + clocks.ending + features * clocks.copy)


def capture_work(acquisition: Acquisition, clock: int, is_avr: bool, cache_miss: int) -> Work:
    """What a capture firmware spends on the inputs of `acquisition`."""
    each = (_AVR_READING if is_avr else _OTHERS_READING).captured
    return Work(clock, {one.channel: each for one in acquisition.inputs}, cache_miss=cache_miss)


def own_load(work: Work, rates: Mapping[str, float]) -> Load:
    """Of a firmware whose user takes the samples, at these `rates`."""
    return Load(share=work.share(rates), samples=sum(rates.values()), reads_inputs=False)


def generated_load(acquisition: Acquisition, work: Work, conversion_micros: int, is_avr: bool) -> Load:
    """Of a firmware that samples by `acquisition`. A tick on which every input is due must fit its period."""
    clocks, inputs = _AVR_READING if is_avr else _OTHERS_READING, acquisition.inputs
    conversion = conversion_micros * work.clock / 1e6
    each = [clocks.sample + (conversion if one.kind == "analog" else 0) for one in inputs]
    scaling = sum(one.rate * clocks.float_scale for one in inputs if not one.whole)
    axes = BITS_PER_READ * bit_clocks(work.clock, is_avr) if acquisition.axis_rate else 0
    usual = acquisition.tick_rate * clocks.tick + acquisition.axis_rate * axes + scaling
    usual += sum(one.rate * own for one, own in zip(inputs, each, strict=True))
    longest = clocks.tick + sum(each) + axes + _MISSES_PER_TICK * work.cache_miss
    rates = {one.channel: one.rate for one in inputs}
    share = max(usual / work.clock + work.share(rates), acquisition.tick_rate * longest / work.clock)
    return Load(share=share, samples=sum(rates.values()), reads_inputs=True)


def queue_entries(acquisition: Acquisition, work: Work, load: Load, stall_seconds: float, baud: int) -> int:
    """A power of two that holds what arrives while the main loop decides, or waits `stall_seconds`.

    It also waits for the UART at this `baud`: for room for one byte, and on a bus for that byte to leave.
    """
    busy = work.decision / work.clock / max(1 - load.share, 1 - MOST_LOAD)
    waiting = load.samples * (busy + max(_PAUSE_SECONDS, 2 * _BITS_PER_BYTE / baud) + stall_seconds)
    return int(2 ** math.ceil(math.log2(waiting + 3 * (len(acquisition.inputs) + 2))))
