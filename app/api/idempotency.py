"""Makes a POST safe to send again: the same Idempotency-Key gets the first answer, and changes nothing."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Header, Request
from pydantic import BaseModel
from sqlalchemy import Connection
from sqlalchemy.dialects import postgresql, sqlite

from app.errors import InvalidInput
from app.store.tables import answers, now

Model = TypeVar("Model", bound=BaseModel)

KEPT_FOR = timedelta(days=1)


@dataclass
class Once:
    """Used inside the request's own transaction, so that the work and its record are stored together or not at all."""

    request: Request
    idempotency_key: Annotated[
        str | None, Header(max_length=200, description="Send the same one with a retry. It is remembered for a day.")
    ] = None

    def earlier_answer(self, connection: Connection, model: type[Model], content: Iterable[Any]) -> Model | None:
        """A request with the same key that is still under way is waited for."""
        if not self.idempotency_key:
            return None
        fingerprint = _digest([self.request.url.path, *content])
        connection.execute(answers.delete().where(answers.c.created_at < now() - KEPT_FOR))
        insert = (postgresql if connection.dialect.name == "postgresql" else sqlite).insert(answers)
        connection.execute(insert.values(key=self._key, fingerprint=fingerprint).on_conflict_do_nothing())
        stored = connection.execute(answers.select().where(answers.c.key == self._key)).one()
        if stored.fingerprint != fingerprint:
            raise InvalidInput("This Idempotency-Key was used for another request. Use a new key for each.")
        return stored.body and model.model_validate(stored.body)

    def remember(self, connection: Connection, corpus_id: str, answer: Model) -> Model:
        if self.idempotency_key:
            values = {"corpus_id": corpus_id, "body": answer.model_dump(mode="json")}
            connection.execute(answers.update().where(answers.c.key == self._key).values(**values))
        return answer

    @property
    def _key(self) -> str:
        return _digest([self.idempotency_key])


def _digest(parts: Iterable[Any]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(repr(part).encode())
    return digest.hexdigest()


Idempotent = Annotated[Once, Depends()]
