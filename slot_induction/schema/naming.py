"""Readable names for slots, from their values."""

import textwrap
from collections import Counter
from collections.abc import Mapping, Sequence

from slot_induction.text import Choices, Phrase
from slotmix.sentence import Sentence

_LONGEST_PART = 24


def names(
    sentences: Sequence[Phrase],
    choices: Sequence[Choices],
    slots: list[int],
    given: Mapping[int, str],
) -> dict[int, str]:
    """A distinct name, fit for a BIO tag, for each of `slots` that is not `given` one.

    A name is the two commonest values, as in `boston/denver`. If one of those also leads another
    slot, the word that usually comes before tells them apart: `from:boston/denver`.
    """
    values: dict[int, Counter[Phrase]] = {slot: Counter() for slot in slots}
    leads: dict[int, Counter[Phrase]] = {slot: Counter() for slot in slots}
    for words, chosen in zip(sentences, choices):
        for start, end, slot in chosen:
            if slot in values:
                values[slot][words[start:end]] += 1
                leads[slot][words[:start][-1:]] += 1
    tops = {slot: [value for value, _ in values[slot].most_common(4)] for slot in slots}
    sharers = Counter(value for top in tops.values() for value in top)

    named: dict[int, str] = {}
    for slot in slots:
        name, lead = "/".join(map(_part, tops[slot][:2])), leads[slot].most_common(1)[0][0]
        if lead and any(sharers[value] > 1 for value in tops[slot][:2]):
            name = f"{_part(lead)}:{name}"
        taken = {*given.values(), *named.values()}
        variants = [name, *(f"{name}_{n}" for n in range(2, len(taken) + 2))]
        named[slot] = given.get(slot) or next(v for v in variants if v not in taken)
    return named


def _part(words: Phrase) -> str:
    """As many whole words as fit."""
    lines = textwrap.wrap(Sentence.from_tokens(words).text, _LONGEST_PART)
    return "_".join("".join(lines[:1]).split()) or "_"
