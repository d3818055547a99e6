"""Cuts inside words, so that a span can be 제주 of 제주에서, or Ivan of Ivan's.

A tagger learns from its labels where words may be cut, and then cuts every text by those rules,
labelled or not. So the tokens that it reads never depend on the spans that it is to find.
"""

import bisect
import collections
import dataclasses
import itertools
import unicodedata
from collections.abc import Collection, Iterable, Iterator

from slotmix import tokenizing
from slotmix.formats import offsets
from slotmix.sentence import Sentence
from slotmix.spans import Span

# Of the times that a span's last word has an ending, it must be left out this often. One slip of
# an annotator's hand then makes no rule.
_LEAST_SHARE = 1 / 3
_LONGEST_AFFIX = 12


def learn(labelled: Iterable[Sentence]) -> tuple[str, ...]:
    """The rules: an ending such as `|에서`, a beginning such as `al|`, or kinds such as `a ’`."""
    chances, taken = collections.Counter[str](), collections.Counter[str]()
    for sentence in (sentence for sentence in labelled if not sentence.tokenized):
        words = _words(sentence)
        edges = (edge for span in sentence.spans or () for edge in enumerate(sentence.extent(span)))
        for side, edge in edges:
            first, last = words[bisect.bisect_left(words, (edge + 1 - side,)) - 1]
            for place, rules in _places(sentence.text[first:last]):
                chances[rules[side]] += 1
                taken[rules[side]] += first + place == edge
    needed = {rule: _LEAST_SHARE * count if "|" in rule else 1 for rule, count in chances.items()}
    return tuple(sorted(rule for rule in needed if rule and taken[rule] >= needed[rule]))


def apply(rules: Collection[str], sentence: Sentence) -> Sentence:
    """The sentence as a tagger reads it."""
    if sentence.tokenized:
        return sentence
    places = _words(sentence)
    if rules:
        places = tuple(part for word in places for part in _parts(rules, sentence.text, *word))
    return onto(places, sentence)


def onto(places: tokenizing.Offsets, sentence: Sentence) -> Sentence:
    """The same text in other tokens, with each span grown to their edges."""
    if places == sentence.offsets:
        return sentence
    starts, ends = zip(*places)
    grown = (
        (bisect.bisect_right(starts, start) - 1, bisect.bisect_left(ends, end) + 1, label)
        for start, end, label in offsets.marks_of(sentence)
    )
    spans = None if sentence.spans is None else tuple(map(Span._make, offsets.outermost(grown)))
    return dataclasses.replace(sentence, offsets=places, spans=spans)


def _words(sentence: Sentence) -> tokenizing.Offsets:
    """The tokens, with those joined again that spans have cut out of one word of the raw text."""
    starts = {start for start, _ in tokenizing.cut(sentence.text)}
    words: list[tuple[int, int]] = []
    for start, end in sentence.offsets:
        joined = bool(words) and words[-1][1] == start and start not in starts
        words.append((words.pop()[0] if joined else start, end))
    return tuple(words)


def _parts(rules: Collection[str], text: str, first: int, last: int) -> Iterable[tuple[int, int]]:
    cuts = (first + at for at, own in _places(text[first:last]) if any(r in rules for r in own))
    return itertools.pairwise([first, *cuts, last])


def _places(word: str) -> Iterator[tuple[int, tuple[str, str]]]:
    """Each place inside a word, with the rules by which a span might start and end there."""
    kinds = ["0" if c.isdigit() else "a" if c.isalpha() or _is_mark(c) else c for c in word]
    for at in range(1, len(word)):
        if _is_mark(word[at]):
            continue
        if kinds[at - 1] != kinds[at]:
            yield at, (f"{kinds[at - 1]} {kinds[at]}".replace("'", "’"),) * 2
        elif kinds[at] == "a":
            yield at, (_affix(word, 0, at, "{}|"), _affix(word, at, len(word), "|{}"))


def _affix(word: str, start: int, end: int, form: str) -> str:
    is_short = end - start <= _LONGEST_AFFIX
    return form.format(unicodedata.normalize("NFC", word[start:end]).lower()) if is_short else ""


def _is_mark(character: str) -> bool:
    return unicodedata.category(character)[0] == "M"
