from collections import namedtuple

import numpy as np
import pytest

import gblas as gb
from gblas.primitives import Primitives
from tests.spec import matrix_of, random_matrix


@pytest.fixture
def p(device):
    return Primitives()


def test_take(p):
    x, at = p.array([5, 6, 7]), p.array([2, 2, 0])
    assert p.to_numpy(p.take(x, at)).tolist() == [7, 7, 5]
    assert p.take(np.int8(3), at) == 3
    pair = p.take(namedtuple("Pair", "same other")(np.int8(3), x), at)
    assert (pair.same, p.to_numpy(pair.other).tolist()) == (3, [7, 7, 5])
    with pytest.raises(IndexError, match="out of range"):
        p.take(x, p.array([3]))
    with pytest.raises(TypeError, match="integers"):
        p.take(x, p.array([0.0]))


def test_item_and_first(p):
    x = p.array([5, 6, 7])
    assert (p.item(x, 0), p.item(x, -1)) == (5, 7)
    assert [p.first(3, lambda k, x, n: x[k] > n, x, n) for n in (4, 5, 7)] == [0, 1, None]
    with pytest.raises(IndexError, match="out of range"):
        p.item(x, 3)
    with pytest.raises(IndexError, match="out of range"):
        p.first(4, lambda k, x: x[k] > 0, x)


def test_sample(p):
    x = p.arange(10_240)
    assert (p.sample(x, 10_240) // 10).tolist() == list(range(1024))
    assert (p.sample(x, 3).tolist(), p.sample(x, 0).size) == ([0, 1, 2], 0)


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        ("f8", [-np.inf, -1e308, -5e-324, -0.0, 0.0, 5e-324, 1.0, np.inf]),
        ("f4", [-np.inf, -2.0, -1.0, 0.0, -0.0, 1e-45, np.inf]),
        ("u8", [0, 2**63 - 1, 2**63, 2**64 - 1]),
        ("i1", [-128, 0, 127]),
        ("?", [False, True]),
    ],
)
def test_sort_keys(p, dtype, values):
    values = np.array(values, dtype)
    keys = p.to_numpy(p.sort_keys(p.array(values)))
    assert keys.dtype.kind == "i"
    assert np.array_equal(np.less.outer(keys, keys), np.less.outer(values, values))


@pytest.mark.parametrize("dtype", ["f4", "u1", "?"])
def test_argmin(p, dtype):
    groups, values = np.random.default_rng(0).integers(0, [[40], [3]], (2, 100))
    values = values.astype(dtype)
    found = p.argmin(
        41, 100, lambda k, at, x: (at[k], x[k]) if k else None, p.array(groups), p.array(values)
    )
    members = ([k for k in range(1, 100) if groups[k] == group] for group in range(41))
    assert p.to_numpy(found).tolist() == [min(ks, key=values.item, default=-1) for ks in members]


def test_argmin_of_infinity_and_of_a_bad_group(p):
    assert p.to_numpy(p.argmin(2, 3, lambda k: (1, np.inf))).tolist() == [-1, 0]
    with pytest.raises(IndexError, match="out of range"):
        p.argmin(2, 3, lambda k: (k, k))


def test_subgraph(p):
    A = matrix_of(random_matrix(0, (30, 30), 200), (30, 30), "i8")
    for kept in ([], [29], [0, 3, 4, 11, 17, 28]):
        kept = np.array(kept, np.int32)
        assert gb.equal(p.subgraph(A.T, p.array(kept)), A.T.extract(kept, kept))
    for wrong in ([1, 1], [2, 1], [-1], [30]):
        with pytest.raises(IndexError, match="must rise"):
            p.subgraph(A, p.array(wrong))
