"""Estimates the embeddings of texts that nearly repeat another, so that a very large corpus need not encode them."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np
from scipy import sparse

from models.arrays import Indices, Vectors, unit
from models.encoder import Encoder

# The cosine of two texts' TF-IDF vectors from which one is a near copy of the other.
MIN_OVERLAP = 0.75
CANDIDATES = 3
_RIDGE = 1e-3
_FITTED_ROWS = 20_000
_BLOCK = 8192


class NearCopies:
    """Each copy has one of the `originals` as its source. Only those have to be encoded."""

    def __init__(self, texts: Sequence[str], encoder: Encoder) -> None:
        self._table = encoder.word_table.cpu().numpy()
        token_ids = encoder.tokenize(texts)
        lengths = np.array([*map(len, token_ids)])
        tokens = np.fromiter(chain.from_iterable(token_ids), dtype=np.int64)
        rows = np.repeat(np.arange(len(texts)), lengths)
        self._bags = _tf_idf(
            sparse.csr_array((np.ones(len(rows), bool), (rows, tokens)), (len(texts), len(self._table)))
        )
        self._sources = self._choose_sources(_candidates(tokens, rows, lengths), lengths)
        is_original = self._sources == np.arange(len(texts))
        self.originals, self.copies = np.flatnonzero(is_original), np.flatnonzero(~is_original)

    def estimate(self, originals: Vectors) -> Iterator[tuple[Indices, Vectors]]:
        """Blocks of copies with their embeddings: the source's, moved by the usual effect of the tokens that differ."""
        sample = slice(None, None, 1 + len(originals) // _FITTED_ROWS)
        inputs = self._bags[self.originals[sample]] @ self._table
        inputs -= inputs.mean(axis=0)
        gram = inputs.T @ inputs
        gram[np.diag_indices_from(gram)] += _RIDGE * gram.diagonal().mean() + 1e-9
        effect = np.linalg.solve(gram, inputs.T @ originals[sample])
        for start in range(0, len(self.copies), _BLOCK):
            rows = self.copies[start : start + _BLOCK]
            sources = self._sources[rows]
            change = (self._bags[rows] - self._bags[sources]) @ self._table @ effect
            yield rows, unit(originals[np.searchsorted(self.originals, sources)] + change)

    def _choose_sources(self, candidates: Indices, lengths: Indices) -> Indices:
        """Shortest first, so that whether a candidate is an original is settled before it is asked."""
        overlaps = np.array([self._bags.multiply(self._bags[column]).sum(axis=1) for column in candidates.T]).T
        sources = np.arange(len(lengths))
        order = np.argsort(lengths, kind="stable")
        for row in order[((overlaps >= MIN_OVERLAP) & (candidates != sources[:, None])).any(axis=1)[order]]:
            others = candidates[row]
            usable = np.where((sources[others] == others) & (others != row), overlaps[row], 0)
            if usable.max() >= MIN_OVERLAP:
                sources[row] = others[usable.argmax()]
        return sources


def _candidates(tokens: Indices, rows: Indices, lengths: Indices) -> Indices:
    """Shape (texts, CANDIDATES): the shortest holders of each text's rarest runs of three tokens, or itself."""
    whole = rows[:-2] == rows[2:]
    runs, rows = (tokens[:-2] << 42 | tokens[1:-1] << 21 | tokens[2:])[whole], rows[2:][whole]
    by_length = np.argsort(lengths[rows], kind="stable")
    runs, rows = runs[by_length], rows[by_length]
    _, first, run_of, counts = np.unique(runs, return_index=True, return_inverse=True, return_counts=True)
    holders = rows[first][run_of]
    shared = holders != rows
    size = (len(lengths), len(lengths))
    votes = sparse.csr_array((1 / counts[run_of][shared], (rows[shared], holders[shared])), size).tocoo()
    order = np.lexsort((-votes.data, votes.row))
    places = np.arange(votes.nnz) - np.searchsorted(votes.row, votes.row)
    best = order[places < CANDIDATES]
    candidates = np.repeat(np.arange(len(lengths))[:, None], CANDIDATES, axis=1)
    candidates[votes.row[best], places[places < CANDIDATES]] = votes.col[best]
    return candidates


def _tf_idf(bags: sparse.csr_array) -> sparse.csr_array:
    rarity = np.log((bags.shape[0] + 1) / bags.sum(axis=0).clip(min=1))
    lengths = np.sqrt(bags @ rarity**2).clip(min=1e-9)
    return bags.multiply(rarity).multiply(1 / lengths[:, None]).astype(np.float32).tocsr()
