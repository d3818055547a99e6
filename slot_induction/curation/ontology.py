"""The slots after curation: canonical values, their spellings, and which slots are closed."""

import collections
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from slot_induction.curation.edits import Edits, key_of
from slot_induction.text import Phrase
from slotmix.errors import note
from slotmix.formats import rasa
from slotmix.sentence import Sentence

CLOSED_VALUES, CLOSED_MENTIONS, CLOSED_UNSEEN = 12, 30, 0.02


class Value(NamedTuple):
    """A canonical value. `mentions` counts those of its synonyms too."""

    text: str
    mentions: int
    synonyms: list[str]


class CuratedSlot(NamedTuple):
    """A slot, with its values, the commonest first. A closed slot takes no others."""

    name: str
    closed: bool
    description: str | None
    values: list[Value]

    @property
    def frequency(self) -> int:
        return sum(value.mentions for value in self.values)

    def as_json(self) -> dict[str, Any]:
        values = [{"text": t, "count": n, "synonyms": others} for t, n, others in self.values]
        return (
            {"name": self.name, "frequency": self.frequency} | self._asdict() | {"values": values}
        )


def looks_closed(counts: Sequence[int]) -> bool:
    """Whether a slot has few values and is unlikely to show another.

    The chance that the next mention is new is about the share of mentions whose value was seen
    only once (the Good-Turing estimate).
    """
    mentions = sum(counts)
    settled = mentions >= CLOSED_MENTIONS and counts.count(1) <= CLOSED_UNSEEN * mentions
    return settled and len(counts) <= CLOSED_VALUES


def collect(tagged: Iterable[Sentence], edits: Edits) -> list[CuratedSlot]:
    """The slots that have a value: the induced ones in their order, then any others."""
    order = filter(None, [*edits.names.values(), *(move.to for move in edits.moves.values())])
    mentions: dict[str, collections.Counter[tuple[str, str]]]
    mentions = collections.defaultdict(
        collections.Counter, {k: collections.Counter() for k in order}
    )
    for sentence in tagged:
        for span in sentence.spans or ():
            text = " ".join(sentence.value(span).split())
            given = str(rasa.details(sentence, span).get("value", "")).strip()
            mentions[span.label][text, edits.canonical(span.label, given or text)] += 1
    slots = []
    for name, counted in mentions.items():
        declared = [(spelling, 0) for spelling in edits.spellings.get(name, {}).values()]
        values = _values([*declared, *counted.most_common()])
        if values := _listed(name, values, edits) if name in edits.limited else values:
            closed = edits.closed.get(name, looks_closed([value.mentions for value in values]))
            slots.append(CuratedSlot(name, closed, edits.descriptions.get(name), values))
    return slots


def _listed(slot: str, values: Sequence[Value], edits: Edits) -> list[Value]:
    """A user's list is the whole slot. Only spans that were already marked can be outside it."""
    others = [value.text for value in values if key_of(value.text) not in edits.spellings[slot]]
    if others:
        note(f"{slot}: marked, but not in its `closed` list: {', '.join(others):.200}")
    return [value for value in values if value.text not in others]


def _values(mentions: Iterable[tuple[tuple[str, str], int]]) -> list[Value]:
    """Groups counted (spelling, value) pairs. Of texts with one key, the first is shown."""
    counts: collections.Counter[Phrase] = collections.Counter()
    groups: dict[Phrase, dict[Phrase, str]] = {}
    for (text, value), count in mentions:
        counts[key := key_of(value)] += count
        groups.setdefault(key, {key: value}).setdefault(key_of(text), text)
    return [Value(groups[k][k], n, list(groups[k].values())[1:]) for k, n in counts.most_common()]
