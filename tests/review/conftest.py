import pytest

from tests.samples import TEXTS, UNRELATED, labels_for


class Review:
    """The five intents, of which refund is known, after one job."""

    def __init__(self, api, rows=None, **options):
        self.api = api
        labelled = [{"text": text, "label": label} for text, label in zip(TEXTS, labels_for(5, "refund"), strict=True)]
        self.corpus = api.upload(rows or [*labelled, *UNRELATED[:3]])
        self.path = f"/corpora/{self.corpus['id']}"
        self.run(**options)

    def run(self, *more_rows, **options):
        if more_rows:
            self.api.ok("POST", f"{self.path}/utterances", json={"utterances": more_rows})
        self.job = self.api.discover(self.corpus, **options)
        self.job_path = f"/jobs/{self.job['id']}"

    def clusters(self):
        return self.api.items(f"{self.job_path}/clusters")

    def rows(self):
        return self.api.items(f"{self.job_path}/assignments")

    def state(self):
        return self.clusters(), self.rows(), self.api.ok("GET", self.job_path)["summary"]

    def cluster_of(self, text):
        cluster_id = next(row["cluster_id"] for row in self.rows() if row["text"] == text)
        return cluster_id and self.api.ok("GET", f"/clusters/{cluster_id}")

    def intent_of(self, text):
        return (self.cluster_of(text) or {}).get("intent_id")

    def ids(self, *texts):
        return [row["utterance_id"] for row in self.rows() if row["text"] in texts]

    def update(self, text, **changes):
        return self.api.ok("PATCH", f"/intents/{self.intent_of(text)}", json=changes)

    def merge(self, text, into_text):
        return self.api.ok("POST", f"/intents/{self.intent_of(text)}/merge", json={"into": self.intent_of(into_text)})

    def split(self, text, **body):
        return self.api.ok("POST", f"/intents/{self.intent_of(text)}/split", json=body)

    def move(self, text, into_text):
        body = {"utterance_ids": self.ids(text)[:1], "into": into_text and self.intent_of(into_text)}
        return self.api.ok("POST", f"{self.path}/move", json=body)

    def undo(self, **body):
        return self.api.ok("POST", f"{self.path}/undo", json=body)

    def classify(self, text):
        return self.api.ok("POST", f"{self.path}/classify", json={"texts": [text]})["results"][0]


@pytest.fixture
def review(api):
    return Review(api)


@pytest.fixture
def sqlite_review(sqlite_api):
    return Review(sqlite_api)
