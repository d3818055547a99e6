"""Curated slots and their utterances as a Rasa 3 project, ready for `rasa train`."""

import collections
import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import regex

from slot_induction.curation.ontology import CuratedSlot
from slotmix import conversations, storage
from slotmix.errors import note
from slotmix.formats import rasa
from slotmix.sentence import Sentence

_HEAD = "# From `slotmix curate`. Emails and long numbers are made up.\n" + rasa.HEAD
_NOT_METADATA = ("intent", rasa.DETAILS_FIELD, conversations.PREVIOUS_TURN)
FILES = ("config.yml", "domain.yml", "data/nlu.yml", "data/rules.yml")

# Rasa's DEFAULT_SLOT_NAMES, and on the last line some that Rasa Pro adds.
_RESERVED_SLOTS = (
    *("requested_slot", "session_started_metadata", "knowledge_base_listed_objects"),
    *("knowledge_base_last_object", "knowledge_base_last_object_type"),
    *("language", "flow_hashes", "silence_timeout", "consecutive_silence_timeouts"),
)
_INTENTS_WITH_RULES = ("restart", "back", "session_start")  # Rasa has its own for these.
_CONFIG = """\
recipe: default.v1
assistant_id: slotmix_bot
language: {language}  # Change this, and the tokenizer, if your text needs it.
pipeline:
- name: {tokenizer}
- name: RegexFeaturizer  # It reads the lookup tables.
  case_sensitive: false
  use_word_boundaries: {spaced}
- name: LexicalSyntacticFeaturizer
- name: CountVectorsFeaturizer
- name: CountVectorsFeaturizer
  analyzer: char_wb
  min_ngram: 1
  max_ngram: 4
- name: DIETClassifier
  constrain_similarities: true
  epochs: 100{extractor}
- name: EntitySynonymMapper
- name: FallbackClassifier
policies:
- name: RulePolicy"""
_SPARE_EXTRACTOR = """
# DIETClassifier trains nothing on one intent. Remove this extractor when you have more.
- name: CRFEntityExtractor
  features:
  - [low, title, upper]
  - [low, bias, prefix2, prefix5, suffix2, suffix3, suffix5, upper, title, digit, pattern]
  - [low, title, upper]"""

Example = tuple[str, Sentence]  # The marked-up text, and what it came from.


def write(folder: Path, slots: Sequence[CuratedSlot], tagged: Sequence[Sentence]) -> int:
    """Writes `FILES`. Returns how many utterances Rasa cannot hold."""
    intents: dict[str, list[Example]] = collections.defaultdict(list)
    left_out = 0
    for sentence in filter(len, tagged):
        if (example := rasa.marked_up(sentence)) is None:
            left_out += 1
        else:
            intents[rasa.intent_of(sentence)].append((example, sentence))
    if left_out:
        note(f"{folder}: left out {left_out} utterances that Rasa would misread")
    nlu = [*_intents(intents), *_synonyms(slots), *_lookups(slots)]
    _write(folder / "data" / "nlu.yml", rasa.section("nlu", nlu))
    names = list(dict.fromkeys(intent.partition("/")[0] for intent in intents))
    _write(folder / "data" / "rules.yml", rasa.section("rules", list(_rules(names))))
    _write(folder / "domain.yml", _domain(names, slots, tagged))
    storage.write_text(folder / "config.yml", _config(len(names), tagged) + "\n")
    return left_out


def _config(intents: int, tagged: Sequence[Sentence]) -> str:
    """Of the scripts with no spaces, Rasa has a tokenizer of its own only for Chinese."""
    han = regex.compile(r"[^\p{Hiragana}\p{Han}]*\p{Han}[^\p{Hiragana}]*")
    chinese = 2 * sum(bool(han.fullmatch(sentence.text)) for sentence in tagged) > len(tagged)
    return _CONFIG.format(
        language="zh" if chinese else "en",
        tokenizer="JiebaTokenizer" if chinese else "WhitespaceTokenizer",
        spaced=rasa.to_yaml(not chinese),
        extractor=_SPARE_EXTRACTOR * (intents < 2),
    )


def _rules(intents: Iterable[str]) -> Iterator[str]:
    """A reply to every intent. Rasa would undo a message that no rule answers, and its slots."""
    for intent in dict.fromkeys([*intents, "nlu_fallback"]):
        if intent not in _INTENTS_WITH_RULES:
            yield from (f"- rule: {rasa.to_yaml(f'answer {intent}')}", "  steps:")
            yield from (f"  - intent: {rasa.to_yaml(intent)}", "  - action: utter_noted")


def _intents(intents: dict[str, list[Example]]) -> Iterator[str]:
    for intent, examples in intents.items():
        fields = [{k: v for k, v in s.meta.items() if k not in _NOT_METADATA} for _, s in examples]
        if not any(fields):
            yield from rasa.block("intent", intent, dict.fromkeys(text for text, _ in examples))
            continue
        yield from (f"- intent: {rasa.to_yaml(intent)}", "  examples:")
        for (text, _), metadata in zip(examples, fields):
            yield f"  - text: {rasa.to_yaml(text)}"
            if metadata:
                yield f"    metadata: {rasa.to_yaml(metadata)}"


def _synonyms(slots: Sequence[CuratedSlot]) -> Iterator[str]:
    """Rasa has one caseless table for all entities, so a spelling can have only one meaning."""
    values = [value for slot in slots for value in slot.values]
    meanings = collections.defaultdict(set)
    for text, _, synonyms in values:
        for spelling in (text, *synonyms):
            meanings[spelling.lower()].add(text.lower())
    groups: dict[str, list[str]] = collections.defaultdict(list)
    disputed: list[str] = []
    for text, _, synonyms in values:
        for other in synonyms:
            (groups[text] if len(meanings[other.lower()]) == 1 else disputed).append(other)
    if disputed:
        note(
            f"Rasa's synonyms hold for all slots, so they leave out {', '.join(disputed):.200}, "
            "on which your slots differ"
        )
    for text, spellings in groups.items():
        yield from rasa.block("synonym", text, dict.fromkeys(spellings))


def _lookups(slots: Sequence[CuratedSlot]) -> Iterator[str]:
    for slot in slots:
        spellings = [text for value in slot.values for text in (value.text, *value.synonyms)]
        yield from rasa.block("lookup", slot.name, dict.fromkeys(spellings))


def _domain(
    intents: Iterable[str], slots: Sequence[CuratedSlot], tagged: Sequence[Sentence]
) -> Iterator[str]:
    yield from rasa.section("intents", [f"- {rasa.to_yaml(name)}" for name in intents])
    yield from ("responses:", "  utter_noted:", "  - text: Noted.")
    kinds: dict[str, dict[str, set[str]]] = {slot.name: {} for slot in slots}
    for sentence in tagged:
        for span, kind in itertools.product(sentence.spans or (), ("role", "group")):
            if given := rasa.details(sentence, span).get(kind):
                kinds[span.label].setdefault(f"{kind}s", set()).add(str(given))
    entities = [
        {name: {kind: sorted(found) for kind, found in more.items()}} if more else name
        for name, more in kinds.items()
    ]
    yield from rasa.section("entities", [f"- {rasa.to_yaml(entity)}" for entity in entities])
    yield "slots:" if slots else "slots: {}"
    for slot in slots:
        # Rasa refuses a slot, though not an entity, whose name has no Latin letter.
        name, taken = slot.name, kinds.keys() - {slot.name}
        while name in _RESERVED_SLOTS or name in taken or not re.search("[A-Za-z]", name):
            name = f"slot_{name}"
        yield f"  {rasa.to_yaml(name)}:"
        yield f"    type: {'categorical' if slot.closed else 'text'}"
        if slot.closed:
            yield f"    values: {rasa.to_yaml([value.text for value in slot.values])}"
        yield from ("    mappings:", "    - type: from_entity")
        yield f"      entity: {rasa.to_yaml(slot.name)}"


def _write(path: Path, lines: Iterable[str]) -> None:
    storage.write_text(path, _HEAD + "\n".join([*lines, ""]))
