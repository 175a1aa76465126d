"""What the command line shows. Results go to standard output, everything else to standard error."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

from intentscout.client import Document

_SKIPS_SHOWN = 5
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]+")
_NUMBERS = ("Size", "Rows", "Row", "Sent", "Confidence")
_STYLES = {"junk": "dim", "dismissed": "dim", "new": "green", "accepted": "cyan"}

# Markup and emoji codes are off, so that a customer's "[bold]" stays text.
_results = Console(markup=False, emoji=False, highlight=False)
_notes = Console(markup=False, emoji=False, highlight=False, stderr=True)


@dataclass(frozen=True)
class Result:
    """What a command has to say: as JSON, and to a person."""

    document: Any
    show: Callable[[], None]


def say(text: str, style: str | None = None) -> None:
    _results.print(_printable(text), style=style, soft_wrap=True)


def note(text: str, style: str | None = None) -> None:
    _notes.print(_printable(text), style=style, soft_wrap=True)


def warn(text: str) -> None:
    note(text, "yellow")


def waiting(activity: str) -> AbstractContextManager[object]:
    return _notes.status(activity)


@contextmanager
def progress_bar() -> Iterator[Callable[[Document], None]]:
    columns = (TextColumn("{task.description:<12}"), BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    with Progress(*columns, TextColumn("{task.fields[left]}"), console=_notes) as bar:
        task = bar.add_task("starting", total=1.0, left="")

        def advance(progress: Document) -> None:
            left = f"about {timedelta(seconds=progress['seconds_left'])} left" if progress["seconds_left"] else ""
            # Where no bar is drawn, the first estimate of a long job is still worth a line.
            if progress["stage"] == "fine-tuning" != bar.tasks[0].description and not _notes.is_terminal:
                note(f"Fine-tuning: {left or 'nearly done'}.")
            bar.update(task, description=progress["stage"], completed=progress["fraction"], left=left)

        yield advance


def show_table(headings: Sequence[str], rows: Iterable[Sequence[str]], styles: Sequence[str | None] = ()) -> None:
    """The last column is cut to fit."""
    table = Table(box=box.SIMPLE_HEAD, expand=True, pad_edge=False)
    for heading in headings[:-1]:
        table.add_column(heading, overflow="fold", max_width=36, justify="right" if heading in _NUMBERS else "left")
    table.add_column(headings[-1], ratio=1, no_wrap=True)
    for index, row in enumerate(rows):
        table.add_row(*map(_printable, row), style=styles[index] if styles else None)
    if table.row_count:
        _results.print(table)
    else:
        note("There are none.")


def show_upload(corpus: Document) -> None:
    report = corpus["report"]
    note(
        f"Read {report['accepted']:,} rows. The corpus has {corpus['distinct_count']:,} distinct texts, and "
        f"{corpus['labeled_count']:,} labelled with {len(corpus['known_intents']):,} known intents."
    )
    for row in report["skipped"][:_SKIPS_SHOWN]:
        warn(f"Skipped row {row['row']} of {row['file']}: {row['reason']}.")
    if report["skipped_count"] > _SKIPS_SHOWN:
        warn(f"Skipped {report['skipped_count'] - _SKIPS_SHOWN:,} more rows.")
    for warning in report["warnings"]:
        warn(warning)


def show_intents(job: Document, clusters: list[Document], changes: Document) -> None:
    if clusters:
        statuses = [_status(cluster) for cluster in clusters]
        rows = [(c["name"], f"{c['size']:,}", s, c["examples"][0]) for c, s in zip(clusters, statuses, strict=True)]
        show_table(("Intent", "Size", "Status", "Example"), rows, [_STYLES.get(status) for status in statuses])
    summary, (low, high) = job["summary"], job["k_range"]
    total = sum(size for name, size in summary.items() if name.endswith("_size"))
    # Merges and splits change the number that the job found.
    count = sum(not cluster["is_junk"] for cluster in clusters)
    spread = f" (likely {low} to {high})" if low < high and low <= count <= high else ""
    say(
        f"Intents: {count}{spread}, of which {sum(_status(c) == 'new' for c in clusters)} new. "
        f"Noise: {summary['outlier_size'] + summary['junk_size']:,} of {total:,} messages."
    )
    for kind, title in (("new", "First seen"), ("growing", "Growing"), ("gone", "Gone")):
        if changes[kind]:
            say(f"{title} since the last run: {', '.join(cluster['name'] for cluster in changes[kind])}.")
    for warning in job["warnings"]:
        warn(warning)


def show_intent(intent: Document) -> None:
    say(f"{intent['name']}: {intent['status']}, {intent['size']:,} messages", "bold")
    say(f"Names: {', '.join(each['label'] for each in intent['labels'])}")
    say(f"Words: {', '.join(each['token'] for each in intent['tokens'])}")
    for other in intent["collisions"]:
        verdict = "Collides with" if other["collides"] else "Clear of"
        figures = f"similarity {other['similarity']:.2f}, overlap {other['overlap']:.0%}"
        say(f"{verdict} {other['name']} ({figures})", "yellow" if other["collides"] else None)
    for order in ("typical", "doubtful"):
        show_table(("Row", order.capitalize()), [(row_number(message), message["text"]) for message in intent[order]])


def show_export(report: Document, out: Path) -> None:
    say(f"Wrote {report['example_count']:,} messages of {report['intent_count']:,} intents to {out}.")
    for name, exported in report["renamed"].items():
        warn(f"The platform forbids the name {name}, so the file has {exported}.")
    if report["masked_count"]:
        note(f"Masked e-mail addresses or numbers in {report['masked_count']:,} of them.")
    if report["cleaned_count"]:
        note(f"Took line breaks or markup out of {report['cleaned_count']:,} of them.")


def row_number(message: Document) -> str:
    return message["utterance_id"].rpartition("_")[2]


def _status(cluster: Document) -> str:
    return cluster["status"] if cluster["status"] != "proposed" else "junk" if cluster["is_junk"] else "new"


def _printable(text: str) -> str:
    """A terminal would obey the control characters in a message."""
    return _CONTROL.sub(" ", text)
