"""Wall time from a new process to named clusters, for intentscout and for BERTopic."""

import json
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks import scores
from benchmarks.data import Rows

Figures = dict[str, float]


def time_intentscout(rows: Rows) -> Figures:
    """The command starts the service, uploads over HTTP, runs the job and reads the clusters."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "texts.json")
        file.write_text(json.dumps(list(rows.texts)))
        command = [str(Path(sys.executable).with_name("intentscout")), "discover", str(file), "--json"]
        start = time.perf_counter()
        subprocess.run(command, check=True, capture_output=True)
        return {"seconds": time.perf_counter() - start}


def time_bertopic(rows: Rows, python: Path) -> Figures:
    _warm_up(python)
    seconds, topics, reassigned = _run_bertopic(list(rows.texts), python)
    return {
        "seconds": seconds,
        "acc": scores.accuracy(rows.truth, topics),
        "acc_reassigned": scores.accuracy(rows.truth, reassigned),
        "k": len(set(topics) - {None}),
    }


@cache
def _warm_up(python: Path) -> None:
    """BERTopic's first small and first large run compile code, which later processes reuse."""
    rng = np.random.default_rng(0)
    for size in (300, 5000):
        _run_bertopic(
            [" ".join(rng.choice(["red", "fox", "blue", "whale", "old", "oak"], 6)) for _ in range(size)], python
        )


def _run_bertopic(texts: list[str], python: Path) -> tuple[float, scores.Labels, scores.Labels]:
    command = [python, Path(__file__).with_name("bertopic_peer.py")]
    start = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:
        assert peer.stdin and peer.stdout
        with peer.stdin:
            json.dump(texts, peer.stdin)
        first = peer.stdout.readline()
        seconds = time.perf_counter() - start
        topics, reassigned = (np.array(json.loads(line)) for line in (first, peer.stdout.readline()))
    return seconds, scores.none_where(topics < 0, topics), scores.none_where(reassigned < 0, reassigned)
