"""How much memory a block of code takes at its peak, whoever allocates it."""

import re
import time
import tracemalloc
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

# Reading a small file takes under 12 MiB, and the first one also imports the parsers.
CAP = 64 << 20


@contextmanager
def tracing():
    """For a whole test, as Python crashes if tracing stops while a thread of Arrow's awakes."""
    tracemalloc.start()
    try:
        yield _peaks
    finally:
        time.sleep(0.1)  # those threads let go of a file's bytes just after a read has returned
        tracemalloc.stop()


@contextmanager
def _peaks():
    """Gives a dict that is filled with bytes by allocator on leaving, also after an error.

    "resident" finds what C++ takes outside Arrow's pool, as Thrift does for a Parquet footer.
    """
    found = {}
    has_resident = _reset_resident_peak()
    resident, arrow = has_resident and _resident_peak(), _arrow_total()
    tracemalloc.reset_peak()
    traced, _ = tracemalloc.get_traced_memory()
    try:
        yield found
    finally:
        found["Python and NumPy"] = tracemalloc.get_traced_memory()[1] - traced
        found["Arrow"] = _arrow_total() - arrow
        if has_resident:
            found["resident"] = _resident_peak() - resident


def _arrow_total():
    """The pool's own peak cannot be reset, so all that it has ever given out stands in for it."""
    pool = pa.default_memory_pool()
    return getattr(pool, "total_bytes_allocated", pool.max_memory)()  # old pyarrow has no total


def _reset_resident_peak():
    try:
        Path("/proc/self/clear_refs").write_text("5")
    except OSError:  # only Linux has it
        return False
    return True


def _resident_peak():
    return int(re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())[1]) << 10
