"""Rasa's NLU training data: examples under intents, with `[text](entity)` marks."""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any

import yaml

from slotmix.errors import InputError
from slotmix.formats import exports, files, json_values, limits, offsets
from slotmix.formats.options import UNREAD, Labels, Reading, Writing
from slotmix.sentence import Sentence
from slotmix.spans import Span

# In a file that is all ASCII, Rasa takes the `\u` of `C:\users` for an escape.
HEAD = 'version: "3.1"\n# This dot · makes Rasa read backslashes as text.\n'
DETAILS_FIELD = "rasa_entities"  # An entity's value, role and group, by "start:end:label".
_BESIDE_EXAMPLES = {"intent", "metadata"}
_DEFAULT_INTENT = "inform"  # Rasa skips an example that has none.

# [text](entity), [text](entity:value), [text]{...} and [text][{...}, {...}].
_ENTITY = re.compile(
    r"\[([^\]]{1,1000}+)\]"
    r"(?:\(([^:)]{1,1000}+)(?::([^)]{1,1000}+))?\)|(\{[^}]{1,1000}+\}|\[\{[^\]]{1,1000}+\]))"
)
_BREAKS = re.compile("[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")  # Rasa uses `str.splitlines`.
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_PLAIN = re.compile(r"(?!(?:y|n|yes|no|on|off|true|false|null)$)[a-z][\w./-]*", re.I | re.ASCII)
# The base loader leaves `no` and `1.10` as the strings that they are.
_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)


def read(source: files.Source, reading: Reading, labels: Labels) -> list[Sentence]:
    sentences = [
        _sentence(example, intent, f"{source.name}:{number}", labels)
        for intent, number, example in _examples(source)
    ]
    if problem := exports.conflict(sentences):  # Rasa trains on both, and so do we.
        files.note(f"{problem}; both are kept")
    return sentences


def write(sink: files.Sink, sentences: Iterable[Sentence], writing: Writing) -> None:
    """Keeps the order of the sentences, so an intent may head several blocks."""
    lines, written = [], sink.written
    for intent, group in itertools.groupby(sentences, intent_of):
        examples = []
        for sentence in group:
            if (example := marked_up(sentence)) is None:
                written.left_out += 1
            else:
                examples.append(example)
                written.respaced += len(_BREAKS.findall(sentence.text))
        lines += block("intent", intent, examples)
        written.records += len(examples)
    sink.file.write(HEAD + "\n".join([*section("nlu", lines), ""]))


def intent_of(sentence: Sentence) -> str:
    """Rasa reads `faq/hours` as an intent and a response, and refuses a second slash."""
    given = sentence.meta.get("intent")
    name, slash, response = ("" if given is None else str(given)).partition("/")
    return (name or _DEFAULT_INTENT) + slash + response.replace("/", "_")


def details(sentence: Sentence, span: Span) -> dict[str, Any]:
    """The value, role and group that a span had in the user's Rasa data."""
    known = sentence.meta.get(DETAILS_FIELD)
    found = known.get(_key(*sentence.extent(span), span.label)) if isinstance(known, dict) else None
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


def _examples(source: files.Source) -> Iterator[tuple[str, int, str]]:
    """Yields the intent, line number and marked-up text of each example."""
    seen = set()
    for entry in _nlu(source):
        fields = _mapping(entry)
        intent, examples = fields.get("intent"), fields.get("examples")
        if not isinstance(intent, yaml.ScalarNode):
            continue  # Synonyms, regexes and lookup tables are not utterances.
        if len(fields) < len(entry.value) or (examples is None and {*fields} - _BESIDE_EXAMPLES):
            raise InputError(
                f"{source.name}:{entry.start_mark.line + 1}: expected one `intent:` and one "
                "`examples:`; start each intent with `- intent:`"
            )
        if examples is None:
            continue
        listed = isinstance(examples, yaml.SequenceNode)
        for item in examples.value if listed else [examples]:
            node = _mapping(item).get("text", item)
            number = node.start_mark.line + 1
            if not isinstance(node, yaml.ScalarNode) or (node.style == ">" and not listed):
                raise InputError(f"{source.name}:{number}: expected text; write `examples: |`")
            if id(node) in seen:
                raise InputError(f"{source.name}:{number}: an alias repeats this; write it out")
            seen.add(id(node))
            if listed:
                yield intent.value, number, node.value.strip()
                continue
            for offset, line in enumerate(node.value.split("\n"), node.style == "|"):
                if (line := line.strip()).startswith("-"):
                    yield intent.value, number + offset, line[1:].strip()
                elif line and not line.startswith("#"):
                    raise InputError(f"{source.name}:{number + offset}: start an example with `- `")


def _nlu(source: files.Source) -> list[yaml.Node]:
    text, depth = "".join(source.blocks), 0
    try:
        for event in yaml.parse(text, _LOADER):  # Composing recurses, so the depth comes first.
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > limits.NESTING:
                raise InputError(
                    f"{source.name}:{event.start_mark.line + 1}: YAML is nested over "
                    f"{limits.NESTING} deep, the limit"
                )
        roots = list(yaml.compose_all(text, _LOADER))
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        where = f"{source.name}:{mark.line + 1}" if mark else source.name
        problem = getattr(error, "problem", None) or str(error).splitlines()[0]
        raise InputError(f"{where}: not valid YAML: {problem}") from None
    found = [
        value
        for root in roots
        if isinstance(root, yaml.MappingNode)
        for name, value in root.value
        if name.value == "nlu" and isinstance(value, yaml.SequenceNode)
    ]
    if not found:
        raise InputError(f"{source.name}: has no `nlu:` list; give Rasa's NLU training data")
    return [entry for nlu in found for entry in nlu.value]


def _mapping(node: yaml.Node) -> dict[str, yaml.Node]:
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return {name.value: value for name, value in pairs if isinstance(name, yaml.ScalarNode)}


def _sentence(example: str, intent: str, origin: str, labels: Labels) -> Sentence:
    text = _ENTITY.sub(r"\1", offsets.check_size(example, origin))
    meta: dict[str, Any] = {"intent": intent}
    sentence = Sentence.from_text(text, meta=meta, origin=origin)
    if labels in UNREAD:
        return sentence
    marks, markup = [], 0
    for match in _ENTITY.finditer(example):
        start = match.start() - markup
        end = start + len(match[1])
        markup += len(match[0]) - len(match[1])
        given = {"entity": match[2], **({"value": match[3]} if match[3] else {})}
        entities = json_values.loads(match[4], origin) if match[4] else given
        for entity in entities if isinstance(entities, list) else [entities]:
            label = entity.pop("entity", None) if isinstance(entity, dict) else None
            if not isinstance(label, str) or not label.strip():
                raise InputError(f"{origin}: {match[0]!r:.80} does not name an entity")
            marks.append((start, end, label.strip()))
            if entity:
                meta.setdefault(DETAILS_FIELD, {})[_key(*marks[-1])] = entity
    return offsets.with_marks(sentence, marks)


def _key(start: int, end: int, label: str) -> str:
    return f"{start}:{end}:{label}"
