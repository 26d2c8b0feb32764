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


def read_for_flag(monitor: Monitor, read: Callable[[Sequence[str]], Data]) -> Data:
    """What `read` gives for the flag's features, which begin with the monitor's, or else for just those."""
    further = monitor.unfamiliar.features[len(monitor.features) :] if monitor.unfamiliar else ()
    if not further:
        return read(monitor.features)
    try:
        return read((*monitor.features, *further))
    except InputError as error:
        reason = str(error)
    data = read(monitor.features)
    logging.getLogger(__name__).warning(
        "Whether these cycles are unfamiliar is not known, as that also takes %s. %s",
        *(listed(further, _MOST_NAMED), reason),
    )
    return data


def unfamiliar_rows(monitor: Monitor, values: Singles) -> Bools | None:
    """For a table from `read_for_flag`. None if it lacks the flag's features, or the monitor has no flag."""
    flag = monitor.unfamiliar
    return flag.alarms(values) if flag and values.shape[1] == len(flag.features) else None
