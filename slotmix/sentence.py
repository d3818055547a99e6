"""The records that every command carries: a sentence, and a pair of translations."""

import dataclasses
import itertools
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import regex

from slotmix import spans as spans_lib
from slotmix.errors import InputError
from slotmix.spans import Span

# Scripts that put no space between words get a token a character; models learn the longer units.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]"
_LETTER = rf"[\w--{_UNSPACED}]"  # Unlike `re`, `regex` counts combining marks in \w.
_WORD = rf"{_LETTER}+(?:(?:['’&-]|(?<=\d)[.,:/](?=\d)){_LETTER}+)*"
_TOKEN = regex.compile(rf"{_WORD}|(?=[^\s\p{{Cf}}\p{{Cc}}])\X", regex.VERSION1)
# The same tokens for ASCII text, found twice as fast.
_ASCII_TOKEN = re.compile(r"\w++(?:['&-]\w++|[.,:/](?<=\d.)(?=\d)\w++)*+|[!-~]", re.ASCII)
_IS_UNSPACED = regex.compile(rf"{_UNSPACED}|[\u3000-\u303f\uff00-\uff65]")


@dataclasses.dataclass(frozen=True, slots=True)
class Sentence:
    """A user's text, unchanged, with its tokens and whatever came with it.

    Attributes:
      text: exactly what the user gave.
      offsets: the start and end of each token in `text`, in code points.
      spans: labelled runs of tokens, in order. None is "not labelled"; () is "labelled, all O".
      meta: other fields of the record, such as `id`, `intent` and `document`.
      origin: "file:line", for messages.
    """

    text: str
    offsets: tuple[tuple[int, int], ...]
    spans: tuple[Span, ...] | None = None
    meta: Mapping[str, Any] = dataclasses.field(default_factory=dict, hash=False)
    origin: str = dataclasses.field(default="", compare=False)

    @classmethod
    def from_text(cls, text: str, **fields: Any) -> Self:
        """Tokenises raw text into words, punctuation, and characters of unspaced scripts."""
        tokens = (_ASCII_TOKEN if text.isascii() else _TOKEN).finditer(text)
        return cls(text, tuple([token.span() for token in tokens]), **fields)

    @classmethod
    def from_tokens(
        cls, tokens: Sequence[str], tags: Sequence[str] | None = None, **fields: Any
    ) -> Self:
        """Keeps the given tokens. The text joins them by spaces, but for unspaced scripts."""
        offsets: list[tuple[int, int]] = []
        pieces, end, was_unspaced = [], 0, False
        for token in tokens:
            unspaced = not token.isascii() and _IS_UNSPACED.match(token) is not None
            gap = "" if not offsets or unspaced or was_unspaced else " "
            pieces.append(gap + token)
            offsets.append((end + len(gap), end := end + len(gap) + len(token)))
            was_unspaced = unspaced
        if tags is not None:
            if len(tags) != len(tokens):
                where = fields.get("origin") or repr("".join(pieces))
                raise InputError(f"{where}: {len(tokens)} tokens but {len(tags)} tags")
            fields["spans"] = spans_lib.from_tags(tags)
        return cls("".join(pieces), tuple(offsets), **fields)

    def __len__(self) -> int:
        return len(self.offsets)

    @property
    def tokens(self) -> list[str]:
        """The tokens as the user wrote them."""
        return [self.text[start:end] for start, end in self.offsets]

    @property
    def words(self) -> list[str]:
        """The tokens as models see them, in NFC."""
        if self.text.isascii():
            return self.tokens
        return [unicodedata.normalize("NFC", token) for token in self.tokens]

    @property
    def tags(self) -> list[str]:
        """A BIO tag for each token."""
        return spans_lib.to_tags(self.spans or (), len(self))

    def extent(self, span: Span) -> tuple[int, int]:
        """The start and end of a span in `text`."""
        return self.offsets[span.start][0], self.offsets[span.end - 1][1]

    def value(self, span: Span) -> str:
        """The text of a span."""
        return self.text[slice(*self.extent(span))]

    def pieces(self) -> list[tuple[str, str | None]]:
        """The whole text, cut into (text, label) at the edges of spans, for highlighting."""
        spans = self.spans or ()
        cuts = [0, *itertools.chain.from_iterable(map(self.extent, spans)), len(self.text)]
        labels = [label for span in spans for label in (None, span.label)] + [None]
        return [(self.text[a:b], k) for a, b, k in zip(cuts, cuts[1:], labels) if a < b]

    def with_spans(self, spans: Iterable[Span] | None) -> Self:
        """The same record under other labels, or with None under none."""
        return dataclasses.replace(self, spans=None if spans is None else tuple(spans))


class Pair(NamedTuple):
    """A sentence and its translation. Consecutive pairs of one `document` are its running text."""

    source: str
    target: str
    document: str | None = None


Utterance = str | Sequence[str] | Sentence


def as_sentences(utterances: Iterable[Utterance]) -> list[Sentence]:
    """Takes what a Python caller has: raw strings, lists of tokens, or sentences."""
    if isinstance(utterances, str):
        raise InputError("expected a list of utterances, not one string: put it in a list")
    return [_as_sentence(utterance, index) for index, utterance in enumerate(utterances)]


def _as_sentence(utterance: Utterance, index: int) -> Sentence:
    if isinstance(utterance, Sentence):
        return utterance
    if isinstance(utterance, str):
        return Sentence.from_text(utterance)
    if isinstance(utterance, Sequence) and all(isinstance(token, str) for token in utterance):
        return Sentence.from_tokens(utterance)
    raise InputError(f"utterance {index} is {utterance!r:.60}: give text or a list of tokens")
