"""A few values that the user already knows for some slots."""

import collections
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from slot_induction.text import Phrase, Runs, phrase
from slotmix import batching
from slotmix.errors import InputError
from slotmix.sentence import Sentence


class Seeds(NamedTuple):
    """The names of S slots, and for each seed value the numbers of the slots that have it."""

    names: list[str]
    slots_of: dict[Phrase, set[int]]

    @classmethod
    def of(cls, given: Mapping[str, Iterable[str]], marked: Iterable[Sentence]) -> "Seeds":
        """Joins the values that are given with the spans of the `marked` sentences."""
        if not isinstance(given, Mapping):
            raise InputError("seeds must map each slot's name to a list of its values")
        phrases = collections.defaultdict(list)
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
        for sentence in marked:
            for start, end, name in sentence.spans or ():
                phrases["_".join(name.split())].append(phrase(sentence.words[start:end]))
        slots_of = collections.defaultdict(set)
        for slot, values in enumerate(phrases.values()):
            for known in filter(None, values):
                slots_of[known].add(slot)
        return cls(list(phrases), dict(slots_of))

    def find(self, sentences: Sequence[Phrase]) -> Runs:
        """Where seeds occur in the flat text: from the left, the longest first."""
        lengths = collections.defaultdict(set)
        for known in self.slots_of:
            lengths[known[0]].add(len(known))
        found = []
        firsts = batching.starts_of([len(words) + 1 for words in sentences]) + 1
        for first, words in zip(firsts.tolist(), sentences):
            end = 0
            for start in (i for i, word in enumerate(words) if word in lengths):
                fits = [
                    n for n in lengths[words[start]] if words[start : start + n] in self.slots_of
                ]
                if start >= end and fits:
                    end = min(start + max(fits), len(words))
                    found.append((first + start, first + end))
        return Runs(*np.array(found, int).reshape(-1, 2).T)

    def marks(self, values: Sequence[Phrase]) -> np.ndarray:
        """`[values, S]`: whether each value is a seed of each slot."""
        marks = np.zeros((len(values), len(self.names)), bool)
        for row, value in enumerate(values):
            if value in self.slots_of:
                marks[row, list(self.slots_of[value])] = True
        return marks
