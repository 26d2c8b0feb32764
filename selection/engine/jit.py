"""How the kernels are compiled and cached."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numba import njit
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from ...core.workspace.files import text_digest

Function = TypeVar("Function", bound=Callable[..., Any])

# Kernels never allocate, so they need no reference counts, which would cost more than a small node does.
# There is no fastmath: every machine must round a gain alike, or ties would break differently.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


class _PartOfKernel(JITCodeLibrary):  # type: ignore[misc]
    """Hands its code on as it is, to be optimised and translated once, within the kernel.

    Numba would do both again at every level of calls, which adds a quarter to the first use.
    """

    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()
        for module, linkage in (
            (self._shared_module, "linkonce_odr"),
            (self._final_module, "available_externally"),
        ):
            for function in module.functions:
                if not function.is_declaration:
                    function.linkage = linkage


class _PartCompiler(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        self.state.library = _PartOfKernel(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        return super().define_pipelines()


def inner(function: Function) -> Function:
    """A part of a kernel. Only compiled code may call it."""
    options = {"no_cpython_wrapper": True, "forceinline": True, "pipeline_class": _PartCompiler}
    return cast(Function, njit(**options, **_OPTIONS)(function))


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
