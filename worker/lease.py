"""Holds a claimed job: renews its lease, reports progress, and notices when the job is no longer ours."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from app.errors import NotFound
from app.logs import log_failure
from app.settings import Settings
from app.store import corpora, jobs
from app.store.database import Database
from worker.memory import return_freed_memory

_REPORT_SECONDS = 0.25
# Where each stage starts and ends on the job's progress bar.
_STAGES = {
    "loading": (0.0, 0.05),
    "encoding": (0.05, 0.6),
    "pre-training": (0.6, 0.7),
    "estimating": (0.7, 0.8),
    "clustering": (0.8, 0.9),
    "fine-tuning": (0.9, 0.9),
    "naming": (0.9, 0.98),
    "publishing": (0.98, 1.0),
}
# Fine-tuning takes this part of the bar, and the other stages share the rest.
_FINE_TUNING_SHARE = 0.85


class JobLost(Exception):
    """The job was cancelled, deleted, or given to another worker."""


class Lease:
    def __init__(self, database: Database, settings: Settings, claim: jobs.Claim) -> None:
        self.claim = claim
        self.stage = "loading"
        self.fine_tunes = False
        self._fraction = 0.0
        self._seconds_left: int | None = None
        self._database = database
        self._settings = settings
        self._lost = False
        self._done = threading.Event()
        self._thread = threading.Thread(target=self._keep, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_error: object) -> None:
        self._done.set()
        self._thread.join()
        return_freed_memory()

    def report(self, stage: str, done: float, seconds_left: float | None = None) -> None:
        """The models call this between batches, which is where a lost job stops."""
        if self._lost:
            raise JobLost
        if stage != self.stage:
            return_freed_memory()
        start, end = _STAGES[stage]
        fraction = start + done * (end - start)
        if self.fine_tunes:
            tuned = done if stage == "fine-tuning" else start >= _STAGES["naming"][0]
            fraction += _FINE_TUNING_SHARE * (tuned - fraction)
        self.stage, self._fraction = stage, max(self._fraction, round(fraction, 3))
        self._seconds_left = None if seconds_left is None else round(seconds_left)

    @contextmanager
    def transaction(self, **job_values: Any) -> Iterator[Connection]:
        """A transaction that commits only while this attempt still holds the job."""
        with self._database.write() as connection:
            try:
                # The corpus first, in the order that deleting it takes its locks.
                corpora.get(connection, self.claim.corpus_id, lock=True)
            except NotFound:
                raise JobLost from None
            if not jobs.update_claimed(connection, self.claim, due_at=jobs.lease_end(self._settings), **job_values):
                raise JobLost
            yield connection

    def _keep(self) -> None:
        written, renew_at = None, 0.0
        while not self._lost and not self._done.wait(_REPORT_SECONDS):
            progress = {"stage": self.stage, "fraction": self._fraction, "seconds_left": self._seconds_left}
            if progress == written and time.monotonic() < renew_at:
                continue
            try:
                with self._database.write() as connection:
                    until = jobs.lease_end(self._settings)
                    self._lost = not jobs.update_claimed(connection, self.claim, due_at=until, **progress)
            except SQLAlchemyError as error:
                log_failure(f"Renewing the lease of {self.claim.job_id}", error)
            written, renew_at = progress, time.monotonic() + self._settings.lease_seconds / 4
