import numpy as np
import pytest

import gblas as gb
from gblas.authoring import AllPairs, GraphInput, PathTable, Searches, batches, path_counts
from gblas.primitives import Primitives


def diamond():
    return GraphInput(gb.Matrix.from_coo([0, 0, 1, 2], [1, 2, 3, 3], 1, shape=(4, 4)))


@pytest.mark.parametrize("as_logs", [False, True])
def test_ratios_of_path_counts(device, monkeypatch, as_logs):
    if as_logs:
        monkeypatch.setattr(path_counts, "_MOST_PATHS", 0)
    g, p = diamond(), Primitives()
    [batch] = Searches(g, g.sources([0]), None, "counting")
    counts = batch.count_paths(batch.dag())
    found = p.map(4, lambda v, of: of.times(v, of.inverse(0)), counts)
    assert (counts.as_logs, p.to_numpy(found).tolist()) == (as_logs, pytest.approx([1, 1, 1, 2]))


def test_cells_of_a_table(device):
    table = PathTable(diamond(), [1, 0], [3, 2])
    found, reached = table.at([1, 0, 0], [0, 1, 0])
    assert (found[reached].tolist(), reached.tolist()) == ([2, 1], [True, False, True])
    with pytest.raises(IndexError, match="out of range"):
        table.at(np.array([2]), np.array([0]))
    with pytest.raises(ValueError, match="1 rows but 2 columns"):
        table.at(np.array([0]), np.array([0, 1]))


def test_wrong_kinds_of_argument(device):
    G, table = gb.Graph.from_edges([0], [1]), PathTable(diamond())
    for call in (lambda: PathTable(G), lambda: Searches(G, np.arange(1), None, "")):
        with pytest.raises(TypeError, match=r"pass GraphInput.graph."):
            call()
    with pytest.raises(TypeError, match="vertices"):
        AllPairs(G, table, table.distances())
    with pytest.raises(ValueError, match="at least 1"):
        batches(G.matrix(), 5, -1, "sources")
