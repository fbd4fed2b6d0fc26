import logging
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import gblas as gb
from gblas import semirings as sr
from gblas.backends import devices
from gblas.backends.cuda import context
from tests import spec
from tests.spec import entries, matrix_of, random_matrix, vector_of


@pytest.fixture
def machine(monkeypatch):
    """`machine(driver=...)` is one without CuPy, on which no GPU has been opened."""

    def pretend(*, driver):
        monkeypatch.setattr(devices, "_driver_present", lambda: driver)

    monkeypatch.setattr(devices, "_opened", {"cpu": devices.backend_for("cpu")})
    monkeypatch.setitem(sys.modules, "cupy", None)
    monkeypatch.delenv("GBLAS_DEVICE", raising=False)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    devices._automatic.cache_clear()
    yield pretend
    devices._automatic.cache_clear()


@pytest.mark.filterwarnings("error")
def test_without_a_gpu_the_default_is_the_cpu_and_asking_raises(machine, monkeypatch):
    machine(driver=False)
    assert gb.Vector([1]).device == "cpu"
    with pytest.raises(RuntimeError, match=r"cuda:0 is not usable.*no NVIDIA driver"):
        gb.Vector([1], device="cuda")
    monkeypatch.setenv("GBLAS_DEVICE", "cuda")
    with pytest.raises(RuntimeError, match=r"GBLAS_DEVICE.*not usable"):
        gb.Vector([1])


def test_an_unusable_gpu_warns_once_with_the_fix(machine):
    machine(driver=True)
    with pytest.warns(RuntimeWarning, match="CuPy cannot be imported.*cuda13") as warnings:
        assert [gb.Vector([1]).device for _ in range(2)] == ["cpu", "cpu"]
    assert len(warnings) == 1


def test_unknown_devices(monkeypatch):
    for name in ("gpu", "cuda:", "cuda:-1", ""):
        with pytest.raises(ValueError, match="unknown device"):
            gb.Vector([1], device=name)
    with pytest.raises(TypeError, match="device must be"):
        gb.Vector([1], device=0)
    monkeypatch.setenv("GBLAS_DEVICE", "tpu")
    with pytest.raises(ValueError, match=r"GBLAS_DEVICE.*tpu"):
        gb.Vector([1])


@pytest.mark.gpu
def test_a_working_gpu_is_the_default(monkeypatch):
    monkeypatch.delenv("GBLAS_DEVICE", raising=False)
    assert gb.Vector([1]).device == "cuda:0"
    with pytest.raises(RuntimeError, match="cuda:99 is not usable"):
        gb.Vector([1], device="cuda:99")


def test_the_log_names_the_kernel_and_direction(device, caplog):
    caplog.set_level(logging.DEBUG, "gblas")
    A, one, full = spec.path_graph(99), vector_of({0: 1}, 99), gb.Vector(np.ones(99, "f4"))
    for expected, work in [
        (f"push kernel on {device}", lambda: gb.matmul(one, A, sr.min_plus)),
        (f"pull kernel on {device}", lambda: gb.matmul(A, full, sr.min_plus)),
        ("push and 0 pull", lambda: gb.algorithms.bfs(A, 0)),
        ("relax kernel", lambda: gb.algorithms.sssp(A, 0)),
    ]:
        caplog.clear()
        work()
        assert expected in caplog.text


def test_threads_share_a_matrix(device, tune):
    tune(threads_from=16)
    a = random_matrix(0, (60, 60), 400, 1, 9)
    A = matrix_of(a, (60, 60)).T

    def distances(source):
        return entries(gb.algorithms.sssp(A, source).distances)

    with ThreadPoolExecutor(4) as pool:
        found = list(pool.map(distances, range(12)))
    assert found == [spec.fixpoint({s: 0}, spec.transposed(a), sr.min_plus) for s in range(12)]


@pytest.mark.parametrize("has_cupy", [False, True])
def test_the_head_start_needs_cupy_and_survives_a_missing_driver(monkeypatch, has_cupy):
    opened = []

    def no_driver(name):
        opened.append(name)
        raise OSError(name)

    monkeypatch.delitem(sys.modules, "cupy", raising=False)
    monkeypatch.setattr(context, "find_spec", lambda _: has_cupy)
    monkeypatch.setattr(context.ctypes, "CDLL", no_driver)
    with context.starting_context(0):
        pass
    assert len(opened) == has_cupy
