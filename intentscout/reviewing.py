"""The commands that look at intents and edit them."""

import difflib
from argparse import Namespace
from typing import Any

from intentscout import display
from intentscout.client import Client, Document
from intentscout.display import Result
from intentscout.errors import CommandError

_EXAMPLES = 8


class _Review:
    """A corpus as the command found it. Its edits are refused if someone else gets in between."""

    def __init__(self, client: Client, arguments: Namespace) -> None:
        self.client, self.corpus = client, client.corpus(arguments.corpus)
        self.path = f"/corpora/{self.corpus['id']}"

    def intent(self, wanted: str) -> Document:
        by_name = {intent["name"]: intent for intent in self.client.items(f"{self.path}/intents")}
        if found := by_name.get(wanted) or next((each for each in by_name.values() if each["id"] == wanted), None):
            return found
        close = difflib.get_close_matches(wanted, by_name, 1)
        raise CommandError(f"There is no intent {wanted}." + (f" Did you mean {close[0]}?" if close else ""))

    def collisions(self, intent: Document) -> list[Document]:
        return self.client.get(f"/intents/{intent['id']}/collisions")["items"]

    def update(self, intent: Document, **changes: str) -> Document:
        return self.client.patch(f"/intents/{intent['id']}", version=self.corpus["review_version"], **changes)

    def edit(self, path: str, prefix: str = "", **body: Any) -> Result:
        edit = self.client.post(path, version=self.corpus["review_version"], **body)
        return Result(edit, lambda: display.say(prefix + edit["description"]))

    def utterance_ids(self, rows: list[str]) -> list[str]:
        if wrong := [row for row in rows if not row.isdecimal()]:
            raise CommandError(f"{wrong[0]} is no row number. `show` and `search` print them.")
        return [f"{self.corpus['id']}_{row}" for row in rows]


def show(client: Client, arguments: Namespace) -> Result:
    review = _Review(client, arguments)
    intent = review.intent(arguments.intent)
    if intent["cluster_id"] is None:
        raise CommandError(f"{intent['name']} has no messages in the latest run.")
    path = f"/clusters/{intent['cluster_id']}"
    document = {**intent, **client.get(f"{path}/suggested-labels"), "collisions": review.collisions(intent)}
    for order in ("typical", "doubtful"):
        document[order] = client.get(f"{path}/messages", order=order, limit=_EXAMPLES)["items"]
    return Result(document, lambda: display.show_intent(document))


def set_status(client: Client, arguments: Namespace) -> Result:
    """All the intents are checked before any is changed."""
    status = {"accept": "accepted", "dismiss": "dismissed", "reopen": "proposed"}[arguments.command]
    review = _Review(client, arguments)
    chosen = [review.intent(name) for name in dict.fromkeys(arguments.intents)]
    for intent in chosen:
        if intent["status"] == "known":
            raise CommandError(f"{intent['name']} is one of the bot's own intents. Nothing was changed.")
        if status == "accepted" and not arguments.force and intent["status"] != status:
            rivals = [other["name"] for other in review.collisions(intent) if other["collides"]]
            if rivals:
                raise CommandError(
                    f"{intent['name']} collides with {', '.join(rivals)}. Nothing was accepted. "
                    "Look with `show`, then `merge` it, or add --force."
                )
    changed = [review.update(intent, status=status) for intent in chosen]
    return Result(changed, lambda: display.say(f"Now {status}: {', '.join(intent['name'] for intent in changed)}."))


def rename(client: Client, arguments: Namespace) -> Result:
    review = _Review(client, arguments)
    intent = review.update(review.intent(arguments.intent), name=arguments.name)
    return Result(intent, lambda: display.say(f"Renamed {arguments.intent} to {intent['name']}."))


def merge(client: Client, arguments: Namespace) -> Result:
    review = _Review(client, arguments)
    path = f"/intents/{review.intent(arguments.intent)['id']}/merge"
    return review.edit(path, into=review.intent(arguments.into)["id"])


def split(client: Client, arguments: Namespace) -> Result:
    review = _Review(client, arguments)
    path = f"/intents/{review.intent(arguments.intent)['id']}/split"
    return review.edit(path, utterance_ids=review.utterance_ids(arguments.rows) or None, name=arguments.name)


def move(client: Client, arguments: Namespace) -> Result:
    review = _Review(client, arguments)
    into = None if arguments.noise else review.intent(arguments.into)["id"]
    return review.edit(f"{review.path}/move", utterance_ids=review.utterance_ids(arguments.rows), into=into)


def undo(client: Client, arguments: Namespace) -> Result:
    review = _Review(client, arguments)
    return review.edit(f"{review.path}/undo", "Undone: ")


def edits(client: Client, arguments: Namespace) -> Result:
    found = list(client.items(f"{_Review(client, arguments).path}/edits"))
    rows = [(e["created_at"][:16].replace("T", " "), "yes" if e["is_undone"] else "", e["description"]) for e in found]
    return Result(found, lambda: display.show_table(("When (UTC)", "Undone", "Edit"), rows))


def search(client: Client, arguments: Namespace) -> Result:
    query = {"query": " ".join(arguments.words), "by": "meaning" if arguments.meaning else "words"}
    with display.waiting("searching"):
        hits = client.post(f"{_Review(client, arguments).path}/search", **query, limit=arguments.limit)["items"]
    rows = [(display.row_number(hit), hit["name"] or "(noise)", f"{hit['size']:,}", hit["text"]) for hit in hits]
    return Result(hits, lambda: display.show_table(("Row", "Intent", "Sent", "Message"), rows))


def classify(client: Client, arguments: Namespace) -> Result:
    with display.waiting("classifying"):
        answer = client.post(f"{_Review(client, arguments).path}/classify", texts=arguments.texts)
    rows = [
        (result["name"] or "(none)", f"{result['confidence']:.2f}" if result["name"] else "", text)
        for result, text in zip(answer["results"], arguments.texts, strict=True)
    ]
    return Result(answer, lambda: display.show_table(("Intent", "Confidence", "Message"), rows))


COMMANDS = {
    **{command.__name__: command for command in (show, rename, merge, split, move, undo, edits, search, classify)},
    **dict.fromkeys(("accept", "dismiss", "reopen"), set_status),
}
