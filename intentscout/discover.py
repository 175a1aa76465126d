"""The `discover` command: upload, run a job, show the intents."""

import json
import os
from argparse import Namespace
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from app.settings import Settings
from intentscout import display
from intentscout.client import Client
from intentscout.errors import CommandError
from intentscout.serve import private_service


def discover(settings: Settings, arguments: Namespace) -> None:
    _check_files(arguments.files, arguments.out)
    with ExitStack() as stack:
        if arguments.url:
            url, key = arguments.url, settings.api_key.get_secret_value() if settings.api_key else None
        else:
            url, key = stack.enter_context(private_service(settings))
        client = stack.enter_context(Client(url, key))
        fields = _given(arguments, "format", "text_column", "label_column", "ignore_labels")
        corpus = client.upload(arguments.files, **fields)
        display.show_upload(corpus)
        with display.progress_bar() as advance:
            options = _given(arguments, "k", "granularity", "outliers", "encoder", "seed")
            job = client.discover(corpus["id"], advance, **options)
        clusters = list(client.items(f"/jobs/{job['id']}/clusters"))
        if arguments.json:
            print(json.dumps({"corpus": corpus, "job": job, "clusters": clusters}, indent=2))
        else:
            display.show_intents(job, clusters)
        if arguments.out:
            client.download(f"/jobs/{job['id']}/export", arguments.out, format=arguments.out.suffix[1:].lower())
            display.note(f"Wrote every message with its intent to {arguments.out}.")
        if arguments.url:
            display.note(f"The results stay at {client.url.rstrip('/')}/jobs/{job['id']}.")


def _given(arguments: Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}


def _check_files(files: list[Path], out: Path | None) -> None:
    """Before the job, so that a slip in a path does not cost the wait."""
    for file in files:
        if not file.exists() or file.is_dir():
            raise CommandError(f"There is no file {file}.")
    if out is None:
        return
    if out.suffix.lower() not in (".csv", ".jsonl"):
        raise CommandError("--out must end in .csv or .jsonl.")
    if out.is_dir() or not os.access(out.parent, os.W_OK):
        raise CommandError(f"Cannot write to {out}. Check that its folder exists.")
    if out.exists() and any(out.samefile(file) for file in files):
        raise CommandError(f"--out would overwrite the input {out}. Choose another name.")
