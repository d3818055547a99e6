"""The labels of one record: which fields hold them, and which of them a person made."""

import ast
import dataclasses
import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from slotmix.formats import columns, offsets
from slotmix.formats.offsets import Mark
from slotmix.formats.options import Reading
from slotmix.sentence import Sentence

Record = dict[str, Any]

SUGGESTED = "slotmix_suggested"  # The spans that a record had when it was handed out.
SKIPPED = "skipped"  # Set on a record that a person saw and declined to label.
OVERLAPPING = "overlapping_spans"  # A sentence cannot hold these, so it counts as unlabelled.
DETAILS = "rasa_entities"  # A span's value, role and group, by "start:end:label".
SPAN_FIELDS = ("spans", "entities", "label", "labels", "annotations", "slots")
_CLASS_FIELDS = ("intent", "cats", "accept", "label", "labels")
_NOT_LABELS = re.compile(rf"meta_|partial_|pred|sugg|model|{SUGGESTED}", re.IGNORECASE)
_NESTS = ("spans", "label", "labels", "annotation", "annotations", "ner")
_OF_TWEETS = {"hashtags", "urls", "mentions"}  # Their `entities` are no labels.
_SPAN_KEYS = {
    "start": ("start", "startoffset", "startchar", "begin", "beginoffset"),
    "end": ("end", "endoffset", "endchar"),
    "label": ("label", "entity", "entitygroup", "type", "category"),
}
_VALUES = re.compile(r"\{|[^\d\W].*[:：=]")
_LIST_OR_TAG = re.compile(r"^[\[{]|(?<!\S)(?:O(?!\S)|[BI]-)", re.MULTILINE)
_WHOLE = re.compile(r"([0-9]{1,12})(\.0*)?")  # A spreadsheet or pandas may have made 4 into 4.0.


@dataclasses.dataclass
class Given:
    """A record's labels in each form that it has, not yet checked against its text."""

    tags: list[str] | None = None
    spans: dict[str, list[Any]] = dataclasses.field(default_factory=dict)  # By field.
    values: str | Record | None = None  # Without offsets, as `city: Oslo; day: today`.
    suggested: list[Any] | None = None
    units: Sequence[str] = (offsets.POINTS, offsets.UTF16)  # Of its offsets, likeliest first.
    vouched: bool = False  # Something beside the offsets shows where the spans end.
    classified: bool = False  # Its project may have asked for no spans at all.


class Fields(NamedTuple):
    """What a file's first records show of fields that may be empty, or all O, in any one."""

    tags: Collection[str]
    spans: Collection[str]
    typed: bool  # Whether `slots` is in use, so that an empty cell there was cleared.


def take(record: Record, reading: Reading, known: Fields, has_tokens: bool) -> Given:
    """Moves the labels out of a record."""
    suggested = decoded(record.pop(SUGGESTED, None))
    given = Given(suggested=suggested if isinstance(suggested, list) else None)
    tag_fields = []
    asked = columns.key(reading.tag_column or "")
    for name in [name for name in record if not asked or columns.key(name) == asked]:
        kind, value = columns.key(name), decoded(record[name])
        if kind == "slots" and value == "":
            cleared = given.suggested or (known.typed and decoded(record.get("spans")))
            given.values = "" if cleared else None
        if value is None or value == "" or (_NOT_LABELS.match(name) and not asked):
            continue
        listed = isinstance(value, list)
        flat = listed and not any(isinstance(item, list | dict) for item in value)
        if listed and not (flat and value):
            if kind in SPAN_FIELDS or name in known.spans or are_spans(name, value, bool(asked)):
                given.spans[name], record[name] = value, None
        elif (kind in _NESTS and not listed and _has_offsets(value)) or (
            kind == "spans" and given.suggested is not None
        ):
            given.spans[name] = [value]  # Nested or mistyped, so it is to be refused.
        elif isinstance(value, dict) and not _OF_TWEETS.isdisjoint(value):
            continue
        elif name in known.tags or asked or (kind in columns.TAGS and flat and has_tokens):
            tag_fields.append(name)
        elif (kind == "slots" and "spans" in record and not flat) or (
            kind in ("slots", "entities") and not flat and _VALUES.match(str(value))
        ):
            given.values = record.pop(name)
        elif kind in columns.TAGS and "O" in tag_cells(value):
            tag_fields.append(name)
        elif kind in _CLASS_FIELDS and (flat or (kind == "cats" and isinstance(value, dict))):
            classes = value if flat else [k for k, weight in value.items() if weight == 1]
            if name == "intent" or not record.get("intent") or "Comments" in record:
                del record[name]
                record["intent"], given.classified = "+".join(map(str, classes)), True
    if tag_fields:
        given.tags = tag_cells(record.pop(columns.pick(tag_fields, columns.TAGS) or tag_fields[-1]))
    _as_doccano(record, given, reading)
    _as_prodigy(record, given)
    if "annotation_id" in record and not (given.spans or given.tags):  # Label Studio's JSON-MIN.
        given.spans, given.classified = {"label": []}, True
    return given


def could_hold_labels(name: str, cells: Iterable[str]) -> bool:
    """False for a column of a table that `take` is sure to leave alone."""
    kind = columns.key(name)
    if name in (SUGGESTED, "answer", "annotation_id") or kind in ("slots", "entities"):
        return True
    return bool(_LIST_OR_TAG.search("\n".join(set(cells))))


def are_spans(name: str, value: Any, asked: bool = False) -> bool:
    """Whether a field is a list of spans, or of what is meant to be and cannot be read."""
    if not (isinstance(value, list) and value and isinstance(value[0], list | dict)):
        return False
    return (
        asked or bool(as_spans(value[0])) or (columns.key(name) in _NESTS and _has_offsets(value))
    )


def _has_offsets(value: Any) -> bool:
    if not isinstance(value, list | dict):
        return False
    parts = list(value.values() if isinstance(value, dict) else value)
    return sum(type(part) is int for part in parts) > 1 or any(map(_has_offsets, parts))


def _as_doccano(record: Record, given: Given, reading: Reading) -> None:
    """Its export gives back every field that was imported, and `[]` where nobody has looked."""
    with_classes = given.classified or "cats" in record or "relations" in record
    own = [
        name
        for name, items in given.spans.items()
        if columns.key(name) in ("label", "labels") or (name == "entities" and with_classes)
        if all(isinstance(item, list) or "start_offset" in str(item) for item in items)
    ]
    suspected = (own or "start_offset" in str(given.spans)) and reading.input_format != "prodigy"
    if suspected or reading.input_format == "doccano":
        given.units = offsets.UTF16, offsets.POINTS, offsets.GRAPHEMES
    if own and isinstance(record.get("Comments"), list):
        given.tags, given.values, given.spans = None, None, {own[-1]: given.spans[own[-1]]}
        given.suggested = given.suggested or []
    for name in "Comments", "cats", "relations":
        if record.get(name) == []:
            del record[name]


def is_prodigy(record: Record) -> bool:
    return record.get("answer") in ("accept", "reject", "ignore")


def _as_prodigy(record: Record, given: Given) -> None:
    """Only an accepted answer in a manual interface speaks of every word."""
    if not is_prodigy(record):
        return
    answer, view = record.pop("answer"), str(record.get("_view_id", "manual"))
    items = [item for found in given.spans.values() for item in found]
    answers = [item.get("answer", answer) if isinstance(item, dict) else answer for item in items]
    accepted = [item for item, its in zip(items, answers) if its == answer == "accept"]
    of_spans = given.spans or "_manual" in view or not (given.classified or "label" in record)
    whole = view.endswith(("manual", "blocks", "review")) and "ignore" not in answers
    if answer != "accept":
        record |= {f"unaccepted_{k}": record.pop(k) for k in ("label", "intent") if k in record}
        record[SKIPPED], given.tags, given.spans = True, None, {}
    elif not (whole and of_spans):
        record["partial_spans"], given.spans = accepted or None, {}
    elif given.spans or given.tags is None:  # It leaves `spans` out if there are none.
        given.spans = {"spans": accepted}


def as_spans(item: Any) -> list[Record]:
    """`[start, end, label]`, or an object with such fields, for each of its labels."""
    if isinstance(item, list | tuple):
        item = dict(zip(("start", "end", "label"), item))
    if not isinstance(item, dict):
        return []
    *numbers, label = (item.get(columns.pick(item, keys)) for keys in _SPAN_KEYS.values())
    edges = [_WHOLE.fullmatch(str(number)) for number in numbers]
    labels = label if isinstance(label, list) else [label]
    named = all(type(label) in (str, int) and str(label).strip() for label in labels)
    if not (edges[0] and edges[1] and named):
        return []
    place = {"start": int(edges[0][1]), "end": int(edges[1][1])}
    return [item | place | {"label": str(label).strip()} for label in labels]


def plain_marks(item: Any) -> list[Mark]:
    """A span's numbers and label as they are written; none if it is not a span."""
    return [(span["start"], span["end"], span["label"]) for span in as_spans(item)]


def decoded(value: Any) -> Any:
    """The list or object that a cell spells, as JSON or as pandas writes it."""
    if isinstance(value, str) and re.match(r"""\[\s*[]"'\[({\d]|\{\s*["']""", value):
        for parse in json.loads, lambda text: json.loads(json.dumps(ast.literal_eval(text))):
            try:
                return parse(value)
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    return value


def tag_cells(value: Any) -> list[str]:
    value = decoded(value)
    return [str(tag) for tag in value] if isinstance(value, list) else str(value).split()


def spelt(text: str, marks: Sequence[Mark]) -> str:
    """Spans as a person reads and types them."""
    return "; ".join(f"{label}: {text[start:end]}" for start, end, label in marks).strip()


def marks_of(sentence: Sentence) -> list[Mark] | None:
    """All of a sentence's spans, though they overlap; None if it is not labelled."""
    if sentence.spans is None:
        return found if isinstance(found := sentence.meta.get(OVERLAPPING), list) else None
    return offsets.marks_of(sentence)


def key(mark: Mark) -> str:
    return "{}:{}:{}".format(*mark)


def within(meta: Mapping[str, Any], begin: int, end: int) -> Mapping[str, Any]:
    """The fields of a part of a text: the details of its own spans, in its own offsets."""
    if not isinstance(meta.get(DETAILS), dict):
        return meta
    found = ((re.fullmatch(r"(\d+):(\d+):(.*)", k), v) for k, v in meta[DETAILS].items())
    own = [(m, v) for m, v in found if m and begin <= int(m[1]) < end]
    return {**meta, DETAILS: {key((int(m[1]) - begin, int(m[2]) - begin, m[3])): v for m, v in own}}
