"""Curated slots and their utterances as Rasa 3 training data and a domain."""

import collections
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from slot_induction.edits import VALUES_FIELD
from slot_induction.ontology import CuratedSlot, rasa_details
from slotmix import storage
from slotmix.formats import files, rasa
from slotmix.sentence import Sentence

# In a file that is all ASCII, Rasa takes the `\u` of `C:\users` for an escape. Hence the dot.
_HEAD = ["# slotmix · written again by each `curate`", 'version: "3.1"']
_NOT_METADATA = ("intent", rasa._DETAILS, VALUES_FIELD)

Example = tuple[str, Sentence]  # The marked-up text, and what it came from.


def write(folder: Path, slots: Sequence[CuratedSlot], tagged: Sequence[Sentence]) -> int:
    """Writes domain.yml and data/nlu.yml. Returns how many utterances Rasa cannot hold."""
    intents: dict[str, list[Example]] = collections.defaultdict(list)
    left_out = 0
    for sentence in filter(len, tagged):
        example = rasa._example(sentence, files.Written())
        if example is None or "][" in example:  # Rasa takes any `[a][b]` for a mark.
            left_out += 1
        else:
            intents[_intent(sentence)].append((example, sentence))
    if left_out:
        files.note(f"{folder}: left out {left_out} utterances that Rasa would misread")
    nlu = [*_intents(intents), *_synonyms(slots), *_lookups(slots)]
    _write(folder / "data" / "nlu.yml", _section("nlu", nlu))
    _write(folder / "domain.yml", _domain(intents, slots, tagged))
    return left_out


def _intent(sentence: Sentence) -> str:
    """Rasa reads `faq/hours` as an intent and a response, and refuses a second slash."""
    given = sentence.meta.get("intent")
    name, slash, response = ("" if given is None else str(given)).partition("/")
    return (name or rasa.DEFAULT_INTENT) + slash + response.replace("/", "_")


def _intents(intents: dict[str, list[Example]]) -> Iterator[str]:
    for intent, examples in intents.items():
        fields = [{k: v for k, v in s.meta.items() if k not in _NOT_METADATA} for _, s in examples]
        if not any(fields):
            yield from _block("intent", intent, [text for text, _ in examples])
            continue
        yield from (f"- intent: {_quoted(intent)}", "  examples:")
        for (text, _), metadata in zip(examples, fields):
            yield f"  - text: {_quoted(text)}"
            if metadata:
                yield f"    metadata: {_quoted(metadata)}"


def _synonyms(slots: Sequence[CuratedSlot]) -> Iterator[str]:
    """Rasa has one caseless table for all entities, so a spelling can have only one meaning."""
    grouped = [value for slot in slots for value in slot.values if value.synonyms]
    meanings = collections.defaultdict(set)
    for text, _, synonyms in grouped:
        for spelling in (text, *synonyms):
            meanings[spelling.lower()].add(text)
    groups: dict[str, list[str]] = collections.defaultdict(list)
    for text, _, synonyms in grouped:
        groups[text] += [other for other in synonyms if len(meanings[other.lower()]) == 1]
    if disputed := [spelling for spelling, texts in meanings.items() if len(texts) > 1]:
        files.note(
            f"Rasa's synonyms hold for all slots, so they leave out {', '.join(disputed):.200}, "
            "on which your slots differ"
        )
    for text, spellings in groups.items():
        yield from _block("synonym", text, spellings)


def _lookups(slots: Sequence[CuratedSlot]) -> Iterator[str]:
    for slot in slots:
        spellings = [text for value in slot.values for text in (value.text, *value.synonyms)]
        yield from _block("lookup", slot.name, spellings)


def _block(kind: str, name: str, texts: Iterable[str]) -> list[str]:
    lines = [f"    - {t}" for t in dict.fromkeys(texts) if not rasa._UNPRINTABLE.search(t)]
    return [f"- {kind}: {_quoted(name)}", "  examples: |", *lines] if lines else []


def _domain(
    intents: Iterable[str], slots: Sequence[CuratedSlot], tagged: Sequence[Sentence]
) -> Iterator[str]:
    names = dict.fromkeys(intent.partition("/")[0] for intent in intents)
    yield from _section("intents", [f"- {_quoted(name)}" for name in names])
    kinds: dict[str, dict[str, set[str]]] = {slot.name: {} for slot in slots}
    for sentence in tagged:
        for span, kind in itertools.product(sentence.spans or (), ("role", "group")):
            if given := rasa_details(sentence, span).get(kind):
                kinds[span.label].setdefault(f"{kind}s", set()).add(str(given))
    entities = [
        {name: {kind: sorted(found) for kind, found in more.items()}} if more else name
        for name, more in kinds.items()
    ]
    yield from _section("entities", [f"- {_quoted(entity)}" for entity in entities])
    yield "slots:" if slots else "slots: {}"
    for slot in slots:
        # Rasa refuses a slot, though not an entity, whose name has no Latin letter.
        prefix = "" if re.search("[A-Za-z]", slot.name) else "slot_"
        yield f"  {_quoted(prefix + slot.name)}:"
        yield f"    type: {'categorical' if slot.closed else 'text'}"
        if slot.closed:
            yield f"    values: {_quoted([value.text for value in slot.values])}"
        yield from ("    mappings:", "    - type: from_entity")
        yield f"      entity: {_quoted(slot.name)}"


def _section(name: str, lines: list[str]) -> list[str]:
    return [f"{name}:", *lines] if lines else [f"{name}: []"]


def _quoted(value: Any) -> str:
    """JSON is YAML. Unquoted, Rasa would read `1e3` as a number and expand `${HOME}`."""
    text = json.dumps(value, ensure_ascii=False)
    return re.sub(rasa._UNPRINTABLE, lambda match: f"\\u{ord(match[0]):04x}", text)


def _write(path: Path, lines: Iterable[str]) -> None:
    storage.write_text(path, "\n".join([*_HEAD, *lines, ""]))
