"""Time and memory of intentscout and of BERTopic, in a new process and in one that is running."""

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks import scores
from benchmarks.data import Rows
from benchmarks.measuring import seconds, watching
from benchmarks.scores import Figures, Labels
from intentscout.client import Client

COMMAND = Path(sys.executable).with_name("intentscout")
_CALLERS = 16


def time_new_process(rows: Rows, *, with_rows: bool = False) -> tuple[Figures, Labels]:
    """The command starts the service, uploads over HTTP, runs the job and reads the clusters.

    `with_rows` has it also write each row's cluster, on the clock, and returns those.
    """
    with tempfile.TemporaryDirectory() as folder:
        file, out = Path(folder, "texts.json"), Path(folder, "rows.jsonl")
        file.write_text(json.dumps(list(rows.texts)))
        out.touch()
        command = [str(COMMAND), "discover", str(file), "--json", *(["--out", str(out)] if with_rows else [])]
        with (
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process,
            watching(process.pid) as figures,
        ):
            job = json.loads(process.communicate()[0])["job"]
        with out.open() as lines:
            predicted = np.array([json.loads(line)["intent"] for line in lines], dtype=object)
    return figures | {"k": job["estimated_k"], "estimated_texts": job["options"]["estimated_texts"]}, predicted


def time_running_service(client: Client, texts: Sequence[str], appended: Sequence[str]) -> Figures:
    """From the upload to named clusters; classifying unseen texts; and the same again after an append."""

    def run(path: str, utterances: Sequence[str]) -> tuple[str, int, float]:
        start = time.perf_counter()
        job = client.discover(client.post(path, utterances=utterances)["id"])
        list(client.items(f"/jobs/{job['id']}/clusters"))
        return job["corpus_id"], job["options"]["encoded_texts"], time.perf_counter() - start

    corpus_id, _, running = run("/corpora", texts)
    calls = [partial(client.post, f"/corpora/{corpus_id}/classify", texts=[text]) for text in appended[:500]]
    alone = median(map(seconds, calls[:100]))
    with ThreadPoolExecutor(_CALLERS) as pool:
        together = seconds(lambda: list(pool.map(seconds, calls)))
    _, encoded, rerun = run(f"/corpora/{corpus_id}/utterances", appended)
    return {
        "running_seconds": running,
        "rerun_seconds": rerun,
        "appended": len(appended),
        "encoded_again": encoded,
        "classify_ms": 1000 * alone,
        "classified_per_second": len(calls) / together,
    }


def time_bertopic(rows: Rows, python: Path, appended: Sequence[str] = ()) -> Figures:
    """With texts to append, it is also timed as a running process."""
    _warm_up(python)
    figures, topics, reassigned = _run_bertopic(python, list(rows.texts), appended)
    figures |= {
        "acc": scores.accuracy(rows.truth, topics),
        "acc_reassigned": scores.accuracy(rows.truth, reassigned),
        "k": len(set(topics) - {None}),
    }
    return {f"bertopic_{name}": value for name, value in figures.items()}


@cache
def _warm_up(python: Path) -> None:
    """BERTopic's first small and first large run compile code, which later processes reuse."""
    rng = np.random.default_rng(0)
    for size in (300, 5000):
        texts = [" ".join(rng.choice(["red", "fox", "blue", "whale", "old", "oak"], 6)) for _ in range(size)]
        _run_bertopic(python, texts, ())


def _run_bertopic(python: Path, texts: list[str], appended: Sequence[str]) -> tuple[Figures, Labels, Labels]:
    command = [str(python), "-P", str(Path(__file__).with_name("bertopic_peer.py"))]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:
        assert peer.stdin and peer.stdout
        with watching(peer.pid) as figures:
            with peer.stdin:
                json.dump({"texts": texts, "appended": appended}, peer.stdin)
            first = peer.stdout.readline()
        topics, reassigned = (np.array(json.loads(line)) for line in (first, peer.stdout.readline()))
        figures |= json.loads(peer.stdout.readline())
    return figures, scores.none_where(topics < 0, topics), scores.none_where(reassigned < 0, reassigned)
