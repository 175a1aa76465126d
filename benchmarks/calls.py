"""Times every call and command on one corpus."""

import os
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.data import Rows
from benchmarks.measuring import seconds
from benchmarks.scores import Figures
from benchmarks.speed import COMMAND
from intentscout.arguments import EXPORT_FORMATS
from intentscout.client import Client, Document


class Calls:
    """Each figure is the milliseconds of one call, the first of its kind on that corpus."""

    def __init__(self, client: Client, key: str) -> None:
        self._client, self._key = client, key
        self._figures: Figures = {}

    def time_all(self, rows: Rows) -> Figures:
        dated = [{"text": text, "timestamp": f"2027-01-{1 + i % 28:02}"} for i, text in enumerate(rows.texts)]
        corpus = self._call("upload", "post", "/corpora", utterances=dated)
        path = f"/corpora/{corpus['id']}"
        job = self._time_job(corpus)
        self._time_reading(path, f"/jobs/{job['id']}")
        self._time_edits(path, f"/jobs/{job['id']}")
        self._time_files(corpus["id"], f"/jobs/{job['id']}")
        self._call("append", "post", f"{path}/utterances", utterances=["one more"])
        self._call("delete_job", "delete", f"/jobs/{job['id']}")
        self._call("delete_corpus", "delete", path)
        return self._figures

    def _time_job(self, corpus: Document) -> Document:
        job, waits = self._call("submit", "post", "/jobs/discover", corpus_id=corpus["id"]), []
        while not job["finished_at"]:
            time.sleep(0.1)
            job = self._call("job_while_busy", "get", f"/jobs/{job['id']}")
            waits.append(self._figures["job_while_busy"])
        self._figures["job_while_busy"] = float(np.quantile(waits, 0.99))
        return job

    def _time_reading(self, corpus: str, job: str) -> None:
        largest = self._call("clusters", "get", f"{job}/clusters", limit=1000)["items"][0]
        paths = {
            "": ("corpora", "jobs", "metrics"),
            corpus: ("utterances", "intents", "edits"),
            job: ("assignments", "outliers", "changes", "map", "export/preview"),
            f"/clusters/{largest['id']}": ("suggested-labels", "utterances", "messages"),
        }
        for owner, names in paths.items():
            for name in names:
                self._download(f"{owner[1:].partition('/')[0]}/{name}", f"{owner}/{name}")
        self._call("first_classify", "post", f"{corpus}/classify", texts=["a text of no corpus"])
        self._call("classify_1000", "post", f"{corpus}/classify", texts=[f"where is order {n}" for n in range(1000)])
        for by in ("words", "meaning"):
            self._call(f"search_{by}", "post", f"{corpus}/search", query="my card", by=by)

    def _time_edits(self, corpus: str, job: str) -> None:
        """On the largest intents."""
        clusters = self._client.get(f"{job}/clusters", limit=3)["items"]
        first, second, third = (cluster["intent_id"] for cluster in clusters)
        row = self._client.get(f"/clusters/{clusters[0]['id']}/utterances", limit=1)["items"][0]
        self._call("accept", "patch", f"/intents/{first}", status="accepted")
        self._call("collisions", "get", f"/intents/{second}/collisions")
        self._call("move", "post", f"{corpus}/move", utterance_ids=[row["utterance_id"]], into=third)
        self._call("merge", "post", f"/intents/{second}/merge", into=first)
        self._call("undo", "post", f"{corpus}/undo")
        self._call("split", "post", f"/intents/{first}/split")

    def _time_files(self, corpus_id: str, job: str) -> None:
        for name in EXPORT_FORMATS:
            self._download(f"export_{name}", f"{job}/export", format=name)
        environment = {**os.environ, "INTENTSCOUT_URL": self._client.url, "INTENTSCOUT_API_KEY": self._key}
        with tempfile.TemporaryDirectory() as folder:
            export = ["export", corpus_id, "rasa", f"{folder}/nlu.yml"]
            for words in (["corpora"], ["intents", corpus_id], ["undo", corpus_id], export, ["prune", corpus_id]):
                start = time.perf_counter()
                subprocess.run([str(COMMAND), *words], env=environment, check=True, capture_output=True)
                self._figures[f"command_{words[0]}"] = 1000 * (time.perf_counter() - start)

    def _call(self, name: str, method: str, path: str, **arguments: Any) -> Document:
        start = time.perf_counter()
        answer = getattr(self._client, method)(path, **arguments)
        self._figures[name] = 1000 * (time.perf_counter() - start)
        return answer

    def _download(self, name: str, path: str, **params: str) -> None:
        with tempfile.TemporaryDirectory() as folder:
            self._figures[name] = 1000 * seconds(lambda: self._client.download(path, Path(folder, "body"), **params))
