"""The work of `watch`, on one device or on each of a rig file."""

import contextlib
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial

from ..core.errors import DeviceError
from ..core.workspace.records import Record
from ..deploy.link.client import Device
from ..deploy.link.protocol import Capability
from ..deploy.watching.mqtt import Broker, Publisher
from ..deploy.watching.watcher import Contact, News, Sighting, Watcher, now
from ..hil_tests.bench import Target
from .alarms import AlarmSaver, SavedAlarm
from .fleet import reached
from .workspace import Workspace


class Watched(Record):
    """The device as it was last seen."""

    board: str
    ids: tuple[str, ...]
    config_ids: tuple[str, ...]
    reads_sensors: bool
    reboots: int
    detectors: tuple[Sighting, ...]
    reconnections: int = 0
    alarms: tuple[SavedAlarm, ...] = ()
    """Those that were saved meanwhile, and any saved earlier that still stood."""
    exit_status: int = 0

    @property
    def has_fault(self) -> bool:
        """Whether a detector reports a fault, of the machine or of a sensor."""
        return _any_fault(self.detectors)


def _any_fault(sightings: Iterable[Sighting]) -> bool:
    return any(one.state in ("fault", "sensor_fault") for one in sightings)


@dataclass(frozen=True)
class Vigil:
    """The arguments of `watch` that hold for every device. No two callbacks run at the same time."""

    workspace: Workspace | None
    seconds: float
    give_up: float
    acknowledge: bool
    exit_on_fault: bool
    broker: Broker | None
    on_change: Callable[[Sighting], None] | None
    on_contact: Callable[[Contact], None] | None
    on_alarm: Callable[[SavedAlarm], None] | None
    _over: threading.Event = field(default_factory=threading.Event)
    _telling: threading.Lock = field(default_factory=threading.Lock)

    def keep(self, connect: Callable[[], AbstractContextManager[Device]], unit: str | None = None) -> Watched:
        """Over one device. That of a rig file's `unit` is waited for from the start."""
        saver = AlarmSaver(self.workspace, unit, self._tell) if self.workspace else None
        monitors = self.workspace.monitors() if self.workspace else []
        watcher = Watcher(connect, monitors, saver, unit, saver.earlier if saver and unit else ())
        following = watcher.follow(self.seconds, self.give_up, self.acknowledge, self._over)
        try:
            with self._publishing(unit) as publish, contextlib.closing(following):
                for news in following:
                    publish(news)
                    for one in [news] if isinstance(news, Contact) else news.values():
                        self._tell(one)
                    if self.exit_on_fault and _any_fault(watcher.seen.values()):
                        self._over.set()
        except KeyboardInterrupt:
            if unit and not watcher.is_in_reach:  # the others' states are still to be shown
                raise watcher.lost or DeviceError("The watch ended before the device answered.") from None
            if not watcher.is_in_reach:
                raise
        except DeviceError as error:
            if unit and error is not watcher.lost:  # the others may go on for months
                self._tell(Contact(event="lost", time=now(), detail=str(error), unit=unit))
            raise
        assert watcher.info
        return Watched(
            board=watcher.info.board,
            ids=watcher.info.ids,
            config_ids=watcher.info.config_ids,
            reads_sensors=Capability.SENSORS in watcher.info.capabilities,
            reboots=watcher.reboots,
            detectors=tuple(watcher.seen.values()),
            reconnections=watcher.reconnections,
            alarms=tuple(saver.alarms) if saver else (),
            exit_status=int(self.exit_on_fault and _any_fault(watcher.seen.values())),
        )

    def keep_at(self, target: Target) -> Watched:
        """Its port is looked for at each connection, as a board can come back under another."""
        return self.keep(partial(reached, target), target.name)

    @contextlib.contextmanager
    def _publishing(self, unit: str | None) -> Iterator[Callable[[News], None]]:
        """Each unit has a connection of its own, and so its own will."""
        if (broker := self.broker) is None:
            yield lambda _news: None
            return
        publisher = Publisher(broker._replace(topic=f"{broker.topic}/{unit}") if unit else broker)
        with publisher.connected():
            yield publisher.tell

    def _tell(self, news: Sighting | Contact | SavedAlarm) -> None:
        with self._telling:
            if isinstance(news, Sighting) and self.on_change:
                self.on_change(news)
            elif isinstance(news, Contact) and self.on_contact:
                self.on_contact(news)
            elif isinstance(news, SavedAlarm) and self.on_alarm:
                self.on_alarm(news)
