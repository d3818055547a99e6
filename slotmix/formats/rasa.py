"""Rasa's NLU training data: examples under intents, with `[text](entity)` marks."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import yaml

from slotmix.errors import InputError
from slotmix.formats import exports, files, json_values, limits, offsets
from slotmix.formats.options import Labels, Reading, Writing
from slotmix.sentence import Sentence

DEFAULT_INTENT = "inform"  # Rasa skips an example that has none.
_DETAILS = "rasa_entities"  # An entity's value, role and group, by "start:end:label".

# [text](entity), [text](entity:value), [text]{...} and [text][{...}, {...}].
_ENTITY = re.compile(
    r"\[([^\]]{1,1000}+)\]"
    r"(?:\(([^:)]{1,1000}+)(?::([^)]{1,1000}+))?\)|(\{[^}]{1,1000}+\}|\[\{[^\]]{1,1000}+\]))"
)
_BREAKS = re.compile("[\n\r\v\f\x1c-\x1e\x85\u2028\u2029]")  # Rasa uses `str.splitlines`.
_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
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
    sink.file.write('version: "3.1"\nnlu:')
    examples = ((s.meta.get("intent"), _example(s, sink.written)) for s in sentences)
    held = (pair for pair in examples if pair[1] is not None)
    for intent, group in itertools.groupby(held, lambda pair: pair[0]):
        name = DEFAULT_INTENT if intent in (None, "") else str(intent)
        sink.file.write(f"\n- intent: {_scalar(name)}\n  examples: |\n")
        files.put_lines(sink, (f"    - {example}" for _, example in group))
    if not sink.written.records:
        sink.file.write(" []\n")


def _examples(source: files.Source) -> Iterator[tuple[str, int, str]]:
    """Yields the intent, line number and marked-up text of each example."""
    seen = set()
    for block in _nlu(source):
        fields = _mapping(block)
        intent, examples = fields.get("intent"), fields.get("examples")
        if not isinstance(intent, yaml.ScalarNode) or examples is None:
            continue  # Synonyms, regexes and lookup tables are not utterances.
        listed = isinstance(examples, yaml.SequenceNode)
        for item in examples.value if listed else [examples]:
            node = _mapping(item).get("text", item)
            number = node.start_mark.line + 1
            if not isinstance(node, yaml.ScalarNode):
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
    return [block for nlu in found for block in nlu.value]


def _mapping(node: yaml.Node) -> dict[str, yaml.Node]:
    pairs = node.value if isinstance(node, yaml.MappingNode) else []
    return {name.value: value for name, value in pairs if isinstance(name, yaml.ScalarNode)}


def _sentence(example: str, intent: str, origin: str, labels: Labels) -> Sentence:
    text = _ENTITY.sub(r"\1", offsets.check_size(example, origin))
    meta: dict[str, Any] = {"intent": intent}
    sentence = Sentence.from_text(text, meta=meta, origin=origin)
    if labels == "ignored":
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
                meta.setdefault(_DETAILS, {})[f"{start}:{end}:{label.strip()}"] = entity
    return offsets.with_marks(sentence, marks)


def _example(sentence: Sentence, written: files.Written) -> str | None:
    """The marked-up text, or None if Rasa, which has no escapes, would read it as another."""
    text, respaced = _BREAKS.subn(" ", sentence.text)
    details = sentence.meta.get(_DETAILS)
    marks, pieces, last = offsets.marks_of(sentence), [], 0
    expected = []
    for start, end, label in marks:
        more = details.get(f"{start}:{end}:{label}") if isinstance(details, dict) else None
        entity = {"entity": label, **(more if isinstance(more, dict) else {})}
        short = len(entity) == 1 and re.fullmatch(r"[\w. -]+", label)
        suffix = f"({label})" if short else json.dumps(entity, ensure_ascii=False)
        expected.append(f"[{text[start:end]}]{suffix}")
        pieces += [text[last:start], expected[-1]]
        last = end
    example = "".join([*pieces, text[last:]]).strip()
    found = [match[0] for match in _ENTITY.finditer(example)]
    if found != expected or not example or _UNPRINTABLE.search(example):
        written.left_out += 1
        return None
    written.respaced += respaced
    return example


def _scalar(name: str) -> str:
    """Quotes a name that YAML would read as something else, such as `no`."""
    style = None if name.isprintable() else '"'
    dumped = yaml.safe_dump([name], allow_unicode=True, default_style=style, width=1 << 30)
    return dumped.removeprefix("- ").rstrip("\n")
