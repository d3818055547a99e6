"""Word vectors as text: GloVe's, and word2vec's with its line of sizes on top."""

import itertools
import re
import unicodedata
from collections.abc import Container, Iterator, Sequence

import numpy as np

from slotmix.errors import InputError
from slotmix.formats import files, limits
from slotmix.formats.options import Reading
from slotmix.formats.sources import Source
from slotmix.storage import PathLike

_SIZES = re.compile(r"([0-9]{1,12}) ([0-9]{1,12})")
_NUMBER = re.compile(r"[-+]?(?:[0-9]++\.?[0-9]*+|\.[0-9]+)(?:e[-+]?[0-9]+)?|nan|-?inf", re.I)
_Row = tuple[int, str, str]  # The line's number, its word, and its numbers as text.


def recognises(head: Sequence[str]) -> bool:
    """Whether the first lines of a file are plainly word vectors."""
    rows = [_trim(line) for line in head[:20] if line.strip() and not _SIZES.fullmatch(_trim(line))]
    widths = set(map(_width, rows))
    return len(widths) == 1 and min(widths) > 1 and all("." in row for row in rows)


def read_vectors(
    path: PathLike, keep: Container[str] | None = None, encoding: str | None = None
) -> tuple[list[str], np.ndarray]:
    """Returns the words, in NFC and in the file's order, and their float32 `[words, width]`.

    A word that occurs twice has its first row. Rows of words not in `keep` are not parsed.
    """
    source = Source(path, Reading(encoding=encoding or "utf-8"))
    head = [line for line in map(_trim, source.head) if line][:100]
    if not head:
        raise InputError(f"{path}: the file is empty")
    sizes = _SIZES.fullmatch(head[0])
    if sizes and len(head) > 1 and _width(head[1]) == 1 < int(sizes[2]):
        sizes = None  # A word that is a number, with a vector of one value.
    widths = [_width(line) for line in head]
    width = int(sizes[2]) if sizes else max(sorted(set(widths)), key=widths.count)
    if not 0 < width <= limits.VECTOR_WIDTH:
        raise InputError(
            f"{path}:1: expected a word and 1 to {limits.VECTOR_WIDTH:,} numbers on each line, "
            "as GloVe and word2vec write text"
        )
    words: list[str] = []
    blocks = [np.zeros((0, width), np.float32)]
    rows = _wanted(source, width, int(sizes[1]) if sizes else None, keep)
    while batch := list(itertools.islice(rows, 1 + 500_000 // width)):
        words += [word for _, word, _ in batch]
        blocks.append(_parse(source.name, batch, width))
    return words, np.concatenate(blocks)


def write_vectors(path: PathLike, words: Sequence[str], vectors: np.ndarray) -> files.Written:
    """Writes GloVe's text format, with the digits that bring each float32 back exactly."""
    row = " %.9g" * vectors.shape[1]
    rows = zip(words, np.asarray(vectors), strict=True)
    with files.create(path) as sink:
        flatten = sink.written.flatten
        files.put_lines(
            sink, (flatten(w, files.BREAKS_AND_TABS) + row % tuple(v.tolist()) for w, v in rows)
        )
    return sink.written


def _trim(line: str) -> str:
    """Only ASCII spaces and tabs part the columns: U+0085 and U+00A0 are words in GloVe 840B."""
    return line.replace("\t", " ").rstrip(" \r")


def _width(line: str) -> int:
    cells = line.rsplit(" ", limits.VECTOR_WIDTH + 1)[1:]
    return sum(1 for _ in itertools.takewhile(_NUMBER.fullmatch, reversed(cells)))


def _wanted(
    source: Source, width: int, promised: int | None, keep: Container[str] | None
) -> Iterator[_Row]:
    rows = ((n, line) for n, line in enumerate(map(_trim, source.lines()), 1) if line)
    if promised is not None:
        next(rows)
    seen, count = set(), 0
    for number, line in rows:
        count += 1
        word, _, numbers = line.partition(" ")
        if (spaces := line.count(" ")) != width:
            # A word may hold spaces, as `. . .` does, but then it does not end in a fraction.
            word = line.rsplit(" ", width)[0]
            last = word.rpartition(" ")[2]
            if spaces < width or ("." in last and _NUMBER.fullmatch(last)):
                raise InputError(
                    f"{source.name}:{number}: {spaces} values, but other rows have {width}"
                )
            numbers = line[len(word) + 1 :]
        word = unicodedata.normalize("NFC", word)
        if (keep is None or word in keep) and word not in seen:
            seen.add(word)
            yield number, word, numbers
    if promised is not None and count < promised:
        raise InputError(
            f"{source.name}: has {count} of the {promised} rows that its first line states; if it "
            "was cut short on purpose, remove that line"
        )


def _parse(name: str, rows: list[_Row], width: int) -> np.ndarray:
    try:
        texts = [numbers for _, _, numbers in rows]
        block = np.loadtxt(texts, np.float32, comments=None, delimiter=" ", ndmin=2)
        if block.shape == (len(rows), width) and np.isfinite(block).all():
            return block
    except ValueError:
        pass
    if len(rows) == 1:
        raise InputError(f"{name}:{rows[0][0]}: expected {width} finite numbers after the word")
    half = len(rows) // 2  # Narrows down to the first bad row.
    return np.concatenate([_parse(name, part, width) for part in (rows[:half], rows[half:])])
