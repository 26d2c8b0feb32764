"""How the kernels are compiled and cached."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit

from ...core.workspace.files import text_digest

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate, so they need no reference counts, which would cost more than a small node does.
# There is no fastmath: every machine must round a gain alike, or ties would break differently.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def inner(function: Function) -> Function:
    """A part of a kernel. Only compiled code may call it."""
    return cast(Function, njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))


def kernel(function: Function) -> Function:
    """A function that Python calls. It releases the interpreter lock, and is cached on disk."""
    # Numba notices an edit only in the function's own file, but names the cache after the function.
    function.__qualname__ += f"_{sources_digest()}"
    try:
        return cast(Function, njit(cache=True, nogil=True, **_OPTIONS)(function))
    except RuntimeError:  # no folder for the cache is writable
        return cast(Function, njit(nogil=True, **_OPTIONS)(function))


@cache
def sources_digest() -> str:
    """Differs between any two versions of the engine that might compile differently."""
    return text_digest(Path(__file__).parent.glob("*.py"))[:8]
