"""Utterances in a table: a row each, with an intent or other columns beside the text."""

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any

from slotmix import tokenizing
from slotmix.errors import InputError
from slotmix.formats import columns, files, json_values, offsets, records, tables, tags, token_rows
from slotmix.formats.options import UNREAD, Labels, Reading, Writing
from slotmix.sentence import Sentence

_FORMULA = re.compile(r"'*[=+\-@\t\r]")
_MARKS = re.compile(r'\[\s*(?:\{[^{}]*"start"|\[\d+, ?\d+, ?")')
_OWN_COLUMNS = ["slots", "spans"]


def is_header(row: list[str], reading: Reading = Reading()) -> bool:
    if columns.any_flagged(row, reading.text_column) or token_rows.is_header(row):
        return True
    if len(row) > 1 and columns.named(row, columns.INTENT) is not None:
        return True
    # `Question?` is something that a user typed.
    return columns.text([cell for cell in row if not re.search(r"[.!?]\s*$", cell)]) is not None


def read(kind: str, source: files.Source, reading: Reading, labels: Labels) -> Iterator[Sentence]:
    header, width, rows = tables.read(source, kind, reading, lambda row: is_header(row, reading))
    top = list(itertools.islice(rows, 1000))
    sample = [cells for _, cells in top if cells]
    if not sample:
        return
    ours = _own_columns(header or [], sample)
    if not ours and (layout := token_rows.layout(source.name, header, top, reading)):
        yield from token_rows.read(source.name, layout, top, rows, reading, labels)
        return
    text_at = _text_column(source.name, header, sample, reading, bool(ours))
    marks_at = ours[-1] if ours else _marks_column(sample, text_at)
    tags_at = (
        None if ours else _tag_column(source.name, header or sample[0], sample, text_at, reading)
    )
    names = _names(_unescaped(header) if header and ours else header, width)
    others = [i for i in range(width) if i not in (text_at, tags_at, marks_at, *ours)]
    known = [] if tags_at is None else " ".join(row[tags_at] for row in sample).split()
    spellings = tags.Spellings(known, reading)
    every, ahead = itertools.tee(
        (number, _unescaped(cells) if ours else cells)
        for number, cells in itertools.chain(top, rows)
        if ours or width == 1 or cells != header  # Files put end to end repeat it.
    )
    texts = (offsets.check_size(c[text_at], f"{source.name}:{n}") if c else "" for n, c in ahead)
    for (number, cells), cut in zip(every, tokenizing.cut_each(texts)):
        origin = f"{source.name}:{number}"
        if not cells:
            if width == 1:  # Elsewhere a blank row is layout, and not a record.
                yield Sentence("", (), origin=origin)
            continue
        text = cells[text_at]
        meta = {names[i]: cells[i].strip() for i in others if cells[i].strip()}
        if tags_at is not None and (given := cells[tags_at].split()):
            sentence = records.build_tagged(text, None, given, labels, spellings, meta, origin)
        else:
            sentence = Sentence(text, cut, None, meta, origin)
        if marks_at is not None and labels not in UNREAD and cells[marks_at].strip():
            marks = records.marks(json_values.loads(cells[marks_at], origin), text, origin)
            sentence = offsets.with_marks(sentence, marks)
        yield sentence


def write(kind: str, sink: files.Sink, sentences: list[Sentence], writing: Writing) -> None:
    names = list(dict.fromkeys(name for sentence in sentences for name in sentence.meta))

    def row(sentence: Sentence) -> list[Any]:
        slots = "; ".join(f"{s.label}: {sentence.value(s)}" for s in sentence.spans or ())
        marks = "" if sentence.spans is None else offsets.marks_of(sentence)
        return [sentence.text, *(sentence.meta.get(name, "") for name in names), slots, marks]

    header = ["text", *names, *_OWN_COLUMNS]
    sink.file.writelines(lines(header, map(row, sentences), "\t" if kind == "tsv" else ","))
    sink.written.records += len(sentences)


def lines(header: list[str], rows: Iterable[Iterable[Any]], delimiter: str = ",") -> Iterator[str]:
    """A sheet for people to read, in which no cell can run as a formula."""
    yield "\ufeff"  # Without a byte-order mark, Excel takes UTF-8 for the local code page.
    for row in itertools.chain([header], rows):
        cells = map(json_values.as_text, row)
        safe = ("'" + cell if _FORMULA.match(cell) else cell for cell in cells)
        yield delimiter.join(map(tables.quote, safe)) + "\n"


def _own_columns(header: list[str], sample: list[list[str]]) -> list[int]:
    """Where a sheet that was written here has its slots and spans, however it was rearranged."""
    places = {columns.key(name): index for index, name in enumerate(header)}
    found = [places[name] for name in _OWN_COLUMNS if name in places]
    listed = len(found) == 2 and any(row[found[1]].strip()[:1] in "[" for row in sample)
    return found if listed else []


def _unescaped(cells: list[str]) -> list[str]:
    return [cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell for cell in cells]


def _text_column(
    name: str, header: list[str] | None, sample: list[list[str]], reading: Reading, ours: bool
) -> int:
    names = header or sample[0]
    if reading.text_column:
        return columns.chosen(names, "text_column", reading.text_column, name)
    cells = list(zip(*sample))
    found = columns.text(header) if header else None
    numbered = found is not None and "".join(cells[found]).isdigit()  # `Message` may be its id.
    if found is not None and not (numbered and len(sample) > 1 and not ours):
        return found
    filled = [i for i, column in enumerate(cells) if "".join(column).strip()]
    if len(filled) == 1 and columns.named([names[filled[0]]], ["id", *columns.INTENT]) is None:
        return filled[0]
    prose = [
        i
        for i in filled
        if 2 * sum(" " in cell.strip() for cell in cells[i]) > len(sample)
        and not tags.are_tags(cells[i])
    ]
    # A first row is data, and not a header of unknown names, if it resembles the rows below.
    is_data = header or reading.header is False
    is_data = is_data or any(
        cells[i][0] in cells[i][1:] or cells[i][0].isdigit() or tags.are_tags(cells[i][:1])
        for i in filled
    )
    if len(prose) == 1 and is_data:
        return prose[0]
    raise InputError(
        f"{name}: cannot tell which column holds the text, among {columns.listed(names)}; give "
        "--text_column=NAME, or its number if there is no header"
    )


def _tag_column(
    name: str, names: list[str], sample: list[list[str]], text_at: int, reading: Reading
) -> int | None:
    if reading.tag_column:
        return columns.chosen(names, "tag_column", reading.tag_column, name)
    found = [i for i, cells in enumerate(zip(*sample)) if i != text_at and tags.are_tags(cells)]
    return found[-1] if found else None


def _marks_column(sample: list[list[str]], text_at: int) -> int | None:
    """Label Studio's CSV export has a cell of spans, as JSON. So has a sheet written here."""
    cells = (cell for row in sample for cell in enumerate(row))
    return next((i for i, cell in cells if i != text_at and _MARKS.match(cell)), None)


def _names(header: list[str] | None, width: int) -> list[str]:
    """The names under which other columns are carried."""
    names: list[str] = []
    for number, name in enumerate(records.usual_names(header or [""] * width), 1):
        names.append(name if name and name not in names else f"column_{number}")
    return names
