"""Starting a GPU while CuPy is imported. Each takes about a fifth of a second."""

from __future__ import annotations

import ctypes
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec

_DRIVER = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"


@contextmanager
def starting_context(index: int) -> Iterator[None]:
    """Only a head start: CuPy takes the same context, and meets any error again."""
    thread = threading.Thread(target=_start, args=(index,), name="gblas-context")
    if "cupy" not in sys.modules and find_spec("cupy"):
        with suppress(RuntimeError):  # the interpreter is shutting down, or is out of threads
            thread.start()
    try:
        yield
    finally:
        if thread.is_alive():
            thread.join()


def _start(index: int) -> None:
    with suppress(OSError, AttributeError):
        driver, device, context = ctypes.CDLL(_DRIVER), ctypes.c_int(), ctypes.c_void_p()
        if not (driver.cuInit(0) or driver.cuDeviceGet(ctypes.byref(device), index)):
            driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), device)
