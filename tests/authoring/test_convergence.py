"""`converge` and `normalized`, against dense linear algebra."""

import numpy as np
import pytest

import gblas as gb
from gblas.authoring import converge, normalized

CELLS = np.random.default_rng(0).normal(size=(9, 9)) / 5


@pytest.mark.parametrize("p", [1, 2, 3.5, np.inf])
def test_normalized(device, p):
    values = np.array([3, -4, 0, 12])
    wanted = values / np.linalg.norm(values, p)
    for scale in (1, np.float32(2), 1e-300, 1e300, 1j):
        found = normalized(gb.Vector(values * scale), p).to_numpy()
        assert found == pytest.approx(wanted * scale / abs(scale), abs=1e-15)
    matrix = normalized(gb.Matrix(values.reshape(2, 2)), p)
    assert matrix.nnz == 3
    assert matrix.toarray().ravel() == pytest.approx(wanted)


def test_normalized_without_a_norm(cpu):
    assert normalized(gb.Vector([0, 0])).to_numpy().tolist() == [0, 0]
    assert not normalized(gb.Vector.empty(3)).nnz
    with pytest.raises(ValueError, match="p must"):
        normalized(gb.Vector([1.0]), 0)


@pytest.mark.parametrize("shape", [(9,), (9, 2)])
def test_a_linear_system_with_both_signs(device, shape):
    given = np.random.default_rng(1).integers(-5, 5, shape)
    A, b = gb.Matrix(CELLS), gb.Vector(given) if len(shape) == 1 else gb.Matrix.from_dense(given)
    found = converge(lambda x: gb.union(gb.matmul(A, x), b), b, tol=1e-11)
    assert found.to_numpy() == pytest.approx(np.linalg.solve(np.eye(9) - CELLS, given), 1e-10)


def test_a_step_may_write_to_its_argument(cpu):
    def step(x):
        return x.apply(lambda value: value / 2 + 1, out=x)

    start = gb.Vector([0.0, 8.0])
    assert converge(step, start).to_numpy() == pytest.approx(2)
    assert start.to_numpy().tolist() == [0, 8]


def test_a_step_that_stays_in_python(cpu):
    seen = []

    def step(x):
        seen.append(x.nnz)
        return gb.matmul(x, gb.Matrix([[0, 1, 0], [0, 0, 1], [0, 0, 1]]))

    assert converge(step, gb.Vector.from_coo([0], 1.0, 3)).to_numpy(fill=0).tolist() == [0, 0, 1]
    assert seen == [1, 1, 1]


def test_the_floor_lets_an_entry_fade(cpu):
    halving, start = gb.Matrix([[1, 0], [0, 0.5]]), gb.Vector([1.0, 1.0])
    assert converge(lambda x: gb.matmul(x, halving), start, max_iterations=100)[1] < 1e-20
    with pytest.raises(RuntimeError, match="in 100 iterations: raise max_iterations="):
        converge(lambda x: gb.matmul(x, halving), start, max_iterations=100, floor=0)


@pytest.mark.parametrize(
    ("factor", "message"),
    [(np.nan, "not finite after 1 "), (1e100, "not finite after 4 "), (-1, "in 2000 iterations")],
)
def test_what_never_settles_raises(device, factor, message):
    def step(x):
        return x.apply(lambda value, i: np.where(i == 0, value, value * factor))

    with pytest.raises(RuntimeError, match=f"{message}.*[.] Try less"):
        converge(step, gb.Vector([1.0, 1.0]), advice="Try less", max_iterations=2000)


@pytest.mark.parametrize(("rate", "limit"), [(1e-3, 1.000001), (0.5, 1 + 1e-9), (0.5, 1)])
def test_a_small_first_change_is_not_the_end(cpu, rate, limit):
    found = converge(lambda x: x.apply(lambda a: a + rate * (limit - a)), gb.Vector([1.0]))
    assert found[0] == pytest.approx(limit, abs=1.01e-8)


def test_a_drift_is_not_the_end(cpu):
    with pytest.raises(RuntimeError, match="would not in"):
        converge(lambda x: x.apply(lambda a: a + 1e-9 * (2 - a)), gb.Vector([1.0]))


def test_bad_options(cpu):
    with pytest.raises(TypeError, match="takes a Matrix or a Vector"):
        converge(abs, np.ones(2))
    for options in {"tol": 0}, {"tol": np.nan}, {"max_iterations": 0}, {"floor": -1}:
        with pytest.raises(ValueError, match=f"{next(iter(options))} must"):
            converge(gb.Vector.copy, gb.Vector([1.0]), **options)
