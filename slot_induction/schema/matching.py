"""Finds the values that a list or a regular expression gives, as whole tokens."""

import collections
import functools
from collections.abc import Collection, Iterable, Iterator, Mapping

import regex

from slot_induction.text import Phrase, caseless, phrase
from slotmix.errors import InputError
from slotmix.sentence import Sentence
from slotmix.spans import Span

LONGEST_MATCH = 24  # Tokens. An IBAN or a postal address has fewer.
_SECONDS = 5  # For one match.


@functools.lru_cache(1 << 16)
def key_of(value: str) -> Phrase:
    """What makes two texts one spelling: their words, whatever the case, width and spacing."""
    return phrase(Sentence.from_text(caseless(value)).words)


class Phrases:
    """A set of phrases to look for."""

    def __init__(self, phrases: Iterable[Phrase]) -> None:
        self.all, self._lengths = set(filter(None, phrases)), collections.defaultdict(set)
        for known in self.all:
            self._lengths[known[0]].add(len(known))

    def ends(self, words: Phrase, start: int) -> list[int]:
        """Where those end that begin at `start`."""
        ends = (start + length for length in self._lengths.get(words[start], ()))
        return [end for end in ends if end <= len(words) and words[start:end] in self.all]

    def find(self, words: Phrase) -> list[tuple[int, int]]:
        """The start and end of each: from the left, the longest first."""
        if self._lengths.keys().isdisjoint(words):
            return []
        return _leftmost(self.ends(words, start) for start in range(len(words)))

    def count(self, sentences: Iterable[Phrase]) -> collections.Counter[Phrase]:
        return collections.Counter(own[a:b] for own in sentences for a, b in self.find(own))


class Matcher:
    """Listed values in any case, and what a pattern matches. ^ and $ are the ends of a value."""

    def __init__(self, values: Collection[str] = (), pattern: str = "") -> None:
        spaced = (phrase(value.split()) for value in values)  # As text in tokens may have them.
        self._listed = Phrases([*map(key_of, values), *spaced])
        try:
            self._pattern = regex.compile(pattern) if pattern else None
        except regex.error as error:
            raise InputError(f"{pattern!r:.60} is not a regular expression ({error})") from None

    def fits(self, value: str) -> bool:
        return key_of(value) in self._listed.all or bool(self._match(value))

    def find(self, sentence: Sentence) -> list[tuple[int, int]]:
        """The first token and the end of each match: from the left, the longest first."""
        words = phrase(sentence.words)
        return _leftmost(
            [*self._listed.ends(words, start), *self._matched_ends(sentence, start)]
            for start in range(len(words))
        )

    def _matched_ends(self, sentence: Sentence, start: int) -> Iterator[int]:
        for end in range(start + 1, min(start + LONGEST_MATCH, len(sentence)) + 1):
            value = sentence.value(Span(start, end, ""))
            if self._match(value):
                yield end
            elif not self._match(value, partial=True):
                return

    def _match(self, value: str, partial: bool = False) -> object:
        try:
            return self._pattern and self._pattern.fullmatch(
                value, partial=partial, timeout=_SECONDS
            )
        except TimeoutError:
            raise InputError(
                f"a pattern takes too long on {value!r:.40}; put no repeat inside another"
            ) from None


def added(sentence: Sentence, matchers: Mapping[str, Matcher]) -> Sentence:
    """A match replaces the spans that it overlaps, unless a longer one holds it."""
    spans = list(sentence.spans or ())
    for name, matcher in matchers.items():
        for start, end in matcher.find(sentence):
            crossed = [span for span in spans if span.start < end and start < span.end]
            if not any(a <= start and end <= b and b - a > end - start for a, b, _ in crossed):
                spans = [span for span in spans if span not in crossed]
                spans.append(Span(start, end, name).scored(1.0))
    return sentence.with_spans(sorted(spans))


def _leftmost(ends_by_start: Iterable[list[int]]) -> list[tuple[int, int]]:
    found: list[tuple[int, int]] = []
    for start, ends in enumerate(ends_by_start):
        if ends and not (found and start < found[-1][1]):
            found.append((start, max(ends)))
    return found
