"""Sparse counts of words that occur near each other."""

import numpy as np
from scipy import sparse

from slot_induction import text

_TOKENS_AT_ONCE = 2_000_000


def count(ids: np.ndarray, lines: np.ndarray, size: int, window: int) -> sparse.csr_array:
    """`[size, size]`: X_ij adds 1 / distance for each j within `window` of an i on its line."""
    total = sparse.csr_array((size, size), dtype=np.float32)
    for first in range(0, len(ids), _TOKENS_AT_ONCE):
        pairs = []
        for distance in range(1, window + 1):
            there = slice(first + distance, first + distance + _TOKENS_AT_ONCE)
            here = slice(first, first + len(ids[there]))
            near = lines[here] == lines[there]
            pairs.append((ids[here][near], ids[there][near]))
        left, right = map(np.concatenate, zip(*pairs))
        closeness = 1 / np.arange(1, window + 1, dtype=np.float32)
        weights = np.repeat(closeness, [len(words) for words, _ in pairs])
        # One triangle. Where ids rise with rarity its rows are short, and so quick to sort.
        total += text.tally(np.maximum(left, right), np.minimum(left, right), total.shape, weights)
    return total + total.T
