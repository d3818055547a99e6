"""A person's edits to induced slots, and what they do to tagged text."""

import dataclasses
import functools
import hashlib
import json
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from slot_induction.model import SlotModel
from slot_induction.text import Phrase, caseless, phrase
from slotmix.sentence import Sentence
from slotmix.spans import Span

VALUES_FIELD = "slot_values"


@functools.lru_cache(1 << 16)
def key_of(value: str) -> Phrase:
    """What makes two texts one spelling: their words, whatever the case, width and spacing."""
    return phrase(Sentence.from_text(caseless(value)).words)


def fingerprint(model: SlotModel) -> str:
    """Tells inductions apart by their words and slots. Floats would differ between machines."""
    identity = json.dumps([model.vocabulary.words, sorted(model.names.items())])
    return "id-" + hashlib.sha256(identity.encode()).hexdigest()[:10]


class Move(NamedTuple):
    """Sends a value to the slot `to`, or with None drops it. `origin` is "file:line"."""

    value: str
    to: str | None
    origin: str


class Spelling(NamedTuple):
    """One way to write the canonical `value`."""

    text: str
    value: str


@dataclasses.dataclass(frozen=True)
class Edits:
    """Checked edits. They apply in the order of these fields.

    Attributes:
      names: the new name of each induced slot; None drops it.
      moves: by induced slot and spelling.
      spellings: by new name and spelling. A canonical value is a spelling of itself.
      limited: the slots that take no value but those in `spellings`.
      closed: whether a slot's values make an enum, where the user has said.
      descriptions: by new name.
      source: the YAML that all this was read from.
    """

    names: Mapping[str, str | None]
    moves: Mapping[tuple[str, Phrase], Move]
    spellings: Mapping[str, Mapping[Phrase, Spelling]]
    limited: frozenset[str]
    closed: Mapping[str, bool]
    descriptions: Mapping[str, str]
    source: str

    def slot_of(self, induced: str, value: str) -> str | None:
        """The slot in which a value of an induced slot ends up, if any."""
        key = key_of(value)
        slot = move.to if (move := self.moves.get((induced, key))) else self.names[induced]
        return None if slot in self.limited and key not in self.spellings[slot] else slot

    def canonical(self, slot: str, value: str) -> str:
        spelling = self.spellings.get(slot, {}).get(key_of(value))
        return spelling.value if spelling else value

    def relabel(self, sentence: Sentence) -> Iterator[Span]:
        """From spans under induced names to those that are kept, under their new names."""
        for span in sentence.spans or ():
            if slot := self.slot_of(span.label, sentence.value(span)):
                yield Span(span.start, span.end, slot).scored(span.score)

    def with_values(self, sentence: Sentence) -> Sentence:
        """Adds the canonical values of each slot as a field, if the edits name any."""
        if not self.spellings:
            return sentence
        values: dict[str, list[str]] = {}
        for span in sentence.spans or ():
            value = self.canonical(span.label, sentence.value(span))
            values.setdefault(span.label, []).append(value)
        return dataclasses.replace(sentence, meta={**sentence.meta, VALUES_FIELD: values})
