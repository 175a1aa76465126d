"""The `intentscout` command."""

import sys
from argparse import ArgumentParser, Namespace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from intentscout.errors import CommandError


def main() -> None:
    arguments = _parser().parse_args()
    # The rest is imported only now, so that --help answers at once.
    from intentscout.display import note

    try:
        _run(arguments)
    except (CommandError, OSError) as error:
        note(f"Error: {error}", "red")
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)


def _run(arguments: Namespace) -> None:
    from pydantic import ValidationError

    from app.logs import configure_logging
    from app.settings import ENV_PREFIX, Settings
    from intentscout.discover import discover
    from intentscout.serve import serve, work

    try:
        settings = Settings()
    except ValidationError as error:
        fault = error.errors()[0]
        raise CommandError(f"{ENV_PREFIX}{str(fault['loc'][0]).upper()}: {fault['msg']}.") from None
    configure_logging("CRITICAL" if arguments.command == "discover" else "INFO")
    if arguments.command == "discover":
        discover(settings, arguments)
    elif arguments.command == "serve":
        serve(settings, arguments.host, arguments.port)
    elif arguments.ping:
        from worker.celery_app import answers_ping

        if not settings.broker_url or not answers_ping():
            raise CommandError("No worker on this host answers through INTENTSCOUT_BROKER_URL.")
    else:
        work(settings)


def _parser() -> ArgumentParser:
    parser = ArgumentParser("intentscout", description="Find the intents in the messages that your chatbot missed.")
    parser.add_argument("--version", action="version", version=version("intentscout"))
    commands = parser.add_subparsers(dest="command", required=True)
    _add_discover(commands)
    serve = commands.add_parser("serve", help="start the HTTP API")
    serve.add_argument("--host", default="127.0.0.1", help="any but loopback needs INTENTSCOUT_API_KEY")
    serve.add_argument("--port", type=int, default=8000)
    worker = commands.add_parser("worker", help="start a Celery worker")
    worker.add_argument("--ping", action="store_true", help="only check that this host's worker answers")
    return parser


def _add_discover(commands: Any) -> None:
    command = commands.add_parser("discover", help="find and name the intents in files")
    command.add_argument("files", nargs="+", type=Path, metavar="FILE", help="CSV, TSV, JSON, JSON Lines or text")
    command.add_argument("--url", help="use this running service, not a temporary one")
    command.add_argument("--out", type=Path, metavar="FILE", help="write each message's intent to a .csv or .jsonl")
    command.add_argument("--json", action="store_true", help="print JSON, not a table")
    reading = command.add_argument_group("reading the files")
    reading.add_argument("--format", help="csv, tsv, json, jsonl or text; by default the file's ending decides")
    reading.add_argument("--text-column", metavar="NAME")
    reading.add_argument("--label-column", metavar="NAME")
    reading.add_argument("--ignore-labels", action="store_true", help="treat every row as unlabelled")
    job = command.add_argument_group("the job")
    job.add_argument("--k", type=int, help="the number of intents, if you know it")
    job.add_argument("--granularity", choices=("coarse", "normal", "fine"))
    job.add_argument("--no-outliers", dest="outliers", action="store_false", help="put every message in a cluster")
    job.add_argument("--encoder", metavar="NAME", help="one of the encoders that the service allows")
    job.add_argument("--seed", type=int)
