"""Induced slots as input to a tagger's head, added to the encoder's states as embeddings are."""

import collections
import math
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
import scipy.sparse

from mixseq.tagging.model.states import SENTENCES_AT_ONCE, Reader, States
from mixseq.tagging.model.tags import labels_of
from mixseq.tagging.tagger import Tagger
from slotmix.run import Run
from slotmix.sentence import Sentence

Predict = Callable[[list[Sentence]], Sequence[Sentence]]  # Gives them back in order, with spans.
Usual = Mapping[str, Mapping[str, float]]

_STRENGTH = 0.3  # Of a feature, in standard deviations of the states.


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


def match(labelled: Sequence[Sentence], their_slots: Sequence[Sentence]) -> dict[str, list[str]]:
    """For a report: the slots under each label that most of their words have."""
    counts = collections.Counter(
        (slot[2:], tag[2:])
        for truth, guess in zip(labelled, their_slots)
        for tag, slot in zip(truth.tags, guess.tags)
    )
    names = {slot: label for (slot, label), _ in reversed(counts.most_common()) if slot}
    return {
        label: sorted(slot for slot in names if names[slot] == label)
        for label in sorted(set(names.values()) - {""})
    }


def unmet(
    induced: Sequence[Sentence], labelled: Sequence[Sentence], their_slots: Sequence[Sentence]
) -> list[Sentence]:
    """For a person who labels with the slots' own names: the spans of those not yet come upon."""
    slots, labels = set(labels_of(induced)), set(labels_of(labelled))
    same_names = 2 * len(labels & slots) > len(labels)
    kept = slots - labels - set(labels_of(their_slots)) if same_names else set()
    return [s.with_spans(span for span in s.spans or () if span.label in kept) for s in induced]


class SlotReader(Reader):
    """Reads any of the `induced` sentences, with a fixed random vector added for each feature."""

    def __init__(self, tagger: Tagger, induced: Sequence[Sentence]) -> None:
        super().__init__(tagger.settings, tagger.reads_context)
        self._induced = {tuple(sentence.words): sentence for sentence in induced}
        self._usual = usual_tags(list(self._induced.values()))
        typical = super().__call__(induced[:SENTENCES_AT_ONCE])
        self._scale = _STRENGTH * typical.values.astype(np.float32).std(0)

    def __call__(self, sentences: Sequence[Sentence], run: Run | None = None) -> States:
        states, columns = super().__call__(sentences, run), dict[str, int]()
        induced = (self._induced[tuple(sentence.words)] for sentence in sentences)
        rows = (row for sentence in induced for row in features(sentence, self._usual))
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
