"""Monitors and their trigger as the tables and constants of the C runtime."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import NamedTuple

from ...core.errors import InputError
from ...core.features.recipe import KindName
from ...core.features.trigger import Trigger
from ...core.models.model import Model
from ...core.models.tree import FLOAT32_MAX, singles
from ...core.monitor import Flag, Monitor
from ...core.runtime import Limits, Output
from .sensor_limits import FEWEST_SAMPLES
from .streams import ENDLESS, StreamLayout, further_recipes

_MOST_KEPT = 0x7FFF
_BEYOND_ANY_COUNTS = 2**25
"""The device compares counts as integers only within 2^23 of zero."""


class LimitsRow(NamedTuple):
    """`rw_limits`."""

    low: float
    high: float
    min_span: float
    min_samples: int
    max_samples: int
    source: int


class DetectorTables(NamedTuple):
    """What rw_config.c holds of one monitor."""

    monitor: Monitor
    prefix: str
    recipe: list[tuple[int, KindName, int]]
    """Each feature's stream, kind and filter. Those that only the flag reads come last."""
    limits: list[LimitsRow]
    timeout: int
    """In tenths of a second; 0 for none."""
    flag_prefix: str | None
    """Of the flag's own model; None without a flag, or if the monitor's score serves it."""


def flag_with_own_model(monitor: Monitor) -> Flag | None:
    """A monitor of healthy cycles alone may have its flag's very distance, with another threshold."""
    flag = monitor.unfamiliar
    return None if flag and (flag.model, flag.features) == (monitor.model, monitor.features) else flag


def has_remarks(monitors: Sequence[Monitor]) -> bool:
    """Whether a device that holds these `monitors` flags cycles, or says what moved."""
    return any(monitor.unfamiliar or monitor.distance for monitor in monitors)


def table_bytes(model: Model) -> int:
    """Of flash, for the constants of its distance and its compensation."""
    total = sum(4 * len(one.sizes) * len(one.feature) for one in model.compensation)
    return total + (
        2 * len(model.distance.weights) + 7 * len(model.distance.feature) if model.distance else 0
    )


def without_flags(monitors: Sequence[Monitor]) -> list[Monitor]:
    """For a device that goes without. They keep their ids."""
    return [monitor.model_copy(update={"unfamiliar": None}) for monitor in monitors]


def detector_tables(monitor: Monitor, prefix: str, layout: StreamLayout) -> DetectorTables:
    """For a `monitor` whose model has this `prefix`, on a device of this `layout`."""
    recipes = (*(monitor.recipe or ()), *further_recipes(monitor))
    recipe = [(layout.stream_of[one], one.statistic, layout.filter_of(one)) for one in recipes]
    flag_prefix = f"{prefix}_unfamiliar" if flag_with_own_model(monitor) else None
    timeout = math.ceil(10 * (monitor.runtime.timeout or 0))
    return DetectorTables(monitor, prefix, recipe, _limits(monitor, layout), timeout, flag_prefix)


def output_of(monitors: Sequence[Monitor]) -> Output:
    """How the one pin that the `monitors` share shows an alarm."""
    if len(outputs := {monitor.runtime.output for monitor in monitors}) > 1:
        raise InputError("The monitors share the pin, but differ in runtime.output. Give them the same.")
    return outputs.pop()


def wants_storage(monitors: Sequence[Monitor], wired: bool | None = None) -> bool | None:
    """Whether the `monitors` or their wiring ask for storage, or else decline it. None if none says."""
    stated = {wired, *(monitor.runtime.storage for monitor in monitors)} - {None}
    return any(stated) if stated else None


def _limits(monitor: Monitor, layout: StreamLayout) -> list[LimitsRow]:
    """Every slice is checked, if only for missing samples; a ready feature only where it has limits."""
    stated = monitor.runtime.limits
    if monitor.recipe is None:
        return [_filled(stated[name], at, 0) for at, name in enumerate(monitor.features) if name in stated]
    channel_of = {layout.slice_of[recipe]: recipe.channel for recipe in monitor.recipe}
    return [
        _filled(stated.get(name, Limits()), stream, FEWEST_SAMPLES) for stream, name in channel_of.items()
    ]


def _filled(limits: Limits, source: int, fewest_samples: int) -> LimitsRow:
    return LimitsRow(
        low=-FLOAT32_MAX if limits.low is None else limits.low,
        high=FLOAT32_MAX if limits.high is None else limits.high,
        min_span=limits.min_span or 0.0,
        min_samples=max(limits.min_samples or 0, fewest_samples),
        max_samples=limits.max_samples or ENDLESS,
        source=source,
    )


def trigger_constants(trigger: Trigger, rates: Mapping[str, float]) -> dict[str, object]:
    """For a `trigger` on a device whose channels have these `rates`, in their order; 0 stands for unknown."""
    if trigger.channel not in rates:
        raise InputError(f'The trigger\'s channel "{trigger.channel}" is not among the channels. Add it.')
    own = rates[trigger.channel]
    if (trigger.rate or own) != own:
        raise InputError(
            f'"{trigger.channel}" is read at {own:g} samples a second, but the trigger counts '
            f"{trigger.rate:g}. Give both the same rate."
        )
    paces = [_pace(rate, own) for rate in rates.values()]
    period = 2 * math.lcm(*(pace.denominator for pace in paces))
    if period * period * max(paces) >= 2**31:
        raise InputError(
            "The channels' rates are in no simple ratio to the trigger's, so a device cannot keep them in "
            "step. Use rates that divide one another, and lie at most 20,000 times apart."
        )
    # A channel may lag or lead the trigger's by two samples, and by one of the slowest channel's.
    slack = 2 + math.ceil(1 / min(paces))
    depths = [math.ceil((trigger.before + slack) * pace) + 2 for pace in paces]
    if sum(depths) > _MOST_KEPT:
        raise InputError(
            f"The trigger keeps {sum(depths):,} samples from before it fires, and a device can keep "
            f"{_MOST_KEPT:,}. Lower `before`."
        )
    rings = (f"{{{pace * period}ul, {sum(depths[:at])}, {depths[at]}}}" for at, pace in enumerate(paces))
    level, rearm = (float(singles(value)) for value in (trigger.level, trigger.rearm))
    values = {
        "KIND": f"RW_{trigger.kind.upper()}",
        "CHANNEL": list(rates).index(trigger.channel),
        "LEVEL": level,
        "REARM": rearm,
        "LEVEL_INT": _in_counts(level, trigger),
        "REARM_INT": _in_counts(rearm, trigger),
        "BEFORE": f"UINT32_C({trigger.before})",
        "SAMPLES": f"UINT32_C({trigger.samples})",
        "DEAD_TIME": f"UINT32_C({trigger.dead_time})",
        "PERIOD": f"UINT32_C({period})",
        "SLACK": f"UINT32_C({slack})",
        "KEPT": sum(depths),
        "RINGS": "{" + ", ".join(rings) + "}",
    }
    return {"RW_TRIGGER": 1} | {f"RW_TRIGGER_{name}": value for name, value in values.items()}


def _pace(rate: float, own: float) -> Fraction:
    """A channel's samples for each of the trigger's. A rate typed as 33.33 is a third of 100."""
    if not (rate and own):
        return Fraction(1)
    times = Fraction(max(rate, own) / min(rate, own)).limit_denominator(1000)
    return times if rate > own else 1 / times


def _in_counts(level: float, trigger: Trigger) -> str:
    """The whole number that counts compare with just as they do with `level`."""
    near = min(max(level, -_BEYOND_ANY_COUNTS), _BEYOND_ANY_COUNTS)
    return f"({math.floor(near) if trigger.kind == 'above' else math.ceil(near)}l)"
