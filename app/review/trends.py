"""How each intent's volume changes: over time, and between the last two uploads that a job has seen."""

from collections import defaultdict
from collections.abc import Collection
from datetime import date, timedelta
from typing import Any, Literal

from sqlalchemy import Connection, RowMapping, case, func, select

from app.store import results
from app.store.tables import assignments, now, utterances

Change = Literal["new", "growing", "gone"]

MAX_PERIODS = 52
# A log of up to this many days is counted by day, and a longer one by week.
MAX_DAYS = 10
GROWTH = 1.5
# Fewer messages than this, seen or expected, show no change.
MIN_MESSAGES = 5


def history(connection: Connection, job: RowMapping, previous: RowMapping | None) -> dict[str, Any]:
    """The rows from `recent_from` came since the last job, and those from `earlier_from` since the one before."""
    earlier_from, recent_from = 0, 0
    own = (utterances.c.corpus_id == job["corpus_id"], utterances.c.position < job["utterance_count"])
    traffic = select(utterances.c.position).where(*own, utterances.c.label.is_(None)).limit(1)
    if previous and connection.execute(traffic.where(utterances.c.position >= previous["utterance_count"])).first():
        earlier_from, recent_from = previous["history"]["recent_from"], previous["utterance_count"]
    elif previous:
        earlier_from, recent_from = previous["history"]["earlier_from"], previous["history"]["recent_from"]
    windows = {"earlier_from": earlier_from, "recent_from": recent_from}
    # One mistyped year must not push all the rest out of the periods.
    sent = case((utterances.c.timestamp < now() + timedelta(days=366), utterances.c.timestamp))
    query = select(*_window_sizes(windows), func.min(sent), func.max(sent)).where(*own)
    earlier, recent, first, last = connection.execute(query).one()
    days, starts = _periods(first.date(), last.date()) if first else (7, [])
    return {
        **windows,
        "previous_job_id": previous and previous["id"],
        "earlier_size": int(earlier),
        "recent_size": int(recent),
        "period_days": days,
        "periods": [start.isoformat() for start in starts],
    }


def tally(connection: Connection, job: RowMapping, ranks: Collection[int]) -> dict[int, dict[str, Any]]:
    """The sizes and counts of these clusters, as values for their columns."""
    past, day = job["history"], func.date(utterances.c.timestamp)
    periods = [date.fromisoformat(start) for start in past["periods"]]
    tallies: dict[int, dict[str, Any]] = defaultdict(
        lambda: {"size": 0, "earlier_size": 0, "recent_size": 0, "counts": [0] * len(periods)}
    )
    query = results.select_rows(
        job, assignments.c.cluster_rank, day, func.sum(utterances.c["count"]), *_window_sizes(past)
    ).where(assignments.c.cluster_rank.in_(ranks))
    for rank, when, size, earlier, recent in connection.execute(query.group_by(assignments.c.cluster_rank, day)):
        for column, value in (("size", size), ("earlier_size", earlier), ("recent_size", recent)):
            tallies[rank][column] += int(value)
        period = (date.fromisoformat(str(when)) - periods[0]).days // past["period_days"] if when and periods else -1
        if 0 <= period < len(periods):
            tallies[rank]["counts"][period] += int(size)
    return {rank: tallies[rank] for rank in ranks}


def change(past: dict[str, Any], earlier: int, recent: int) -> Change | None:
    """Judged by the intent's share of each upload, so that a busy week does not make everything grow."""
    if not past["earlier_size"]:
        return None
    expected = earlier * past["recent_size"] / past["earlier_size"]
    if recent >= max(MIN_MESSAGES, GROWTH * expected) and recent - expected > 2 * (recent + expected) ** 0.5:
        return "growing"
    return "gone" if not recent and expected >= MIN_MESSAGES else None


def _window_sizes(windows: dict[str, Any]) -> tuple[Any, Any]:
    """Only unlabelled rows are traffic."""
    is_recent = utterances.c.position >= windows["recent_from"]
    is_earlier = (utterances.c.position >= windows["earlier_from"]) & ~is_recent
    earlier, recent = (
        func.sum(case((is_inside & utterances.c.label.is_(None), utterances.c["count"]), else_=0))
        for is_inside in (is_earlier, is_recent)
    )
    return earlier, recent


def _periods(first: date, last: date) -> tuple[int, list[date]]:
    """Their length in days, and their first days. Weeks start on Monday."""
    days = 1 if (last - first).days < MAX_DAYS else 7
    end = last - timedelta(days=last.weekday() if days == 7 else 0)
    count = min(MAX_PERIODS, 1 - (first - end).days // days)
    return days, [end - timedelta(days=days * back) for back in reversed(range(count))]
