"""Between bytes on disk and lines of text."""

import codecs
import contextlib
import dataclasses
import functools
import gzip
import io
import itertools
import json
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
_DAMAGE = (OSError, EOFError, zlib.error, zipfile.BadZipFile, NotImplementedError, UnicodeError)
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-32")
# The first three can take plain ASCII for their own, and the Baltic one takes Western accents.
_UNLIKELY = ("iso2022_jp_2", "iso2022_jp_2004", "iso2022_jp_ext", "cp1257")
_WIDE = re.compile("[\U00010000-\U0010ffff]")
_Item = TypeVar("_Item")
BREAKS = re.compile(r"\r\n|[\r\n]")
BREAKS_AND_TABS = re.compile(r"\r\n|[\r\n\t]")
# Formats that are neither read nor written as lines of text.
_FOREIGN = {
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


class Source:
    """A file, perhaps gzipped, to be read once. Its first lines can be looked at beforehand.

    Only LF and CRLF end a line, unless the file has neither: U+2028, a form feed or a lone CR
    would otherwise put aligned files out of step.
    """

    def __init__(self, name: PathLike, reading: Reading, contents: bytes | None = None) -> None:
        self.name, self._reading, self._contents = str(name), reading, contents
        self.path = corpora.locate(name) if contents is None else Path(name)
        self.unused: list[str] = []  # The columns that a reader of pairs passed over.
        self._later = self._decoded()

    @functools.cached_property
    def head(self) -> list[str]:
        """The first lines, cut short if they are longer than a record may be."""
        return _lines(self._first[: limits.TEXT_CHARACTERS + _BLOCK], 2000)[:2000]

    def blocks(self) -> Iterator[str]:
        """The text in runs of whole lines, with LF line ends."""
        return itertools.chain(filter(None, [self._first]), self._later)

    def lines(self) -> Iterator[str]:
        return itertools.chain.from_iterable(map(_lines, self.blocks()))

    @contextlib.contextmanager
    def binary(self) -> Iterator[Any]:
        try:
            with self.path.open("rb") if self._contents is None else _open(self._contents) as file:
                if not file.peek(2).startswith(b"\x1f\x8b"):
                    yield file
                    return
                # A first pass finds a bomb or a cut-off download before any work is spent on it.
                with gzip.open(file) as unpacked:
                    while unpacked.read(_BLOCK):
                        _check_expansion(self.name, unpacked.tell(), file.tell())
                    unpacked.seek(0)
                    yield unpacked
        except _DAMAGE as error:
            reason = getattr(error, "strerror", None) or error
            raise InputError(f"{self.name}: cannot read: {reason}") from error

    @functools.cached_property
    def _first(self) -> str:
        if (kind := _FOREIGN.get(suffix(self.name))) and not self._reading.input_format:
            raise InputError(f"{self.name}: is {kind}; save its text as .txt, .csv or .jsonl")
        first = next(self._later, "").removeprefix("\ufeff")
        if first.count("\0", 0, 1000) > 10:
            raise InputError(f"{self.name}: is a binary file; save its text as .txt or .csv")
        return first if "\n" in first else first.replace("\r", "\n")

    def _decoded(self) -> Iterator[str]:
        line, size, most = 1, 0, limits.LINE_CHARACTERS
        held: list[str] = []  # The line that is not yet whole.
        with self.binary() as file:
            data = file.read(_BLOCK)
            codec = self._reading.encoding or json.detect_encoding(data)  # UTF-8, 16 or 32.
            if self._reading.encoding and (seen := _encoding_of(data)) in _UNICODE:
                codec = seen  # The flag is for those of a command's inputs that need it.
            decoder = codecs.getincrementaldecoder(codec)()
            while True:
                try:
                    text = decoder.decode(data, final=not data)
                except UnicodeError as error:
                    raise self._undecodable(error, codec, line) from None
                whole, end, rest = text.rpartition("\n")
                size += len(text.partition("\n")[0])
                if size > _BLOCK // 4 and not text.isascii() and _WIDE.search(text):
                    most = limits.LINE_CHARACTERS // 2  # Each character then takes four bytes.
                if size > most:
                    raise InputError(
                        f"{self.name}:{line}: the line is over {most:,} characters, the limit; "
                        "split it"
                    )
                if (end or not data) and (block := "".join([*held, whole, end])):
                    line, size, held = line + text.count("\n"), len(rest), []
                    if "\r" in block:  # Python's csv module doubles the CR on Windows.
                        block = block.replace("\r\n", "\n").replace("\r\n", "\n")
                    yield block
                if not data:
                    return
                held.append(rest)
                data = file.read(_BLOCK)

    def _undecodable(self, error: UnicodeError, codec: str, line: int) -> InputError:
        remedy = "correct the line"
        if isinstance(error, UnicodeDecodeError):
            before = error.object[: error.start].decode(codec, "replace").split("\n")[:-1]
            line += len(before)
            # After lines with accents that were read, another encoding would only garble them.
            if not self._reading.encoding and "".join(before).isascii():
                guess = _encoding_of(error.object)
                remedy += f", or if all the file is {guess}, as it seems, give --encoding={guess}"
        return InputError(f"{self.name}:{line}: not {codec.removesuffix('-sig')} text; {remedy}")


def _encoding_of(data: bytes) -> str:
    """Sure of clean Unicode. Any other answer is a guess, since one bad byte rules UTF-8 out."""
    found = chardet.detect(
        data,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        exclude_encodings=_UNLIKELY,
        max_bytes=2 * _BLOCK,
        compat_names=False,
    )
    return found["encoding"] or "cp1252"


def _open(contents: bytes) -> Any:
    return io.BufferedReader(io.BytesIO(contents))


def _lines(block: str, most: int = -1) -> list[str]:
    lines = block.split("\n", most)
    return lines[:-1] if block.endswith("\n") else lines


def batched(items: Iterable[_Item], size: int) -> Iterator[list[_Item]]:
    """Lists of `size` items, and then the rest."""
    remaining = iter(items)
    return iter(lambda: list(itertools.islice(remaining, size)), [])


@contextlib.contextmanager
def archive(source: Source) -> Iterator[zipfile.ZipFile]:
    """Opens a zip whose contents are of a sane size."""
    with source.binary() as file, zipfile.ZipFile(file) as opened:
        size = sum(member.file_size for member in opened.infolist())
        _check_expansion(source.name, size, source.path.stat().st_size)
        yield opened


def members(source: Source, reading: Reading) -> list[Source]:
    """Each JSON file in a zip."""
    with archive(source) as opened:
        found = [
            m for m in opened.infolist() if re.fullmatch(r"(?!__MACOSX).*\.jsonl?", m.filename)
        ]
        try:  # Reading by the stated size keeps a member that lies about it from unpacking further.
            contents = {m.filename: opened.open(m).read(m.file_size) for m in found}
        except (RuntimeError, ValueError) as error:  # Such as a password.
            raise InputError(f"{source.name}: cannot unzip: {error}") from error
    if not contents:
        raise InputError(f"{source.name}: has no JSON file as a doccano export would; unzip it")
    return [Source(f"{source.name}/{name}", reading, data) for name, data in contents.items()]


def _check_expansion(name: str, size: int, packed: int) -> None:
    if size > limits.FREE_BYTES + limits.EXPANSION * packed:
        raise InputError(
            f"{name}: unpacks to over {limits.EXPANSION} times its size, the limit; "
            "if that is meant, unpack it first"
        )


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
    if kind := _FOREIGN.get(suffix(path)):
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


def read_lines(path: PathLike, reading: Reading = Reading()) -> list[str]:
    """Every line of a text file, blank ones too."""
    return list(Source(path, reading).lines())


def write_lines(path: PathLike, texts: Iterable[str]) -> Written:
    """Writes one line for each text."""
    with create(path) as sink:
        put_lines(sink, map(sink.written.flatten, texts))
    return sink.written


def put_lines(sink: Sink, records: Iterable[str]) -> None:
    for batch in batched(records, 1000):
        sink.write(batch)
        sink.written.records += len(batch)
