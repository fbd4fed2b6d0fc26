"""Numba's kernels, kept in our own cache.

Numba's cache needs a source file in a folder that it can write, runs damaged code unchecked, and
has an index that two processes can mix up.
"""

from __future__ import annotations

import os
import pickle
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import Any

import llvmlite
import numba
import numpy as np
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock

from gblas.backends.cache import digest, read_cached, write_cached

# Without Numba's runtime no array is reference counted, and none can be allocated.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_TOOLS = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)

inlined = numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)

if hasattr(os, "register_at_fork"):  # or a child would wait for a thread that it does not have
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


def kernel(function: Callable[..., Any]) -> Any:
    """By its first call, its qualified name must tell all the source that it uses."""
    if numba.config.DISABLE_JIT:
        raise RuntimeError("gblas's CPU kernels cannot run uncompiled: unset NUMBA_DISABLE_JIT")
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    dispatcher._cache = _Cache(function)
    dispatcher.compile = partial(_off_the_main_thread, dispatcher.compile)
    return dispatcher


def _off_the_main_thread(compile: Callable[[Any], Any], signature: Any) -> Any:
    """On it, Ctrl-C would wait for LLVM, and be lost if it came in one of llvmlite's callbacks."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or global_compiler_lock.is_locked():  # by this thread
        return compile(signature)
    compiled: Future[Any] = Future()

    def work() -> None:
        try:
            compiled.set_result(compile(signature))
        except BaseException as error:
            compiled.set_exception(error)

    try:
        threading.Thread(target=work, name="gblas-compiler").start()
    except RuntimeError:  # the interpreter is shutting down, or is out of threads
        return compile(signature)
    return compiled.result()


class _Cache(NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def _file(self, signature: Any, codegen: Any) -> str:
        settings = _OPTIONS, numba.config.BOUNDSCHECK, numba.config.OPT
        name = self._function.__qualname__
        facts = name, signature, codegen.magic_tuple(), _TOOLS, settings
        return f"cpu/{digest(repr(facts))}.bin"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        stored = read_cached(self._file(sig, target_context.codegen()))
        if stored is None:
            return None
        target_context.refresh()
        return CompileResult._rebuild(target_context, *pickle.loads(stored))

    def save_overload(self, sig: Any, cres: Any) -> None:
        if not cres.library.has_dynamic_globals:
            # Helpers hold no Python objects, and their environments would name modules that a
            # later process may not have.
            *compiled, _helpers_environments = cres._reduce()
            write_cached(self._file(sig, cres.codegen), serialize.dumps((*compiled, ())))
