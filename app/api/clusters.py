"""Routes that read a job's results."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field
from sqlalchemy import RowMapping

from app.api.paging import Page, PageRequest, Paging
from app.formats import exports
from app.service import CurrentService, Service
from app.store import jobs, results, tables

router = APIRouter(tags=["results"])

_EXPORTS = {"csv": (exports.write_csv, "text/csv"), "jsonl": (exports.write_jsonl, "application/jsonl")}


class Cluster(BaseModel):
    id: str
    job_id: str
    intent_id: str
    name: str
    size: int = Field(description="Messages, with repeats and `count` added up.")
    is_new: bool
    is_junk: bool = Field(description="Punctuation, numbers or filler. Not counted as an intent.")
    known_intent: str | None
    nearest_known_intent: str | None = Field(description="For a known intent, itself. Null without labels.")
    examples: list[str]

    @classmethod
    def from_row(cls, row: Any) -> "Cluster":
        return cls(**row, is_new=row["known_intent"] is None)


class Assignment(BaseModel):
    utterance_id: str
    external_id: str | None
    text: str
    cluster_id: str | None = Field(description="Null for an outlier.")
    nearest_cluster_id: str | None
    confidence: float = Field(description="From 0 to 1, in the nearest cluster. Higher is more often right.")


class Label(BaseModel):
    label: str
    score: float


class Token(BaseModel):
    token: str
    score: float


class SuggestedLabels(BaseModel):
    cluster_id: str
    labels: list[Label] = Field(description="Whole names, best first.")
    tokens: list[Token] = Field(description="CsePL's label tokens, with their cosine to the cluster's centre.")


@router.get("/jobs/{job_id}/clusters")
def list_clusters(job_id: str, paging: PageRequest, service: CurrentService) -> Page[Cluster]:
    """Largest first."""
    with service.database.read() as connection:
        jobs.get_succeeded(connection, job_id)
        page = paging.fetch(connection, results.select_clusters(job_id), tables.clusters.c.rank)
    return Page(items=[Cluster.from_row(row) for row in page["items"]], next_cursor=page["next_cursor"])


@router.get("/jobs/{job_id}/assignments")
def list_assignments(job_id: str, paging: PageRequest, service: CurrentService) -> Page[Assignment]:
    """One for each utterance, in upload order."""
    with service.database.read() as connection:
        query = results.select_assignments(jobs.get_succeeded(connection, job_id))
        return Page[Assignment](**paging.fetch(connection, query, tables.assignments.c.position))


@router.get("/jobs/{job_id}/export", response_class=StreamingResponse)
def export_job(
    job_id: str, service: CurrentService, file_format: Annotated[Literal["csv", "jsonl"], Query(alias="format")] = "csv"
) -> StreamingResponse:
    """Every utterance with the name of its intent, as a file."""
    with service.database.read() as connection:
        job = jobs.get_succeeded(connection, job_id)
    write, media_type = _EXPORTS[file_format]
    headers = {"Content-Disposition": f'attachment; filename="{job["id"]}.{file_format}"'}
    return StreamingResponse(write(_assignment_pages(service, job)), media_type=media_type, headers=headers)


@router.get("/clusters/{cluster_id}")
def get_cluster(cluster_id: str, service: CurrentService) -> Cluster:
    with service.database.read() as connection:
        return Cluster.from_row(results.get_cluster(connection, cluster_id))


@router.get("/clusters/{cluster_id}/utterances")
def list_cluster_utterances(cluster_id: str, paging: PageRequest, service: CurrentService) -> Page[Assignment]:
    """In upload order."""
    with service.database.read() as connection:
        cluster = results.get_cluster(connection, cluster_id)
        query = results.select_assignments(jobs.get(connection, cluster["job_id"]))
        query = query.where(tables.assignments.c.cluster_rank == cluster["rank"])
        return Page[Assignment](**paging.fetch(connection, query, tables.assignments.c.position))


@router.get("/clusters/{cluster_id}/suggested-labels")
def suggest_labels(cluster_id: str, service: CurrentService) -> SuggestedLabels:
    with service.database.read() as connection:
        cluster = results.get_cluster(connection, cluster_id)
    return SuggestedLabels(
        cluster_id=cluster_id,
        labels=[Label(label=label, score=score) for label, score in cluster["labels"]],
        tokens=[Token(token=token, score=score) for token, score in cluster["tokens"]],
    )


def _assignment_pages(service: Service, job: RowMapping) -> Iterator[list[dict[str, Any]]]:
    """A connection for each page, so that a slow download holds none."""
    paging = Paging(limit=5000)
    while True:
        with service.database.read() as connection:
            jobs.get(connection, job["id"])  # a corpus deleted meanwhile must not look like a whole file
            page = paging.fetch(connection, results.select_assignments(job), tables.assignments.c.position)
        yield page["items"]
        paging.cursor = page["next_cursor"]
        if paging.cursor is None:
            return
