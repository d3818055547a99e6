"""A sentence as a JSON record: text, tokens and tags, or character spans (doccano, Prodigy)."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from slotmix import spans
from slotmix.errors import InputError
from slotmix.formats import columns, files, json_values, offsets, tags
from slotmix.formats.offsets import Mark
from slotmix.formats.options import UNREAD, Labels, Reading, Writing
from slotmix.sentence import Sentence

Record = dict[str, Any]

# Marks a text that was written twice on purpose, so that its labels may differ.
OCCURRENCE = "slotmix_occurrence"
SUGGESTED = "slotmix_suggested"
SKIPPED = "skipped"  # Set on a record that a person saw and declined to label.
_TOKENS = ("tokens", "words")
_MARKS = ("spans", "entities", "label", "labels", "annotations")
_ANSWERS = ("accept", "reject", "ignore")
_DOCCANO = ("label", "labels")
_WHOLE = re.compile(r"([0-9]{1,12})(\.0*)?")
_RESERVED = {"text", "tags", "data", "answer", SUGGESTED, *_TOKENS, *_MARKS}


def parse(
    value: Any, origin: str, reading: Reading, labels: Labels, spellings: tags.Spellings
) -> tuple[Sentence, bool]:
    """Returns the record's sentence, and whether its labels were character spans."""
    record = _as_record(value, origin, reading)
    text_key, token_key = _text_keys(record, origin, reading)
    tag_key, mark_key = _label_keys(record, origin, reading, text_key, token_key)
    answer = record["answer"] if record.get("answer") in _ANSWERS else None
    used = {text_key, token_key, tag_key, mark_key, SUGGESTED, answer and "answer"}
    meta = {name: item for name, item in record.items() if name not in used and item is not None}
    meta = dict(zip(usual_names(list(meta)), meta.values()))
    if not (accepted := answer in (None, "accept")):
        meta[SKIPPED] = True
    text = _text(record[text_key], text_key, origin) if text_key else None
    tokens = _tokens(record[token_key], token_key, origin) if token_key else None
    if tokens and not tag_key and columns.key(token_key) not in _TOKENS and _are_phrases(tokens):
        raise InputError(f"{origin}: `{token_key}` holds several texts; give a record for each")
    if tag_key and accepted:
        cells = tag_cells(record[tag_key])
        sentence = build_tagged(text, tokens, cells, labels, spellings, meta, origin)
    else:
        sentence = build(text, tokens, None, meta, origin)
    # Prodigy leaves `spans` out of an accepted record that has none.
    marked = accepted and (mark_key or (answer and not tag_key))
    if labels in UNREAD or not marked or text not in (None, sentence.text):
        return sentence, False

    items = record[mark_key] if mark_key else []
    if text is None and not all(isinstance(item, dict) and "text" in item for item in items):
        if tag_key:
            return sentence, False
        raise InputError(
            f"{origin}: `{mark_key}` may count tokens or characters; give the record's `text` if "
            "they count characters, or else a tag for each token"
        )
    found = marks(items, sentence.text, origin)
    if SUGGESTED in record and not reading.approved_only:
        suggested = marks(record[SUGGESTED], sentence.text, origin)
        if set(found) == set(suggested):
            return sentence, False  # doccano does not say whether anyone looked at it.
    if from_doccano := _counts_utf16(record, mark_key, reading):
        found = offsets.from_utf16(sentence.text, found)
    labelled = offsets.with_marks(sentence, found)
    if tokens and len(labelled) > len(sentence) and not from_doccano:
        _refuse_token_counts(items, found, len(tokens), origin, reading)
    if tag_key and labelled != sentence:
        raise InputError(f"{origin}: `{tag_key}` and `{mark_key}` disagree; remove the stale one")
    scores = {mark: i.get("score") for mark, i in zip(found, items) if isinstance(i, dict)}
    scored = map(
        spans.Span.scored, labelled.spans or (), map(scores.get, offsets.marks_of(labelled))
    )
    return labelled.with_spans(scored), not tag_key


def build(
    text: str | None, tokens: list[str] | None, spelled: list[str] | None, meta: Record, origin: str
) -> Sentence:
    """Keeps both text and tokens if they agree. Tags alone belong to the words between spaces."""
    if text is not None:
        if tokens is None and spelled is not None:
            tokens = text.split()
        places = None if tokens is None else offsets.align(text, tokens)
        if places is not None and (spelled is None or len(spelled) == len(places)):
            found = None if spelled is None else spans.from_tags(spelled)
            return Sentence(text, places, found, meta, origin)
        if spelled is None:
            return Sentence.from_text(text, meta=meta, origin=origin)
        meta = {**meta, "original_text": text}
    return Sentence.from_tokens(tokens or [], spelled, meta=meta, origin=origin)


def build_tagged(
    text: str | None,
    tokens: list[str] | None,
    cells: list[str],
    labels: Labels,
    spellings: tags.Spellings,
    meta: Record,
    origin: str,
) -> Sentence:
    """Tags that are withheld still settle the tokens, so that predicted tags can stand by them."""
    if labels not in UNREAD:
        return build(text, tokens, spellings.spell(cells, origin), meta, origin)
    words = (text or "").split() if tokens is None else tokens
    fits = labels == "withheld" and len(cells) == len(words)
    return build(text, tokens, ["O"] * len(cells) if fits else None, meta, origin).with_spans(None)


def marks(items: Any, text: str, origin: str) -> list[Mark]:
    """Reads spans given as `[start, end, label]`, or as objects with such fields."""
    found = []
    for item in items if isinstance(items, list) else [items]:
        start = end = label = None
        if isinstance(item, list) and len(item) >= 3:
            start, end, label = item[:3]
        elif isinstance(item, dict):
            start, end = (item.get(edge, item.get(f"{edge}_offset")) for edge in ("start", "end"))
            label = next(
                (item[k] for k in ("label", "labels", "entity", "type") if k in item), None
            )
        kinds = label if isinstance(label, list) and label else [label]
        names = [str(kind).strip() if type(kind) in (str, int) else "" for kind in kinds]
        start, end = _offset(start), _offset(end)
        if start is None or end is None or not all(names):
            raise InputError(f"{origin}: {item!r:.80} is not a span with a start, end and label")
        quoted = item.get("text") if isinstance(item, dict) else None
        if isinstance(quoted, str) and _letters(quoted) != _letters(text[start:end]):
            raise InputError(
                f"{origin}: the span {start}-{end} is {text[start:end]!r:.60} but should be "
                f"{quoted!r:.60}; the text was changed after labelling, so correct the offsets"
            )
        found += [(start, end, name) for name in names]
    return found


def tag_cells(value: Any) -> list[str]:
    return [str(tag) for tag in value] if isinstance(value, list) else str(value).split()


def tag_sample(values: Iterable[Any]) -> Iterator[str]:
    """Some of the tags of these records, from which to tell their scheme."""
    for record in values:
        for name, value in record.items() if isinstance(record, dict) else ():
            if columns.key(name) in columns.TAGS and _is_flat(value):
                yield from tag_cells(value)


def usual_names(names: Sequence[str]) -> list[str]:
    """Gives `id`, `intent` and `document` to the fields that are those by another name."""
    renamed = list(names)
    kinds = {"id": ("id",), "intent": columns.INTENT, "document": columns.DOCUMENT[:4]}
    for usual, known in kinds.items():
        if usual not in names and (index := columns.named(names, known)) is not None:
            renamed[index] = usual
    return renamed


def fields(sentence: Sentence) -> Record:
    """The text, tokens and other fields. One whose name means something else here is renamed."""
    meta = {f"meta_{k}" if _is_reserved(k, v) else k: v for k, v in sentence.meta.items()}
    return {"text": sentence.text, "tokens": sentence.tokens, **meta}


def _is_reserved(name: str, value: Any) -> bool:
    return name in _RESERVED or (isinstance(value, list) and columns.key(name) in _RESERVED)


def numbered(sentences: Iterable[Sentence]) -> Iterator[Sentence]:
    """Numbers the later copies of a text whose labels differ, as happens in real corpora."""
    versions: dict[str, list[list[Mark]]] = {}
    for sentence in sentences:
        if sentence.spans is not None:
            seen, found = versions.setdefault(sentence.text, []), offsets.marks_of(sentence)
            if found not in seen:
                seen.append(found)
            if index := seen.index(found):
                meta = {**sentence.meta, OCCURRENCE: index + 1}
                sentence = dataclasses.replace(sentence, meta=meta)
        yield sentence


def write_jsonl(sink: files.Sink, sentences: Iterable[Sentence], writing: Writing) -> None:
    def record(sentence: Sentence) -> Record:
        if sentence.spans is None:
            return fields(sentence)
        found = [
            {"start": start, "end": end, "label": label, "text": sentence.text[start:end]}
            | ({} if span.score is None else {"score": round(float(span.score), 3)})
            for span, (start, end, label) in zip(sentence.spans, offsets.marks_of(sentence))
        ]
        return {**fields(sentence), "tags": sentence.tags, "spans": found}

    files.put_lines(sink, (json_values.dumps(record(sentence)) for sentence in sentences))


def write_doccano(sink: files.Sink, sentences: Iterable[Sentence], writing: Writing) -> None:
    def record(sentence: Sentence) -> Record:
        found = offsets.to_utf16(sentence.text, offsets.marks_of(sentence))
        # doccano exports an unlabelled record with `"label": []`, as if it had no spans.
        unreviewed = writing.suggestions or sentence.spans is None
        return {**fields(sentence), "label": found, **({SUGGESTED: found} if unreviewed else {})}

    files.put_lines(sink, (json_values.dumps(record(sentence)) for sentence in numbered(sentences)))


def _as_record(value: Any, origin: str, reading: Reading) -> Record:
    if isinstance(value, dict):
        return value
    if value is None or isinstance(value, str):
        return {"text": value}
    if isinstance(value, list) and len(value) == 2 and isinstance(value[1], dict):
        return {"text": value[0], **value[1]}  # spaCy's (text, {"entities": ...}).
    if isinstance(value, list) and all(isinstance(token, str) for token in value):
        if reading.text_column and reading.text_column.isdigit():
            return {f"column_{number}": cell for number, cell in enumerate(value, 1)}
        if _are_phrases(value):
            raise InputError(
                f"{origin}: {value!r:.60} does not look like a sentence's tokens; give "
                "--text_column=NUMBER if one of these is the text"
            )
        return {"tokens": value}
    raise InputError(f"{origin}: expected an object with a text, not {value!r:.60}")


def _are_phrases(tokens: list[str]) -> bool:
    return 0 < len(tokens) <= 2 * sum(token.strip().count(" ") for token in tokens)


def _text_keys(record: Record, origin: str, reading: Reading) -> tuple[str, str]:
    """The fields of the text and of the tokens; "" for one that is absent."""
    names = list(record)
    lists = [name for name in names if isinstance(record[name], list)]
    token_key = "" if (at := columns.named(lists, _TOKENS)) is None else lists[at]
    index: int | None
    if reading.text_column:
        index = columns.chosen(names, "text_column", reading.text_column, origin)
    else:
        index = names.index("text") if "text" in record else columns.text(names)
    text_key = "" if index is None else names[index]
    if not text_key and isinstance(record.get("data"), str):  # doccano before 1.6.
        text_key = "data"
    if text_key and isinstance(record[text_key], list):
        return "", text_key
    if not text_key and not token_key:
        raise InputError(
            f"{origin}: cannot tell which field holds the text, among {columns.listed(names)}; "
            "give --text_column=NAME"
        )
    return text_key, token_key


def _label_keys(
    record: Record, origin: str, reading: Reading, text_key: str, token_key: str
) -> tuple[str, str]:
    """The fields of the tags and of the character spans; "" for one that is absent."""
    names = [name for name in record if name not in (text_key, token_key)]
    if reading.tag_column:
        names = [names[columns.chosen(names, "tag_column", reading.tag_column, origin)]]
    tag_key = mark_key = ""
    for name in names:
        value, kind = record[name], columns.key(name)
        asked = bool(reading.tag_column)
        if _is_flat(value) and (asked or kind in columns.TAGS or kind == "label"):
            # `"labels": ["spam"]` beside a text is a class, and `"tags": "urgent"` a keyword.
            cells = tag_cells(value)
            evident = any(map(tags.is_tag, cells)) and (
                "O" in cells or cells[0][:2] in ("B-", "I-")
            )
            listed = token_key and isinstance(value, list) and (cells or kind not in _MARKS)
            if asked and cells or listed or evident:
                tag_key = name if not tag_key or kind == "nertags" else tag_key
                continue
        nested = isinstance(value, list) and (not value or not _is_flat(value))
        if nested and (asked or kind in _MARKS) and (not mark_key or not record[mark_key]):
            mark_key = name
    return tag_key, mark_key


def _offset(value: Any) -> int | None:
    """A spreadsheet or pandas may have made 4 into "4" or 4.0."""
    whole = _WHOLE.fullmatch(str(value))
    return int(whole[1]) if whole else None


def _is_flat(value: Any) -> bool:
    if isinstance(value, list):
        return not any(isinstance(item, list | dict) for item in value)
    return isinstance(value, str)


def _text(value: Any, name: str, origin: str) -> str:
    if isinstance(value, dict | bool):
        raise InputError(f"{origin}: `{name}` is not text; give --text_column=NAME")
    return offsets.check_size("" if value is None else str(value), origin)


def _tokens(items: list[Any], name: str, origin: str) -> list[str]:
    tokens = [item.get("text") if isinstance(item, dict) else item for item in items]
    if not all(type(token) in (str, int, float) for token in tokens):
        raise InputError(f"{origin}: `{name}` is not a list of tokens; give --text_column=NAME")
    words = [str(token) or " " for token in tokens]
    offsets.check_size(" ".join(words), origin)
    return words


def _refuse_token_counts(
    items: list[Any], found: list[Mark], tokens: int, origin: str, reading: Reading
) -> None:
    """Spans that cut the record's own tokens, and would fit as numbers of tokens, may be that."""
    vouched = all(isinstance(item, dict) and {"text", "token_start"} & {*item} for item in items)
    if (
        not vouched
        and reading.input_format != "prodigy"
        and all(end <= tokens for _, end, _ in found)
    ):
        raise InputError(
            f"{origin}: the spans seem to count tokens; give a tag for each token instead, or "
            "--input_format=prodigy if they do count characters"
        )


def _counts_utf16(record: Record, mark_key: str, reading: Reading) -> bool:
    if reading.input_format in ("doccano", "prodigy"):
        return reading.input_format == "doccano"
    # Its intent and slot projects have `entities` as spaCy does, but `cats` in a list.
    its_fields = columns.key(mark_key) in _DOCCANO or isinstance(record.get("cats"), list)
    items = record[mark_key] if mark_key else []
    return any("start_offset" in item if isinstance(item, dict) else its_fields for item in items)


def _letters(text: str) -> str:
    """Label Studio exports a newline in a span as a backslash and an n."""
    return "".join(text.replace("\\n", "").split())
