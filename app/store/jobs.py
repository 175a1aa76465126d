"""The life of a job. This table is the truth; a broker message is only a reminder to look at it."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, RowMapping, bindparam, func, select

from app.errors import Conflict, QueueFull
from app.settings import Settings
from app.store.database import get_by_query, get_row
from app.store.tables import corpora, jobs, new_id, now

UNFINISHED = ("queued", "running")

# Built once, since a bot's every call to classify runs them.
_WITH_CORPUS = select(jobs, corpora.c.mask, corpora.c.review_version.label("corpus_review_version")).join(corpora)
_BY_ID = _WITH_CORPUS.where(jobs.c.id == bindparam("id"))
_LATEST = (
    _WITH_CORPUS.where(
        jobs.c.corpus_id == bindparam("id"), jobs.c.status == "succeeded", jobs.c.id != bindparam("other")
    )
    .order_by(jobs.c.id.desc())
    .limit(1)
)


@dataclass(frozen=True)
class Claim:
    """One attempt at a job. Its writes count only while it is the current attempt."""

    job_id: str
    attempt: int
    corpus_id: str
    utterance_count: int
    options: dict[str, Any]


def create(connection: Connection, corpus: RowMapping, options: dict[str, Any], settings: Settings) -> str:
    queued = connection.execute(select(func.count()).where(jobs.c.status == "queued")).scalar_one()
    if queued >= settings.max_queued_jobs:
        raise QueueFull(f"{queued} jobs are waiting, which is the limit. Wait for one to start, or cancel one.")
    job_id = new_id("job")
    connection.execute(
        jobs.insert().values(
            id=job_id,
            corpus_id=corpus["id"],
            utterance_count=corpus["utterance_count"],
            options=options,
            **_queued(lease_end(settings)),
        )
    )
    return job_id


def get(connection: Connection, job_id: str) -> RowMapping:
    return get_by_query(connection, _BY_ID, "job", job_id)


def get_succeeded(connection: Connection, job_id: str) -> RowMapping:
    job = get(connection, job_id)
    if job["status"] != "succeeded":
        fix = "Wait until its status is succeeded" if job["status"] in UNFINISHED else "Start another job"
        raise Conflict(f"Job {job_id} has no results: its status is {job['status']}. {fix}.")
    return job


def latest(connection: Connection, corpus_id: str, other_than: str = "") -> RowMapping | None:
    """The last of a corpus's successful jobs."""
    return connection.execute(_LATEST, {"id": corpus_id, "other": other_than}).mappings().first()


def latest_succeeded(connection: Connection, corpus_id: str) -> RowMapping:
    job = latest(connection, corpus_id) if corpus_id.isprintable() else None
    if job is None:
        get_row(connection, corpora, "corpus", corpus_id)
        raise Conflict(f"Corpus {corpus_id} has no successful job yet. Start one with POST /jobs/discover.")
    return job


def has_started_since(connection: Connection, corpus_id: str, moment: datetime) -> bool:
    """Jobs that failed or were cancelled do not count."""
    counts = (jobs.c.corpus_id == corpus_id, jobs.c.status.in_(("running", "succeeded")), jobs.c.started_at > moment)
    return connection.scalar(select(jobs.c.id).where(*counts).limit(1)) is not None


def update(connection: Connection, job_id: str, **values: Any) -> RowMapping:
    connection.execute(jobs.update().where(jobs.c.id == job_id).values(**values))
    return get(connection, job_id)


def delete(connection: Connection, job_id: str) -> None:
    connection.execute(jobs.delete().where(jobs.c.id == job_id))


def cancel(connection: Connection, job_id: str) -> RowMapping:
    get(connection, job_id)
    connection.execute(jobs.update().where(jobs.c.id == job_id, jobs.c.status.in_(UNFINISHED)).values(end("cancelled")))
    job = get(connection, job_id)
    if job["status"] != "cancelled":
        raise Conflict(f"Job {job_id} has already {job['status']}, so there is nothing to cancel.")
    return job


def oldest_queued(connection: Connection) -> str | None:
    return connection.scalar(select(func.min(jobs.c.id)).where(jobs.c.status == "queued"))


def claim(connection: Connection, job_id: str, worker: str, until: datetime) -> Claim | None:
    """Take a queued job. Of any number of callers, one gets it."""
    row = connection.execute(
        jobs.update()
        .where(jobs.c.id == job_id, jobs.c.status == "queued")
        .values(
            status="running",
            stage="loading",
            attempt=jobs.c.attempt + 1,
            worker=worker,
            due_at=until,
            started_at=now(),
        )
        .returning(jobs.c.id, jobs.c.attempt, jobs.c.corpus_id, jobs.c.utterance_count, jobs.c.options)
    ).first()
    return None if row is None else Claim(*row)


def update_claimed(connection: Connection, claim: Claim, **values: Any) -> bool:
    """Write to the job, unless it was cancelled, deleted or given to another worker."""
    held = (jobs.c.id == claim.job_id, jobs.c.attempt == claim.attempt, jobs.c.status == "running")
    return connection.execute(jobs.update().where(*held).values(**values)).rowcount == 1


def end(status: str) -> dict[str, Any]:
    """The column values that finish a job."""
    return {"status": status, "stage": status, "seconds_left": None, "finished_at": now()}


def lease_end(settings: Settings) -> datetime:
    return now() + timedelta(seconds=settings.lease_seconds)


def release(connection: Connection, worker: str, settings: Settings, *, was_stopped: bool) -> None:
    """Take back the job of a worker that is known to be dead, without waiting for its lease."""
    if was_stopped:
        # A shutdown is not the job's fault.
        own = (jobs.c.status == "running", jobs.c.worker == worker)
        connection.execute(jobs.update().where(*own).values(attempt=jobs.c.attempt - 1))
    _take_back(connection, jobs.c.worker == worker, settings)


def sweep(connection: Connection, settings: Settings) -> list[str]:
    """Take back jobs whose lease ran out; returns the ids whose message should be sent again."""
    _take_back(connection, jobs.c.due_at <= now(), settings)
    overdue = jobs.update().where(jobs.c.status == "queued", jobs.c.due_at <= now())
    return sorted(connection.scalars(overdue.values(due_at=lease_end(settings)).returning(jobs.c.id)))


def _take_back(connection: Connection, condition: ColumnElement[bool], settings: Settings) -> None:
    lost = jobs.update().where(jobs.c.status == "running", condition)
    error = (
        f"The worker stopped during each of {settings.max_attempts} attempts. The usual cause is too little memory: "
        "give the worker more, or use a smaller corpus."
    )
    connection.execute(lost.where(jobs.c.attempt >= settings.max_attempts).values(error=error, **end("failed")))
    connection.execute(lost.values(_queued(now())))


def _queued(resend_at: datetime) -> dict[str, Any]:
    progress = {"stage": "queued", "fraction": 0.0, "seconds_left": None}
    return {"status": "queued", "worker": None, "due_at": resend_at, **progress}
