"""How much a slot looks like a real one, rather than a class of carrier words or of fragments."""

import numpy as np
from scipy import special

from slot_induction import text
from slot_induction.features import evidence
from slot_induction.features.evidence import Cues
from slot_induction.text import Runs
from slot_induction.values.grammar import LONGEST_VALUE

_TEMPLATIC = 0.48  # Mean P(slot | context) from which text counts as made of templates.


def of_slots(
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
