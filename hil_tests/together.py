"""Work on several devices at once, each in a thread of its own, that Ctrl-C reaches."""

import contextlib
import contextvars
import threading
import time
from collections.abc import Callable, Sequence
from typing import TypeVar

from ..core.progress import showing
from ..deploy.link.client import heed_interrupt, interrupt

Item = TypeVar("Item")
Result = TypeVar("Result")

_LOOK_SECONDS = 0.1


def at_once(items: Sequence[Item], work: Callable[[Item], Result], stop: threading.Event) -> list[Result]:
    """What the `work` gives for each of the `items`, once all have ended.

    Ctrl-C sets `stop`, and so does an exception from any `work`. Each then gets a `KeyboardInterrupt` at its
    next question to a device, or step of progress. The exception is raised on, and so is an interrupt
    unless every `work` has taken it as the end of its job.
    """
    results: dict[int, Result] = {}
    raised: list[BaseException] = []

    def perform(number: int) -> None:
        interrupt.set(stop)
        try:
            with showing(lambda *_: contextlib.nullcontext(lambda _steps: heed_interrupt())):
                results[number] = work(items[number])
        except BaseException as error:  # for the main thread to raise
            raised.append(error)
            stop.set()

    def await_all() -> None:
        """In steps, as Windows cannot interrupt an endless wait."""
        while len(results) + len(raised) < len(items):
            time.sleep(_LOOK_SECONDS)

    for number in range(len(items)):  # daemons, so that a second Ctrl-C need not wait for a silent port
        threading.Thread(target=contextvars.copy_context().run, args=(perform, number), daemon=True).start()
    try:
        await_all()
    except KeyboardInterrupt:
        stop.set()
        await_all()
    if raised:
        raise raised[0]
    return [results[number] for number in range(len(items))]
