"""From the bytes of a file, perhaps packed, to its lines."""

import codecs
import contextlib
import functools
import gzip
import io
import itertools
import json
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import chardet

from slotmix import corpora
from slotmix.errors import InputError
from slotmix.formats import files, limits
from slotmix.formats.options import Reading
from slotmix.storage import PathLike

_BLOCK = 1 << 20
_DAMAGE = (OSError, EOFError, zlib.error, zipfile.BadZipFile, NotImplementedError, UnicodeError)
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-32")
# The first three can take plain ASCII for their own, and the Baltic one takes Western accents.
_UNLIKELY = ("iso2022_jp_2", "iso2022_jp_2004", "iso2022_jp_ext", "cp1257")
_WIDE = re.compile("[\U00010000-\U0010ffff]")


class Source:
    """A file, perhaps gzipped, to be read once. Its first lines can be looked at beforehand.

    Only LF and CRLF end a line, unless the file has neither: U+2028, a form feed or a lone CR
    would otherwise put aligned files out of step.
    """

    def __init__(self, name: PathLike, reading: Reading, contents: bytes | None = None) -> None:
        self.name, self._reading, self._contents = str(name), reading, contents
        self.path = corpora.locate(name) if contents is None else Path(name)
        self.unused: list[str] = []  # The columns that a reader of pairs passed over.
        self.sides: tuple[str, ...] = ()  # The names of the two that it took, if they have any.
        self.parent: str | None = None  # In JSON, the key that those are under, or "".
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

    def records(self) -> Iterator[str]:
        """The lines of a file in which each is a record, or part of one."""
        for number, line in enumerate(self.lines(), 1):
            if len(line) > limits.TEXT_CHARACTERS:  # Only then is the place worth spelling out.
                limits.check_text(len(line), f"{self.name}:{number}")
            yield line

    @contextlib.contextmanager
    def binary(self) -> Iterator[Any]:
        held: Any = self._contents is not None and io.BufferedReader(io.BytesIO(self._contents))
        try:
            with held or self.path.open("rb") as file:
                if not file.peek(2).startswith(b"\x1f\x8b"):
                    yield file
                    return
                # A first pass finds a bomb or a cut-off download before any work is spent on it.
                with gzip.open(file) as unpacked:
                    while unpacked.read(_BLOCK):
                        limits.check_expansion(unpacked.tell(), file.tell(), self.name)
                    unpacked.seek(0)
                    yield unpacked
        except _DAMAGE as error:
            reason = getattr(error, "strerror", None) or error
            raise InputError(f"{self.name}: cannot read: {reason}") from error

    @functools.cached_property
    def _first(self) -> str:
        if (kind := files.FOREIGN.get(files.suffix(self.name))) and not self._reading.input_format:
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


def _lines(block: str, most: int = -1) -> list[str]:
    lines = block.split("\n", most)
    return lines[:-1] if block.endswith("\n") else lines


@contextlib.contextmanager
def archive(source: Source) -> Iterator[zipfile.ZipFile]:
    """Opens a zip whose contents are of a sane size."""
    with source.binary() as file, zipfile.ZipFile(file) as opened:
        size = sum(member.file_size for member in opened.infolist())
        limits.check_expansion(size, source.path.stat().st_size, source.name)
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


def read_lines(path: PathLike, reading: Reading = Reading()) -> list[str]:
    """Every line of a text file, blank ones too."""
    return list(Source(path, reading).lines())
