"""A few values that the user already knows for some slots."""

import collections
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import scipy  # Its `optimize` is slow to import, and only training uses it.

from slot_induction import text
from slot_induction.text import Choices, Phrase, Runs, phrase
from slotmix.errors import InputError
from slotmix.runtime import batching
from slotmix.sentence import Sentence

REWARD = 3.0
LEARNED_FROM = 5  # Occurrences of a seed, from which its contexts may overrule its name.

Place = tuple[Phrase, int, int]  # A sentence, and a start and an end in it.


class Marks(NamedTuple):
    """Which values are seeds of each of S names `[values, S]`, and which names share no seed."""

    of_values: np.ndarray
    apart: np.ndarray

    def owners(self, slots: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """Names, and the slot that each belongs to: the one with the most of its seeds."""
        rows, names = np.nonzero(self.of_values)
        shares = 1 / self.of_values.sum(1)[rows]
        held = text.tally(names, slots[rows], (len(self.apart), count), shares).toarray()
        names, owners = scipy.optimize.linear_sum_assignment(held, maximize=True)
        return names[held[names, owners] > 0], owners[held[names, owners] > 0]

    def slots_apart(self, slots: np.ndarray, count: int) -> np.ndarray:
        """`[K, K]`: the slots that must not merge."""
        names, owners = self.owners(slots, count)
        apart = np.zeros((count, count), bool)
        apart[np.ix_(owners, owners)] = self.apart[np.ix_(names, names)]
        return apart

    def rewards(self, slots: np.ndarray, count: int) -> np.ndarray:
        """`[values, K]`: a reward for putting a seed of one name only in that name's slot."""
        names, owners = self.owners(slots, count)
        rewards = np.zeros((len(slots), count), np.float32)
        rewards[:, owners] = self.of_values[:, names] & (self.of_values.sum(1, keepdims=True) == 1)
        return REWARD * rewards


class Seeds(NamedTuple):
    """S names; the numbers of the names of each seed; and that of each span that was marked."""

    names: list[str]
    names_of: dict[Phrase, set[int]]
    marked: dict[Place, int]

    @classmethod
    def of(cls, given: Mapping[str, Iterable[str]], marked: Iterable[Sentence]) -> "Seeds":
        """Joins the values that are given with the spans of the `marked` sentences."""
        if not isinstance(given, Mapping):
            raise InputError("seeds must map each slot's name to a list of its values")
        phrases: dict[str, list[Phrase]] = collections.defaultdict(list)
        for name, values in given.items():
            values = [values] if isinstance(values, str) else values
            if not isinstance(values, list | tuple | set) or any(
                type(v) is not str for v in values
            ):
                raise InputError(f"the seeds of {name!r} must be a list of texts")
            if not str(name).strip():
                raise InputError("a seeded slot needs a name")
            for value in values:  # The utterances may have come tokenised by spaces alone.
                spellings = Sentence.from_text(value).words, value.split()
                phrases["_".join(str(name).split())] += map(phrase, spellings)
        spans = {}
        for sentence in marked:
            for start, end, name in sentence.spans or ():
                words, name = phrase(sentence.words), "_".join(name.split())
                phrases[name].append(words[start:end])
                spans[words, start, end] = name
        numbers, names_of = (
            {name: i for i, name in enumerate(phrases)},
            collections.defaultdict(set),
        )
        for name, own in phrases.items():
            for known in filter(None, own):
                names_of[known].add(numbers[name])
        return cls(list(numbers), dict(names_of), {at: numbers[name] for at, name in spans.items()})

    def find(self, sentences: Sequence[Phrase]) -> Runs:
        """Where seeds occur in the flat text."""
        firsts = batching.starts_of([len(words) + 1 for words in sentences]) + 1
        found = zip(firsts.tolist(), occurrences(self.names_of, sentences))
        runs = [(first + start, first + end) for first, own in found for start, end in own]
        return Runs(*np.array(runs, int).reshape(-1, 2).T)

    def pinned(self, sentences: Sequence[Phrase], slot_of: Mapping[int, int]) -> dict[Phrase, int]:
        """The slot of each seed that has one name, and is too rare for the text to know better."""
        found = zip(sentences, occurrences(self.names_of, sentences))
        seen = collections.Counter(words[start:end] for words, own in found for start, end in own)
        return {
            seed: slot_of[min(names)]
            for seed, names in self.names_of.items()
            if len(names) == 1 and min(names) in slot_of and seen[seed] < LEARNED_FROM
        }

    def marks(self, places: Sequence[Place]) -> Marks:
        """Marks the values at those places. A span that the user marked has only its own name."""
        of_values = np.zeros((len(places), len(self.names)), bool)
        for row, (words, start, end) in enumerate(places):
            if names := self.names_of.get(words[start:end]):
                of_values[row, self.marked.get((words, start, end), list(names))] = True
        apart = ~np.eye(len(self.names), dtype=bool)
        for sharing in map(list, self.names_of.values()):
            apart[np.ix_(sharing, sharing)] = False
        return Marks(of_values, apart)


def occurrences(
    seeds: Collection[Phrase], sentences: Iterable[Phrase]
) -> Iterator[list[tuple[int, int]]]:
    """For each sentence, the start and end of each seed in it: from the left, the longest first."""
    lengths = collections.defaultdict(set)
    for seed in seeds:
        lengths[seed[0]].add(len(seed))
    for words in sentences:
        found, end = [], 0
        for start in (i for i, word in enumerate(words) if word in lengths):
            fits = [n for n in lengths[words[start]] if words[start : start + n] in seeds]
            if start >= end and fits:
                end = min(start + max(fits), len(words))
                found.append((start, end))
        yield found


def pin(pinned: Mapping[Phrase, int], choices: dict[Phrase, Choices]) -> None:
    """Gives each pinned seed its slot, unless it lies within a value of that slot already."""
    for words, found in zip(list(choices), occurrences(pinned, map(phrase, list(choices)))):
        for start, end in found:
            slot, chosen = pinned[phrase(words[start:end])], choices[words]
            if not any(a <= start and end <= b and k == slot for a, b, k in chosen):
                clear = [(a, b, k) for a, b, k in chosen if b <= start or end <= a]
                choices[words] = sorted([*clear, (start, end, slot)])
