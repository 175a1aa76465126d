"""Clocks and memory."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import psutil

from benchmarks.scores import Figures

_SAMPLE_SECONDS = 0.1


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


@contextmanager
def watching(pid: int) -> Iterator[Figures]:
    """Fills in the block's wall time, and the peak of the resident memory of a process and its children together."""
    figures, done, start = {"peak_mb": 0.0}, threading.Event(), time.perf_counter()

    def watch() -> None:
        while not done.wait(_SAMPLE_SECONDS):
            with suppress(psutil.Error):
                parent = psutil.Process(pid)
                total = sum(process.memory_info().rss for process in (parent, *parent.children()))
                figures["peak_mb"] = max(figures["peak_mb"], total / 1e6)

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield figures
    finally:
        figures["seconds"] = time.perf_counter() - start
        done.set()
        thread.join()
