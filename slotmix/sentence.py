"""The records that every command carries: a sentence, and a pair of translations."""

import dataclasses
import itertools
import operator
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import regex

from slotmix import spans as spans_lib
from slotmix import tokenizing
from slotmix.errors import InputError
from slotmix.spans import Span

_IS_UNSPACED = regex.compile(rf"{tokenizing.UNSPACED}|[\u3000-\u303f\uff00-\uff65]")


@dataclasses.dataclass(frozen=True, slots=True)
class Sentence:
    """A user's text, unchanged, with its tokens and whatever came with it.

    Attributes:
      text: exactly what the user gave.
      offsets: the start and end of each token in `text`, in code points.
      spans: labelled runs of tokens, in order. None is "not labelled"; () is "labelled, all O".
      meta: other fields of the record, such as `id`, `intent` and `document`.
      origin: "file:line", for messages.
      tokenized: whether the user gave the tokens, which a tagger then keeps as they are.
    """

    text: str
    offsets: tuple[tuple[int, int], ...]
    spans: tuple[Span, ...] | None = None
    meta: Mapping[str, Any] = dataclasses.field(default_factory=dict, hash=False)
    origin: str = dataclasses.field(default="", compare=False)
    tokenized: bool = dataclasses.field(default=False, compare=False)

    @classmethod
    def from_text(cls, text: str, **fields: Any) -> Self:
        """Tokenises raw text into words, punctuation, and characters of unspaced scripts."""
        return cls(text, tokenizing.cut(text), **fields)

    @classmethod
    def from_tokens(
        cls, tokens: Sequence[str], tags: Sequence[str] | None = None, **fields: Any
    ) -> Self:
        """Keeps the given tokens. The text joins them by spaces, but for unspaced scripts."""
        text, gaps = " ".join(tokens), [1] * len(tokens)
        if not text.isascii() and _IS_UNSPACED.search(text):
            spaced = [_IS_UNSPACED.match(token) is None for token in tokens]
            gaps = [a and b for a, b in itertools.pairwise([*spaced, False])]
            text = "".join(token + " " * gap for token, gap in zip(tokens, gaps))
        lengths = list(map(len, tokens))
        starts = [0, *itertools.accumulate(map(operator.add, lengths, gaps))]
        offsets = tuple(map(tokenizing.place, starts, map(operator.add, starts, lengths)))
        if tags is not None:
            if len(tags) != len(tokens):
                where = fields.get("origin") or repr(text)
                raise InputError(f"{where}: {len(tokens)} tokens but {len(tags)} tags")
            fields["spans"] = spans_lib.from_tags(tags)
        return cls(text, offsets, tokenized=True, **fields)

    def __len__(self) -> int:
        return len(self.offsets)

    @property
    def tokens(self) -> list[str]:
        """The tokens as the user wrote them."""
        text = self.text
        return [text[start:end] for start, end in self.offsets]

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
        kept = None if spans is None else tuple(spans)
        return type(self)(self.text, self.offsets, kept, self.meta, self.origin, self.tokenized)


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
    given = list(utterances)
    cuts = tokenizing.cut_each(text for text in given if isinstance(text, str))
    return [
        Sentence(one, next(cuts)) if isinstance(one, str) else _as_sentence(one, index)
        for index, one in enumerate(given)
    ]


def _as_sentence(utterance: Utterance, index: int) -> Sentence:
    if isinstance(utterance, Sentence):
        return utterance
    if isinstance(utterance, Sequence) and all(isinstance(token, str) for token in utterance):
        return Sentence.from_tokens(utterance)
    raise InputError(f"utterance {index} is {utterance!r:.60}: give text or a list of tokens")
