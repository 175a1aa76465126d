"""The chunks of texts that a running job has yet to encode.

A chunk needs no lease. The job's own worker repeats any that a helper has not finished, and the first result counts.
"""

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, RowMapping, false, func, select

from app.store.jobs import Claim
from app.store.tables import encoding_chunks as chunks
from app.store.tables import jobs, new_id

_RUNNING = select(jobs.c.id).where(jobs.c.status == "running")


def offer(connection: Connection, claim: Claim, parts: Iterable[Sequence[str]], **how: str | bool) -> None:
    """In place of what an earlier attempt left. `how` is the encoder, its revision and whether to be exact."""
    connection.execute(chunks.delete().where(chunks.c.job_id == claim.job_id))
    shared = {"job_id": claim.job_id, "corpus_id": claim.corpus_id, **how}
    for texts in parts:
        connection.execute(
            chunks.insert().values(id=new_id("chu"), texts=texts, characters=sum(map(len, texts)), **shared)
        )


def take(connection: Connection, job_id: str, *, even_if_taken: bool) -> RowMapping | None:
    query = chunks.select().where(chunks.c.job_id == job_id, chunks.c.job_id.in_(_RUNNING))
    if not even_if_taken:
        query = query.where(chunks.c.is_taken == false())
    query = query.order_by(chunks.c.is_taken, chunks.c.id).limit(1).with_for_update(skip_locked=not even_if_taken)
    if chunk := connection.execute(query).mappings().first():
        connection.execute(chunks.update().where(chunks.c.id == chunk["id"]).values(is_taken=True))
    return chunk


def finish(connection: Connection, chunk_id: str) -> bool:
    """False if another worker was first, or the chunk is no longer wanted."""
    return connection.execute(chunks.delete().where(chunks.c.id == chunk_id)).rowcount == 1


def characters_left(connection: Connection, job_id: str) -> int:
    return connection.scalar(select(func.sum(chunks.c.characters)).where(chunks.c.job_id == job_id)) or 0


def discard_stale(connection: Connection) -> None:
    connection.execute(chunks.delete().where(chunks.c.job_id.not_in(_RUNNING)))
