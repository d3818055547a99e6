"""A sentence a line: plain text, and seq.in with seq.out and label beside it."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

from slotmix import tokenizing
from slotmix.errors import InputError
from slotmix.formats import aligned, files, limits, records, tags
from slotmix.formats.options import UNREAD, Labels, Reading, Writing
from slotmix.formats.sources import Source, read_lines
from slotmix.sentence import Sentence

_CELL = re.compile(r"[^ \t]+")
# What a line of another format looks like, and the share of lines that gives the format away.
_NOT_PROSE = {
    "tsv": (r".*\t", 0.8),
    "json": (r'\[?\s*\{\s*"|"[^"]*": ', 0.4),
    "subtitles": (r"[\d:,.]+ --> ", 0.1),
    "XML": (r"<\?xml ", 0),
}


def read_text(source: Source, reading: Reading, labels: Labels) -> Iterator[Sentence]:
    filled = [line[:10_000].strip() for line in source.head[:100] if line.strip()]
    for kind, (pattern, share) in _NOT_PROSE.items() if filled and not reading.input_format else ():
        if sum(bool(re.match(pattern, line)) for line in filled) > share * len(filled):
            raise InputError(
                f"{source.name}: seems to hold {kind}; give it that format's extension or "
                "--input_format, or --input_format=text if each line is one text"
            )
    lines, ahead = itertools.tee(source.records())
    for number, (line, cut) in enumerate(zip(lines, tokenizing.cut_each(ahead)), 1):
        yield Sentence(line, cut, None, {}, f"{source.name}:{number}")


def write_text(sink: files.Sink, sentences: list[Sentence], writing: Writing) -> None:
    for sentence in sentences:
        sink.written.lose([*sentence.meta, *["spans"] * len(sentence.spans or ())])
    files.put_lines(sink, (sink.written.flatten(sentence.text) for sentence in sentences))


def read_folder(
    seq_in: Path, seq_out: Path, label: Path, reading: Reading, labels: Labels
) -> Iterator[Sentence]:
    """Reads tokens from seq.in, and tags and intents from the files beside it, if they exist."""
    if not seq_in.exists():
        raise InputError(f"{seq_in.parent}: a folder needs a seq.in; give a file, or such a folder")
    texts = read_lines(seq_in, reading)
    tag_lines = None if labels in UNREAD else _beside(seq_in, texts, seq_out, reading)
    intents = _beside(seq_in, texts, label, reading)
    spellings = tags.Spellings(" ".join((tag_lines or [])[:2000]).split(), reading)
    for index, text in enumerate(texts):
        origin = f"{seq_in}:{index + 1}"
        meta = {"intent": intents[index].strip()} if intents and intents[index].strip() else {}
        limits.check_text(len(text), origin)
        tokens = _CELL.findall(text)
        try:
            given = tag_lines and spellings.spell(
                tag_lines[index].split(), f"{seq_out}:{index + 1}"
            )
            yield Sentence.from_tokens(tokens, given or None, meta=meta, origin=origin)
        except InputError as error:
            yield records.odd(Sentence.from_tokens(tokens, meta=meta, origin=origin), error)


def _beside(seq_in: Path, texts: list[str], path: Path, reading: Reading) -> list[str] | None:
    if not path.exists():
        return None
    both = aligned.in_step(str(seq_in), texts, str(path), read_lines(path, reading))
    lines = [line for _, batch in both for line in batch]
    return lines + [""] * (len(texts) - len(lines))
