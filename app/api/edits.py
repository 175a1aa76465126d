"""Routes that edit the review, list the edits, and undo them."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter
from pydantic import AfterValidator, BaseModel, ConfigDict, Field
from sqlalchemy import RowMapping, select

from app.api.idempotency import Idempotent, Once
from app.api.intents import Intent, Status, corpus_of, read_intent
from app.api.paging import Page, PageRequest
from app.errors import Conflict
from app.formats.rows import MAX_NAME_CHARS
from app.review import actions
from app.review.log import Edit
from app.service import CurrentService, Service
from app.store import corpora, intents, results, tables

router = APIRouter(tags=["review"])

MAX_UTTERANCES = 10_000


def _checked_name(name: str) -> str:
    if not (name := " ".join(name.split())) or not name.replace("\u200c", "").isprintable():
        raise ValueError("a name must be one line of text, and not empty")
    return name


Name = Annotated[str, Field(max_length=MAX_NAME_CHARS), AfterValidator(_checked_name)]
UtteranceIds = Annotated[list[str], Field(min_length=1, max_length=MAX_UTTERANCES)]


class EditRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)

    version: int | None = Field(
        None,
        description="The corpus's `review_version` when you looked. If someone has since changed what this edit "
        "touches, it is refused with 409.",
    )


class IntentUpdate(EditRequest):
    model_config = ConfigDict(json_schema_extra={"examples": [{"status": "accepted"}]})

    name: Name | None = None
    status: Status | None = None


class Merge(EditRequest):
    model_config = ConfigDict(json_schema_extra={"examples": [{"into": "INTENT_ID"}]})

    into: str = Field(description="The id of the intent that survives. It may be a known one.")


class Split(EditRequest):
    model_config = ConfigDict(json_schema_extra={"examples": [{}]})

    utterance_ids: UtteranceIds | None = Field(None, description="By default, the smaller of its two natural halves.")
    name: Name | None = Field(None, description="For the new intent. By default one is made from its words.")


class Move(EditRequest):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"utterance_ids": ["UTTERANCE_ID"], "into": "INTENT_ID"}]}
    )

    utterance_ids: UtteranceIds = Field(description="All copies of each message move with it.")
    into: str | None = Field(min_length=1, description="The id of an intent, or null for the noise.")


class Undo(EditRequest):
    model_config = ConfigDict(json_schema_extra={"examples": [{}]})

    edit_id: str | None = Field(None, description="By default, the last edit that is not undone.")


class LoggedEdit(BaseModel):
    id: str
    version: int
    action: Literal["rename", "accept", "dismiss", "reopen", "merge", "split", "move"]
    description: str
    intent_ids: list[str] = Field(description="Those that it touched. After a split, the last is the new one.")
    is_undone: bool
    created_at: datetime


@router.patch("/intents/{intent_id}")
def update_intent(intent_id: str, request: IntentUpdate, service: CurrentService) -> Intent:
    """Rename, accept, dismiss or reopen. Read its collisions before you accept."""
    with service.database.write() as connection:
        edit = Edit(connection, intents.get(connection, intent_id)["corpus_id"], request.version)
        actions.update(edit, intent_id, request.name, request.status)
        return read_intent(connection, edit.corpus_id, edit.job, intent_id)


@router.post("/intents/{intent_id}/merge")
def merge_intent(intent_id: str, request: Merge, service: CurrentService, once: Idempotent) -> LoggedEdit:
    """Its messages go to the other intent, and its id points there."""
    corpus_id = corpus_of(service, intent_id)
    return _edit(service, once, corpus_id, request, lambda edit: actions.merge(edit, intent_id, request.into))


@router.post("/intents/{intent_id}/split")
def split_intent(intent_id: str, request: Split, service: CurrentService, once: Idempotent) -> LoggedEdit:
    """Make a new intent of some of its messages."""

    def split(edit: Edit) -> RowMapping:
        job = edit.required_job()
        if request.utterance_ids:
            positions = actions.positions_of(edit.corpus_id, request.utterance_ids)
        elif cluster := results.cluster_of_intent(edit.connection, job["id"], edit.intent(intent_id)["id"]):
            positions = service.meanings.smaller_half(edit.connection, job, cluster)
        else:
            raise Conflict("This intent has no messages in the latest job, so there is nothing to split.")
        return actions.split(edit, intent_id, positions, request.name)

    return _edit(service, once, corpus_of(service, intent_id), request, split)


@router.post("/corpora/{corpus_id}/move")
def move_utterances(corpus_id: str, request: Move, service: CurrentService, once: Idempotent) -> LoggedEdit:
    positions = actions.positions_of(corpus_id, request.utterance_ids)
    return _edit(service, once, corpus_id, request, lambda edit: actions.move(edit, positions, request.into))


@router.post("/corpora/{corpus_id}/undo")
def undo_edit(corpus_id: str, service: CurrentService, once: Idempotent, request: Undo | None = None) -> LoggedEdit:
    """Answers with the edit that was undone."""
    wanted = request or Undo(version=None, edit_id=None)
    return _edit(service, once, corpus_id, wanted, lambda edit: edit.undo(wanted.edit_id))


@router.get("/corpora/{corpus_id}/edits")
def list_edits(corpus_id: str, paging: PageRequest, service: CurrentService) -> Page[LoggedEdit]:
    """Newest first."""
    edits = tables.edits.c
    with service.database.read() as connection:
        query = select(*edits[tuple(LoggedEdit.model_fields)])
        query = query.where(edits.corpus_id == corpora.get(connection, corpus_id)["id"])
        return Page[LoggedEdit](**paging.fetch(connection, query, edits.version, newest_first=True))


def _edit(
    service: Service, once: Once, corpus_id: str, request: EditRequest, action: Callable[[Edit], RowMapping]
) -> LoggedEdit:
    with service.database.write() as connection:
        if earlier := once.earlier_answer(connection, LoggedEdit, request):
            return earlier
        return once.remember(connection, corpus_id, LoggedEdit(**action(Edit(connection, corpus_id, request.version))))
