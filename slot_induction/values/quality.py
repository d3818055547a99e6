"""How much a slot looks like a real one, rather than a class of carrier words or of fragments."""

import math

import numpy as np
from scipy import special

from slot_induction import text
from slot_induction.corpus import Corpus
from slot_induction.features import evidence, spectral
from slot_induction.features.evidence import Cues
from slot_induction.text import Runs
from slot_induction.values import valueness as valueness_lib
from slot_induction.values.candidates import Candidates
from slot_induction.values.grammar import LONGEST_VALUE

# With the prior, a slot counts in full from each of these.
COMMON = 0.01  # Its share of all values.
VARIED = 0.5  # The chance that two of its values differ. Boilerplate is always the same.
ALIKE = 0.4  # The mean cosine of its values. Leftovers gather in a slot that has a low one.
_TEMPLATIC = 0.48  # Mean P(slot | context) from which text counts as made of templates.


def of_slots(
    corpus: Corpus,
    found: Candidates,
    spellings: np.ndarray,
    slots: np.ndarray,
    scores: np.ndarray,
    cues: Cues,
) -> np.ndarray:
    """From 0 to 1 for slots numbered from 0: the mean score of their spans, or what counts say.

    The mean is marked down in proportion for a slot that is not COMMON, VARIED or ALIKE.
    """
    if found.valueness is not None:
        side = valueness_lib.carrier_side(corpus.ids, corpus.vocabulary)
        return _by_counts(corpus.ids, found.values, slots, found.valueness, side, cues)
    shares = np.bincount(slots) / len(slots)
    repeats = text.group_size(text.number(slots, spellings)) / text.group_size(slots)
    directions = spectral.unit(found.values.mean(corpus.slots))
    centres = spectral.centroids(directions, slots, len(shares))
    signs = [
        shares / COMMON,
        (1 - text.group_mean(slots, repeats)) / VARIED,
        np.sum(centres**2, axis=1) / ALIKE if corpus.has_prior else 1,
    ]
    return text.group_mean(slots, scores) * math.prod(np.minimum(sign, 1) for sign in signs)


def _by_counts(
    ids: np.ndarray, values: Runs, slots: np.ndarray, valueness: np.ndarray, side: int, cues: Cues
) -> np.ndarray:
    """A weighted geometric mean of seven signs, each from 0 to 1, for slots numbered from 0.

    It is scaled down in free-form text, where contexts seldom give slots away and classes of words
    are mostly parts of speech.
    """
    kinds, sizes = text.number(values.keys(ids)), np.bincount(slots)
    own = np.arange(len(slots)), slots

    def mean(per_value: np.ndarray) -> np.ndarray:
        return text.group_mean(slots, per_value)

    by_value, by_context = evidence.posteriors(cues, slots, len(sizes))
    ties = _tie(slots, kinds, ids[values.starts - 1]) + _tie(slots, kinds, ids[values.ends])
    leads = values.starts - 1 if side < 0 else values.ends
    signs = [
        (2, special.expit(2 * mean(values.mean(valueness)) - 1)),  # Its words are like values,
        (1, special.expit(-2 * mean(valueness[leads]))),  # and go with carrier words.
        (2, special.expit(-2 * mean(ties))),  # Any of its values can stand in for another.
        (1, mean(text.group_size(kinds) / _occurrences(ids, values))),  # They are whole.
        (1, mean(by_value[own])),  # A value gives the slot away,
        (1, mean(by_context[own])),  # and so does a context.
        (1, (sizes / len(slots)) ** 0.3),  # It is in use.
    ]
    weights, strengths = zip(*signs)
    means = np.exp(np.average(np.log(np.array(strengths) + 0.01), axis=0, weights=weights))
    return np.minimum(means, 1) * np.sqrt(min(1, by_context[own].mean() / _TEMPLATIC))


def _tie(slots: np.ndarray, kinds: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    """log P(neighbour | value, slot) / P(neighbour | slot), leaving this occurrence out."""

    def others(*keys: np.ndarray) -> np.ndarray:
        return text.group_size(text.number(*keys)) - 1

    by_slot = (others(slots, neighbours) + 0.1) / (others(slots) + 1)
    by_value = (others(slots, kinds, neighbours) + 2 * by_slot) / (others(slots, kinds) + 2)
    return np.log(by_value / by_slot)


def _occurrences(ids: np.ndarray, values: Runs) -> np.ndarray:
    """How often the words of each value occur in that order, as a value or not."""
    counts, keys = np.ones(len(values.starts)), np.zeros(len(ids), np.uint64)
    for length in range(1, LONGEST_VALUE + 1):
        keys, chosen = text.extend_key(keys, np.roll(ids, 1 - length)), values.lengths == length
        counts[chosen] = text.group_size(text.number(keys))[values.starts[chosen]]
    return counts
