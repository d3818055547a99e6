"""A corpus as one flat array of word ids, and runs of words within it."""

import collections
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from slotmix.runtime import batching

# EDGE stands before and after each sentence. VALUE stands for a whole value in a template.
EDGE, UNKNOWN, VALUE = range(3)
_RESERVED = ["<edge>", "<unknown>", "<value>"]
_DIGIT = re.compile(r"\d")
_PRIME = np.uint64(0x9E3779B97F4A7C15)


Phrase = tuple[str, ...]


class Choice(NamedTuple):
    """Units `start` up to `end` of a sentence fill this slot, with that probability."""

    start: int
    end: int
    slot: int
    score: float


Choices = list[Choice]


def caseless(word: str) -> str:
    return word.lower() if word.isascii() else unicodedata.normalize("NFKC", word).casefold()


def phrase(words: Iterable[str]) -> Phrase:
    return tuple(map(caseless, words))


def fold(word: str) -> str:
    """What is left of a word once case, width and the identity of digits are set aside."""
    return _DIGIT.sub("0", caseless(word))


def _is_mark(character: str) -> bool:
    return unicodedata.category(character)[0] in "PZC"


class Vocabulary(NamedTuple):
    """Folded words by falling frequency. Those from `common` on were seen only once."""

    words: list[str]
    common: int

    @classmethod
    def of(cls, sentences: Iterable[Sequence[str]]) -> Self:
        counts: collections.Counter[str] = collections.Counter()
        for word, count in collections.Counter(w for row in sentences for w in row).items():
            counts[fold(word)] += count
        common = len(_RESERVED) + sum(count > 1 for count in counts.values())
        return cls(_RESERVED + [word for word, _ in counts.most_common()], common)

    def encode(self, sentences: Sequence[Sequence[str]]) -> np.ndarray:
        """`[EDGE, *first sentence, EDGE, *second sentence, EDGE, ...]`."""
        known = {word: i for i, word in enumerate(self.words) if i >= len(_RESERVED)}
        seen = {word for row in sentences for word in row}
        ids = {word: known.get(fold(word), UNKNOWN) for word in seen}
        flat = [EDGE]
        for row in sentences:
            flat += [*map(ids.__getitem__, row), EDGE]
        return np.array(flat)

    def pooled(self, ids: np.ndarray) -> np.ndarray:
        """Words seen once become UNKNOWN, which thereby learns what a new word is like."""
        return np.where(ids < self.common, ids, UNKNOWN)

    @property
    def has_digit(self) -> np.ndarray:
        return np.array(["0" in word for word in self.words])

    @property
    def is_punctuation(self) -> np.ndarray:
        marks = (word.strip("%#@") or "0" for word in self.words)  # These belong to values.
        return np.array([not word[0].isalnum() and all(map(_is_mark, word)) for word in marks])


class Runs(NamedTuple):
    """Stretches `[start, end)` of the flat text, none across an edge."""

    starts: np.ndarray
    ends: np.ndarray

    @classmethod
    def of(cls, inside: np.ndarray, cuts: np.ndarray) -> Self:
        """The longest stretches of `inside`, also cut before each position in `cuts`."""
        first = inside & (cuts | ~np.roll(inside, 1))
        last = inside & np.roll(first | ~inside, -1)
        return cls(np.flatnonzero(first), np.flatnonzero(last) + 1)

    @property
    def lengths(self) -> np.ndarray:
        return self.ends - self.starts

    @property
    def positions(self) -> np.ndarray:
        """Every position that the runs cover, in their order."""
        return batching.ranges(self.starts, self.lengths)

    @property
    def owners(self) -> np.ndarray:
        """The run of each of `positions`."""
        return np.repeat(np.arange(len(self.starts)), self.lengths)

    def take(self, which: np.ndarray) -> "Runs":
        return Runs(self.starts[which], self.ends[which])

    def mean(self, table: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """The mean over each run of `table[position]`, or of `table[rows[position]]`."""
        rows = self.positions if rows is None else rows[self.positions]
        shares = 1 / self.lengths[self.owners]
        return tally(self.owners, rows, (len(self.starts), len(table)), shares) @ table

    def keys(self, ids: np.ndarray) -> np.ndarray:
        """A 64-bit hash of each run's words, the same wherever they stand."""
        keys = np.zeros(len(self.starts), np.uint64)
        active, offset = np.arange(len(keys)), 0
        while len(active):
            keys[active] = extend_key(keys[active], ids[self.starts[active] + offset])
            offset += 1
            active = active[self.lengths[active] > offset]
        return keys


def extend_key(keys: np.ndarray, ids: np.ndarray) -> np.ndarray:
    mixed = (keys + ids.astype(np.uint64) + np.uint64(1)) * _PRIME
    return mixed ^ (mixed >> np.uint64(29))


def sentence_numbers(ids: np.ndarray) -> np.ndarray:
    """The sentence of each position. An edge belongs to the sentence that follows it."""
    return np.cumsum(ids == EDGE) - 1


def sentence_runs(ids: np.ndarray) -> Runs:
    edges = np.flatnonzero(ids == EDGE)
    return Runs(edges[:-1] + 1, edges[1:])


def located(ids: np.ndarray, runs: Runs) -> list[list[int]]:
    """For each run: its sentence, and its start and end within that sentence."""
    numbers = sentence_numbers(ids)[runs.starts]
    firsts = sentence_runs(ids).starts[numbers]
    return np.column_stack([numbers, runs.starts - firsts, runs.ends - firsts]).tolist()


def neighbours(ids: np.ndarray, offsets: Sequence[int], at: np.ndarray) -> np.ndarray:
    """`[at, offsets]`: the ids at those distances, or EDGE beyond the sentence."""
    sentence = sentence_numbers(ids)
    there = np.clip(at[:, None] + np.asarray(offsets), 0, len(ids) - 1)
    return np.where(sentence[there] == sentence[at, None], ids[there], EDGE)


def collapse(
    ids: np.ndarray, runs: Runs, symbols: np.ndarray | int
) -> tuple[np.ndarray, np.ndarray]:
    """Replaces each run by one symbol. Returns that text, and where the runs are in it."""
    collapsed, kept = ids.copy(), np.ones(len(ids), bool)
    kept[runs.positions] = False
    collapsed[runs.starts], kept[runs.starts] = symbols, True
    return collapsed[kept], (np.cumsum(kept) - 1)[runs.starts]


def tally(
    rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int], weights: np.ndarray | float = 1.0
) -> sparse.csr_array:
    """How often, or with what total weight, each (row, column) occurs. The three broadcast."""
    rows, columns, weights = (a.ravel() for a in np.broadcast_arrays(rows, columns, weights))
    counts = sparse.coo_array((weights.astype(np.float32), (rows, columns)), shape).tocsr()
    counts.eliminate_zeros()
    return counts


def number(*keys: np.ndarray) -> np.ndarray:
    """Numbers the distinct combinations of the keys from 0."""
    numbers = np.unique(keys[0], return_inverse=True)[1]
    for key in keys[1:]:
        numbers = number(numbers * len(key) + number(key))
    return numbers


def group_size(groups: np.ndarray) -> np.ndarray:
    """For each item, how many items are in its group."""
    return np.bincount(groups)[groups]


def group_mean(groups: np.ndarray, values: np.ndarray, size: int = 0) -> np.ndarray:
    """For each group, the mean of its items' values; 0 if it has none."""
    return np.bincount(groups, values, size) / np.maximum(np.bincount(groups, minlength=size), 1)
