"""Totals neither drift nor wrap."""

import operator

import numpy as np
import pytest

import gblas as gb
from gblas import primitives
from gblas import semirings as sr

LENGTH = 20_000  # a serial float32 sum of this many tenths is off by 1e-4


def tenth(dtype):
    return dtype(0.1 + 0.3j if dtype is np.complex64 else 0.1)


def total_of(count, dtype):
    return pytest.approx(count * tenth(dtype).item(), rel=2e-7)


@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
@pytest.mark.parametrize("make", [gb.Matrix, gb.Matrix.from_dense], ids=["sparse", "dense"])
def test_float32_totals_and_means(device, dtype, make):
    rows = make(np.full((2, LENGTH), tenth(dtype)))
    for matrix, axis in (rows, 1), (rows.T, 0), (make(rows.toarray().T.copy()), 0):
        by_line = matrix.reduce(np.add, axis).to_numpy(), matrix.sum(axis), matrix.mean(axis)
        whole = matrix.reduce(np.add), matrix.sum(), matrix.mean()
        assert {each.dtype for each in (*by_line, *whole)} == {np.dtype(dtype)}
        assert [each[1].item() for each in by_line] == [
            total_of(count, dtype) for count in (LENGTH, LENGTH, 1)
        ]
        assert [each.item() for each in whole] == [
            total_of(count, dtype) for count in (2 * LENGTH, 2 * LENGTH, 1)
        ]


def test_other_float32_totals(device, tune):
    tune(compile_from=0)
    tenths, at = np.full(LENGTH, 0.1, np.float32), np.arange(LENGTH)
    vector, path = (
        gb.Vector(tenths),
        gb.Matrix.from_coo(at, at + 1, tenths, shape=(LENGTH + 1,) * 2),
    )
    arrays = primitives.Primitives(device)
    totals = [
        vector.reduce(lambda a, b: b + a),
        vector.sum(),
        path.trace(1),
        gb.algorithms.minimum_spanning_forest(path).sum(),
        gb.Vector.from_coo(0 * at, tenths, dup=operator.add)[0],
        arrays.reduce(np.add, LENGTH, lambda k: np.float32(0.1)),
        arrays.to_numpy(arrays.scan(LENGTH, lambda k: np.float32(0.1)))[-1],
    ]
    assert {each.dtype for each in totals} == {np.dtype(np.float32)}
    assert [each.item() for each in totals] == [total_of(LENGTH, np.float32)] * len(totals)


def test_a_total_is_rounded_only_at_the_end(device):
    large = gb.Matrix(np.array([[3e38, 3e38, -3e38]], np.float32))
    assert large.reduce(np.add) == large.reduce(np.add, 1)[0] == np.float32(3e38)
    assert abs(large).mean() == abs(large).mean(axis=1)[0] == np.float32(3e38)
    assert abs(large).reduce(np.add) == np.inf
    assert gb.Matrix(np.array([[1, 0, 0]], np.float32)).mean(dtype=np.complex128) == 1 / 3


@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
@pytest.mark.parametrize("direction", ["push", "pull"])
@pytest.mark.parametrize("lanes", [1, 5])
def test_a_float32_product_over_a_long_row(device, tune, dtype, direction, lanes):
    tune(direction=direction, longest_float32_row=LENGTH - 1)
    found = gb.Matrix(np.full((2, LENGTH), tenth(dtype))) @ np.ones((LENGTH, lanes), dtype)
    assert found.dtype == dtype
    assert found.ravel().tolist() == [total_of(LENGTH, dtype)] * 2 * lanes


@pytest.mark.parametrize("make", [gb.Matrix, gb.Matrix.from_dense], ids=["sparse", "dense"])
def test_a_float32_product_of_matrices_with_a_long_row(device, tune, make):
    tune(longest_float32_row=LENGTH - 1)
    row, column = (
        make(np.full((1, LENGTH), 0.1, np.float32)),
        make(np.ones((LENGTH, 1), np.float32)),
    )
    for mask in None, gb.Matrix([[1]]).structure:
        found = gb.matmul(row, column, mask=mask)
        assert (found.dtype, found[0, 0].item()) == (np.float32, total_of(LENGTH, np.float32))


@pytest.mark.parametrize("mask", ["none", "listed", "complemented"])
def test_one_long_row_among_short_ones(device, tune, mask):
    tune(longest_float32_sum=100)
    left, right = np.zeros((5000, 1000), np.float32), np.ones((1000, 2), np.float32)
    left[:, :4], left[7] = 0.5, 0.1
    first = gb.Matrix.from_coo(range(5000), [0] * 5000, shape=(5000, 2)).structure
    allowed = {"none": None, "listed": first, "complemented": ~first}[mask]
    found = gb.matmul(gb.Matrix(left), gb.Matrix(right), mask=allowed)
    expected = (left.astype(float) @ right).astype(np.float32) * [
        mask != "complemented",
        mask != "listed",
    ]
    assert found.dtype == np.float32
    assert np.array_equal(found.toarray(), expected)


def test_a_deep_float32_product_of_dense_matrices(device):
    left = gb.Matrix.from_dense(np.full((9, 300_000), 0.1, np.float32))
    right = gb.Matrix.from_dense(np.ones((300_000, 8), np.float32))
    one = gb.Matrix.from_coo([8], [7], shape=(9, 8)).structure
    assert gb.matmul(left, right, mask=one)[8, 7] == total_of(300_000, np.float32)
    found = gb.matmul(left[:1], right)
    assert found.dtype == np.float32
    assert found.toarray() == pytest.approx(30_000, rel=1e-4)


@pytest.mark.parametrize("dtype", [bool, np.int8, np.uint8, np.int32])
@pytest.mark.parametrize("make", [gb.Matrix, gb.Matrix.from_dense], ids=["sparse", "dense"])
def test_sums_widen_as_numpys_do(device, dtype, make):
    cells = np.full((3, 300), 1 if dtype is bool else np.iinfo(dtype).max, dtype)
    for part in cells, cells[:1]:
        for axis in None, 0, 1:
            found, right = make(part).reduce(np.add, axis), np.add.reduce(part, axis)
            assert found.dtype == right.dtype
            assert np.array_equal(found if axis is None else found.to_numpy(), right)
    assert make(cells).sum(axis=1, dtype=dtype).tolist() == cells.sum(1, dtype).tolist()


def test_which_operators_widen(device):
    flags, small = gb.Vector([True, True, False]), gb.Vector(np.array([100, 100], np.int8))
    assert flags.reduce(sr.plus_times.add) == flags.reduce(lambda a, b: a + b) == 2
    assert (
        flags.reduce(np.logical_or) is flags.reduce(operator.or_) is flags.reduce(max) is np.True_
    )
    assert small.reduce(np.multiply) == 10_000
    assert small.reduce(min).dtype == np.int8
    assert gb.Vector.from_coo([], np.empty(0, np.uint8), size=3).reduce(np.add).dtype == np.uint64


@pytest.mark.parametrize("op", [lambda a, b: (a + b) / 2, np.subtract, sr.Monoid(np.subtract, 0)])
def test_an_operator_that_depends_on_the_order_is_refused(device, op):
    cells = [[1.0, 2.0, 9.0]]
    for reduce in (
        gb.Vector(cells[0]).reduce,
        gb.Matrix(cells).reduce,
        lambda op: gb.Matrix(cells).reduce(op, axis=1),
        lambda op: gb.Matrix.from_dense(cells).reduce(op, axis=0),
    ):
        with pytest.raises(ValueError, match="depend on the order"):
            reduce(op)


def test_an_operator_is_tested_once(device, monkeypatch):
    vector = gb.Vector([3.0, 4.0])
    assert vector.reduce(np.hypot) == 5
    monkeypatch.delattr("gblas.semirings._laws.lawlessness")
    assert vector.reduce(np.hypot) == 5


@pytest.mark.parametrize("value", [np.True_, np.int8(-100), np.uint8(200), np.int64(2**62)])
@pytest.mark.parametrize("axis", [0, 1])
def test_sums_of_one_repeated_value(device, value, axis):
    has_entry = np.random.default_rng(0).random((9, 14)) < 0.5
    has_entry[3] = has_entry[:, 5] = False
    A = gb.Matrix.from_coo(*has_entry.nonzero(), value, has_entry.shape)
    expected = np.add.reduce(has_entry * value, axis=axis)
    for _ in range(2):  # the second has the transpose
        totals = A.reduce(np.add, axis=axis)
        assert totals.dtype == expected.dtype
        assert totals.nnz == has_entry.any(axis=axis).sum()
        assert totals.to_numpy(0).tolist() == expected.tolist()
