"""Files of texts to translate, and of their translations: one record for each, in order."""

import contextlib
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from slotmix import formats
from slotmix.errors import InputError
from slotmix.formats import columns, files, json_values, tables
from slotmix.formats.options import Reading, Writing
from slotmix.formats.records import usual_names
from slotmix.formats.sources import Source
from slotmix.sentence import Pair

Row = dict[str, Any]  # A record's other fields, then `source`, `target` and `nbest`.
Writer = Callable[[str, Iterable[Row]], object]


class Record(NamedTuple):
    text: str
    fields: dict[str, Any]


def read(path: str, reading: Reading, side: int) -> list[Record]:
    """Each record's text with its other fields. Of a file of pairs, that side."""
    if _is_plain(path, reading):
        return [Record(line, {}) for line in formats.read_lines(path, reading)]
    if formats.holds(path, reading) != "pairs":
        sentences = formats.read_sentences(path, reading, labels="ignored", keep_blank=True)
        return [Record(sentence.text, dict(sentence.meta)) for sentence in sentences]
    reader = formats.read_pairs(path, reading=reading)
    found = [Record(str(p[side]), {"document": p.document} if p.document else {}) for p in reader]
    if reader.skipped:
        raise InputError(f"{path}: some rows lack a side; name the one to read with --text_column")
    return found


def documents(path: str, records: Sequence[Record], reading: Reading) -> list[Any]:
    """The document of each record, from the field that training would take it from."""
    names = list(dict.fromkeys(name for record in records for name in record.fields))
    known: Sequence[str] = columns.DOCUMENT
    if given := reading.document_column:  # A reader may have renamed it, or numbered it.
        known = [*map(columns.key, [given, *usual_names((given,)), f"column_{given}"])]
        known += ["document"] * (formats.holds(path, reading) == "pairs")
    if (at := columns.named(names, known)) is not None:
        return [record.fields.get(names[at]) for record in records]
    if given:
        raise InputError(f"{path}: --document_column={given} is not the name of a column there")
    return [None] * len(records)


def read_system(path: str, gold_path: str, gold: Sequence[str], encoding: str | None) -> list[str]:
    """A system's translation for each line of `gold` that is not blank.

    Its blank lines, as between documents, may be there or not.
    """
    reading, records = Reading(encoding=encoding), None
    if not _is_plain(path, reading):  # Columns that were carried along may look like languages.
        with contextlib.suppress(InputError):
            records = read(path, reading.replace(text_column="target"), side=1)
    texts = [record.text for record in records or read(path, reading, side=1)]
    filled = [bool(text.strip()) for text in gold]
    end = max(itertools.compress(itertools.count(1), filled), default=0)
    if len(texts) == len(gold) or (len(texts) >= end and not "".join(texts[end:]).strip()):
        return list(itertools.compress(texts, filled))
    has_breaks = any(not (kept or text.strip()) for kept, text in zip(filled, texts))
    if len(texts) != sum(filled) or has_breaks:
        raise InputError(f"{gold_path} has {len(gold)} lines but {path} has {len(texts)}")
    return texts


def writer(path: str, writing: Writing, nbest: int) -> Writer:
    """How to write rows there. It is asked first, so that no work is spent on a bad output."""
    files.check_writable(path)
    kind = _kind(path, writing)
    if kind not in _WRITERS:
        raise InputError(f"{path}: cannot write translations as {kind}; use {', '.join(_WRITERS)}")
    if nbest > 1 and not kind.startswith("json"):
        raise InputError(f"--nbest={nbest} needs an --output that ends in .jsonl")
    return _WRITERS[kind]


def _kind(path: str, writing: Writing) -> str:
    return writing.output_format or ("json" if files.suffix(path) == "json" else _format(path))


def _format(path: str) -> str:
    """By the extension alone: a line to translate may look like anything."""
    named = (name for name, f in formats.FORMATS.items() if files.suffix(path) in f.extensions)
    return next(named, "text")


def _is_plain(path: str, reading: Reading) -> bool:
    if reading.input_format:
        return reading.input_format == "text"
    chosen = reading.text_column or reading.source_column or reading.target_column
    return not chosen and _format(path) == "text"


def write_pairs(
    path: str, pairs: Iterable[Pair], target_path: str | None, writing: Writing, like: Source
) -> files.Written:
    """As `formats.write_pairs`, but JSON gets the keys of the file `like`, if that is JSON."""
    kind = _kind(path, writing)
    if target_path or not kind.startswith("json"):
        return formats.write_pairs(path, pairs, target_path, writing)

    def row(pair: Pair) -> Row:
        sides = dict(zip(("source", "target") if like.parent is None else like.sides, pair))
        return {like.parent: sides} if like.parent else sides

    _WRITERS[kind](path, map(row, pairs))
    return files.Written()


def _write_json(path: str, rows: Iterable[Row]) -> None:
    texts = itertools.pairwise(itertools.chain(map(json_values.dumps, rows), [""]))
    lines = (text + "," * bool(following) for text, following in texts)
    formats.write_lines(path, itertools.chain("[", lines, "]"))


def _write_table(path: str, rows: Iterable[Row], kind: str) -> None:
    rows, own = list(rows), ("source", "target", "nbest")
    carried = dict.fromkeys(name for row in rows for name in row if name not in own)
    if not carried:
        pairs = (Pair(row["source"], row["target"]) for row in rows)
        formats.write_pairs(path, pairs, writing=Writing(output_format=kind))
        return
    header = [*carried, "source", "target"]
    body = [header, *([row.get(name, "") for name in header] for row in rows)]
    table: Iterable[list[str]] = (list(map(tables.escaped, row)) for row in body)
    with files.create(path) as sink:
        if kind == "csv":
            sink.write([",".join(map(tables.quote, cells)) for cells in table])
        else:
            table = (sink.written.flatten_all(cells, files.BREAKS_AND_TABS) for cells in table)
            sink.write(list(itertools.chain.from_iterable(tables.tsv_lines(table))))


_WRITERS: dict[str, Writer] = {
    "text": lambda path, rows: formats.write_lines(path, (row["target"] for row in rows)),
    "csv": lambda path, rows: _write_table(path, rows, "csv"),
    "tsv": lambda path, rows: _write_table(path, rows, "tsv"),
    "jsonl": lambda path, rows: formats.write_lines(path, map(json_values.dumps, rows)),
    "json": _write_json,
}
