"""Curated slots and utterances as they are passed on: with no email, phone or card number."""

import itertools
import re
from collections.abc import Collection, Sequence

from slot_induction.curation.ontology import CuratedSlot
from slot_induction.schema.matching import key_of
from slotmix import patterns, privacy
from slotmix.sentence import Sentence
from slotmix.spans import Span

_CUT_NAME = 16  # A part of a format-1 name that is this long may be only the start of its value.


class Screen:
    """Knows which values of some tagged utterances are private, or touch something that is."""

    def __init__(self, tagged: Sequence[Sentence]) -> None:
        self._masked = privacy.with_stand_ins(tagged)
        self._private = {
            (span.label, key_of(sentence.value(span)))
            for sentence, masked in zip(tagged, self._masked)
            for span in sentence.spans or ()
            if sentence.value(span) != masked.value(span)
        }
        labels = dict.fromkeys(span.label for sentence in tagged for span in sentence.spans or ())
        spare = (name for n in itertools.count(1) if (name := f"private_{n}") not in labels)
        self._names = dict(zip(filter(self._quotes_private, labels), spare))

    @property
    def private_names(self) -> list[str]:
        return list(self._names)

    def passes(self, slot: str, value: str) -> bool:
        return (slot, key_of(value)) not in self._private and not patterns.private(value)

    def slot(self, slot: CuratedSlot) -> CuratedSlot:
        """Without its private values. If it had any, the rest do not make a whole enum."""
        values = [
            value._replace(synonyms=[s for s in value.synonyms if self.passes(slot.name, s)])
            for value in slot.values
            if self.passes(slot.name, value.text)
        ]
        name, whole = self._names.get(slot.name, slot.name), len(values) == len(slot.values)
        kind = "text" if slot.closed and not whole else slot.type
        return slot._replace(name=name, type=kind, values=values)

    def utterances(self, keep_columns: Collection[str]) -> list[Sentence]:
        """With stand-ins for what is private, and no field that was not used or asked for."""
        return [
            s.with_spans(Span(a, b, self._names.get(k, k)) for a, b, k in s.spans or ())
            for s in privacy.without_contacts(self._masked, keep_columns)
        ]

    def _quotes_private(self, slot: str) -> bool:
        """Format 1 names a slot after its values, as in `to:ann_@_example/bob_@_example`."""
        values = [_letters("".join(key)) for label, key in self._private if label == slot]
        return any(
            _letters(part) in values
            or patterns.private(part.replace("_", " "))
            or (len(part) >= _CUT_NAME and any(v.startswith(_letters(part)) for v in values))
            for part in re.split("[/:]", slot)
        )


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
