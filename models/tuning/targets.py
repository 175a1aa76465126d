"""The clusters that fine-tuning teaches for each row, as shares."""

import numpy as np
from scipy import sparse
from scipy.special import softmax

from models.arrays import NONE, Indices, Vectors, centroids, membership
from models.graph import build_graph

SMOOTHING_STEPS = 2
# The spread of the clusters' log sizes up to which they count as even, and from which as a long tail.
EVEN_SPREAD = 0.55
TAIL_SPREAD = 0.75
EVENING = 0.7
_TEMPERATURE = 0.05
_SINKHORN_STEPS = 30
_SAMPLE = 20_000


class Targets:
    """A row on a border is shared among its neighbours' clusters; a labelled one is not.

    With K known and clusters of much the same size, an oversized one is likely two intents, and a tiny one a splinter.
    Rows are then also drawn from the first kind to the second.
    """

    def __init__(
        self, points: Vectors, clusters: Indices, neighbours: Indices, labels: Indices, *, is_count_known: bool
    ) -> None:
        self._points, self._centres, self._is_labelled = points, centroids(points, clusters), labels != NONE
        self._smoothed = _smoothed(clusters, neighbours, self._is_labelled)
        sizes = np.bincount(clusters)
        self._evenness = is_count_known * np.interp(np.log(sizes).std(), [EVEN_SPREAD, TAIL_SPREAD], [1, 0])
        self._bias = np.zeros(len(sizes))
        if self._evenness:
            wanted = sizes ** (1 - EVENING * self._evenness)
            odds = self._odds(np.arange(0, len(points), 1 + len(points) // _SAMPLE))
            self._bias = np.log(_sinkhorn(odds, wanted / wanted.sum()))

    def shares(self, rows: Indices) -> Vectors:
        """Shape (rows, clusters)."""
        weight = (self._evenness / 2 * ~self._is_labelled[rows])[:, None]
        return ((1 - weight) * self._smoothed[rows].toarray() + weight * self._odds(rows)).astype(np.float32)

    def _odds(self, rows: Indices) -> np.ndarray:
        return softmax(self._points[rows] @ self._centres.T / _TEMPERATURE + self._bias, axis=1)


def _smoothed(clusters: Indices, neighbours: Indices, is_fixed: np.ndarray) -> sparse.csr_array:
    graph = build_graph(neighbours)
    step = graph.multiply((~is_fixed / graph.sum(axis=1))[:, None]) + sparse.diags_array(is_fixed.astype(float))
    targets = membership(clusters).T
    for _ in range(SMOOTHING_STEPS):
        targets = step @ targets
    return targets.tocsr()


def _sinkhorn(odds: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """A factor for each column that gives it its wanted share, once the rows sum to one again (Cuturi, 2013)."""
    factors = np.ones(len(wanted))
    for _ in range(_SINKHORN_STEPS):
        factors = wanted / ((1 / (odds @ factors)) @ odds / len(odds))
    return factors
