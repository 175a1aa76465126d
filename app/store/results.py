"""What a job found: clusters, assignments and the classifier."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from sqlalchemy import Connection, RowMapping, Select, and_, func, select

from app.store import corpora
from app.store.database import batches, get_row
from app.store.jobs import Claim
from app.store.tables import assignments, classifiers, clusters, new_id, utterances
from models.results import Discovery, Placement


def save(connection: Connection, claim: Claim, discovery: Discovery) -> None:
    proposed = [cluster.name for cluster in discovery.clusters if cluster.known_intent is None]
    intent_ids = corpora.add_intents(connection, claim.corpus_id, proposed, "proposed")
    known_ids = corpora.known_intents(connection, claim.corpus_id)
    records = [
        {
            "id": new_id("clu"),
            "job_id": claim.job_id,
            "rank": rank,
            "intent_id": known_ids[cluster.known_intent] if cluster.known_intent else intent_ids[cluster.name],
            **asdict(cluster),
        }
        for rank, cluster in enumerate(discovery.clusters)
    ]
    for batch in batches(records):
        connection.execute(clusters.insert(), batch)
    for positions in batches(range(len(discovery.placements))):
        rows = [{"job_id": claim.job_id, "position": i, **discovery.placements[i]._asdict()} for i in positions]
        connection.execute(assignments.insert(), rows)
    connection.execute(classifiers.insert().values(job_id=claim.job_id, weights=discovery.classifier))


def get_cluster(connection: Connection, cluster_id: str) -> RowMapping:
    return get_row(connection, clusters, "cluster", cluster_id)


def select_clusters(job_id: str) -> Select[Any]:
    return clusters.select().where(clusters.c.job_id == job_id)


def cluster_names(connection: Connection, job_id: str) -> dict[int | None, RowMapping]:
    """Id, intent id and name of each cluster, by rank."""
    query = select(clusters.c.rank, clusters.c.id, clusters.c.intent_id, clusters.c.name)
    return {row["rank"]: row for row in connection.execute(query.where(clusters.c.job_id == job_id)).mappings()}


def select_assignments(job: RowMapping) -> Select[Any]:
    own, nearest = clusters.alias("own"), clusters.alias("nearest")
    return (
        select(
            assignments.c.position,
            corpora.utterance_id.label("utterance_id"),
            utterances.c.external_id,
            utterances.c.text,
            utterances.c.label,
            utterances.c["count"],
            own.c.id.label("cluster_id"),
            own.c.name,
            own.c.known_intent,
            own.c.is_junk,
            nearest.c.id.label("nearest_cluster_id"),
            nearest.c.name.label("nearest_name"),
            assignments.c.confidence,
        )
        .select_from(assignments)
        .join(
            utterances,
            and_(utterances.c.corpus_id == job["corpus_id"], utterances.c.position == assignments.c.position),
        )
        .outerjoin(own, and_(own.c.job_id == job["id"], own.c.rank == assignments.c.cluster_rank))
        .outerjoin(nearest, and_(nearest.c.job_id == job["id"], nearest.c.rank == assignments.c.nearest_rank))
        .where(assignments.c.job_id == job["id"])
    )


def own_placements(connection: Connection, job: RowMapping, texts: Sequence[str]) -> dict[str, Placement]:
    """Where the job put those of the texts that it saw. A repeated text is answered by its first row."""
    by_key = {corpora.text_key(text): text for text in texts}
    first_rows = (
        select(utterances.c.text_key, func.min(utterances.c.position).label("position"))
        .where(utterances.c.corpus_id == job["corpus_id"], utterances.c.text_key.in_(by_key))
        .group_by(utterances.c.text_key)
    )
    by_position = {position: by_key[key] for key, position in connection.execute(first_rows)}
    query = select(*assignments.c["position", "cluster_rank", "nearest_rank", "confidence"]).where(
        assignments.c.job_id == job["id"], assignments.c.position.in_(by_position)
    )
    return {by_position[position]: Placement(*rest) for position, *rest in connection.execute(query)}


def classifier_weights(connection: Connection, job_id: str) -> bytes:
    return get_row(connection, classifiers, "job", job_id)["weights"]
