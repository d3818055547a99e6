"""Cutting a labelled document into its sentences."""

import itertools
import re
from collections.abc import Iterable, Iterator

from slotmix.formats import annotations
from slotmix.sentence import Sentence
from slotmix.spans import Span

_NEW_LINE = re.compile("[\n\r\u2028\u2029]")
_STOPS = set(".!?…。！？।؟")
_CLOSERS = set("\"'”’)]»」』）")
_LONGEST_SENTENCE = 128  # In tokens.


def split_long(records: Iterable[Sentence]) -> list[Sentence]:
    """The sentences of each long record. A shorter one is kept whole, whatever stops it has."""
    split = (split_document(r) if len(r) > _LONGEST_SENTENCE else [r] for r in records)
    return list(itertools.chain.from_iterable(split))


def split_document(document: Sentence) -> list[Sentence]:
    """Cuts at line ends and after full stops, but never inside a span.

    The parts have the document's tokens between them, in order. So tags predicted for the parts,
    put end to end, are tags for the document, in its own offsets.
    """
    edges = [0, *_starts(document), len(document)]
    if len(edges) == 2 or (document.spans is None and annotations.OVERLAPPING in document.meta):
        return [document]
    spans, parts = list(reversed(document.spans or ())), []
    for first, last in itertools.pairwise(edges):
        begin, end = document.offsets[first][0], document.offsets[last - 1][1]
        offsets = tuple((a - begin, b - begin) for a, b in document.offsets[first:last])
        own = []
        while spans and spans[-1].start < last:
            span = spans.pop()
            own.append(Span(span.start - first, span.end - first, span.label).scored(span.score))
        labelled = None if document.spans is None else tuple(own)
        meta = annotations.within(document.meta, begin, end)
        text, origin = document.text[begin:end], document.origin
        parts.append(Sentence(text, offsets, labelled, meta, origin, document.tokenized))
    return parts


def _starts(document: Sentence) -> Iterator[int]:
    """The tokens that begin a sentence, but for the first."""
    tokens, tags, offsets = document.tokens, document.tags, document.offsets
    stopped, first = False, 0
    for index in range(1, len(tokens)):
        before, token = tokens[index - 1], tokens[index]
        if before in _STOPS:
            word = tokens[index - 2] if index > first + 1 else ""
            stopped = before != "." or not (word[:1].isupper() and len(word) < 4)  # Not Mr. or J.
        elif before not in _CLOSERS:
            stopped = False
        gap = document.text[offsets[index - 1][1] : offsets[index][0]]
        trailing = token in _STOPS or (token in _CLOSERS and not gap)
        opens = stopped and not trailing and not token[0].islower() and (gap or before > "\x7f")
        if (opens or _NEW_LINE.search(gap)) and not tags[index].startswith("I-"):
            yield (first := index)
