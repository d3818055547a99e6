"""Cuts a text into what a model can read. Given more than it knows, it leaves the rest out."""

from collections.abc import Iterator, Sequence

import regex

# Such as `Mr.`, `J.`, `e.g.` and `3.`. In doubt, a text stays whole.
_ABBREVIATION = r"(?:\b\p{Lu}\p{Ll}{1,3}|\b\p{L}|\d)\."
_CLOSERS = r"[\p{Pe}\p{Pf}\p{Pi}\"']{0,3}"
_BETWEEN_SENTENCES = regex.compile(
    rf"(?<=\p{{Sentence_Terminal}}{_CLOSERS})(?<!{_ABBREVIATION})\s+(?=\W{{0,3}}[\p{{Lu}}\p{{Lo}}])"
    r"|(?<=\s[.!?])\s+(?=\w)"  # Tokenised text may have no capitals.
    r"|(?<=[。！？])(?=\w)"
)


def sentences(text: str) -> list[str]:
    return _BETWEEN_SENTENCES.split(text)


def mostly_single(texts: Sequence[str]) -> bool:
    """Whether nineteen in twenty texts are one sentence."""
    sample = texts[:: len(texts) // 10_000 + 1]
    return sum(len(sentences(text)) > 1 for text in sample) < len(sample) / 20


def chunks(pieces: Sequence[str], room: int) -> Iterator[slice]:
    """Covers a sentence by runs of at most `room` pieces, cut between words where possible."""
    start = 0
    while len(pieces) - start > room:
        cuts = range(start + room, start, -1)
        end = next((cut for cut in cuts if pieces[cut].startswith("▁")), start + room)
        yield slice(start, end)
        start = end
    yield slice(start, None)
