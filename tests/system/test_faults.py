"""Real faults in a real deployment. After each, what was acknowledged before it is still there."""

import signal
import subprocess
from contextlib import ExitStack, contextmanager

import pytest

from intentscout.client import Client
from intentscout.errors import CommandError
from tests.processes import api_server, finished, program, wait_until
from tests.samples import TEXTS
from tests.system.deployment import deployed
from worker.embeddings import CHUNK_TEXTS


@pytest.fixture(scope="module")
def deployment(tmp_path_factory, encoder):
    folder = tmp_path_factory.mktemp("deployment")
    with deployed(folder, extra_encoders=folder / "gone") as deployment:
        deployment.reviewed = deployment.succeeds_once(deployment.submit(TEXTS[:60]))
        yield deployment
        assert not any(text in deployment.log() + deployment.api.log.read_text() for text in TEXTS)


@pytest.fixture
def site(deployment, request):
    client, path = deployment.client, f"/corpora/{deployment.reviewed['corpus_id']}"
    rows = client.post(f"{path}/utterances", utterances=[request.node.name])["utterance_count"]
    intent = next(client.items(f"{path}/intents"))
    client.patch(f"/intents/{intent['id']}", name=request.node.name)
    yield deployment
    texts = [row["text"] for row in client.items(f"{path}/utterances")]
    assert (len(texts), texts[-1]) == (rows, request.node.name)
    assert client.get(f"/intents/{intent['id']}")["name"] == request.node.name


@contextmanager
def disk_full(server):
    """The kernel refuses the server's every write to a file, as it would on a full disk."""

    def limit(size):
        for process in server.family():
            subprocess.run([program("prlimit"), f"--pid={process.pid}", f"--fsize={size}:"], **server.options)

    limit(0)
    try:
        yield
    finally:
        limit("unlimited")


def test_an_idle_worker_helps_to_encode(site):
    # One job for each worker, so that both have loaded the encoder.
    for job in (site.job_under_way(), site.submit(TEXTS[:2])):
        site.succeeds_once(job)
    texts = [f"{TEXTS[index % 7].split()[-1]} {index // 7}" for index in range(4 * CHUNK_TEXTS)]
    job = site.succeeds_once(site.submit(texts))
    (helper,) = (worker for worker in site.workers if worker is not site.worker_of(job))
    wait_until(lambda: f"texts for {job['id']}" in helper.log.read_text(), 20)


def test_a_worker_is_killed(site):
    job = site.job_under_way()
    worker = site.worker_of(job)
    worker.kill()
    worker.start()
    assert site.succeeds_once(job)["attempt"] == 2


def test_a_worker_that_is_told_to_stop_finishes_its_job(site):
    job = site.job_under_way()
    worker = site.worker_of(job)
    worker.process.terminate()
    assert worker.process.wait(60) == 0
    worker.start()
    assert site.succeeds_once(job)["attempt"] == 1


def test_the_api_is_killed(site):
    job = site.job_under_way()
    site.api.kill()
    site.api.start()
    site.succeeds_once(job)


def test_redis_is_stopped_restarted_and_flushed(site):
    jobs = [site.job_under_way()]
    site.redis.kill()
    jobs.append(site.submit(TEXTS[:10]))
    site.redis.start()
    jobs += [site.submit(TEXTS[:10]) for _ in range(3)]
    site.broker.flushall()
    for job in jobs:
        site.succeeds_once(job)


def test_a_message_is_delivered_again_and_again(site):
    for worker in site.workers:
        worker.send(signal.SIGSTOP)
    # A paused worker's pending request still takes one message.
    jobs = [site.submit(TEXTS[:10]) for _ in range(3)]
    for message in wait_until(lambda: site.broker.lrange("intentscout", 0, -1)) * 2:
        site.broker.lpush("intentscout", message)
    for worker in site.workers:
        worker.send(signal.SIGCONT)
    wait_until(lambda: not site.broker.llen("intentscout"))
    assert [site.succeeds_once(job)["attempt"] for job in jobs] == [1, 1, 1]


def test_postgres_crashes_and_is_restarted(site):
    job = site.job_under_way()
    site.postgres.kill()
    with pytest.raises(CommandError, match="database is unreachable"):
        site.client.post("/corpora", utterances=["refused"])
    site.postgres.start()
    site.succeeds_once(job)


def test_a_worker_is_paused_past_its_lease(site):
    job = site.job_under_way()
    worker = site.worker_of(job)
    worker.send(signal.SIGSTOP)
    done = site.succeeds_once(job)
    worker.send(signal.SIGCONT)
    wait_until(lambda: any(f"{job['id']} {end}" in worker.log.read_text() for end in ("stopped", "failed with")))
    assert (done["attempt"], site.succeeds_once(job)) == (2, done)


def test_the_disk_of_postgres_fills(site):
    job = site.job_under_way()
    with disk_full(site.postgres), pytest.raises(CommandError, match="disk space"):
        site.client.post("/corpora", name="refused", utterances=TEXTS)
    site.postgres.kill()
    site.postgres.start()
    site.succeeds_once(job)
    assert site.client.find_corpus("refused") is None


def test_a_corpus_is_deleted_under_its_job(site):
    job = site.job_under_way()
    site.client.delete(f"/corpora/{job['corpus_id']}")
    wait_until(lambda: f"{job['id']} stopped" in site.log())
    with pytest.raises(CommandError, match="no job"):
        site.client.get(f"/jobs/{job['id']}")


def test_the_encoder_is_unavailable(site):
    job = finished(site.client, site.submit(TEXTS[:10], encoder=str(site.settings["extra_encoders"])))
    assert (job["status"], job["attempt"]) == ("failed", 1)
    assert "gone could not be loaded" in job["error"]


def test_a_job_that_always_crashes_stops_at_the_limit(site):
    job = site.job_under_way()
    for attempt in (1, 2, 3):
        # As the kernel does when memory runs out: the largest process only.
        max(site.worker_of(job, attempt).family()[1:], key=lambda process: process.memory_info().rss).kill()
    job = finished(site.client, job)
    assert (job["status"], job["attempt"], "3 attempts" in job["error"]) == ("failed", 3, True)
    site.succeeds_once(site.submit(TEXTS[:10]))


def test_the_disk_of_the_embedded_service_fills(tmp_path):
    with api_server("/dev/null", data_dir=tmp_path, lease_seconds=2) as server, Client(server.url) as client:
        wait_until(server.is_ready)
        job = client.post("/jobs/discover", corpus_id=client.post("/corpora", utterances=TEXTS)["id"])
        wait_until(lambda: client.get(f"/jobs/{job['id']}")["status"] == "running")
        with disk_full(server):
            with pytest.raises(CommandError, match="disk space"):
                client.post("/corpora", utterances=TEXTS)
            assert len(list(client.items(f"/corpora/{job['corpus_id']}/utterances"))) == len(TEXTS)
        assert finished(client, job)["status"] == "succeeded"
        assert len(list(client.items("/corpora"))) == 1


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_two_apis_migrate_at_once(deployment, tmp_path, kind):
    url = deployment.postgres.new_database().render_as_string(hide_password=False) if kind == "postgres" else ""
    settings = {**deployment.settings, "database_url": url, "data_dir": tmp_path}
    with ExitStack() as stack:
        servers = [stack.enter_context(api_server(tmp_path / "log", **settings)) for _ in range(2)]
        for count, server in enumerate(servers, 1):
            wait_until(server.is_ready, 30)
            with Client(server.url) as client:
                client.post("/corpora", utterances=["hi"])
                assert len(client.get("/corpora")["items"]) == count
