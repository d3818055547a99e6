"""Curated slots as a JSON Schema and as a sheet of values."""

import copy
import itertools
import re
import unicodedata
from collections.abc import Container, Iterable, Sequence
from typing import Any

from slot_induction.curation.ontology import CuratedSlot
from slotmix.formats import sheets

EXAMPLES = 8
_LONGEST_KEY = 64
_KEY = re.compile(rf"[a-zA-Z0-9_.-]{{1,{_LONGEST_KEY}}}")  # What function-calling APIs accept.
_TEXT, _NULL = {"type": ["string", "null"]}, {"type": "null"}
_AMOUNT = {
    "type": "object",
    "properties": {
        "amount": {"type": "number"},
        "currency": _TEXT | {"description": "Its ISO 4217 code, if the text says which."},
    },
    "required": ["amount", "currency"],
    "additionalProperties": False,
}
_KEYWORDS: dict[str, dict[str, Any]] = {
    **{kind: _TEXT | {"format": kind} for kind in ("date", "time", "email")},
    "number": {"type": ["number", "null"]},
    "amount": {"anyOf": [_AMOUNT, _NULL]},
}


def json_schema(slots: Sequence[CuratedSlot]) -> dict[str, Any]:
    """The schema of one utterance's slots. Strict modes require every key, so each may be null."""
    taken, properties = {slot.name for slot in slots}, {}
    for slot in slots:
        key = slot.name if _KEY.fullmatch(slot.name) else _new_key(slot.name, taken)
        taken.add(key)
        properties[key] = _property(slot) | ({} if key == slot.name else {"title": slot.name})
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "slots",
        "description": "The slots of one utterance. Give null for those that it does not mention.",
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def _new_key(name: str, taken: Container[str]) -> str:
    """The Latin letters and digits of a name, numbered if that is needed to tell it apart."""
    plain = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    stem = "_".join(re.findall("[a-zA-Z0-9]+", plain))[: _LONGEST_KEY - 8]
    numbered = (f"{stem or 'slot'}_{number}" for number in itertools.count(2 if stem else 1))
    return next(key for key in itertools.chain([stem], numbered) if key and key not in taken)


def _property(slot: CuratedSlot) -> dict[str, Any]:
    """Strict modes refuse `examples`, and an `enum` beside a list of types."""
    texts = [value.text for value in slot.values]
    hints = [slot.description]
    if texts and not slot.closed:
        hints.append(f"For example {_quoted(texts[:EXAMPLES])}.")
    hints += [f'Write "{v.text}" for {_quoted(v.synonyms)}.' for v in slot.values if v.synonyms]
    closed = {"anyOf": [{"type": "string", "enum": texts}, _NULL]}
    kind: dict[str, Any] = copy.deepcopy(closed if slot.closed else _KEYWORDS.get(slot.type, _TEXT))
    return kind | ({"description": " ".join(filter(None, hints))} if any(hints) else {})


def _quoted(texts: Iterable[str]) -> str:
    return ", ".join(f'"{text}"' for text in texts)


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
