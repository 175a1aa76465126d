"""Finds the service that a command talks to."""

from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from app.settings import Settings
from intentscout.client import Client


@contextmanager
def connect(settings: Settings, arguments: Namespace) -> Iterator[Client]:
    """The one at the URL. Without one, a service starts for this command alone, on the data that `serve` uses."""
    arguments.url = arguments.url or settings.url
    if arguments.url:
        with Client(arguments.url, settings.api_key.get_secret_value() if settings.api_key else None) as client:
            yield client
        return
    from intentscout.serve import local_service, private_service

    runs_jobs = arguments.command == "run"
    service = private_service(settings) if arguments.command == "discover" else local_service(settings, runs_jobs)
    with service as (url, key), Client(url, key) as client:
        yield client
