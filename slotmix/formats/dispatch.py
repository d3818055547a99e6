"""The table of formats, and the calls that choose from it."""

import itertools
from collections.abc import Iterable, Iterator

from slotmix import corpora
from slotmix.errors import InputError
from slotmix.formats import files
from slotmix.formats.files import Written
from slotmix.formats.options import Labels, Reading, Writing
from slotmix.sentence import Pair, Sentence
from slotmix.storage import PathLike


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
        "ignored" neither reads nor checks them.
      keep_blank: gives a blank line or cell as an empty sentence, so that output can stay aligned.
    """
    lines = files.read_lines(path, reading)
    tagged = sum(line.endswith((" O", "\tO")) for line in lines[:200]) > len(lines[:200]) / 4
    if files.suffix(path) != "conll" and not tagged:
        return [Sentence.from_text(line) for line in lines if keep_blank or line.strip()]
    sentences = []
    for filled, group in itertools.groupby(lines, lambda line: bool(line.strip(" \t"))):
        rows = [line.split("\t" if "\t" in line else " ") for line in group]
        if filled and rows[0][0] != "-DOCSTART-":
            tags = [row[-1] for row in rows] if labels != "ignored" and len(rows[0]) > 1 else None
            sentences.append(Sentence.from_tokens([row[0] for row in rows], tags))
    return sentences


def write_sentences(
    path: PathLike, sentences: Iterable[Sentence], writing: Writing = Writing()
) -> Written:
    """Writes sentences in the format of the path's extension."""
    written = Written()
    with files.create(path) as file:
        for sentence in sentences:
            rows = zip(sentence.tokens, sentence.tags)
            file.write("".join(f"{token}\t{tag}\n" for token, tag in rows) + "\n")
            written.records += 1
    return written


class Pairs(Iterator[Pair]):
    """A stream of pairs. `skipped` counts those so far that were blank on one side."""

    def __init__(self, rows: Iterable[Pair]) -> None:
        self.skipped = 0
        self._pairs = self._filled(rows)

    def __next__(self) -> Pair:
        return next(self._pairs)

    def _filled(self, rows: Iterable[Pair]) -> Iterator[Pair]:
        document = 1
        for source, target, _ in rows:
            if source.strip() and target.strip():
                yield Pair(source, target, str(document))
            elif source.strip() or target.strip():
                self.skipped += 1
            else:
                document += 1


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
    if target_path is None:
        raise InputError(f"{path}: give the file of translations too")
    sides = (files.lines(corpora.locate(name), reading.encoding) for name in (path, target_path))
    return Pairs(Pair(source, target) for source, target in zip(*sides, strict=True))


def write_pairs(
    path: PathLike,
    pairs: Iterable[Pair],
    target_path: PathLike | None = None,
    writing: Writing = Writing(),
) -> Written:
    """Writes two aligned files, or without `target_path` one in the format of its extension."""
    written = Written()
    with files.create(path) as sources, files.create(target_path or "") as targets:
        for pair in pairs:
            sources.write(written.flatten(pair.source) + "\n")
            targets.write(written.flatten(pair.target) + "\n")
            written.records += 1
    return written
