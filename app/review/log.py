"""The log of edits. Each records what it replaced, and so can be undone."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Connection, RowMapping, func, select

from app.errors import Conflict, InvalidInput, NotFound
from app.review.applying import apply_review
from app.store import corpora, intents, jobs, results, tables
from app.store.database import batches, get_row
from app.store.tables import assignments, edits, moves, new_id

_EDITED = ("name", "status", "merged_into", "anchors")


class Edit:
    """One change to a corpus's review, made under the corpus's lock.

    `seen_version` is the review version that its author saw. The edit is refused if what it touches has changed since.
    """

    def __init__(self, connection: Connection, corpus_id: str, seen_version: int | None) -> None:
        self.connection, self.corpus_id, self._seen_version = connection, corpus_id, seen_version
        self._version = corpora.get(connection, corpus_id, lock=True)["review_version"] + 1
        self.intents = intents.by_id(connection, corpus_id)
        latest = jobs.latest(connection, corpus_id)
        self.job = latest and apply_review(connection, latest)
        self._replaced: dict[str, Any] = {"intents": {}, "moves": []}

    def intent(self, intent_id: str) -> RowMapping:
        """One that may be edited."""
        if (intent := self.intents.get(intent_id)) is None:
            raise NotFound(f"There is no intent with the id {intent_id[:60]!r} in this corpus.")
        self._check_seen(intent["version"], intent["name"])
        if intent["merged_into"]:
            survivor = intents.survivor(self.intents, intent_id)
            raise Conflict(
                f"{intent['name']} was merged into {survivor['name']} ({survivor['id']}). Use that, or undo."
            )
        return intent

    def check_name_is_free(self, name: str, intent_id: str | None = None) -> None:
        for other in intents.by_name(self.intents).values():
            if other["name"].casefold() == name.casefold() and other["id"] != intent_id:
                if other["status"] != "proposed" or other["is_reviewed"] or self._cluster(other["id"]):
                    raise Conflict(f"There is already an intent {other['name']}. Merge them, or choose another name.")
                # A proposal of some earlier job, which nobody sees any more.
                intents.update(self.connection, other["id"], name=f"{other['name']}_{other['id'][-6:]}")

    def change(self, intent_id: str, *, anchor: bool = True, **values: Any) -> None:
        """`anchor` ties the intent's present rows to it for later jobs."""
        before = intents.get(self.connection, intent_id)
        self._replaced["intents"].setdefault(intent_id, {column: before[column] for column in _EDITED})
        if anchor:
            values["anchors"] = self._members(intent_id) or before["anchors"] or []
        intents.update(self.connection, intent_id, version=self._version, **values)

    def create(self, name: str, parent_id: str) -> str:
        """A new intent. Undoing this leaves it merged into its parent, since later jobs may refer to it."""
        self.check_name_is_free(name)
        intent_id = intents.add(self.connection, self.corpus_id, [name], "proposed")[name]
        intents.update(self.connection, intent_id, merged_into=parent_id)
        self.change(intent_id, merged_into=None)
        return intent_id

    def move(self, text_keys: Collection[int], intent_id: str | None) -> None:
        before = self._take_moves(text_keys)
        for row in before.values():
            self._check_seen(row["version"], "One of these messages")
        self._replaced["moves"] = [
            [key, *([before[key]["intent_id"]] if key in before else [])] for key in sorted(text_keys)
        ]
        self._put_moves([(key, intent_id) for key in text_keys])

    def commit(self, action: str, description: str) -> RowMapping:
        edit_id = new_id("edi")
        self.connection.execute(
            edits.insert().values(
                id=edit_id,
                corpus_id=self.corpus_id,
                version=self._version,
                action=action,
                description=description,
                intent_ids=list(self._replaced["intents"]),
                replaced=self._replaced,
            )
        )
        self._finish()
        return get_row(self.connection, edits, "edit", edit_id)

    def undo(self, edit_id: str | None) -> RowMapping:
        """The last edit that stands, or an earlier one that nothing later has built on."""
        standing = edits.select().where(edits.c.corpus_id == self.corpus_id, ~edits.c.is_undone)
        if edit_id is None:
            last = self.connection.execute(standing.order_by(edits.c.version.desc()).limit(1)).mappings().first()
            if last is None:
                raise Conflict("There is no edit to undo.")
            self._check_seen(self._version - 1, "The review")
            edit_id = last["id"]
        edit = get_row(self.connection, edits, "edit", edit_id)
        if edit["corpus_id"] != self.corpus_id or edit["is_undone"]:
            raise Conflict("That edit is already undone, or belongs to another corpus.")
        if edit["action"] in ("merge", "move") and jobs.has_started_since(
            self.connection, self.corpus_id, edit["created_at"]
        ):
            raise Conflict(f"A job has since learnt this edit: {edit['description']} Split or move the messages back.")
        touched = _touched(edit)
        for later in self.connection.execute(standing.where(edits.c.version > edit["version"])).mappings().all():
            if touched & _touched(later):
                raise Conflict(f"A later edit builds on this one: {later['description']} Undo that first.")

        for intent_id, before in edit["replaced"]["intents"].items():
            self._restore(intent_id, before)
        self._take_moves([key for key, *_ in edit["replaced"]["moves"]])
        self._put_moves([tuple(move) for move in edit["replaced"]["moves"] if len(move) == 2])
        self.connection.execute(edits.update().where(edits.c.id == edit_id).values(is_undone=True))
        self._finish()
        return get_row(self.connection, edits, "edit", edit_id)

    def required_job(self) -> RowMapping:
        if self.job is None:
            raise InvalidInput("The corpus has no successful job yet. Start one with POST /jobs/discover.")
        return self.job

    def _restore(self, intent_id: str, before: dict[str, Any]) -> None:
        now = self.intents[intent_id]
        if now["status"] == "known" and before["status"] != "known":
            raise Conflict(f"{now['name']} has since come back in the bot's own data, so this cannot be undone.")
        if not before["merged_into"] and (now["merged_into"] or now["name"] != before["name"]):
            self.check_name_is_free(before["name"], intent_id)
        intents.update(self.connection, intent_id, version=self._version, **before)

    def _finish(self) -> None:
        corpus = tables.corpora
        self.connection.execute(
            corpus.update().where(corpus.c.id == self.corpus_id).values(review_version=self._version)
        )
        if self.job:
            apply_review(self.connection, self.job)

    def _check_seen(self, version: int, what: str) -> None:
        if self._seen_version is not None and version > self._seen_version:
            raise Conflict(f"{what} was changed by someone else since you looked. Look again, then repeat the edit.")

    def _cluster(self, intent_id: str) -> RowMapping | None:
        return self.job and results.cluster_of_intent(self.connection, self.job["id"], intent_id)

    def _members(self, intent_id: str) -> list[int]:
        """The first row of each message. Junk has no meaning for a label to teach."""
        cluster = self._cluster(intent_id)
        if not cluster or cluster["is_junk"]:
            return []
        query = select(func.min(assignments.c.position)).where(
            assignments.c.job_id == cluster["job_id"], results.in_cluster(cluster["rank"])
        )
        return sorted(self.connection.scalars(query.group_by(assignments.c.vector_key)))

    def _take_moves(self, text_keys: Collection[int]) -> dict[int, RowMapping]:
        own = moves.delete().where(moves.c.corpus_id == self.corpus_id).returning(moves)
        return {
            row["text_key"]: row
            for keys in batches(list(text_keys))
            for row in self.connection.execute(own.where(moves.c.text_key.in_(keys))).mappings()
        }

    def _put_moves(self, pairs: list[tuple[int, str | None]]) -> None:
        shared = {"corpus_id": self.corpus_id, "version": self._version}
        if pairs:
            self.connection.execute(moves.insert(), [{**shared, "text_key": k, "intent_id": i} for k, i in pairs])


def _touched(edit: RowMapping) -> set[str | int]:
    return {*edit["intent_ids"], *(key for key, *_ in edit["replaced"]["moves"])}
