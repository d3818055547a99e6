"""Whole files of JSON records, and the check that they do not contradict themselves."""

import dataclasses
import itertools
import unicodedata
from collections.abc import Iterable, Iterator

from slotmix.errors import InputError
from slotmix.formats import files, json_values, label_studio, records, tags
from slotmix.formats.options import Labels, Reading
from slotmix.sentence import Sentence


def read(source: files.Source, reading: Reading, labels: Labels) -> Iterator[Sentence]:
    """Each record says by its fields which tool it is from."""
    values = json_values.read(source)
    top = list(itertools.islice(values, 1000))
    spellings = tags.Spellings(records.tag_sample(value for _, value in top), reading)
    annotated = []
    for origin, value in itertools.chain(top, values):
        if label_studio.is_task(value):
            sentence, by_person = label_studio.parse(value, origin, reading, labels), True
        else:
            sentence, by_person = records.parse(value, origin, reading, labels, spellings)
        if by_person:  # Tokenised corpora, CoNLL-2003 among them, are full of such conflicts.
            annotated.append(sentence)
        yield _unnumbered(sentence)
    _refuse_conflicts(annotated, reading)


def read_annotators(
    sources: Iterable[files.Source], reading: Reading, labels: Labels
) -> list[Sentence]:
    """Merges doccano's export, in which each annotator's file lists every record."""
    copies: dict[tuple[str, str], list[Sentence]] = {}
    for source in sources:
        for index, sentence in enumerate(
            read(source, reading.replace(keep_conflicts=True), labels)
        ):
            record = str(sentence.meta.get("id", index)), sentence.text
            copies.setdefault(record, []).append(sentence)
    merged: list[Sentence] = []
    for group in copies.values():
        # No spans from one annotator and some from another: only the second worked on it.
        worked = {s.spans: s for s in group if s.spans}
        _refuse_conflicts(worked.values(), reading)
        # An idle annotator's empty list must not pass for a review of someone's suggestion.
        merged += worked.values() or [min(group, key=lambda s: s.spans is not None)]
    return merged


def conflict(sentences: Iterable[Sentence]) -> str | None:
    """Names the first two records that label one text differently, if any do."""
    seen: dict[tuple[str, str], Sentence] = {}
    pairs = []
    for sentence in sentences:
        if sentence.spans is not None:
            text = unicodedata.normalize("NFC", sentence.text)
            first = seen.setdefault((text, str(sentence.meta.get(records.OCCURRENCE))), sentence)
            if first is not sentence and _cut_up(first) != _cut_up(sentence):
                pairs.append((first, sentence))
    if not pairs:
        return None
    first, second = pairs[0]
    more = f" (and {len(pairs) - 1} more such pairs)" if pairs[1:] else ""
    return f"{first.origin} and {second.origin} label {first.text!r:.60} differently{more}"


def _refuse_conflicts(sentences: Iterable[Sentence], reading: Reading) -> None:
    if not reading.keep_conflicts and (problem := conflict(sentences)):
        raise InputError(f"{problem}; keep one, or give --keep_conflicts")


def _cut_up(sentence: Sentence) -> list[tuple[str, str | None]]:
    return [(unicodedata.normalize("NFC", text), label) for text, label in sentence.pieces()]


def _unnumbered(sentence: Sentence) -> Sentence:
    if records.OCCURRENCE not in sentence.meta:
        return sentence
    meta = {name: value for name, value in sentence.meta.items() if name != records.OCCURRENCE}
    return dataclasses.replace(sentence, meta=meta)
