"""Raw samples sent to a device, and what it makes of them compared with the host."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from ...core.arrays import Floats, Singles
from ...core.errors import DeviceError
from ...core.features.compute import compute_feature, device_tolerance
from ...core.models.tree import singles
from ...core.monitor import Monitor
from ...core.runtime import VoteCounter
from ...core.workspace.records import Record
from ...deploy.link.client import MOST_REBOOTS, Device
from ...deploy.link.protocol import Capability, Status
from ...deploy.link.requests import SessionLostError
from ...deploy.runtime.sensor_limits import as_on_device, check_samples
from ...deploy.runtime.streams import device_channels

_PROBLEMS_KEPT = 10

Samples = Mapping[str, Floats]


class Replay(Record):
    """Counts are of cycles times detectors, and `features_outside` of single values."""

    cycles: int
    features_outside: int
    """Further from the host's than the tolerance allows."""
    worst_error: float
    """The largest error of a feature that both sides could compute, as a share of its tolerance."""
    mismatches: int
    """The score or alarm is not exactly the tree's on the device's own features."""
    state_mismatches: int
    """The sensor check, state, vote or count of cycles is not the host's."""
    decisions_differing: int
    """The alarm is not the host's, as a feature lay within the tolerance of a threshold. Not a fault."""
    sensor_faults: int
    blind: tuple[str, ...]
    """The ids of the monitors for which every cycle was a sensor fault."""
    longest_micros: int
    """From the end of a cycle to its decision, by the device's clock."""
    problems: tuple[str, ...]
    """The first few, in words."""

    @property
    def agrees(self) -> bool:
        return not (self.features_outside or self.mismatches or self.state_mismatches)


def replay(device: Device, monitors: Sequence[Monitor], cycles: Iterable[Samples]) -> Replay:
    """Replay each cycle's raw samples, given by channel name. The device's state is cleared first."""
    if Capability.SAMPLES not in device.info.capabilities:
        raise DeviceError(
            f"{device.url}: this firmware takes features only. Build it from a study of raw recordings."
        )
    comparison = _Comparison(monitors)
    for samples in cycles:
        comparison.add(samples, _answers(device, comparison, samples))
    return comparison.result()


def _answers(device: Device, comparison: "_Comparison", samples: Samples) -> list[tuple[Status, Singles]]:
    """A restart loses the cycle and the votes, so both sides start afresh and the cycle is sent again."""
    for _ in range(MOST_REBOOTS):
        reboots = device.counters.reboots
        try:
            if comparison.in_step == 0:
                device.clear()
            first = device.cycle([samples[name] for name in comparison.channels])
            statuses = [first, *map(device.status, range(1, device.info.detectors))]
            answers = [(status, device.features(number)) for number, status in enumerate(statuses)]
        except SessionLostError:
            pass
        else:
            if device.counters.reboots == reboots:
                return answers
        comparison.start_afresh()
    raise DeviceError(
        f"{device.url}: the device restarted {MOST_REBOOTS} times during cycle {comparison.cycles + 1}. "
        "Check its power and its watchdog."
    )


@dataclass
class _Comparison:
    monitors: Sequence[Monitor]
    cycles: int = 0
    features_outside: int = 0
    worst_error: float = 0.0
    mismatches: int = 0
    state_mismatches: int = 0
    decisions_differing: int = 0
    sensor_faults: int = 0
    longest_micros: int = 0
    problems: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.channels = device_channels(self.monitors)
        self._sighted: set[str] = set()
        self.start_afresh()

    @property
    def blind(self) -> tuple[str, ...]:
        return tuple(one.id for one in self.monitors if self.cycles and one.id not in self._sighted)

    def start_afresh(self) -> None:
        self.in_step = 0
        self._tallies = [VoteCounter(monitor.runtime) for monitor in self.monitors]

    def result(self) -> Replay:
        return Replay(**{name: getattr(self, name) for name in Replay.model_fields})

    def add(self, samples: Samples, answers: Sequence[tuple[Status, Singles]]) -> None:
        self.cycles += 1
        self.in_step += 1
        for monitor, tally, (status, features) in zip(self.monitors, self._tallies, answers, strict=True):
            self._compare_features(monitor, samples, features)
            self._compare_decision(monitor, samples, features, status)
            self._compare_state(monitor, samples, tally, status)
            self.sensor_faults += bool(status.sensor_faults)
            if not status.sensor_faults:
                self._sighted.add(monitor.id)
            self.longest_micros = max(self.longest_micros, status.micros)

    def _compare_features(self, monitor: Monitor, samples: Samples, features: Singles) -> None:
        for recipe, found in zip(monitor.recipe or (), features.tolist(), strict=True):
            sent = as_on_device(samples[recipe.channel])
            expected = compute_feature(sent, recipe)
            if found == float(singles(expected)) or (math.isnan(found) and math.isnan(expected)):
                continue
            allowed = device_tolerance(sent, recipe, expected) if math.isfinite(expected) else 0.0
            error = abs(found - expected)
            if allowed > 0 and math.isfinite(error / allowed):
                self.worst_error = max(self.worst_error, error / allowed)
            if not error <= allowed:
                self.features_outside += 1
                self._note(f"{recipe.feature} is {found:.9g}; the host has {expected:.9g} +- {allowed:.2g}")

    def _compare_decision(
        self, monitor: Monitor, samples: Samples, features: Singles, status: Status
    ) -> None:
        score, alarm = monitor.scores([features])[0], bool(monitor.alarms([features])[0])
        if (singles(status.score).tobytes(), status.alarm) != (score.tobytes(), alarm):
            self.mismatches += 1
            self._note(
                f"on its own features the device gives score {status.score:.9g} and alarm {status.alarm}; "
                f"monitor {monitor.id} gives {score:.9g} and {alarm}"
            )
        on_host = [compute_feature(samples[recipe.channel], recipe) for recipe in monitor.recipe or ()]
        self.decisions_differing += status.alarm != bool(monitor.alarms([on_host])[0])

    def _compare_state(self, monitor: Monitor, samples: Samples, tally: VoteCounter, status: Status) -> None:
        finding = check_samples(monitor.runtime, monitor.recipe or (), samples)
        state = tally.add(status.alarm, finding is not None)
        faults = finding.faults if finding else ()
        if status.timed_out and monitor.runtime.timeout and not finding:  # the host was slow to ask
            state, faults = tally.time_out(), status.sensor_faults
        expected = state, tally.votes, faults, self.in_step
        found = status.state, status.votes, status.sensor_faults, status.cycles
        if found != expected:
            self.state_mismatches += 1
            self._note(f"state, votes, sensor faults and cycles are {found}; the host has {expected}")

    def _note(self, problem: str) -> None:
        if len(self.problems) < _PROBLEMS_KEPT:
            self.problems.append(f"cycle {self.cycles}: {problem}")
