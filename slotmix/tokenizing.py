"""Cuts raw text into words, punctuation, and characters of scripts that use no spaces."""

import functools
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import regex

Offsets = tuple[tuple[int, int], ...]

# Scripts that put no space between words get a token a character; models learn the longer units.
UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]"
_LETTER = rf"[\w--{UNSPACED}]"  # Unlike `re`, `regex` counts combining marks in \w.
_HYPHEN, _POINT, _VISIBLE = "['’&-]", "[.,:/]", r"[^\s\p{Cf}\p{Cc}]"
_WORD = rf"LETTER++(?:(?:{_HYPHEN}|(?<=\d){_POINT}(?=\d))LETTER++)*+"
_TOKEN = regex.compile(_WORD.replace("LETTER", _LETTER) + rf"|(?={_VISIBLE})\X", regex.VERSION1)
_ASCII_TOKEN = re.compile(_WORD.replace("LETTER", r"\w") + "|[!-~]", re.ASCII)  # Twice as fast.

# The last kind is of the characters that make one grapheme with a neighbour, as a mark does.
_KINDS = [_LETTER, rf"[\d&&{_LETTER}]", _HYPHEN, _POINT, _VISIBLE]
_KINDS += [r"[^\p{GCB=Other}\p{GCB=LV}\p{GCB=LVT}\p{GCB=Control}\r\n]"]


@functools.lru_cache(1 << 15)
def place(start: int, end: int) -> tuple[int, int]:
    """`(start, end)`, as an object that sentences share. A token then takes 8 bytes, not 64."""
    return start, end


def cut(text: str) -> Offsets:
    """The start and end of each token."""
    tokens = (_ASCII_TOKEN if text.isascii() else _TOKEN).finditer(text)
    return tuple(itertools.starmap(place, [token.span() for token in tokens]))


def cut_each(texts: Iterable[str]) -> Iterator[Offsets]:
    """`map(cut, texts)`, several times faster. It reads ahead."""
    remaining = iter(texts)
    while batch := list(itertools.islice(remaining, 1000)):
        yield from _cut_batch(batch)


def _cut_batch(texts: Sequence[str]) -> list[Offsets]:
    lengths = np.fromiter(map(len, texts), np.int64, len(texts))
    begins = np.concatenate([[0], np.cumsum(lengths + 1)])
    letter, digit, hyphen, point, visible, clinging = _kinds("\n".join(["", *texts, ""]))
    word = letter[1:].copy()
    word[:-1] |= hyphen[1:-1] & letter[:-2] & letter[2:] | point[1:-1] & digit[:-2] & digit[2:]
    inside, joined = word | visible[1:], word & np.roll(word, 1)  # Joined to the one before.
    starts = np.flatnonzero(inside & ~joined)
    ends = np.flatnonzero(inside & ~np.roll(joined, -1)) + 1
    firsts = np.searchsorted(starts, begins)
    shift = np.repeat(begins[:-1], np.diff(firsts))
    keys, which = np.unique((starts - shift) << 32 | ends - shift, return_inverse=True)
    shared = map(place, (keys >> 32).tolist(), (keys & 0xFFFFFFFF).tolist())
    places = tuple(np.fromiter(shared, object)[which].tolist())
    found = [places[first:last] for first, last in itertools.pairwise(firsts.tolist())]
    clingers = np.diff(np.searchsorted(np.flatnonzero(clinging), begins))
    for index in np.flatnonzero(clingers).tolist():
        found[index] = cut(texts[index])
    return found


def _kinds(text: str) -> np.ndarray:
    """Whether each character is of each kind, [kinds, characters]."""
    points = np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)
    table = np.zeros(points.max() + 1, np.uint8)
    table[points] = 1
    used = np.flatnonzero(table)
    table[used] = list(map(_bits, used.tolist()))
    return table[points] & (1 << np.arange(len(_KINDS), dtype=np.uint8))[:, None] > 0


@functools.cache
def _bits(point: int) -> int:
    found = [regex.match(kind, chr(point), regex.VERSION1) for kind in _KINDS]
    return sum(1 << index for index, match in enumerate(found) if match)
