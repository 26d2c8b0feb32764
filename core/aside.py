"""A second process, for work that changes nothing and whose libraries take seconds to load.

It is a plain program and no `multiprocessing` child, which would run a user's script again from the top.
"""

import gc
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from importlib import import_module
from typing import ParamSpec, TypeVar, cast

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

_START = (
    "import pickle, signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    f"sys.path[:], modules = pickle.load(sys.stdin.buffer); from {__name__} import serve; serve(modules)"
)
_open: ContextVar[tuple["subprocess.Popen[bytes]", threading.Lock] | None] = ContextVar("open", default=None)


@contextmanager
def second_process(modules: Sequence[str]) -> Iterator[None]:
    """Within the block, `aside` works in a process that begins at once to load these `modules`."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen([sys.executable, "-P", "-c", _START], **pipes)  # type: ignore[call-overload]
    token = _open.set((process, threading.Lock()))
    try:
        with suppress(OSError):
            _send(process, (sys.path, modules))
        yield
    finally:
        _open.reset(token)
        process.kill()
        with suppress(OSError), process:  # closes its pipes
            pass


def aside(function: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
    """Call it in the `second_process`, if there is one. What fails there is done here, to fail aloud."""
    if opened := _open.get():
        process, turn = opened
        with turn, suppress(OSError, EOFError, pickle.UnpicklingError):
            _send(process, (function, args, kwargs))
            assert process.stdout
            return cast(Result, pickle.load(process.stdout))
    return function(*args, **kwargs)


def _send(process: "subprocess.Popen[bytes]", message: object) -> None:
    assert process.stdin
    process.stdin.write(pickle.dumps(message))
    process.stdin.flush()


def serve(modules: Sequence[str]) -> None:
    """The second process. It ends with the first one's pipe, or with any error."""
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints is no answer
    gc.disable()  # it lives for seconds, and collecting would take a fifth of them
    for module in modules:
        import_module(module)
    while True:
        function, args, kwargs = pickle.load(sys.stdin.buffer)
        answers.write(pickle.dumps(function(*args, **kwargs)))
        answers.flush()
