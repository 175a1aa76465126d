"""Tells the language of a corpus."""

from collections import Counter
from collections.abc import Sequence

import py3langid

_SAMPLE_TEXTS = 600
# One short message misleads the detector, so it reads several at a time.
_TEXTS_PER_VOTE = 6
_ENGLISH_SHARE = 0.8
_TOO_FEW_LETTERS = 40


def detect_language(texts: Sequence[str]) -> str:
    """ "en", or else the ISO code of the commonest other language."""
    worded = [text[:200].lower() for text in texts[:: 1 + len(texts) // _SAMPLE_TEXTS] if any(map(str.isalpha, text))]
    if sum(map(len, worded)) < _TOO_FEW_LETTERS and all(text.isascii() for text in worded):
        return "en"
    size = max(1, len(worded) // _TEXTS_PER_VOTE)
    votes = Counter(py3langid.classify(" ".join(worded[start::size]))[0] for start in range(size))
    if votes.pop("en", 0) >= _ENGLISH_SHARE * size:
        return "en"
    return votes.most_common(1)[0][0]
