"""Whole files of records, and what only the whole file shows about their labels."""

import collections
import dataclasses
import itertools
import unicodedata
from collections.abc import Iterable
from typing import Any

import regex

from slotmix import conversations, spans, tokenizing
from slotmix.errors import InputError, note
from slotmix.formats import (
    annotations,
    columns,
    label_studio,
    limits,
    offsets,
    placing,
    rasa,
    records,
    tags,
)
from slotmix.formats.annotations import Fields, Given, Record
from slotmix.formats.json_values import Values
from slotmix.formats.options import UNREAD, Labels, Reading
from slotmix.formats.sources import Source
from slotmix.sentence import Sentence

# Korean and the like are left out, since a span there often ends before a particle of one letter.
_LAST_LETTER = regex.compile(r"(?<=[\p{LC}\d])[\p{LC}\d]\b")


def read(values: Values, source: Source, reading: Reading, labels: Labels) -> list[Sentence]:
    return sentences(records.spread(rasa.unwrapped(values(source)), reading), reading, labels)


def sentences(found: Iterable[tuple[str, Any]], reading: Reading, labels: Labels) -> list[Sentence]:
    """A sentence for each (origin, record). Each says by its fields which tool it is from."""
    top = list(itertools.islice(found := iter(found), 1000))
    known, spellings = _survey([value for _, value in top if isinstance(value, dict)], reading)
    rows = itertools.chain(top, found)
    parsed = [_parse(value, origin, reading, labels, known, spellings) for origin, value in rows]
    votes = collections.Counter(u for pair in parsed for u in placing.fitting_units(*pair))
    result, marked = [], []
    for sentence, given in parsed:
        given.units = sorted(given.units, key=lambda unit: -votes[unit])
        try:
            result.append(sentence := placing.labelled(sentence, given, reading))
        except InputError as error:
            result.append(sentence := records.odd(sentence, error))
        if given.spans and given.tags is None and sentence.spans is not None:
            marked.append((sentence, given))
    if any(given.classified for _, given in parsed) and not any(map(annotations.marks_of, result)):
        return [sentence.with_spans(None) for sentence in result]
    _refuse_inclusive_ends([sentence for sentence, given in marked if not given.vouched])
    # Tokenised corpora, CoNLL-2003 among them, are full of conflicts, and are taken as they are.
    return settled(result, [sentence for sentence, _ in marked], reading, labels)


def unlabelled(rows: list[tuple[str, Record]], text: str) -> list[Sentence]:
    """As `sentences`, but several times faster, for rows of text that hold no labels."""
    for origin, row in rows:
        limits.check_text(len(row[text]), origin)
    texts = [row.pop(text) for _, row in rows]
    both = zip(texts, tokenizing.cut_each(texts), rows)
    return [Sentence(text, cut, None, _meta(row), origin) for text, cut, (origin, row) in both]


def _survey(top: list[Record], reading: Reading) -> tuple[Fields, tags.Spellings]:
    cells, spanned = collections.defaultdict[str, list[str]](list), set()
    for record in top:
        records.open_path(record, reading.tag_column)
        for name, item in record.items():
            cells[name] += annotations.tag_cells(item)[:100] if item else []
            spanned |= {name} if annotations.are_spans(name, annotations.decoded(item)) else set()
    tagged = [k for k, v in cells.items() if tags.are_a_field(v, columns.key(k) in columns.TAGS)]
    named = [name for name in cells if columns.key(name) in columns.TAGS]
    spellings = tags.Spellings((tag for k in tagged or named for tag in cells[k]), reading)
    return Fields(tagged, spanned, bool(cells["slots"])), spellings


def _parse(
    value: Any,
    origin: str,
    reading: Reading,
    labels: Labels,
    known: Fields,
    spellings: tags.Spellings,
) -> tuple[Sentence, Given]:
    """A record's sentence under its tags, if it has any, and its other labels."""
    record: Record = {}
    sentence = None
    try:
        task = label_studio.is_task(value)
        record = label_studio.data(value) if task else records.as_record(value, origin, reading)
        records.open_path(record, reading.tag_column)
        by_token = "tokenized_text" in record
        text, tokens = records.take_text(record, origin, reading)
        given = annotations.take(record, reading, known, tokens is not None)
        sentence = records.build(text, tokens, None, _meta(record), origin)
        if task:
            given = label_studio.annotated(value, record, sentence, reading, labels)
            sentence = dataclasses.replace(sentence, meta=_meta(record))
        if labels in UNREAD:
            # Withheld tags still settle the tokens, so that predicted tags can stand by them.
            if labels == "withheld" and len(given.tags or ()) == len(tokens or f"{text}".split()):
                blank = ["O"] * len(given.tags or ())
                sentence = records.build(text, tokens, blank, _meta(record), origin)
            is_cut_by_spans = any(given.spans.values()) and text is not None
            kept = sentence.tokenized and not is_cut_by_spans
            return dataclasses.replace(sentence, spans=None, tokenized=kept), Given()
        given.vouched = bool(tokens or given.values) or "'text'" in str(given.spans)
        if tokens is not None and any(given.spans.values()):
            _count_tokens(given, sentence, text, by_token, reading)
        if given.tags is None:
            return sentence, given
        spelled = spellings.spell(given.tags, origin)
        found = records.build(text, tokens, spelled, _meta(record), origin)
        if found.text == sentence.text:
            return found, given
        # The text differs from its tokens. If spans quote it, it has been edited since.
        return (sentence, given) if "'text'" in str(given.spans) else (found, Given())
    except InputError as error:
        if sentence is None:
            sentence = Sentence("", (), None, _meta(record), origin)
        return records.odd(sentence, error), Given()


def _meta(record: Record) -> Record:
    ours = records.PROBLEM, annotations.OVERLAPPING
    kept = {k: v for k, v in record.items() if v is not None and v != "" and k not in ours}
    return dict(zip(records.usual_names(tuple(kept)), kept.values()))


def _count_tokens(
    given: Given, sentence: Sentence, text: str | None, by_token: bool, reading: Reading
) -> None:
    """Spans beside tokens may count them, as GLiNER's do, both ends included."""
    items = [item for found in given.spans.values() for item in found]
    if all(isinstance(item, dict) and {"text", "token_start"} & {*item} for item in items):
        return
    marks = [mark for item in items for mark in annotations.plain_marks(item)]
    fit = len(marks) >= len(items) and all(a <= b <= len(sentence) - by_token for a, b, _ in marks)
    if by_token and fit:
        found = (spans.Span(first, last + 1, label) for first, last, label in marks)
        given.spans = {"spans": records.quoted_spans(sentence.with_spans(found))}
    elif text is None and given.tags is not None:
        given.spans = {}
    elif (
        by_token
        or text is None
        or (fit and given.units[0] != offsets.UTF16 and not reading.input_format)
    ):
        edges = set(itertools.chain(*sentence.offsets))
        if text is None or not all(edges >= {start, end} for start, end, _ in marks):
            raise InputError(
                f"{sentence.origin}: the spans may count tokens or characters; give each its "
                "`text`, or else a tag for each token"
            )


def _refuse_inclusive_ends(found: list[Sentence]) -> None:
    """A few spans really end inside a word. If nearly all lack one last letter, none does."""
    short = []
    for sentence in found:
        for span in sentence.spans or ():
            end = sentence.extent(span)[1]
            if last := _LAST_LETTER.match(sentence.text, end):
                value = sentence.value(span)
                short.append(f"{sentence.origin}: {value!r:.60} lacks its {last[0]!r}")
    if len(short) > 0.8 * sum(len(sentence.spans or ()) for sentence in found):
        raise InputError(
            f"{short[0]}, and so on through the file; add 1 to each end, which is the offset after "
            "a span, or give each span its `text`"
        )


def settled(
    found: list[Sentence], marked: Iterable[Sentence], reading: Reading, labels: Labels
) -> list[Sentence]:
    """Names the `marked` records that label one text in two ways. Training goes without them."""
    if reading.keep_conflicts:
        return found
    copies, marked = collections.defaultdict(list), list(marked)
    for sentence, is_turn in zip(marked, conversations.are_turns(marked)):
        if not is_turn:  # What a turn means depends on the one before.
            copies[unicodedata.normalize("NFC", sentence.text)].append(sentence)
    groups = [g for g in copies.values() if g[1:] and len(set(map(_cut_up, g))) > 1]
    fate = "left out, unless you give --keep_conflicts" if labels == "required" else "all are kept"
    _name_some(
        f"{' and '.join(s.origin for s in g[:4])} label {g[0].text!r:.60} differently; {fate}"
        for g in groups
    )
    dropped = {id(sentence) for group in groups for sentence in group if labels == "required"}
    return [sentence for sentence in found if id(sentence) not in dropped]


def name_odd_records(found: list[Sentence], reading: Reading) -> None:
    """If they are as many as those that were read, the fault is the file's, and it is refused."""
    odd = [sentence for sentence in found if records.PROBLEM in sentence.meta]
    for has_text in {bool(sentence.text) for sentence in odd}:
        alike = [sentence for sentence in odd if bool(sentence.text) == has_text]
        read = sum(s.spans is not None if has_text else bool(s.text) for s in found)
        # Most events of a log may lack the field that the user named.
        if len(alike) >= read and (has_text or not read or not reading.text_column):
            raise InputError(alike[0].meta[records.PROBLEM])
    _name_some(f"{s.meta[records.PROBLEM]} (left unlabelled)" for s in odd)
    _name_some(
        f"{s.origin}: its spans overlap, so a tagger cannot learn from it"
        for s in found
        if s.spans is None and annotations.OVERLAPPING in s.meta
    )


def _name_some(problems: Iterable[str]) -> None:
    listed = list(problems)
    for problem in listed[:10]:
        note(problem)
    if listed[10:]:
        note(f"and {len(listed) - 10:,} more such records")


def _cut_up(sentence: Sentence) -> tuple[tuple[str, str | None], ...]:
    return tuple((unicodedata.normalize("NFC", text), label) for text, label in sentence.pieces())


def read_rasa(source: Source, reading: Reading, labels: Labels) -> list[Sentence]:
    return sentences(rasa.read(source), reading.replace(text_column=None, tag_column=None), labels)


def merged(
    annotators: Iterable[list[Sentence]], reading: Reading, labels: Labels
) -> list[Sentence]:
    """doccano's export has a file for each annotator, and each file lists every record."""
    copies = collections.defaultdict(list)
    for found in annotators:
        for index, sentence in enumerate(found):
            copies[str(sentence.meta.get("id", index)), sentence.text].append(sentence)
    result: list[Sentence] = []
    for group in copies.values():
        # No spans from one annotator and some from another: only the second worked on it.
        worked = {str(marks): s for s in group if (marks := annotations.marks_of(s))}
        # An idle annotator's empty list must not pass for a review of someone's suggestion.
        idle = min(group, key=lambda s: (records.PROBLEM not in s.meta, s.spans is not None))
        result += worked.values() or [idle]
    return settled(result, [s for s in result if s.spans is not None], reading, labels)
