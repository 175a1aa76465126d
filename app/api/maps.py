"""The route that gives a picture of a job's messages."""

import threading

import numpy as np
from fastapi import APIRouter
from pydantic import BaseModel, Field
from sqlalchemy import RowMapping, func, select

from app.review.applying import reviewed_job
from app.service import CurrentService, Service
from app.store import corpora, jobs, results
from app.store.tables import assignments, maps
from models.arrays import members, renumber
from models.layout import lay_out

router = APIRouter(tags=["results"])

MAX_POINTS = 3000
_MAX_TEXT_CHARS = 300
_one_at_a_time = threading.Lock()


class Point(BaseModel):
    utterance_id: str
    text: str = Field(description=f"Its first {_MAX_TEXT_CHARS} characters.")
    cluster_id: str | None
    x: float
    y: float


class Map(BaseModel):
    points: list[Point]


@router.get("/jobs/{job_id}/map")
def get_map(job_id: str, service: CurrentService) -> Map:
    """A sample of the distinct messages, placed by meaning between 0 and 1. The first call takes a few seconds."""
    job = reviewed_job(service.database, job_id)
    points = _stored(service, job)
    if points is None:
        with _one_at_a_time:
            points = _stored(service, job) or _draw(service, job)
    places = {position: {"x": x, "y": y} for position, x, y in points}
    query = results.select_assignments(job).where(assignments.c.position.in_(places))
    with service.database.read() as connection:
        rows = connection.execute(query.order_by(assignments.c.position)).mappings().all()
    return Map(
        points=[Point(**{**row, **places[row["position"]], "text": row["text"][:_MAX_TEXT_CHARS]}) for row in rows]
    )


def _stored(service: Service, job: RowMapping) -> list[list[float]] | None:
    with service.database.read() as connection:
        return connection.scalar(select(maps.c.points).where(maps.c.job_id == job["id"]))


def _draw(service: Service, job: RowMapping) -> list[list[float]]:
    key, rank = assignments.c.vector_key, func.coalesce(func.min(assignments.c.found_rank), -1)
    query = select(func.min(assignments.c.position), key, rank).where(assignments.c.job_id == job["id"]).group_by(key)
    with service.database.read() as connection:
        positions, keys, ranks = np.array([tuple(row) for row in connection.execute(query.order_by(key))]).T
    # Each cluster gets a turn before any gets another, so that small ones show too. Keys are hashes: a fair order.
    turns = np.empty(len(keys), dtype=np.int64)
    for rows in members(renumber(ranks)):
        turns[rows] = np.arange(len(rows))
    sample = np.argsort(turns, kind="stable")[:MAX_POINTS]
    places = lay_out(service.meanings.vectors(job, keys[sample])).astype(float).round(4)
    points = [[position, x, y] for position, (x, y) in zip(positions[sample].tolist(), places.tolist(), strict=True)]
    with service.database.write() as connection:
        corpora.get(connection, job["corpus_id"], lock=True)
        connection.execute(maps.delete().where(maps.c.job_id == jobs.get(connection, job["id"])["id"]))
        connection.execute(maps.insert().values(job_id=job["id"], points=points))
    return points
