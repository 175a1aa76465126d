"""Places unseen texts in a job's clusters. Stored as safetensors: arrays and JSON, never pickle."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from safetensors.numpy import load, save

from models.arrays import NONE, Indices, Vectors, unit
from models.features import FeatureSpace
from models.fit import ClusterShapes
from models.junk import junk_kinds
from models.results import Placement
from models.words import split_words

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Placements(Sequence[Placement]):
    """Placements as arrays, with NONE for no cluster."""

    ranks: Indices
    nearest_ranks: Indices
    confidence: Vectors

    def __len__(self) -> int:
        return len(self.ranks)

    def __getitem__(self, index: int) -> Placement:  # type: ignore[override]
        rank, nearest = int(self.ranks[index]), int(self.nearest_ranks[index])
        confidence = round(float(self.confidence[index]), 4)
        return Placement(None if rank == NONE else rank, None if nearest == NONE else nearest, confidence)


@dataclass(frozen=True)
class Classifier:
    space: FeatureSpace
    head: Vectors
    shapes: ClusterShapes
    ranks: Indices  # of each cluster in `shapes`
    junk_ranks: Indices  # of each kind of junk, or NONE
    threshold: float
    outliers: bool

    def place(self, texts: Sequence[str], embeddings: Vectors) -> Placements:
        documents = [split_words(text) for text in texts]
        nearest = np.full(len(texts), NONE if self.outliers else 0)
        confidence, is_outlier = np.zeros(len(texts), dtype=np.float32), np.ones(len(texts), dtype=bool)
        if len(self.ranks):
            trained = unit(self.space.transform(documents, embeddings) @ self.head)
            clusters = self.shapes.nearest(trained)
            fit = self.shapes.measure(clusters, trained, embeddings, are_members=False)
            nearest, confidence = self.ranks[clusters], fit.confidence(self.threshold)
            is_outlier = fit.is_outlier(self.threshold)
        kinds = junk_kinds(documents, self.space.language)
        junk = np.where(kinds == NONE, NONE, self.junk_ranks[kinds])
        ranks = np.where(is_outlier & self.outliers, NONE, nearest)
        is_junk = junk != NONE
        return Placements(
            np.where(is_junk, junk, ranks), np.where(is_junk, junk, nearest), np.maximum(confidence, is_junk)
        )

    def to_bytes(self) -> bytes:
        description = {
            "version": FORMAT_VERSION,
            "language": self.space.language,
            "stems": list(self.space.stems),
            "chance_similarity": self.shapes.chance_similarity,
            "threshold": self.threshold,
            "outliers": self.outliers,
        }
        arrays = {
            "description": np.frombuffer(json.dumps(description).encode(), dtype=np.uint8),
            "mean": self.space.mean,
            "stem_vectors": self.space.stem_vectors,
            "head": self.head,
            "centres": self.shapes.centres,
            "embedding_centres": self.shapes.embedding_centres,
            "exemplars": self.shapes.exemplars.astype(np.float16),
            "exemplar_clusters": self.shapes.exemplar_clusters,
            "ranks": self.ranks,
            "junk_ranks": self.junk_ranks,
        }
        return save({name: np.ascontiguousarray(array) for name, array in arrays.items()})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        arrays = load(data)
        description = json.loads(arrays["description"].tobytes())
        stems = {stem: index for index, stem in enumerate(description["stems"])}
        return cls(
            FeatureSpace(description["language"], arrays["mean"], stems, arrays["stem_vectors"]),
            arrays["head"],
            ClusterShapes(
                arrays["centres"],
                arrays["embedding_centres"],
                arrays["exemplars"].astype(np.float32),
                arrays["exemplar_clusters"],
                description["chance_similarity"],
            ),
            arrays["ranks"],
            arrays["junk_ranks"],
            description["threshold"],
            description["outliers"],
        )
