"""Utterances in a table: a row each, with an intent or other columns beside the text."""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any

from slotmix.errors import InputError
from slotmix.formats import (
    annotations,
    columns,
    exports,
    files,
    json_values,
    records,
    tables,
    token_rows,
)
from slotmix.formats.options import Labels, Reading, Writing
from slotmix.formats.sources import Source
from slotmix.sentence import Sentence


def is_header(row: list[str], reading: Reading = Reading()) -> bool:
    if columns.any_flagged(row, reading.text_column) or token_rows.is_header(row):
        return True
    if len(row) > 1 and columns.named(row, columns.INTENT) is not None:
        return True
    # `Question?` is something that a user typed.
    return columns.text([cell for cell in row if not re.search(r"[.!?]\s*$", cell)]) is not None


def read(kind: str, source: Source, reading: Reading, labels: Labels) -> list[Sentence]:
    """Makes a record of each row, to be read as one of JSON is."""
    header, top, rows = tables.read(source, kind, reading, lambda row: is_header(row, reading))
    if not (sample := list(filter(None, top))):
        return []
    shown, ours, width = header or sample[0], tables.is_ours(header or []), len(sample[0])
    if not ours and (at := token_rows.layout(source.name, header or [""] * width, top, reading)):
        plain = reading.replace(text_column=None, tag_column="tags")
        return exports.sentences(token_rows.records(source.name, at, rows), plain, labels)
    names: list[str] = []
    for number, name in enumerate(header or [""] * width, 1):
        names.append(name if name and name not in names else f"column_{number}")
    text = names[_text_column(source.name, header, sample, reading, ours)]
    if tag := reading.tag_column:
        tag = names[columns.chosen(shown, "tag_column", tag, source.name)]
    values = [
        (
            f"{source.name}:{number}",
            {k: v if k == text else v.strip() for k, v in zip(names, cells or [""])},
        )
        for number, cells in rows
        # A blank row is layout, and files put end to end repeat their header.
        if width == 1 or (cells and (ours or cells != header))
    ]
    reading = reading.replace(text_column=text, tag_column=tag)
    if json_values.is_chat(text, annotations.decoded(sample[0][names.index(text)])):
        chats = ((origin, row | {text: annotations.decoded(row[text])}) for origin, row in values)
        return exports.sentences(records.spread(chats, reading), reading, labels)
    others = ((k, [row.get(k, "") for _, row in values]) for k in names if k != text)
    if tag or any(itertools.starmap(annotations.could_hold_labels, others)):
        return exports.sentences(values, reading, labels)
    return exports.unlabelled(values, text)


def write(kind: str, sink: files.Sink, sentences: list[Sentence], writing: Writing) -> None:
    rows = []
    for sentence in sentences:
        marks = annotations.marks_of(sentence)
        rows.append(records.fields(sentence) | {"tokens": None})
        rows[-1] |= {"slots": annotations.spelt(sentence.text, marks or []), "spans": marks}
        normal = [{s.label: s.normal} for s in sentence.spans or () if s.normal is not None]
        rows[-1] |= {"normal_forms": json_values.dumps(normal)} if normal else {}
        rows[-1] |= {annotations.SUGGESTED: marks or []} if writing.suggestions else {}
    own = ["slots", "spans", *[annotations.SUGGESTED] * writing.suggestions]
    names = dict.fromkeys(name for row in [["text"], *rows] for name in row)
    header = [*(name for name in names if name not in (*own, "tokens")), *own]
    cells = (["" if row.get(name) is None else row[name] for name in header] for row in rows)
    sink.file.writelines(lines(header, cells, "\t" if kind == "tsv" else ","))
    sink.written.records += len(sentences)


def lines(header: list[str], rows: Iterable[Iterable[Any]], delimiter: str = ",") -> Iterator[str]:
    """A sheet for people to read, in which no cell can run as a formula."""
    yield "\ufeff"  # Without a byte-order mark, Excel takes UTF-8 for the local code page.
    for row in itertools.chain([header], rows):
        yield delimiter.join(tables.quote(tables.escaped(cell)) for cell in row) + "\n"


def _text_column(
    name: str, header: list[str] | None, sample: list[list[str]], reading: Reading, ours: bool
) -> int:
    names = header or sample[0]
    if reading.text_column:
        return columns.chosen(names, "text_column", reading.text_column, name)
    filled = {i: cells for i, cells in enumerate(zip(*sample)) if "".join(cells).strip()}
    if header and (found := columns.text(header)) is not None:
        if ours or len(sample) == 1 or not "".join(filled.get(found, "")).isdigit():
            return found  # Or else `Message` is its id.
    elif len(filled) == 1 and columns.named([names[min(filled)]], ["id", *columns.INTENT]) is None:
        return min(filled)
    raise InputError(
        f"{name}: cannot tell which column holds the text, among {columns.listed(names)}; give "
        "--text_column=NAME, or its number if there is no header"
    )
