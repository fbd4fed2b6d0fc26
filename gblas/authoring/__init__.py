"""What an algorithm needs around its algebra: taking a graph, searching it, giving results."""

from gblas.authoring.classes import Classes
from gblas.authoring.convergence import converge, normalized
from gblas.authoring.inputs import GraphInput, Vertices
from gblas.authoring.loops import jit_pays
from gblas.authoring.many_sources import Batch, Searches, batches
from gblas.authoring.one_search import search
from gblas.authoring.path_counts import PathCounts
from gblas.authoring.path_table import AllPairs, PathTable
from gblas.authoring.paths import Paths
from gblas.authoring.results import Components, RefreshableResult, VertexResult
from gblas.authoring.units import WholeUnits, saturating_sum, sum_of_parallel, summable
from gblas.graph.adapter import GraphLike, Weight
from gblas.graph.labels import Vertex
from gblas.tables.series import by_label

__all__ = [
    "AllPairs",
    "Batch",
    "Classes",
    "Components",
    "GraphInput",
    "GraphLike",
    "PathCounts",
    "PathTable",
    "Paths",
    "RefreshableResult",
    "Searches",
    "Vertex",
    "VertexResult",
    "Vertices",
    "Weight",
    "WholeUnits",
    "batches",
    "by_label",
    "converge",
    "jit_pays",
    "normalized",
    "saturating_sum",
    "search",
    "sum_of_parallel",
    "summable",
]
