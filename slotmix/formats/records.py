"""A sentence as a record of fields, from JSON, Parquet or a row of a table; and JSON Lines."""

import dataclasses
import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from slotmix import spans
from slotmix.errors import InputError
from slotmix.formats import annotations, columns, files, json_values, limits, offsets
from slotmix.formats.annotations import OVERLAPPING, SUGGESTED, Record
from slotmix.formats.options import Reading, Writing
from slotmix.sentence import Sentence

SKIPPED = annotations.SKIPPED
PROBLEM = "slotmix_problem"  # Why a record's labels, or its text, could not be read.
_RESERVED = {"text", "tags", "data", "answer", "Comments", SUGGESTED, *annotations.SPAN_FIELDS}
_RESERVED |= {"tokens", "words"}
_DOCCANO_RESERVED = ("filename", "upload_name", "example_uuid")
_DIALOGUE = ("dialogue", "dialogueid", "dialogid", "conversationid", "chatid", "id")


def spread(values: Iterable[tuple[str, Any]], reading: Reading) -> Iterator[tuple[str, Any]]:
    """A record for each turn of a chat, or each item of the list that `--text_column` goes into."""
    for number, (origin, value) in enumerate(values, 1):
        record = {"messages": value} if json_values.is_chat("messages", value) else value
        if not isinstance(record, dict):
            yield origin, value
            continue
        open_path(record, path := reading.text_column or "")
        asked = next((k for k in record if f"{path}.".startswith(f"{k}.")), path)
        inner = (k for k, v in record.items() if json_values.is_chat(k, v) and asked not in record)
        name = asked if json_values.is_records(record.get(asked)) else next(inner, None)
        if name is None or columns.key(name) in columns.TOKENS:
            yield origin, record
            continue
        shared = {k: v for k, v in record.items() if k != name}
        shared["dialogue"] = shared.get(columns.pick(shared, _DIALOGUE) or "", str(number))
        for index, turn in enumerate(record[name], 1):
            speaker = turn.pop(columns.pick(turn, json_values.SPEAKER) or "", None)
            if isinstance(speaker, dict):  # Such as {"role": "user", "name": "Ada"}.
                turn["author"], speaker = speaker, speaker.get("role", speaker.get("type"))
            if path.startswith(f"{name}."):
                turn = {f"{name}.{k}": v for k, v in turn.items()}
            else:  # A call of a tool has no text.
                text = turn.pop(columns.pick(turn, (*columns.TEXT, "value")) or "", None)
                turn[path or "text"] = _parts(text)
            yield f"{origin} (turn {index})", shared | {"speaker": speaker} | turn


def open_path(record: Record, path: str | None) -> None:
    """Makes flat the objects that a path such as `request.messages` goes through."""
    parts = (path or "").split(".")
    for outer in (".".join(parts[:depth]) for depth in range(1, len(parts))):
        if isinstance(record.get(outer), dict):
            _open(record, outer)


def _open(record: Record, outer: str) -> None:
    record |= {f"{outer}.{k}": v for k, v in record.pop(outer).items()}


def _parts(content: Any) -> Any:
    """A message may be a list of parts, some of which are text."""
    if not isinstance(content, list):
        return content
    texts = (part.get("text") if isinstance(part, dict) else part for part in content)
    return "\n".join(text for text in texts if isinstance(text, str))


def as_record(value: Any, origin: str, reading: Reading) -> Record:
    if isinstance(value, dict):
        return value
    if value is None or isinstance(value, str):
        return {"text": value}
    if isinstance(value, list) and len(value) == 2 and isinstance(value[1], dict):
        return {"text": value[0], **value[1]}  # spaCy's (text, {"entities": ...}).
    if isinstance(value, list) and all(isinstance(token, str) for token in value):
        if reading.text_column and reading.text_column.isdigit():
            return {f"column_{number}": cell for number, cell in enumerate(value, 1)}
        if not _are_phrases(value):
            return {"tokens": value}
    raise InputError(
        f"{origin}: {value!r:.60} is not a text, its tokens or an object; give "
        "--text_column=NUMBER if the text is in this list"
    )


def take_text(record: Record, origin: str, reading: Reading) -> tuple[str | None, list[str] | None]:
    """Moves the text and the tokens out of a record. A nested one is made flat to find them."""
    lists = (name for name, value in record.items() if isinstance(value, list))
    tokens = record.pop(name) if (name := columns.pick(lists, columns.TOKENS)) else None
    if name and columns.any_flagged([name], reading.text_column):
        return None, _tokens(tokens, name, origin)
    while True:
        names = [k for k, v in record.items() if not isinstance(v, dict)]
        wanted = reading.text_column
        at = names.index("text") if "text" in names else columns.text(names)
        found = wanted in names or (wanted or "").isdigit() if wanted else at is not None
        if found or tokens is not None or len(names) == len(record):
            break
        for outer in [k for k in record if k not in names]:
            _open(record, outer)
    if wanted:
        at = columns.chosen(names, "text_column", wanted, origin)
    elif at is None and isinstance(record.get("data"), str):  # doccano before 1.6.
        at = names.index("data")
    if at is None and tokens is None:
        raise InputError(
            f"{origin}: cannot tell which field holds the text, among {columns.listed(names)}; "
            "give --text_column=NAME"
        )
    text = None if at is None else record.pop(names[at])
    if isinstance(text, list) and at is not None:
        if _are_phrases(words := _tokens(text, names[at], origin)):
            raise InputError(f"{origin}: `{names[at]}` holds several texts; give a record for each")
        return None, words
    text = None if at is None else "" if text is None else str(text)
    limits.check_text(len(text or ""), origin)
    return text, None if tokens is None else _tokens(tokens, str(name), origin)


def _tokens(items: Any, name: str, origin: str) -> list[str]:
    tokens = [item.get("text") if isinstance(item, dict) else item for item in items]
    if not all(type(token) in (str, int, float) for token in tokens):
        raise InputError(f"{origin}: `{name}` is not a list of tokens; give --text_column=NAME")
    words = [str(token) or " " for token in tokens]
    limits.check_text(len(" ".join(words)), origin)
    return words


def _are_phrases(tokens: list[str]) -> bool:
    return 0 < len(tokens) <= 2 * sum(token.strip().count(" ") for token in tokens)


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
            return Sentence(text, places, found, meta, origin, tokenized=True)
        if spelled is None:
            return Sentence.from_text(text, meta=meta, origin=origin)
        meta = {**meta, "original_text": text}
    return Sentence.from_tokens(tokens or [], spelled, meta=meta, origin=origin)


def odd(sentence: Sentence, problem: Exception | str) -> Sentence:
    """A record that keeps its place in the file, but gives no label."""
    return dataclasses.replace(sentence, spans=None, meta={**sentence.meta, PROBLEM: str(problem)})


@functools.lru_cache(1024)  # Each record asks again.
def usual_names(names: tuple[str, ...]) -> tuple[str, ...]:
    """Gives `id`, `intent` and `document` to the fields that are those by another name."""
    renamed = list(names)
    kinds = {"id": ("id",), "intent": columns.INTENT, "document": columns.DOCUMENT[:4]}
    for usual, known in kinds.items():
        if usual not in names and (index := columns.named(names, known)) is not None:
            renamed[index] = usual
    return tuple(renamed)


def fields(sentence: Sentence, reserved: Sequence[str] = ()) -> Record:
    """The text, tokens and other fields. One whose name means something else here is renamed."""
    record = {"text": sentence.text, "tokens": sentence.tokens}
    for name, value in sentence.meta.items():
        taken = name in _RESERVED or (isinstance(value, list) and columns.key(name) in _RESERVED)
        if name != OVERLAPPING or sentence.spans is not None:
            record[f"meta_{name}" if taken or name in reserved else name] = value
    return record


def quoted_spans(sentence: Sentence) -> list[Record]:
    """Each span's start, end, label and text, and the score and normal form of a predicted one."""
    found: list[Record] = [
        {"start": start, "end": end, "label": label, "text": sentence.text[start:end]}
        for start, end, label in annotations.marks_of(sentence) or ()
    ]
    for item, span in zip(found, sentence.spans or ()):
        item |= {} if span.score is None else {"score": round(float(span.score), 3)}
        item |= {} if span.normal is None else {"normal": span.normal}
    return found


def write_jsonl(sink: files.Sink, sentences: Iterable[Sentence], writing: Writing) -> None:
    def record(sentence: Sentence) -> Record:
        marks, found = annotations.marks_of(sentence), fields(sentence)
        found |= {} if sentence.spans is None else {"tags": sentence.tags}
        found |= {} if marks is None else {"spans": quoted_spans(sentence)}
        return found | ({SUGGESTED: marks or []} if writing.suggestions else {})

    files.put_lines(sink, (json_values.dumps(record(sentence)) for sentence in sentences))


def write_doccano(sink: files.Sink, sentences: Iterable[Sentence], writing: Writing) -> None:
    """Its import makes a table of the records, and rejects the NaN that fills a gap there."""
    found = []
    for sentence in sentences:
        marks = annotations.marks_of(sentence)
        label = offsets.to_utf16(sentence.text, marks or [])
        # An unlabelled record must have `"label": []` too, so that is marked as a suggestion.
        unreviewed = {SUGGESTED: label} if writing.suggestions or marks is None else {}
        found.append(fields(sentence, _DOCCANO_RESERVED) | {"label": label} | unreviewed)
    blank = {name: "" for record in found for name in record}
    files.put_lines(sink, (json_values.dumps(blank | record) for record in found))
