"""Labelled runs of tokens, and the tag schemes that spell them."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from slotmix.errors import InputError


class _Run(NamedTuple):
    start: int
    end: int
    label: str


class Span(_Run):
    """Tokens `start` up to, not including, `end`, under a `label`.

    A predicted span also has a `score` from 0 to 1, and may have the `normal` form of its value,
    such as 4 for "four people". Those are no part of the tuple, so the span still equals the gold
    one that it found.
    """

    score: float | None = None
    normal: Any = None

    def scored(self, score: float | None) -> "Span":
        span = Span(*self)
        span.score = score
        return span

    def with_normal(self, normal: Any) -> "Span":
        span = self.scored(self.score)
        span.normal = normal
        return span


def split_tag(tag: str) -> tuple[str, str]:
    """Returns (prefix, label): ("B", "city") for B-city, and ("O", "") for O."""
    if tag == "O":
        return "O", ""
    if len(tag) < 3 or tag[0] not in "BIESMLU" or tag[1] != "-":
        raise InputError(f"unknown tag {tag!r}: a tag is O, or a prefix and a type such as B-city")
    return tag[0], tag[2:]


def from_tags(tags: Sequence[str]) -> tuple[Span, ...]:
    """Decodes BIO, IOB1, IO, BIOES, BMES or BILOU. A tag that continues nothing opens a span."""
    spans: list[Span] = []
    open_label = None
    for position, tag in enumerate(tags):
        if tag == "O":
            open_label = None
            continue
        prefix, label = split_tag(tag)
        if prefix in "IMEL" and label == open_label:
            spans[-1] = Span(spans[-1].start, position + 1, label)
        else:
            spans.append(Span(position, position + 1, label))
        open_label = label if prefix in "BIM" else None
    return tuple(spans)


def to_tags(spans: Iterable[Span], length: int) -> list[str]:
    """Encodes as BIO."""
    tags = ["O"] * length
    for start, end, label in spans:
        tags[start:end] = [f"B-{label}"] + [f"I-{label}"] * (end - start - 1)
    return tags
