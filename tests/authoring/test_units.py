import numpy as np
import pytest

import gblas as gb
from gblas.authoring import GraphInput, WholeUnits, saturating_sum, sum_of_parallel, summable
from gblas.primitives import Primitives

LARGEST = 2**63 - 1


def row(values, dtype):
    return gb.Matrix.from_coo([0] * len(values), range(len(values)), np.array(values, dtype))


@pytest.mark.parametrize("dtype", ["i4", "i8", "u8"])
def test_a_sum_stops_at_the_greatest_integer(device, dtype):
    most = np.iinfo(dtype).max
    sums = gb.union(row([1, most - 1, most], dtype), row([2, 2, most], dtype), saturating_sum)
    assert sums.to_coo()[2].tolist() == [3, most, most]


@pytest.mark.parametrize(
    ("dtype", "weights", "total"),
    [("i1", [100, 100], 200), ("i8", [5, -1], -1), ("u8", [2**64 - 1, 2], LARGEST)],
)
def test_parallel_edges(device, dtype, weights, total):
    graph = gb.Graph.from_edges([0, 0], [1, 1], attributes={"weight": np.array(weights, dtype)})
    assert GraphInput(graph).matrix(True, sum_of_parallel)[0, 1] == total


def test_floats_round_down(device):
    p, units = Primitives(), WholeUnits(row([0.75, 1.5 * 2.0**-60, np.inf], "f8"), 1.0)
    counts = p.csr(units.matrix).values
    assert p.to_numpy(units.amounts(counts)).tolist()[:2] == [0.75, 2.0**-60]
    assert [units.can_count(count) for count in p.to_numpy(counts)] == [True, True, False]
    assert [units.resolves(amount) for amount in (0, 2.0**-8, 2.0**-9)] == [True, True, False]


def test_integers_that_may_have_been_cut_short(device):
    exact, wide = row([LARGEST], "i8"), WholeUnits(row([2**64 - 1], "u8"))
    assert gb.equal(wide.matrix, exact)
    assert WholeUnits(exact).can_count(LARGEST)
    assert not wide.can_count(LARGEST)
    assert not WholeUnits(exact, summed=True).can_count(LARGEST)


def test_the_default_bound_is_the_finite_total(device):
    units = WholeUnits(row([2.5, 1000, np.inf], "f4"))
    p = Primitives()
    assert p.to_numpy(units.amounts(p.csr(units.matrix).values))[:2].tolist() == [2.5, 1000]


def test_bad_arguments(device):
    with pytest.raises(TypeError, match="a Matrix"):
        WholeUnits(np.ones((1, 1)))
    for weight in (np.nan, -1):
        with pytest.raises(ValueError, match="not negative"):
            summable(gb.Vector([2.0, weight]), 8)
    with pytest.raises(TypeError, match="real numbers"):
        WholeUnits(row([1j], "c16"))
    with pytest.raises(ValueError, match="bound"):
        WholeUnits(row([1], "f8"), np.nan)


@pytest.mark.parametrize("unit", [5e-324, 0.1, 1e307, np.int64(2**60), np.uint64(2**61)])
def test_summable_keeps_proportions_and_fills_its_bits(device, unit):
    shares = np.array([5, 1, 0, 2, 4] * 4, np.uint8)
    units, worth = summable(gb.Vector(shares * unit), 40)
    units = units.to_numpy()
    assert 2**38 < units.sum() <= 2**40
    assert units / units.sum() == pytest.approx(shares / shares.sum(), abs=1e-11)
    assert unit < 1e-300 or units * worth == pytest.approx(shares * float(unit))


def test_summable_changes_only_what_it_must(cpu):
    for weights in ([3.0, 0, 2**20], [2**39, 1, 1, 1], []):
        units, worth = summable(gb.Vector(weights), 40)
        assert (units.to_numpy().tolist(), units.dtype, worth) == (weights, np.int64, None)
    assert summable(gb.Matrix([[1e-300, 1e300]]), 8)[0].toarray().tolist() == [[1, 128]]
    with pytest.raises(ValueError, match="bits must be from 3 "):
        summable(gb.Vector([1, 2]), 2)
