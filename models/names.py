"""Builds names such as cancel_transfer from a cluster's keywords."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations, count

import numpy as np
import regex
from scipy.special import expit

from models.english import REQUEST_KINDS
from models.features import Documents
from models.keywords import NEGATION, Keyword
from models.words import has_digit, is_unspaced, stemmer

Scored = list[tuple[str, float]]

_WORDS_TRIED = 7
_MAX_WORDS = 3
_USUAL_WORDS = 2.3
_MAX_DOCUMENTS = 300
_MAX_WORD_CHARS = 30
_ACTIONS = frozenset(" ".join(REQUEST_KINDS[:3]).split())
TOGETHER = 0.25
VERB = 0.6


def suggest_names(
    documents: Documents, keywords: Sequence[Keyword], cosines: Mapping[str, float], language: str
) -> Scored:
    """Names, best first, each scored by the overlap to expect with the name that a person would give.

    `documents` are the cluster's messages, most typical first. `cosines` has each keyword's to the centre.
    """
    chances = _chances([keyword for keyword in keywords if len(keyword.word) <= _MAX_WORD_CHARS], cosines)
    words = sorted(chances, key=lambda word: -chances[word])[:_WORDS_TRIED]
    positions = _positions(documents[:: 1 + len(documents) // _MAX_DOCUMENTS], words, language)
    names: dict[str, float] = {}
    for size in range(1, _MAX_WORDS + 1):
        for chosen in combinations(words, size):
            if chosen != (NEGATION,):
                overlap = 2 * sum(chances[word] for word in chosen) / (size + _USUAL_WORDS)
                score = overlap * (1 - TOGETHER + TOGETHER * _togetherness(chosen, positions))
                names.setdefault(_joined(_in_spoken_order(chosen, positions)), round(min(score, 1.0), 3))
    if not names:
        typical = [word[:_MAX_WORD_CHARS] for word in documents[0] if not has_digit(word)]
        names[_joined(typical[: _MAX_WORDS + 1]) or "unnamed"] = 0.0
    return sorted(names.items(), key=lambda item: -item[1])


class NameRegister:
    """Hands out names that differ from all earlier ones by more than word order, case or separators."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = {_word_set(name) for name in taken}

    def take(self, suggestions: Scored) -> Scored:
        """The suggestions that are still free. The first is now taken."""
        free = [(name, score) for name, score in suggestions if _word_set(name) not in self._taken]
        if not free:
            best, score = suggestions[0]
            free = [(next(f"{best}_{n}" for n in count(2) if _word_set(f"{best}_{n}") not in self._taken), score)]
        self._taken.add(_word_set(free[0][0]))
        return free


def _chances(keywords: Sequence[Keyword], cosines: Mapping[str, float]) -> dict[str, float]:
    """How likely each word is to be in a good name: it is common in the cluster, and close to it in meaning."""
    best = max((cosines[keyword.word] for keyword in keywords), default=0)
    chances = {}
    for keyword in keywords:
        # A negation has no meaning of its own to be close in.
        distance = 0.2 if keyword.word == NEGATION else best - cosines[keyword.word]
        logit = 1.9 + 2.1 * np.log(keyword.coverage) - 2.6 * distance + VERB * (keyword.word in _ACTIONS)
        chances[keyword.word] = float(expit(logit))
    return chances


def _positions(documents: Documents, words: Sequence[str], language: str) -> dict[str, np.ndarray]:
    """Where each word first stands in each document, or NaN."""
    stem = stemmer(language)
    stemmed = [[stem(word) for word in document] for document in documents]
    roots = {word: stem(word) for word in words}
    return {word: np.array([s.index(root) if root in s else np.nan for s in stemmed]) for word, root in roots.items()}


def _togetherness(words: Sequence[str], positions: Mapping[str, np.ndarray]) -> float:
    """Near 0 for synonyms such as "change" and "update", which are each common but never in one message."""
    present = np.array([~np.isnan(positions[word]) for word in words])
    return min(1.0, 2 * float(present.all(axis=0).sum() / max(1, present.sum(axis=1).min())))


def _in_spoken_order(words: Sequence[str], positions: Mapping[str, np.ndarray]) -> list[str]:
    def lateness(word: str) -> tuple[float, bool]:
        votes = sum(np.sign(np.nansum(np.sign(positions[word] - positions[other]))) for other in words)
        return votes, word not in _ACTIONS

    return sorted(words, key=lateness)


def _joined(words: Sequence[str]) -> str:
    name = ""
    for word in words:
        # Overlapping pairs from a script without spaces are one longer word.
        if is_unspaced(word) and len(word) > 1 and name.endswith(word[:-1]):
            name += word[-1]
        else:
            name += f"_{word}" if name else word
    return name


def _word_set(name: str) -> frozenset[str]:
    return frozenset(regex.findall(r"[^\W_]+", regex.sub(r"(?<=\p{Ll})(?=\p{Lu})", " ", name).casefold()))
