"""The table of formats, and the calls that choose from it."""

import contextlib
import dataclasses
import gc
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

from slotmix import conversations, corpora
from slotmix.errors import InputError, note
from slotmix.formats import (
    aligned,
    annotations,
    binary,
    columns,
    conll,
    exports,
    files,
    json_values,
    label_studio,
    offsets,
    parallel,
    plain,
    rasa,
    records,
    sheets,
    tmx,
    token_rows,
    vectors,
)
from slotmix.formats.annotations import OVERLAPPING
from slotmix.formats.files import Sink, Written
from slotmix.formats.options import Labels, Reading, Writing
from slotmix.formats.sources import Source, members
from slotmix.formats.streams import Pairs
from slotmix.sentence import Pair, Sentence
from slotmix.storage import PathLike

_SAVED_ROW = re.compile(r"\S+[,;](?:O|[BIES]-\S+)|[,;]+")  # CoNLL, after a spreadsheet.


class Format(NamedTuple):
    """The extensions that mean a format, and what it can read and write."""

    extensions: tuple[str, ...] = ()
    read: Callable[[Source, Reading, Labels], Iterable[Sentence]] | None = None
    read_pairs: Callable[[Source, Reading], Iterable[Pair]] | None = None
    has_pairs: Callable[[Source, Reading], bool] = lambda source, reading: False
    write: Callable[[Sink, list[Sentence], Writing], None] | None = None
    write_pairs: Callable[[Sink, Iterable[Pair]], None] | None = None
    overlaps: bool = False  # Whether what it writes can hold spans that overlap.
    scores: bool = False  # And the score of a span.


def _table(kind: str, *extensions: str, **writers: Any) -> Format:
    readers: Any = sheets.read, parallel.read_table, parallel.is_parallel_table
    read, read_pairs, has_pairs = (partial(reader, kind) for reader in readers)
    write = partial(sheets.write, kind) if writers else None
    return Format(extensions, read, read_pairs, has_pairs, write, overlaps=True, **writers)


def _records(*extensions: str, values: Any = json_values.read, **writers: Any) -> Format:
    readers: Any = exports.read, parallel.read_json, parallel.is_parallel_json
    read, read_pairs, has_pairs = (partial(reader, values) for reader in readers)
    return Format(extensions, read, read_pairs, has_pairs, overlaps=True, **writers)


FORMATS = {
    "text": Format(("txt", "text"), plain.read_text, write=plain.write_text),
    "conll": Format(
        ("conll", "conllu", "bio", "iob", "iob1", "iob2", "bioes", "iobes", "bmes", "bilou"),
        conll.read,
        write=conll.write,
    ),
    "csv": _table("csv", "csv", write_pairs=parallel.write_csv),
    "tsv": _table("tsv", "tsv", "tab", write_pairs=parallel.write_tsv),
    "xlsx": _table("xlsx", "xlsx", "xlsm", "xls", "ods"),
    "jsonl": _records(
        "jsonl", "ndjson", write=records.write_jsonl, write_pairs=parallel.write_jsonl, scores=True
    ),
    "label_studio": _records("json", write=label_studio.write, scores=True),
    "json": _records(),
    "doccano": _records(write=records.write_doccano),
    "prodigy": _records(),
    "parquet": _records("parquet", values=binary.parquet),
    "rasa": Format(("yml", "yaml"), exports.read_rasa, write=rasa.write),
    "tmx": Format(("tmx", "xml"), None, tmx.read, lambda source, reading: True),
}


def read_sentences(
    path: PathLike,
    reading: Reading = Reading(),
    *,
    labels: Labels = "optional",
    keep_blank: bool = False,
    speaker: str | None = conversations.EVERYONE,
) -> list[Sentence]:
    """Reads utterances or labelled sentences from a file in any format.

    Args:
      path: a file, a folder with seq.in, or a name that `corpora.locate` knows.
      reading: settles what the file leaves in doubt.
      labels: "required" gives only labelled sentences, and refuses a file that has none.
        "ignored" reads the file as if it had none. "withheld" neither gives nor checks them, but
        keeps the tokens that tags belong to, for a tagger that was trained on such a file.
      keep_blank: gives a blank line or cell as an empty sentence, so that output can stay aligned.
      speaker: as for `conversations.choose_speaker`. No label is required of the others' turns.
    """
    with _collector_paused():
        found = list(_sentences(path, reading, labels))
    exports.name_odd_records(found, reading)
    sentences = [sentence for sentence in found if sentence.offsets or keep_blank]
    if not sentences and not keep_blank:
        raise InputError(f"{path}: holds no text")
    if labels == "required":
        own = conversations.spoken_by(sentences, conversations.choose_speaker(sentences, speaker))
        labelled = [s for s, o in zip(sentences, own) if s.spans is not None or not (o and len(s))]
        if all(sentence.spans is None for sentence in labelled):
            raise InputError(
                f"{path}: has no labelled sentence; give CoNLL, JSON Lines with tags or spans, an "
                "annotation tool's export or Rasa YAML; name the labels with --tag_column; or if "
                "its suggestions were reviewed, give --approved_only"
            )
        if count := len(sentences) - len(labelled):
            note(
                f"{path}: left out {count} records that have no labels to learn from; a suggestion "
                "or doccano's empty list is a label only with --approved_only"
            )
        sentences = labelled
    return rasa.with_sections(sentences, found)


def write_sentences(
    path: PathLike, sentences: Iterable[Sentence], writing: Writing = Writing()
) -> Written:
    """Writes sentences in the format of the path's extension.

    Under `.txt` or an unknown extension, labelled sentences are written as CoNLL, so that the
    labels are not lost.
    """
    sentences = list(sentences)
    name = writing.output_format or _by_extension(path)
    labelled = any(s.spans is not None or OVERLAPPING in s.meta for s in sentences)
    if name == "text" and not writing.output_format and labelled:
        name = "conll"
    files.check_writable(path)
    write = _able(name, "write", f"{path}: cannot write sentences as {name}; use")
    with files.create(path) as sink:
        if not FORMATS[name].overlaps:
            sentences = [_flattened(sentence, sink.written) for sentence in sentences]
        if not FORMATS[name].scores:
            spans = (span for sentence in sentences for span in sentence.spans or ())
            sink.written.lose("score" for span in spans if span.score is not None)
        write(sink, sentences, writing)
    return sink.written


def _flattened(sentence: Sentence, written: Written) -> Sentence:
    """Keeps the outermost of spans that overlap, and counts the rest."""
    if sentence.spans is not None or not (marks := annotations.marks_of(sentence)):
        return sentence
    kept = offsets.outermost(marks)
    written.lose(["spans"] * (len(marks) - len(kept)))
    meta = {name: value for name, value in sentence.meta.items() if name != OVERLAPPING}
    return offsets.with_marks(dataclasses.replace(sentence, meta=meta), kept)


def read_pairs(
    path: PathLike,
    target_path: PathLike | None = None,
    reading: Reading = Reading(),
    *,
    documents_path: PathLike | None = None,
) -> Pairs:
    """Streams parallel text from two aligned files, or from one table, JSON or TMX file.

    A pair's `document` is None if nothing marks documents. `documents_path` has an id a line.
    """
    source = Source(path, reading)
    rows: Iterable[Pair]
    if target_path is not None:
        rows = aligned.read(source, Source(target_path, reading))
    else:
        name = reading.input_format or _by_extension(path)
        if name == "text" and any("\t" in line.strip() for line in source.head[:5]):
            name = "tsv"  # Nothing else could part two sides.
        refusal = f"{path}: holds one side only; give the file of translations too, or pairs in"
        rows = _able(name, "read_pairs", refusal)(source, reading)
    if documents_path is not None:
        rows = aligned.with_documents(source.name, rows, Source(documents_path, reading))
    return Pairs(source, rows)


def write_pairs(
    path: PathLike,
    pairs: Iterable[Pair],
    target_path: PathLike | None = None,
    writing: Writing = Writing(),
) -> Written:
    """Writes two aligned files, or without `target_path` one in the format of its extension."""
    if target_path is not None:
        with files.create(path) as sink, files.create(target_path, sink.written) as targets:
            parallel.write_aligned(sink, targets, pairs)
            sink.file.flush()  # So that a full disk stops both before either takes its place.
        return sink.written
    name = writing.output_format or _by_extension(path)
    refusal = f"{path}: cannot write pairs as {name}; give --output_target too, or use"
    write = _able(name, "write_pairs", refusal)
    with files.create(path) as sink:
        write(sink, pairs)
    return sink.written


def format_of(path: PathLike, reading: Reading = Reading()) -> str | None:
    """The format in which a file's sentences are read, or None if it is not a plain file."""
    found = corpora.locate(path)
    if reading.input_format or not found.is_file() or files.suffix(found) == "zip":
        return reading.input_format  # A pipe cannot be looked into without losing what was seen.
    return _format(Source(path, reading), reading)


def marks_review(path: PathLike, reading: Reading = Reading()) -> bool:
    """Whether a file is from a tool that says which records a person submitted."""
    if format_of(path, reading) not in ("jsonl", "json", "label_studio", "prodigy"):
        return False
    return label_studio.marks_review(v for _, v in json_values.read(Source(path, reading)))


def holds(path: PathLike, reading: Reading = Reading()) -> str:
    """Tells what one file holds: "sentences", "pairs" or "vectors"."""
    if reading.source_column or reading.target_column:
        return "pairs"
    if files.suffix(path) == "vec":
        return "vectors"
    if reading.text_column or not corpora.locate(path).is_file() or files.suffix(path) == "zip":
        return "sentences"
    name = _format(source := Source(path, reading), reading)
    if name == "text" and not reading.input_format and vectors.recognises(source.head):
        return "vectors"
    return "pairs" if FORMATS[name].has_pairs(source, reading) else "sentences"


def _sentences(path: PathLike, reading: Reading, labels: Labels) -> Iterable[Sentence]:
    source = Source(path, reading)
    if (parts := corpora.parts(source.path)) and (source.path.is_dir() or not reading.input_format):
        return plain.read_folder(*parts, reading, labels)
    if files.suffix(source.path) == "zip":
        each = partial(exports.read, json_values.read, reading=reading.replace(keep_conflicts=True))
        annotators = (each(member, labels=labels) for member in members(source, reading))
        return exports.merged(annotators, reading, labels)
    if (read := FORMATS[_format(source, reading)].read) is None:
        raise InputError(f"{path}: holds pairs; write one side to a file with `convert` first")
    return read(source, reading, labels)


def _by_extension(path: PathLike) -> str:
    extension = files.suffix(path)
    return next((name for name, f in FORMATS.items() if extension in f.extensions), "text")


def _format(source: Source, reading: Reading) -> str:
    """The extension's format. Only tokens and their tags are known by sight, as they go by many."""
    name = reading.input_format or _by_extension(source.name)
    if reading.input_format or name not in ("text", "conll", "tsv"):
        return name
    filled = [line[:1000] for line in source.head if line.strip()]
    if any(token_rows.is_header(line.split("\t")) for line in filled[:5]):
        return "tsv"
    if name == "conll":
        saved = 2 * sum(bool(_SAVED_ROW.fullmatch(line)) for line in filled) > len(filled)
        return "csv" if saved else name
    if conll.recognises(source.head):
        return "conll"
    first = "".join(filled[:1])
    if reading.text_column and "\t" in first:
        return "tsv"
    return "csv" if columns.any_flagged(re.split("[,;|]", first), reading.text_column) else name


def _able(name: str, action: str, refusal: str) -> Any:
    """A format's reader or writer. If it has none, the refusal goes on to list those that do."""
    if (function := getattr(FORMATS[name], action)) is None:
        able = (f.extensions[0] for f in FORMATS.values() if f.extensions and getattr(f, action))
        raise InputError(f"{refusal} .{', .'.join(able)}")
    return function


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Millions of new tuples, none in a cycle, would have the collector scan them over and over."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
