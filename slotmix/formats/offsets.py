"""From character offsets in a user's text to tokens and spans of tokens."""

import bisect
import collections
import itertools
import re
import unicodedata
from collections.abc import Iterable, Sequence

import regex

from slotmix import tokenizing
from slotmix.errors import InputError
from slotmix.sentence import Sentence
from slotmix.spans import Span
from slotmix.tokenizing import Offsets

Mark = tuple[int, int, str]  # A span as a start and an end in code points, and its label.

POINTS, UTF16, GRAPHEMES = "code points", "UTF-16", "graphemes"  # What an offset may count.
# doccano's graphemes are those of Unicode before 15.1, which end at an Indic virama.
_GRAPHEME = regex.compile(r"\p{L}\p{M}*?\p{ccc=9}(?=\p{L})|\X")


def align(text: str, tokens: Iterable[str]) -> Offsets | None:
    """Where each token stands in the text, or None if the text is not made of these tokens."""
    offsets, end = [], 0
    for token in tokens:
        start = text.find(token, end)
        if start < 0 or not _is_gap(text[end:start]):
            return None
        offsets.append(tokenizing.place(start, end := start + len(token)))
    return tuple(offsets) if _is_gap(text[end:]) else None


def _is_gap(text: str) -> bool:
    return not text.strip() or not tokenizing.cut(text)


def marks_of(sentence: Sentence) -> list[Mark]:
    return [(*sentence.extent(span), span.label) for span in sentence.spans or ()]


def with_marks(sentence: Sentence, marks: Iterable[Mark]) -> Sentence:
    """Labels a sentence with marks that do not overlap. A word that one ends in is split."""
    marks = sorted(marks)
    offsets = _cut(sentence.offsets, sorted({edge for mark in marks for edge in mark[:2]}))
    starts = [start for start, _ in offsets]
    spans = (
        Span(bisect.bisect_left(starts, start), bisect.bisect_left(starts, end), label)
        for start, end, label in marks
    )
    return Sentence(sentence.text, offsets, tuple(spans), sentence.meta, sentence.origin)


def trimmed(sentence: Sentence, mark: Mark) -> Mark:
    """A mark without the space at its edges."""
    (start, end, label), offsets = mark, sentence.offsets
    first = bisect.bisect_right(offsets, start, key=lambda token: token[1])
    last = bisect.bisect_left(offsets, (end,)) - 1
    if not 0 <= start < end <= len(sentence.text) or first > last:
        problem = "holds no word" if 0 <= start < end <= len(sentence.text) else "does not fit"
        raise InputError(
            f"{sentence.origin}: the {label} span {start}-{end} {problem} in a text of "
            f"{len(sentence.text)} characters; correct or remove it"
        )
    label = unicodedata.normalize("NFC", label)
    return max(start, offsets[first][0]), min(end, offsets[last][1]), label


def outermost(marks: Iterable[Mark]) -> list[Mark]:
    """Of marks that overlap, the one that starts first and runs longest."""
    kept: list[Mark] = []
    for mark in sorted(marks, key=lambda mark: (mark[0], -mark[1])):
        if not kept or kept[-1][1] <= mark[0]:
            kept.append(mark)
    return kept


def cuts_word(sentence: Sentence, mark: Mark) -> bool:
    return any(_around(sentence.offsets, edge) is not None for edge in mark[:2])


def recounted(text: str, marks: Sequence[Mark], units: Sequence[str]) -> dict[str, list[Mark]]:
    """The marks in code points, if their numbers count each of these units in which they fit."""
    starts: dict[str, Sequence[int]] = dict.fromkeys(units, range(len(text)))
    if not text.isascii():
        starts[UTF16] = [i for i, char in enumerate(text) for _ in range(1 + (char > "\uffff"))]
        starts[GRAPHEMES] = [match.start() for match in _GRAPHEME.finditer(text)]
    return {
        unit: [(at[a], at[b] if b < len(at) else len(text), label) for a, b, label in marks]
        for unit, at in zip(units, map(starts.__getitem__, units))
        if all(start < end <= len(at) for start, end, _ in marks)
    }


def located(sentence: Sentence, values: Sequence[tuple[str, str]], known: list[Mark]) -> list[Mark]:
    """Finds (label, value) pairs in the text. Of a value that is there twice, `known` may tell."""
    labels = collections.defaultdict(list)
    for label, value in values:
        labels[r"\s+".join(map(re.escape, value.lower().split()))].append((label, value))
    found: list[Mark] = []
    for pattern in sorted(labels, key=len, reverse=True):
        named = labels[pattern]
        places = [match.span() for match in re.finditer(pattern, sentence.text, re.IGNORECASE)]
        places = [p for p in places if not any(a < p[1] and p[0] < b for a, b, _ in found)]
        whole = [p for p in places if not cuts_word(sentence, (*p, ""))]
        marked = [p for p in places if any(p == mark[:2] for mark in known)]
        fitting = [some for some in (marked, whole, places) if len(some) == len(named)]
        if not fitting:
            raise InputError(
                f"{sentence.origin}: the value {named[0][1]!r:.60} is in the text {len(places)} "
                "times; spell it as it is there, or give its offsets under `spans`"
            )
        found += [(*place, label) for place, (label, _) in zip(fitting[0], named)]
    return found


def _cut(offsets: Offsets, edges: Sequence[int]) -> Offsets:
    """Splits each token that has one of the sorted edges inside it."""
    pieces: list[tuple[int, int]] = []
    done = 0
    for index, inside in itertools.groupby(edges, lambda edge: _around(offsets, edge)):
        if index is not None:
            start, end = offsets[index]
            pieces += [*offsets[done:index], *itertools.pairwise([start, *inside, end])]
            done = index + 1
    return (*pieces, *offsets[done:])


def _around(offsets: Offsets, edge: int) -> int | None:
    index = bisect.bisect_left(offsets, (edge,)) - 1
    return index if index >= 0 and edge < offsets[index][1] else None


def to_utf16(text: str, marks: Iterable[Mark]) -> list[Mark]:
    """Counts as JavaScript does, where a character beyond U+FFFF is two units."""
    wide = [] if text.isascii() else [i for i, char in enumerate(text) if char > "\uffff"]
    return [
        (start + bisect.bisect_left(wide, start), end + bisect.bisect_left(wide, end), label)
        for start, end, label in marks
    ]
