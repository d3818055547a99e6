"""Between bytes on disk and lines of text."""

import contextlib
import dataclasses
import gzip
import io
import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from slotmix import corpora, storage
from slotmix.errors import InputError
from slotmix.formats import limits
from slotmix.formats.options import Reading
from slotmix.storage import PathLike

_BREAKS = re.compile(r"\r\n|[\r\n]")


@dataclasses.dataclass
class Written:
    """What a writer did.

    Attributes:
      records: how many it wrote.
      respaced: how many tabs and newlines became spaces, because the format cannot hold them.
      left_out: how many records the format cannot hold at all.
    """

    records: int = 0
    respaced: int = 0
    left_out: int = 0

    def flatten(self, text: str, breaks: re.Pattern[str] = _BREAKS) -> str:
        text, count = breaks.subn(" ", text)
        self.respaced += count
        return text


def suffix(path: PathLike) -> str:
    """The extension that gives the format: "csv" for `Data.CSV.gz`."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix[1:]


def lines(path: PathLike, encoding: str | None = None) -> Iterator[str]:
    """Streams the lines of a file, without their ends. Only LF and CRLF end a line."""
    opener = gzip.open if str(path).endswith(".gz") else open
    try:
        with opener(path, "rt", encoding=encoding or "utf-8-sig", newline="") as file:
            rest = ""
            while block := file.read(1 << 20):
                *whole, rest = (rest + block).replace("\r\n", "\n").split("\n")
                if len(rest) > limits.LINE_CHARACTERS:
                    raise InputError(f"{path}: a line is too long")
                yield from whole
            if rest:
                yield rest
    except (OSError, EOFError, UnicodeError, zlib.error) as error:
        raise InputError(f"{path}: cannot read: {error}") from error


@contextlib.contextmanager
def create(path: PathLike) -> Iterator[IO[str]]:
    """Opens a UTF-8 file, gzipped if so named, that appears only once it is whole."""
    with storage.replacing(Path(path).expanduser()) as scratch, scratch.open("wb") as raw:
        zipped = str(path).lower().endswith(".gz")
        binary = gzip.GzipFile("", "wb", 6, raw, mtime=0) if zipped else raw
        with io.TextIOWrapper(binary, "utf-8", newline="") as file:
            yield file


def read_lines(path: PathLike, reading: Reading = Reading()) -> list[str]:
    """Every line of a text file, blank ones too."""
    return list(lines(corpora.locate(path), reading.encoding))


def write_lines(path: PathLike, texts: Iterable[str]) -> Written:
    """Writes one line for each text."""
    written = Written()
    with create(path) as file:
        for text in texts:
            file.write(written.flatten(text) + "\n")
            written.records += 1
    return written
