"""Places texts in a finished job's clusters. The one part of the gateway that loads torch."""

import threading
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

from sqlalchemy import RowMapping

from app.errors import Conflict, Unavailable
from app.settings import Settings
from app.store import results
from app.store.database import Database
from models.results import ModelError, Placement

if TYPE_CHECKING:
    from models.classifier import Classifier


class Classifiers:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings = settings
        self._database = database
        self._classifier = lru_cache(maxsize=8)(self._load)
        self._lock = threading.Lock()

    def place(self, job: RowMapping, texts: Sequence[str]) -> list[Placement]:
        """A text that the job saw gets the job's own answer; any other goes through its model."""
        with self._database.read() as connection:
            placements = results.own_placements(connection, job, texts)
        if unseen := sorted(set(texts) - set(placements)):
            placements |= zip(unseen, self._predict(job, unseen), strict=True)
        return [placements[text] for text in texts]

    def forget(self) -> None:
        """Drop the models in memory, which hold words from their corpora."""
        self._classifier.cache_clear()

    def _predict(self, job: RowMapping, texts: list[str]) -> Sequence[Placement]:
        name = job["options"]["encoder"]
        if name not in self._settings.allowed_encoders:
            raise Conflict(f"This job used the encoder {name}. Add it to INTENTSCOUT_EXTRA_ENCODERS, or run a new job.")
        with self._lock:
            from models.encoder import load_encoder

            try:
                encoder = load_encoder(name, job["options"]["encoder_revision"])
            except ModelError as error:
                raise Unavailable(str(error)) from error
            return self._classifier(job["id"]).place(texts, encoder.encode(texts))

    def _load(self, job_id: str) -> "Classifier":
        from models.classifier import Classifier

        with self._database.read() as connection:
            return Classifier.from_bytes(results.classifier_weights(connection, job_id))
