"""The embedding cache: chunks of half-precision vectors, keyed by corpus, encoder revision and text."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sqlalchemy import Connection, select

from app.store.tables import embedding_chunks, new_id

Keys = NDArray[np.int64]
HalfVectors = NDArray[np.float16]


def save(connection: Connection, corpus_id: str, revision: str, keys: Keys, vectors: NDArray[np.floating]) -> None:
    connection.execute(
        embedding_chunks.insert().values(
            id=new_id("emb"),
            corpus_id=corpus_id,
            encoder_revision=revision,
            text_keys=keys.astype("<i8").tobytes(),
            vectors=vectors.astype("<f2").tobytes(),
        )
    )


@dataclass(frozen=True)
class Cached:
    keys: Keys  # sorted
    vectors: HalfVectors

    def has(self, keys: Keys) -> NDArray[np.bool_]:
        return np.searchsorted(self.keys, keys, "right") > np.searchsorted(self.keys, keys)

    def get(self, keys: ArrayLike) -> HalfVectors:
        return self.vectors[np.searchsorted(self.keys, np.asarray(keys, dtype=np.int64))]


def load(connection: Connection, corpus_id: str, revision: str) -> Cached:
    query = (
        select(embedding_chunks.c.text_keys, embedding_chunks.c.vectors)
        .where(embedding_chunks.c.corpus_id == corpus_id, embedding_chunks.c.encoder_revision == revision)
        .order_by(embedding_chunks.c.id)
    )
    key_bytes, vector_bytes = bytearray(), bytearray()
    for chunk in connection.execute(query.execution_options(yield_per=8)):
        key_bytes += chunk.text_keys
        vector_bytes += chunk.vectors
    keys, first = np.unique(np.frombuffer(key_bytes, "<i8"), return_index=True)
    return Cached(keys, np.frombuffer(vector_bytes, "<f2").reshape(len(key_bytes) // 8, -1 if len(keys) else 0)[first])
