"""A corpus's intents, which outlive its jobs, and the texts that people moved between them."""

from collections.abc import Iterable, Mapping
from typing import Any

from sqlalchemy import Connection, RowMapping, Select, select

from app.formats.bots.examples import plain_name
from app.store.database import get_row
from app.store.tables import clusters, intents, moves, new_id

# The bot has these, or is about to.
SETTLED = ("known", "accepted")

ById = Mapping[str, RowMapping]


def get(connection: Connection, intent_id: str) -> RowMapping:
    return get_row(connection, intents, "intent", intent_id)


def select_intents(corpus_id: str) -> Select[*tuple[Any, ...]]:
    """Without the anchors, which can be long."""
    columns = intents.c["id", "corpus_id", "name", "status", "merged_into", "version"]
    return select(*columns, intents.c.anchors.is_not(None).label("is_reviewed")).where(intents.c.corpus_id == corpus_id)


def by_id(connection: Connection, corpus_id: str) -> dict[str, RowMapping]:
    return {row["id"]: row for row in connection.execute(select_intents(corpus_id).order_by(intents.c.id)).mappings()}


def survivor(all_intents: ById, intent_id: str) -> RowMapping:
    """The intent itself, or the one that it was merged into."""
    intent = all_intents[intent_id]
    while intent["merged_into"]:
        intent = all_intents[intent["merged_into"]]
    return intent


def by_name(all_intents: ById) -> dict[str, RowMapping]:
    """Those that were not merged away. Their names differ."""
    return {intent["name"]: intent for intent in all_intents.values() if not intent["merged_into"]}


def known_names(connection: Connection, corpus_id: str) -> list[str]:
    query = select(intents.c.name).where(intents.c.corpus_id == corpus_id, intents.c.status == "known")
    return sorted(connection.scalars(query.where(intents.c.merged_into.is_(None))))


def junk_ids(connection: Connection, corpus_id: str) -> set[str]:
    query = select(intents.c.id).join_from(intents, clusters).where(clusters.c.is_junk, intents.c.status != "known")
    return set(connection.scalars(query.where(intents.c.corpus_id == corpus_id)))


def anchors(connection: Connection, corpus_id: str, since: int = 0) -> list[tuple[str, list[int]]]:
    """The ids and rows of the intents that were reviewed after that version, the latest last."""
    query = select(intents.c.id, intents.c.anchors).where(
        intents.c.corpus_id == corpus_id, intents.c.anchors.is_not(None), intents.c.version > since
    )
    return [(row.id, row.anchors) for row in connection.execute(query.order_by(intents.c.version, intents.c.id))]


def moved_texts(connection: Connection, corpus_id: str) -> dict[int, str | None]:
    query = select(moves.c.text_key, moves.c.intent_id).where(moves.c.corpus_id == corpus_id)
    return {row.text_key: row.intent_id for row in connection.execute(query)}


def add(connection: Connection, corpus_id: str, names: Iterable[str], status: str) -> dict[str, str]:
    """Create intents; returns their ids by name."""
    ids = {name: new_id("int") for name in names}
    if ids:
        records = [{"id": ids[name], "corpus_id": corpus_id, "name": name, "status": status} for name in ids]
        connection.execute(intents.insert(), records)
    return ids


def update(connection: Connection, intent_id: str, **values: Any) -> None:
    connection.execute(intents.update().where(intents.c.id == intent_id).values(**values))


def add_known(connection: Connection, corpus_id: str, labels: set[str]) -> None:
    """An intent that was exported comes back as a label, perhaps under the name that the export gave it."""
    all_intents = by_id(connection, corpus_id)
    # A known intent that was merged into another still answers to its label.
    existing = by_name(all_intents) | {each["name"]: each for each in all_intents.values() if each["status"] == "known"}
    exported = {
        plain_name(name): intent
        for name, intent in existing.items()
        if intent["status"] == "accepted" and name not in labels
    }
    matches = {label: existing.get(label) or exported.pop(plain_name(label), None) for label in sorted(labels)}
    for label, intent in matches.items():
        if intent and intent["status"] != "known":
            update(connection, intent["id"], name=label, status="known")
    add(connection, corpus_id, [label for label, intent in matches.items() if intent is None], "known")
