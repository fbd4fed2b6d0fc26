"""What a compiled loop compiles, allocates and visits, which decides its speed."""

import logging
import threading
from dataclasses import dataclass

import numpy as np
import pytest
import scipy.sparse

import gblas as gb
from benchmarks import textbook
from gblas import semirings as sr
from gblas.backends.cuda import compiler
from gblas.backends.devices import backend_for
from gblas.compiler import machine, sites
from gblas.compiler.machine import Machine
from tests.algorithms import test_progress
from tests.backends import test_nvrtc

nvrtc, backend, watch = test_nvrtc.nvrtc, test_nvrtc.backend, test_progress.watch


def path(size):
    return gb.Matrix(
        scipy.sparse.diags_array([1, 1], offsets=[-1, 1], shape=(size, size), dtype="f")
    )


@pytest.fixture
def runs(monkeypatch):
    """The executable of each run."""
    seen, real = [], Machine.run
    monkeypatch.setattr(Machine, "run", lambda self: seen.append(self._executable) or real(self))
    return seen


def test_other_values_and_graphs_share_a_plan(device, runs):
    search, rank = gb.jit(textbook.bfs), gb.jit(textbook.pagerank)
    for size, damping in ((40, 0.85), (90, 0.6)):
        A = path(size)
        assert search(A, size - 1).reduce(max) == size - 1
        ranks = rank(A, textbook.full(A, np.float32(1 / size)), size // 10, damping)
        assert ranks.reduce(np.add) == pytest.approx(1)
    assert [each.plan for each in runs[:2]] == [each.plan for each in runs[2:]]


def test_a_repeated_call_is_not_staged_again(cpu, runs):
    for source in (0, 7):
        assert gb.jit(textbook.bfs)(path(40), source).reduce(max) == 39 - source
    assert runs[0] is runs[1]


@dataclass
class Settings:
    scale: float
    shifts: list
    history: object = None  # which no loop names

    def scaled(self, value):
        return value * self.scale


def test_settings_in_objects_count_by_their_values(cpu, runs):
    @gb.jit
    def moved(x, settings, more):
        for k in range(2):
            shift = settings.shifts[k] + more["shift"]
            x = x.apply(settings.scaled).apply(lambda v: v + shift)
        return x[0]

    first = Settings(2.0, [1.0, 0.0], np.zeros(3))
    assert moved(gb.Vector([1.0]), first, {"shift": 0.0}) == 6
    first.scale, first.shifts[1] = 3.0, 5.0
    assert moved(gb.Vector([1.0]), Settings(2.0, [1.0, 0.0]), {"shift": 0.0}) == 6
    assert moved(gb.Vector([1.0]), first, {"shift": 0.0}) == 17
    assert moved(gb.Vector([1.0]), first, {"shift": 1.0}) == 21
    assert runs[0] is runs[1]
    assert len({each.plan for each in runs}) == 1


def test_no_pass_allocates(device, monkeypatch):
    search, counts, backend = gb.jit(textbook.bfs), [], backend_for(device)
    real = backend.empty
    monkeypatch.setattr(backend, "empty", lambda *args: counts.append(1) or real(*args))
    A, seen = path(200), []
    for source in (0, 100, 0):
        counts.clear()
        search(A, source)
        seen.append(len(counts))
    assert seen[1] == seen[2]


def worded_otherwise(A, source):
    """A set that shrinks, one that is replaced, and counts of both in the middle of a pass."""
    unseen = textbook.full(A, True)
    frontier = textbook.single(A, source, True)
    seen = frontier.copy()
    for _ in range(20):
        unseen = unseen.apply(lambda flag: flag, mask=~frontier.structure)
        frontier = gb.matmul(A, frontier, sr.any_pair, mask=unseen.structure)
        seen = gb.union(frontier, seen, max)
        if seen.nnz + unseen.nnz < 0 or seen.get(5000):
            break
    return seen


def pulled_into_a_few(A, source):
    values, few = textbook.full(A, 1.0), textbook.single(A, source, True)
    for _ in range(20):
        gb.matmul(A, values, mask=few.structure, out=values)
    return values


@pytest.mark.parametrize("function", [textbook.bellman_ford, worded_otherwise, pulled_into_a_few])
def test_a_narrow_pass_does_not_visit_every_vertex(cpu, tune, monkeypatch, function):
    """A slice ends whenever the steps have visited as many indices as there are vertices."""
    size, slices = 100_000, []
    tune(cpu_slice_edges=size - 1, slice_rounds=size)
    real = Machine.end_slice
    monkeypatch.setattr(Machine, "end_slice", lambda *a, **k: slices.append(1) or real(*a, **k))
    A = path(size)[:, :].select(lambda _, i, j: max(i, j) < 300)
    assert "Python" not in gb.jit(function).explain(A, 0)
    assert len(slices) <= 3


def test_stamps_start_again_before_they_wrap(device, tune, monkeypatch):
    tune(slice_rounds=5)
    monkeypatch.setattr(machine, "_LAST_SERIAL", 0)
    assert gb.jit(textbook.bfs)(path(40), 20).to_numpy().tolist() == [
        abs(k - 20) for k in range(40)
    ]


@gb.jit
def endless(x, y):
    while x.nnz:
        y.assign(2.0, mask=x.structure)


def test_a_long_loop_shows_its_passes_and_stops_on_ctrl_c(watch, monkeypatch):
    screen, real = watch(), Machine.end_slice

    def interrupted(self, **registers):
        real(self, **registers)
        screen.wait_for(" passes")
        raise KeyboardInterrupt

    monkeypatch.setattr(Machine, "end_slice", interrupted)
    y = gb.Vector([1.0])
    with pytest.raises(KeyboardInterrupt):
        endless(gb.Vector([True]), y)
    assert (y[0], screen.is_wiped()) == (1, True)


def test_threads_share_one_function(device):
    search, A, found = gb.jit(textbook.bellman_ford), path(60), {}

    def work(source):
        found[source] = search(A, source).to_numpy().tolist()

    threads = [threading.Thread(target=work, args=(source,)) for source in range(6)]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    assert found == {source: [abs(k - source) for k in range(60)] for source in range(6)}


def test_a_loop_that_does_not_fit_runs_in_python(cpu, monkeypatch, caplog):
    def refuse(*_):
        raise MemoryError("no room")

    monkeypatch.setattr(sites, "Machine", refuse)
    with caplog.at_level(logging.DEBUG, "gblas"):
        assert gb.jit(textbook.bfs)(path(9), 0).reduce(max) == 8
    assert "no room" in caplog.text


def test_a_distributed_graph_runs_in_python(cpu):
    A = gb.Graph(path(9)).distribute(["cpu", "cpu"]).matrix()
    search = gb.jit(textbook.bfs)
    assert search(A, 0).to_numpy().tolist() == [*range(9)]
    assert "distributed" in search.explain(A, 0)


def test_nvrtc_accepts_a_plan(backend):
    assert gb.jit(textbook.bellman_ford)(path(3), 0).to_numpy().tolist() == [0, 1, 2]
    (text,) = test_nvrtc.holding(backend.gpu.sources, "plan.cu")
    assert compiler.compile_cached(text, "sm_75").startswith(b"\x7fELF")


def test_a_built_in_loop_is_staged_once(cpu, runs):
    first, second = (gb.algorithms.katz(path(9)).to_numpy().tolist() for _ in range(2))
    assert first == second
    assert runs[0] is runs[1]
