"""Files that go together line by line: two sides of a translation, and their documents' ids."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from slotmix.errors import InputError
from slotmix.formats import files, streams
from slotmix.formats.sources import Source
from slotmix.formats.streams import Block
from slotmix.sentence import Pair


def read(source: Source, target: Source) -> streams.Stream:
    both = in_step(source.name, source.lines(), target.name, target.lines())
    return streams.OneShot(itertools.starmap(Block.of, both))


def with_documents(name: str, rows: Iterable[Pair], ids: Source) -> Iterator[Pair]:
    """Names each row's document from the same line of another file."""
    filled = (row if row.source.strip() or row.target.strip() else "" for row in rows)
    for batch, lines in in_step(name, filled, ids.name, ids.lines()):
        for row, line in zip(batch, lines):
            yield Pair(row.source, row.target, line.strip()) if row else Pair("", "")


def in_step(
    name: str, ours: Iterable[Any], other_name: str, theirs: Iterable[str]
) -> Iterator[tuple[list[Any], list[str]]]:
    """Equal batches of two files. One may go on with blank lines, if both end on the same line."""
    batches = (files.batched(lines, streams.BLOCK) for lines in (ours, theirs))
    lengths, ends = [0, 0], [0, 0]  # `ends` is the number of the last line that is not blank.
    both: tuple[list[Any], ...]
    for both in itertools.zip_longest(*batches, fillvalue=list[Any]()):
        for side, batch in enumerate(both):
            filled = (n for n in range(len(batch), 0, -1) if str(batch[n - 1]).strip())
            if last := next(filled, 0):
                ends[side] = lengths[side] + last
            lengths[side] += len(batch)
        if lengths[0] == lengths[1]:
            yield both[0], both[1]
        elif (shared := min(map(len, both))) and ends[0] == ends[1]:
            yield both[0][:shared], both[1][:shared]
    if lengths[0] != lengths[1] and ends[0] != ends[1]:
        raise InputError(
            f"{name} has {lengths[0]} lines but {other_name} has {lengths[1]}; they must align"
        )
