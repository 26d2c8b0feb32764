"""What a monitor's image records of its cycles with the RAM that is left: a stream, and its latest alarms."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ...core.features.trigger import Trigger
from ...core.monitor import Monitor
from ...core.text import count
from ...core.workspace.records import Record
from ..capture.channels import MONITOR_PAYLOAD, MOST_CHANNELS, CaptureChannel, needed_baud
from ..runtime.sensor_limits import allowed_lengths
from ..runtime.streams import device_channels, recipes_of
from ..wiring.plan import Input

_LONGEST_NAME = MONITOR_PAYLOAD - 14
"""What a reply to DESCRIBE has room for. A longer name is left to the workspace."""
_LEAST_QUEUE, _MOST_QUEUE, _QUEUE_SECONDS = 128, 2**15, 0.5
_MOST_SLOTS = 255
_SHORT = range(-(2**15), 2**15)


class Taping(Record):
    queue: int = 0
    """Bytes in which samples wait for `record`; 0 if it gives only features."""
    needs_baud: int | None = None
    """What the samples would take, if the link has less."""
    cycles: tuple[int, ...] = ()
    """For each detector, how many of the cycles that raised its latest alarm it keeps."""
    votes: tuple[int, ...] = ()
    """And how many raise one."""
    sample_bytes: int = 0
    """For the samples of a kept cycle; 0 if only its features are kept."""
    features: int = 0
    """That are kept of a cycle, for each detector."""
    channels: tuple[CaptureChannel, ...] = ()
    """Those whose samples it streams or keeps."""

    @property
    def slots(self) -> int:
        """Those of each alarm, all but the last of each that may come, and the open cycle."""
        return sum(2 * kept - 1 for kept in self.cycles) + 1 if self.cycles else 0

    def constants(self) -> dict[str, object]:
        """For `rw_config.h`."""
        return {
            "RW_DECIDED": 1,
            "RW_TAPED_CHANNELS": len(self.channels),
            "RW_TAPE_BYTES": self.queue and f"{self.queue}u",
            "RW_KEPT_CYCLES": max(self.cycles, default=0),
            "RW_KEPT_EACH": "{" + ", ".join(map(str, self.cycles)) + "}",
            "RW_KEPT_SLOTS": self.slots,
            "RW_KEPT_ROW": self.features,
            "RW_KEPT_BYTES": self.sample_bytes,
        }

    def lines(self) -> list[str]:
        """For the terminal."""
        stream = "It streams its samples for record, and goes on deciding."
        if not self.queue:
            lack = f"need {self.needs_baud:,} baud" if self.needs_baud else "lack the room or the time"
            stream = f"It gives record only features, as its samples {lack}."
        if not self.cycles:
            return [stream, "It keeps no cycle of an alarm, for want of room or time."]
        kept, needed = max(self.cycles), max(self.votes)
        which = count(needed, "cycle") if kept == needed else f"last {kept} of the {needed} cycles"
        what = "samples" if self.sample_bytes else "features, but not the samples,"
        whose = "its" if len(self.cycles) == 1 else "each fault's"
        return [stream, f"It keeps the {what} of the {which} that raised {whose} latest alarm."]


def taped_channels(monitors: Sequence[Monitor], inputs: Sequence[Input], whole: bool) -> list[CaptureChannel]:
    """Those that features come from. A sample takes 16 bits where every sound one is known to fit.

    Generated sampling has `inputs`. The user's own passes on nothing but counts if `whole`.
    """
    wired = {one.channel: one for one in inputs}

    def is_short(name: str, gain: float, offset: float) -> bool:
        source = wired.get(name)
        if source and source.whole and all(round(end) in _SHORT for end in source.reach(*source.counts)):
            return True
        stated = [limits for monitor in monitors if (limits := monitor.runtime.limits.get(name))]
        ends = [end for limits in stated for end in (limits.low, limits.high)] or [None]
        fits = all(end is not None and round((end - offset) / gain) in _SHORT for end in ends)
        return fits and (source.whole if source else whole)

    return [
        CaptureChannel(
            name=name if len(name.encode()) <= _LONGEST_NAME else "",
            rate=recipe.rate or 0.0,
            type="i16" if is_short(name, **dict(recipe.calibration)) else "f32",
            **dict(recipe.calibration),
        )
        for name, recipe in {recipe.channel: recipe for recipe in recipes_of(monitors)}.items()
    ]


@dataclass(frozen=True)
class TapePlanner:
    """For an image of these `monitors`, with their flags if it has them."""

    monitors: Sequence[Monitor]
    channels: Sequence[CaptureChannel]
    trigger: Trigger | None
    baud: int
    shares_bus: bool
    """Whether its link is a Modbus line too, on which each frame must be asked for."""
    tables_in_ram: bool

    def choices(self, room: int) -> Iterator[Taping]:
        """For so many bytes, the best first. The others are for an image that turns out too large or slow."""
        tries = ((room, True), (room * 3 // 4, True), (room, False), (room // 2, False))
        yield from filter(None, dict.fromkeys(self.within(*one) for one in tries))

    def within(self, room: int, samples: bool = True) -> Taping | None:
        """The features of one cycle of an alarm come first, then the stream, then more of the alarm."""
        detectors = len(self.monitors)
        own = max(len(monitor.features) for monitor in self.monitors)
        row = max(len((monitor.unfamiliar or monitor).features) for monitor in self.monitors)
        if (room := room - 4 * detectors * (2 * row - own) - 16) < 0:
            return None
        needed = math.ceil(needed_baud(self.channels, MONITOR_PAYLOAD) * (1 + self.shares_bus))
        found = Taping(needs_baud=needed if needed > self.baud else None)
        lengths = self._lengths()
        if samples := samples and len(self.channels) <= MOST_CHANNELS:
            table = sum(17 + len(one.name.encode()) for one in self.channels) if self.tables_in_ram else 0
            spare = room - 24 - table
            queue = 0 if found.needs_baud else self._queue(spare - self._bytes(self._keeping(found, 1, own)))
            if queue:
                found = found.model_copy(update={"queue": queue, "channels": tuple(self.channels)})
                room = spare = spare - queue
        counts = range(max(monitor.runtime.votes for monitor in self.monitors), 0, -1)
        if samples and lengths:
            size = sum(n * (1 + one.encoding.size) for one, n in zip(self.channels, lengths, strict=True))
            sized = {"sample_bytes": (size + 5) // 4 * 4, "channels": tuple(self.channels)}
            for kept in counts:
                if self._fits(one := self._keeping(found, kept, own).model_copy(update=sized), spare):
                    return one
        plain = (self._keeping(found, kept, width) for kept in counts for width in (row, own))
        return next((one for one in plain if self._fits(one, room)), found if found.queue else None)

    def _keeping(self, taping: Taping, most: int, features: int) -> Taping:
        votes = tuple(monitor.runtime.votes for monitor in self.monitors)
        cycles = tuple(min(most, one) for one in votes)
        return taping.model_copy(update={"cycles": cycles, "votes": votes, "features": features})

    def _bytes(self, taping: Taping) -> int:
        """What rw_keep.c takes. A channel that only triggers has a trim too."""
        detectors = len(self.monitors)
        slot = 4 * (4 + len(self.channels) + detectors * taping.features) + taping.sample_bytes
        return taping.slots * slot + detectors * (28 + 2 * max(taping.cycles))

    def _fits(self, taping: Taping, room: int) -> bool:
        return taping.slots <= _MOST_SLOTS and self._bytes(taping) <= room

    def _queue(self, room: int) -> int:
        """It must hold the samples from before a trigger, which come at once. Beyond that, it is modest."""
        sizes = {one: 1 + one.encoding.size for one in self.channels}
        burst = sum(self._as_many(self.trigger.before, one) * sizes[one] for one in sizes if self.trigger)
        flow = sum(one.rate * size for one, size in sizes.items())
        size = 2 ** math.ceil(math.log2(burst + _LEAST_QUEUE))
        while size < min(burst + max(flow * _QUEUE_SECONDS, 512), _MOST_QUEUE) and 2 * size <= room / 4:
            size *= 2
        return int(size) if size <= min(room, _MOST_QUEUE) else 0

    def _as_many(self, samples: int, channel: CaptureChannel) -> int:
        """Of the `channel`, while the trigger's has these `samples`."""
        assert self.trigger
        pace = channel.rate / self.trigger.rate if channel.rate and self.trigger.rate else 1
        return samples and math.ceil(samples * pace) + 1

    def _lengths(self) -> list[int] | None:
        """Each channel's most samples in a cycle that votes; None if nothing bounds them."""
        found = []
        for name, channel in zip(device_channels(self.monitors), self.channels, strict=True):
            cut = self._as_many(self.trigger.samples, channel) if self.trigger else None
            if not (most := cut or allowed_lengths(self.monitors, name)[1]):
                return None
            found.append(most)
        return found
