"""Data for a monitor and its `unfamiliar` flag, which reads further features that the data need not have."""

import logging
from collections.abc import Callable, Sequence
from typing import TypeVar

from ...core.arrays import Bools, Singles
from ...core.errors import InputError
from ...core.monitor import Monitor
from ...core.text import listed

Data = TypeVar("Data")
_MOST_NAMED = 8


def read_for_flags(
    monitors: Sequence[Monitor], read: Callable[[Sequence[str]], Data]
) -> tuple[list[str], Data]:
    """The features of the `monitors` and their flags, or else just the monitors'; and what `read` gives."""
    own = dict.fromkeys(name for monitor in monitors for name in monitor.features)
    flags = filter(None, (monitor.unfamiliar for monitor in monitors))
    further = [*dict.fromkeys(name for flag in flags for name in flag.features if name not in own)]
    if not further:
        return [*own], read([*own])
    try:
        return [*own, *further], read([*own, *further])
    except InputError as error:
        reason = str(error)
    data = read([*own])
    logging.getLogger(__name__).warning(
        "Whether these cycles are unfamiliar is not known, as that also takes %s. %s",
        *(listed(further, _MOST_NAMED), reason),
    )
    return [*own], data


def unfamiliar_rows(monitor: Monitor, features: Sequence[str], values: Singles) -> Bools | None:
    """For a table of these `features`. None if it lacks any of the flag's, or the monitor has no flag."""
    flag = monitor.unfamiliar
    if flag is None or not set(flag.features) <= set(features):
        return None
    return flag.alarms(values[:, [features.index(name) for name in flag.features]])
