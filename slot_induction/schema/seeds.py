"""A few values that the user already knows for some slots."""

import bisect
import collections
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import scipy  # Its `optimize` is slow to import, and only training uses it.

from slot_induction import text
from slot_induction.text import Choice, Choices, Phrase, Runs, phrase
from slotmix import patterns, units
from slotmix.conversations import Turn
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

    def adopt(self, clusters: np.ndarray, count: int) -> np.ndarray:
        """Gives name s the slot `count + s`, with its seeds and the cluster that it owns."""
        names, owners = self.owners(clusters, count)
        slots = np.arange(count)
        slots[owners] = count + names
        slots, (rows, names) = slots[clusters], np.nonzero(self.of_values)
        slots[rows] = count + names
        return slots

    def housed(self, slots: np.ndarray, count: int) -> np.ndarray:
        """Puts the seeds of name s in slot `count + s`, if it owns none of the `count` slots."""
        rows, names = np.nonzero(self.of_values)
        homeless, slots = ~np.isin(names, self.owners(slots, count)[0]), slots.copy()
        slots[rows[homeless]] = count + names[homeless]
        return slots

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
    """S names; the numbers of the names of each seed; and that of each span that was marked.

    `said` has each given seed as a turn.
    """

    names: list[str]
    names_of: dict[Phrase, set[int]]
    marked: dict[Place, int]
    said: list[Turn]

    @classmethod
    def of(cls, given: Mapping[str, Iterable[str]], marked: Iterable[Sentence]) -> "Seeds":
        """Joins the values that are given with the spans of the `marked` sentences."""
        if not isinstance(given, Mapping):
            raise InputError("seeds must map each slot's name to a list of its values")
        phrases: dict[str, list[Phrase]] = collections.defaultdict(list)
        said = []
        for name, values in given.items():
            values = [values] if isinstance(values, str) else values
            if not isinstance(values, list | tuple | set) or any(
                type(v) is not str for v in values
            ):
                raise InputError(f"the seeds of {name!r} must be a list of texts")
            if not str(name).strip():
                raise InputError("a seeded slot needs a name")
            for value in values:  # The utterances may have come tokenised by spaces alone.
                spellings = Sentence.from_text(value), Sentence.from_tokens(value.split())
                phrases["_".join(str(name).split())] += (
                    phrase(units.of(s).words) for s in spellings
                )
                said.append(Turn(units.of(spellings[0])))
        spans = {}
        for sentence in marked:
            for first, last, name in sentence.spans or ():
                read, name = units.of(sentence), "_".join(name.split())
                start, end = (
                    bisect.bisect(read.edges, first) - 1,
                    bisect.bisect(read.edges, last - 1),
                )
                words = phrase(read.words)
                phrases[name].append(words[start:end])
                spans[words, start, end] = name
        numbers, names_of = (
            {name: i for i, name in enumerate(phrases)},
            collections.defaultdict(set),
        )
        for name, own in phrases.items():
            for known in filter(None, own):
                names_of[known].add(numbers[name])
        own_names = {at: numbers[name] for at, name in spans.items()}
        return cls(list(numbers), dict(names_of), own_names, [t for t in said if t.units.words])

    def find(self, sentences: Sequence[Phrase]) -> Runs:
        """Where seeds occur in the flat text."""
        firsts = batching.starts_of([len(words) + 1 for words in sentences]) + 1
        found = zip(firsts.tolist(), occurrences(self.names_of, sentences))
        runs = [(first + start, first + end) for first, own in found for start, end in own]
        return Runs(*np.array(runs, int).reshape(-1, 2).T)

    def rare(self, turns: Sequence[Turn]) -> list[Turn]:
        """Each seed that is rare in the turns, as a turn of its own to learn from."""
        seen = self._counts([phrase(turn.units.words) for turn in turns] if self.names else [])
        if self.names and not seen:
            raise InputError(
                "no seed value occurs in the utterances; give values as they are written"
            )
        said = dict.fromkeys(self.said)
        return [turn for turn in said if seen[phrase(turn.units.words)] < LEARNED_FROM]

    def _counts(self, sentences: Sequence[Phrase]) -> collections.Counter[Phrase]:
        found = zip(sentences, occurrences(self.names_of, sentences))
        return collections.Counter(words[start:end] for words, own in found for start, end in own)

    def pinned(self, sentences: Sequence[Phrase], slot_of: Mapping[int, int]) -> dict[Phrase, int]:
        """The slot of each seed that has one name, and is too rare for the text to know better."""
        seen = self._counts(sentences)

        def fits(seed: Phrase) -> bool:
            """The model stores what is pinned, so a number that may be private is not."""
            if seed[0] in units.STAND_INS.values():
                return True
            return seen[seed] < LEARNED_FROM and not patterns.private(" ".join(seed))

        return {
            seed: slot_of[min(names)]
            for seed, names in self.names_of.items()
            if len(names) == 1 and min(names) in slot_of and fits(seed)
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


def pin(pinned: Mapping[Phrase, int], choices: dict[Turn, Choices]) -> None:
    """Gives each pinned seed its slot. A value that holds only seeds of its own slot stands."""
    phrases = [phrase(turn.units.words) for turn in choices]
    for turn, words, found in zip(list(choices), phrases, occurrences(pinned, phrases)):
        pins = [Choice(start, end, pinned[words[start:end]], 1.0) for start, end in found]
        kept = [
            value
            for value in choices[turn]
            if all(
                _holds(value, seed)
                for seed in pins
                if seed.start < value.end and value.start < seed.end
            )
        ]
        choices[turn] = sorted(
            kept + [seed for seed in pins if not any(_holds(v, seed) for v in kept)]
        )


def _holds(value: Choice, seed: Choice) -> bool:
    return value.start <= seed.start and seed.end <= value.end and value.slot == seed.slot
