"""How a Transformer knows the order of tokens: by sinusoids, or by T5's buckets of distance."""

import numpy as np


def sinusoids(length: int, width: int, fairseq: bool = False) -> np.ndarray:
    """The encoding of each position, [length, width].

    fairseq counts positions from 2, and its slowest wave has a frequency of exactly 1e-4.
    """
    frequencies = np.geomspace(1, 1e-4, width // 2, endpoint=fairseq)
    angles = np.outer(np.arange(length) + 2 * fairseq, frequencies)
    return np.concatenate([np.sin(angles), np.cos(angles)], axis=-1, dtype=np.float32)


def buckets(length: int, count: int, farthest: int, causal: bool) -> np.ndarray:
    """The bucket of each [query, key] (Raffel et al. 2020).

    Near keys have one each, and far ones share buckets that widen up to `farthest`.
    """
    ahead = np.arange(length) - np.arange(length)[:, None]
    count, distance = (count, np.maximum(-ahead, 0)) if causal else (count // 2, abs(ahead))
    near = count // 2
    share = np.log2(np.maximum(distance, near) / near) / np.log2(farthest / near)
    far = np.minimum(near + (share * (count - near)).astype(int), count - 1)
    return np.where(distance < near, distance, far) + count * ((ahead > 0) & (not causal))
