"""Starts real servers on loopback, and stops them again."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import httpx2
import pytest

BIN = Path(sys.executable).parent
POSTGRES_PASSWORD = "p@ss/word#1"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


def is_ready(url):
    try:
        return httpx2.get(f"{url}/readyz", trust_env=False).is_success
    except httpx2.TransportError:
        return False


def program(name):
    """Debian keeps Postgres's programs off the path."""
    folders = [str(BIN), os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    return shutil.which(name, path=os.pathsep.join(folders)) or pytest.skip(f"{name} is not installed")


def environment(**settings):
    return {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", **{k: str(v) for k, v in settings.items()}}


@contextmanager
def running(command, log=os.devnull, **options):
    with Path(log).open("w") as output:
        process = subprocess.Popen(command, stdout=output, stderr=subprocess.STDOUT, **options)
        try:
            yield process
        finally:
            process.terminate()
            try:
                process.wait(20)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()


@contextmanager
def postgres_server():
    """Yields the port of a new server whose user is intentscout."""
    # Postgres refuses to run as root.
    user = "postgres" if os.geteuid() == 0 else None
    port = free_port()
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        password_file = Path(folder, "password")
        password_file.write_text(POSTGRES_PASSWORD)
        options = {"user": user, "cwd": folder}
        initdb = [program("initdb"), "-D", "data", "-U", "intentscout", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync"]
        subprocess.run([*initdb, "-A", "password", "--pwfile=password"], check=True, capture_output=True, **options)
        server = [program("postgres"), "-D", "data", "-h", "127.0.0.1", "-p", str(port), "-k", "", "-F"]
        with running(server, **options):
            ready = [program("pg_isready"), "-q", "-h", "127.0.0.1", "-p", str(port)]
            wait_until(lambda: subprocess.run(ready).returncode == 0)
            yield port


def children(process):
    listing = subprocess.run(["pgrep", "-P", str(process.pid)], capture_output=True, text=True)
    return [int(pid) for pid in listing.stdout.split()]


def chatbot_folder(path):
    """A folder whose own modules have the names of ours, and fail if they are imported."""
    (path / "models").mkdir(parents=True)
    for name in ("app.py", "worker.py", "migrations.py", "models/__init__.py"):
        (path / name).write_text("raise SystemExit('imported from the chatbot')")
    return path
