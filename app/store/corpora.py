"""Corpora, their utterances and their known intents."""

import hashlib
import json
from collections.abc import Iterable
from typing import Any

from sqlalchemy import Column, Connection, RowMapping, Select, Text, cast, select

from app.errors import InvalidInput, TooLarge
from app.formats.rows import Upload, Utterance
from app.store import intents
from app.store.database import batches, bulk_insert, get_row
from app.store.tables import corpora, new_id, utterances

utterance_id = utterances.c.corpus_id + "_" + cast(utterances.c.position, Text)


def text_key(text: str) -> int:
    """A 64-bit stand-in for a text, small enough to index."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)


def create(connection: Connection, name: str | None, mask: bool) -> str:
    corpus_id = new_id("cor")
    connection.execute(corpora.insert().values(id=corpus_id, name=name, mask=mask))
    return corpus_id


def get(connection: Connection, corpus_id: str, *, lock: bool = False) -> RowMapping:
    return get_row(connection, corpora, "corpus", corpus_id, lock=lock)


def delete(connection: Connection, corpus_id: str) -> None:
    get(connection, corpus_id, lock=True)
    connection.execute(corpora.delete().where(corpora.c.id == corpus_id))


def append(connection: Connection, corpus_id: str, upload: Upload, max_rows: int) -> None:
    """Store the upload's rows. Those whose id is taken move to its skipped rows."""
    corpus = get(connection, corpus_id, lock=True)
    if upload.mask and not corpus["mask"]:
        raise InvalidInput("mask: this corpus already holds unmasked rows. Set it when you create a corpus.")
    if corpus["mask"]:
        upload.mask_rows()
    _skip_taken_ids(connection, corpus_id, upload)
    _skip_stored_examples(connection, corpus, upload)
    rows, start = upload.utterances, corpus["utterance_count"]
    if start + len(rows) > max_rows:
        raise TooLarge(
            f"The corpus would hold {start + len(rows):,} rows and the limit is {max_rows:,}. "
            "Start another corpus, or raise INTENTSCOUT_MAX_CORPUS_ROWS."
        )
    keys = [text_key(row.text) for row in rows]
    new_keys = set(keys) - _stored(connection, corpus_id, utterances.c.text_key, set(keys) if start else ())
    for indices in batches(range(len(rows)), 50_000):
        records = (_record(corpus_id, start + i, rows[i], keys[i]) for i in indices)
        bulk_insert(connection, utterances, utterances.c.keys(), records)
    labels = [row.label for row in rows if row.label]
    if labels:
        intents.add_known(connection, corpus_id, set(labels))
    connection.execute(
        corpora.update()
        .where(corpora.c.id == corpus_id)
        .values(
            utterance_count=start + len(rows),
            distinct_count=corpus["distinct_count"] + len(new_keys),
            labeled_count=corpus["labeled_count"] + len(labels),
            review_version=corpus["review_version"] + bool(labels),
        )
    )


def select_utterances(corpus_id: str) -> Select[*tuple[Any, ...]]:
    return select(utterance_id.label("id"), utterances).where(utterances.c.corpus_id == corpus_id)


def snapshot(connection: Connection, corpus_id: str, row_count: int) -> Iterable[tuple[str, int, str | None, int]]:
    """Text, text key, label and count of the first rows, in upload order."""
    query = (
        select(*utterances.c["text", "text_key", "label", "count"])
        .where(utterances.c.corpus_id == corpus_id, utterances.c.position < row_count)
        .order_by(utterances.c.position)
    )
    return connection.execute(query.execution_options(yield_per=10_000))


def labelled_examples(connection: Connection, corpus_id: str) -> set[tuple[str, str]]:
    """Texts with their labels."""
    query = select(*utterances.c["text", "label"]).where(
        utterances.c.corpus_id == corpus_id, utterances.c.label.is_not(None)
    )
    return {(text, label) for text, label in connection.execute(query)}


def remember_first_encoder(connection: Connection, corpus_id: str, encoder: str) -> None:
    connection.execute(
        corpora.update().where(corpora.c.id == corpus_id, corpora.c.encoder.is_(None)).values(encoder=encoder)
    )


def _record(corpus_id: str, position: int, row: Utterance, key: int) -> tuple[Any, ...]:
    """In the order of the table's columns, and as text where SQLAlchemy would convert."""
    timestamp = row.timestamp and row.timestamp.isoformat(" ", "microseconds").removesuffix("+00:00")
    metadata = row.metadata and json.dumps(row.metadata)
    return corpus_id, position, row.external_id, row.text, key, row.label, timestamp, row.count, metadata


def _stored(connection: Connection, corpus_id: str, column: Column[Any], values: Iterable[Any]) -> set[Any]:
    query = select(column).distinct().where(utterances.c.corpus_id == corpus_id, column.is_not(None))
    return {value for batch in batches(list(values)) for value in connection.scalars(query.where(column.in_(batch)))}


def _skip_stored_examples(connection: Connection, corpus: RowMapping, upload: Upload) -> None:
    """The bot's training data is sent again each week, and mostly holds what it held before."""
    if not corpus["labeled_count"] or not any(row.label and row.file for row in upload.utterances):
        return
    stored = labelled_examples(connection, corpus["id"])
    kept = []
    for row in upload.utterances:
        if (row.text, row.label) in stored and row.file and not row.external_id and not row.timestamp:
            upload.skip(row.file, row.row, "the example is already in the corpus, with the same label")
        else:
            kept.append(row)
    upload.utterances = kept


def _skip_taken_ids(connection: Connection, corpus_id: str, upload: Upload) -> None:
    ids = {row.external_id for row in upload.utterances if row.external_id}
    taken = _stored(connection, corpus_id, utterances.c.external_id, ids)
    kept = []
    for row in upload.utterances:
        if row.external_id in taken:
            upload.skip(row.file, row.row, f"the id {row.external_id!r} is already in the corpus")
            continue
        kept.append(row)
        if row.external_id:
            taken.add(row.external_id)
    upload.utterances = kept
