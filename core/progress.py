"""Long steps announce their progress here; whoever has a terminal decides how to show it."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar

Advance = Callable[[int], None]
Display = Callable[[str, int | None], AbstractContextManager[Advance]]

_display: ContextVar[Display | None] = ContextVar("display", default=None)


def ignore(_steps: int) -> None:
    """An `Advance` for callers that show nothing."""


def task(description: str, total: int | None = None) -> AbstractContextManager[Advance]:
    """`with task("Reading files", 598) as advance:` then `advance(1)` after each."""
    display = _display.get()
    return nullcontext(ignore) if display is None else display(description, total)


@contextmanager
def showing(display: Display | None) -> Iterator[None]:
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
