"""How the kernels are compiled and cached."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate, so they need no reference counts, which would cost more than a small node does.
# There is no fastmath: every machine must round a gain alike, or ties would break differently.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}
_KERNEL_FILES = ("jit", "bits", "lanes", "cuts", "state", "walk", "sweep")


def inner(function: Function) -> Function:
    """A part of a kernel. Only compiled code may call it."""
    return cast(Function, njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))


def kernel(function: Function) -> Function:
    """A function that Python calls. It releases the interpreter lock, and is cached on disk."""
    # Numba notices an edit only in the function's own file, but names the cache after the function.
    function.__qualname__ += f"_{_sources_digest()}"
    try:
        return cast(Function, njit(cache=True, nogil=True, **_OPTIONS)(function))
    except RuntimeError:  # no folder for the cache is writable
        return cast(Function, njit(nogil=True, **_OPTIONS)(function))


def _sources_digest() -> str:
    sources = (Path(__file__).with_name(f"{name}.py").read_bytes() for name in _KERNEL_FILES)
    return hashlib.sha256(b"".join(sources)).hexdigest()[:8]
