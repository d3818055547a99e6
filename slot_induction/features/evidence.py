"""What counts say of a value's slot, from two views: the value itself, and its context.

All evidence leaves the occurrence itself out, so that no assignment can vouch for itself.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from slot_induction import text
from slot_induction.features import contexts
from slot_induction.text import Runs

REPEAT_PENALTY = 2.0  # A sentence seldom fills one slot twice.


class Cues(NamedTuple):
    """Weighted indicators `[values, cues]` of each view, and the sentence of each value."""

    value: sparse.csr_array
    context: sparse.csr_array
    sentences: np.ndarray


def cues(ids: np.ndarray, values: Runs, spellings: np.ndarray, around: np.ndarray) -> Cues:
    """`spellings` numbers the distinct values, and unlike `ids` tells 4 from 6."""
    size, lengths, rows = (
        int(max(ids.max(), around.max())) + 1,
        values.lengths,
        np.arange(len(spellings)),
    )

    def cue(weight: float, *keys: np.ndarray) -> sparse.csr_array:
        kinds = text.number(*keys)
        return text.tally(rows, kinds, (len(rows), kinds.max() + 1), weight)

    def bag(weight: float, owners: np.ndarray, words: np.ndarray) -> sparse.csr_array:
        shares = weight / np.sqrt(text.group_size(owners))
        return text.tally(owners, words, (len(rows), size), shares)

    far_left, left, right, far_right = around[:, : len(contexts.NEAR)].T
    window = around[:, len(contexts.NEAR) :]
    carriers = np.nonzero(window > text.VALUE)
    value = [
        cue(0.3, spellings),
        cue(0.2, ids[values.starts], lengths > 1),
        cue(0.2, ids[values.ends - 1], lengths > 1),
        cue(0.3, np.minimum(lengths, 5)),
        bag(0.3, values.owners, ids[values.positions]),
    ]
    context = [
        cue(0.4, left),
        cue(0.4, right),
        cue(0.3, far_left, left),
        cue(0.3, left, right),
        cue(0.3, right, far_right),
        bag(0.4, carriers[0], window[carriers]),
    ]
    sentences = text.sentence_numbers(ids)[values.starts]
    return Cues(sparse.hstack(value, "csr"), sparse.hstack(context, "csr"), sentences)


def log_prior(slots: np.ndarray, count: int) -> np.ndarray:
    return np.log((np.bincount(slots, minlength=count) + 0.1) / len(slots), dtype=np.float32)


def support(view: sparse.csr_array, slots: np.ndarray, count: int) -> np.ndarray:
    """`[values, count]`: the sum over cues c of weight_c log(1 + n(c, k) / P(k)).

    That is a tempered naive Bayes, up to a constant for each value. n omits the value's own vote.
    """
    prior, cells = np.exp(log_prior(slots, count)), view.tocoo()
    own = slots[cells.row]
    votes = text.tally(cells.col, own, (view.shape[1], count))
    cast = votes[cells.col, own] if cells.nnz else np.zeros(0)
    change = np.log1p((cast - 1) / prior[own]) - np.log1p(cast / prior[own])
    votes.data = np.log1p(votes.data / prior[votes.indices])
    scores = view @ votes.toarray()
    scores[np.arange(len(slots)), slots] += np.bincount(cells.row, cells.data * change, len(slots))
    return scores


def posteriors(cues: Cues, slots: np.ndarray, count: int) -> list[np.ndarray]:
    """`[values, count]` twice: P(slot | value) and P(slot | context)."""
    prior, views = log_prior(slots, count), (cues.value, cues.context)
    return [special.softmax(support(view, slots, count) + prior, axis=1) for view in views]


def filled(cues: Cues, slots: np.ndarray, count: int) -> sparse.csr_array:
    """`[sentences, count]`: how often each sentence fills each slot."""
    return text.tally(cues.sentences, slots, (cues.sentences.max() + 1, count))


def combined(cues: Cues, slots: np.ndarray, count: int) -> np.ndarray:
    """`[values, count]`: log odds of each slot from both views and the sentence's other values."""
    others = filled(cues, slots, count)[cues.sentences].toarray()
    others[np.arange(len(slots)), slots] -= 1
    both = support(cues.value, slots, count) + support(cues.context, slots, count)
    scores = both + log_prior(slots, count) - REPEAT_PENALTY * np.minimum(others, 1)
    return scores - scores.max(1, keepdims=True)
