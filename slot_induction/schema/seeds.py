"""The values that the user already knows: a schema's examples and lists, and marked spans."""

import bisect
import collections
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import scipy  # Its `optimize` is slow to import, and only training uses it.

from slot_induction import text
from slot_induction.schema.known import KnownSlot, tag_name
from slot_induction.schema.matching import Phrases
from slot_induction.text import Choice, Choices, Phrase, Runs, phrase
from slotmix import patterns, units
from slotmix.conversations import Turn
from slotmix.runtime import batching
from slotmix.sentence import Sentence

LEARNED_FROM = 5  # Occurrences of a seed, from which its contexts may overrule its name.

Place = tuple[Phrase, int, int]  # A sentence, and a start and an end in it.


class Seeds(NamedTuple):
    """The names of each seed, and the one name of each span that was marked."""

    names_of: dict[Phrase, set[str]]
    marked: dict[Place, str]

    @classmethod
    def of(cls, slots: Iterable[KnownSlot], marked: Iterable[Sentence]) -> "Seeds":
        names_of, spans = collections.defaultdict(set), {}
        for slot in slots:
            for value in slot.examples + slot.values:  # Text may come tokenised by spaces alone.
                for spelling in (Sentence.from_text(value), Sentence.from_tokens(value.split())):
                    names_of[phrase(units.of(spelling).words)].add(slot.name)
        for sentence in (sentence for sentence in marked if sentence.spans):
            read = units.of(sentence)
            words = phrase(read.words)
            for start, end, name in in_units(sentence, read):
                names_of[words[start:end]].add(tag_name(name))
                spans[words, start, end] = tag_name(name)
        return cls(dict(names_of), spans)

    def among(self, places: Sequence[Place], names: Sequence[str]) -> np.ndarray:
        """`[places, names]`: which are seeds. A span that the user marked has only its own name."""
        seeded = np.zeros((len(places), len(names)), bool)
        for row, (words, start, end) in enumerate(places):
            if own := self.names_of.get(words[start:end]):
                marked = self.marked.get((words, start, end))
                seeded[row] = [name == marked if marked else name in own for name in names]
        return seeded

    def pinned(self, sentences: Sequence[Phrase]) -> dict[Phrase, str]:
        """The name of each seed that has only one, and is too rare for the text to know better."""
        seen = Phrases(self.names_of).count(sentences) if self.names_of else {}

        def fits(seed: Phrase) -> bool:
            """The model stores what is pinned, so a number that may be private is not."""
            if seed[0] in units.STAND_INS.values():
                return True
            return seen.get(seed, 0) < LEARNED_FROM and not patterns.private(" ".join(seed))

        alone = {seed: min(names) for seed, names in self.names_of.items() if len(names) == 1}
        return {seed: name for seed, name in alone.items() if seed and fits(seed)}


def find(seeds: Iterable[Phrase], sentences: Sequence[Phrase]) -> Runs:
    """Where they occur in the flat text."""
    firsts = batching.starts_of([len(words) + 1 for words in sentences]) + 1
    found = zip(firsts.tolist(), map(Phrases(seeds).find, sentences))
    runs = [(first + start, first + end) for first, own in found for start, end in own]
    return Runs(*np.array(runs, int).reshape(-1, 2).T)


def in_units(sentence: Sentence, read: units.Units) -> Iterator[tuple[int, int, str]]:
    """The sentence's spans, widened to whole units."""
    for first, end, name in sentence.spans or ():
        yield bisect.bisect(read.edges, first) - 1, bisect.bisect(read.edges, end - 1), name


def adopted(seeded: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """`[values, names]`: each name takes the cluster with the most of its seeds, if it has any."""
    rows, names = np.nonzero(seeded)
    shape, shares = (seeded.shape[1], clusters.max() + 1), 1 / seeded.sum(1)[rows]
    held = text.tally(names, clusters[rows], shape, shares).toarray()
    owned = np.zeros(shape, bool)
    owned[scipy.optimize.linear_sum_assignment(held, maximize=True)] = True
    return (owned & (held > 0)).T[clusters]


def pin(pinned: Mapping[Phrase, int], choices: dict[Turn, Choices]) -> None:
    """Gives each pinned seed its slot. A value that holds only seeds of its own slot stands."""
    seeds = Phrases(pinned)
    for turn, own in choices.items():
        words = phrase(turn.units.words)
        pins = [Choice(a, b, pinned[words[a:b]], 1.0) for a, b in seeds.find(words)]
        kept = [v for v in own if all(_holds(v, seed) for seed in pins if _overlap(v, seed))]
        choices[turn] = sorted(kept + [p for p in pins if not any(_holds(v, p) for v in kept)])


def _overlap(one: Choice, other: Choice) -> bool:
    return one.start < other.end and other.start < one.end


def _holds(value: Choice, seed: Choice) -> bool:
    return value.start <= seed.start and seed.end <= value.end and value.slot == seed.slot
