"""From character offsets in a user's text to tokens and spans of tokens."""

import bisect
import itertools
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from slotmix import tokenizing
from slotmix.errors import InputError
from slotmix.formats import files, limits
from slotmix.sentence import Sentence
from slotmix.spans import Span
from slotmix.tokenizing import Offsets

Mark = tuple[int, int, str]  # A span as a start and an end in code points, and its label.


def too_long(origin: str) -> InputError:
    return InputError(
        f"{origin}: the text is over {limits.TEXT_CHARACTERS:,} characters, the limit for one "
        "record; split it"
    )


def check_size(text: str, origin: str) -> str:
    if len(text) > limits.TEXT_CHARACTERS:
        raise too_long(origin)
    return text


def sized_lines(source: files.Source) -> Iterator[str]:
    """The lines of a file in which each is a record, or part of one."""
    for number, line in enumerate(source.lines(), 1):
        if len(line) > limits.TEXT_CHARACTERS:
            raise too_long(f"{source.name}:{number}")
        yield line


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
    """Labels a sentence. Space at a mark's edge is trimmed, and a word that it ends in is split."""
    text, origin = sentence.text, sentence.origin
    marks = list(marks)
    for start, end, label in marks:
        if not 0 <= start < end <= len(text):
            raise InputError(
                f"{origin}: the {label} span {start}-{end} does not fit a text of {len(text)} "
                "characters; correct or remove it"
            )
    offsets = _cut(sentence.offsets, sorted({edge for mark in marks for edge in mark[:2]}))
    starts = [start for start, _ in offsets]
    found = set()
    for start, end, label in marks:
        first, last = bisect.bisect_left(starts, start), bisect.bisect_left(starts, end)
        if first == last:
            raise InputError(f"{origin}: the {label} span {start}-{end} holds no word; remove it")
        found.add(Span(first, last, unicodedata.normalize("NFC", label)))
    labelled = Sentence(text, offsets, tuple(sorted(found)), sentence.meta, origin)
    for a, b in itertools.pairwise(sorted(found)):
        if b.start < a.end:
            raise InputError(
                f"{origin}: the spans {labelled.value(a)!r:.60} ({a.label}) and "
                f"{labelled.value(b)!r:.60} ({b.label}) overlap; keep one"
            )
    return labelled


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
    wide = _wide(text)
    return [
        (start + bisect.bisect_left(wide, start), end + bisect.bisect_left(wide, end), label)
        for start, end, label in marks
    ]


def from_utf16(text: str, marks: Iterable[Mark]) -> list[Mark]:
    """The inverse of `to_utf16`."""
    wide = [position + before for before, position in enumerate(_wide(text))]
    return [
        (start - bisect.bisect_left(wide, start), end - bisect.bisect_left(wide, end), label)
        for start, end, label in marks
    ]


def _wide(text: str) -> list[int]:
    return [] if text.isascii() else [i for i, char in enumerate(text) if char > "\uffff"]
