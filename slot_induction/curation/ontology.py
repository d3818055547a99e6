"""The slots after curation: canonical values, their spellings, and which slots are closed."""

import collections
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from slot_induction.curation.edits import Edits
from slot_induction.schema.matching import key_of
from slot_induction.text import Phrase
from slotmix import value_types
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
    """A slot, with its values, the commonest first. A `list` takes no others."""

    name: str
    type: str
    description: str | None
    values: list[Value]

    @property
    def closed(self) -> bool:
        return self.type == "list"

    @property
    def frequency(self) -> int:
        return sum(value.mentions for value in self.values)

    def as_json(self) -> dict[str, Any]:
        values = [{"text": t, "count": n, "synonyms": others} for t, n, others in self.values]
        head = {"name": self.name, "frequency": self.frequency, "closed": self.closed}
        return head | self._asdict() | {"values": values}


def looks_closed(counts: Sequence[int]) -> bool:
    """Whether a slot has few values and is unlikely to show another.

    The chance that the next mention is new is about the share of mentions whose value was seen
    only once (the Good-Turing estimate).
    """
    mentions = sum(counts)
    settled = mentions >= CLOSED_MENTIONS and counts.count(1) <= CLOSED_UNSEEN * mentions
    return settled and len(counts) <= CLOSED_VALUES


def collect(
    tagged: Iterable[Sentence], edits: Edits, types: Mapping[str, str]
) -> list[CuratedSlot]:
    """The slots that have a value, a list or a pattern: the model's in order, then any others."""
    mentions = collections.defaultdict[str, collections.Counter[tuple[str, str]]](
        collections.Counter, {slot: collections.Counter() for slot in edits.slots}
    )
    for sentence in tagged:
        for span in sentence.spans or ():
            text = " ".join(sentence.value(span).split())
            given = str(rasa.details(sentence, span).get("value", "")).strip()
            value = edits.canonical(span.label, given or text) or given or text
            mentions[span.label][text, value] += 1
    slots = []
    for name, counted in mentions.items():
        searches = [search for search in edits.searches if search.slot == name]
        declared: list[tuple[str, str]] = [*edits.spellings.get(name, {}).values()]
        declared += [(v, v) for s in searches for v in s.values if not edits.canonical(name, v)]
        values = _values([*((spelling, 0) for spelling in declared), *counted.most_common()])
        values = _listed(name, values, edits) if name in edits.limited else values
        kind = types.get(name) or value_types.type_of({v.text: v.mentions for v in values})
        said = name in {*edits.closed, *edits.types} or any(s.pattern for s in searches)
        if kind == "text" and not said and looks_closed([value.mentions for value in values]):
            kind = "list"
        if values or searches:
            kind = "text" if kind == "list" and not values else kind
            slots.append(CuratedSlot(name, kind, edits.descriptions.get(name), values))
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
