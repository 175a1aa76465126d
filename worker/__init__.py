"""Runs jobs: one job function, with a Celery app and an embedded loop around it."""

import gc
import os

# torch, FAISS and NumPy each have a thread pool that spins long while idle. They take the cores from each
# other, and a job on a busy machine ran ten times slower. These are read once, when those libraries load.
os.environ.setdefault("GOMP_SPINCOUNT", "10000")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
# Imports and jobs make millions of objects that last. By default, Python searches them for cycles again and again.
gc.set_threshold(100_000)
