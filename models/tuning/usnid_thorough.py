"""Our recipe: USNID's loop with the encoder fine-tuned, and the clusters found afresh in each round."""

import numpy as np
from torch import Tensor
from torch.nn.functional import normalize

from models.arrays import NONE, Indices, Vectors, centroids, members, unit
from models.features import with_meaning
from models.graph import draw_neighbours
from models.losses import centroid_loss, soft_centroid_loss
from models.neighbours import nearest_neighbours
from models.training import Trainer
from models.tuning.targets import Targets
from models.tuning.tuning import Phase, Start, Tuned, Tuning
from models.usnid import NEIGHBOURS, with_trained

PHASE = Phase(rounds=2, epochs=1, batch=48, rate=1.5e-4, views=1, dropout=False, max_steps=220)
CENTRE_RATE = 2e-3
ERASE = 0.3
TEMPERATURE = 0.07
LABELLED_SHARE = 0.33
# Of a found cluster, beside a label. At full weight, training hardens the first clusters' mistakes.
CLUSTER_WEIGHT = 0.4
_MAX_RIVALS = 16_384


def usnid_thorough(tuning: Tuning, start: Start) -> Tuned:
    tuning.plan(PHASE)
    tuning.centre()
    tuning.begin(PHASE)
    encoder = tuning.network.encoder
    found, features, meanings = start.found, start.features, unit(start.features[:, : encoder.width])
    for _ in range(PHASE.rounds):
        points = unit(features @ found.head)
        neighbours = nearest_neighbours(
            with_trained(features, points), min(NEIGHBOURS, len(points) - 1), encoder.device
        )
        targets = Targets(points, found.clusters, neighbours, tuning.labels, is_count_known=bool(start.options.k))
        _train(tuning, meanings, centroids(meanings, found.clusters), targets, neighbours)
        tuning.centre()
        meanings = tuning.project()
        features = with_meaning(start.features, meanings)
        found = start.cluster_again(features, lambda *_: tuning.report())
    return Tuned(found.clusters, unit(features @ found.head), found.head, found.spread)


def _train(tuning: Tuning, meanings: Vectors, first_centres: Vectors, targets: Targets, neighbours: Indices) -> None:
    """An erased text must find its cluster's centre, and a partner among all texts."""
    centres, everyone = tuning.tensor(first_centres).requires_grad_(), tuning.tensor(meanings)
    centre_trainer = Trainer([centres], CENTRE_RATE)
    rng, labels, fellows = tuning.rng, tuning.labels, members(tuning.labels)

    def loss(rows: Indices) -> Tensor:
        centre_trainer.update()  # by the gradient of the batch before
        views, is_labelled = normalize(tuning.vectors(rows, ERASE)), labels[rows] != NONE
        partners = draw_neighbours(neighbours, rows, rng)
        # A labelled row's neighbour may well be another intent.
        partners[is_labelled] = [rng.choice(fellows[label]) for label in labels[rows[is_labelled]]]
        rivals = np.union1d(partners, rng.choice(len(meanings), min(len(meanings), _MAX_RIVALS), replace=False))
        wanted = tuning.tensor(np.searchsorted(rivals, partners))
        shares = targets.shares(rows) * np.where(is_labelled, 1, CLUSTER_WEIGHT).astype(np.float32)[:, None]
        by_cluster = soft_centroid_loss(views, normalize(centres), tuning.tensor(shares), TEMPERATURE)
        return by_cluster + centroid_loss(views, everyone[tuning.tensor(rivals)], wanted, TEMPERATURE)

    tuning.train(loss, LABELLED_SHARE)
