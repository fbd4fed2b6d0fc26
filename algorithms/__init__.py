"""Graph algorithms, written as algebra. Each runs on the device that its graph is on.

Each takes a `Graph`, a `Matrix`, or a SciPy or CuPy sparse matrix. A matrix is a directed graph
whose vertices are its row numbers, and a stored zero is an edge. A missing or NaN weight raises
`ValueError` and names the edge. Subnormal weights keep their value.

Scores are float32 where the weights are (without weights, the graph's own values), and otherwise
float64. They are summed in float64, in an order that depends on the device and the batch size.
"""

from gblas.algorithms._all_pairs.apsp import apsp, apsp_blocks
from gblas.algorithms._all_pairs.distances import distances
from gblas.algorithms._all_pairs.eccentricity import diameter, eccentricity
from gblas.algorithms._assortativity import assortativity
from gblas.algorithms._best_paths import best_paths
from gblas.algorithms._bfs import bfs
from gblas.algorithms._centrality.betweenness import betweenness, edge_betweenness
from gblas.algorithms._centrality.closeness import closeness
from gblas.algorithms._centrality.harmonic import harmonic
from gblas.algorithms._centrality.katz import katz
from gblas.algorithms._centrality.pagerank import pagerank
from gblas.algorithms._centrality.spectral import eigenvector, hits
from gblas.algorithms._coloring import coloring, independent_set
from gblas.algorithms._communities import leiden, louvain
from gblas.algorithms._communities.quality import modularity
from gblas.algorithms._components import connected_components
from gblas.algorithms._cores import core_number
from gblas.algorithms._flow.bipartite_matching import maximum_bipartite_matching
from gblas.algorithms._flow.max_flow import max_flow
from gblas.algorithms._label_propagation import label_propagation
from gblas.algorithms._list_rank import list_rank
from gblas.algorithms._matching import maximal_matching
from gblas.algorithms._most_similar import most_similar
from gblas.algorithms._partition import partition
from gblas.algorithms._sampling import sample_neighbors
from gblas.algorithms._similarity import similarity
from gblas.algorithms._spanning_forest import minimum_spanning_forest
from gblas.algorithms._spread_labels import spread_labels
from gblas.algorithms._sssp import sssp
from gblas.algorithms._strong_components import strong_components
from gblas.algorithms._topological import topological_levels
from gblas.algorithms._triangles import clustering, triangle_count
from gblas.algorithms._truss import k_truss
from gblas.algorithms._walks import random_walks

__all__ = [
    "apsp",
    "apsp_blocks",
    "assortativity",
    "best_paths",
    "betweenness",
    "bfs",
    "closeness",
    "clustering",
    "coloring",
    "connected_components",
    "core_number",
    "diameter",
    "distances",
    "eccentricity",
    "edge_betweenness",
    "eigenvector",
    "harmonic",
    "hits",
    "independent_set",
    "k_truss",
    "katz",
    "label_propagation",
    "leiden",
    "list_rank",
    "louvain",
    "max_flow",
    "maximal_matching",
    "maximum_bipartite_matching",
    "minimum_spanning_forest",
    "modularity",
    "most_similar",
    "pagerank",
    "partition",
    "random_walks",
    "sample_neighbors",
    "similarity",
    "spread_labels",
    "sssp",
    "strong_components",
    "topological_levels",
    "triangle_count",
]
