"""Finds the clusters again after a round of fine-tuning.

Training tightens the topics within a large intent until they pass for intents, which a plain search would believe.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse.csgraph import connected_components

from models.arrays import Indices, Vectors, membership
from models.graph import MERGE_AFFINITY, Partition, build_graph
from models.known import label_agreement
from models.tuning.tuning import Start, Tuning
from models.usnid import Found

# The standard deviation of log sizes above which no resolution suits both the large intents and the small.
LONG_TAIL = 0.72
# A large corpus is steadier and slower, so only its last round repeats the search.
SMALL_CORPUS = 5000
SEARCHES_SMALL = 5
SEARCHES_LARGE = 3


def search_again(tuning: Tuning, start: Start, features: Vectors, before: Found, *, is_last: bool) -> Found:
    def search(attempt: int, earlier: Found | None = None) -> Found:
        return start.cluster_again(features, attempt, earlier, lambda *_: tuning.report())

    if np.log(np.bincount(start.found.clusters)).std() > LONG_TAIL:
        return search(0, before)
    attempts = SEARCHES_SMALL if len(features) <= SMALL_CORPUS else SEARCHES_LARGE if is_last else 1
    found = most_typical([*map(search, range(attempts))])
    if start.is_count_fixed:
        return found
    frozen = Partition.of(found.clusters, start.features, build_graph(tuning.neighbours(start.features)))
    return replace(found, clusters=rejoined(frozen, start.found.clusters, len(start.intents)))


def most_typical(results: list[Found]) -> Found:
    """The one that agrees most with the others. Now and then a search halves a large intent, or joins two."""
    return max(results, key=lambda one: sum(label_agreement(one.clusters, other.clusters) for other in results))


def rejoined(frozen: Partition, first: Indices, known: int) -> Indices:
    """Joins new clusters that were one at `first`, and still look like one to the frozen encoder."""
    parents = (membership(frozen.groups) @ membership(first).T).argmax(axis=1)
    is_new = np.arange(len(frozen)) >= known
    joins = (frozen.affinity() > MERGE_AFFINITY) & (parents[:, None] == parents) & is_new[:, None] & is_new
    return frozen.regrouped(connected_components(joins)[1]).groups
