"""A language model of utterances as templates: carrier words, and classes that emit values.

P(utterance) = product of P(symbol | previous symbol) over its carrier words and classes, times
P(value | class) for each value. A class repeats a value that it knows, or spells a new one.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from slot_induction import text
from slot_induction.text import EDGE, Runs
from slotmix.prior import FIRST, LAST, MIDDLE, ONLY

LONGEST_VALUE = 16  # In units.


class Table(NamedTuple):
    """P(column | row) by absolute discounting: `seen[row, column] + spare[row] * P(column)`."""

    seen: sparse.csr_array
    spare: np.ndarray

    def dense(self, fallback: np.ndarray) -> np.ndarray:
        return self.seen.toarray() + self.spare[:, None] * fallback


def discounted(counts: sparse.csr_array, discount: float) -> Table:
    totals, kinds = counts.sum(1) + 1, np.diff(counts.indptr)
    shares = (counts.data - discount) / np.repeat(totals, kinds)
    seen = sparse.csr_array((shares, counts.indices, counts.indptr), counts.shape)
    return Table(seen, ((discount * kinds + 1) / totals).astype(np.float32))


class Grammar(NamedTuple):
    """Log probabilities over V words and K classes. Symbol V + k is class k.

    Attributes:
      enter: `[V + K, K]`, of a class after a symbol.
      leave: `[V, K]`, of a carrier word after a class.
      spell: `[4, V, K]`, of a word at each place in a new value.
      length: `[LONGEST_VALUE, K]`, of a new value, of that length.
      pairs: sorted keys `a * V + b` of the carrier words seen side by side.
      pair_scores: of b after a, for each of `pairs`.
      spare, unigram: `[V]` each. Any other b after a has `spare[a] + unigram[b]`.
      known: sorted keys of the values seen, once for each class that has the value.
      known_classes, known_scores: that class, and the score of its repeating the value.
    """

    enter: np.ndarray
    leave: np.ndarray
    spell: np.ndarray
    length: np.ndarray
    pairs: np.ndarray
    pair_scores: np.ndarray
    spare: np.ndarray
    unigram: np.ndarray
    known: np.ndarray
    known_classes: np.ndarray
    known_scores: np.ndarray

    def follow(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """log P(carrier word | previous carrier word)."""
        keys = before * len(self.spare) + after
        at = np.minimum(np.searchsorted(self.pairs, keys), len(self.pairs) - 1)
        unseen = self.spare[before] + self.unigram[after]
        return np.where(self.pairs[at] == keys, self.pair_scores[at], unseen)


def estimate(
    ids: np.ndarray, values: Runs, classes: np.ndarray, shape: tuple[int, int], used: np.ndarray
) -> Grammar:
    """Counts a grammar of `shape` (V, K) from the sentences whose positions are `used`."""
    words, count = shape
    counted = used[values.starts]
    values, classes = values.take(counted), classes[counted]
    symbols = text.collapse(np.where(used, ids, EDGE), values, words + classes)[0]
    real = (symbols[:-1] != EDGE) | (symbols[1:] != EDGE)
    steps = discounted(text.tally(symbols[:-1][real], symbols[1:][real], (words + count,) * 2), 0.7)
    unigram = np.bincount(steps.seen.indices, minlength=words + count) + 0.01  # As Kneser-Ney.
    unigram = (unigram / unigram.sum()).astype(np.float32)
    carried = steps.seen[:words, :words].tocoo()

    keys, kinds = np.unique(values.keys(ids), return_inverse=True)
    repeats = discounted(text.tally(classes, kinds, (count, len(keys))), 0.7)
    known = repeats.seen.T.tocsr().tocoo()
    distinct = np.unique(text.number(classes, kinds), return_index=True)[1]
    spell, length = _spelling(ids, values.take(distinct), classes[distinct], shape)
    pair_odds = carried.data + steps.spare[carried.row] * unigram[carried.col]
    return Grammar(
        enter=np.log(Table(steps.seen[:, words:], steps.spare).dense(unigram[words:])),
        leave=np.log(
            Table(steps.seen[words:, :words], steps.spare[words:]).dense(unigram[:words]).T
        ),
        spell=np.log(spell),
        length=np.log(length * repeats.spare),
        pairs=np.append(carried.row.astype(np.int64) * words + carried.col, words**2),  # Not empty.
        pair_scores=np.append(np.log(pair_odds), np.float32(0)),
        spare=np.log(steps.spare[:words]),
        unigram=np.log(unigram[:words]),
        known=keys[known.row],
        known_classes=known.col,
        known_scores=np.log(known.data),
    )


def _spelling(
    ids: np.ndarray, values: Runs, classes: np.ndarray, shape: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """How each class makes new values, judging by its distinct ones."""
    size, count = shape
    words, owners = ids[values.positions], values.owners
    first, last = (
        values.positions == values.starts[owners],
        values.positions + 1 == values.ends[owners],
    )
    places = np.select([first & last, first, last], [ONLY, FIRST, LAST], MIDDLE)

    def smoothed(chosen: np.ndarray, fallback: np.ndarray) -> np.ndarray:
        counts = text.tally(classes[owners][chosen], words[chosen], (count, size))
        return discounted(counts, 0.85).dense(fallback)

    overall = discounted(text.tally(np.zeros_like(words), words, (1, size)), 0.5)
    anywhere = smoothed(places >= 0, overall.dense(np.full(size, 1 / size, np.float32)))
    spell = np.stack([smoothed(places == place, anywhere).T for place in range(4)])
    lengths = np.minimum(values.lengths, LONGEST_VALUE) - 1
    length = text.tally(lengths, classes, (LONGEST_VALUE, count)).toarray()
    length += 0.5 ** np.arange(LONGEST_VALUE)[:, None]
    return spell, length / length.sum(0)
