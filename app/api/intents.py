"""Routes that read a corpus's intents, which outlive its jobs."""

from typing import Any, Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field
from sqlalchemy import Connection, RowMapping, Select, and_, func, or_

from app.api.paging import Page, PageRequest
from app.review.applying import caught_up, reviewed_latest_job
from app.service import CurrentService, Service
from app.store import corpora, intents, jobs, results, tables

router = APIRouter(tags=["review"])

Status = Literal["known", "proposed", "accepted", "dismissed"]


class Intent(BaseModel):
    id: str
    corpus_id: str
    name: str
    status: Status
    version: int = Field(description="The corpus's review version when this was last edited.")
    merged_into: str | None = Field(description="The intent that took this one in.")
    cluster_id: str | None = Field(description="In the latest job.")
    size: int


class Collision(BaseModel):
    intent_id: str
    name: str
    status: Status
    collides: bool = Field(description="Whether a bot that has both would often mistake one for the other.")
    similarity: float = Field(description="The cosine between their centres.")
    overlap: float = Field(description="The share of either's messages that lie nearer to the other's centre.")
    examples: list[str] = Field(description="Messages of the intent asked about that lie nearer to this one.")


@router.get("/corpora/{corpus_id}/intents")
def list_intents(
    corpus_id: str, paging: PageRequest, service: CurrentService, status: Status | None = None
) -> Page[Intent]:
    """Oldest first. Left out are those that were merged away, and untouched proposals that the latest job lacks."""
    job, own = _latest_job(service, corpus_id), tables.intents
    is_live = or_(own.c.status != "proposed", own.c.anchors.is_not(None), tables.clusters.c.id.is_not(None))
    query = _select(corpus_id, job).where(own.c.merged_into.is_(None), is_live)
    with service.database.read() as connection:
        return Page[Intent](
            **paging.fetch(connection, query.where(own.c.status == status) if status else query, own.c.id)
        )


@router.get("/intents/{intent_id}")
def get_intent(intent_id: str, service: CurrentService) -> Intent:
    corpus_id = corpus_of(service, intent_id)
    job = _latest_job(service, corpus_id)
    with service.database.read() as connection:
        return read_intent(connection, corpus_id, job, intent_id)


@router.get("/intents/{intent_id}/collisions")
def list_collisions(intent_id: str, service: CurrentService) -> Page[Collision]:
    """The nearest known and accepted intents, those that it would collide with first."""
    corpus_id = corpus_of(service, intent_id)
    job = reviewed_latest_job(service.database, corpus_id)
    with service.database.read() as connection:
        cluster = results.cluster_of_intent(connection, job["id"], intent_id)
        found = service.meanings.collisions(connection, job, cluster) if cluster else []
    return Page(items=[Collision(**each) for each in found], next_cursor=None)


def corpus_of(service: Service, intent_id: str) -> str:
    with service.database.read() as connection:
        return intents.get(connection, intent_id)["corpus_id"]


def read_intent(connection: Connection, corpus_id: str, job: RowMapping | None, intent_id: str) -> Intent:
    return Intent(
        **connection.execute(_select(corpus_id, job).where(tables.intents.c.id == intent_id)).mappings().one()
    )


def _latest_job(service: Service, corpus_id: str) -> RowMapping | None:
    with service.database.read() as connection:
        job = jobs.latest(connection, corpora.get(connection, corpus_id)["id"])
    return job and caught_up(service.database, job)


def _select(corpus_id: str, job: RowMapping | None) -> Select[*tuple[Any, ...]]:
    clusters = tables.clusters.c
    is_own = and_(clusters.intent_id == tables.intents.c.id, clusters.job_id == (job and job["id"]), clusters.size > 0)
    return (
        intents.select_intents(corpus_id)
        .add_columns(clusters.id.label("cluster_id"), func.coalesce(clusters.size, 0).label("size"))
        .outerjoin(tables.clusters, is_own)
    )
