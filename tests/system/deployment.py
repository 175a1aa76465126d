"""An API and two Celery workers as processes, with a Postgres and a Redis of their own."""

import re
from contextlib import ExitStack, contextmanager
from itertools import count

import redis

from intentscout.client import Client
from tests.processes import BIN, Postgres, Program, api_server, finished, free_port, program, wait_until
from tests.samples import TEXTS

LEASE_SECONDS = 3


class Deployment:
    def __init__(self, stack, folder, **settings):
        self.postgres = stack.enter_context(Postgres())
        port = free_port()
        self.broker = stack.enter_context(redis.Redis("127.0.0.1", port))
        redis_server = [program("redis-server"), "--bind", "127.0.0.1", "--port", port, "--save", ""]
        self.redis = stack.enter_context(Program(redis_server, cwd=folder))
        self.settings = {
            "database_url": self.postgres.new_database().render_as_string(hide_password=False),
            "broker_url": f"redis://127.0.0.1:{port}/0",
            "lease_seconds": LEASE_SECONDS,
            **settings,
        }
        self.api = stack.enter_context(api_server(folder / "api.log", **self.settings))
        self.workers = [
            stack.enter_context(Program([BIN / "intentscout", "worker"], folder / f"{name}.log", **self.api.options))
            for name in ("first", "second")
        ]
        self.client = stack.enter_context(Client(self.api.url))
        wait_until(self.api.is_ready)
        self._uploads = count()

    def submit(self, texts, **options):
        corpus = self.client.post("/corpora", utterances=texts)
        return self.client.post("/jobs/discover", corpus_id=corpus["id"], **options)

    def job_under_way(self):
        """A job that has begun to encode, and will for a second or two."""
        job = self.submit([f"{text} {other}" for text in TEXTS for other in TEXTS[:3]])
        wait_until(lambda: self.client.get(f"/jobs/{job['id']}")["progress"]["stage"] not in ("queued", "loading"))
        return job

    def worker_of(self, job, attempt=1):
        line = f"{job['id']} started, attempt {attempt}"
        return wait_until(lambda: next((worker for worker in self.workers if line in worker.log.read_text()), None))

    def log(self):
        return "".join(worker.log.read_text() for worker in self.workers)

    def succeeds_once(self, job):
        job = finished(self.client, job)
        assert job["status"] == "succeeded", job["error"]
        assert len(list(self.client.items(f"/jobs/{job['id']}/assignments"))) == job["utterance_count"]
        assert len(re.findall(f"{job['id']} succeeded", self.log())) <= 1
        return job


@contextmanager
def deployed(folder, **settings):
    with ExitStack() as stack:
        yield Deployment(stack, folder, **settings)
