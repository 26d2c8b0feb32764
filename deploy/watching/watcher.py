"""What a device is seen to do, through restarts and lost connections."""

import logging
import math
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from typing import TYPE_CHECKING, Literal, Self

from ...core.errors import DeviceError
from ...core.models.detector import Move
from ...core.runtime import RestartCause, SensorFault, State
from ...core.spelling import step
from ...core.text import count
from ...core.workspace.records import Record
from ..link.client import Device, Info
from ..link.protocol import NO_SUSPECT, Capability, Remarks, Status

if TYPE_CHECKING:
    from ...core.monitor import Monitor

POLL_SECONDS = 0.2
RETRY_SECONDS = 1.0

Event = Literal["connected", "lost", "restarted"]
_log = logging.getLogger(__name__)


class UnwatchableError(DeviceError):
    """The device answers, but is not the monitor to be watched; connecting again will not help."""


class MovedFeature(Record):
    feature: str
    deviations: float
    """How many of its standard deviations it lies above its normal value."""

    @classmethod
    def each(cls, moves: Iterable[Move]) -> tuple[Self, ...]:
        return tuple(cls(feature=one.feature, deviations=one.deviations) for one in moves)

    def __str__(self) -> str:
        return str(Move(self.feature, self.deviations))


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
    restarts: int | None = None
    """How often the device has started since its first time; null if it has no storage to count in."""
    restart_cause: RestartCause = "unknown"
    """Why it last started."""
    own_normal: bool = False
    """Its sensors' cycles are judged by a normal that `commission` learned, and not by the design."""
    unfamiliar: bool | None = None
    """Whether the last cycle was unlike any of the design; null if that is not known."""
    unfamiliar_cycles: int | None = None
    """Since the device last started; null if it has no flag."""
    moved: tuple[MovedFeature, ...] = ()
    """While a distance is in `fault`: what moved most in the cycle that raised it."""
    unit: str | None = None
    """The device's name in its rig file, or else the one that it has stored."""


class Contact(Record):
    """A change in the connection to the device."""

    event: Event
    time: str
    detail: str
    unit: str | None = None


News = Contact | dict[int, Sighting]
"""A change in the connection, or all the detectors that changed at one look, by number."""


def now() -> str:
    """The local time, with its offset from UTC."""
    return datetime.now().astimezone().isoformat(timespec="seconds")


def running(device: Device, monitors: Sequence["Monitor"], earlier: Sequence["Monitor"]) -> list["Monitor"]:
    """The `monitors`, with an `earlier` one in the place of each for which the `device` still runs that."""
    held = set(zip(device.info.ids, device.info.config_ids, strict=True))
    return [
        next(
            (one for one in (own, *earlier) if one.fault == own.fault and (one.id, one.config_id) in held),
            own,
        )
        for own in monitors
    ]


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
    if Capability.SENSORS not in device.info.capabilities:
        status = status.without_sensors()
    decided = status.cycles > 0 and math.isfinite(status.score)
    remarks, names = (
        status.remarks or Remarks(),
        dict(enumerate(monitors[number].features if monitors else ())),
    )
    moved = (
        MovedFeature(feature=names.get(at, f"feature {at}"), deviations=size) for at, size in remarks.moved
    )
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
        restarts=status.restarts,
        restart_cause=status.restart_cause,
        own_normal=status.own_normal,
        unfamiliar=remarks.unfamiliar,
        unfamiliar_cycles=remarks.unfamiliar_cycles if device.info.flag(number) else None,
        moved=tuple(moved) if status.state == "fault" else (),
    )


def _of_restarts(status: Status) -> str:
    facts = [] if status.restarts is None else [f"{count(status.restarts, 'restart')} so far"]
    if status.restart_cause != "unknown":
        facts.append(f"last started by: {status.restart_cause}")
    return "".join(f"; {fact}" for fact in facts)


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


class Watcher:
    """What is known of one device.

    Args:
        connect: Opens the connection.
        monitors: What the device must run; empty for any monitor.
        keeper: Given the device and a detector's number whenever that may have raised an alarm, after the
            news of its state.
        unit: Its name in a rig file. Such a device is waited for, though it is out of reach at the start.
        earlier: Monitors that it may run instead, as a fleet is not updated all at once.
    """

    def __init__(
        self,
        connect: Callable[[], AbstractContextManager[Device]],
        monitors: Sequence["Monitor"],
        keeper: Callable[[Device, int], None] | None = None,
        unit: str | None = None,
        earlier: Sequence["Monitor"] = (),
    ) -> None:
        self._connect, self._monitors, self._keeper = connect, monitors, keeper
        self._present, self._earlier = monitors, earlier
        self._unit, self._is_awaited = unit, unit is not None
        self.info: Info | None = None
        self.seen: dict[int, Sighting] = {}
        self.reboots = self.reconnections = 0
        self.lost: DeviceError | None = None
        """Why there is no connection now."""

    @property
    def is_in_reach(self) -> bool:
        """Whether `seen` is current."""
        return bool(self.seen) and self.lost is None

    def _recognise(self, device: Device) -> None:
        before, self._monitors = list(self._monitors), running(device, self._present, self._earlier)
        check_firmware(device, self._monitors)
        if self._monitors not in (before, list(self._present)):
            again = step("flash", "W", rig="FILE")
            _log.warning("%s: runs an earlier monitor of the workspace. `%s` updates it.", self._unit, again)

    def follow(
        self, seconds: float, patience: float, acknowledge: bool, over: threading.Event | None = None
    ) -> Generator[News, None, None]:
        """The news, as they come. Unless it is waited for, a device that is not reached is an error at once.

        Args:
            seconds: How long to follow. If the device is out of reach then, that is an error.
            patience: How many seconds it may stay out of reach.
            acknowledge: Release latched alarms first, but never on a later attempt to connect.
            over: Once it is set, the time is up. The device is still looked at, and the keeper has its turn.
        """
        until, give_up, over = time.monotonic() + seconds, math.inf, over or threading.Event()
        while True:
            try:
                with self._connect() as device:
                    self._recognise(device)
                    if self.info is None and self.lost is None:
                        for number in range(device.info.detectors) if acknowledge else ():
                            device.acknowledge(number)
                        until = time.monotonic() + seconds
                    yield from self._stay(device, until, over)
                    return
            except DeviceError as error:
                if (self.info is None and not self._is_awaited) or isinstance(error, UnwatchableError):
                    raise
                was_connected, self.lost = self.lost is None, error
                if was_connected:
                    give_up = min(until, time.monotonic() + patience)
                    yield self._contact("lost", str(error))
                if time.monotonic() >= give_up or over.wait(RETRY_SECONDS):
                    raise

    def _contact(self, event: Event, detail: str) -> Contact:
        return Contact(event=event, time=now(), detail=detail, unit=self._unit)

    def _stay(self, device: Device, until: float, over: threading.Event) -> Iterator[News]:
        self._unit = self._unit if self._is_awaited else device.unit()
        self.reconnections += self.info is not None
        self.info, self.lost, self.seen = device.info, None, {}
        detail = f"{device.url}: {device.info.describe()}{_of_restarts(device.status())}"
        yield self._contact("connected", detail)
        earlier = self.reboots
        while True:
            last = time.monotonic() >= until  # asked first, as the news may take long to tell
            sightings = [
                look(device, number, self._monitors).model_copy(update={"unit": self._unit})
                for number in range(device.info.detectors)
            ]
            if earlier + device.counters.reboots > self.reboots:
                self.reboots = earlier + device.counters.reboots
                detail = f"{device.url}: the device restarted{_of_restarts(device.status())}"
                yield self._contact("restarted", detail)
            changed = {number: one for number, one in enumerate(sightings) if self._is_news(number, one)}
            self.seen |= changed
            if changed:
                yield changed
            if self._keeper:
                for number in changed:
                    self._keeper(device, number)
            if last or over.is_set():
                return
            time.sleep(POLL_SECONDS)

    def _is_news(self, number: int, sighting: Sighting) -> bool:
        last = self.seen.get(number)
        return last is None or sighting != last.model_copy(update={"time": sighting.time})
