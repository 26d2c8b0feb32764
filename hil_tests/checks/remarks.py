"""Whether a device says of its cycles what the host does: that they are unfamiliar, and what moved most."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ...core.arrays import Singles
from ...core.errors import InputError
from ...core.features.compute import compute_feature, device_tolerance
from ...core.models.tree import singles
from ...core.monitor import Flag, Monitor
from ...core.text import count
from ...data.cycles.cases import iter_samples
from ...deploy.link.client import Device
from ...deploy.link.protocol import Capability, Remarks, Status
from ...deploy.runtime.sensor_limits import as_on_device
from ...deploy.runtime.streams import device_channels
from ..result import CheckName
from .behaviour import DeviationError, NotApplicableError, UntestedError, sound_rows
from .replay import Samples
from .subject import Subject

_PAIRS, _REPLAYED_CYCLES = 10, 3
_HALVINGS = 40
_LONGEST_WARMUP = 2000
_IN_WORDS = {None: "not known", False: "familiar", True: "unfamiliar"}


def remark_checks(
    device: Device, number: int, subject: Subject, subjects: Sequence[Subject]
) -> dict[CheckName, Callable[[], str]]:
    """Those that the monitor of `subject` calls for, as the detector of this `number` among `subjects`."""
    checks: dict[CheckName, Callable[[], str]] = {}
    if flag := subject.monitor.unfamiliar:
        checks["unfamiliar"] = lambda: _check_flag(device, number, flag, subject, subjects)
    if subject.monitor.distance:
        checks["moved"] = lambda: _check_moved(device, number, subject)
    return checks


def rows_at_the_edge(flag: Flag, subject: Subject) -> Singles:
    """Pairs of the flag's features, familiar and then unfamiliar, with next to nothing between them.

    Each pair lies in a random direction from a design cycle, so any wrong constant moves some edge.
    """
    design, random = subject.snapshot.design.columns(flag.features), np.random.default_rng(0)
    known = design[~flag.alarms(design)]
    starts = known[random.integers(len(known), size=_PAIRS)]
    spread = np.ma.masked_invalid(known).std(axis=0).filled(0) + 1e-6 * (1 + np.abs(starts))
    directions = spread * random.normal(size=starts.shape)
    own = len(subject.monitor.features)
    if own < len(flag.features):  # these stay within the limits of a ready table's sensor checks
        directions[::2, :own] = 0
    near, far = np.zeros((_PAIRS, 1)), np.full((_PAIRS, 1), 1000.0)
    for _ in range(_HALVINGS):
        middle = (near + far) / 2
        beyond = flag.alarms(starts + middle * directions)[:, None]
        near, far = np.where(beyond, near, middle), np.where(beyond, middle, far)
    return singles(np.stack([starts + near * directions, starts + far * directions], 1)).reshape(
        2 * _PAIRS, -1
    )


class _Tally:
    """Compares a detector's cycles with the host's, one by one from a cleared state."""

    def __init__(self, monitor: Monitor, flag: Flag) -> None:
        self._monitor, self._flag = monitor, flag
        self.answers: list[bool | None] = []

    def add(self, row: Singles, status: Status, what: str) -> None:
        is_known = len(row) == len(self._flag.features) and not status.sensor_faults
        expected = bool(self._flag.alarms([row])[0]) if is_known else None
        self.answers.append(expected)
        found, flagged = status.remarks or Remarks(), self.answers.count(True)
        score = self._monitor.scores([row[: len(self._monitor.features)]])[0]
        if found.unfamiliar != expected:
            problem = f"is {_IN_WORDS[found.unfamiliar]} to the device, and {_IN_WORDS[expected]} to the host"
        elif found.unfamiliar_cycles != flagged and not status.timed_out:
            problem = f"brings the count of unfamiliar cycles to {found.unfamiliar_cycles}, not {flagged}"
        elif status.score != score:
            problem = f"scores {status.score:.9g}, not the host's {score:.9g}"
        else:
            return
        raise DeviationError(f"Cycle {len(self.answers)}, {what}, {problem}.")


def _check_flag(
    device: Device, number: int, flag: Flag, subject: Subject, subjects: Sequence[Subject]
) -> str:
    if (held := device.info.flag(number)) is None:
        raise NotApplicableError("The firmware was built without the flag.")
    if held != (flag.id, len(flag.features)):
        raise DeviationError(f"The device holds the flag {held.id}, not {flag.id}. Build and flash it again.")
    rows, tally = rows_at_the_edge(flag, subject), _Tally(subject.monitor, flag)
    device.clear()
    for row in rows if device.info.takes_all(number) else ():
        tally.add(row, device.feed(row, number), "fed at the flag's threshold")
    own = rows[-1, : len(subject.monitor.features)]
    tally.add(own, device.feed(own, number), "fed as the monitor's features alone")
    fed = len(tally.answers)
    if (
        flag.recipe
        and Capability.SAMPLES in device.info.capabilities
        and device.info.detectors == len(subjects)
    ):
        channels = device_channels([one.monitor for one in subjects])
        for samples in _some_samples(subject, channels):
            device.cycle([samples[name] for name in channels])
            status, found = device.status(number), device.flag_features(number)
            _compare_features(flag, samples, found)
            tally.add(found, status, "replayed")
    if all(answer is None for answer in tally.answers):
        raise UntestedError("No cycle could be fed or replayed without a sensor fault.")
    answers = ", ".join(f"{tally.answers.count(answer)} {words}" for answer, words in _IN_WORDS.items())
    return (
        f"{fed} fed and {count(len(tally.answers) - fed, 'replayed cycle')} agree with the host: {answers}."
    )


def _some_samples(subject: Subject, channels: Sequence[str]) -> Iterator[Samples]:
    """Design cycles, and last one that is sorted: within the sensors' limits, and unlike any machine's."""
    design = subject.snapshot.design.own
    rows = np.unique(np.linspace(0, len(design) - 1, _REPLAYED_CYCLES).astype(np.int64))
    try:
        cycles = list(iter_samples(subject.snapshot, design.take(rows), channels))
    except InputError:  # the check of replay says so
        return
    yield from cycles
    yield {name: np.sort(samples) for name, samples in cycles[0].items()}


def _compare_features(flag: Flag, samples: Samples, features: Singles) -> None:
    for recipe, found in zip(flag.recipe or (), features.tolist(), strict=True):
        sent = as_on_device(samples[recipe.channel])
        expected = compute_feature(sent, recipe)
        allowed = device_tolerance(sent, recipe, expected) if np.isfinite(expected) else 0.0
        if not (np.array_equal(found, singles(expected), equal_nan=True) or abs(found - expected) <= allowed):
            raise DeviationError(
                f"The flag's {recipe.feature} is {found:.9g}; the host has {expected:.9g} +- {allowed:.2g}."
            )


def _check_moved(device: Device, number: int, subject: Subject) -> str:
    monitor, row = subject.monitor, sound_rows(subject).get(True)
    if row is None or monitor.runtime.warmup > _LONGEST_WARMUP:
        raise NotApplicableError("No alarm can be raised within the sensor limits and the warm-up.")
    if Capability.REMARKS not in device.info.capabilities:
        raise NotApplicableError("The firmware does not say what moved.")
    status = device.clear()
    for _ in range(monitor.runtime.warmup + monitor.runtime.votes):
        status = device.feed(row, number)
    (moves,) = monitor.moved([row])
    expected = tuple((monitor.features.index(name), float(singles(size))) for name, size in moves)
    if (found := (status.remarks or Remarks()).moved) != expected:
        raise DeviationError(f"By number and size, the device names {found}, and the host {expected}.")
    return f"An alarm names what the host does: {'; '.join(map(str, moves))}."
