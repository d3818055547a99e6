"""The labels of one record: which fields hold them, and which of them a person made."""

import ast
import dataclasses
import json
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import regex

from slotmix.errors import InputError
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
_VALUE = re.compile(r"(.+?): (.+)|(.+?)[:：=](.+)")  # A name such as `to:oslo` has a colon too.
_LIST_OR_TAG = re.compile(r"^[\[{]|(?<!\S)(?:O(?!\S)|[BI]-)", re.MULTILINE)
_MID_WORD = regex.compile(r"(?<=\p{LC})\p{Ll}")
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
    return asked or bool(_span(value[0])) or (columns.key(name) in _NESTS and _has_offsets(value))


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


def fitting_units(sentence: Sentence, given: Given) -> list[str]:
    """The units in which all of a record's spans start and end just where words do."""
    if sentence.text.isascii():
        return []
    marks = [m for items in given.spans.values() for item in items for m in plain_marks(item)]
    starts, ends = ({token[side] for token in sentence.offsets} for side in (0, 1))
    ways = offsets.recounted(sentence.text, marks, given.units)
    return [u for u, way in ways.items() if all(a in starts and b in ends for a, b, _ in way)]


def labelled(sentence: Sentence, given: Given, reading: Reading) -> Sentence:
    """Under the labels that a person gave. `sentence` has those of the record's tags, if any."""
    if not given.spans and given.values is None and given.suggested is None:
        return sentence
    read = [_placed(sentence, items, given.units) for items in given.spans.values()]
    items = {mark: item for found in read for mark, item in found.items()}
    suggested = sorted(_placed(sentence, given.suggested or [], given.units))
    versions = [sorted(found) for found in read if found or not items]
    if given.values is not None:
        spelt_as = [m for m in (*versions, suggested) if spelt(sentence.text, m) == given.values]
        found = spelt_as or [offsets.located(sentence, _values(given.values, sentence), [*items])]
        versions = [*(v for v in versions if v or suggested), sorted(found[0])]
    if sentence.spans is not None:
        versions.append(offsets.marks_of(sentence))
    if given.suggested is not None:
        versions = [v for v in versions if v != suggested] or versions[:1] * reading.approved_only
    if not versions:
        return sentence.with_spans(None)
    if any(version != versions[0] for version in versions):
        raise InputError(
            f"{sentence.origin}: its `tags`, `slots` or `spans` disagree; remove the stale one"
        )
    marks, meta = versions[0], dict(sentence.meta)
    if not given.vouched and (moved := [m for m in marks if _has_moved(sentence, m, items)]):
        raise InputError(
            f"{sentence.origin}: the span {sentence.text[slice(*moved[0][:2])]!r:.60} is out of "
            "step with the words, as after an edit of the text; correct its offsets"
        )
    details = {key(m): d for m in marks if (d := _details(items.get(m, {}), sentence.text, m))}
    meta |= {DETAILS: details} if details else {}
    if offsets.outermost(marks) != marks:
        return dataclasses.replace(sentence, spans=None, meta=meta | {OVERLAPPING: marks})
    result = offsets.with_marks(dataclasses.replace(sentence, meta=meta), marks)
    scores = [items.get(mark, {}).get("score") for mark in marks]
    spans = zip(result.spans or (), scores)
    return result.with_spans(s.scored(x) if type(x) in (int, float) else s for s, x in spans)


def _has_moved(sentence: Sentence, mark: Mark, items: Mapping[Mark, Record]) -> bool:
    """A span may end inside a word. One that is wrong at both ends, as `o Bost` is, has moved."""
    start, end = items.get(mark, {}).get("untrimmed", mark[:2])
    cut = [bool(_MID_WORD.match(sentence.text, edge)) for edge in mark[:2]]
    spaced = len(sentence.text[start:end].split(" ")) > 1
    return spaced and any(cut) and (cut[0] or start < mark[0]) and (cut[1] or mark[1] < end)


def _placed(sentence: Sentence, given: list[Any], units: Sequence[str]) -> dict[Mark, Record]:
    """Each span in code points. What it quotes, or else the edges of words, tell how it counts."""
    text, origin = sentence.text, sentence.origin
    if bad := [item for item in given if not _span(item)]:
        raise InputError(
            f"{origin}: {bad[0]!r:.80} is not a span with a start, end and label; rewrite it so, "
            "or give the path of a list of such spans as --tag_column"
        )
    items = [item for one in given for item in _span(one)]
    marks = [mark for one in given for mark in plain_marks(one)]
    quotes = [_letters(item.get("text", item.get("value"))) for item in items]

    def quoted(way: list[Mark]) -> int:
        return sum(quote == _letters(text[a:b]) for quote, (a, b, _) in zip(quotes, way))

    ways = [*offsets.recounted(text, marks, units).values()] or [marks]
    best = max(ways, key=lambda w: (quoted(w), not any(offsets.cuts_word(sentence, m) for m in w)))
    if quoted(best) < len(quotes) - quotes.count(None):  # The ends may be inclusive.
        best = max(best, [(a, b + 1, label) for a, b, label in ways[0]], key=quoted)
    for item, quote, mark in zip(items, quotes, best):
        differs = quote and quote != _letters(covered := text[mark[0] : mark[1]])
        if differs and ("text" in item or _is_astray(sentence, mark, item["value"].strip(), best)):
            raise InputError(
                f"{origin}: the span {item['start']}-{item['end']} is {covered!r:.60} but should "
                f"be {item.get('text', item.get('value'))!r:.60}; correct its offsets"
            )
    return {
        offsets.trimmed(sentence, m): item | {"untrimmed": m[:2]} for m, item in zip(best, items)
    }


def _is_astray(sentence: Sentence, mark: Mark, value: str, marks: list[Mark]) -> bool:
    """Whether a `value` is where its span should be, and is not another name for what that covers.

    It is if the span cuts a word, or if the value is as long as the span and stands unmarked.
    """
    places = [match.span() for match in re.finditer(re.escape(value), sentence.text)]
    if offsets.cuts_word(sentence, mark):
        return bool(places)
    free = (p for p in places if not any(a <= p[0] and p[1] <= b for a, b, _ in marks))
    whole = any(not offsets.cuts_word(sentence, (*place, "")) for place in free)
    return whole and len(value) == mark[1] - mark[0]


def _span(item: Any) -> list[Record]:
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
    return [(span["start"], span["end"], span["label"]) for span in _span(item)]


def _values(given: str | Record | None, sentence: Sentence) -> list[tuple[str, str]]:
    if isinstance(found := decoded(given), dict):
        lists = {k: v if isinstance(v, list) else [v] for k, v in found.items() if v or v == 0}
        return [(label, str(value)) for label, values in lists.items() for value in values]
    parts = [part.strip() for part in re.split("[;；\n]", str(found)) if part.strip()]
    pairs = [match for part in parts if (match := _VALUE.fullmatch(part))]
    if len(pairs) < len(parts):
        raise InputError(f"{sentence.origin}: write {given!r:.60} as `city: Oslo; day: today`")
    return [((m[1] or m[3]).strip(), (m[2] or m[4]).strip()) for m in pairs]


def _details(item: Record, text: str, mark: Mark) -> Record:
    found = {name: item[name] for name in ("role", "group", "value") if item.get(name) is not None}
    return {k: v for k, v in found.items() if (k, v) != ("value", text[mark[0] : mark[1]])}


def _letters(text: Any) -> str | None:
    """Label Studio exports a newline in a span as a backslash and an n."""
    return "".join(text.replace("\\n", "").split()) if isinstance(text, str) else None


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
