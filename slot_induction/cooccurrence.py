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
            at = np.arange(first, min(first + _TOKENS_AT_ONCE, len(ids) - distance))
            at = at[lines[at] == lines[at + distance]]
            pairs.append((ids[at], ids[at + distance], np.full(len(at), 1 / distance, np.float32)))
        left, right, weights = map(np.concatenate, zip(*pairs))
        total += text.tally(left, right, (size, size), weights)
    return total + total.T
