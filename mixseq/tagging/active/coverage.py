"""A first batch, chosen with no tagger: sentences that between them show the most of the pool."""

import collections
import math
from collections.abc import Iterator, Sequence

import numpy as np

from slotmix.runtime import batching
from slotmix.sentence import Sentence

_LOOKS = 300  # Candidates weighed for each place in the batch.
_TARGETS, _WIDTH = 3000, 384  # The words to be represented, and the size of a word's projection.
_NOT_IN_SPAN = 0.3  # How much a word outside the slots counts.


def covering(sentences: Sequence[Sentence], rng: np.random.Generator) -> Iterator[int]:
    """Yields each index once, by stochastic greedy coverage of words. It needs no encoder.

    A word of n sentences is worth sqrt(n - 1), halved by each chosen sentence that has it. Next
    comes the sentence of the greatest worth over the root of its length, among a random few.
    """
    described = [dict.fromkeys(map(str.casefold, s.words)) for s in sentences]
    counts = collections.Counter(word for own in described for word in own)
    worth = {word: math.sqrt(count - 1) for word, count in counts.items()}

    def gain(index: int) -> float:
        total = sum(worth[word] for word in described[index])
        return total / math.sqrt(len(sentences[index]))

    left = list(range(len(sentences)))
    while left:
        places = rng.choice(len(left), min(_LOOKS, len(left)), replace=False).tolist()
        best = left.pop(max(places, key=lambda place: gain(left[place])))
        for word in described[best]:
            worth[word] /= 2
        yield best


def representing(
    sentences: Sequence[Sentence], states: np.ndarray, rng: np.random.Generator
) -> Iterator[int]:
    """Yields each index once, by greedy facility location on the words' `[words, width]` states.

    Next comes the sentence that most raises the sum, over a sample of words that favours those in
    spans, of the cosine to the nearest chosen word. A word is no neighbour of itself.
    """
    vectors = states.astype(np.float32)
    vectors -= vectors.mean(0)
    vectors /= vectors.std(0) + 1e-6
    vectors = vectors @ rng.standard_normal((vectors.shape[1], _WIDTH), np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-6
    weights = np.array([_NOT_IN_SPAN if tag == "O" else 1.0 for s in sentences for tag in s.tags])
    count = min(_TARGETS, len(weights))
    targets = rng.choice(len(weights), count, replace=False, p=weights / weights.sum())
    cosines = vectors @ vectors[targets].T
    cosines[targets, np.arange(count)] = 0
    lengths = np.array(list(map(len, sentences)))
    gains = np.stack([own.max(0, initial=0) for own in batching.split(cosines, lengths)])

    taken = np.zeros(len(sentences), bool)
    for _ in sentences:
        best = int(np.where(taken, -1, gains.sum(1)).argmax())
        taken[best], gains = True, np.maximum(gains - gains[best], 0)
        yield best
