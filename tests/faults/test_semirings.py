"""Semirings that break the laws or never converge, and names that look like code."""

import logging
import operator
import re

import numpy as np
import pytest

import gblas as gb
from gblas import algorithms as alg
from gblas import semirings as sr
from gblas.backends.cuda.source import ColumnsShape, assemble
from gblas.semirings._tracer.printers import print_python
from gblas.semirings._tracer.tracing import trace
from tests.algorithms.test_best_paths import fewest_stops, reliable
from tests.spec import entries, matrix_of, vector_of

pytestmark = pytest.mark.usefixtures("cpu")

F8 = np.dtype("f8")
NAMES = ['"; } #error\n', "'''\nraise SystemExit\n", "{0}%s", "class", "名é", "_fields", "dtype"]


def nearest_to_zero(a, b):
    return min(a, b) if abs(a) == abs(b) else a if abs(a) < abs(b) else b


def counting(combine):
    return gb.VertexProgram(
        start=lambda v: setattr(v, "total", 0.0),
        send=lambda e, step: e.weight,
        combine=combine,
        update=lambda v, message, step: setattr(v, "total", message or 0),
    )


@pytest.mark.parametrize(
    ("add", "law"), [(operator.sub, "commutative"), (lambda a, b: (a + b) / 2, "associative")]
)
def test_totals_that_depend_on_the_order_are_refused(add, law):
    A, semiring = gb.Matrix(np.ones((3, 3))), sr.Semiring(add, operator.mul)
    for other in (gb.Vector(np.ones(3)), A):
        with pytest.raises(ValueError, match=f"depend on the order, because add is not {law}"):
            gb.matmul(other, A, semiring)
    with pytest.raises(ValueError, match=f"in combine: .* not {law}"):
        counting(add).run(A, steps=1)
    assert semiring.add.idempotent() == (law == "associative")


@pytest.mark.parametrize(
    "add",
    [
        lambda a, b: abs(a - b),  # on zeros and ones
        lambda a, b: a if abs(a) < abs(b) else b,  # but for ties
        lambda a, b: np.log(np.exp(a) + np.exp(b)),  # but for rounding
        lambda a, b: a * b / (a + b),  # on positive values
        lambda a, b: (a + b) / (1 + a * b),
    ],
)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_an_add_that_is_lawful_on_its_own_values_is_accepted(add, dtype):
    assert sr.Semiring(add, operator.mul).add._at(np.dtype(dtype)).dtype == dtype


def test_a_wrong_zero_changes_no_product(device):
    A = matrix_of({(0, 1): 4, (1, 1): 3}, (2, 2), "f8")
    for zero in (0.0, np.nan):
        semiring = sr.Semiring(nearest_to_zero, operator.mul, zero=zero)
        assert entries(gb.matmul(vector_of({0: 1, 1: 1}, 2, "f8"), A, semiring)) == {1: 3}
        with pytest.raises(ValueError, match="zero is not the identity"):
            semiring.check()


def test_kernels_get_only_an_identity_and_a_terminal_that_hold():
    for given, kept in [((np.inf, 0), (np.inf, 0)), ((0, 2), (None, None)), ((0.5, 0), (None, 0))]:
        monoid = sr.Monoid(nearest_to_zero, given[0], terminal=given[1])
        add = sr.Semiring(monoid, operator.mul).add
        assert (add._at(F8).identity, add._at(F8).terminal) == kept
        assert (add.identity, add.terminal) == given
    assert sr.min_plus_count.add._at(np.dtype("f4,i8")).identity is not None


def test_nan_is_no_way_to_pass_a_law():
    semiring = sr.Semiring(lambda a, b: (a + b) * np.nan, operator.add)
    with pytest.raises(ValueError, match="not idempotent"):
        gb.fixpoint(vector_of({0: 1}, 2, "f8"), gb.Matrix(np.ones((2, 2))), semiring)


def test_a_path_of_nan_is_not_taken_for_a_cycle():
    with pytest.raises(ValueError, match="gives NaN on every path"):
        alg.best_paths(matrix_of({(0, 1): np.inf, (1, 2): 0}, (3, 3), "f8"), 0, reliable)


def test_a_field_of_a_path_never_wraps():
    never_in_credit = sr.Semiring(min, lambda p, w: (p[0] + max(w, 0), p[1] + 1), one=(0, 0))
    a = {(0, 1): 2**62 + 1, (1, 2): 2**62 + 1, (0, 3): -4}
    with pytest.raises(OverflowError, match="64 bits"):
        alg.best_paths(matrix_of(a, (4, 4), "i8"), 0, never_in_credit)
    found = alg.best_paths(matrix_of(a | {(3, 2): 7}, (4, 4), "i8"), 0, never_in_credit)
    assert entries(found.values) == {0: (0, 0), 1: (2**62 + 1, 1), 2: (7, 2), 3: (0, 1)}


def rounds(caplog):
    return max(map(int, re.findall(r"relax kernel: (\d+) rounds", caplog.text)))


def test_a_cycle_that_never_levels_off_raises(device):
    A = matrix_of({(0, 1): 1, (1, 2): 1.001, (2, 1): 1}, (40, 40), "f8")
    with pytest.raises(ValueError, match="does not converge"):
        gb.fixpoint(vector_of({0: 1}, 40, "f8"), A, reliable)


def test_a_cycle_under_any_sum_is_found_long_before_the_round_limit(caplog):
    caplog.set_level(logging.DEBUG, "gblas")
    size, with_toll = 20_000, sr.Semiring(min, lambda x, w: x + 2 * w + 1)
    A = matrix_of({(0, 1): 1, (1, 2): 1, (2, 1): -3}, (size, size), "f8")
    with pytest.raises(ValueError, match="does not converge"):
        gb.fixpoint(vector_of({0: 1}, size, "f8"), A, with_toll)
    assert rounds(caplog) < size / 10


def test_cycles_that_level_off_may_lie_all_along_a_deep_graph(caplog):
    caplog.set_level(logging.DEBUG, "gblas")
    size = 2500
    a = {(k, k + 1): 1 for k in range(size - 1)} | {(k + 1, k): 1e200 for k in range(size - 1)}
    found = gb.fixpoint(vector_of({0: 1}, size, "f8"), matrix_of(a, (size, size), "f8"), reliable)
    assert np.isinf(found.to_numpy()).all()
    assert rounds(caplog) > 2048


def test_a_negative_cycle_under_records_is_found_early_too(device, caplog):
    caplog.set_level(logging.DEBUG, "gblas")
    size = 20_000
    A = matrix_of({(0, 1): 1, (1, 2): 1, (2, 1): -2}, (size, size), "f8")
    with pytest.raises(ValueError, match="does not converge"):
        alg.best_paths(A, 0, fewest_stops)
    assert rounds(caplog) < size / 10


def test_a_tie_made_by_rounding_is_not_taken_for_a_cycle():
    """Vertex 1 improves late, and then again by less than its edge to 2 can carry."""
    size = 1300
    a = {(k, k + 1): 0 for k in range(3, size - 1)} | {(0, 3): -1, (0, 1): 9, (1, 2): 100}
    a |= {(700, 1): 1.5 + 2**-52, (800, 1): 1.5}
    assert alg.best_paths(matrix_of(a, (size, size), "f8"), 0, fewest_stops).values[2][0] == 100.5


@pytest.mark.parametrize("name", NAMES)
def test_a_field_s_name_is_only_a_name(name):
    def mul(path, weight):
        return path[name] + weight, path["stops"] + 1

    mul.__name__ = name
    dtype = np.dtype([(name, "f8"), ("stops", "i8")])
    start = gb.Vector.from_coo([0], np.zeros(1, dtype), 3)
    A = matrix_of({(0, 1): 1, (1, 2): 2}, (3, 3), "f8")
    found = gb.fixpoint(start, A, sr.Semiring(min, mul, name=name)).to_numpy()
    assert (found.dtype, found.tolist()) == (dtype, [(0, 0), (1, 1), (3, 2)])

    def sources(dtype, mul):
        program = trace(mul, (dtype, F8)).program
        shapes = [("function", program), ("values", ColumnsShape(dtype, (1, 1)))]
        return assemble("map.cu", [], shapes), print_python(program, ["ab", "c"], [])

    assert sources(dtype, mul) == sources(np.dtype("f8,i8"), fewest_stops.mul)


@pytest.mark.parametrize("name", [*NAMES, "_index"])
def test_an_attribute_s_name_is_only_a_name(name):
    graph = gb.Graph.from_edges([0, 1], [1, 2], attributes={name: [1.0, 2.0]})
    assert alg.sssp(graph, 0, weight=lambda e: e[name]).distances[2] == 3
    program = gb.VertexProgram(
        start=lambda v: operator.setitem(v, name, 0.5),
        send=lambda e, step: e[name],
        combine=min,
        update=lambda v, message, step: operator.setitem(v, name, v[name] + (message or 0)),
    )
    assert program.run(graph, steps=1).vertices[name].to_numpy().tolist() == [0.5, 1.5, 2.5]


@pytest.mark.parametrize("name", ["_index", "_halted"])
def test_a_field_cannot_be_confused_with_a_stand_in_s_own(name):
    program = gb.VertexProgram(
        start=lambda v: setattr(v, name, 1.0), send=lambda e, _: 1, update=lambda v, m, _: None
    )
    with pytest.raises(TypeError, match=f"'{name}' is taken"):
        program.run(gb.Matrix(np.ones((2, 2))), steps=1)
