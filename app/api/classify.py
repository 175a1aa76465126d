"""Routes that place new texts in a job's clusters."""

from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import RowMapping

from app.errors import InvalidInput
from app.formats.rows import BadRow, checked_text
from app.service import CurrentService, Service
from app.store import corpora, jobs, results

router = APIRouter(tags=["classify"])


class ClassifyRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"texts": ["I lost my password"]}]})

    texts: list[str] = Field(max_length=10_000)


class Classification(BaseModel):
    cluster_id: str | None = Field(description="Null, like `intent_id` and `name`, when the text fits no cluster.")
    nearest_cluster_id: str | None
    intent_id: str | None
    name: str | None
    confidence: float


class Classifications(BaseModel):
    job_id: str
    results: list[Classification]


@router.post("/jobs/{job_id}/classify")
def classify_with_job(job_id: str, request: ClassifyRequest, service: CurrentService) -> Classifications:
    """The job's own rows get the job's own assignments."""
    with service.database.read() as connection:
        job = jobs.get_succeeded(connection, job_id)
    return _classify(service, job, request.texts)


@router.post("/corpora/{corpus_id}/classify")
def classify_with_corpus(corpus_id: str, request: ClassifyRequest, service: CurrentService) -> Classifications:
    """The same, with the corpus's latest successful job."""
    with service.database.read() as connection:
        job = jobs.latest_succeeded(connection, corpora.get(connection, corpus_id)["id"])
    return _classify(service, job, request.texts)


def _classify(service: Service, job: RowMapping, given: list[str]) -> Classifications:
    texts = []
    for index, text in enumerate(given):
        try:
            texts.append(checked_text(text, service.settings.max_text_chars))
        except BadRow as error:
            raise InvalidInput(f"texts.{index}: {error}. Leave it out or correct it.") from None
    placements = service.classifiers.place(job, texts)
    with service.database.read() as connection:
        clusters = results.cluster_names(connection, job["id"])
    answers = []
    for placement in placements:
        own, nearest = clusters.get(placement.cluster_rank), clusters.get(placement.nearest_rank)
        answers.append(
            Classification(
                cluster_id=own["id"] if own else None,
                nearest_cluster_id=nearest["id"] if nearest else None,
                intent_id=own["intent_id"] if own else None,
                name=own["name"] if own else None,
                confidence=placement.confidence,
            )
        )
    return Classifications(job_id=job["id"], results=answers)
