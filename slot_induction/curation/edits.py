"""A person's edits to a model's slots, and what they do to tagged text."""

import dataclasses
import hashlib
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from slot_induction.model import SlotModel
from slot_induction.schema import matching
from slot_induction.schema.matching import key_of
from slot_induction.text import Phrase
from slotmix import storage
from slotmix.errors import InputError
from slotmix.sentence import Sentence, Utterance
from slotmix.spans import Span

VALUES_FIELD = "slot_values"


class Model(Protocol):
    """What can be curated: a `SlotModel`, or a tagger of `mixseq`."""

    @property
    def labels(self) -> Sequence[str]: ...

    def predict(self, utterances: Iterable[Utterance]) -> list[Sentence]: ...

    def save(self, folder: storage.PathLike) -> Any: ...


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


class Search(NamedTuple):
    """Looks for a slot's `values` or its `pattern`. `origin` is "file:line"."""

    slot: str
    values: Sequence[str]
    pattern: str
    matcher: matching.Matcher
    origin: str


@dataclasses.dataclass(frozen=True)
class Edits:
    """Checked edits. They apply in the order of these fields.

    Attributes:
      names: the new name of each of the model's slots; None drops it.
      moves: by the model's slot and spelling.
      searches: for values that the model missed.
      spellings: by new name and spelling. A canonical value is a spelling of itself.
      limited: the slots that take no value but those in `spellings`.
      closed, types, descriptions: by new name, where the user has said.
      source: the YAML that all this was read from.
    """

    names: Mapping[str, str | None]
    moves: Mapping[tuple[str, Phrase], Move]
    searches: Sequence[Search]
    spellings: Mapping[str, Mapping[Phrase, Spelling]]
    limited: frozenset[str]
    closed: Mapping[str, bool]
    types: Mapping[str, str]
    descriptions: Mapping[str, str]
    source: str

    @property
    def slots(self) -> list[str]:
        """The new names: of the model's slots in their order, then of those that edits make."""
        made = [*(move.to for move in self.moves.values()), *(s.slot for s in self.searches)]
        return list(dict.fromkeys(filter(None, [*self.names.values(), *made])))

    def slot_of(self, induced: str, value: str) -> str | None:
        """The slot in which a value of one of the model's slots ends up, if any."""
        move = self.moves.get((induced, key_of(value)))
        slot = move.to if move else self.names[induced]
        return slot if slot and self._takes(slot, value) else None

    def canonical(self, slot: str, value: str) -> str | None:
        """None for a value that the edits do not name."""
        spelling = self.spellings.get(slot, {}).get(key_of(value))
        return spelling.value if spelling else None

    def relabel(self, sentence: Sentence) -> Iterator[Span]:
        """From spans under the model's names to those that are kept, under their new names."""
        for span in sentence.spans or ():
            if slot := self.slot_of(span.label, sentence.value(span)):
                yield Span(span.start, span.end, slot).scored(span.score)

    def searched(self, sentence: Sentence) -> Sentence:
        """With what the lists and patterns find.

        A list relabels nothing, since it cannot tell `from Oslo` from `to Oslo` as the model does.
        """
        for slot, _, pattern, matcher, origin in self.searches:
            old = {span[:2]: span for span in sentence.spans or ()}
            try:
                found = matching.added(sentence, {slot: matcher}).spans or ()
            except InputError as error:
                raise InputError(f"{origin}: {error}") from None
            if not pattern:
                found = tuple(old.get(span[:2], span) for span in found)
            sentence = sentence.with_spans(found)
        return sentence

    def with_values(self, sentence: Sentence) -> Sentence:
        """Adds the canonical values of each slot as a field, if the edits name any."""
        if not self.spellings:
            return sentence
        values: dict[str, list[str]] = {}
        for span in sentence.spans or ():
            text = sentence.value(span)
            values.setdefault(span.label, []).append(self.canonical(span.label, text) or text)
        return dataclasses.replace(sentence, meta={**sentence.meta, VALUES_FIELD: values})

    def _takes(self, slot: str, value: str) -> bool:
        return slot not in self.limited or key_of(value) in self.spellings[slot]
