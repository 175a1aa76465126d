"""Runs jobs through the HTTP API."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np

from benchmarks.scores import Labels
from intentscout.client import Client, Document


@dataclass(frozen=True)
class Result:
    job: Document
    clusters: dict[str, Document]
    predicted: Labels
    nearest: Labels
    confidence: Labels

    @property
    def seconds(self) -> float:
        started, finished = (datetime.fromisoformat(self.job[name]) for name in ("started_at", "finished_at"))
        return (finished - started).total_seconds()

    def known_intents(self) -> Labels:
        """For each row, the known intent that it was put into, or None."""
        return np.array([cluster and self.clusters[cluster]["known_intent"] for cluster in self.predicted])


class Service:
    def __init__(self, client: Client, options: dict[str, Any]) -> None:
        """`options` go to every job."""
        self.client, self.options = client, options
        self._corpora: dict[int, str] = {}
        self._results: dict[str, Result] = {}

    def discover(self, texts: Sequence[str] | Labels, labels: Labels | None = None, **options: Any) -> Result:
        """The same rows reuse their corpus, and with it the service's embedding cache."""
        rows = list(zip(texts, [None] * len(texts) if labels is None else labels, strict=True))
        key = hash(tuple(rows))
        if key not in self._corpora:
            utterances = [{"text": text, "label": label} for text, label in rows]
            self._corpora[key] = self.client.post("/corpora", utterances=utterances)["id"]
        run = f"{key} {sorted(options.items())}"
        if run not in self._results:
            self._results[run] = self.read(self.client.discover(self._corpora[key], **self.options, **options))
        return self._results[run]

    def classify(self, result: Result, texts: Labels) -> Labels:
        answers = self.client.post(f"/jobs/{result.job['id']}/classify", texts=list(texts))["results"]
        return np.array([answer["cluster_id"] for answer in answers], dtype=object)

    def read(self, job: Document) -> Result:
        clusters = {cluster["id"]: cluster for cluster in self.client.items(f"/jobs/{job['id']}/clusters")}
        fields = ("cluster_id", "nearest_cluster_id", "confidence")
        rows = [[row[field] for field in fields] for row in self.client.items(f"/jobs/{job['id']}/assignments")]
        return Result(job, clusters, *np.array(rows, dtype=object).T)
