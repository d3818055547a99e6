"""What a file's name promises, and writing one with a tally of what it could not hold."""

import contextlib
import dataclasses
import gzip
import io
import itertools
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any, TypeVar

from slotmix import storage
from slotmix.errors import InputError, note
from slotmix.storage import PathLike

_Item = TypeVar("_Item")
BREAKS = re.compile(r"\r\n|[\r\n]")
BREAKS_AND_TABS = re.compile(r"\r\n|[\r\n\t]")
# Formats that are neither read nor written as lines of text.
FOREIGN = {
    **dict.fromkeys(("xlsx", "xlsm", "xls", "ods"), "a spreadsheet"),
    **dict.fromkeys(("docx", "doc", "odt", "rtf", "pdf", "html", "htm"), "a formatted document"),
    **dict.fromkeys(("xliff", "xlf", "sdlxliff"), "XLIFF"),
    **dict.fromkeys(("arrow", "feather"), "Arrow"),
    **dict.fromkeys(("zip", "7z", "tar", "tgz", "bz2", "xz", "zst"), "an archive"),
    "srt": "SubRip subtitles",
    "vtt": "WebVTT subtitles",
    "po": "a gettext catalogue",
    "parquet": "Parquet",
    "spacy": "spaCy's DocBin",
    "pkl": "a pickle",
}


def batched(items: Iterable[_Item], size: int) -> Iterator[list[_Item]]:
    """Lists of `size` items, and then the rest."""
    remaining = iter(items)
    return iter(lambda: list(itertools.islice(remaining, size)), [])


def suffix(path: PathLike) -> str:
    """The extension that gives the format: "csv" for `Data.CSV.gz`."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix[1:]


@dataclasses.dataclass
class Written:
    """What a writer did.

    Attributes:
      records: how many it wrote.
      respaced: how many tabs and newlines became spaces, because the format cannot hold them.
      left_out: how many records the format cannot hold at all.
      lost: what else it cannot hold: how many spans, and how many values of each field.
    """

    records: int = 0
    respaced: int = 0
    left_out: int = 0
    lost: dict[str, int] = dataclasses.field(default_factory=dict)

    def lose(self, names: Iterable[str]) -> None:
        for name in names:
            self.lost[name] = self.lost.get(name, 0) + 1

    def flatten(self, text: str, breaks: re.Pattern[str] = BREAKS) -> str:
        if text.isprintable():
            return text
        text, count = breaks.subn(" ", text)
        self.respaced += count
        return text

    def flatten_all(self, texts: list[str], breaks: re.Pattern[str] = BREAKS) -> list[str]:
        whole = "".join(texts)
        if not any(character in whole and breaks.match(character) for character in "\n\r\t"):
            return texts
        return [self.flatten(text, breaks) for text in texts]


@dataclasses.dataclass(frozen=True)
class Sink:
    """A text file being written, and the tally of what went into it."""

    path: Path
    file: IO[str]
    written: Written

    def write(self, lines: list[str]) -> None:
        self.file.write("\n".join([*lines, ""]))


def check_writable(path: PathLike) -> None:
    """Refuses a name that promises a format which is not written."""
    if kind := FOREIGN.get(suffix(path)):
        raise InputError(f"{path}: cannot write {kind}; name the output .csv, .jsonl or .txt")


@contextlib.contextmanager
def create(path: PathLike, written: Written | None = None) -> Iterator[Sink]:
    """Opens a UTF-8 file, gzipped if so named, that appears only once it is whole."""
    check_writable(path)
    path, tally = Path(path).expanduser(), written or Written()
    with storage.replacing(path) as scratch, scratch.open("wb") as raw:
        zipped = path.suffix.lower() == ".gz"
        binary: Any = gzip.GzipFile("", "wb", 6, raw, mtime=0) if zipped else raw
        with io.TextIOWrapper(binary, "utf-8", newline="") as file:
            yield Sink(path, file, tally)
    if written is None and tally.respaced:
        note(f"{path}: {tally.respaced} tabs or newlines became spaces")
    if written is None and tally.left_out:
        note(f"{path}: left out {tally.left_out} records that the format cannot hold")


def write_lines(path: PathLike, texts: Iterable[str]) -> Written:
    """Writes one line for each text."""
    with create(path) as sink:
        put_lines(sink, map(sink.written.flatten, texts))
    return sink.written


def put_lines(sink: Sink, records: Iterable[str]) -> None:
    for batch in batched(records, 1000):
        sink.write(batch)
        sink.written.records += len(batch)
