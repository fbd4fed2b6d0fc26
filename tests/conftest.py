"""Every test that takes `device` runs on the CPU and on CUDA.

CUDA is the real GPU where there is one, and otherwise the same kernels run on the host.
"""

import gc
import os
import shutil
import signal
import threading
from functools import cache

import pytest
from hypothesis import HealthCheck, settings

from gblas.backends import devices
from gblas.backends.cuda import driver
from gblas.backends.tuning import tuned

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("GBLAS_TEST_EXAMPLES", "25")),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# Numba keeps millions of objects, which the collector would otherwise walk again and again.
gc.set_threshold(100_000, 20, 100)


@cache
def has_gpu():
    return driver.has_gpu()


@cache
def open_cuda():
    if not has_gpu():
        from tests.host_gpu import host_backend

        devices._opened["cuda:0"] = host_backend()
    elif os.environ.get("GBLAS_TEST_NO_POOL"):
        # compute-sanitizer sees an overrun only if each array is an allocation of its own.
        import cupy

        def exact(size):
            # An atomic on a narrow value reads its whole word, and leaves the padding as it is.
            padding = -size % 4
            start = cupy.cuda.MemoryPointer(cupy.cuda.Memory(size + padding), 0)
            (start + size).memset_async(0, padding)
            return start

        cupy.cuda.set_allocator(exact)
    return "cuda:0"


def pytest_configure(config):
    # A job started in the background ignores Ctrl-C, which some tests send.
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, signal.default_int_handler)
    config.addinivalue_line("markers", "gpu: needs a real GPU")
    config.addinivalue_line("markers", "kernels: quick and direct; run under compute-sanitizer")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu") and not has_gpu():
        pytest.skip("needs a real GPU")
    # Undoing a patch on a backend leaves the old method on it, where it hides one on the class.
    for backend in devices._opened.values():
        for name in [name for name in vars(backend) if callable(getattr(type(backend), name, 0))]:
            delattr(backend, name)


@pytest.fixture(scope="module", autouse=True)
def short_collections():
    """What earlier modules left alive, mostly Numba's, is never walked again."""
    gc.collect()
    gc.freeze()


@pytest.fixture
def cpu(monkeypatch):
    monkeypatch.setenv("GBLAS_DEVICE", "cpu")
    return "cpu"


@pytest.fixture
def cuda():
    if not has_gpu() and not shutil.which("g++"):
        pytest.skip("needs a GPU, or g++ to run the kernels on the host")
    return open_cuda()


@pytest.fixture(params=["cpu", "cuda"])
def device(request, monkeypatch):
    """The device's name. It is also the default device during the test."""
    name = "cpu" if request.param == "cpu" else request.getfixturevalue("cuda")
    monkeypatch.setenv("GBLAS_DEVICE", name)
    return name


@pytest.fixture
def tune():
    """`tune(direction="push")` forces a kernel variant for the rest of the test."""
    entered = []

    def force(**settings):
        entered.append(tuned(**settings))
        entered[-1].__enter__()

    yield force
    for context in reversed(entered):
        context.__exit__(None, None, None)
