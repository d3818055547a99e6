"""Vectors for values and their contexts: what the selector sees, and what slots must predict."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse

from slot_induction import text
from slot_induction.corpus import Corpus
from slot_induction.features import spectral
from slot_induction.text import Runs, Vocabulary

NEAR = (-2, -1, 1, 2)  # A word at each of these offsets is a context of its own.
WINDOW = (-5, -4, -3, -2, -1, 1, 2, 3, 4, 5)  # A word anywhere in these is one context.
_WINDOW_WEIGHT, _LENGTHS = 0.25, 4
# The length of a word's own vector. At 1, F1 is the same, but what "7" usually is outweighs the
# question that it answers.
_BESIDE_PRIOR = 0.5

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


def surroundings(corpus: Corpus, values: Runs, every_word: bool = False) -> np.ndarray:
    """`[values, cells]`: the words at NEAR and in the WINDOW, and then those of the question.

    Another value is one VALUE there, unless every word is a value.
    """
    ids = corpus.ids
    template, at = (ids, values.starts) if every_word else text.collapse(ids, values, text.VALUE)
    asked = corpus.questions[text.sentence_numbers(ids)[values.starts]]
    return np.hstack([text.neighbours(template, NEAR + WINDOW, at), asked])


def of_values(vocabulary: Vocabulary, around: np.ndarray) -> Contexts:
    around, blocks = vocabulary.pooled(around), _blocks(around)
    weights = np.where(blocks < len(NEAR), 1, _WINDOW_WEIGHT * (around > text.VALUE))
    return Contexts(around + vocabulary.common * blocks, weights.astype(np.float32))


def embed(
    corpus: Corpus, values: Runs, around: np.ndarray, factorise: Factoriser, width: int
) -> Embeddings:
    """Learns a vector for each word from what surrounds the values that it is part of."""
    vocabulary, size, count = corpus.vocabulary, corpus.vocabulary.common, len(values.starts)
    seen = of_values(vocabulary, around).counts(np.arange(count), (count, size * (len(NEAR) + 1)))
    words = vocabulary.pooled(corpus.ids[values.positions])
    members = text.tally(words, values.owners, (size, count), 1 / values.lengths[values.owners])
    counts = members @ seen
    word_vectors, context_vectors = map(spectral.unit, factorise(counts, width))
    word_vectors[counts.sum(1) == 0] = word_vectors[text.UNKNOWN] * (counts[[text.UNKNOWN]].nnz > 0)
    context_vectors[counts.sum(0) == 0] = 0
    return Embeddings(word_vectors, context_vectors)


def describe(
    embeddings: Embeddings, corpus: Corpus, values: Runs, around: np.ndarray, *outside: np.ndarray
) -> Features:
    """A value's vector is its words', beside any `outside` ones and the prior's."""
    own = spectral.unit(values.mean(embeddings.words, rows=corpus.vocabulary.pooled(corpus.ids)))
    own *= _BESIDE_PRIOR if corpus.has_prior else 1
    vectors = np.hstack([own, *outside, spectral.unit(values.mean(corpus.slots))])
    columns, weights = of_values(corpus.vocabulary, around)
    count, blocks = len(columns), len(NEAR) + 1
    rows = blocks * np.arange(count)[:, None] + _blocks(around)
    sums = text.tally(rows, columns, (blocks * count, len(embeddings.contexts)), weights)
    summed = (sums @ embeddings.contexts).reshape(count, blocks, embeddings.contexts.shape[1])
    return Features(vectors, summed, values.lengths)


def _blocks(around: np.ndarray) -> np.ndarray:
    """Each of NEAR is a block of contexts. The window and the question share the last."""
    return np.minimum(np.arange(around.shape[1]), len(NEAR))
