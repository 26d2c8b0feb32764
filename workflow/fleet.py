"""One job on all the devices of a rig file, with an outcome for each."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Generic, Self, TypeVar

from pydantic import SerializeAsAny

from ..core.errors import DeviceError, InputError, RigwatchError
from ..core.progress import ignore, task
from ..core.spelling import option
from ..core.verdict import EXIT_STATUS
from ..core.workspace.records import Record
from ..deploy.flashing.keeping import require_unit
from ..deploy.link.client import Device
from ..hil_tests.bench import Target, at_its_baud
from ..hil_tests.rig import load_rig
from ..hil_tests.standing import switched_on
from ..hil_tests.together import at_once
from .device import board_of
from .workspace import Workspace

Result = TypeVar("Result", bound=Record)

_WORST_FIRST = list(EXIT_STATUS.values())
"""As `hil` ranks its verdicts. Bad input for one device comes just after a device that failed."""
_WORST_FIRST.insert(_WORST_FIRST.index(DeviceError.exit_status) + 1, InputError.exit_status)


class DeviceOutcome(Record, Generic[Result]):
    result: SerializeAsAny[Result] | None = None
    """What the command gives for one device; null after an error."""
    error: str | None = None
    exit_status: int


class Fleet(Record, Generic[Result]):
    """What a command gives for a rig file."""

    devices: dict[str, DeviceOutcome[Result]]
    """By name, in the file's order."""

    @property
    def results(self) -> dict[str, Result]:
        """Of the devices that had no error."""
        return {name: one.result for name, one in self.devices.items() if one.result is not None}

    @property
    def exit_status(self) -> int:
        """The worst of the devices'."""
        return min((one.exit_status for one in self.devices.values()), key=_WORST_FIRST.index)

    def with_each(self, change: Callable[[Result], Result]) -> Self:
        """With this `change` to every result."""
        changed = {
            name: self.devices[name].model_copy(update={"result": change(one)})
            for name, one in self.results.items()
        }
        return self.model_copy(update={"devices": self.devices | changed})


def on_each(targets: Sequence[Target], work: Callable[[Target], Result], doing: str | None) -> Fleet[Result]:
    """Do the `work` on all `targets` `at_once`. One's error is its outcome, and does not stop the others.

    Args:
        targets: From `load_rig`.
        work: The `exit_status` of its result, if that has one, is the device's.
        doing: What the progress display says; None shows none.
    """
    with task(doing, len(targets)) if doing else contextlib.nullcontext(ignore) as advance:

        def perform(target: Target) -> tuple[str, DeviceOutcome[Result]]:
            outcome = _outcome(work, target)
            advance(1)
            return target.name or "", outcome

        return Fleet(devices=dict(at_once(targets, perform, threading.Event())))


def _outcome(work: Callable[[Target], Result], target: Target) -> DeviceOutcome[Result]:
    try:
        result = work(target)
    except RigwatchError as error:
        return DeviceOutcome(error=str(error), exit_status=error.exit_status)
    return DeviceOutcome(result=result, exit_status=getattr(result, "exit_status", 0))


def devices_in_service(rig: Path, workspace: Workspace | None) -> list[Target]:
    """Those of the `rig` file, each at the rate of the image that `flash` gives it."""
    targets = load_rig(rig)
    if workspace is None:
        return targets
    planned = board_of(workspace.device())
    return [at_its_baud(replace(one, board=one.board or planned), workspace) for one in targets]


@contextlib.contextmanager
def reached(target: Target) -> Iterator[Device]:
    """Switched on, and `connected`."""
    with switched_on(target) as port, connected(target, port) as device:
        yield device


@contextlib.contextmanager
def connected(target: Target, port: str) -> Iterator[Device]:
    """The device on the `port` that `switched_on` gave, unless it says that it is another unit."""
    with target.connect(port, None) as device:
        require_unit(device, target.name)
        yield device


def require_port_or_rig(port: object, rig: object, **for_a_port: object) -> None:
    """`for_a_port` holds the options that a rig file gives for each device; those not given are None."""
    if (port is None) == (rig is None):
        raise InputError(f"Say which device, with exactly one of {option('port')} and {option('rig')}.")
    if rig is not None:
        refuse_beside_rig(**for_a_port)


def refuse_beside_rig(**options: object) -> None:
    """Any of these `options` that is not None is for a single device."""
    for name, given in options.items():
        if given is not None:
            raise InputError(
                f"{option(name)}: it is for a single device, and does not go with {option('rig')}. Leave it "
                "out."
            )
