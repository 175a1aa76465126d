"""What the routes work with."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from app.classifying import Classifiers
from app.review.meaning import Meanings
from app.review.training_data import Chooser
from app.settings import Settings
from app.store.database import Database


@dataclass(frozen=True)
class Service:
    settings: Settings
    database: Database
    meanings: Meanings
    classifiers: Classifiers
    examples: Chooser
    # Tells a worker about a committed job. It may fail quietly: the sweeper sends again.
    dispatch: Callable[[str], None]

    def forget(self) -> None:
        """Drop what is in memory, which holds words from the corpora."""
        for holder in (self.meanings, self.classifiers, self.examples):
            holder.forget()


async def _service(request: Request) -> Service:
    return request.app.state.service


CurrentService = Annotated[Service, Depends(_service)]
