"""Mixed sentences as text: each blend of two words becomes the nearest other real word."""

import collections
import itertools
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from mixseq.tagging import mixing

_MAX_WORDS = 30_000
_BLENDS_AT_ONCE = 512


def is_word(token: str) -> bool:
    return any(map(str.isalnum, token))


class Vocabulary:
    """The most frequent whole words of the user's own text, with their input vectors.

    An encoder's own vocabulary would give fragments, punctuation and `[unused]` entries, and would
    know a rare name only as `[UNK]`.
    """

    def __init__(
        self, sentences: Iterable[Sequence[str]], embed: Callable[[Sequence[str]], np.ndarray]
    ) -> None:
        counts = collections.Counter(filter(is_word, itertools.chain.from_iterable(sentences)))
        self.words = [word for word, _ in counts.most_common(_MAX_WORDS)]
        self._embed, vectors = embed, embed(self.words)
        self._centre = vectors.sum(0) / max(len(vectors), 1)
        self._vectors = self._unit(vectors)
        self._folded = np.array([hash(word.casefold()) for word in self.words])

    def nearest(
        self,
        first: Sequence[str],
        second: Sequence[str],
        weight: np.ndarray,
        blend: Callable = mixing.blend,
    ) -> list[str]:
        """The word of greatest cosine to each blend, other than its parents in any case.

        The heavier parent stays where the two are one word, both are punctuation, or there is no
        other word.
        """
        chosen = [a if w >= 0.5 else b for a, b, w in zip(first, second, weight)]
        open_places = [
            place
            for place, (a, b) in enumerate(zip(first, second))
            if a.casefold() != b.casefold() and (is_word(a) or is_word(b))
        ]
        for at in range(0, len(open_places), _BLENDS_AT_ONCE):
            places = open_places[at : at + _BLENDS_AT_ONCE]
            parents = [[side[place] for place in places] for side in (first, second)]
            ours, theirs = (self._unit(self._embed(words)) for words in parents)
            similarity = np.asarray(blend(ours, theirs, weight[places])) @ self._vectors.T
            for words in parents:
                folded = np.array([hash(word.casefold()) for word in words])
                similarity[folded[:, None] == self._folded] = -np.inf
            for place, row in zip(places, similarity):
                if row.max(initial=-np.inf) > -np.inf:
                    chosen[place] = self.words[row.argmax()]
        return chosen

    def _unit(self, vectors: np.ndarray) -> np.ndarray:
        """Centred and of length 1, or the short means of many pieces would be near every blend."""
        centred = vectors - self._centre
        return centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-9)
