"""Induced slots as input to a tagger's head, added to the encoder's states as embeddings are."""

import collections
import math
import zlib
from collections.abc import Hashable, Iterator, Mapping, Sequence

import numpy as np
import scipy.sparse

from mixseq.tagging.model.states import SENTENCES_AT_ONCE, Reader, States, Words
from mixseq.tagging.settings import TaggerSettings
from slotmix.run import Run
from slotmix.sentence import Sentence

Usual = Mapping[str, Mapping[str, float]]

_STRENGTH = 0.3  # Of a feature, in standard deviations of the states.
_COMMONEST = 4  # Counts above 4 to this power are all alike.


def usual_tags(induced: Sequence[Sentence]) -> Usual:
    """For each word, the root of each induced tag's share of its occurrences."""
    counts = collections.defaultdict[str, collections.Counter[str]](collections.Counter)
    for sentence in induced:
        for word, tag in zip(sentence.words, sentence.tags):
            counts[word.casefold()][f"usually {tag}"] += 1
    return {
        word: {name: math.sqrt(count / own.total()) for name, count in own.items()}
        for word, own in counts.items()
    }


def grams(sentence: Sentence) -> Iterator[tuple[tuple[str, ...], ...]]:
    """Each word alone, with the one before it, and with the one after it."""
    words = ["", *(word.casefold() for word in sentence.words), ""]
    for before, word, after in zip(words, words[1:], words[2:]):
        yield ("word", word), ("left", before, word), ("right", word, after)


def commonness(sentence: Sentence, counts: Mapping[Hashable, int]) -> Iterator[dict[str, float]]:
    """For each word, the log counts of its `grams`, each shared between two whole numbers.

    Words that carry a request recur together, and those of a name do not.
    """
    for own in grams(sentence):
        levels = {gram[0]: min(math.log(counts[gram], 4), _COMMONEST) for gram in own}
        yield {
            f"{kind} {whole}": 1 - abs(level - whole)
            for kind, level in levels.items()
            for whole in (int(level), int(level) + 1)
        }


def features(induced: Sentence, usual: Usual) -> Iterator[dict[str, float]]:
    """For each word, weighted names of what induction says of it.

    These are its tag, its slot, its place in the value, the word before the value, the sentence's
    slots, and its `usual` tags, by which a slot reaches the mentions that induction missed.
    """
    words, tags = [word.casefold() for word in induced.words], [*induced.tags, "O"]
    spans = induced.spans or ()
    beside = {f"beside {span.label}": len(spans) ** -0.5 for span in spans}
    before = {i: words[a - 1] if a else "" for a, b, _ in spans for i in range(a, b)}
    for index, (word, tag) in enumerate(zip(words, tags)):
        place = f"place {tag[0]} {tags[index + 1][0] == 'I'}"
        own = f"tag {tag}", f"slot {tag[2:]}", place, f"after {before.get(index, '')}"
        yield {**dict.fromkeys(own, 1.0), **beside, **usual[word]}


class SlotReader(Reader):
    """Reads any of the `induced` sentences, with a fixed random vector added for each feature."""

    def __init__(self, settings: TaggerSettings, induced: Sequence[Sentence]) -> None:
        super().__init__(settings.replace(train_layers=0))
        self._induced = {tuple(sentence.words): sentence for sentence in induced}
        self._usual = usual_tags(list(self._induced.values()))
        self._counts = collections.Counter[Hashable](
            gram for sentence in self._induced.values() for own in grams(sentence) for gram in own
        )
        typical = super().__call__([sentence.words for sentence in induced[:SENTENCES_AT_ONCE]])
        self._scale = _STRENGTH * typical.values.astype(np.float32).std(0)

    def __call__(self, sentences: Sequence[Words], run: Run | None = None) -> States:
        states, columns = super().__call__(sentences, run), dict[str, int]()
        rows = (
            of_slots | of_counts
            for s in (self._induced[tuple(words)] for words in sentences)
            for of_slots, of_counts in zip(features(s, self._usual), commonness(s, self._counts))
        )
        cells = [
            (weight, number, columns.setdefault(name, len(columns)))
            for number, row in enumerate(rows)
            for name, weight in row.items()
        ]
        weights, *places = zip(*cells)
        codes = np.stack([self._code(name) for name in columns])
        added = scipy.sparse.csr_array((weights, places), dtype=np.float32) @ codes
        states.values[:] = states.values + added
        return states

    def _code(self, name: str) -> np.ndarray:
        rng = np.random.default_rng(zlib.crc32(name.encode(errors="surrogatepass")))
        return self._scale * rng.standard_normal(self.width, np.float32)
