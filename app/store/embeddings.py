"""The embedding cache: chunks of half-precision vectors, keyed by corpus, encoder revision and text."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import Connection, select

from app.store.tables import embedding_chunks, new_id

Keys = NDArray[np.int64]
HalfVectors = NDArray[np.float16]


def save(connection: Connection, corpus_id: str, revision: str, keys: Keys, vectors: HalfVectors) -> None:
    connection.execute(
        embedding_chunks.insert().values(
            id=new_id("emb"),
            corpus_id=corpus_id,
            encoder_revision=revision,
            text_keys=keys.astype("<i8").tobytes(),
            vectors=vectors.astype("<f2").tobytes(),
        )
    )


def load(connection: Connection, corpus_id: str, revision: str) -> Iterator[tuple[Keys, HalfVectors]]:
    query = (
        select(embedding_chunks.c.text_keys, embedding_chunks.c.vectors)
        .where(embedding_chunks.c.corpus_id == corpus_id, embedding_chunks.c.encoder_revision == revision)
        .order_by(embedding_chunks.c.id)
    )
    for key_bytes, vector_bytes in connection.execute(query.execution_options(yield_per=8)):
        keys = np.frombuffer(key_bytes, "<i8")
        yield keys, np.frombuffer(vector_bytes, "<f2").reshape(len(keys), -1)
