"""A tiny chatbot that leans on intentscout. It needs only the standard library. Type to it; end with Ctrl-D."""

import json
import os
import sys
import uuid
from datetime import UTC, datetime
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

URL = os.environ.get("INTENTSCOUT_URL", "http://127.0.0.1:8000")
# Give it the service's limited bot key once the corpus exists, together with BOT_CORPUS_ID.
KEY = os.environ.get("INTENTSCOUT_API_KEY", "")
CORPUS_NAME = os.environ.get("BOT_CORPUS", "support")
ANSWERS = {"hello": "Hello! How can I help?", "opening hours": "We are open from 9 to 5."}


def call(path: str, body: dict[str, Any] | None = None) -> Any:
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {KEY}"}
    with urlopen(Request(URL + path, body and json.dumps(body).encode(), headers), timeout=30) as response:
        return json.load(response)


class Bot:
    def __init__(self) -> None:
        self.corpus_id = os.environ.get("BOT_CORPUS_ID")

    def answer(self, text: str) -> str:
        for keyword, answer in ANSWERS.items():
            if keyword in text.lower():
                return answer
        try:
            self.report(text)
            intent = self.classify(text)
        except OSError as error:
            # A bot must go on answering when intentscout does not.
            print(f"intentscout: {error}", file=sys.stderr)
            intent = None
        return f"That sounds like {intent}. I will fetch a colleague." if intent else "Sorry, I did not understand."

    def report(self, text: str) -> None:
        """The id makes it safe to send again."""
        body = {"utterances": [{"text": text, "id": str(uuid.uuid4()), "timestamp": datetime.now(UTC).isoformat()}]}
        if self.corpus_id is None:
            corpora = call("/corpora?limit=1000")["items"]
            self.corpus_id = next((corpus["id"] for corpus in corpora if corpus["name"] == CORPUS_NAME), None)
        if self.corpus_id is None:
            self.corpus_id = call("/corpora", {"name": CORPUS_NAME, "mask": True, **body})["id"]
        else:
            call(f"/corpora/{self.corpus_id}/utterances", body)

    def classify(self, text: str) -> str | None:
        """An intent that someone has accepted. The path stays the same from one job to the next."""
        try:
            (result,) = call(f"/corpora/{self.corpus_id}/classify", {"texts": [text]})["results"]
        except HTTPError as error:
            if error.code == 409:  # no job has run yet
                return None
            raise
        return result["name"] if result["status"] in ("known", "accepted") else None


if __name__ == "__main__":
    bot = Bot()
    for line in filter(str.strip, sys.stdin):
        print(bot.answer(line.strip()), flush=True)
