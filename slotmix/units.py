"""A sentence as units: its tokens, with those that make one thing joined.

An email address or a date is one unit, and so is a word of Thai. A model that reads units cannot
cut them. Chinese stays a character a unit, since its values often end inside a dictionary's words.
"""

import bisect
import itertools
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import regex

from slotmix import patterns, tokenizing
from slotmix.sentence import Sentence

# Models read these in place of the text, so they hold nobody's details.
STAND_INS = {
    "email": "name@example.com",
    "url": "www.example.com",
    "phone": "555-0100",
    "card": "4111-1111",
}
_SPELLED_OUT = regex.compile(rf"[{tokenizing.UNSPACED}--\p{{Han}}]{{2,}}", regex.VERSION1)


class Units(NamedTuple):
    """The units of one sentence.

    Attributes:
      words: the text of each, in NFC, or its stand-in.
      kinds: the kind that `patterns` gives it, or "".
      glued: whether it follows the one before with no space.
      edges: the number of its first token, and at the end that of all tokens.
    """

    words: tuple[str, ...] = ()
    kinds: tuple[str, ...] = ()
    glued: tuple[bool, ...] = ()
    edges: tuple[int, ...] = (0,)

    def text(self, start: int, end: int) -> str:
        own = zip(self.words[start:end], self.glued[start:end])
        return "".join(word if glued else f" {word}" for word, glued in own).lstrip()

    def last(self, count: int) -> "Units":
        kept = slice(-count, None)
        return Units(self.words[kept], self.kinds[kept], self.glued[kept], self.edges[-count - 1 :])


def of(sentence: Sentence, join: bool = True) -> Units:
    """Without `join`, each token is a unit."""
    text, offsets = sentence.text, sentence.offsets
    kinds, inner = [""] * len(offsets), set(_inside_words(sentence) if join else [])
    for first, end, kind in whole_values(sentence) if join else []:
        kinds[first] = kind
        inner.update(range(first + 1, end))
        inner.difference_update([first, end])
    if not inner and not any(kinds):  # As in most sentences.
        return Units(
            tuple(sentence.words), tuple(kinds), _glued(offsets), tuple(range(len(offsets) + 1))
        )
    edges = [token for token in range(len(offsets) + 1) if token not in inner]
    places = [(offsets[a][0], offsets[b - 1][1]) for a, b in itertools.pairwise(edges)]
    kinds = [kinds[token] for token in edges[:-1]]
    words = (
        STAND_INS.get(kind) or unicodedata.normalize("NFC", text[start:end])
        for (start, end), kind in zip(places, kinds)
    )
    return Units(tuple(words), tuple(kinds), _glued(places), tuple(edges))


def _glued(places: Sequence[tuple[int, int]]) -> tuple[bool, ...]:
    return tuple([a[1] == b[0] for a, b in itertools.pairwise([(-1, -1), *places])])


def whole_values(sentence: Sentence) -> list[tuple[int, int, str]]:
    """The first token, the end and the kind of each value that `patterns` finds."""
    found: list[tuple[int, int, str]] = []
    for start, end, kind in patterns.find(sentence.text):
        first = bisect.bisect_right(sentence.offsets, start, key=lambda token: token[1])
        last = bisect.bisect_left(sentence.offsets, end, key=lambda token: token[0])
        if found and first < found[-1][1]:  # They share a token, as in "7pm-9pm".
            first, _, before = found.pop()
            kind = before if before in STAND_INS else kind
        if first < last:
            found.append((first, last, kind))
    return found


def _inside_words(sentence: Sentence) -> list[int]:
    """The tokens that continue a word, by ICU's dictionaries. Words that the user gave stand."""
    text = sentence.text
    runs = [] if text.isascii() else list(_SPELLED_OUT.finditer(text))
    if not runs or sentence.offsets != tokenizing.cut(text):
        return []
    from icu4py.breakers import WordBreaker

    inside = set()
    for run in runs:
        breaks = itertools.accumulate(map(len, WordBreaker(run[0], "und")), initial=run.start())
        inside |= set(range(*run.span())) - set(breaks)
    return [token for token, (start, _) in enumerate(sentence.offsets) if start in inside]
