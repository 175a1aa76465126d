"""Requests past each limit, to a service that may not use more than 2.5 GB."""

import io
import resource
import zipfile

import httpx2
import pytest

from tests.conftest import assert_problem
from tests.processes import api_server, wait_until

MB = 2**20
JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def http(tmp_path_factory):
    folder = tmp_path_factory.mktemp("capped")
    # With a broker, there is no embedded worker to start.
    with api_server(folder / "log", data_dir=folder, broker_url="memory://") as server:
        server.family()[0].rlimit(resource.RLIMIT_DATA, (2500 * MB, 2500 * MB))
        wait_until(server.is_ready)
        with httpx2.Client(base_url=server.url, trust_env=False, timeout=120) as client:
            yield client
            assert client.get("/corpora").json()["items"] == []


@pytest.mark.parametrize(
    ("path", "start", "piece", "times", "status", "cause"),
    [
        ("/corpora", b"", b" ", 257 * MB, 413, "268,435,456 bytes"),
        ("/jobs/x/classify", b'{"texts": [', b"[],", 11 * MB, 413, "33,554,432 bytes"),
        ("/corpora", b'{"utterances": [', b"{},", 80 * MB, 413, "JSON keys and values"),
        ("/corpora", b"", b"[", 10 * MB, 422, "nested"),
        ("/jobs/x/classify", b"", b"[", 10 * MB, 400, "pars"),
    ],
)
def test_a_body_past_a_limit_is_refused(http, path, start, piece, times, status, cause):
    parts = (start, *[piece * MB] * (times // MB))
    assert_problem(http.post(path, content=iter(parts), headers=JSON), status, cause)


@pytest.mark.parametrize(
    ("name", "piece", "megabytes", "cause"),
    [
        ("log.txt", b"a", 513, "unpacks"),
        ("log.csv", b"ab\n", 150, "lines"),
        ("log.csv", b"ab\r", 150, "lines"),
        ("log.jsonl", b"{}\n", 60, "lines"),
        ("log.json", b"[],", 150, "JSON keys and values"),
        ("log.csv", b"ab,", 150, "A line has"),
        ("log.csv", b"text,", 1, "columns"),
        ("nlu.yml", b"- a\n", 150, "YAML values"),
        ("log.txt", b"a\n", 5, "2,000,000 rows"),
    ],
)
def test_a_small_file_that_would_fill_the_memory_is_refused(http, name, piece, megabytes, cause):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr(name, piece * (megabytes * MB // len(piece)))
    assert_problem(http.post("/corpora", files={"file": ("logs.zip", packed.getvalue())}), 413, cause)
