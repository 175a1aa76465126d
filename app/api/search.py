"""Routes that find messages."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from app.api.clusters import Message
from app.api.paging import Page
from app.errors import InvalidInput
from app.formats.rows import clean
from app.review.applying import reviewed_latest_job
from app.review.meaning import search_words
from app.service import CurrentService

router = APIRouter(tags=["review"])


class Search(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"query": "refund"}]})

    query: str = Field(max_length=500)
    by: Literal["words", "meaning"] = "words"
    limit: int = Field(50, ge=1, le=1000)


class Hit(Message):
    name: str | None = Field(description="Of its intent.")
    score: float | None = Field(None, description="By meaning: the cosine to the query.")


@router.post("/corpora/{corpus_id}/search")
def search_messages(corpus_id: str, request: Search, service: CurrentService) -> Page[Hit]:
    """Distinct messages of the latest job. A POST, so that the query stays out of access logs."""
    if not (query := clean(request.query)):
        raise InvalidInput("query: give at least one word.")
    job = reviewed_latest_job(service.database, corpus_id)
    vector = service.classifiers.encode(job, [query])[0] if request.by == "meaning" else None
    with service.database.read() as connection:
        if vector is None:
            found = search_words(connection, job, query, request.limit)
        else:
            found = service.meanings.search(connection, job, vector, request.limit)
    names = {rank: cluster["name"] for rank, cluster in service.classifiers.clusters_by_rank(job).items()}
    return Page(items=[Hit(**each, name=names.get(each["cluster_rank"])) for each in found], next_cursor=None)
