"""A sentence a line: plain text, and seq.in with seq.out and label beside it."""

import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from slotmix import tokenizing
from slotmix.errors import InputError
from slotmix.formats import files, offsets, tags
from slotmix.formats.options import UNREAD, Labels, Reading, Writing
from slotmix.sentence import Sentence

_CELL = re.compile(r"[^ \t]+")


def read_text(source: files.Source, reading: Reading, labels: Labels) -> Iterator[Sentence]:
    lines, ahead = itertools.tee(offsets.sized_lines(source))
    for number, (line, cut) in enumerate(zip(lines, tokenizing.cut_each(ahead)), 1):
        yield Sentence(line, cut, None, {}, f"{source.name}:{number}")


def write_text(sink: files.Sink, sentences: Iterable[Sentence], writing: Writing) -> None:
    files.put_lines(sink, (sink.written.flatten(sentence.text) for sentence in sentences))


def read_folder(
    seq_in: Path, seq_out: Path, label: Path, reading: Reading, labels: Labels
) -> Iterator[Sentence]:
    """Reads tokens from seq.in, and tags and intents from the files beside it, if they exist."""
    if not seq_in.exists():
        raise InputError(f"{seq_in.parent}: a folder needs a seq.in; give a file, or such a folder")
    texts = files.read_lines(seq_in, reading)
    tag_lines = None if labels in UNREAD else _beside(seq_in, texts, seq_out, reading)
    intents = _beside(seq_in, texts, label, reading)
    spellings = tags.Spellings(" ".join((tag_lines or [])[:2000]).split(), reading)
    for index, text in enumerate(texts):
        origin = f"{seq_in}:{index + 1}"
        spelled = None
        if tag_lines is not None:
            spelled = spellings.spell(tag_lines[index].split(), f"{seq_out}:{index + 1}")
        meta = {"intent": intents[index].strip()} if intents and intents[index].strip() else {}
        tokens = _CELL.findall(offsets.check_size(text, origin))
        yield Sentence.from_tokens(tokens, spelled, meta=meta, origin=origin)


def _beside(seq_in: Path, texts: list[str], path: Path, reading: Reading) -> list[str] | None:
    if not path.exists():
        return None
    lines = files.read_lines(path, reading)
    ours, theirs = _filled_length(texts), _filled_length(lines)
    if ours != theirs:
        raise InputError(f"{seq_in} has {ours} lines but {path} has {theirs}; they must align")
    return lines + [""] * (len(texts) - len(lines))


def _filled_length(lines: list[str]) -> int:
    return len(lines) - len(list(itertools.takewhile(lambda x: not x.strip(), reversed(lines))))
