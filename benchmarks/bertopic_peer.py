"""Runs BERTopic with its defaults, in a Python that has it: a request as JSON in, lines of JSON out."""

import json
import sys
import time
from statistics import median
from typing import Any

import numpy as np


def main() -> None:
    from bertopic import BERTopic

    request = json.load(sys.stdin)
    texts, model = request["texts"], BERTopic()
    topics, _ = model.fit_transform(texts)
    # The caller stops its clock at this line, so reassigning outliers is not held against BERTopic.
    print(json.dumps([int(topic) for topic in topics]), flush=True)
    reassigned = model.reduce_outliers(texts, topics) if -1 in topics else topics
    print(json.dumps([int(topic) for topic in reassigned]))
    print(json.dumps(_time_again(model, texts, request["appended"]) if request["appended"] else {}))


def _time_again(model: Any, texts: list[str], appended: list[str]) -> dict[str, float]:
    """In the same process, with the encoder loaded and all code compiled."""
    encoder = model.embedding_model
    start = time.perf_counter()
    embeddings = encoder.embed(texts)
    type(model)(embedding_model=encoder).fit(texts, embeddings)
    fitted = time.perf_counter()
    type(model)(embedding_model=encoder).fit(texts + appended, np.vstack([embeddings, encoder.embed(appended)]))
    figures = {"running_seconds": fitted - start, "rerun_seconds": time.perf_counter() - fitted}
    times = []
    for text in appended[:100]:
        start = time.perf_counter()
        model.transform([text])
        times.append(time.perf_counter() - start)
    return figures | {"classify_ms": 1000 * median(times)}


if __name__ == "__main__":
    main()
