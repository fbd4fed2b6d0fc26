"""Vectors and matrices that an operator reads, and vectors as indices."""

import operator
from functools import reduce
from itertools import product

import numpy as np
import pytest

import gblas as gb
from gblas.semirings._tracer import tracing
from tests import spec
from tests.spec import entries, vector_of

SIZE = 200
FORMS = [(3, False), (150, False), (150, True), (0, False)]  # entries, and whether in a bitmap


def drawn(seed, count, bitmap, low=-9, high=9):
    x = spec.random_vector(seed, SIZE, count, low, high)
    return x, vector_of(x, SIZE, np.int64, bitmap=bitmap)


@pytest.mark.parametrize(("form", "table"), [*product(FORMS[1:3], FORMS)])
def test_an_operator_of_a_vector_reads_another(device, form, table):
    (x, X), (d, D) = drawn(0, *form, -300, 300), drawn(1, *table)
    ends = d | {i - SIZE: value for i, value in d.items()}
    assert entries(X.apply(lambda v, i: v * D[i])) == spec.intersect(x, d, operator.mul)
    assert entries(X.apply(lambda v: D[v])) == {i: ends[v] for i, v in x.items() if v in ends}
    assert entries(X.apply(lambda v: D.get(v, 0.5))) == {i: ends.get(v, 0.5) for i, v in x.items()}
    assert entries(X.select(lambda v, i: D[i] > 0)) == spec.select(x, lambda _, i: d.get(i, 0) > 0)


STORAGES = pytest.mark.parametrize("storage", ["sparse", "transposed", "dense", "dense transposed"])


def stored(a, shape, storage):
    if "transposed" in storage:
        return stored(spec.transposed(a), shape[::-1], storage.replace("transposed", "")).T
    A = spec.matrix_of(a, shape, np.int64)
    return gb.Matrix.from_dense(A.to_numpy(99), missing=99) if "dense" in storage else A


@STORAGES
def test_an_operator_of_a_matrix_reads_vectors(device, storage):
    a, (d, D) = spec.random_matrix(0, (SIZE, 9), 300), drawn(1, 150, True)
    A = stored(a, (SIZE, 9), storage)
    found = A.apply(lambda w, i, j: w * D[i] + D.get(j, 7))
    assert entries(found) == {(i, j): w * d[i] + d.get(j, 7) for (i, j), w in a.items() if i in d}
    kept = spec.select(a, lambda w, i, j: i in d and w < d[i])
    assert entries(A.select(lambda w, i, j: w < D[i])) == kept


@pytest.mark.kernels
@STORAGES
@pytest.mark.parametrize("count", [0, 60])
def test_an_operator_reads_a_matrix(device, storage, count):
    a, b = spec.random_matrix(0, (12, 12), 100), spec.random_matrix(1, (13, 7), count)
    A, B = stored(a, (12, 12), "sparse"), stored(b, (13, 7), storage)
    assert entries(A.apply(lambda w, i, j: w * B[i, j])) == spec.intersect(a, b, operator.mul)
    turned = spec.intersect(a, spec.transposed(b), operator.add)
    assert entries(A.apply(lambda w, i, j: w + B.T[i, j])) == turned
    assert entries(A.select(lambda _, i, j: B.get(i, j) is None)) == {
        at: w for at, w in a.items() if at not in b
    }
    # Indices run out of range on both sides, and negative ones count from the end.
    ends = {(i - up, j - left): w for (i, j), w in b.items() for up in (0, 13) for left in (0, 7)}
    (x, X), (y, Y) = drawn(2, SIZE, True, -16, 16), drawn(3, SIZE, True)
    found = X.apply(lambda i, k: B.get(i, Y[k], 0.5))
    assert entries(found) == {k: ends.get((i, y[k]), 0.5) for k, i in x.items()}
    in_last = {k: ends[i, -1] for k, i in x.items() if (i, -1) in ends}
    assert entries(X.apply(lambda i: B[i, -1])) == in_last


def test_a_matrix_of_records_or_of_one_value(device):
    ones, at = gb.Matrix.from_coo([0, 1], [1, 1], 7), gb.Vector([0, 1, 2])
    pairs = ones.apply(lambda w, i, j: (w + i, j / 2))
    assert entries(at.apply(lambda i: ones[i, 1])) == {0: 7, 1: 7}
    assert entries(at.apply(lambda i: pairs[i, 1][0] * pairs[i, 1][1])) == {0: 3.5, 1: 4}


def test_what_an_operator_takes_from_a_matrix_is_never_stale(monkeypatch):
    x, B = gb.Vector([0, 1], device="cpu"), gb.Matrix([[1, 0], [0, 0]], device="cpu")
    operators = [
        lambda v: B[v, 0],
        lambda v: B[v, 0] + B.nnz,
        lambda v: B[v, 0] + B[0, 0],
        lambda v: v + B.get(0, 0),
        lambda v: B.T[0, v],
    ]
    for at in (0, 1, 0):
        B.assign(B.reduce(max) + 1, at, 0)
        for function in operators:
            assert x.apply(function)[0] == function(0)
    B.assign(9, 0, 0)
    monkeypatch.setattr(tracing, "_trace", None)
    assert x.apply(operators[0])[0] == 9


def test_a_gap_counts_only_where_it_is_read(device):
    x, d = gb.Vector([1, -1, 1, -1]), gb.Vector.from_coo([0], [5], size=4)
    assert entries(x.apply(lambda v, i: d[i] if v > 0 else 0)) == {0: 5, 1: 0, 3: 0}
    assert entries(x.apply(lambda v, i: d.get(i) is None)) == {0: False, 1: True, 2: True, 3: True}
    nothing, huge = gb.Vector([]), gb.Vector([2**64 - 1, 0], dtype=np.uint64)
    assert not x.apply(lambda v: nothing[v]).nnz
    assert entries(huge.apply(lambda v: x[v])) == {1: 1}


def test_another_vector_needs_no_other_trace(monkeypatch):
    def scaled(values):
        d = gb.Vector(values, device="cpu")
        return gb.Vector([1, 2], device="cpu").apply(lambda v, i: v * d[i]).to_numpy().tolist()

    assert scaled([3, 4]) == [3, 8]
    monkeypatch.setattr(tracing, "_trace", None)
    assert scaled([5, 6, 7]) == [5, 12]


def test_what_an_operator_takes_from_a_vector_is_never_stale():
    x, d = gb.Vector([0, 1], device="cpu"), gb.Vector.from_coo([0], [1], size=3, device="cpu")
    pair, by_name = (d, d), {"d": d}
    operators = [
        lambda v: d[v] + d.nnz,
        lambda v: d[v] + d[0],
        lambda v: d[v] + d.get(0),
        lambda v: d[v] + gb.union(d, d).reduce(max),
        lambda v: pair[0][v] + pair[1].nnz,
        lambda v: by_name["d"][v],
    ]
    for at in (0, 1, 2, 0):
        d.assign(d.reduce(max) + 1, at)
        for function in operators:
            assert x.apply(function)[0] == function(0)


def test_mistakes_in_reading(device):
    x = gb.Vector([0.0, 1.0])
    with pytest.raises(TypeError, match="must be an integer"):
        x.apply(lambda v: x[v])
    with pytest.raises(TypeError, match="apply or select"):
        gb.intersect(x, x, lambda a, b: x[a.astype(int)])
    A = gb.Matrix([[1, 2], [3, 4]])
    for function, message in [
        (lambda v, i: A[i], "takes 2 indices, not 1"),
        (lambda v, i: A[i, :], "must be an integer, not slice"),
        (lambda v, i: A.get(i, v), "must be an integer, not float64"),
    ]:
        with pytest.raises(TypeError, match=message):
            x.apply(function)
    if device != "cpu":
        far = x.to("cpu")
        with pytest.raises(ValueError, match="is on cpu"):
            x.apply(lambda v, i: far[i])


def test_a_haversine_weight(device):
    lat, lon = np.radians([37.62, 40.64, 51.47]), np.radians([-122.38, -73.78, -0.45])

    def distance(lat, lon):
        def between(_, i, j):
            along = np.cos(lat[i]) * np.cos(lat[j]) * np.sin((lon[j] - lon[i]) / 2) ** 2
            return 12742 * np.arcsin(np.sqrt(np.sin((lat[j] - lat[i]) / 2) ** 2 + along))

        return between

    found = gb.Matrix.from_coo([0, 1], [1, 2]).apply(distance(gb.Vector(lat), gb.Vector(lon)))
    assert found.to_coo()[2] == pytest.approx([4152, 5540], abs=2)


@pytest.mark.parametrize("form", FORMS)
def test_extract(device, form):
    (x, X), (at, At) = drawn(0, 150, True), drawn(1, *form, -SIZE, SIZE - 1)
    assert entries(X.extract(At)) == {k: x[i % SIZE] for k, i in at.items() if i % SIZE in x}


def sent(values, at, accum):
    groups = {}
    for k, i in at.items():
        if k in values:
            groups.setdefault(i % SIZE, []).append(values[k])
    return {i: reduce(accum, group) for i, group in groups.items()}


def later(a, b):
    return b


@pytest.mark.parametrize(("form", "accum"), [*product(FORMS, [min, operator.add, later])])
def test_repeats_combine(device, form, accum):
    (x, X), (at, At), (v, V) = drawn(0, 150, True), drawn(1, *form), drawn(2, 150, False)
    (m, M), everywhere = drawn(3, 150, True), set(range(SIZE))
    allowed = spec.allowed_by(m, SIZE, structural=False, complemented=False)
    found = X.copy().assign(V, At, accum=accum, mask=M.values, replace=True)
    assert entries(found) == spec.written(x, sent(v, at, accum), allowed, accum, replace=True)
    twos = sent(dict.fromkeys(at, 2), at, accum)
    assert entries(X.assign(2, At, accum=accum)) == spec.written(x, twos, everywhere, accum)


def test_assign_without_accum(device):
    x, at = gb.Vector([1, 2, 3, 4]), gb.Vector.from_coo([0, 2, 3], [3, 0, -2], size=5)
    values = gb.Vector.from_coo([0, 1, 3], [7, 8, 9], size=5)
    assert entries(x.copy().assign(values, at)) == {1: 2, 2: 9, 3: 7}
    assert entries(x.assign(0, gb.Vector([1, 1, 2]))) == {0: 1, 1: 0, 2: 0, 3: 4}


def test_a_vector_hooks_itself(device):
    f = gb.Vector([0, 0, 1, 2, 2])
    assert f.assign(f.extract(f), f, accum=min).to_numpy().tolist() == [0, 0, 1, 2, 2]
    lone = gb.Vector.empty(2).assign(gb.Vector([np.nan]), gb.Vector([1]), accum=min)
    assert np.isnan(lone[1])


def test_mistakes_in_indices_change_nothing(device):
    x, twice = gb.Vector([1, 2, 3]), gb.Vector([1, 1, 0])
    for call in (x.extract, lambda at: x.assign(1, at, accum=min)):
        with pytest.raises(IndexError, match="index 3 "):
            call(gb.Vector([0, 3]))
    with pytest.raises(ValueError, match=r"more than once.*accum="):
        x.assign(x, twice)
    with pytest.raises(ValueError, match="in any order"):
        x.assign(x, twice, accum=operator.sub)
    with pytest.raises(ValueError, match="shape"):
        x.assign(gb.Vector([1]), twice, accum=min)
    assert entries(x) == {0: 1, 1: 2, 2: 3}


def test_rows_and_columns_of_a_matrix(device):
    A = gb.Matrix([[1, 2], [3, 4]])
    assert A.extract(gb.Vector([1, 1]), gb.Vector.full(1, 0)).toarray().tolist() == [[3], [3]]
    with pytest.raises(ValueError, match="no gaps"):
        A.extract(gb.Vector.from_coo([1], [0]))
