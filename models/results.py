"""What goes into a discovery and what comes out. Light enough for the gateway to import."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

Granularity = Literal["coarse", "normal", "fine"]

# Called with a stage and how much of that stage is done. It may raise to stop the work.
Progress = Callable[[str, float], None]


class ModelError(Exception):
    """A failure whose message is meant for the user and quotes no utterance."""


@dataclass(frozen=True)
class Options:
    k: int | None = None
    granularity: Granularity = "normal"
    outliers: bool = True
    seed: int = 0


class Placement(NamedTuple):
    """Where one text belongs. Ranks index `Discovery.clusters`; an outlier has no `cluster_rank`."""

    cluster_rank: int | None
    nearest_rank: int | None
    confidence: float


@dataclass(frozen=True)
class Cluster:
    name: str
    size: int
    is_junk: bool
    known_intent: str | None
    nearest_known_intent: str | None
    examples: list[str]
    labels: list[tuple[str, float]]
    tokens: list[tuple[str, float]]


@dataclass(frozen=True)
class LabelConflict:
    text: str
    labels: list[str]


@dataclass(frozen=True)
class IntentOverlap:
    intents: tuple[str, str]
    share: float


@dataclass(frozen=True)
class Summary:
    """Sizes count repeats, and add up to the whole corpus."""

    known_size: int
    new_size: int
    junk_size: int
    outlier_size: int
    label_conflicts: list[LabelConflict]
    overlapping_intents: list[IntentOverlap]


@dataclass(frozen=True)
class Discovery:
    clusters: list[Cluster]  # largest first
    placements: Sequence[Placement]  # one for each row
    k: int
    k_range: tuple[int, int]
    summary: Summary
    warnings: list[str]
    classifier: bytes
