"""The tables, the same on SQLite and Postgres. A change here needs a migration."""

import secrets
import time
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    Dialect,
    Float,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    text,
)

metadata = MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)


def new_id(prefix: str) -> str:
    """An id that sorts by creation time, so that it can serve as a page cursor."""
    return f"{prefix}_{time.time_ns() // 1000:014x}{secrets.token_hex(4)}"


def now() -> datetime:
    return datetime.now(UTC)


class UtcDateTime(TypeDecorator[datetime]):
    """Stored as UTC without a zone, which SQLite would drop."""

    impl = DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def _owner(name: str, target: str, **options: Any) -> Column[str]:
    return Column(name, Text, ForeignKey(target, ondelete="CASCADE"), nullable=False, **options)


corpora = Table(
    "corpora",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text),
    Column("encoder", Text),
    Column("utterance_count", Integer, nullable=False, default=0),
    Column("distinct_count", Integer, nullable=False, default=0),
    Column("labeled_count", Integer, nullable=False, default=0),
    Column("created_at", UtcDateTime, nullable=False, default=now),
)

utterances = Table(
    "utterances",
    metadata,
    _owner("corpus_id", "corpora.id", primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("external_id", Text),
    Column("text", Text, nullable=False),
    Column("text_key", BigInteger, nullable=False),
    Column("label", Text),
    Column("timestamp", UtcDateTime),
    Column("count", Integer, nullable=False),
    Column("metadata", JSON(none_as_null=True)),
    Index(None, "corpus_id", "text_key", "position"),
    Index(
        None,
        "corpus_id",
        "external_id",
        unique=True,
        sqlite_where=text("external_id IS NOT NULL"),
        postgresql_where=text("external_id IS NOT NULL"),
    ),
)

intents = Table(
    "intents",
    metadata,
    Column("id", Text, primary_key=True),
    _owner("corpus_id", "corpora.id"),
    Column("name", Text, nullable=False),
    Column("status", Text, nullable=False),
    Index(None, "corpus_id", "status"),
)

embedding_chunks = Table(
    "embedding_chunks",
    metadata,
    Column("id", Text, primary_key=True),
    _owner("corpus_id", "corpora.id", index=True),
    Column("encoder_revision", Text, nullable=False),
    Column("text_keys", LargeBinary, nullable=False),
    Column("vectors", LargeBinary, nullable=False),
)

jobs = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),
    _owner("corpus_id", "corpora.id", index=True),
    # Utterances are only appended, so a count is a snapshot of the corpus.
    Column("utterance_count", Integer, nullable=False),
    Column("status", Text, nullable=False, index=True),
    Column("options", JSON, nullable=False),
    Column("stage", Text, nullable=False),
    Column("fraction", Float, nullable=False, default=0.0),
    Column("attempt", Integer, nullable=False, default=0),
    Column("worker", Text),
    # While running, the end of the lease; while queued, when to send the message again.
    Column("due_at", UtcDateTime, nullable=False),
    Column("estimated_k", Integer),
    Column("k_range", JSON(none_as_null=True)),
    Column("summary", JSON(none_as_null=True)),
    Column("warnings", JSON, nullable=False, default=list),
    Column("error", Text),
    Column("created_at", UtcDateTime, nullable=False, default=now),
    Column("started_at", UtcDateTime),
    Column("finished_at", UtcDateTime),
)

classifiers = Table(
    "classifiers",
    metadata,
    _owner("job_id", "jobs.id", primary_key=True),
    Column("weights", LargeBinary, nullable=False),
)

clusters = Table(
    "clusters",
    metadata,
    Column("id", Text, primary_key=True),
    _owner("job_id", "jobs.id"),
    Column("rank", Integer, nullable=False),
    _owner("intent_id", "intents.id", index=True),
    Column("name", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("is_junk", Boolean, nullable=False),
    Column("known_intent", Text),
    Column("nearest_known_intent", Text),
    Column("examples", JSON, nullable=False),
    Column("labels", JSON, nullable=False),
    Column("tokens", JSON, nullable=False),
    Index(None, "job_id", "rank", unique=True),
)

assignments = Table(
    "assignments",
    metadata,
    _owner("job_id", "jobs.id", primary_key=True),
    Column("position", Integer, primary_key=True),
    Column("cluster_rank", Integer),
    Column("nearest_rank", Integer),
    Column("confidence", Float, nullable=False),
    Index(None, "job_id", "cluster_rank", "position"),
)
