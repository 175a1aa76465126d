"""What the review does with the cached embeddings: search, collisions and halving."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from sqlalchemy import Connection, RowMapping, func

from app.errors import InvalidInput
from app.store import corpora, embeddings, intents, results
from app.store.database import Database
from app.store.tables import assignments, utterances
from models.arrays import Vectors, unit
from models.corrections import smaller_half, strays

# Two intents collide when this share of either's messages lies nearer to the other, or their centres are this alike.
COLLISION_SHARE = 0.1
COLLISION_LIKENESS = 0.85
_NEAREST_INTENTS = 3
_SAMPLE = 200
_BLOCK = 8192

Message = dict[str, Any]


class Meanings:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._cache = lru_cache(maxsize=2)(self._load)
        self._loading = threading.Lock()

    def forget(self) -> None:
        self._cache.cache_clear()

    def vectors(self, job: RowMapping, keys: Sequence[int]) -> Vectors:
        return self._cached(job).get(keys).astype(np.float32)

    def vectors_of(self, job: RowMapping, messages: Sequence[Message]) -> Vectors:
        return self.vectors(job, [message["vector_key"] for message in messages])

    def search(self, connection: Connection, job: RowMapping, query: Vectors, limit: int) -> list[Message]:
        """The messages nearest to the query, each with its cosine as `score`."""
        cached = self._cached(job)
        blocks = range(0, len(cached.keys), _BLOCK)
        cosines = np.concatenate(
            [cached.vectors[start : start + _BLOCK].astype(np.float32) @ query for start in blocks]
        )
        # The cache may hold texts of later jobs too.
        best = np.argsort(-cosines, kind="stable")[: 4 * limit]
        scores = {int(cached.keys[row]): round(float(cosines[row]), 3) for row in best}
        found = results.messages(connection, job, assignments.c.vector_key.in_(scores), limit=None)
        scored = [{**message, "score": scores[message["vector_key"]]} for message in found]
        return sorted(scored, key=lambda message: -message["score"])[:limit]

    def smaller_half(self, connection: Connection, job: RowMapping, cluster: RowMapping) -> list[int]:
        """The positions of the messages on the smaller side of the cluster."""
        messages = results.messages(connection, job, results.in_cluster(cluster["rank"]), limit=None)
        if len(messages) < 2:
            raise InvalidInput(f"{cluster['name']} holds one message only, so it cannot be split.")
        chosen = smaller_half(self.vectors_of(job, messages))
        return [message["position"] for message, is_chosen in zip(messages, chosen, strict=True) if is_chosen]

    def collisions(self, connection: Connection, job: RowMapping, cluster: RowMapping) -> list[dict[str, Any]]:
        """The known and accepted intents nearest to the cluster, and whether a bot would confuse them with it."""
        others = [
            other
            for other in results.shown_clusters(connection, job["id"])
            if other["status"] in intents.SETTLED and other["id"] != cluster["id"]
        ]
        if not others:
            return []
        messages = self._sample(connection, job, cluster)
        own = self.vectors_of(job, messages)
        centre = unit(own.sum(axis=0))
        # Each intent's examples are enough to tell which are worth a closer look.
        rough = np.array([self._rough_centre(job, other) @ centre for other in others])
        found = []
        for index in np.argsort(-rough, kind="stable")[: 2 * _NEAREST_INTENTS]:
            theirs = self.vectors_of(job, self._sample(connection, job, others[index]))
            ours_astray, likeness = strays(own, theirs), float(unit(theirs.sum(axis=0)) @ centre)
            # An only example has no fellows to be near.
            shares = [strays(a, b).mean() for a, b in ((own, theirs), (theirs, own)) if len(a) > 1]
            share = float(max(shares, default=0))
            found.append(
                {
                    **others[index],
                    "similarity": round(likeness, 3),
                    "overlap": round(share, 3),
                    "collides": share >= COLLISION_SHARE or likeness >= COLLISION_LIKENESS,
                    "examples": [m["text"] for m, is_astray in zip(messages, ours_astray, strict=True) if is_astray][
                        :5
                    ],
                }
            )
        found.sort(key=lambda each: (not each["collides"], -each["similarity"]))
        return found[: max(_NEAREST_INTENTS, sum(each["collides"] for each in found))]

    def _rough_centre(self, job: RowMapping, cluster: RowMapping) -> Vectors:
        cached = self._cached(job)
        keys = np.array([corpora.text_key(text) for text in cluster["examples"]], dtype=np.int64)
        return unit(cached.get(keys[cached.has(keys)]).astype(np.float32).sum(axis=0))

    def _sample(self, connection: Connection, job: RowMapping, cluster: RowMapping) -> list[Message]:
        return results.messages(connection, job, results.in_cluster(cluster["rank"]), order="any", limit=_SAMPLE)

    def _cached(self, job: RowMapping) -> embeddings.Cached:
        with self._loading:
            return self._cache(job["corpus_id"], job["options"]["frozen_encoder_revision"], job["utterance_count"])

    def _load(self, corpus_id: str, revision: str, _row_count: int) -> embeddings.Cached:
        with self._database.read() as connection:
            return embeddings.load(connection, corpus_id, revision)


def search_words(connection: Connection, job: RowMapping, query: str, limit: int) -> list[Message]:
    """The commonest messages that hold every word, in any letter case."""
    # SQLite's LIKE ignores the case of ASCII letters by itself, and far sooner than our `lower` does.
    text, is_sqlite = utterances.c.text, connection.dialect.name == "sqlite"
    holds = [
        (text if is_sqlite and word.isascii() else func.lower(text)).contains(word, autoescape=True)
        for word in query.lower().split()
    ]
    return results.messages(connection, job, *holds, order="common", limit=limit)
