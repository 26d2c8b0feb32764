"""What a watcher sees of a device."""

import math
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Literal

from ...core.errors import DeviceError
from ...core.runtime import SensorFault, State
from ...core.spelling import step
from ...core.workspace.records import Record
from ..link.client import Device
from ..link.protocol import NO_SUSPECT, Capability

if TYPE_CHECKING:
    from ...core.monitor import Monitor


class UnwatchableError(DeviceError):
    """The device answers, but is not the monitor to be watched; connecting again will not help."""


class Sighting(Record):
    """One detector, as last seen."""

    time: str
    """When the host first saw it so."""
    detector: str
    """Its fault's name in a study of several, else its id."""
    state: State
    cycles: int
    score: float | None
    alarm: bool | None
    """The score and the stateless decision are the last cycle's; null before the first."""
    votes: int
    latched: bool
    pin: bool
    sensor_faults: tuple[SensorFault, ...]
    sensor: str | None
    """The first channel or feature that failed its check."""
    fed_by_host: bool
    """The state comes from cycles sent over the port, not from the device's sensors."""
    storage_failed: bool = False
    """The device could not store its state for a power cut."""


class Contact(Record):
    """A change in the connection to the device."""

    event: Literal["connected", "lost", "restarted"]
    time: str
    detail: str


def now() -> str:
    """The local time, with its offset from UTC."""
    return datetime.now().astimezone().isoformat(timespec="seconds")


def check_firmware(device: Device, monitors: Sequence["Monitor"]) -> None:
    """Refuse a `device` that is no monitor, or does not run these `monitors` if there are any."""
    info = device.info
    if Capability.STATE not in info.capabilities:
        raise UnwatchableError(
            f"{device.url}: this firmware is not a monitor, so it has no state. Flash a monitor; a capture "
            f"firmware is read with `{step('record')}`."
        )
    expected = [(monitor.id, monitor.config_id) for monitor in monitors]
    if monitors and list(zip(info.ids, info.config_ids, strict=True)) != expected:
        wanted = ", ".join(f"{name} (config {config})" for name, config in expected)
        raise UnwatchableError(
            f"{device.url}: runs {info.describe()}, but the workspace holds {wanted}. Flash it, or leave the "
            "workspace out."
        )
    for number, monitor in enumerate(monitors):
        if problem := info.recipe_problem(number, monitor.recipe_id):
            raise UnwatchableError(f"{device.url}: {problem}")


def look(device: Device, number: int, monitors: Sequence["Monitor"]) -> Sighting:
    """The detector of this `number` on the `device`, named after `monitors` if there are any."""
    status = device.status(number)
    decided = status.cycles > 0 and math.isfinite(status.score)
    return Sighting(
        time=now(),
        detector=(monitors[number].fault if monitors else None) or device.info.ids[number],
        state=status.state,
        cycles=status.cycles,
        score=status.score if decided else None,
        alarm=status.alarm if decided else None,
        votes=status.votes,
        latched=status.latched,
        pin=status.pin,
        sensor_faults=status.sensor_faults,
        sensor=_input_name(device, number, status.suspect, monitors) if status.sensor_faults else None,
        fed_by_host=status.fed_by_host,
        storage_failed=status.storage_failed,
    )


def _input_name(device: Device, detector: int, suspect: int, monitors: Sequence["Monitor"]) -> str | None:
    from ..runtime.streams import device_channels, trigger_of

    if suspect == NO_SUSPECT:
        return None
    names = (
        (device_channels(monitors, trigger_of(monitors)) or monitors[detector].features) if monitors else ()
    )
    if suspect < len(names):
        return names[suspect]
    return f"{'channel' if device.info.channels else 'feature'} {suspect}"
