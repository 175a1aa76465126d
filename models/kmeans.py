"""Spherical k-means from given centroids: FAISS, on the GPU when it has one."""

import sys
from functools import cache
from types import ModuleType

import numpy as np
import torch

from models.arrays import Indices, Vectors

ITERATIONS = 2


@cache
def load_faiss() -> ModuleType | None:
    """None on macOS, where FAISS and torch each bring an OpenMP runtime and abort when both are loaded."""
    if sys.platform == "darwin":
        return None
    import faiss

    return faiss


def backend_name() -> str:
    faiss = load_faiss()
    return "torch" if faiss is None else "faiss-gpu" if faiss.get_num_gpus() else "faiss-cpu"


def kmeans(points: Vectors, start: Vectors, iterations: int = ITERATIONS) -> Indices:
    """The cluster of each unit-length point. Cluster i grows from `start[i]` (USNID, equation 7)."""
    faiss = load_faiss()
    # With as many centroids as points, FAISS would return the points and lose their order.
    if faiss is None or len(points) <= len(start):
        return torch_kmeans(points, start, iterations)
    model = faiss.Kmeans(
        points.shape[1],
        len(start),
        niter=iterations,
        spherical=True,
        gpu=min(1, faiss.get_num_gpus()),
        min_points_per_centroid=1,
        # By default FAISS trains on a sample, which can lose a rare intent.
        max_points_per_centroid=len(points),
    )
    model.train(points, init_centroids=start)
    return model.assign(points)[1].astype(np.int64)


def torch_kmeans(points: Vectors, start: Vectors, iterations: int) -> Indices:
    data, centres = torch.from_numpy(points), torch.from_numpy(start)

    def assign() -> torch.Tensor:
        return torch.cat([(block @ centres.T).argmax(dim=1) for block in data.split(8192)])

    for _ in range(iterations):
        # A trace of the old centre keeps an empty cluster in its place.
        centres = torch.nn.functional.normalize((1e-6 * centres).index_add(0, assign(), data))
    return assign().numpy()
