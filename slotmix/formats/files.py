"""Between bytes on disk and lines of text."""

import contextlib
import dataclasses
import gzip
import io
import itertools
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any, TypeVar

import chardet

from slotmix import corpora, storage
from slotmix.errors import InputError, note
from slotmix.formats import limits
from slotmix.formats.options import Reading
from slotmix.storage import PathLike

_BLOCK = 1 << 20
_EVIDENCE = 1 << 24  # Bytes from which the encoding is told.
_NOT_TEXT = "save a spreadsheet or other binary file as CSV or text, or give --encoding"
_DAMAGE = (OSError, EOFError, zlib.error, zipfile.BadZipFile)
# The first three can take plain ASCII for their own, and the Baltic one takes Western accents.
_UNLIKELY = ("iso2022_jp_2", "iso2022_jp_2004", "iso2022_jp_ext", "cp1257")
_WIDE = re.compile("[\U00010000-\U0010ffff]")
_Item = TypeVar("_Item")
BREAKS = re.compile(r"\r\n|[\r\n]")
BREAKS_AND_TABS = re.compile(r"\r\n|[\r\n\t]")


class Source:
    """A text file being read, once. Its first lines can be looked at beforehand.

    Only LF and CRLF end a line, unless the file has neither: U+2028, a form feed or a lone CR
    would otherwise put aligned files out of step.

    Attributes:
      name: for messages.
      head: the first lines, cut short if they are longer than a record may be.
      blocks: the text in runs of whole lines, with LF line ends.
    """

    def __init__(self, name: str, blocks: Iterator[str]) -> None:
        first = next(blocks, "").removeprefix("\ufeff")
        if first.count("\0", 0, 1000) > 10:
            raise InputError(f"{name}: holds NUL characters; {_NOT_TEXT}")
        if "\n" not in first:
            first = first.replace("\r", "\n")
        self.name = name
        self.head = _lines(first[: limits.TEXT_CHARACTERS + _BLOCK], 2000)[:2000]
        self.blocks = itertools.chain([first] if first else [], blocks)

    def lines(self) -> Iterator[str]:
        return itertools.chain.from_iterable(map(_lines, self.blocks))


def _lines(block: str, most: int = -1) -> list[str]:
    lines = block.split("\n", most)
    return lines[:-1] if block.endswith("\n") else lines


def batched(items: Iterable[_Item], size: int) -> Iterator[list[_Item]]:
    """Lists of `size` items, and then the rest."""
    remaining = iter(items)
    return iter(lambda: list(itertools.islice(remaining, size)), [])


def open_source(name: PathLike, encoding: str | None = None) -> Source:
    """Opens a file, which may be gzipped."""
    return Source(str(name), _blocks(str(name), _unpacked(corpora.locate(name)), encoding))


def open_members(name: PathLike, encoding: str | None = None) -> list[Source]:
    """Opens each JSON file in a zip."""
    path = corpora.locate(name)
    try:
        with zipfile.ZipFile(path) as archive:
            members = [
                member
                for member in archive.infolist()
                if suffix(member.filename) in ("json", "jsonl")
                and not member.filename.startswith("__MACOSX")
            ]
            _check_expansion(path, sum(m.file_size for m in members), path.stat().st_size)
            # Reading by the stated size keeps a member that lies about it from unpacking further.
            contents = {f"{name}/{m.filename}": archive.open(m).read(m.file_size) for m in members}
    except InputError:
        raise
    except (*_DAMAGE, RuntimeError, ValueError) as error:  # Such as a password.
        raise InputError(f"{name}: cannot unzip: {error}") from error
    if not contents:
        raise InputError(f"{name}: has no JSON file as a doccano export would; unzip it")
    return [
        Source(member, _blocks(member, contextlib.nullcontext(io.BytesIO(data)), encoding))
        for member, data in contents.items()
    ]


@contextlib.contextmanager
def _unpacked(path: Path) -> Iterator[Any]:
    with path.open("rb") as file:
        if not file.peek(2).startswith(b"\x1f\x8b"):
            yield file
            return
        # A first pass finds a bomb or a cut-off download before any work is spent on it.
        with gzip.open(file) as unpacked:
            while unpacked.read(_BLOCK):
                _check_expansion(path, unpacked.tell(), file.tell())
            unpacked.seek(0)
            yield unpacked


def _check_expansion(path: Path, size: int, packed: int) -> None:
    if size > limits.FREE_BYTES + limits.EXPANSION * packed:
        raise InputError(
            f"{path}: unpacks to over {limits.EXPANSION} times its size, the limit; "
            "if that is meant, unpack it first"
        )


def _blocks(
    name: str, opening: contextlib.AbstractContextManager[Any], encoding: str | None
) -> Iterator[str]:
    codec, lines = encoding, 0
    try:
        with opening as binary:
            buffered = io.BufferedReader(binary, _EVIDENCE)
            codec = encoding or _codec(buffered.peek())
            with io.TextIOWrapper(buffered, codec, newline="\n") as text:
                while block := text.read(_BLOCK):
                    block += _rest_of_line(text, block, name, lines)
                    if "\r" in block:  # Python's csv module doubles the CR on Windows.
                        block = block.replace("\r\n", "\n").replace("\r\n", "\n")
                    lines += block.count("\n")
                    yield block
    except UnicodeError:
        after = f" after line {lines}" if lines else ""
        raise InputError(f"{name}: not {codec} text{after}; {_NOT_TEXT}") from None
    except _DAMAGE as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{name}: cannot read: {reason}") from error
    if not encoding and not codec.startswith("utf"):
        note(f"{name}: not UTF-8, so it was read as {codec}; if that is wrong, give --encoding")


def _rest_of_line(text: IO[str], block: str, name: str, lines_before: int) -> str:
    pieces = [block[block.rfind("\n") + 1 :]]
    size, most = 0, limits.LINE_CHARACTERS
    while True:
        size += len(pieces[-1].rstrip("\r\n") if pieces[-1].endswith("\n") else pieces[-1])
        if not pieces[-1].isascii() and _WIDE.search(pieces[-1]):
            most = limits.LINE_CHARACTERS // 2  # One emoji makes each character take four bytes.
        if size > most:
            number = lines_before + block.count("\n") + 1
            raise InputError(
                f"{name}:{number}: the line is over {most:,} characters, the limit; split it"
            )
        if pieces[-1].endswith("\n") or not (piece := text.readline(_BLOCK)):
            return "".join(pieces[1:])
        pieces.append(piece)


def _codec(head: bytes) -> str:
    """UTF-8, unless chardet names another. A file that starts as ASCII may go on as UTF-8."""
    found = chardet.detect(
        head,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        exclude_encodings=_UNLIKELY,
        max_bytes=_EVIDENCE,
        compat_names=False,
    )["encoding"]
    return "utf-8" if found is None or found == "ascii" else found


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
    """

    records: int = 0
    respaced: int = 0
    left_out: int = 0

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


@contextlib.contextmanager
def create(path: PathLike, written: Written | None = None) -> Iterator[Sink]:
    """Opens a UTF-8 file, gzipped if so named, that appears only once it is whole."""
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


def read_lines(path: PathLike, reading: Reading = Reading()) -> list[str]:
    """Every line of a text file, blank ones too."""
    return list(open_source(path, reading.encoding).lines())


def write_lines(path: PathLike, texts: Iterable[str]) -> Written:
    """Writes one line for each text."""
    with create(path) as sink:
        put_lines(sink, map(sink.written.flatten, texts))
    return sink.written


def put_lines(sink: Sink, records: Iterable[str]) -> None:
    for batch in batched(records, 1000):
        sink.write(batch)
        sink.written.records += len(batch)
