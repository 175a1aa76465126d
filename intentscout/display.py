"""What the command line shows. Results go to standard output, everything else to standard error."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

from intentscout.client import Document

_SKIPS_SHOWN = 5
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]+")

# Markup and emoji codes are off, so that a customer's "[bold]" stays text.
_results = Console(markup=False, emoji=False, highlight=False)
_notes = Console(markup=False, emoji=False, highlight=False, stderr=True)


def note(text: str, style: str | None = None) -> None:
    _notes.print(_printable(text), style=style, soft_wrap=True)


def show_upload(corpus: Document) -> None:
    report = corpus["report"]
    note(
        f"Read {report['accepted']:,} rows: {corpus['distinct_count']:,} distinct, "
        f"{corpus['labeled_count']:,} labelled with {len(corpus['known_intents']):,} known intents."
    )
    for row in report["skipped"][:_SKIPS_SHOWN]:
        note(f"Skipped row {row['row']} of {row['file']}: {row['reason']}.", "yellow")
    if report["skipped_count"] > _SKIPS_SHOWN:
        note(f"Skipped {report['skipped_count'] - _SKIPS_SHOWN:,} more rows.", "yellow")
    for warning in report["warnings"]:
        note(warning, "yellow")
    if corpus["labeled_count"] == corpus["utterance_count"]:
        note("Every row has a label, so no intent will be new. Add --ignore-labels to discover them afresh.", "yellow")


@contextmanager
def progress_bar() -> Iterator[Callable[[Document], None]]:
    columns = (TextColumn("{task.description:<12}"), BarColumn(), TaskProgressColumn(), TimeElapsedColumn())
    with Progress(*columns, console=_notes) as bar:
        task = bar.add_task("starting", total=1.0)
        yield lambda progress: bar.update(task, description=progress["stage"], completed=progress["fraction"])


def show_intents(job: Document, clusters: list[Document]) -> None:
    if clusters:
        _results.print(_table(clusters))
    summary, (low, high) = job["summary"], job["k_range"]
    known = sum(not cluster["is_new"] for cluster in clusters)
    total = sum(summary[f"{part}_size"] for part in ("known", "new", "junk", "outlier"))
    noise = summary["outlier_size"] + summary["junk_size"]
    spread = f" (likely {low} to {high})" if low < high else ""
    _results.print(
        f"Intents: {job['estimated_k']}{spread}, of which {job['estimated_k'] - known} new. "
        f"Noise: {noise:,} of {total:,} messages.",
        soft_wrap=True,
    )
    for warning in job["warnings"]:
        note(warning, "yellow")


def _table(clusters: list[Document]) -> Table:
    names = [_printable(cluster["name"]) for cluster in clusters]
    table = Table(box=box.SIMPLE_HEAD, expand=True, pad_edge=False)
    table.add_column("Intent", style="bold", overflow="fold", max_width=36)
    table.add_column("Size", justify="right")
    table.add_column("Status")
    table.add_column("Example", ratio=1, no_wrap=True)
    for name, cluster in zip(names, clusters, strict=True):
        status = "junk" if cluster["is_junk"] else "new" if cluster["is_new"] else "known"
        style = {"junk": "dim", "new": "green"}.get(status)
        table.add_row(name, f"{cluster['size']:,}", status, _printable(cluster["examples"][0]), style=style)
    return table


def _printable(text: str) -> str:
    """A terminal would obey the control characters in a message."""
    return _CONTROL.sub(" ", text)
