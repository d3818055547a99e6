"""The table of formats, and the calls that choose from it."""

import contextlib
import gc
import re
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from slotmix import corpora
from slotmix.errors import InputError
from slotmix.formats import (
    aligned,
    conll,
    exports,
    files,
    label_studio,
    parallel,
    plain,
    rasa,
    records,
    sheets,
    tmx,
    token_rows,
    vectors,
)
from slotmix.formats.files import Sink, Source, Written
from slotmix.formats.options import Labels, Reading, Writing
from slotmix.formats.streams import Pairs
from slotmix.sentence import Pair, Sentence
from slotmix.storage import PathLike

_OBJECT, _ARRAY = re.compile(r'\{\s*"'), re.compile(r'\[\s*\{\s*"')


class Format(NamedTuple):
    """The extensions that mean a format, and what it can read and write."""

    extensions: tuple[str, ...] = ()
    read: Callable[[Source, Reading, Labels], Iterable[Sentence]] | None = None
    write: Callable[[Sink, list[Sentence], Writing], None] | None = None
    read_pairs: Callable[[Source, Reading], Iterable[Pair]] | None = None
    write_pairs: Callable[[Sink, Iterable[Pair]], None] | None = None


def _table(kind: str, extensions: tuple[str, ...], write_pairs: Callable[..., None]) -> Format:
    read, write = partial(sheets.read, kind), partial(sheets.write, kind)
    return Format(extensions, read, write, partial(parallel.read_table, kind), write_pairs)


FORMATS = {
    "text": Format(("txt", "text"), plain.read_text, plain.write_text),
    "conll": Format(
        ("conll", "conllu", "bio", "iob", "iob1", "iob2", "bioes", "iobes", "bmes", "bilou"),
        conll.read,
        conll.write,
    ),
    "csv": _table("csv", ("csv",), parallel.write_csv),
    "tsv": _table("tsv", ("tsv", "tab"), parallel.write_tsv),
    "jsonl": Format(
        ("jsonl", "ndjson"),
        exports.read,
        records.write_jsonl,
        parallel.read_json,
        parallel.write_jsonl,
    ),
    "label_studio": Format(("json",), exports.read, label_studio.write, parallel.read_json),
    "json": Format((), exports.read, None, parallel.read_json),
    "doccano": Format((), exports.read, records.write_doccano),
    "prodigy": Format((), exports.read),
    "rasa": Format(("yml", "yaml"), rasa.read, rasa.write),
    "tmx": Format(("tmx", "xml"), read_pairs=tmx.read),
}


def read_sentences(
    path: PathLike,
    reading: Reading = Reading(),
    *,
    labels: Labels = "optional",
    keep_blank: bool = False,
) -> list[Sentence]:
    """Reads utterances or labelled sentences from a file in any format.

    Args:
      path: a file, a folder with seq.in, or a name that `corpora.locate` knows.
      reading: settles what the file leaves in doubt.
      labels: "required" gives only labelled sentences, and refuses a file that has none.
        "ignored" reads the file as if it had none. "withheld" neither gives nor checks them, but
        keeps the tokens that tags belong to, for a tagger that was trained on such a file.
      keep_blank: gives a blank line or cell as an empty sentence, so that output can stay aligned.
    """
    with _collector_paused():
        sentences = [s for s in _sentences(path, reading, labels) if s.offsets or keep_blank]
    if not sentences and not keep_blank:
        raise InputError(f"{path}: holds no text")
    if labels != "required":
        return sentences
    labelled = [s for s in sentences if s.spans is not None or not s.offsets]
    if all(sentence.spans is None for sentence in labelled):
        raise InputError(
            f"{path}: has no labelled sentence; give CoNLL, JSON Lines with tags or spans, an "
            "annotation tool's export or Rasa YAML, or name the labels with --tag_column"
        )
    if len(labelled) < len(sentences):
        files.note(f"{path}: left out {len(sentences) - len(labelled)} records not yet labelled")
    return labelled


def write_sentences(
    path: PathLike, sentences: Iterable[Sentence], writing: Writing = Writing()
) -> Written:
    """Writes sentences in the format of the path's extension.

    Under `.txt` or an unknown extension, labelled sentences are written as CoNLL, so that the
    labels are not lost.
    """
    sentences = list(sentences)
    name = writing.output_format or _by_extension(path)
    if name == "text" and not writing.output_format and any(s.spans is not None for s in sentences):
        name = "conll"
    if (write := FORMATS[name].write) is None:
        raise InputError(f"{path}: cannot write sentences as {name}; use {_able_to('write')}")
    with files.create(path) as sink:
        write(sink, sentences, writing)
    return sink.written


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
    source = files.open_source(path, reading.encoding)
    rows: Iterable[Pair]
    if target_path is not None:
        rows = aligned.read(source, files.open_source(target_path, reading.encoding))
    else:
        name = reading.input_format or _by_contents(source, pairs=True)
        if (read := FORMATS[name].read_pairs) is None:
            raise InputError(
                f"{path}: holds one side only; give the file of translations too, or pairs in "
                f"{_able_to('read_pairs')}"
            )
        rows = read(source, reading)
    if documents_path is not None:
        ids = files.open_source(documents_path, reading.encoding)
        rows = aligned.with_documents(source.name, rows, ids)
    return Pairs(source.name, rows)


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
    if (write := FORMATS[name].write_pairs) is None:
        raise InputError(
            f"{path}: cannot write pairs as {name}; give --output_target too, or use "
            f"{_able_to('write_pairs')}"
        )
    with files.create(path) as sink:
        write(sink, pairs)
    return sink.written


def format_of(path: PathLike, reading: Reading = Reading()) -> str | None:
    """The format in which a file's sentences are read, or None if it is not a plain file."""
    found = corpora.locate(path)
    if reading.input_format or not found.is_file() or files.suffix(found) == "zip":
        return reading.input_format  # A pipe cannot be looked into without losing what was seen.
    source = files.open_source(path, reading.encoding)
    return _by_contents(source, named_column=bool(reading.text_column))


def holds(path: PathLike, reading: Reading = Reading()) -> str:
    """Tells what one file holds: "sentences", "pairs" or "vectors"."""
    if reading.source_column or reading.target_column:
        return "pairs"
    if reading.text_column or not corpora.locate(path).is_file() or files.suffix(path) == "zip":
        return "sentences"
    source = files.open_source(path, reading.encoding)
    if not reading.input_format and vectors.recognises(source.head):
        return "vectors"
    name = reading.input_format or _by_contents(source)
    if name == "text" and not reading.input_format:
        name = _by_contents(source, pairs=True)  # Tabs may part two sides that have no header.
    if name in ("csv", "tsv"):
        paired = parallel.is_parallel_table(name, source, reading)
    elif FORMATS[name].read_pairs is parallel.read_json:
        paired = parallel.is_parallel_json(source)
    else:
        paired = name == "tmx"
    return "pairs" if paired else "sentences"


def _sentences(path: PathLike, reading: Reading, labels: Labels) -> Iterable[Sentence]:
    found = corpora.locate(path)
    if (parts := corpora.parts(found)) and (found.is_dir() or not reading.input_format):
        return plain.read_folder(*parts, reading, labels)
    if files.suffix(found) == "zip":
        return exports.read_annotators(files.open_members(path, reading.encoding), reading, labels)
    source = files.open_source(path, reading.encoding)
    name = reading.input_format or _by_contents(source, named_column=bool(reading.text_column))
    if (read := FORMATS[name].read) is None:
        raise InputError(f"{path}: holds pairs; write one side to a file with `convert` first")
    return read(source, reading, labels)


def _by_extension(path: PathLike) -> str:
    extension = files.suffix(path)
    return next((name for name, f in FORMATS.items() if extension in f.extensions), "text")


def _by_contents(source: Source, pairs: bool = False, named_column: bool = False) -> str:
    """The extension's format, unless the extension says little and the first lines say more."""
    name = _by_extension(source.name)
    titled = any(token_rows.is_header(line[:1000].split("\t")) for line in source.head[1:20])
    if titled and name in ("text", "conll", "tsv"):
        return "tsv"
    if (name == "text" or (name == "tsv" and not pairs)) and conll.recognises(source.head):
        return "conll"
    if name in ("text", "conll") and not pairs and token_rows.recognises(source.head):
        return "csv"
    if name != "text":
        return name
    filled = [line[:10_000].strip(" ") for line in source.head[:100] if line.strip()] or [""]
    if all(_OBJECT.match(line) for line in filled) or _ARRAY.match("".join(filled[:3])):
        return "jsonl"
    names = re.split("[,;]", filled[0])
    if names[1:] and all(name.strip('"').isidentifier() for name in names) and _is_header(names):
        return "csv"
    # Excel saves "Unicode Text" as a TSV named .txt.
    tabbed = sum("\t" in line.strip("\t") for line in filled) > 0.8 * len(filled)
    headed = any(_is_header(line.split("\t")) for line in filled[:5])
    return "tsv" if tabbed and (pairs or headed or named_column) else "text"


def _is_header(row: list[str]) -> bool:
    return sheets.is_header(row) or parallel.is_header(row)


def _able_to(action: str) -> str:
    able = [f for f in FORMATS.values() if f.extensions and getattr(f, action)]
    return ", ".join("." + f.extensions[0] for f in able)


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
