"""Rasa's NLU training data: examples under intents, with `[text](entity)` marks."""

import dataclasses
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import yaml

from slotmix.errors import InputError
from slotmix.formats import annotations, files, json_values, limits, offsets
from slotmix.formats.annotations import Record
from slotmix.formats.options import Writing
from slotmix.formats.sources import Source
from slotmix.sentence import Sentence
from slotmix.spans import Span

# In a file that is all ASCII, Rasa takes the `\u` of `C:\users` for an escape.
HEAD = 'version: "3.1"\n# This dot · makes Rasa read backslashes as text.\n'
DETAILS_FIELD = annotations.DETAILS
METADATA_FIELD = "rasa_metadata"  # That of the "example" and of its "intent".
SECTIONS_FIELD = "rasa_sections"  # All else in the file, such as synonyms; the first record has it.
_FIELDS = ("intent", DETAILS_FIELD, METADATA_FIELD, SECTIONS_FIELD)
_DEFAULT_INTENT = "inform"  # Rasa skips an example that has none.

# [text](entity), [text](entity:value), [text]{...} and [text][{...}, {...}].
_ENTITY = re.compile(
    r"\[([^\]]{1,1000}+)\]"
    r"(?:\(([^:)]{1,1000}+)(?::([^)]{1,1000}+))?\)|(\{[^}]{1,1000}+\}|\[\{[^\]]{1,1000}+\]))"
)
_BREAKS = re.compile("[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")  # Rasa uses `str.splitlines`.
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_PLAIN = re.compile(r"(?!(?:y|n|yes|no|on|off|true|false|null)$)[a-z][\w./-]*", re.I | re.ASCII)
_LITERAL = re.compile(r"true|false|null|-?(0|[1-9][0-9]{0,14})(\.[0-9]{0,9}[1-9]|\.0)?")
# The base loader leaves `no` and `1.10` as the strings that they are.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def read(source: Source) -> list[tuple[str, Record]]:
    """(origin, record) for each example, with entities as in Rasa's JSON."""
    found: list[tuple[str, Record]] = []
    sections: Record = {}
    for name, node in _sections(source):
        if name != "nlu":
            sections[name] = _value(node)
            continue
        for entry in node.value if isinstance(node, yaml.SequenceNode) else ():
            if isinstance(_mapping(entry).get("intent"), yaml.ScalarNode):
                found += _examples(source.name, entry)
            else:
                sections.setdefault("nlu", []).append(_value(entry))
    sections.pop("version", None)
    if not found:
        raise InputError(f"{source.name}: has no example under `nlu:`; give Rasa's NLU data")
    found[0][1][SECTIONS_FIELD] = sections or None
    return found


def unwrapped(values: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    """The examples of Rasa's older JSON. Any other record passes through."""
    for origin, value in values:
        data = value.get("rasa_nlu_data") if isinstance(value, dict) else None
        if not isinstance(data, dict) or not json_values.is_records(data.get("common_examples")):
            yield origin, value
            continue
        entries = [
            {kind: one.get(name), "examples": "".join(f"- {text}\n" for text in listed)}
            for field, kind, name, items in (
                ("entity_synonyms", "synonym", "value", "synonyms"),
                ("regex_features", "regex", "name", "pattern"),
                ("lookup_tables", "lookup", "name", "elements"),
            )
            for one in (data[field] if json_values.is_records(data.get(field)) else ())
            for listed in [one[items] if isinstance(one.get(items), list) else [one.get(items)]]
        ]
        data["common_examples"][0][SECTIONS_FIELD] = {"nlu": entries} if entries else None
        for number, example in enumerate(data["common_examples"], 1):
            yield f"{origin} (record {number})", {"entities": [], **example}


def write(sink: files.Sink, sentences: Sequence[Sentence], writing: Writing) -> None:
    """Keeps the order of the sentences, so an intent may head several blocks."""
    lines, written = [], sink.written
    marked = [(text, s) for s in sentences if (text := marked_up(s)) is not None]
    written.records, written.left_out = len(marked), len(sentences) - len(marked)
    for _, sentence in marked:
        written.respaced += len(_BREAKS.findall(sentence.text))
        written.lose(name for name in sentence.meta if name not in _FIELDS)
        known = annotations.decoded(sentence.meta.get(DETAILS_FIELD, {}))
        kept = [span for span in sentence.spans or () if details(sentence, span)]
        written.lose([DETAILS_FIELD] * (not isinstance(known, dict) or len(kept) < len(known)))
    groups = itertools.groupby(marked, lambda m: (intent_of(m[1]), _metadata(m[1], "intent")))
    for (intent, shared), group in groups:
        examples = [(text, _metadata(sentence, "example")) for text, sentence in group]
        head, *body = block("intent", intent, (text for text, _ in examples))
        if any(metadata for _, metadata in examples):
            body = ["  examples:"]
            for text, metadata in examples:
                body += [f"  - text: {to_yaml(text)}"]
                body += [f"    metadata: {to_yaml(metadata)}"] if metadata else []
        lines += [head, *([f"  metadata: {to_yaml(shared)}"] if shared else []), *body]
    carried = [s.meta[SECTIONS_FIELD] for s in sentences if SECTIONS_FIELD in s.meta]
    carried = [found for found in map(annotations.decoded, carried) if isinstance(found, dict)]
    entries = {to_yaml(entry): entry for found in carried for entry in found.get("nlu") or ()}
    lines += [line for entry in entries.values() for line in _entry(entry)]
    others = {name: value for found in carried for name, value in found.items() if name != "nlu"}
    below = [f"{to_yaml(name)}: {to_yaml(value)}" for name, value in others.items()]
    sink.file.write(HEAD + "\n".join([*section("nlu", lines), *below, ""]))


def _metadata(sentence: Sentence, whose: str) -> Any:
    found = annotations.decoded(sentence.meta.get(METADATA_FIELD))
    return found.get(whose) if isinstance(found, dict) else None


def _entry(entry: Any) -> list[str]:
    """A synonym, regex or lookup table, as a block if it is as simple as most are."""
    if isinstance(entry, dict) and len(entry) == 2 and isinstance(entry.get("examples"), str):
        (kind, name), *_ = (item for item in entry.items() if item[0] != "examples")
        texts = entry["examples"].splitlines()
        if texts and all(text.startswith("- ") and text.isprintable() for text in texts):
            return block(to_yaml(kind), name, (text[2:] for text in texts))
    return [f"- {to_yaml(entry)}"]


def inherited(mixes: Sequence[Sentence], real: Sequence[Sentence]) -> list[Sentence]:
    """Gives mixed sentences what their `parents` among the real ones had from Rasa."""
    found = [_inheriting(mix, [real[index] for index in mix.meta["parents"]]) for mix in mixes]
    return with_sections(found, real)


def with_sections(sentences: list[Sentence], whole: Sequence[Sentence]) -> list[Sentence]:
    """Passes on what the first record of the `whole` file holds for all of it."""
    if sentences and (sections := whole[0].meta.get(SECTIONS_FIELD)):
        meta = {**sentences[0].meta, SECTIONS_FIELD: sections}
        sentences[0] = dataclasses.replace(sentences[0], meta=meta)
    return sentences


def _inheriting(sentence: Sentence, parents: Sequence[Sentence]) -> Sentence:
    """Details for a mix of sentences: a role goes with the place, and a value with the text."""
    old = [(p.value(s), s.label, details(p, s)) for p in parents for s in p.spans or ()]
    spans, found = sentence.spans or (), {}
    same_places = [s.label for s in spans] == [s.label for s in parents[0].spans or ()]
    for index, (span, mark) in enumerate(zip(spans, offsets.marks_of(sentence))):
        own = next((d for *its, d in old if its == [sentence.value(span), span.label]), {})
        place = {k: v for k, v in (old[index][2] if same_places else own).items() if k != "value"}
        if place := place | {k: v for k, v in own.items() if k == "value"}:
            found[annotations.key(mark)] = place
    meta = {**sentence.meta, DETAILS_FIELD: found}
    return dataclasses.replace(sentence, meta=meta) if found else sentence


def intent_of(sentence: Sentence) -> str:
    """Rasa reads `faq/hours` as an intent and a response, and refuses a second slash."""
    given = sentence.meta.get("intent")
    name, slash, response = ("" if given is None else str(given)).partition("/")
    return (name or _DEFAULT_INTENT) + slash + response.replace("/", "_")


def details(sentence: Sentence, span: Span) -> dict[str, Any]:
    """The value, role and group that a span had in the user's Rasa data."""
    known = annotations.decoded(sentence.meta.get(DETAILS_FIELD))
    key = annotations.key((*sentence.extent(span), span.label))
    found = known.get(key) if isinstance(known, dict) else None
    return found if isinstance(found, dict) else {}


def marked_up(sentence: Sentence) -> str | None:
    """The text with its marks, or None if Rasa, which has no escapes, would read it as another."""
    text = _BREAKS.sub(" ", sentence.text)
    marks, pieces, last = [], [], 0
    for span in sentence.spans or ():
        start, end = sentence.extent(span)
        entity = {"entity": span.label, **details(sentence, span)}
        short = len(entity) == 1 and re.fullmatch(r"[\w. -]+", span.label)
        suffix = f"({span.label})" if short else json_values.dumps(entity)
        marks.append(f"[{text[start:end]}]{suffix}")
        pieces += [text[last:start], marks[-1]]
        last = end
    example = "".join([*pieces, text[last:]]).strip()
    # Rasa takes any `[a][b]` for a mark, and drops the `b`.
    misread = "][" in example or [match[0] for match in _ENTITY.finditer(example)] != marks
    return None if misread or not example or _UNPRINTABLE.search(example) else example


def section(name: str, lines: list[str]) -> list[str]:
    """The lines of a list at the top of a file."""
    return [f"{name}:", *lines] if lines else [f"{name}: []"]


def block(kind: str, name: str, texts: Iterable[str]) -> list[str]:
    """The lines of an intent, synonym or lookup table, with those texts that YAML can hold."""
    flat = (_BREAKS.sub(" ", text) for text in texts)
    lines = [f"    - {text}" for text in flat if not _UNPRINTABLE.search(text)]
    return [f"- {kind}: {to_yaml(name)}", "  examples: |", *lines] if lines else []


def to_yaml(value: Any) -> str:
    """A simple name, or else JSON: unquoted, Rasa reads `1e3` as a number and expands `${HOME}`."""
    plain = isinstance(value, str) and _PLAIN.fullmatch(value)
    return value if plain else json_values.dumps(value, _UNPRINTABLE)


def _examples(name: str, entry: yaml.Node) -> Iterator[tuple[str, Record]]:
    fields = _mapping(entry)
    examples, shared = fields.pop("examples", None), fields.pop("metadata", None)
    if len(_mapping(entry)) < len(entry.value) or (examples is None and len(fields) > 1):
        raise InputError(
            f"{name}:{entry.start_mark.line + 1}: expected one `intent:` and one `examples:`; "
            "start each intent with `- intent:`"
        )
    listed = isinstance(examples, yaml.SequenceNode)
    for item in [] if examples is None else examples.value if listed else [examples]:
        node = _mapping(item).get("text", item)
        start = node.start_mark.line + 1
        if not isinstance(node, yaml.ScalarNode) or (node.style == ">" and not listed):
            raise InputError(f"{name}:{start}: expected text; write `examples: |`")
        given = {"intent": shared, "example": _mapping(item).get("metadata")}
        metadata = {whose: _value(found) for whose, found in given.items() if found}
        lines = ["-" + node.value] if listed else node.value.split("\n")
        for number, line in enumerate(
            map(str.strip, lines), start + (node.style == "|" and not listed)
        ):
            if line.startswith("-"):
                record = _record(line[1:].strip(), origin := f"{name}:{number}")
                record |= {"intent": fields["intent"].value, METADATA_FIELD: metadata or None}
                yield origin, record
            elif line and not line.startswith("#"):
                raise InputError(f"{name}:{number}: start an example with `- `")


def _record(example: str, origin: str) -> Record:
    entities, markup = [], 0
    limits.check_text(len(example), origin)
    for match in _ENTITY.finditer(example):
        start = match.start() - markup
        markup += len(match[0]) - len(match[1])
        place = {"start": start, "end": start + len(match[1]), "text": match[1]}
        given = annotations.decoded(match[4]) or {"entity": match[2], "value": match[3]}
        for entity in given if isinstance(given, list) else [given]:
            entities.append(entity | place if isinstance(entity, dict) else [match[0]])
    return {"text": _ENTITY.sub(r"\1", example), "spans": entities}


def _sections(source: Source) -> list[tuple[str, yaml.Node]]:
    text, depth = "".join(source.blocks()), 0
    try:
        for event in yaml.parse(text, _LOADER):  # Composing recurses, so the depth comes first.
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            where = f"{source.name}:{event.start_mark.line + 1}"
            limits.check_nesting(depth, where, "YAML")
            if isinstance(event, yaml.AliasEvent):
                raise InputError(f"{where}: an alias repeats part of the file; write it out")
        roots = [r for r in yaml.compose_all(text, _LOADER) if isinstance(r, yaml.MappingNode)]
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{source.name}:{mark.line + 1}" if mark else source.name
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        raise InputError(f"{where}: not valid YAML: {problem}") from None
    return [(str(name.value), node) for root in roots for name, node in root.value]


def _mapping(node: yaml.Node) -> dict[str, yaml.Node]:
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return {name.value: value for name, value in pairs if isinstance(name, yaml.ScalarNode)}


def _value(node: yaml.Node) -> Any:
    """In JSON's types. Whatever JSON would spell in another way stays text."""
    if isinstance(node, yaml.ScalarNode):
        literal = not node.style and _LITERAL.fullmatch(node.value)
        return json.loads(node.value) if literal else node.value
    if isinstance(node, yaml.SequenceNode):
        return list(map(_value, node.value))
    return {name: _value(value) for name, value in _mapping(node).items()}
