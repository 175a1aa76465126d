"""The commands and their options."""

from argparse import ArgumentParser, BooleanOptionalAction
from importlib.metadata import version
from pathlib import Path

EXPORT_FORMATS = ("csv", "jsonl", "rasa", "dialogflow_cx", "watson", "lex")


def build_parser() -> ArgumentParser:
    parser = ArgumentParser("intentscout", description="Find the intents in the messages that your chatbot missed.")
    parser.add_argument("--version", action="version", version=version("intentscout"))
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add(name: str, summary: str, *positionals: str) -> ArgumentParser:
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        for positional in positionals:
            own = positional.removesuffix("...")
            options = {"nargs": "+"} if own != positional else {}
            kind = Path if own == "files" else str
            command.add_argument(own, type=kind, metavar=own.upper().removesuffix("S"), **options)  # type: ignore[arg-type]
        command.add_argument("--url", help="use this running service; INTENTSCOUT_URL by default")
        command.add_argument("--json", action="store_true", help="print JSON")
        return command

    discover = add("discover", "find and name the intents in files, in one step", "files...")
    discover.add_argument("--out", type=Path, metavar="FILE", help="write each message's intent to a .csv or .jsonl")
    _add_reading_options(discover)
    _add_job_options(discover)
    _add_reading_options(add("add", "add files to a corpus, which is made if it is new", "corpus", "files..."))
    _add_job_options(add("run", "find the intents of a corpus, and what changed since the last run", "corpus"))
    add("intents", "list the intents of a corpus", "corpus")
    add("show", "show an intent's names, examples and collisions", "corpus", "intent")
    accept = add("accept", "accept intents", "corpus", "intents...")
    accept.add_argument("--force", action="store_true", help="even one that collides with an intent of the bot")
    add("dismiss", "dismiss intents, for later runs too", "corpus", "intents...")
    add("reopen", "make accepted or dismissed intents proposals again", "corpus", "intents...")
    add("rename", "rename an intent", "corpus", "intent", "name")
    add("merge", "merge an intent into another, which may be a known one", "corpus", "intent", "into")
    split = add("split", "make a new intent of part of one", "corpus", "intent")
    split.add_argument("rows", nargs="*", metavar="ROW", help="by default, the smaller of its natural halves")
    split.add_argument("--name")
    target = add("move", "move messages, by the row numbers that show and search print", "corpus", "rows...")
    places = target.add_mutually_exclusive_group(required=True)
    places.add_argument("--into", metavar="INTENT")
    places.add_argument("--noise", action="store_true")
    add("undo", "undo the last edit", "corpus")
    add("edits", "list the edits", "corpus")
    search = add("search", "find messages", "corpus", "words...")
    search.add_argument("--meaning", action="store_true", help="by meaning, not by words")
    search.add_argument("--limit", type=int, default=20)
    add("classify", "tell the intents of messages", "corpus", "texts...")
    _add_export_options(add("export", "write training data for a bot, or every row", "corpus"))
    prune = add("prune", "delete a corpus's older jobs; its messages and review stay", "corpus")
    prune.add_argument("--keep", type=int, default=4, metavar="N", help="successful jobs; 4 by default")
    add("corpora", "list the corpora")
    add("delete", "delete a corpus and all that came of it", "corpus")

    serve = commands.add_parser("serve", help="start the review page and the HTTP API")
    serve.add_argument("--host", default="127.0.0.1", help="any but loopback needs INTENTSCOUT_API_KEY")
    serve.add_argument("--port", type=int, default=8000)
    worker = commands.add_parser("worker", help="start a Celery worker")
    worker.add_argument("--ping", action="store_true", help="only check that this host's worker answers")
    return parser


def _add_reading_options(command: ArgumentParser) -> None:
    reading = command.add_argument_group("reading the files: tables, logs, or a bot's training data")
    reading.add_argument("--format", help="such as csv, text, watson or rasa; by default it is told from the file")
    for role in ("text", "label", "timestamp", "count"):
        reading.add_argument(f"--{role}-column", metavar="NAME")
    reading.add_argument("--ignore-labels", action="store_true", help="treat every row as unlabelled")
    reading.add_argument("--mask", action="store_true", help="mask e-mail addresses and long numbers before storing")


def _add_job_options(command: ArgumentParser) -> None:
    job = command.add_argument_group("the job")
    job.add_argument("--method", choices=("usnid", "csepl"))
    job.add_argument("--effort", choices=("auto", "fast", "thorough", "paper"), help="thorough takes minutes on a CPU")
    job.add_argument("--k", type=int, help="the number of intents, if you know it")
    job.add_argument("--granularity", choices=("coarse", "normal", "fine"))
    job.add_argument("--no-outliers", dest="outliers", action="store_false", help="put every message in a cluster")
    job.add_argument("--encoder", metavar="NAME", help="one of the encoders that the service allows")
    job.add_argument("--seed", type=int)


def _add_export_options(command: ArgumentParser) -> None:
    command.add_argument("format", choices=EXPORT_FORMATS)
    command.add_argument("out", type=Path, metavar="FILE")
    command.add_argument("--mask", action=BooleanOptionalAction, help="by default, only for a bot")
    bots = command.add_argument_group("for a bot")
    bots.add_argument("--status", nargs="+", choices=("known", "accepted", "proposed"), help="all three by default")
    bots.add_argument("--max-examples", type=int, metavar="N", help="of each intent; 50 by default")
    bots.add_argument("--include-labeled", action="store_true", help="also the examples that the bot already has")
