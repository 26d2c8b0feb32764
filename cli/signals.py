"""Services and CI jobs stop a command with SIGTERM, which should end it as tidily as Ctrl-C does."""

import contextlib
import signal
import threading
from collections.abc import Iterator


@contextlib.contextmanager
def termination_as_interrupt() -> Iterator[None]:
    with contextlib.ExitStack() as leaving:
        if threading.current_thread() is threading.main_thread():
            earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
            leaving.callback(signal.signal, signal.SIGTERM, earlier or signal.SIG_DFL)
        yield
