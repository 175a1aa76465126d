"""The protocols. Each takes a case and a seed, and returns its figures."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path

import numpy as np
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score, roc_auc_score

from benchmarks import baselines, scores, speed
from benchmarks.data import NOISE_LABEL, REAL_SETS, Rows
from benchmarks.intake import time_intake
from benchmarks.page import time_page
from benchmarks.scores import percent
from benchmarks.service import Service
from benchmarks.speed import Figures
from benchmarks.weekly import replay

EARLY_ROWS = 20


@dataclass(frozen=True)
class Bench:
    folder: Path
    service: Service
    api_key: str
    peer_python: Path | None

    def rows(self, case: str, seed: int) -> Rows:
        """A case is a data set's name, perhaps with ":zipf" or ":N" for N random intents."""
        name, _, sample = case.partition(":")
        rows = Rows.read(self.folder, name)
        return rows.zipf(seed) if sample == "zipf" else rows.some_intents(int(sample), seed) if sample else rows


def real(bench: Bench, case: str, seed: int) -> Figures:
    rows = bench.rows(case, seed)
    result = bench.service.discover(rows.texts, seed=seed)
    k, (low, high), true_k = result.job["estimated_k"], result.job["k_range"], len(rows.intents)
    matching = scores.best_matching(rows.truth, result.predicted)
    right = scores.are_right(rows.truth, result.nearest)
    figures = {
        "acc": scores.accuracy(rows.truth, result.predicted),
        "outliers": percent(scores.is_outlier(result.predicted)),
        "k": k,
        "k_error": 100 * abs(k - true_k) / true_k,
        "k_in_range": 100 * (low <= true_k <= high),
        "name_f1": percent([scores.word_f1(result.clusters[c]["name"], intent) for c, intent in matching.items()]),
        "seconds": result.seconds,
    }
    if not right.all():
        figures["confidence_auroc"] = 100 * roc_auc_score(right, result.confidence.astype(float))
    return figures


def labelled(bench: Bench, case: str, seed: int) -> Figures:
    rows = bench.rows(case, seed)
    labels = Rows(rows.texts, rows.truth, np.full(len(rows), "train")).some_labels(0.5, seed)
    result = bench.service.discover(rows.texts, labels, seed=seed)
    unlabelled, put_into = scores.is_outlier(labels), result.known_intents()
    is_known = np.isin(rows.truth, labels[~unlabelled])
    return {
        "acc": scores.accuracy(rows.truth[unlabelled], result.predicted[unlabelled]),
        "new_into_known": percent(~scores.is_outlier(put_into[~is_known])),
        "known_right": percent((put_into == rows.truth)[is_known & unlabelled]),
        "k": result.job["estimated_k"],
    }


def paper(bench: Bench, case: str, seed: int) -> Figures:
    """A case is a data set's name and the per cent of its intents that are known, perhaps with ":early".

    Early detection keeps only a few rows of each unknown intent.
    """
    name, known, *early = case.split(":")
    rows = bench.rows(name, seed)
    train, test = rows[rows.splits != "test"], rows[rows.splits == "test"]
    labels = train.some_labels(int(known) / 100, seed)
    unknown = sorted(set(rows.intents) - set(labels))
    if early:
        rng = np.random.default_rng(seed)
        dropped = [rng.permutation(np.flatnonzero(train.truth == intent))[EARLY_ROWS:] for intent in unknown]
        kept = np.setdiff1d(np.arange(len(train)), np.concatenate(dropped))
        train, labels = train[kept], labels[kept]
    result = bench.service.discover(train.texts, labels, k=len(rows.intents), outliers=False, seed=seed)
    predicted = bench.service.classify(result, test.texts)
    matching = scores.best_matching(train.truth, result.predicted)
    return {
        "acc": scores.accuracy(test.truth, predicted),
        "nmi": 100 * normalized_mutual_info_score(test.truth, predicted),
        "ari": 100 * adjusted_rand_score(test.truth, predicted),
        "new_token_hit": percent([_has_token(bench, c, intent) for c, intent in matching.items() if intent in unknown]),
        "seconds": result.seconds,
    }


def tail(bench: Bench, case: str, seed: int) -> Figures:
    rows = bench.rows(case, seed)
    found = scores.small_intents_found(rows.truth, bench.service.discover(rows.texts, seed=seed).predicted)
    return {"small_found": found, **real(bench, case, seed)}


def uneven(bench: Bench, case: str, seed: int) -> Figures:
    rows = bench.rows(case, seed)
    k = len(rows.intents)
    return {
        "acc": scores.accuracy(rows.truth, bench.service.discover(rows.texts, k=k, seed=seed).predicted),
        "kmeans_acc": scores.accuracy(rows.truth, baselines.plain_kmeans(rows.texts, k, seed)),
    }


def noise(bench: Bench, case: str, seed: int) -> Figures:
    rows = Rows.read(bench.folder, *case.split("+"))
    unassigned = scores.is_outlier(bench.service.discover(rows.texts, seed=seed).predicted)
    is_noise = rows.truth == NOISE_LABEL
    return {"noise_unassigned": percent(unassigned[is_noise]), "rest_unassigned": percent(unassigned[~is_noise])}


def live_bot(bench: Bench, case: str, seed: int) -> Figures:
    rows = bench.rows(case, seed)
    in_log = rows.splits == "test"
    train, log = rows[~in_log], rows[in_log]
    ours = bench.service.discover(rows.texts, scores.none_where(in_log, rows.truth), seed=seed).known_intents()[in_log]
    baseline = baselines.nearest_centroid(train.texts, train.truth, log.texts, seed)
    is_noise = log.truth == NOISE_LABEL
    figures = {}
    for prefix, predicted in (("", ours), ("centroid_", baseline)):
        figures[f"{prefix}known_right"] = percent((predicted == log.truth)[~is_noise])
        figures[f"{prefix}oos_kept_out"] = percent(scores.is_outlier(predicted[is_noise]))
        figures[f"{prefix}all_right"] = percent(
            np.where(is_noise, scores.is_outlier(predicted), predicted == log.truth)
        )
    return figures


def names(bench: Bench, case: str, seed: int) -> Figures:
    """Each row is labelled with a number for its intent. The name after that number is the namer's own."""
    rows = bench.rows(case, seed)
    intents, numbers = np.unique(rows.truth, return_inverse=True)
    result = bench.service.discover(rows.texts, numbers.astype(str), seed=seed)
    f1, token_hits = [], []
    for cluster in result.clusters.values():
        true_name = intents[int(cluster["known_intent"])]
        suggested = bench.service.client.get(f"/clusters/{cluster['id']}/suggested-labels")
        f1.append(scores.word_f1(suggested["labels"][1]["label"], true_name))
        token_hits.append(_has_token(bench, cluster["id"], true_name))
    return {"name_f1": percent(f1), "token_hit": percent(token_hits)}


def _has_token(bench: Bench, cluster_id: str, true_name: str) -> bool:
    tokens = bench.service.client.get(f"/clusters/{cluster_id}/suggested-labels")["tokens"]
    return scores.has_content_word([token["token"] for token in tokens[:10]], true_name)


def stability(bench: Bench, case: str, seed: int) -> Figures:
    """Outliers count as one more cluster."""
    rows = bench.rows(case, seed)
    runs = [bench.service.discover(rows.texts, seed=seed + offset).predicted.astype(str) for offset in range(5)]
    order = np.random.default_rng(seed).permutation(len(rows))
    shuffled = bench.service.discover(rows.texts[order], seed=seed).predicted.astype(str)
    return {
        "ari": percent([adjusted_rand_score(first, second) for first, second in combinations(runs, 2)]),
        "shuffled_ari": 100 * adjusted_rand_score(runs[0][order], shuffled),
    }


def weekly(bench: Bench, case: str, seed: int) -> Figures:
    name, _, merging = case.partition(":")
    return replay(bench.service, bench.rows(name, seed), seed, merges=bool(merging))


def intake(bench: Bench, case: str, seed: int) -> Figures:
    return time_intake(bench.service.client, bench.rows(case, seed))


def page(bench: Bench, case: str, seed: int) -> Figures:
    return time_page(bench.service.client, bench.api_key, Rows.read(bench.folder, *case.split("+")))


def timing(bench: Bench, case: str, seed: int) -> Figures:
    rows = bench.rows(case, seed)
    figures = speed.time_intentscout(rows)
    if bench.peer_python:
        figures |= {f"bertopic_{name}": value for name, value in speed.time_bertopic(rows, bench.peer_python).items()}
    return figures


@dataclass(frozen=True)
class Suite:
    measure: Callable[[Bench, str, int], Figures]
    cases: tuple[str, ...]
    needs_seeds: bool = True


_SUBSETS = tuple(f"{name}:{count}" for name in ("banking77", "clinc150") for count in (5, 10, 30))
_ZIPF = ("banking77:zipf", "clinc150:zipf")

SUITES = {
    "speed": Suite(timing, REAL_SETS, needs_seeds=False),
    "real": Suite(real, REAL_SETS),
    "paper": Suite(paper, tuple(f"{name}:{known}" for name in REAL_SETS[2:] for known in (0, 25, 50, 75))),
    "early": Suite(paper, ("banking77:25:early",)),
    "count": Suite(real, (*REAL_SETS, "snips", *_SUBSETS)),
    "labelled": Suite(labelled, REAL_SETS),
    "tail": Suite(tail, _ZIPF),
    "uneven": Suite(uneven, (*_ZIPF, *REAL_SETS[:2])),
    "noise": Suite(noise, ("clinc150+clinc_out_of_scope",)),
    "live_bot": Suite(live_bot, ("hint3_curekart",)),
    "names": Suite(names, REAL_SETS[:4], needs_seeds=False),
    "languages": Suite(real, tuple(f"xsid_{language}" for language in ("en", "de", "ar", "zh", "ja"))),
    "stability": Suite(stability, REAL_SETS, needs_seeds=False),
    "weekly": Suite(weekly, ("clinc150", "clinc150:merging")),
    "page": Suite(page, ("+".join(REAL_SETS[1:]),), needs_seeds=False),
    "intake": Suite(intake, ("clinc150",)),
}
