"""Times a job's encoding on one Celery worker of one core, and on two."""

import os
import subprocess
import time
from contextlib import ExitStack

from benchmarks.data import Rows
from benchmarks.scores import Figures
from benchmarks.speed import COMMAND
from intentscout.client import Client

_POLL_SECONDS = 0.5


def time_workers(client: Client, rows: Rows) -> Figures:
    figures = {}
    with ExitStack() as stack:
        for count, core in enumerate(sorted(os.sched_getaffinity(0))[:2], 1):
            command = ["taskset", "--cpu-list", str(core), str(COMMAND), "worker"]
            worker = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(worker.terminate)
            _warm_up(client, count)
            figures[f"encoding_seconds_{count}"] = _time_encoding(client, rows)
    return figures | {"ratio": figures["encoding_seconds_1"] / figures["encoding_seconds_2"]}


def _warm_up(client: Client, workers: int) -> None:
    """Until each worker has run a job, which shows as that many running at once."""
    corpus = client.post("/corpora", utterances=[f"warm up {word}" for word in range(200)])
    while True:
        ids = [client.post("/jobs/discover", corpus_id=corpus["id"])["id"] for _ in range(workers)]
        while not all(client.get(f"/jobs/{each}")["finished_at"] for each in ids):
            time.sleep(0.2)
        jobs = [client.get(f"/jobs/{each}") for each in ids]
        if max(job["started_at"] for job in jobs) < min(job["finished_at"] for job in jobs):
            return


def _time_encoding(client: Client, rows: Rows) -> float:
    """Asks seldom, since the API shares its cores with the workers."""
    job = client.post("/jobs/discover", corpus_id=client.post("/corpora", utterances=list(rows.texts))["id"])
    seen = []
    while not job["finished_at"]:
        time.sleep(_POLL_SECONDS)
        job = client.get(f"/jobs/{job['id']}")
        if job["progress"]["stage"] == "encoding":
            seen.append(time.perf_counter())
    return seen[-1] - seen[0] + _POLL_SECONDS
