"""A first batch, chosen with no tagger: sentences that between them show the most of the pool."""

import collections
import math
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from slotmix.sentence import Sentence

_LOOKS = 300  # Candidates weighed for each place in the batch.
_SLOT_WEIGHT = 3.0


def features(sentence: Sentence) -> dict[Hashable, float]:
    """Its words; and if it has spans, each one's slot, alone and with the word before it."""
    words = [word.casefold() for word in sentence.words]
    found: dict[Hashable, float] = dict.fromkeys(words, 1.0)
    for start, _, slot in sentence.spans or ():
        found |= {(slot,): _SLOT_WEIGHT, (slot, words[start - 1] if start else ""): 1.0}
    return found


def covering(sentences: Sequence[Sentence], rng: np.random.Generator) -> Iterator[int]:
    """Yields each index once, by stochastic greedy coverage.

    A feature of n sentences is worth sqrt(n - 1), halved by each chosen sentence that has it. Next
    comes the sentence of the greatest worth over the root of its length, among a random few.
    """
    described = list(map(features, sentences))
    counts = collections.Counter(feature for own in described for feature in own)
    worth = {feature: math.sqrt(count - 1) for feature, count in counts.items()}

    def gain(index: int) -> float:
        total = sum(weight * worth[feature] for feature, weight in described[index].items())
        return total / math.sqrt(len(sentences[index]))

    left = list(range(len(sentences)))
    while left:
        places = rng.choice(len(left), min(_LOOKS, len(left)), replace=False).tolist()
        best = left.pop(max(places, key=lambda place: gain(left[place])))
        for feature in described[best]:
            worth[feature] /= 2
        yield best
