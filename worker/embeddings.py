"""Encodes the texts that the cache lacks."""

import time

import numpy as np

from app.store import corpora, embeddings
from app.store.database import Database, batches
from models.arrays import Vectors
from models.encoder import Encoder
from worker.lease import Lease

# Saved as they are done, so that a retried job goes on where the last attempt stopped.
_CHUNK_TEXTS = 8192
_REST_OF_JOB = 0.3


def embed_with_cache(database: Database, lease: Lease, encoder: Encoder, texts: list[str]) -> tuple[Vectors, int]:
    """The embeddings, shape (texts, encoder width), and how many texts had to be encoded."""
    corpus_id = lease.claim.corpus_id
    all_keys = np.array([corpora.text_key(text) for text in texts], dtype=np.int64)
    keys, first_text, key_of_text = np.unique(all_keys, return_index=True, return_inverse=True)
    vectors = np.empty((len(keys), encoder.width), dtype=np.float16)
    with database.read() as connection:
        cached = embeddings.load(connection, corpus_id, encoder.revision)
    if (found := cached.has(keys)).any():
        vectors[found] = cached.get(keys[found])
    del cached

    # By length, so that each chunk fills its batches of equally long texts.
    missing = sorted(np.flatnonzero(~found), key=lambda slot: len(texts[first_text[slot]]))
    total, done = sum(len(texts[first_text[slot]]) for slot in missing), 0
    started = time.monotonic()

    def count_batch(batch: list[str]) -> None:
        nonlocal done
        done += sum(map(len, batch))
        # Encoding is most of a fast job, and little of any other.
        left = None if lease.fine_tunes else (time.monotonic() - started) * (total * (1 + _REST_OF_JOB) / done - 1)
        lease.report("encoding", done / total, left)

    for chunk in batches(missing, _CHUNK_TEXTS):
        slots = np.array(chunk)
        vectors[slots] = encoder.encode([texts[i] for i in first_text[slots]], count_batch)
        with lease.transaction() as connection:
            embeddings.save(connection, corpus_id, encoder.revision, keys[slots], vectors[slots])
    return vectors[key_of_text].astype(np.float32), len(missing)
