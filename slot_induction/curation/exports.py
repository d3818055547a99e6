"""Curated slots as a JSON Schema and as a sheet of values."""

from collections.abc import Sequence
from typing import Any

from slot_induction.curation.ontology import CuratedSlot
from slotmix.formats import sheets

EXAMPLES = 8


def json_schema(slots: Sequence[CuratedSlot]) -> dict[str, Any]:
    """The schema of one utterance's slots, each an optional string."""
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "slots",
        "description": "The slots of one utterance. Leave out those that it does not mention.",
        "type": "object",
        "properties": {slot.name: _property(slot) for slot in slots},
        "additionalProperties": False,
    }


def _property(slot: CuratedSlot) -> dict[str, Any]:
    texts = [value.text for value in slot.values]
    # JSON Schema has no keyword for synonyms, so they go where a language model will read them.
    hints = [
        f'Write "{value.text}" for ' + ", ".join(f'"{other}"' for other in value.synonyms) + "."
        for value in slot.values
        if value.synonyms
    ]
    fields = {
        "type": "string",
        "description": " ".join(filter(None, [slot.description, *hints])),
        "examples": texts[:EXAMPLES],
        "enum": texts if slot.closed else None,
    }
    return {keyword: value for keyword, value in fields.items() if value}


def values_csv(slots: Sequence[CuratedSlot]) -> str:
    """A row for each value, with a column for each synonym."""
    width = max([1, *(len(value.synonyms) for slot in slots for value in slot.values)])
    header = ["slot", "value", "count", *(f"synonym_{n + 1}" for n in range(width))]
    rows = (
        [slot.name, text, mentions, *synonyms, *[""] * (width - len(synonyms))]
        for slot in slots
        for text, mentions, synonyms in slot.values
    )
    return "".join(sheets.lines(header, rows))
