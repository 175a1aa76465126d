"""The commands that take files in, run jobs and write files out."""

import os
from argparse import Namespace
from pathlib import Path
from typing import Any

from intentscout import display
from intentscout.client import Client, Document
from intentscout.display import Result
from intentscout.errors import CommandError

_READING = ("format", "text_column", "label_column", "timestamp_column", "count_column", "ignore_labels", "mask")
_JOB = ("method", "effort", "k", "granularity", "outliers", "encoder", "seed")


def discover(client: Client, arguments: Namespace) -> Result:
    out = arguments.out
    if out and out.suffix.lower() not in (".csv", ".jsonl"):
        raise CommandError("--out must end in .csv or .jsonl. For a bot's format, see `intentscout export`.")
    corpus = _upload(client, "/corpora", arguments)
    if corpus["labeled_count"] == corpus["utterance_count"]:
        display.warn("Every row has a label, so no intent will be new. Add --ignore-labels to discover them afresh.")
    job = _run_job(client, corpus, arguments)
    result = intents_of(client, job, corpus=corpus)
    if out:
        client.download(f"/jobs/{job['id']}/export", out, format=out.suffix[1:].lower())
        display.note(f"Wrote every message with its intent to {out}.")
    if arguments.url:
        display.note(f"The results stay at {client.url.rstrip('/')}/jobs/{job['id']}.")
    return result


def add(client: Client, arguments: Namespace) -> Result:
    corpus = client.find_corpus(arguments.corpus)
    path = f"/corpora/{corpus['id']}/utterances" if corpus else "/corpora"
    corpus = _upload(client, path, arguments, name=arguments.corpus)
    return Result(corpus, lambda: display.say(f"{corpus['name']} now has {corpus['utterance_count']:,} rows."))


def run(client: Client, arguments: Namespace) -> Result:
    return intents_of(client, _run_job(client, client.corpus(arguments.corpus), arguments))


def intents(client: Client, arguments: Namespace) -> Result:
    return intents_of(client, client.latest_job(client.corpus(arguments.corpus)))


def export(client: Client, arguments: Namespace) -> Result:
    path = f"/jobs/{client.latest_job(client.corpus(arguments.corpus))['id']}/export"
    options = _given(arguments, "format", "mask", "status", "max_examples", "include_labeled")
    report = client.get(f"{path}/preview", **options)
    del report["content"], report["filename"]
    with display.waiting("writing"):
        client.download(path, arguments.out, **options)
    return Result(report, lambda: display.show_export(report, arguments.out))


def prune(client: Client, arguments: Namespace) -> Result:
    if arguments.keep < 1:
        raise CommandError("--keep must be 1 or more: classify and the review need the latest job.")
    jobs = list(client.items("/jobs", corpus_id=client.corpus(arguments.corpus)["id"]))
    kept = [job["id"] for job in jobs if job["status"] == "succeeded"][: arguments.keep]
    old = [job["id"] for job in jobs if job["finished_at"] and job["id"] not in kept]
    for job_id in old:
        client.delete(f"/jobs/{job_id}")
    return Result({"deleted": old}, lambda: display.say(f"Jobs deleted: {len(old):,}. Kept: {len(kept):,}."))


def corpora(client: Client, _arguments: Namespace) -> Result:
    found = list(client.items("/corpora"))
    rows = [(c["name"] or "", c["id"], f"{c['utterance_count']:,}", c["created_at"][:10]) for c in found]
    return Result(found, lambda: display.show_table(("Corpus", "Id", "Rows", "Created"), rows))


def delete(client: Client, arguments: Namespace) -> Result:
    corpus = client.corpus(arguments.corpus)
    client.delete(f"/corpora/{corpus['id']}")
    return Result(
        corpus, lambda: display.say(f"Deleted {arguments.corpus} and its {corpus['utterance_count']:,} rows.")
    )


COMMANDS = {command.__name__: command for command in (discover, add, run, intents, export, prune, corpora, delete)}


def intents_of(client: Client, job: Document, **more: Document) -> Result:
    clusters, changes = list(client.items(f"/jobs/{job['id']}/clusters")), client.get(f"/jobs/{job['id']}/changes")
    document = {**more, "job": job, "clusters": clusters, "changes": changes}
    return Result(document, lambda: display.show_intents(job, clusters, changes))


def check_files(files: list[Path], out: Path | None) -> None:
    """Before the job, so that a slip in a path does not cost the wait."""
    for file in files:
        if not file.exists() or file.is_dir():
            raise CommandError(f"There is no file {file}.")
    if out is None:
        return
    if out.is_dir() or not os.access(out.parent, os.W_OK):
        raise CommandError(f"Cannot write to {out}. Check that its folder exists.")
    if out.exists() and any(out.samefile(file) for file in files):
        raise CommandError(f"--out would overwrite the input {out}. Choose another name.")


def _upload(client: Client, path: str, arguments: Namespace, **fields: str) -> Document:
    with display.waiting("reading"):
        corpus = client.upload(path, arguments.files, **_given(arguments, *_READING), **fields)
    display.show_upload(corpus)
    return corpus


def _run_job(client: Client, corpus: Document, arguments: Namespace) -> Document:
    with display.progress_bar() as advance:
        return client.discover(corpus["id"], advance, **_given(arguments, *_JOB))


def _given(arguments: Namespace, *names: str) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}
