"""One job on all the devices of a rig file, each in a thread of its own."""

import contextlib
import contextvars
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Generic, Self, TypeVar

from pydantic import SerializeAsAny

from ..core.errors import InputError, RigwatchError
from ..core.progress import Advance, showing, task
from ..core.spelling import option
from ..core.workspace.records import Record
from ..deploy.flashing.keeping import require_unit
from ..deploy.link.client import Device, heed_interrupt, interrupt
from ..hil_tests.bench import Target

Result = TypeVar("Result", bound=Record)

_WORST_FIRST = (1, 3, 2, 4, 0)
"""Exit statuses, as `hil` ranks them: a failed check, a failed device, bad input, an open question."""
_LOOK_SECONDS = 0.1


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


def on_each(
    targets: Sequence[Target],
    work: Callable[[Target], Result],
    doing: str | None,
    *,
    at_most: int | None = None,
    stop: threading.Event | None = None,
) -> Fleet[Result]:
    """Do the `work` on all `targets` at once. One's error is its outcome, and does not stop the others.

    Ctrl-C is raised in each `work` at its next question to a device, or step of progress. It is raised on
    once all have ended, unless every one has taken it as the end of its job.

    Args:
        targets: From `load_rig`.
        work: The `exit_status` of its result, if that has one, is the device's.
        doing: What the progress display says; None shows none.
        at_most: How many may be at work at a time.
        stop: Setting it interrupts every `work`, as Ctrl-C does.
    """
    stop, places = stop or threading.Event(), threading.Semaphore(at_most or len(targets))
    ended: dict[str | None, DeviceOutcome[Result] | BaseException] = {}

    def perform(target: Target, advance: Advance | None) -> None:
        interrupt.set(stop)
        try:
            with places, showing(lambda *_: contextlib.nullcontext(lambda _steps: heed_interrupt())):
                heed_interrupt()
                ended[target.name] = _outcome(work, target)
        except BaseException as error:  # for the main thread to raise
            ended[target.name] = error
        if advance:
            advance(1)

    with task(doing, len(targets)) if doing else contextlib.nullcontext() as advance:
        for target in targets:  # daemons, so that a second Ctrl-C need not wait for a silent port
            run = contextvars.copy_context().run
            threading.Thread(target=run, args=(perform, target, advance), daemon=True).start()
        try:
            _await(lambda: len(ended) == len(targets))
        except KeyboardInterrupt:
            stop.set()
            _await(lambda: len(ended) == len(targets))
    outcomes = {}
    for target in targets:
        if isinstance(outcome := ended[target.name], BaseException):
            raise outcome
        outcomes[target.name or ""] = outcome
    return Fleet(devices=outcomes)


def _outcome(work: Callable[[Target], Result], target: Target) -> DeviceOutcome[Result]:
    try:
        result = work(target)
    except RigwatchError as error:
        return DeviceOutcome(error=str(error), exit_status=error.exit_status)
    return DeviceOutcome(result=result, exit_status=getattr(result, "exit_status", 0))


def _await(is_over: Callable[[], bool]) -> None:
    """In steps, as Windows cannot interrupt an endless wait."""
    while not is_over():
        time.sleep(_LOOK_SECONDS)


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
                "out; the rig file says that for each."
            )
