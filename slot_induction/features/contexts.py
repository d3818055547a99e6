"""Vectors for values and their contexts: what the selector sees, and what slots must predict."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from slot_induction import text
from slot_induction.features import spectral
from slot_induction.text import Runs, Vocabulary

NEAR = (-2, -1, 1, 2)  # A word at each of these offsets is a context of its own.
WINDOW = (-5, -4, -3, -2, -1, 1, 2, 3, 4, 5)  # A word anywhere in these is one context.
_BLOCKS = np.array([*range(len(NEAR)), *[len(NEAR)] * len(WINDOW)])
_WINDOW_WEIGHT, _LENGTHS = 0.25, 4

# From `[words, contexts]` counts and a width to the vectors of the words and of the contexts.
Factoriser = Callable[[sparse.csr_array, int], tuple[np.ndarray, np.ndarray]]


class Contexts(NamedTuple):
    """The numbers of each value's contexts, and how much each counts. Both `[values, cells]`."""

    columns: np.ndarray
    weights: np.ndarray

    def counts(self, rows: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
        """Co-occurrence counts, given the row of each value."""
        return text.tally(rows[:, None], self.columns, shape, self.weights)


class Embeddings(NamedTuple):
    """Unit vectors, fixed once they are learned: `[common words, d]` and `[contexts, d]`."""

    words: np.ndarray
    contexts: np.ndarray


class Features(NamedTuple):
    """For each value: its own vector, those of its contexts `[values, 5, d]`, and its length."""

    vectors: np.ndarray
    around: np.ndarray
    lengths: np.ndarray

    @property
    def brief(self) -> np.ndarray:
        """The value beside the sum of its contexts, for k-means."""
        return np.hstack([self.vectors, spectral.unit(self.around.sum(1))])

    @property
    def full(self) -> np.ndarray:
        """Everything, for the selector."""
        lengths = np.eye(_LENGTHS, dtype=np.float32)[np.minimum(self.lengths, _LENGTHS) - 1]
        around = self.around.reshape(len(lengths), np.prod(self.around.shape[1:]))
        return np.hstack([self.vectors, around, lengths])


def surroundings(ids: np.ndarray, values: Runs) -> np.ndarray:
    """`[values, cells]`: the words around each value, in which another value is one VALUE."""
    template, at = text.collapse(ids, values, text.VALUE)
    return text.neighbours(template, NEAR + WINDOW, at)


def of_values(ids: np.ndarray, vocabulary: Vocabulary, values: Runs) -> Contexts:
    around = surroundings(vocabulary.pooled(ids), values)
    weights = np.where(len(NEAR) > _BLOCKS, 1, _WINDOW_WEIGHT * (around > text.VALUE))
    return Contexts(around + vocabulary.common * _BLOCKS, weights.astype(np.float32))


def embed(
    ids: np.ndarray, vocabulary: Vocabulary, values: Runs, factorise: Factoriser, width: int
) -> Embeddings:
    """Learns a vector for each word from what surrounds the values that it is part of."""
    size, count = vocabulary.common, len(values.starts)
    around = of_values(ids, vocabulary, values).counts(
        np.arange(count), (count, size * (len(NEAR) + 1))
    )
    words = vocabulary.pooled(ids[values.positions])
    members = text.tally(words, values.owners, (size, count), 1 / values.lengths[values.owners])
    counts = members @ around
    word_vectors, context_vectors = map(spectral.unit, factorise(counts, width))
    word_vectors[counts.sum(1) == 0] = word_vectors[text.UNKNOWN] * (counts[[text.UNKNOWN]].nnz > 0)
    context_vectors[counts.sum(0) == 0] = 0
    return Embeddings(word_vectors, context_vectors)


def describe(
    embeddings: Embeddings,
    ids: np.ndarray,
    vocabulary: Vocabulary,
    values: Runs,
    outside: np.ndarray | None = None,
) -> Features:
    """`outside` has a further vector for each value, from an encoder or from the user's file."""
    vectors = spectral.unit(values.mean(embeddings.words, rows=vocabulary.pooled(ids)))
    if outside is not None:
        vectors = np.hstack([vectors, outside])
    columns, weights = of_values(ids, vocabulary, values)
    count, blocks = len(columns), len(NEAR) + 1
    rows = blocks * np.arange(count)[:, None] + _BLOCKS
    sums = text.tally(rows, columns, (blocks * count, len(embeddings.contexts)), weights)
    around = (sums @ embeddings.contexts).reshape(count, blocks, embeddings.contexts.shape[1])
    return Features(vectors, around, values.lengths)
