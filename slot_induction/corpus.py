"""Turns as flat arrays, with what is known of each position before anything is counted."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from slot_induction import text
from slot_induction.features import spectral
from slot_induction.features.outside import Reader
from slot_induction.text import Phrase, Runs, Vocabulary
from slotmix import prior, units
from slotmix.conversations import Turn
from slotmix.errors import InputError
from slotmix.prior import ONLY, OUTSIDE, PLACES
from slotmix.sentence import Sentence

MIN_UTTERANCES = 30
MAX_TOKENS, MAX_WORDS = 10_000, 300_000  # In one utterance; distinct, in the sample.
CONTACTS = tuple(units.STAND_INS)  # Each of these kinds of value is a slot of its own.
_NEVER = -1e3  # A log probability.


class Corpus(NamedTuple):
    """The units of some turns, in the flat layout of `Vocabulary.encode`.

    Attributes:
      ids, kinds: `[positions]`, each unit's word, and its kind according to `slotmix.patterns`.
      questions: `[turns, cells]`, the ids of the turn that each answers, padded with EDGE.
      places: `[positions, PLACES]`, the prior's log probability of each place in a value, or 0.
      slots, names: `[positions, width]`, the prior's vectors. With no prior, of width 0.
      states: `[positions, width]`, those of an encoder that is not the prior's.
    """

    vocabulary: Vocabulary
    ids: np.ndarray
    kinds: np.ndarray
    questions: np.ndarray
    places: np.ndarray
    slots: np.ndarray
    names: np.ndarray
    states: np.ndarray

    @property
    def has_prior(self) -> bool:
        return self.slots.shape[1] > 0

    def odds(self, prior_weight: float, every_word: bool) -> np.ndarray:
        """`[positions, PLACES]`, to add to the grammar's scores. A contact or an id is a value."""
        certain = np.where(np.eye(PLACES), np.float32(0), _NEVER)
        if every_word:
            between = (self.ids == text.EDGE) | self.vocabulary.is_punctuation[self.ids]
            return certain[np.where(between, OUTSIDE, ONLY)]
        odds = np.float32(prior_weight) * self.places
        odds[np.isin(self.kinds, [*CONTACTS, "id"])] = certain[ONLY]
        return odds

    def confidence(self, values: Runs) -> np.ndarray:
        """The prior's probability that each value's units are in some value; 1 with no prior."""
        if not self.has_prior:
            return np.ones(len(values.starts))
        inside = np.where(self.kinds == "", -np.expm1(self.places[:, OUTSIDE]), 1)
        return values.mean(inside)

    def outside_vectors(self, values: Runs, table: np.ndarray) -> np.ndarray:
        """The mean of each value's rows of the user's `table`, beside that of its states."""
        parts = values.mean(table, rows=self.ids), values.mean(self.states)
        return np.hstack([spectral.unit(part) for part in parts])


def read(
    turns: Sequence[Turn],
    vocabulary: Vocabulary,
    reader: Reader | None,
    cache_gb: float = 0,
    progress: bool = False,
) -> Corpus:
    ids = vocabulary.encode([turn.units.words for turn in turns])
    kinds = np.array(["", *(kind for turn in turns for kind in (*turn.units.kinds, ""))])
    asked = vocabulary.encode([turn.question.words for turn in turns])
    runs = text.sentence_runs(asked)
    cells = np.arange(runs.lengths.max(initial=0))
    questions = asked[np.minimum(runs.starts[:, None] + cells, runs.ends[:, None])]

    places, nothing = np.zeros((len(ids), PLACES), np.float32), np.zeros((len(ids), 0), np.float32)
    slots = names = states = nothing
    if reader:
        rows = reader.read(turns, cache_gb, progress)
        states = np.zeros((len(ids), rows.shape[1]), np.float32)
        states[ids != text.EDGE] = rows
        if reader.prior:
            (places, slots, names), states = prior.split(states), nothing
    return Corpus(vocabulary, ids, kinds, questions, places, slots, names, states)


def check_lengths(sentences: Sequence[Sentence]) -> None:
    if (longest := max(sentences, key=len, default=None)) and len(longest) > MAX_TOKENS:
        raise InputError(
            f"{longest.origin or 'an utterance'}: {len(longest):,} tokens, past the limit of "
            f"{MAX_TOKENS:,}; give one utterance a line"
        )


def sample(turns: Sequence[Turn | None], most: int, rng: np.random.Generator) -> list[Turn]:
    """At most `most` distinct turns. A repeated one would count as evidence for itself."""
    distinct: dict[tuple[Phrase, Phrase], Turn] = {}
    for turn in (turns[index] for index in rng.permutation(len(turns))):
        if len(distinct) < most and turn and turn.units.words:
            distinct.setdefault((text.phrase(turn.units.words), turn.question.words), turn)
    if len(distinct) < MIN_UTTERANCES:
        raise InputError(
            f"too little text: {len(distinct)} distinct utterances, where slots need at least "
            f"{MIN_UTTERANCES}"
        )
    return list(distinct.values())


def vocabulary_of(turns: Sequence[Turn]) -> Vocabulary:
    vocabulary = Vocabulary.of(part.words for turn in turns for part in turn)
    if len(vocabulary.words) > MAX_WORDS:
        raise InputError(
            f"{len(vocabulary.words):,} distinct words, past the limit of {MAX_WORDS:,}; "
            "lower --max_utterances"
        )
    return vocabulary
