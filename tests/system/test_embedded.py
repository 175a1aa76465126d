import json
import os
import re
import signal
import subprocess
from contextlib import contextmanager

import pytest

from intentscout.client import Client
from tests.processes import (
    chatbot_folder,
    children,
    environment,
    finished,
    free_port,
    is_ready,
    program,
    running,
    wait_until,
)
from tests.samples import ROOT, SAMPLE_LOG, TEXTS

LONG_JOB = [f"{text} {other}" for text in TEXTS for other in TEXTS[:10]]
TRACING = """
import sys

LARGE = ("torch", "torch._dynamo", "transformers")

def note(event, arguments):
    if event == "socket.connect":
        print(arguments[1][0], file=open("{trace}", "a"))
    elif event == "socket.getaddrinfo" or (event == "import" and arguments[0] in LARGE):
        print(arguments[0], file=open("{trace}", "a"))

sys.addaudithook(note)
"""


@contextmanager
def serving(folder, **settings):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    env = environment(INTENTSCOUT_DATA_DIR=folder / "data", **settings)
    with running(["intentscout", "serve", "--port", str(port)], folder / "log", env=env, cwd=folder) as process:
        wait_until(lambda: is_ready(url))
        with Client(url) as client:
            yield process, client


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    folder = chatbot_folder(tmp_path_factory.mktemp("bot"))
    with serving(folder) as (process, client):
        yield process, client, folder


def command(*arguments, cwd=None, **settings):
    return subprocess.run(
        ["intentscout", *arguments], env=environment(**settings), cwd=cwd, capture_output=True, text=True
    )


def start_long_job(client):
    job = client.post("/jobs/discover", corpus_id=client.post("/corpora", utterances=LONG_JOB)["id"])
    wait_until(lambda: client.get(f"/jobs/{job['id']}")["status"] == "running")
    return job


def test_the_curl_lines_of_the_readme_lead_to_suggested_labels(service):
    program("curl"), program("jq")
    _, client, folder = service
    (script,) = [
        block for block in re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.S) if "curl" in block
    ]
    script = script.replace("http://127.0.0.1:8000", client.url)
    output = subprocess.check_output(["bash", "-euo", "pipefail", "-c", script], cwd=ROOT, text=True)
    suggested = json.loads(output[output.rindex("\n{") :])
    assert suggested["labels"][0]["label"] == "track_order"
    assert "delivery" in [token["token"] for token in suggested["tokens"]]
    assert not any(text in (folder / "log").read_text() for text in TEXTS)


def test_discover_uses_a_running_service_and_prints_text_as_text(service, tmp_path):
    log = tmp_path / "log.txt"
    log.write_text("\n".join(TEXTS[:60] + ["[bold]\x1b[2J volcano :smile:"] * 6))
    result = command("discover", log, "--url", service[1].url, "--out", tmp_path / "out.jsonl", COLUMNS=120)
    assert "reset_password" in result.stdout
    assert "[bold] [2J volcano :smile:" in result.stdout
    assert len((tmp_path / "out.jsonl").read_text().splitlines()) == 66


def test_a_killed_worker_is_replaced_and_its_job_finishes(service):
    process, client, _ = service
    job = start_long_job(client)
    (worker,) = children(process)
    os.kill(worker, signal.SIGKILL)
    job = finished(client, job)
    assert (job["status"], job["attempt"]) == ("succeeded", 2)


def test_a_job_outlives_a_restart_and_no_worker_outlives_the_service(tmp_path):
    with serving(tmp_path) as (process, client):
        job = start_long_job(client)
        (worker,) = children(process)
    assert process.returncode == 0
    with pytest.raises(ProcessLookupError):
        os.kill(worker, 0)
    with serving(tmp_path) as (_, client):
        job = finished(client, job)
    assert (job["status"], job["attempt"]) == ("succeeded", 1)


def test_discover_needs_no_service_and_no_network_and_leaves_nothing_behind(tmp_path, encoder):
    scratch, trace = tmp_path / "tmp", tmp_path / "trace"
    scratch.mkdir()
    (tmp_path / "sitecustomize.py").write_text(TRACING.format(trace=trace))
    result = command(
        "discover", SAMPLE_LOG, "--json", cwd=chatbot_folder(tmp_path / "bot"), TMPDIR=scratch, PYTHONPATH=tmp_path
    )
    clusters = {cluster["name"]: cluster for cluster in json.loads(result.stdout)["clusters"]}
    assert not clusters["track_order"]["is_new"]
    assert clusters["gift_card"]["is_new"]
    assert not list(scratch.glob("intentscout-*"))
    # Nor does it import what takes seconds.
    assert set(trace.read_text().split()) == {"127.0.0.1", "torch"}


@pytest.mark.parametrize(
    ("arguments", "settings", "cause"),
    [
        (["serve", "--host", "0.0.0.0"], {}, "needs an API key"),
        (["serve"], {"INTENTSCOUT_MAX_ATTEMPTS": "many"}, "INTENTSCOUT_MAX_ATTEMPTS"),
        (["worker"], {}, "INTENTSCOUT_BROKER_URL"),
        (["discover", "missing.csv"], {}, "no file missing.csv"),
        (["discover", SAMPLE_LOG, "--out", SAMPLE_LOG], {}, "overwrite"),
        (["discover", SAMPLE_LOG, "--text-column", "nope"], {}, "'text', 'label', 'timestamp'"),
        (["discover", SAMPLE_LOG, "--url", f"127.0.0.1:{free_port()}"], {}, "Cannot reach"),
    ],
)
def test_a_command_that_cannot_work_says_why(arguments, settings, cause, tmp_path):
    result = command(*arguments, INTENTSCOUT_DATA_DIR=tmp_path, **settings)
    assert result.returncode == 1
    assert cause in result.stderr
    assert "Traceback" not in result.stderr
