"""Corpora, their utterances and their known intents."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import Column, Connection, RowMapping, Select, Text, cast, select

from app.errors import TooLarge
from app.formats.rows import Upload, Utterance
from app.store.database import batches, get_row
from app.store.tables import corpora, intents, new_id, utterances

utterance_id = utterances.c.corpus_id + "_" + cast(utterances.c.position, Text)


def text_key(text: str) -> int:
    """A 64-bit stand-in for a text, small enough to index."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest(), signed=True)


def create(connection: Connection, name: str | None) -> str:
    corpus_id = new_id("cor")
    connection.execute(corpora.insert().values(id=corpus_id, name=name))
    return corpus_id


def get(connection: Connection, corpus_id: str, *, lock: bool = False) -> RowMapping:
    return get_row(connection, corpora, "corpus", corpus_id, lock=lock)


def delete(connection: Connection, corpus_id: str) -> None:
    get(connection, corpus_id, lock=True)
    connection.execute(corpora.delete().where(corpora.c.id == corpus_id))


def append(connection: Connection, corpus_id: str, upload: Upload, max_rows: int) -> None:
    """Store the upload's rows. Those whose id is taken move to its skipped rows."""
    corpus = get(connection, corpus_id, lock=True)
    _skip_taken_ids(connection, corpus_id, upload)
    rows, start = upload.utterances, corpus["utterance_count"]
    if start + len(rows) > max_rows:
        raise TooLarge(
            f"The corpus would hold {start + len(rows):,} rows and the limit is {max_rows:,}. "
            "Start another corpus, or raise INTENTSCOUT_MAX_CORPUS_ROWS."
        )
    keys = [text_key(row.text) for row in rows]
    new_keys = set(keys) - _stored(connection, corpus_id, utterances.c.text_key, set(keys) if start else ())
    for indices in batches(range(len(rows))):
        connection.execute(utterances.insert(), [_record(corpus_id, start + i, rows[i], keys[i]) for i in indices])
    labels = [row.label for row in rows if row.label]
    if labels:
        add_intents(connection, corpus_id, sorted(set(labels) - set(known_intents(connection, corpus_id))), "known")
    connection.execute(
        corpora.update()
        .where(corpora.c.id == corpus_id)
        .values(
            utterance_count=start + len(rows),
            distinct_count=corpus["distinct_count"] + len(new_keys),
            labeled_count=corpus["labeled_count"] + len(labels),
        )
    )


def add_intents(connection: Connection, corpus_id: str, names: Sequence[str], status: str) -> dict[str, str]:
    """Create intents; returns their ids by name."""
    ids = {name: new_id("int") for name in names}
    if ids:
        records = [{"id": ids[name], "corpus_id": corpus_id, "name": name, "status": status} for name in ids]
        connection.execute(intents.insert(), records)
    return ids


def known_intents(connection: Connection, corpus_id: str) -> dict[str, str]:
    """The ids of the intents that came as labels, by name."""
    query = select(intents.c.name, intents.c.id).where(intents.c.corpus_id == corpus_id, intents.c.status == "known")
    return dict(sorted((name, intent_id) for name, intent_id in connection.execute(query)))


def select_utterances(corpus_id: str) -> Select[Any]:
    return select(utterance_id.label("id"), utterances).where(utterances.c.corpus_id == corpus_id)


def snapshot(connection: Connection, corpus_id: str, row_count: int) -> Iterable[tuple[str, str | None, int]]:
    """Text, label and count of the first rows, in upload order."""
    query = (
        select(utterances.c.text, utterances.c.label, utterances.c["count"])
        .where(utterances.c.corpus_id == corpus_id, utterances.c.position < row_count)
        .order_by(utterances.c.position)
    )
    return connection.execute(query.execution_options(yield_per=10_000))


def remember_first_encoder(connection: Connection, corpus_id: str, encoder: str) -> None:
    connection.execute(
        corpora.update().where(corpora.c.id == corpus_id, corpora.c.encoder.is_(None)).values(encoder=encoder)
    )


def _record(corpus_id: str, position: int, row: Utterance, key: int) -> dict[str, Any]:
    return {
        "corpus_id": corpus_id,
        "position": position,
        "external_id": row.external_id,
        "text": row.text,
        "text_key": key,
        "label": row.label,
        "timestamp": row.timestamp,
        "count": row.count,
        "metadata": row.metadata,
    }


def _stored(connection: Connection, corpus_id: str, column: Column[Any], values: Iterable[Any]) -> set[Any]:
    query = select(column).distinct().where(utterances.c.corpus_id == corpus_id, column.is_not(None))
    return {value for batch in batches(list(values)) for value in connection.scalars(query.where(column.in_(batch)))}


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
