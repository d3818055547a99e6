"""The first half of induction: from utterances to the values in them, still without slots."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from slot_induction import text
from slot_induction.features import contexts, spectral
from slot_induction.schema.seeds import Marks, Seeds
from slot_induction.text import Phrase, Runs, Vocabulary
from slot_induction.values import segmenter, valueness
from slot_induction.values.grammar import Grammar
from slotmix.errors import InputError
from slotmix.sentence import Sentence

MIN_UTTERANCES, MIN_VALUES = 30, 10
MAX_TOKENS, MAX_WORDS = 10_000, 300_000  # In one utterance; distinct, in the sample.
_CLASSES, _WIDTH = 32, 50  # Of the grammar, which needs only rough ones.


class Sample(NamedTuple):
    """The distinct utterances to learn from: their words, those without case, and as flat ids."""

    words: list[Phrase]
    phrases: list[Phrase]
    vocabulary: Vocabulary
    ids: np.ndarray


class Candidates(NamedTuple):
    """The values in a sample.

    Attributes:
      values: where they are.
      kinds: the number of each in `spellings`, the distinct values.
      marks: which are seeds.
      valueness: of each position of the text.
      grammar, seed_keys: what found them.
    """

    values: Runs
    kinds: np.ndarray
    spellings: list[Phrase]
    marks: Marks
    valueness: np.ndarray
    grammar: Grammar
    seed_keys: np.ndarray


def sample(sentences: Sequence[Sentence], most: int, rng: np.random.Generator) -> Sample:
    """At most `most` distinct utterances. A repeated one would count as evidence for itself."""
    if (longest := max(sentences, key=len, default=None)) and len(longest) > MAX_TOKENS:
        raise InputError(
            f"{longest.origin or 'an utterance'}: {len(longest):,} tokens, past the limit of "
            f"{MAX_TOKENS:,}; give one utterance a line"
        )
    distinct: dict[Phrase, Phrase] = {}
    for index in rng.permutation(len(sentences)):
        if len(distinct) < most and (words := tuple(sentences[index].words)):
            distinct.setdefault(text.phrase(words), words)
    if len(distinct) < MIN_UTTERANCES:
        raise InputError(
            f"too little text: {len(distinct)} distinct utterances, where slots need at least "
            f"{MIN_UTTERANCES} and are good from about 1,000"
        )
    rows = list(distinct.values())
    vocabulary = Vocabulary.of(rows)
    if len(vocabulary.words) > MAX_WORDS:
        raise InputError(
            f"{len(vocabulary.words):,} distinct words, past the limit of {MAX_WORDS:,}; "
            "lower --max_utterances"
        )
    return Sample(rows, list(distinct), vocabulary, vocabulary.encode(rows))


def find(sample: Sample, seeds: Seeds, rng: np.random.Generator) -> Candidates:
    """Guesses values from their words, and lets a grammar of the corpus settle their boundaries."""
    ids, vocabulary, seeded = sample.ids, sample.vocabulary, seeds.find(sample.phrases)
    if seeds.names and not len(seeded.starts):
        raise InputError("no seed value occurs in the utterances; give values as they are written")
    seed_keys = np.unique(seeded.keys(ids))
    values, scores = valueness.first_values(ids, vocabulary, seeded, rng)
    _check_enough(values)
    embeddings = contexts.embed(ids, vocabulary, values, spectral.ppmi_vectors, _WIDTH)
    points = contexts.describe(embeddings, ids, vocabulary, values).brief
    classes = spectral.kmeans(points, _CLASSES, rng)
    grammar = segmenter.learn(ids, vocabulary, values, classes, seed_keys)
    values = segmenter.segment(grammar, vocabulary, ids, seed_keys)[0]
    _check_enough(values)

    places = [(sample.phrases[n], start, end) for n, start, end in text.located(ids, values)]
    numbers: dict[Phrase, int] = {}
    kinds = np.array([numbers.setdefault(row[a:b], len(numbers)) for row, a, b in places])
    return Candidates(values, kinds, list(numbers), seeds.marks(places), scores, grammar, seed_keys)


def _check_enough(values: Runs) -> None:
    if len(values.starts) < MIN_VALUES:
        raise InputError(
            "too little text: hardly any words vary among the utterances (numbers of one length "
            "count as one word); give more varied ones, about 1,000 for good slots"
        )
