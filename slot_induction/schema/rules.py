"""What a schema settles after the model has chosen: edges of values, lists and patterns."""

import collections
import itertools
from collections.abc import Iterable, Iterator, Sequence

import regex

from slot_induction.schema import matching
from slot_induction.schema.known import KnownSlot
from slot_induction.schema.matching import Matcher, key_of
from slot_induction.text import Phrase, phrase
from slotmix.prior.descriptions import NAME_PARTS
from slotmix.sentence import Sentence
from slotmix.spans import Span

USUAL = 0.25  # The share of a slot's examples that must have an affix,
ATTESTED = 3  # and the number of its distinct values that the affix must stand beside.
_TITLE = regex.compile(r"(?i)(?:mrs?|ms|miss|dr|prof|herr|frau|sra?|mme)\.?")
_SMALL_NUMBER = regex.compile(r"\d{1,3}")


class Rules:
    def __init__(self, slots: Iterable[KnownSlot]) -> None:
        self._slots = {slot.name: slot for slot in slots}
        limited = (slot for slot in self._slots.values() if slot.values or slot.pattern)
        self._matchers = {slot.name: Matcher(slot.values, slot.pattern) for slot in limited}
        parts = {slot.nearest: slot.name for slot in reversed(self._slots.values())}
        self._parts = [parts[part] for part in NAME_PARTS] if set(NAME_PARTS) <= set(parts) else []

    def __call__(self, sentence: Sentence) -> Sentence:
        if not self._slots:
            return sentence
        cut = (part for span in sentence.spans or () for part in self._cut(sentence, span))
        return self._matched(self._widened(sentence.with_spans(cut)))

    def _cut(self, sentence: Sentence, span: Span) -> list[Span]:
        """Of a name in several words, the first that is no title is the first name."""
        offsets, (first, end, label) = sentence.offsets, span
        starts = [first, *(i for i in range(first + 1, end) if offsets[i - 1][1] < offsets[i][0])]
        if label not in self._parts or len(starts) == 1:
            return [span]
        if _TITLE.fullmatch(sentence.value(Span(first, starts[1], label))):
            starts = starts[1:]
        edges = itertools.pairwise([*starts[:2], end])
        labels = self._parts[-len(starts[:2]) :]
        return [Span(*own, label).scored(span.score) for own, label in zip(edges, labels)]

    def _widened(self, sentence: Sentence) -> Sentence:
        """Each span with the longest affixes of its slot that stand beside it, and are free."""
        spans, words = list(sentence.spans or ()), phrase(sentence.words)
        for n, span in enumerate(spans):
            if slot := self._slots.get(span.label):
                before = words[spans[n - 1].end if n else 0 : span.start]
                after = words[span.end : spans[n + 1].start if spans[n + 1 :] else None]
                left = max((len(a) for a in slot.prefixes if before[-len(a) :] == a), default=0)
                right = max((len(a) for a in slot.suffixes if after[: len(a)] == a), default=0)
                spans[n] = Span(span.start - left, span.end + right, span.label).scored(span.score)
        return sentence.with_spans(spans)

    def _matched(self, sentence: Sentence) -> Sentence:
        """A slot with a list or a pattern takes what matches it, and nothing else.

        Where the model gave those very words to a slot, that stands if a match proves little.
        """
        kept, standing = [], {}
        for span in sentence.spans or ():
            value = sentence.value(span)
            fitting = [name for name, own in self._matchers.items() if own.fits(value)]
            if span.label in fitting or span.label not in self._matchers:
                kept.append(span)
                listed = not any(self._slots[name].pattern for name in fitting)
                if span.label in fitting or listed or _SMALL_NUMBER.fullmatch(value):
                    standing[span[:2]] = span
        found = matching.added(sentence.with_spans(kept), self._matchers).spans or ()
        return sentence.with_spans(standing.get(span[:2], span) for span in found)


def with_affixes(slots: Iterable[KnownSlot], tagged: Sequence[Sentence]) -> Iterator[KnownSlot]:
    """Finds the words that examples have and the model leaves out, such as "people" after "4"."""
    places = collections.defaultdict(list)
    for sentence in tagged:
        words = phrase(sentence.words)
        for start, end, label in sentence.spans or ():
            places[label].append((words[:start][::-1], words[start:end], words[end:]))
    for slot in slots:
        examples, own = list(map(key_of, slot.examples)), places[slot.name]
        prefixes = _suffixes([e[::-1] for e in examples], [(v, before) for before, v, _ in own])
        suffixes = _suffixes(examples, [(value, after) for _, value, after in own])
        yield slot._replace(prefixes=tuple(p[::-1] for p in prefixes), suffixes=tuple(suffixes))


def _suffixes(
    examples: Sequence[Phrase], followed: Sequence[tuple[Phrase, Phrase]]
) -> list[Phrase]:
    ends = collections.Counter(own[n:] for own in examples for n in range(1, len(own)))
    return [
        end
        for end, count in ends.items()
        if count >= USUAL * len(examples)
        and len({value for value, after in followed if after[: len(end)] == end}) >= ATTESTED
    ]
