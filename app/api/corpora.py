"""Routes for corpora and their utterances."""

from datetime import datetime
from typing import Any

from fastapi import APIRouter, Response
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from app.api import uploads
from app.api.idempotency import Idempotent, Once
from app.api.paging import Page, PageRequest
from app.formats.rows import MAX_LISTED_SKIPS, Upload
from app.service import CurrentService, Service
from app.store import corpora, intents, jobs, tables

router = APIRouter(prefix="/corpora", tags=["corpora"])

_PREVIEW_ROWS = 5
_PREVIEW_COLUMNS = 200


class Corpus(BaseModel):
    id: str
    name: str | None
    utterance_count: int
    distinct_count: int
    labeled_count: int
    known_intents: list[str]
    encoder: str | None = Field(description="The encoder of its first job, which later jobs keep by default.")
    latest_job_id: str | None = Field(description="Of its successful jobs.")
    mask: bool = Field(description="Whether e-mail addresses and long numbers are masked before they are stored.")
    review_version: int = Field(description="Rises with each edit. Send it as an edit's `version`.")
    created_at: datetime


class SkippedRow(BaseModel):
    file: str | None
    row: int = Field(description="From 1. In a table, the number that a spreadsheet shows.")
    reason: str


class Report(BaseModel):
    accepted: int
    skipped_count: int
    skipped: list[SkippedRow] = Field(description=f"The first {MAX_LISTED_SKIPS}.")
    warnings: list[str]


class UploadedCorpus(Corpus):
    report: Report


class PreviewRow(BaseModel):
    text: str
    label: str | None


class UploadPreview(Report):
    labeled_count: int
    known_intents: list[str]
    columns: list[str] = Field(description="Those of the tables among the files.")
    first_rows: list[PreviewRow]


class Utterance(BaseModel):
    id: str
    external_id: str | None
    text: str
    label: str | None
    timestamp: datetime | None
    count: int
    metadata: dict[str, Any] | None


@router.post("", status_code=201, openapi_extra=uploads.OPENAPI)
def create_corpus(
    upload: uploads.UploadBody, service: CurrentService, response: Response, once: Idempotent
) -> UploadedCorpus:
    """Upload messages, with or without labels. Bad rows are reported by number and the rest are kept."""
    with service.database.write() as connection:
        corpus = _append(connection, service, None, upload, once)
    response.headers["Location"] = f"/corpora/{corpus.id}"
    return corpus


@router.post("/preview", openapi_extra=uploads.OPENAPI)
def preview_upload(upload: uploads.UploadBody) -> UploadPreview:
    """How the same body would be read. Nothing is stored."""
    labels = [row.label for row in upload.utterances if row.label]
    return UploadPreview(
        **dict(_report(upload)),
        labeled_count=len(labels),
        known_intents=sorted(set(labels)),
        columns=list(upload.columns)[:_PREVIEW_COLUMNS],
        first_rows=[PreviewRow(text=row.text, label=row.label) for row in upload.utterances[:_PREVIEW_ROWS]],
    )


@router.post("/{corpus_id}/utterances", openapi_extra=uploads.OPENAPI)
def append_utterances(
    corpus_id: str, upload: uploads.UploadBody, service: CurrentService, once: Idempotent
) -> UploadedCorpus:
    """Add messages. A row whose `id` is already in the corpus is not added twice."""
    with service.database.write() as connection:
        return _append(connection, service, corpus_id, upload, once)


@router.get("")
def list_corpora(paging: PageRequest, service: CurrentService) -> Page[Corpus]:
    """Newest first."""
    with service.database.read() as connection:
        page = paging.fetch(connection, tables.corpora.select(), tables.corpora.c.id, newest_first=True)
        items = [_describe(connection, corpus) for corpus in page["items"]]
    return Page[Corpus].model_validate({**page, "items": items})


@router.get("/{corpus_id}")
def get_corpus(corpus_id: str, service: CurrentService) -> Corpus:
    with service.database.read() as connection:
        return Corpus(**_describe(connection, dict(corpora.get(connection, corpus_id))))


@router.delete("/{corpus_id}", status_code=204)
def delete_corpus(corpus_id: str, service: CurrentService) -> None:
    """Remove the corpus with its embeddings, jobs, models and review. A running job stops."""
    with service.database.write() as connection:
        corpora.delete(connection, corpus_id)
    service.forget()
    service.database.scrub()


@router.get("/{corpus_id}/utterances")
def list_utterances(corpus_id: str, paging: PageRequest, service: CurrentService) -> Page[Utterance]:
    """In upload order."""
    with service.database.read() as connection:
        corpora.get(connection, corpus_id)
        return Page[Utterance](
            **paging.fetch(connection, corpora.select_utterances(corpus_id), tables.utterances.c.position)
        )


def _describe(connection: Connection, corpus: dict[str, Any]) -> dict[str, Any]:
    latest = jobs.latest(connection, corpus["id"])
    known = intents.known_names(connection, corpus["id"])
    return {**corpus, "known_intents": known, "latest_job_id": latest and latest["id"]}


def _append(
    connection: Connection, service: Service, corpus_id: str | None, upload: Upload, once: Once
) -> UploadedCorpus:
    """Without an id, to a new corpus."""
    content = ((row.text, row.label, row.external_id, row.count, row.timestamp) for row in upload.utterances)
    if earlier := once.earlier_answer(connection, UploadedCorpus, content):
        return earlier
    corpus_id = corpus_id or corpora.create(connection, upload.name, upload.mask)
    corpora.append(connection, corpus_id, upload, service.settings.max_corpus_rows)
    corpus = _describe(connection, dict(corpora.get(connection, corpus_id)))
    return once.remember(connection, corpus_id, UploadedCorpus(**corpus, report=_report(upload)))


def _report(upload: Upload) -> Report:
    return Report(
        accepted=len(upload.utterances),
        skipped_count=upload.skipped_count,
        skipped=[SkippedRow(**row) for row in upload.skipped],
        warnings=upload.warnings,
    )
