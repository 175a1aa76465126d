"""Our recipe: USNID's loop with the encoder fine-tuned, and the clusters found afresh in each round."""

import numpy as np
from scipy import sparse
from torch import Tensor
from torch.nn.functional import normalize

from models.arrays import Indices, Vectors, centroids, membership, unit
from models.features import with_meaning
from models.graph import build_graph, rank_weights
from models.losses import centroid_loss, soft_centroid_loss
from models.neighbours import nearest_neighbours
from models.tuning.tuning import Phase, Start, Tuned, Tuning
from models.usnid import NEIGHBOURS, TRAINED_WEIGHT

PHASE = Phase(rounds=3, epochs=1, batch=48, rate=2e-4, views=1, dropout=False, max_steps=300)
ERASE = 0.3
TEMPERATURE = 0.07
LABELLED_SHARE = 0.25
SMOOTHING_STEPS = 2
_MAX_RIVALS = 16_384


def usnid_thorough(tuning: Tuning, start: Start) -> Tuned:
    tuning.plan(PHASE)
    tuning.centre()
    tuning.begin(PHASE)
    width = tuning.network.encoder.width
    found, features, meanings = start.found, start.features, unit(start.features[:, :width])
    for _ in range(PHASE.rounds):
        both = unit(np.hstack([features, TRAINED_WEIGHT * unit(features @ found.head)]))
        neighbours = nearest_neighbours(both, min(NEIGHBOURS, len(both) - 1), tuning.network.encoder.device)
        _train(tuning, meanings, found.clusters, neighbours)
        tuning.centre()
        meanings = tuning.project()
        features = with_meaning(start.features, meanings)
        found = start.cluster_again(features, lambda *_: tuning.report())
    return Tuned(found.clusters, unit(features @ found.head), found)


def _train(tuning: Tuning, meanings: Vectors, clusters: Indices, neighbours: Indices) -> None:
    """An erased text must find its cluster's centroid, and one of its neighbours among all texts."""
    centres, everyone = tuning.tensor(centroids(meanings, clusters)), tuning.tensor(meanings)
    targets = _smoothed(clusters, neighbours, tuning.labelled)
    odds = rank_weights(neighbours.shape[1]) / rank_weights(neighbours.shape[1]).sum()

    def loss(rows: Indices) -> Tensor:
        views = normalize(tuning.vectors(rows, ERASE))
        partners = neighbours[rows, tuning.rng.choice(len(odds), len(rows), p=odds)]
        rivals = np.union1d(partners, tuning.rng.choice(len(meanings), min(len(meanings), _MAX_RIVALS), replace=False))
        wanted = tuning.tensor(np.searchsorted(rivals, partners))
        by_cluster = soft_centroid_loss(views, centres, tuning.tensor(targets[rows].toarray()), TEMPERATURE)
        return by_cluster + centroid_loss(views, everyone[tuning.tensor(rivals)], wanted, TEMPERATURE)

    tuning.train(loss, LABELLED_SHARE)


def _smoothed(clusters: Indices, neighbours: Indices, labelled: Indices) -> sparse.csr_array:
    """Shape (rows, clusters). A row on a border is shared among its neighbours' clusters; a labelled one is not."""
    graph = build_graph(neighbours)
    is_fixed = np.isin(np.arange(len(clusters)), labelled)
    step = graph.multiply((~is_fixed / graph.sum(axis=1))[:, None]) + sparse.diags_array(is_fixed.astype(float))
    targets = membership(clusters).T
    for _ in range(SMOOTHING_STEPS):
        targets = step @ targets
    return targets.astype(np.float32).tocsr()
