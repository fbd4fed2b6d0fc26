"""Gathers, scatters, new vectors and eager operations in a loop, against the plain function."""

import numpy as np
import pytest

import gblas as gb
from gblas import semirings as sr
from tests.compiler.comparing import agrees
from tests.compiler.random_loops import defined

SIZE = 12


def operands():
    ring = gb.Matrix(np.roll(np.eye(SIZE, dtype=int), 3, axis=1))
    at = gb.Vector.from_coo([0, 3, 4, 9], [5, -1, 2, 0], size=SIZE)
    return ring, at, gb.Vector(np.arange(SIZE, dtype=np.float32) % 5)


def loop(body):
    lines = "".join(f"        {line}\n" for line in body.split("; "))
    return defined(f"def loop(A, at, x):\n    for k in range(3):\n{lines}    return at, x\n")


def components(A):
    """FastSV"""
    parents, previous = gb.Vector.arange(A.shape[0]), gb.Vector.empty(A.shape[0], int)
    while not gb.equal(parents, previous):
        previous, grandparents = parents.copy(), parents.extract(parents)
        least = gb.matmul(A, grandparents, sr.min_second)
        parents.assign(least, parents, accum=min)
        gb.union(least, grandparents, min, out=parents, accum=min)
    return parents


def test_components(device):
    assert agrees(components, lambda: (operands()[0] + operands()[0].T,)) == "compiled"
    assert gb.jit(components)(operands()[0]).to_numpy().tolist() == [0, 1, 2] * 4


@pytest.mark.parametrize(
    "body",
    [
        "x = x.apply(lambda v, i: x[i + 1] + x.get(at.get(i, 99), v) + x[k]); x.assign(x.top(k))",
        "x.assign(x, at, mask=~at.values | x.values); x.assign(k, at, accum=np.add)",
        "at[k - 1] = x[k] + 0.5; x = A.dot(x.dot(2)).astype(x.dtype); x.assign(9, k, accum=min)",
        "x = gb.union(x.extract(at), gb.Vector.full(12, k, np.float32), fill=(k, 0))",
        "x.assign(x.extract(range(11, -1, -1)), at, accum=lambda a, b: b)",
        "at = at.apply(lambda v: (gb.random(k, v) * 9 + gb.random(k)).astype(int))",
    ],
)
def test_it_is_compiled(device, body):
    assert agrees(loop(body), operands) == "compiled"


@pytest.mark.kernels
@pytest.mark.parametrize("storage", ["sparse", "transposed", "one value", "empty", "dense"])
def test_an_operator_reads_a_matrix(device, storage):
    def follow(B, at, x):
        for k in range(3):
            x = x.apply(lambda v, i: v + B.get(at.get(i, 99), i - 9, -1) + B.get(k, i, default=2))
            at = at.apply(lambda v, i: v + B[i, v])
        return at, x

    def arguments(seed):
        cells = np.random.default_rng(seed).integers(3, size=(SIZE - 2, 7))
        B = {
            "sparse": gb.Matrix(cells),
            "transposed": gb.Matrix(cells.T).T,
            "one value": gb.Matrix(cells).apply(lambda _: 1),
            "empty": gb.Matrix.empty(cells.shape, int),
            "dense": gb.Matrix.from_dense(cells, missing=0),
        }
        return B[storage], *operands()[1:]

    for seed in range(2):
        assert agrees(follow, lambda: arguments(seed)) == "compiled"


def test_an_operator_reads_a_matrix_that_changes(device):
    def turned(D, A):
        for _ in range(3):
            D = D.apply(lambda v, i, j: v * 2 + D[j, i] + A.T.get(i, j, 5))
            D.assign(D.apply(lambda v, i, j: v - D.get(i + 1, j, 0)))
        return D

    def arguments():
        return gb.Matrix.from_dense(np.arange(16).reshape(4, 4), missing=6), operands()[0]

    assert agrees(turned, arguments) == "compiled"


@pytest.mark.parametrize(
    "body",
    [
        "at = at + at; x.extract(at)",
        "x.assign(x, at); at.assign(2, mask=at.structure)",
        "x = x.top(1 - k)",
        "x[6 * k] = 1",
    ],
)
def test_what_python_must_settle(body):
    verdict = agrees(loop(body), lambda: [each.to("cpu") for each in operands()])
    assert verdict is None or "The compiled run was given up" in verdict


def test_python_combines_a_nan():
    body = "x.assign(x.apply(lambda v: v / v), at, accum=min); x = x.copy(mask=at.structure)"
    verdict = agrees(loop(body), lambda: [each.to("cpu") for each in operands()])
    assert "combines a NaN. The compiled run was given up" in verdict


def test_an_operator_sees_writes_to_a_global():
    function = loop("x = x.apply(lambda v, i: v + table[i]); table.assign(k, mask=at.structure)")

    def arguments():
        function.__globals__["table"] = gb.Vector.arange(SIZE, np.float32, device="cpu")
        return [each.to("cpu") for each in operands()]

    assert agrees(function, arguments) == "compiled"
