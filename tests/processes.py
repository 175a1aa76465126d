"""Starts real servers on loopback, and stops them again."""

import os
import secrets
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2
import psutil
import psycopg
import pytest
from sqlalchemy import URL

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


def is_ready(url, check="readyz"):
    try:
        return httpx2.get(f"{url}/{check}", trust_env=False).is_success
    except httpx2.TransportError:
        return False


def program(name):
    """Debian keeps Postgres's programs off the path."""
    folders = [str(BIN), os.environ["PATH"], *map(str, Path("/usr/lib/postgresql").glob("*/bin"))]
    return shutil.which(name, path=os.pathsep.join(folders)) or pytest.skip(f"{name} is not installed")


def environment(**settings):
    return {**os.environ, "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}", **{k: str(v) for k, v in settings.items()}}


class Program:
    """One that can be stopped and started again. Its output is added to the log."""

    def __init__(self, command, log=os.devnull, is_ready=lambda: True, **options):
        self.command, self.log, self.is_ready, self.options = [*map(str, command)], Path(log), is_ready, options

    def __enter__(self):
        self.start(wait=False)
        return self

    def __exit__(self, *_error):
        self.kill()

    def start(self, wait=True):
        with self.log.open("a") as output:
            self.process = subprocess.Popen(self.command, stdout=output, stderr=subprocess.STDOUT, **self.options)
        if wait:
            wait_until(self.is_ready)

    def family(self):
        """Its process, and those that it started."""
        with suppress(psutil.NoSuchProcess):
            if self.process.poll() is None:
                return [parent := psutil.Process(self.process.pid), *parent.children(recursive=True)]
        return []

    def send(self, number):
        for process in self.family():
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    def kill(self):
        self.send(signal.SIGKILL)
        self.process.wait()


@contextmanager
def running(command, log, **options):
    """A program that is asked to stop, as a service manager would, before it is killed."""
    with Program(command, log, **options) as started:
        yield started.process
        started.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            started.process.wait(20)


class Postgres(Program):
    """A new server whose user is intentscout."""

    def __init__(self):
        self.port, self.folder = free_port(), tempfile.mkdtemp()
        # Postgres refuses to run as root.
        options = {"user": "postgres" if os.geteuid() == 0 else None, "cwd": self.folder}
        if options["user"]:
            shutil.chown(self.folder, options["user"])
        Path(self.folder, "password").write_text(POSTGRES_PASSWORD)
        initdb = [program("initdb"), "-D", "data", "-U", "intentscout", "-E", "UTF8", "--locale=C.UTF-8", "--no-sync"]
        subprocess.run([*initdb, "-A", "password", "--pwfile=password"], check=True, capture_output=True, **options)
        address = ["-h", "127.0.0.1", "-p", str(self.port)]
        ready = [program("pg_isready"), "-q", *address]
        command = [program("postgres"), "-D", "data", *address, "-k", "", "-F"]
        super().__init__(command, is_ready=lambda: subprocess.run(ready).returncode == 0, **options)

    def __exit__(self, *_error):
        self.kill()
        shutil.rmtree(self.folder)

    def kill(self):
        """Its immediate shutdown, which is a crash that frees the shared memory."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def new_database(self):
        wait_until(self.is_ready)
        name = f"test_{secrets.token_hex(4)}"
        server = {"host": "127.0.0.1", "port": self.port, "password": POSTGRES_PASSWORD}
        with psycopg.connect(**server, user="intentscout", dbname="postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return URL.create("postgresql", "intentscout", database=name, **server)


def api_server(log, **settings):
    """Its `url` answers once it is ready."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    env = environment(**{f"INTENTSCOUT_{name.upper()}": value for name, value in settings.items()})
    server = Program([BIN / "intentscout", "serve", "--port", port], log, lambda: is_ready(url, "healthz"), env=env)
    server.url = url
    return server


def finished(client, job, seconds=90):
    return wait_until(lambda: (now := client.get(f"/jobs/{job['id']}"))["finished_at"] and now, seconds)


def children(process):
    return [child.pid for child in psutil.Process(process.pid).children()]


def chatbot_folder(path):
    """A folder whose own modules have the names of ours, and fail if they are imported."""
    (path / "models").mkdir(parents=True)
    for name in ("app.py", "worker.py", "migrations.py", "models/__init__.py"):
        (path / name).write_text("raise SystemExit('imported from the chatbot')")
    return path
